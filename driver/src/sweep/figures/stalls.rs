//! Stall stacks: each point's time against the baseline's, divided as its warps' cycles are.

use cyclewarp_page::{BarChart, Figure, MOST_SERIES};
use cyclewarp_sim::Stall;

use super::Figures;
use crate::sweep::ratios::Over;

pub(super) fn stacks(figures: &Figures<'_>) -> Figure {
    let (plan, (points, series, note)) = (figures.results.plan, figures.shown_points());
    let stack = |input: usize, point: usize| {
        let time = 1.0 / figures.speed_ups.at(point, Over::Input(input))?.value;
        let runs: Vec<_> =
            plan.repeats_of(point, input).filter_map(|job| figures.results.whole(job)).collect();
        let cycles =
            |stall: usize| runs.iter().filter_map(|run| run.stalls.get(stall)).sum::<u64>() as f64;
        let total: f64 = (0..Stall::ALL.len()).map(cycles).sum();
        Some(Vec::from_iter(
            (0..Stall::ALL.len()).map(|stall| time * cycles(stall) / total.max(1.0)),
        ))
    };
    let stacks: Vec<Vec<_>> = (0..plan.inputs.len())
        .map(|input| points.iter().map(|&point| stack(input, point)).collect())
        .collect();

    let weight =
        |stall: usize| stacks.iter().flatten().flatten().map(|stack| stack[stall]).sum::<f64>();
    let mut named = Vec::from_iter(0..Stall::ALL.len());
    named.sort_by(|&a, &b| weight(b).total_cmp(&weight(a)));
    let others = named.split_off(MOST_SERIES - 1);
    named.sort_unstable();
    let layers: Vec<_> =
        named.iter().map(|&stall| Stall::ALL[stall].info().name).chain(["other"]).collect();

    let notes: Vec<_> = note.into_iter().chain(figures.note_on_estimates()).collect();
    let caption = "Time by the warps' stall reasons";
    let chart = BarChart {
        caption,
        y_title: "Relative time",
        groups: &plan.labels,
        series: &series,
        notes: &notes,
    };
    chart.of_stacks(&layers, |input, at| {
        let stack = stacks[input][at].as_ref()?;
        let other = others.iter().map(|&stall| stack[stall]).sum();
        Some(named.iter().map(|&stall| stack[stall]).chain([other]).collect())
    })
}
