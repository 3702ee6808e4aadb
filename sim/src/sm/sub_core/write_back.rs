//! What comes back to a sub-core, before its own cycle: results, acknowledgements and fills.

use cyclewarp_configs::Cycles;
use cyclewarp_isa::CounterId;
use cyclewarp_policy::WarpSlot;

use super::SubCore;
use crate::engine::time::Cycle;
use crate::plan::Plan;
use crate::plan::constant_line::ConstantLine;
use crate::plan::op::Effect;
use crate::probe::Probe;
use crate::sm::base::context::Context;
use crate::sm::base::event::Event;
use crate::sm::base::ids::{CopyGroup, Generation, InFlight};
use crate::sm::warp::copy_groups::Commit;
use crate::sm::warp::instruction_buffer::FETCH_TO_ISSUE;
use crate::sm::warp::state::ConstantOperand;
use crate::stats::Counter;

impl SubCore {
    #[inline]
    pub(crate) fn sources_read<P: Probe>(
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
    pub(crate) fn cross_link<P: Probe>(
        &mut self,
        now: Cycle,
        result: InFlight,
        span: Cycles,
        cx: &mut Context<'_, P>,
    ) {
        cx.events.schedule(now, self.results.cross_link(now, span), Event::Writing(result));
    }

    #[inline]
    pub(crate) fn write_result<P: Probe>(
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
    pub(crate) fn finished<P: Probe>(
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

    pub(crate) fn copy_finished<P: Probe>(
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

    pub(crate) fn wgmma_finished(&mut self, now: Cycle, slot: WarpSlot, plan: &Plan<'_>) {
        let warp = &mut self.warps[slot];
        warp.in_flight -= 1;
        self.next_tick
            .lower_to(self.ready.wake_if_changed(now, warp, plan).unwrap_or(Cycle::NEVER));
    }

    pub(crate) fn expect_acknowledgements(&mut self, slot: WarpSlot, count: u32) {
        self.warps[slot].stores += count;
    }

    pub(crate) fn store_done(&mut self, now: Cycle, slot: WarpSlot) {
        let warp = &mut self.warps[slot];
        warp.stores -= 1;
        if warp.stores == 0 && warp.needs_event && warp.is_resident() {
            self.wake(now, now, slot);
        }
    }

    /// Ends a warp's hold.
    pub(crate) fn release(&mut self, now: Cycle, slot: WarpSlot) {
        self.warps[slot].hold = None;
        self.ready.unpark(slot);
        self.wake(now, now, slot);
    }

    pub(crate) fn fill_instructions(&mut self, now: Cycle, line: u64, stream: Option<Generation>) {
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

    pub(crate) fn fill_constants(&mut self, now: Cycle, line: ConstantLine) {
        self.constants.fill(line);
        for slot in self.warps.used_slots() {
            if self.warps[slot].constant == ConstantOperand::Missed(line) {
                self.warps[slot].constant = ConstantOperand::Arrived;
                self.release(now, slot);
            }
        }
    }
}
