//! A block whose warps see each other's work: shared memory, barriers, and taking turns.

use cyclewarp_isa::{Barrier, Chunk, LANES};

use crate::Result;
use crate::memory::Memory;
use crate::op::Tally;
use crate::plan::Plan;
use crate::record::{Backlog, WarpKey};
use crate::registers::lanes_of as members;
use crate::warp::{Arrived, Identity, Pause, Surroundings, Warp};

/// The instructions that each warp may execute in its block's turn.
const QUANTUM: u64 = 1024;

#[derive(Clone, Copy, Default)]
struct BarrierState {
    arrivals: u32,
    /// The warps that complete it; None for all that have not exited.
    expected: Option<u32>,
    /// Bit n is set while warp n waits here.
    waiting: u32,
    /// For `BAR.RED`: how to count, and the threads for and against.
    vote: Option<(Tally, u32, u32)>,
}

pub(crate) struct Block {
    rank: u64,
    /// Each with the chunk that it is filling.
    warps: Vec<(Warp, Chunk)>,
    shared: Vec<u8>,
    barriers: [BarrierState; Barrier::COUNT],
    /// Bit n is set until warp n ends.
    live: u32,
}

impl Block {
    pub(crate) fn new(plan: &Plan, rank: u64) -> Self {
        let (block, count) = (plan.launch.grid.position_of(rank), plan.launch.warps_per_block());
        Self {
            rank,
            warps: (0..count)
                .map(|warp| (Warp::new(plan, Identity { block, warp }), Chunk::default()))
                .collect(),
            shared: vec![0; plan.shared_bytes as usize],
            barriers: Default::default(),
            live: u32::MAX >> (u32::BITS - count),
        }
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.live == 0
    }

    pub(crate) fn executed(&self) -> u64 {
        self.warps.iter().map(|(warp, _)| warp.executed).sum()
    }

    /// Runs its warps in order, round and round, until each has had its quantum or waits for one
    /// that has.
    pub(crate) fn take_turn(
        &mut self,
        plan: &Plan,
        written: &mut Option<Memory>,
        mut backlog: Option<&mut Backlog>,
    ) -> Result<()> {
        self.warps.iter_mut().for_each(|(warp, _)| warp.start_turn(QUANTUM));
        let mut spent = 0;
        loop {
            let runnable = self.live & !self.waiting() & !spent;
            if runnable == 0 {
                return if spent != 0 || self.has_ended() {
                    Ok(())
                } else {
                    Err(self.deadlock(plan))
                };
            }
            for number in members(runnable) {
                match self.run_warp(number, plan, written, backlog.as_deref_mut())? {
                    Pause::Barrier(arrived) => self.arrive(number, &arrived),
                    Pause::Ended => self.live &= !(1 << number),
                    Pause::TurnOver | Pause::ChunkFull => spent |= 1 << number,
                }
                self.complete_barriers();
            }
        }
    }

    fn run_warp(
        &mut self,
        number: usize,
        plan: &Plan,
        written: &mut Option<Memory>,
        backlog: Option<&mut Backlog>,
    ) -> Result<Pause> {
        let (warp, chunk) = &mut self.warps[number];
        let around = &mut Surroundings { plan, shared: &mut self.shared, written };
        let key = WarpKey { block: self.rank, warp: number as u32 };
        let Some(backlog) = backlog.filter(|backlog| backlog.wants(key)) else {
            return warp.run(around, None);
        };
        loop {
            match warp.run(around, Some(chunk))? {
                Pause::ChunkFull => backlog.push(key, std::mem::take(chunk), false)?,
                Pause::Ended => {
                    return backlog.push(key, std::mem::take(chunk), true).map(|()| Pause::Ended);
                }
                pause => return Ok(pause),
            }
        }
    }

    fn waiting(&self) -> u32 {
        self.barriers.iter().fold(0, |warps, barrier| warps | barrier.waiting)
    }

    fn arrive(&mut self, warp: usize, &Arrived { barrier, waits, vote }: &Arrived) {
        let state = &mut self.barriers[usize::from(barrier.id)];
        state.arrivals += 1;
        state.expected = barrier.threads.map(|threads| u32::from(threads) / LANES);
        state.waiting |= u32::from(waits) << warp;
        let (ayes, noes) = state.vote.map_or((0, 0), |(_, ayes, noes)| (ayes, noes));
        state.vote =
            vote.map(|(tally, own_ayes, own_noes)| (tally, ayes + own_ayes, noes + own_noes));
    }

    /// An exit can complete a barrier, and none waits for warps that are gone.
    fn complete_barriers(&mut self) {
        for state in self.barriers.iter_mut().filter(|state| state.arrivals > 0) {
            let has_enough = state.arrivals >= state.expected.unwrap_or(self.live.count_ones());
            if !has_enough && self.live & !state.waiting != 0 {
                continue;
            }
            let BarrierState { waiting, vote, .. } = std::mem::take(state);
            let Some((tally, ayes, noes)) = vote else { continue };
            for warp in members(waiting) {
                self.warps[warp].0.vote = match tally {
                    Tally::Count => ayes,
                    Tally::All => (noes == 0).into(),
                    Tally::Any => (ayes > 0).into(),
                };
            }
        }
    }

    fn deadlock(&self, plan: &Plan) -> crate::Error {
        let held = self.barriers.iter().enumerate().filter(|(_, state)| state.waiting != 0);
        let each: Vec<_> = held
            .map(|(id, state)| {
                format!("warps {:?} at barrier {id}", members(state.waiting).collect::<Vec<_>>())
            })
            .collect();
        let problem = format!("the block's warps wait for each other: {}", each.join(", "));
        self.warps[self.live.trailing_zeros() as usize].0.fault(plan, problem)
    }
}
