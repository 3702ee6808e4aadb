//! Compiled kernels of our own against plain Rust, from committed listings.
//!
//! `CYCLEWARP_LISTINGS` names a folder of other builds to test instead; see `kernels/compile`.

mod blackwell;
mod cases;
mod clusters;
mod edits;
mod faults;
mod floats;
mod integers;
mod masks;
mod steps;
mod support;
mod tensor;
mod tma;
mod together;
mod volta;
mod warps;
mod wgmma;
