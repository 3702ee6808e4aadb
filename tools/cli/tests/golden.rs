//! Every counter of every example and fixture on each architecture, against `data/golden.csv`.
//!
//! Moving code changes no cell. After a change of the model, `CYCLEWARP_WRITE_GOLDEN=1` writes the
//! table again, and the commit says why the cells moved.

mod common;

use std::collections::BTreeMap;
use std::path::Path;

use rayon::prelude::*;
use serde_json::Value;

const GPUS: [&str; 6] = ["t4", "a100-80gb", "rtx-a6000", "rtx-4090", "h100-sxm", "rtx-5090"];
const OTHER_RUNS: [&str; 9] = [
    "traces/tests/fixtures/format-3.cwt --gpu v100",
    "example:sgemm:small --gpu rtx-a6000 --dependences scoreboard",
    "example:sgemm:small --gpu rtx-a6000 --dependences inferred",
    "example:sgemm:small --gpu rtx-a6000 --set sm.register_cache.policy=lru",
    "example:sgemm:small --gpu rtx-a6000 --set sm.issue.policy=gto",
    "example:sgemm:small --gpu rtx-a6000 --set sm.issue.policy=lrr",
    "example:unrolled:small --gpu rtx-a6000 --set launch.code=cold",
    "example:bfs:small --gpu a100-80gb --start cold",
    "example:stencil:small --gpu a100-80gb --set sm.count=2 --set l1.size=176KiB --set l2.size=160KiB",
];

type Counts = BTreeMap<String, u64>;

fn repository() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))
}

fn runs() -> Vec<String> {
    let mut runs = Vec::new();
    for example in cyclewarp_launch::examples() {
        for gpu in GPUS {
            let config = cyclewarp_configs::Resolved::load(gpu, &[""; 0]).unwrap();
            if example.archs().contains(&config.config().architecture) {
                runs.push(format!("example:{}:small --gpu {gpu}", example.name()));
            }
        }
    }
    for gpu in &GPUS[1..] {
        runs.push(format!("traces/tests/fixtures/format-1.cwt --gpu {gpu}"));
    }
    runs.extend([2, 3].map(|format| format!("traces/tests/fixtures/format-{format}.cwt")));
    runs.extend(OTHER_RUNS.map(String::from));
    runs
}

/// The counters, issue slots and stalls of a run's total.
fn counts(run: &str) -> Counts {
    let total =
        &common::json(repository(), &format!("run {run} --no-results --threads 1"))["total"];
    let of_group = |(prefix, group): (&str, &Value)| -> Counts {
        let members = group.as_object().unwrap().iter();
        members
            .filter_map(|(name, count)| Some((format!("{prefix}{name}"), count.as_u64()?)))
            .collect()
    };
    [("", total), ("issue_slots.", &total["issue_slots"]), ("stalls.", &total["stalls"])]
        .into_iter()
        .flat_map(of_group)
        .collect()
}

#[test]
fn no_count_has_moved() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/golden.csv");
    let found: Vec<_> = runs().into_par_iter().map(|run| (counts(&run), run)).collect();
    if std::env::var_os("CYCLEWARP_WRITE_GOLDEN").is_some() {
        let mut table = csv::Writer::from_path(&path).unwrap();
        table
            .write_record(["run"].into_iter().chain(found[0].0.keys().map(String::as_str)))
            .unwrap();
        for (counts, run) in &found {
            let cells = counts.values().map(u64::to_string);
            table.write_record([run.clone()].into_iter().chain(cells)).unwrap();
        }
    }

    let mut table = csv::Reader::from_path(path).unwrap();
    let rows: Vec<BTreeMap<String, String>> = table.deserialize().map(Result::unwrap).collect();
    assert!(rows.iter().map(|row| &row["run"]).eq(found.iter().map(|(_, run)| run)));
    let mut moved = Vec::new();
    for (row, (counts, run)) in rows.iter().zip(&found) {
        assert_eq!(row.len(), counts.len() + 1, "the table has other counters");
        for (name, count) in counts.iter().filter(|(name, count)| row[*name] != count.to_string()) {
            moved.push(format!("{run}: {name} was {}, and is {count}", row[name]));
        }
    }
    assert!(
        moved.is_empty(),
        "{} cells moved:\n{}",
        moved.len(),
        moved[..moved.len().min(40)].join("\n")
    );
}
