//! Conversions. Types default to 32 bits; where two are named, the destination's comes first.

use cyclewarp_isa::Opcode;

use super::{Decoded, Decoder};
use crate::number::{Half, Rounding, flush, single_bits};
use crate::op::Role;
use crate::registers::{Slot, join, split};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Float {
    Half(Half),
    Single,
    Double,
}

impl Float {
    fn read(d: &mut Decoder<'_>) -> Self {
        let (f16, bf16) = (Self::Half(Half::F16), Self::Half(Half::Bf16));
        let types = [("F16", f16), ("BF16", bf16), ("F32", Self::Single), ("F64", Self::Double)];
        d.choice(&types).unwrap_or(Self::Single)
    }

    fn words(self) -> usize {
        if self == Self::Double { 2 } else { 1 }
    }

    fn source(self, d: &mut Decoder<'_>) -> Decoded<[Slot; 2]> {
        match self {
            Self::Double => d.double(2),
            Self::Single => Ok([d.single()?, Slot::ZERO]),
            Self::Half(_) => {
                let (slot, operand) = d.part("-|")?;
                Ok([d.signed(slot, operand, 0x8000), Slot::ZERO])
            }
        }
    }

    #[inline(always)]
    fn value(self, [low, high]: [u32; 2], flushes: bool) -> f64 {
        match self {
            Self::Half(format) => format.value(low).into(),
            Self::Single => f32::from_bits(flush(low, flushes)).into(),
            Self::Double => f64::from_bits(join(low, high)),
        }
    }

    #[inline(always)]
    fn bits(self, exact: f64, mode: Rounding, flushes: bool) -> [u32; 2] {
        match self {
            Self::Half(format) => [format.bits(exact, mode), 0],
            Self::Single => [flush(single_bits(mode.to_single(exact)), flushes), 0],
            Self::Double => split(exact.to_bits()),
        }
    }
}

#[derive(Clone, Copy)]
struct Integer {
    bits: u32,
    is_signed: bool,
}

impl Integer {
    fn read(d: &mut Decoder<'_>) -> Self {
        let named = d.modifier(|name| {
            let bits = name.strip_prefix(['S', 'U'])?.parse().ok()?;
            [8, 16, 32, 64]
                .contains(&bits)
                .then_some(Self { bits, is_signed: name.starts_with('S') })
        });
        named.unwrap_or(Self { bits: 32, is_signed: true })
    }

    #[inline(always)]
    fn value(self, [low, high]: [u32; 2]) -> i128 {
        let (top, unused) = (join(low, high) << (64 - self.bits), 64 - self.bits);
        if self.is_signed { (top as i64 >> unused).into() } else { (top >> unused).into() }
    }

    /// The nearest value that the type has.
    #[inline(always)]
    fn clamp(self, value: i128) -> u64 {
        let least = if self.is_signed { -1 << (self.bits - 1) } else { 0 };
        value.clamp(least, least + (1 << self.bits) - 1) as u64
    }
}

fn rounding_to_whole(d: &mut Decoder<'_>) -> Rounding {
    let modes = [("TRUNC", Rounding::Zero), ("FLOOR", Rounding::Down), ("CEIL", Rounding::Up)];
    d.choice(&modes).unwrap_or(Rounding::Nearest)
}

/// `I2F` and `I2FP d, a`
pub(super) fn integer_to_float(d: &mut Decoder<'_>) -> Decoded {
    let (float, integer, mode) = (Float::read(d), Integer::read(d), d.rounding());
    let to = d.results(float.words())?;
    let from = match integer.bits {
        64 => d.sources(2, Role::Index)?,
        _ => [d.part("")?.0, Slot::ZERO],
    };
    if (float, integer.bits) == (Float::Single, 32) {
        d.lanewise([to[0]], [from[0]], move |[a]| {
            let exact = if integer.is_signed { f64::from(a as i32) } else { f64::from(a) };
            [mode.to_single(exact).to_bits()]
        });
    } else {
        let first_mode = if float == Float::Double { mode } else { Rounding::Odd };
        d.lanewise(to, from, move |from| {
            float.bits(first_mode.integer_to_double(integer.value(from)), mode, false)
        });
    }
    Ok(())
}

