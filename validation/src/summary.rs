//! All outcomes of a run, with their totals, as JSON and as a table.

use std::collections::BTreeMap;
use std::fmt;

use serde_json::{Value, json};

use crate::carve_out::{self, CarveOutScore};
use crate::score::{View, views};
use crate::{Comparison, Outcome, Score, Status};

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
    /// Whether some case ran, and none is missing, failed, miscounted or unsupported. A point of a
    /// microbenchmark that its source does not describe well enough to be repeated is no case.
    pub fn passed(&self) -> bool {
        let passes = |case: &Outcome| match case.status {
            Status::Ok | Status::Skipped => true,
            Status::Unsupported => case.curve.is_some(),
            _ => false,
        };
        self.cases.iter().any(|case| case.status == Status::Ok) && self.cases.iter().all(passes)
    }

    /// An object with the keys `cases` and `summary`.
    pub fn to_json(&self) -> Value {
        let mut summary = json!({
            "cases": self.cases.len(),
            "timed": self.timed,
            "statuses": self.statuses().into_iter().map(|(status, count)| (status.name(), count)).collect::<Value>(),
        });
        self.views().into_iter().for_each(|view| summary[view.key] = json!(view.table));
        if let [(solid, solid_agree), (all @ 1.., agree)] =
            [true, false].map(|own| self.top_stalls(own))
        {
            summary["top_stall"] = json!({ "cases": all, "agree": agree, "solid_cases": solid, "solid_agree": solid_agree });
        }
        if let Some(score) = CarveOutScore::of(&self.cases) {
            summary["carve_out"] = json!(score);
        }
        if let worst @ [_, ..] = &self.worst()[..] {
            let told = |case: &&Outcome| json!({ "id": case.id, "error": case.error(), "disagreement": case.disagreement() });
            summary["worst"] = worst.iter().map(told).collect();
            let pairs = self.backwards().into_iter();
            summary["ranked_backwards"] =
                pairs.map(|pair| json!(pair.map(|case| &case.id))).collect();
        }
        json!({ "cases": self.cases, "summary": summary })
    }

    /// The headline error of a generation, or of `all`: over solid launches, or over curves.
    pub fn score(&self, generation: &str) -> Option<Score> {
        self.views()[0].table.get(generation).copied()
    }

    pub(crate) fn views(&self) -> Vec<View> {
        views(&self.cases, self.timed)
    }

    /// How many launches have stall data, and in how many the commonest reason is the hardware's.
    fn top_stalls(&self, only_solid: bool) -> (usize, usize) {
        let agrees = |case: &Outcome| {
            let top = |share: fn(&Comparison) -> f64| {
                let reasons = case.stalls.iter().filter(|own| own.name != "selected");
                reasons.max_by(|a, b| share(a).total_cmp(&share(b))).map(|own| own.name)
            };
            Some(top(|own| own.measured)? == top(|own| own.simulated)?)
        };
        let all: Vec<_> =
            self.cases.iter().filter(|case| case.solid || !only_solid).filter_map(agrees).collect();
        (all.len(), all.iter().filter(|&&agrees| agrees).count())
    }

    pub(crate) fn about_top_stalls(&self) -> Option<String> {
        let [(solid, solid_agree), (all, agree)] = [true, false].map(|own| self.top_stalls(own));
        (all > 0).then(|| format!("The top stall reason is the hardware's in {agree} of the {all} launches with stall data, and in {solid_agree} of the {solid} solid ones."))
    }

    /// Such as `131 ok, 3 skipped`.
    pub(crate) fn tally(&self) -> String {
        let each =
            self.statuses().into_iter().map(|(status, count)| format!("{count} {}", status.name()));
        each.collect::<Vec<_>>().join(", ")
    }

    fn statuses(&self) -> BTreeMap<Status, usize> {
        let mut counts = BTreeMap::new();
        self.cases.iter().for_each(|case| *counts.entry(case.status).or_default() += 1);
        counts
    }
}

impl fmt::Display for Validation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = if self.timed { "Case" } else { "Warp instructions" };
        let width = self.cases.iter().map(|case| case.id.len()).fold(what.len(), usize::max);
        writeln!(f, "{what:width$} {:>12} {:>12} {:>9}  status", "measured", "simulated", "error")?;
        self.cases.iter().try_for_each(|case| writeln!(f, "{case:width$}"))?;
        writeln!(f, "\nCases: {}", self.tally())?;
        carve_out::describe(&self.cases).iter().try_for_each(|line| writeln!(f, "{line}"))?;

        for View { title, table, .. } in
            self.views().into_iter().filter(|view| !view.table.is_empty())
        {
            let width = table.keys().map(String::len).fold(0, usize::max);
            writeln!(
                f,
                "\n{title}\n  {:width$}  count     mean     bias   median     90th    worst  correlation",
                ""
            )?;
            for (name, Score { cases, mape, bias, median, p90, worst, correlation }) in table {
                let correlation = correlation.map_or("-".into(), |own| format!("{own:.4}"));
                writeln!(
                    f,
                    "  {name:width$} {cases:6} {mape:7.2}% {bias:+7.2}% {median:7.2}% {p90:7.2}% {worst:7.2}% {correlation:>12}"
                )?;
            }
        }
        for (title, lines) in self.misses().into_iter().filter(|(_, lines)| !lines.is_empty()) {
            writeln!(f, "\n{title}")?;
            lines.iter().try_for_each(|line| writeln!(f, "  {line}"))?;
        }
        self.about_top_stalls().iter().try_for_each(|text| writeln!(f, "\n{text}"))
    }
}
