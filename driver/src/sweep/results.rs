//! The stored outcomes of a plan, without their launches.

use indexmap::IndexSet;

use super::folder::Folder;
use super::outcome::Summary;
use super::plan::{Job, Plan};
use super::speed_up::SpeedUps;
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
        self.outcomes[job.point * self.plan.inputs.len() + job.input].as_ref()
    }

    /// None unless the job ran to its end.
    pub(super) fn whole(&self, job: Job) -> Option<&Summary> {
        self.outcome(job).filter(|own| own.error.is_none() && !own.is_cut_short)
    }

    pub(super) fn speed_ups(&self) -> SpeedUps<'a> {
        SpeedUps::of(self.plan, |job| Some(self.whole(job)?.seconds))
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
        let of_energy = self.outcomes.iter().flatten().find_map(|own| own.energy_caveat.as_ref());
        let of_energy = of_energy.map(|why| format!("Energy is an estimate: {why}."));
        let of_plan = self.plan.idle_settings.iter().cloned();
        let of_runs = self.warnings_of_runs.iter().cloned();
        of_plan
            .chain(inferred)
            .chain(sampled)
            .chain(cut_short)
            .chain(of_energy)
            .chain(of_runs)
            .collect()
    }

    pub(super) fn conclusion(&self) -> Conclusion {
        let (plan, speed_ups) = (self.plan, self.speed_ups());
        let mut shown: Vec<_> = (0..plan.points.len())
            .filter_map(|point| Some((point, speed_ups.mean([point], None)?)))
            .collect();
        shown.sort_by(|a, b| b.1.total_cmp(&a.1));
        shown.truncate(MOST_LISTED);
        let names = plan.space.dimensions.iter().map(|own| own.name.as_str());
        let mut table = Table::new(&names.chain([">speed-up"]).collect::<Vec<_>>());
        for (point, speed_up) in shown {
            let choices =
                plan.space.choices(&plan.points[point].place).map(|(_, choice)| choice.text());
            table.row(choices.chain([format!("{speed_up:.3}")]));
        }
        let text = format!(
            "{table}All points are in results.csv, results.json and results.html in {}\n",
            self.folder.path().display()
        );
        let failure = |(job, why): (Job, &str)| {
            let point = plan.space.describe(&plan.points[job.point].place);
            format!("{} with {point}: {why}", plan.inputs[job.input])
        };
        let failures = self.failures().map(failure).collect();
        Conclusion { text, warnings: self.warnings(), failures, simulations: plan.jobs().count() }
    }
}
