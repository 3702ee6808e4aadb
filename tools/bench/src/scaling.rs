//! The cost of ten times the work, from the executor and from text traces.

use anyhow::Result;

use crate::process::Cost;
use crate::simulator::{Simulator, fastest};
use crate::table::heading;

const GPU: &str = "rtx-a6000";
const REPEATS: u32 = 2;

/// What grows, its input with `{}` for the size, and the smaller size. That one is already past
/// the first waves and the cache that host copies leave warm.
const CASES: [(&str, &str, u64); 3] = [
    ("the grid", "example:vecadd:n={}", 3_000_000),
    ("the kernels", "example:stencil:width=256,height=256,steps={}", 20),
    ("one warp's steps", "example:pointer-chase:stride=32,hops={}", 250_000),
];

pub(crate) fn run(simulator: &Simulator) -> Result<()> {
    heading(&[
        "Ten times",
        "Warp instructions",
        "Seconds",
        "MiB",
        "Times the time",
        "Times the memory",
    ]);
    for (what, input, size) in CASES {
        for is_text in [false, true] {
            let folders = [tempfile::tempdir()?, tempfile::tempdir()?];
            let mut inputs = [size, 10 * size].map(|size| input.replace("{}", &size.to_string()));
            for (input, folder) in inputs.iter_mut().zip(&folders).filter(|_| is_text) {
                simulator.export(input, GPU, folder.path())?;
                *input = folder.path().display().to_string();
            }
            // Ten small runs stand against each large one, so that both meet the same load on the host.
            let (mut small_seconds, mut small_mib) = (f64::INFINITY, 0.0);
            let large = fastest(REPEATS, || {
                let mut seconds = 0.0;
                for _ in 0..10 {
                    let cost = simulator.run(&inputs[0], GPU, &["--no-results"])?.cost;
                    (seconds, small_mib) = (seconds + cost.cpu_seconds / 10.0, cost.peak_mib);
                }
                small_seconds = seconds.min(small_seconds);
                simulator.run(&inputs[1], GPU, &["--no-results"])
            })?;
            let Cost { cpu_seconds, peak_mib, .. } = large.cost;
            println!(
                "| {what}, {} | {} | {cpu_seconds:.2} | {peak_mib:.0} | {:.1} | {:.2} |",
                if is_text { "text trace" } else { "executed" },
                large.total("warp_instructions"),
                cpu_seconds / small_seconds,
                peak_mib / small_mib
            );
        }
    }
    Ok(())
}
