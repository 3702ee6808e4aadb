//! Integer arithmetic. A 64-bit sum is two instructions, joined by carry predicates.

use cyclewarp_isa::Opcode;

use super::operands::Sign;
use super::{Decoded, Decoder};
use crate::op::Role;
use crate::registers::{Slot, join, split};

/// The carry that an `.X` form adds.
fn carry_in(d: &mut Decoder<'_>, is_extended: bool) -> Decoded<Slot> {
    if is_extended { d.predicate() } else { Ok(Slot::ZERO) }
}

/// `IADD3[.X] d, [p, [q,]] a, b, c [, p_in, q_in]`
pub(super) fn add3(d: &mut Decoder<'_>) -> Decoded {
    if d.opcode == Opcode::UIADD3 && d.flag("64") {
        return add3_wide(d);
    }
    let is_extended = d.flag("X");
    let to = [d.result()?, d.predicate_result()?, d.predicate_result()?];
    let [(a, sa), (b, sb), (c, sc)] =
        [d.term(Role::Data)?, d.term(Role::Data)?, d.term(Role::Data)?];
    let [p, q] = [carry_in(d, is_extended)?, carry_in(d, is_extended)?];
    let sum = move |a, b, c| sa.apply(a) + sb.apply(b) + sc.apply(c);
    if to[1..] == [Slot::SINK; 2] && !is_extended {
        d.lanewise([to[0]], [a, b, c], move |[a, b, c]| [sum(a, b, c) as u32]);
    } else {
        d.lanewise(to, [a, b, c, p, q], move |[a, b, c, p, q]| {
            let [low, carries] = split(sum(a, b, c) + u64::from(p) + u64::from(q));
            [low, (carries >= 1).into(), (carries >= 2).into()]
        });
    }
    Ok(())
}

/// `VIADD[.16x2] d, a, b`
pub(super) fn add(d: &mut Decoder<'_>) -> Decoded {
    let to = d.result()?;
    if d.flag("16x2") {
        let ((a, sa), (b, sb)) = (d.term(Role::Data)?, d.term(Role::Data)?);
        let half = move |a: u32, b: u32| (sa.apply(a) + sb.apply(b)) as u32 & 0xffff;
        d.lanewise([to], [a, b], move |[a, b]| [half(a >> 16, b >> 16) << 16 | half(a, b)]);
    } else {
        let from = d.integers()?;
        d.lanewise([to], from, |[a, b]| [a.wrapping_add(b)]);
    }
    Ok(())
}

/// `IMAD[.WIDE|.HI][.U32][.X] d, [p,] a, b, c [, p_in]`. With `.WIDE` and `.HI`, c is a pair.
pub(super) fn multiply_add(d: &mut Decoder<'_>) -> Decoded {
    // These only tell the reader what the compiler uses it for.
    d.ignore("MOV SHL IADD");
    let (is_signed, is_extended) = (!d.flag("U32"), d.flag("X"));
    let Some(is_wide) = d.choice(&[("WIDE", true), ("HI", false)]) else {
        let to = d.result()?;
        let only_adds = d.operands.get(1).is_some_and(|b| b.integer() == Some(1));
        let role = if only_adds { Role::Data } else { Role::Index };
        let from = [d.integer_as(role)?, d.integer_as(role)?, d.integer_as(Role::Data)?];
        match (from, carry_in(d, is_extended)?) {
            ([Slot::ZERO, _, c], Slot::ZERO) => d.copy(to, c),
            ([a, b, c], p) => d.lanewise([to], [a, b, c, p], |[a, b, c, p]| {
                [a.wrapping_mul(b).wrapping_add(c).wrapping_add(p)]
            }),
        }
        return Ok(());
    };
    let [low, high] = if is_wide { d.results(2)? } else { [Slot::SINK, d.result()?] };
    let carry = d.predicate_result()?;
    let ([a], [b]) = (d.sources(1, Role::Index)?, d.sources(1, Role::Index)?);
    let addend = d.take("-~", &[])?;
    let ([c_low, c_high], sign) = (d.words(addend, 2, Role::Data)?, Sign::of(addend));
    let p = carry_in(d, is_extended)?;
    let product = move |a: u32, b: u32| match is_signed {
        true => (i64::from(a as i32) * i64::from(b as i32)) as u64,
        false => u64::from(a) * u64::from(b),
    };
    if carry == Slot::SINK && sign.flip == 0 && !is_extended {
        d.lanewise([low, high], [a, b, c_low, c_high], move |[a, b, low, high]| {
            split(product(a, b).wrapping_add(join(low, high)))
        });
    } else {
        d.lanewise([low, high, carry], [a, b, c_low, c_high, p], move |[a, b, low, high, p]| {
            let [product_low, product_high] = split(product(a, b));
            let [low, carry] = split(u64::from(product_low) + sign.apply(low) + u64::from(p));
            let [high, carry] =
                split(u64::from(product_high) + u64::from(high ^ sign.flip) + u64::from(carry));
            [low, high, carry.min(1)]
        });
    }
    Ok(())
}

