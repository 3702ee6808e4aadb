//! What became of one launch.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::Agreement;

/// Whether a launch ran, and did what it did on the hardware.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Status {
    /// It ran, and each count that could be compared is within 1%. Its time is not judged.
    Ok,
    /// It ran, and a count is off by more.
    Mismatch,
    /// It is over the limit on instructions, or the run was interrupted.
    Skipped,
    /// It needs something that is not implemented.
    Unsupported,
    /// Its report is not in the corpus.
    Missing,
    /// It ended with an error.
    Failed,
}

impl Status {
    /// Its name in results.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Mismatch => "mismatch",
            Self::Skipped => "skipped",
            Self::Unsupported => "unsupported",
            Self::Missing => "missing",
            Self::Failed => "failed",
        }
    }
}

impl Serialize for Status {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// Why a launch has no result.
#[derive(Debug)]
pub(crate) struct NotRun(pub(crate) Status, pub(crate) String);

pub(crate) fn failed(why: impl ToString) -> NotRun {
    NotRun(Status::Failed, why.to_string())
}

pub(crate) fn unsupported(why: impl ToString) -> NotRun {
    NotRun(Status::Unsupported, why.to_string())
}

/// One launch of a manifest, measured and replayed. The fields are the keys of its JSON.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Outcome {
    /// Its id in the manifest.
    pub id: String,
    /// `turing`, `ampere`, `ada` or `hopper`.
    pub generation: Option<String>,
    /// What kind of kernel it is.
    pub family: Option<String>,
    /// Whether the manifest holds it fit for scoring.
    pub solid: bool,
    /// The card's name.
    pub gpu: Option<String>,
    /// The hash of the config that was made for it.
    pub config_hash: Option<String>,
    /// Of `measured` and `simulated`: `cycles`, `ns` where the report has only a duration, or
    /// `warp instructions` in a run without timing.
    pub unit: &'static str,
    /// What the hardware took.
    pub measured: Option<f64>,
    /// What the simulator took; None if it did not run.
    pub simulated: Option<f64>,
    /// Whether `simulated` comes from a sample.
    pub estimated: bool,
    /// Whether it ran.
    pub status: Status,
    /// Why the status is not `ok`.
    pub reason: Option<String>,
    /// As executed here.
    pub warp_instructions: Option<u64>,
    /// As the profiler counted them.
    pub measured_warp_instructions: Option<u64>,
    /// In a run without timing, each count that the report has per instruction.
    pub per_pc: Vec<Agreement>,
}

impl Outcome {
    /// The simulated figure's excess over the measured one, as a fraction of that.
    pub fn error(&self) -> Option<f64> {
        Some(self.simulated? / self.measured.filter(|&measured| measured > 0.0)? - 1.0)
    }
}

/// A row of the table.
impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let figure = |value: Option<f64>| value.map_or("-".into(), |value| format!("{value:.0}"));
        let error = self.error().map_or("-".into(), |error| format!("{:+.2}%", 100.0 * error));
        let (id, measured, simulated) = (&self.id, figure(self.measured), figure(self.simulated));
        let width = f.width().unwrap_or(0);
        write!(f, "{id:width$} {measured:>12} {simulated:>12} {error:>9}  {}", self.status.name())?;
        if self.unit == "ns" {
            f.write_str(" (in ns)")?;
        }
        if self.estimated {
            f.write_str(" (estimated)")?;
        }
        self.reason.as_ref().map_or(Ok(()), |reason| write!(f, ": {}", reason.replace('\n', " ")))
    }
}
