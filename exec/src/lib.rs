//! Executes SASS on the CPU and yields its steps.
//!
//! A [`Module`] holds compiled kernels, a [`Device`] holds memory, and a [`Call`] is one launch.
//! [`Device::run`] computes its results. [`Device::launch`] gives its steps, which are made as the
//! simulator pulls them.

mod access;
mod asynchronous;
mod backlog;
mod bank;
mod block;
mod call;
mod cluster;
mod code;
mod decode;
mod device;
mod error;
mod grid;
mod heap;
mod intervention;
mod loader;
mod memory;
mod minifloat;
mod module;
mod number;
mod op;
mod plan;
mod printf;
mod record;
mod registers;
mod running;
mod simd;
mod slice;
mod surroundings;
mod tensor_map;
mod texture;
mod timed_grid;
mod warp;

pub use call::{Call, Options, Summary};
pub use device::{Device, Underway};
pub use error::{Error, Result};
pub use intervention::Intervention;
pub use memory::{Buffer, Change, Fill};
pub use module::{Module, Omission};
pub use printf::{PrintArgument, Printed};
pub use running::{Running, Standing};
pub use tensor_map::{Axis, Element, TensorMap};
pub use texture::{Addressing, Channel, Image, Sampler, TexelFormat, Texture};
