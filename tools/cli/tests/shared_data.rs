//! Checks on real traces, which are not part of the project. CYCLEWARP_SHARED names their folder.

mod common;

use std::fs;
use std::path::PathBuf;

use common::{failure, json};

fn traces() -> PathBuf {
    PathBuf::from(std::env::var_os("CYCLEWARP_SHARED").expect("CYCLEWARP_SHARED is set"))
        .join("data/traces")
}

#[test]
#[ignore = "needs the shared data"]
fn every_set_with_a_list_runs_to_its_end_and_issues_every_instruction() {
    let folders = fs::read_dir(traces()).unwrap().map(|entry| entry.unwrap().path());
    let sets: Vec<_> = folders.filter(|folder| folder.join("kernelslist.g").exists()).collect();
    assert!(sets.len() >= 17, "{sets:?}");
    for set in sets {
        let (run, read) = (json(&set, "run ."), json(&set, "inspect ."));
        for count in ["blocks", "warps", "warp_instructions", "thread_instructions"] {
            assert_eq!(run["total"][count], read["total"][count], "{}: {count}", set.display());
        }
        assert_eq!(run["partial"], false);
    }
    assert_eq!(json(&traces(), "run sm61-vectoradd")["gpu"], "v100");
}

/// Measured with Nsight Compute by the authors of MGPUSim: 9,576 cycles for 10 iterations and 25,446 for 40.
#[test]
#[ignore = "needs the shared data"]
fn an_iteration_of_128_dependent_ffmas_takes_as_long_as_on_an_h100_pcie() {
    let cycles = |iterations| {
        let run = json(&traces(), &format!("run sm90-ffma-{iterations} --gpu h100-pcie"));
        run["total"]["cycles"].as_f64().unwrap()
    };
    let iteration = (cycles(40) - cycles(10)) / 30.0;
    assert!((iteration / 529.0 - 1.0).abs() <= 0.015, "{iteration}");
}

#[test]
#[ignore = "needs the shared data"]
fn threads_window_and_sleeping_change_nothing_on_real_traces() {
    for set in ["sm80-flashinfer-singledecode", "sm80-bfs", "sm90-btree", "sm86-busy-vecadd"] {
        let usual = json(&traces(), &format!("run {set} --threads 1"));
        for option in ["--threads 3", "--window 1", "--no-sleep"] {
            assert!(json(&traces(), &format!("run {set} {option}")) == usual, "{set} {option}");
        }
    }
}

#[test]
#[ignore = "needs the shared data"]
fn a_trace_that_was_published_cut_off_is_refused_at_its_last_line() {
    let message = failure(&traces(), "run sm70-truncated", 1);
    assert!(message.contains(":10379"), "{message}");
}
