//! `DIR/slurm-N`, the working folder of one submission's jobs.
//!
//! The jobs get a copy of the plan and of this executable, so that editing and rebuilding cannot
//! disturb them. Their script is fixed: no name or path is ever part of a shell's text.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::commands::is_any_queued;
use crate::store::{PythonModule, own_executable};
use crate::sweep::folder::{Folder, write};

const SCRIPT: &str = "#!/bin/sh\nexec ./cyclewarp sweep-job \"$1\" ${SLURM_ARRAY_TASK_ID:+--task \"$SLURM_ARRAY_TASK_ID\"}\n";
pub(super) const PLAN: &str = "plan.json";
const EXECUTABLE: &str = "cyclewarp";
/// Under Python, the executable is a script that loads a copy of the module.
const MODULE: &str = "_native.so";
const INTERPRETER: &str = "python";
const LOADER: &str = "#!/bin/sh\nexec ./python -E -c 'import sys, _native; sys.exit(_native.main(sys.argv))' \"$@\"\n";
/// The ids of the jobs, one a line, until they have all ended. The sweep that submits them locks it.
const JOB_IDS: &str = "cyclewarp-job-ids";

pub(super) struct Home {
    path: PathBuf,
    job_ids: File,
}

impl Home {
    /// To be called while the folder is claimed, so that the next sweep finds this one's lock.
    pub(super) fn create(folder: &Folder) -> Result<Self> {
        let create = || {
            let path = create_numbered(folder.path())?;
            let job_ids = File::create_new(path.join(JOB_IDS))?;
            job_ids.lock().ok();
            cyclewarp_files::write(&path.join("job.sh"), SCRIPT.as_bytes())?;
            copy_simulator(&path)?;
            io::Result::Ok(Self { path, job_ids })
        };
        create().with_context(|| format!("cannot write to the folder {}", folder.path().display()))
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn write_plan(&self, plan: &impl serde::Serialize) -> Result<()> {
        write(&self.path.join(PLAN), PLAN, plan)
    }

    pub(super) fn note_job(&self, id: &str) -> Result<()> {
        let noted = writeln!(&self.job_ids, "{id}").and_then(|()| self.job_ids.sync_all());
        noted.with_context(|| format!("cannot note the Slurm job {id} in {}", self.path.display()))
    }

    /// Removes it if Slurm has taken no job.
    pub(super) fn remove_if_unused(self) {
        if self.job_ids.metadata().is_ok_and(|metadata| metadata.len() == 0) {
            _ = fs::remove_dir_all(self.path);
        }
    }
}

fn copy_simulator(home: &Path) -> io::Result<()> {
    #[cfg(unix)]
    if let Some(python) = PythonModule::declared() {
        use std::os::unix::fs::{OpenOptionsExt, symlink};
        fs::copy(&python.module, home.join(MODULE))?;
        symlink(&python.interpreter, home.join(INTERPRETER))?;
        let mut loader =
            File::options().write(true).create_new(true).mode(0o755).open(home.join(EXECUTABLE))?;
        return loader.write_all(LOADER.as_bytes());
    }
    fs::copy(own_executable()?, home.join(EXECUTABLE)).map(drop)
}

fn create_numbered(folder: &Path) -> io::Result<PathBuf> {
    let mut names = (1..).map(|number: u64| folder.join(format!("slurm-{number}")));
    let path = names.find(|path| path.symlink_metadata().is_err()).expect("the numbers do not end");
    fs::create_dir(&path).map(|()| path)
}

/// Removes what only the jobs needed. The logs stay.
pub(super) fn retire(home: &Path) {
    for name in [PLAN, EXECUTABLE, MODULE, INTERPRETER, JOB_IDS] {
        _ = fs::remove_file(home.join(name));
    }
}

/// Fails if the folder has jobs in Slurm's queue, which hold no lock until they run. If Slurm cannot
/// be asked, only a sweep that `submits` is refused.
pub(crate) fn refuse_queued_jobs(folder: &Folder, submits: bool) -> Result<()> {
    let shown = folder.path().display();
    let entries = fs::read_dir(folder.path()).into_iter().flatten().flatten();
    for home in entries.filter(|entry| entry.file_name().to_string_lossy().starts_with("slurm-")) {
        let home = home.path();
        let Ok(file) = File::options().read(true).write(true).open(home.join(JOB_IDS)) else {
            continue;
        };
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            bail!(
                "another sweep is using {shown} through Slurm; wait for it to end, or choose another folder"
            );
        }
        let ids: Vec<_> = io::read_to_string(&file)?.lines().map(String::from).collect();
        let list = ids.join(" ");
        match if ids.is_empty() { Ok(false) } else { is_any_queued(&ids) } {
            Ok(false) => retire(&home),
            Ok(true) => bail!(
                "an earlier sweep still has jobs for {shown} in Slurm's queue; wait for them, or end them with `scancel {list}`"
            ),
            Err(error) if submits => bail!(
                "cannot tell whether an earlier sweep's jobs {list} are still queued ({error:#}); if they have ended, delete {}",
                home.display()
            ),
            Err(_) => {}
        }
    }
    Ok(())
}
