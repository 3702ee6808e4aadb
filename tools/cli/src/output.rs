//! Where results go. A file is either written whole or left as it was.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::CommandFactory;
use indexmap::IndexSet;
use serde_json::{Map, Value, json};

use crate::args::{Cli, Outputs};

/// The version of the JSON documents' layout.
const SCHEMA: u32 = 1;

/// One command's result in its three forms.
pub(crate) trait Report {
    fn text(&self) -> String;
    /// The keys that follow `schema` and `version`.
    fn json(&self) -> Value;
    /// One object per row. Nested keys become `outer.inner`.
    fn rows(&self) -> Vec<Value>;
}

fn is_stdout(path: &Path) -> bool {
    path == Path::new("-")
}

impl Outputs {
    /// Fails now, rather than after a long run, if a file cannot be written or is one of `inputs`.
    pub(crate) fn check<'a>(&self, inputs: impl Iterator<Item = &'a Path>) -> Result<()> {
        self.check_with(&[], inputs)
    }

    /// The same for a command with further outputs.
    pub(crate) fn check_with<'a>(
        &self,
        others: &[&Option<PathBuf>],
        inputs: impl Iterator<Item = &'a Path>,
    ) -> Result<()> {
        let all: Vec<_> = [&self.json, &self.csv].iter().chain(others).copied().flatten().collect();
        if (1..all.len()).any(|later| all[..later].contains(&all[later])) {
            let message = "--json, --csv and the other outputs need different destinations";
            Cli::command().error(clap::error::ErrorKind::ArgumentConflict, message).exit();
        }
        let files: Vec<_> = all.into_iter().filter(|path| !is_stdout(path)).collect();
        refuse_inputs(&files, inputs)?;
        files.into_iter().try_for_each(|path| check_writable(path))
    }

    pub(crate) fn write(&self, report: &impl Report) -> Result<()> {
        self.write_with(report, &[])
    }

    /// Whether standard output is free for the text.
    pub(crate) fn prints_text(&self, others: &[&Option<PathBuf>]) -> bool {
        ![&self.json, &self.csv].iter().chain(others).copied().flatten().any(|path| is_stdout(path))
    }

    /// The same with further outputs, each with its contents.
    pub(crate) fn write_with(
        &self,
        report: &impl Report,
        others: &[(&PathBuf, Vec<u8>)],
    ) -> Result<()> {
        // The text goes first, so that a file that cannot be written does not lose the result.
        if self.prints_text(&[]) && !others.iter().any(|(path, _)| is_stdout(path)) {
            write_to(Path::new("-"), report.text().as_bytes())?;
        }
        self.write_all_but_text(report, others)
    }

    pub(crate) fn write_all_but_text(
        &self,
        report: &impl Report,
        others: &[(&PathBuf, Vec<u8>)],
    ) -> Result<()> {
        if let Some(path) = &self.json {
            write_to(path, json_text(report.json()).as_bytes())?;
        }
        if let Some(path) = &self.csv {
            write_to(path, &csv_of(&report.rows())?)?;
        }
        others.iter().try_for_each(|(path, contents)| write_to(path, contents))
    }
}

pub(crate) fn check_writable(path: &Path) -> Result<()> {
    ensure!(!path.is_dir(), "cannot write {}: it is a folder; name a file", path.display());
    if !is_special(path) && !is_stdout(path) {
        beside(&resolved(path)).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}

pub(crate) fn refuse_inputs<'a>(
    outputs: &[&PathBuf],
    mut inputs: impl Iterator<Item = &'a Path>,
) -> Result<()> {
    let existing: Vec<_> = outputs.iter().filter_map(|path| path.canonicalize().ok()).collect();
    let is_output = |input: &&Path| {
        !existing.is_empty() && input.canonicalize().is_ok_and(|input| existing.contains(&input))
    };
    match inputs.find(is_output) {
        Some(input) => bail!("{} is an input; choose another file for the output", input.display()),
        None => Ok(()),
    }
}

/// The keys of several objects in one.
pub(crate) fn merged(objects: impl IntoIterator<Item = Value>) -> Value {
    let members = objects.into_iter().flat_map(|object| match object {
        Value::Object(members) => members,
        _ => Map::new(),
    });
    Value::Object(members.collect())
}

/// The leaves of a value, by dotted key, as the cells of a table.
pub(crate) fn flattened(value: &Value) -> Vec<(String, String)> {
    let cell = |text| vec![(String::new(), text)];
    match value {
        Value::Object(members) => {
            let leaves = members.iter().flat_map(|(outer, value)| {
                let dotted = move |inner: String| {
                    if inner.is_empty() { outer.clone() } else { format!("{outer}.{inner}") }
                };
                flattened(value).into_iter().map(move |(inner, text)| (dotted(inner), text))
            });
            leaves.collect()
        }
        Value::String(text) => cell(text.clone()),
        Value::Null => cell(String::new()),
        other => cell(other.to_string()),
    }
}

/// A document, with the keys that each has.
pub(crate) fn json_text(own: Value) -> String {
    let document = merged([json!({ "schema": SCHEMA, "version": env!("CARGO_PKG_VERSION") }), own]);
    format!("{document:#}\n")
}

/// A row that lacks a key has an empty cell there.
pub(crate) fn csv_of(rows: &[Value]) -> Result<Vec<u8>> {
    let keys: IndexSet<_> = rows.iter().flat_map(flattened).map(|(key, _)| key).collect();
    let mut writer = csv::Writer::from_writer(Vec::new());
    if !keys.is_empty() {
        writer.write_record(&keys)?;
    }
    for row in rows {
        let mut cells = vec![String::new(); keys.len()];
        for (key, text) in flattened(row) {
            // A spreadsheet would take such a name for a formula.
            let is_formula =
                text.trim_start().starts_with(['=', '+', '-', '@']) && text.parse::<f64>().is_err();
            cells[keys.get_index_of(&key).expect("all keys are known")] =
                if is_formula { format!("'{text}") } else { text };
        }
        writer.write_record(cells)?;
    }
    Ok(writer.into_inner()?)
}

pub(crate) fn write_to(path: &Path, bytes: &[u8]) -> Result<()> {
    let written = if is_stdout(path) {
        // A reader such as `head` may have seen enough.
        let written = io::stdout().write_all(bytes).and_then(|()| io::stdout().flush());
        written.or_else(
            |error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) },
        )
    } else if is_special(path) {
        fs::write(path, bytes)
    } else {
        let path = resolved(path);
        beside(&path).and_then(|mut file| {
            file.write_all(bytes)?;
            file.persist(&path).map(drop).map_err(|failure| failure.error)
        })
    };
    written.with_context(|| format!("cannot write {}", path.display()))
}

/// A pipe or a device, which must not be replaced.
fn is_special(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| !metadata.is_file())
}

/// A link stays a link: its target is what gets replaced.
fn resolved(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}

/// A temporary file that can be renamed to `path`, with the permissions of any new file.
fn beside(path: &Path) -> io::Result<tempfile::NamedTempFile> {
    let folder =
        path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))
}
