//! A quick part of the microbenchmarks, whose errors must not grow.

use cyclewarp_micro::{NoResult, Point, points};

/// The parts of some points' ids, and their mean error in per cent. Lower one when the model gets better.
const RECORDED: &[(&[&str], f64)] = &[
    (&["gb-latency/A40", "footprint_kib=1"], 6.2),
    (&["gb-latency/L40", "footprint_kib=2"], 0.6),
    (&["luo-paper24/A100"], 8.4),
    (&["luo-paper24/RTX4090"], 5.4),
    (&["nvl-latency/H100-NVL/load_latency"], 2.1),
    (&["gb-stream/A40", "triad;block=512"], 0.6),
    (&["gb-stream/L40", "read;block=256"], 0.1),
    (&["gb-strides", "load_interval", "stride=1"], 2.5),
    (&["luo-dpx"], 1.4),
    (&["study-loop/H100"], 2.4),
    (&["sassdoc-banks"], 9.7),
    (&["nvl-sync"], 11.4),
    (&["nvl-tma", "latency"], 3.2),
    (&["nvl-tma", "batch_completion"], 6.9),
    (&["luo-dsm", "latency"], 3.8),
];
/// In percentage points.
const TOLERANCE: f64 = 0.3;

/// The absolute errors in per cent of the points whose ids have all of these parts.
fn errors(parts: &[&str], overrides: &[String]) -> Vec<f64> {
    let chosen = points().iter().filter(|point| parts.iter().all(|part| point.id.contains(part)));
    let error = |point: &Point| match point.simulate(overrides, None) {
        Ok(simulated) => Some(100.0 * (simulated / point.measured - 1.0).abs()),
        Err(NoResult::Unreproducible(_)) => None,
        Err(other) => panic!("{}: {other:?}", point.id),
    };
    let errors: Vec<_> = chosen.filter_map(error).collect();
    assert!(!errors.is_empty(), "{parts:?}");
    errors
}

/// The rows whose error has grown, each with its new one.
fn worse(rows: &[(&[&str], f64)], overrides: &[String]) -> Vec<String> {
    let check = |&(parts, recorded): &(&[&str], f64)| {
        let errors = errors(parts, overrides);
        let mean = errors.iter().sum::<f64>() / errors.len() as f64;
        (mean > recorded + TOLERANCE).then(|| format!("{parts:?}: {mean:.1}%, and not {recorded}%"))
    };
    rows.iter().filter_map(check).collect()
}

#[test]
fn no_error_has_grown() {
    assert_eq!(worse(RECORDED, &[]), [""; 0]);
}

#[test]
fn a_wrong_dram_clock_fails_that_check() {
    let row = RECORDED.iter().find(|(parts, _)| parts[0] == "gb-stream/A40").unwrap();
    assert_eq!(worse(&[*row], &["clocks.dram=6000MHz".into()]).len(), 1);
}

#[test]
fn the_interval_of_wgmma_is_within_three_per_cent_for_each_width() {
    let errors = errors(&["wgmma_interval"], &[]);
    assert!(errors.len() == 18 && errors.iter().all(|&error| error <= 3.0), "{errors:?}");
}
