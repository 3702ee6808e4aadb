//! A sweep's files. The rows are read from the stored outcomes as they are written.

use std::io;

use anyhow::Result;
use serde_json::{Value, json};

use super::figures::{Figures, Subject};
use super::ledger::{CSV, Fill, HTML, JSON, Ledger, SUMMARY};
use super::plan::{Job, Plan};
use super::results::Results;
use super::{page, summary};
use crate::output::{merged, write_csv, write_json_with};
use crate::report::WarningsByLaunch;

/// All that [`save`] can write, within the sweep's folder.
pub(super) fn files(plan: &Plan) -> Vec<String> {
    let figures = Subject::all(plan).into_iter().map(|subject| subject.file(plan));
    [CSV, JSON, HTML, SUMMARY].map(String::from).into_iter().chain(figures).collect()
}

pub(super) fn save(results: &Results<'_>) -> Result<()> {
    let (plan, figures) = (results.plan, Figures::of(results));
    let draw = |subject| Some((subject, figures.draw(subject)?));
    let drawn: Vec<_> = Subject::all(plan).into_iter().filter_map(draw).collect();
    let rows = || plan.jobs().flat_map(|job| rows(results, job));
    let axes: Vec<_> = plan.space.names().collect();
    let document = json!({ "axes": axes, "warnings": results.warnings(), "rows": null });
    let mut files: Vec<(String, Fill<'_>)> = vec![
        (CSV.into(), Box::new(|out| write_csv(out, rows))),
        (JSON.into(), Box::new(|out| write_json_with(out, document.clone(), "rows", &mut rows()))),
        (HTML.into(), Box::new(|out| out.write_all(page::of(&figures, &drawn).as_bytes()))),
        (
            SUMMARY.into(),
            Box::new(|out| write_csv(out, || summary::rows(results, &figures.speed_ups).map(Ok))),
        ),
    ];
    for (subject, figure) in &drawn {
        files.push((subject.file(plan), Box::new(|out| out.write_all(figure.svg().as_bytes()))));
    }
    Ledger::read(results.folder.path()).write_results(&files)
}

/// One for each launch, or a single one for a job that did not pass.
fn rows<'a>(results: &'a Results<'_>, job: Job) -> impl Iterator<Item = io::Result<Value>> + 'a {
    let (plan, point) = (results.plan, &results.plan.points[job.point]);
    let baseline = Job { point: plan.baseline_of(job.point), ..job };
    let load = |job| results.folder.load(&plan.key(job)).unwrap_or_default();
    let outcome = load(job);
    let warnings = WarningsByLaunch::of(outcome.warnings.iter());
    let row = move |kernel: Value, (status, error): (&str, Option<&str>), speed_up: Option<f64>| {
        let repeat = (plan.repeats() > 1).then(|| json!({ "repeat": job.repeat + 1 }));
        let own = json!({
            "input": plan.inputs[job.input],
            "launch": kernel["launch"],
            "kernel": kernel["name"],
            "status": status,
            "cycles": kernel["cycles"],
            "speed_up": speed_up,
            "baseline": baseline.point == job.point,
            "storage_bits": point.storage_bits,
            "config_hash": plan.config_hash(job),
            "error": error,
            "warnings": warnings.cell(kernel["launch"].as_u64().map(|number| number as usize)),
        });
        let mut row = merged([plan.point_json(job.point), repeat.unwrap_or_default(), own]);
        let members = row.as_object_mut().expect("it is an object");
        for (key, value) in kernel.as_object().into_iter().flatten().filter(|own| own.0 != "name") {
            members.entry(key).or_insert_with(|| value.clone());
        }
        row
    };
    let failed =
        results.failure(job).map(|(status, why)| row(Value::Null, (status, Some(why)), None));
    let status = if outcome.summary.is_cut_short { "partial" } else { "ok" };
    let mut of_baseline = load(baseline).kernels.iter();
    let finished = outcome.kernels.iter().map(move |kernel| {
        let (kernel, before) = (kernel?, of_baseline.next().transpose()?);
        let before = before.filter(|before| before["launch"] == kernel["launch"]);
        let speed_up = before.and_then(|before| Some(time(&before)? / time(&kernel)?));
        Ok(row(kernel, (status, None), speed_up))
    });
    finished.chain(failed.map(Ok))
}

/// Speed-ups compare times, since the clocks can differ. A launch that was cut short has none.
fn time(kernel: &Value) -> Option<f64> {
    kernel["metrics"]["seconds"].as_f64().filter(|_| kernel["finished"] == true)
}
