//! Blocks that run together. As many are resident as the GPU would hold, and they take turns in an
//! order that depends only on the launch, so races and polling loops always end the same way.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::Ordering;

use crate::block::Block;
use crate::memory::Memory;
use crate::plan::Plan;
use crate::record::Backlog;
use crate::{Error, Options, Result};

pub(crate) struct Grid {
    /// The ranks of the blocks that have not started.
    unstarted: Range<u64>,
    /// In the order of their turns. None is a free place, in which the next block starts.
    resident: VecDeque<Option<Box<Block>>>,
    /// Global memory, once a block has written to it.
    pub(crate) written: Option<Memory>,
    /// The instructions of the blocks that have ended.
    pub(crate) executed: u64,
}

impl Grid {
    pub(crate) fn new(plan: &Plan, ranks: Range<u64>) -> Self {
        let places = (ranks.end - ranks.start).min(plan.resident_blocks as u64);
        Self {
            unstarted: ranks,
            resident: (0..places).map(|_| None).collect(),
            written: None,
            executed: 0,
        }
    }

    /// Runs these blocks to their end, recording nothing.
    pub(crate) fn run(plan: &Plan, ranks: Range<u64>, options: &Options) -> Result<Self> {
        let mut grid = Self::new(plan, ranks);
        while grid.advance(plan, None)? {
            if options.stop.as_ref().is_some_and(|stop| stop.load(Ordering::Relaxed)) {
                return Err(Error::Interrupted);
            }
        }
        Ok(grid)
    }

    /// Gives the next block its turn. False once all have ended.
    pub(crate) fn advance(&mut self, plan: &Plan, backlog: Option<&mut Backlog>) -> Result<bool> {
        let Some(place) = self.resident.pop_front() else { return Ok(false) };
        let start = || self.unstarted.next().map(|rank| Box::new(Block::new(plan, rank)));
        if let Some(mut block) = place.or_else(start) {
            block.take_turn(plan, &mut self.written, backlog)?;
            self.executed += if block.has_ended() { block.executed() } else { 0 };
            self.resident.push_back((!block.has_ended()).then_some(block));
        }
        Ok(true)
    }
}
