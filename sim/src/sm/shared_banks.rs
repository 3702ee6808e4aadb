//! Shared-memory bank conflicts. A bank is four bytes wide and serves one word per pass.

use cyclewarp_isa::{LANES, LanePattern};
use smallvec::SmallVec;

/// The lanes that give the rows of one `LDSM` matrix.
const LANES_PER_MATRIX: usize = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Passes {
    pub(super) total: u16,
    /// Those beyond the fewest that could move the same words.
    pub(super) conflicts: u16,
}

impl std::iter::Sum for Passes {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |sum, part| Self {
            total: sum.total + part.total,
            conflicts: sum.conflicts + part.conflicts,
        })
    }
}

/// A pass carries a word for each of 32 lanes, so 8-byte accesses go by half-warps and 16-byte ones
/// by quarters. Twice as many lanes go together if they read in pairs: each the same as the lane
/// next to it, or each the same as the lane two away. Nsight Compute's wavefronts per pc agree.
pub(super) fn passes(pattern: &LanePattern, bytes: u8, banks: u32, is_atomic: bool) -> Passes {
    by_groups(pattern, bytes, banks, (is_atomic, !is_atomic))
}

/// L1's data lies in the same banks, but its lanes do not pair up (measured: gb-strides).
pub(super) fn l1_passes(pattern: &LanePattern, bytes: u8, banks: u32) -> Passes {
    by_groups(pattern, bytes, banks, (false, false))
}

fn by_groups(
    pattern: &LanePattern,
    bytes: u8,
    banks: u32,
    (is_atomic, may_pair): (bool, bool),
) -> Passes {
    let mut by_lane = [None; LANES as usize];
    for (lane, &offset) in pattern.mask().lanes().zip(pattern.offsets()) {
        by_lane[lane as usize] = Some(offset);
    }
    let pair_up = |distance: usize| {
        (0..by_lane.len())
            .all(|lane| by_lane[lane].zip(by_lane[lane ^ distance]).is_none_or(|(a, b)| a == b))
    };
    let words = usize::from(bytes.div_ceil(4));
    let groups = if may_pair && (pair_up(1) || pair_up(2)) { words.div_ceil(2) } else { words };
    let of_group = |group: &[Option<i64>]| {
        let offsets: SmallVec<[i64; 32]> = group.iter().flatten().copied().collect();
        group_passes(&offsets, bytes, banks, is_atomic)
    };
    by_lane.chunks(by_lane.len() / groups).map(of_group).sum()
}

/// The most words on one bank. Lanes that read or write the same word share it, but atomics take turns.
pub(super) fn group_passes(offsets: &[i64], bytes: u8, banks: u32, is_atomic: bool) -> Passes {
    let words_of = |offset: i64| {
        let (first, count) =
            (offset.div_euclid(4), (offset.rem_euclid(4) + i64::from(bytes) + 3) / 4);
        first..first + count
    };
    let mut words: SmallVec<[i64; 128]> = offsets.iter().copied().flat_map(words_of).collect();
    if !is_atomic {
        words.sort_unstable();
        words.dedup();
    }
    let mut load = [0_u16; 32];
    words.iter().for_each(|word| load[(word & i64::from(banks - 1)) as usize] += 1);
    let total = load.into_iter().max().unwrap_or(0);
    Passes { total, conflicts: total - words.len().div_ceil(banks as usize) as u16 }
}

/// `LDSM` and `STSM` move one 8x8 matrix after another.
pub(super) fn matrix_passes(pattern: &LanePattern, matrices: u8, banks: u32) -> Passes {
    let each = pattern.offsets().chunks(LANES_PER_MATRIX).take(matrices.into());
    each.map(|rows| group_passes(rows, 16, banks, false)).sum()
}
