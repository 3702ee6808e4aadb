//! Moves, logic, shifts and bit fields.

use cyclewarp_isa::{Opcode, Register, RegisterFile};

use super::{Decoded, Decoder};
use crate::op::Role;
use crate::registers::{Slot, join};

/// `MOV d, a`
pub(super) fn copy(d: &mut Decoder<'_>) -> Decoded {
    let (to, [from]) = (d.result()?, d.sources(1, Role::Data)?);
    d.copy(to, from);
    Ok(())
}

/// `SEL d, a, b, p`. `FSEL` also moves the halves of doubles, so it leaves NaNs as they are.
pub(super) fn select(d: &mut Decoder<'_>) -> Decoded {
    let to = d.result()?;
    let is_float = d.opcode == Opcode::FSEL;
    let [a, b] = if is_float { [d.single()?, d.single()?] } else { d.integers()? };
    let (p, flushes) = (d.predicate()?, is_float && d.flag("FTZ"));
    d.lanewise([to], [a, b, p], move |[a, b, p]| {
        [crate::number::flush(if p != 0 { a } else { b }, flushes)]
    });
    Ok(())
}

/// Each bit of the result is bit 4a + 2b + c of `table`.
#[inline(always)]
fn look_up(table: u32, a: u32, b: u32, c: u32) -> u32 {
    let bit = |n: u32| (table >> n & 1).wrapping_neg();
    let pick = |by: u32, clear: u32, set: u32| clear ^ (clear ^ set) & by;
    let by_b = |n| pick(b, pick(c, bit(n), bit(n + 1)), pick(c, bit(n + 2), bit(n + 3)));
    pick(a, by_b(0), by_b(4))
}

/// `LOP3.LUT [p,] d, a, b, c, table, q`; p says that d is not zero, or q.
pub(super) fn logic(d: &mut Decoder<'_>) -> Decoded {
    d.required(&[("LUT", ())])?;
    let needs_both = d.flag("PAND");
    let (p, to, [a, b, c]) = (d.predicate_result()?, d.result()?, d.integers()?);
    let (table, q) = (d.literal(0xff)?, d.predicate()?);
    if p == Slot::SINK {
        d.lanewise([to], [a, b, c], move |[a, b, c]| [look_up(table, a, b, c)]);
    } else {
        d.lanewise([to, p], [a, b, c, q], move |[a, b, c, q]| {
            let value = look_up(table, a, b, c);
            [value, if needs_both { value.min(1) & q } else { value.min(1) | q }]
        });
    }
    Ok(())
}

/// `PLOP3.LUT p, q, a, b, c, p_table, q_table`
pub(super) fn predicate_logic(d: &mut Decoder<'_>) -> Decoded {
    d.required(&[("LUT", ())])?;
    let to = [d.predicate_result()?, d.predicate_result()?];
    let from = [d.predicate()?, d.predicate()?, d.predicate()?];
    let [p, q] = [d.literal(0xff)?, d.literal(0xff)?];
    d.lanewise(to, from, move |[a, b, c]| {
        let row = (a << 2 | b << 1 | c) & 7;
        [p >> row & 1, q >> row & 1]
    });
    Ok(())
}

/// `SHF.{L,R}[.W].type[.HI] d, low, count, high`. The count stops at the type's width, or wraps.
pub(super) fn funnel_shift(d: &mut Decoder<'_>) -> Decoded {
    let is_left = d.required(&[("L", true), ("R", false)])?;
    let types = [("U32", (32, 0)), ("S32", (32, !0)), ("U64", (64, 0)), ("S64", (64, !0))];
    let (width, signs): (u32, u64) = d.required(&types)?;
    let kept = if d.flag("W") { width - 1 } else { !0 };
    let word = if d.flag("HI") { 32 } else { 0 };
    let to = d.result()?;
    let from = [d.integer_as(Role::Index)?, d.integer_as(Role::Index)?, d.integer_as(Role::Index)?];
    d.lanewise([to], from, move |[low, count, high]| {
        let (value, count) = (join(low, high), (count & kept).min(width));
        let sign = (value >> 63).wrapping_neg() & signs;
        let shifted = if is_left {
            value.unbounded_shl(count)
        } else {
            (value ^ sign).unbounded_shr(count) ^ sign
        };
        [(shifted >> word) as u32]
    });
    Ok(())
}

