//! What is set beside a launch's time: a plain estimate of it, and its other counters.

use cyclewarp_configs::GpuConfig;
use cyclewarp_sim::{Counter, Metric, Stall, Stats};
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
    f64::from(config.launch.overhead_in_mode().0) + moving.max(issuing)
}

/// The counters that the report has, each beside the figure of that name in the output of `run`.
pub(crate) fn compare(measured: &Measured, stats: &Stats, config: &GpuConfig) -> Vec<Comparison> {
    let count = |counter| stats.get(counter) as f64;
    let percent = |rate: Metric| 100.0 * rate.of(stats, config).unwrap_or(0.0);
    let sm_active_cycles = count(Counter::SmActiveCycles) / f64::from(config.sm.count);
    let all = [
        ("l1_hit_pct", measured.l1_hit_pct, percent(Metric::L1HitRate)),
        ("l2_hit_pct", measured.l2_hit_pct, percent(Metric::L2HitRate)),
        ("dram_read_bytes", measured.dram_read_bytes, count(Counter::DramReadBytes)),
        ("dram_write_bytes", measured.dram_write_bytes, count(Counter::DramWriteBytes)),
        ("sm_active_cycles", measured.sm_active_avg, sm_active_cycles),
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

/// What warps wait for most.
pub(crate) fn top_stall(stats: &Stats) -> Option<&'static str> {
    let waits = Stall::ALL.iter().filter(|&&stall| stall != Stall::Selected);
    waits.max_by_key(|&&stall| stats.get(stall)).map(|stall| stall.info().name)
}
