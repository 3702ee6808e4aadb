//! `sweep --slurm`, against a real Slurm. `tools/cli/tests/with-slurm` starts one.

mod common;

use std::fs;

use common::*;

/// Nine simulations, of which three fail. That Slurm takes arrays of four.
const SWEEP: &str = "gpu = 'a40'
inputs = ['example:sgemm:small']
[variants]
plain = {}
'$(touch injected)'.sm.issue.policy = 'lrr'
small.sm.registers = 16384
[axes]
l2.size = ['3MiB', '6MiB', '12MiB']";

#[test]
#[ignore = "needs Slurm"]
fn slurm_gives_the_table_of_a_local_run_and_resumes() {
    let outer = tempfile::tempdir().unwrap();
    let folder = &outer.path().join("a 'b' $(touch injected); c");
    fs::create_dir(folder).and_then(|()| fs::write(folder.join("s.toml"), SWEEP)).unwrap();
    let table = |name: &str| fs::read_to_string(folder.join(name).join("results.csv")).unwrap();
    failure(folder, "sweep s.toml --out local", 1);

    let slurm =
        "sweep s.toml --out remote --slurm --partition other --account lab --time 5 --mem 500M";
    let log = failure(folder, slurm, 1);
    assert!(
        log.contains("9 simulations in 4 tasks")
            && log.contains("3 of 9 simulations have no result"),
        "{log}"
    );
    assert_eq!(table("remote"), table("local"));
    let jobs =
        std::process::Command::new("scontrol").args(["show", "job"]).output().unwrap().stdout;
    for setting in ["Partition=other", "Account=lab", "TimeLimit=00:05:00", "MinMemoryNode=500M"] {
        assert_eq!(String::from_utf8_lossy(&jobs).matches(setting).count(), 5, "{setting}");
    }

    let first = |path| fs::read_dir(path).unwrap().next().unwrap().unwrap().path();
    fs::remove_file(first(first(folder.join("remote/points")))).unwrap();
    fs::remove_file(folder.join("remote/results.csv")).unwrap();
    assert!(failure(folder, slurm, 1).contains("1 simulations in 1 tasks"));
    assert_eq!(table("remote"), table("local"));
    let found =
        std::process::Command::new("find").arg(outer.path()).args(["-name", "injected"]).output();
    assert_eq!(found.unwrap().stdout, b"");

    assert!(
        failure(folder, "sweep s.toml --out lost --slurm --partition none", 1)
            .contains("nvalid partition")
    );
}
