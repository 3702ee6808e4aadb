//! The floats of eight bits and fewer, as the OCP's microscaling formats define them.

use crate::number::Half;

/// Named by the bits of their exponent and of their mantissa.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Minifloat {
    E4m3,
    E5m2,
    E3m2,
    E2m3,
    E2m1,
}

impl Minifloat {
    /// By their modifiers.
    pub(crate) const NAMES: [(&str, Self); 5] = [
        ("E4M3", Self::E4m3),
        ("E5M2", Self::E5m2),
        ("E3M2", Self::E3m2),
        ("E2M3", Self::E2m3),
        ("E2M1", Self::E2m1),
    ];

    /// The bits of the exponent and of the mantissa, and the code of the largest finite value.
    #[inline(always)]
    fn fields(self) -> (u32, u32, u32) {
        match self {
            Self::E4m3 => (4, 3, 0x7e),
            Self::E5m2 => (5, 2, 0x7b),
            Self::E3m2 => (3, 2, 0x1f),
            Self::E2m3 => (2, 3, 0x1f),
            Self::E2m1 => (2, 1, 0x7),
        }
    }

    /// The value of the low bits, by way of half precision, whose exponent has a bias of 15.
    #[inline(always)]
    pub(crate) fn value(self, bits: u32) -> f32 {
        let (exponent, mantissa, _) = self.fields();
        let (sign, magnitude) =
            (bits >> (exponent + mantissa) & 1, bits & !(!0 << (exponent + mantissa)));
        let rebias = (1 << (16 - (1 << (exponent - 1)))) as f32;
        let value = rebias * Half::F16.value(sign << 15 | magnitude << (10 - mantissa));
        if self == Self::E4m3 && magnitude == 0x7f { f32::NAN } else { value }
    }

    /// The nearest finite value. A format without a NaN gives its largest value for one.
    pub(crate) fn bits(self, value: f32) -> u32 {
        let (exponent, mantissa, largest) = self.fields();
        if value.is_nan() {
            return !(!0 << (exponent + mantissa));
        }
        let magnitude = value.abs().min(self.value(largest));
        // Subnormal values have the last place of the least normal ones.
        let least = 129 - (1 << (exponent - 1));
        let binade = (magnitude.to_bits() >> 23).max(least);
        let places = (magnitude / f32::from_bits((binade - mantissa) << 23)).round_ties_even();
        let code = ((binade - least) << mantissa) + places as u32;
        u32::from(value.is_sign_negative()) << (exponent + mantissa) | code
    }
}

/// The value of a UE8M0 block scale, which is the exponent of a single.
#[inline(always)]
pub(crate) fn scale_value(bits: u32) -> f32 {
    match bits & 0xff {
        0 => f32::MIN_POSITIVE / 2.0,
        0xff => f32::NAN,
        exponent => f32::from_bits(exponent << 23),
    }
}

/// The UE8M0 scale at or below a magnitude, or with `rounds_up` at or above it.
pub(crate) fn scale_bits(value: f32, rounds_up: bool, saturates: bool) -> u32 {
    let below = value.to_bits() >> 23 & 0xff;
    let scale = below + u32::from(rounds_up && value.abs() > scale_value(below));
    if saturates && !value.is_nan() { scale.min(0xfe) } else { scale }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_finite_value_widens_and_narrows_back_and_ties_go_to_even() {
        for ((_, format), largest) in
            Minifloat::NAMES.into_iter().zip([448.0, 57_344.0, 28.0, 7.5, 6.0])
        {
            let (exponent, mantissa, last) = format.fields();
            for bits in 0..last {
                let (value, next) = (format.value(bits), format.value(bits + 1));
                assert_eq!(format.bits(-value), bits | 1 << (exponent + mantissa));
                assert_eq!(format.bits(value.midpoint(next)), bits + bits % 2);
            }
            assert_eq!(format.value(format.bits(1e9)), largest);
        }
    }
}
