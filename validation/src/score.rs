//! The statistics of a validation. Errors are in per cent, and all but the bias absolute.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::Outcome;
use crate::rankings::variants;

/// Such a launch is mostly overhead.
pub(crate) fn is_short(case: &Outcome) -> bool {
    ["cycles", "ns"].contains(&&*case.unit) && case.measured.is_some_and(|time| time < 10_000.0)
}

/// The errors of some cases.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Score {
    /// How many there are.
    pub cases: usize,
    /// Their mean.
    pub mape: f64,
    /// Their mean with their signs: below zero where the simulated figures are too low.
    pub bias: f64,
    /// Their median.
    pub median: f64,
    /// Their 90th percentile.
    pub p90: f64,
    /// The largest.
    pub worst: f64,
    /// Pearson's, of the logarithms of measured and simulated figures, where those are alike in kind.
    pub correlation: Option<f64>,
}

/// Scores under their names.
pub(crate) type Table = BTreeMap<String, Score>;

impl Score {
    fn of_errors(errors: impl IntoIterator<Item = f64>) -> Option<Self> {
        let signed: Vec<_> = errors.into_iter().collect();
        let mut errors: Vec<_> = signed.iter().map(|error| error.abs()).collect();
        errors.sort_by(f64::total_cmp);
        let (cases, worst) = (errors.len(), *errors.last()?);
        let quantile = |share: f64| {
            let place = share * (cases - 1) as f64;
            errors[place.floor() as usize] * (1.0 - place.fract())
                + errors[place.ceil() as usize] * place.fract()
        };
        Some(Self {
            cases,
            mape: mean(&errors),
            bias: mean(&signed),
            median: quantile(0.5),
            p90: quantile(0.9),
            worst,
            correlation: None,
        })
    }

    /// Each pair is measured, then simulated.
    fn of_pairs(pairs: impl IntoIterator<Item = (f64, f64)>) -> Option<Self> {
        let pairs: Vec<_> = pairs.into_iter().filter(|&(measured, _)| measured > 0.0).collect();
        let (x, y): (Vec<_>, Vec<_>) = pairs.iter().map(|(x, y)| (x.ln(), y.ln())).unzip();
        let covariance = |a: &[f64], b: &[f64]| {
            let (mean_a, mean_b) = (mean(a), mean(b));
            a.iter().zip(b).map(|(a, b)| (a - mean_a) * (b - mean_b)).sum::<f64>()
        };
        let correlation = covariance(&x, &y) / (covariance(&x, &x) * covariance(&y, &y)).sqrt();
        let correlation = (pairs.len() > 2 && correlation.is_finite()).then_some(correlation);
        Some(Self {
            correlation,
            ..Self::of_errors(pairs.iter().map(|(x, y)| 100.0 * (y / x - 1.0)))?
        })
    }

    fn of(cases: &[&Outcome]) -> Option<Self> {
        Self::of_pairs(cases.iter().filter_map(|case| case.measured.zip(case.simulated)))
    }

    /// Each group counts once, with the mean of its errors.
    fn of_groups<K: Ord>(cases: &[&Outcome], key: impl Fn(&Outcome) -> K) -> Option<Self> {
        let groups: Vec<_> = grouped(cases, key).values().filter_map(|own| Self::of(own)).collect();
        let biases: Vec<_> = groups.iter().map(|own| own.bias).collect();
        Some(Self { bias: mean(&biases), ..Self::of_errors(groups.iter().map(|own| own.mape))? })
    }
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

pub(crate) fn grouped<'a, K: Ord>(
    cases: &[&'a Outcome],
    key: impl Fn(&Outcome) -> K,
) -> BTreeMap<K, Vec<&'a Outcome>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    cases.iter().for_each(|&case| groups.entry(key(case)).or_default().push(case));
    groups
}

fn table<'a>(
    groups: impl IntoIterator<Item = (String, Vec<&'a Outcome>)>,
    score: impl Fn(&[&Outcome]) -> Option<Score>,
) -> Table {
    groups.into_iter().filter_map(|(name, cases)| Some((name, score(&cases)?))).collect()
}

fn by_generation(cases: &[&Outcome], score: impl Fn(&[&Outcome]) -> Option<Score>) -> Table {
    let each = grouped(cases, |case| case.generation.clone().unwrap_or_default());
    table(each.into_iter().chain([("all".into(), cases.to_vec())]), score)
}

fn by_family(cases: &[&Outcome]) -> Table {
    let families = grouped(cases, |case| case.family.clone()).into_iter();
    table(families.filter_map(|(name, cases)| Some((name?, cases))), Score::of)
}

fn by_card<'a>(cases: &[&'a Outcome]) -> BTreeMap<String, Vec<&'a Outcome>> {
    grouped(cases, |case| case.gpu.clone().unwrap_or_default())
}

