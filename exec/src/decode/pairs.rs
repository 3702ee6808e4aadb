//! Integer instructions on register pairs. sm_120 has them all, and the uniform datapath had the sum before.

use cyclewarp_isa::{Arch, Opcode};

use super::integer::carry_in;
use super::operands::Sign;
use super::{Decoded, Decoder};
use crate::op::Role;
use crate::registers::{Slot, join, split};

/// `IADD.64[.X] d, [p,] a, b [, p_in]` and `UIADD3.64[.X] d, [p, q,] a, b, c [, p_in, q_in]`
pub(super) fn add(d: &mut Decoder<'_>) -> Decoded {
    let (_, is_extended, has_three) = (d.flag("64"), d.flag("X"), d.opcode == Opcode::IADD3);
    let ([low, high], carries) = (d.results(2)?, [d.predicate_result()?, d.predicate_result()?]);
    let (mut from, mut signs) = ([Slot::ZERO; 8], [Sign::PLUS; 3]);
    for n in 0..2 + usize::from(has_three) {
        let immediate = d.operands.first().and_then(|operand| operand.integer());
        ([from[2 * n], from[2 * n + 1]], signs[n]) = d.pair("-~", Role::Data)?;
        // Before Blackwell an immediate has 32 bits, and extends its sign.
        if let Some(value) = immediate.filter(|_| d.arch() < Arch::SM100) {
            from[2 * n + 1] = d.immediate((value as i32 >> 31) as u32);
        }
    }
    [from[6], from[7]] = [carry_in(d, is_extended)?, carry_in(d, is_extended && has_three)?];
    d.lanewise([low, high, carries[0], carries[1]], from, move |from| {
        let [a, b, c] = signs;
        let lows = a.apply(from[0]) + b.apply(from[2]) + c.apply(from[4]);
        let [low, carry] = split(lows + u64::from(from[6]) + u64::from(from[7]));
        let highs = [from[1] ^ a.flip, from[3] ^ b.flip, from[5] ^ c.flip, carry];
        let [high, carries] = split(highs.into_iter().map(u64::from).sum());
        [low, high, (carries >= 1).into(), (carries >= 2).into()]
    });
    Ok(())
}

/// `MOV.64 d, a` and `SEL.64 d, a, b, p`
pub(super) fn select(d: &mut Decoder<'_>) -> Decoded {
    d.flag("64");
    let (to, ([a0, a1], _)) = (d.results(2)?, d.pair("", Role::Data)?);
    if d.opcode == Opcode::MOV {
        d.lanewise(to, [a0, a1], |pair| pair);
        return Ok(());
    }
    let (([b0, b1], _), p) = (d.pair("", Role::Data)?, d.predicate()?);
    d.lanewise(
        to,
        [a0, a1, b0, b1, p],
        |[a0, a1, b0, b1, p]| {
            if p != 0 { [a0, a1] } else { [b0, b1] }
        },
    );
    Ok(())
}

/// The two sources of an `.S64` or `.U64` form, and what turns each into a value that compares
/// without a sign.
pub(super) fn compared(
    d: &mut Decoder<'_>,
    role: Role,
) -> Decoded<([Slot; 4], impl Fn(u32, u32) -> u64 + use<>)> {
    let bias = d.required(&[("S64", 1 << 31), ("U64", 0)])?;
    let (([a0, a1], _), ([b0, b1], _)) = (d.pair("", role)?, d.pair("", role)?);
    Ok(([a0, a1, b0, b1], move |low, high: u32| join(low, high ^ bias)))
}

/// `IMNMX.{S64,U64} PT, PT, d, a, b, is_minimum, !PT`
pub(super) fn extreme(d: &mut Decoder<'_>) -> Decoded {
    let (predicates, to) = ([d.predicate_result()?, d.predicate_result()?], d.results(2)?);
    let (([a0, a1, b0, b1], key), p) = (compared(d, Role::Data)?, d.predicate()?);
    if predicates != [Slot::SINK; 2] || d.predicate()? != Slot::ZERO {
        return Err("only its plain form, which sets no predicate, is implemented".into());
    }
    d.lanewise(to, [a0, a1, b0, b1, p], move |[a0, a1, b0, b1, p]| {
        if (key(a0, a1) < key(b0, b1)) == (p != 0) { [a0, a1] } else { [b0, b1] }
    });
    Ok(())
}
