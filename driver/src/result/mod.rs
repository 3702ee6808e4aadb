//! What a run has found.

mod launches;
mod why;

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use cyclewarp_configs::Resolved;
use cyclewarp_explain::{Lift, Timeline};
use cyclewarp_isa::{Arch, Launch};
use cyclewarp_sim::{Counter, Repeats, Stats};
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use crate::warning::Warning;

pub use launches::KernelRun;
pub(crate) use launches::Launches;
pub(crate) use why::{Detail, Details, Why};

/// The part of a result that grows as launches finish, and that a checkpoint holds.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Findings {
    pub(crate) launches: Launches,
    pub(crate) warnings: IndexSet<Warning>,
    pub(crate) details: Details,
    pub(crate) timeline: Timeline,
    /// Under sampling, the kinds of launch so far, each with what reports say of it.
    pub(crate) repeats: Repeats<(Launch, Arch)>,
}

/// What lifting one limit of the GPU would bring.
#[non_exhaustive]
pub struct Gain {
    /// The change.
    pub lift: Lift,
    /// Or why this GPU cannot be changed so.
    pub cycles: Result<u64, String>,
    /// In time, over the unchanged GPU.
    pub speed_up: Option<f64>,
}

/// The result of one input on one GPU. Its launches wait in a temporary file if they are many.
#[non_exhaustive]
pub struct RunResult {
    /// The GPU.
    pub config: Resolved,
    /// The input's name.
    pub input: PathBuf,
    /// How many launches were to run.
    pub wanted: usize,
    /// Why not all did, or why their cycles are withheld.
    pub error: Option<String>,
    /// Whether a limit on cycles stopped it.
    pub is_cut_short: bool,
    /// What [`what_if`](crate::what_if) has found, the largest gain first.
    pub gains: Vec<Gain>,
    /// A line for each buffer that was saved or checked.
    pub buffers: Vec<String>,
    /// The host's threads.
    pub threads: usize,
    /// What it took on the host.
    pub host_time: Duration,
    pub(crate) found: Findings,
}

impl RunResult {
    pub(crate) fn new(config: Resolved, input: PathBuf) -> Self {
        let (wanted, error, is_cut_short, gains, buffers, host_time, found) = Default::default();
        let threads = rayon::current_num_threads();
        Self {
            config,
            input,
            wanted,
            error,
            is_cut_short,
            gains,
            buffers,
            threads,
            host_time,
            found,
        }
    }

    /// The launches that were simulated, in the input's order.
    pub fn launches(&self) -> impl Iterator<Item = io::Result<KernelRun>> + use<> {
        self.found.launches.all.iter()
    }

    /// How many those are.
    pub fn launch_count(&self) -> usize {
        self.found.launches.all.len()
    }

    /// Until the last launch ended.
    pub fn cycles(&self) -> u64 {
        self.found.launches.cycles
    }

    /// The counts of all launches. Time in which they overlapped counts once, and the gaps between them count too.
    pub fn total(&self) -> Stats {
        let mut total = self.found.launches.sum.clone();
        if self.cycles() != total.get(Counter::Cycles) {
            total.overlap_into(self.cycles(), &self.config.config().sm);
        }
        total
    }

    /// The relative error in [`cycles`](Self::cycles) that the sampler expects at most. None without a sample.
    pub fn estimate_error(&self) -> Option<f64> {
        let launches = &self.found.launches;
        launches.fewest_sms.map(|_| launches.cycles_in_doubt / launches.cycles as f64)
    }

    /// Each once, in the order in which they came up.
    pub fn warnings(&self) -> impl ExactSizeIterator<Item = &Warning> {
        self.found.warnings.iter()
    }

    /// Whether it is not the result of the whole input.
    pub fn is_partial(&self) -> bool {
        self.is_cut_short || self.error.is_some()
    }

    /// Takes the Perfetto trace out, which is empty unless it was asked for.
    pub fn take_timeline(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.found.timeline).into_bytes()
    }
}
