//! Sets of the warps of one sub-core, in one word.

use std::ops::{BitAnd, BitOr, Sub};

use crate::ids::WarpSlot;

/// The positions of the set bits, lowest first.
#[inline]
pub fn ones(mut bits: u64) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}

/// Some of a sub-core's warps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct WarpSet(u64);

impl WarpSet {
    /// Adds a warp.
    #[inline]
    pub fn insert(&mut self, warp: WarpSlot) {
        self.0 |= 1 << warp.0;
    }

    /// Takes a warp out.
    #[inline]
    pub fn remove(&mut self, warp: WarpSlot) {
        self.0 &= !(1 << warp.0);
    }

    /// Adds a warp or takes it out.
    #[inline]
    pub fn set(&mut self, warp: WarpSlot, is_member: bool) {
        self.0 = self.0 & !(1 << warp.0) | u64::from(is_member) << warp.0;
    }

    /// The set if the condition holds, and else the empty set; without a branch on the host.
    #[inline]
    pub fn only_if(self, condition: bool) -> Self {
        std::hint::select_unpredictable(condition, self, Self(0))
    }

    /// Whether the warp is in the set.
    #[inline]
    pub fn contains(self, warp: WarpSlot) -> bool {
        self.0 >> warp.0 & 1 == 1
    }

    /// Whether the set has no warp.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The number of warps in the set.
    #[inline]
    pub fn len(self) -> u32 {
        self.0.count_ones()
    }

    /// The set's warp, if it has exactly one.
    #[inline]
    pub fn sole_member(self) -> Option<WarpSlot> {
        self.0.is_power_of_two().then(|| WarpSlot(self.0.trailing_zeros() as u8))
    }

    /// The warps, by rising slot.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = WarpSlot> + Clone {
        ones(self.0).map(|slot| WarpSlot(slot as u8))
    }
}

impl FromIterator<WarpSlot> for WarpSet {
    fn from_iter<I: IntoIterator<Item = WarpSlot>>(warps: I) -> Self {
        Self(warps.into_iter().fold(0, |bits, warp| bits | 1 << warp.0))
    }
}

impl BitOr for WarpSet {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for WarpSet {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Sub for WarpSet {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}
