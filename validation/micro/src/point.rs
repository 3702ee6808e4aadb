//! The measured figures. `data/README.md` gives their sources.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use cyclewarp_configs::Resolved;

use crate::bench::Bench;
use crate::methods;
use crate::question::{NoResult, Question};

const TABLES: [&str; 9] = [
    include_str!("../data/latency.csv"),
    include_str!("../data/bandwidth.csv"),
    include_str!("../data/stream.csv"),
    include_str!("../data/l1_stride.csv"),
    include_str!("../data/core.csv"),
    include_str!("../data/tensor.csv"),
    include_str!("../data/tma.csv"),
    include_str!("../data/cluster.csv"),
    include_str!("../data/launch.csv"),
];

/// Each card as its sources name it, with its generation and its preset.
const CARDS: [(&str, &str, Option<&str>); 17] = [
    ("RTX2070", "turing", None),
    ("RTX2080Ti", "turing", Some("rtx-2080ti")),
    ("A40", "ampere", Some("a40")),
    ("A100", "ampere", Some("a100-80gb")),
    ("A100-SXM4-80", "ampere", Some("a100-80gb")),
    ("A100-SXM4-40", "ampere", Some("a100-40gb")),
    ("A100-PCIe-40", "ampere", Some("a100-40gb")),
    ("RTX3060-6GB", "ampere", None),
    ("L40", "ada", Some("l40")),
    ("RTX4090", "ada", Some("rtx-4090")),
    ("H100", "hopper", Some("h100-sxm")),
    ("H100-SXM", "hopper", Some("h100-sxm")),
    ("H100-NVL", "hopper", Some("h100-nvl")),
    ("H800-PCIe", "hopper", Some("h800-pcie")),
    ("H200", "hopper", Some("h200")),
    ("GH200", "hopper", Some("gh200")),
    ("RTX5090", "blackwell", None),
];

/// These did not log a clock, but others on the same machines show the preset's.
const CLOCK_SEEN_ELSEWHERE: [&str; 4] = ["gb-l2", "gb-stream", "gb-small", "luo-tma-bw"];
/// The parameters along which curves run. A point has at most one that counts: the first.
const AXES: [&str; 15] = [
    "footprint_kib",
    "active_sms",
    "fma_per_element",
    "stride",
    "elements",
    "block",
    "n",
    "loop_kib",
    "copies",
    "ilp",
    "blocks",
    "warps",
    "threads",
    "cluster",
    "targets",
];

/// How far a figure can be compared with simulated cycles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Basis {
    /// It is in cycles, or its clock was recorded.
    Timed,
    /// It is a time or a rate, and its clock is known from other runs on the same machine.
    InferredClock,
    /// It is a time or a rate at an unknown clock.
    NoClock,
    /// It is a count.
    Count,
}

impl Basis {
    /// Its name in results.
    pub fn name(self) -> &'static str {
        match self {
            Self::Timed => "timed",
            Self::InferredClock => "inferred clock",
            Self::NoClock => "no clock",
            Self::Count => "count",
        }
    }
}

/// One published figure.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Point {
    /// `source/gpu/quantity/parameters`.
    pub id: String,
    /// The same without the parameters that vary along its curve.
    pub curve: String,
    /// The number that varies along that, with its name, if there is one.
    pub axis: Option<(&'static str, f64)>,
    /// The card's generation.
    pub generation: &'static str,
    /// The preset that stands for the card.
    pub preset: Option<&'static str>,
    /// The figure.
    pub measured: f64,
    /// Its unit.
    pub unit: String,
    /// How far it can be compared.
    pub basis: Basis,
    /// The SM clock at which it was measured, where that is known.
    pub clock_mhz: Option<u32>,
    pub(crate) question: Question,
}

/// All that are built in.
pub fn points() -> &'static [Point] {
    static POINTS: OnceLock<Vec<Point>> = OnceLock::new();
    POINTS.get_or_init(|| TABLES.into_iter().flat_map(points_of).collect())
}

pub(crate) fn points_of(table: &'static str) -> impl Iterator<Item = Point> {
    let rows = csv::Reader::from_reader(table.as_bytes()).into_deserialize();
    rows.map(|row| Point::of(row.expect("a test reads it")))
}

type Row = (String, String, String, f64, String, Option<u32>, String);

impl Point {
    fn of((gpu, quantity, listed, measured, unit, clock_mhz, source): Row) -> Self {
        let &(_, generation, preset) =
            CARDS.iter().find(|(name, ..)| *name == gpu).expect("the card is known");
        let pairs = listed.split(';').filter_map(|pair| pair.split_once('='));
        let parameters = pairs.map(|(key, value)| (key.into(), value.into())).collect();
        let basis = match &*unit {
            "per warp load" | "blocks" => Basis::Count,
            _ if quantity == "device_attribute" => Basis::Count,
            _ if unit.contains("cycle") || clock_mhz.is_some() => Basis::Timed,
            _ if CLOCK_SEEN_ELSEWHERE.contains(&&*source) => Basis::InferredClock,
            _ => Basis::NoClock,
        };
        let mut curve = format!("{source}/{gpu}/{quantity}");
        let id = if listed.is_empty() { curve.clone() } else { format!("{curve}/{listed}") };
        let question = Question { source, quantity, parameters };
        let axis = AXES.iter().find_map(|&key| Some((key, question.text(key).parse().ok()?)));
        if let Some((axis, _)) = axis {
            // These follow from the axis, or differ in only a point or two.
            let is_constant = |pair: &&str| {
                !pair
                    .split('=')
                    .next()
                    .is_some_and(|key| [axis, "blocks_per_sm", "blocks", "stat"].contains(&key))
            };
            let constant: Vec<_> = listed.split(';').filter(is_constant).collect();
            curve = [curve, constant.join(";")].join("/").trim_end_matches('/').into();
        }
        Self { id, curve, axis, generation, preset, measured, unit, basis, clock_mhz, question }
    }

    /// Repeats its method on the preset of its card, at its clock, with these `KEY=VALUE` overrides.
    pub fn simulate(
        &self,
        overrides: &[String],
        stop: Option<Arc<AtomicBool>>,
    ) -> Result<f64, NoResult> {
        let preset =
            self.preset.ok_or(NoResult::Unreproducible("there is no preset for its card"))?;
        self.simulate_on(preset, overrides, stop)
    }

    /// The same on any preset or config file.
    pub fn simulate_on(
        &self,
        gpu: &str,
        overrides: &[String],
        stop: Option<Arc<AtomicBool>>,
    ) -> Result<f64, NoResult> {
        // The sources time a launch that they repeat, whose code is in the instruction caches.
        let mut settings = vec!["launch.code=warm".to_owned()];
        settings.extend(self.clock_mhz.map(|mhz| format!("clocks.core={mhz}MHz")));
        settings.extend_from_slice(overrides);
        let config =
            Resolved::load(gpu, &settings).map_err(|error| NoResult::Failed(error.to_string()))?;
        methods::measure(&self.question, &mut Bench::new(config, settings, stop))
    }
}
