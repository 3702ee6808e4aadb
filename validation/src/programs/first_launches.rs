//! Times the first launch of each measured kernel by itself, as the profiler did.

use std::path::PathBuf;
use std::sync::mpsc::Sender;
use std::time::Instant;

use anyhow::Result;
use cyclewarp_configs::Resolved;
use cyclewarp_driver::{Job, Model, Simulation};
use cyclewarp_exec::Summary;
use cyclewarp_isa::{Kernel, Launch};
use cyclewarp_runtime::{Fate, Profiler};
use cyclewarp_sim::{Counter, KernelResult};

use super::name::KernelName;
use super::repeats::Repeats;
use super::table::MeasuredKernel;
use crate::outcome::{NotRun, failed};
use crate::replay::not_run;
use crate::{Options, Outcome};

pub(super) enum News {
    Simulating,
    Simulated(Box<Outcome>),
}

pub(super) struct FirstLaunches {
    /// Those that have not come yet, each with its outcome so far.
    pub(super) awaited: Vec<(MeasuredKernel, Outcome)>,
    pub(super) news: Sender<News>,
    pub(super) config: Resolved,
    pub(super) program: PathBuf,
    pub(super) options: Options,
    pub(super) repeats: Repeats,
}

impl Profiler for FirstLaunches {
    fn before(
        &mut self,
        launch: &Launch,
        arguments: &[u8],
        steps: &mut dyn FnMut() -> Result<Kernel>,
    ) -> Fate {
        let name = KernelName::of(&launch.name);
        let is_this = |(own, _): &(MeasuredKernel, _)| {
            (&own.name, own.grid, own.block) == (&name, launch.grid, launch.block)
        };
        if let Some(place) = self.awaited.iter().position(is_this) {
            let ((_, mut outcome), started) = (self.awaited.remove(place), Instant::now());
            self.tell(News::Simulating);
            if let Err(NotRun(status, why)) = self.time(steps, &mut outcome) {
                (outcome.status, outcome.reason) = (status, Some(why));
            }
            outcome.host_seconds = started.elapsed().as_secs_f64();
            self.tell(News::Simulated(outcome.into()));
        }
        if self.awaited.is_empty() {
            Fate::Last
        } else if self.repeats.admits(launch, arguments) {
            Fate::Executed
        } else {
            Fate::Omitted
        }
    }

    fn after(&mut self, summary: &Summary) {
        self.repeats.spend(summary.warp_instructions);
    }
}

impl FirstLaunches {
    fn tell(&self, news: News) {
        self.news.send(news).expect("the receiver outlives the program");
    }

    fn time(
        &self,
        steps: &mut dyn FnMut() -> Result<Kernel>,
        outcome: &mut Outcome,
    ) -> Result<(), NotRun> {
        let mut model = Model::default();
        model.sample = self.options.samples(&outcome.id);
        let mut job = Job::new(1, &self.program, steps().map_err(failed)?);
        job.twin = model.sample.then(steps).transpose().map_err(failed)?;
        let mut simulation =
            Simulation::new(self.config.clone(), &self.program, &model, &self.options.host(false));
        let ended = simulation.submit(job).and_then(|()| simulation.synchronise());
        ended.map_err(|error| not_run(&error, &self.options))?;

        let result = simulation.into_result();
        outcome.warnings = result.warnings().map(ToString::to_string).collect();
        let launch = result.launches().next().expect("one was submitted");
        let KernelResult { stats, estimate, .. } = launch.map_err(failed)?.result;
        let hertz = self.config.config().clocks.core.hertz();
        outcome.simulated = Some(stats.get(Counter::Cycles) as f64 * 1e9 / hertz);
        outcome.warp_instructions = Some(stats.get(Counter::WarpInstructions));
        outcome.top_stall = crate::baseline::top_stall(&stats);
        outcome.estimated = estimate.is_some() || self.repeats.omitted > 0;
        if let omitted @ 1.. = self.repeats.omitted {
            outcome.warnings.push(format!(
                "{omitted} earlier launches that repeat others were left out, which can change its data"
            ));
        }
        Ok(())
    }
}
