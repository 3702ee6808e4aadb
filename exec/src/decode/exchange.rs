//! Instructions in which lanes see each other's values.

use super::{Decoded, Decoder};
use crate::number::{extreme, single_bits};
use crate::op::Role;
use crate::registers::{ALL_LANES, LANES, Row, Slot, lanes_of};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Shuffle {
    Index,
    Up,
    Down,
    Butterfly,
}

/// `SHFL.mode p, d, a, b, c`. Bits 8 to 12 of c mark the lane bits that number a segment, and
/// bits 0 to 4 are its limit. A lane whose source is past the limit keeps its own value.
pub(super) fn shuffle(d: &mut Decoder<'_>) -> Decoded {
    use Shuffle::{Butterfly, Down, Index, Up};
    let mode = d.required(&[("IDX", Index), ("UP", Up), ("DOWN", Down), ("BFLY", Butterfly)])?;
    let (is_valid, to, [a, b, c]) = (d.predicate_result()?, d.result()?, d.integers()?);
    d.warpwide(
        #[inline(always)]
        move |registers, mask| {
            let (a, b, c) = (registers.get(a), registers.get(b), registers.get(c));
            let mut valid = Row::default();
            let sources = Row::from_fn(|n| {
                let (lane, b, segment) = (n as i32, b[n] as i32 & 31, c[n] as i32 >> 8 & 31);
                let limit = lane & segment | c[n] as i32 & 31 & !segment;
                let source = match mode {
                    Index => lane & segment | b & !segment,
                    Up => lane - b,
                    Down => lane + b,
                    Butterfly => lane ^ b,
                };
                valid[n] = u32::from(if mode == Up { source >= limit } else { source <= limit });
                (if valid[n] == 1 { source } else { lane }) as u32
            });
            let values = Row::from_fn(|lane| a[sources[lane] as usize % LANES]);
            registers.set(to, &values, mask);
            registers.set(is_valid, &valid, mask);
        },
    );
    Ok(())
}

/// `VOTE.{ALL,ANY,EQ} [ballot,] p, q`
pub(super) fn vote(d: &mut Decoder<'_>) -> Decoded {
    let all: fn(u32, u32) -> bool = |ayes, mask| ayes == mask;
    let passes = d.required(&[
        ("ALL", all),
        ("ANY", |ayes, _| ayes != 0),
        ("EQ", |ayes, mask| ayes == 0 || ayes == mask),
    ])?;
    let ballot = if d.next_is_predicate() { Slot::SINK } else { d.result()? };
    let (verdict, votes, extra_lanes) = (d.predicate_result()?, d.predicate()?, d.extra_lanes());
    d.warpwide(
        #[inline(always)]
        move |registers, mask| {
            let ayes = registers.get(votes).ballot() & mask;
            registers.set(ballot, &Row::splat(ayes), mask | extra_lanes);
            registers.set(verdict, &Row::splat(passes(ayes, mask).into()), mask | extra_lanes);
        },
    );
    Ok(())
}

/// `MATCH.ANY d, a` gives the active lanes with the same a. `MATCH.ALL p, d, a` gives all or none.
pub(super) fn find_equal(d: &mut Decoder<'_>) -> Decoded {
    let needs_all = d.required(&[("ANY", false), ("ALL", true)])?;
    let words = 1 + usize::from(d.flag("U64"));
    let (all_equal, to) = (d.predicate_result()?, d.result()?);
    let [low, high] = d.sources(words, Role::Choice)?;
    d.warpwide(move |registers, mask| {
        let (low, high) = (registers.get(low), registers.get(high));
        let equal = Row::from_fn(|lane| {
            Row::from_fn(|other| (low[other] == low[lane] && high[other] == high[lane]).into())
                .ballot()
                & mask
        });
        let is_uniform = equal.first(mask) == mask;
        registers.set(to, if needs_all && !is_uniform { &Row([0; LANES]) } else { &equal }, mask);
        registers.set(all_equal, &Row::splat(is_uniform.into()), mask);
    });
    Ok(())
}

