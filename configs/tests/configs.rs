//! Presets load, and bad configs are refused with their place and a remedy.

use std::fs;

use cyclewarp_configs::{Bytes, Resolved, SmConfig, preset_names};

const NONE: [&str; 0] = [];

fn refusal(text: &str) -> String {
    let text = format!("extends = \"rtx-a6000\"\n{text}");
    Resolved::parse("my.toml", &text, &NONE).unwrap_err().to_string()
}

#[test]
fn every_preset_loads_and_gives_a_source_for_every_value() {
    let tags =
        ["paper", "artifact", "compiler", "published", "measured", "derived", "fitted", "assumed"];
    assert_eq!(preset_names().count(), 21);
    for name in preset_names() {
        let text = Resolved::load(name, &NONE).unwrap().to_toml();
        let values = text.lines().filter(|line| line.contains(" = ") && !line.starts_with('#'));
        for line in values.skip(2) {
            let source = line.split_once("  # ").map_or("", |(_, source)| source);
            assert!(tags.iter().any(|tag| source.starts_with(tag)), "{name}: {line}");
        }
    }
}

#[test]
fn presets_reach_their_published_dram_bandwidth() {
    for (name, gigabytes) in [
        ("rtx-2080ti", 616.0),
        ("ampere", 768.0),
        ("rtx-3080", 760.0),
        ("a100-40gb", 1555.0),
        ("a100-80gb", 2039.0),
        ("ada", 1008.0),
        ("l40", 864.0),
        ("hopper", 3352.0),
        ("h100-nvl", 3939.0),
        ("blackwell", 1792.0),
        ("rtx-5080", 960.0),
        ("rtx-5070ti", 896.0),
    ] {
        let peak = Resolved::load(name, &NONE).unwrap().config().dram_bytes_per_second() / 1e9;
        assert!((peak - gigabytes).abs() < 1.0, "{name}: {peak}");
    }
}

#[test]
fn a_printed_config_shows_totals_with_units_and_loads_back() {
    let h100 = Resolved::load("h100-sxm", &["l2.size=25MiB"]).unwrap();
    let text = h100.to_toml();
    for total in ["66.9 TFLOP/s", "25MiB in 80 slices of 320KiB", "3352 GB/s", "5120 bits"] {
        assert!(text.contains(total), "{total}");
    }
    assert_eq!(Resolved::parse("copy.toml", &text, &NONE).unwrap().hash(), h100.hash());
}

#[test]
fn files_extend_files_and_overrides_come_last() {
    let folder = tempfile::tempdir().unwrap();
    let child = folder.path().join("child.toml");
    fs::write(
        folder.path().join("base.toml"),
        "\u{feff}extends = 'ada'\r\n[sm]\r\ncount = 7\r\nblocks = 3",
    )
    .unwrap();
    fs::write(&child, "extends = 'base.toml'\nsm.count = 9\nl2.size = '3MiB'").unwrap();
    let overrides = ["l2.size=12MiB", "sm.issue.policy=lrr", "l1.carve_outs=[0, 16KiB]"];
    let loaded = Resolved::load(child.to_str().unwrap(), &overrides).unwrap();
    let config = loaded.config();
    assert_eq!((config.sm.count, config.sm.blocks, config.l2.slices), (9, 3, 36));
    assert_eq!((config.l2.size, &*config.sm.issue.policy), (Bytes(12 << 20), "lrr"));
    assert_eq!(config.l1.carve_outs, [Bytes(0), Bytes(16 << 10)]);

    fs::write(folder.path().join("base.toml"), "extends = 'child.toml'").unwrap();
    let error = Resolved::load(child.to_str().unwrap(), &NONE).unwrap_err();
    assert!(error.to_string().contains("in a circle"), "{error}");
}

