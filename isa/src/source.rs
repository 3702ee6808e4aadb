//! Where steps come from. Every kind of input ends as a [`Kernel`].

use std::sync::Arc;

use crate::{Chunk, Dim3, Launch, Program};

/// Why a source could not go on.
pub type SourceError = Box<dyn std::error::Error + Send + Sync>;

/// The steps of one warp, which the simulator pulls as it needs them.
pub trait WarpSteps: Send {
    /// Appends the next steps to an empty chunk. It stays empty when the warp has ended.
    fn refill(&mut self, chunk: &mut Chunk) -> Result<(), SourceError>;
}

/// A thread block that has not started.
pub struct Block {
    /// Its place in the grid.
    pub position: Dim3,
    /// Its warps in order; at most [`Launch::warps_per_block`].
    pub warps: Vec<Box<dyn WarpSteps>>,
}

/// The blocks of one launch.
pub trait StepSource: Send {
    /// The next block in launch order. Dropping a block skips it.
    fn next_block(&mut self) -> Result<Option<Block>, SourceError>;

    /// How many steps all blocks have together, if that is known beforehand.
    fn total_steps(&self) -> Option<u64> {
        None
    }
}

/// A launch that is ready to simulate.
pub struct Kernel {
    /// Its shape.
    pub launch: Launch,
    /// Its code.
    pub program: Arc<Program>,
    /// What its warps do.
    pub steps: Box<dyn StepSource>,
}
