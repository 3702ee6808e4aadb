//! What is set beside a launch's time: a plain estimate of it, and its other counters.

use cyclewarp_configs::GpuConfig;
use cyclewarp_sim::{Counter, Stall, Stats};
use cyclewarp_traces::nsight::Metrics;

use crate::Comparison;
use crate::manifest::{Argument, Measured, Recipe};

/// The launch overhead, plus the longer of two times: that to issue its instructions on all
/// sub-cores, and that to move all of its buffers once at DRAM's peak.
pub(crate) fn roofline(recipe: &Recipe, stats: &Stats, config: &GpuConfig) -> f64 {
    fn bytes(argument: &Argument) -> u64 {
        let inner = argument.fields.iter().chain(argument.tensor_map.iter().map(|map| &map.data));
        inner.map(bytes).fold(argument.bytes.unwrap_or(0), u64::saturating_add)
    }
    let moved: f64 = recipe.args.iter().flatten().map(|argument| bytes(argument) as f64).sum();
    let moving = moved / config.dram_bytes_per_second() * config.clocks.core.hertz();
    let issuing = stats.get(Counter::WarpInstructions) as f64
        / f64::from(config.sm.count * config.sm.sub_cores);
    f64::from(config.launch.overhead.0) + moving.max(issuing)
}

/// The profiler's hit rates count stores too, and those always hit in L2.
pub(crate) fn compare(measured: &Measured, stats: &Stats, sms: u32) -> Vec<Comparison> {
    use Counter::*;
    let sum = |counters: &[Counter]| {
        counters.iter().map(|&counter| stats.get(counter) as f64).sum::<f64>()
    };
    let percent = |hits: &[Counter], all: &[Counter]| 100.0 * sum(hits) / sum(all).max(1.0);
    let through_l1 =
        [GlobalLoadSectors, GlobalStoreSectors, LocalLoadSectors, LocalStoreSectors, AtomicSectors];
    let l2 = percent(
        &[L2ReadHits, L2WriteSectors, L2AtomicSectors],
        &[L2ReadSectors, L2WriteSectors, L2AtomicSectors],
    );
    let all = [
        ("l1_hit_pct", measured.l1_hit_pct, percent(&[L1ReadHits, L1WriteHits], &through_l1)),
        ("l2_hit_pct", measured.l2_hit_pct, l2),
        ("dram_read_bytes", measured.dram_read_bytes, sum(&[DramReadBytes])),
        ("dram_write_bytes", measured.dram_write_bytes, sum(&[DramWriteBytes])),
        ("sm_active_cycles", measured.sm_active_avg, sum(&[SmActiveCycles]) / f64::from(sms)),
    ];
    all.into_iter()
        .filter_map(|(name, measured, simulated)| {
            Some(Comparison { name, measured: measured?, simulated })
        })
        .collect()
}

pub(crate) fn compare_stalls(metrics: &Metrics, stats: &Stats) -> Vec<Comparison> {
    let compare = |&stall: &Stall| {
        let name = stall.info().name;
        let metric = format!("smsp__average_warps_issue_stalled_{name}_per_issue_active.ratio");
        let simulated = stats.get(stall) as f64 / stats.get(Counter::WarpInstructions) as f64;
        Some(Comparison { name, measured: metrics.number(&metric)?, simulated })
    };
    Stall::ALL.iter().filter_map(compare).collect()
}
