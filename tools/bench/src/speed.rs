//! One thread, the whole process, the same text files; ours and the peer in turn.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::process::{Cost, measure};
use crate::simulator::{Simulator, fastest, in_checkout};
use crate::table::{geometric_mean, heading};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Folders of uncompressed Accel-Sim traces, each with its kernelslist.g
    #[arg(required = true)]
    traces: Vec<PathBuf>,
    /// Our config [default: the chip of Accel-Sim's SM86_RTX3070]
    #[arg(long, value_name = "NAME|FILE")]
    gpu: Option<PathBuf>,
    /// Accel-Sim's binary, accel-sim.out
    #[arg(long, value_name = "PATH", requires = "peer_config")]
    peer: Option<PathBuf>,
    /// Its gpgpusim.config and trace.config; repeatable
    #[arg(long, value_name = "FILE", requires = "peer")]
    peer_config: Vec<PathBuf>,
    /// Runs of each simulator on each trace, of which the fastest counts
    #[arg(long, value_name = "N", default_value_t = 3)]
    repeats: u32,
}

pub(crate) fn run(simulator: &Simulator, args: &Args) -> Result<()> {
    let gpu = args.gpu.clone().unwrap_or_else(|| in_checkout("rtx-3070.toml"));
    let columns = [
        "Trace",
        "Warp instructions",
        "Seconds",
        "Millions per second",
        "MiB",
        "Peer seconds",
        "Peer MiB",
        "Lead",
    ];
    heading(&columns[..if args.peer.is_some() { 8 } else { 5 }]);
    let (mut rates, mut leads) = (Vec::new(), Vec::new());
    for trace in &args.traces {
        let mut theirs: Vec<Cost> = Vec::new();
        let ours = fastest(args.repeats, || {
            let peer = args.peer.as_ref().map(|peer| run_peer(peer, &args.peer_config, trace));
            theirs.extend(peer.transpose()?);
            simulator.run(trace, &gpu, &[])
        })?;
        let (instructions, Cost { cpu_seconds, peak_mib, .. }) =
            (ours.total("warp_instructions"), ours.cost);
        let (name, rate) =
            (trace.file_name().unwrap_or_default().display(), instructions / cpu_seconds / 1e6);
        rates.push(rate);
        print!("| {name} | {instructions} | {cpu_seconds:.3} | {rate:.2} | {peak_mib:.0} |");
        if let Some(peer) = theirs.iter().min_by(|a, b| a.cpu_seconds.total_cmp(&b.cpu_seconds)) {
            let lead = peer.cpu_seconds / cpu_seconds;
            leads.push(lead);
            print!(" {:.1} | {:.0} | {lead:.0}x |", peer.cpu_seconds, peer.peak_mib);
        }
        println!();
    }
    print!("\nGeometric mean: {:.2} million warp instructions per second", geometric_mean(&rates));
    if !leads.is_empty() {
        print!(", {:.0} times the peer", geometric_mean(&leads));
    }
    println!(".");
    Ok(())
}

fn run_peer(peer: &Path, configs: &[PathBuf], trace: &Path) -> Result<Cost> {
    // It leaves files where it runs.
    let folder = tempfile::tempdir()?;
    let absolute = |path: &Path| {
        path.canonicalize().with_context(|| format!("cannot find {}", path.display()))
    };
    let mut command = Command::new(absolute(peer)?);
    command.current_dir(&folder).arg("-trace").arg(absolute(&trace.join("kernelslist.g"))?);
    for config in configs {
        command.arg("-config").arg(absolute(config)?);
    }
    let (cost, output) = measure(&mut command)?;
    ensure!(
        output.contains("gpu_tot_sim_cycle"),
        "the peer simulated nothing of {}",
        trace.display()
    );
    Ok(cost)
}
