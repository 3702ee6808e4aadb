//! The `cyclewarp` command line.

mod args;
mod catalogue;
mod convert;
mod input;
mod inspect;
mod output;
mod progress;
mod report;
mod run;
mod selection;
mod sweep;
mod validate;

use std::process::ExitCode;

use clap::Parser;

use args::{Cli, Command, ConfigCommand};

/// The user pressed Ctrl-C.
#[derive(Debug)]
struct Interrupted;

impl std::fmt::Display for Interrupted {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("interrupted")
    }
}

impl std::error::Error for Interrupted {}

/// It takes huge pages where the system offers them. The model's state is spread over many small
/// buffers, so that saves a sixth of a memory-bound run.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let cli = Cli::parse();
    progress::start_logging(cli.verbosity());
    let outcome = match &cli.command {
        Command::Run(args) => run::run(args, cli.quiet),
        Command::Inspect(args) => inspect::inspect(args, cli.quiet),
        Command::Convert(args) => convert::convert(args, cli.quiet),
        Command::Validate(args) => validate::validate(args, cli.quiet),
        Command::Sweep(args) => sweep::sweep(args, cli.quiet),
        Command::SweepJob(args) => sweep::job(args),
        Command::Config(ConfigCommand::Import(args)) => catalogue::import_config(args),
        Command::Examples(args) => catalogue::examples(args),
        Command::Gpus(outputs) => catalogue::gpus(outputs),
        Command::Counters(outputs) => catalogue::counters(outputs),
        Command::Config(ConfigCommand::Show(args)) => catalogue::show_config(args),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!("{error:#}");
            ExitCode::from(if error.is::<Interrupted>() { 130 } else { 1 })
        }
    }
}
