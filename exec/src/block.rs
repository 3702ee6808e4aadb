//! A block's warps and barriers.

use cyclewarp_isa::{Barrier, BarrierState, Chunk, Dim3, WarpgroupMma};

use crate::Result;
use crate::backlog::{Backlog, WarpKey};
use crate::op::Tally;
use crate::plan::Plan;
use crate::registers::lanes_of as members;
use crate::surroundings::Surroundings;
use crate::warp::{Arrived, Identity, Pause, Warp};

/// The instructions that each warp may execute in its block's turn.
const QUANTUM: u64 = 1024;

/// For `BAR.RED`: how to count, and the threads for and against.
type Vote = Option<(Tally, u32, u32)>;

pub(crate) struct Block {
    pub(crate) position: Dim3,
    /// In the grid.
    rank: u64,
    /// Each with the chunk that it is filling.
    warps: Vec<(Warp, Chunk)>,
    barriers: [(BarrierState, Vote); Barrier::COUNT],
    /// Bit n is set until warp n ends, and once it has had its quantum in this turn.
    live: u32,
    spent: u32,
}

impl Block {
    pub(crate) fn new(plan: &Plan, block: Dim3) -> Self {
        let count = plan.launch.warps_per_block();
        Self {
            position: block,
            rank: plan.launch.grid.rank_of(block).expect("the block is in its grid"),
            warps: (0..count)
                .map(|warp| (Warp::new(plan, Identity { block, warp }), Chunk::default()))
                .collect(),
            barriers: Default::default(),
            live: u32::MAX >> (u32::BITS - count),
            spent: 0,
        }
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.live == 0
    }

    /// Whether a warp could go on in another turn.
    pub(crate) fn has_spent(&self) -> bool {
        self.spent != 0
    }

    pub(crate) fn executed(&self) -> u64 {
        self.warps.iter().map(|(warp, _)| warp.executed).sum()
    }

    /// The warps that have not ended, with their numbers.
    pub(crate) fn live_warps(&self) -> impl Iterator<Item = (usize, &Warp)> {
        members(self.live).map(|number| (number, &self.warps[number].0))
    }

    /// The barriers that warps wait at, each with those warps.
    pub(crate) fn held(&self) -> impl Iterator<Item = (usize, u32)> {
        self.barriers
            .iter()
            .map(|(state, _)| state.waiting)
            .enumerate()
            .filter(|&(_, warps)| warps != 0)
    }

    pub(crate) fn start_turn(&mut self) {
        self.warps.iter_mut().for_each(|(warp, _)| warp.start_turn(QUANTUM));
        self.spent = 0;
    }

    pub(crate) fn time_out_tests(&mut self) {
        self.warps
            .iter_mut()
            .for_each(|(warp, _)| warp.progress.times_out = warp.progress.awaited.is_some());
    }

    /// Runs each warp that can, in order, until it pauses. False if none could.
    pub(crate) fn run_round(
        &mut self,
        around: &mut Surroundings<'_>,
        mut backlog: Option<&mut Backlog>,
    ) -> Result<bool> {
        let held = self.held().fold(0, |all, (_, warps)| all | warps);
        let mut has_moved = false;
        for number in members(self.live & !held & !self.spent) {
            let before = self.warps[number].0.executed;
            around.group_products = self.group_products(number);
            match self.run_warp(number, around, backlog.as_deref_mut())? {
                Pause::Barrier(arrived) => self.arrive(number, &arrived),
                Pause::Ended => self.live &= !(1 << number),
                Pause::TurnOver | Pause::ChunkFull | Pause::Announced => self.spent |= 1 << number,
                Pause::Waiting if self.warps[number].0.executed == before => continue,
                Pause::Waiting => {}
            }
            has_moved = true;
            self.complete_barriers();
        }
        Ok(has_moved)
    }

    /// The model holds the warp at barriers, so here they only gather votes.
    pub(crate) fn run_in_time(
        &mut self,
        number: usize,
        around: &mut Surroundings<'_>,
        chunk: &mut Chunk,
    ) -> Result<&Warp> {
        while self.live >> number & 1 == 1 {
            match self.warps[number].0.run(around, Some(chunk))? {
                Pause::Barrier(arrived) => self.arrive(number, &arrived),
                Pause::Ended => self.live &= !(1 << number),
                Pause::Announced | Pause::ChunkFull => break,
                Pause::TurnOver | Pause::Waiting => {}
            }
            self.complete_barriers();
        }
        Ok(&self.warps[number].0)
    }

    fn group_products(&self, warp: usize) -> u64 {
        let size = WarpgroupMma::WARPS as usize;
        let group = self.live & ((1 << size) - 1) << (warp / size * size);
        members(group).map(|number| self.warps[number].0.progress.products).min().unwrap_or(0)
    }

    fn run_warp(
        &mut self,
        number: usize,
        around: &mut Surroundings<'_>,
        backlog: Option<&mut Backlog>,
    ) -> Result<Pause> {
        let (warp, chunk) = &mut self.warps[number];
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

    fn arrive(&mut self, warp: usize, &Arrived { barrier, waits, vote }: &Arrived) {
        let (state, votes) = &mut self.barriers[usize::from(barrier.id)];
        state.arrive(warp as u8, barrier, waits);
        let (ayes, noes) = votes.map_or((0, 0), |(_, ayes, noes)| (ayes, noes));
        *votes = vote.map(|(tally, own_ayes, own_noes)| (tally, ayes + own_ayes, noes + own_noes));
    }

    fn complete_barriers(&mut self) {
        for (state, vote) in &mut self.barriers {
            let Some(released) = state.complete(self.live) else { continue };
            let Some((tally, ayes, noes)) = vote.take() else { continue };
            for warp in members(released) {
                self.warps[warp].0.vote = match tally {
                    Tally::Count => ayes,
                    Tally::All => (noes == 0).into(),
                    Tally::Any => (ayes > 0).into(),
                };
            }
        }
    }
}
