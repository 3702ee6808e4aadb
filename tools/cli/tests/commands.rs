//! The command line, on inputs that the tests write.

mod common;

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use common::{command, failure, json, kernel, names, saved, text, trace};
use serde_json::Value;

#[test]
fn the_summary_has_every_headline_figure() {
    let summary = text(trace(1).path(), "run set");
    for word in [
        "rtx-a6000",
        "Cycles",
        "Time",
        "IPC",
        "Occupancy",
        "Hit rates",
        "DRAM",
        "long_scoreboard",
        "inferred",
        "warm start",
    ] {
        assert!(summary.contains(word), "{word}:\n{summary}");
    }
}

#[test]
fn two_hundred_launches_run_once_and_in_order_and_sum_to_the_total() {
    let run = json(trace(200).path(), "run set --set launch.mode=graph");
    assert_eq!(names(&run), (1..=200).map(|number| format!("k{number}")).collect::<Vec<_>>());
    for count in ["cycles", "warp_instructions", "thread_instructions", "dram_read_bytes"] {
        let each =
            run["kernels"].as_array().unwrap().iter().map(|kernel| kernel[count].as_u64().unwrap());
        assert_eq!(run["total"][count], each.sum::<u64>(), "{count}");
    }
    assert_eq!((&run["schema"], &run["kernels"][0]["estimated"]), (&1.into(), &false.into()));
}

#[test]
fn launches_are_chosen_by_number_range_or_name() {
    let folder = trace(12);
    assert_eq!(
        names(&json(folder.path(), "run set --kernel 2,4-5,12-")),
        ["k2", "k4", "k5", "k12"]
    );
    assert_eq!(names(&json(folder.path(), "inspect set --kernel k1?")), ["k10", "k11", "k12"]);
    assert!(failure(folder.path(), "run set --kernel 13", 1).contains("among its 12"));
}

#[test]
fn the_start_is_a_reported_setting_and_every_value_is_in_the_hash() {
    let folder = trace(1);
    let [warm, cold, slower] = ["", "--start cold", "--set clocks.dram=4GHz"]
        .map(|option| json(folder.path(), &format!("run set {option}")));
    assert_eq!([&warm["start"], &cold["start"]], ["warm", "cold"]);
    let read = |run: &Value| run["total"]["dram_read_bytes"].as_u64().unwrap();
    assert_eq!(read(&cold) - read(&warm), 128);
    assert!(
        warm["config_hash"] != cold["config_hash"] && warm["config_hash"] != slower["config_hash"]
    );
}

#[test]
fn each_result_names_its_dependence_mode() {
    let folder = trace(1);
    fs::write(folder.path().join("own.sass"), "FADD R1, R2, R3\nEXIT").unwrap();
    for (arguments, mode) in [
        ("set", "inferred"),
        ("set --dependences scoreboard", "scoreboard"),
        ("own.sass", "control-bits"),
        ("own.sass --dependences inferred", "inferred"),
    ] {
        assert_eq!(
            json(folder.path(), &format!("run {arguments}"))["kernels"][0]["dependences"],
            mode
        );
    }
    assert!(failure(folder.path(), "run set --dependences control-bits", 1).contains("--sass"));
}

#[test]
fn a_listing_gives_a_text_trace_its_control_bits() {
    let folder = trace(1);
    let listing = |opcode| {
        format!(
            "Function : k1\nLDG.E R4, [R2.64] ; stall=2 write=SB0\n{opcode} R5, R4, R4 ; stall=15 yield wait=SB0\nEXIT"
        )
    };
    fs::write(folder.path().join("k1.sass"), listing("FADD")).unwrap();
    let kernel = &json(folder.path(), "run set --sass k1.sass")["kernels"][0];
    assert_eq!(
        (&kernel["dependences"], &kernel["stalls"]["wait"]),
        (&"control-bits".into(), &15.into())
    );
    fs::write(folder.path().join("k1.sass"), listing("FMUL")).unwrap();
    assert!(failure(folder.path(), "run set --sass k1.sass", 1).contains("FMUL"));
}

#[test]
fn csv_has_a_row_for_each_launch_and_is_alone_on_standard_output() {
    let output = text(trace(3).path(), "run set --csv -");
    let mut reader = csv::Reader::from_reader(output.as_bytes());
    let headers = reader.headers().unwrap().clone();
    assert!(
        ["name", "cycles", "stalls.wait"]
            .iter()
            .all(|name| headers.iter().any(|header| header == *name))
    );
    assert_eq!(reader.records().map(Result::unwrap).count(), 3);
}

#[test]
fn a_bad_launch_fails_the_run_and_keeps_those_before_it_as_partial() {
    for (second, named) in [
        (Some(kernel("k2", 4, "FROB")), "FROB"),
        (Some(kernel("k2", 4, "FADD").replace("0x4", "0xg")), "kernel-2.traceg:15"),
        (
            Some(kernel("k2", 4, "FADD").replace("0020 ffffffff 0 EXIT 0 0\n#END_TB\n", "")),
            "kernel-2.traceg",
        ),
        (Some(String::new()), "kernel-2.traceg"),
        (None, "kernel-2.traceg"),
    ] {
        let folder = trace(3);
        let file = folder.path().join("set/kernel-2.traceg");
        second.map_or_else(|| fs::remove_file(&file), |text| fs::write(&file, text)).unwrap();
        let message = failure(folder.path(), "run set --json out.json", 1);
        assert!(message.contains(named), "{message}");
        let run = saved(&folder, "out.json");
        assert_eq!((names(&run), &run["partial"]), (vec!["k1"], &true.into()));
    }
}

