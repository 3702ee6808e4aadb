//! The Issue stage: one eligible warp's instruction goes to Control, and the warp moves on.

use cyclewarp_configs::Cycles;
use cyclewarp_policy::{WarpSet, WarpSlot};

use super::SubCore;
use crate::engine::time::Cycle;
use crate::error::SimError;
use crate::plan::constant_line::ConstantLine;
use crate::plan::op::Op;
use crate::plan::route::Queue;
use crate::probe::{AccessCost, Probe, Stages};
use crate::sm::base::context::Context;
use crate::sm::base::event::Event;
use crate::sm::base::ids::InFlight;
use crate::sm::base::work::Queued;
use crate::sm::issue::readiness::charge;
use crate::sm::shared_units::SharedUnits;
use crate::sm::warp::state::ConstantOperand;
use crate::sm::warp::table::WarpsView;
use crate::stats::{Counter, Slot, Stall};

impl SubCore {
    /// Returns when a warp that is ready now can next issue.
    #[inline(always)]
    pub(super) fn issue_stage<P: Probe>(
        &mut self,
        now: Cycle,
        shared: &mut SharedUnits,
        cx: &mut Context<'_, P>,
    ) -> Cycle {
        let (plan, this_cycle) = (cx.plan, || now..now.next());
        let mut eligible = self.ready.eligible(now, &self.units, &self.warps, cx);
        if eligible.is_empty() {
            self.account(self.warps.owner(), self.idle_outcome(), this_cycle(), cx);
            return self.ready.first_free(&self.units, plan);
        }
        match self.select(now, &mut eligible, shared, cx) {
            Ok((slot, op)) => {
                charge(eligible, Stall::NotSelected, this_cycle(), &self.warps, cx);
                self.issue(now, slot, op, shared, cx);
            }
            Err(outcome) => {
                charge(eligible, Stall::DispatchStall, this_cycle(), &self.warps, cx);
                self.account(self.warps.owner(), outcome, this_cycle(), cx);
            }
        }
        self.ready.first_free(&self.units, plan).max(now.next())
    }

