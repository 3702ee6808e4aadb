//! Numbers as a launch file gives them, and the types that hold them in device memory.

use std::fmt;

use half::{bf16, f16};

/// A value that has no width yet.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Number {
    Int(i128),
    Float(f64),
}

impl Number {
    #[inline]
    pub(crate) fn float(self) -> f64 {
        match self {
            // Converting 128 bits is a slow library call.
            Self::Int(value) => i64::try_from(value).map_or_else(|_| value as f64, |v| v as f64),
            Self::Float(value) => value,
        }
    }

    /// `1e6` counts as whole.
    #[inline]
    pub(crate) fn whole(self) -> Option<i128> {
        match self {
            Self::Int(value) => Some(value),
            Self::Float(value) => (value.fract() == 0.0).then_some(value as i128),
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:?}"),
        }
    }
}

/// The type of a scalar, or of a buffer's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scalar {
    /// With its size in bytes.
    Signed(usize),
    /// With its size in bytes.
    Unsigned(usize),
    F16,
    Bf16,
    F32,
    F64,
}

const NAMES: [(&str, Scalar); 12] = [
    ("i8", Scalar::Signed(1)),
    ("u8", Scalar::Unsigned(1)),
    ("i16", Scalar::Signed(2)),
    ("u16", Scalar::Unsigned(2)),
    ("i32", Scalar::Signed(4)),
    ("u32", Scalar::Unsigned(4)),
    ("i64", Scalar::Signed(8)),
    ("u64", Scalar::Unsigned(8)),
    ("f16", Scalar::F16),
    ("bf16", Scalar::Bf16),
    ("f32", Scalar::F32),
    ("f64", Scalar::F64),
];

impl Scalar {
    pub(crate) fn named(name: &str) -> Result<Self, String> {
        let found = NAMES.iter().find(|(known, _)| *known == name);
        found.map(|&(_, scalar)| scalar).ok_or_else(|| {
            format!("`{name}` is not a type; use one of {}", NAMES.map(|(name, _)| name).join(", "))
        })
    }

    #[inline]
    pub(crate) fn bytes(self) -> usize {
        match self {
            Self::Signed(bytes) | Self::Unsigned(bytes) => bytes,
            Self::F16 | Self::Bf16 => 2,
            Self::F32 => 4,
            Self::F64 => 8,
        }
    }

    /// The least and the greatest value of an integer type.
    #[inline]
    pub(crate) fn limits(self) -> Option<(i128, i128)> {
        match self {
            Self::Signed(bytes) => Some((-1 << (8 * bytes - 1), (1 << (8 * bytes - 1)) - 1)),
            Self::Unsigned(bytes) => Some((0, (1 << (8 * bytes)) - 1)),
            _ => None,
        }
    }

    /// The number as this type would hold it, or why an integer type cannot.
    #[inline]
    pub(crate) fn admit(self, number: Number) -> Result<Number, String> {
        let Some((least, most)) = self.limits() else { return Ok(Number::Float(number.float())) };
        let fitting = number.whole().filter(|whole| (least..=most).contains(whole));
        fitting.map(Number::Int).ok_or_else(|| {
            format!(
                "{number} does not fit {self}, which holds whole numbers from {least} to {most}"
            )
        })
    }

    /// Its bits, in the low bytes. Integers wrap and floats round to nearest.
    #[inline(always)]
    pub(crate) fn encode(self, number: Number) -> u64 {
        match self {
            Self::Signed(_) | Self::Unsigned(_) => number.whole().unwrap_or(0) as u64,
            Self::F16 => f16::from_f32(number.float() as f32).to_bits().into(),
            Self::Bf16 => bf16::from_f32(number.float() as f32).to_bits().into(),
            Self::F32 => (number.float() as f32).to_bits().into(),
            Self::F64 => number.float().to_bits(),
        }
    }

    /// The number in the low bytes of `bits`.
    #[inline]
    pub(crate) fn decode(self, bits: u64) -> Number {
        let unused = 64 - 8 * self.bytes();
        match self {
            Self::Signed(_) => Number::Int((((bits << unused) as i64) >> unused).into()),
            Self::Unsigned(_) => Number::Int((bits << unused >> unused).into()),
            Self::F16 => Number::Float(f16::from_bits(bits as u16).into()),
            Self::Bf16 => Number::Float(bf16::from_bits(bits as u16).into()),
            Self::F32 => Number::Float(f32::from_bits(bits as u32).into()),
            Self::F64 => Number::Float(f64::from_bits(bits)),
        }
    }

    /// Writes one element.
    #[inline]
    pub(crate) fn store(self, number: Number, element: &mut [u8]) {
        let bytes = self.encode(number).to_le_bytes();
        match element {
            [_, _, _, _] => element.copy_from_slice(&bytes[..4]),
            _ => element.iter_mut().zip(bytes).for_each(|(to, byte)| *to = byte),
        }
    }

    /// Reads one element.
    #[inline]
    pub(crate) fn load(self, element: &[u8]) -> Number {
        self.decode(element.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)))
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(NAMES.iter().find(|(_, scalar)| scalar == self).map_or("?", |&(name, _)| name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_type_reads_back_its_extremes_and_refuses_what_lies_beyond() {
        for (name, scalar) in NAMES {
            let numbers =
                scalar.limits().map_or([Number::Float(-1.5), Number::Float(96.0)], |(a, b)| {
                    assert!(scalar.admit(Number::Int(a - 1)).is_err(), "{name}");
                    assert!(scalar.admit(Number::Int(b + 1)).is_err(), "{name}");
                    [Number::Int(a), Number::Int(b)]
                });
            for number in numbers {
                let mut element = vec![0; scalar.bytes()];
                scalar.store(scalar.admit(number).unwrap(), &mut element);
                assert_eq!(scalar.load(&element), number, "{name}");
            }
        }
    }
}
