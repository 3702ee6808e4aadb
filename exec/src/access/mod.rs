//! Memory instructions at work. Addresses are always checked and recorded; data moves only if the
//! slice needs it.

mod addresses;
mod patterns;
mod spaces;
pub(crate) mod texture;

use cyclewarp_isa::{Chunk, LaneMask, Space};

pub(crate) use spaces::{Memories, Stack};

use crate::op::{Access, Atomic, Condition, MatrixLayout, Pointer, Transfer};
use crate::registers::{ALL_LANES, LANES, Registers, Row, Slot, join, split};
use addresses::Addresses;
use spaces::Target;

type Done = Result<(), String>;

#[inline(always)]
pub(crate) fn execute(
    access: &Access,
    lanes: u32,
    moves_data: bool,
    registers: &mut Registers<'_>,
    memories: &mut Memories<'_, '_>,
    chunk: Option<&mut Chunk>,
) -> Done {
    let target = Target { space: access.space, bank: access.bank, bytes: access.bytes };
    let addressing = match access.transfer {
        Transfer::Copy { ref to, condition, fills_tail } => {
            let reading = Condition::select(condition, registers, lanes);
            let from = Addresses::of(&access.pointer, registers, reading);
            return copy(
                (target, from, fills_tail),
                (to, lanes),
                moves_data,
                registers,
                memories,
                chunk,
            );
        }
        // Eight lanes give the rows of each matrix, and the rest may hold anything.
        Transfer::Matrices { count, .. } => lanes & LaneMask::first(8 * u32::from(count)).0,
        _ => lanes,
    };
    if addressing == 0 {
        return Err("all lanes of a warp must execute it together".into());
    }
    let mut at = Addresses::of(&access.pointer, registers, addressing);
    if let Some(chunk) = chunk.filter(|_| !access.is_uniform) {
        patterns::record(&at, lanes, chunk);
    }
    if matches!(access.transfer, Transfer::Prefetch) {
        return Ok(());
    }
    if !moves_data {
        return memories.check(target, &at);
    }
    let data = access.data;
    match access.transfer {
        Transfer::Load { is_signed } => {
            at.mask |= if access.is_uniform { ALL_LANES } else { 0 };
            match target.bytes {
                4 => load::<1>(target, &at, data, registers, memories),
                8 => load::<2>(target, &at, data, registers, memories),
                16 => load::<4>(target, &at, data, registers, memories),
                _ => load_narrow(target, &at, (data[0], is_signed), registers, memories),
            }
        }
        Transfer::Store => match target.bytes {
            4 => store::<1>(target, &at, data, registers, memories),
            8 => store::<2>(target, &at, data, registers, memories),
            16 => store::<4>(target, &at, data, registers, memories),
            bytes => memories.write(target, &at, |lane, to| {
                to[..bytes.into()]
                    .copy_from_slice(&registers.get(data[0])[lane].to_le_bytes()[..bytes.into()]);
            }),
        },
        Transfer::Atomic(ref atomic) if target.bytes == 16 => {
            update_wide(target, &at, (atomic, data), registers, memories)
        }
        Transfer::Atomic(ref atomic) => update(target, &at, (atomic, data), registers, memories),
        Transfer::Matrices { count, layout, stores } => {
            matrices(target, &at, (&data[..count.into()], layout, stores), registers, memories)
        }
        Transfer::Sector { high, stores } => {
            sector(target, at, ([data, high], stores), registers, memories)
        }
        Transfer::Copy { .. } | Transfer::Prefetch => unreachable!("these are done above"),
    }
}

#[inline(always)]
fn words<const N: usize>(bytes: &[u8]) -> &[[u8; 4]; N] {
    bytes.as_chunks().0.first_chunk().expect("the place holds the access")
}

#[inline(always)]
fn words_mut<const N: usize>(bytes: &mut [u8]) -> &mut [[u8; 4]; N] {
    bytes.as_chunks_mut().0.first_chunk_mut().expect("the place holds the access")
}

