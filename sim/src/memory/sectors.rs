//! Lines of 128 bytes, and their sectors.

use std::ops::{BitAnd, BitOr, Sub};

use cyclewarp_configs::{LINE_BYTES, SECTOR_BYTES};
use cyclewarp_isa::Arithmetic;

/// The tag arrays keep this many bits of a line's number, which is all of a 63-bit address.
pub(crate) const LINE_MASK: u64 = (1 << 56) - 1;

/// Some of a line's four sectors of 32 bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Sectors(pub(crate) u8);

impl Sectors {
    pub(crate) const NONE: Self = Self(0);
    pub(crate) const ALL: Self = Self(0b1111);

    #[inline]
    pub(crate) fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline]
    pub(crate) fn count(self) -> u32 {
        self.0.count_ones()
    }

    /// Those of which all eight words are among these.
    #[inline]
    pub(crate) fn filled_by(words: u32) -> Self {
        let is_whole = words.to_le_bytes().map(|words| u8::from(words == u8::MAX));
        Self((0..4).map(|sector| is_whole[sector] << sector).sum())
    }

    /// All sectors of the aligned groups of `size` (1, 2 or 4) that this touches.
    #[inline]
    pub(crate) fn widened(self, size: u32) -> Self {
        match size {
            2 => Self(((self.0 | self.0 >> 1) & 0b0101) * 0b11),
            4 if !self.is_empty() => Self::ALL,
            _ => self,
        }
    }
}

impl BitOr for Sectors {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Sectors {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Sub for Sectors {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

/// What the lanes of one instruction touch in one line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct LineAccess {
    /// The address divided by the line size.
    pub(crate) line: u64,
    pub(crate) sectors: Sectors,
    /// The sectors of which every byte is touched.
    pub(crate) whole: Sectors,
    /// The words of four bytes that are touched whole. Only the lanes of an instruction give these.
    pub(crate) words: u32,
    /// Of an atomic: the lanes that L2 serves one after another, and what they compute with.
    pub(crate) turns: u8,
    pub(crate) arithmetic: Arithmetic,
}

impl LineAccess {
    /// The lines of a stretch of memory, in order. A sector that it touches counts as whole.
    pub(crate) fn covering(address: u64, bytes: u64) -> impl Iterator<Item = Self> {
        let last_byte = address.saturating_add(bytes.saturating_sub(1));
        let sectors = address / SECTOR_BYTES..=last_byte / SECTOR_BYTES;
        let lines = (address / LINE_BYTES..=last_byte / LINE_BYTES).take_while(move |_| bytes > 0);
        lines.map(move |line| {
            let touched = (0..4).filter(|sector| sectors.contains(&(4 * line + sector)));
            let touched = Sectors(touched.fold(0, |mask, sector| mask | 1 << sector));
            Self { whole: touched, ..Self::of(line, touched) }
        })
    }

    pub(crate) fn of(line: u64, sectors: Sectors) -> Self {
        Self { line, sectors, whole: sectors, words: 0, turns: 1, arithmetic: Arithmetic::Integer }
    }

    /// Of some bytes within one line.
    #[inline]
    pub(crate) fn of_bytes(address: u64, bytes: u32) -> Self {
        let start = address % LINE_BYTES;
        let sector = SECTOR_BYTES;
        let end = start + u64::from(bytes);
        let between = |first: u64, last: u64| Sectors(((1 << last) - 1) & !((1 << first) - 1));
        Self {
            line: (address / LINE_BYTES) & LINE_MASK,
            sectors: between(start / sector, end.div_ceil(sector)),
            whole: between(start.div_ceil(sector), end / sector),
            ..Self::of(0, Sectors::NONE)
        }
    }
}
