//! A figure of each point against its baseline's, and the geometric means over the inputs.

use cyclewarp_page::Reading;

use super::noise::Repeats;
use super::outcome::Summary;
use super::plan::{Job, Plan};
use super::results::Results;

/// One input, or the geometric mean over the inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Over {
    Input(usize),
    Mean,
}

pub(super) struct Ratios<'a> {
    pub(super) plan: &'a Plan,
    /// By point, input and repeat. None unless every repeat ran to its end.
    logarithms: Vec<Vec<Option<Vec<f64>>>>,
    /// Whether a ratio is the baseline's figure over the point's, as a speed-up is.
    is_inverse: bool,
    /// The inputs of every mean.
    in_mean: Vec<usize>,
}

impl<'a> Ratios<'a> {
    /// Speed-ups compare times, since clocks can differ.
    pub(super) fn speed_ups(results: &Results<'a>) -> Self {
        Self { is_inverse: true, ..Self::of(results, |summary| Some(summary.seconds)) }
    }

    pub(super) fn energies(results: &Results<'a>) -> Self {
        Self::of(results, |summary| summary.joules)
    }

    fn of(results: &Results<'a>, figure: fn(&Summary) -> Option<f64>) -> Self {
        let plan = results.plan;
        let logarithm = |job: Job| Some(figure(results.whole(job)?)?.ln());
        let of_point = |point| {
            (0..plan.inputs.len())
                .map(|input| plan.repeats_of(point, input).map(logarithm).collect())
                .collect()
        };
        let logarithms = (0..plan.points.len()).map(of_point).collect();
        let mut ratios = Self { plan, logarithms, is_inverse: false, in_mean: Vec::new() };
        ratios.in_mean = ratios.inputs_of_most_points();
        ratios
    }

    /// All means are over the same inputs. So that one bad input does not take them all away, an
    /// input is left out unless it has a ratio at most of the points that have any.
    fn inputs_of_most_points(&self) -> Vec<usize> {
        let inputs = 0..self.plan.inputs.len();
        let has_ratio = |point: usize, input: usize| {
            [point, self.plan.baseline_of(point)]
                .iter()
                .all(|&at| self.logarithms[at][input].is_some())
        };
        let live: Vec<_> = (0..self.plan.points.len())
            .filter(|&point| inputs.clone().any(|input| has_ratio(point, input)))
            .collect();
        inputs
            .filter(|&input| {
                2 * live.iter().filter(|&&point| has_ratio(point, input)).count() > live.len()
            })
            .collect()
    }

    pub(super) fn is_in_mean(&self, input: usize) -> bool {
        self.in_mean.contains(&input)
    }

    /// The figure itself.
    pub(super) fn repeats(&self, point: usize, over: Over) -> Option<Repeats> {
        let inputs = match &over {
            Over::Input(input) => std::slice::from_ref(input),
            Over::Mean => &self.in_mean,
        };
        let each: Vec<_> = inputs
            .iter()
            .map(|&input| self.logarithms[point][input].as_ref())
            .collect::<Option<_>>()?;
        let mean =
            |repeat: usize| each.iter().map(|all| all[repeat]).sum::<f64>() / each.len() as f64;
        Some(Repeats::of_logarithms(&Vec::from_iter((0..each.first()?.len()).map(mean))))
    }

    /// A baseline's is exactly 1.
    pub(super) fn at(&self, point: usize, over: Over) -> Option<Reading> {
        let baseline = self.plan.baseline_of(point);
        let (after, before) = (self.repeats(point, over)?, self.repeats(baseline, over)?);
        Some(if point == baseline {
            before.around(1.0)
        } else if self.is_inverse {
            before.over(after)
        } else {
            after.over(before)
        })
    }

    /// Names the inputs that are in no mean, if there are such and there is a mean.
    pub(super) fn note_on_mean(&self) -> Option<String> {
        const MOST_NAMED: usize = 5;
        let left_out = (0..self.plan.inputs.len()).filter(|&input| !self.is_in_mean(input));
        let mut names: Vec<_> = left_out.map(|input| self.plan.labels[input].clone()).collect();
        if names.len() > MOST_NAMED {
            let more = names.drain(MOST_NAMED..).len();
            names.push(format!("and {more} more"));
        }
        let has_note = !names.is_empty() && !self.in_mean.is_empty();
        has_note.then(|| format!("The means leave out {}, for lack of results.", names.join(", ")))
    }
}
