//! Our files in the programs that people open them with: Chromium, and Perfetto's schema in Python.

mod common;

use std::fs;
use std::path::Path;
use std::process::Command;

use common::{kernel, stderr, text, trace};

/// The document once it has loaded, and the lines of the console. Each page has a policy that
/// forbids every request, so an attempt at one is an error there.
fn opened(page: &Path, width: u32) -> (String, Vec<String>) {
    let (profile, mut chromium) = (tempfile::tempdir().unwrap(), Command::new("chromium"));
    chromium.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
    ]);
    chromium.args([
        "--disable-component-update",
        "--disable-sync",
        "--enable-logging=stderr",
        "--dump-dom",
    ]);
    chromium
        .arg(format!("--user-data-dir={}", profile.path().display()))
        .arg(format!("--window-size={width},900"));
    if Command::new("id").arg("-u").output().unwrap().stdout == b"0\n" {
        chromium.arg("--no-sandbox");
    }
    let output = chromium.arg(page).output().unwrap();
    assert!(output.status.success(), "{}", stderr(&output));
    let console =
        stderr(&output).lines().filter(|line| line.contains(":CONSOLE")).map(Into::into).collect();
    (String::from_utf8(output.stdout).unwrap(), console)
}

#[test]
#[ignore = "needs Chromium"]
fn each_page_loads_with_no_error_and_no_request_and_a_name_stays_text() {
    let folder = trace(2);
    let name = "<script>console.error(1)</script>";
    fs::write(folder.path().join("set/kernel-1.traceg"), kernel(name, 0x1000, "FADD")).unwrap();
    fs::write(
        folder.path().join("study.toml"),
        "gpu = 'a40'\ninputs = ['set']\n[axes]\n'sm.count' = [2, 4]\n'l2.ways' = [4, 8]",
    )
    .unwrap();
    text(folder.path(), "run set --html run.html --critical-path --pipeview --what-if");
    text(folder.path(), "validate --only luo-dpx --html accuracy.html");
    text(folder.path(), "sweep study.toml --out study");
    for (page, width) in [
        ("run.html", 1400),
        ("run.html", 400),
        ("accuracy.html", 1400),
        ("study/results.html", 400),
    ] {
        let (document, console) = opened(&folder.path().join(page), width);
        assert!(document.contains("<svg") && !document.contains("<script"), "{page}");
        assert_eq!(console, [""; 0], "{page}");
        assert!(page != "run.html" || document.contains("&lt;script&gt;console.error(1)"));
    }

    let page = folder.path().join("run.html");
    fs::write(&page, fs::read_to_string(&page).unwrap() + "<img src='picture.png'>").unwrap();
    assert!(opened(&page, 400).1.concat().contains("picture.png"));
}

#[test]
#[ignore = "needs Python with the package perfetto"]
fn the_timeline_decodes_with_perfettos_schema() {
    let folder = tempfile::tempdir().unwrap();
    text(
        folder.path(),
        "run example:sgemm:small --timeline own.pftrace --sm 1 --cycles 4000..4200",
    );
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/timeline.py");
    let output = Command::new("python3")
        .current_dir(&folder)
        .args([script, "own.pftrace"])
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", stderr(&output));
    let decoded = String::from_utf8(output.stdout).unwrap();
    for part in [
        "slice sgemm",
        "track SM 1",
        "slice block (0,1,0)",
        "\ncounter ",
        "track Pipeline of SM 1",
        "slice FFMA",
        "slice allocate",
    ] {
        assert!(decoded.contains(part), "{part}");
    }
}
