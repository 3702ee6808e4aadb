//! A sweep's folder. A file appears there only when it is whole, so a sweep can be killed at any time.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// What one input gave on one point.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Outcome {
    /// Those that finished, as in the JSON of `run`.
    pub(super) kernels: Vec<Value>,
    pub(super) error: Option<String>,
    /// Whether the error may have been the host's, such as a file that could not be read.
    pub(super) may_pass_next_time: bool,
    pub(super) seconds: f64,
}

pub(super) struct Folder(PathBuf);

/// The system gives it up when the process ends, however that happens.
pub(super) struct Lock(#[expect(dead_code, reason = "it is held for its lock")] File);

impl Folder {
    pub(super) fn new(path: &Path) -> Result<Self> {
        let create = || {
            ["points", "recordings", "partial"]
                .iter()
                .try_for_each(|name| fs::create_dir_all(path.join(name)))?;
            path.canonicalize().map(Self)
        };
        create().with_context(|| format!("cannot write to the folder {}", path.display()))
    }

    pub(super) fn path(&self) -> &Path {
        &self.0
    }

    /// Where files are until they are whole.
    pub(super) fn partial(&self) -> PathBuf {
        self.0.join("partial")
    }

    pub(super) fn recording(&self, key: &str) -> PathBuf {
        self.0.join(format!("recordings/{key}.cwt"))
    }

    /// Takes the folder for this process alone, and removes what a killed one left.
    pub(super) fn claim(&self) -> Result<Lock> {
        let file = self.lock_file()?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => {
                bail!(
                    "another sweep is using {}; wait for it to end, or choose another folder",
                    self.0.display()
                )
            }
            // Some cluster file systems have no locks. Two sweeps then only repeat each other's work.
            Err(TryLockError::Error(_)) => {}
            Ok(()) => {
                fs::remove_dir_all(self.partial())?;
                fs::create_dir(self.partial())?;
            }
        }
        Ok(Lock(file))
    }

    /// For Slurm's jobs, which work side by side. It waits for a sweep that has claimed the folder.
    pub(super) fn share(&self) -> Result<Lock> {
        let file = self.lock_file()?;
        file.lock_shared().ok();
        Ok(Lock(file))
    }

    fn lock_file(&self) -> Result<File> {
        let path = self.0.join("lock");
        let file = File::options().read(true).append(true).create(true).open(&path);
        file.with_context(|| format!("cannot write {}", path.display()))
    }

    /// None if there is none, or it is damaged.
    pub(super) fn load(&self, key: &str) -> Option<Outcome> {
        serde_json::from_slice(&fs::read(self.0.join(format!("points/{key}.json"))).ok()?).ok()
    }

    pub(super) fn is_missing(&self, key: &str) -> bool {
        self.load(key).is_none_or(|outcome| outcome.may_pass_next_time)
    }

    pub(super) fn store(&self, key: &str, outcome: &Outcome) -> Result<()> {
        self.write(&format!("points/{key}.json"), &serde_json::to_vec(outcome)?)
    }

    pub(super) fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let path = self.0.join(name);
        let write = || {
            let mut file =
                tempfile::Builder::new().make_in(self.partial(), |path| File::create_new(path))?;
            file.write_all(bytes)?;
            fs::create_dir_all(path.parent().expect("it is in the folder"))?;
            file.persist(&path).map(drop).map_err(|failure| failure.error)
        };
        write().with_context(|| {
            format!("cannot write {}; run the sweep again once that is mended", path.display())
        })
    }
}