/// `LEA[.HI][.X][.SX32] d, [p,] a, b, [high,] shift [, p_in]`. The sign of a applies after the shift.
pub(super) fn shift_add(d: &mut Decoder<'_>) -> Decoded {
    let (is_high, is_extended, extends_sign) = (d.flag("HI"), d.flag("X"), d.flag("SX32"));
    let to = [d.result()?, d.predicate_result()?];
    let [(a, sa), (b, sb)] = [d.term(Role::Index)?, d.term(Role::Data)?];
    let [high] = if is_high && !extends_sign { d.sources(1, Role::Index)? } else { [Slot::ZERO] };
    let shift = d.literal(31)?;
    let p = carry_in(d, is_extended)?;
    d.lanewise(to, [a, b, high, p], move |[a, b, high, p]| {
        let high = if extends_sign { (a as i32 >> 31) as u32 } else { high };
        let shifted = if is_high { high << shift | a >> 1 >> (31 - shift) } else { a << shift };
        let [sum, carry] = split(sa.apply(shifted) + sb.apply(b) + u64::from(p));
        [sum, carry.min(1)]
    });
    Ok(())
}

/// `IABS d, a`
pub(super) fn absolute(d: &mut Decoder<'_>) -> Decoded {
    let (to, from) = (d.result()?, d.integers()?);
    d.lanewise([to], from, |[a]| [(a as i32).unsigned_abs()]);
    Ok(())
}

/// `IMNMX` and `VIMNMX d, [p, q,] a, b, is_minimum`; `VIMNMX3` and `VIADDMNMX d, a, b, c, is_minimum`.
/// p and q say that a won in the low and in the high half.
pub(super) fn extreme(d: &mut Decoder<'_>) -> Decoded {
    let types = [("U32", (32, false)), ("S16x2", (16, true)), ("U16x2", (16, false))];
    let (bits, is_signed): (u32, _) = d.choice(&types).unwrap_or((32, true));
    let (is_rectified, opcode) = (d.flag("RELU"), d.opcode);
    let to = [d.result()?, d.predicate_result()?, d.predicate_result()?];
    let count = if matches!(opcode, Opcode::IMNMX | Opcode::VIMNMX) { 2 } else { 3 };
    let mut from = [Slot::ZERO; 4];
    for slot in &mut from[..count] {
        [*slot] = if bits == 32 { d.integers()? } else { d.sources(1, Role::Data)? };
    }
    from[3] = d.predicate()?;

    // A half is moved to the top of the word, where it compares and wraps as a word does.
    let bias = u32::from(is_signed) << 31;
    let of_top = move |[a, b, c]: [u32; 3], is_minimum: bool| {
        let wins = |a: u32, b: u32| a == b || (a ^ bias < b ^ bias) == is_minimum;
        let best = |a, b| if wins(a, b) { a } else { b };
        let value = match opcode {
            Opcode::VIMNMX3 => best(best(a, b), c),
            Opcode::VIADDMNMX => best(a.wrapping_add(b), c),
            _ => best(a, b),
        };
        (if is_rectified && value & bias != 0 { 0 } else { value }, u32::from(wins(a, b)))
    };
    if bits == 32 {
        d.lanewise([to[0], to[1]], from, move |[a, b, c, p]| of_top([a, b, c], p != 0).into());
        return if to[2] == Slot::SINK { Ok(()) } else { Err("it sets only one predicate".into()) };
    }
    d.lanewise(to, from, move |[a, b, c, p]| {
        let (low, low_won) = of_top([a << 16, b << 16, c << 16], p != 0);
        let (high, high_won) = of_top([a & !0xffff, b & !0xffff, c & !0xffff], p != 0);
        [high | low >> 16, low_won, high_won]
    });
    Ok(())
}

