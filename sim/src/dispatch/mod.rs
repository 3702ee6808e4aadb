//! The block dispatcher: one block or cluster at a time, as soon as an SM has room.
//!
//! A launch begins when those that it waits for have ended. After its overhead it joins a queue,
//! and only the launch at the head gets blocks, until it has none left. A later launch thus gets
//! what the earlier ones leave of each SM: the "leftover" policy (Amert et al., RTSS 2017).
//! One of a higher priority takes the head at once, but no block is preempted.

mod clusters;
mod jitter;
pub(crate) mod message;
mod placement;
mod resources;

use std::collections::BTreeSet;
use std::vec::Drain;

use cyclewarp_configs::{Bytes, Cycles};
use cyclewarp_isa::{Block, SourceError, StepSource};
use cyclewarp_policy::SmId;

use crate::engine::inbox::Inbox;
use crate::engine::time::{Cycle, Fine};
use crate::plan::Plan;
use crate::plan::ids::LaunchId;
use crate::stats::Stats;
use clusters::Clusters;
use jitter::jittered;
use message::{Arrival, Happened, News};
use placement::Placement;

/// A launch's blocks, and the positions of the launches that it waits for.
pub(crate) struct Queued {
    pub(crate) steps: Box<dyn StepSource>,
    pub(crate) after: Vec<usize>,
}

/// How far one launch has come.
struct Course<'a> {
    clusters: Clusters<'a>,
    /// The launches that this one still waits for, and the latest end among the others.
    after: Vec<usize>,
    begins: Cycle,
    dispatched: u64,
    running: u32,
    /// The SMs on which L2 has yet to acknowledge stores of blocks that have ended.
    draining: u32,
    /// When the last block so far ended, and the last store.
    last_block: Cycle,
    last_store: Cycle,
    has_ended: bool,
    /// A block to watch for, by its number among those dispatched.
    mark: Option<u64>,
    stats: Stats,
}

impl Course<'_> {
    fn has_no_blocks_left(&self) -> bool {
        self.clusters.is_exhausted() && self.running == 0
    }

    fn end(&self) -> Option<Cycle> {
        self.has_ended.then(|| self.last_block.max(self.last_store))
    }
}

pub(crate) struct Dispatcher<'a> {
    plan: &'a Plan<'a>,
    courses: Vec<Course<'a>>,
    /// The launches that have begun and have not reached the head, by the end of their overhead.
    queue: BTreeSet<(Cycle, LaunchId)>,
    head: Option<(Cycle, LaunchId)>,
    placement: Placement<'a>,
    interval: Fine,
    latency: Cycles,
    free_at: Fine,
    news: Inbox<News>,
    blocks_done: u64,
    /// When marked blocks reach their SMs, in that order.
    marked: Vec<(Cycle, LaunchId)>,
    /// Room for a cluster's blocks and their SMs.
    leaving: Vec<Block>,
    destinations: Vec<(SmId, Bytes)>,
}

impl<'a> Dispatcher<'a> {
    pub(crate) fn new(plan: &'a Plan<'a>, queue: Vec<Queued>) -> Self {
        let config = plan.config;
        let courses = plan.launches().zip(queue).map(|(planned, Queued { steps, after })| Course {
            clusters: Clusters::new(planned.launch, steps),
            after,
            begins: Cycle(0),
            dispatched: 0,
            running: 0,
            draining: 0,
            last_block: Cycle(0),
            last_store: Cycle(0),
            has_ended: false,
            mark: None,
            stats: Stats::default(),
        });
        let mut dispatcher = Self {
            plan,
            courses: courses.collect(),
            queue: BTreeSet::new(),
            head: None,
            placement: Placement::new(plan),
            interval: Fine::cycles_of(
                config.dispatch.interval.0.into(),
                1,
                config.clocks.l2,
                config.clocks.core,
            ),
            latency: config.dispatch.latency,
            free_at: Fine::default(),
            news: Inbox::default(),
            blocks_done: 0,
            marked: Vec::new(),
            leaving: Vec::new(),
            destinations: Vec::new(),
        };
        for planned in plan.launches() {
            if dispatcher.courses[planned.id.index()].after.is_empty() {
                dispatcher.begin(Cycle(0), planned.id);
            }
        }
        dispatcher
    }

