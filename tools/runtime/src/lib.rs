//! Runs a CUDA program against a simulated GPU.
//!
//! The program loads a stand-in for the runtime library, which forwards each call to this crate
//! over a local socket. Kernels compute their real results in the executor, and a [`Device`] says
//! how long they take.
#![cfg(unix)]

mod calls;
mod context;
mod device;
mod execution;
mod link;
mod process;
mod profiler;
mod program;
mod status;

pub use device::Device;
pub use process::{Ended, run};
pub use profiler::{Fate, Profiler};
pub use program::Program;
