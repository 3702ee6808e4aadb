//! Whole CUDA programs through `exec`, and the measuring kit. These need NVIDIA's compiler.
#![cfg(target_os = "linux")]

mod common;

use std::fs;
use std::path::Path;
use std::process::Command;

use common::{command, failure, json, stderr, text};
use cyclewarp_configs::Resolved;
use cyclewarp_launch::Toolchain;
use serde_json::Value;
use tempfile::TempDir;

const GPUS: [(&str, &str); 3] = [("ampere", "sm_86"), ("ada", "sm_89"), ("hopper", "sm_90")];

/// A folder with the program `app`.
fn built(name: &str, flags: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/programs/{name}.cu"));
    let mut nvcc = Command::new(Toolchain::default().find("nvcc").unwrap());
    let output = nvcc
        .current_dir(&folder)
        .arg(source)
        .args(["-o", "app"])
        .args(flags.split(' '))
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", stderr(&output));
    folder
}

/// What a program that passes prints, and its result.
fn passes(folder: &Path, options: &str) -> (String, Value) {
    let printed = text(folder, &format!("exec --json result.json {options} -- ./app"));
    assert!(printed.ends_with("passed\n"), "{printed}");
    (printed, serde_json::from_slice(&fs::read(folder.join("result.json")).unwrap()).unwrap())
}

fn figure(printed: &str, name: &str) -> f64 {
    let rest =
        printed.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": ")).unwrap();
    rest.split(' ').next().unwrap().parse().unwrap()
}

#[test]
#[ignore = "needs NVIDIA's tools"]
fn each_group_of_calls_works_on_each_generation_and_the_recording_replays() {
    for (gpu, arch) in GPUS {
        let folder = built("calls", &format!("--cudart shared -arch {arch}"));
        let options =
            format!("--gpu {gpu} --set sm.count=20 --set l2.size=3MiB --set launch.gap=0ns");
        let (printed, result) = passes(folder.path(), &format!("{options} --record app.cwt"));
        assert!(
            printed.starts_with(&format!(
                "{arch}, 20 SMs, 3145728 bytes of L2\nthread 1 says hello 0.50 10000000000\n"
            )),
            "{printed}"
        );

        let seconds = last_two(&result);
        assert!(figure(&printed, "two launches") / 1e3 < 0.7 * seconds, "{printed}");
        // The cooperative launch polls, so its recording has other steps, and says so.
        let replayed = json(folder.path(), &format!("run app.cwt {options}"));
        let [live, replayed] = [&result, &replayed].map(|own| own["kernels"].as_array().unwrap());
        assert_eq!(live.len(), replayed.len());
        let figures = |launch: &Value| {
            ["cycles", "warp_instructions", "warp_cycles", "l2_read_sectors"]
                .map(|key| launch[key].clone())
        };
        let differing: Vec<_> =
            live.iter().zip(replayed).filter(|(a, b)| figures(a) != figures(b)).collect();
        assert!(differing.len() <= 1, "{differing:?}");
        for (launch, _) in differing {
            let name = cyclewarp_driver::output::short_name(launch["name"].as_str().unwrap());
            assert!(
                result["host"]["warnings"].to_string().contains(&format!("timing steers `{name}`"))
            );
        }

        let (printed, result) = passes(folder.path(), &format!("{options} --no-overlap"));
        assert!((figure(&printed, "two launches") / 1e3 / last_two(&result) - 1.0).abs() < 1e-5);
    }
}

fn last_two(result: &serde_json::Value) -> f64 {
    let newest = result["kernels"].as_array().unwrap().iter().rev().take(2);
    newest.map(|own| own["metrics"]["seconds"].as_f64().unwrap()).sum()
}

#[test]
#[ignore = "needs NVIDIA's tools"]
fn streams_events_and_copies_order_launches_as_cuda_does() {
    let folder = built("streams", "--cudart shared -arch sm_86");
    let (printed, result) = passes(folder.path(), "--gpu a40 --record app.cwt");
    let chains = "one: 1\ntwo streams: 2\ndefault between: 3\nnon-blocking: 1\nevent: 2\n\
                  one stream awaited: 2\nasync copy: 1\ncopy: 2\npassed\n";
    assert_eq!(printed, chains);
    let warnings = result["host"]["warnings"].to_string();
    assert!(warnings.contains("past the end of") && warnings.contains("counts each copy in full"));
    assert_eq!(json(folder.path(), "run app.cwt --gpu a40")["total"], result["total"]);
}