/// Element `n` of a word of `bits`-bit elements.
#[inline(always)]
pub(super) fn element(word: u32, bits: u32, n: u32, is_signed: bool) -> i32 {
    let top = word << (32 - bits * (n + 1));
    if is_signed { top as i32 >> (32 - bits) } else { (top >> (32 - bits)) as i32 }
}

/// `IDP.4A.S8.U8 d, a, b, c`, and `IDP.2A.LO.S16.S8`, which takes two bytes of b.
pub(super) fn dot_product(d: &mut Decoder<'_>) -> Decoded {
    let count: u32 = d.required(&[("4A", 4), ("2A", 2)])?;
    let first = if count == 2 { d.required(&[("LO", 0), ("HI", 2)])? } else { 0 };
    let (bytes, halves) = ([("S8", true), ("U8", false)], [("S16", true), ("U16", false)]);
    let a_is_signed = d.required(if count == 4 { &bytes } else { &halves })?;
    let b_is_signed = d.required(&bytes)?;
    let (to, from) = (d.result()?, d.integers()?);
    d.lanewise([to], from, move |[a, b, c]| {
        let product =
            |n| element(a, 32 / count, n, a_is_signed) * element(b, 8, first + n, b_is_signed);
        [c.wrapping_add_signed((0..count).map(product).sum())]
    });
    Ok(())
}

/// `VABSDIFF d, a, b, c` adds |a - b| to c. `VABSDIFF4` gives it per byte, or with `.ACC` adds
/// all four to c.
pub(super) fn difference(d: &mut Decoder<'_>) -> Decoded {
    let (to, from) = (d.result()?, d.integers()?);
    if d.opcode == Opcode::VABSDIFF {
        let bias = u32::from(!d.flag("U32")) << 31;
        d.lanewise([to], from, move |[a, b, c]| [(a ^ bias).abs_diff(b ^ bias).wrapping_add(c)]);
        return Ok(());
    }
    let (is_signed, accumulates) = (!d.flag("U8"), d.flag("ACC"));
    if !accumulates && from[2] != Slot::ZERO {
        return d.refuse("must be RZ without `.ACC`");
    }
    d.lanewise([to], from, move |[a, b, c]| {
        let byte = |n| element(a, 8, n, is_signed).abs_diff(element(b, 8, n, is_signed));
        let placed = |n| if accumulates { byte(n) } else { byte(n) << (8 * n) };
        [c.wrapping_add((0..4).map(placed).sum())]
    });
    Ok(())
}

/// `UIADD3.64 d, a, b, c` adds pairs. An immediate extends its sign.
fn add3_wide(d: &mut Decoder<'_>) -> Decoded {
    let to: [Slot; 2] = d.results(2)?;
    let (mut words, mut signs) = ([Slot::ZERO; 6], [1_u64; 3]);
    for (pair, sign) in words.as_chunks_mut::<2>().0.iter_mut().zip(&mut signs) {
        let operand = d.take("-", &[])?;
        *sign = if operand.negated { u64::MAX } else { 1 };
        *pair = match operand.integer() {
            Some(value) => split(i64::from(value as i32) as u64).map(|word| d.immediate(word)),
            None => d.words(operand, 2, Role::Data)?,
        };
    }
    d.lanewise(to, words, move |words| {
        let term = |n: usize| join(words[2 * n], words[2 * n + 1]).wrapping_mul(signs[n]);
        split(term(0).wrapping_add(term(1)).wrapping_add(term(2)))
    });
    Ok(())
}
