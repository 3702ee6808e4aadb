//! The registers that a warp can name.

use std::fmt;

/// Which of a warp's register files a register is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RegisterFile {
    /// `R0` to `R254` and `RZ`: one value per lane, in the banked register file.
    Regular,
    /// `UR0` to `UR79` and `URZ`: one value per warp. Before Blackwell the last is `UR62`.
    Uniform,
    /// `P0` to `P6` and `PT`.
    Predicate,
    /// `UP0` to `UP6` and `UPT`.
    UniformPredicate,
}

impl RegisterFile {
    /// The number of the register that holds no state: `RZ`, `URZ`, `PT` or `UPT`.
    fn constant_number(self) -> u8 {
        match self {
            Self::Regular | Self::Uniform => 255,
            Self::Predicate | Self::UniformPredicate => 7,
        }
    }

    /// How many of its registers hold state.
    fn size(self) -> u8 {
        if self == Self::Uniform { 80 } else { self.constant_number() }
    }

    fn prefix(self) -> &'static str {
        match self {
            Self::Regular => "R",
            Self::Uniform => "UR",
            Self::Predicate => "P",
            Self::UniformPredicate => "UP",
        }
    }

    fn constant_letter(self) -> &'static str {
        if self.holds_predicates() { "T" } else { "Z" }
    }

    /// Whether its registers are single bits.
    pub fn holds_predicates(self) -> bool {
        matches!(self, Self::Predicate | Self::UniformPredicate)
    }
}

/// One register of a warp.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Register {
    file: RegisterFile,
    number: u8,
}

impl Register {
    /// One more than the largest [`index`](Self::index).
    pub const COUNT: usize = 353;
    /// The predicate that is always true.
    pub const PT: Self = Self { file: RegisterFile::Predicate, number: 7 };
    /// The uniform register that is always zero.
    pub const URZ: Self = Self { file: RegisterFile::Uniform, number: 255 };

    /// The register with this number, if the file has one.
    pub fn new(file: RegisterFile, number: u8) -> Option<Self> {
        (number < file.size() || number == file.constant_number()).then_some(Self { file, number })
    }

    /// Reads `R12`, `RZ`, `UR4`, `P0`, `UPT` and so on.
    pub fn parse(name: &str) -> Option<Self> {
        use RegisterFile::{Predicate, Regular, Uniform, UniformPredicate};
        [Regular, Uniform, Predicate, UniformPredicate].into_iter().find_map(|file| {
            match name.strip_prefix(file.prefix())? {
                letter if letter == file.constant_letter() => {
                    Self::new(file, file.constant_number())
                }
                digits => Self::new(file, digits.parse().ok()?),
            }
        })
    }

    /// Its file.
    pub fn file(self) -> RegisterFile {
        self.file
    }

    /// Its number within its file.
    pub fn number(self) -> u8 {
        self.number
    }

    /// Whether it is `RZ`, `URZ`, `PT` or `UPT`, on which nothing can depend.
    pub fn is_constant(self) -> bool {
        self.number == self.file.constant_number()
    }

    /// A number that is unique over all four files.
    #[inline]
    pub fn index(self) -> usize {
        let first = match self.file {
            RegisterFile::Regular => 0,
            RegisterFile::Uniform => 256,
            RegisterFile::Predicate => 337,
            RegisterFile::UniformPredicate => 345,
        };
        first + usize::from(self.number.min(self.file.size()))
    }
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.file.prefix())?;
        if self.is_constant() {
            f.write_str(self.file.constant_letter())
        } else {
            write!(f, "{}", self.number)
        }
    }
}

/// A set of registers of all four files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegisterSet([u64; Register::COUNT.div_ceil(64)]);

impl RegisterSet {
    /// Whether it has no member.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// How many members it has.
    #[inline]
    pub fn count(&self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    /// Whether the two share a member.
    #[inline]
    pub fn overlaps(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).any(|(a, b)| a & b != 0)
    }

    /// Adds all members of `other`.
    #[inline]
    pub fn add(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(a, b)| *a |= b);
    }

    /// Takes out all members of `other`.
    #[inline]
    pub fn subtract(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(a, b)| *a &= !b);
    }
}

impl FromIterator<Register> for RegisterSet {
    fn from_iter<I: IntoIterator<Item = Register>>(registers: I) -> Self {
        let mut set = Self::default();
        for register in registers {
            set.0[register.index() / 64] |= 1 << (register.index() % 64);
        }
        set
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_round_trip_and_numbers_are_bounded() {
        for name in ["R0", "R254", "RZ", "UR79", "URZ", "P6", "PT", "UP0", "UPT"] {
            assert_eq!(Register::parse(name).unwrap().to_string(), name);
        }
        assert_eq!(Register::parse("R255"), Register::parse("RZ"));
        for name in ["R256", "UR80", "P8", "PR", "RT", "R"] {
            assert_eq!(Register::parse(name), None, "{name}");
        }
    }
}
