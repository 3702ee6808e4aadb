//! The table that characterises the suite, from the sweep `tools/studies/limits.toml`.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Context, Result};
use cyclewarp_launch::suite;

/// A smaller gain names no limit.
const LEAST_GAIN: f64 = 1.05;
const LIMITS: [&str; 5] = ["issue", "bandwidth", "latency", "capacity", "front-end"];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The sweep's `summary.csv`
    summary: PathBuf,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let mut reader = csv::Reader::from_path(&args.summary)?;
    let rows: Vec<HashMap<String, String>> = reader.deserialize().collect::<Result<_, _>>()?;
    println!("| Workload | Limit | {} | L1 | L2 | DRAM MB | Lanes | Warps |", LIMITS.join(" | "));
    println!("|---|---|{}", "--:|".repeat(LIMITS.len() + 5));
    for workload in suite() {
        let input = workload.input();
        let figure = |variant: &str, column: &str| -> Result<f64> {
            let has = |row: &HashMap<_, String>, key: &str, value: &str| {
                row.get(key).is_some_and(|cell| cell == value)
            };
            let row =
                rows.iter().find(|row| has(row, "input", &input) && has(row, "variant", variant));
            let cell = row.and_then(|row| row.get(column)?.parse().ok());
            cell.with_context(|| format!("{input} has no `{column}` under `{variant}`"))
        };
        let gains: Vec<_> =
            LIMITS.iter().map(|limit| figure(limit, "speed_up")).collect::<Result<_>>()?;
        let worthwhile = LIMITS.into_iter().zip(&gains).filter(|&(_, &gain)| gain >= LEAST_GAIN);
        let limit = worthwhile.max_by(|a, b| a.1.total_cmp(b.1)).map_or("-", |(limit, _)| limit);
        let base = |column| figure("baseline", column);
        let percent =
            |column| base(column).map_or("-".into(), |share| format!("{:.0}%", 100.0 * share));
        println!(
            "| `{}` | {limit} | {} | {} | {} | {:.0} | {:.0} | {} |",
            workload.name(),
            gains.iter().map(|gain| format!("{gain:.2}")).collect::<Vec<_>>().join(" | "),
            percent("metrics.l1_read_hit_rate"),
            percent("metrics.l2_read_hit_rate"),
            (base("dram_read_bytes")? + base("dram_write_bytes")?) / 1e6,
            base("thread_instructions")? / base("warp_instructions")?,
            percent("metrics.achieved_occupancy"),
        );
    }
    Ok(())
}
