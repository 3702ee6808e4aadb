//! A sweep of 200 points against its simulations as separate runs.

use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::process::measure;
use crate::simulator::Simulator;
use crate::table::heading;

const SWEEP: &str = "gpu = 'rtx-a6000'
inputs = ['example:sgemm']
[axes]
'l2.size' = { from = '1.5MiB', to = '15MiB', step = '1.5MiB' }
'sm.prefetch.lines' = { from = 2, to = 32, times = 2 }
'sm.issue.policy' = ['cggty', 'gto', 'lrr', 'oldest']";

pub(crate) fn run(simulator: &Simulator) -> Result<()> {
    let (folder, cores) = (tempfile::tempdir()?, std::thread::available_parallelism()?.get());
    std::fs::write(folder.path().join("s.toml"), SWEEP)?;
    let mut command = Command::new(&simulator.path);
    let (sweep, _) =
        measure(command.current_dir(&folder).args(["sweep", "s.toml", "--out", ".", "--quiet"]))?;
    let results: Value =
        serde_json::from_slice(&std::fs::read(folder.path().join("results.json"))?)?;
    let rows = results["rows"].as_array().expect("a sweep has rows");

    let alone = |row: &Value| {
        let keys = ["l2.size", "sm.prefetch.lines", "sm.issue.policy"];
        let [a, b, c] = keys.map(|key| format!("--set={key}={}", row[key]));
        let run = simulator.run("example:sgemm", "rtx-a6000", &[&a, &b, &c, "--no-results"])?;
        ensure!(row["cycles"] == run.total("cycles"), "point {} differs", row["point"]);
        Ok(run.cost.cpu_seconds)
    };
    // These also run on all cores, so that both sides share the host's caches alike.
    let sum = std::thread::scope(|scope| {
        let share = |core| {
            scope.spawn(move || rows[core..].iter().step_by(cores).map(alone).sum::<Result<f64>>())
        };
        let shares: Vec<_> = (0..cores.min(rows.len())).map(share).collect();
        shares
            .into_iter()
            .map(|share| share.join().expect("it does not panic"))
            .sum::<Result<f64>>()
    })?;
    heading(&[
        "Points",
        "Cores",
        "Seconds of the sweep",
        "Sum of the runs",
        "Sweep over sum per core",
        "MiB",
    ]);
    let (seconds, ratio) = (sweep.wall_seconds, sweep.wall_seconds * cores as f64 / sum);
    println!(
        "| {} | {cores} | {seconds:.1} | {sum:.1} | {ratio:.2} | {:.0} |",
        rows.len(),
        sweep.peak_mib
    );
    Ok(())
}
