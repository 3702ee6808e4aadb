//! The chip loop: any number of launches on the whole chip, a [window](crate::engine::window) at a time.

use cyclewarp_configs::GpuConfig;
use cyclewarp_policy::SmId;
use rayon::prelude::*;

use crate::code_caches::CodeCaches;
use crate::dispatch::message::Arrival;
use crate::dispatch::{Dispatcher, Queued};
use crate::engine::time::Cycle;
use crate::engine::window::Window;
use crate::error::{Deadlock, SimError};
use crate::host::{HostOptions, OnProgress, Progress};
use crate::memory::MemorySystem;
use crate::memory::cluster_network::Crossbars;
use crate::memory::l2_contents::{L2Contents, Traffic};
use crate::plan::Plan;
use crate::plan::ids::LaunchId;
use crate::probe::Probe;
use crate::result::{KernelResult, Timed};
use crate::sm::Sm;
use crate::stats::{Counter, Stats};
use crate::threads::SideBySide;
use crate::turns::take_turns;
use crate::warming::Warmer;

/// With fewer instructions and L1 accesses in a cycle, other threads cost more than they save.
const PARALLEL_FROM_WORK: u64 = 4;
/// A window of fewer cycles costs them as much as one of so many.
const SHORT_WINDOW: u64 = 64;

/// The caches that outlive a launch.
#[derive(Clone, Debug)]
pub(crate) struct Kept {
    pub(crate) l2: L2Contents,
    pub(crate) code: CodeCaches,
}

impl Kept {
    pub(crate) fn new(config: &GpuConfig) -> Self {
        Self { l2: L2Contents::new(config), code: CodeCaches::default() }
    }
}

/// Those who watch a simulation.
pub(crate) struct Observers<'a, P> {
    pub(crate) new_probe: &'a mut dyn FnMut(usize, SmId) -> P,
    pub(crate) progress: &'a mut OnProgress<'a>,
}

impl<P> Observers<'_, P> {
    pub(crate) fn reborrowed(&mut self) -> Observers<'_, P> {
        Observers { new_probe: self.new_probe, progress: self.progress }
    }
}

pub(crate) struct Chip<'a, P> {
    plan: &'a Plan<'a>,
    options: HostOptions,
    window: Window,
    /// Built up to the last SM that a block is on its way to, so SMs that stay empty cost nothing.
    sms: Vec<Sm<'a, P>>,
    dispatcher: Dispatcher<'a>,
    crossbars: Crossbars<'a>,
    memory: MemorySystem<'a>,
    threads: SideBySide,
    code: &'a mut CodeCaches,
    observers: Observers<'a, P>,
    /// The SMs have run up to here.
    now: Cycle,
    /// Instructions and L1 accesses so far, and whether the last window had many.
    work: u64,
    is_busy: bool,
    has_turns: bool,
}

impl<'a, P: Probe> Chip<'a, P> {
    pub(crate) fn new(
        plan: &'a Plan<'a>,
        options: HostOptions,
        Kept { l2, code }: &'a mut Kept,
        queue: Vec<Queued>,
        observers: Observers<'a, P>,
    ) -> Self {
        code.prepare(plan, l2);
        let dispatcher = Dispatcher::new(plan, queue);
        let memory = MemorySystem::new(plan, l2, options.parallel);
        let crossbars = Crossbars::new(plan.config, &plan.topology);
        let has_clusters = plan.launches().any(|planned| planned.launch.blocks_per_cluster() > 1);
        let one_way = dispatcher.latency().min(memory.latency());
        Self {
            plan,
            options,
            window: Window::new(options, one_way, has_clusters.then(|| crossbars.latency())),
            sms: Vec::new(),
            dispatcher,
            crossbars,
            memory,
            threads: SideBySide::default(),
            code,
            observers,
            now: Cycle(0),
            work: 0,
            is_busy: false,
            has_turns: plan.launches().any(|planned| planned.takes_turns),
        }
    }