#[test]
#[ignore = "needs NVIDIA's tools"]
fn clusters_and_tensor_maps_work_and_the_options_of_run_apply() {
    let folder = built("hopper", "--cudart shared -arch sm_90 -lineinfo");
    let (_, result) = passes(folder.path(), "--kernel copy* --explain --what-if --html page.html");
    assert_eq!((&result["gpu"], &result["kernels"][0]["launch"]), (&"h100-sxm".into(), &2.into()));
    assert_eq!(
        (&result["total"]["tma_copies"], &result["what_if"][0]["limit"]),
        (&1.into(), &"launch".into())
    );
    assert!(fs::read_to_string(folder.path().join("page.html")).unwrap().contains("hopper.cu:"));
    let output = command(folder.path(), "exec -- ./app").output().unwrap();
    assert!(output.stdout == b"passed\n" && stderr(&output).contains("Why warps stalled"));
    assert_eq!(text(folder.path(), "exec --csv - -- ./app").lines().count(), 3);
}

#[test]
#[ignore = "needs NVIDIA's tools"]
fn launch_bounds_barriers_and_a_preferred_carve_out_hold() {
    let folder = built("resources", "--cudart shared -gencode arch=compute_80,code=sm_90");
    let (_, result) = passes(folder.path(), "--gpu h100-sxm --record app.cwt");
    let occupancy = |result: &Value, key: &str| -> Vec<_> {
        let kernels = result["kernels"].as_array().unwrap();
        kernels.iter().map(|kernel| kernel["occupancy"][key].as_u64().unwrap()).collect()
    };
    assert_eq!(occupancy(&result, "blocks_per_sm"), [21, 5, 32, 1, 12, 26]);
    assert_eq!(occupancy(&result, "carve_out_bytes")[2..], [228, 8, 64, 132].map(|kib| kib << 10));
    assert_eq!(json(folder.path(), "run app.cwt --gpu h100-sxm")["kernels"], result["kernels"]);
}

#[test]
#[ignore = "needs NVIDIA's tools"]
fn a_program_that_reads_the_clock_finds_the_latencies_of_the_config() {
    for (gpu, arch) in GPUS {
        let folder = built("latencies", &format!("--cudart shared -arch {arch}"));
        let options = format!("--gpu {gpu} --set l2.partitions=1");
        let config = json(folder.path(), &format!("config show {gpu}"))["config"].take();
        let value = |key: &str| config.pointer(key).and_then(Value::as_f64).unwrap();
        let clock = |key: &str| {
            config
                .pointer(key)
                .and_then(|own| own.as_str()?.strip_suffix("MHz")?.parse::<f64>().ok())
                .unwrap()
        };
        let (printed, _) = passes(folder.path(), &options);
        assert_eq!(figure(&printed, "FFMA"), 4.0);
        assert!((5000.0..5100.0).contains(&figure(&printed, "spin")), "{printed}");
        let (l1, l2) = (figure(&printed, "L1"), figure(&printed, "L2"));
        assert!((l1 - value("/sm/memory/global_load/raw/1")).abs() <= 2.5, "{printed}");
        // The rest is the transfer through each port, and the distance to the slice.
        let path = l1 + 2.0 * value("/network/latency") + value("/l2/latency");
        assert!((0.97 * path..1.1 * path).contains(&l2), "{path}: {printed}");

        let (slower, _) = passes(
            folder.path(),
            &format!("{options} --set l2.latency={}", value("/l2/latency") + 100.0),
        );
        assert!(
            (figure(&slower, "L2") - l2 - 100.0 * clock("/clocks/core") / clock("/clocks/l2"))
                .abs()
                < 1.0
                && figure(&slower, "L1") == l1,
            "{slower}"
        );
    }
}

