//! Floating-point formats and rounding. Rust cannot change the host's rounding mode, so results
//! are rounded to nearest and then moved by one place where the mode asks for it.

use rustc_apfloat::ieee::Double;
use rustc_apfloat::{Float, Round};

const SIGN: u32 = 1 << 31;
const EXPONENT: u32 = 0x7f80_0000;
/// The one NaN that single-precision instructions return.
const NAN: u32 = 0x7fff_ffff;
const HALF_NAN: u32 = 0x7fff;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rounding {
    Nearest,
    Zero,
    Down,
    Up,
    /// Towards zero, with the last bit set if anything was lost. Such a value can be rounded again
    /// to a narrower format without the error of rounding twice.
    Odd,
}

impl Rounding {
    /// Corrects the bits of the nearest value, given whether its magnitude is above or below the
    /// exact one. It has no branch on the data, so that it vectorises.
    #[inline(always)]
    fn correct(self, nearest: u64, (grew, shrank): (bool, bool), is_negative: bool) -> u64 {
        let is_outwards = (self == Self::Up) & !is_negative | (self == Self::Down) & is_negative;
        let is_inwards = (self != Self::Nearest) & !is_outwards;
        let moved = nearest
            .wrapping_add((is_outwards & shrank).into())
            .wrapping_sub((is_inwards & grew).into());
        moved | u64::from((self == Self::Odd) & (grew | shrank))
    }

    #[inline(always)]
    fn correct_float(self, nearest: u32, value: f32, exact: f64) -> u32 {
        let (own, wanted) = (f64::from(value).abs(), exact.abs());
        self.correct(nearest.into(), (own > wanted, own < wanted), exact < 0.0) as u32
    }

    #[inline(always)]
    pub(crate) fn to_single(self, exact: f64) -> f32 {
        let nearest = exact as f32;
        f32::from_bits(self.correct_float(nearest.to_bits(), nearest, exact))
    }

    pub(crate) fn integer_to_double(self, exact: i128) -> f64 {
        let nearest = exact as f64;
        let (own, wanted) = ((nearest as i128).abs(), exact.abs());
        f64::from_bits(self.correct(nearest.to_bits(), (own > wanted, own < wanted), exact < 0))
    }

    #[inline(always)]
    pub(crate) fn to_whole(self, value: f64) -> f64 {
        match self {
            Self::Nearest => value.round_ties_even(),
            Self::Zero | Self::Odd => value.trunc(),
            Self::Down => value.floor(),
            Self::Up => value.ceil(),
        }
    }

    /// `a + b` rounded to odd, to be rounded in this mode to a narrower format.
    #[inline(always)]
    pub(crate) fn sum(self, a: f64, b: f64) -> f64 {
        // Only rounding down gives an exact zero a minus sign.
        let sum = if self == Self::Down { -(-a - b) } else { a + b };
        // Knuth's two-sum.
        let part = sum - a;
        let error = (a - (sum - part)) + (b - part);
        let excess = if sum < 0.0 { error } else { -error };
        f64::from_bits(Self::Odd.correct(sum.to_bits(), (excess > 0.0, excess < 0.0), false))
    }

    /// `a * b + c`, or `a * b` alone, in software.
    pub(crate) fn double_multiply_add(self, a: f64, b: f64, c: Option<f64>) -> f64 {
        let soft = |value: f64| Double::from_bits(value.to_bits().into());
        let round = match self {
            Self::Nearest => Round::NearestTiesToEven,
            Self::Zero | Self::Odd => Round::TowardZero,
            Self::Down => Round::TowardNegative,
            Self::Up => Round::TowardPositive,
        };
        let result = match c {
            Some(c) => soft(a).mul_add_r(soft(b), soft(c), round),
            None => soft(a).mul_r(soft(b), round),
        };
        f64::from_bits(result.value.to_bits() as u64)
    }
}

#[inline(always)]
pub(crate) fn single_bits(value: f32) -> u32 {
    if value.is_nan() { NAN } else { value.to_bits() }
}

/// Makes a subnormal zero, if `flushes`.
#[inline(always)]
pub(crate) fn flush(bits: u32, flushes: bool) -> u32 {
    if flushes && bits & EXPONENT == 0 { bits & SIGN } else { bits }
}

/// `.SAT`: clamps to [0, 1], and makes a NaN zero.
#[inline(always)]
pub(crate) fn saturate(value: f32) -> f32 {
    if value > 0.0 { value.min(1.0) } else { 0.0 }
}

/// The lesser or the greater. A NaN loses, and -0 is less than +0.
#[inline(always)]
pub(crate) fn extreme(a: f32, b: f32, is_minimum: bool) -> f32 {
    if b.is_nan() || !a.is_nan() && a.total_cmp(&b).is_lt() == is_minimum { a } else { b }
}

/// A 16-bit format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Half {
    F16,
    Bf16,
}

impl Half {
    /// From half precision's exponent to that of a single.
    const REBIAS: u32 = (127 - 15) << 23;

