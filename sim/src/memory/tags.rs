//! The tag array that every cache uses: set-associative, sectored, and ordered by last use.

use super::Sectors;
use super::address_map::{Divisor, deal};

/// A line that a fill pushed out with sectors not yet written back.
pub(crate) struct Victim {
    pub(crate) line: u64,
    pub(crate) dirty: Sectors,
}

/// Each set is kept most recent first. An entry is `line << 8 | dirty << 4 | valid`; 0 is empty.
#[derive(Clone, Debug)]
pub(crate) struct Tags {
    entries: Vec<u64>,
    sets: Divisor,
    ways: usize,
    /// This cache sees one line in this many, so that part of the address says nothing about the set.
    stride: Divisor,
    /// A fill evicts one of so many least recently used lines, by this pseudo-random state.
    victims: u32,
    random: u32,
}

const STATE_BITS: u32 = 8;

impl Tags {
    /// A cache of as many whole sets as `lines` allows.
    pub(crate) fn new(lines: u64, ways: u32) -> Self {
        Self::interleaved(lines / u64::from(ways), ways, 1)
    }

    pub(super) fn interleaved(sets: u64, ways: u32, stride: u64) -> Self {
        let ways = ways as usize;
        let entries = vec![0; sets as usize * ways];
        let (sets, stride) = (Divisor::new(sets), Divisor::new(stride));
        Self { entries, sets, ways, stride, victims: 1, random: 1 }
    }

    pub(super) fn entries(&self) -> &[u64] {
        &self.entries
    }

    /// None if these come from a cache of another size.
    pub(super) fn with_entries(&self, entries: &[u64]) -> Option<Self> {
        (entries.len() == self.entries.len()).then(|| Self { entries: entries.into(), ..*self })
    }

    pub(super) fn with_victims(self, victims: u32) -> Self {
        Self { victims: victims.min(self.ways as u32), ..self }
    }

    /// The valid sectors of a line, which becomes the most recently used.
    #[inline]
    pub(crate) fn touch(&mut self, line: u64) -> Sectors {
        let set = self.set_mut(line);
        let Some(way) = find(set, line) else { return Sectors::NONE };
        let entry = set[way];
        promote(set, way, entry);
        Sectors(entry as u8) & Sectors::ALL
    }

    /// The sectors of a line that are valid or dirty, without counting that as a use.
    pub(super) fn known(&self, line: u64) -> Sectors {
        let set = &self.entries[self.first_way(line)..][..self.ways];
        find(set, line).map_or(Sectors::NONE, |way| {
            Sectors(set[way] as u8 | set[way] as u8 >> 4) & Sectors::ALL
        })
    }

    /// Whether it holds the line, without counting that as a use.
    pub(crate) fn holds(&self, line: u64) -> bool {
        find(&self.entries[self.first_way(line)..][..self.ways], line).is_some()
    }

    /// Adds valid and dirty sectors to a line, making room for it if need be.
    #[inline]
    pub(crate) fn fill(&mut self, line: u64, valid: Sectors, dirty: Sectors) -> Option<Victim> {
        let state = u64::from(dirty.0 << 4 | valid.0);
        if state == 0 {
            return None;
        }
        self.random = self.random.wrapping_mul(0x2c92_77b5).wrapping_add(0xac56_4b05);
        let from_oldest = (((self.random >> 16) * self.victims) >> 16) as usize;
        let set = self.set_mut(line);
        if let Some(way) = find(set, line) {
            promote(set, way, set[way] | state);
            return None;
        }
        let last = set.len() - 1;
        let way = if set[last] == 0 { last } else { last - from_oldest };
        let oldest = set[way];
        promote(set, way, line << STATE_BITS | state);
        let dirty = Sectors(oldest as u8 >> 4);
        (!dirty.is_empty()).then_some(Victim { line: oldest >> STATE_BITS, dirty })
    }

    /// Takes the dirty sectors of the line that is this far from the most recent one in `line`'s set.
    #[inline]
    pub(super) fn clean(&mut self, line: u64, age: usize) -> Option<Victim> {
        let entry = self.set_mut(line).get_mut(age)?;
        let dirty = Sectors(*entry as u8 >> 4);
        // A sector that is not valid was written in part, and waits for the rest as long as it can.
        let dirty = dirty & Sectors(*entry as u8);
        *entry &= !u64::from(dirty.0 << 4);
        (!dirty.is_empty()).then_some(Victim { line: *entry >> STATE_BITS, dirty })
    }

    /// Adds a whole line to a cache that is never written.
    pub(crate) fn insert(&mut self, line: u64) {
        self.fill(line, Sectors::ALL, Sectors::NONE);
    }

    /// Asks the host to load the line's set.
    #[inline]
    pub(crate) fn warm(&self, line: u64) {
        crate::host_cache::warm(&self.entries[self.first_way(line)..][..self.ways]);
    }

    pub(crate) fn clear(&mut self) {
        self.entries.fill(0);
    }

    pub(super) fn lines(&self) -> u64 {
        self.entries.len() as u64
    }

    #[inline]
    fn first_way(&self, line: u64) -> usize {
        deal(line / self.stride, self.sets).1 * self.ways
    }

    #[inline]
    fn set_mut(&mut self, line: u64) -> &mut [u64] {
        let first = self.first_way(line);
        &mut self.entries[first..first + self.ways]
    }
}

#[inline]
fn find(set: &[u64], line: u64) -> Option<usize> {
    // An entry of the line has at least one bit of state, so an empty one never matches.
    let (least, states) = (line << STATE_BITS | 1, (1 << STATE_BITS) - 1);
    set.iter().position(|&entry| entry.wrapping_sub(least) < states)
}

#[inline]
fn promote(set: &mut [u64], way: usize, entry: u64) {
    if way > 0 {
        set.copy_within(..way, 1);
    }
    set[0] = entry;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_recently_used_line_leaves_with_its_dirty_sectors() {
        let mut tags = Tags::new(2, 2);
        tags.fill(0, Sectors(0b01), Sectors::NONE);
        tags.fill(7, Sectors::NONE, Sectors(0b100));
        assert_eq!([tags.touch(7), tags.touch(0)], [Sectors::NONE, Sectors(0b01)]);
        let victim = tags.fill(9, Sectors::ALL, Sectors::NONE).unwrap();
        assert_eq!((victim.line, victim.dirty), (7, Sectors(0b100)));
        assert!(tags.holds(0) && !tags.holds(7));
    }
}
