//! Fetch, and the instruction and constant caches.

pub(crate) mod constant_cache;
pub(crate) mod contents;
pub(crate) mod fetch;
pub(crate) mod l0_instruction;
pub(crate) mod l1_instruction;
pub(crate) mod stream_buffer;
mod stream_buffers;
