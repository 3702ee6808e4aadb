//! The hash of all that a stored result depends on, so that a changed input or model never finds an old one.

use std::fs::File;
use std::io;
use std::path::Path;

use anyhow::{Context, Result};
use cyclewarp_launch::Workload;
use sha2::{Digest, Sha256};

#[derive(Clone)]
pub(crate) struct Fingerprint(Sha256);

impl Fingerprint {
    pub(crate) fn of_executable() -> Result<Self> {
        let mut own = Self(Sha256::new());
        own.add_file(&std::env::current_exe()?)?;
        Ok(own)
    }

    pub(crate) fn add(&mut self, text: String) {
        self.0.update(text);
    }

    pub(crate) fn add_file(&mut self, path: &Path) -> Result<()> {
        let length = File::open(path).and_then(|mut file| io::copy(&mut file, &mut self.0));
        self.0.update(
            length.with_context(|| format!("cannot read {}", path.display()))?.to_le_bytes(),
        );
        Ok(())
    }

    pub(crate) fn add_workload(&mut self, name: &Path, workload: &Workload) -> Result<()> {
        // The name has the settings, and the code has what included headers gave.
        self.add(format!("{:?}", name.file_name()));
        workload.listings().for_each(|listing| self.add(listing));
        // An example is part of the executable.
        workload
            .files()
            .into_iter()
            .filter(|path| path.is_file())
            .try_for_each(|path| self.add_file(path))
    }

    pub(crate) fn finish(self) -> String {
        format!("{:x}", self.0.finalize())[..24].into()
    }
}
