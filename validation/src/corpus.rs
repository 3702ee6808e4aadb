//! Finds reports under a folder by their contents, whatever they are called.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use cyclewarp_traces::nsight::{ProfiledLaunch, Report};
use rustc_hash::FxHashMap;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::manifest::{Origin, Recipe};
use crate::outcome::{NotRun, failed};
use crate::{Manifest, Status, ValidationError};

pub(crate) struct Corpus<'a> {
    manifest: &'a Manifest,
    by_hash: FxHashMap<String, PathBuf>,
}

impl<'a> Corpus<'a> {
    pub(crate) fn search(folder: &Path, manifest: &'a Manifest) -> Result<Self, ValidationError> {
        if !folder.is_dir() {
            return Err(ValidationError::new(
                folder.display(),
                "there is no such folder; give the one that holds the reports",
            ));
        }
        let origins = manifest.launches.iter().map(|case| &manifest.reports[&case.recipe.report]);
        let wanted: Vec<_> = origins.collect();
        let mut found = FxHashMap::default();
        // What cannot be read is not a report that we could use.
        let entries =
            WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().flatten();
        for entry in entries.filter(|entry| entry.file_type().is_file()) {
            let size = entry.metadata().ok().map(|about| about.len());
            let mut add = |hash: io::Result<String>| {
                found.extend(hash.ok().map(|hash| (hash, entry.path().to_path_buf())));
            };
            if wanted.iter().any(|origin| origin.bytes.is_none() || origin.bytes == size) {
                add(File::open(entry.path()).and_then(sha256));
            }
            if entry.path().extension().is_some_and(|extension| extension == "ncu-repz") {
                add(File::open(entry.path()).and_then(zstd::Decoder::new).and_then(sha256));
            }
        }
        Ok(Self { manifest, by_hash: found })
    }

    /// A launch as its report has it, and that report's file.
    pub(crate) fn launch(&self, recipe: &Recipe) -> Result<(&Path, ProfiledLaunch), NotRun> {
        let (origin, action) = (&self.manifest.reports[&recipe.report], recipe.action);
        let path = self.find(origin).map_err(|why| NotRun(Status::Missing, why))?;
        let profiled = Report::open(path).map_err(failed)?.launches.into_iter().nth(action);
        profiled.map(|profiled| (path, profiled)).ok_or_else(|| {
            failed(format!("{} has no launch {action}; `action` counts from 0", path.display()))
        })
    }

    /// The report's file, or where to get it.
    pub(crate) fn find(&self, origin: &Origin) -> Result<&Path, String> {
        let found = self.by_hash.get(&origin.sha256.to_ascii_lowercase());
        found.map(PathBuf::as_path).ok_or_else(|| match origin {
            Origin { repo: Some(repo), commit: Some(commit), path: Some(path), .. } => {
                format!("the corpus lacks its report; add --download, or take {path} from the GitHub repository {repo} at {commit}")
            }
            _ => format!("the corpus has no file with the SHA-256 {}", origin.sha256),
        })
    }
}

pub(crate) fn sha256(mut contents: impl Read) -> io::Result<String> {
    let mut hasher = Sha256::new();
    io::copy(&mut contents, &mut hasher)?;
    Ok(format!("{:x}", hasher.finalize()))
}
