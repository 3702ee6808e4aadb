//! A block's sixteen barriers. The paper does not cover them; the rules are PTX's.

use crate::LANES;

/// The block barrier at which a step arrives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Barrier {
    /// Which of the block's barriers.
    pub id: u8,
    /// The threads that complete it; None for all that have not exited.
    pub threads: Option<u16>,
}

impl Barrier {
    /// Barriers per block.
    pub const COUNT: usize = 16;
}

/// The arrivals at one barrier.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct BarrierState {
    /// Warps that have arrived, with or without waiting.
    pub arrived: u32,
    /// The warps that complete it; None for all that have not exited.
    pub expected: Option<u32>,
    /// Bit n is set while warp n waits here.
    pub waiting: u32,
}

impl BarrierState {
    /// Counts a warp.
    #[inline]
    pub fn arrive(&mut self, warp: u8, barrier: Barrier, waits: bool) {
        self.arrived += 1;
        self.expected = barrier.threads.map(|threads| u32::from(threads).div_ceil(LANES));
        self.waiting |= u32::from(waits) << warp;
    }

    /// If it is complete, starts it afresh and returns the warps to release. `live` are those that
    /// have not exited: an exit can complete a barrier, and none waits for warps that are gone.
    #[inline]
    pub fn complete(&mut self, live: u32) -> Option<u32> {
        let has_enough = self.arrived >= self.expected.unwrap_or(live.count_ones());
        (self.arrived > 0 && (has_enough || live & !self.waiting == 0))
            .then(|| std::mem::take(self).waiting)
    }
}
