//! Steps: what one warp executed, in chunks with straight-line runs compressed.

use std::sync::Arc;

use crate::{AsyncOp, Barrier, InstructionId, LaneMask, LanePattern};

/// One executed warp instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Step {
    /// Which instruction.
    pub instruction: InstructionId,
    /// The lanes that are active and whose guard holds. It can be empty.
    pub mask: LaneMask,
}

/// Steps through consecutive instructions with one mask.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    /// The first step.
    pub first: Step,
    /// How many steps; at least one.
    pub length: u16,
}

/// The addresses of one step. `LDGSTS` can have two: global, then shared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    /// The step's position in its chunk.
    pub step: u16,
    /// The position of its pattern in [`Chunk::patterns`].
    pub pattern: u16,
    /// What the pattern's offsets are added to.
    pub base: u64,
}

/// A stretch of one warp's steps.
#[derive(Clone, Debug, Default)]
pub struct Chunk {
    runs: Vec<Run>,
    accesses: Vec<Access>,
    patterns: Vec<Arc<LanePattern>>,
    barriers: Vec<(u16, Barrier)>,
    async_ops: Vec<(u16, AsyncOp)>,
    steps: u16,
}

impl Chunk {
    const MAX_STEPS: u16 = 4096;
    /// Every resident warp holds a chunk, so this bounds the simulator's memory.
    const MAX_RECORDS: usize = 128;

    /// Empties it and keeps its buffers.
    pub fn clear(&mut self) {
        self.runs.clear();
        self.accesses.clear();
        self.patterns.clear();
        self.barriers.clear();
        self.async_ops.clear();
        self.steps = 0;
    }

    /// How many steps it has.
    #[inline]
    pub fn steps(&self) -> u64 {
        self.steps.into()
    }

    /// Whether it has no step.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.steps == 0
    }

    /// Whether the next step belongs in a new chunk.
    #[inline]
    pub fn is_full(&self) -> bool {
        let records = self.runs.len() + self.accesses.len() + self.async_ops.len();
        self.steps >= Self::MAX_STEPS || records >= Self::MAX_RECORDS
    }

    /// How many more steps it takes, if they are one run.
    #[inline]
    pub fn room(&self) -> u16 {
        if self.is_full() { 0 } else { Self::MAX_STEPS - self.steps }
    }

    /// Appends a step.
    #[inline]
    pub fn push(&mut self, step: Step) {
        self.push_run(Run { first: step, length: 1 });
    }

    /// Appends several.
    #[inline]
    pub fn push_run(&mut self, run: Run) {
        self.steps += run.length;
        match self.runs.last_mut() {
            Some(last)
                if last.first.mask == run.first.mask
                    && last.first.instruction.0 + u32::from(last.length)
                        == run.first.instruction.0 =>
            {
                last.length += run.length;
            }
            _ => self.runs.push(run),
        }
    }

    /// Gives the last step an access.
    #[inline]
    pub fn push_access(&mut self, base: u64, pattern: &Arc<LanePattern>) {
        let known = self.patterns.iter().rposition(|own| Arc::ptr_eq(own, pattern));
        let pattern = known.map_or_else(|| self.add_pattern(Arc::clone(pattern)), |at| at as u16);
        self.add_access(Access { step: self.steps - 1, pattern, base });
    }

    /// Says which barrier the last step arrives at. Without this it is the default one.
    pub fn push_barrier(&mut self, barrier: Barrier) {
        self.add_barrier(self.steps - 1, barrier);
    }

    /// Gives the last step an operation on an mbarrier, or a TMA copy.
    pub fn push_async(&mut self, op: AsyncOp) {
        self.add_async(self.steps - 1, op);
    }

    /// Appends to [`async_ops`](Self::async_ops), to restore a stored chunk.
    pub fn add_async(&mut self, step: u16, op: AsyncOp) {
        self.async_ops.push((step, op));
    }

    /// Appends to [`patterns`](Self::patterns) and returns the position, to restore a stored chunk.
    pub fn add_pattern(&mut self, pattern: Arc<LanePattern>) -> u16 {
        self.patterns.push(pattern);
        self.patterns.len() as u16 - 1
    }

    /// Appends to [`accesses`](Self::accesses), to restore a stored chunk.
    #[inline]
    pub fn add_access(&mut self, access: Access) {
        self.accesses.push(access);
    }

    /// Appends to [`barriers`](Self::barriers), to restore a stored chunk.
    pub fn add_barrier(&mut self, step: u16, barrier: Barrier) {
        self.barriers.push((step, barrier));
    }

    /// Its steps.
    pub fn runs(&self) -> &[Run] {
        &self.runs
    }

    /// Its accesses, in step order.
    pub fn accesses(&self) -> &[Access] {
        &self.accesses
    }

    /// The patterns of its accesses.
    pub fn patterns(&self) -> &[Arc<LanePattern>] {
        &self.patterns
    }

    /// Its barrier arrivals, each with its step's position.
    pub fn barriers(&self) -> &[(u16, Barrier)] {
        &self.barriers
    }

    /// Its operations on mbarriers and its TMA copies, each with its step's position.
    pub fn async_ops(&self) -> &[(u16, AsyncOp)] {
        &self.async_ops
    }
}

