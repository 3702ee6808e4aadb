//! `wgmma`: the MMAs of a warpgroup (measured: sassdoc-wgmma, h200-wgmma).
//!
//! An MMA is ready once all four warps have issued it, and they go on at once. The SM runs ready
//! MMAs in order. Each takes the tensor cores and, for its operands, the port of shared memory;
//! the slower of the two sets the interval. A wait blocks until few enough commit groups are left.

use std::collections::VecDeque;

use cyclewarp_configs::Cycles;
use cyclewarp_isa::WarpgroupMma;

use crate::engine::time::Cycle;
use crate::plan::asynchronous::WgmmaTiming;
use crate::probe::Probe;
use crate::sm::base::blocks::{Blocks, ByBlock};
use crate::sm::base::context::Context;
use crate::sm::base::event::Event;
use crate::sm::base::ids::{BlockSlot, Member, WarpgroupId};
use crate::stats::Counter;

const WARPS: usize = WarpgroupMma::WARPS as usize;
/// From the last warp's issue to the start, and from the end to a waiting warp's release.
const HAND_OVER: Cycles = Cycles(1);

/// The MMAs of one warpgroup. Counts are from its start.
#[derive(Default)]
struct Warpgroup {
    /// By warp.
    issued: [u64; WARPS],
    ready: u64,
    started: u64,
    finished: u64,
    /// The MMAs that some warp has issued, and that have not finished.
    mmas: VecDeque<WgmmaTiming>,
    /// By warp.
    waits: [Option<Wait>; WARPS],
}

/// The count of its warpgroup that a held warp waits for.
#[derive(Clone, Copy)]
enum Wait {
    Started(u64),
    Finished(u64),
}

#[derive(Default)]
pub(super) struct Wgmma {
    /// A block's warpgroups are added as they issue.
    groups: ByBlock<Vec<Warpgroup>>,
    ready: VecDeque<WarpgroupId>,
    free_at: Cycle,
    last_end: Cycle,
}

/// A warp's warpgroup, and its place there.
fn group_of(Member { block, number }: Member) -> (WarpgroupId, usize) {
    (WarpgroupId { block, number: number / WARPS as u8 }, usize::from(number) % WARPS)
}

fn member_of(WarpgroupId { block, number }: WarpgroupId, place: usize) -> Member {
    Member { block, number: WARPS as u8 * number + place as u8 }
}

impl Wgmma {
    pub(super) fn block_started(&mut self, block: BlockSlot) {
        self.groups.for_new(block).clear();
    }

    fn group(&mut self, WarpgroupId { block, number }: WarpgroupId) -> &mut Warpgroup {
        let groups = &mut self.groups[block];
        groups.resize_with(groups.len().max(usize::from(number) + 1), Warpgroup::default);
        &mut groups[usize::from(number)]
    }

    /// Returns whether the warp must wait for room.
    pub(super) fn issue<P: Probe>(
        &mut self,
        now: Cycle,
        warp: Member,
        mma: WgmmaTiming,
        blocks: &Blocks,
        cx: &mut Context<'_, P>,
    ) -> bool {
        let (id, place) = group_of(warp);
        let group = self.group(id);
        if group.issued[place] == group.finished + group.mmas.len() as u64 {
            group.mmas.push_back(mma);
        }
        group.issued[place] += 1;
        let must_have_started =
            group.issued[place].saturating_sub(cx.plan.config.sm.warpgroup.queue.into());
        let is_held = must_have_started > group.started;
        group.waits[place] = is_held.then_some(Wait::Started(must_have_started));
        self.queue_ready(now, warp, blocks, cx);
        is_held
    }

