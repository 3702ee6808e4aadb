//! Chunks as bytes. This is the only module that knows bincode.

use std::sync::Arc;

use bincode::config::standard;
use bincode::de::read::SliceReader;
use bincode::de::{Decoder, DecoderImpl};
use bincode::error::DecodeError;
use bincode::{Decode, Encode};
use cyclewarp_isa::{Access, Barrier, Chunk, InstructionId, LaneMask, LanePattern, Run, Step};
use rustc_hash::FxHashMap;

use super::ChunkList;
use super::arena::Span;

/// The first patterns of a kernel, which chunks name by number. Later ones are written in full,
/// so that an irregular kernel does not fill the memory with them.
#[derive(Default)]
pub(super) struct PatternTable {
    numbers: FxHashMap<u64, u32>,
    patterns: Vec<Arc<LanePattern>>,
}

impl PatternTable {
    const CAPACITY: usize = 16_384;

    fn number(&mut self, pattern: &Arc<LanePattern>) -> Option<u32> {
        if self.patterns.len() < Self::CAPACITY {
            self.numbers.entry(pattern.id()).or_insert_with(|| {
                self.patterns.push(Arc::clone(pattern));
                self.patterns.len() as u32 - 1
            });
        }
        self.numbers.get(&pattern.id()).copied()
    }

    pub(super) fn into_patterns(self) -> Vec<Arc<LanePattern>> {
        self.patterns
    }
}

fn put(value: impl Encode, bytes: &mut Vec<u8>) {
    bincode::encode_into_std_write(value, bytes, standard()).expect("writing to memory succeeds");
}

fn decoder(bytes: &[u8]) -> impl Decoder<Context = ()> {
    DecoderImpl::new(SliceReader::new(bytes), standard(), ())
}

pub(super) fn write_chunk(chunk: &Chunk, table: &mut PatternTable, bytes: &mut Vec<u8>) {
    put(chunk.runs().len(), bytes);
    for Run { first, length } in chunk.runs() {
        // Inverted, the usual full mask takes one byte.
        put((first.instruction.0, !first.mask.0, length), bytes);
    }
    put(chunk.patterns().len(), bytes);
    for pattern in chunk.patterns() {
        let number = table.number(pattern);
        put(number, bytes);
        if number.is_none() {
            put((pattern.mask().0, pattern.offsets()), bytes);
        }
    }
    put(chunk.accesses().len(), bytes);
    for access in chunk.accesses() {
        put((access.step, access.pattern, access.base), bytes);
    }
    put(chunk.barriers().len(), bytes);
    for (step, barrier) in chunk.barriers() {
        put((step, barrier.id, barrier.threads), bytes);
    }
}

pub(super) fn read_chunk(
    bytes: &[u8],
    table: &[Arc<LanePattern>],
    chunk: &mut Chunk,
) -> Result<(), DecodeError> {
    let from = &mut decoder(bytes);
    for _ in 0..usize::decode(from)? {
        let (instruction, inverted, length): (u32, u32, u16) = Decode::decode(from)?;
        let first = Step { instruction: InstructionId(instruction), mask: LaneMask(!inverted) };
        chunk.push_run(Run { first, length });
    }
    for _ in 0..usize::decode(from)? {
        chunk.add_pattern(match Option::<u32>::decode(from)? {
            Some(number) => Arc::clone(&table[number as usize]),
            None => Arc::new(LanePattern::new(LaneMask(u32::decode(from)?), Decode::decode(from)?)),
        });
    }
    for _ in 0..usize::decode(from)? {
        let (step, pattern, base) = Decode::decode(from)?;
        chunk.add_access(Access { step, pattern, base });
    }
    for _ in 0..usize::decode(from)? {
        let (step, id, threads) = Decode::decode(from)?;
        chunk.add_barrier(step, Barrier { id, threads });
    }
    Ok(())
}

pub(super) fn write_block(warps: &[ChunkList], bytes: &mut Vec<u8>) {
    put(warps.len(), bytes);
    for chunks in warps {
        put(chunks.len(), bytes);
        chunks.iter().for_each(|span| put((span.offset, span.length), bytes));
    }
}

pub(super) fn read_block(bytes: &[u8]) -> Result<Vec<ChunkList>, DecodeError> {
    let from = &mut decoder(bytes);
    let warps = (0..usize::decode(from)?).map(|_| {
        let spans = (0..usize::decode(from)?).map(|_| Decode::decode(from));
        spans.map(|span| span.map(|(offset, length)| Span { offset, length })).collect()
    });
    warps.collect()
}
