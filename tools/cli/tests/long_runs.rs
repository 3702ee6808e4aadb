//! Streams that overlap, runs that stop early, and runs that go on.

mod common;

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use common::{command, failure, json, text, trace};
use serde_json::Value;

fn column(result: &Value, key: &str) -> Vec<u64> {
    result["kernels"]
        .as_array()
        .unwrap()
        .iter()
        .map(|kernel| kernel[key].as_u64().unwrap())
        .collect()
}

#[test]
fn two_hundred_launches_of_one_stream_stay_in_order_with_a_window_of_128() {
    let folder = trace(200);
    let result = json(folder.path(), "run set --overlap --set sm.count=4");
    assert_eq!(column(&result, "launch"), (1..=200).collect::<Vec<_>>());
    assert_eq!(column(&result, "warp_instructions"), [3; 200]);
    let (starts, cycles) = (column(&result, "start_cycle"), column(&result, "cycles"));
    assert!((1..200).all(|at| starts[at] >= starts[at - 1] + cycles[at - 1]));
}

#[test]
fn streams_overlap_only_on_request_and_each_launch_has_its_own_traffic() {
    let folder = trace(2);
    let path = folder.path().join("set/kernel-2.traceg");
    let other = fs::read_to_string(&path).unwrap().replace("stream id = 0", "stream id = 9");
    fs::write(path, other.replace("LDG.E 1 R2 4 1 0x7f0000000000 4", "MOV 1 R2 0")).unwrap();
    let [apart, together] = ["", "--overlap"].map(|flag| {
        json(folder.path(), &format!("run set --start cold --set launch.mode=graph {flag}"))
    });
    let cycles = column(&together, "cycles");
    assert_eq!(apart["total"]["cycles"], column(&apart, "cycles").iter().sum::<u64>());
    assert!(together["total"]["cycles"].as_u64().unwrap() < cycles.iter().sum());
    assert_eq!(column(&together, "global_load_sectors"), [4, 0]);
    let read = column(&together, "dram_read_bytes");
    assert!(read[0] >= read[1] + 128, "{read:?}");
    for key in ["dram_read_bytes", "l2_read_sectors", "warp_cycles"] {
        assert_eq!(together["total"][key], column(&together, key).iter().sum::<u64>());
    }
}

#[test]
fn a_stream_leaves_a_gap_between_launches_and_a_graph_none() {
    let folder = trace(3);
    let [stream, graph] = ["", "--set launch.mode=graph"].map(|mode| {
        json(
            folder.path(),
            &format!("run set --set clocks.core=1GHz --set launch.gap=700ns {mode}"),
        )
    });
    assert_eq!(column(&stream, "cycles"), column(&graph, "cycles"));
    assert_eq!(stream["total"]["cycles"], graph["total"]["cycles"].as_u64().unwrap() + 2 * 700);
}

#[test]
fn a_limit_on_cycles_gives_a_partial_result() {
    let folder = trace(3);
    let whole = json(folder.path(), "run set");
    let cycles = column(&whole, "cycles");
    let limit = column(&whole, "start_cycle")[1] + cycles[1] / 2;
    let cut = json(folder.path(), &format!("run set --max-cycles {limit}"));
    assert_eq!((&cut["partial"], &cut["total"]["cycles"]), (&true.into(), &limit.into()));
    assert_eq!(
        (&cut["kernels"][0], &cut["kernels"][1]["finished"]),
        (&whole["kernels"][0], &false.into())
    );
    assert_eq!(column(&cut, "launch"), [1, 2]);
    assert!(
        text(folder.path(), &format!("run set --max-cycles {}", cycles[0]))
            .contains("1 of 3 launches finished")
    );
    assert_eq!(
        json(folder.path(), &format!("run set --max-cycles {}", whole["total"]["cycles"])),
        whole
    );
}

#[test]
fn a_killed_run_goes_on_to_the_result_of_an_unbroken_one() {
    let folder = trace(60);
    // The first launch's copy is evicted by the second's, and must not be made again.
    let list = folder.path().join("set/kernelslist.g");
    let copies = fs::read_to_string(&list)
        .unwrap()
        .replace("kernel-2.", "MemcpyHtoD,0x1000,8000000\nkernel-2.");
    fs::write(list, copies).unwrap();
    let whole = json(folder.path(), "run set --no-sleep");

    let mut child = command(folder.path(), "run set --no-sleep --resume state -v")
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut log = BufReader::new(child.stderr.take().unwrap()).lines();
    log.find(|line| line.as_ref().unwrap().contains("simulated launch 3 ")).unwrap().unwrap();
    child.kill().and_then(|()| child.wait()).unwrap();

    assert!(
        failure(folder.path(), "run set --resume state --set l2.size=3MiB", 1)
            .contains("another config")
    );
    assert!(
        failure(folder.path(), "run set --resume state --kernel 2-", 1).contains("other options")
    );
    let output =
        command(folder.path(), "run set --resume state -v --json result.json").output().unwrap();
    let log = common::stderr(&output);
    assert!(log.contains("going on after") && !log.contains("simulated launch 1 "), "{log}");
    let mut resumed: Value =
        serde_json::from_slice(&fs::read(folder.path().join("result.json")).unwrap()).unwrap();
    resumed.as_object_mut().unwrap().remove("host");
    assert_eq!(resumed, whole);
    assert!(!folder.path().join("state").exists());
    assert!(failure(folder.path(), "run set --resume result.json", 1).contains("not a checkpoint"));
}
