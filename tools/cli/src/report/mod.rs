//! The result of `run`, as text, JSON and CSV.

mod format;
mod json;
mod text;

use std::path::PathBuf;

use cyclewarp_configs::{Resolved, Start};
use cyclewarp_isa::{Arch, Launch};
use cyclewarp_sim::{Counter, KernelResult, Stats};
use serde_json::Value;

use crate::output::Report;

pub(crate) use format::{Table, demangled, grouped, percent, short_name};
pub(crate) use json::{kernel_json, launch_json};

/// One finished launch.
pub(crate) struct KernelRun {
    pub(crate) number: usize,
    pub(crate) launch: Launch,
    pub(crate) arch: Arch,
    pub(crate) result: KernelResult,
}

impl KernelRun {
    fn simulated(&self) -> u64 {
        let all = self.result.stats.get(Counter::WarpInstructions);
        self.result.estimate.map_or(all, |estimate| estimate.warp_instructions)
    }
}

/// All that may differ between two runs of one input on one config.
#[derive(Default)]
pub(crate) struct Host {
    pub(crate) input: PathBuf,
    pub(crate) threads: usize,
    pub(crate) seconds: f64,
}

pub(crate) struct RunReport {
    pub(crate) config: Resolved,
    pub(crate) kernels: Vec<KernelRun>,
    /// How many launches were to run.
    pub(crate) launches: usize,
    /// Why not all did.
    pub(crate) error: Option<String>,
    pub(crate) warnings: Vec<String>,
    /// A line for each buffer that was saved or checked.
    pub(crate) buffers: Vec<String>,
    pub(crate) host: Host,
}

impl RunReport {
    pub(crate) fn new(config: Resolved, launches: usize, warnings: &[String]) -> Self {
        let (kernels, buffers, warnings) = (Vec::new(), Vec::new(), warnings.to_vec());
        Self { config, kernels, launches, error: None, warnings, buffers, host: Host::default() }
    }

    /// The warp instructions that were simulated rather than estimated.
    fn simulated(&self) -> u64 {
        self.kernels.iter().map(KernelRun::simulated).sum()
    }

    fn total(&self) -> Stats {
        let mut total = Stats::default();
        self.kernels.iter().for_each(|kernel| total.merge(&kernel.result.stats));
        total
    }

    fn start(&self) -> &'static str {
        if self.config.config().launch.start == Start::Cold { "cold" } else { "warm" }
    }
}

impl Report for RunReport {
    fn text(&self) -> String {
        text::of(self)
    }

    fn json(&self) -> Value {
        json::document(self)
    }

    fn rows(&self) -> Vec<Value> {
        json::rows(self)
    }
}
