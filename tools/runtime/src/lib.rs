//! Runs a CUDA program against a simulated GPU.
//!
//! The program loads a stand-in for the runtime library, which forwards each call to this crate
//! over a local socket. Kernels compute their real results in the executor, and a [`Timing`] says
//! how long they take.
#![cfg(unix)]

mod calls;
mod clock;
mod context;
mod link;
mod process;
mod program;
mod status;

use anyhow::Result;
use cyclewarp_isa::Kernel;
use cyclewarp_sim::Gpu;

pub use process::{Ended, run};
pub use program::Program;

/// The simulator, as the runtime needs it.
pub trait Timing: Send {
    /// The program has copied these bytes to the device.
    fn host_copy(&mut self, address: u64, bytes: u64);

    /// The program has launched a kernel. `make` gives its steps as often as they are needed.
    fn launch(&mut self, make: &mut dyn FnMut() -> Result<Kernel>) -> Result<()>;

    /// Completes every launch so far, and gives the cycles of them all.
    fn synchronise(&mut self) -> Result<u64>;

    /// The GPU as the last completed launch left it, to try the next one on.
    fn gpu(&self) -> Gpu;
}
