//! Runs the real binary, as a user would.

use std::path::Path;
use std::process::{Command, Output};

use serde_json::Value;

/// Arguments are split at blanks, and relative to `folder`.
pub(crate) fn command(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cyclewarp"));
    command.current_dir(folder).args(arguments.split_whitespace());
    command
}

pub(crate) fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into()
}

/// The standard output of a command that must succeed.
pub(crate) fn text(folder: &Path, arguments: &str) -> String {
    let output = command(folder, arguments).output().unwrap();
    assert!(output.status.success(), "{arguments}: {}", stderr(&output));
    String::from_utf8(output.stdout).unwrap()
}

/// Its JSON, without what may differ between two runs.
pub(crate) fn json(folder: &Path, arguments: &str) -> Value {
    let mut document: Value =
        serde_json::from_str(&text(folder, &format!("{arguments} --json -"))).unwrap();
    document.as_object_mut().unwrap().remove("host");
    document
}

/// The message of a command that must fail with this status, and not by a panic.
pub(crate) fn failure(folder: &Path, arguments: &str, status: i32) -> String {
    let output = command(folder, arguments).output().unwrap();
    assert_eq!(output.status.code(), Some(status), "{arguments}: {}", stderr(&output));
    stderr(&output)
}
