//! Integer arithmetic. Before sm_120, a 64-bit sum is two instructions, joined by carry predicates.

use cyclewarp_isa::Opcode;

use super::operands::Sign;
use super::{Decoded, Decoder};
use crate::op::Role;
use crate::registers::{Slot, join, split};

/// The carry that an `.X` form adds.
pub(super) fn carry_in(d: &mut Decoder<'_>, is_extended: bool) -> Decoded<Slot> {
    if is_extended { d.predicate() } else { Ok(Slot::ZERO) }
}

/// `IADD3[.X] d, [p, [q,]] a, b, c [, p_in, q_in]`, and `IADD[.X] d, [p,] a, b [, p_in]`
pub(super) fn add(d: &mut Decoder<'_>) -> Decoded {
    let (is_extended, has_three) = (d.flag("X"), d.opcode == Opcode::IADD3);
    let to = [d.result()?, d.predicate_result()?, d.predicate_result()?];
    let [(a, sa), (b, sb)] = [d.term(Role::Data)?, d.term(Role::Data)?];
    let (c, sc) = if has_three { d.term(Role::Data)? } else { (Slot::ZERO, Sign::PLUS) };
    let [p, q] = [carry_in(d, is_extended)?, carry_in(d, is_extended && has_three)?];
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
