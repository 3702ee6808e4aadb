//! Which presets have been compared with their own product.

use cyclewarp_micro::{Basis, points};

use crate::Manifest;

/// The presets by the names that the profiler gives their products.
const PROFILED: [(&str, &str); 9] = [
    ("t4", "Tesla T4"),
    ("a40", "NVIDIA A40"),
    ("a100-40gb", "NVIDIA A100-SXM4-40GB"),
    ("a100-80gb", "NVIDIA A100-SXM4-80GB"),
    ("rtx-3080", "NVIDIA GeForce RTX 3080"),
    ("rtx-4090", "NVIDIA GeForce RTX 4090"),
    ("h100-pcie", "NVIDIA H100 PCIe"),
    ("h100-sxm", "NVIDIA H100 80GB HBM3"),
    ("gh200", "NVIDIA GH200 480GB"),
];

/// Whether its product ran a solid launch of the built-in manifest, or a microbenchmark of memory
/// at a known clock.
pub fn is_validated(preset: &str) -> bool {
    let mut points =
        points().iter().filter(|own| own.preset == Some(preset) && own.basis == Basis::Timed);
    let product = PROFILED.iter().find(|(name, _)| *name == preset).map(|&(_, product)| product);
    points.any(|point| point.curve.contains("/chase_latency"))
        || product.is_some_and(|product| {
            let is_its = |case: &crate::manifest::Case| case.gpu.as_deref() == Some(product);
            Manifest::built_in()
                .launches
                .iter()
                .any(|case| is_its(case) && case.measured.solid == Some(true))
        })
}
