//! Makes a config for the card that a report was recorded on.

use std::path::Path;

use cyclewarp_configs::{Bytes, GpuConfig, Resolved, default_preset, preset_names};
use cyclewarp_isa::Arch;
use cyclewarp_traces::nsight::{Device, ProfiledLaunch, Report, Setup};

use crate::ValidationError;
use crate::config_lines::{ATTRIBUTE, Lines};
use crate::evidence::product_of;

const COUNTED: &str = "measured: unit counters";
const NO_OVERRIDES: &[&str] = &[];

/// Below its highest clock, L2 runs at this share of the core's or more (measured on an RTX 4090).
const LEAST_L2_RATIO: f64 = 0.89;
/// Products whose L2 does not slow down with the SMs under the profiler's clock lock, and its MHz
/// there: `lts__cycles_elapsed` in public reports of a T4 and a GH200.
const LOCKED_L2_MHZ: [(&str, f64); 4] =
    [("t4", 855.0), ("gh200", 1703.0), ("h100-sxm", 1703.0), ("h200", 1703.0)];

/// A config file for the card of an Nsight Compute report: the nearest preset, with the report's
/// device attributes and clocks.
pub fn import_config(report: &Path) -> Result<String, ValidationError> {
    let launches =
        Report::open(report).map_err(|error| ValidationError(error.to_string()))?.launches;
    // The clocks of a short launch are inexact.
    let duration =
        |launch: &&ProfiledLaunch| launch.measured.metrics.count("gpu__time_duration.sum");
    let longest = launches.iter().max_by_key(duration).expect("a report has a launch");
    let blame = |why: String| ValidationError::new(report.display(), why);
    let text = format!(
        "# From an Nsight Compute report. Its clocks are the profiler's, which are mostly below the\n\
         # card's highest. To compare with the report, also set `launch.mode = \"profiled\"`.\n{}",
        card_config_of(&longest.setup).map_err(blame)?
    );
    Resolved::parse("its config", &text, NO_OVERRIDES).map_err(|error| blame(error.to_string()))?;
    Ok(text)
}

/// The config of a launch's card, which leaves the carve-out to the model.
pub(crate) fn card_config_of(setup: &Setup) -> Result<String, String> {
    config_of(setup, Lines::default())
}

/// The config of a launch's card, as the profiler left it for that launch.
pub(crate) fn profiled_config_of(setup: &Setup) -> Result<String, String> {
    let mut lines = Lines::default();
    lines.set("launch.mode", Some("\"profiled\""), "measured: under the profiler");
    let carve_out = setup.carveout_bytes().map(|bytes| format!("[\"{}\"]", Bytes(bytes.into())));
    lines.set("l1.carve_outs", carve_out, "measured: the driver's choice for this launch");
    config_of(setup, lines)
}

/// The config of one launch's card and clocks, after the settings in `lines`.
fn config_of(Setup { device, clocks, .. }: &Setup, mut lines: Lines) -> Result<String, String> {
    let arch = device.arch()?;
    let attribute = |name| device.attributes.count(name).filter(|&value| value > 0);
    let sms =
        attribute("multiprocessor_count").ok_or("the report does not give the number of SMs")?;
    let nearest = nearest_preset(device)?;
    let preset = nearest.config();

    lines.set("sm.count", Some(sms), ATTRIBUTE);
    lines.set("sm.warps", attribute("max_warps_per_multiprocessor"), ATTRIBUTE);
    lines.set("sm.blocks", attribute("limits_max_cta_per_sm"), ATTRIBUTE);
    lines.set("sm.registers", attribute("max_registers_per_multiprocessor"), ATTRIBUTE);

    let highest = |name| attribute(name).map(|khz| khz as f64 / 1e3);
    let unprofiled = "assumed: the card's highest, since the report has no such clock";
    lines.clock("clocks.core", clocks.sm_mhz, "measured: under the profiler");
    lines.clock("clocks.core", highest("max_gpu_frequency_khz"), unprofiled);
    let core_mhz = clocks.sm_mhz.or(highest("max_gpu_frequency_khz"));
    let same_sms = sms == u64::from(preset.sm.count);
    let locked = LOCKED_L2_MHZ.iter().find(|(name, _)| same_sms && *name == nearest.name());
    let (highest_l2, ratio) =
        (preset.clocks.l2.hertz() / 1e6, preset.clocks.l2.hertz() / preset.clocks.core.hertz());
    let in_ratio = core_mhz.map(|core| (core * ratio.max(LEAST_L2_RATIO)).min(highest_l2));
    lines.clock("clocks.l2", clocks.l2_mhz, "measured: under the profiler");
    let locked =
        locked.map(|&(_, mhz)| mhz).filter(|&mhz| in_ratio.is_some_and(|scaled| scaled < mhz));
    lines.clock("clocks.l2", locked, "assumed: as profiled on other such cards");
    lines.clock("clocks.l2", in_ratio, "assumed: in step with the core clock, up to the preset's");
    lines.clock("clocks.dram", clocks.dram_mhz, "measured: under the profiler");
    lines.clock("clocks.dram", highest("max_mem_frequency_khz"), unprofiled);

    if let Some(slice) = device.name().and_then(MigSlice::named) {
        slice.describe(preset, &mut lines);
    }
    lines.set("network.gpcs", device.gpcs, COUNTED);
    lines.gpcs_for(sms, preset);
    // The attribute `l2s_count` includes the slices that are disabled.
    let l2_bytes = attribute("l2_cache_size");
    let slices =
        l2_bytes.map(|bytes| bytes.div_ceil(preset.l2.size.0 / u64::from(preset.l2.slices)));
    lines.set("l2.size", l2_bytes.map(|bytes| format!("\"{}\"", Bytes(bytes))), ATTRIBUTE);
    lines.set("l2.slices", device.l2_slices, COUNTED);
    lines.set("l2.slices", slices, "derived: slices of the preset's size");
    if let Some(bits) = attribute("fb_bus_width") {
        let channels = bits / u64::from(preset.dram.channel_bits);
        lines.set("dram.channels", Some(channels), &format!("derived: a bus of {bits} bits"));
    }

    // The H800 is an H100 whose FP64 units are throttled.
    let is_throttled =
        attribute("single_to_double_precision_perf_ratio").is_some_and(|ratio| ratio >= 32);
    if is_throttled && arch == Arch::SM90 {
        let h800 = Resolved::load("h800-pcie", NO_OVERRIDES).expect("the presets are valid");
        lines.set("sm.ops.fp64.interval", Some(h800.config().sm.ops.fp64.interval.0), ATTRIBUTE);
        lines.set("sm.tensor.f64", Some(h800.config().sm.tensor.f64), "assumed: as on h800-pcie");
    }

    // HBM, with its wide channels, has separate lines for the check bits.
    let ecc =
        device.attributes.count("ecc_enabled").map(|on| on != 0 && preset.dram.channel_bits < 64);
    lines.set("dram.inline_ecc", ecc, ATTRIBUTE);
    let is_another_product = device.name() != product_of(nearest.name());
    lines.set(
        "energy.prices",
        is_another_product.then_some("\"none\""),
        "assumed: prices belong to a product",
    );
    let description = toml::Value::from(device.name().unwrap_or("A profiled GPU"));
    Ok(format!(
        "extends = \"{}\"\narchitecture = \"{arch}\"\ndescription = {description}\n\n{lines}",
        nearest.name()
    ))
}

