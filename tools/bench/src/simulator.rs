//! The `cyclewarp` under test, driven as a user would drive it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::process::{Cost, measure, measure_with_log};

pub(crate) struct Simulator {
    pub(crate) path: PathBuf,
}

pub(crate) struct Run {
    pub(crate) cost: Cost,
    /// Its JSON without the part about the host.
    pub(crate) report: Value,
    pub(crate) log: String,
}

impl Simulator {
    pub(crate) fn find(given: Option<PathBuf>) -> Result<Self> {
        let path = given.map_or_else(
            || std::env::current_exe().map(|own| own.with_file_name("cyclewarp")),
            Ok,
        )?;
        ensure!(
            path.is_file(),
            "there is no {}; build it with `cargo build --release`",
            path.display()
        );
        Ok(Self { path })
    }

    /// Simulates an input on one thread, unless `options` say otherwise.
    pub(crate) fn run(
        &self,
        input: impl AsRef<OsStr>,
        gpu: impl AsRef<OsStr>,
        options: &[&str],
    ) -> Result<Run> {
        let mut command = Command::new(&self.path);
        command.arg("run").arg(input).arg("--gpu").arg(gpu).args(["--json", "-"]).args(options);
        if !options.contains(&"--verbose") {
            command.arg("--quiet");
        }
        if !options.contains(&"--threads") {
            command.args(["--threads", "1"]);
        }
        let (cost, [output, log]) = measure_with_log(&mut command)?;
        let mut report: Value = serde_json::from_str(&output)?;
        report["host"].take();
        Ok(Run { cost, report, log })
    }

    pub(crate) fn sms(&self, gpu: &Path) -> Result<f64> {
        let (_, output) =
            measure(Command::new(&self.path).args(["config", "show", "--json", "-"]).arg(gpu))?;
        Ok(serde_json::from_str::<Value>(&output)?["config"]["sm"]["count"]
            .as_f64()
            .expect("a config has SMs"))
    }

    /// Writes an input as a folder of Accel-Sim text traces.
    pub(crate) fn export(&self, input: &str, gpu: &str, folder: &Path) -> Result<()> {
        measure(
            Command::new(&self.path).args(["convert", "--quiet", "--gpu", gpu, input]).arg(folder),
        )
        .map(drop)
    }
}

impl Run {
    pub(crate) fn total(&self, counter: &str) -> f64 {
        self.report["total"][counter].as_f64().expect("every report has all counters")
    }

    pub(crate) fn kernels(&self) -> &[Value] {
        self.report["kernels"].as_array().expect("every report lists its kernels")
    }
}

/// Of several runs, the one that other load on the host disturbed least.
pub(crate) fn fastest(repeats: u32, mut run: impl FnMut() -> Result<Run>) -> Result<Run> {
    (1..repeats).try_fold(run()?, |best, _| {
        let next = run()?;
        Ok(if next.cost.cpu_seconds < best.cost.cpu_seconds { next } else { best })
    })
}

/// A file of this crate, in the checkout that it was built from.
pub(crate) fn in_checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}
