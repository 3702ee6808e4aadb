//! How far each preset has been compared with its own product.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

/// The presets by the names that the profiler gives their products. A TITAN V is a V100 with three
/// quarters of its L2 and of its memory.
const PROFILED: [(&str, &str); 12] = [
    ("v100", "TITAN V"),
    ("t4", "Tesla T4"),
    ("a40", "NVIDIA A40"),
    ("a100-40gb", "NVIDIA A100-SXM4-40GB"),
    ("a100-80gb", "NVIDIA A100-SXM4-80GB"),
    ("rtx-3080", "NVIDIA GeForce RTX 3080"),
    ("rtx-3090", "NVIDIA GeForce RTX 3090"),
    ("rtx-4090", "NVIDIA GeForce RTX 4090"),
    ("h100-pcie", "NVIDIA H100 PCIe"),
    ("h100-sxm", "NVIDIA H100 80GB HBM3"),
    ("gh200", "NVIDIA GH200 480GB"),
    ("rtx-5070ti", "NVIDIA GeForce RTX 5070 Ti"),
];

pub(crate) fn product_of(preset: &str) -> Option<&'static str> {
    PROFILED.iter().find(|(name, _)| *name == preset).map(|&(_, product)| product)
}

/// The `summary.cards` of the two runs of `validate` in docs/accuracy.md. The example
/// `record-evidence` makes the file.
#[derive(Deserialize)]
struct Record {
    launches: BTreeMap<String, Compared>,
    microbenchmarks: BTreeMap<String, Compared>,
}

static RECORD: LazyLock<Record> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../data/evidence.json")).expect("a test reads it")
});

/// Some measurements of one product, against the simulator.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[non_exhaustive]
pub struct Compared {
    /// How many there are.
    pub cases: usize,
    /// Their mean absolute error, in per cent.
    pub mape: f64,
}

/// What a preset has been compared with.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Evidence {
    /// The solid launches of the built-in manifest that ran on its product.
    pub launches: Option<Compared>,
    /// The curves of microbenchmarks on its product, in cycles or with a recorded clock.
    pub curves: Option<Compared>,
}

impl Evidence {
    /// That of a preset.
    pub fn of(preset: &str) -> Self {
        Self {
            launches: product_of(preset).and_then(|product| RECORD.launches.get(product)).copied(),
            curves: RECORD.microbenchmarks.get(preset).copied(),
        }
    }

    /// Whether the model was fitted with these measurements in view; None if there are none. Each
    /// preset has some that were in view, so its errors are at least partly those of a fit.
    pub fn is_fitted_on(self) -> Option<bool> {
        self.launches.or(self.curves).map(|_| true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Manifest;

    #[test]
    fn the_record_has_every_solid_launch_of_each_product() {
        let launches = Manifest::built_in().launches;
        for (preset, product) in PROFILED {
            let solid = launches.iter().filter(|case| {
                case.gpu.as_deref() == Some(product) && case.measured.solid == Some(true)
            });
            let recorded = Evidence::of(preset).launches.map_or(0, |compared| compared.cases);
            assert_eq!(recorded, solid.count(), "{preset}");
        }
        assert_eq!(Evidence::of("b200").is_fitted_on(), None);
    }
}