    /// Returns whether the warp must wait.
    pub(super) fn wait(&mut self, warp: Member, groups_left: u8) -> bool {
        let (id, place) = group_of(warp);
        let group = self.group(id);
        let unfinished = group.mmas.iter().take((group.issued[place] - group.finished) as usize);
        let last_awaited =
            unfinished.enumerate().rev().filter(|(_, mma)| mma.commits).nth(groups_left.into());
        group.waits[place] =
            last_awaited.map(|(at, _)| Wait::Finished(group.finished + at as u64 + 1));
        group.waits[place].is_some()
    }

    /// After this warp has issued an MMA, or has exited.
    pub(super) fn queue_ready<P: Probe>(
        &mut self,
        now: Cycle,
        warp: Member,
        blocks: &Blocks,
        cx: &mut Context<'_, P>,
    ) {
        let (id, _) = group_of(warp);
        let Some(group) = self.groups[id.block].get_mut(usize::from(id.number)) else { return };
        let live = blocks.get(id.block).live >> member_of(id, 0).number;
        let of_live =
            (0..WARPS).filter(|place| live >> place & 1 == 1).map(|place| group.issued[place]);
        let ready = of_live.min().unwrap_or(group.finished + group.mmas.len() as u64);
        for _ in std::mem::replace(&mut group.ready, ready)..ready {
            if self.ready.is_empty() {
                cx.events.schedule(now, self.free_at, Event::StartWgmma);
            }
            self.ready.push_back(id);
        }
    }

    /// Starts the oldest ready MMA.
    pub(super) fn start<P: Probe>(&mut self, now: Cycle, blocks: &Blocks, cx: &mut Context<'_, P>) {
        let id = self.ready.pop_front().expect("the event is for a ready MMA");
        let group = self.group(id);
        let mma = group.mmas[(group.started - group.finished) as usize];
        group.started += 1;
        let (interval, latency) = mma.interval_and_latency(&cx.plan.config.sm);
        let start = cx.shared_port.reserve(now, mma.on_shared_port.into());
        self.free_at = start + interval;
        self.last_end = self.last_end.max(start + latency - HAND_OVER - HAND_OVER);
        cx.events.schedule(now, self.last_end, Event::WgmmaFinished(id));
        if !self.ready.is_empty() {
            cx.events.schedule(now, self.free_at, Event::StartWgmma);
        }
        let multiply_adds = u32::from(mma.in_tensor_cores) * cx.plan.config.sm.warpgroup.rate;
        let stats = cx.stats(blocks.get(id.block).launch);
        stats.add(Counter::TensorMultiplyAdds, multiply_adds);
        stats.add(Counter::WarpgroupWavefronts, mma.on_shared_port);
        stats.count(Counter::WarpgroupProducts);
        stats.add(Counter::WarpgroupCycles, mma.in_tensor_cores);
        self.release(now, id, blocks, cx);
    }

    /// Ends a warpgroup's oldest MMA. Returns the warps that had issued it.
    pub(super) fn finish<P: Probe>(
        &mut self,
        now: Cycle,
        id: WarpgroupId,
        blocks: &Blocks,
        cx: &mut Context<'_, P>,
    ) -> impl Iterator<Item = Member> + use<P> {
        let group = self.group(id);
        group.mmas.pop_front();
        group.finished += 1;
        let has_issued = group.issued.map(|issued| issued >= group.finished);
        self.release(now, id, blocks, cx);
        (0..WARPS).filter(move |&place| has_issued[place]).map(move |place| member_of(id, place))
    }

    fn release<P: Probe>(
        &mut self,
        now: Cycle,
        id: WarpgroupId,
        blocks: &Blocks,
        cx: &mut Context<'_, P>,
    ) {
        let Warpgroup { waits, started, finished, .. } = self.group(id);
        let is_over = |wait: &mut Wait| match *wait {
            Wait::Started(count) => *started >= count,
            Wait::Finished(count) => *finished >= count,
        };
        for (place, wait) in waits.iter_mut().enumerate() {
            if wait.take_if(is_over).is_some() {
                cx.release(now, now + HAND_OVER, blocks.warp_id(member_of(id, place)));
            }
        }
    }
}
