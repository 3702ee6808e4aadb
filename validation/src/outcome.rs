//! What became of one launch, or of one point of a microbenchmark.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::{Agreement, CarveOut};

/// Whether a launch ran, and did what it did on the hardware.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Status {
    /// It ran, and each count that could be compared is within 1%. Its time is not judged.
    Ok,
    /// It ran, and a count is off by more.
    Mismatch,
    /// It is over the limit on instructions or time, or the run was interrupted.
    Skipped,
    /// It needs something that is not implemented.
    Unsupported,
    /// Its report is not in the corpus, or its program not in the folder.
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

/// The curve that a point of a microbenchmark lies on.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Curve {
    /// The point's id without what varies along the curve.
    pub name: String,
    /// The number that does, with its name.
    pub axis: Option<(&'static str, f64)>,
    /// `timed`, `inferred clock`, `no clock` or `count`.
    pub basis: &'static str,
}

/// A figure besides the time.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// `l1_hit_pct`, `l2_hit_pct`, `dram_read_bytes`, `dram_write_bytes` or `sm_active_cycles`; or a
    /// stall reason.
    pub name: &'static str,
    /// On the hardware.
    pub measured: f64,
    /// Here.
    pub simulated: f64,
}

/// One case, measured and simulated. The fields are the keys of its JSON.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Outcome {
    /// Its id.
    pub id: String,
    /// `turing`, `ampere`, `ada` or `hopper`.
    pub generation: Option<String>,
    /// What kind of kernel it is.
    pub family: Option<String>,
    /// Who published its report, or the program that launched it.
    pub author: Option<String>,
    /// For a point of a microbenchmark.
    pub curve: Option<Curve>,
    /// Whether the manifest holds it fit for scoring.
    pub solid: bool,
    /// Whether it was kept aside while the model was developed.
    pub held_out: bool,
    /// The card's name, or for a microbenchmark its preset.
    pub gpu: Option<String>,
    /// The hash of the config that was made for it.
    pub config_hash: Option<String>,
    /// Of `measured` and `simulated`: `cycles`, `ns` where the report has only a duration, or
    /// `warp instructions` in a run without timing. A microbenchmark has its source's.
    pub unit: String,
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
    /// Those that `run` would give.
    pub warnings: Vec<String>,
    /// As executed here.
    pub warp_instructions: Option<u64>,
    /// As the profiler counted them.
    pub measured_warp_instructions: Option<u64>,
    /// What a plain roofline gives for `measured`.
    pub roofline: Option<f64>,
    /// The carve-out, if the report states it.
    pub carve_out: Option<CarveOut>,
    /// The hit rates, DRAM bytes and active cycles that the report has.
    pub counters: Vec<Comparison>,
    /// For each stall reason that the report has, the cycles of a warp for each of its instructions.
    pub stalls: Vec<Comparison>,
    /// What its warps wait for most, here.
    pub top_stall: Option<&'static str>,
    /// In a run without timing, each count that the report has per instruction.
    pub per_pc: Vec<Agreement>,
    /// How long it took to simulate. Nothing else differs between two runs.
    pub host_seconds: f64,
}

impl Outcome {
    pub(crate) fn new(id: &str, measured: Option<f64>, unit: &str) -> Self {
        Self {
            id: id.into(),
            generation: None,
            family: None,
            author: None,
            curve: None,
            solid: false,
            held_out: false,
            gpu: None,
            config_hash: None,
            unit: unit.into(),
            measured,
            simulated: None,
            estimated: false,
            status: Status::Ok,
            reason: None,
            warnings: Vec::new(),
            warp_instructions: None,
            measured_warp_instructions: None,
            roofline: None,
            carve_out: None,
            counters: Vec::new(),
            stalls: Vec::new(),
            top_stall: None,
            per_pc: Vec::new(),
            host_seconds: 0.0,
        }
    }

    /// The simulated figure's excess over the measured one, as a fraction of that.
    pub fn error(&self) -> Option<f64> {
        Some(self.simulated? / self.measured.filter(|&measured| measured > 0.0)? - 1.0)
    }

    /// The counter and the stall reason that are furthest from the hardware's, which point at the cause of a miss.
    pub fn disagreement(&self) -> Option<String> {
        let gap = |own: &&Comparison| (own.simulated - own.measured).abs();
        let widest = |all: Vec<&Comparison>| {
            all.into_iter().max_by(|a, b| gap(a).total_cmp(&gap(b))).copied()
        };
        let is_far = |own: &&Comparison| {
            own.name.ends_with("bytes") && gap(own) > 0.2 * own.measured.max(own.simulated).max(1e6)
        };
        let bytes = widest(self.counters.iter().filter(is_far).collect());
        let told = widest(self.stalls.iter().collect()).into_iter().chain(bytes).map(|own| {
            let [simulated, measured] = [own.simulated, own.measured].map(|own| figure(Some(own)));
            format!("{} {simulated} against {measured}", own.name)
        });
        let told = told.collect::<Vec<_>>().join(", ");
        (!told.is_empty())
            .then_some(told)
            .or_else(|| Some(format!("mostly {} here", self.top_stall?)))
    }
}

/// With three digits at least.
pub(crate) fn figure(value: Option<f64>) -> String {
    let decimals = |value: f64| [100.0, 10.0, 1.0].iter().filter(|&&limit| value < limit).count();
    value.map_or("-".into(), |value| format!("{value:.0$}", decimals(value)))
}

/// A row of the table.
impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let error = self.error().map_or("-".into(), |error| format!("{:+.2}%", 100.0 * error));
        let (id, measured, simulated) = (&self.id, figure(self.measured), figure(self.simulated));
        let width = f.width().unwrap_or(0);
        write!(f, "{id:width$} {measured:>12} {simulated:>12} {error:>9}  {}", self.status.name())?;
        if self.unit == "ns" || self.curve.is_some() && self.unit != "cycles" {
            write!(f, " (in {})", self.unit)?;
        }
        if self.estimated {
            f.write_str(" (estimated)")?;
        }
        self.reason.as_ref().map_or(Ok(()), |reason| write!(f, ": {}", reason.replace('\n', " ")))
    }
}
