//! A sub-core: the cycle that moves its warps through Fetch, Issue, Control and Allocate.

mod issue_stage;
mod slots;
mod write_back;

use std::collections::VecDeque;

use cyclewarp_policy::{WarpSet, WarpSlot};

use super::base::context::Context;
use super::base::work::Queued;
use super::execute::unit_queue::UnitQueues;
use super::execute::units::Units;
use super::frontend::constant_cache::FixedConstantCache;
use super::frontend::contents::SubCoreContents;
use super::frontend::fetch::Fetch;
use super::issue::readiness::{Finding, ReadyWarps};
use super::issue::scheduler::Scheduler;
use super::regfile::allocate::Allocate;
use super::regfile::result_queue::ResultQueue;
use super::shared_units::SharedUnits;
use super::warp::instruction_buffer::{FETCH_TO_ISSUE, InstructionBuffer};
use super::warp::state::NewWarp;
use super::warp::table::{Warps, WarpsView};
use crate::engine::time::Cycle;
use crate::error::SimError;
use crate::memory::l1_locality::LocalityEvent;
use crate::memory::sectors::LineAccess;
use crate::plan::Plan;
use crate::plan::constant_line::ConstantLine;
use crate::plan::ids::LaunchId;
use crate::plan::route::Queue;
use crate::probe::Probe;
use crate::stats::Counter;

pub(super) struct SubCore {
    index: u8,
    warps: Warps,
    fetch: Fetch,
    constants: FixedConstantCache,
    ready: ReadyWarps,
    scheduler: Scheduler,
    allocate: Allocate,
    units: Units,
    queues: UnitQueues,
    results: ResultQueue,
    next_tick: Cycle,
    awaits_turn: Option<WarpSlot>,
    /// Issue slots before this have their outcome.
    accounted: Cycle,
}

impl SubCore {
    pub(super) fn new(
        index: u8,
        contents: SubCoreContents,
        first_launch: LaunchId,
        plan: &Plan<'_>,
    ) -> Self {
        let scheduler = Scheduler::new(plan);
        Self {
            index,
            warps: Warps::new(first_launch),
            fetch: Fetch::new(index, contents.l0, scheduler.is_greedy(), plan),
            constants: FixedConstantCache::new(index, contents.fixed_constants),
            ready: ReadyWarps::default(),
            scheduler,
            allocate: Allocate::new(plan),
            units: Units::default(),
            queues: UnitQueues::new(&plan.config.sm.queues),
            results: ResultQueue::new(&plan.config.sm.register_file),
            next_tick: Cycle::NEVER,
            awaits_turn: None,
            accounted: Cycle(0),
        }
    }

    // The cycle.

    #[inline]
    pub(super) fn next_tick(&self) -> Cycle {
        self.next_tick
    }

    /// Fetch comes before Issue, so an entry that Issue frees is fetched into in the next cycle.
    #[inline(never)]
    pub(super) fn tick<P: Probe>(
        &mut self,
        now: Cycle,
        shared: &mut SharedUnits,
        cx: &mut Context<'_, P>,
    ) {
        if self.accounted < now && !self.warps.is_empty() {
            self.account_until(now, cx);
        }
        for slot in self.ready.take_due(now).iter() {
            match self.ready.examine(now, &mut self.warps[slot], cx) {
                Finding::Nothing => {}
                Finding::FetchResumes => self.fetch.allow(slot),
                Finding::Ended => self.end_warp(now, slot, shared, cx),
            }
        }
        if let Some(candidates) = self.fetch.candidates(now) {
            self.fetch_stage(now, candidates, shared, cx);
        }
        self.fetch.prefetch(&mut shared.l1i, cx);
        let next_issue =
            if self.warps.is_empty() { Cycle::NEVER } else { self.issue_stage(now, shared, cx) };
        self.next_tick = next_issue.min(self.fetch.next_tick(now)).min(self.ready.next_due(now));
    }

    #[inline(never)]
    fn fetch_stage<P: Probe>(
        &mut self,
        now: Cycle,
        candidates: WarpSet,
        shared: &mut SharedUnits,
        cx: &mut Context<'_, P>,
    ) {
        let view = WarpsView { warps: &self.warps, blocks: &shared.blocks, plan: cx.plan };
        let slot = self.scheduler.first(now, candidates, view);
        if self.fetch.fetch(now, &mut self.warps[slot], &mut shared.l1i, cx) {
            self.ready.wake(now, now + FETCH_TO_ISSUE, slot);
        }
    }

