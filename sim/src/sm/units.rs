//! When each of a sub-core's units can take an instruction.
//!
//! A unit 16 lanes wide takes one every two cycles (the paper, section 5.1.1). A queued unit is
//! free while its queue has a credit.

use cyclewarp_configs::Unit;

use crate::Cycle;
use crate::plan::Route;

#[derive(Default)]
pub(super) struct Units {
    free_at: [Cycle; Unit::COUNT],
}

impl Units {
    #[inline]
    pub(super) fn free_at(&self, route: Route) -> Cycle {
        route.units.map_or(Cycle(0), |[first, second]| {
            self.free_at[first as usize].min(self.free_at[second as usize])
        })
    }

    /// Takes the route's first choice if that is free, and else its second.
    #[inline]
    pub(super) fn claim(&mut self, now: Cycle, route: Route, until: Cycle) {
        if let Some([first, second]) = route.units {
            self.set_free_at(
                if self.free_at[first as usize] <= now { first } else { second },
                until,
            );
        }
    }

    #[inline]
    pub(super) fn set_free_at(&mut self, unit: Unit, at: Cycle) {
        self.free_at[unit as usize] = at;
    }
}
