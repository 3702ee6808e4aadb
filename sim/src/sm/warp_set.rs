//! Sets of the warps of one sub-core.

use std::ops::{BitOr, Sub};

use crate::bits::ones;

/// Bit n stands for the warp with index n.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct WarpSet(u64);

impl WarpSet {
    #[inline]
    pub(super) fn insert(&mut self, warp: u8) {
        self.0 |= 1 << warp;
    }

    #[inline]
    pub(super) fn remove(&mut self, warp: u8) {
        self.0 &= !(1 << warp);
    }

    #[inline]
    pub(super) fn set(&mut self, warp: u8, is_member: bool) {
        self.0 = self.0 & !(1 << warp) | u64::from(is_member) << warp;
    }

    /// Itself or the empty set, without a branch for the host to mispredict.
    #[inline]
    pub(super) fn only_if(self, condition: bool) -> Self {
        std::hint::select_unpredictable(condition, self, Self(0))
    }

    #[inline]
    pub(super) fn contains(self, warp: u8) -> bool {
        self.0 >> warp & 1 == 1
    }

    #[inline]
    pub(super) fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline]
    pub(super) fn len(self) -> u32 {
        self.0.count_ones()
    }

    /// Its members, lowest index first.
    #[inline]
    pub(super) fn iter(self) -> impl Iterator<Item = u8> {
        ones(self.0).map(|warp| warp as u8)
    }
}

impl BitOr for WarpSet {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl Sub for WarpSet {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}
