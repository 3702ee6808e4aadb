//! Energy is the base power times the time, plus events times prices.

use cyclewarp_configs::Resolved;
use cyclewarp_sim::{Counter, Energy, EnergyPart, Metric, Stats};

use crate::keys::leaves;
use crate::statistics::MIXED;
use crate::{gpu, try_run};

const TIGHT: [&str; 2] = ["sm.count=2", "l2.size=96KiB"];

fn energy(stats: &Stats, settings: &[&str]) -> Energy {
    Energy::of(stats, Resolved::load("rtx-3090", settings).unwrap().config()).unwrap()
}

fn assert_near(found: f64, expected: f64) {
    assert!((found / expected - 1.0).abs() < 1e-9, "{found} is not {expected}");
}

#[test]
fn arithmetic_is_priced_by_its_active_lanes_and_the_base_by_time() {
    let script = "FFMA R9, R2, R5, R6 ; mask=0xff\n".repeat(100);
    let prices = [
        "energy.arithmetic.issue=10pJ",
        "energy.arithmetic.fma=200pJ",
        "energy.base=100W",
        "clocks.core=1GHz",
    ];
    let stats = try_run(&mut gpu("rtx-3090", &prices), &script).unwrap();
    let energy = energy(&stats, &prices);
    assert_near(energy.part(EnergyPart::Arithmetic), 100.0 * (10e-12 + 200e-12 / 4.0));
    assert_near(energy.part(EnergyPart::Base), 100.0 * stats.get(Counter::Cycles) as f64 / 1e9);
    assert_eq!(energy.part(EnergyPart::Shared), 0.0);
}

#[test]
fn every_price_moves_one_part_and_the_parts_add_up() {
    let stats = try_run(&mut gpu("rtx-3090", &TIGHT), MIXED).unwrap();
    let (config, usual) = (Resolved::load("rtx-3090", &[""; 0]).unwrap(), energy(&stats, &[]));
    let parts = EnergyPart::ALL.iter().map(|&part| usual.part(part));
    assert!(parts.clone().all(|joules| joules > 0.0));
    let seconds = Metric::Seconds.of(&stats, config.config()).unwrap();
    assert_near(parts.sum(), usual.watts() * seconds);
    assert_near(usual.joules() * seconds, usual.joule_seconds());

    let keys = leaves(&config.to_json()["energy"], "");
    let prices: Vec<_> = keys.iter().filter(|(key, _)| key.contains('.')).collect();
    assert!(prices.len() > 20);
    for (key, value) in prices {
        let dearer = if value.as_str().unwrap().ends_with('W') { "99W" } else { "99nJ" };
        let changed = energy(&stats, &[&format!("energy.{key}={dearer}")]);
        let moved = EnergyPart::ALL.iter().filter(|&&part| changed.part(part) != usual.part(part));
        let table = key.split('.').next().unwrap().replace("registers", "arithmetic");
        assert_eq!(moved.map(|part| part.info().name).collect::<Vec<_>>(), [table], "{key}");
    }
    let scaled = energy(&stats, &["energy.sm_percent=200", "energy.memory_percent=50"]);
    for (&part, factor) in EnergyPart::ALL.iter().zip([1.0, 2.0, 2.0, 2.0, 0.5, 0.5]) {
        assert_near(scaled.part(part), factor * usual.part(part));
    }
}

#[test]
fn a_policy_prices_its_own_counter() {
    let settings =
        ["sm.issue.policy=ccws", "l1.data_size=16KiB", "sm.issue.ccws.victim_hit_pj=2.5"];
    let thrashing =
        ".block 1024\nagain:\nLDG.E R4, [R2.64] ; stall=2 write=SB0 wait=SB0 at=256*lane+8320*warp
        BRA again ; stall=5 taken=20";
    let stats = try_run(&mut gpu("rtx-3090", &settings), thrashing).unwrap();
    let (_, hits) = stats.of_policies(Resolved::load("rtx-3090", &settings).unwrap().config())[0];
    let [priced, free] =
        [3, 2].map(|count| energy(&stats, &settings[..count]).part(EnergyPart::Arithmetic));
    assert!(hits > 0);
    assert_near(priced - free, 2.5e-12 * hits as f64);
}

#[test]
fn only_a_product_with_prices_has_energy_and_only_its_own_at_their_clock_are_no_estimate() {
    let of = |name: &str, settings: &[&str]| {
        let config = Resolved::load(name, settings).unwrap();
        (Energy::of(&Stats::default(), config.config()).is_some(), Energy::caveat(config.config()))
    };
    assert_eq!(of("rtx-4090", &[]), (false, None));
    assert_eq!(of("rtx-3090", &["clocks.core=1200MHz"]), (true, None));
    assert!(of("rtx-3090", &[]).1.unwrap().contains("hold at 1200MHz"));
    assert!(of("a40", &[]).1.unwrap().contains("another product's"));
}