#[inline(always)]
fn load<const N: usize>(
    target: Target,
    at: &Addresses,
    to: [Slot; 4],
    registers: &mut Registers<'_>,
    memories: &Memories<'_, '_>,
) -> Done {
    let mut loaded = [[[0; 4]; N]; LANES];
    memories.read(target, at, |lane, bytes| loaded[lane] = *words(bytes))?;
    for n in 0..N {
        registers.set(to[n], &Row::from_fn(|lane| u32::from_le_bytes(loaded[lane][n])), at.mask);
    }
    Ok(())
}

fn load_narrow(
    target: Target,
    at: &Addresses,
    (to, is_signed): (Slot, bool),
    registers: &mut Registers<'_>,
    memories: &Memories<'_, '_>,
) -> Done {
    let mut row = Row::default();
    memories.read(target, at, |lane, bytes| {
        row[lane] = match (target.bytes, is_signed) {
            (1, false) => bytes[0].into(),
            (1, true) => bytes[0] as i8 as u32,
            (_, false) => u16::from_le_bytes([bytes[0], bytes[1]]).into(),
            (_, true) => i16::from_le_bytes([bytes[0], bytes[1]]) as u32,
        };
    })?;
    registers.set(to, &row, at.mask);
    Ok(())
}

#[inline(always)]
fn store<const N: usize>(
    target: Target,
    at: &Addresses,
    from: [Slot; 4],
    registers: &Registers<'_>,
    memories: &mut Memories<'_, '_>,
) -> Done {
    let rows: [&Row; N] = std::array::from_fn(|n| registers.get(from[n]));
    memories.write(target, at, |lane, bytes| {
        *words_mut(bytes) = rows.map(|row| row[lane].to_le_bytes())
    })
}

/// A load or store of 32 bytes, by halves.
#[inline(never)]
fn sector(
    target: Target,
    mut at: Addresses,
    (halves, stores): ([[Slot; 4]; 2], bool),
    registers: &mut Registers<'_>,
    memories: &mut Memories<'_, '_>,
) -> Done {
    at.span(target.bytes)?;
    let half = Target { bytes: 16, ..target };
    for slots in halves {
        match stores {
            true => store::<4>(half, &at, slots, registers, memories)?,
            false => load::<4>(half, &at, slots, registers, memories)?,
        }
        at.low = Row::from_fn(|lane| at.low[lane] | 16);
    }
    Ok(())
}

/// An atomic: the lanes take their turns from the lowest up.
#[inline(always)]
fn update(
    target: Target,
    at: &Addresses,
    (atomic, operand): (&Atomic, [Slot; 4]),
    registers: &mut Registers<'_>,
    memories: &mut Memories<'_, '_>,
) -> Done {
    let [operand, second] =
        [&operand, &atomic.second].map(|slots| [0, 1].map(|n| registers.get(slots[n])));
    let value = |[low, high]: &[&Row; 2], lane: usize| join(low[lane], high[lane]);
    let mut results = [Row::default(); 2];
    memories.write(
        target,
        at,
        #[inline(always)]
        |lane, bytes| {
            let old = match target.bytes {
                8 => u64::from_le_bytes(*bytes.first_chunk().expect("the place holds the access")),
                _ => u32::from_le_bytes(words::<1>(bytes)[0]).into(),
            };
            let new = (atomic.update)(old, value(&operand, lane), value(&second, lane));
            match target.bytes {
                8 => *words_mut(bytes) = split(new).map(u32::to_le_bytes),
                _ => *words_mut(bytes) = [(new as u32).to_le_bytes()],
            }
            let result =
                if atomic.reports_success { (old == value(&operand, lane)).into() } else { old };
            [results[0][lane], results[1][lane]] = split(result);
        },
    )?;
    atomic.result.iter().zip(&results).for_each(|(&to, row)| registers.set(to, row, at.mask));
    registers.set(atomic.done, &Row::splat(1), at.mask);
    Ok(())
}