    /// The delay of messages between the dispatcher and an SM, each way.
    pub(crate) fn latency(&self) -> Cycles {
        self.latency
    }

    pub(crate) fn send(&mut self, sent: Cycle, news: News) {
        self.news.deliver(sent + self.latency, news.sm.index(), news);
    }

    pub(crate) fn next_event(&self) -> Cycle {
        let has_room = self.head.is_some() && self.placement.has_room();
        let next_turn = self.contender().map_or(Cycle::NEVER, |(ready, _)| ready);
        let next_work = if has_room { Cycle(0) } else { next_turn };
        next_work.max(self.free_at.floor()).min(self.news.next_arrival())
    }

    /// The first launch of the queue that can become its head: any, or one of a higher priority.
    fn contender(&self) -> Option<(Cycle, LaunchId)> {
        let priority = |(_, launch)| self.plan.launch(launch).launch.priority;
        let outranks = |&own: &_| self.head.is_none_or(|head| priority(own) < priority(head));
        self.queue.iter().copied().find(outranks)
    }

    /// Takes all news that was sent before `sent_before`, and so runs ahead of the SMs.
    pub(crate) fn run(
        &mut self,
        sent_before: Cycle,
        mut deliver: impl FnMut(SmId, Arrival),
    ) -> Result<(), SourceError> {
        while let now = self.next_event()
            && now < sent_before + self.latency
        {
            if let Some(news) = self.news.pop(now) {
                self.take_news(now, news);
            } else if let Some(next) = self.contender().filter(|&(ready, _)| ready <= now) {
                self.queue.remove(&next);
                self.queue.extend(self.head.replace(next));
                self.placement.turn_to(next.1);
                self.free_at = self.free_at.max(now.into());
            } else {
                let (_, launch) = self.head.expect("the event is room for a block");
                self.dispatch(now, launch, &mut deliver)?;
            }
        }
        Ok(())
    }

    fn begin(&mut self, now: Cycle, launch: LaunchId) {
        let course = &mut self.courses[launch.index()];
        // The measured overhead includes the first block's way out and the last one's way back.
        let before_first_block =
            self.plan.config.launch.overhead_in_mode().0.saturating_sub(2 * self.latency.0);
        let ready = now.max(course.begins + Cycles(before_first_block));
        course.last_block = ready + self.latency + self.latency;
        self.queue.insert((ready, launch));
    }

    /// Sends one block or cluster.
    fn dispatch(
        &mut self,
        now: Cycle,
        launch: LaunchId,
        deliver: &mut impl FnMut(SmId, Arrival),
    ) -> Result<(), SourceError> {
        let course = &mut self.courses[launch.index()];
        course.clusters.next(&mut self.leaving)?;
        let count = self.leaving.len() as u32;
        if count > 0 {
            let at = now + self.latency;
            let interval = jittered(self.interval, self.plan.config.seed, course.dispatched);
            self.free_at = self.free_at + interval.times(count);
            course.dispatched += u64::from(count);
            course.running += count;
            if course.mark.take_if(|&mut block| block < course.dispatched).is_some() {
                self.marked.push((at, launch));
            }
            self.placement.take(&mut self.destinations, &mut course.stats.of_policies);
            for (block, &(sm, l1)) in self.leaving.drain(..).zip(&self.destinations) {
                let cluster =
                    self.destinations.iter().filter(|_| count > 1).map(|&(sm, _)| sm).collect();
                deliver(sm, Arrival { at, launch, began: course.begins, block, cluster, l1 });
            }
        }
        if course.clusters.is_exhausted() {
            self.head = None;
            self.end_if_done(now, launch);
        }
        Ok(())
    }

