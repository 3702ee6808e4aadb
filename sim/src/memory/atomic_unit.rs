//! The atomic unit of an L2 slice: how long an update holds the slice.

use cyclewarp_configs::GpuConfig;
use cyclewarp_isa::Arithmetic;

use super::message::Request;
use crate::engine::time::Fine;

pub(super) struct AtomicUnit {
    per_word: Fine,
    /// For each lane that has to wait for the one before it.
    integer_turn: Fine,
    float_turn: Fine,
    double_turn: Fine,
}

impl AtomicUnit {
    pub(super) fn new(GpuConfig { l2, clocks, .. }: &GpuConfig) -> Self {
        let cycles =
            |count: u32, per: u64| Fine::cycles_of(count.into(), per, clocks.l2, clocks.core);
        Self {
            per_word: cycles(4, l2.atomic_bandwidth.0),
            integer_turn: cycles(l2.atomic_interval.0, 1),
            float_turn: cycles(l2.float_atomic_interval.0, 1),
            double_turn: cycles(l2.double_atomic_interval.0, 1),
        }
    }

    pub(super) fn time_for(&self, request: &Request) -> Fine {
        let turn = match request.arithmetic {
            Arithmetic::Integer | Arithmetic::Count => self.integer_turn,
            Arithmetic::Float => self.float_turn,
            Arithmetic::Double => self.double_turn,
        };
        // A TMA copy names whole sectors, and no words.
        let words = request.words.count_ones().max(8 * request.whole.count());
        self.per_word.times(words).max(turn.times(request.turns.into()))
    }
}
