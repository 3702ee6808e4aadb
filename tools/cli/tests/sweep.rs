//! `sweep`, on one host.

mod common;

use std::fs;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use common::*;
use serde_json::{Value, json};

const SCRIPT: &str = "
.grid 2
.block 64
again:
FFMA R2, R2, R4, R6 ; stall=4
BRA again ; stall=5 taken=TRIPS
EXIT";
const AXES: &str = "gpu = 'a40'
inputs = ['loop.sass', 'example:vecadd:small']
[axes]
'sm.fetch.redirect' = { from = 8, to = 28, step = 10 }
sm.issue.policy = ['cggty', 'lrr']";

fn folder_with(sweep: &str, trips: u32) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("loop.sass"), SCRIPT.replace("TRIPS", &trips.to_string()))
        .unwrap();
    fs::write(folder.path().join("s.toml"), sweep).unwrap();
    folder
}

fn read(folder: &Path, name: &str) -> String {
    fs::read_to_string(folder.join(name)).unwrap()
}

fn rows(folder: &Path) -> Vec<Value> {
    let mut document: Value = serde_json::from_str(&read(folder, "out/results.json")).unwrap();
    serde_json::from_value(document["rows"].take()).unwrap()
}

/// Runs the sweep into `out`, and gives its messages.
fn log(folder: &Path) -> String {
    let output = command(folder, "sweep s.toml --out out").output().unwrap();
    assert!(output.status.success(), "{}", stderr(&output));
    stderr(&output)
}

fn stored(folder: &Path) -> Vec<std::path::PathBuf> {
    let inputs = fs::read_dir(folder.join("out/points")).into_iter().flatten();
    inputs
        .flat_map(|input| fs::read_dir(input.unwrap().path()).unwrap())
        .map(|file| file.unwrap().path())
        // A point that is being written has a temporary name.
        .filter(|path| path.extension().is_some_and(|extension| extension == "json"))
        .collect()
}

#[test]
fn each_row_has_the_cycles_of_a_run_and_each_input_is_recorded_once() {
    let folder = folder_with(AXES, 100);
    let folder = folder.path();
    assert_eq!(log(folder).matches("recording").count(), 2);
    let rows = rows(folder);
    assert_eq!(rows.len(), 12);
    for (at, row) in rows.iter().enumerate() {
        let (input, policy) =
            (row["input"].as_str().unwrap(), row["sm.issue.policy"].as_str().unwrap());
        let set = format!(
            "--set sm.fetch.redirect={} --set sm.issue.policy={policy}",
            row["sm.fetch.redirect"]
        );
        assert_eq!(
            row["cycles"],
            json(folder, &format!("run {input} --gpu a40 {set}"))["total"]["cycles"]
        );
        let ratio = rows[at % 2]["cycles"].as_f64().unwrap() / row["cycles"].as_f64().unwrap();
        assert!((row["speed_up"].as_f64().unwrap() - ratio).abs() < 1e-9);
    }
    let header = "point,gpu,sm.fetch.redirect,sm.issue.policy,input,launch,kernel,status,cycles,";
    assert!(read(folder, "out/results.csv").starts_with(header));
    assert_eq!(read(folder, "out/results.html").matches("<svg").count(), 9);
}

#[test]
fn only_what_is_missing_damaged_or_edited_runs_again() {
    let folder = folder_with(AXES, 100);
    let folder = folder.path();
    assert!(log(folder).contains("12 of 12"));
    let (table, files) = (read(folder, "out/results.csv"), stored(folder));
    assert!(log(folder).starts_with("0 of 12"));
    fs::remove_file(&files[0]).unwrap();
    fs::write(&files[1], "{\"kernels\": [").unwrap();
    assert!(log(folder).starts_with("2 of 12"));
    assert_eq!(read(folder, "out/results.csv"), table);
    fs::write(folder.join("loop.sass"), SCRIPT.replace("TRIPS", "50")).unwrap();
    assert!(log(folder).starts_with("6 of 12"));

    let edited = [fs::read(env!("CARGO_BIN_EXE_cyclewarp")).unwrap(), vec![0]].concat();
    // Another process writes it, since a file that any thread of this one holds open cannot be run.
    fs::write(folder.join("bytes"), edited).unwrap();
    let script = "install bytes edited && ./edited sweep s.toml --out out";
    let output =
        std::process::Command::new("sh").args(["-c", script]).current_dir(folder).output().unwrap();
    assert!(stderr(&output).starts_with("12 of 12"), "{}", stderr(&output));
}

