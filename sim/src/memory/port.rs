//! A link of limited bandwidth that serves its messages in order.

use cyclewarp_configs::{Bytes, Frequency, SECTOR_BYTES};

use crate::Cycle;
use crate::time::Fine;

#[derive(Clone, Copy)]
pub(super) struct Port {
    per_sector: Fine,
    free_at: Fine,
}

impl Port {
    /// A port that moves `bandwidth` in each cycle of `clock`.
    pub(super) fn new(bandwidth: Bytes, clock: Frequency, core: Frequency) -> Self {
        Self {
            per_sector: Fine::cycles_of(SECTOR_BYTES, bandwidth.0, clock, core),
            free_at: Fine::default(),
        }
    }

    /// Takes a message behind all earlier ones, and returns the cycle in which it starts to move.
    /// An idle port adds no delay: the time of a transfer is part of the configured latencies.
    #[inline]
    pub(super) fn pass(&mut self, now: Cycle, sectors: u32) -> Cycle {
        self.occupy(now, self.time_for(sectors))
    }

    #[inline]
    pub(super) fn occupy(&mut self, now: Cycle, span: Fine) -> Cycle {
        let start = self.free_at.max(now.into());
        self.free_at = start + span;
        start.floor()
    }

    #[inline]
    pub(super) fn time_for(&self, sectors: u32) -> Fine {
        self.per_sector.times(sectors)
    }

    /// The first cycle in which another message can start.
    #[inline]
    pub(super) fn free_at(&self) -> Cycle {
        self.free_at.floor()
    }
}
