//! The addresses of one access.

use crate::op::Pointer;
use crate::registers::{ALL_LANES, LANES, Registers, Row, join, lanes_of, split};

/// An address and a length.
pub(super) type Span = (u64, u64);

/// Their low and high words are kept apart, so that a vector holds eight lanes. A lane that is off
/// has the first active lane's address, so loops need no mask.
pub(super) struct Addresses {
    pub(super) low: Row,
    high: Row,
    pub(super) mask: u32,
}

impl Addresses {
    #[inline(always)]
    pub(super) fn of(pointer: &Pointer, registers: &Registers<'_>, mask: u32) -> Self {
        let Pointer { base, shift, uniform, offset, is_wide } = *pointer;
        let (base_low, base_high) = (registers.get(base[0]), registers.get(base[1]));
        let common = join(registers.get(uniform[0])[0], registers.get(uniform[1])[0]);
        let [common_low, common_high] = split(common.wrapping_add_signed(offset));
        let mut low = Row::from_fn(|lane| (base_low[lane] << shift).wrapping_add(common_low));
        let mut high = Row::default();
        if is_wide {
            high = Row::from_fn(|lane| {
                base_high[lane]
                    .wrapping_add(common_high)
                    .wrapping_add((low[lane] < common_low).into())
            });
        }
        if mask != ALL_LANES {
            let filled = |row: &Row| {
                Row::from_fn(|lane| if mask >> lane & 1 == 1 { row[lane] } else { row.first(mask) })
            };
            (low, high) = (filled(&low), filled(&high));
        }
        Self { low, high, mask }
    }

    #[inline(always)]
    pub(super) fn of_lane(&self, lane: usize) -> u64 {
        join(self.low[lane], self.high[lane])
    }

    /// Whether they differ only in their low words, as nearly all do.
    #[inline(always)]
    pub(super) fn are_near(&self) -> bool {
        (0..LANES).fold(0, |bits, lane| bits | self.high[lane] ^ self.high[0]) == 0
    }

    /// The lowest address and the bytes from there to the end of the highest access, if they are
    /// near. An error if one is not a multiple of its size, as on the hardware.
    #[inline(always)]
    pub(super) fn span(&self, bytes: u8) -> Result<Option<Span>, String> {
        let (mut least, mut most, mut bits) = (u32::MAX, 0, 0);
        for &low in self.low.iter() {
            (least, most, bits) = (least.min(low), most.max(low), bits | low);
        }
        if bits & u32::from(bytes - 1) != 0 {
            return Err(self.misaligned(bytes));
        }
        Ok(self
            .are_near()
            .then_some((join(least, self.high[0]), u64::from(most - least) + u64::from(bytes))))
    }

    #[cold]
    fn misaligned(&self, bytes: u8) -> String {
        let lane = lanes_of(self.mask).find(|&lane| !self.low[lane].is_multiple_of(bytes.into()));
        let lane = lane.expect("one is misaligned");
        format!(
            "lane {lane} accesses {bytes} bytes at {:#x}, which is misaligned",
            self.of_lane(lane)
        )
    }
}
