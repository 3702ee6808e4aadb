//! One launch on the whole chip. Time advances in windows.
//!
//! One SM can only affect another through L2 or the dispatcher, which takes a round trip at least.
//! So each SM runs for that long alone, which keeps its state in the host's cache and lets threads
//! share the work. Then the shared components run, and their messages are delivered.

use std::ops::ControlFlow;

use cyclewarp_configs::Cycles;
use cyclewarp_isa::StepSource;
use rayon::prelude::*;

use crate::dispatch::Dispatcher;
use crate::memory::{L2Contents, MemorySystem};
use crate::plan::Plan;
use crate::sm::Sm;
use crate::{Counter, Cycle, Deadlock, HostOptions, Probe, Progress, SimError, Slot, SmId, Stats};

/// With fewer instructions in a window, handing it to other threads costs more than it saves.
const PARALLEL_FROM_INSTRUCTIONS: u64 = 512;

pub(crate) struct Chip<'a, P> {
    plan: &'a Plan<'a>,
    options: HostOptions,
    window: Cycles,
    /// Built when their first block is on its way, so an SM that stays empty costs nothing.
    sms: Vec<Sm<'a, P>>,
    dispatcher: Dispatcher,
    memory: MemorySystem<'a>,
}

impl<'a, P: Probe> Chip<'a, P> {
    pub(crate) fn new(
        plan: &'a Plan<'a>,
        options: HostOptions,
        l2: &'a mut L2Contents,
        steps: Box<dyn StepSource>,
    ) -> Self {
        let (dispatcher, memory) =
            (Dispatcher::new(plan, steps), MemorySystem::new(plan.config, l2));
        let exact = Cycles(2 * dispatcher.latency().min(memory.latency()).0);
        let window = options.window.map_or(exact, |cycles| exact.min(Cycles(cycles.get())));
        Self { plan, options, window, sms: Vec::new(), dispatcher, memory }
    }

    /// Runs until nothing is left to happen. What is still in flight when the last block ends,
    /// such as prefetches and write-backs, is counted but adds no cycles.
    pub(crate) fn run(
        mut self,
        new_probe: &mut dyn FnMut(SmId) -> P,
        progress: &mut dyn FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<(Stats, Vec<P>), SimError> {
        let (mut now, mut issued, mut is_busy) = (Cycle(0), 0, false);
        loop {
            let (dispatcher, memory) = (self.dispatcher.next_event(), self.memory.next_event());
            let sms = self.sms.iter().map(Sm::next_event).fold(Cycle::NEVER, Cycle::min);
            if sms.min(dispatcher).min(memory) == Cycle::NEVER {
                return self.finish();
            }
            // No SM may pass a cycle in which something can still reach it.
            let horizon = (sms.saturating_add(self.window))
                .min(dispatcher.saturating_add(self.dispatcher.latency().min(self.window)))
                .min(memory.saturating_add(self.memory.latency().min(self.window)));
            now = if self.options.sleep { horizon } else { horizon.min(now + self.window) };
            self.run_sms(now, is_busy)?;
            self.run_shared(now, new_probe)?;

            let warp_instructions = self.sms.iter().map(Sm::warp_instructions).sum();
            is_busy = warp_instructions - issued >= PARALLEL_FROM_INSTRUCTIONS;
            issued = warp_instructions;
            if progress(Progress { cycle: now, warp_instructions }).is_break() {
                return Err(SimError::Interrupted);
            }
        }
    }

    fn run_sms(&mut self, end: Cycle, is_busy: bool) -> Result<(), SimError> {
        if self.options.parallel && is_busy {
            self.sms.par_iter_mut().for_each(|sm| sm.run_until(end));
        } else {
            self.sms.iter_mut().for_each(|sm| sm.run_until(end));
        }
        for sm in &mut self.sms {
            sm.take_failure().map_or(Ok(()), |error| Err(SimError::Source(error)))?;
            let id = sm.id();
            sm.take_requests().for_each(|(sent, request)| self.memory.send(sent, request));
            sm.take_finished_blocks().for_each(|ended| self.dispatcher.block_ended(ended, id));
        }
        Ok(())
    }

    fn run_shared(
        &mut self,
        end: Cycle,
        new_probe: &mut dyn FnMut(SmId) -> P,
    ) -> Result<(), SimError> {
        let sms = &mut self.sms;
        self.memory.run(end, |arrival, reply| sms[reply.sm.index()].deliver_reply(arrival, reply));
        let deliver = |arrival, id: SmId, block| {
            // The dispatcher's first round is in SM order.
            if id.index() == sms.len() {
                sms.push(Sm::new(id, self.plan, self.options.sleep, arrival, new_probe(id)));
            }
            sms[id.index()].deliver_block(arrival, block);
        };
        self.dispatcher.run(end, deliver).map_err(SimError::Source)
    }

    fn finish(self) -> Result<(Stats, Vec<P>), SimError> {
        let Some(end) = self.dispatcher.end() else {
            let last_issue = self.sms.iter().map(Sm::last_issue).max().unwrap_or_default();
            let warps = self.sms.iter().flat_map(Sm::stuck_warps).collect();
            return Err(SimError::Deadlock(Deadlock { last_issue, warps }));
        };
        let config = &self.plan.config.sm;
        let unused_sub_cores =
            (u64::from(config.count) - self.sms.len() as u64) * u64::from(config.sub_cores);
        let mut stats = self.memory.into_stats();
        stats.add(Counter::Cycles, end.0);
        stats.add(Slot::NoWarp, unused_sub_cores * end.0);
        let probes = self.sms.into_iter().map(|sm| sm.finish(end, &mut stats)).collect();
        Ok((stats, probes))
    }
}
