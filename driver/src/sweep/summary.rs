//! `summary.csv`: a row for each point and input, over all launches and repeats.

use cyclewarp_page::Reading;
use serde_json::{Value, json};

use super::noise::is_significant;
use super::plan::Job;
use super::ratios::{Over, Ratios};
use super::results::Results;
use crate::output::merged;
use crate::report::WarningsByLaunch;

pub(super) fn rows<'a>(
    results: &'a Results<'a>,
    speed_ups: &'a Ratios<'a>,
) -> impl Iterator<Item = Value> {
    results.plan.jobs().filter(|job| job.repeat == 0).map(|job| row(results, speed_ups, job))
}

fn row(results: &Results<'_>, speed_ups: &Ratios<'_>, first: Job) -> Value {
    let (plan, Job { point, input, .. }) = (results.plan, first);
    let jobs = || plan.repeats_of(point, input);
    let failure = jobs().find_map(|job| results.failure(job));
    let runs: Option<Vec<_>> = jobs().map(|job| results.whole(job)).collect();
    let status =
        failure.map_or(if runs.is_some() { "ok" } else { "partial" }, |(status, _)| status);
    let outcomes: Vec<_> = jobs().filter_map(|job| results.folder.load(&plan.key(job))).collect();
    let totals: Vec<_> = outcomes.iter().map(|outcome| &outcome.total).collect();
    let total = if runs.is_some() { mean(&totals) } else { Value::Null };
    let warnings = outcomes.first().map(|outcome| WarningsByLaunch::of(outcome.warnings.iter()));

    let is_baseline = plan.baseline_of(point) == point;
    let [speed_up, of_all] = [Over::Input(input), Over::Mean].map(|over| speed_ups.at(point, over));
    let end = |reading: Option<Reading>, side: usize| Some(reading?.interval?[side]);
    let figures = json!({
        "input": plan.inputs[input],
        "status": status,
        "cycles": total["cycles"],
        "seconds": total["metrics"]["seconds"],
        "speed_up": speed_up.map(|reading| reading.value),
        "speed_up_low": end(speed_up, 0),
        "speed_up_high": end(speed_up, 1),
        "significant": speed_up.and_then(is_significant),
        "spread": speed_ups.repeats(point, Over::Input(input)).and_then(|repeats| repeats.spread()),
        "repeats": plan.repeats(),
        "mean_speed_up": of_all.map(|reading| reading.value),
        "mean_speed_up_low": end(of_all, 0),
        "mean_speed_up_high": end(of_all, 1),
        "in_mean": speed_ups.is_in_mean(input),
        "baseline": is_baseline,
        "estimated": runs.map(|runs| runs.iter().any(|run| run.is_estimated)),
        "storage_bits": plan.points[point].storage_bits,
        "error": failure.map(|(_, why)| why),
        "warnings": warnings.and_then(|warnings| warnings.cell_of_all()),
    });
    merged([plan.point_json(point), figures, total])
}

/// Each number is the mean over the repeats. All else is as in the first.
fn mean(values: &[&Value]) -> Value {
    match values {
        [] => Value::Null,
        [first, rest @ ..] if rest.iter().all(|other| other == first) => (*first).clone(),
        [Value::Object(first), ..] => {
            let member =
                |key: &String| mean(&Vec::from_iter(values.iter().map(|value| &value[key])));
            first.keys().map(|key| (key.as_str(), member(key))).collect()
        }
        [first, ..] => {
            let sum: Option<f64> = values.iter().map(|value| value.as_f64()).sum();
            sum.map_or_else(|| (*first).clone(), |sum| (sum / values.len() as f64).into())
        }
    }
}
