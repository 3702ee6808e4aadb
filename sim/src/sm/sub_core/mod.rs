//! A sub-core: the cycle that moves its warps through Fetch, Issue, Control and Allocate, and the
//! way back of their results.

use std::collections::VecDeque;
use std::ops::Range;

use cyclewarp_configs::Cycles;
use cyclewarp_isa::CounterId;
use cyclewarp_policy::{WarpSet, WarpSlot};

use super::base::context::Context;
use super::base::event::Event;
use super::base::ids::{CopyGroup, Generation, InFlight};
use super::base::work::Queued;
use super::execute::unit_queue::UnitQueues;
use super::execute::units::Units;
use super::frontend::constant_cache::FixedConstantCache;
use super::frontend::contents::SubCoreContents;
use super::frontend::fetch::Fetch;
use super::issue::readiness::{Finding, ReadyWarps, charge};
use super::issue::scheduler::Scheduler;
use super::regfile::allocate::Allocate;
use super::regfile::result_queue::ResultQueue;
use super::shared_units::SharedUnits;
use super::warp::copy_groups::Commit;
use super::warp::instruction_buffer::{FETCH_TO_ISSUE, InstructionBuffer};
use super::warp::state::{ConstantOperand, NewWarp};
use super::warp::table::{Warps, WarpsView};
use crate::engine::time::Cycle;
use crate::error::SimError;
use crate::memory::l1_locality::LocalityEvent;
use crate::memory::sectors::LineAccess;
use crate::plan::Plan;
use crate::plan::constant_line::ConstantLine;
use crate::plan::ids::LaunchId;
use crate::plan::op::{Effect, Op};
use crate::plan::route::Queue;
use crate::probe::{AccessCost, Probe, Stages};
use crate::stats::{Counter, Slot, Stall, Stats};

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
            accounted: Cycle(0),
        }
    }

    // The cycle.

    #[inline]
    pub(super) fn next_tick(&self) -> Cycle {
        self.next_tick
    }

    /// Fetch comes before Issue, so an entry that Issue frees is fetched into in the next cycle.
    #[inline]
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
        self.fetch_stage(now, shared, cx);
        let next_issue =
            if self.warps.is_empty() { Cycle::NEVER } else { self.issue_stage(now, shared, cx) };
        self.next_tick = next_issue.min(self.fetch.next_tick(now)).min(self.ready.next_due(now));
    }

    #[inline]
    fn fetch_stage<P: Probe>(
        &mut self,
        now: Cycle,
        shared: &mut SharedUnits,
        cx: &mut Context<'_, P>,
    ) {
        if let Some(candidates) = self.fetch.candidates(now) {
            let view = WarpsView { warps: &self.warps, blocks: &shared.blocks, plan: cx.plan };
            let slot = self.scheduler.first(now, candidates, view);
            if self.fetch.fetch(now, &mut self.warps[slot], &mut shared.l1i, cx) {
                self.ready.wake(now, now + FETCH_TO_ISSUE, slot);
            }
        }
        self.fetch.prefetch(&mut shared.l1i, cx);
    }

    /// Returns when a warp that is ready now can next issue.
    #[inline]
    fn issue_stage<P: Probe>(
        &mut self,
        now: Cycle,
        shared: &mut SharedUnits,
        cx: &mut Context<'_, P>,
    ) -> Cycle {
        let this_cycle = || now..now.next();
        let mut eligible = self.ready.eligible(now, &self.units, &self.warps, cx);
        if eligible.is_empty() {
            self.account(self.warps.owner(), self.idle_outcome(), this_cycle(), cx);
            return self.ready.first_free(&self.units, cx.plan);
        }
        let (launch, outcome, of_others) = match self.select(now, &mut eligible, shared, cx) {
            Ok(slot) => (self.issue(now, slot, shared, cx), Slot::Issued, Stall::NotSelected),
            Err(outcome) => (self.warps.owner(), outcome, Stall::DispatchStall),
        };
        charge(eligible, of_others, this_cycle(), &self.warps, cx);
        self.account(launch, outcome, this_cycle(), cx);
        self.ready.first_free(&self.units, cx.plan).max(now.next())
    }

    /// Takes the warp that issues out of `eligible`, and any whose constant operand misses.
    #[inline]
    fn select<P: Probe>(
        &mut self,
        now: Cycle,
        eligible: &mut WarpSet,
        shared: &mut SharedUnits,
        cx: &mut Context<'_, P>,
    ) -> Result<WarpSlot, Slot> {
        while !eligible.is_empty() {
            let view = WarpsView { warps: &self.warps, blocks: &shared.blocks, plan: cx.plan };
            let slot = self.scheduler.pick(now, *eligible, view, cx)?;
            eligible.remove(slot);
            let warp = &mut self.warps[slot];
            self.ready.withdraw(warp);
            let op = cx.plan.op(warp.op);
            let unchecked = op
                .constant
                .filter(|_| op.queue.is_none() && warp.constant == ConstantOperand::Unchecked);
            let Some(line) = unchecked
                .filter(|&line| !self.constants.read(line, warp.launch, &mut shared.l1i, cx))
            else {
                return Ok(slot);
            };
            warp.constant = ConstantOperand::Missed(line);
            warp.hold = Some((Stall::ImcMiss, Cycle::NEVER));
            warp.stall = Some(Stall::ImcMiss);
            warp.stalled_since = now;
            self.scheduler.constant_missed(now, slot, cx.plan);
        }
        Err(Slot::ConstantMiss)
    }

    /// Issues a warp's next instruction. Returns the warp's launch.
    #[inline]
    fn issue<P: Probe>(
        &mut self,
        now: Cycle,
        slot: WarpSlot,
        shared: &mut SharedUnits,
        cx: &mut Context<'_, P>,
    ) -> LaunchId {
        let warp = &mut self.warps[slot];
        let issued = warp.next();
        let step = warp.step;
        let op = cx.plan.op(issued.op);
        self.scheduler.issued(now, slot);
        let account = cx.accounts.of(issued.launch);
        account.probe.issued(account.local(now), issued.warp, step);
        account.stats.count(Stall::Selected);
        account.stats.count(Counter::WarpInstructions);
        account.stats.add(Counter::ThreadInstructions, step.mask.count());
        account.stats.add(Counter::RegisterBankWrites, op.writes.len() as u64);

        // An instruction with no active lane still raises and lowers its counters (the paper's simulator).
        if op.reports_read || op.reports_write {
            warp.in_flight += u32::from(op.reports_read) + u32::from(op.reports_write);
            warp.counters.raise(now, op);
            for counter in [op.read_counter, op.write_counter].into_iter().flatten() {
                account.probe.counter_moved(
                    account.local(now + Cycles(2)),
                    issued.warp,
                    counter,
                    true,
                );
            }
            if let Some(scoreboard) = &mut warp.scoreboard {
                scoreboard.issue(cx.plan.scoreboard_use(issued.op), op);
            }
        }
        match op.queue {
            None => self.start_fixed(now, issued, op, cx),
            Some(queue) => self.enqueue(now, issued, op, queue, shared, cx),
        }
        if op.may_hold() && !step.mask.is_empty() {
            shared.synchronise(now, &mut self.warps[slot], op, cx);
        }
        self.advance_warp(now, slot, op, shared, cx);
        issued.launch
    }

    /// The whole life of a fixed-latency instruction is known at its issue.
    #[inline]
    fn start_fixed<P: Probe>(
        &mut self,
        now: Cycle,
        issued: InFlight,
        op: &Op,
        cx: &mut Context<'_, P>,
    ) {
        let account = cx.accounts.of(issued.launch);
        let passage = self.allocate.admit(now, issued.warp, op, account);
        let late =
            self.units.claim(now, cx.plan.routes.get(op.route.into()), &op.timing, passage.held);
        self.scheduler.block(passage.leaves_control + late, Slot::ControlHeld);

        let executes_from = passage.reads_end.next() + late;
        let written_in = executes_from + op.timing.latency;
        self.results.push(now, written_in, op);
        if P::LISTENS {
            let stages = Stages {
                allocate: account.local(passage.leaves_control.next()),
                read: account.local(now + passage.held + Cycles(3)),
                execute: account.local(executes_from),
                write: account.local(written_in),
            };
            account.probe.scheduled(issued.warp, op.instruction, stages);
        }
        let warp = &mut self.warps[issued.warp.slot()];
        warp.retires_at = warp.retires_at.max(written_in);
        if op.reports_read {
            cx.events.schedule(now, executes_from, Event::SourcesRead(issued));
        }
        if op.reports_write {
            cx.events.schedule(now, written_in.next(), Event::Finished(issued));
        }
    }

    /// A variable-latency instruction goes from Control straight into its unit's queue.
    #[inline(never)]
    fn enqueue<P: Probe>(
        &mut self,
        now: Cycle,
        issued: InFlight,
        op: &Op,
        queue: Queue,
        shared: &mut SharedUnits,
        cx: &mut Context<'_, P>,
    ) {
        let counts_before = P::LISTENS.then(|| AccessCost::counted_in(cx.stats(issued.launch)));
        let (work, timing) =
            shared.work_of(&mut self.warps[issued.warp.slot()], op, self.queues.lines(), cx);
        let account = cx.accounts.of(issued.launch);
        self.allocate.note_writes(issued.warp, op, &mut account.stats);
        let unit_queue = self.queues.get_mut(queue);
        unit_queue.push(Queued { issued, issued_at: now, timing, work });
        self.units.set_free_at(queue.unit(), unit_queue.next_credit());
        shared.arbiters.queued(queue, self.index, unit_queue.head_ready_at());
        if let Some(before) = counts_before {
            account.probe.queued(
                issued.warp,
                op.instruction,
                AccessCost::since(before, &account.stats),
            );
        }
    }

    /// Moves a warp on from the instruction that it has issued.
    #[inline]
    fn advance_warp<P: Probe>(
        &mut self,
        now: Cycle,
        slot: WarpSlot,
        issued: &Op,
        shared: &mut SharedUnits,
        cx: &mut Context<'_, P>,
    ) {
        let warp = &mut self.warps[slot];
        let mut distance = issued.distance;
        warp.advance(|error| cx.fail(SimError::Source(error)));
        let next = cx.plan.op(warp.op);
        if warp.has_exited {
            self.fetch.stop(slot);
            shared.warp_exited(now, warp, cx);
        } else {
            warp.route = next.route;
            if let Some(schedule) = &mut warp.schedule
                && let Some(rescheduler) = &cx.plan.launch(warp.launch).rescheduler
            {
                distance =
                    rescheduler.distance(schedule, issued.instruction, next.instruction, distance);
            }
            if warp.buffer.advance(next.position) {
                self.fetch.follow_issue(now, warp);
            } else {
                let resumes_at = self.fetch.redirect(now, warp, issued.position, next.position, cx);
                self.ready.wake(now, resumes_at, slot);
            }
        }
        self.ready.start_stall_count(now, warp, (distance, next), cx);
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
        warp.advance(|error| cx.fail(SimError::Source(error)));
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

    /// A queue's oldest instruction leaves once it is ready and the banks have had turns to spare for its sources.
    #[inline]
    pub(super) fn take_head<P: Probe>(
        &mut self,
        now: Cycle,
        queue: Queue,
        cx: &mut Context<'_, P>,
    ) -> Option<Queued> {
        let unit_queue = self.queues.get_mut(queue);
        let &Queued { issued, issued_at, .. } = unit_queue.ready_head(now)?;
        if !self.allocate.try_read_queued(
            now,
            issued_at,
            cx.plan.op(issued.op),
            cx.stats(issued.launch),
        ) {
            return None;
        }
        let was_full = unit_queue.next_credit() == Cycle::NEVER;
        let head = unit_queue.pop(now);
        if was_full {
            let credit = unit_queue.next_credit();
            self.units.set_free_at(queue.unit(), credit);
            if !self.ready.is_empty() {
                self.next_tick.lower_to(credit);
            }
        }
        head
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

    // What comes back, before this sub-core's own cycle.

    #[inline]
    pub(super) fn sources_read<P: Probe>(
        &mut self,
        now: Cycle,
        done: InFlight,
        cx: &mut Context<'_, P>,
    ) {
        if let Some(scoreboard) = &mut self.warps[done.warp.slot()].scoreboard {
            scoreboard.sources_read(cx.plan.scoreboard_use(done.op));
        }
        self.lower_counter(now, done, cx.plan.op(done.op).read_counter, cx);
    }

    /// A result from a shared unit takes the link to this sub-core, behind earlier ones.
    #[inline]
    pub(super) fn cross_link<P: Probe>(
        &mut self,
        now: Cycle,
        result: InFlight,
        span: Cycles,
        cx: &mut Context<'_, P>,
    ) {
        cx.events.schedule(now, self.results.cross_link(now, span), Event::Writing(result));
    }

    #[inline]
    pub(super) fn write_result<P: Probe>(
        &mut self,
        now: Cycle,
        result: InFlight,
        cx: &mut Context<'_, P>,
    ) {
        if self.results.try_write(now, cx.plan.op(result.op)) {
            return self.finished(now, result, cx);
        }
        cx.stats(result.launch).count(Counter::WritePortConflictCycles);
        cx.events.schedule(now, now.next(), Event::Writing(result));
    }

    #[inline]
    pub(super) fn finished<P: Probe>(
        &mut self,
        now: Cycle,
        done: InFlight,
        cx: &mut Context<'_, P>,
    ) {
        let op = cx.plan.op(done.op);
        cx.observe(done.launch, |account| {
            account.probe.finished(account.local(now), done.warp, op.instruction)
        });
        if let Some(scoreboard) = &mut self.warps[done.warp.slot()].scoreboard {
            scoreboard.written(cx.plan.scoreboard_use(done.op), op);
        }
        self.lower_counter(now, done, op.write_counter, cx);
    }

    #[inline]
    fn lower_counter<P: Probe>(
        &mut self,
        now: Cycle,
        done: InFlight,
        counter: Option<CounterId>,
        cx: &mut Context<'_, P>,
    ) {
        let warp = &mut self.warps[done.warp.slot()];
        warp.in_flight -= 1;
        if let Some(counter) = counter {
            warp.counters.lower(counter);
            cx.observe(done.launch, |account| {
                account.probe.counter_moved(account.local(now), done.warp, counter, false)
            });
        }
        if let Some(at) = self.ready.wake_if_changed(now, warp, cx.plan) {
            self.next_tick.lower_to(at);
            if P::LISTENS {
                warp.woken_by = Some(done.op);
            }
        }
    }

    pub(super) fn copy_finished<P: Probe>(
        &mut self,
        now: Cycle,
        done: InFlight,
        group: CopyGroup,
        cx: &mut Context<'_, P>,
    ) {
        self.warps[done.warp.slot()].copies.member_finished(group);
        if matches!(cx.plan.op(done.op).effect, Effect::Access(_)) {
            self.finished(now, done, cx);
        }
        while let Some(commit) = self.warps[done.warp.slot()].copies.pop_finished() {
            match commit {
                Commit::Instruction(op) => self.finished(now, InFlight { op, ..done }, cx),
                Commit::Deferred(operation) => {
                    cx.events.schedule(now, now, Event::Deferred(operation))
                }
            }
        }
    }

    pub(super) fn wgmma_finished(&mut self, now: Cycle, slot: WarpSlot, plan: &Plan<'_>) {
        let warp = &mut self.warps[slot];
        warp.in_flight -= 1;
        self.next_tick
            .lower_to(self.ready.wake_if_changed(now, warp, plan).unwrap_or(Cycle::NEVER));
    }

    pub(super) fn expect_acknowledgements(&mut self, slot: WarpSlot, count: u32) {
        self.warps[slot].stores += count;
    }

    pub(super) fn store_done(&mut self, now: Cycle, slot: WarpSlot) {
        let warp = &mut self.warps[slot];
        warp.stores -= 1;
        if warp.stores == 0 && warp.needs_event && warp.is_resident() {
            self.wake(now, now, slot);
        }
    }

    /// Ends a warp's hold.
    pub(super) fn release(&mut self, now: Cycle, slot: WarpSlot) {
        self.warps[slot].hold = None;
        self.ready.unpark(slot);
        self.wake(now, now, slot);
    }

    pub(super) fn fill_instructions(&mut self, now: Cycle, line: u64, stream: Option<Generation>) {
        if !self.fetch.fill(line, stream) {
            return;
        }
        for slot in self.warps.used_slots() {
            if self.warps[slot].buffer.fill(now, line) {
                self.wake(now, now + FETCH_TO_ISSUE, slot);
            }
        }
        // The stream buffer may have room again.
        self.next_tick.lower_to(now);
    }

    pub(super) fn fill_constants(&mut self, now: Cycle, line: ConstantLine) {
        self.constants.fill(line);
        for slot in self.warps.used_slots() {
            if self.warps[slot].constant == ConstantOperand::Missed(line) {
                self.warps[slot].constant = ConstantOperand::Arrived;
                self.release(now, slot);
            }
        }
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

    // Every issue slot has one outcome.

    /// Of a cycle in which no warp is eligible.
    #[inline]
    fn idle_outcome(&self) -> Slot {
        if self.ready.is_empty() { Slot::WarpsStalled } else { Slot::UnitBusy }
    }

    /// Charges the cycles of a sleep, during which nothing changed.
    fn account_until<P: Probe>(&mut self, end: Cycle, cx: &mut Context<'_, P>) {
        let cycles = self.accounted..end.max(self.accounted);
        self.ready.charge_sleep(cycles.clone(), &self.warps, cx);
        let outcome = if self.warps.is_empty() { Slot::NoWarp } else { self.idle_outcome() };
        self.account(self.warps.owner(), outcome, cycles, cx);
    }

    #[inline]
    fn account<P: Probe>(
        &mut self,
        launch: LaunchId,
        outcome: Slot,
        cycles: Range<Cycle>,
        cx: &mut Context<'_, P>,
    ) {
        let account = cx.accounts.of(launch);
        account.stats.add(outcome, cycles.end - cycles.start);
        self.accounted = cycles.end;
        if P::LISTENS && !cycles.is_empty() {
            account.probe.slots(
                self.index,
                outcome,
                account.local(cycles.start)..account.local(cycles.end),
            );
        }
    }

    /// Adds the stalls and lives of the resident warps up to `end`, which the accounts do not have yet.
    pub(super) fn add_open_stats<P: Probe>(
        &mut self,
        end: Cycle,
        totals: &mut [Stats],
        cx: &mut Context<'_, P>,
    ) {
        self.account_until(end, cx);
        for warp in self.warps.resident() {
            let total = &mut totals[warp.launch.index()];
            if let Some(reason) = warp.stall {
                let open = warp.stalled_since..end.max(warp.stalled_since);
                total.add(reason, open.end - open.start);
                cx.report_stall(warp.next(), reason, open, None);
            }
            total.add(Counter::WarpCycles, end - warp.started);
        }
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
