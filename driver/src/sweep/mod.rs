//! Many configs over many inputs. `docs/sweeps.md` has the file's keys and the folder's layout.

mod figures;
mod file;
mod folder;
mod inputs;
mod ledger;
mod noise;
mod options;
mod outcome;
mod page;
mod plan;
mod range;
mod ratios;
mod recording;
mod results;
mod rows;
mod section;
mod slurm;
mod space;
mod summary;
mod work;

use std::path::{Path, PathBuf};

use crate::error::Error;
use crate::host::Host;
use file::SweepFile;
use folder::Folder;
use ledger::Ledger;
use plan::Plan;
use results::Results;

pub use results::Conclusion;
pub use slurm::{Slurm, run_slurm_job};

/// A sweep file whose points and inputs have been checked.
pub struct Sweep(Plan);

impl Sweep {
    /// Reads a sweep file, and every config and input that it leads to.
    pub fn open(path: &Path) -> Result<Self, Error> {
        Ok(Self(Plan::new(&SweepFile::open(path)?)?))
    }

    /// Every file that it reads.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.0.files()
    }

    /// The files of its results in a folder.
    pub fn results_in(&self, folder: &Path) -> Vec<PathBuf> {
        rows::files(&self.0).iter().map(|name| folder.join(name)).collect()
    }

    /// Its points, as a table.
    pub fn listing(&self) -> String {
        self.0.listing()
    }

    /// Makes the results that the folder lacks, here or under Slurm, and writes the files of all.
    /// None if Slurm's jobs are still at work.
    pub fn run(
        self,
        out: &Path,
        slurm: Option<&Slurm>,
        host: &Host,
    ) -> Result<Option<Conclusion>, Error> {
        let (Self(mut plan), ledger) = (self, Ledger::read(out));
        ledger.refuse_foreign_files(&rows::files(&plan))?;
        let folder = Folder::new(out)?;
        ledger.store_if_new()?;
        let lock = folder.claim()?;
        slurm::refuse_queued_jobs(&folder, slurm.is_some())?;
        let missing = plan.missing(&folder);
        tracing::info!("{} of {} simulations are still to do", missing.len(), plan.jobs().count());
        let damaged = missing.iter().filter(|&&job| folder.is_damaged(&plan.key(job))).count();
        if damaged > 0 {
            tracing::warn!("{damaged} of them have a stored result that is damaged");
        }
        plan.record(&missing, &folder, host);
        let missing = plan.missing(&folder);
        host.go_on()?;

        if let Some(slurm) = slurm.filter(|_| !missing.is_empty()) {
            let is_merged = slurm::submit(slurm, &plan, missing, &folder, lock)?;
            return Ok(is_merged.then(|| Results::load(&plan, &folder).conclusion()));
        }
        let worked = work::simulate(&plan, &missing, &folder, host);
        let results = Results::load(&plan, &folder);
        worked.and(rows::save(&results))?;
        host.go_on()?;
        Ok(Some(results.conclusion()))
    }
}
