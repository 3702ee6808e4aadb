//! Commands and options. Scripts rely on these names.

use std::num::{NonZeroU16, NonZeroU32};
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use tracing::Level;

use crate::selection::Selection;

/// A cycle-level, trace-driven simulator of modern NVIDIA GPUs.
#[derive(Parser)]
#[command(
    name = "cyclewarp",
    version,
    after_help = "Try: cyclewarp run example:sgemm --gpu rtx-4090"
)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
    /// Print no progress and no warnings
    #[arg(short, long, global = true, display_order = 100)]
    pub(crate) quiet: bool,
    /// Also log each phase with its time
    #[arg(short, long, global = true, conflicts_with = "quiet", display_order = 100)]
    verbose: bool,
}

impl Cli {
    pub(crate) fn verbosity(&self) -> Level {
        match (self.quiet, self.verbose) {
            (true, _) => Level::ERROR,
            (_, true) => Level::DEBUG,
            _ => Level::INFO,
        }
    }
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Simulate an input and report its cycles, counters and stalls
    Run(RunArgs),
    /// Read and check an input without timing it
    Inspect(InspectArgs),
    /// Write any input as a native .cwt trace, or as an Accel-Sim trace folder
    Convert(ConvertArgs),
    /// Compare with real GPUs, on microbenchmarks or on whole launches
    Validate(ValidateArgs),
    /// Run many configs over many inputs, here or under Slurm
    Sweep(SweepArgs),
    /// What the jobs of `sweep --slurm` run
    #[command(hide = true)]
    SweepJob(SweepJobArgs),
    /// List the built-in kernels, or print the launch file of one
    Examples(ExamplesArgs),
    /// List the built-in GPUs
    Gpus(Outputs),
    /// List every reported figure with its unit and meaning
    Counters(Outputs),
    /// Work with GPU configs
    #[command(subcommand)]
    Config(ConfigCommand),
}

#[derive(Subcommand)]
pub(crate) enum ConfigCommand {
    /// Print a config in full, with each key's meaning and each value's source
    Show(ShowArgs),
    /// Make the config of the card that an Nsight Compute report was taken on
    Import(ImportArgs),
}

#[derive(Args)]
pub(crate) struct InputArgs {
    /// A trace (folder, kernel list, kernel file or .cwt), a launch file (.toml), a .sass script, or example:NAME
    pub(crate) input: PathBuf,
    /// A preset (see `cyclewarp gpus`) or a config file [default: a preset of the input's architecture]
    #[arg(long, value_name = "NAME|FILE")]
    pub(crate) gpu: Option<String>,
    /// Only these launches: numbers and ranges from 1 (2,5-7,10-), or a name pattern (*gemm*)
    #[arg(long, value_name = "SPEC")]
    pub(crate) kernel: Option<Selection>,
    /// Give a text trace the true control bits of this listing, cubin, fatbin or executable
    #[arg(long, value_name = "FILE")]
    pub(crate) sass: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) threads: Threads,
}

#[derive(Args)]
pub(crate) struct Threads {
    /// Host threads in all; never changes a result [default: all cores]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroU16>,
}

impl Threads {
    /// Many more threads than cores would only get in each other's way.
    pub(crate) fn count(&self) -> usize {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        self.threads.map_or(cores, |threads| usize::from(threads.get()).min(4 * cores))
    }

    pub(crate) fn pool(&self) -> anyhow::Result<rayon::ThreadPool> {
        thread_pool(self.threads)
    }
}

/// This thread is one of the pool's, so that the number counts them all.
pub(crate) fn thread_pool(threads: Option<NonZeroU16>) -> anyhow::Result<rayon::ThreadPool> {
    let threads = Threads { threads }.count();
    Ok(rayon::ThreadPoolBuilder::new().num_threads(threads).use_current_thread().build()?)
}

#[derive(Args)]
pub(crate) struct Outputs {
    /// Write JSON to this file; with -, to standard output instead of the text
    #[arg(long, value_name = "FILE")]
    pub(crate) json: Option<PathBuf>,
    /// Write CSV to this file; with -, to standard output instead of the text
    #[arg(long, value_name = "FILE")]
    pub(crate) csv: Option<PathBuf>,
}

