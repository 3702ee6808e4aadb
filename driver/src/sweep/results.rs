//! The stored outcomes of a plan, without their launches.

use cyclewarp_page::Reading;
use indexmap::IndexSet;

use super::folder::Folder;
use super::noise::is_significant;
use super::outcome::Summary;
use super::plan::{Job, Plan};
use super::ratios::{Over, Ratios};
use crate::output::Table;

/// The terminal shows the fastest points only.
const MOST_LISTED: usize = 20;

/// What a sweep has to say at its end. Its files have the rest.
#[non_exhaustive]
pub struct Conclusion {
    /// The fastest points, as a table.
    pub text: String,
    /// Those of all its simulations, each once.
    pub warnings: Vec<String>,
    /// For each simulation without a result, which one it is and why.
    pub failures: Vec<String>,
    /// How many simulations it has.
    pub simulations: usize,
}

pub(super) struct Results<'a> {
    pub(super) plan: &'a Plan,
    pub(super) folder: &'a Folder,
    /// In the order of the jobs. None for one that has not run.
    outcomes: Vec<Option<Summary>>,
    warnings_of_runs: IndexSet<String>,
}

impl<'a> Results<'a> {
    pub(super) fn load(plan: &'a Plan, folder: &'a Folder) -> Self {
        let mut warnings_of_runs = IndexSet::new();
        let summary = |job| {
            let Some(outcome) = folder.load(&plan.key(job)) else {
                let error = Some(plan.recordings[plan.recording_of(job)].error.clone()?);
                return Some(Summary { error, ..Summary::default() });
            };
            warnings_of_runs.extend(outcome.warnings.into_iter().map(|warning| warning.text));
            Some(outcome.summary)
        };
        let outcomes = plan.jobs().map(summary).collect();
        Self { plan, folder, outcomes, warnings_of_runs }
    }

    fn outcome(&self, job: Job) -> Option<&Summary> {
        self.outcomes[self.plan.position(job)].as_ref()
    }

    /// None unless the job ran to its end.
    pub(super) fn whole(&self, job: Job) -> Option<&Summary> {
        self.outcome(job).filter(|own| own.error.is_none() && !own.is_cut_short)
    }

    pub(super) fn summaries(&self) -> impl Iterator<Item = &Summary> {
        self.outcomes.iter().flatten()
    }

    /// By their mean speed-up. Those without one come last.
    pub(super) fn fastest_first(&self, speed_ups: &Ratios<'_>, points: Vec<usize>) -> Vec<usize> {
        let with_mean =
            |point| (point, speed_ups.at(point, Over::Mean).map_or(0.0, |mean| mean.value));
        let mut ranked: Vec<_> = points.into_iter().map(with_mean).collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        ranked.into_iter().map(|(point, _)| point).collect()
    }

    /// Its status and the reason, if the job did not pass.
    pub(super) fn failure(&self, job: Job) -> Option<(&'static str, &str)> {
        match self.outcome(job) {
            None => Some(("missing", "it has not run")),
            Some(outcome) => Some(("failed", outcome.error.as_deref()?)),
        }
    }

    pub(super) fn failures(&self) -> impl Iterator<Item = (Job, &str)> {
        self.plan.jobs().filter_map(|job| Some((job, self.failure(job)?.1)))
    }

    /// Errors that can exceed the effect under study.
    pub(super) fn warnings(&self) -> Vec<String> {
        let inputs_with = |has: fn(&Summary) -> bool| {
            let has_it = |job: &Job| self.outcome(*job).is_some_and(has);
            let inputs: std::collections::BTreeSet<_> =
                self.plan.jobs().filter(has_it).map(|job| job.input).collect();
            let names: Vec<_> =
                inputs.into_iter().map(|input| self.plan.inputs[input].as_str()).collect();
            (!names.is_empty()).then(|| names.join(", "))
        };
        let choices = self.plan.space.dimensions[1..].iter().flat_map(|own| &own.choices);
        let mut settings = choices.flat_map(|choice| &choice.settings);
        let studies_core =
            settings.any(|own| own.starts_with("sm.") && !own.starts_with("sm.count="));
        let inferred = inputs_with(|own| own.is_inferred).filter(|_| studies_core).map(|names| {
            format!(
                "This study of the core rests on inferred control bits ({names}). Their error can exceed the \
                 effect; give the true ones with the key `sass`."
            )
        });
        let sampled = inputs_with(|own| own.is_sampled).map(|names| {
            format!("Some cycles are estimates from a sample ({names}). Differences of a few per cent can be its error.")
        });
        let cut_short = inputs_with(|own| own.is_cut_short).map(|names| {
            format!("Some simulations stopped at `max_cycles` ({names}). They are in no mean.")
        });
        let of_energy = self.summaries().find_map(|own| own.energy_caveat.as_ref());
        let of_energy = of_energy.map(|why| format!("Energy is an estimate: {why}."));
        let of_plan = self.plan.idle_settings.iter().cloned();
        let of_runs = self.warnings_of_runs.iter().cloned();
        of_plan
            .chain(inferred)
            .chain(sampled)
            .chain(cut_short)
            .chain(Ratios::speed_ups(self).note_on_mean())
            .chain(of_energy)
            .chain(of_runs)
            .collect()
    }

    pub(super) fn conclusion(&self) -> Conclusion {
        let (plan, speed_ups) = (self.plan, Ratios::speed_ups(self));
        let of_noise = (plan.repeats() > 1).then_some("");
        let mut table =
            Table::new(&Vec::from_iter(plan.space.names().chain([">speed-up"]).chain(of_noise)));
        let ranked = self.fastest_first(&speed_ups, (0..plan.points.len()).collect());
        for point in ranked.into_iter().take(MOST_LISTED) {
            let mean = speed_ups.at(point, Over::Mean);
            let is_chance =
                plan.baseline_of(point) != point && mean.and_then(is_significant) == Some(false);
            let remark =
                of_noise.map(|none| if is_chance { "within the noise" } else { none }.into());
            table.row(plan.cells(point).chain([with_interval(mean)]).chain(remark));
        }
        let text = format!(
            "{table}All points are in summary.csv, figures/, results.html and results.csv in {}\n",
            self.folder.path().display()
        );
        let failure = |(job, why): (Job, &str)| {
            format!("{} with {}: {why}", plan.inputs[job.input], plan.describe(job))
        };
        let failures = self.failures().map(failure).collect();
        Conclusion { text, warnings: self.warnings(), failures, simulations: plan.jobs().count() }
    }
}

/// Such as `1.031 ± 0.004`, or `-` for a gap.
pub(super) fn with_interval(ratio: Option<Reading>) -> String {
    match ratio {
        None => "-".into(),
        Some(Reading { value, interval: None }) => format!("{value:.3}"),
        Some(Reading { value, interval: Some([low, high]) }) => {
            format!("{value:.3} ± {:.3}", (high - low) / 2.0)
        }
    }
}
