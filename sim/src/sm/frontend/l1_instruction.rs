//! The L1 instruction and constant cache, and the one link over which all L0 caches reach it.
//!
//! The link takes one request per cycle, from the sub-cores and the LSU in turn. A miss goes to L2
//! like a load. Code that hits comes back much sooner than a constant does.

use std::collections::VecDeque;

use cyclewarp_configs::{Cycles, SmConfig};
use cyclewarp_policy::Requester;

use crate::engine::calendar::Calendar;
use crate::engine::time::Cycle;
use crate::memory::cache::mshr::Mshrs;
use crate::memory::cache::tags::Tags;
use crate::memory::message::{Cause, Purpose, Request};
use crate::memory::sectors::Sectors;
use crate::plan::constant_line::ConstantLine;
use crate::plan::ids::LaunchId;
use crate::probe::Probe;
use crate::sm::base::context::Context;
use crate::sm::base::event::Event;
use crate::sm::base::ids::L0Request;
use crate::stats::Counter;

pub(crate) struct L1Instruction {
    /// None if every access hits.
    tags: Option<Tags>,
    mshrs: Mshrs<L0Request>,
    /// One for each sub-core, then one for the LSU.
    queues: Vec<VecDeque<(L0Request, LaunchId)>>,
    waiting: usize,
    next_queue: usize,
    /// A miss has no network credit; the next reply brings one.
    is_blocked: bool,
    /// From the link taking a request, in the cycle after the L0 miss, to the fill.
    code_latency: Cycles,
    /// The same for a constant, and from L2's reply to the fill.
    latency: Cycles,
}

impl L1Instruction {
    pub(crate) fn new(config: &SmConfig, tags: Option<Tags>) -> Self {
        Self {
            tags,
            mshrs: Mshrs::unbounded(),
            queues: vec![VecDeque::new(); config.sub_cores as usize + 1],
            waiting: 0,
            next_queue: 0,
            is_blocked: false,
            code_latency: Cycles(config.l1i.latency.0 - 1),
            latency: Cycles(config.constant.miss_latency.0 - 1),
        }
    }

    pub(crate) fn request(&mut self, request: L0Request, launch: LaunchId) {
        let queue = match request {
            L0Request::Instructions { sub_core, .. }
            | L0Request::FixedConstants { sub_core, .. } => sub_core.into(),
            L0Request::VariableConstants { .. } => self.queues.len() - 1,
        };
        self.queues[queue].push_back((request, launch));
        self.waiting += 1;
    }

    pub(crate) fn has_room_for(&self, sub_core: u8) -> bool {
        self.queues[usize::from(sub_core)].is_empty()
    }

    #[inline]
    pub(crate) fn next_tick(&self, now: Cycle) -> Cycle {
        if self.waiting > 0 && !self.is_blocked { now.next() } else { Cycle::NEVER }
    }

    #[inline]
    pub(crate) fn tick<P: Probe>(&mut self, now: Cycle, cx: &mut Context<'_, P>) {
        if self.waiting > 0 {
            self.serve(now, cx);
        }
    }

    fn serve<P: Probe>(&mut self, now: Cycle, cx: &mut Context<'_, P>) {
        while self.queues[self.next_queue].is_empty() {
            self.next_queue = (self.next_queue + 1) % self.queues.len();
        }
        let (request, launch) = self.queues[self.next_queue][0];
        let (line, latency) = match request {
            L0Request::Instructions { line, .. } => (line, self.code_latency),
            L0Request::FixedConstants { line, .. } | L0Request::VariableConstants { line } => {
                (line.device_line(), self.latency)
            }
        };
        let hits = self.tags.as_mut().is_none_or(|tags| tags.touch(line));
        let goes_to_l2 = !hits && self.mshrs.requested(line) == Some(Sectors::NONE);
        self.is_blocked = goes_to_l2 && !cx.network.has_credit();
        if self.is_blocked {
            return;
        }
        if goes_to_l2 {
            let cause =
                Cause { requester: Requester { sm: cx.sm, ..Requester::default() }, launch };
            cx.send(now, Request::read(line, Sectors::ALL, Purpose::InstructionFill, cause));
            cx.stats(launch).count(Counter::L1InstructionMisses);
        }
        if hits {
            cx.events.schedule(now, now + latency, Event::Fill(request));
        } else {
            self.mshrs.wait(line, request, Sectors::ALL, Sectors::ALL);
        }
        cx.stats(launch).count(Counter::L1InstructionAccesses);
        self.queues[self.next_queue].pop_front();
        self.waiting -= 1;
        self.next_queue = (self.next_queue + 1) % self.queues.len();
    }

    pub(crate) fn fill(&mut self, now: Cycle, line: u64, events: &mut Calendar<Event>) {
        self.tags.iter_mut().for_each(|tags| tags.insert(line));
        self.mshrs.fill(line, Sectors::ALL, |request| {
            events.schedule(now, now + self.latency, Event::Fill(request))
        });
    }

    /// Invalidates the constant bank that starts at this line.
    pub(crate) fn forget_bank(&mut self, first: ConstantLine) {
        self.tags.iter_mut().for_each(|tags| tags.forget(&first.bank_device_lines()));
    }

    pub(crate) fn into_tags(self) -> Option<Tags> {
        self.tags
    }
}
