//! `sweep`, and the jobs that it gives to Slurm.

use std::num::NonZeroU16;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use cyclewarp_driver::{Conclusion, Sweep, run_slurm_job};

use crate::args::{SweepArgs, SweepJobArgs};
use crate::host::{self, thread_pool};
use crate::output::{check_outputs, refuse_inputs, write_to};

const WARNINGS_SHOWN: usize = 20;
const FAILURES_SHOWN: usize = 5;

pub(crate) fn sweep(args: &SweepArgs, quiet: bool) -> Result<()> {
    let slurm = args.slurm();
    let pool = thread_pool(args.jobs.filter(|_| slurm.is_none()))?;
    let sweep = pool.install(|| Sweep::open(&args.file))?;
    check_outputs(&[], sweep.files())?;
    let Some(out) = args.out.as_ref().filter(|_| !args.dry_run) else {
        return write_to("-".as_ref(), sweep.listing().as_bytes());
    };
    refuse_inputs(
        &Vec::from_iter(sweep.results_in(out).iter().map(PathBuf::as_path)),
        sweep.files(),
    )?;
    let host = host::terminal(quiet);
    host::stop_on_signals(&host)?;
    pool.install(|| sweep.run(out, slurm.as_ref(), &host))?.map_or(Ok(()), conclude)
}

/// Prints the best points, and fails if any simulation did.
fn conclude(Conclusion { text, warnings, failures, simulations, .. }: Conclusion) -> Result<()> {
    write_to("-".as_ref(), text.as_bytes())?;
    warnings.iter().take(WARNINGS_SHOWN).for_each(|warning| tracing::warn!("{warning}"));
    if let Some(more @ 1..) = warnings.len().checked_sub(WARNINGS_SHOWN) {
        tracing::warn!("results.json has {more} more warnings");
    }
    failures.iter().take(FAILURES_SHOWN).for_each(|failure| tracing::warn!("{failure}"));
    ensure!(
        failures.is_empty(),
        "{} of {simulations} simulations have no result; results.csv has the reasons",
        failures.len()
    );
    Ok(())
}

pub(crate) fn job(SweepJobArgs { folder, task }: &SweepJobArgs) -> Result<()> {
    let host = host::terminal(true);
    host::stop_on_signals(&host)?;
    Ok(thread_pool(Some(NonZeroU16::MIN))?.install(|| run_slurm_job(folder, *task, &host))?)
}
