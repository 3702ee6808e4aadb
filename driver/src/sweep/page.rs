//! A sweep's HTML page.

use cyclewarp_page::{Axis, Figure, Mark, Page, Series, Table};

use super::pareto;
use super::plan::{Job, Plan};
use super::range::quantity;
use super::results::Results;
use super::space::{Choice, Dimension};
use super::speed_up::SpeedUps;

const MEAN: &str = "geometric mean";
/// A plot has no room for more lines, nor a page for more rows.
const MOST_LINES: usize = 6;
const MOST_ROWS: usize = 2000;

pub(super) fn of(results: &Results<'_>) -> String {
    let (plan, speed_ups) = (results.plan, results.speed_ups());
    let mut page = Page::new(format!("Sweep: {}", plan.name));
    let baseline = plan.space.describe(&plan.points[plan.baseline_of(0)].place);
    let own_gpu = plan.space.compares_within_gpus() && plan.space.dimensions[0].swept > 1;
    page.text(format!(
        "{} points on {} inputs. A speed-up is the baseline's time over the point's. The baseline is {baseline}{}.",
        plan.points.len(),
        plan.inputs.len(),
        if own_gpu { ", and the same on each other GPU for its points" } else { "" }
    ));
    page.fold("Inputs", |page| _ = page.text(plan.inputs.join(", ")));
    for warning in results.warnings().into_iter().take(MOST_ROWS) {
        page.warning(warning);
    }
    if results.failures().next().is_some() {
        page.warning("Some simulations have no result. They are listed at the end, and their points are in no mean over all inputs.");
    }

    let (effects, dimensions) = (speed_ups.effects(), &plan.space.dimensions);
    if let [(first, _), (second, _), ..] = effects[..] {
        let ranked: Vec<_> =
            effects.iter().map(|&(own, effect)| (dimensions[own].name.clone(), effect)).collect();
        let [columns, rows] = [first, second].map(|own| labels(&dimensions[own]));
        let axes =
            [(dimensions[first].name.as_str(), &columns[..]), (&dimensions[second].name, &rows)];
        let ratio = |column, row| speed_ups.at(&[(first, column), (second, row)], None);
        page.heading("What matters most").figures([
            Figure::bars(
                "Axes by effect: the best value's speed-up over the worst's",
                "x",
                1.0,
                &ranked,
            ),
            Figure::heat_map("Speed-up over the two strongest axes", axes, ratio),
        ]);
        page.text(
            "Here and below, each figure is a geometric mean over the axes that it does not show.",
        );
    }
    for &(dimension, _) in &effects {
        page.heading(&dimensions[dimension].name).figures(along(plan, &speed_ups, dimension));
    }
    pareto::add_fronts(&mut page, results);

    let columns = dimensions
        .iter()
        .map(|own| own.name.as_str())
        .chain([MEAN])
        .chain(plan.inputs.iter().map(String::as_str));
    let row = |point: usize| {
        let ratios = inputs(plan).map(|(_, input)| {
            speed_ups.mean([point], input).map_or("-".into(), |own| format!("{own:.3}"))
        });
        cells(plan, point).chain(ratios).collect()
    };
    page.heading("Speed-up of each point")
        .table(Table::new(columns, (0..plan.points.len()).take(MOST_ROWS).map(row)));
    if plan.points.len() > MOST_ROWS {
        page.text("The others are in results.csv.");
    }
    let failure = |(job, why): (Job, &str)| {
        vec![
            plan.space.describe(&plan.points[job.point].place),
            plan.inputs[job.input].clone(),
            why.into(),
        ]
    };
    if results.failures().next().is_some() {
        page.heading("Without a result").table(Table::new(
            ["Point", "Input", "Reason"],
            results.failures().take(MOST_ROWS).map(failure),
        ));
    }
    page.to_string()
}

fn labels(dimension: &Dimension) -> Vec<String> {
    dimension.choices[..dimension.swept].iter().map(Choice::text).collect()
}

pub(super) fn cells(plan: &Plan, point: usize) -> impl Iterator<Item = String> {
    plan.space.choices(&plan.points[point].place).map(|(_, choice)| choice.text())
}

/// All of them together, and then each.
fn inputs(plan: &Plan) -> impl Iterator<Item = (&str, Option<usize>)> {
    let each = plan.inputs.iter().enumerate().map(|(input, name)| (name.as_str(), Some(input)));
    [(MEAN, None)].into_iter().chain(each)
}

fn along(plan: &Plan, speed_ups: &SpeedUps<'_>, dimension: usize) -> [Figure; 2] {
    let (name, labels) =
        (&plan.space.dimensions[dimension].name, labels(&plan.space.dimensions[dimension]));
    let at = |choice, input| speed_ups.at(&[(dimension, choice)], input);
    let summary = match labels.iter().map(|label| quantity(label)).collect::<Option<Vec<_>>>() {
        Some(values) => {
            // The axis takes the unit of the last value.
            let last = &labels[labels.len() - 1];
            let unit = last.trim_start_matches(|c: char| !c.is_alphabetic());
            let size = quantity(&format!("1{unit}")).map_or(1.0, |own| own.0);
            let line = |(name, input)| {
                let mut points: Vec<_> = values
                    .iter()
                    .enumerate()
                    .filter_map(|(choice, own)| Some((own.0 / size, at(choice, input)?)))
                    .collect();
                points.sort_by(|a, b| a.0.total_cmp(&b.0));
                Series::new(name, Mark::Line, points)
            };
            let lines = if plan.inputs.len() > MOST_LINES { 1 } else { usize::MAX };
            let series: Vec<_> = inputs(plan).take(lines).map(line).collect();
            let title = if unit.is_empty() { name.clone() } else { format!("{name} ({unit})") };
            Figure::plot("Speed-up", Axis::linear(&title), Axis::linear("Speed-up"), &series)
        }
        None => {
            let bars = labels
                .iter()
                .enumerate()
                .filter_map(|(choice, label)| Some((label.clone(), at(choice, None)?)));
            Figure::bars("Speed-up, as a geometric mean", "x", 1.0, &bars.collect::<Vec<_>>())
        }
    };
    let (names, rows): (Vec<_>, Vec<_>) =
        inputs(plan).map(|(name, input)| (name.to_owned(), input)).unzip();
    [
        summary,
        Figure::heat_map(
            "Speed-up of each input",
            [(name, &labels), ("", &names)],
            |choice, row| at(choice, rows[row]),
        ),
    ]
}
