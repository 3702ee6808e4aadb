//! Which results files in a folder a sweep wrote, so that it replaces no other.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use cyclewarp_files::{Draft, clear_leftovers, create_folder};
use sha2::{Digest, Sha256};

use super::folder::{Folder, cannot_write, write};
use crate::store::read_sealed;

pub(super) const CSV: &str = "results.csv";
pub(super) const JSON: &str = "results.json";
pub(super) const HTML: &str = "results.html";
pub(super) const SUMMARY: &str = "summary.csv";
pub(super) const FIGURES: &str = "figures";
const FILE: &str = ".cyclewarp-results";

/// Writes the contents of a file.
pub(super) type Fill<'a> = Box<dyn Fn(&mut dyn Write) -> io::Result<()> + 'a>;

pub(super) struct Ledger {
    folder: PathBuf,
    /// For each file that a sweep has written, the hashes that it has unless it was edited since.
    hashes: BTreeMap<String, BTreeSet<String>>,
}

impl Ledger {
    /// In a sweep's folder whose ledger is missing or damaged, all results count as edited.
    pub(super) fn read(folder: &Path) -> Self {
        let hashes = read_sealed(&folder.join(FILE), FILE).unwrap_or_else(|| {
            let figures = fs::read_dir(folder.join(FIGURES)).into_iter().flatten().flatten();
            let figures = figures.map(|entry| format!("{FIGURES}/{}", entry.file_name().display()));
            let names = [CSV, JSON, HTML, SUMMARY].map(String::from).into_iter().chain(figures);
            let found = names.filter(|name| folder.join(name).is_file());
            let found = found.filter(|_| Folder::was_used(folder));
            found.map(|name| (name, BTreeSet::new())).collect()
        });
        Self { folder: folder.into(), hashes }
    }

    pub(super) fn refuse_foreign_files(&self, names: &[String]) -> Result<()> {
        for name in names.iter().map(String::as_str).chain([FIGURES]) {
            let path = self.folder.join(name);
            let fits = if name == FIGURES {
                path.is_dir()
            } else {
                !path.is_dir() && self.hashes.contains_key(name)
            };
            if is_taken(&path) && !fits {
                bail!(
                    "{} was not made by a sweep, and would be replaced; move it, or choose another folder",
                    path.display()
                );
            }
        }
        Ok(())
    }

    /// Without a ledger, a file that the user puts there later would pass for an edited result.
    pub(super) fn store_if_new(&self) -> Result<()> {
        if self.folder.join(FILE).exists() { Ok(()) } else { self.store() }
    }

    fn store(&self) -> Result<()> {
        write(&self.folder.join(FILE), FILE, &self.hashes)
    }

    /// Writes the files, each given by its name and contents. What they replace is kept under another
    /// name, unless it is just as a sweep wrote it.
    pub(super) fn write_results(mut self, files: &[(String, Fill<'_>)]) -> Result<()> {
        let figures = self.folder.join(FIGURES);
        create_folder(&figures).with_context(|| cannot_write(&figures))?;
        clear_leftovers(&figures);
        self.remove_all_but(files);
        let mut drafts = Vec::new();
        for (name, fill) in files {
            let path = self.folder.join(name);
            let old = hash(&path).ok();
            let hashes = self.hashes.entry(name.clone()).or_default();
            hashes.retain(|known| Some(known) == old.as_ref());
            if is_taken(&path) && old.is_none_or(|old| !hashes.contains(&old)) {
                set_aside(&path)?;
            }
            let draft = draft(&path, fill).with_context(|| cannot_write(&path))?;
            // A kill can leave either text in the file.
            hashes.insert(hash(draft.path())?);
            drafts.push((draft, path));
        }
        self.store()?;
        drafts
            .into_iter()
            .try_for_each(|(draft, path)| draft.commit().with_context(|| cannot_write(&path)))
    }

    /// A figure of an axis that is gone would pass for a result of this sweep. An edited one stays.
    fn remove_all_but(&mut self, files: &[(String, Fill<'_>)]) {
        self.hashes.retain(|name, hashes| {
            let path = self.folder.join(name);
            let is_stale = Path::new(name).parent() == Some(FIGURES.as_ref())
                && files.iter().all(|file| file.0 != *name);
            !(is_stale
                && hash(&path).is_ok_and(|hash| hashes.contains(&hash))
                && fs::remove_file(path).is_ok())
        });
    }
}

/// A link that leads nowhere takes its name too.
fn is_taken(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

fn draft(path: &Path, fill: &Fill<'_>) -> io::Result<Draft> {
    let mut writer = BufWriter::new(Draft::create(path)?);
    fill(&mut writer)?;
    Ok(writer.into_inner()?)
}

fn hash(path: &Path) -> io::Result<String> {
    let mut hash = Sha256::new();
    io::copy(&mut File::open(path)?, &mut hash)?;
    Ok(format!("{:x}", hash.finalize()))
}

/// Renames `results.csv` to the first free one of `results.kept-1.csv`, `results.kept-2.csv`, ...
fn set_aside(path: &Path) -> Result<()> {
    let extension = path.extension().unwrap_or_default().display();
    let mut names =
        (1..).map(|number: u64| path.with_extension(format!("kept-{number}.{extension}")));
    let kept = names.find(|name| !is_taken(name)).expect("the numbers do not end");
    fs::rename(path, &kept).with_context(|| format!("cannot rename {}", path.display()))?;
    tracing::warn!(
        "{} may hold changes of yours, so it is kept as {}",
        path.display(),
        kept.display()
    );
    Ok(())
}
