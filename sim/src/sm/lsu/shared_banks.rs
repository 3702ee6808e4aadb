//! Shared-memory bank conflicts. A bank is four bytes wide and serves one word per wavefront.

use cyclewarp_isa::{LANES, LanePattern};
use smallvec::SmallVec;

/// The lanes that give the rows of one `LDSM` matrix.
const LANES_PER_MATRIX: usize = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Wavefronts {
    pub(crate) total: u16,
    /// The wavefronts beyond the fewest that could move the same words.
    pub(crate) conflicts: u16,
}

impl std::iter::Sum for Wavefronts {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |sum, part| Self {
            total: sum.total + part.total,
            conflicts: sum.conflicts + part.conflicts,
        })
    }
}

/// A wavefront carries a word for each of 32 lanes, so 8-byte accesses go by half-warps and 16-byte ones
/// by quarters. Twice as many lanes go together if they read in pairs: each the same as the lane
/// next to it, or each the same as the lane two away. Nsight Compute's wavefronts per pc agree.
pub(crate) fn wavefronts(
    pattern: &LanePattern,
    bytes: u8,
    banks: u32,
    is_atomic: bool,
) -> Wavefronts {
    by_groups(
        pattern,
        bytes,
        banks,
        if is_atomic { Sharing::Never } else { Sharing::WordsAndPairs },
    )
}

/// L1's data lies in the same banks, but its lanes do not pair up (measured: gb-strides).
pub(crate) fn l1_wavefronts(pattern: &LanePattern, bytes: u8, banks: u32) -> Wavefronts {
    by_groups(pattern, bytes, banks, Sharing::Words)
}

/// What lanes with the same address have in common.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sharing {
    /// Atomics take turns.
    Never,
    /// One access to a bank serves them all.
    Words,
    /// Pairs of them also take the place of one lane in a wavefront.
    WordsAndPairs,
}

fn by_groups(pattern: &LanePattern, bytes: u8, banks: u32, sharing: Sharing) -> Wavefronts {
    if bytes <= 4 {
        return group_wavefronts(pattern.offsets(), bytes, banks, sharing == Sharing::Never);
    }
    let may_pair = sharing == Sharing::WordsAndPairs;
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
        group_wavefronts(&offsets, bytes, banks, sharing == Sharing::Never)
    };
    by_lane.chunks(by_lane.len() / groups).map(of_group).sum()
}

/// The most words on one bank. Lanes that read or write the same word share it, but atomics take turns.
pub(crate) fn group_wavefronts(
    offsets: &[i64],
    bytes: u8,
    banks: u32,
    is_atomic: bool,
) -> Wavefronts {
    let bank_of = |word: i64| (word & i64::from(banks - 1)) as usize % 32;
    let (mut load, mut count) = ([0_u16; 32], 0_u32);
    // A bank's first word, and the distinct words that came to a bank after its first.
    let (mut first, mut others) = ([0_i64; 32], SmallVec::<[i64; 64]>::new());
    for &offset in offsets {
        for word in offset >> 2..(offset + i64::from(bytes) + 3) >> 2 {
            let bank = bank_of(word);
            match load[bank] {
                _ if is_atomic => {}
                0 => first[bank] = word,
                words if first[bank] == word || words > 1 && others.contains(&word) => continue,
                _ => others.push(word),
            }
            load[bank] += 1;
            count += 1;
        }
    }
    let total = load.into_iter().max().unwrap_or(0);
    Wavefronts { total, conflicts: total - count.div_ceil(banks) as u16 }
}

/// `LDSM` and `STSM` move one 8x8 matrix after another.
pub(crate) fn matrix_wavefronts(pattern: &LanePattern, matrices: u8, banks: u32) -> Wavefronts {
    let each = pattern.offsets().chunks(LANES_PER_MATRIX).take(matrices.into());
    each.map(|rows| group_wavefronts(rows, 16, banks, false)).sum()
}
