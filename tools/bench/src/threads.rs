//! Wall time with one thread and with several, in turn.

use anyhow::{Result, ensure};

use crate::simulator::Simulator;
use crate::table::heading;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Anything that `run` takes
    #[arg(default_values = ["example:sgemm:large", "example:vecadd", "example:sgemm:small", "example:pointer-chase"])]
    inputs: Vec<String>,
    #[arg(long, value_name = "NAME|FILE", default_value = "rtx-a6000")]
    gpu: String,
    /// The threads to compare with one
    #[arg(long, value_name = "N", default_value = "2")]
    threads: String,
    /// Runs of each, of which the fastest counts
    #[arg(long, value_name = "N", default_value_t = 3)]
    repeats: u32,
}

pub(crate) fn run(simulator: &Simulator, args: &Args) -> Result<()> {
    heading(&[
        "Input",
        "Warp instructions",
        "Seconds, 1 thread",
        &format!("{} threads", args.threads),
        "Gain",
    ]);
    for input in &args.inputs {
        let (mut best, mut instructions) = ([f64::INFINITY; 2], 0.0);
        for _ in 0..args.repeats.max(1) {
            let [one, many] = ["1", &args.threads]
                .map(|threads| simulator.run(input, &args.gpu, &["--threads", threads]));
            let (one, many) = (one?, many?);
            ensure!(one.report == many.report, "{input}: the results differ");
            best = [best[0].min(one.cost.wall_seconds), best[1].min(many.cost.wall_seconds)];
            instructions = one.total("warp_instructions");
        }
        let [one, many] = best;
        println!("| {input} | {instructions} | {one:.3} | {many:.3} | {:.2}x |", one / many);
    }
    Ok(())
}
