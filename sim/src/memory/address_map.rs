//! Which partition, slice, channel, bank and row an address belongs to.
//!
//! NVIDIA's hashes are not public. Ours is exactly even for any number of targets, so that no
//! slice or channel is a bottleneck that the hardware does not have.

use cyclewarp_configs::{GpuConfig, LINE_BYTES};
/// A number that is divided by often. It does that with multiplications, which are faster.
pub(super) use strength_reduce::StrengthReducedU64 as Divisor;

/// A line's home partition is constant over 4 KiB (measured: nvl-latency).
const LINES_PER_PAGE: u64 = 4096 / LINE_BYTES;

/// Deals `item` to one of `targets`. Returns its number within that target, and the target.
///
/// Each aligned group of `targets` items goes to every target once, rotated by a hash of the
/// group's number, so that strides spread too.
#[inline]
pub(super) fn deal(item: u64, targets: Divisor) -> (u64, usize) {
    let (group, place) = Divisor::div_rem(item, targets);
    rotate(group, place, targets.get())
}

#[inline]
fn rotate(group: u64, place: u64, targets: u64) -> (u64, usize) {
    let mixed = group.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let hash = (mixed ^ mixed >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93) >> 32;
    let target = place + ((hash * targets) >> 32);
    (group, if target >= targets { target - targets } else { target } as usize)
}

/// Where a line lies in DRAM.
pub(super) struct DramPlace {
    pub(super) channel: usize,
    pub(super) bank: u8,
    pub(super) row: u64,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct AddressMap {
    partitions: usize,
    slices_per_partition: Divisor,
    channels_per_partition: Divisor,
    lines_per_interleave: Divisor,
    lines_per_row: Divisor,
    banks: Divisor,
}

impl AddressMap {
    pub(super) fn new(GpuConfig { l2, dram, .. }: &GpuConfig) -> Self {
        Self {
            partitions: l2.partitions as usize,
            slices_per_partition: Divisor::new((l2.slices / l2.partitions).into()),
            channels_per_partition: Divisor::new((dram.channels / l2.partitions).into()),
            lines_per_interleave: Divisor::new(dram.interleave.0 / LINE_BYTES),
            lines_per_row: Divisor::new(dram.row.0 / LINE_BYTES),
            banks: Divisor::new(dram.banks.into()),
        }
    }

    pub(super) fn partition_of_gpc(&self, gpc: usize) -> usize {
        gpc % self.partitions
    }

    #[inline]
    pub(super) fn partition_of_slice(&self, slice: usize) -> usize {
        usize::from(slice as u64 >= self.slices_per_partition.get())
    }

    /// The partition whose DRAM holds the line, and the line's number there.
    #[inline]
    pub(super) fn home_of(&self, line: u64) -> (usize, u64) {
        if self.partitions == 1 {
            return (0, line);
        }
        let page = line / LINES_PER_PAGE;
        let (page, partition) = rotate(page / 2, page % 2, 2);
        (partition, page * LINES_PER_PAGE + line % LINES_PER_PAGE)
    }

    /// The slice that caches the line for one partition.
    #[inline]
    pub(super) fn slice_of(&self, line: u64, partition: usize) -> usize {
        partition * self.slices_per_partition.get() as usize
            + deal(line, self.slices_per_partition).1
    }

    /// A slice sees one line in this many.
    pub(super) fn slice_stride(&self) -> u64 {
        self.slices_per_partition.get()
    }

    pub(super) fn dram_place(&self, line: u64) -> DramPlace {
        let (partition, line) = self.home_of(line);
        let (piece, within) = Divisor::div_rem(line, self.lines_per_interleave);
        let (piece, channel) = deal(piece, self.channels_per_partition);
        let line = piece * self.lines_per_interleave.get() + within;
        let (row, bank) = deal(line / self.lines_per_row, self.banks);
        DramPlace {
            channel: partition * self.channels_per_partition.get() as usize + channel,
            bank: bank as u8,
            row,
        }
    }
}

#[cfg(test)]
mod tests {
    use cyclewarp_configs::Resolved;

    use super::*;

    fn imbalance(targets: usize, target_of: impl Fn(u64) -> usize) -> f64 {
        let mut loads = vec![0; targets];
        (0..2000 * targets as u64).for_each(|item| loads[target_of(item)] += 1);
        f64::from(loads.into_iter().max().unwrap()) / 2000.0
    }

    #[test]
    fn any_number_of_channels_shares_a_stream_evenly() {
        for (gpu, channels) in [("a40", 3), ("a40", 10), ("a40", 80), ("h100-nvl", 94)] {
            let config = Resolved::load(gpu, &[format!("dram.channels={channels}")]).unwrap();
            let map = AddressMap::new(config.config());
            let worst = imbalance(channels, |line| map.dram_place((0x7f00 << 24) + line).channel);
            assert!(worst < 1.01, "{channels} channels: {worst}");
        }
    }

    #[test]
    fn strides_spread_over_any_number_of_slices() {
        for slices in [36, 40, 44, 48, 64] {
            for stride in [1, 2, 32, 48, 64, 1024, 1 << 20] {
                let worst =
                    imbalance(slices, |item| deal(item * stride, Divisor::new(slices as u64)).1);
                assert!(worst < 1.12, "{slices} slices, stride {stride}: {worst}");
            }
        }
    }
}
