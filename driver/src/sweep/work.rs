//! Simulates the jobs, on the threads of the current pool.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;

use anyhow::{Result, anyhow, ensure};
use cyclewarp_launch::Workload;
use rayon::prelude::*;

use super::folder::{Folder, Notes};
use super::outcome::Outcome;
use super::plan::{Job, Plan};
use crate::host::Host;
use crate::input::{Input, Original};
use crate::request::{Buffers, Request};
use crate::run::Run;

/// Stores an outcome for each job. Only one that cannot be stored ends the others.
pub(super) fn simulate(plan: &Plan, jobs: &[Job], folder: &Folder, host: &Host) -> Result<()> {
    let meter = Mutex::new(host.watcher.begin("simulation", jobs.len()));
    let host = &Host { is_parallel: false, ..host.unwatched() };
    jobs.iter().par_bridge().try_for_each(|&job| {
        let ran = catch_unwind(AssertUnwindSafe(|| run(plan, job, folder, host)));
        let outcome =
            match ran.unwrap_or_else(|_| Err(anyhow!("cyclewarp has a bug, and panicked"))) {
                Ok(outcome) => outcome,
                Err(_) if host.is_stopped() => return Ok(()),
                Err(error) => Outcome::of_error(&error.into()),
            };
        let point = || plan.describe(job);
        meter.lock().expect("no holder panics").one_more(&point);
        folder.store(&plan.key(job), &outcome)
    })
}

fn run(plan: &Plan, job: Job, folder: &Folder, host: &Host) -> Result<Outcome> {
    host.go_on()?;
    let point = &plan.points[job.point];
    let config = plan.space.config(&point.place, job.repeat)?;
    ensure!(
        config.hash() == plan.config_hash(job),
        "{} has changed since the sweep began",
        config.name()
    );
    let recording = &plan.recordings[plan.recording_of(job)];
    let path = folder.recording(&recording.key);
    let Notes { warnings, likenesses, follows_time } = folder.recording_notes(&recording.key);
    let workload = if follows_time { recording.original()? } else { Workload::open(&path, None)? };
    // The recording has checked the buffers.
    let request = Request { buffers: Buffers::Skip, ..plan.options.request(&path)? };
    let original = Original {
        name: plan.inputs[job.input].as_str().into(),
        is_executed: recording.gpu.is_some(),
        likenesses,
    };
    let input = Input::of(workload, Some(config), &request, host)?.standing_for(original, warnings);
    Ok(Outcome::of(&Run::new(&input).complete()?)?)
}
