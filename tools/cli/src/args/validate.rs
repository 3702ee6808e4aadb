//! The options of `validate` and `measure`.

use std::path::PathBuf;

use clap::Args;

use super::input::Threads;
use super::run::Shorthands;
use crate::output::Outputs;

#[derive(Args)]
#[command(
    after_help = "Examples:\n  cyclewarp validate --only 'gb-latency*'\n  cyclewarp validate --corpus reports --download --sample --html accuracy.html"
)]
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
    /// Compare with this file, which `cyclewarp measure` wrote
    #[arg(
        long,
        value_name = "FILE",
        requires = "gpu",
        group = "of_one_gpu",
        conflicts_with = "corpus"
    )]
    pub(crate) measurements: Option<PathBuf>,
    /// Run whole programs, and compare their kernels with the times in this CSV file
    #[arg(
        long,
        value_name = "TABLE",
        requires = "binaries",
        group = "of_one_gpu",
        conflicts_with = "corpus"
    )]
    pub(crate) programs: Option<PathBuf>,
    /// The folder that holds their executables
    #[arg(long, value_name = "DIR", requires = "programs")]
    pub(crate) binaries: Option<PathBuf>,
    /// End a program after it has run this long, besides the time for simulating [default: 600]
    #[arg(long, value_name = "SECONDS", requires = "programs")]
    pub(crate) timeout: Option<u64>,
    /// The preset or config file to score against the measurements or the table [default for a table: an RTX 3080 at its base clocks]
    #[arg(long, value_name = "NAME|FILE", requires = "of_one_gpu")]
    pub(crate) gpu: Option<String>,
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
    #[arg(long, value_name = "DIR", requires = "corpus", conflicts_with_all = ["counts", "sample", "limit", "set", "start", "dependences", "json", "csv", "html", "svg"])]
    pub(crate) export: Option<PathBuf>,
    /// Skip a launch once it takes more warp instructions than this [default: one billion]
    #[arg(long, value_name = "N")]
    pub(crate) limit: Option<u64>,
    /// Fail if the mean error of all solid cases, or of a generation's, is over this
    #[arg(long, value_name = "PERCENT", value_parser = percent, conflicts_with = "export")]
    pub(crate) max_mean: Option<f64>,
    /// Fail if the error of a solid case is over this
    #[arg(long, value_name = "PERCENT", value_parser = percent, conflicts_with = "export")]
    pub(crate) max_worst: Option<f64>,
    /// Fail if the mean signed error is over this, either way
    #[arg(long, value_name = "PERCENT", value_parser = percent, conflicts_with = "export")]
    pub(crate) max_bias: Option<f64>,
    /// Override one value of every case's config; repeatable
    #[arg(long, value_name = "KEY=VALUE")]
    pub(crate) set: Vec<String>,
    #[command(flatten)]
    pub(crate) shorthands: Shorthands,
    /// Replace the compiler's control bits by inferred ones
    #[arg(long, requires = "corpus", conflicts_with = "dependences")]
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
#[command(
    after_help = "Example:\n  cyclewarp measure --out my-card.csv\n  cyclewarp validate --measurements my-card.csv --gpu rtx-4090"
)]
pub(crate) struct MeasureArgs {
    /// The measurements file to write
    #[arg(long, value_name = "FILE")]
    pub(crate) out: PathBuf,
    /// Only these questions: quantities, such as chase_latency, or patterns
    #[arg(long, value_name = "ID,...", value_delimiter = ',')]
    pub(crate) only: Vec<String>,
}

fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').trim().parse().ok();
    number.filter(|own: &f64| *own >= 0.0 && own.is_finite()).ok_or("expected a number such as 7.5")
}
