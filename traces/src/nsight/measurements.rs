//! What the profiler measured of a launch. It is for scoring, never an input of the model.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use cyclewarp_isa::Pc;

use super::Metrics;

/// The counters of one launch. They come from several replays of it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Measurements {
    /// Whole-launch values, such as `gpc__cycles_elapsed.max`.
    pub metrics: Metrics,
    /// For each metric that has instances, their addresses and values.
    pub(super) instances: BTreeMap<Arc<str>, Vec<(u64, u64)>>,
    /// From the kernel's first instruction to the next function.
    pub(super) code: Range<u64>,
}

impl Measurements {
    /// A per-instruction metric such as `inst_executed`, by rising pc within the kernel.
    ///
    /// None if it was not collected. Functions that are not part of the kernel's own code, as in
    /// a `-G` build, are left out.
    pub fn per_pc(&self, name: &str) -> Option<Vec<(Pc, u64)>> {
        let own = self.instances.get(name)?.iter().filter(|(at, _)| self.code.contains(at));
        let mut values: Vec<_> =
            own.map(|&(at, value)| (Pc((at - self.code.start) as u32), value)).collect();
        values.sort_unstable();
        Some(values).filter(|values| !values.is_empty())
    }

    /// The sum of a per-instruction metric over all functions.
    pub fn sum_over_pcs(&self, name: &str) -> Option<u64> {
        Some(self.instances.get(name)?.iter().map(|&(_, value)| value).fold(0, u64::saturating_add))
    }

    /// Executed warp instructions, from the counter or else from the per-pc counts.
    pub fn warp_instructions(&self) -> Option<u64> {
        self.metrics.count("smsp__inst_executed.sum").or_else(|| self.sum_over_pcs("inst_executed"))
    }
}
