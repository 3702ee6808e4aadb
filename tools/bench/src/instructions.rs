//! Counts the host's instructions with cachegrind. Unlike seconds, they do not depend on its load.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value};

use crate::process::measure;
use crate::simulator::{Simulator, in_checkout};
use crate::table::{error, heading};

const GPU: &str = "rtx-a6000";
const ALLOWED_GROWTH_PERCENT: f64 = 10.0;

/// Each input, and whether it is read from a text trace.
const RUNS: [(&str, bool); 3] = [
    ("example:sgemm:m=512,n=512,k=32", false),
    ("example:bfs:vertices=16384", false),
    ("example:vecadd:n=500000", true),
];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Accept the present counts, and write them to instructions.json
    #[arg(long)]
    accept: bool,
}

pub(crate) fn run(simulator: &Simulator, args: &Args) -> Result<()> {
    let path = in_checkout("instructions.json");
    let accepted: Map<String, Value> = serde_json::from_str(&std::fs::read_to_string(&path)?)?;
    heading(&["Run", "Host instructions", "Change"]);
    let (mut counts, mut has_grown) = (Map::new(), false);
    for (input, is_text) in RUNS {
        let (name, count) = (
            format!("{input}{}", if is_text { " as text" } else { "" }),
            count(simulator, input, is_text)?,
        );
        let change =
            error(count as f64, accepted.get(&name).and_then(Value::as_f64).unwrap_or(0.0));
        println!("| {name} | {count} | {change:+.1}% |");
        has_grown |= change > ALLOWED_GROWTH_PERCENT;
        counts.insert(name, count.into());
    }
    if args.accept {
        return Ok(std::fs::write(path, format!("{:#}\n", Value::Object(counts)))?);
    }
    ensure!(
        !has_grown,
        "a run grew by over {ALLOWED_GROWTH_PERCENT}%; if the model needs that, run this with --accept"
    );
    Ok(())
}

fn count(simulator: &Simulator, input: &str, is_text: bool) -> Result<u64> {
    let folder = tempfile::tempdir()?;
    if is_text {
        simulator.export(input, GPU, &folder.path().join("trace"))?;
    }
    let mut command = Command::new("valgrind");
    command.current_dir(&folder).args([
        "--tool=cachegrind",
        "--cache-sim=no",
        "--cachegrind-out-file=counts",
    ]);
    command
        .arg(simulator.path.canonicalize()?)
        .args(["run", if is_text { "trace" } else { input }]);
    measure(command.args(["--gpu", GPU, "--threads", "1", "--quiet"]))?;
    let counts = std::fs::read_to_string(folder.path().join("counts"))?;
    let total =
        counts.lines().find_map(|line| line.strip_prefix("summary:")?.split_whitespace().next());
    Ok(total.context("cachegrind wrote no summary")?.parse()?)
}
