//! What one input gave on one point.

use std::io;

use cyclewarp_sim::{DependenceMode, Energy, Metric, Stall};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::{Error, ErrorKind};
use crate::report::{kernel_json, total_json};
use crate::result::RunResult;
use crate::store::Spool;
use crate::warning::{Warning, WarningKind};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Outcome {
    /// As in the JSON of `run`. Empty if any launch failed, since the others' sum would mislead.
    pub(super) kernels: Spool<Value>,
    /// Over those launches.
    #[serde(default)]
    pub(super) total: Value,
    /// Those that `run` would give. The plan tells of settings that have no effect at any point.
    pub(super) warnings: Vec<Warning>,
    pub(super) summary: Summary,
}

/// The part of an outcome that stays in memory.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Summary {
    pub(super) error: Option<String>,
    /// Whether the error may have been the host's, such as a file that could not be read.
    pub(super) may_pass_next_time: bool,
    /// Simulated, as speed-ups compare them, since clocks can differ.
    pub(super) seconds: f64,
    /// None on a GPU without prices.
    #[serde(default)]
    pub(super) joules: Option<f64>,
    #[serde(default)]
    pub(super) energy_caveat: Option<String>,
    pub(super) is_cut_short: bool,
    pub(super) is_inferred: bool,
    pub(super) is_sampled: bool,
    /// Whether it was sampled, or ran code whose timing is not validated.
    #[serde(default)]
    pub(super) is_estimated: bool,
    /// Warp cycles, in the order of [`Stall::ALL`].
    #[serde(default)]
    pub(super) stalls: Vec<u64>,
}

impl Outcome {
    pub(super) fn of(result: &RunResult) -> io::Result<Self> {
        let (config, launches) = (result.config.config(), &result.found.launches);
        let (mut kernels, mut is_estimated, total) = (Spool::default(), false, result.total());
        for kernel in result.launches() {
            let kernel = kernel_json(&kernel?, config);
            is_estimated |= kernel["estimated"] == true;
            kernels.push(&kernel)?;
        }
        let summary = Summary {
            seconds: Metric::Seconds.of(&total, config).unwrap_or_default(),
            joules: Energy::of(&total, config).map(|energy| energy.joules()),
            energy_caveat: Energy::caveat(config),
            is_cut_short: result.is_cut_short,
            is_inferred: launches.dependences.contains(&DependenceMode::Inferred),
            is_sampled: launches.fewest_sms.is_some(),
            is_estimated,
            stalls: Stall::ALL.iter().map(|&stall| total.get(stall)).collect(),
            ..Summary::default()
        };
        let warnings = result.warnings().filter(|own| own.kind != WarningKind::Setting);
        Ok(Self {
            kernels,
            total: total_json(result),
            warnings: warnings.cloned().collect(),
            summary,
        })
    }

    pub(super) fn of_error(error: &Error) -> Self {
        let may_pass_next_time = error.kind() != ErrorKind::Launch;
        let summary =
            Summary { error: Some(error.to_string()), may_pass_next_time, ..Summary::default() };
        Self { summary, ..Self::default() }
    }
}
