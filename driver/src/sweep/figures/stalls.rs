//! Stall stacks: each point's time against the baseline's, divided as its warps' cycles are.

use cyclewarp_page::{BarChart, Figure, MOST_SERIES};
use cyclewarp_sim::Stall;

use super::Figures;
use crate::sweep::ratios::Over;

/// From the bottom up.
const LAYERS: [&str; MOST_SERIES] = [
    "issued",
    "not selected",
    "fixed latency",
    "long scoreboard",
    "short scoreboard",
    "busy unit",
    "front end",
    "barrier, other",
];

/// Its position among the [`LAYERS`].
fn layer(stall: Stall) -> usize {
    match stall {
        Stall::Selected => 0,
        Stall::NotSelected | Stall::DispatchStall => 1,
        Stall::Wait => 2,
        Stall::LongScoreboard => 3,
        Stall::ShortScoreboard => 4,
        Stall::MathPipeThrottle | Stall::LgThrottle | Stall::MioThrottle | Stall::Gmma => 5,
        Stall::NoInstruction | Stall::BranchResolving | Stall::ImcMiss => 6,
        _ => 7,
    }
}

pub(super) fn stacks(figures: &Figures<'_>) -> Figure {
    let (plan, (points, series, note)) = (figures.results.plan, figures.shown_points());
    let notes: Vec<_> = note.into_iter().chain(figures.note_on_estimates()).collect();
    let caption = "Time by the warps' stall reasons";
    let chart = BarChart {
        caption,
        y_title: "Relative time",
        groups: &plan.labels,
        series: &series,
        notes: &notes,
    };
    chart.of_stacks(&LAYERS, |input, at| {
        let time = 1.0 / figures.speed_ups.at(points[at], Over::Input(input))?.value;
        let mut cycles = [0; MOST_SERIES];
        for job in plan.repeats_of(points[at], input) {
            for (&stall, count) in Stall::ALL.iter().zip(&figures.results.whole(job)?.stalls) {
                cycles[layer(stall)] += count;
            }
        }
        let total = cycles.iter().sum::<u64>().max(1) as f64;
        Some(cycles.map(|count| time * count as f64 / total).into())
    })
}
