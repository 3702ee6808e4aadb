//! Which launches that are not selected pass through the caches untimed, so that the chosen ones start as warm as
//! in a run of all.

use std::ops::Range;

use anyhow::Result;
use cyclewarp_configs::{Resolved, Start};
use cyclewarp_sim::{Gpu, HostOptions};

use crate::input::Input;
use crate::warning::{Warning, WarningKind};

#[derive(Default)]
pub(super) struct Warming {
    /// Rising.
    pub(super) launches: Vec<usize>,
    pub(super) warnings: Vec<Warning>,
}

/// The runs of launches that lie before a chosen one and are not chosen, after the `done` first ones.
pub(super) fn gaps(input: &Input, done: usize) -> Vec<Range<usize>> {
    let before = std::iter::once(0).chain(input.numbers().iter().copied());
    let gaps = before.zip(input.numbers()).skip(done).map(|(before, &chosen)| before + 1..chosen);
    gaps.filter(|gap| !gap.is_empty()).collect()
}

impl Warming {
    pub(super) fn of(input: &Input, gaps: Vec<Range<usize>>, config: &Resolved) -> Result<Self> {
        let mut warming = Self::default();
        for gap in gaps.into_iter().filter(|_| config.config().launch.l2_start() == Start::Warm) {
            // An executed launch exists only once those before it have run.
            let first = if input.warms_with_all() {
                gap.start
            } else {
                warming.first_needed(input, gap.clone(), config)
            };
            input.host().go_on()?;
            warming.launches.extend(first..gap.end);
        }
        Ok(warming)
    }

    /// Reads a trace backwards until its launches fill L2, since nothing from before them would be left.
    fn first_needed(&mut self, input: &Input, gap: Range<usize>, config: &Resolved) -> usize {
        let mut gpu = Gpu::new(config, HostOptions::default());
        let progress = &mut |_| input.host().flow();
        for number in gap.clone().rev() {
            let mut pass = || {
                let ready = input.start(&[number])?.next().expect("one launch is chosen")?;
                anyhow::Ok(gpu.skip(ready.kernel, progress)?)
            };
            if let Err(error) = pass() {
                self.warnings.push(Warning::new(WarningKind::Input, format!(
                    "L2 starts without the data of launch {number} and those before it, which can cost time: {error:#}"
                )));
                return number + 1;
            }
            if gpu.is_l2_full() {
                return number;
            }
        }
        gap.start
    }
}
