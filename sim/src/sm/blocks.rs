//! The blocks that are resident on an SM. A block's resources are freed with its last warp.

use cyclewarp_configs::Cycles;
use cyclewarp_isa::{Barrier, BarrierState, Block, Dim3, LaneMask};

use super::cluster_barrier::Membership;
use super::event::Event;
use super::mbarrier::Mbarriers;
use super::register_pool::RegisterPool;
use super::wgmma::Warpgroup;
use crate::bits::ones;
use crate::calendar::Calendar;
use crate::plan::Plan;
use crate::{Counter, Cycle, Stats, WarpId};

/// One of an SM's places for a block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct BlockPlace(u16);

#[derive(Clone, Default)]
pub(super) struct Resident {
    pub(super) position: Dim3,
    /// Bit n is set until warp n exits.
    pub(super) live: u32,
    /// Warps that have not drained.
    unfinished: usize,
    /// These two are grown as they are used.
    pub(super) barriers: Vec<BarrierState>,
    pub(super) warpgroups: Vec<Warpgroup>,
    pub(super) mbarriers: Mbarriers,
    pub(super) registers: RegisterPool,
    pub(super) membership: Membership,
}

impl Resident {
    /// Whether this rank is another block of its cluster.
    pub(super) fn is_remote(&self, rank: u8) -> bool {
        rank != self.membership.rank && usize::from(rank) < self.membership.peers.len()
    }
}

pub(super) struct Blocks {
    places: Vec<Option<Resident>>,
    resident: u32,
    active_since: Cycle,
    finished: Vec<Cycle>,
    warps_per_block: u32,
    sub_cores: u32,
    barrier_latency: Cycles,
    arrival_interval: Cycles,
    /// When the SM has counted all barrier arrivals so far.
    arrivals_counted_at: Cycle,
}

impl Blocks {
    pub(super) fn new(plan: &Plan<'_>) -> Self {
        let config = &plan.config.sm;
        Self {
            places: vec![None; plan.occupancy.blocks as usize],
            resident: 0,
            active_since: Cycle(0),
            finished: Vec::new(),
            warps_per_block: plan.launch.warps_per_block(),
            sub_cores: config.sub_cores,
            barrier_latency: config.barrier.latency,
            arrival_interval: config.barrier.arrival_interval,
            arrivals_counted_at: Cycle(0),
        }
    }

    pub(super) fn start(
        &mut self,
        now: Cycle,
        block: &Block,
        membership: Membership,
    ) -> BlockPlace {
        let (position, warps) = (block.position, block.warps.len());
        assert!(warps <= self.warps_per_block as usize, "a source gave a block too many warps");
        let place =
            self.places.iter().position(Option::is_none).expect("the dispatcher counts the places");
        let live = LaneMask::first(warps as u32).0;
        self.places[place] =
            Some(Resident { position, live, unfinished: warps, membership, ..Resident::default() });
        if self.resident == 0 {
            self.active_since = now;
        }
        self.resident += 1;
        BlockPlace(place as u16)
    }

    /// Warp slot `w` of an SM belongs to sub-core `w` mod 4 (the paper, section 5.2).
    pub(super) fn warp_id(&self, place: BlockPlace, number: u8) -> WarpId {
        let slot = u32::from(place.0) * self.warps_per_block + u32::from(number);
        WarpId { sub_core: (slot % self.sub_cores) as u8, index: (slot / self.sub_cores) as u8 }
    }

    pub(super) fn get(&self, place: BlockPlace) -> &Resident {
        self.places[usize::from(place.0)].as_ref().expect("a warp's block is resident")
    }

    /// Its block of this cluster, unless that has ended.
    pub(super) fn of_cluster(&self, cluster: u64) -> Option<BlockPlace> {
        let is_it = |place: &Option<Resident>| {
            place.as_ref().is_some_and(|own| own.membership.cluster == cluster)
        };
        self.places.iter().position(is_it).map(|place| BlockPlace(place as u16))
    }

    pub(super) fn get_mut(&mut self, place: BlockPlace) -> &mut Resident {
        self.places[usize::from(place.0)].as_mut().expect("a warp's block is resident")
    }

    pub(super) fn arrive(
        &mut self,
        now: Cycle,
        (place, warp): (BlockPlace, u8),
        barrier: Barrier,
        waits: bool,
        events: &mut Calendar<Event>,
    ) {
        self.arrivals_counted_at = self.arrivals_counted_at.max(now) + self.arrival_interval;
        let (barriers, id) = (&mut self.get_mut(place).barriers, usize::from(barrier.id));
        barriers.resize(barriers.len().max(id + 1), BarrierState::default());
        barriers[id].arrive(warp, barrier, waits);
        self.release_if_complete(now, place, id, events);
    }

    /// A warp has issued its last instruction.
    pub(super) fn warp_exited(
        &mut self,
        now: Cycle,
        place: BlockPlace,
        warp: u8,
        events: &mut Calendar<Event>,
    ) {
        self.get_mut(place).live &= !(1 << warp);
        for id in 0..self.get(place).barriers.len() {
            self.release_if_complete(now, place, id, events);
        }
    }

    fn release_if_complete(
        &mut self,
        now: Cycle,
        place: BlockPlace,
        id: usize,
        events: &mut Calendar<Event>,
    ) {
        let block = self.get_mut(place);
        let Some(released) = block.barriers[id].complete(block.live) else { return };
        let at = self.arrivals_counted_at.max(now) + self.barrier_latency;
        for warp in ones(released.into()) {
            events.schedule(now, at, Event::Released(self.warp_id(place, warp as u8)));
        }
    }

    /// A warp has drained.
    pub(super) fn warp_ended(&mut self, now: Cycle, place: BlockPlace, stats: &mut Stats) {
        self.get_mut(place).unfinished -= 1;
        self.end_if_empty(now, place, stats);
    }

    pub(super) fn end_if_empty(&mut self, now: Cycle, place: BlockPlace, stats: &mut Stats) {
        if self.places[usize::from(place.0)].take_if(|block| block.unfinished == 0).is_some() {
            self.finished.push(now);
            self.resident -= 1;
            stats.count(Counter::Blocks);
            stats.add(
                Counter::SmActiveCycles,
                if self.resident == 0 { now - self.active_since } else { 0 },
            );
        }
    }

    /// How long it has held a block without a break.
    pub(super) fn active_for(&self, now: Cycle) -> u64 {
        if self.resident == 0 { 0 } else { now - self.active_since }
    }

    pub(super) fn take_finished(&mut self) -> impl Iterator<Item = Cycle> {
        self.finished.drain(..)
    }
}
