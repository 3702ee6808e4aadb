//! A sub-core's queues for the variable-latency units (the paper, section 5.4 and table 1).
//!
//! Issue takes a credit; a full queue stalls only the warps that want it. Instructions leave in
//! order, no faster than their interval.

use std::collections::VecDeque;

use cyclewarp_configs::{Cycles, QueueConfig, QueuesConfig};

use crate::engine::host_cache::{prefetch, prefetch_queue};
use crate::engine::time::Cycle;
use crate::memory::sectors::LineAccess;
use crate::plan::route::Queue;
use crate::sm::base::work::Queued;

/// An entry of the ring.
#[derive(Clone, Copy)]
enum Entry {
    /// Its credit can be used from this cycle on.
    Free(Cycle),
    Taken(Queued),
}

pub(crate) struct UnitQueue {
    ring: Box<[Entry]>,
    /// The oldest instruction's entry, and the one that Issue takes next.
    head: u8,
    tail: u8,
    last_left: Option<Cycle>,
    head_ready_at: Cycle,
    delay: Cycles,
    credit_delay: Cycles,
}

impl UnitQueue {
    fn new(config: &QueueConfig) -> Self {
        Self {
            ring: vec![Entry::Free(Cycle(0)); config.entries as usize].into(),
            head: 0,
            tail: 0,
            last_left: None,
            head_ready_at: Cycle::NEVER,
            delay: config.delay,
            credit_delay: config.credit_delay,
        }
    }

    #[inline]
    pub(crate) fn next_credit(&self) -> Cycle {
        match self.ring[usize::from(self.tail)] {
            Entry::Free(at) => at,
            Entry::Taken(_) => Cycle::NEVER,
        }
    }

    #[inline]
    pub(crate) fn push(&mut self, queued: Queued) {
        self.ring[usize::from(self.tail)] = Entry::Taken(queued);
        self.tail = self.after(self.tail);
        if self.head_ready_at == Cycle::NEVER {
            self.head_ready_at = self.ready_at(&queued);
        }
    }

    /// The oldest instruction.
    #[inline]
    pub(crate) fn head(&self) -> Option<&Queued> {
        match &self.ring[usize::from(self.head)] {
            Entry::Free(_) => None,
            Entry::Taken(queued) => Some(queued),
        }
    }

    #[inline]
    pub(crate) fn head_ready_at(&self) -> Cycle {
        self.head_ready_at
    }

    /// The oldest instruction leaves.
    #[inline]
    pub(crate) fn pop(&mut self, now: Cycle) {
        self.ring[usize::from(self.head)] = Entry::Free(now + self.credit_delay);
        self.head = self.after(self.head);
        self.last_left = Some(now);
        self.head_ready_at = self.head().map_or(Cycle::NEVER, |head| self.ready_at(head));
    }

    #[inline]
    fn after(&self, entry: u8) -> u8 {
        std::hint::select_unpredictable(usize::from(entry) + 1 == self.ring.len(), 0, entry + 1)
    }

    #[inline]
    fn ready_at(&self, head: &Queued) -> Cycle {
        let paced = self.last_left.map_or(Cycle(0), |left| left + head.timing.interval);
        paced.max(head.issued_at + self.delay)
    }
}

pub(crate) struct UnitQueues {
    queues: [UnitQueue; Queue::ALL.len()],
    /// The coalesced lines of the instructions in the memory queue, in order.
    lines: VecDeque<LineAccess>,
}

impl UnitQueues {
    pub(crate) fn new(config: &QueuesConfig) -> Self {
        let queue =
            |queue: Queue| UnitQueue::new(config.of(queue.unit()).expect("a queue's unit has one"));
        Self { queues: Queue::ALL.map(queue), lines: VecDeque::new() }
    }

    pub(crate) fn prefetch(&self) {
        prefetch(&*self.queues[Queue::Memory as usize].ring);
        prefetch_queue(&self.lines);
    }

    #[inline]
    pub(crate) fn get_mut(&mut self, queue: Queue) -> &mut UnitQueue {
        &mut self.queues[queue as usize]
    }

    #[inline]
    pub(crate) fn lines(&mut self) -> &mut VecDeque<LineAccess> {
        &mut self.lines
    }
}
