//! The benchmarks behind the figures in `docs/`. Each prints a Markdown table.

mod against;
mod executor;
mod inference;
mod instructions;
mod process;
mod sample;
mod scaling;
mod simulator;
mod speed;
mod suite;
mod sweep;
mod table;
mod threads;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Parser, Subcommand};

use simulator::Simulator;

#[derive(Parser)]
#[command(about)]
struct Cli {
    /// The simulator to measure [default: the `cyclewarp` beside this program]
    #[arg(long, global = true, value_name = "PATH")]
    binary: Option<PathBuf>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Warp instructions per second on text traces, and the lead over Accel-Sim
    Speed(speed::Args),
    /// The benchmark set, in turn with another build
    Against(against::Args),
    /// What more threads gain, and that they change no result
    Threads(threads::Args),
    /// How time and memory grow with the grid, the kernels and a warp's length
    Scaling,
    /// The error and the gain of `--sample`
    Sample(sample::Args),
    /// A sweep of 200 points against its simulations as separate runs
    Sweep,
    /// What limits each workload of the suite, from a sweep of `tools/studies/limits.toml`
    Suite(suite::Args),
    /// The speed of the executor alone
    Executor,
    /// The cycles with inferred control bits against those with true ones
    Inference,
    /// Fails if small fixed runs take over 10% more host instructions than they did; needs valgrind
    Instructions(instructions::Args),
}

fn main() -> Result<()> {
    let Cli { binary, command } = Cli::parse();
    let simulator = || Simulator::find(binary);
    match command {
        Command::Speed(args) => speed::run(&simulator()?, &args),
        Command::Against(args) => against::run(&simulator()?, &args),
        Command::Threads(args) => threads::run(&simulator()?, &args),
        Command::Scaling => scaling::run(&simulator()?),
        Command::Sample(args) => sample::run(&simulator()?, &args),
        Command::Sweep => sweep::run(&simulator()?),
        Command::Suite(args) => suite::run(&args),
        Command::Executor => executor::run(),
        Command::Inference => inference::run(&simulator()?),
        Command::Instructions(args) => instructions::run(&simulator()?, &args),
    }
}
