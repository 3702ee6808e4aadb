//! The figures of a sweep, each a file of `figures/` and a part of its page.

mod along;
mod pareto;
mod stalls;

use cyclewarp_page::{BarChart, Figure, MOST_SERIES, Reading};

use super::ledger::FIGURES;
use super::plan::Plan;
use super::ratios::{Over, Ratios};
use super::results::Results;

pub(super) use pareto::{Cost, Front};

pub(super) const MEAN: &str = "geomean";
const SPEED_UP: &str = "Speed-up";

/// What a figure shows. The plan alone decides these, so that their files are known before any work.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Subject {
    SpeedUp,
    Energy,
    Stalls,
    /// One dimension, through the point `baseline`.
    Axis {
        dimension: usize,
        baseline: usize,
    },
    Pareto(Cost),
}

impl Subject {
    pub(super) fn all(plan: &Plan) -> Vec<Self> {
        let baselines: Vec<_> = plan.baselines().collect();
        let axes = plan.space.compared_dimensions().flat_map(|dimension| {
            baselines.iter().map(move |&baseline| Self::Axis { dimension, baseline })
        });
        let fronts = [Cost::Storage, Cost::Energy].map(Self::Pareto);
        [Self::SpeedUp, Self::Energy, Self::Stalls].into_iter().chain(axes).chain(fronts).collect()
    }

    /// Its path in the sweep's folder. No text of the user's is in it but a config key.
    pub(super) fn file(self, plan: &Plan) -> String {
        let stem = match self {
            Self::SpeedUp => "speed-up".into(),
            Self::Energy => "energy".into(),
            Self::Stalls => "stalls".into(),
            Self::Axis { dimension, baseline } => {
                let key = &plan.space.dimensions[dimension].name;
                let key = key.replace(|letter: char| !letter.is_ascii_alphanumeric(), "-");
                match plan.baselines().nth(1) {
                    Some(_) => format!("axis-{key}-gpu{}", plan.points[baseline].place[0] + 1),
                    None => format!("axis-{key}"),
                }
            }
            Self::Pareto(cost) => format!("pareto-{}", cost.name()),
        };
        format!("{FIGURES}/{stem}.svg")
    }
}

/// What the figures are drawn from.
pub(super) struct Figures<'a> {
    pub(super) results: &'a Results<'a>,
    pub(super) speed_ups: Ratios<'a>,
    energies: Ratios<'a>,
}

impl<'a> Figures<'a> {
    pub(super) fn of(results: &'a Results<'a>) -> Self {
        Self { results, speed_ups: Ratios::speed_ups(results), energies: Ratios::energies(results) }
    }

    /// None if there is nothing to show, as for energy on a GPU without prices.
    pub(super) fn draw(&self, subject: Subject) -> Option<Figure> {
        match subject {
            Subject::SpeedUp => {
                Some(self.of_points(SPEED_UP, &self.speed_ups, self.notes(&self.speed_ups)))
            }
            Subject::Energy => {
                (0..self.results.plan.points.len())
                    .find_map(|point| self.energies.at(point, Over::Mean))?;
                Some(self.of_points("Relative energy", &self.energies, self.notes_on_energy()))
            }
            Subject::Stalls => Some(stalls::stacks(self)),
            Subject::Axis { dimension, baseline } => along::dimension(self, dimension, baseline),
            Subject::Pareto(cost) => Front::of(self, cost).map(|front| front.figure(self)),
        }
    }

    fn of_points(&self, title: &str, ratios: &Ratios<'_>, notes: Vec<String>) -> Figure {
        let (points, series, note) = self.shown_points();
        let notes = [Vec::from_iter(note), notes].concat();
        self.bars((title, title), &series, &notes, |at, over| ratios.at(points[at], over))
    }

    /// A group for each input, and one for their mean.
    fn bars(
        &self,
        (caption, y_title): (&str, &str),
        series: &[String],
        notes: &[String],
        reading: impl Fn(usize, Over) -> Option<Reading>,
    ) -> Figure {
        let (groups, overs): (Vec<_>, Vec<_>) = self.groups().unzip();
        BarChart { caption, y_title, groups: &groups, series, notes }
            .of_ratios(|group, at| reading(at, overs[group]))
    }

    fn groups(&self) -> impl Iterator<Item = (String, Over)> {
        let labels = &self.results.plan.labels;
        let mean = (labels.len() > 1).then(|| (MEAN.into(), Over::Mean));
        labels.iter().cloned().zip((0..).map(Over::Input)).chain(mean)
    }

    /// The points that have bars, their names, and a note if they are not all. The baseline is first.
    fn shown_points(&self) -> (Vec<usize>, Vec<String>, Option<String>) {
        let plan = self.results.plan;
        let (baseline, mut points) = (plan.baseline_of(0), Vec::from_iter(0..plan.points.len()));
        points.retain(|&point| point != baseline);
        let mut note = None;
        if points.len() >= MOST_SERIES {
            points = self.results.fastest_first(&self.speed_ups, points);
            points.truncate(MOST_SERIES - 1);
            points.sort_unstable();
            note = Some(format!(
                "The baseline and the {} fastest of {} points.",
                points.len(),
                plan.points.len()
            ));
        }
        points.insert(0, baseline);
        let name = |&point: &usize| {
            as_series(plan.space.name(&plan.points[point].place), plan.baseline_of(point) == point)
        };
        let names = points.iter().map(name).collect();
        (points, names, note)
    }

    /// What a reader must know of any figure with these ratios.
    fn notes(&self, ratios: &Ratios<'_>) -> Vec<String> {
        let repeats = self.results.plan.repeats();
        let whiskers =
            (repeats > 1).then(|| format!("Whiskers: 95% confidence, from {repeats} seeds."));
        whiskers.into_iter().chain(ratios.note_on_mean()).chain(self.note_on_estimates()).collect()
    }

    fn note_on_estimates(&self) -> Option<String> {
        self.results
            .summaries()
            .any(|run| run.is_estimated)
            .then(|| "Some times are estimates.".into())
    }

    fn notes_on_energy(&self) -> Vec<String> {
        let is_estimate = self.results.summaries().any(|run| run.energy_caveat.is_some());
        [
            self.notes(&self.energies),
            Vec::from_iter(is_estimate.then(|| "Energy is an estimate.".into())),
        ]
        .concat()
    }
}

fn as_series(name: String, is_baseline: bool) -> String {
    if is_baseline && !name.eq_ignore_ascii_case("baseline") {
        format!("{name} (baseline)")
    } else {
        name
    }
}
