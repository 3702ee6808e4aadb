//! The hash of all that a stored result depends on, so that a changed input or model never finds an old one.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use cyclewarp_files::Stamp;
use cyclewarp_launch::Workload;
use indexmap::IndexMap;
use sha2::{Digest, Sha256};

use super::executable::own_executable;

/// The hex digits of a finished fingerprint.
pub(crate) const KEY_DIGITS: usize = 24;

/// Each part is hashed with its length, so that no two lists of parts run together alike.
#[derive(Clone, Default)]
pub(crate) struct Fingerprint(Sha256);

impl Fingerprint {
    pub(crate) fn add(&mut self, part: impl AsRef<[u8]>) {
        let part = part.as_ref();
        self.0.update((part.len() as u64).to_le_bytes());
        self.0.update(part);
    }

    pub(crate) fn add_executable(&mut self) -> Result<()> {
        self.add_contents(&own_executable()?)
    }

    /// Without reading it, so a copy of the executable is another one.
    pub(crate) fn add_stamp_of_executable(&mut self) -> Result<()> {
        self.add(format!(
            "{:?}",
            Stamp::of(&own_executable()?).context("this program has no file")?
        ));
        Ok(())
    }

    pub(crate) fn add_contents(&mut self, path: &Path) -> Result<()> {
        let mut contents = Sha256::new();
        File::open(path)
            .and_then(|mut file| io::copy(&mut file, &mut contents))
            .with_context(|| format!("cannot read {}", path.display()))?;
        self.add(contents.finalize());
        Ok(())
    }

    /// What an input is besides its files: the example that it names, its settings, and its code as
    /// NVIDIA's tools have compiled it.
    pub(crate) fn add_workload(&mut self, name: &Path, workload: &Workload) {
        self.add(
            name.to_str().filter(|name| cyclewarp_launch::is_built_in(name)).unwrap_or_default(),
        );
        self.add(workload.variables().collect::<Vec<_>>().join(","));
        workload.listings().for_each(|listing| self.add(listing));
    }

    pub(crate) fn finish(self) -> String {
        format!("{:x}", self.0.finalize())[..KEY_DIGITS].into()
    }
}

/// The files of an input, each once, as they were at one moment.
#[derive(Clone, Default)]
pub(crate) struct InputFiles(IndexMap<PathBuf, Stamp>);

impl InputFiles {
    /// Names of no file, such as an example's, are left out.
    pub(crate) fn now<'a>(paths: impl IntoIterator<Item = &'a Path>) -> Self {
        let files = paths.into_iter().filter(|path| !path.is_dir());
        Self(files.filter_map(|path| Some((path.into(), Stamp::of(path)?))).collect())
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.0.keys().map(PathBuf::as_path)
    }

    /// One that has been written, replaced or removed since that moment.
    pub(crate) fn changed(&self) -> Option<&Path> {
        let has_changed =
            |&(path, stamp): &(&PathBuf, &Stamp)| Stamp::of(path).as_ref() != Some(stamp);
        self.0.iter().find(has_changed).map(|(path, _)| path.as_path())
    }

    /// One that was written between `start` and that moment.
    pub(crate) fn changed_after(&self, start: SystemTime) -> Option<&Path> {
        self.0.iter().find(|(_, stamp)| stamp.is_from_after(start)).map(|(path, _)| path.as_path())
    }

    /// Adds their names and contents. Their folders do not count, so an input can be moved.
    pub(crate) fn add_to(&self, key: &mut Fingerprint) -> Result<()> {
        self.add_within(u64::MAX, key)
    }

    /// The same, but reads no more than so many bytes. A file beyond them counts by its size and
    /// its times of change, so that a copy of it is another file.
    pub(crate) fn add_within(&self, mut bytes_left: u64, key: &mut Fingerprint) -> Result<()> {
        for (path, stamp) in &self.0 {
            ensure!(
                path.is_file(),
                "{} is a pipe or a device, which cannot be read twice; save it as a file",
                path.display()
            );
            key.add(path.file_name().unwrap_or_default().as_encoded_bytes());
            if stamp.bytes() <= bytes_left {
                bytes_left -= stamp.bytes();
                key.add_contents(path)?;
            } else {
                key.add(format!("{stamp:?}"));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_too_big_to_read_still_changes_the_key_when_it_changes() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("trace");
        let key = || {
            let mut key = Fingerprint::default();
            InputFiles::now([&*path]).add_within(3, &mut key).unwrap();
            key.finish()
        };
        std::fs::write(&path, "long").unwrap();
        File::options()
            .write(true)
            .open(&path)
            .unwrap()
            .set_modified(SystemTime::UNIX_EPOCH)
            .unwrap();
        let files = InputFiles::now([&*path]);
        let before = key();
        assert_eq!((key(), files.changed()), (before.clone(), None));
        std::fs::write(&path, "song").unwrap();
        assert!(key() != before && files.changed().is_some());
    }
}
