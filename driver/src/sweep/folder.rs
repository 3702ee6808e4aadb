//! A sweep's folder. A file appears there only when it is whole, so a sweep can be killed at any time.
//! It can be a folder with files of the user's: what the sweep stores is named after a hash.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use cyclewarp_files::{clear_leftovers, create_folder, folder_of};
use cyclewarp_sim::Likeness;
use serde::{Deserialize, Serialize};

use super::outcome::Outcome;
use crate::store::{Fingerprint, Seal, read_sealed};
use crate::warning::Warning;

const POINTS: &str = "points";
const RECORDINGS: &str = "recordings";
const LOCK: &str = "lock";

/// What is kept beside a recording.
#[derive(Serialize, Deserialize)]
struct RecordingSeal {
    hash: String,
    notes: Notes,
}

/// What an input showed, and its recording no longer does.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Notes {
    pub(super) warnings: Vec<Warning>,
    pub(super) likenesses: Vec<Option<Likeness>>,
    /// Timing steers a launch, so each point must execute the input itself.
    #[serde(default)]
    pub(super) follows_time: bool,
}

pub(super) struct Folder(PathBuf);

/// The system gives it up when the process ends, however that happens.
pub(super) struct Lock(#[expect(dead_code, reason = "it is held for its lock")] File);

impl Folder {
    pub(super) fn new(path: &Path) -> Result<Self> {
        let create = || {
            [POINTS, RECORDINGS].iter().try_for_each(|name| create_folder(&path.join(name)))?;
            path.canonicalize().map(Self)
        };
        create().with_context(|| format!("cannot write to the folder {}", path.display()))
    }

    /// Whether a sweep has worked in this folder before.
    pub(super) fn was_used(path: &Path) -> bool {
        path.join(LOCK).is_file()
            && [POINTS, RECORDINGS].iter().all(|name| path.join(name).is_dir())
    }

    pub(super) fn path(&self) -> &Path {
        &self.0
    }

    /// Takes the folder for this process alone, and removes what a killed one left.
    pub(super) fn claim(&self) -> Result<Lock> {
        let file = self.lock_file()?;
        // Some cluster file systems have no locks. Two sweeps then only repeat each other's work.
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            bail!(
                "another sweep is using {}; wait for it to end, or choose another folder",
                self.0.display()
            );
        }
        clear_leftovers(&self.0);
        clear_leftovers(&self.0.join(RECORDINGS));
        for input in fs::read_dir(self.0.join(POINTS)).into_iter().flatten().flatten() {
            clear_leftovers(&input.path());
        }
        Ok(Lock(file))
    }

    /// For Slurm's jobs, which work side by side. It waits for a sweep that has claimed the folder.
    pub(super) fn share(&self) -> Result<Lock> {
        let file = self.lock_file()?;
        file.lock_shared().ok();
        Ok(Lock(file))
    }

    /// Nothing is ever written to it.
    fn lock_file(&self) -> Result<File> {
        let path = self.0.join(LOCK);
        let file = File::options().read(true).append(true).create(true).open(&path);
        file.with_context(|| format!("cannot write {}", path.display()))
    }

    pub(super) fn recording(&self, key: &str) -> PathBuf {
        self.0.join(format!("{RECORDINGS}/{key}.cwt"))
    }

    /// Whether it is there, and is to the byte what [`seal_recording`](Self::seal_recording) saw.
    pub(super) fn has_recording(&self, key: &str) -> bool {
        let sealed: Option<RecordingSeal> = read_sealed(&self.recording_seal(key), key);
        sealed.is_some_and(|sealed| self.recording_hash(key).is_ok_and(|hash| hash == sealed.hash))
    }

    pub(super) fn seal_recording(&self, key: &str, notes: Notes) -> Result<()> {
        let contents = RecordingSeal { hash: self.recording_hash(key)?, notes };
        write(&self.recording_seal(key), key, &contents)
    }

    pub(super) fn recording_notes(&self, key: &str) -> Notes {
        let sealed: Option<RecordingSeal> = read_sealed(&self.recording_seal(key), key);
        sealed.map(|sealed| sealed.notes).unwrap_or_default()
    }

    fn recording_seal(&self, key: &str) -> PathBuf {
        self.recording(key).with_extension("checksum")
    }

    fn recording_hash(&self, key: &str) -> Result<String> {
        let mut hash = Fingerprint::default();
        hash.add_contents(&self.recording(key))?;
        Ok(hash.finish())
    }

    fn point(&self, key: &str) -> PathBuf {
        self.0.join(format!("{POINTS}/{key}.json"))
    }

    /// None if there is none, or it is damaged.
    pub(super) fn load(&self, key: &str) -> Option<Outcome> {
        read_sealed(&self.point(key), key)
    }

    pub(super) fn is_missing(&self, key: &str) -> bool {
        self.load(key).is_none_or(|outcome| outcome.summary.may_pass_next_time)
    }

    pub(super) fn is_damaged(&self, key: &str) -> bool {
        self.point(key).is_file() && self.load(key).is_none()
    }

    pub(super) fn store(&self, key: &str, outcome: &Outcome) -> Result<()> {
        write(&self.point(key), key, outcome)
    }
}

/// Seals the contents under a key.
pub(super) fn write(path: &Path, key: &str, contents: &impl Serialize) -> Result<()> {
    let written =
        create_folder(folder_of(path)).and_then(|()| Seal::new(key, contents)?.write(path));
    written.with_context(|| cannot_write(path))
}

pub(super) fn cannot_write(path: &Path) -> String {
    format!("cannot write {}; run the sweep again once that is mended", path.display())
}
