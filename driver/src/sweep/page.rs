//! A sweep's HTML page.

use cyclewarp_page::{Figure, Page, Table};

use super::figures::{Figures, Front, MEAN, Subject};
use super::plan::{Job, Plan};
use super::ratios::{Over, Ratios};
use super::results::with_interval;
use super::section::Section;
use super::space::Choice;

/// A page has no room for more.
const MOST_ROWS: usize = 2000;

pub(super) fn of(figures: &Figures<'_>, drawn: &[(Subject, Figure)]) -> String {
    let (results, plan) = (figures.results, figures.results.plan);
    let mut page = Page::new(format!("Sweep: {}", plan.name));
    page.text(format!(
        "{} points on {} inputs. A speed-up is the baseline's time over the point's. The baseline is {}{}.",
        plan.points.len(),
        plan.inputs.len(),
        plan.space.describe(&plan.points[plan.baseline_of(0)].place),
        if plan.baselines().nth(1).is_some() { ", and the same on each other GPU for its points" } else { "" }
    ));
    page.fold("Inputs", |page| _ = page.text(plan.inputs.join(", ")));
    for warning in results.warnings().into_iter().take(MOST_ROWS) {
        page.warning(warning);
    }
    if results.failures().next().is_some() {
        page.warning("Some simulations have no result. They are listed at the end.");
    }
    let chosen = |is_wanted: &dyn Fn(Subject) -> bool| {
        Vec::from_iter(
            drawn
                .iter()
                .filter(|(subject, _)| is_wanted(*subject))
                .map(|(_, figure)| figure.clone()),
        )
    };
    page.figures(chosen(&|subject| {
        matches!(subject, Subject::SpeedUp | Subject::Energy | Subject::Stalls)
    }));
    add_effects(&mut page, &figures.speed_ups);
    let along_axes = chosen(&|subject| matches!(subject, Subject::Axis { .. }));
    if !along_axes.is_empty() {
        page.heading("Along each axis").figures(along_axes);
    }
    for (subject, figure) in drawn {
        if let Subject::Pareto(cost) = *subject
            && let Some(front) = Front::of(figures, cost)
        {
            page.heading(format!("Pareto front of {}", cost.name()))
                .figures([figure.clone()])
                .table(front.table(plan));
        }
    }
    add_speed_ups(&mut page, &figures.speed_ups);
    if results.failures().next().is_some() {
        let row = |(job, why): (Job, &str)| {
            vec![plan.describe(job), plan.inputs[job.input].clone(), why.into()]
        };
        let rows = results.failures().take(MOST_ROWS).map(row);
        page.heading("Without a result").table(Table::new(["Point", "Input", "Reason"], rows));
    }
    page.to_string()
}

/// The axes by effect, and the two strongest against each other, on the first GPU.
fn add_effects(page: &mut Page, speed_ups: &Ratios<'_>) {
    let (plan, dimensions) = (speed_ups.plan, &speed_ups.plan.space.dimensions);
    let along = |dimensions: &[usize]| Section::along(speed_ups, dimensions, plan.baseline_of(0));
    let effect = |dimension| Some((dimension, along(&[dimension]).effect()?));
    let mut effects: Vec<_> = plan.space.compared_dimensions().filter_map(effect).collect();
    effects.sort_by(|a, b| b.1.total_cmp(&a.1));
    let [(first, _), (second, _), ..] = effects[..] else { return };

    let ranked: Vec<_> =
        effects.iter().map(|&(at, effect)| (dimensions[at].name.clone(), effect)).collect();
    let [columns, rows] =
        [first, second].map(|at| Vec::from_iter(dimensions[at].choices.iter().map(Choice::text)));
    let axes = [(dimensions[first].name.as_str(), &columns[..]), (&dimensions[second].name, &rows)];
    let section = along(&[first, second]);
    let ratio = |column, row| Some(section.at(&vec![column, row], Over::Mean)?.value);
    page.heading("What matters most").figures([
        Figure::bars(
            "Axes by effect: the best value's speed-up over the worst's",
            "x",
            1.0,
            &ranked,
        ),
        Figure::heat_map("Speed-up over the two strongest axes", axes, ratio),
    ]);
    page.text(format!("On {}. {}", dimensions[0].choices[0].text(), section.note()));
}

fn add_speed_ups(page: &mut Page, speed_ups: &Ratios<'_>) {
    let plan: &Plan = speed_ups.plan;
    let columns = plan.space.names().chain([MEAN]).chain(plan.labels.iter().map(String::as_str));
    let row = |point: usize| {
        let overs = [Over::Mean].into_iter().chain((0..plan.inputs.len()).map(Over::Input));
        plan.cells(point)
            .chain(overs.map(|over| with_interval(speed_ups.at(point, over))))
            .collect()
    };
    page.heading("Speed-up of each point")
        .table(Table::new(columns, (0..plan.points.len()).take(MOST_ROWS).map(row)));
    if plan.points.len() > MOST_ROWS {
        page.text("The others are in summary.csv.");
    }
}