#[test]
#[ignore = "needs NVIDIA's tools"]
fn a_run_that_goes_wrong_names_the_cause_and_reports_no_cycles() {
    let folder = built("wrong", "--cudart shared -arch sm_86");
    for (way, status, cause, printed) in [
        ("call", 1, "`cudaGraphCreate` is not implemented", "cudaErrorNotSupported\npassed\n"),
        ("instruction", 1, "`TLD", ""),
        ("address", 1, "past the end of `cudaMalloc 1`", ""),
        ("abort", 134, "SIGABRT", ""),
        ("status", 7, "--any-status", "passed\n"),
    ] {
        let output = command(
            folder.path(),
            &format!("exec --json result.json --record app.cwt -- ./app {way}"),
        )
        .output()
        .unwrap();
        let message = stderr(&output);
        assert_eq!(
            (output.status.code(), &output.stdout[..]),
            (Some(status), printed.as_bytes()),
            "{message}"
        );
        assert!(message.contains(cause) && !message.contains("Cycles"), "{message}");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1, "{way}");
    }
    assert!(failure(folder.path(), "exec --any-status -- ./app status", 7).contains("Cycles"));
    assert!(failure(folder.path(), "exec --record app -- ./app", 1).contains("is an input"));
    assert!(
        failure(built("wrong", "-arch sm_86").path(), "exec -- ./app", 1)
            .contains("--cudart shared")
    );

    fs::write(folder.path().join("blas.c"), "int blas;").unwrap();
    let mut library = Command::new("cc");
    library.current_dir(&folder).args([
        "-shared",
        "blas.c",
        "-o",
        "libcublas.so",
        "-Wl,-soname,libcublas.so.13",
    ]);
    assert!(library.status().unwrap().success());
    let flags =
        format!("--cudart shared -Xlinker --no-as-needed -L{} -lcublas", folder.path().display());
    assert!(
        failure(built("wrong", &flags).path(), "exec -- ./app", 1).contains("uses libcublas.so.13")
    );
}

#[test]
#[ignore = "needs NVIDIA's tools"]
fn the_kit_on_a_simulated_gpu_finds_what_the_built_in_methods_find() {
    let folder = tempfile::tempdir().unwrap();
    let only = "chase*=2,chase*=1??.*,reread*=8;*,stream*=read;block=32;*,load*;stride=4";
    let mut kit = command(folder.path(), "exec --gpu a100-80gb --");
    let output = kit
        .args([env!("CARGO_BIN_EXE_cyclewarp"), "measure", "--out", "card.csv", "--only", only])
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", stderr(&output));
    let file = fs::read_to_string(folder.path().join("card.csv")).unwrap();
    assert!(file.starts_with("# cyclewarp") && !file.contains("measured"), "{file}");

    let score =
        |options: &str| json(folder.path(), &format!("validate --measurements card.csv {options}"));
    let own = score("--gpu a100-80gb");
    for quantity in ["chase_latency", "reread_bandwidth", "stream_bandwidth", "load_interval"] {
        assert!(file.contains(quantity), "{file}");
    }
    for case in own["cases"].as_array().unwrap() {
        let ratio = case["simulated"].as_f64().unwrap() / case["measured"].as_f64().unwrap();
        assert!(
            (0.9..1.1).contains(&ratio) && case["id"].as_str().unwrap().starts_with("simulated/"),
            "{case}"
        );
    }
    assert_ne!(score("--gpu h100-sxm")["summary"], own["summary"]);
}

#[test]
#[ignore = "needs NVIDIA's tools"]
fn a_program_whose_reader_has_left_still_gives_its_results() {
    let folder = built("wrong", "--cudart shared -arch sm_86");
    let mut exec = command(folder.path(), "exec --json result.json -- ./app right");
    assert!(exec.stdout(std::io::pipe().unwrap().1).output().unwrap().status.success());
    assert_eq!(common::saved(&folder, "result.json")["kernels"].as_array().unwrap().len(), 1);
}

#[test]
#[ignore = "needs NVIDIA's tools"]
fn an_included_header_is_an_input_also_when_the_cubin_is_cached() {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in [
        ("k.cu", "#include \"k.h\""),
        ("k.h", "__global__ void k() {}"),
        ("k.toml", "version = 1\ncode = 'k.cu'\n[[launch]]\ngrid = 1\nblock = 32"),
    ] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    for _ in ["compiled", "cached"] {
        assert!(failure(folder.path(), "run k.toml --json k.h", 1).contains("is an input"));
    }
}

#[test]
#[ignore = "needs NVIDIA's tools"]
fn timing_steers_flags_swaps_and_locks_alike_on_any_number_of_threads() {
    let folder = built("races", "--cudart shared -arch sm_86");
    let (printed, result) = passes(folder.path(), "--threads 1");
    let of = |launch: usize, name: &str| result["kernels"][launch][name].as_f64().unwrap();
    let (first_waits, second_waits) = (of(1, "cycles"), of(2, "cycles"));
    assert!((0.8..1.25).contains(&(first_waits / second_waits)), "{first_waits}, {second_waits}");
    // All sixteen read the same value, and only one wins each round.
    assert!(figure(&printed, "tries") > 64.0, "{printed}");
    // Each holder of the lock needs at least two round trips to L2.
    assert!(of(4, "cycles") > 16.0 * 400.0);
    assert_eq!([5, 6].map(|launch| of(launch, "host_bytes")), [0.0, 65536.0]);

    let (in_parallel, other) = passes(folder.path(), "--threads 2");
    assert_eq!((printed, &result["total"]), (in_parallel, &other["total"]));
    // There the executor's own turns give the results.
    passes(folder.path(), "--sample");
    assert!(failure(folder.path(), "exec -- ./app forever", 1).contains("wait_for_flag"));
}

