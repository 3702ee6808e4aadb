//! What a launch showed: its cycles, and when each warp read the clock.

use std::collections::BTreeMap;
use std::sync::Arc;

use cyclewarp_isa::{Dim3, Instruction, Step};
use cyclewarp_sim::{Counter, Cycle, Probe, Stats, WarpId};

pub(crate) fn reads_clock(instruction: &Instruction) -> bool {
    instruction.operands.iter().any(|operand| operand.name() == Some("SR_CLOCKLO"))
}

/// A block, and a warp's number in it.
type Who = (u32, u32);

pub(crate) struct Watch {
    is_watched: Arc<[bool]>,
    resident: BTreeMap<WarpId, Who>,
    readings: Vec<(Who, Cycle)>,
    block_starts: Vec<Cycle>,
    last_end: Cycle,
}

impl Watch {
    pub(crate) fn new(is_watched: Arc<[bool]>) -> Self {
        let (resident, readings, block_starts, last_end) = Default::default();
        Self { is_watched, resident, readings, block_starts, last_end }
    }
}

impl Probe for Watch {
    const LISTENS: bool = false;

    fn warp_started(&mut self, now: Cycle, warp: WarpId, block: Dim3, number: u32) {
        self.resident.insert(warp, (block.x, number));
        self.block_starts.extend((number == 0).then_some(now));
    }

    fn warp_ended(&mut self, now: Cycle, _: WarpId) {
        self.last_end = now;
    }

    #[inline]
    fn issued(&mut self, now: Cycle, warp: WarpId, step: Step) {
        if self.is_watched[step.instruction.index()] && !step.mask.is_empty() {
            self.readings.push((self.resident[&warp], now));
        }
    }
}

pub(crate) struct Run {
    pub(crate) stats: Stats,
    /// From the first block's start to the last one's end.
    pub(crate) busy_cycles: f64,
    /// Each warp's readings, by block and number. Those without any are left out.
    pub(crate) readings: Vec<Vec<f64>>,
    /// When each block started, earliest first.
    pub(crate) block_starts: Vec<f64>,
}

impl Run {
    pub(crate) fn new(stats: Stats, watches: Vec<Watch>) -> Self {
        let mut readings = BTreeMap::<_, Vec<_>>::new();
        for &(who, cycle) in watches.iter().flat_map(|watch| &watch.readings) {
            readings.entry(who).or_default().push(cycle.0 as f64);
        }
        let mut block_starts: Vec<_> =
            watches.iter().flat_map(|watch| &watch.block_starts).map(|at| at.0 as f64).collect();
        block_starts.sort_by(f64::total_cmp);
        let end = watches.iter().map(|watch| watch.last_end.0).max().unwrap_or(0);
        let busy_cycles = end as f64 - block_starts[0];
        Self { stats, busy_cycles, readings: readings.into_values().collect(), block_starts }
    }

    /// With the launch's overhead.
    pub(crate) fn cycles(&self) -> f64 {
        self.stats.get(Counter::Cycles) as f64
    }

    /// For each warp, the cycles between its last two readings.
    pub(crate) fn last_spans(&self) -> impl Iterator<Item = f64> {
        self.readings.iter().map(|own| own[own.len() - 1] - own[own.len() - 2])
    }

    /// That of the first warp.
    pub(crate) fn last_span(&self) -> f64 {
        self.last_spans().next().expect("a warp reads the clock")
    }
}

/// The value below which this share of the others lies.
pub(crate) fn quantile(values: impl IntoIterator<Item = f64>, share: f64) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[((values.len() - 1) as f64 * share).round() as usize]
}

pub(crate) fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (count, sum) =
        values.into_iter().fold((0.0, 0.0), |(count, sum), value| (count + 1.0, sum + value));
    sum / count
}
