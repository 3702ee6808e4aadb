//! The fastest path: a line that repeats the last line of its pc, except for its first address.
//!
//! Nearly all lines of a large trace are such. One is recognised with one or two comparisons of
//! bytes, without even looking for its end.

use std::sync::Arc;

use cyclewarp_isa::{LaneMask, LanePattern};
use smallvec::SmallVec;

use super::tokens::leading_hex;

/// Longer lines have irregular addresses or register values, and are unlikely to come again.
const LONGEST_LINE: usize = 320;
/// Few instructions start at more places within a cache line than this.
const MOST_PATTERNS: usize = 32;

/// The line that an instruction had last time.
#[derive(Default)]
pub(super) struct LastLine {
    /// With its line feed, and without the digits of its first address. Empty if there is none.
    text: Vec<u8>,
    mask: LaneMask,
    /// Where in `text` those digits were.
    gap: usize,
    /// The pattern that the line stands for, by its first address's distance from the base.
    /// Empty for a line without addresses.
    patterns: SmallVec<[(u8, Arc<LanePattern>); 1]>,
}

/// A line that was recognised.
pub(super) struct Repeat<'a> {
    /// Its bytes, line feed included.
    pub(super) length: usize,
    pub(super) mask: LaneMask,
    pub(super) access: Option<(u64, &'a Arc<LanePattern>)>,
}

impl LastLine {
    /// The line at the start of `text`, if it is this one again.
    #[inline]
    pub(super) fn recognise(&self, text: &[u8]) -> Option<Repeat<'_>> {
        let mask = self.mask;
        if self.patterns.is_empty() {
            let is_same = !self.text.is_empty() && text.starts_with(&self.text);
            return is_same.then_some(Repeat { length: self.text.len(), mask, access: None });
        }
        let (before, after) = self.text.split_at(self.gap);
        let (address, rest) = leading_hex(text.strip_prefix(before)?)?;
        let length = text.len() - rest.strip_prefix(after)?.len();
        let base = LanePattern::base_of(address);
        let (_, pattern) = self.patterns.iter().find(|(own, _)| *own == (address - base) as u8)?;
        Some(Repeat { length, mask, access: Some((base, pattern)) })
    }

    /// Remembers a line that has no addresses.
    pub(super) fn set(&mut self, line: &[u8], mask: LaneMask) {
        self.text.clear();
        if is_worth_keeping(line) {
            self.text.extend_from_slice(line);
            self.mask = mask;
        }
    }

    /// Remembers a line whose addresses all move with the one whose digits start at `gap`.
    pub(super) fn set_with_address(&mut self, line: &[u8], gap: usize, pattern: &Arc<LanePattern>) {
        let (before, digits) = line.split_at(gap);
        let Some((address, after)) = leading_hex(digits).filter(|_| is_worth_keeping(line)) else {
            return;
        };
        let is_same = !self.patterns.is_empty() && self.text.split_at(self.gap) == (before, after);
        if !is_same || self.patterns.len() == MOST_PATTERNS {
            self.text.clear();
            self.text.extend_from_slice(before);
            self.text.extend_from_slice(after);
            (self.mask, self.gap) = (pattern.mask(), gap);
            self.patterns.clear();
        }
        let distance = (address - LanePattern::base_of(address)) as u8;
        if self.patterns.iter().all(|&(own, _)| own != distance) {
            self.patterns.push((distance, Arc::clone(pattern)));
        }
    }
}

fn is_worth_keeping(line: &[u8]) -> bool {
    line.len() <= LONGEST_LINE && line.ends_with(b"\n")
}