    fn take_news(&mut self, now: Cycle, News { sm, launch, what }: News) {
        let course = &mut self.courses[launch.index()];
        match what {
            Happened::BlockEnded { drain_follows } => {
                self.placement.free(sm, launch);
                self.free_at = self.free_at.max(now.into());
                self.blocks_done += 1;
                course.running -= 1;
                course.draining += u32::from(drain_follows);
                course.last_block = now;
            }
            Happened::Drained => {
                course.draining -= 1;
                // The measured overhead includes the way back of a store's acknowledgement.
                course.last_store = now - self.latency - self.plan.config.network.latency;
            }
        }
        self.end_if_done(now, launch);
    }

    /// A launch ends with its last block and its last store.
    fn end_if_done(&mut self, now: Cycle, launch: LaunchId) {
        let course = &mut self.courses[launch.index()];
        course.has_ended = course.has_no_blocks_left() && course.draining == 0;
        let Some(end) = course.end() else { return };
        for later in launch.index() + 1..self.courses.len() {
            let course = &mut self.courses[later];
            if course.after.contains(&launch.index()) {
                course.after.retain(|&earlier| earlier != launch.index());
                let has_gap = !self.plan.launch(LaunchId(later as u8)).launch.is_inner_node;
                let gap = if has_gap { self.plan.config.gap_between_launches() } else { Cycles(0) };
                course.begins = course.begins.max(end + gap);
                if course.after.is_empty() {
                    self.begin(now, LaunchId(later as u8));
                }
            }
        }
    }

    /// When a launch began, and when it ended if it has. None if it has not begun.
    pub(crate) fn span(&self, launch: LaunchId) -> Option<(Cycle, Option<Cycle>)> {
        let course = &self.courses[launch.index()];
        course.after.is_empty().then(|| (course.begins, course.end()))
    }

    /// When the last launch ended, if all have.
    pub(crate) fn end(&self) -> Option<Cycle> {
        self.courses.iter().try_fold(Cycle(0), |last, course| Some(last.max(course.end()?)))
    }

    /// When the last block ended, if all have.
    pub(crate) fn last_block_end(&self) -> Option<Cycle> {
        let later = |last: Cycle, course: &Course<'_>| {
            course.has_no_blocks_left().then(|| last.max(course.last_block))
        };
        self.courses.iter().try_fold(Cycle(0), later)
    }

    /// The blocks that have ended or were skipped.
    pub(crate) fn blocks_done(&self) -> u64 {
        self.blocks_done
    }

    /// The block scheduler's counts, by launch.
    pub(crate) fn stats(&self) -> Vec<Stats> {
        self.courses.iter().map(|course| course.stats.clone()).collect()
    }

    pub(crate) fn dispatched(&self, launch: LaunchId) -> u64 {
        self.courses[launch.index()].dispatched
    }

    /// Whether no other launch has a block on an SM.
    pub(crate) fn is_alone(&self, launch: LaunchId) -> bool {
        self.courses
            .iter()
            .enumerate()
            .all(|(other, course)| other == launch.index() || course.running == 0)
    }

    /// Watches for the block that is dispatched as this number of its launch, from 0.
    pub(crate) fn mark(&mut self, launch: LaunchId, block: u64) {
        self.courses[launch.index()].mark = Some(block);
    }

    pub(crate) fn clear_marks(&mut self) {
        self.courses.iter_mut().for_each(|course| course.mark = None);
        self.marked.clear();
    }

    /// When the first marked block reaches its SM; never, until one has left.
    pub(crate) fn mark_arrival(&self) -> Cycle {
        self.marked.first().map_or(Cycle::NEVER, |&(arrival, _)| arrival)
    }

    /// The launch of that block.
    pub(crate) fn take_marked(&mut self) -> LaunchId {
        self.marked.remove(0).1
    }

    /// Leaves out a launch's next block or cluster, and gives it.
    pub(crate) fn skip(&mut self, launch: LaunchId) -> Result<Drain<'_, Block>, SourceError> {
        self.courses[launch.index()].clusters.skip(&mut self.leaving)?;
        self.blocks_done += self.leaving.len() as u64;
        Ok(self.leaving.drain(..))
    }
}
