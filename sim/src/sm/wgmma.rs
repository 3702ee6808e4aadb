//! Warpgroup products (measured: sassdoc-wgmma, h200-wgmma).
//!
//! A product is ready once all four warps have issued it, and they go on at once. The SM runs ready
//! products in order. Each takes the tensor cores and, for its operands, the port of shared memory;
//! the slower of the two sets the interval. A wait blocks until few enough commit groups are left.

use std::collections::VecDeque;

use cyclewarp_configs::Cycles;
use cyclewarp_isa::WarpgroupMma;

use super::blocks::BlockPlace;
use super::event::Event;
use super::{Shared, Sm};
use crate::plan::Product;
use crate::{Counter, Cycle, Probe};

const WARPS: usize = WarpgroupMma::WARPS as usize;
/// From the last warp's issue to the start, and from the end to a waiting warp's release.
const HAND_OVER: Cycles = Cycles(1);

/// The products of one warpgroup. Counts are from its start.
#[derive(Clone, Default)]
pub(super) struct Warpgroup {
    issued: [u64; WARPS],
    ready: u64,
    started: u64,
    finished: u64,
    /// Those that some warp has issued, and that have not finished.
    products: VecDeque<Product>,
    /// Each held warp waits for so many to have started, and so many to have finished.
    pub(super) held: [Option<(u64, u64)>; WARPS],
}

/// A warpgroup, by its block and its number there.
pub(super) type GroupId = (BlockPlace, u8);

#[derive(Default)]
pub(super) struct ProductQueue {
    ready: VecDeque<GroupId>,
    free_at: Cycle,
    last_end: Cycle,
}

fn place_of((block, warp): (BlockPlace, u8)) -> (GroupId, usize) {
    ((block, warp / WARPS as u8), usize::from(warp) % WARPS)
}

impl<P: Probe> Shared<'_, P> {
    fn warpgroup(&mut self, (block, number): GroupId) -> &mut Warpgroup {
        let (groups, number) = (&mut self.blocks.get_mut(block).warpgroups, usize::from(number));
        groups.resize_with(groups.len().max(number + 1), Warpgroup::default);
        &mut groups[number]
    }

    /// Returns whether the warp must wait for room.
    pub(super) fn issue_product(
        &mut self,
        now: Cycle,
        warp: (BlockPlace, u8),
        product: Product,
    ) -> bool {
        let ((id, member), room) = (place_of(warp), self.plan.config.sm.warpgroup.queue);
        let group = self.warpgroup(id);
        if group.issued[member] == group.finished + group.products.len() as u64 {
            group.products.push_back(product);
        }
        group.issued[member] += 1;
        let needed = group.issued[member].saturating_sub(room.into());
        group.held[member] = (needed > group.started).then_some((needed, 0));
        let is_held = group.held[member].is_some();
        self.queue_ready_products(now, warp);
        is_held
    }

    /// Returns whether the warp must wait.
    pub(super) fn await_products(&mut self, warp: (BlockPlace, u8), groups_left: u8) -> bool {
        let (id, member) = place_of(warp);
        let group = self.warpgroup(id);
        let own = group.products.iter().take((group.issued[member] - group.finished) as usize);
        let last_awaited =
            own.enumerate().rev().filter(|(_, product)| product.commits).nth(groups_left.into());
        group.held[member] = last_awaited.map(|(at, _)| (0, group.finished + at as u64 + 1));
        group.held[member].is_some()
    }

    /// After this warp has issued a product, or has exited.
    pub(super) fn queue_ready_products(&mut self, now: Cycle, warp: (BlockPlace, u8)) {
        let (id, _) = place_of(warp);
        let live = self.blocks.get(id.0).live >> (WARPS as u8 * id.1);
        let group = self.warpgroup(id);
        let of_live =
            (0..WARPS).filter(|member| live >> member & 1 == 1).map(|member| group.issued[member]);
        let ready = of_live.min().unwrap_or(group.finished + group.products.len() as u64);
        for _ in std::mem::replace(&mut group.ready, ready)..ready {
            if self.products.ready.is_empty() {
                self.events.schedule(now, self.products.free_at, Event::StartProduct);
            }
            self.products.ready.push_back(id);
        }
    }

    pub(super) fn start_product(&mut self, now: Cycle) {
        let id = self.products.ready.pop_front().expect("the event is for the first");
        let group = self.warpgroup(id);
        let product = group.products[(group.started - group.finished) as usize];
        group.started += 1;
        let (interval, latency) = product.interval_and_latency(&self.plan.config.sm);
        let start = self.shared_port.reserve(now, product.on_shared_port.into());
        let queue = &mut self.products;
        queue.free_at = start + interval;
        queue.last_end = queue.last_end.max(start + latency - HAND_OVER - HAND_OVER);
        self.events.schedule(now, queue.last_end, Event::ProductFinished(id));
        if !queue.ready.is_empty() {
            self.events.schedule(now, queue.free_at, Event::StartProduct);
        }
        self.stats.count(Counter::WarpgroupProducts);
        self.stats.add(Counter::WarpgroupCycles, product.in_tensor_cores);
        self.release_members(now, id);
    }

    fn release_members(&mut self, now: Cycle, id: GroupId) {
        for member in 0..WARPS {
            let Warpgroup { held, started, finished, .. } = self.warpgroup(id);
            if held[member]
                .take_if(|&mut (starts, ends)| *started >= starts && *finished >= ends)
                .is_some()
            {
                let warp = self.blocks.warp_id(id.0, WARPS as u8 * id.1 + member as u8);
                self.events.schedule(now, now + HAND_OVER, Event::Released(warp));
            }
        }
    }
}

impl<P: Probe> Sm<'_, P> {
    pub(super) fn finish_product(&mut self, now: Cycle, id: GroupId) {
        let group = self.shared.warpgroup(id);
        group.products.pop_front();
        group.finished += 1;
        let (issued, finished) = (group.issued, group.finished);
        self.shared.release_members(now, id);
        for member in (0..WARPS).filter(|&member| issued[member] >= finished) {
            let warp = self.shared.blocks.warp_id(id.0, WARPS as u8 * id.1 + member as u8);
            self.sub_cores[usize::from(warp.sub_core)].product_finished(
                now,
                warp.index,
                &self.shared,
            );
        }
    }
}
