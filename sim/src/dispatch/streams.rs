//! Dispatch for launches that share the chip.
//!
//! A launch begins when the one before it in its stream has ended. The oldest launch has first call
//! on every empty SM for as long as it has blocks left, and younger ones get the rest: the
//! "leftover" policy. An SM holds the blocks of one launch at a time (a simplification).

use std::collections::BTreeSet;

use cyclewarp_isa::{Block, SourceError, StepSource};

use super::Dispatcher;
use crate::memory::LaunchId;
use crate::plan::Plan;
use crate::{Cycle, SmId};

struct Member<'a> {
    dispatcher: Dispatcher<'a>,
    blocks: u64,
    /// The next launch of its stream.
    successor: Option<usize>,
    began: Cycle,
    /// It is past its overhead, and so asks for SMs.
    is_asking: bool,
}

pub(crate) struct Streams<'a> {
    members: Vec<Member<'a>>,
    /// Those that have begun and not ended, oldest first.
    active: BTreeSet<usize>,
    empty_sms: BTreeSet<SmId>,
}

impl Member<'_> {
    fn next_event(&self) -> Cycle {
        if self.is_asking { self.dispatcher.next_event() } else { self.dispatcher.free_at.floor() }
    }

    fn begin_at(&mut self, began: Cycle) {
        let Dispatcher { free_at, last_news, .. } = &mut self.dispatcher;
        *free_at = Cycle(free_at.floor().0 + began.0).into();
        (self.began, *last_news) = (began, Cycle(last_news.0 + began.0));
    }
}

impl<'a> Streams<'a> {
    pub(crate) fn new(plans: &[Plan<'a>], steps: Vec<Box<dyn StepSource>>) -> Self {
        let (mut members, mut empty_sms) = (Vec::new(), BTreeSet::new());
        for (index, (plan, steps)) in plans.iter().zip(steps).enumerate() {
            let mut dispatcher = Dispatcher::new(plan, steps);
            dispatcher.placement.release_empty(|sm| _ = empty_sms.insert(sm));
            let successor = (index + 1..plans.len())
                .find(|&later| plans[later].launch.stream == plan.launch.stream);
            let blocks = plan.launch.grid.volume();
            members.push(Member {
                dispatcher,
                blocks,
                successor,
                began: Cycle(0),
                is_asking: false,
            });
        }
        let is_first = |&index: &usize| members.iter().all(|own| own.successor != Some(index));
        Self { active: (0..plans.len()).filter(is_first).collect(), members, empty_sms }
    }

    pub(crate) fn dispatcher(&mut self, launch: LaunchId) -> &mut Dispatcher<'a> {
        &mut self.members[launch.index()].dispatcher
    }

    /// When a launch began, and when its last block ended, if it has.
    pub(crate) fn span(&self, launch: LaunchId) -> Option<(Cycle, Cycle)> {
        let member = &self.members[launch.index()];
        Some((member.began, member.dispatcher.end()?))
    }

    pub(crate) fn blocks_done(&self) -> u64 {
        self.members.iter().map(|member| member.dispatcher.blocks_done()).sum()
    }

    pub(crate) fn next_event(&self) -> Cycle {
        self.next().map_or(Cycle::NEVER, |(at, _)| at)
    }

    fn next(&self) -> Option<(Cycle, usize)> {
        self.active.iter().map(|&index| (self.members[index].next_event(), index)).min()
    }

    /// Handles all events before `end` in the order of their times, whichever launch they belong to.
    pub(crate) fn run(
        &mut self,
        end: Cycle,
        mut deliver: impl FnMut(LaunchId, Cycle, SmId, Block, &[SmId]),
    ) -> Result<(), SourceError> {
        while let Some((now, index)) = self.next().filter(|&(at, _)| at < end) {
            let Member { dispatcher, blocks, successor, is_asking, .. } = &mut self.members[index];
            if std::mem::replace(is_asking, true) {
                dispatcher.step(|at, sm, block, cluster| {
                    deliver(LaunchId(index as u8), at, sm, block, cluster)
                })?;
            }
            dispatcher.clusters.take_if(|_| dispatcher.dispatched >= *blocks);
            dispatcher.placement.release_empty(|sm| _ = self.empty_sms.insert(sm));
            if let Some(ended) = dispatcher.end() {
                self.active.remove(&index);
                if let Some(next) = *successor {
                    self.active.insert(next);
                    self.members[next].begin_at(ended);
                }
            }
            self.deal_empty_sms(now);
        }
        Ok(())
    }

    fn deal_empty_sms(&mut self, now: Cycle) {
        for &index in &self.active {
            self.members[index]
                .dispatcher
                .placement
                .release_empty(|sm| _ = self.empty_sms.insert(sm));
        }
        for &index in &self.active {
            let Member { dispatcher, blocks, is_asking: true, .. } = &mut self.members[index]
            else {
                continue;
            };
            // Blocks spread out before they pile up, so each would like an SM of its own.
            let mut wanted = *blocks - dispatcher.dispatched.min(*blocks);
            while dispatcher.clusters.is_some()
                && (wanted > 0 || !dispatcher.placement.has_room())
                && let Some(sm) = self.empty_sms.pop_first()
            {
                dispatcher.placement.acquire(sm);
                dispatcher.free_at = dispatcher.free_at.max(now.into());
                wanted = wanted.saturating_sub(1);
            }
        }
    }
}