#[test]
fn a_second_sweep_is_refused_and_a_killed_one_resumes_to_the_same_table() {
    let sweep =
        "gpu = 'a40'\ninputs = ['loop.sass']\naxes.sm.fetch.redirect = { from = 1, to = 24 }";
    let folder = folder_with(sweep, 10_000);
    let folder = folder.path();
    let mut first =
        command(folder, "sweep s.toml --out out --jobs 1").stderr(Stdio::null()).spawn().unwrap();
    while stored(folder).is_empty() {
        assert!(first.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(2));
    }
    let paused = std::process::Command::new("sh")
        .args(["-c", &format!("kill -STOP {}", first.id())])
        .status();
    assert!(paused.unwrap().success());
    let refusal = failure(folder, "sweep s.toml --out out", 1);
    first.kill().and_then(|()| first.wait()).unwrap();
    assert!(refusal.contains("another sweep is using"), "{refusal}");

    let left = 24 - stored(folder).len();
    assert!(left > 0 && log(folder).starts_with(&format!("{left} of 24")));
    text(folder, "sweep s.toml --out unbroken");
    assert_eq!(read(folder, "out/results.csv"), read(folder, "unbroken/results.csv"));
}

#[test]
fn a_result_that_cannot_be_stored_ends_the_sweep_and_is_made_next_time() {
    let folder = folder_with(AXES, 100);
    let folder = folder.path();
    log(folder);
    let (table, file) = (read(folder, "out/results.csv"), stored(folder).remove(0));
    fs::remove_file(&file).and_then(|()| fs::create_dir(&file)).unwrap();
    assert!(failure(folder, "sweep s.toml --out out", 1).contains("run the sweep again"));
    fs::remove_dir(&file).unwrap();
    assert!(log(folder).starts_with("1 of 12"));
    assert_eq!(read(folder, "out/results.csv"), table);
}

#[test]
fn a_point_that_fails_keeps_its_error_and_stops_no_other() {
    let folder = folder_with(
        "gpu = 'a40'\ninputs = ['example:sgemm:small']\naxes.sm.registers = [65536, 16384, 32768]",
        1,
    );
    let folder = folder.path();
    assert!(
        failure(folder, "sweep s.toml --out out", 1).contains("1 of 3 simulations have no result")
    );
    assert!(failure(folder, "sweep s.toml --out out", 1).starts_with("0 of 3"));
    let rows = rows(folder);
    assert_eq!(
        rows.iter().map(|row| row["status"].clone()).collect::<Value>(),
        json!(["ok", "failed", "ok"])
    );
    assert!(
        rows[1]["error"].as_str().unwrap().contains("registers") && rows[1]["cycles"].is_null()
    );
}

#[test]
fn every_point_is_checked_before_anything_runs() {
    for (text, complaint) in [
        ("axes.l2.sise = ['1MiB']", "l2.size"),
        ("axes.sm.count = [8, 0]", "sm.count = 0"),
        ("axes.sm.count = [8, 8]", "twice"),
        ("axes.sm.count = 8", "a list or a range"),
        ("axis.sm.count = [8]", "unknown field `axis`"),
        ("axes.sm.count = [8]\nvariants.a.sm.count = 4", "is also set by a variant"),
        ("axes.sm.count = [8]\nbaseline.l2.size = '1MiB'", "not an axis"),
        ("variants.a = {}\nbaseline = 'b'", "not listed"),
        (
            "[axes]\nsm.count = { from = 1, to = 999 }\nl2.latency = { from = 1, to = 999 }",
            "random",
        ),
    ] {
        let folder = folder_with(&format!("gpu = 'a40'\ninputs = ['loop.sass']\n{text}"), 1);
        let message = failure(folder.path(), "sweep s.toml --out out", 1);
        assert!(message.contains("s.toml") && message.contains(complaint), "{message}");
        assert!(!folder.path().join("out").exists());
    }
}

#[test]
fn a_seed_fixes_the_random_points_and_each_gpu_gets_its_baseline() {
    let listing = |seed| {
        let sweep = format!(
            "gpu = ['a40', 'l40']\ninputs = ['loop.sass']\nrandom = {{ points = 20, seed = {seed} }}\n\
             baseline = {{ variant = 'plain', l2.latency = 2000 }}\n\
             variants = {{ fast = {{ l1.misses = 512, sm.fetch.buffer = 4 }}, plain = {{}} }}\n\
             [axes]\nsm.count = {{ from = 20, to = 999 }}\nl2.latency = {{ from = 1, to = 999 }}"
        );
        text(folder_with(&sweep, 1).path(), "sweep s.toml --dry-run")
    };
    let first = listing(1);
    assert!(first.contains("Points: 22.") && first.matches("baseline").count() == 2, "{first}");
    assert!(first == listing(1) && first != listing(2));
}

#[test]
fn names_stay_text_and_inferred_control_bits_are_warned_of() {
    let folder = folder_with(
        "gpu = 'a40'\ninputs = ['@<b>']\nvariants = { '=1+1' = {}, '<script>'.sm.fetch.buffer = 2 }",
        1,
    );
    let folder = folder.path();
    fs::write(folder.join("k.sass"), ".kernel =HYPERLINK(<script>)\nEXIT").unwrap();
    text(folder, "convert k.sass @<b>");
    assert!(log(folder).contains("rests on inferred control bits"));
    let (table, page) = (read(folder, "out/results.csv"), read(folder, "out/results.html"));
    assert!(table.contains(",'=1+1,'@<b>,1,'=HYPERLINK(<script>),ok,"), "{table}");
    assert!(!page.contains("<script") && !page.contains("<b>") && page.contains("script"));
}
