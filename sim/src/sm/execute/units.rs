//! When each of a sub-core's units can take an instruction.
//!
//! A unit 16 lanes wide takes one every two cycles (the paper, section 5.1.1). A queued unit is
//! free while its queue has a credit. Issue does not see the second pass of a 64-bit product, so
//! the unit's next instruction waits in Control (measured: dispatch stalls in profiles of Philox).

use cyclewarp_configs::{Cycles, Unit};

use crate::engine::time::Cycle;
use crate::plan::route::{Route, UnitId};
use crate::plan::timing::Timing;

#[derive(Default)]
pub(crate) struct Units {
    free_at: [Cycle; UnitId::PLACES],
    second_pass_ends: [Cycle; UnitId::PLACES],
}

impl Units {
    #[inline]
    pub(crate) fn free_at(&self, Route { units: [first, second], .. }: Route) -> Cycle {
        self.free_at[first.index()].min(self.free_at[second.index()])
    }

    /// Takes the route's first choice if that is free, and else its second. Returns how long the
    /// instruction waits for the unit, beyond the `held` cycles that it waits for its operands.
    #[inline]
    pub(crate) fn claim(
        &mut self,
        now: Cycle,
        [first, second]: [UnitId; 2],
        timing: &Timing,
        held: Cycles,
    ) -> Cycles {
        let unit =
            std::hint::select_unpredictable(self.free_at[first.index()] <= now, first, second)
                .index();
        let start = (now + held).max(self.second_pass_ends[unit]);
        self.free_at[unit] = start + timing.interval;
        self.free_at[UnitId::NONE.index()] = Cycle(0);
        if timing.second_pass.0 > 0 {
            self.second_pass_ends[unit] = self.free_at[unit] + timing.second_pass;
        }
        Cycles((start - (now + held)) as u32)
    }

    #[inline]
    pub(crate) fn set_free_at(&mut self, unit: Unit, at: Cycle) {
        self.free_at[UnitId::of(unit).index()] = at;
    }
}
