//! Fetch, decode and the instruction buffers (the paper, section 5.2).
//!
//! One instruction is fetched per cycle, for the warp that issued last or else the youngest with
//! room. Fetch runs straight on, past misses and past branches; there is no prediction.

use cyclewarp_configs::{Cycles, LINE_BYTES};

use super::Shared;
use super::instruction_cache::InstructionCache;
use super::stream_buffer::Generation;
use super::sub_core::SubCore;
use super::warp_set::WarpSet;
use crate::plan::Plan;
use crate::{Cycle, Probe, Stall};

/// From a fetch that hits to the earliest issue: one cycle of fetch and one of decode.
const FETCH_TO_ISSUE: Cycles = Cycles(2);
pub(super) const INSTRUCTIONS_PER_LINE: u32 = LINE_BYTES as u32 / 16;
const MAX_ENTRIES: usize = 8;

/// A warp's fetched instructions, which always have consecutive positions in the code.
#[derive(Clone, Default)]
pub(super) struct InstructionBuffer {
    /// When each can issue, by position modulo the size; never while its line is missing.
    ready_at: [Cycle; MAX_ENTRIES],
    first: u32,
    length: u32,
    /// The line of the last hit, which need not be looked up again.
    hit_line: Option<u32>,
    /// After a taken branch: when fetch goes on, and until when the wait is the branch's.
    resumes_at: Option<Cycle>,
    resolving_until: Cycle,
}

impl InstructionBuffer {
    pub(super) fn starting_at(position: u32) -> Self {
        Self { first: position, ..Self::default() }
    }

    /// Why the oldest instruction cannot issue, and until when.
    #[inline]
    pub(super) fn stall(&self, now: Cycle) -> Option<(Stall, Cycle)> {
        let ready_at =
            if self.length == 0 { Cycle::NEVER } else { self.ready_at[slot(self.first)] };
        match () {
            () if ready_at <= now => None,
            () if now < self.resolving_until => {
                Some((Stall::BranchResolving, self.resolving_until))
            }
            () => Some((Stall::NoInstruction, ready_at)),
        }
    }

    #[inline]
    fn next_line(&self) -> u32 {
        (self.first + self.length) / INSTRUCTIONS_PER_LINE
    }

    #[inline]
    fn push(&mut self, ready_at: Cycle) {
        self.ready_at[slot(self.first + self.length)] = ready_at;
        self.length += 1;
    }

    /// Drops the issued instruction. False if the warp goes on elsewhere.
    #[inline]
    pub(super) fn advance(&mut self, next_position: u32) -> bool {
        self.first += 1;
        self.length -= 1;
        self.first == next_position
    }

    pub(super) fn redirect(&mut self, position: u32, resumes_at: Cycle) {
        (self.first, self.length, self.hit_line) = (position, 0, None);
        (self.resumes_at, self.resolving_until) = (Some(resumes_at), resumes_at + FETCH_TO_ISSUE);
    }

    /// When a redirect ends. From then on it says so only once.
    #[inline]
    pub(super) fn resume(&mut self, now: Cycle) -> Option<Cycle> {
        self.resumes_at.take_if(|at| *at <= now).or(self.resumes_at)
    }

    /// Whether any entry waited for this line.
    fn fill(&mut self, now: Cycle, line: u32) -> bool {
        let mut waited = false;
        for position in (self.first..self.first + self.length)
            .filter(|position| position / INSTRUCTIONS_PER_LINE == line)
        {
            let ready_at = &mut self.ready_at[slot(position)];
            if *ready_at == Cycle::NEVER {
                (*ready_at, waited) = (now + FETCH_TO_ISSUE, true);
            }
        }
        waited
    }
}

#[inline]
fn slot(position: u32) -> usize {
    position as usize % MAX_ENTRIES
}

pub(super) struct Fetch {
    /// The warps with a free entry.
    pub(super) hungry: WarpSet,
    /// The first cycle whose fetch has not been made.
    free_at: Cycle,
    entries: u32,
    cache: InstructionCache,
    /// The line in device memory at which the code starts.
    first_line: u64,
}

impl Fetch {
    pub(super) fn new(sub_core: u8, plan: &Plan<'_>) -> Self {
        let config = &plan.config.sm;
        Self {
            hungry: WarpSet::default(),
            free_at: Cycle(0),
            entries: config.fetch.buffer,
            cache: InstructionCache::new(sub_core, config),
            first_line: plan.launch.code_address / LINE_BYTES,
        }
    }

    /// The warp that has just issued gets the next cycle's fetch. If that needs no look-up, it is
    /// made at once, so that the sub-core need not wake for it.
    #[inline]
    pub(super) fn follow_issue(&mut self, now: Cycle, warp: u8, buffer: &mut InstructionBuffer) {
        if buffer.hit_line == Some(buffer.next_line()) {
            buffer.push(now.next() + FETCH_TO_ISSUE);
            self.free_at = now + Cycles(2);
        }
        self.hungry.set(warp, buffer.length < self.entries);
    }

    #[inline]
    pub(super) fn next_slot(&self, now: Cycle) -> Cycle {
        if self.hungry.is_empty() { Cycle::NEVER } else { self.free_at.max(now.next()) }
    }
}

impl SubCore {
    /// Returns whether the prefetcher has more to do.
    #[inline]
    pub(super) fn fetch_stage<P: Probe>(&mut self, now: Cycle, shared: &mut Shared<'_, P>) -> bool {
        let fetch = &mut self.fetch;
        if !fetch.hungry.is_empty() && fetch.free_at <= now {
            let mut by_priority = self.issue.last.iter().chain(&self.youngest_first);
            let index = *by_priority
                .find(|&&warp| fetch.hungry.contains(warp))
                .expect("hungry warps are resident");
            let buffer = &mut self.warps[usize::from(index)].buffer;
            let line = buffer.next_line();
            let hit = buffer.hit_line == Some(line)
                || fetch.cache.fetch(
                    fetch.first_line + u64::from(line),
                    &mut shared.l1i,
                    &mut shared.stats,
                );
            buffer.hit_line = hit.then_some(line);
            buffer.push(if hit { now + FETCH_TO_ISSUE } else { Cycle::NEVER });
            if buffer.length == 1 && hit {
                self.alarms.set(now, now + FETCH_TO_ISSUE, index);
            }
            fetch.hungry.set(index, buffer.length < fetch.entries);
        }
        fetch.cache.prefetch(&mut shared.l1i, &mut shared.stats)
    }

    pub(super) fn fill_instructions(
        &mut self,
        now: Cycle,
        line: u64,
        prefetch: Option<Generation>,
    ) {
        if !self.fetch.cache.fill(line, prefetch) {
            return;
        }
        let line = (line - self.fetch.first_line) as u32;
        for index in 0..self.warps.len() {
            if self.warps[index].buffer.fill(now, line) {
                self.wake(now, now + FETCH_TO_ISSUE, index as u8);
            }
        }
        // The stream buffer may have room again.
        self.tick_by(now);
    }
}
