//! The L1 instruction and constant cache, and the one link over which all L0 caches reach it.
//!
//! The link takes one request per cycle, from the sub-cores and the memory unit in turn. A miss
//! goes to L2 like a load.

use std::collections::VecDeque;

use cyclewarp_configs::{Cycles, GpuConfig, LINE_BYTES, Start};
use cyclewarp_isa::Launch;

use super::constant_cache::ConstantLine;
use super::event::Event;
use super::fetch::INSTRUCTIONS_PER_LINE;
use super::stream_buffer::Generation;
use crate::calendar::Calendar;
use crate::memory::{LineAccess, MissTable, Purpose, RequestKind, Sectors, SmPort, Tags};
use crate::plan::{Op, Plan};
use crate::{Counter, Cycle, Stats};

/// Who wants which line.
#[derive(Clone, Copy, Debug)]
pub(super) enum Destination {
    Instructions { sub_core: u8, line: u64, prefetch: Option<Generation> },
    FixedConstants { sub_core: u8, line: ConstantLine },
    VariableConstants { line: ConstantLine },
}

pub(super) struct L1Instruction {
    /// None if every access hits.
    tags: Option<Tags>,
    misses: MissTable<Destination>,
    /// One for each sub-core, then one for the memory unit.
    queues: Vec<VecDeque<Destination>>,
    waiting: usize,
    next_queue: usize,
    /// A miss has no network credit; the next reply brings one.
    is_blocked: bool,
    /// From the link taking a request, in the cycle after the L0 miss, to the fill.
    latency: Cycles,
}

/// The profiler's flush leaves the instruction caches alone, so a launch that it replays finds its code there.
pub(crate) fn starting_tags(config: &GpuConfig, launch: &Launch, ops: &[Op]) -> Option<Tags> {
    let l1i = &config.sm.l1i;
    let mut tags = (!l1i.perfect).then(|| Tags::new(l1i.size.0 / LINE_BYTES, l1i.ways))?;
    if config.launch.code == Start::Warm {
        let line = |op: &Op| {
            launch.code_address / LINE_BYTES + u64::from(op.position / INSTRUCTIONS_PER_LINE)
        };
        ops.iter().for_each(|op| tags.insert(line(op)));
    }
    Some(tags)
}

impl L1Instruction {
    pub(super) fn new(plan: &Plan<'_>) -> Self {
        let (config, l1i) = (&plan.config.sm, &plan.config.sm.l1i);
        Self {
            tags: plan.code.clone(),
            misses: MissTable::unbounded(),
            queues: vec![VecDeque::new(); config.sub_cores as usize + 1],
            waiting: 0,
            next_queue: 0,
            is_blocked: false,
            latency: Cycles(l1i.latency.0 - 1),
        }
    }

    pub(super) fn request(&mut self, destination: Destination) {
        let queue = match destination {
            Destination::Instructions { sub_core, .. }
            | Destination::FixedConstants { sub_core, .. } => sub_core.into(),
            Destination::VariableConstants { .. } => self.queues.len() - 1,
        };
        self.queues[queue].push_back(destination);
        self.waiting += 1;
    }

    pub(super) fn has_room_for(&self, sub_core: u8) -> bool {
        self.queues[usize::from(sub_core)].is_empty()
    }

    #[inline]
    pub(super) fn next_tick(&self, now: Cycle) -> Cycle {
        if self.waiting > 0 && !self.is_blocked { now.next() } else { Cycle::NEVER }
    }

    #[inline]
    pub(super) fn tick(
        &mut self,
        now: Cycle,
        port: &mut SmPort,
        events: &mut Calendar<Event>,
        stats: &mut Stats,
    ) {
        if self.waiting > 0 {
            self.serve(now, port, events, stats);
        }
    }

    fn serve(
        &mut self,
        now: Cycle,
        port: &mut SmPort,
        events: &mut Calendar<Event>,
        stats: &mut Stats,
    ) {
        while self.queues[self.next_queue].is_empty() {
            self.next_queue = (self.next_queue + 1) % self.queues.len();
        }
        let destination = self.queues[self.next_queue][0];
        let line = match destination {
            Destination::Instructions { line, .. } => line,
            Destination::FixedConstants { line, .. } | Destination::VariableConstants { line } => {
                line.device_line()
            }
        };
        if self.tags.as_mut().is_none_or(|tags| !tags.touch(line).is_empty()) {
            events.schedule(now, now + self.latency, Event::Fill(destination));
        } else {
            if self.misses.requested(line) == Some(Sectors::NONE) {
                self.is_blocked = !port.has_credit();
                if self.is_blocked {
                    return;
                }
                port.send(
                    now,
                    RequestKind::Read,
                    LineAccess::of(line, Sectors::ALL),
                    Purpose::InstructionFill,
                    stats,
                );
                stats.count(Counter::L1InstructionMisses);
            }
            self.misses.wait(line, destination, Sectors::ALL, Sectors::ALL);
        }
        stats.count(Counter::L1InstructionAccesses);
        self.queues[self.next_queue].pop_front();
        self.waiting -= 1;
        self.next_queue = (self.next_queue + 1) % self.queues.len();
    }

    pub(super) fn fill(&mut self, now: Cycle, line: u64, events: &mut Calendar<Event>) {
        if let Some(tags) = &mut self.tags {
            tags.insert(line);
        }
        self.misses.fill(line, Sectors::ALL, |destination| {
            events.schedule(now, now + self.latency, Event::Fill(destination))
        });
    }
}
