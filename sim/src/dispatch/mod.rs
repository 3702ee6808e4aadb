//! The block dispatcher: one block or cluster at a time, in launch order, as soon as there is room.

mod clusters;
mod placement;
mod streams;

use cyclewarp_configs::Cycles;
use cyclewarp_isa::{Block, SourceError, StepSource};

use crate::inbox::Inbox;
use crate::plan::Plan;
use crate::time::Fine;
use crate::{Cycle, SmId};
use clusters::Clusters;
use placement::Placement;
pub(crate) use streams::Streams;

pub(crate) struct Dispatcher<'a> {
    /// None once it has given its last block.
    clusters: Option<Clusters<'a>>,
    interval: Fine,
    latency: Cycles,
    placement: Placement,
    running: u32,
    free_at: Fine,
    ended: Inbox<SmId>,
    last_news: Cycle,
    dispatched: u64,
    skipped: u64,
    /// One block by its number among those dispatched, and when it reaches its SM.
    mark: (u64, Cycle),
    /// Room for a cluster's blocks and their SMs.
    leaving: (Vec<Block>, Vec<SmId>),
}

impl<'a> Dispatcher<'a> {
    pub(crate) fn new(plan: &Plan<'a>, steps: Box<dyn StepSource>) -> Self {
        let config = plan.config;
        let latency = config.dispatch.latency;
        // The measured overhead includes the first block's way out and the last one's way back.
        let start = Cycle(0) + config.launch.overhead - latency - latency;
        Self {
            clusters: Some(Clusters::new(plan.launch, steps)),
            interval: Fine::cycles_of(
                config.dispatch.interval.0.into(),
                1,
                config.clocks.l2,
                config.clocks.core,
            ),
            latency,
            placement: Placement::new(plan),
            running: 0,
            free_at: start.into(),
            ended: Inbox::default(),
            last_news: start + latency + latency,
            dispatched: 0,
            skipped: 0,
            mark: (u64::MAX, Cycle::NEVER),
            leaving: Default::default(),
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
        let can_send = self.clusters.is_some() && self.placement.has_room();
        self.ended.next_arrival().min(if can_send { self.free_at.floor() } else { Cycle::NEVER })
    }

    /// When the launch ended, if it has.
    pub(crate) fn end(&self) -> Option<Cycle> {
        (self.clusters.is_none() && self.running == 0).then_some(self.last_news)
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

    /// Leaves out the next blocks, which are whole clusters.
    pub(crate) fn skip(&mut self, blocks: u64) -> Result<(), SourceError> {
        self.skipped += blocks;
        let (mut left, mut cluster) = (blocks, Vec::new());
        while let Some(clusters) = self.clusters.as_mut().filter(|_| left > 0) {
            clusters.next(&mut cluster)?;
            left = left.saturating_sub(cluster.len().max(1) as u64);
        }
        Ok(())
    }

    /// Takes the news of every block that ended before `ended_before`, and so runs ahead of the SMs.
    /// Each block is delivered with the SMs of its cluster.
    pub(crate) fn run(
        &mut self,
        ended_before: Cycle,
        mut deliver: impl FnMut(Cycle, SmId, Block, &[SmId]),
    ) -> Result<(), SourceError> {
        while self.next_event() < ended_before + self.latency {
            self.step(&mut deliver)?;
        }
        Ok(())
    }

    /// Takes one piece of news, or sends one cluster.
    fn step(
        &mut self,
        mut deliver: impl FnMut(Cycle, SmId, Block, &[SmId]),
    ) -> Result<(), SourceError> {
        let now = self.next_event();
        if let Some(sm) = self.ended.pop(now) {
            self.placement.free(sm);
            self.running -= 1;
            self.last_news = now;
            self.free_at = self.free_at.max(now.into());
            return Ok(());
        }
        let (blocks, sms) = &mut self.leaving;
        self.clusters.iter_mut().try_for_each(|clusters| clusters.next(blocks))?;
        if blocks.is_empty() {
            self.clusters = None;
            return Ok(());
        }
        let count = blocks.len() as u32;
        self.free_at = self.free_at + self.interval.times(count);
        if (self.dispatched..self.dispatched + u64::from(count)).contains(&self.mark.0) {
            self.mark.1 = now + self.latency;
        }
        self.dispatched += u64::from(count);
        self.running += count;
        self.placement.take(sms);
        blocks
            .drain(..)
            .zip(&*sms)
            .for_each(|(block, &sm)| deliver(now + self.latency, sm, block, sms));
        Ok(())
    }
}
