//! A sweep as a Slurm job array, and a job that merges its results.
//!
//! The jobs get a copy of the plan and of this executable, so that editing and rebuilding cannot
//! disturb them. Their script is fixed: no name or path is ever part of a shell's text.

use std::ffi::OsStr;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::folder::{Folder, Lock};
use super::plan::{Job, Plan};
use super::results::Results;
use super::work;
use crate::args::{SlurmArgs, SweepArgs, SweepJobArgs, thread_pool};
use crate::input::stop_on_signals;

const SCRIPT: &str = "#!/bin/sh\nexec ./cyclewarp sweep-job \"$1\" ${SLURM_ARRAY_TASK_ID:+--task \"$SLURM_ARRAY_TASK_ID\"}\n";

/// Returns whether the results have been merged by now.
pub(super) fn submit(
    args: &SweepArgs,
    plan: &Plan,
    jobs: Vec<Job>,
    folder: &Folder,
    lock: Lock,
) -> Result<bool> {
    let count = jobs.len().min(largest_array()?);
    // Dealing them out mixes long and short ones.
    let tasks: Vec<Vec<_>> =
        (0..count).map(|task| jobs[task..].iter().step_by(count).collect()).collect();
    let home = tempfile::Builder::new().prefix("slurm-").tempdir_in(folder.path())?;
    fs::write(home.path().join("plan.json"), serde_json::to_vec(&(plan, tasks))?)?;
    fs::write(home.path().join("job.sh"), SCRIPT)?;
    fs::copy(std::env::current_exe()?, home.path().join("cyclewarp"))?;
    drop(lock);

    let at_once = args.jobs.map_or(String::new(), |jobs| format!("%{jobs}"));
    let array = format!("--array=0-{}{at_once}", count - 1);
    let array = sbatch(&args.slurm, home.path(), folder, &[&array, "--output=task-%a.log"], true)?;
    let home = home.keep();
    tracing::info!(
        "Slurm job {array} runs {} simulations in {count} tasks; its logs are in {}",
        jobs.len(),
        home.display()
    );
    let after = format!("--dependency=afterany:{array}");
    let wait = (!args.slurm.no_wait).then_some("--wait");
    let flags: Vec<_> = [after.as_str(), "--output=merge.log"].into_iter().chain(wait).collect();
    sbatch(&args.slurm, &home, folder, &flags, false)?;
    Ok(wait.is_some())
}

/// `MaxArraySize`, or the scheduler's `max_array_tasks` if that is less.
fn largest_array() -> Result<usize> {
    let config = output(Command::new("scontrol").args(["show", "config"]))?;
    let limit = |key| {
        let rest = config.split_once(key)?.1.trim_start_matches([' ', '=']);
        rest.split(|c: char| !c.is_ascii_digit()).next()?.parse::<usize>().ok()
    };
    let least = ["MaxArraySize", "max_array_tasks"].into_iter().filter_map(limit).min();
    least
        .filter(|&size| size > 0)
        .context("this Slurm allows no job arrays; run the sweep without --slurm")
}

/// Returns the job's id.
fn sbatch(
    args: &SlurmArgs,
    home: &Path,
    folder: &Folder,
    flags: &[&str],
    is_array: bool,
) -> Result<String> {
    let passed = [
        ("partition", &args.partition),
        ("account", &args.account),
        ("time", &args.time),
        ("mem", &args.mem),
    ];
    let passed = passed
        .into_iter()
        .filter_map(|(name, value)| Some(format!("--{name}={}", value.as_ref()?)));
    let mut command = Command::new("sbatch");
    command.current_dir(home).env_remove("SLURM_ARRAY_TASK_ID");
    command.args([
        "--parsable",
        if is_array { "--job-name=cyclewarp" } else { "--job-name=cyclewarp-merge" },
    ]);
    let id = output(
        command.args(passed).args(flags).args([OsStr::new("job.sh"), folder.path().as_os_str()]),
    )?;
    Ok(id.trim().split(';').next().unwrap_or_default().into())
}

fn output(command: &mut Command) -> Result<String> {
    let name = command.get_program().to_string_lossy().into_owned();
    let output = command.stdin(Stdio::null()).output();
    let output = output.with_context(|| {
        format!("cannot run `{name}`; --slurm needs a host that can submit jobs")
    })?;
    ensure!(
        output.status.success(),
        "`{name}` failed ({}): {}",
        output.status,
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(String::from_utf8_lossy(&output.stdout).into())
}

/// One task of the array or, without a number, the merge. It runs in the folder that has the plan.
pub(crate) fn job(SweepJobArgs { folder, task }: &SweepJobArgs) -> Result<()> {
    let (plan, tasks): (Plan, Vec<Vec<Job>>) =
        serde_json::from_slice(&fs::read("plan.json").context("cannot read plan.json")?)?;
    let folder = Folder::new(folder)?;
    let _lock = folder.share()?;
    let Some(task) = *task else {
        Results::load(&plan, &folder).save(&folder)?;
        // The logs stay.
        return Ok(["plan.json", "cyclewarp"].iter().try_for_each(fs::remove_file)?);
    };
    let mut jobs = tasks.into_iter().nth(task).context("the array has no such task")?;
    jobs.retain(|&job| folder.is_missing(&plan.key(job)));
    let stop = stop_on_signals()?;
    thread_pool(Some(std::num::NonZeroU16::MIN))?
        .install(|| work::simulate(&plan, &jobs, &folder, &stop, true))
}