#[inline(never)]
fn update_wide(
    target: Target,
    at: &Addresses,
    (atomic, operand): (&Atomic, [Slot; 4]),
    registers: &mut Registers<'_>,
    memories: &mut Memories<'_, '_>,
) -> Done {
    let halves = |[a, b, c, d]: [u32; 4]| [join(a, b), join(c, d)];
    let mut results = [Row::default(); 4];
    memories.write(target, at, |lane, bytes| {
        let found = words::<4>(bytes).map(u32::from_le_bytes);
        results.iter_mut().zip(found).for_each(|(row, word)| row[lane] = word);
        let [a, b] = [operand, atomic.second]
            .map(|slots| halves(slots.map(|slot| registers.get(slot)[lane])));
        let old = halves(found);
        if !atomic.compares || old == a {
            let [[w, x], [y, z]] = [0, 1].map(|n| split((atomic.update)(old[n], a[n], b[n])));
            *words_mut(bytes) = [w, x, y, z].map(u32::to_le_bytes);
        }
    })?;
    atomic.result.iter().zip(&results).for_each(|(&to, row)| registers.set(to, row, at.mask));
    registers.set(atomic.done, &Row::splat(1), at.mask);
    Ok(())
}

/// `LDGSTS`. The record has the global side first.
#[inline(always)]
fn copy(
    (source, mut from, fills_tail): (Target, Addresses, bool),
    (to, lanes): (&Pointer, u32),
    moves_data: bool,
    registers: &Registers<'_>,
    memories: &mut Memories<'_, '_>,
    chunk: Option<&mut Chunk>,
) -> Done {
    let size = usize::from(source.bytes);
    let tails =
        Row::from_fn(
            |lane| if fills_tail { from.low[lane] & u32::from(source.bytes - 1) } else { 0 },
        );
    from.low = Row::from_fn(|lane| from.low[lane] - tails[lane]);
    let (shared, to) =
        (Target { space: Space::Shared, ..source }, Addresses::of(to, registers, lanes));
    if let Some(chunk) = chunk {
        patterns::record(&from, from.mask, chunk);
        patterns::record(&to, lanes, chunk);
    }
    let mut copied = [[0; 16]; LANES];
    match (from.mask, moves_data) {
        (0, _) => {}
        (_, false) => memories.check(source, &from)?,
        (_, true) => memories.read(source, &from, |lane, bytes| {
            let kept = if from.mask >> lane & 1 == 1 { size - tails[lane] as usize } else { 0 };
            copied[lane][..kept].copy_from_slice(&bytes[..kept]);
        })?,
    }
    match moves_data {
        false => memories.check(shared, &to),
        true => memories
            .write(shared, &to, |lane, bytes| bytes[..size].copy_from_slice(&copied[lane][..size])),
    }
}

/// `LDSM` and `STSM`. Each register is a matrix, of which four lanes hold a row.
fn matrices(
    target: Target,
    at: &Addresses,
    (slots, layout, stores): (&[Slot], MatrixLayout, bool),
    registers: &mut Registers<'_>,
    memories: &mut Memories<'_, '_>,
) -> Done {
    let oriented =
        |row: &Row| if layout == MatrixLayout::Transposed { row.transposed() } else { *row };
    let mut rows = [Row::default(); 4];
    if stores {
        rows.iter_mut().zip(slots).for_each(|(row, &slot)| *row = oriented(registers.get(slot)));
        return memories.write(target, at, |lane, bytes| {
            *words_mut(bytes) = rows[lane / 8].as_chunks::<4>().0[lane % 8].map(u32::to_le_bytes);
        });
    }
    memories.read(target, at, |lane, bytes| {
        let mut row = *bytes.first_chunk().expect("the place holds the access");
        if let MatrixLayout::Packed { bits } = layout {
            let all = u128::from_le_bytes(row);
            row = std::array::from_fn(|n| (all >> (bits * n as u32)) as u8 & ((1 << bits) - 1));
        }
        rows[lane / 8].as_chunks_mut::<4>().0[lane % 8] = words(&row).map(u32::from_le_bytes);
    })?;
    slots.iter().zip(&rows).for_each(|(&slot, row)| registers.set(slot, &oriented(row), ALL_LANES));
    Ok(())
}
