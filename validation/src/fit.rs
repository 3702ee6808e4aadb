//! Makes a config from the measuring kit's file. Sizes that the card states are taken as they are.
//! Each other value is searched for, by simulating the one figure that depends on it most.

use std::path::Path;

use cyclewarp_configs::{Bytes, Cycles, GpuConfig, LoadTiming, Resolved};
use cyclewarp_micro::Point;

use crate::config_lines::{ATTRIBUTE, Lines};
use crate::{Microbenchmarks, ValidationError};

const MOST_TRIALS: usize = 10;

/// A value of the config, as a whole number.
struct Knob {
    question: &'static str,
    /// A figure that is this close needs no change.
    tolerance: f64,
    value_in: fn(&GpuConfig) -> i64,
    /// The keys with their texts, at a value.
    settings: fn(&GpuConfig, i64) -> Vec<(&'static str, String)>,
}

/// Each figure also depends on the knobs before its own, and on none after it.
const KNOBS: [Knob; 6] = [
    Knob {
        question: "load_latency/level=shared",
        tolerance: 0.02,
        value_in: |config| config.sm.memory.shared_load.raw[0].0.into(),
        settings: |config, value| {
            let keys = ["sm.memory.shared_load.raw", "sm.memory.shared_load.uniform_raw"];
            shifted(keys, &config.sm.memory.shared_load, value)
        },
    },
    Knob {
        question: "chase_latency/footprint_kib=2",
        tolerance: 0.015,
        value_in: |config| config.sm.memory.global_load.raw[0].0.into(),
        settings: |config, value| {
            let keys = ["sm.memory.global_load.raw", "sm.memory.global_load.uniform_raw"];
            shifted(keys, &config.sm.memory.global_load, value)
        },
    },
    Knob {
        question: "l1_capacity",
        tolerance: 0.02,
        value_in: |config| (config.l1.size.0 >> 11) as i64,
        settings: |_, value| vec![("l1.size", format!("\"{}KiB\"", 2 * value))],
    },
    Knob {
        question: "chase_latency/footprint_kib=513.1",
        tolerance: 0.004,
        value_in: |config| config.l2.latency.0.into(),
        settings: |_, value| vec![("l2.latency", value.to_string())],
    },
    Knob {
        question: "chase_latency/footprint_kib=515955.1",
        tolerance: 0.004,
        value_in: |config| (config.dram.latency.seconds() * 1e9).round() as i64,
        settings: |_, value| vec![("dram.latency", format!("\"{value}ns\""))],
    },
    Knob {
        question: "reread_bandwidth/footprint_kib=1152;variant=2",
        tolerance: 0.02,
        value_in: |config| config.l2.slice_bandwidth.0 as i64,
        settings: |_, value| vec![("l2.slice_bandwidth", format!("\"{value}B\""))],
    },
];

/// Moves all latencies of a load by as much as takes its first to `value`.
fn shifted(
    [raw, uniform_raw]: [&'static str; 2],
    load: &LoadTiming,
    value: i64,
) -> Vec<(&'static str, String)> {
    let shift = value - i64::from(load.raw[0].0);
    let text =
        |latencies: [Cycles; 3]| format!("{:?}", latencies.map(|own| i64::from(own.0) + shift));
    vec![(raw, text(load.raw)), (uniform_raw, text(load.uniform_raw))]
}

/// A config, and what could not be fitted.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fitted {
    /// The text of its file.
    pub text: String,
    /// The figures that the file lacks, or that no value reaches.
    pub warnings: Vec<String>,
}

/// Fits a config that extends this preset or config file to a file that `measure` wrote.
pub fn fit_config(file: &Path, extends: &str) -> Result<Fitted, ValidationError> {
    let points = Microbenchmarks::measured(file, extends, &[""; 0])?.points;
    let base = Resolved::load(extends, &[""; 0]).map_err(|why| ValidationError(why.to_string()))?;
    let mut fit = Fit { points: &points, extends, lines: Lines::default(), warnings: Vec::new() };
    fit.take_attributes(base.config());
    Resolved::load(extends, &fit.lines.overrides()).map_err(|why| {
        ValidationError::new(file.display(), format!("{why}; try another --extends"))
    })?;
    for knob in &KNOBS {
        fit.turn(knob, base.config()).map_err(|why| ValidationError::new(file.display(), why))?;
    }

    let is_simulated = points.iter().any(|point| point.id.starts_with("simulated/"));
    let figures = if is_simulated { "simulated figures" } else { "measurements" };
    let description =
        toml::Value::from(format!("{}, fitted to {figures}", base.config().description));
    // A relative path would be read from the new file's folder.
    let parent = base.files().next().and_then(|_| std::path::absolute(extends).ok());
    let parent = toml::Value::from(parent.map_or(extends.into(), |own| own.display().to_string()));
    let text = format!("extends = {parent}\ndescription = {description}\n\n{}", fit.lines);
    Ok(Fitted { text, warnings: fit.warnings })
}

struct Fit<'a> {
    points: &'a [Point],
    extends: &'a str,
    lines: Lines,
    warnings: Vec<String>,
}

