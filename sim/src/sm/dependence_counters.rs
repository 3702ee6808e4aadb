//! A warp's six dependence counters (the paper, section 4).
//!
//! Control raises a producer's counters in the cycle after its issue, and Issue sees that one
//! cycle later. An instruction that issues right behind the producer therefore slips through,
//! which is why the compiler gives such producers a stall of at least 2. It gives none before a
//! `DEPBAR`, so that sees the counters at once.

use cyclewarp_isa::{CounterId, CounterSet, InstructionId};

use crate::plan::Op;
use crate::{Cycle, Stall};

/// They have six bits. We hold back an instruction that would overflow one.
const LARGEST: u8 = 63;

#[derive(Clone, Default)]
pub(super) struct DependenceCounters {
    values: [u8; CounterId::COUNT],
    nonzero: CounterSet,
    /// Those that count a load from beyond the SM.
    long: CounterSet,
    /// Those that have come near overflowing since they were last zero.
    nearly_full: CounterSet,
    /// The counters that the last producer raised, and the one cycle in which Issue cannot see that.
    unseen: [Option<CounterId>; 2],
    unseen_in: Cycle,
    last_producer: [InstructionId; CounterId::COUNT],
}

impl DependenceCounters {
    #[inline]
    pub(super) fn raise(&mut self, issued: Cycle, id: InstructionId, op: &Op) {
        (self.unseen, self.unseen_in) = ([op.read_counter, op.write_counter], issued.next());
        for counter in self.unseen.into_iter().flatten() {
            self.values[counter.index()] += 1;
            self.nonzero.insert(counter);
            if self.values[counter.index()] + 2 > LARGEST {
                self.nearly_full.insert(counter);
            }
            self.last_producer[counter.index()] = id;
        }
        if let Some(counter) = op.write_counter.filter(|_| op.is_long) {
            self.long.insert(counter);
        }
    }

    #[inline]
    pub(super) fn lower(&mut self, counter: CounterId) {
        self.values[counter.index()] -= 1;
        if self.values[counter.index()] == 0 {
            self.nonzero.remove(counter);
            self.long.remove(counter);
            self.nearly_full.remove(counter);
        }
    }

    /// Whether what Issue sees will change in the next cycle without any event.
    #[inline]
    pub(super) fn is_rising(&self, now: Cycle) -> bool {
        now == self.unseen_in
    }

    /// Why `op` cannot issue.
    #[inline]
    pub(super) fn stall(&self, now: Cycle, op: &Op) -> Option<Stall> {
        let blocking = self.blocking(now, op);
        match () {
            () if blocking.is_empty() => None,
            () if blocking.intersection(self.long).is_empty() => Some(Stall::ShortScoreboard),
            () => Some(Stall::LongScoreboard),
        }
    }

    /// The counters that hold `op` back.
    #[inline]
    pub(super) fn blocking(&self, now: Cycle, op: &Op) -> CounterSet {
        let blocking = op.wait.intersection(self.nonzero);
        let is_plain = op.at_most.is_none()
            & self.nearly_full.is_empty()
            & (blocking.is_empty() | !self.is_rising(now));
        if is_plain { blocking } else { self.blocking_in_rare_cases(now, op, blocking) }
    }

    #[cold]
    fn blocking_in_rare_cases(&self, now: Cycle, op: &Op, mut blocking: CounterSet) -> CounterSet {
        if self.is_rising(now) && !blocking.is_empty() {
            blocking = blocking.iter().filter(|&counter| self.seen(now, counter) > 0).collect();
        }
        if let Some((counter, _)) =
            op.at_most.filter(|&(counter, most)| self.values[counter.index()] > most)
        {
            blocking.insert(counter);
        }
        let raise = 1 + u8::from(op.read_counter == op.write_counter);
        for counter in [op.read_counter, op.write_counter].into_iter().flatten() {
            if self.values[counter.index()] + raise > LARGEST {
                blocking.insert(counter);
            }
        }
        blocking
    }

    fn seen(&self, now: Cycle, counter: CounterId) -> u8 {
        let unseen =
            self.unseen.iter().filter(|&&raised| self.is_rising(now) && raised == Some(counter));
        self.values[counter.index()].saturating_sub(unseen.count() as u8)
    }

    /// Its value, and the instruction that raised it last.
    pub(super) fn state(&self, counter: CounterId) -> (u8, InstructionId) {
        (self.values[counter.index()], self.last_producer[counter.index()])
    }
}