/// `REDUX[.operation][.S32] uniform, a`; AND if no operation is named. `CREDUX` also takes singles.
pub(super) fn reduce(d: &mut Decoder<'_>) -> Decoded {
    if d.flag("F32") {
        return reduce_singles(d);
    }
    let sum: fn(u32, u32) -> u32 = u32::wrapping_add;
    let is_signed = d.flag("S32");
    let operation = d.choice(&[
        ("SUM", sum),
        ("OR", |a, b| a | b),
        ("XOR", |a, b| a ^ b),
        ("MIN", if is_signed { |a, b| (a as i32).min(b as i32) as u32 } else { u32::min }),
        ("MAX", if is_signed { |a, b| (a as i32).max(b as i32) as u32 } else { u32::max }),
    ]);
    let operation = operation.unwrap_or(|a, b| a & b);
    let (to, [from]) = (d.result()?, d.integers()?);
    d.warpwide(move |registers, mask| {
        let value = lanes_of(mask).map(|lane| registers.get(from)[lane]).reduce(operation);
        registers.set(to, &Row::splat(value.unwrap_or(0)), ALL_LANES);
    });
    Ok(())
}

/// `CREDUX.{MIN,MAX}[ABS].F32[.NAN] uniform, a`. With `.NAN`, a NaN wins.
fn reduce_singles(d: &mut Decoder<'_>) -> Decoded {
    const MAGNITUDE: u32 = !0 >> 1;
    let (is_minimum, kept) = d.required(&[
        ("MIN", (true, !0)),
        ("MAX", (false, !0)),
        ("MINABS", (true, MAGNITUDE)),
        ("MAXABS", (false, MAGNITUDE)),
    ])?;
    let (keeps_nan, to, [from]) = (d.flag("NAN"), d.result()?, d.sources(1, Role::Data)?);
    d.warpwide(move |registers, mask| {
        let values = || lanes_of(mask).map(|lane| f32::from_bits(registers.get(from)[lane] & kept));
        let best = values().fold(f32::NAN, |a, b| extreme(a, b, is_minimum));
        let value = if keeps_nan && values().any(f32::is_nan) { f32::NAN } else { best };
        registers.set(to, &Row::splat(single_bits(value)), ALL_LANES);
    });
    Ok(())
}

/// `R2UR [p,] uniform, a` takes the first active lane's value; p marks the lanes that differ, and
/// with `.OR` those that it marked before.
pub(super) fn to_uniform(d: &mut Decoder<'_>) -> Decoded {
    let earlier = d.operands.first().and_then(|own| own.register()).filter(|_| d.flag("OR"));
    let earlier = earlier.map_or(Ok(Slot::ZERO), |predicate| d.read(predicate, 0, Role::Choice))?;
    let (differs, to, [from]) = (d.predicate_result()?, d.result()?, d.sources(1, Role::Data)?);
    d.warpwide(
        #[inline(always)]
        move |registers, mask| {
            let (values, first) = (registers.get(from), registers.get(from).first(mask));
            let marked = Row::from_fn(|lane| {
                registers.get(earlier)[lane] | u32::from(values[lane] != first)
            });
            registers.set(differs, &marked, mask);
            registers.set(to, &Row::splat(first), ALL_LANES);
        },
    );
    Ok(())
}

/// `ELECT p, uniform, q` picks one lane among those with q. We take the lowest.
pub(super) fn elect(d: &mut Decoder<'_>) -> Decoded {
    let (is_elected, number, stands) = (d.predicate_result()?, d.result()?, d.predicate()?);
    d.warpwide(move |registers, mask| {
        let elected = (registers.get(stands).ballot() & mask).trailing_zeros();
        registers.set(is_elected, &Row::from_fn(|lane| (lane as u32 == elected).into()), mask);
        registers.set(number, &Row::splat(elected), ALL_LANES);
    });
    Ok(())
}

/// `MOVM.16.MT88 d, a`
pub(super) fn transpose(d: &mut Decoder<'_>) -> Decoded {
    d.required(&[("16", ())]).and(d.required(&[("MT88", ())]))?;
    let (to, [from]) = (d.result()?, d.sources(1, Role::Data)?);
    d.warpwide(move |registers, mask| registers.set(to, &registers.get(from).transposed(), mask));
    Ok(())
}
