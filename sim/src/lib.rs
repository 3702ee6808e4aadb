//! The timing model: steps in, cycles and counters out.
//!
//! A [`Gpu`] runs [`Kernel`](cyclewarp_isa::Kernel)s, one at a time or overlapped. Its SM is the
//! one that Huerta et al. describe in "Dissecting and Modeling the Architecture of Modern GPU
//! Cores" (MICRO 2025), called "the paper" in comments. This crate knows nothing of file formats,
//! register values or printing.

mod carve_out;
mod chip;
mod code_caches;
mod demand;
mod dispatch;
mod engine;
mod error;
mod gpu;
mod host;
mod memory;
mod occupancy;
mod plan;
mod probe;
mod result;
mod sample;
mod sm;
mod stats;
mod threads;
mod topology;
mod turns;
mod warming;

pub use cyclewarp_policy::{SmId, WarpId};
pub use demand::Demand;
pub use engine::time::Cycle;
pub use error::{Deadlock, SimError, StuckWarp};
pub use gpu::{Checkpoint, Gpu, Submission};
pub use host::{HostOptions, Moved, Progress};
pub use occupancy::{Limit, Occupancy};
pub use probe::{AccessCost, Probe, Stages, StallInterval};
pub use result::{DependenceMode, Estimate, KernelResult, Timed};
pub use sample::error::HEAVY_DRAM_LOAD;
pub use sample::repeats::{Likeness, Repeats};
pub use sample::survey::Survey;
pub use sm::lsu::footprint::Traffic;
pub use stats::{Counter, Energy, EnergyPart, Info, Metric, Slot, Stall, Statistic, Stats};
