//! Single and double precision: IEEE arithmetic with one rounding, and the special functions.

use std::f64::consts::TAU;

use cyclewarp_isa::Opcode;

use super::{Decoded, Decoder};
use crate::number::{self, Half, Rounding, flush, saturate, single_bits};
use crate::op::Role;
use crate::registers::{Slot, join, split};

/// `FADD`, `FMUL` and `FFMA`, with `.FTZ`, `.SAT` and a rounding mode.
pub(super) fn single(d: &mut Decoder<'_>) -> Decoded {
    let (to, a, b) = (d.result()?, d.single()?, d.single()?);
    match d.opcode {
        Opcode::FADD => arithmetic(d, to, [a, b], |[a, b]| a + b, |mode, [a, b]| mode.sum(a, b)),
        Opcode::FFMA => {
            let from = [a, b, d.single()?];
            let exact = |mode: Rounding, [a, b, c]: [f64; 3]| mode.sum(a * b, c);
            arithmetic(d, to, from, |[a, b, c]| a.mul_add(b, c), exact);
        }
        _ => {
            let scales =
                [("M2", 2.0), ("M4", 4.0), ("M8", 8.0), ("D2", 0.5), ("D4", 0.25), ("D8", 0.125)];
            match d.choice(&scales) {
                None => arithmetic(d, to, [a, b], |[a, b]| a * b, |_, [a, b]| a * b),
                Some(scale) => {
                    let exact = move |[a, b]: [f64; 2]| a * b * scale;
                    let nearest = move |from: [f32; 2]| exact(from.map(f64::from)) as f32;
                    arithmetic(d, to, [a, b], nearest, move |_, from| exact(from));
                }
            }
        }
    }
    Ok(())
}

/// `exact` gives the result in double precision, exactly or rounded to odd.
fn arithmetic<const N: usize>(
    d: &mut Decoder<'_>,
    to: Slot,
    from: [Slot; N],
    nearest: impl Fn([f32; N]) -> f32 + Send + Sync + 'static,
    exact: impl Fn(Rounding, [f64; N]) -> f64 + Send + Sync + 'static,
) {
    let (mode, flushes, saturates) = (d.rounding(), d.flag("FTZ"), d.flag("SAT"));
    if mode != Rounding::Nearest {
        d.lanewise(
            [to],
            from,
            #[inline(always)]
            move |from| {
                let exact =
                    exact(mode, each(from, |bits| f32::from_bits(flush(bits, flushes)).into()));
                finish(mode.to_single(exact), flushes, saturates)
            },
        );
    } else if flushes || saturates {
        d.lanewise(
            [to],
            from,
            #[inline(always)]
            move |from| {
                finish(
                    nearest(each(from, |bits| f32::from_bits(flush(bits, flushes)))),
                    flushes,
                    saturates,
                )
            },
        );
    } else {
        d.lanewise([to], from, move |from| [single_bits(nearest(each(from, f32::from_bits)))]);
    }
}

/// Like an array's `map`, which is not always inlined.
#[inline(always)]
fn each<T: Copy + Default, const N: usize>(from: [u32; N], value: impl Fn(u32) -> T) -> [T; N] {
    let mut values = [T::default(); N];
    for n in 0..N {
        values[n] = value(from[n]);
    }
    values
}

#[inline(always)]
fn finish(value: f32, flushes: bool, saturates: bool) -> [u32; 1] {
    [flush(single_bits(if saturates { saturate(value) } else { value }), flushes)]
}

/// `FADD2`, `FMUL2` and `FFMA2`: the same on the two singles of a register pair.
pub(super) fn two_singles(d: &mut Decoder<'_>) -> Decoded {
    let (mode, flushes, opcode) = (d.rounding(), d.flag("FTZ"), d.opcode);
    let (to, mut from, mut signs) = (d.results(2)?, [Slot::ZERO; 6], [(!0, 0); 3]);
    for n in 0..if opcode == Opcode::FFMA2 { 3 } else { 2 } {
        let first = d.operands.first().ok_or("an operand is missing")?;
        [from[2 * n], from[2 * n + 1]] = if first.has_suffix("F32x2") {
            let operand = d.take("-|", &["F32x2", "HI_LO", "LO_HI"])?;
            signs[n] = (!(u32::from(operand.absolute) << 31), u32::from(operand.negated) << 31);
            let [low, high] = d.words(operand, 2, Role::Data)?;
            if operand.has_suffix("LO_HI") { [high, low] } else { [low, high] }
        } else {
            [d.single()?; 2]
        };
    }
    d.lanewise(to, from, move |from| {
        [0, 1].map(|side| {
            let [a, b, c] = [0, 1, 2].map(|n| {
                let (keep, flip) = signs[n];
                f64::from(f32::from_bits(flush(from[2 * n + side] & keep ^ flip, flushes)))
            });
            let exact = match opcode {
                Opcode::FADD2 => mode.sum(a, b),
                Opcode::FMUL2 => a * b,
                _ => mode.sum(a * b, c),
            };
            finish(mode.to_single(exact), flushes, false)[0]
        })
    });
    Ok(())
}

