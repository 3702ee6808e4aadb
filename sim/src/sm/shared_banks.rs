//! Shared-memory bank conflicts. A bank is four bytes wide and serves one word per pass.

use cyclewarp_isa::LanePattern;
use smallvec::SmallVec;

/// The lanes that give the rows of one `LDSM` matrix.
const LANES_PER_MATRIX: usize = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Passes {
    pub(super) total: u16,
    /// Those beyond the fewest that could move the same words.
    pub(super) conflicts: u16,
}

/// The most words on one bank. Lanes that read or write the same word share it, but atomics take turns.
pub(super) fn passes(offsets: &[i64], bytes: u8, banks: u32, is_atomic: bool) -> Passes {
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
    each.map(|rows| passes(rows, 16, banks, false)).fold(Passes::default(), |sum, matrix| Passes {
        total: sum.total + matrix.total,
        conflicts: sum.conflicts + matrix.conflicts,
    })
}
