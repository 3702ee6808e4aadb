//! Checks against real Nsight Compute reports, which are not part of the repository.
//!
//! `CYCLEWARP_SHARED` names the folder that holds `data/`. `CYCLEWARP_CORPUS` names a folder with
//! the reports of `data/ncu/manifest.json`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use cyclewarp_isa::Dim3;
use cyclewarp_traces::nsight::{ProfiledLaunch, Report};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

fn data(path: &str) -> PathBuf {
    let shared = std::env::var_os("CYCLEWARP_SHARED").expect("CYCLEWARP_SHARED is set");
    Path::new(&shared).join("data").join(path)
}

fn files_by_hash(folder: &Path, found: &mut BTreeMap<String, PathBuf>) {
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            files_by_hash(&path, found);
        } else {
            found.insert(format!("{:x}", Sha256::digest(std::fs::read(&path).unwrap())), path);
        }
    }
}

/// The manifest's fields that are copied from the report.
fn manifest_fields(ProfiledLaunch { setup, measured, .. }: &ProfiledLaunch) -> Value {
    let axes = |size: Dim3| [size.x, size.y, size.z];
    let metric = |name| measured.metrics.number(name);
    let version = setup.device.arch().unwrap().version();
    json!({
        "kernel": setup.short_name,
        "gpu": setup.device.name(),
        "cc": format!("{}.{}", version / 10, version % 10),
        "sms": setup.device.attributes.count("multiprocessor_count"),
        "grid": axes(setup.grid),
        "block": axes(setup.block),
        "cluster": setup.cluster().map(axes),
        "registers": setup.registers(),
        "static_smem": setup.static_shared_bytes(),
        "dynamic_smem": setup.dynamic_shared_bytes(),
        "smem_carveout": setup.carveout_bytes(),
        "cubin": setup.cubin.as_ref().is_some_and(|cubin| cubin.starts_with(b"\x7fELF")),
        "elapsed_cycles": metric("gpc__cycles_elapsed.max"),
        "duration_ns": metric("gpu__time_duration.sum"),
        "sm_active_avg": metric("sm__cycles_active.avg"),
        "sm_active_max": metric("sm__cycles_active.max"),
        "warp_insts": measured.warp_instructions(),
        "l1_hit_pct": metric("l1tex__t_sector_hit_rate.pct"),
        "l2_hit_pct": metric("lts__t_sector_hit_rate.pct"),
        "dram_read_bytes": metric("dram__bytes_read.sum"),
        "dram_write_bytes": metric("dram__bytes_write.sum"),
        "per_pc_counts": measured.per_pc("inst_executed").is_some(),
    })
}

/// The manifest rounds to one decimal.
fn agree(ours: &Value, theirs: &Value) -> bool {
    ours.as_f64().zip(theirs.as_f64()).map_or(ours == theirs, |(a, b)| (a - b).abs() <= 0.051)
}

#[test]
#[ignore = "needs the reports"]
fn reports_give_the_fields_of_the_manifest() {
    let manifest = std::fs::read(data("ncu/manifest.json")).unwrap();
    let manifest: Value = serde_json::from_slice(&manifest).unwrap();
    let mut files = BTreeMap::new();
    let corpus = std::env::var_os("CYCLEWARP_CORPUS").expect("CYCLEWARP_CORPUS is set");
    files_by_hash(Path::new(&corpus), &mut files);

    let mut wrong = Vec::new();
    for expected in manifest["launches"].as_array().unwrap() {
        let origin = &manifest["reports"][expected["report"].as_str().unwrap()];
        let Some(file) = files.get(origin["sha256"].as_str().unwrap()) else {
            wrong.push(format!("{}: its report is missing", expected["id"]));
            continue;
        };
        let report = Report::open(file).unwrap();
        let launch = &report.launches[expected["action"].as_u64().unwrap() as usize];
        let mut fields = manifest_fields(launch);
        let clocks = launch.setup.clocks;
        let cycles =
            clocks.sm_mhz.zip(expected["duration_ns"].as_f64()).map(|(mhz, ns)| mhz * ns / 1e3);
        // Where these are null, the reader knows more than the manifest.
        let optional = [
            ("mangled", json!(launch.setup.mangled_name)),
            ("sm_mhz", json!(clocks.sm_mhz)),
            ("l2_mhz", json!(clocks.l2_mhz)),
            ("dram_mhz", json!(clocks.dram_mhz)),
            ("elapsed_cycles_derived", json!(cycles.map(f64::round))),
        ];
        for (key, value) in optional.into_iter().filter(|(key, _)| !expected[key].is_null()) {
            fields[key] = value;
        }
        for (key, ours) in fields.as_object().unwrap() {
            if !agree(ours, &expected[key]) {
                wrong.push(format!("{} {key}: {ours}, not {}", expected["id"], expected[key]));
            }
        }
        let version = report.profiler_version.as_deref().unwrap_or_default();
        if !version.starts_with(origin["ncu_version"].as_str().unwrap()) {
            wrong.push(format!("{} version: {version}", expected["id"]));
        }
        if let (Some(counts), false) =
            (launch.measured.per_pc("inst_executed"), expected["debug_build"] == true)
        {
            let aligned = counts[0].0.0 == 0 && counts.iter().all(|(pc, _)| pc.0 % 16 == 0);
            let sum = counts.iter().map(|(_, count)| count).sum();
            if !aligned || Some(sum) != launch.measured.sum_over_pcs("inst_executed") {
                wrong.push(format!("{}: its pcs do not cover the kernel", expected["id"]));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
