//! `sweep`: many configs over many inputs. `docs/sweeps.md` has the file's keys and the folder's layout.

mod file;
mod folder;
mod page;
mod plan;
mod range;
mod results;
mod slurm;
mod space;
mod speed_up;
mod work;

use std::sync::atomic::Ordering;

use anyhow::{Result, ensure};

use crate::Interrupted;
use crate::args::{SweepArgs, thread_pool};
use crate::input::stop_on_signals;
use crate::output::write_to;
use file::SweepFile;
use folder::Folder;
use plan::Plan;
use results::Results;
pub(crate) use slurm::job;

pub(crate) fn sweep(args: &SweepArgs, quiet: bool) -> Result<()> {
    let pool = thread_pool(args.jobs.filter(|_| !args.slurm.slurm))?;
    let mut plan = pool.install(|| Plan::new(&SweepFile::open(&args.file)?))?;
    let Some(out) = args.out.as_ref().filter(|_| !args.dry_run) else {
        return write_to("-".as_ref(), plan.listing().as_bytes());
    };
    let folder = Folder::new(out)?;
    let lock = folder.claim()?;
    let stop = stop_on_signals()?;
    let missing = plan.missing(&folder);
    tracing::info!("{} of {} simulations are still to do", missing.len(), plan.jobs().count());
    pool.install(|| work::record(&mut plan, &missing, &folder, &stop));
    let missing = plan.missing(&folder);
    ensure!(!stop.load(Ordering::Relaxed), Interrupted);

    if args.slurm.slurm && !missing.is_empty() {
        let merged = slurm::submit(args, &plan, missing, &folder, lock)?;
        return if merged { Results::load(&plan, &folder).conclude(&folder) } else { Ok(()) };
    }
    let worked = pool.install(|| work::simulate(&plan, &missing, &folder, &stop, quiet));
    let results = Results::load(&plan, &folder);
    worked.and(results.save(&folder))?;
    ensure!(!stop.load(Ordering::Relaxed), Interrupted);
    results.conclude(&folder)
}
