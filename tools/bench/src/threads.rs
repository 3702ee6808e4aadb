//! Wall time with one thread and with several, in turn, and what that predicts for a larger host.

use std::path::Path;

use anyhow::{Result, ensure};

use crate::simulator::{Run, Simulator};
use crate::table::heading;

const PREDICTED_CORES: f64 = 16.0;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Anything that `run` takes
    #[arg(default_values = ["example:sgemm:large", "example:vecadd", "example:sgemm:small", "example:pointer-chase"])]
    inputs: Vec<String>,
    #[arg(long, value_name = "NAME|FILE", default_value = "rtx-a6000")]
    gpu: String,
    /// The threads to compare with one
    #[arg(long, value_name = "N", default_value_t = 2)]
    threads: u16,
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
        "Serial",
        "Memory system",
        &format!("Predicted on {PREDICTED_CORES} cores"),
    ]);
    let sms = simulator.sms(Path::new(&args.gpu))?;
    for input in &args.inputs {
        let (mut alone, mut together) = (Vec::new(), Vec::new());
        for _ in 0..args.repeats.max(1) {
            let [one, many] = [1, args.threads].map(|threads| {
                let options = ["--no-results", "--verbose", "--threads", &threads.to_string()];
                simulator.run(input, &args.gpu, &options)
            });
            let (one, many) = (one?, many?);
            ensure!(one.report == many.report, "{input}: the results differ");
            alone.push(one);
            together.push(many);
        }
        let [one, many] = [&alone, &together].map(|runs| {
            let sooner = |a: &&Run, b: &&Run| a.cost.wall_seconds.total_cmp(&b.cost.wall_seconds);
            runs.iter().min_by(sooner).expect("there was a run")
        });
        let [shared, of_memory] = seconds_on_all_threads(&many.log);
        let (instructions, one, many) =
            (one.total("warp_instructions"), one.cost.wall_seconds, many.cost.wall_seconds);
        let serial = many - shared;
        // A thread runs whole SMs, and the threads' idle time here counts as work there.
        let busiest_share = (sms / PREDICTED_CORES).ceil() / sms;
        let predicted = serial + of_memory.max(shared * f64::from(args.threads) * busiest_share);
        println!(
            "| {input} | {instructions} | {one:.3} | {many:.3} | {:.2}x | {:.1}% | {:.1}% | {:.1}x |",
            one / many,
            100.0 * serial / one,
            100.0 * of_memory / one,
            one / predicted,
        );
    }
    Ok(())
}

/// From the log: the time in which the SMs ran on all threads, and the memory system's beside them.
fn seconds_on_all_threads(log: &str) -> [f64; 2] {
    let figures = log.lines().filter_map(|line| {
        let (_, rest) = line.split_once("seconds on all threads: ")?;
        let (shared, of_memory) = rest.split_once(", and of the memory system: ")?;
        Some([shared.parse::<f64>().ok()?, of_memory.parse().ok()?])
    });
    figures.fold([0.0; 2], |sums, own| [sums[0] + own[0], sums[1] + own[1]])
}