/// `PRMT d, a, selector, b`. Each nibble picks a byte of b:a; its top bit spreads that byte's sign.
pub(super) fn permute(d: &mut Decoder<'_>) -> Decoded {
    let (to, from) = (d.result()?, d.integers()?);
    d.lanewise([to], from, |[a, selector, b]| {
        let byte = |n: u32| {
            let nibble = selector >> (4 * n);
            let byte = (if nibble & 4 == 0 { a } else { b }) >> (8 * (nibble & 3)) & 0xff;
            (if nibble & 8 == 0 { byte } else { (byte >> 7) * 0xff }) << (8 * n)
        };
        [byte(0) | byte(1) | byte(2) | byte(3)]
    });
    Ok(())
}

/// `POPC`, `BREV` and `FLO[.U32][.SH] d, a`. `FLO` finds the top bit that is not a sign bit, and
/// gives all ones if there is none; `.SH` counts from the top.
pub(super) fn scan(d: &mut Decoder<'_>) -> Decoded {
    let (to, from) = ([d.result()?], d.integers()?);
    match d.opcode {
        Opcode::POPC => d.lanewise(to, from, |[a]| [a.count_ones()]),
        Opcode::BREV => d.lanewise(to, from, |[a]| [a.reverse_bits()]),
        _ => {
            let (is_signed, from_top) = (!d.flag("U32"), d.flag("SH"));
            d.lanewise(to, from, move |[a]| {
                [match (if is_signed && a >> 31 == 1 { !a } else { a }).leading_zeros() {
                    32 => !0,
                    zeros if from_top => zeros,
                    zeros => 31 - zeros,
                }]
            });
        }
    }
    Ok(())
}

/// `SGXT[.U32] d, a, width` extends the low bits of a. `BMSK d, position, width` makes a mask.
pub(super) fn field(d: &mut Decoder<'_>) -> Decoded {
    let (to, from) = ([d.result()?], d.integers()?);
    let kept = if d.flag("W") { 31 } else { !0 };
    let ones = move |width: u32| !u32::MAX.unbounded_shl(width & kept);
    if d.opcode == Opcode::BMSK {
        d.lanewise(to, from, move |[position, width]| [ones(width).unbounded_shl(position & kept)]);
    } else {
        let is_signed = !d.flag("U32");
        d.lanewise(to, from, move |[a, width]| {
            let sign = if is_signed { ones(width) ^ ones(width) >> 1 } else { 0 };
            [(a & ones(width) ^ sign).wrapping_sub(sign)]
        });
    }
    Ok(())
}

/// Reads `PR` or `UPR`, which stand for all predicates.
fn predicate_file(d: &mut Decoder<'_>) -> Decoded<RegisterFile> {
    match d.take("", &[])?.name() {
        Some("PR") => Ok(RegisterFile::Predicate),
        Some("UPR") => Ok(RegisterFile::UniformPredicate),
        _ => d.refuse("is not PR"),
    }
}

/// Reads the mask that chooses predicates, which is left out when it has them all.
fn chosen(d: &mut Decoder<'_>, file: RegisterFile) -> Decoded<Vec<(u32, Register)>> {
    let mask = if d.operands.is_empty() { 0x7f } else { d.literal(0xff)? };
    let numbers = (0..7).filter(|number| mask >> number & 1 == 1);
    Ok(numbers.filter_map(|n| Some((n.into(), Register::new(file, n)?))).collect())
}

/// `P2R[.B1] d, PR, a, mask` puts predicates into one byte of a.
pub(super) fn pack_predicates(d: &mut Decoder<'_>) -> Decoded {
    let first = d.choice(&[("B1", 8), ("B2", 16), ("B3", 24)]).unwrap_or(0);
    let (to, file) = (d.result()?, predicate_file(d)?);
    let [mut from] = if d.operands.is_empty() { [Slot::ZERO] } else { d.integers()? };
    for (number, predicate) in chosen(d, file)? {
        let (predicate, bit) = (d.read(predicate, 0, Role::Choice)?, first + number);
        d.lanewise([to], [from, predicate], move |[word, p]| [word & !(1 << bit) | p << bit]);
        from = to;
    }
    d.copy(to, from);
    Ok(())
}

/// `R2P PR, a[.B1], mask`
pub(super) fn unpack_predicates(d: &mut Decoder<'_>) -> Decoded {
    let (file, (from, _)) = (predicate_file(d)?, d.part("")?);
    for (number, predicate) in chosen(d, file)? {
        let to = d.write(predicate, 0)?;
        d.lanewise([to], [from], move |[word]| [word >> number & 1]);
    }
    Ok(())
}