/// A part of an A100 or H100 that acts as a card of its own.
struct MigSlice {
    gpcs: u32,
}

impl MigSlice {
    /// From a name such as `NVIDIA A100-SXM4-40GB MIG 3g.20gb`, or `MIG 1c.3g.20gb`.
    fn named(device: &str) -> Option<Self> {
        let mut parts = device.split_once(" MIG ")?.1.split('.');
        Some(Self { gpcs: parts.find_map(|part| part.strip_suffix('g')?.parse().ok())? })
    }

    /// The attributes can be the whole card's, so its share comes from its name.
    fn describe(&self, whole: &GpuConfig, lines: &mut Lines) {
        const GUIDE: &str = "published: NVIDIA's MIG user guide";
        let eighths = self.gpcs.clamp(1, 7).next_power_of_two();
        let share = |count: u32| Some((count * eighths / 8).max(1));
        let l2_bytes = Bytes(whole.l2.size.0 * u64::from(eighths) / 8);
        lines.set("network.gpcs", Some(self.gpcs), GUIDE);
        lines.set("l2.partitions", share(whole.l2.partitions), GUIDE);
        lines.set("l2.size", Some(format!("\"{l2_bytes}\"")), GUIDE);
        lines.set("l2.slices", share(whole.l2.slices), GUIDE);
        lines.set("dram.channels", share(whole.dram.channels), GUIDE);
        lines.set("network.gpc_sizes", Some("[]"), "assumed: equal");
    }
}

/// Of the presets of this architecture, a GeForce for a GeForce, since those have slower tensor
/// cores; and then the most alike in size and memory.
fn nearest_preset(device: &Device) -> Result<Resolved, String> {
    let load = |name| Resolved::load(name, NO_OVERRIDES).expect("the presets are valid");
    let default = load(default_preset(device.arch()?));
    let distance = |preset: &GpuConfig| {
        let pairs = [
            ("multiprocessor_count", f64::from(preset.sm.count)),
            ("l2_cache_size", preset.l2.size.0 as f64),
            ("fb_bus_width", f64::from(preset.dram.channels * preset.dram.channel_bits)),
            ("max_mem_frequency_khz", preset.clocks.dram.hertz() / 1e3),
        ];
        let apart =
            |&(name, own): &(&str, f64)| Some((device.attributes.number(name)? / own).ln().abs());
        let is_geforce = device.name().is_some_and(|name| name.contains("GeForce"));
        let other_class = is_geforce != preset.description.contains("GeForce");
        pairs.iter().filter_map(apart).sum::<f64>() + if other_class { 1e3 } else { 0.0 }
    };
    let arch = default.config().architecture;
    let kin = preset_names().map(load).filter(|preset| preset.config().architecture == arch);
    Ok(kin.min_by(|a, b| distance(a.config()).total_cmp(&distance(b.config()))).unwrap_or(default))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mig_slice_has_its_eighths_of_the_memory_system() {
        let whole = Resolved::load("a100-40gb", NO_OVERRIDES).unwrap();
        for (name, eighths, partitions) in
            [("1g.5gb", 1, 1), ("2c.3g.20gb", 4, 1), ("7g.40gb", 8, 2)]
        {
            let mut lines = Lines::default();
            let slice = MigSlice::named(&format!("NVIDIA A100-SXM4-40GB MIG {name}")).unwrap();
            slice.describe(whole.config(), &mut lines);
            let text = format!("extends = \"a100-40gb\"\nsm.count = 14\n{lines}");
            let part = Resolved::parse(name, &text, NO_OVERRIDES).unwrap();
            let (part, whole) = (part.config(), whole.config());
            assert_eq!(8 * part.l2.size.0, eighths * whole.l2.size.0);
            assert_eq!(
                8.0 * part.dram_bytes_per_second(),
                eighths as f64 * whole.dram_bytes_per_second()
            );
            assert_eq!(part.l2.partitions, partitions);
        }
        assert!(MigSlice::named("NVIDIA A100-SXM4-40GB").is_none());
    }
}