    // Warps come and go.

    pub(super) fn start_warp<P: Probe>(
        &mut self,
        now: Cycle,
        new: NewWarp,
        shared: &mut SharedUnits,
        cx: &mut Context<'_, P>,
    ) {
        self.account_until(now, cx);
        let slot = new.id.slot();
        self.warps.start(now, new, cx.plan);
        self.scheduler.warp_started(slot);
        let warp = &mut self.warps[slot];
        cx.stats(warp.launch).count(Counter::Warps);
        warp.advance(now, cx.plan, |error| cx.fail(SimError::Source(error)));
        if warp.has_exited {
            shared.warp_exited(now, warp, cx);
        } else {
            let first = cx.plan.op(warp.op);
            warp.buffer = InstructionBuffer::new(
                cx.plan.launch(warp.launch).first_code_line(),
                first.position,
            );
            warp.route = first.route;
            self.fetch.allow(slot);
        }
        self.wake(now, now, slot);
    }

    #[inline(never)]
    fn end_warp<P: Probe>(
        &mut self,
        now: Cycle,
        slot: WarpSlot,
        shared: &mut SharedUnits,
        cx: &mut Context<'_, P>,
    ) {
        let warp = &self.warps[slot];
        let account = cx.accounts.of(warp.launch);
        account.probe.warp_ended(account.local(now), warp.id);
        account.stats.add(Counter::WarpCycles, now - warp.started);
        shared.blocks.warp_ended(now, warp.member.block, cx);
        self.warps.end(slot);
        self.scheduler.warp_ended(slot);
    }

    // The queues of the variable-latency units.

    /// A queue's oldest instruction is ready, and leaves if the banks have had turns to spare for its sources.
    #[inline]
    pub(super) fn take_head<P: Probe>(
        &mut self,
        now: Cycle,
        queue: Queue,
        cx: &mut Context<'_, P>,
    ) -> Option<Queued> {
        let unit_queue = self.queues.get_mut(queue);
        let head @ Queued { issued, issued_at, .. } = *unit_queue.head()?;
        if !self.allocate.try_read_queued(
            now,
            issued_at,
            cx.plan.op(issued.op),
            cx.stats(issued.launch),
        ) {
            return None;
        }
        let was_full = unit_queue.next_credit() == Cycle::NEVER;
        unit_queue.pop(now);
        if was_full {
            let credit = unit_queue.next_credit();
            self.units.set_free_at(queue.unit(), credit);
            if !self.ready.is_empty() {
                self.next_tick.lower_to(credit);
            }
        }
        Some(head)
    }

    #[inline]
    pub(super) fn head_ready_at(&mut self, queue: Queue) -> Cycle {
        self.queues.get_mut(queue).head_ready_at()
    }

    /// The coalesced lines of the instructions in the memory queue.
    #[inline]
    pub(super) fn queued_lines(&mut self) -> &mut VecDeque<LineAccess> {
        self.queues.lines()
    }

    /// A new launch has written the constant bank that starts at this line.
    pub(super) fn forget_bank(&mut self, first: ConstantLine) {
        self.constants.forget_bank(first);
    }

    pub(super) fn observe_l1<P: Probe>(
        &mut self,
        now: Cycle,
        event: LocalityEvent,
        cx: &mut Context<'_, P>,
    ) {
        self.scheduler.observe_l1(now, event, &mut cx.stats(self.warps.owner()).of_policies);
    }

    #[inline]
    fn wake(&mut self, now: Cycle, at: Cycle, slot: WarpSlot) {
        self.ready.wake(now, at, slot);
        self.next_tick.lower_to(at);
    }

    pub(super) fn warps(&self) -> &Warps {
        &self.warps
    }

    pub(super) fn scheduler(&self) -> &Scheduler {
        &self.scheduler
    }

    /// Asks the host to load what the next window will use, in which these warps get replies.
    pub(super) fn prefetch(&self, answered: WarpSet) {
        if !self.warps.is_empty() {
            self.queues.prefetch();
            self.warps.prefetch(self.ready.parked() - answered);
        }
    }

    pub(super) fn into_contents(self) -> SubCoreContents {
        SubCoreContents { l0: self.fetch.into_tags(), fixed_constants: self.constants.into_tags() }
    }
}