/// A reading position in a [`Chunk`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Cursor {
    /// Steps returned so far.
    taken: u16,
    next_run: u16,
    left_in_run: u16,
    next_access: u16,
    next_async: u16,
    current: Step,
}

impl Cursor {
    /// Moves to the next step.
    #[inline]
    pub fn advance(&mut self, chunk: &Chunk) -> Option<Step> {
        if self.left_in_run == 0 {
            let run = chunk.runs.get(usize::from(self.next_run))?;
            self.next_run += 1;
            (self.current, self.left_in_run) = (run.first, run.length);
        } else {
            self.current.instruction.0 += 1;
        }
        self.left_in_run -= 1;
        self.taken += 1;
        Some(self.current)
    }

    /// Whether the current step is the chunk's last.
    #[inline]
    pub fn is_at_end(&self, chunk: &Chunk) -> bool {
        self.taken == chunk.steps
    }

    /// The base and pattern of the current step's next access.
    #[inline]
    pub fn access<'a>(&mut self, chunk: &'a Chunk) -> Option<(u64, &'a LanePattern)> {
        loop {
            let access = chunk.accesses.get(usize::from(self.next_access))?;
            if access.step >= self.taken {
                return None;
            }
            self.next_access += 1;
            if access.step + 1 == self.taken {
                return Some((access.base, &chunk.patterns[usize::from(access.pattern)]));
            }
        }
    }

    /// The runs and the accesses that it has not reached.
    #[inline]
    pub fn ahead<'a>(&self, chunk: &'a Chunk) -> (&'a [Run], &'a [Access]) {
        (&chunk.runs[self.next_run.into()..], &chunk.accesses[self.next_access.into()..])
    }

    /// The barrier that the current step arrives at.
    pub fn barrier(&self, chunk: &Chunk) -> Barrier {
        let found = chunk.barriers.binary_search_by_key(&self.taken, |(step, _)| step + 1);
        found.map_or_else(|_| Barrier::default(), |at| chunk.barriers[at].1)
    }

    /// The current step's operations on mbarriers, or its TMA copy.
    pub fn async_ops<'a>(
        &mut self,
        chunk: &'a Chunk,
    ) -> impl Iterator<Item = &'a AsyncOp> + use<'a> {
        let (taken, ahead) = (self.taken, &chunk.async_ops[self.next_async.into()..]);
        let passed = ahead.iter().take_while(|(step, _)| step + 1 < taken).count();
        let own = ahead[passed..].iter().take_while(|(step, _)| step + 1 == taken).count();
        self.next_async += (passed + own) as u16;
        ahead[passed..][..own].iter().map(|(_, op)| op)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::PatternInterner;

    #[test]
    fn straight_line_steps_become_one_run_and_read_back_with_their_details() {
        let steps = [(0, 0xff), (1, 0xff), (2, 0xff), (3, 0), (1, 0xff)]
            .map(|(id, mask)| Step { instruction: InstructionId(id), mask: LaneMask(mask) });
        let named = Barrier { id: 3, threads: Some(64) };
        let (_, pattern) = PatternInterner::default().intern(LaneMask(1), &[4]);
        let mut chunk = Chunk::default();
        for (position, step) in (0..).zip(steps) {
            chunk.push(step);
            match step.instruction.0 {
                1 => chunk.push_access(128 * position, &pattern),
                2 => chunk.push_barrier(named),
                _ => {}
            }
        }
        assert_eq!((chunk.runs().len(), chunk.patterns().len()), (3, 1));

        let mut cursor = Cursor::default();
        for (position, step) in (0..).zip(steps) {
            assert_eq!(cursor.advance(&chunk), Some(step));
            let base = cursor.access(&chunk).map(|(base, _)| base);
            assert_eq!(base, (step.instruction.0 == 1).then_some(128 * position));
            assert_eq!(cursor.barrier(&chunk) == named, step.instruction.0 == 2);
        }
        assert_eq!(cursor.advance(&chunk), None);
    }
}