    /// The value of the low 16 bits. It has no branch, so that matrix instructions vectorise.
    #[inline(always)]
    pub(crate) fn value(self, bits: u32) -> f32 {
        const LEAST_SUBNORMAL: f32 = 1.0 / (1 << 24) as f32;
        let magnitude = bits & 0x7fff;
        let subnormal = (magnitude as i32 as f32 * LEAST_SUBNORMAL).to_bits();
        let normal =
            (magnitude << 13) + if magnitude < 0x7c00 { Self::REBIAS } else { 2 * Self::REBIAS };
        let half = (bits << 16 & SIGN) | if magnitude < 0x400 { subnormal } else { normal };
        f32::from_bits(if self == Self::F16 { half } else { bits << 16 })
    }

    /// The bits of the nearest value. Unlike the `half` crate's, this vectorises.
    #[inline(always)]
    pub(crate) fn nearest(self, value: f32) -> u32 {
        const LEAST_NORMAL: u32 = (127 - 14) << 23;
        let bits = value.to_bits();
        let without = |bits: u32, lost: u32| {
            bits.wrapping_add((1 << (lost - 1)) - 1 + (bits >> lost & 1)) >> lost
        };
        // The last place of 0.5 is the least subnormal, so this sum rounds as it must.
        let subnormal = (value.abs() + 0.5).to_bits().wrapping_sub(0.5_f32.to_bits());
        let normal = without((bits & !SIGN).wrapping_sub(Self::REBIAS), 13).min(0x7c00);
        let half =
            (bits & SIGN) >> 16 | if bits & !SIGN < LEAST_NORMAL { subnormal } else { normal };
        let nearest = if self == Self::F16 { half } else { without(bits, 16) };
        if value.is_nan() { HALF_NAN } else { nearest }
    }

    #[inline(always)]
    pub(crate) fn bits(self, exact: f64, rounding: Rounding) -> u32 {
        let nearest = self.nearest(Rounding::Odd.to_single(exact));
        rounding.correct_float(nearest, self.value(nearest), exact)
    }
}

/// 2 to a power, within a few places of a double over the range of a single. It vectorises, and is
/// the same on every host.
#[inline(always)]
pub(crate) fn power_of_two(exponent: f64) -> f64 {
    /// A sum with this has the rounded whole number in its low bits.
    const ROUNDER: f64 = (3_u64 << 51) as f64;
    const TERMS: usize = 14;
    const TAYLOR: [f64; TERMS] = {
        let (mut terms, mut n) = ([1.0; TERMS], 1);
        while n < TERMS {
            terms[n] = terms[n - 1] * std::f64::consts::LN_2 / n as f64;
            n += 1;
        }
        terms
    };
    let exponent = exponent.clamp(-200.0, 200.0);
    let whole = exponent + ROUNDER;
    let (fraction, mut sum) = (exponent - (whole - ROUNDER), 0.0_f64);
    for n in (0..TERMS).rev() {
        sum = sum.mul_add(fraction, TAYLOR[n]);
    }
    sum * f64::from_bits(whole.to_bits().wrapping_add(1023) << 52)
}

#[cfg(test)]
mod tests {
    use half::{bf16, f16};

    use super::*;

    #[test]
    fn a_single_narrows_to_the_nearest_half_on_both_sides_of_every_tie() {
        let around_ties =
            (0..1 << 20).flat_map(|top: u32| [0, 1, 0xfff].map(|low| top << 12 | low));
        for value in around_ties.map(f32::from_bits).filter(|value| !value.is_nan()) {
            assert_eq!(Half::F16.nearest(value), f16::from_f32(value).to_bits().into(), "{value}");
            assert_eq!(
                Half::Bf16.nearest(value),
                bf16::from_f32(value).to_bits().into(),
                "{value}"
            );
        }
    }

    #[test]
    fn powers_of_two_round_to_the_singles_of_the_library() {
        let spread = (0..=u32::MAX).step_by(4099).map(f32::from_bits);
        for exponent in
            spread.chain([-150.0, 128.0, f32::INFINITY, f32::NEG_INFINITY]).map(f64::from)
        {
            let [own, expected] =
                [power_of_two(exponent), exponent.exp2()].map(|x| single_bits(x as f32));
            assert_eq!(own, expected, "{exponent}");
        }
    }

    #[test]
    fn every_half_widens_exactly_and_narrows_back() {
        for bits in 0..=u16::MAX {
            let (value, expected) = (Half::F16.value(bits.into()), f16::from_bits(bits).to_f32());
            assert_eq!(single_bits(value), single_bits(expected), "{bits:#x}");
            let back = if value.is_nan() { HALF_NAN } else { bits.into() };
            assert_eq!(Half::F16.bits(value.into(), Rounding::Up), back);
        }
    }

    #[test]
    fn a_half_is_rounded_once() {
        let just_over_a_tie = 1.0 + 2f64.powi(-11) + 2f64.powi(-40);
        assert_eq!(Half::F16.bits(just_over_a_tie, Rounding::Nearest), 0x3c01);
        assert_eq!(Half::F16.bits(1e9, Rounding::Zero), 0x7bff);
    }
}
