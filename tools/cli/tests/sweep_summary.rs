//! What a sweep ends in: `summary.csv` and the figures.

mod common;

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use common::*;

type Row = HashMap<String, String>;

/// Gives the rows of the summary, and what was printed.
fn sweep(folder: &Path, file: &str) -> (Vec<Row>, String) {
    fs::write(folder.join("s.toml"), file).unwrap();
    let output = command(folder, "sweep s.toml --out out").output().unwrap();
    let mut summary = csv::Reader::from_path(folder.join("out/summary.csv"))
        .unwrap_or_else(|_| panic!("{}", stderr(&output)));
    let printed = String::from_utf8_lossy(&output.stdout).into_owned() + &stderr(&output);
    (summary.deserialize().map(Result::unwrap).collect(), printed)
}

fn number(row: &Row, column: &str) -> f64 {
    row[column].parse().unwrap()
}

fn figure(folder: &Path, name: &str) -> String {
    fs::read_to_string(folder.join(format!("out/figures/{name}.svg"))).unwrap()
}

#[test]
fn the_baseline_is_exactly_one_and_inputs_have_their_names() {
    let folder = tempfile::tempdir().unwrap();
    let (rows, _) = sweep(
        folder.path(),
        "gpu = 'a40'\ninputs = ['suite:sparse:small', { 'a<b' = 'example:reduce:small' }]\n\
         baseline = { sm.count = 2 }\naxes = { sm.count = [1, 2, 4], sm.issue.policy = ['gto', 'lrr'] }",
    );
    assert_eq!(rows.len(), 6 * 4);
    assert_eq!([&rows[0]["input"], &rows[3]["input"]], ["suite:spmv:small", "a<b"]);
    for row in &rows[8..12] {
        assert_eq!((number(row, "speed_up"), number(row, "mean_speed_up")), (1.0, 1.0));
    }
    let alone = json(
        folder.path(),
        "run example:reduce:small --gpu a40 --set sm.count=1 --set sm.issue.policy=gto",
    );
    assert_eq!(alone["total"]["cycles"], number(&rows[3], "cycles") as u64);
    assert!(
        (number(&rows[3], "speed_up") - number(&rows[11], "cycles") / number(&rows[3], "cycles"))
            .abs()
            < 1e-9
    );
    let product: f64 = rows[..4].iter().map(|row| number(row, "speed_up")).product();
    assert!((product.powf(0.25) - number(&rows[0], "mean_speed_up")).abs() < 1e-9);

    for name in ["speed-up", "energy", "stalls", "axis-sm-count", "axis-sm-issue-policy"] {
        let svg = figure(folder.path(), name);
        assert!(
            svg.contains("a&lt;b") && svg.contains("spmv") && !svg.contains("suite:"),
            "{name}"
        );
    }
    assert!(figure(folder.path(), "axis-sm-count").contains("other axes are at the baseline"));
    assert!(figure(folder.path(), "pareto-storage").contains("sm.count = 1"));
}

#[test]
fn a_failure_leaves_a_marked_gap_and_the_rest_stands() {
    let folder = tempfile::tempdir().unwrap();
    // Turing cannot run the attention, and 16,384 registers cannot hold a block of the product.
    let (rows, printed) = sweep(
        folder.path(),
        "gpu = 't4'\ninputs = ['suite:prefill-attention:small', 'suite:sgemm:small', 'suite:gemv:small']\n\
         variants = { plain = {}, lrr.sm.issue.policy = 'lrr', tiny.sm.registers = 16384 }",
    );
    let cells = |column: &str| Vec::from_iter(rows.iter().map(|row| !row[column].is_empty()));
    assert_eq!(cells("speed_up"), [false, true, true, false, true, true, false, false, true]);
    assert_eq!(cells("mean_speed_up"), [true, true, true, true, true, true, false, false, false]);
    assert!(
        printed.contains("The means leave out prefill-attention") && printed.contains("1.000"),
        "{printed}"
    );
    assert!(figure(folder.path(), "speed-up").contains("marks a missing result"));
}

#[test]
fn repeats_tell_a_gain_from_chance() {
    let folder = tempfile::tempdir().unwrap();
    let (rows, printed) = sweep(
        folder.path(),
        "gpu = 'a40'\ninputs = ['example:vecadd:n=40000']\nrepeats = 4\nset.sm.count = 4\n\
         variants = { plain = {}, placebo.seed = 100, fast.clocks.core = '2500MHz' }",
    );
    assert_eq!(
        Vec::from_iter(rows.iter().map(|row| &row["significant"])),
        ["false", "false", "true"]
    );
    assert_ne!(rows[0]["cycles"], rows[1]["cycles"]);
    assert!(number(&rows[1], "spread") > 0.0 && number(&rows[1], "speed_up_low") < 1.0);
    assert_eq!(printed.matches("within the noise").count(), 1, "{printed}");
    assert!(figure(folder.path(), "speed-up").contains("from 4 seeds"));
    assert_eq!(saved(&folder, "out/results.json")["rows"][11]["repeat"], 4);
}

#[test]
fn the_studies_that_come_with_it_are_valid() {
    for study in fs::read_dir("../studies").unwrap() {
        let listing = text(
            "../studies".as_ref(),
            &format!("sweep {} --dry-run", study.unwrap().file_name().display()),
        );
        assert!(
            listing.contains(&format!("Inputs: {}.", cyclewarp_launch::suite().len())),
            "{listing}"
        );
    }
}

#[test]
fn old_figures_go_and_the_users_stay() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, start) = (folder.path(), "gpu = 'a40'\ninputs = ['example:vecadd:small']\n");
    sweep(folder, &format!("{start}axes = {{ sm.count = [1, 2], l1.ways = [8, 16] }}"));
    for name in ["axis-l1-ways", "speed-up", "axis-l2-ways"] {
        fs::write(folder.join(format!("out/figures/{name}.svg")), "mine").unwrap();
    }
    sweep(folder, start);
    assert!(!folder.join("out/figures/axis-sm-count.svg").exists());
    let (_, printed) = sweep(folder, &format!("{start}axes.l2.ways = [8, 16]"));
    assert!(printed.contains("axis-l2-ways.svg was not made by a sweep"), "{printed}");
    for name in ["axis-l1-ways", "speed-up.kept-1", "axis-l2-ways"] {
        assert_eq!(figure(folder, name), "mine");
    }
}
