//! When each of a sub-core's units can take an instruction.
//!
//! A unit 16 lanes wide takes one every two cycles (the paper, section 5.1.1). A queued unit is
//! free while its queue has a credit.

use cyclewarp_configs::Unit;

use crate::Cycle;
use crate::plan::Route;

/// A unit, or the place of the instructions that need none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct UnitId(u8);

const PLACES: usize = (Unit::COUNT + 1).next_power_of_two();

impl UnitId {
    /// Always free.
    pub(crate) const NONE: Self = Self(Unit::COUNT as u8);

    #[inline]
    pub(crate) fn of(unit: Unit) -> Self {
        Self(unit as u8)
    }

    #[inline]
    fn index(self) -> usize {
        usize::from(self.0) % PLACES
    }
}

#[derive(Default)]
pub(super) struct Units {
    free_at: [Cycle; PLACES],
}

impl Units {
    #[inline]
    pub(super) fn free_at(&self, Route { units: [first, second], .. }: Route) -> Cycle {
        self.free_at[first.index()].min(self.free_at[second.index()])
    }

    /// Takes the route's first choice if that is free, and else its second.
    #[inline]
    pub(super) fn claim(
        &mut self,
        now: Cycle,
        Route { units: [first, second], .. }: Route,
        until: Cycle,
    ) {
        let unit =
            std::hint::select_unpredictable(self.free_at[first.index()] <= now, first, second);
        self.free_at[unit.index()] = until;
        self.free_at[UnitId::NONE.index()] = Cycle(0);
    }

    #[inline]
    pub(super) fn set_free_at(&mut self, unit: Unit, at: Cycle) {
        self.free_at[UnitId::of(unit).index()] = at;
    }
}
