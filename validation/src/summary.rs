//! All outcomes of a run, with their totals, as JSON and as a table.

use std::collections::BTreeMap;
use std::fmt;

use serde_json::{Value, json};

use crate::{Outcome, Status};

/// The result of [`validate`](crate::validate).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Validation {
    /// In the manifest's order.
    pub cases: Vec<Outcome>,
    /// Whether cycles were simulated, or only instructions counted.
    pub timed: bool,
}

impl Validation {
    /// Whether some launch ran, and none is missing, failed or miscounted.
    pub fn passed(&self) -> bool {
        let statuses = || self.cases.iter().map(|case| case.status);
        statuses().any(|status| status == Status::Ok)
            && statuses()
                .all(|status| matches!(status, Status::Ok | Status::Skipped | Status::Unsupported))
    }

    /// An object with the keys `cases` and `summary`.
    pub fn to_json(&self) -> Value {
        let scores = self.scores().into_iter();
        let scores = scores.map(|(group, (launches, mape))| {
            (group, json!({ "launches": launches, "mape": mape }))
        });
        let summary = json!({
            "cases": self.cases.len(),
            "timed": self.timed,
            "statuses": self.statuses().into_iter().map(|(status, count)| (status.name(), count)).collect::<Value>(),
            "scores": scores.collect::<Value>(),
        });
        json!({ "cases": self.cases, "summary": summary })
    }

    fn statuses(&self) -> BTreeMap<Status, usize> {
        let mut counts = BTreeMap::new();
        self.cases.iter().for_each(|case| *counts.entry(case.status).or_default() += 1);
        counts
    }

    /// The number of scored launches and their mean absolute error in per cent, for `all` and for
    /// each generation. Times are scored on solid launches only.
    fn scores(&self) -> BTreeMap<&str, (usize, f64)> {
        let mut sums = BTreeMap::<_, (usize, f64)>::new();
        for case in self.cases.iter().filter(|case| case.solid || !self.timed) {
            let Some(error) = case.error() else { continue };
            for group in ["all"].into_iter().chain(case.generation.as_deref()) {
                let (launches, sum) = sums.entry(group).or_default();
                (*launches, *sum) = (*launches + 1, *sum + 100.0 * error.abs());
            }
        }
        sums.into_iter()
            .map(|(group, (launches, sum))| (group, (launches, sum / launches as f64)))
            .collect()
    }
}

impl fmt::Display for Validation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (what, which) = if self.timed {
            ("Cycles", "solid launches")
        } else {
            ("Warp instructions", "launches")
        };
        let width = self.cases.iter().map(|case| case.id.len()).fold(what.len(), usize::max);
        writeln!(f, "{what:width$} {:>12} {:>12} {:>9}  status", "measured", "simulated", "error")?;
        self.cases.iter().try_for_each(|case| writeln!(f, "{case:width$}"))?;

        let statuses =
            self.statuses().into_iter().map(|(status, count)| format!("{count} {}", status.name()));
        writeln!(f, "\nLaunches: {}", statuses.collect::<Vec<_>>().join(", "))?;
        self.scores().into_iter().try_for_each(|(group, (launches, mape))| {
            writeln!(f, "Mean absolute error, {group}: {mape:.2}% over {launches} {which}")
        })
    }
}
