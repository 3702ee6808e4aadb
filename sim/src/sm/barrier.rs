//! A block's sixteen barriers. The paper does not cover them; the rules are PTX's.

use cyclewarp_isa::{Barrier, LANES};

#[derive(Clone, Copy, Default)]
pub(super) struct BarrierState {
    /// Warps that have arrived, with or without waiting.
    pub(super) arrived: u32,
    /// The warps that complete it; None for all that have not exited.
    pub(super) expected: Option<u32>,
    /// Bit n is set while warp n waits here.
    pub(super) waiting: u32,
}

impl BarrierState {
    pub(super) fn arrive(&mut self, warp: u8, barrier: Barrier, waits: bool) {
        self.arrived += 1;
        self.expected = barrier.threads.map(|threads| u32::from(threads).div_ceil(LANES));
        self.waiting |= u32::from(waits) << warp;
    }

    /// If it is complete, starts it afresh and returns the warps to release. `live` are those that
    /// have not exited: an exit can complete a barrier, and none waits for warps that are gone.
    pub(super) fn complete(&mut self, live: u32) -> Option<u32> {
        let has_enough = self.arrived >= self.expected.unwrap_or(live.count_ones());
        (self.arrived > 0 && (has_enough || live & !self.waiting == 0))
            .then(|| std::mem::take(self).waiting)
    }
}