    /// Runs to the end if all blocks end by `limit`, and else to there.
    ///
    /// What is still in flight when a launch ends, such as prefetches and write-backs, is counted
    /// but adds no cycles.
    pub(crate) fn run_within(mut self, limit: Cycle) -> Result<Vec<Option<Timed<P>>>, SimError> {
        self.dispatcher.clear_marks();
        let goes_on = self.run_until(limit)?;
        if self.dispatcher.last_block_end().map_or(goes_on, |end| end > limit) {
            return Ok(self.finish(limit));
        }
        self.run_until(Cycle::NEVER)?;
        let end = self.dispatcher.end().ok_or_else(|| self.deadlock())?;
        Ok(self.finish(end))
    }

    /// Runs until a block that the dispatcher has marked reaches its SM, and gives its launch. None
    /// if nothing is left to happen before that.
    pub(crate) fn run_to_mark(&mut self) -> Result<Option<LaunchId>, SimError> {
        Ok(self.run_until(Cycle::NEVER)?.then(|| self.dispatcher.take_marked()))
    }

    pub(crate) fn dispatcher(&mut self) -> &mut Dispatcher<'a> {
        &mut self.dispatcher
    }

    /// Leaves out the next blocks of a launch, in whole clusters: some that are `unseen`, and then
    /// some that are `warming`, which leave their lines in L2. Returns the traffic of those.
    pub(crate) fn skip(
        &mut self,
        launch: LaunchId,
        unseen: u64,
        warming: u64,
    ) -> Result<Traffic, SimError> {
        let planned = self.plan.launch(launch);
        let mut warmer = Warmer::new(self.plan.config, planned.launch, planned.program);
        let (now, mut l2) = (self.progress(), self.memory.l2_tags());
        let per_cluster = planned.launch.blocks_per_cluster() as usize;
        for first in (0..unseen + warming).step_by(per_cluster) {
            let blocks = self.dispatcher.skip(launch).map_err(SimError::Source)?;
            for block in blocks.filter(|_| first >= unseen) {
                warmer.pass(block, &mut l2, &mut |_| (self.observers.progress)(now))?;
            }
        }
        Ok(l2.traffic)
    }

    /// Each launch's counts so far. Their cycles are those of the chip.
    pub(crate) fn stats(&mut self) -> Vec<Stats> {
        let mut stats = self.stats_at(self.now);
        stats.iter_mut().for_each(|stats| stats.set(Counter::Cycles, self.now.0));
        stats
    }

    /// False if all came to rest before the limit and before any mark.
    fn run_until(&mut self, limit: Cycle) -> Result<bool, SimError> {
        while let stop = self.dispatcher.mark_arrival().min(limit)
            && self.now < stop
        {
            let start = self.now;
            // A listener is told what the memory system has moved, so that must not lag.
            if self.options.parallel && self.is_busy && !P::LISTENS && !self.has_turns {
                self.now = stop.min(start + self.window.length().min(self.memory.latency()));
                self.threads.step((start, self.now), &mut self.sms, &mut self.memory);
            } else {
                self.catch_up();
                let Some(end) = self.window_end() else { return Ok(false) };
                self.now = end.min(stop);
                self.run_sms_and_then_memory();
            }
            self.run_crossbars_and_dispatcher()?;
            self.report_progress(self.now - start)?;
        }
        self.catch_up();
        Ok(true)
    }

    fn catch_up(&mut self) {
        self.threads.catch_up(self.now, &mut self.sms, &mut self.memory);
    }

    fn window_end(&self) -> Option<Cycle> {
        let sms = self.sms.iter().map(Sm::next_event).fold(Cycle::NEVER, Cycle::min);
        let shared = [
            (self.dispatcher.next_event(), self.dispatcher.latency()),
            (self.memory.next_event(), self.memory.latency()),
            (self.crossbars.next_event(), self.crossbars.latency()),
        ];
        self.window.end(self.now, sms, shared)
    }

    fn run_sms_and_then_memory(&mut self) {
        let Self { sms, memory, now, .. } = self;
        if self.options.parallel && self.is_busy {
            sms.par_iter_mut().for_each(|sm| sm.run_until(*now));
        } else {
            sms.iter_mut().for_each(|sm| sm.run_until(*now));
        }
        if self.has_turns {
            take_turns(sms, *now);
        }
        for sm in &mut *sms {
            sm.take_requests().for_each(|(sent, request)| memory.send(sent, request));
        }
        memory.run(*now, |arrival, reply| {
            sms[reply.requester.sm.index()].deliver_reply(arrival, reply)
        });
    }

    fn run_crossbars_and_dispatcher(&mut self) -> Result<(), SimError> {
        let Self { plan, options, sms, code, observers, .. } = self;
        for sm in &mut *sms {
            sm.take_failure().map_or(Ok(()), Err)?;
            sm.take_packets().for_each(|(sent, packet)| self.crossbars.send(sent, packet));
            sm.take_news().for_each(|(sent, news)| self.dispatcher.send(sent, news));
        }
        self.crossbars.run(self.now, |arrival, packet| {
            sms[packet.to.index()].deliver_packet(arrival, packet)
        });
        let deliver = |to: SmId, arrival: Arrival| {
            let launch = arrival.launch;
            let mut new_probe = |sm| (observers.new_probe)(launch.index(), sm);
            for id in (sms.len()..=to.index()).map(|index| SmId(index as u16)) {
                let contents = code.take(id, plan);
                sms.push(Sm::new(id, plan, contents, &arrival, new_probe(id), options.sleep));
            }
            sms[to.index()].deliver_block(arrival, || new_probe(to));
        };
        self.dispatcher.run(self.now, deliver).map_err(SimError::Source)
    }

    fn total(&self, counter: Counter) -> u64 {
        self.sms.iter().map(|sm| sm.count(counter)).sum()
    }

    fn progress(&self) -> Progress {
        Progress {
            cycle: self.now,
            warp_instructions: self.total(Counter::WarpInstructions),
            blocks: self.dispatcher.blocks_done(),
            moved: P::LISTENS.then(|| self.memory.moved()),
        }
    }

    fn report_progress(&mut self, cycles: u64) -> Result<(), SimError> {
        let progress = self.progress();
        let work = progress.warp_instructions + self.total(Counter::L1Accesses);
        self.is_busy = work - self.work >= PARALLEL_FROM_WORK * cycles.max(SHORT_WINDOW);
        self.work = work;
        (self.observers.progress)(progress).continue_value().ok_or(SimError::Interrupted)
    }

    fn stats_at(&mut self, end: Cycle) -> Vec<Stats> {
        let mut stats = self.dispatcher.stats();
        self.memory.add_stats(&mut stats);
        self.sms.iter_mut().for_each(|sm| sm.add_stats(end, &mut stats));
        stats.iter_mut().for_each(Stats::count_useless_prefetches);
        stats
    }

    /// The result of each launch that began by `end`.
    fn finish(mut self, end: Cycle) -> Vec<Option<Timed<P>>> {
        let all_stats = self.stats_at(end);
        let mut probes: Vec<Vec<P>> = all_stats.iter().map(|_| Vec::new()).collect();
        for (id, sm) in (0..).map(SmId).zip(self.sms) {
            let (contents, mut used) = sm.into_parts();
            self.code.put(id, contents, self.plan);
            for (position, of_launch) in probes.iter_mut().enumerate() {
                let probe = used.get_mut(position).and_then(Option::take);
                of_launch.push(probe.unwrap_or_else(|| (self.observers.new_probe)(position, id)));
            }
        }
        let launches = self.plan.launches().zip(all_stats).zip(probes);
        let timed = launches.map(|((planned, mut stats), probes)| {
            let (began, ended) = self
                .dispatcher
                .span(planned.id)
                .filter(|&(began, _)| began < end || began == Cycle(0))?;
            let ended = ended.filter(|&ended| ended <= end);
            stats.add_up_to(ended.unwrap_or(end) - began, &self.plan.config.sm);
            let result = KernelResult {
                stats,
                occupancy: planned.occupancy,
                dependences: planned.dependences,
                estimate: None,
                is_cut_short: ended.is_none(),
            };
            Some(Timed { began, result, probes })
        });
        timed.collect()
    }

    fn deadlock(&self) -> SimError {
        let instructions = self.plan.launches().flat_map(|planned| &planned.program.instructions);
        SimError::Deadlock(Deadlock {
            last_issue: self.sms.iter().map(Sm::last_issue).max().unwrap_or_default(),
            warps: self.sms.iter().flat_map(Sm::stuck_warps).collect(),
            has_guessed_barriers: { instructions }
                .any(|instruction| instruction.has_guessed_barrier()),
        })
    }
}