    /// Takes the warp that issues out of `eligible`, and any whose constant operand misses.
    #[inline(always)]
    fn select<'a, P: Probe>(
        &mut self,
        now: Cycle,
        eligible: &mut WarpSet,
        shared: &mut SharedUnits,
        cx: &mut Context<'a, P>,
    ) -> Result<(WarpSlot, &'a Op), Slot> {
        loop {
            let view = || WarpsView { warps: &self.warps, blocks: &shared.blocks, plan: cx.plan };
            let slot = match self.scheduler.greedy_pick(now, *eligible) {
                Some(slot) => slot,
                None => self.scheduler.pick(now, *eligible, view(), cx)?,
            };
            eligible.remove(slot);
            let warp = &self.warps[slot];
            self.ready.withdraw(warp);
            let op = cx.plan.op(warp.op);
            if self.constants.surely_has(op.constant_operand)
                || self.has_constant(now, slot, op, shared, cx)
            {
                return Ok((slot, op));
            }
            if eligible.is_empty() {
                return Err(Slot::ConstantMiss);
            }
        }
    }

    /// Looks up an instruction's constant operand. If that misses, the warp is held.
    #[inline(never)]
    fn has_constant<P: Probe>(
        &mut self,
        now: Cycle,
        slot: WarpSlot,
        op: &Op,
        shared: &mut SharedUnits,
        cx: &mut Context<'_, P>,
    ) -> bool {
        let warp = &mut self.warps[slot];
        let unchecked = op.constant_operand.filter(|_| warp.constant == ConstantOperand::Unchecked);
        let misses =
            |&line: &ConstantLine| !self.constants.read(line, warp.launch, &mut shared.l1i, cx);
        let Some(line) = unchecked.filter(misses) else { return true };
        warp.constant = ConstantOperand::Missed(line);
        warp.hold = Some((Stall::ImcMiss, Cycle::NEVER));
        warp.stall = Some(Stall::ImcMiss);
        warp.stalled_since = now;
        self.scheduler.constant_missed(now, slot, cx.plan);
        false
    }

    /// Issues a warp's next instruction.
    #[inline(always)]
    fn issue<P: Probe>(
        &mut self,
        now: Cycle,
        slot: WarpSlot,
        op: &Op,
        shared: &mut SharedUnits,
        cx: &mut Context<'_, P>,
    ) {
        let warp = &self.warps[slot];
        let (issued, step) = (warp.next(), warp.step);
        self.scheduler.issued(now, slot);
        self.account(issued.launch, Slot::Issued, now..now.next(), cx);
        let account = cx.accounts.of(issued.launch);
        account.probe.issued(account.local(now), issued.warp, step);
        account.stats.count(Stall::Selected);
        account.stats.count(Counter::WarpInstructions);
        account.stats.add(Counter::ThreadInstructions, step.mask.count());
        account.stats.add(op.work.0, step.mask.count() * u32::from(op.work.1));
        account.stats.add(Counter::RegisterBankWrites, op.writes.end - op.writes.start);
        if op.is_self_contained {
            self.start_fixed(now, slot, op, cx);
        } else {
            self.start_with_effects(now, slot, op, shared, cx);
        }
        if self.warps[slot].needs_turn() {
            std::hint::cold_path();
            (self.awaits_turn, cx.awaits_turn) = (Some(slot), true);
        } else {
            self.advance_warp(now, slot, op, shared, cx);
        }
    }

    /// Moves on the warp that has issued in this cycle, if that had to wait for the SM's turn.
    pub(crate) fn take_turn<P: Probe>(
        &mut self,
        now: Cycle,
        shared: &mut SharedUnits,
        cx: &mut Context<'_, P>,
    ) {
        if let Some(slot) = self.awaits_turn.take() {
            self.advance_warp(now, slot, cx.plan.op(self.warps[slot].op), shared, cx);
            self.next_tick = now.next();
        }
    }

    /// Starts an instruction that has counters, a queue or a wait.
    #[inline(never)]
    fn start_with_effects<P: Probe>(
        &mut self,
        now: Cycle,
        slot: WarpSlot,
        op: &Op,
        shared: &mut SharedUnits,
        cx: &mut Context<'_, P>,
    ) {
        let warp = &mut self.warps[slot];
        let (issued, has_lanes) = (warp.next(), !warp.step.mask.is_empty());
        // An instruction with no active lane still raises and lowers its counters (the paper's simulator).
        if op.reports_read || op.reports_write {
            warp.in_flight += u32::from(op.reports_read) + u32::from(op.reports_write);
            warp.counters.raise(now, op);
            cx.observe(issued.launch, |account| {
                for counter in [op.read_counter, op.write_counter].into_iter().flatten() {
                    account.probe.counter_moved(
                        account.local(now + Cycles(2)),
                        issued.warp,
                        counter,
                        true,
                    );
                }
            });
            let mut raised =
                u32::from(op.read_counter.is_some()) + u32::from(op.write_counter.is_some());
            if let Some(scoreboard) = &mut warp.scoreboard {
                let used = cx.plan.scoreboard_use(issued.op);
                scoreboard.issue(used, op);
                raised += used.reads.count() + used.writes.count();
            }
            cx.stats(issued.launch).add(Counter::DependenceUpdates, raised);
        }
        if let Some(queue) = op.queue {
            self.enqueue(now, issued, op, queue, shared, cx);
        } else {
            let (executes_from, written_in) = self.start_fixed(now, slot, op, cx);
            if op.reports_read {
                cx.events.schedule(now, executes_from, Event::SourcesRead(issued));
            }
            if op.reports_write {
                cx.events.schedule(now, written_in.next(), Event::Finished(issued));
            }
        }
        if op.may_hold() && has_lanes {
            shared.synchronise(now, &mut self.warps[slot], op, cx);
        }
    }

    /// The whole life of a fixed-latency instruction is known at its issue. Returns when it starts
    /// to execute, and when its result is written.
    #[inline(always)]
    fn start_fixed<P: Probe>(
        &mut self,
        now: Cycle,
        slot: WarpSlot,
        op: &Op,
        cx: &mut Context<'_, P>,
    ) -> (Cycle, Cycle) {
        let warp = &mut self.warps[slot];
        let account = cx.accounts.of(warp.launch);
        let passage = self.allocate.admit(now, warp.id, op, account);
        let late = self.units.claim(now, op.units, &op.timing, passage.held);
        self.scheduler
            .block(passage.leaves_control + late + op.timing.holds_issue, Slot::ControlHeld);

        let executes_from = passage.reads_end.next() + late;
        let written_in = executes_from + op.timing.latency;
        warp.retires_at = warp.retires_at.max(written_in);
        self.results.push(now, written_in, op);
        if P::LISTENS {
            let stages = Stages {
                allocate: account.local(passage.leaves_control.next()),
                read: account.local(now + passage.held + Cycles(3)),
                execute: account.local(executes_from),
                write: account.local(written_in),
            };
            account.probe.scheduled(warp.id, op.instruction, stages);
        }
        (executes_from, written_in)
    }

    /// A variable-latency instruction goes from Control straight into its unit's queue.
    #[inline]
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
    #[inline(always)]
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
        warp.advance(now, cx.plan, |error| cx.fail(SimError::Source(error)));
        let next = cx.plan.op(warp.op);
        if warp.has_exited {
            std::hint::cold_path();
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
}