/// `DADD`, `DMUL` and `DFMA`.
pub(super) fn double(d: &mut Decoder<'_>) -> Decoded {
    let (mode, opcode) = (d.rounding(), d.opcode);
    let (to, a, b) = (d.results(2)?, d.double(2)?, d.double(2)?);
    // Both are exact: a + b is a * 1 + b, and a * b is a * b + -0 when rounding to nearest.
    let ([b0, b1], [c0, c1]) = match opcode {
        Opcode::DADD => ([Slot::ZERO, d.immediate(split(1f64.to_bits())[1])], b),
        Opcode::DMUL => (b, [Slot::ZERO, d.immediate(1 << 31)]),
        _ => (b, d.double(2)?),
    };
    let from = [a[0], a[1], b0, b1, c0, c1];
    let value = |low, high| f64::from_bits(join(low, high));
    if mode == Rounding::Nearest {
        d.lanewise(to, from, move |[a0, a1, b0, b1, c0, c1]| {
            split(value(a0, a1).mul_add(value(b0, b1), value(c0, c1)).to_bits())
        });
    } else {
        d.lanewise(to, from, move |[a0, a1, b0, b1, c0, c1]| {
            let c = (opcode != Opcode::DMUL).then_some(value(c0, c1));
            split(mode.double_multiply_add(value(a0, a1), value(b0, b1), c).to_bits())
        });
    }
    Ok(())
}

/// `FMNMX d, a, b, is_minimum`, and `FMNMX3` with a third source. With `.NAN`, a NaN wins.
pub(super) fn extreme(d: &mut Decoder<'_>) -> Decoded {
    let (flushes, keeps_nan) = (d.flag("FTZ"), d.flag("NAN"));
    let (to, a, b) = (d.result()?, d.single()?, d.single()?);
    let (c, p) = ((d.opcode == Opcode::FMNMX3).then(|| d.single()).transpose()?, d.predicate()?);
    let best = move |a, b, p| {
        let (a, b) = (f32::from_bits(flush(a, flushes)), f32::from_bits(flush(b, flushes)));
        let is_nan = keeps_nan && (a.is_nan() || b.is_nan());
        single_bits(if is_nan { f32::NAN } else { number::extreme(a, b, p != 0) })
    };
    match c {
        None => d.lanewise([to], [a, b, p], move |[a, b, p]| [best(a, b, p)]),
        Some(c) => d.lanewise([to], [a, b, c, p], move |[a, b, c, p]| [best(best(a, b, p), c, p)]),
    }
    Ok(())
}

/// `FCHK p, a, b`: whether a / b needs the slow path. The bounds on the biased exponents are those
/// that the ptxv project measured.
pub(super) fn check_division(d: &mut Decoder<'_>) -> Decoded {
    let (to, from) = (d.predicate_result()?, [d.single()?, d.single()?]);
    d.lanewise([to], from, |[a, b]| {
        let (a, b) = ((a >> 23 & 0xff) as i32, (b >> 23 & 0xff) as i32);
        let is_easy =
            (25..=254).contains(&a) & (2..=251).contains(&b) & (-124..=126).contains(&(a - b));
        [(!is_easy).into()]
    });
    Ok(())
}

/// `MUFU.function d, a`. Results are rounded correctly, where the hardware's are up to two places
/// off. Integer division starts from `RCP`, and fails if that is any worse.
pub(super) fn function(d: &mut Decoder<'_>) -> Decoded {
    type Function = fn(f64) -> f64;
    let (reciprocal, inverse_root): (Function, Function) = (|x| 1.0 / x, |x| 1.0 / x.sqrt());
    let to = [d.result()?];
    if let Some(function) = d.choice(&[("RCP64H", reciprocal), ("RSQ64H", inverse_root)]) {
        let flushed = |high: u32| if high & 0x7ff0_0000 == 0 { high & 1 << 31 } else { high };
        let [_, high] = d.double(1)?;
        d.lanewise(to, [high], move |[high]| {
            [flushed(split(function(f64::from_bits(join(0, flushed(high)))).to_bits())[1])]
        });
        return Ok(());
    }
    // The common ones get a loop of their own, which vectorises.
    if d.flag("RCP") {
        return apply(d, to, |x| 1.0 / x);
    } else if d.flag("EX2") {
        return apply(d, to, number::power_of_two);
    }
    let function = d.required(&[
        ("RSQ", inverse_root),
        ("SQRT", f64::sqrt),
        ("LG2", f64::log2),
        ("TANH", f64::tanh),
        // Angles are in turns.
        ("SIN", |x| (x.fract() * TAU).sin()),
        ("COS", |x| (x.fract() * TAU).cos()),
    ])?;
    apply(d, to, function)
}

fn apply(
    d: &mut Decoder<'_>,
    to: [Slot; 1],
    function: impl Fn(f64) -> f64 + Send + Sync + 'static,
) -> Decoded {
    let flushes = !d.instruction.has("TANH");
    if d.flag("F16") {
        let (from, operand) = d.part("-|")?;
        let from = d.signed(from, operand, 0x8000);
        d.lanewise(to, [from], move |[a]| {
            [Half::F16.bits(function(Half::F16.value(a).into()), Rounding::Nearest)]
        });
    } else {
        let from = d.single()?;
        d.lanewise(
            to,
            [from],
            #[inline(always)]
            move |[a]| {
                let value = function(f32::from_bits(flush(a, flushes)).into());
                [flush(single_bits(value as f32), flushes)]
            },
        );
    }
    Ok(())
}
