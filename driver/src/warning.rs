//! What a reader of a result should know about it.

use std::fmt;
use std::path::Path;

use cyclewarp_configs::GpuConfig;
use cyclewarp_isa::Arch;
use cyclewarp_sim::{Counter, Energy, HEAVY_DRAM_LOAD, KernelResult, Metric};
use serde::{Deserialize, Serialize};

/// Something odd that did not stop the run.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Warning {
    /// What it is about.
    pub kind: WarningKind,
    /// The number of the launch that it is about. None if it can concern any.
    pub launch: Option<usize>,
    /// The whole message for the user.
    pub text: String,
}

/// What a warning is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum WarningKind {
    /// The trace, the launch file or the program.
    Input,
    /// A key of the config that has no effect.
    Setting,
    /// A known limit of the model, which a launch has met.
    Model,
    /// An explanation that lacks a part.
    Explanation,
}

impl Warning {
    /// One that can concern any launch.
    pub fn new(kind: WarningKind, text: impl fmt::Display) -> Self {
        Self { kind, launch: None, text: text.to_string() }
    }

    /// The same about one launch, which messages call `place`.
    pub(crate) fn about(self, number: usize, place: &str) -> Self {
        Self { launch: Some(number), text: format!("{place}: {}", self.text), ..self }
    }

    /// Fewer SMs share less in L2, which only matters where DRAM is the limit.
    pub(crate) fn of_share(result: &KernelResult, config: &GpuConfig) -> Option<Self> {
        let sms = result.estimate?.sms;
        let load = Metric::DramUtilization.of(&result.stats, config)?;
        let text = format!(
            "it was estimated on {sms} SMs and is limited by DRAM; if its blocks share data, the \
             cycles can be a third too high. Run it without --sample to be sure"
        );
        (sms < config.sm.count && load > HEAVY_DRAM_LOAD)
            .then(|| Self::new(WarningKind::Model, text))
    }

    /// A real board would lower its clock.
    pub(crate) fn of_power(result: &KernelResult, config: &GpuConfig) -> Option<Self> {
        let (watts, limit) = (Energy::of(&result.stats, config)?.watts(), config.energy.limit);
        let text = format!(
            "it draws {watts:.0} W, above the board's limit of {limit}; run for long, a real board \
             would lower its clock, which is not modelled"
        );
        (watts > limit.watts()).then(|| Self::new(WarningKind::Model, text))
    }

    pub(crate) fn of_textures(result: &KernelResult) -> Option<Self> {
        let text =
            "its input has no addresses of texture and surface accesses, so they touch no cache";
        (result.stats.get(Counter::UnaddressedTextures) > 0)
            .then(|| Self::new(WarningKind::Model, text))
    }

    pub(crate) fn of_old_code(code: Arch) -> Option<Self> {
        caveat(code).map(|text| Self::new(WarningKind::Model, text))
    }

    pub(crate) fn of_unordered_streams(input: &Path) -> Self {
        let text = format!(
            "{}: its launches are in several streams, but a trace has no events, so they ran one after \
             another; --overlap lets the streams run together",
            input.display()
        );
        Self::new(WarningKind::Model, text)
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// Why any result of code for this architecture is an estimate, if it is.
pub(crate) fn caveat(code: Arch) -> Option<String> {
    (code < Arch::SM70).then(|| {
        format!(
            "{code} code is Pascal's, older than any modelled GPU; it ran on a later SM, so its cycles are an estimate"
        )
    })
}