impl<'a> Fit<'a> {
    fn point(&mut self, question: &str, keys: &str) -> Option<&'a Point> {
        let is_it = |own: &&Point| own.id.split_once('/').is_some_and(|(_, id)| id == question);
        let point = self.points.iter().find(is_it);
        if point.is_none() {
            self.warnings
                .push(format!("there is no figure `{question}`, so `{keys}` is not fitted"));
        }
        point
    }

    fn take_attributes(&mut self, base: &GpuConfig) {
        let mut attribute = |name, key| {
            self.point(&format!("device_attribute/name={name}"), key).map(|own| own.measured as u64)
        };
        let (sms, l2_kib) = (attribute("sms", "sm.count"), attribute("l2_size", "l2.size"));
        let (bits, mhz) =
            (attribute("dram_bus", "dram.channels"), attribute("dram_clock", "clocks.dram"));
        let lines = &mut self.lines;

        let mut clocks: Vec<_> = self.points.iter().filter_map(|own| own.clock_mhz).collect();
        clocks.sort_unstable();
        lines.clock(
            "clocks.core",
            Some(clocks[clocks.len() / 2].into()),
            "measured: the kit's median",
        );
        lines.clock("clocks.dram", mhz.map(|mhz| mhz as f64), ATTRIBUTE);
        if let Some(sms) = sms.filter(|&sms| sms != u64::from(base.sm.count)) {
            lines.set("sm.count", Some(sms), ATTRIBUTE);
            lines.gpcs_for(sms, base);
            lines.set("network.gpc_sizes", Some("[]"), "assumed: equal");
        }
        let channels = bits.map(|bits| bits / u64::from(base.dram.channel_bits));
        lines.set("dram.channels", channels, "derived: the width of the bus");
        let l2_size = l2_kib.map(|kib| Bytes(kib.saturating_mul(1024)));
        lines.set("l2.size", l2_size.map(|size| format!("\"{size}\"")), ATTRIBUTE);
        // Where the size allows it, the slices stay as they are.
        let way = u64::from(base.l2.ways) * cyclewarp_configs::LINE_BYTES;
        let uneven = l2_size.filter(|size| size.0 % (way * u64::from(base.l2.slices)) != 0);
        let slices = uneven.map(|size| size.0.div_ceil(base.l2.size.0 / u64::from(base.l2.slices)));
        lines.set("l2.slices", slices, "derived: slices of the preset's size");
    }

    /// The secant method, on whole numbers.
    fn turn(&mut self, knob: &Knob, base: &GpuConfig) -> Result<(), String> {
        let first = (knob.value_in)(base);
        let key = (knob.settings)(base, first)[0].0;
        let Some(point) = self.point(knob.question, key) else { return Ok(()) };
        let error_at = |value| {
            let mut overrides = self.lines.overrides();
            let own = (knob.settings)(base, value).into_iter();
            overrides.extend(own.map(|(key, text)| format!("{key}={text}")));
            point.simulate_on(self.extends, &overrides, None).map(|own| own / point.measured - 1.0)
        };
        let error = error_at(first)
            .map_err(|why| format!("cannot simulate `{}`: {why:?}", knob.question))?;
        if error.abs() <= knob.tolerance {
            return Ok(());
        }
        let mut tried = vec![(first, error)];
        let mut next = first as f64 / (1.0 + error) - error.signum();
        while tried.len() < MOST_TRIALS {
            let (last, last_error) = tried[tried.len() - 1];
            let value = (next.round() as i64).clamp(1.max(last / 4), 4 * last + 4);
            if tried.iter().any(|&(own, _)| own == value) {
                break;
            }
            // The config's own checks bound the search.
            let Ok(error) = error_at(value) else {
                next = (value + last) as f64 / 2.0;
                tried.insert(0, (value, f64::INFINITY));
                continue;
            };
            tried.push((value, error));
            let slope = (error - last_error) / (value - last) as f64;
            if slope <= 0.0 {
                break;
            }
            next = value as f64 - error / slope;
        }
        let closest = tried.into_iter().min_by(|a, b| a.1.abs().total_cmp(&b.1.abs()));
        let (value, error) = closest.expect("the first was tried");
        if error.abs() > 0.05 {
            let (question, percent) = (knob.question, 100.0 * error);
            self.warnings.push(format!(
                "no value of `{key}` gives `{question}`; the closest is {percent:+.0}% off"
            ));
        }
        for (key, text) in (knob.settings)(base, value) {
            self.lines.set(key, Some(text), &format!("fitted: {}", knob.question));
        }
        Ok(())
    }
}
