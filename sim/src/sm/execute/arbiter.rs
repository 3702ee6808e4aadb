//! The arbiters that let instructions out of the sub-cores' queues and into their units.
//!
//! The LSU and, on consumer chips, the FP64 unit are shared by the whole SM. Each grants one sub-core
//! at a time, round-robin from the last winner (the paper, table 1).

use cyclewarp_configs::Cycles;
use cyclewarp_policy::ones;

use crate::engine::time::Cycle;
use crate::plan::route::Queue;

#[derive(Clone, Copy)]
struct Arbiter {
    /// No queue can be granted before this.
    due: Cycle,
    free_at: Cycle,
    next_sub_core: u8,
    /// Bit n is set while the queue of sub-core n holds anything.
    waiting: u8,
    /// When the oldest instruction of each is ready.
    ready_at: [Cycle; u8::BITS as usize],
}

/// What became of one sub-core's turn at an arbiter.
pub(crate) struct Turn {
    /// How long an instruction that has started keeps the other sub-cores out; 0 if none has.
    pub(crate) busy: Cycles,
    /// When the queue's oldest instruction is ready, after that; never if the queue is empty.
    pub(crate) head_ready_at: Cycle,
}

pub(crate) struct Arbiters {
    by_queue: [Arbiter; Queue::ALL.len()],
    next_due: Cycle,
}

impl Arbiters {
    pub(crate) fn new() -> Self {
        let idle = Arbiter {
            due: Cycle::NEVER,
            free_at: Cycle(0),
            next_sub_core: 0,
            waiting: 0,
            ready_at: Default::default(),
        };
        Self { by_queue: [idle; Queue::ALL.len()], next_due: Cycle::NEVER }
    }

    /// A sub-core has queued an instruction, and its oldest is ready at `at`.
    #[inline]
    pub(crate) fn queued(&mut self, queue: Queue, sub_core: u8, at: Cycle) {
        let arbiter = &mut self.by_queue[queue as usize];
        arbiter.waiting |= 1 << sub_core;
        arbiter.ready_at[usize::from(sub_core)] = at;
        self.expect(queue, at);
    }

    /// One of these queues may be able to go on at `at`.
    #[inline]
    pub(crate) fn expect(&mut self, queue: Queue, at: Cycle) {
        let arbiter = &mut self.by_queue[queue as usize];
        arbiter.due.lower_to(at.max(arbiter.free_at));
        self.next_due.lower_to(arbiter.due);
    }

    #[inline]
    pub(crate) fn next_due(&self) -> Cycle {
        self.next_due
    }

    /// At the arbiters that are due by `horizon`, gives a turn to each sub-core whose instruction is
    /// ready, while the unit can take one. `turn` gets the queue and the sub-core.
    #[inline]
    pub(crate) fn run(
        &mut self,
        now: Cycle,
        horizon: Cycle,
        is_lsu_full: bool,
        mut turn: impl FnMut(Queue, usize) -> Turn,
    ) {
        let is_due = |(at, arbiter): (usize, &Arbiter)| u64::from(arbiter.due <= horizon) << at;
        for at in ones(self.by_queue.iter().enumerate().map(is_due).sum()) {
            let (queue, arbiter) = (Queue::ALL[at], &mut self.by_queue[at]);
            if queue == Queue::Memory && is_lsu_full {
                arbiter.due = Cycle::NEVER;
            } else {
                arbiter.arbitrate(now, |sub_core| turn(queue, sub_core));
            }
        }
        self.next_due =
            self.by_queue.iter().map(|arbiter| arbiter.due).fold(Cycle::NEVER, Cycle::min);
    }
}

impl Arbiter {
    #[inline]
    fn arbitrate(&mut self, now: Cycle, mut turn: impl FnMut(usize) -> Turn) {
        let mut due = Cycle::NEVER;
        let first = self.next_sub_core;
        for place in ones(self.waiting.rotate_right(first.into()).into()) {
            let sub_core = (usize::from(first) + place) % u8::BITS as usize;
            if self.ready_at[sub_core].max(self.free_at) <= now {
                let Turn { busy, head_ready_at } = turn(sub_core);
                if busy > Cycles(0) {
                    self.free_at = now + busy;
                    self.next_sub_core = sub_core as u8 + 1;
                }
                self.ready_at[sub_core] = head_ready_at;
                self.waiting &= !(u8::from(head_ready_at == Cycle::NEVER) << sub_core);
            }
            due.lower_to(self.ready_at[sub_core]);
        }
        self.due = due.max(self.free_at).max(now.next());
    }
}
