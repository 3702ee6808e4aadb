//! The chunk store: a kernel's steps, parsed once and pulled warp by warp.
//!
//! A text trace lists one warp after another, but the simulator needs thousands of warps at
//! once, a little of each. So chunks are encoded into an [`Arena`] and fetched on demand.

mod arena;
mod codec;

use std::io;
use std::sync::Arc;

use cyclewarp_isa::{Block, Chunk, Dim3, LanePattern, SourceError, StepSource, WarpSteps};

use arena::{Arena, Span};
use codec::PatternTable;

/// Where the chunks of one warp are, in order.
pub(crate) type ChunkList = smallvec::SmallVec<[Span; 1]>;

/// A store that is being filled.
pub(crate) struct StoreWriter {
    arena: Arena,
    patterns: PatternTable,
    blocks: Vec<StoredBlock>,
    steps: u64,
    scratch: Vec<u8>,
}

struct StoredBlock {
    rank: u64,
    warps: Span,
}

impl StoreWriter {
    pub(crate) fn new(memory_budget: usize) -> Self {
        let (arena, patterns) = (Arena::new(memory_budget), PatternTable::default());
        Self { arena, patterns, blocks: Vec::new(), steps: 0, scratch: Vec::new() }
    }

    /// Moves the steps of `chunk`, if it has any, to the end of a warp's list.
    pub(crate) fn flush(&mut self, chunk: &mut Chunk, list: &mut ChunkList) -> io::Result<()> {
        if !chunk.is_empty() {
            self.steps += chunk.runs().iter().map(|run| u64::from(run.length)).sum::<u64>();
            self.scratch.clear();
            codec::write_chunk(chunk, &mut self.patterns, &mut self.scratch);
            list.push(self.arena.append(&self.scratch)?);
            chunk.clear();
        }
        Ok(())
    }

    /// Whether the block of this rank in the grid has been added.
    pub(crate) fn has_block(&self, rank: u64) -> bool {
        self.blocks.last().is_some_and(|last| rank <= last.rank)
            && self.blocks.binary_search_by_key(&rank, |block| block.rank).is_ok()
    }

    /// Adds a block. Blocks can come in any order; they are replayed by rank.
    pub(crate) fn add_block(&mut self, rank: u64, warps: &[ChunkList]) -> io::Result<()> {
        self.scratch.clear();
        codec::write_block(warps, &mut self.scratch);
        let warps = self.arena.append(&self.scratch)?;
        let place = self.blocks.partition_point(|block| block.rank < rank);
        self.blocks.insert(place, StoredBlock { rank, warps });
        Ok(())
    }

    pub(crate) fn finish(mut self, grid: Dim3) -> io::Result<StoredSteps> {
        self.arena.flush()?;
        let store = Arc::new(Store { arena: self.arena, patterns: self.patterns.into_patterns() });
        Ok(StoredSteps { store, grid, blocks: self.blocks.into_iter(), steps: self.steps })
    }
}

struct Store {
    arena: Arena,
    patterns: Vec<Arc<LanePattern>>,
}

/// Replays a finished store.
pub(crate) struct StoredSteps {
    store: Arc<Store>,
    grid: Dim3,
    blocks: std::vec::IntoIter<StoredBlock>,
    steps: u64,
}

impl StepSource for StoredSteps {
    fn next_block(&mut self) -> Result<Option<Block>, SourceError> {
        let Some(block) = self.blocks.next() else { return Ok(None) };
        let lists = codec::read_block(&self.store.arena.read(block.warps)?)?;
        let warps = lists.into_iter().map(|chunks| -> Box<dyn WarpSteps> {
            Box::new(StoredWarp { store: Arc::clone(&self.store), chunks: chunks.into_iter() })
        });
        Ok(Some(Block { position: self.grid.position_of(block.rank), warps: warps.collect() }))
    }

    fn total_steps(&self) -> Option<u64> {
        Some(self.steps)
    }
}

struct StoredWarp {
    store: Arc<Store>,
    chunks: <ChunkList as IntoIterator>::IntoIter,
}

impl WarpSteps for StoredWarp {
    fn refill(&mut self, chunk: &mut Chunk) -> Result<(), SourceError> {
        if let Some(span) = self.chunks.next() {
            codec::read_chunk(&self.store.arena.read(span)?, &self.store.patterns, chunk)?;
        }
        Ok(())
    }
}
