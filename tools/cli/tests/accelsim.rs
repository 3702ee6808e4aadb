//! Accel-Sim's command line and config files.

mod common;

use std::fs;
use std::process::Command;

use common::{command, failure, json, text};

const CONFIG: &str = include_str!("data/gpgpusim.config");
const OPTIONS: &str = "-trace set/kernelslist.g -config gpgpusim.config -config trace.config";

fn run_folder() -> tempfile::TempDir {
    let folder = common::trace(2);
    fs::write(folder.path().join("gpgpusim.config"), CONFIG).unwrap();
    fs::write(folder.path().join("trace.config"), include_str!("data/trace.config")).unwrap();
    folder
}

fn values(output: &str, key: &str) -> Vec<String> {
    output
        .lines()
        .filter_map(|line| Some(line.strip_prefix(key)?.strip_prefix(" = ")?.trim().into()))
        .collect()
}

#[test]
fn an_imported_config_has_the_chip_and_lists_what_it_ignored() {
    let folder = run_folder();
    text(folder.path(), "config import gpgpusim.config trace.config --out gpu.toml");
    let config = json(folder.path(), "config show gpu.toml")["config"].take();
    for (key, value) in [
        ("/sm/count", "12"),
        ("/sm/warps", "32"),
        ("/sm/issue/policy", "gto"),
        ("/clocks/l2", "1400MHz"),
        ("/clocks/dram", "4001MHz"),
        ("/dram/channel_bits", "32"),
        ("/l1/carve_outs/2", "64KiB"),
        ("/l2/slices", "12"),
        ("/l2/size", "768KiB"),
        ("/launch/overhead", "2500"),
    ] {
        assert_eq!(config.pointer(key).unwrap().to_string().trim_matches('"'), value, "{key}");
    }
    let imported = fs::read_to_string(folder.path().join("gpu.toml")).unwrap();
    assert_eq!(imported.matches("#   -").count(), 4);
    assert!(imported.contains("see energy:\n#   -power_simulation_enabled"), "{imported}");

    for saved in [
        format!("\u{feff}{CONFIG}"),
        CONFIG.replace('\n', "\r\n"),
        CONFIG.replace(' ', "\t").trim().into(),
    ] {
        fs::write(folder.path().join("gpgpusim.config"), saved).unwrap();
        assert_eq!(text(folder.path(), "config import gpgpusim.config trace.config"), imported);
    }
}

#[test]
fn a_wrong_config_is_refused_at_its_line() {
    let folder = run_folder();
    for (from, to, part) in [
        ("clusters 6", "clusters 6O", "config:4: `-gpgpu_n_clusters` must be a whole number"),
        ("1500:1500:", "1500:", "config:6: `-gpgpu_clock_domains`"),
        ("major 8", "major 6", "config:2: compute capability 6.6"),
        ("S:64:128:8,L:B:m:L:P,A:192:4,32:0,32", "none", "needs this cache"),
        ("RRD=6\"", "RRD=6", "config:17: this quote is never closed"),
        ("gto", "gto lrr", "config:8: expected an option"),
        ("-power_simulation_enabled", "-config wrong.config", "in a circle"),
        (
            "clusters 6",
            "clusters 0",
            "config:4: `-gpgpu_n_clusters` does not fit: `sm.count` must be from 1",
        ),
    ] {
        fs::write(folder.path().join("wrong.config"), CONFIG.replace(from, to)).unwrap();
        let message = failure(folder.path(), "config import wrong.config", 1);
        assert!(message.contains(part), "{message}");
    }
    fs::write(folder.path().join("wrong.config"), vec![b'#'; 2 << 20]).unwrap();
    assert!(failure(folder.path(), "config import wrong.config", 1).contains("1 MiB"));
}

#[test]
fn its_command_line_prints_running_totals_and_nothing_on_standard_error() {
    let folder = run_folder();
    text(folder.path(), "config import gpgpusim.config --out gpu.toml");
    let result = json(folder.path(), "run set --gpu gpu.toml --set launch.overhead=4000");
    let output = command(folder.path(), &format!("{OPTIONS} -gpgpu_kernel_launch_latency 4000"))
        .output()
        .unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{}", common::stderr(&output));
    let lines = String::from_utf8(output.stdout).unwrap();
    assert!(
        lines.starts_with("Accel-Sim [build")
            && lines.ends_with("GPGPU-Sim: *** exit detected ***\n")
    );
    assert_eq!(values(&lines, "kernel_name"), ["k1", "k2"]);
    assert_eq!(
        values(&lines, "gpu_tot_sim_cycle"),
        [&result["kernels"][0], &result["total"]].map(|own| own["cycles"].to_string())
    );
    assert_eq!(values(&lines, "gpu_tot_sim_insn"), ["96", "192"]);
    assert_eq!(
        values(&lines, "\tTotal_core_cache_stats_breakdown[GLOBAL_ACC_R][TOTAL_ACCESS]"),
        ["4", "8"]
    );
    assert!(
        text(folder.path(), &format!("{OPTIONS} -gpgpu_max_cycle 100"))
            .contains("break due to reaching")
    );
    assert!(failure(folder.path(), "-trace set", 1).contains("give gpgpusim.config"));
}

#[test]
#[cfg(unix)]
fn it_also_answers_to_accel_sims_name_with_that_default_trace() {
    let folder = run_folder();
    let link = folder.path().join("accel-sim.out");
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_cyclewarp"), &link).unwrap();
    fs::rename(folder.path().join("set"), folder.path().join("traces")).unwrap();
    let output = Command::new(link)
        .current_dir(&folder)
        .args(["-config", "./gpgpusim.config"])
        .output()
        .unwrap();
    assert_eq!(values(&String::from_utf8(output.stdout).unwrap(), "kernel_launch_uid"), ["1", "2"]);
}

#[test]
fn a_config_that_states_an_older_architecture_than_its_code_is_raised() {
    let folder = run_folder();
    let volta = CONFIG.replace("major 8", "major 7").replace("minor 6", "minor 0");
    fs::write(folder.path().join("gpgpusim.config"), volta).unwrap();
    assert!(text(folder.path(), OPTIONS).contains("cyclewarp: sm_86 SMs"));
    fs::write(folder.path().join("uniform.config"), "-specialized_unit_4 1,4,4,4,4,UDP").unwrap();
    for (more, preset) in
        [("", "v100"), ("uniform.config", "rtx-2080ti"), ("--architecture sm_90", "h100-sxm")]
    {
        assert!(
            text(folder.path(), &format!("config import gpgpusim.config {more}"))
                .starts_with(&format!("extends = \"{preset}\""))
        );
    }
}

#[test]
fn each_key_on_its_command_line_takes_effect_or_is_named() {
    let folder = run_folder();
    let printed = |option: &str| text(folder.path(), &format!("{OPTIONS} {option}"));
    for option in
        ["-gpgpu_max_insn 100", "-gpgpu_gmem_skip_L1D 1", "-gpgpu_scheduler two_level_active:6:0:1"]
    {
        let key = option.split(' ').next().unwrap();
        assert!(printed(option).contains(key) && !printed("").contains(key), "{option}");
    }
    assert!(
        printed("-gpgpu_n_clustres 2").contains("misspelt -gpgpu_n_clusters: -gpgpu_n_clustres")
    );
    assert!(!printed("-gpgpu_max_cycle 9000").contains(" -gpgpu_max_cycle\n"));
}
