//! The misses that matter most: the largest errors, and variants of a kernel in the wrong order.

use crate::score::grouped;
use crate::{Outcome, Validation};

const WORST_SHOWN: usize = 5;
/// Two launches are told apart if the hardware takes this much longer for one.
const CLEARLY_SLOWER: f64 = 1.1;

/// The launches of one author, family and card.
pub(crate) fn variants<'a>(cases: &[&'a Outcome]) -> Vec<Vec<&'a Outcome>> {
    let groups = grouped(cases, |case| {
        (case.family.clone(), case.author.clone(), case.gpu.clone(), case.unit.clone())
    });
    groups.into_iter().filter_map(|((family, ..), group)| family.map(|_| group)).collect()
}

impl Validation {
    fn scored(&self) -> Vec<&Outcome> {
        self.cases
            .iter()
            .filter(|case| self.timed && case.solid && case.error().is_some())
            .collect()
    }

    /// The solid launches with the largest errors, the worst first.
    pub(crate) fn worst(&self) -> Vec<&Outcome> {
        let (mut cases, size) =
            (self.scored(), |case: &Outcome| case.error().map_or(0.0, f64::abs));
        cases.sort_by(|a, b| size(b).total_cmp(&size(a)));
        cases.truncate(WORST_SHOWN);
        cases
    }

    /// Variants of which the first is clearly the slower on the hardware, and the faster here.
    pub(crate) fn backwards(&self) -> Vec<[&Outcome; 2]> {
        let is_backwards = |[slow, fast]: &[&Outcome; 2]| {
            slow.measured > fast.measured.map(|own| own * CLEARLY_SLOWER)
                && slow.simulated < fast.simulated
        };
        let mut pairs = Vec::new();
        for group in variants(&self.scored()) {
            let all = group.iter().flat_map(|&slow| group.iter().map(move |&fast| [slow, fast]));
            pairs.extend(all.filter(is_backwards));
        }
        pairs
    }

    /// Both, as lines under a title.
    pub(crate) fn misses(&self) -> [(&'static str, Vec<String>); 2] {
        let worst = self.worst().into_iter().map(|case| {
            let error = 100.0 * case.error().unwrap_or_default();
            let cause = case.disagreement().map_or(String::new(), |text| format!(": {text}"));
            format!("{}, {error:+.1}%{cause}", case.id)
        });
        let pairs = self.backwards().into_iter().map(|[slow, fast]| {
            format!("{} is slower than {} on the hardware, and faster here", slow.id, fast.id)
        });
        [
            ("The worst solid launches, with the figures that disagree most", worst.collect()),
            ("Ranked backwards", pairs.collect()),
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_variants_that_clearly_differ_can_be_ranked_backwards() {
        let case = |(id, family, measured, simulated): (_, &str, _, _)| Outcome {
            family: Some(family.into()),
            solid: true,
            simulated: Some(simulated),
            ..Outcome::new(id, Some(measured), "cycles")
        };
        let cases = [
            ("fast", "sum", 100.0, 105.0),
            ("alike", "sum", 108.0, 104.0),
            ("slow", "sum", 115.0, 92.0),
            ("other", "scan", 200.0, 100.0),
        ];
        let validation = Validation { cases: cases.map(case).into(), timed: true };
        let summary = &validation.to_json()["summary"];
        assert_eq!(summary["ranked_backwards"], serde_json::json!([["slow", "fast"]]));
        assert_eq!(summary["worst"][0]["id"], "other");
        assert!((summary["scores"]["all"]["bias"].as_f64().unwrap() + 17.18).abs() < 0.01);
    }
}