#[test]
fn a_file_with_only_an_architecture_takes_the_rest_from_its_default_preset() {
    let loaded = Resolved::parse("my.toml", "architecture = 'sm_90'", &NONE).unwrap();
    assert_eq!(loaded.hash(), Resolved::load("h100-sxm", &NONE).unwrap().hash());
    let error = Resolved::parse("my.toml", "sm.count = 1", &NONE).unwrap_err();
    assert!(error.to_string().contains("extends = "), "{error}");
}

#[test]
fn the_hash_follows_values_and_not_their_spelling() {
    let hash = |set: &str| Resolved::load("a40", &[set]).unwrap().hash().to_owned();
    assert_eq!(hash("l2.size=6144KiB"), hash("description=another"));
    assert_ne!(hash("clocks.dram=7252MHz"), hash("clocks.dram=7251MHz"));
}

#[test]
fn mistakes_are_refused_with_file_line_and_remedy() {
    for (text, expected) in [
        ("l2.latency = 2O", "l2.latency = 2O"),
        ("l2.latency = -5", "expected a whole number from 0"),
        ("sm.count = 0", "`sm.count` must be from 1 to 4096, not 0"),
        ("sm.cuont = 4", "unknown key `sm.cuont`; did you mean `sm.count`?"),
        ("prefetch.lines = 4", "did you mean `sm.prefetch.lines`?"),
        ("sm.issue.policy = 'not_gto'", "`cggty`, `gto`, `lrr`, `oldest`"),
        ("l2.size = '6MB'", "expected a size such as \"128KiB\", in GiB, MiB, KiB, B"),
        ("l2.size = 0", "must be from 128B to 4GiB, not 0B"),
        ("clocks.core = 1800", "a frequency such as \"1800MHz\""),
        ("l1.size = '64KiB'", "must exceed the largest carve-out"),
        ("sm.memory.global_load.raw = [32, 0, 38]", "must be from 1 to 100000, not 0"),
        ("sm.l0i.ways = 3", "a multiple of one set, which is 384B"),
        ("sm.ops.alu.units = ['alu', 'memory']", "one queued unit"),
        ("architecture = 'sm_999'", "use one of sm_60"),
    ] {
        let message = refusal(text);
        assert!(message.starts_with("my.toml:2: ") && message.contains(expected), "{message}");
    }
}

#[test]
fn mistakes_on_the_command_line_name_the_option() {
    let refusal = |name: &str, set: &[&str]| Resolved::load(name, set).unwrap_err().to_string();
    assert!(refusal("rtx4090", &[]).contains("did you mean `rtx-4090`?"));
    assert!(refusal("a40", &["l2.latency=2O"]).starts_with("--set l2.latency=2O: `l2.latency`"));
    assert!(refusal("a40", &["l2.size"]).contains("expected KEY=VALUE"));
    assert!(refusal("h100-sxm", &["dram.channels=3"]).contains("even number"));
}

#[test]
fn an_unknown_gpu_leads_to_its_own_product_and_never_to_another() {
    let suggested = |name: &str| {
        let message = Resolved::load(name, &NONE).unwrap_err().to_string();
        preset_names().filter(|preset| message.contains(&format!("`{preset}`"))).collect::<Vec<_>>()
    };
    assert_eq!(suggested("h100"), ["h100-sxm", "h100-pcie", "h100-nvl"]);
    assert_eq!(suggested("NVIDIA A100-SXM4"), ["a100-40gb", "a100-80gb"]);
    assert_eq!(suggested("2080"), ["rtx-2080ti"]);
    assert_eq!(suggested("A6000"), ["rtx-a6000"]);
    for other_product in ["a10", "b300", "rtx-4080", "a4000", "p100"] {
        assert_eq!(suggested(other_product), [""; 0], "{other_product}");
    }
}