#[test]
fn mistakes_get_status_1_and_a_remedy_and_wrong_usage_gets_2() {
    let folder = trace(1);
    fs::write(folder.path().join("gpu.toml"), "extends = \"a40\"\n[l2]\nlatncy = 5\n").unwrap();
    fs::write(
        folder.path().join("hang.sass"),
        ".block 64\nBAR.SYNC 0x1 ; warps=0\nBAR.SYNC 0x2 ; warps=1\nEXIT",
    )
    .unwrap();
    for (arguments, status, words) in [
        ("run nowhere", 1, "nowhere"),
        ("run example:nothing", 1, "sgemm"),
        ("run set --gpu rtx-409", 1, "rtx-4090"),
        ("run set --gpu gpu.toml", 1, "gpu.toml:3"),
        ("run set --set sm.issue.policy=not_gto", 1, "cggty"),
        ("run set --json set/kernelslist.g", 1, "is an input"),
        ("run set --json no/such/folder.json", 1, "cannot write"),
        ("run hang.sass", 1, "warp 0, pc 0x0010"),
        ("convert set out.bin", 1, "--to"),
        ("validate --corpus nowhere", 1, "nowhere"),
        ("config import gpu.toml", 1, "gpu.toml"),
        ("run", 2, "INPUT"),
        ("run set --threads 0", 2, "--threads"),
        ("run set --json - --csv -", 2, "different"),
    ] {
        let message = failure(folder.path(), arguments, status);
        assert!(message.contains(words), "{arguments}: {message}");
    }
}

#[test]
#[cfg(unix)]
fn ctrl_c_keeps_the_finished_launches_as_partial() {
    let folder = trace(2);
    // So many fences of a million cycles each would take hours.
    let endless = kernel("k2", 4, "FADD").replace(
        "insts = 3\n",
        &format!("insts = 100003\n{}", "0030 ffffffff 0 MEMBAR.SC.SYS 0 0\n".repeat(100_000)),
    );
    fs::write(folder.path().join("set/kernel-2.traceg"), endless).unwrap();
    let mut run =
        command(folder.path(), "run set -v --set sm.fence.system=1000000 --json out.json");
    let mut child = run.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut log = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(log.any(|line| line.unwrap().starts_with("simulated launch 1")));
    assert!(
        Command::new("sh")
            .args(["-c", &format!("kill -INT {}", child.id())])
            .status()
            .unwrap()
            .success()
    );

    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(130));
    assert!(output.stdout.starts_with(b"PARTIAL RESULT: 1 of 2"));
    let run = saved(&folder, "out.json");
    assert_eq!((names(&run), &run["partial"]), (vec!["k1"], &true.into()));
}

#[test]
fn a_converted_trace_gives_the_same_result_in_either_format() {
    let folder = trace(3);
    let original = json(folder.path(), "run set");
    for output in ["copy.cwt", "copy"] {
        text(folder.path(), &format!("convert set {output}"));
        assert_eq!(json(folder.path(), &format!("run {output}")), original, "{output}");
    }
    assert!(failure(folder.path(), "convert copy.cwt copy.cwt", 1).contains("is an input"));
}

#[test]
fn the_catalogues_list_what_can_be_used() {
    let folder = trace(1);
    assert_eq!(json(folder.path(), "gpus")["gpus"].as_array().unwrap().len(), 21);
    assert!(text(folder.path(), "counters").contains("gpc__cycles_elapsed.max"));
    assert!(text(folder.path(), "examples").contains("example:sgemm"));
    fs::write(
        folder.path().join("own.toml"),
        text(folder.path(), "config show hopper --set l2.size=10MiB"),
    )
    .unwrap();
    let [own, preset] = ["own.toml", "h100-sxm --set l2.size=10MiB"]
        .map(|gpu| json(folder.path(), &format!("run set --gpu {gpu}")));
    assert_eq!(own["config_hash"], preset["config_hash"]);
}

#[test]
fn microbenchmarks_need_no_file_and_give_a_page_with_their_curves() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let only = "--only h200-wgmma,*jump_ring* --html a.html --svg a.svg --csv a.csv";
    let document = json(folder, &format!("validate {only}"));
    assert_eq!(document["summary"]["statuses"]["ok"], 24);
    assert_eq!(document["summary"]["scores"]["hopper"]["cases"], 4);
    let read = |name| fs::read_to_string(folder.join(name)).unwrap();
    assert_eq!(
        (read("a.html").matches("<svg").count(), read("a.svg").matches("<circle").count()),
        (5, 25)
    );
    assert!(
        read("a.html").contains("neither the control bits")
            && read("a.csv").contains("unsupported")
    );
}

#[test]
fn gpus_says_how_far_each_preset_was_compared_with_its_product() {
    let gpus = json(".".as_ref(), "gpus");
    let of =
        |name| gpus["gpus"].as_array().unwrap().iter().find(|gpu| gpu["name"] == name).unwrap();
    assert_eq!(
        ["t4", "l40", "b200"].map(|name| of(name)["evidence"].as_str().unwrap()),
        ["validated", "microbenchmarks", "derived"]
    );
    assert_eq!((&of("t4")["launches"], &of("t4")["fitted_on"]), (&8.into(), &true.into()));
    assert!(of("t4")["launch_mape"].is_f64() && of("l40")["launch_mape"].is_null());
}
