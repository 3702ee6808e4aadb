//! The sectors of an L2 slice that have been written in part. One becomes valid with its last word.

use rustc_hash::FxHashMap;

use super::sectors::Sectors;

/// The written words of each line that has such a sector.
#[derive(Default)]
pub(super) struct PartialWrites(FxHashMap<u64, u32>);

impl PartialWrites {
    /// Adds a store that covers a sector in part, and gives the sectors that are whole now.
    pub(super) fn add(&mut self, line: u64, words: u32) -> Sectors {
        let written = self.0.entry(line).or_default();
        *written |= words;
        let whole = Sectors::filled_by(*written);
        if written.count_ones() == 8 * whole.count() {
            self.0.remove(&line);
        }
        whole
    }

    /// The line has left the slice.
    #[inline]
    pub(super) fn forget(&mut self, line: u64) {
        if !self.0.is_empty() {
            self.0.remove(&line);
        }
    }
}
