//! Energy in each command's output.

mod common;

use std::fs;

use common::text;
use serde_json::Value;

const RUN: &str = "run example:stencil:small";

#[test]
fn a_run_has_energy_only_with_prices_and_says_when_it_is_an_estimate() {
    let folder = tempfile::tempdir().unwrap();
    let total = |options: &str| {
        let result: Value =
            serde_json::from_str(&text(folder.path(), &format!("{RUN} --json - {options}")))
                .unwrap();
        result["total"].clone()
    };
    let priced = total("--gpu rtx-3090 --set clocks.core=1200MHz");
    let parts = ["base", "arithmetic", "l1", "shared", "l2", "dram"]
        .map(|part| priced["energy"]["parts"][part].as_f64().unwrap());
    assert!(
        (parts.iter().sum::<f64>() / priced["energy"]["joules"].as_f64().unwrap() - 1.0).abs()
            < 1e-9
    );
    assert_eq!(priced["energy"]["estimated"], false);
    assert_eq!(total("--gpu rtx-3090")["energy"]["estimated"], true);
    let unpriced = total("--gpu rtx-4090");
    assert!(unpriced.get("energy").unwrap().is_null());

    let printed = text(folder.path(), &format!("{RUN} --gpu a40 --html page.html"));
    let page = fs::read_to_string(folder.path().join("page.html")).unwrap();
    assert!([printed, page].iter().all(|own| own.contains("an estimate: the prices are scaled")));
    let warned =
        text(folder.path(), &format!("{RUN} --gpu rtx-3090 --set energy.limit=100W --json -"));
    assert!(warned.contains("above the board's limit of 100W"));
}

#[test]
fn comparisons_and_sweeps_show_energy() {
    let folder = tempfile::tempdir().unwrap();
    let compared =
        text(folder.path(), "compare example:stencil:small --gpu rtx-3090 --gpu rtx-4090");
    assert!(
        compared.contains("energy-delay product") && compared.contains("Energy is an estimate")
    );

    let study = "gpu = 'rtx-3090'\ninputs = ['example:stencil:small']
        axes.energy.l2.read = { from = '500pJ', to = '1nJ', step = '500pJ' }";
    fs::write(folder.path().join("study.toml"), study).unwrap();
    text(folder.path(), "sweep study.toml --out study");
    let read = |name: &str| fs::read_to_string(folder.path().join("study").join(name)).unwrap();
    assert!(read("results.html").contains("Time against energy"));
    let results: Value = serde_json::from_str(&read("results.json")).unwrap();
    let rows = results["rows"].as_array().unwrap();
    let [cheap, dear] = [&rows[0], &rows[rows.len() / 2]];
    assert!(
        cheap["cycles"] == dear["cycles"]
            && cheap["energy"]["parts"]["l2"].as_f64() < dear["energy"]["parts"]["l2"].as_f64()
    );
}