#[test]
#[ignore = "needs NVIDIA's tools"]
fn a_table_of_kernels_is_scored_against_their_programs_and_can_fail_on_timing() {
    let folder = built("races", "--cudart shared -arch sm_86");
    let header = "program,args,kernel,grid,block,time_ns\n";
    let score = |rows: &str, options: &str| {
        fs::write(folder.path().join("table.csv"), format!("{header}{rows}")).unwrap();
        format!("validate --programs table.csv --binaries . {options}")
    };
    let rows = "app,,add_under_lock(),16x1x1,1x1x1,1000000\n\
                app,,\"sum(const int *, int *)\",64x1x1,256x1x1,3000\n";
    let cases = &json(folder.path(), &score(rows, ""))["cases"];
    assert_eq!(cases[0]["id"], "app/add_under_lock()");
    assert_eq!((&cases[1]["unit"], &cases[1]["solid"]), (&"ns".into(), &false.into()));
    // The first launch, which reads the device's memory.
    assert!((2000.0..4000.0).contains(&cases[1]["simulated"].as_f64().unwrap()), "{cases}");
    let why = failure(folder.path(), &score(rows, "--max-worst 25"), 1);
    assert!(why.contains("the worst error is 9"), "{why}");

    for (row, status) in
        [("app,,sum,32x1x1,256x1x1,3000", "failed"), ("gone,,sum,1,1,3000", "missing")]
    {
        let output = command(folder.path(), &score(row, "--json -")).output().unwrap();
        let result: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert!(!output.status.success() && result["cases"][0]["status"] == status, "{result}");
    }
    let why = failure(folder.path(), &score("app,,sum,64 by 2,1,3000", ""), 1);
    assert!(why.contains("table.csv:2: expected a size"), "{why}");
}

#[test]
#[ignore = "needs NVIDIA's tools"]
fn a_fit_recovers_the_latencies_sizes_and_bandwidths_of_a_changed_card() {
    let folder = tempfile::tempdir().unwrap();
    let card = "extends = \"a40\"\nsm.count = 42\nl1.size = \"160KiB\"\nclocks.dram = \"6000MHz\"\n\
                dram.channels = 16\ndram.latency = \"210ns\"\nsm.memory.global_load.raw = [40, 42, 46]\n\
                sm.memory.shared_load.raw = [30, 30, 32]\n\
                [l2]\nsize = \"3MiB\"\nlatency = 120\nslice_bandwidth = \"20B\"\n";
    fs::write(folder.path().join("card.toml"), card).unwrap();
    let only = "device_attribute,l1_capacity,load_latency,chase*=2,chase*=513.1,chase*=515955.1,reread*=1152;*";
    let mut kit = command(folder.path(), "exec --gpu card.toml --");
    let kit =
        kit.args([env!("CARGO_BIN_EXE_cyclewarp"), "measure", "--out", "card.csv", "--only", only]);
    let output = kit.output().unwrap();
    assert!(output.status.success(), "{}", stderr(&output));
    text(folder.path(), "config fit card.csv --extends a40 --out fitted.toml");

    let [truth, fitted] = ["card.toml", "fitted.toml"].map(|name| {
        let path = folder.path().join(name);
        let config = Resolved::load(path.to_str().unwrap(), &[""; 0]).unwrap().config().clone();
        let (memory, l2) = (&config.sm.memory, &config.l2);
        let cycles = [
            memory.global_load.raw[0].0,
            memory.shared_load.raw[0].0,
            l2.latency.0,
            config.sm.count,
        ];
        let bytes = [config.l1.size.0, l2.size.0, l2.slice_bandwidth.0].map(|own| own as f64);
        let dram = [config.dram.latency.seconds(), config.dram_bytes_per_second()];
        [&cycles.map(f64::from)[..], &bytes, &dram].concat()
    });
    let is_close = |(own, true_one): (&f64, &f64)| (own / true_one - 1.0).abs() <= 0.05;
    assert!(fitted.iter().zip(&truth).all(is_close), "{fitted:?} against {truth:?}");
}