#[derive(Args)]
pub(crate) struct RunArgs {
    #[command(flatten)]
    pub(crate) input: InputArgs,
    /// Override one config value, such as l2.size=12MiB; repeatable
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// What L2 holds when each kernel starts; short for --set launch.start=...
    #[arg(long, value_parser = ["cold", "warm"])]
    start: Option<String>,
    /// What keeps dependent instructions apart [default: the input's control bits, or else inferred ones]
    #[arg(long, value_enum)]
    pub(crate) dependences: Option<DependenceMode>,
    /// Simulate a part of each big launch and estimate the rest; implies --no-results
    #[arg(long)]
    pub(crate) sample: bool,
    /// Compute only what timing needs; buffers are neither saved nor checked
    #[arg(long)]
    pub(crate) no_results: bool,
    #[command(flatten)]
    pub(crate) outputs: Outputs,
    /// Exchange messages between components at least every N cycles; never changes a result
    #[arg(long, value_name = "N", help_heading = "Checking the model")]
    pub(crate) window: Option<NonZeroU32>,
    /// Simulate idle cycles too; never changes a result
    #[arg(long, help_heading = "Checking the model")]
    pub(crate) no_sleep: bool,
}

impl RunArgs {
    /// All that the options say about the config.
    pub(crate) fn overrides(&self) -> Vec<String> {
        let start = self.start.iter().map(|start| format!("launch.start={start}"));
        let dependences = self.dependences.map(|mode| match mode {
            DependenceMode::Scoreboard => "sm.dependences=scoreboard".into(),
            _ => "sm.dependences=control-bits".into(),
        });
        self.set.iter().cloned().chain(start).chain(dependences).collect()
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum DependenceMode {
    /// The input's own control bits; an input without them is refused
    ControlBits,
    /// Control bits worked out from registers and control flow
    Inferred,
    /// A hardware scoreboard instead of control bits
    Scoreboard,
}

#[derive(Args)]
pub(crate) struct InspectArgs {
    #[command(flatten)]
    pub(crate) input: InputArgs,
    /// Also print each kernel's instructions with their control bits
    #[arg(long)]
    pub(crate) listing: bool,
    #[command(flatten)]
    pub(crate) outputs: Outputs,
}

#[derive(Args)]
pub(crate) struct ConvertArgs {
    #[command(flatten)]
    pub(crate) input: InputArgs,
    /// A .cwt file, or a new or empty folder
    pub(crate) output: PathBuf,
    /// The format to write [default: cwt for a .cwt file, accelsim for a folder]
    #[arg(long, value_enum)]
    pub(crate) to: Option<TraceFormat>,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum TraceFormat {
    /// One compressed file that keeps control bits
    Cwt,
    /// Accel-Sim's text files with their kernel list
    Accelsim,
}

#[derive(Args)]
pub(crate) struct ValidateArgs {
    /// Replay whole launches, whose Nsight Compute reports lie under this folder, instead of the microbenchmarks
    #[arg(long, value_name = "DIR")]
    pub(crate) corpus: Option<PathBuf>,
    /// First download the reports that the corpus lacks, from GitHub or from this mirror of it
    #[arg(long, value_name = "MIRROR", requires = "corpus", require_equals = true)]
    pub(crate) download: Option<Option<String>>,
    /// The list of launches with their arguments [default: the built-in one]
    #[arg(long, value_name = "MANIFEST", requires = "corpus")]
    pub(crate) cases: Option<PathBuf>,
    /// Only these cases: ids, their beginnings up to a slash, or patterns
    #[arg(long, value_name = "ID,...", value_delimiter = ',')]
    pub(crate) only: Vec<String>,
    /// Simulate no time, and compare instruction, sector and wavefront counts instead
    #[arg(long, requires = "corpus")]
    pub(crate) counts: bool,
    /// Simulate a part of each big launch and estimate the rest
    #[arg(long, conflicts_with = "counts")]
    pub(crate) sample: bool,
    /// Simulate these launches in full even so: ids or patterns
    #[arg(long, value_name = "ID,...", value_delimiter = ',', requires = "sample")]
    pub(crate) full: Vec<String>,
    /// Run nothing, and write each case to this folder as ID.toml and ID.gpu.toml, for `run`
    #[arg(long, value_name = "DIR", requires = "corpus", conflicts_with_all = ["counts", "sample", "limit", "set", "json", "csv", "html", "svg"])]
    pub(crate) export: Option<PathBuf>,
    /// Skip a launch once it takes more warp instructions than this [default: one billion]
    #[arg(long, value_name = "N")]
    pub(crate) limit: Option<u64>,
    /// Override one value of every case's config; repeatable
    #[arg(long, value_name = "KEY=VALUE")]
    pub(crate) set: Vec<String>,
    /// Replace the compiler's control bits by inferred ones
    #[arg(long, requires = "corpus")]
    pub(crate) infer: bool,
    #[command(flatten)]
    pub(crate) threads: Threads,
    #[command(flatten)]
    pub(crate) outputs: Outputs,
    /// Write the report as one HTML page, with figures
    #[arg(long, value_name = "FILE")]
    pub(crate) html: Option<PathBuf>,
    /// Write its plot of simulated against measured figures
    #[arg(long, value_name = "FILE", conflicts_with = "counts")]
    pub(crate) svg: Option<PathBuf>,
}

#[derive(Args)]
pub(crate) struct SweepArgs {
    /// A sweep file (.toml)
    pub(crate) file: PathBuf,
    /// The folder of the results; those that it has already are not made again
    #[arg(long, value_name = "DIR", required_unless_present = "dry_run")]
    pub(crate) out: Option<PathBuf>,
    /// Check and list the points, and run nothing
    #[arg(long)]
    pub(crate) dry_run: bool,
    /// Simulations at once [default: all cores, or as many as Slurm allows]
    #[arg(long, short, alias = "threads", value_name = "N")]
    pub(crate) jobs: Option<NonZeroU16>,
    #[command(flatten)]
    pub(crate) slurm: SlurmArgs,
}

#[derive(Args)]
#[command(next_help_heading = "Slurm")]
pub(crate) struct SlurmArgs {
    /// Run it as a job array with a merge job; DIR must be on a shared file system
    #[arg(long)]
    pub(crate) slurm: bool,
    /// Return once the jobs are submitted
    #[arg(long, requires = "slurm")]
    pub(crate) no_wait: bool,
    /// The jobs' partition
    #[arg(long, value_name = "NAME", requires = "slurm")]
    pub(crate) partition: Option<String>,
    /// The account to charge
    #[arg(long, value_name = "NAME", requires = "slurm")]
    pub(crate) account: Option<String>,
    /// Each task's time limit, as sbatch takes it
    #[arg(long, requires = "slurm")]
    pub(crate) time: Option<String>,
    /// Each task's memory, as sbatch takes it
    #[arg(long, alias = "memory", value_name = "SIZE", requires = "slurm")]
    pub(crate) mem: Option<String>,
}

#[derive(Args)]
pub(crate) struct SweepJobArgs {
    pub(crate) folder: PathBuf,
    #[arg(long)]
    pub(crate) task: Option<usize>,
}

#[derive(Args)]
pub(crate) struct ImportArgs {
    /// An Nsight Compute report (.ncu-rep)
    pub(crate) report: PathBuf,
    /// Write the config to this file
    #[arg(long, value_name = "FILE", default_value = "-")]
    pub(crate) out: PathBuf,
}

#[derive(Args)]
pub(crate) struct ExamplesArgs {
    /// The example whose launch file to print
    pub(crate) name: Option<String>,
    #[command(flatten)]
    pub(crate) outputs: Outputs,
}

#[derive(Args)]
pub(crate) struct ShowArgs {
    /// A preset or a config file
    #[arg(value_name = "NAME|FILE")]
    pub(crate) gpu: String,
    /// Override one config value; repeatable
    #[arg(long, value_name = "KEY=VALUE")]
    pub(crate) set: Vec<String>,
    #[command(flatten)]
    pub(crate) outputs: Outputs,
}
