//! The block dispatcher: one block at a time, in launch order, to the next SM that has room.

use cyclewarp_configs::Cycles;
use cyclewarp_isa::{Block, SourceError, StepSource};

use crate::inbox::Inbox;
use crate::plan::Plan;
use crate::time::Fine;
use crate::{Cycle, SmId};

pub(crate) struct Dispatcher {
    /// None once it has given its last block.
    steps: Option<Box<dyn StepSource>>,
    interval: Cycles,
    latency: Cycles,
    /// Free places for blocks, by SM.
    room: Vec<u32>,
    total_room: u32,
    running: u32,
    next_sm: usize,
    free_at: Cycle,
    ended: Inbox<SmId>,
    last_news: Cycle,
    dispatched: u64,
    skipped: u64,
    /// One block by its number among those dispatched, and when it reaches its SM.
    mark: (u64, Cycle),
}

impl Dispatcher {
    pub(crate) fn new(plan: &Plan<'_>, steps: Box<dyn StepSource>) -> Self {
        let config = plan.config;
        let latency = Fine::of_time(config.dispatch.latency, config.clocks.core).delay();
        // The measured overhead includes the first block's way out and the last one's way back.
        let start = Cycle(0) + config.launch.overhead - latency - latency;
        Self {
            steps: Some(steps),
            interval: config.dispatch.interval,
            latency,
            room: vec![plan.occupancy.blocks; config.sm.count as usize],
            total_room: plan.occupancy.blocks * config.sm.count,
            running: 0,
            next_sm: 0,
            free_at: start,
            ended: Inbox::default(),
            last_news: start + latency + latency,
            dispatched: 0,
            skipped: 0,
            mark: (u64::MAX, Cycle::NEVER),
        }
    }

    /// The delay of its messages, each way.
    pub(crate) fn latency(&self) -> Cycles {
        self.latency
    }

    pub(crate) fn block_ended(&mut self, at: Cycle, sm: SmId) {
        self.ended.deliver(at + self.latency, sm.index(), sm);
    }

    pub(crate) fn next_event(&self) -> Cycle {
        let can_send = self.steps.is_some() && self.total_room > 0;
        self.ended.next_arrival().min(if can_send { self.free_at } else { Cycle::NEVER })
    }

    /// When the launch ended, if it has.
    pub(crate) fn end(&self) -> Option<Cycle> {
        (self.steps.is_none() && self.running == 0).then_some(self.last_news)
    }

    pub(crate) fn mark(&mut self, block: u64) {
        self.mark = (block, Cycle::NEVER);
    }

    /// Never, until the marked block has left.
    pub(crate) fn mark_arrival(&self) -> Cycle {
        self.mark.1
    }

    pub(crate) fn dispatched(&self) -> u64 {
        self.dispatched
    }

    pub(crate) fn blocks_done(&self) -> u64 {
        self.dispatched + self.skipped - u64::from(self.running)
    }

    /// Leaves out the next blocks.
    pub(crate) fn skip(&mut self, blocks: u64) -> Result<(), SourceError> {
        self.skipped += blocks;
        let mut steps = self.steps.iter_mut();
        steps.try_for_each(|steps| (0..blocks).try_for_each(|_| steps.next_block().map(drop)))
    }

    /// Takes the news of every block that ended before `ended_before`, and so runs ahead of the SMs.
    pub(crate) fn run(
        &mut self,
        ended_before: Cycle,
        mut deliver: impl FnMut(Cycle, SmId, Block),
    ) -> Result<(), SourceError> {
        let end = ended_before + self.latency;
        loop {
            let now = self.next_event();
            if now >= end {
                return Ok(());
            }
            if let Some(sm) = self.ended.pop(now) {
                self.room[sm.index()] += 1;
                self.total_room += 1;
                self.running -= 1;
                self.last_news = now;
                self.free_at = self.free_at.max(now);
            } else if let Some(block) =
                self.steps.as_mut().map_or(Ok(None), |steps| steps.next_block())?
            {
                self.free_at = now + self.interval;
                if self.dispatched == self.mark.0 {
                    self.mark.1 = now + self.latency;
                }
                self.dispatched += 1;
                deliver(now + self.latency, self.take_place(), block);
            } else {
                self.steps = None;
            }
        }
    }

    /// Round-robin, from the SM after the last one served.
    fn take_place(&mut self) -> SmId {
        let mut in_turn = (self.next_sm..self.room.len()).chain(0..self.next_sm);
        let sm = in_turn.find(|&sm| self.room[sm] > 0).expect("some SM has room");
        self.room[sm] -= 1;
        self.total_room -= 1;
        self.running += 1;
        self.next_sm = sm + 1;
        SmId(sm as u16)
    }
}