/// `F2I d, a` saturates. A NaN gives zero or, with a 64-bit type on either side, the top bit.
pub(super) fn float_to_integer(d: &mut Decoder<'_>) -> Decoded {
    d.ignore("NTZ");
    let (integer, float) = (Integer::read(d), Float::read(d));
    let (mode, flushes) = (rounding_to_whole(d), d.flag("FTZ"));
    let (to, from) = (d.results(integer.bits.div_ceil(32) as usize)?, float.source(d)?);
    if (float, integer.bits) == (Float::Single, 32) {
        d.lanewise([to[0]], [from[0]], move |[a]| {
            let whole = mode.to_whole(Float::Single.value([a, 0], flushes));
            [if integer.is_signed { whole as i32 as u32 } else { whole as u32 }]
        });
    } else {
        let for_nan = u64::from(integer.bits == 64 || float == Float::Double) << (integer.bits - 1);
        d.lanewise(to, from, move |from| {
            let whole = mode.to_whole(float.value(from, flushes));
            split(if whole.is_nan() { for_nan } else { integer.clamp(whole as i128) })
        });
    }
    Ok(())
}

/// `F2F.to.from d, a`, and `FRND[.type] d, a`, which rounds to a whole number.
pub(super) fn float_to_float(d: &mut Decoder<'_>) -> Decoded {
    let (target, flushes, to_whole) = (Float::read(d), d.flag("FTZ"), d.opcode == Opcode::FRND);
    let (source, mode) =
        if to_whole { (target, rounding_to_whole(d)) } else { (Float::read(d), d.rounding()) };
    let (to, from) = (d.results(target.words())?, source.source(d)?);
    d.lanewise(to, from, move |from| {
        let value = source.value(from, flushes);
        target.bits(if to_whole { mode.to_whole(value) } else { value }, mode, flushes)
    });
    Ok(())
}

/// `I2IP.U8.S32.SAT` and `F2IP.U8.F32 d, a, b, c` clamp a and b, and shift them into c from below.
pub(super) fn pack_integers(d: &mut Decoder<'_>) -> Decoded {
    let (integer, from_float) = (Integer::read(d), d.opcode == Opcode::F2IP);
    if integer.bits > 16 {
        return Err("it needs an 8-bit or 16-bit type".into());
    }
    let to = d.result()?;
    let (mode, [a, b]) = if from_float {
        d.ignore("F32 NTZ");
        (rounding_to_whole(d), [d.single()?, d.single()?])
    } else {
        d.required(&[("S32", ())]).and(d.required(&[("SAT", ())]))?;
        (Rounding::Nearest, d.integers()?)
    };
    let (c, _) = d.part("")?;
    let narrow = move |bits: u32| {
        let value = if from_float {
            mode.to_whole(f32::from_bits(bits).into()) as i32
        } else {
            bits as i32
        };
        integer.clamp(value.into()) as u32 & ((1 << integer.bits) - 1)
    };
    d.lanewise([to], [a, b, c], move |[a, b, c]| {
        [(c << integer.bits | narrow(a)) << integer.bits | narrow(b)]
    });
    Ok(())
}

/// `I2I.U8.S32.SAT d, a`
pub(super) fn clamp_integer(d: &mut Decoder<'_>) -> Decoded {
    let integer = Integer::read(d);
    d.required(&[("S32", ())]).and(d.required(&[("SAT", ())]))?;
    let (to, from) = (d.result()?, d.integers()?);
    d.lanewise([to], from, move |[a]| [integer.clamp((a as i32).into()) as u32]);
    Ok(())
}
