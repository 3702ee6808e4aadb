//! The execution units that an instruction can go to, and the queues in front of some.

use cyclewarp_configs::{Cycles, Unit};

use crate::stats::Stall;

/// There is at most one route for each class, and one more for memory. As a power of two it needs
/// no check of an index.
pub(crate) const MAX_ROUTES: usize = 32;

/// The routes of a plan's instructions, each once.
pub(crate) struct Routes {
    all: [Route; MAX_ROUTES],
    count: usize,
}

impl Routes {
    pub(super) fn new() -> Self {
        let unused = Route { units: [UnitId::NONE; 2], throttle: Stall::Misc };
        Self { all: [unused; MAX_ROUTES], count: 0 }
    }

    /// Gives the route's index.
    pub(super) fn add(&mut self, route: Route) -> u8 {
        let index = self.all[..self.count].iter().position(|&known| known == route);
        let index = index.unwrap_or(self.count);
        self.all[index] = route;
        self.count = self.count.max(index + 1);
        index as u8
    }

    #[inline]
    pub(crate) fn get(&self, index: usize) -> Route {
        self.all[index % MAX_ROUTES]
    }
}

/// The units that some instructions can go to. Warps are grouped by the route of their next
/// instruction, so one test of a unit serves all of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(align(4))]
pub(crate) struct Route {
    /// First choice first.
    pub(crate) units: [UnitId; 2],
    /// The stall of a warp that finds both units taken.
    pub(crate) throttle: Stall,
}

/// A unit, or the place of the instructions that need none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct UnitId(u8);

impl UnitId {
    /// The length of a table by unit: a power of two, so that indexing needs no check.
    pub(crate) const PLACES: usize = (Unit::COUNT + 1).next_power_of_two();
    /// Always free.
    pub(crate) const NONE: Self = Self(Unit::COUNT as u8);

    #[inline]
    pub(crate) fn of(unit: Unit) -> Self {
        Self(unit as u8)
    }

    #[inline]
    pub(crate) fn index(self) -> usize {
        usize::from(self.0) % Self::PLACES
    }
}

/// The queue of a variable-latency unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Queue {
    Special,
    SharedFp64,
    ToUniform,
    Memory,
}

impl Queue {
    pub(crate) const ALL: [Self; 4] =
        [Self::Special, Self::SharedFp64, Self::ToUniform, Self::Memory];

    pub(crate) fn before(unit: UnitId) -> Option<Self> {
        Self::ALL.into_iter().find(|queue| UnitId::of(queue.unit()) == unit)
    }

    /// The time in this queue that the config's latencies include, since they count from issue (the
    /// paper's table 1, and its simulator). A queue with another `delay` adds the difference.
    #[inline]
    pub(crate) const fn delay_in_latencies(self) -> Cycles {
        Cycles(match self {
            Self::Special | Self::Memory => 8,
            Self::SharedFp64 => 7,
            Self::ToUniform => 4,
        })
    }

    #[inline]
    pub(crate) fn unit(self) -> Unit {
        match self {
            Self::Special => Unit::Special,
            Self::SharedFp64 => Unit::SharedFp64,
            Self::ToUniform => Unit::ToUniform,
            Self::Memory => Unit::Memory,
        }
    }
}
