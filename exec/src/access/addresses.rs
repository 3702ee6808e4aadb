//! The addresses of one access, and their pattern for the record.

use std::cell::RefCell;

use cyclewarp_isa::{Chunk, LaneMask, PatternInterner};

use crate::op::Pointer;
use crate::registers::{ALL_LANES, LANES, Registers, join, lanes_of};

thread_local! {
    /// Warps that share a pattern let the model work out its coalescing once.
    static PATTERNS: RefCell<PatternInterner> = RefCell::default();
}

pub(super) struct Addresses {
    /// A lane that is off has the first active lane's, so loops need no mask.
    pub(super) of_lane: [u64; LANES],
    pub(super) mask: u32,
}

impl Addresses {
    #[inline(always)]
    pub(super) fn of(pointer: &Pointer, registers: &Registers<'_>, mask: u32) -> Self {
        let Pointer { base, shift, uniform, offset, is_wide } = *pointer;
        let (low, high) = (registers.get(base[0]), registers.get(base[1]));
        let common = join(registers.get(uniform[0])[0], registers.get(uniform[1])[0])
            .wrapping_add_signed(offset);
        let kept = if is_wide { u64::MAX } else { u32::MAX.into() };
        let mut of_lane = [0; LANES];
        for lane in 0..LANES {
            of_lane[lane] = (join(low[lane], high[lane]) << shift).wrapping_add(common) & kept;
        }
        if mask != ALL_LANES {
            let first = of_lane[mask.trailing_zeros() as usize % LANES];
            for (lane, address) in of_lane.iter_mut().enumerate() {
                *address = if mask >> lane & 1 == 1 { *address } else { first };
            }
        }
        Self { of_lane, mask }
    }

    /// The lowest address, and the bytes from there to the end of the highest access. An error if
    /// one is not a multiple of its size, as on the hardware.
    #[inline(always)]
    pub(super) fn span(&self, bytes: u8) -> Result<(u64, u64), String> {
        // Signed, because AVX2 compares only that way. No valid address has its top bit set.
        let (mut low, mut high, mut bits) = (i64::MAX, i64::MIN, 0);
        for &address in &self.of_lane {
            (low, high, bits) = (low.min(address as i64), high.max(address as i64), bits | address);
        }
        if bits & u64::from(bytes - 1) != 0 {
            return Err(self.misaligned(bytes));
        }
        Ok((low as u64, high.abs_diff(low).saturating_add(bytes.into())))
    }

    #[cold]
    fn misaligned(&self, bytes: u8) -> String {
        let lane =
            lanes_of(self.mask).find(|&lane| !self.of_lane[lane].is_multiple_of(bytes.into()));
        let lane = lane.expect("one is misaligned");
        format!(
            "lane {lane} accesses {bytes} bytes at {:#x}, which is misaligned",
            self.of_lane[lane]
        )
    }

    /// Gives the chunk's last step these addresses, for the lanes of `mask`.
    #[inline]
    pub(super) fn record(&self, mask: u32, chunk: &mut Chunk) {
        let mut packed;
        let mut active = &self.of_lane[..];
        if mask != ALL_LANES {
            packed = [0; LANES];
            packed.iter_mut().zip(lanes_of(mask)).for_each(|(to, lane)| *to = self.of_lane[lane]);
            active = &packed[..mask.count_ones() as usize];
        }
        let (base, pattern) =
            PATTERNS.with_borrow_mut(|known| known.intern(LaneMask(mask), active));
        chunk.push_access(base, &pattern);
    }
}
