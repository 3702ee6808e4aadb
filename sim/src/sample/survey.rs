//! The lengths of a launch's blocks, from some that are counted without any timing.

use std::ops::{ControlFlow, Range};

use cyclewarp_isa::{Block, Chunk, Kernel};

use crate::{Cycle, Progress, SimError};

/// At least so many blocks are counted, and more the more they differ.
const FEWEST_COUNTED: u64 = 8;
/// Where that costs under this share of the launch, up to this many.
const CHEAP_SHARE: u64 = 64;
const MOST_WHEN_ALIKE: u64 = 1024;
/// The standard error of the mean length that is aimed at.
const RELATIVE_ERROR: f64 = 0.002;

/// How long the blocks of a launch are, along its grid.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Survey {
    /// Stretches of blocks in launch order, each with the steps of one of them, picked at random.
    stretches: Vec<(Range<u64>, u64)>,
    spread: Spread,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Spread {
    count: f64,
    sum: f64,
    squares: f64,
}

impl Spread {
    fn add(&mut self, value: f64) {
        *self = Self {
            count: self.count + 1.0,
            sum: self.sum + value,
            squares: self.squares + value * value,
        };
    }

    /// The standard deviation over the mean.
    fn relative(self) -> f64 {
        if self.sum == 0.0 {
            0.0
        } else {
            (self.count * self.squares / (self.sum * self.sum) - 1.0).max(0.0).sqrt()
        }
    }
}

impl Survey {
    pub(crate) fn of(
        mut kernel: Kernel,
        progress: &mut dyn FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<Self, SimError> {
        let grid = kernel.launch.grid.volume();
        let (mut survey, mut chunk) = (Self::default(), Chunk::default());
        let mut counted = 0;
        let mut count = |block: Block| {
            let before = counted;
            for mut warp in block.warps {
                loop {
                    chunk.clear();
                    warp.refill(&mut chunk).map_err(SimError::Source)?;
                    if chunk.is_empty() {
                        break;
                    }
                    counted += chunk.runs().iter().map(|run| u64::from(run.length)).sum::<u64>();
                    let now = Progress { cycle: Cycle(0), warp_instructions: counted, blocks: 0 };
                    progress(now).continue_value().ok_or(SimError::Interrupted)?;
                }
            }
            Ok::<_, SimError>(counted - before)
        };

        let (mut stretch, mut picked, mut steps) = (0..0, 0, 0);
        let mut rank = 0;
        while let Some(block) = kernel.steps.next_block().map_err(SimError::Source)? {
            if rank == stretch.end {
                stretch = rank..rank + survey.stride(grid).min(grid.saturating_sub(rank).max(1));
                // A fixed place in each stretch could fall in step with the grid's rows.
                picked = rank
                    + ((rank + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) % (stretch.end - rank);
            }
            if rank == picked {
                steps = count(block)?;
                survey.spread.add(steps as f64);
            }
            rank += 1;
            if rank == stretch.end {
                survey.stretches.push((stretch.clone(), steps));
            }
        }
        // A trace can lack blocks.
        survey.stretches.extend((rank < stretch.end).then_some((stretch.start..rank, steps)));
        Ok(survey)
    }

    fn stride(&self, grid: u64) -> u64 {
        let when_alike = (grid / CHEAP_SHARE).clamp(FEWEST_COUNTED, MOST_WHEN_ALIKE);
        let for_spread = (self.spread.relative() / RELATIVE_ERROR).powi(2) as u64;
        (grid / when_alike.max(for_spread)).max(1)
    }

    pub(super) fn blocks(&self) -> u64 {
        self.stretches.last().map_or(0, |(stretch, _)| stretch.end)
    }

    /// The standard deviation of the blocks' lengths over their mean.
    pub(super) fn spread(&self) -> f64 {
        self.spread.relative()
    }

    /// The estimated steps of these blocks together.
    pub(super) fn steps(&self, blocks: Range<u64>) -> u64 {
        let first = self.stretches.partition_point(|(stretch, _)| stretch.end <= blocks.start);
        let touched =
            self.stretches[first..].iter().take_while(|(stretch, _)| stretch.start < blocks.end);
        touched
            .map(|(stretch, steps)| {
                (stretch.end.min(blocks.end) - stretch.start.max(blocks.start)) * steps
            })
            .sum()
    }

    /// The survey of a launch of fewer blocks, all of this one's mean length.
    pub(super) fn evened(&self, blocks: u64) -> Self {
        let mean = self.steps(0..self.blocks()) / self.blocks();
        Self { stretches: vec![(0..blocks, mean)], spread: self.spread }
    }
}
