//! What the text and the page show of a run, however many launches it has.

use std::io;

use cyclewarp_configs::{GpuConfig, Start};
use cyclewarp_sim::Stats;

use crate::output::grouped;
use crate::result::{KernelRun, RunResult};

pub(super) struct Overview<'a> {
    pub(super) run: &'a RunResult,
    pub(super) config: &'a GpuConfig,
    pub(super) total: Stats,
    /// Longest first.
    pub(super) longest: Vec<KernelRun>,
}

impl<'a> Overview<'a> {
    pub(super) fn of(run: &'a RunResult, launches: usize) -> io::Result<Self> {
        let longest = run.found.launches.longest(launches)?;
        Ok(Self { run, config: run.config.config(), total: run.total(), longest })
    }

    /// The launch, if there is just one.
    pub(super) fn sole(&self) -> Option<&KernelRun> {
        self.longest.first().filter(|_| self.run.launch_count() == 1)
    }

    /// Why it is not the result of the whole input.
    pub(super) fn partial(&self) -> Option<String> {
        let run = self.run;
        let count = format!("{} of {} launches finished", run.found.launches.finished, run.wanted);
        match run.is_cut_short {
            true => {
                Some(format!("PARTIAL RESULT: stopped at cycle {}; {count}", grouped(run.cycles())))
            }
            false => run.error.as_ref().map(|_| format!("PARTIAL RESULT: {count}")),
        }
    }
}

pub(super) fn start(config: &GpuConfig) -> &'static str {
    if config.launch.l2_start() == Start::Cold { "cold" } else { "warm" }
}
