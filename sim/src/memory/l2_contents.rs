//! What L2 holds. It outlives a launch.

use cyclewarp_configs::{GpuConfig, LINE_BYTES, SECTOR_BYTES};

use super::address_map::AddressMap;
use super::{Sectors, Tags};

#[derive(Clone, Debug)]
pub(crate) struct L2Contents {
    map: AddressMap,
    slices: Vec<Tags>,
}

impl L2Contents {
    pub(crate) fn new(config: &GpuConfig) -> Self {
        let map = AddressMap::new(config);
        let slice = |_| Tags::interleaved(config.l2.sets(), config.l2.ways, map.slice_stride());
        Self { map, slices: (0..config.l2.slices).map(slice).collect() }
    }

    /// Enters a host copy into the lines' home slices. It takes no time, and neither it nor what
    /// it evicts is ever written back.
    pub(crate) fn preload(&mut self, address: u64, bytes: u64) {
        let Some(last_byte) = bytes.checked_sub(1).map(|length| address.saturating_add(length))
        else {
            return;
        };
        let sectors = address / SECTOR_BYTES..=last_byte / SECTOR_BYTES;
        let last = last_byte / LINE_BYTES;
        // The start of a copy much larger than L2 would only be evicted by its end.
        let capacity: u64 = self.slices.iter().map(Tags::lines).sum();
        for line in (address / LINE_BYTES).max(last.saturating_sub(2 * capacity))..=last {
            let copied = (0..4).filter(|sector| sectors.contains(&(4 * line + sector)));
            let valid = Sectors(copied.fold(0, |mask, sector| mask | 1 << sector));
            self.slices[self.map.slice_of(line, self.map.home_of(line).0)].fill(
                line,
                valid,
                Sectors::NONE,
            );
        }
    }

    pub(crate) fn entries(&self) -> Vec<Vec<u64>> {
        self.slices.iter().map(|tags| tags.entries().into()).collect()
    }

    /// None if these come from an L2 of another shape.
    pub(crate) fn with_entries(&self, entries: &[Vec<u64>]) -> Option<Self> {
        let slices = self.slices.iter().zip(entries).map(|(tags, own)| tags.with_entries(own));
        let slices =
            slices.collect::<Option<_>>().filter(|_| entries.len() == self.slices.len())?;
        Some(Self { map: self.map, slices })
    }

    pub(super) fn slices_mut(&mut self) -> impl Iterator<Item = &mut Tags> {
        self.slices.iter_mut()
    }
}

#[cfg(test)]
mod tests {
    use cyclewarp_configs::Resolved;

    use super::*;

    #[test]
    fn every_set_of_every_slice_is_reachable() {
        let overrides = ["dram.channels=8", "l2.slices=16", "l2.ways=1", "l2.size=2MiB"];
        let config = Resolved::load("a40", &overrides).unwrap();
        assert_eq!(config.config().l2.sets(), 1024);
        let mut l2 = L2Contents::new(config.config());
        l2.preload(1 << 40, 2 << 20);
        // With one way, a copy as large as L2 can only stay whole if it uses every set.
        let mut lines = (1 << 33)..(1 << 33) + 16 * 1024;
        assert!(lines.all(|line| l2.slices[l2.map.slice_of(line, 0)].holds(line)));
    }
}
