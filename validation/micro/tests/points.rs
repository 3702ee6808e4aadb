//! The built-in points, and the accuracy of a quick subset of them.

use cyclewarp_micro::{Basis, NoResult, Point, points, sources};

/// The absolute errors in per cent of the points whose ids have all of these parts.
fn errors(parts: &[&str]) -> Vec<f64> {
    let chosen = points().iter().filter(|point| parts.iter().all(|part| point.id.contains(part)));
    let error = |point: &Point| match point.simulate(&[], None) {
        Ok(simulated) => Some(100.0 * (simulated / point.measured - 1.0).abs()),
        Err(NoResult::Unreproducible(_)) => None,
        Err(other) => panic!("{}: {other:?}", point.id),
    };
    let errors: Vec<_> = chosen.filter_map(error).collect();
    assert!(!errors.is_empty(), "{parts:?}");
    errors
}

#[test]
fn the_tables_and_listings_can_be_read() {
    let timed = |generation| {
        points()
            .iter()
            .filter(|own| own.basis == Basis::Timed && own.generation == generation)
            .count()
    };
    assert_eq!(["ampere", "ada", "hopper"].map(timed), [250, 99, 480]);
    let ids: std::collections::BTreeSet<_> = points().iter().map(|point| &point.id).collect();
    assert_eq!(ids.len(), points().len());
    for source in sources() {
        assert!(cyclewarp_exec::Module::parse(source.listing).unwrap().kernels().next().is_some());
    }
}

#[test]
fn the_interval_of_wgmma_is_within_three_per_cent_for_each_width() {
    let errors = errors(&["wgmma_interval"]);
    assert!(errors.len() == 18 && errors.iter().all(|&error| error <= 3.0), "{errors:?}");
}
