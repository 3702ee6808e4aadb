//! Pareto fronts: the points that no other beats in both time and a cost.

use cyclewarp_page::{Axis, Figure, Mark, Page, Series, Table};

use super::outcome::Summary;
use super::page::cells;
use super::plan::Job;
use super::results::Results;
use super::speed_up::geometric_mean;

/// A point's geometric mean over all inputs. None if one lacks the figure.
fn mean(results: &Results<'_>, point: usize, figure: fn(&Summary) -> Option<f64>) -> Option<f64> {
    let each =
        (0..results.plan.inputs.len()).map(|input| figure(results.whole(Job { point, input })?));
    geometric_mean(each.collect::<Option<Vec<_>>>()?)
}

/// One against storage, and one against energy if the GPUs have prices.
pub(super) fn add_fronts(page: &mut Page, results: &Results<'_>) {
    let storage = |point: usize| Some(results.plan.points[point].storage_bits as f64 / 1e6);
    add_front(page, results, ("storage", "On-chip storage (million bits)"), storage);
    let energy = |point| Some(1e3 * mean(results, point, |own| own.joules)?);
    add_front(page, results, ("energy", "Energy (mJ, geometric mean)"), energy);
}

fn add_front(
    page: &mut Page,
    results: &Results<'_>,
    (name, title): (&str, &str),
    cost: impl Fn(usize) -> Option<f64>,
) {
    const TIME: &str = "Time (us, geometric mean)";
    let plan = results.plan;
    let place =
        |point| Some((cost(point)?, 1e6 * mean(results, point, |own| Some(own.seconds))?, point));
    let mut all: Vec<_> = (0..plan.points.len()).filter_map(place).collect();
    if all.is_empty() {
        return;
    }
    all.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
    let (mut front, mut least) = (all.clone(), f64::INFINITY);
    front.retain(|own| {
        let is_better = own.1 < least;
        least = least.min(own.1);
        is_better
    });
    let series = [
        Series::new("all points", Mark::Dots, all.iter().map(|own| (own.0, own.1))),
        Series::new("Pareto front", Mark::Line, front.iter().map(|own| (own.0, own.1))),
    ];
    let columns = plan.space.dimensions.iter().map(|own| own.name.as_str()).chain([title, TIME]);
    let row = |&(cost, time, point): &(f64, f64, usize)| {
        cells(plan, point).chain([cost, time].map(|value| format!("{value:.3}"))).collect()
    };
    page.heading(format!("Time against {name}"))
        .figures([Figure::plot("Pareto front", Axis::linear(title), Axis::linear(TIME), &series)])
        .table(Table::new(columns, front.iter().map(row)));
}
