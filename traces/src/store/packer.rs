//! Packs chunks into segments, and blocks into pages.

use std::io;

use cyclewarp_isa::Chunk;
use smallvec::SmallVec;

use super::patterns::PatternTable;
use super::{RecordSink, Span, codec, put};

/// During a replay, every resident warp holds about this much.
const SEGMENT_BYTES: usize = 4 << 10;

/// The steps of one warp, as far as they have been packed.
#[derive(Default)]
pub(crate) struct Track {
    segments: SmallVec<[Span; 1]>,
    /// The chunks after the last segment.
    rest: Vec<u8>,
}

impl Track {
    pub(crate) fn is_empty(&self) -> bool {
        self.segments.is_empty() && self.rest.is_empty()
    }
}

/// Writes the steps of one kernel.
pub(crate) struct Packer<S> {
    pub(crate) sink: S,
    patterns: PatternTable,
    steps: u64,
}

impl<S: RecordSink> Packer<S> {
    pub(crate) fn new(sink: S) -> Self {
        Self { sink, patterns: PatternTable::default(), steps: 0 }
    }

    /// Appends a chunk, if it has any step, to a warp.
    pub(crate) fn add_chunk(&mut self, chunk: &Chunk, track: &mut Track) -> io::Result<()> {
        if !chunk.is_empty() {
            self.steps += chunk.steps();
            codec::write_chunk(chunk, &mut self.patterns, &mut track.rest);
        }
        if track.rest.len() >= SEGMENT_BYTES { self.end_segment(track) } else { Ok(()) }
    }

    /// Frees the memory of a warp that may have ended. More can still be added to it.
    pub(crate) fn park(&mut self, track: &mut Track) -> io::Result<()> {
        self.end_segment(track)?;
        track.rest = Vec::new();
        Ok(())
    }

    /// Moves the warps of a block to the end of `page`, and leaves the tracks empty.
    pub(crate) fn add_block(
        &mut self,
        rank: u64,
        warps: &mut [Track],
        page: &mut Vec<u8>,
    ) -> io::Result<()> {
        put((rank, warps.len()), page);
        for track in warps {
            if !track.segments.is_empty() {
                self.end_segment(track)?;
            }
            put((track.rest.as_slice(), track.segments.len()), page);
            track.segments.drain(..).for_each(|span| span.write(page));
            track.rest.clear();
        }
        Ok(())
    }

    /// Writes what a [`Replay`](super::Replay) starts from. `pages` are in launch order.
    pub(crate) fn write_index(
        &self,
        pages: impl ExactSizeIterator<Item = Span>,
        bytes: &mut Vec<u8>,
    ) {
        put(self.steps, bytes);
        self.patterns.write(bytes);
        put(pages.len(), bytes);
        pages.for_each(|span| span.write(bytes));
    }

    fn end_segment(&mut self, track: &mut Track) -> io::Result<()> {
        if !track.rest.is_empty() {
            track.segments.push(self.sink.append(&track.rest)?);
            track.rest.clear();
        }
        Ok(())
    }
}
