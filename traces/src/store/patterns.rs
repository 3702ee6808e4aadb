//! Numbers the lane patterns of a kernel, so that a chunk can name them.

use std::sync::Arc;

use cyclewarp_isa::{LaneMask, LanePattern};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::wire::{Damage, Wire, check, put, put_small};

/// The first patterns of a kernel. Later ones are written in full wherever they are used, so
/// that an irregular kernel does not fill the memory with them.
#[derive(Default)]
pub(super) struct PatternTable {
    /// As stored. Equal patterns get one number, whichever interner made them.
    stored: IndexSet<Box<[u8]>, FxBuildHasher>,
    by_id: FxHashMap<u64, u32>,
    scratch: Vec<u8>,
}

impl PatternTable {
    const CAPACITY: usize = 16_384;

    /// Writes the pattern's number plus one, or a zero and the pattern.
    #[inline]
    pub(super) fn write_use(&mut self, pattern: &LanePattern, bytes: &mut Vec<u8>) {
        match self.by_id.get(&pattern.id()).copied().or_else(|| self.learn(pattern)) {
            Some(number) => put_small(number + 1, bytes),
            None => {
                put(0_u32, bytes);
                bytes.extend(&self.scratch);
            }
        }
    }

    /// Leaves the pattern's stored form in `scratch`.
    #[cold]
    fn learn(&mut self, pattern: &LanePattern) -> Option<u32> {
        self.scratch.clear();
        put(!pattern.mask().0, &mut self.scratch);
        let mut previous = 0;
        for &offset in pattern.offsets() {
            put(offset.wrapping_sub(std::mem::replace(&mut previous, offset)), &mut self.scratch);
        }
        let number = self.stored.get_index_of(self.scratch.as_slice()).or_else(|| {
            let has_room = self.stored.len() < Self::CAPACITY;
            has_room.then(|| self.stored.insert_full(self.scratch.as_slice().into()).0)
        })? as u32;
        if self.by_id.len() == Self::CAPACITY {
            self.by_id.clear();
        }
        self.by_id.insert(pattern.id(), number);
        Some(number)
    }

    pub(super) fn write(&self, bytes: &mut Vec<u8>) {
        put(self.stored.len(), bytes);
        self.stored.iter().for_each(|pattern| bytes.extend(pattern));
    }
}

/// A [`PatternTable`] that has been read back.
pub(super) struct Patterns(Vec<Arc<LanePattern>>);

impl Patterns {
    pub(super) fn read(wire: &mut Wire<'_>) -> Result<Self, Damage> {
        let count = Wire(wire.0).take::<usize>()?;
        check(count <= PatternTable::CAPACITY, "there are too many patterns")?;
        wire.list(read_pattern).map(Self)
    }

    #[inline]
    pub(super) fn read_use(&self, wire: &mut Wire<'_>) -> Result<Arc<LanePattern>, Damage> {
        match wire.small::<usize>()?.checked_sub(1) {
            Some(number) => self.0.get(number).cloned().ok_or(Damage("a pattern is missing")),
            None => read_pattern(wire),
        }
    }
}

fn read_pattern(wire: &mut Wire<'_>) -> Result<Arc<LanePattern>, Damage> {
    let mask = LaneMask(!wire.take::<u32>()?);
    let mut offsets = vec![0; mask.count() as usize];
    let mut previous = 0_i64;
    for offset in &mut offsets {
        previous = previous.wrapping_add(wire.take()?);
        *offset = previous;
    }
    Ok(Arc::new(LanePattern::new(mask, offsets.into())))
}
