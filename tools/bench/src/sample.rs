//! Each input in full and then sampled, on one thread.

use std::path::Path;

use anyhow::Result;
use cyclewarp_configs::Resolved;
use serde_json::Value;

use crate::simulator::{Run, Simulator};
use crate::table::{error, heading, summarise_errors};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Anything that `run` takes. NAME.toml runs on NAME.gpu.toml, as `validate --export` writes
    /// them [default: every example that the GPU can run, at large size]
    inputs: Vec<String>,
    /// For the other inputs
    #[arg(long, value_name = "NAME|FILE", default_value = "rtx-a6000")]
    gpu: String,
    /// Leave out the full runs, for launches that would take hours
    #[arg(long)]
    no_full: bool,
}

pub(crate) fn run(simulator: &Simulator, args: &Args) -> Result<()> {
    let arch = Resolved::load(&args.gpu, &[""; 0])?.config().architecture;
    let examples = cyclewarp_launch::examples().iter().filter(|own| own.archs().contains(&arch));
    let examples = examples.map(|own| format!("example:{}:large", own.name()));
    let inputs = if args.inputs.is_empty() { examples.collect() } else { args.inputs.clone() };
    let columns =
        ["Input", "Million instructions", "Waves", "Simulated", "Seconds", "MiB", "Gain", "Error"];
    heading(&columns[..if args.no_full { 6 } else { 8 }]);
    let mut errors = Vec::new();
    for input in inputs.iter().filter(|input| !input.ends_with(".gpu.toml")) {
        let own_gpu = Path::new(input).with_extension("gpu.toml");
        let gpu = if own_gpu.is_file() { &own_gpu } else { Path::new(&args.gpu) };
        let full =
            (!args.no_full).then(|| simulator.run(input, gpu, &["--no-results"])).transpose()?;
        let sampled = simulator.run(input, gpu, &["--sample"])?;
        let instructions = full.as_ref().unwrap_or(&sampled).total("warp_instructions");
        let simulated: f64 = sampled
            .kernels()
            .iter()
            .map(|own| number(&own["simulated"]["warp_instructions"]))
            .sum();
        print!(
            "| {} | {:.0} | {:.0} | {:.1}% | {:.1} | {:.0} |",
            Path::new(input).file_stem().unwrap_or_default().display(),
            instructions / 1e6,
            waves(&sampled, simulator.sms(gpu)?),
            100.0 * simulated / instructions,
            sampled.cost.cpu_seconds,
            sampled.cost.peak_mib.max(full.as_ref().map_or(0.0, |full| full.cost.peak_mib)),
        );
        if let Some(full) = full {
            let error = error(sampled.total("cycles"), full.total("cycles"));
            errors.push(error);
            print!(" {:.1}x | {error:+.2}% |", full.cost.cpu_seconds / sampled.cost.cpu_seconds);
        }
        println!();
    }
    if !errors.is_empty() {
        summarise_errors(&errors);
    }
    Ok(())
}

/// Those of its largest launch.
fn waves(run: &Run, sms: f64) -> f64 {
    let of = |kernel: &Value| {
        number(&kernel["blocks"]) / number(&kernel["occupancy"]["blocks_per_sm"]) / sms
    };
    run.kernels().iter().map(of).fold(0.0, f64::max)
}

fn number(value: &Value) -> f64 {
    value.as_f64().expect("the report has this figure")
}
