//! Control bits: how the compiler tells the issue stage when a warp may go on
//! (Huerta et al., section 4).

use std::fmt;

/// One of a warp's six dependence counters, `SB0` to `SB5`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CounterId(u8);

impl CounterId {
    /// Counters per warp.
    pub const COUNT: usize = 6;

    /// `SB<number>`, if there is one.
    pub fn new(number: usize) -> Option<Self> {
        (number < Self::COUNT).then_some(Self(number as u8))
    }

    /// All six.
    pub fn all() -> impl DoubleEndedIterator<Item = Self> {
        (0..Self::COUNT as u8).map(Self)
    }

    /// Its number.
    #[inline]
    pub fn index(self) -> usize {
        self.0.into()
    }

    /// Reads `SB3`, or just `3`.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        Self::new(text.strip_prefix("SB").unwrap_or(text).parse().ok()?)
    }
}

impl fmt::Display for CounterId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SB{}", self.0)
    }
}

/// A set of dependence counters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct CounterSet(u8);

impl CounterSet {
    /// Adds a counter.
    #[inline]
    pub fn insert(&mut self, counter: CounterId) {
        self.0 |= 1 << counter.0;
    }

    /// Takes a counter out.
    #[inline]
    pub fn remove(&mut self, counter: CounterId) {
        self.0 &= !(1 << counter.0);
    }

    /// Whether it has no member.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The members of both.
    #[inline]
    pub fn intersection(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    /// The members, lowest first.
    pub fn iter(self) -> impl Iterator<Item = CounterId> {
        CounterId::all().filter(move |counter| self.0 >> counter.0 & 1 == 1)
    }
}

impl FromIterator<CounterId> for CounterSet {
    fn from_iter<I: IntoIterator<Item = CounterId>>(counters: I) -> Self {
        Self(counters.into_iter().fold(0, |bits, counter| bits | 1 << counter.0))
    }
}

/// The control bits of one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Control {
    /// Cycles until the warp's next instruction may issue, 0 to 15.
    pub stall: u8,
    /// The warp must not issue in the next cycle. The encoding holds this bit inverted.
    pub yields: bool,
    /// Raised at issue and lowered when the result is written.
    pub write: Option<CounterId>,
    /// Raised at issue and lowered when the sources have been read.
    pub read: Option<CounterId>,
    /// Counters that must be zero for this instruction to issue.
    pub wait: CounterSet,
    /// Bit n asks the register-file cache to keep the source in slot n (A, B, C).
    pub reuse: u8,
}

impl Default for Control {
    fn default() -> Self {
        let wait = CounterSet::default();
        Self { stall: 1, yields: false, write: None, read: None, wait, reuse: 0 }
    }
}

impl Control {
    /// The largest stall count.
    pub const MAX_STALL: u8 = 15;
    /// From this stall count on, the hardware honours it only together with yield.
    pub const STALL_NEEDING_YIELD: u8 = 12;

    /// Decodes bits 105 to 125 of an instruction, given its second 64-bit word.
    pub fn decode(high_word: u64) -> Self {
        let field = |first: u32, bits: u32| (high_word >> (first - 64)) as u8 & ((1 << bits) - 1);
        Self {
            stall: field(105, 4),
            yields: field(109, 1) == 0,
            write: CounterId::new(field(110, 3).into()),
            read: CounterId::new(field(113, 3).into()),
            wait: CounterSet(field(116, 6)),
            reuse: field(122, 4),
        }
    }

    /// Applies one hand-written word such as `stall=4`. False if the word is not about control bits.
    pub(crate) fn annotate(&mut self, key: &str, value: &str) -> Result<bool, String> {
        let counter = |text: &str| {
            CounterId::parse(text).ok_or_else(|| format!("`{key}` takes SB0 to SB5, not `{text}`"))
        };
        match key {
            "stall" => {
                let stall = value.parse().ok().filter(|&stall| stall <= Self::MAX_STALL);
                self.stall =
                    stall.ok_or_else(|| format!("`stall` takes 0 to 15, not `{value}`"))?;
            }
            "yield" if value.is_empty() => self.yields = true,
            "write" => self.write = Some(counter(value)?),
            "read" => self.read = Some(counter(value)?),
            "wait" => self.wait = value.split(',').map(counter).collect::<Result<_, _>>()?,
            "reuse" => {
                let bits = value.parse().ok().filter(|&bits| bits < 16);
                self.reuse = bits.ok_or_else(|| format!("`reuse` takes 0 to 15, not `{value}`"))?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }
}

/// Writes the notation that listings accept beside an instruction. Reuse is left to the operands.
impl fmt::Display for Control {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "stall={}", self.stall)?;
        if self.yields {
            f.write_str(" yield")?;
        }
        for (key, counter) in [("write", self.write), ("read", self.read)] {
            if let Some(counter) = counter {
                write!(f, " {key}={counter}")?;
            }
        }
        for (n, counter) in self.wait.iter().enumerate() {
            write!(f, "{}{counter}", if n == 0 { " wait=" } else { "," })?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decodes_words_from_compiled_code() {
        for (word, expected, reuse) in [
            (0x004f_c800_0000_0006, "stall=4 yield wait=SB2", 0),
            (0x000e_a800_0c1e_1900, "stall=4 write=SB2", 0),
            (0x0010_6400_0000_4800, "stall=2 write=SB1 read=SB0 wait=SB0", 0),
            (0x0c4f_f600_0000_18ff, "stall=11 wait=SB2", 0b011),
            (0x000f_c000_0000_0000, "stall=0 yield", 0),
        ] {
            let control = Control::decode(word);
            assert_eq!((control.to_string().as_str(), control.reuse), (expected, reuse));
        }
    }
}
