//! A warp's values. Everything is a row of 32 words, so that one loop serves all operands:
//! a predicate holds 0 or 1 in each lane, and a uniform register or a constant the same in all.

use std::ops::{Deref, DerefMut};

pub(crate) const LANES: usize = cyclewarp_isa::LANES as usize;
pub(crate) const ALL_LANES: u32 = u32::MAX;

/// One word for each lane.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(align(32))]
pub(crate) struct Row(pub(crate) [u32; LANES]);

impl Row {
    #[inline(always)]
    pub(crate) fn splat(value: u32) -> Self {
        Self([value; LANES])
    }

    #[inline(always)]
    pub(crate) fn from_fn(mut value: impl FnMut(usize) -> u32) -> Self {
        let mut row = Self::default();
        for lane in 0..LANES {
            row[lane] = value(lane);
        }
        row
    }

    /// The lanes in which a predicate holds.
    #[inline(always)]
    pub(crate) fn ballot(&self) -> u32 {
        let mut mask = 0;
        for lane in 0..LANES {
            mask |= (self[lane] & 1) << lane;
        }
        mask
    }

    /// The transpose of an 8 by 8 matrix of halves, of which each four lanes hold a row.
    #[inline]
    pub(crate) fn transposed(&self) -> Self {
        let element =
            |row: usize, column: usize| self[4 * row + column / 2] >> (column % 2 * 16) & 0xffff;
        Self::from_fn(|lane| {
            element(lane % 4 * 2, lane / 4) | element(lane % 4 * 2 + 1, lane / 4) << 16
        })
    }

    /// The value in the lowest lane of a mask that is not empty.
    #[inline(always)]
    pub(crate) fn first(&self, mask: u32) -> u32 {
        self[mask.trailing_zeros() as usize % LANES]
    }
}

impl Deref for Row {
    type Target = [u32; LANES];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Row {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

/// The lanes of a mask, lowest first.
#[inline(always)]
pub(crate) fn lanes_of(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then_some(mask.trailing_zeros() as usize % LANES);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

#[inline(always)]
pub(crate) fn join(low: u32, high: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

#[inline(always)]
pub(crate) fn split(value: u64) -> [u32; 2] {
    [value as u32, (value >> 32) as u32]
}

/// Which row: one of the warp's own, or one in the launch's pool of constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Slot(u32);

impl Slot {
    const POOLED: u32 = 1 << 31;
    /// Takes what is written to `RZ` and `PT`.
    pub(crate) const SINK: Self = Self(0);
    /// Rows from 1 to this carry values between the actions of one instruction.
    pub(crate) const TEMPORARIES: usize = 5;
    pub(crate) const ZERO: Self = Self::pooled(0);
    pub(crate) const TRUE: Self = Self::pooled(1);

    pub(crate) const fn own(index: usize) -> Self {
        Self(index as u32)
    }

    pub(crate) const fn pooled(index: usize) -> Self {
        Self(index as u32 | Self::POOLED)
    }

    #[inline(always)]
    pub(crate) fn is_pooled(self) -> bool {
        self.0 & Self::POOLED != 0
    }

    #[inline(always)]
    pub(crate) fn index(self) -> usize {
        (self.0 & !Self::POOLED) as usize
    }
}

/// Where a warp keeps each of its own slots. Only those that the slice uses get a row: the others
/// share the sink's, which spares a matrix product its accumulators.
pub(crate) struct RowMap {
    rows: [u16; Self::PLACES],
    count: u16,
}

impl RowMap {
    /// More than all registers, predicates and temporaries together.
    const PLACES: usize = 512;

    pub(crate) fn new(used: impl IntoIterator<Item = Slot>) -> Self {
        let mut map = Self { rows: [0; Self::PLACES], count: 1 };
        let temporaries = (1..=Slot::TEMPORARIES).map(Slot::own);
        for slot in temporaries.chain(used).filter(|&slot| !slot.is_pooled() && slot != Slot::SINK)
        {
            if map.rows[slot.index()] == 0 {
                map.rows[slot.index()] = map.count;
                map.count += 1;
            }
        }
        map
    }

    /// A new warp's rows.
    pub(crate) fn zeroed(&self) -> Box<[Row]> {
        vec![Row::default(); self.count.into()].into()
    }

    #[inline(always)]
    fn row_of(&self, slot: Slot) -> usize {
        self.rows[slot.index() % Self::PLACES].into()
    }
}

pub(crate) struct Registers<'a> {
    pub(crate) own: &'a mut [Row],
    pub(crate) map: &'a RowMap,
    pub(crate) pool: &'a [Row],
}

impl Registers<'_> {
    #[inline(always)]
    pub(crate) fn get(&self, slot: Slot) -> &Row {
        if slot.is_pooled() { &self.pool[slot.index()] } else { &self.own[self.map.row_of(slot)] }
    }

    #[inline(always)]
    pub(crate) fn set(&mut self, slot: Slot, values: &Row, mask: u32) {
        let row = &mut self.own[self.map.row_of(slot)];
        if mask == ALL_LANES {
            *row = *values;
        } else {
            for lane in 0..LANES {
                let chosen = (mask >> lane & 1).wrapping_neg();
                row[lane] ^= (row[lane] ^ values[lane]) & chosen;
            }
        }
    }
}
