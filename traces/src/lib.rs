//! Turns files into kernels that the simulator can run.
//!
//! [`Input::open`] finds the commands of a trace folder, a kernel list, a kernel file, a
//! scripted listing or an embedded example. Each launch is read only when it is
//! [loaded](LaunchInput::load). This crate knows nothing of time.

mod accelsim;
mod census;
mod compression;
mod error;
mod examples;
mod infer;
mod input;
mod lines;
pub mod nsight;
mod script;
mod store;

pub use census::Census;
pub use error::TraceError;
pub use examples::example_names;
pub use input::{Command, Input, LaunchInput, LoadOptions, Loaded};
