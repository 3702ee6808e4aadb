//! The instructions that can hold their warp: barriers, fences and waits.

use cyclewarp_isa::FenceScope;

use super::Shared;
use super::blocks::BlockPlace;
use super::sub_core::SubCore;
use super::warp::Warp;
use crate::plan::{AtIssue, Effect, Op};
use crate::{Counter, Cycle, Probe, Stall};

impl SubCore {
    /// For an instruction with an active lane that has just issued.
    pub(super) fn synchronise<P: Probe>(
        &mut self,
        now: Cycle,
        index: u8,
        op: &Op,
        shared: &mut Shared<'_, P>,
    ) {
        let warp = &mut self.warps[usize::from(index)];
        match op.effect {
            Effect::Barrier { waits } => {
                warp.hold = waits.then_some((Stall::Barrier, Cycle::NEVER));
                let barrier = warp.cursor.barrier(&warp.chunk);
                shared.blocks.arrive(
                    now,
                    (warp.block, warp.number),
                    barrier,
                    waits,
                    &mut shared.events,
                );
                shared.stats.count(Counter::Barriers);
            }
            // Only the warp itself waits, until then and for its stores.
            Effect::Fence(scope) => {
                warp.hold = Some((Stall::Membar, shared.end_of_fence(now, scope)))
            }
            Effect::AtIssue(what) => warp.hold = shared.act_at_issue(now, warp, what),
            _ => {}
        }
    }
}

impl<P: Probe> Shared<'_, P> {
    fn end_of_fence(&mut self, now: Cycle, scope: FenceScope) -> Cycle {
        let config = &self.plan.config.sm.fence;
        let latency = match scope {
            FenceScope::Block => return now + config.block,
            FenceScope::Gpu => config.gpu,
            FenceScope::System => config.system,
        };
        let start = self.next_fence.max(now);
        self.next_fence = start + config.interval;
        start + latency
    }

    /// Returns the warp's hold.
    fn act_at_issue(
        &mut self,
        now: Cycle,
        warp: &mut Warp,
        what: AtIssue,
    ) -> Option<(Stall, Cycle)> {
        let (who, config) = ((warp.block, warp.number), self.plan.config);
        match what {
            AtIssue::Product(product) => {
                warp.in_flight += 1;
                self.issue_product(now, who, product).then_some((Stall::Gmma, Cycle::NEVER))
            }
            AtIssue::ProductFence => Some((Stall::Gmma, now + config.sm.warpgroup.fence)),
            AtIssue::AwaitProducts(left) => {
                self.await_products(who, left).then_some((Stall::Gmma, Cycle::NEVER))
            }
            AtIssue::ClusterArrive => {
                self.arrive_at_cluster(now, who);
                Some((Stall::Barrier, now + config.cluster.barrier_hold))
            }
            AtIssue::ClusterWait => {
                self.await_cluster(now, who);
                Some((Stall::Barrier, Cycle::NEVER))
            }
            AtIssue::SetRegisters(count) => {
                self.set_registers(now, who, count.into());
                Some((Stall::Misc, Cycle::NEVER))
            }
        }
    }

    /// A warp has issued its last instruction, and nobody waits for it any more.
    pub(super) fn warp_exited(&mut self, now: Cycle, (block, warp): (BlockPlace, u8)) {
        self.blocks.warp_exited(now, block, warp, &mut self.events);
        let resident = self.blocks.get(block);
        let (has_products, has_peers) =
            (!resident.warpgroups.is_empty(), !resident.membership.peers.is_empty());
        if !resident.registers.wanting.is_empty() {
            self.grant_registers(now, block);
        }
        if has_products {
            self.queue_ready_products(now, (block, warp));
        }
        if has_peers {
            self.announce_arrivals(now, block);
        }
    }
}
