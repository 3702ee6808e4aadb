//! `F2FP`: conversions of two floats at once. Its first type is the destination's.

use super::{Decoded, Decoder};
use crate::minifloat::{Minifloat, scale_bits, scale_value};
use crate::number::{Half, Rounding, single_bits};
use crate::registers::Slot;

/// A minifloat, or None for a UE8M0 scale.
type Narrow = Option<Minifloat>;

pub(super) fn pack(d: &mut Decoder<'_>) -> Decoded {
    d.ignore("F16 F32");
    let (to, half) = ([d.result()?], if d.flag("BF16") { Half::Bf16 } else { Half::F16 });
    if d.flag("TF32") {
        return to_tf32(d, to);
    }
    match d.choice(&Minifloat::NAMES).map(Some).or_else(|| d.flag("E8").then_some(None)) {
        None => to_halves(d, to, half),
        Some(narrow) if d.flag("UNPACK_B") => from_narrow(d, to, narrow, half),
        Some(narrow) => to_narrow(d, to, narrow, half),
    }
}

/// Applies `.RELU` and `.SATFINITE`, which keep a NaN.
fn limits(d: &mut Decoder<'_>, largest: f32) -> Option<impl Fn(f32) -> f32 + Copy + use<>> {
    let (is_rectified, saturates) = (d.flag("RELU"), d.flag("SATFINITE"));
    (is_rectified || saturates).then_some(move |value: f32| match value {
        _ if is_rectified && value <= 0.0 => 0.0,
        _ if saturates => value.clamp(-largest, largest),
        _ => value,
    })
}

/// `.PACK_AB d, a, b` puts a in the high half.
fn to_halves(d: &mut Decoder<'_>, to: [Slot; 1], format: Half) -> Decoded {
    d.required(&[("PACK_AB", ())])?;
    let largest = format.value(format.bits(f32::MAX.into(), Rounding::Zero));
    let (mode, limits, from) = (d.rounding(), limits(d, largest), [d.single()?, d.single()?]);
    if mode == Rounding::Nearest && limits.is_none() {
        d.lanewise(
            to,
            from,
            #[inline(always)]
            move |[a, b]| {
                [format.nearest(f32::from_bits(a)) << 16 | format.nearest(f32::from_bits(b))]
            },
        );
    } else {
        let narrow = move |bits| {
            let value = f32::from_bits(bits);
            format.bits(limits.map_or(value, |limit| limit(value)).into(), mode)
        };
        d.lanewise(to, from, move |[a, b]| [narrow(a) << 16 | narrow(b)]);
    }
    Ok(())
}

/// `.PACK_B d, a` rounds to the ten bits of mantissa that TensorFloat-32 has.
fn to_tf32(d: &mut Decoder<'_>, to: [Slot; 1]) -> Decoded {
    const LOST: u32 = 0x1fff;
    d.required(&[("PACK_B", ())])?;
    let truncates = d.flag("RZ");
    let (limits, from) = (limits(d, f32::from_bits(f32::MAX.to_bits() & !LOST)), [d.single()?]);
    d.lanewise(to, from, move |[a]| {
        let value = limits.map_or(f32::from_bits(a), |limit| limit(f32::from_bits(a)));
        let bits = single_bits(value);
        let added = if truncates || value.is_nan() { 0 } else { LOST / 2 + (bits >> 13 & 1) };
        [bits.wrapping_add(added) & !LOST]
    });
    Ok(())
}

/// The bits that an element takes: FP6 has a byte.
fn width(narrow: Narrow) -> u32 {
    if narrow == Some(Minifloat::E2m1) { 4 } else { 8 }
}

/// `.UNPACK_B d, a` widens two elements to 16 bits.
fn from_narrow(d: &mut Decoder<'_>, to: [Slot; 1], narrow: Narrow, half: Half) -> Decoded {
    let (limits, (from, _)) = (limits(d, f32::INFINITY), d.part("")?);
    let widen = move |bits| {
        let value = narrow.map_or_else(|| scale_value(bits), |format| format.value(bits));
        half.nearest(limits.map_or(value, |limit| limit(value)))
    };
    d.lanewise(to, [from], move |[a]| [widen(a >> width(narrow)) << 16 | widen(a)]);
    Ok(())
}

/// `.PACK_AB_MERGE_C d, a, b, c` shifts a and b into c from below, and `.UNPACK_B_MERGE_C d, b, c`
/// the halves of b.
fn to_narrow(d: &mut Decoder<'_>, to: [Slot; 1], narrow: Narrow, half: Half) -> Decoded {
    let (saturates, rounds_up) = match narrow {
        Some(_) => (d.required(&[("SATFINITE", true)])?, false),
        None => (d.flag("SATFINITE"), d.required(&[("RP", true), ("RZ", false)])?),
    };
    let limits = limits(d, f32::INFINITY);
    let merge = move |values: [f32; 2], c: u32| {
        [values.into_iter().fold(c, |word, value| {
            let value = limits.map_or(value, |limit| limit(value));
            let scale = || scale_bits(value, rounds_up, saturates);
            word << width(narrow) | narrow.map_or_else(scale, |format| format.bits(value))
        })]
    };
    if d.required(&[("UNPACK_B_MERGE_C", true), ("PACK_AB_MERGE_C", false)])? {
        let from = [d.halves(half)?, d.part("")?.0];
        d.lanewise(to, from, move |[b, c]| merge([half.value(b >> 16), half.value(b)], c));
    } else {
        let from = [d.single()?, d.single()?, d.part("")?.0];
        d.lanewise(to, from, move |[a, b, c]| merge([a, b].map(f32::from_bits), c));
    }
    Ok(())
}
