//! The settings of a config file that is being written, each with its source.

use std::fmt::Display;

use cyclewarp_configs::GpuConfig;

pub(crate) const ATTRIBUTE: &str = "published: device attributes";

/// Settings with their sources. The first value that a key gets stands.
#[derive(Default)]
pub(crate) struct Lines(indexmap::IndexMap<&'static str, (String, String)>);

impl Lines {
    /// The same as `KEY=VALUE` overrides.
    pub(crate) fn overrides(&self) -> Vec<String> {
        self.0.values().map(|(setting, _)| setting.replacen(" = ", "=", 1)).collect()
    }

    pub(crate) fn set(&mut self, key: &'static str, value: Option<impl Display>, source: &str) {
        if let Some(value) = value {
            self.0.entry(key).or_insert_with(|| (format!("{key} = {value}"), source.into()));
        }
    }

    pub(crate) fn gpcs_for(&mut self, sms: u64, preset: &GpuConfig) {
        let gpcs = sms.saturating_mul(preset.network.gpcs.into()).div_ceil(preset.sm.count.into());
        self.set("network.gpcs", Some(gpcs), "assumed: the preset's SMs per GPC");
    }

    pub(crate) fn clock(&mut self, key: &'static str, mhz: Option<f64>, source: &str) {
        self.set(key, mhz.map(|mhz| format!("\"{mhz:.0}MHz\"")), source);
    }
}

impl Display for Lines {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let width = self.0.values().map(|(setting, _)| setting.len()).max().unwrap_or(0);
        self.0
            .values()
            .try_for_each(|(setting, source)| writeln!(f, "{setting:width$}  # {source}"))
    }
}
