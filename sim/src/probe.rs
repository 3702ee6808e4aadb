//! Observation, outside the model. Each SM owns a probe, and `()` compiles to nothing.

use std::ops::Range;

use cyclewarp_isa::{CounterId, Dim3, InstructionId, Step};

use crate::{Cycle, Slot, Stall};

/// An SM's number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SmId(pub u16);

impl SmId {
    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0.into()
    }
}

/// A place for a warp within an SM. Later warps use it again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WarpId {
    /// Its sub-core.
    pub sub_core: u8,
    /// Its place within that sub-core.
    pub index: u8,
}

/// Cycles in which a warp did not issue, for one reason.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StallInterval {
    /// The warp.
    pub warp: WarpId,
    /// The instruction that was next; while it drains, its last.
    pub instruction: InstructionId,
    /// Why it did not issue.
    pub reason: Stall,
    /// When.
    pub cycles: Range<Cycle>,
    /// The instruction whose result, or whose reading of its sources, ended the wait.
    pub woken_by: Option<InstructionId>,
}

/// Receives one SM's events. It cannot change a result.
///
/// Intervals are reported when they end, so they do not come in the order of their starts.
#[allow(unused_variables, reason = "the names document the events")]
pub trait Probe: Send {
    /// False lets the model skip the work of reporting.
    const LISTENS: bool = true;

    /// Warp `number` of a block has arrived.
    fn warp_started(&mut self, now: Cycle, warp: WarpId, block: Dim3, number: u32) {}

    /// A warp has drained.
    fn warp_ended(&mut self, now: Cycle, warp: WarpId) {}

    /// A warp issued. The instruction enters Control, and reads the clock, one cycle later.
    fn issued(&mut self, now: Cycle, warp: WarpId, step: Step) {}

    /// A warp did not.
    fn stalled(&mut self, interval: StallInterval) {}

    /// What became of some of a sub-core's issue slots.
    fn slots(&mut self, sub_core: u8, outcome: Slot, cycles: Range<Cycle>) {}

    /// From this cycle on, Issue sees a dependence counter one higher, or one lower.
    fn counter_moved(&mut self, seen_from: Cycle, warp: WarpId, counter: CounterId, up: bool) {}

    /// An instruction looked for a source register in the register-file cache.
    fn register_looked_up(
        &mut self,
        warp: WarpId,
        instruction: InstructionId,
        register: u8,
        hit: bool,
    ) {
    }
}

impl Probe for () {
    const LISTENS: bool = false;
}
