//! The cluster's barrier. A block tells all others, and itself, when its last warp has arrived.
//! Warps that have exited count as arrived for good (PTX).

use super::Shared;
use super::blocks::BlockPlace;
use super::event::Event;
use crate::cluster_network::{Packet, Payload};
use crate::{Cycle, Probe, SmId};

/// A block's place in its cluster.
#[derive(Clone, Default)]
pub(super) struct Membership {
    pub(super) cluster: u64,
    pub(super) rank: u8,
    /// By rank: the SM, and how often that block is known to have arrived. Empty without clusters.
    pub(super) peers: Vec<(SmId, u32)>,
    /// How often each warp has arrived, and what the others have been told.
    arrivals: Vec<u32>,
    announced: u32,
    /// Bit n is set while warp n waits.
    pub(super) waiting: u32,
}

impl Membership {
    pub(super) fn new((cluster, rank): (u64, u8), sms: &[SmId]) -> Self {
        let peers = sms.iter().map(|&sm| (sm, 0)).collect();
        Self { cluster, rank, peers, ..Self::default() }
    }

    fn arrivals_of(&self, warp: usize) -> u32 {
        self.arrivals.get(warp).copied().unwrap_or(0)
    }

    /// The ranks of the blocks that a warp has to wait for.
    pub(super) fn lagging(&self, warp: usize) -> impl Iterator<Item = usize> {
        let awaited = self.arrivals_of(warp);
        (0..self.peers.len()).filter(move |&rank| self.peers[rank].1 < awaited)
    }
}

impl<P: Probe> Shared<'_, P> {
    pub(super) fn arrive_at_cluster(&mut self, now: Cycle, (block, warp): (BlockPlace, u8)) {
        let arrivals = &mut self.blocks.get_mut(block).membership.arrivals;
        arrivals.resize(self.plan.launch.warps_per_block() as usize, 0);
        arrivals[usize::from(warp)] += 1;
        self.announce_arrivals(now, block);
    }

    /// The warp is held until all have arrived as often as it has.
    pub(super) fn await_cluster(&mut self, now: Cycle, (block, warp): (BlockPlace, u8)) {
        self.blocks.get_mut(block).membership.waiting |= 1 << warp;
        self.release_from_cluster(now, block);
    }

    pub(super) fn announce_arrivals(&mut self, now: Cycle, block: BlockPlace) {
        let resident = self.blocks.get_mut(block);
        let own = &mut resident.membership;
        let of_live = crate::bits::ones(resident.live.into()).map(|warp| own.arrivals_of(warp));
        let times = of_live.min().unwrap_or(u32::MAX);
        if std::mem::replace(&mut own.announced, times) != times {
            let (cluster, payload) = (own.cluster, Payload::Arrived { rank: own.rank, times });
            for &(to, _) in &own.peers {
                self.peers.send(
                    now,
                    Packet { from: self.id, to, cluster, payload },
                    &mut self.stats,
                );
            }
        }
    }

    pub(super) fn hear_of_arrivals(&mut self, now: Cycle, block: BlockPlace, rank: u8, times: u32) {
        self.blocks.get_mut(block).membership.peers[usize::from(rank)].1 = times;
        self.release_from_cluster(now, block);
    }

    fn release_from_cluster(&mut self, now: Cycle, block: BlockPlace) {
        for warp in crate::bits::ones(self.blocks.get(block).membership.waiting.into()) {
            let own = &mut self.blocks.get_mut(block).membership;
            if own.lagging(warp).next().is_none() {
                own.waiting &= !(1 << warp);
                let at = now + self.plan.config.cluster.barrier_hold;
                self.events.schedule(
                    now,
                    at,
                    Event::Released(self.blocks.warp_id(block, warp as u8)),
                );
            }
        }
    }
}
