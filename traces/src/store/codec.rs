//! Chunks as bytes. `.cwt` files hold these, so a change here needs a new format number.

use cyclewarp_isa::{Access, AsyncOp, Barrier, Chunk, InstructionId, LaneMask, Run, Step};

use super::patterns::{PatternTable, Patterns};
use super::wire::{Damage, Wire, check, put, put_small};

/// A chunk starts with the set of sections that follow its runs. The other bits are free.
const HAS_ACCESSES: u32 = 1;
const HAS_BARRIERS: u32 = 2;
const HAS_ASYNC_OPS: u32 = 4;

pub(super) fn write_chunk(chunk: &Chunk, table: &mut PatternTable, bytes: &mut Vec<u8>) {
    let (has_accesses, has_barriers) = (!chunk.accesses().is_empty(), !chunk.barriers().is_empty());
    let has_async_ops = !chunk.async_ops().is_empty();
    put_small(
        HAS_ACCESSES * u32::from(has_accesses)
            + HAS_BARRIERS * u32::from(has_barriers)
            + HAS_ASYNC_OPS * u32::from(has_async_ops),
        bytes,
    );
    put_small(chunk.runs().len(), bytes);
    for Run { first, length } in chunk.runs() {
        put_small(first.instruction.0, bytes);
        // Inverted, the usual full mask takes one byte.
        put_small(!first.mask.0, bytes);
        put_small(*length, bytes);
    }
    if has_accesses {
        put_small(chunk.patterns().len(), bytes);
        chunk.patterns().iter().for_each(|pattern| table.write_use(pattern, bytes));
        put_small(chunk.accesses().len(), bytes);
        // As differences, the accesses of most loop iterations and warps are the same bytes.
        let (mut step, mut base) = (0, 0);
        for access in chunk.accesses() {
            put_small(access.step - step, bytes);
            put_small(access.pattern, bytes);
            put(access.base.wrapping_sub(base) as i64, bytes);
            (step, base) = (access.step, access.base);
        }
    }
    if has_barriers {
        put_small(chunk.barriers().len(), bytes);
        for (step, barrier) in chunk.barriers() {
            put((step, barrier.id, barrier.threads), bytes);
        }
    }
    if has_async_ops {
        put_small(chunk.async_ops().len(), bytes);
        chunk.async_ops().iter().for_each(|(step, op)| put((step, op.to_numbers()), bytes));
    }
}

/// Fills an empty chunk. Whatever the bytes, all indices in the chunk are valid.
pub(super) fn read_chunk(
    wire: &mut Wire<'_>,
    instructions: usize,
    patterns: &Patterns,
    chunk: &mut Chunk,
) -> Result<(), Damage> {
    let sections: u32 = wire.small()?;
    check(
        sections <= HAS_ACCESSES | HAS_BARRIERS | HAS_ASYNC_OPS,
        "a chunk has an unknown section",
    )?;
    let mut steps = 0_u16;
    for _ in 0..wire.small::<u16>()? {
        let (instruction, inverted, length): (u32, u32, u16) =
            (wire.small()?, wire.small()?, wire.small()?);
        let end = u64::from(instruction) + u64::from(length);
        check(length > 0 && end <= instructions as u64, "a step is outside the program")?;
        steps = steps.checked_add(length).ok_or(Damage("a chunk is too long"))?;
        let first = Step { instruction: InstructionId(instruction), mask: LaneMask(!inverted) };
        chunk.push_run(Run { first, length });
    }
    check(steps > 0, "a chunk is empty")?;
    if sections & HAS_ACCESSES != 0 {
        let pattern_count: u16 = wire.small()?;
        for _ in 0..pattern_count {
            chunk.add_pattern(patterns.read_use(wire)?);
        }
        let (mut step, mut base) = (0_u16, 0_u64);
        for _ in 0..wire.small::<u16>()? {
            let (later, pattern, further) = (wire.small()?, wire.small()?, wire.take()?);
            (step, base) = (step.saturating_add(later), base.wrapping_add_signed(further));
            check(step < steps && pattern < pattern_count, "an access is outside its chunk")?;
            chunk.add_access(Access { step, pattern, base });
        }
    }
    if sections & HAS_BARRIERS != 0 {
        for _ in 0..wire.small::<u16>()? {
            let (step, id, threads): (u16, u8, _) = wire.take()?;
            check(step < steps && usize::from(id) < Barrier::COUNT, "a barrier does not exist")?;
            chunk.add_barrier(step, Barrier { id, threads });
        }
    }
    if sections & HAS_ASYNC_OPS != 0 {
        for _ in 0..wire.small::<u16>()? {
            let (step, numbers): (u16, Vec<u64>) = (wire.take()?, wire.list(Wire::take)?);
            let op = AsyncOp::from_numbers(&numbers).filter(|_| step < steps);
            chunk.add_async(
                step,
                op.ok_or(Damage("an mbarrier operation or a copy is impossible"))?,
            );
        }
    }
    Ok(())
}
