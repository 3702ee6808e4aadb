//! `--resume`: the finished launches of a run, and the GPU as they left it, in a file.

use std::path::{Path, PathBuf};
use std::time::Instant;
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use cyclewarp_sim::Checkpoint;
use serde::{Deserialize, Serialize};

use super::Simulator;
use crate::args::{ExplainArgs, RunArgs};
use crate::fingerprint::Fingerprint;
use crate::input::Opened;
use crate::output::write_to;
use crate::report::KernelRun;

/// A run simulates for this many times as long as it spends on checkpoints.
const WORK_PER_SAVE: u32 = 10;

#[derive(Serialize, Deserialize)]
struct Stored<Kernels> {
    key: String,
    config_hash: String,
    kernels: Kernels,
    warnings: Vec<String>,
    copies: usize,
    gpu: Checkpoint,
}

/// What the checkpoints of all versions have.
#[derive(Deserialize)]
struct Head {
    key: String,
}

pub(super) struct Checkpoints {
    path: PathBuf,
    /// The hash of this executable, the input and the options.
    key: String,
    found: Option<Stored<Vec<KernelRun>>>,
    due: Instant,
}

impl Checkpoints {
    pub(super) fn open(path: &Path, args: &RunArgs, input: &Opened<'_>) -> Result<Self> {
        let mut key = Fingerprint::of_executable()?;
        key.add_workload(&args.input.input, &input.workload)?;
        args.input.sass.iter().try_for_each(|path| key.add_file(path))?;
        let ExplainArgs { explain, pipeview, sm, cycles, critical_path, .. } = &args.explain;
        let (model, numbers) = (&args.model, &input.numbers);
        let options = (
            model.dependences,
            model.sample,
            model.overlap,
            model.max_cycles,
            explain,
            pipeview,
            sm,
            cycles,
            critical_path,
        );
        key.add(format!("{numbers:?} {options:?}"));
        let mut own =
            Self { path: path.into(), key: key.finish(), found: None, due: Instant::now() };
        ensure!(
            path.is_file() || !path.exists() && path != Path::new("-"),
            "--resume needs a plain file"
        );
        match fs::read(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            bytes => {
                let bytes = bytes.with_context(|| format!("cannot read {}", path.display()))?;
                let is_no_checkpoint =
                    || format!("{} is not a checkpoint; name another file", path.display());
                let head: Head =
                    serde_json::from_slice(&bytes).ok().with_context(is_no_checkpoint)?;
                ensure!(
                    head.key == own.key,
                    own.foreign("input, other options or another build of cyclewarp")
                );
                let found = serde_json::from_slice(&bytes).ok();
                let found =
                    found.filter(|found: &Stored<Vec<_>>| found.kernels.len() < numbers.len());
                own.found = Some(found.with_context(is_no_checkpoint)?);
            }
        }
        Ok(own)
    }

    fn foreign(&self, what: &str) -> String {
        format!(
            "{} is from a run with another {what}; delete it to start afresh",
            self.path.display()
        )
    }

    /// How many the file has.
    pub(super) fn launches(&self) -> usize {
        self.found.as_ref().map_or(0, |found| found.kernels.len())
    }

    pub(super) fn restore(&mut self, simulator: &mut Simulator) -> Result<()> {
        let Some(found) = self.found.take() else { return Ok(()) };
        let gpu = simulator
            .gpu
            .restored(&found.gpu)
            .filter(|_| found.config_hash == simulator.report.config.hash());
        (simulator.gpu, simulator.copies) =
            (gpu.with_context(|| self.foreign("config"))?, found.copies);
        tracing::info!("going on after {} finished launches", found.kernels.len());
        simulator.report.warnings = found.warnings;
        found.kernels.into_iter().for_each(|kernel| simulator.report.add(kernel));
        Ok(())
    }

    pub(super) fn keep(&mut self, simulator: &Simulator) -> Result<()> {
        let (report, started) = (&simulator.report, Instant::now());
        if started < self.due
            || !simulator.is_idle()
            || report.is_cut_short
            || report.kernels.len() == report.launches
        {
            return Ok(());
        }
        let stored = Stored {
            key: self.key.clone(),
            config_hash: report.config.hash().into(),
            kernels: &report.kernels,
            warnings: report.warnings.clone(),
            copies: simulator.copies,
            gpu: simulator.gpu.checkpoint(),
        };
        write_to(&self.path, &serde_json::to_vec(&stored)?)?;
        self.due = Instant::now() + WORK_PER_SAVE * started.elapsed();
        Ok(())
    }

    pub(super) fn remove(self) -> Result<()> {
        match fs::remove_file(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            outcome => outcome.with_context(|| format!("cannot remove {}", self.path.display())),
        }
    }
}