/// Within the launches of one author, family and card: each one's speed-up over the slowest.
fn speed_ups(cases: &[&Outcome]) -> Option<Score> {
    Score::of_pairs(variants(cases).into_iter().flat_map(|group| {
        let mut times: Vec<_> =
            group.iter().filter_map(|case| case.measured.zip(case.simulated)).collect();
        times.sort_by(|a, b| a.0.total_cmp(&b.0));
        let slowest = times.pop().unwrap_or_default();
        times
            .into_iter()
            .map(move |(measured, simulated)| (slowest.0 / measured, slowest.1 / simulated))
    }))
}

/// Hit rates differ in points. Bytes differ relative to all that the hardware read and wrote.
fn counter(cases: &[&Outcome], name: &str) -> Option<Score> {
    Score::of_errors(cases.iter().filter_map(|case| {
        let own = case.counters.iter().find(|own| own.name == name)?;
        let bytes =
            case.counters.iter().filter(|own| own.name.ends_with("bytes")).map(|own| own.measured);
        let whole = if name.ends_with("bytes") { bytes.sum() } else { 100.0 };
        (whole > 0.0).then(|| 100.0 * (own.simulated - own.measured) / whole)
    }))
}

/// One way to look at the errors.
pub(crate) struct View {
    pub(crate) key: &'static str,
    pub(crate) title: &'static str,
    pub(crate) table: Table,
}

/// The headline comes first, under the key `scores`.
pub(crate) fn views(cases: &[Outcome], timed: bool) -> Vec<View> {
    let only = |holds: &dyn Fn(&Outcome) -> bool| {
        cases.iter().filter(|case| holds(case)).collect::<Vec<_>>()
    };
    let view = |key, title, table| View { key, title, table };
    let mut all = if !timed {
        vec![view(
            "scores",
            "Warp instructions of all launches",
            by_generation(&only(&|_| true), Score::of),
        )]
    } else if cases.iter().any(|case| case.curve.is_some()) {
        let points = |basis: &str| {
            only(&|case| case.curve.as_ref().is_some_and(|curve| curve.basis == basis))
        };
        let by_curve = |points: &[&Outcome]| {
            Score::of_groups(points, |point| point.curve.as_ref().map(|curve| curve.name.clone()))
        };
        let of = |basis: &str| by_generation(&points(basis), by_curve);
        vec![
            view(
                "scores",
                "Curves in cycles or with a recorded clock, each by its mean error",
                of("timed"),
            ),
            view("cards", "The same by preset", table(by_card(&points("timed")), by_curve)),
            view("inferred_clock", "Curves whose clock is inferred", of("inferred clock")),
            view("no_clock", "Figures with no recorded clock", of("no clock")),
            view("counts", "Curves of counts", of("count")),
        ]
    } else {
        let solid = only(&|case| case.solid);
        let (held_out, mut in_view): (Vec<&Outcome>, Vec<_>) =
            solid.iter().partition(|case| case.held_out);
        if held_out.is_empty() {
            in_view.clear();
        }
        let apart = [
            ("solid, simulated in full", only(&|case| case.solid && !case.estimated)),
            ("solid, estimated by sampling", only(&|case| case.solid && case.estimated)),
            ("under 10,000 cycles", only(&|case| !case.solid && is_short(case))),
            ("other launches that are not solid", only(&|case| !case.solid && !is_short(case))),
        ];
        let by_author = |cases: &[&Outcome]| {
            Score::of_groups(cases, |case| (case.author.clone(), case.family.clone()))
        };
        let roofline = |cases: &[&Outcome]| {
            Score::of_pairs(cases.iter().filter_map(|case| case.measured.zip(case.roofline)))
        };
        let counters = ["l1_hit_pct", "l2_hit_pct", "dram_read_bytes", "dram_write_bytes"];
        vec![
            view("scores", "Solid launches", by_generation(&solid, Score::of)),
            view("cards", "Solid launches by card", table(by_card(&solid), Score::of)),
            view("families", "Solid launches by family", by_family(&solid)),
            view(
                "in_sample",
                "Solid launches that were in view during development",
                by_generation(&in_view, Score::of),
            ),
            view(
                "out_of_sample",
                "Solid launches that were kept aside",
                by_generation(&held_out, Score::of),
            ),
            view("families_in_sample", "Those in view by family", by_family(&in_view)),
            view("families_out_of_sample", "Those kept aside by family", by_family(&held_out)),
            view(
                "groups",
                "Groups of one author and family, each by its mean error",
                by_generation(&solid, by_author),
            ),
            view(
                "speed_ups",
                "Speed-ups over the slowest launch of one author, family and card",
                by_generation(&solid, speed_ups),
            ),
            view(
                "apart",
                "Launches by kind",
                table(apart.map(|(name, cases)| (name.into(), cases)), Score::of),
            ),
            view(
                "counters",
                "Hit rates in points, and DRAM bytes against all that the hardware moved",
                counters
                    .into_iter()
                    .filter_map(|name| Some((name.into(), counter(&solid, name)?)))
                    .collect(),
            ),
            view(
                "roofline",
                "A plain roofline on the solid launches",
                by_generation(&solid, roofline),
            ),
        ]
    };
    all.retain(|view| view.key == "scores" || !view.table.is_empty());
    all
}
