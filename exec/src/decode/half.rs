//! Arithmetic on pairs of 16-bit floats.

use cyclewarp_isa::Opcode;

use super::{Decoded, Decoder};
use crate::number::{self, Half, Rounding, single_bits};
use crate::registers::Slot;

const NEGATIVE_ZEROS: u32 = 0x8000_8000;

pub(super) fn format(d: &mut Decoder<'_>) -> Half {
    if d.flag("BF16_V2") { Half::Bf16 } else { Half::F16 }
}

#[inline(always)]
fn per_half<const N: usize>(
    format: Half,
    from: [u32; N],
    rule: impl Fn([f32; N]) -> u32,
) -> [u32; 1] {
    let half = |shift: u32| rule(from.map(|pair| format.value(pair >> shift))) << shift;
    [half(0) | half(16)]
}

/// `HADD2`, `HMUL2` and `HFMA2`. `HADD2.F32` adds the low halves into a single.
pub(super) fn arithmetic(d: &mut Decoder<'_>) -> Decoded {
    // This one runs on the tensor core, to the same effect.
    d.ignore("MMA");
    let format = format(d);
    let (to, a, b) = (d.result()?, d.halves(format)?, d.halves(format)?);
    if d.opcode == Opcode::HADD2 && d.flag("F32") {
        d.lanewise([to], [a, b], move |[a, b]| [single_bits(format.value(a) + format.value(b))]);
        return Ok(());
    }
    let negative_zeros = d.immediate(NEGATIVE_ZEROS);
    let from = match d.opcode {
        Opcode::HADD2 => [a, d.immediate(format.bits(1.0, Rounding::Nearest) * 0x1_0001), b],
        Opcode::HMUL2 => [a, b, negative_zeros],
        _ => [a, b, d.halves(format)?],
    };
    let (saturates, is_rectified) = (d.flag("SAT"), d.flag("RELU"));
    let flushes = format == Half::F16 && d.flag("FTZ");
    let is_plain = !(saturates || is_rectified || flushes);
    // Compilers load integers with `HFMA2 d, -RZ, RZ, high, low`.
    if is_plain && from[..2] == [negative_zeros, Slot::ZERO] && from[2].is_pooled() {
        d.copy(to, from[2]);
        return Ok(());
    }
    const LEAST_NORMAL: f32 = 1.0 / (1 << 14) as f32;
    let flush = move |x: f32| if flushes && x.abs() < LEAST_NORMAL { 0f32.copysign(x) } else { x };
    d.lanewise([to], from, move |from| {
        per_half(format, from, |from| {
            let [a, b, c] = from.map(|x| f64::from(flush(x)));
            let bits = format.bits(Rounding::Nearest.sum(a * b, c), Rounding::Nearest);
            let value = match flush(format.value(bits)) {
                _ if is_plain => return bits,
                value if saturates => number::saturate(value),
                value if is_rectified && value <= 0.0 => 0.0,
                value => value,
            };
            format.bits(value.into(), Rounding::Nearest)
        })
    });
    Ok(())
}

/// `HMNMX2 d, a, b, is_minimum`. With `.NAN`, a NaN wins.
pub(super) fn extreme(d: &mut Decoder<'_>) -> Decoded {
    let (format, keeps_nan) = (format(d), d.flag("NAN"));
    let (to, from) = (d.result()?, [d.halves(format)?, d.halves(format)?, d.predicate()?]);
    d.lanewise([to], from, move |[a, b, p]| {
        per_half(format, [a, b], |[a, b]| {
            let is_nan = keeps_nan && (a.is_nan() || b.is_nan());
            let value = if is_nan { f32::NAN } else { number::extreme(a, b, p != 0) };
            format.bits(value.into(), Rounding::Nearest)
        })
    });
    Ok(())
}
