//! Collects decoded lines into each warp's chunks, for both kinds of kernel file.

use std::io;

use cyclewarp_isa::{Chunk, Dim3, Step};

use super::decoder::{Decoder, Line};
use crate::TraceError;
use crate::lines::Lines;
use crate::store::{ChunkList, StoreWriter, StoredSteps};

/// A warp whose lines are being read.
#[derive(Default)]
pub(super) struct OpenWarp {
    pub(super) chunk: Chunk,
    pub(super) stored: ChunkList,
    pub(super) last: Option<Step>,
}

pub(super) struct Recorder {
    decoder: Decoder,
    store: StoreWriter,
    /// Blocks with at least one step.
    busy_blocks: u64,
}

impl Recorder {
    pub(super) fn new(memory_budget: usize) -> Self {
        Self { decoder: Decoder::default(), store: StoreWriter::new(memory_budget), busy_blocks: 0 }
    }

    /// Decodes the current line as the next of `warp`.
    #[inline]
    pub(super) fn decode(
        &mut self,
        lines: &Lines,
        warp: &OpenWarp,
    ) -> Result<Option<Line>, TraceError> {
        self.decoder.decode(lines.text(), lines.number(), warp.last).map_err(|why| lines.error(why))
    }

    /// Appends a line to a warp. More can be added to its step until the next call.
    #[inline]
    pub(super) fn record(
        &mut self,
        lines: &Lines,
        warp: &mut OpenWarp,
        line: &Line,
    ) -> Result<(), TraceError> {
        if warp.chunk.is_full() {
            self.flush(lines, warp)?;
        }
        warp.last = Some(line.step);
        warp.chunk.push(line.step);
        if let Some((base, pattern)) = &line.access {
            warp.chunk.push_access(*base, pattern);
        }
        if let Some(barrier) = line.barrier {
            warp.chunk.push_barrier(barrier);
        }
        Ok(())
    }

    pub(super) fn flush(&mut self, lines: &Lines, warp: &mut OpenWarp) -> Result<(), TraceError> {
        self.store.flush(&mut warp.chunk, &mut warp.stored).map_err(|error| no_room(lines, &error))
    }

    pub(super) fn has_block(&self, rank: u64) -> bool {
        self.store.has_block(rank)
    }

    pub(super) fn add_block(
        &mut self,
        lines: &Lines,
        rank: u64,
        warps: &[ChunkList],
    ) -> Result<(), TraceError> {
        self.busy_blocks += u64::from(warps.iter().any(|chunks| !chunks.is_empty()));
        self.store.add_block(rank, warps).map_err(|error| no_room(lines, &error))
    }

    /// The steps, how many blocks have any, and what was learnt about the code.
    pub(super) fn finish(
        self,
        lines: &Lines,
        grid: Dim3,
    ) -> Result<(StoredSteps, u64, Decoder), TraceError> {
        if self.busy_blocks == 0 {
            return Err(
                lines.error("the file ends without any instruction; copy or trace it again")
            );
        }
        let steps = self.store.finish(grid).map_err(|error| no_room(lines, &error))?;
        Ok((steps, self.busy_blocks, self.decoder))
    }
}

fn no_room(lines: &Lines, error: &io::Error) -> TraceError {
    let folder = std::env::temp_dir();
    let message = format!(
        "cannot keep the kernel's steps in {}: {error}; set TMPDIR to a folder with room",
        folder.display()
    );
    TraceError::in_file(lines.path(), message)
}

/// The rank of a block, or what is wrong with its position.
pub(super) fn block_rank(grid: Dim3, position: Dim3) -> Result<u64, String> {
    grid.rank_of(position).ok_or_else(|| {
        format!("expected a block within the grid {grid}, found {position}; check `-grid dim` in the header")
    })
}

/// A warp's number as an index, or what is wrong with it.
pub(super) fn warp_index(warps_per_block: u32, warp: u32) -> Result<usize, String> {
    if warp < warps_per_block {
        return Ok(warp as usize);
    }
    Err(format!(
        "expected a warp id below {warps_per_block}, found {warp}; check `-block dim` in the header"
    ))
}