#[test]
fn presets_reach_their_published_arithmetic_rates() {
    let teraflops = |name: &str, per_sm: fn(&SmConfig) -> u32| {
        let preset = Resolved::load(name, &NONE).unwrap();
        let (sm, clock) = (&preset.config().sm, preset.config().clocks.core);
        (2.0 * f64::from(per_sm(sm) * sm.count) * clock.hertz() / 1e12).round()
    };
    assert_eq!(teraflops("rtx-4090", |sm| sm.tensor.fp8), 661.0);
    assert_eq!(teraflops("rtx-4090", |sm| sm.tensor.fp8_to_f32), 330.0);
    assert_eq!(teraflops("l40", |sm| sm.tensor.fp8_to_f32), 362.0);
    assert_eq!(teraflops("rtx-5090", |sm| sm.tensor.fp4), 1676.0);
    let fp64 = |sm: &SmConfig| 32 * sm.sub_cores / sm.ops.fp64.interval.0;
    assert_eq!([teraflops("h100-pcie", fp64), teraflops("h800-pcie", fp64)], [26.0, 1.0]);
}

#[test]
fn a_setting_that_other_keys_leave_without_effect_is_known() {
    let idle = |config: Resolved| {
        config.idle_settings().into_iter().map(|idle| idle.key).collect::<Vec<_>>()
    };
    let a40 = |set: &[&str]| Resolved::load("a40", set).unwrap();
    let readers = "sm.scoreboard.readers=3";
    assert_eq!(
        idle(a40(&[readers, "sm.tma.queue=1", "sm.count=2"])),
        ["sm.scoreboard.readers", "sm.tma.queue"]
    );
    assert_eq!(idle(a40(&[readers, "sm.dependences=scoreboard"])), [""; 0]);
    for name in preset_names() {
        let complete = Resolved::load(name, &NONE).unwrap().to_toml();
        assert_eq!(idle(Resolved::parse("my.toml", &complete, &NONE).unwrap()), [""; 0], "{name}");
    }
}

#[test]
fn a_policys_parameter_is_a_key_like_any_other() {
    let load = |settings: &[&str]| Resolved::load("a40", settings);
    let stride = load(&["l1.prefetcher=stride"]).unwrap();
    assert_eq!(stride.with(&["l1.stride.distance=4"]).unwrap().hash(), stride.hash());
    let far = stride.with(&["l1.stride.distance=9"]).unwrap();
    assert_ne!(far.hash(), stride.hash());
    assert_eq!(far.to_json()["l1"]["stride"], serde_json::json!({ "distance": 9, "entries": 256 }));
    assert_eq!(Resolved::parse("shown", &far.to_toml(), &NONE).unwrap().hash(), far.hash());

    let unchosen = load(&["l1.stride.distance=9"]).unwrap();
    assert_eq!(unchosen.hash(), load(&[]).unwrap().hash());
    assert!(unchosen.idle_settings()[0].to_string().ends_with("`l1.prefetcher` is not `stride`"));

    for (text, words) in [
        (
            "l1.stride.distance = 0",
            "my.toml:2: `l1.stride.distance` must be a whole number from 1 to 64, not 0",
        ),
        ("l1.stride.distnce = 2", "did you mean `l1.stride.distance`?"),
        ("l2.replacement = 'near-lru'", "expected one of `lru`, `random`, `srrip`"),
    ] {
        assert!(refusal(text).contains(words), "{}", refusal(text));
    }
}

#[test]
fn more_sms_bring_more_gpcs_unless_their_number_is_given() {
    let gpcs = |gpu: &Resolved| (gpu.config().network.gpcs, gpu.config().network.gpc_sizes.len());
    let h100 = Resolved::load("h100-sxm", &NONE).unwrap();
    let doubled = h100.with(&["sm.count=264"]).unwrap();
    assert_eq!(gpcs(&doubled), (16, 16));
    assert_eq!(gpcs(&doubled.with(&["sm.count=66"]).unwrap()), (8, 8));
    assert_eq!(gpcs(&h100.with(&["network.gpcs=8", "sm.count=264"]).unwrap()), (8, 8));
    assert_eq!(
        gpcs(&Resolved::parse("shown", &h100.to_toml(), &["sm.count=198"]).unwrap()),
        (12, 12)
    );
}
