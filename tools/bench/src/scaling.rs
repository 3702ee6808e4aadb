//! The cost of ten times the work, from the executor and from text traces.

use anyhow::Result;

use crate::process::Cost;
use crate::simulator::{Simulator, fastest};
use crate::table::heading;

const GPU: &str = "rtx-a6000";
const REPEATS: u32 = 3;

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
            let [small, large] = [size, 10 * size].map(|size| {
                let (input, folder) =
                    (input.replace("{}", &size.to_string()), tempfile::tempdir()?);
                if !is_text {
                    return fastest(REPEATS, || simulator.run(&input, GPU, &["--no-results"]));
                }
                simulator.export(&input, GPU, folder.path())?;
                fastest(REPEATS, || simulator.run(folder.path(), GPU, &[]))
            });
            let (small, large) = (small?.cost, large?);
            let Cost { cpu_seconds, peak_mib, .. } = large.cost;
            println!(
                "| {what}, {} | {} | {cpu_seconds:.2} | {peak_mib:.0} | {:.1} | {:.2} |",
                if is_text { "text trace" } else { "executed" },
                large.total("warp_instructions"),
                cpu_seconds / small.cpu_seconds,
                peak_mib / small.peak_mib
            );
        }
    }
    Ok(())
}
