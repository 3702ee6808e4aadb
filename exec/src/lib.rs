//! Executes SASS on the CPU and yields its steps.
#![allow(dead_code, reason = "the instructions are still to come")]

mod call;
mod device;
mod error;
mod loader;
mod memory;
mod module;

pub use call::{Call, Options, Summary};
pub use device::Device;
pub use error::{Error, Result};
pub use memory::{Buffer, Fill};
pub use module::Module;
