//! Pareto fronts: the points that no other beats in both time and a cost.

use cyclewarp_page::{Figure, FrontChart, Reading, Table};

use super::Figures;
use crate::sweep::plan::Plan;
use crate::sweep::ratios::Over;

const TIME: &str = "Time (µs, geomean)";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::sweep) enum Cost {
    Storage,
    Energy,
}

impl Cost {
    pub(in crate::sweep) fn name(self) -> &'static str {
        match self {
            Self::Storage => "storage",
            Self::Energy => "energy",
        }
    }

    fn title(self) -> &'static str {
        match self {
            Self::Storage => "On-chip storage (million bits)",
            Self::Energy => "Energy (mJ, geomean)",
        }
    }
}

/// Each point is its cost, its time and its position in the plan.
pub(in crate::sweep) struct Front {
    cost: Cost,
    best: Vec<(f64, Reading, usize)>,
    beaten: Vec<(f64, Reading)>,
}

impl Front {
    /// None if no point has both figures.
    pub(in crate::sweep) fn of(figures: &Figures<'_>, cost: Cost) -> Option<Self> {
        let plan = figures.results.plan;
        let place = |point: usize| {
            let cost = match cost {
                Cost::Storage => plan.points[point].storage_bits as f64 / 1e6,
                Cost::Energy => 1e3 * figures.energies.repeats(point, Over::Mean)?.geometric_mean(),
            };
            let times = figures.speed_ups.repeats(point, Over::Mean)?;
            Some((cost, times.around(1e6 * times.geometric_mean()), point))
        };
        let mut all: Vec<_> = (0..plan.points.len()).filter_map(place).collect();
        all.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.value.total_cmp(&b.1.value)));
        let mut front = Self { cost, best: Vec::new(), beaten: Vec::new() };
        for (cost, time, point) in all {
            if front.best.last().is_none_or(|last| time.value < last.1.value) {
                front.best.push((cost, time, point));
            } else {
                front.beaten.push((cost, time));
            }
        }
        (!front.best.is_empty()).then_some(front)
    }

    pub(super) fn figure(&self, figures: &Figures<'_>) -> Figure {
        let plan = figures.results.plan;
        let named = |&(cost, time, point): &(f64, Reading, usize)| {
            (cost, time, plan.space.name(&plan.points[point].place))
        };
        let mut notes = match self.cost {
            Cost::Storage => figures.notes(&figures.speed_ups),
            Cost::Energy => figures.notes_on_energy(),
        };
        let missing = plan.points.len() - self.best.len() - self.beaten.len();
        notes.extend(
            (missing > 0).then(|| format!("Points left out for lack of results: {missing}.")),
        );
        let chart = FrontChart {
            caption: &format!("Time against {}", self.cost.name()),
            titles: [self.cost.title(), TIME],
            front: &Vec::from_iter(self.best.iter().map(named)),
            beaten: &self.beaten,
            notes: &notes,
        };
        chart.figure()
    }

    pub(in crate::sweep) fn table(&self, plan: &Plan) -> Table {
        let row = |&(cost, time, point): &(f64, Reading, usize)| {
            plan.cells(point).chain([cost, time.value].map(|value| format!("{value:.3}"))).collect()
        };
        Table::new(plan.space.names().chain([self.cost.title(), TIME]), self.best.iter().map(row))
    }
}
