//! Sampling: a part of a big launch in full detail, and an estimate of the rest.
//!
//! A [`Survey`] measures the blocks. Where one wave of them is too long, a share of the chip runs
//! its share of each wave. On the whole chip or on that share, waves are then skipped once the
//! rate is steady. `docs/sampling.md` has the measured errors.

mod gap;
mod share;
mod survey;
mod waves;

use std::ops::ControlFlow;

use cyclewarp_isa::StepSource;

pub use survey::Survey;

use crate::chip::{Chip, Observers};
use crate::memory::L2Contents;
use crate::plan::Plan;
use crate::{Counter, HostOptions, Progress, SimError, Stats};
use share::Share;
use waves::Waves;

/// How much of an estimated launch was simulated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Estimate {
    /// The warp instructions that were.
    pub warp_instructions: u64,
    /// The blocks.
    pub blocks: u64,
    /// The SMs that they ran on.
    pub sms: u32,
}

pub(crate) fn run(
    plan: &Plan<'_>,
    options: HostOptions,
    l2: &mut L2Contents,
    steps: Box<dyn StepSource>,
    survey: &Survey,
    progress: &mut dyn FnMut(Progress) -> ControlFlow<()>,
) -> Result<(Stats, Option<Estimate>), SimError> {
    let (mut stats, estimate) = match Share::of(plan, survey) {
        None => run_waves(plan, options, l2, steps, survey, progress)?,
        Some(share) => {
            // What the whole chip would have left in L2 is unknown.
            *l2 = L2Contents::new(plan.config);
            let small = Plan::new(&share.config, plan.launch, plan.program)?;
            let (l2, part) = (&mut L2Contents::new(&share.config), survey.evened(share.blocks));
            let whole = |blocks| blocks * survey.blocks() / share.blocks;
            let progress =
                &mut |now: Progress| progress(Progress { blocks: whole(now.blocks), ..now });
            let (stats, estimate) =
                run_waves(&small, options, l2, share.filter(steps), &part, progress)?;
            let mut scaled = stats.scaled(survey.blocks(), share.blocks);
            scaled.set(Counter::Cycles, stats.get(Counter::Cycles));
            (scaled, estimate)
        }
    };
    if estimate.blocks == survey.blocks() {
        return Ok((stats, None));
    }
    stats.set(Counter::Blocks, survey.blocks());
    stats.restore_sums(&plan.config.sm);
    Ok((stats, Some(estimate)))
}

fn run_waves(
    plan: &Plan<'_>,
    options: HostOptions,
    l2: &mut L2Contents,
    steps: Box<dyn StepSource>,
    survey: &Survey,
    progress: &mut dyn FnMut(Progress) -> ControlFlow<()>,
) -> Result<(Stats, Estimate), SimError> {
    let observers = Observers { new_probe: &mut |_| (), progress };
    let mut chip = Chip::new(plan, options, l2, steps, observers);
    let skipped = Waves::new(plan, survey).skip_while_steady(&mut chip)?;
    let (mut stats, _) = chip.run_to_end()?;
    let estimate = Estimate {
        warp_instructions: stats.get(Counter::WarpInstructions),
        blocks: stats.get(Counter::Blocks),
        sms: plan.config.sm.count,
    };
    stats.merge(&skipped);
    Ok((stats, estimate))
}
