//! The accuracy report as an HTML page.

use cyclewarp_page::{Axis, Figure, Mark, Page, Series, Table};

use crate::outcome::figure;
use crate::score::{View, grouped, is_short};
use crate::{Outcome, Score, Validation};

impl Validation {
    /// The report as one self-contained HTML file.
    pub fn to_html(&self) -> String {
        let mut page = Page::new("Accuracy of cyclewarp");
        let all: Vec<_> = self.cases.iter().collect();
        let are_points = all.iter().any(|case| case.curve.is_some());
        let is_from = |origin| all.iter().any(|case| case.id.starts_with(origin));
        page.text(format!("Cases: {}.", self.tally()));
        page.text(match are_points {
            true if is_from("simulated/") => "These figures come from the measuring kit on a simulated GPU, and say nothing about accuracy.",
            true if is_from("measured/") => "These figures come from the measuring kit.",
            true => "Others took these measurements, on real GPUs. The presets were fitted on them, so this is the error of that fit.",
            false => "Others took these measurements, on real GPUs. Solid launches are optimised builds of at least 10,000 cycles that repeat well. \
                      Those of the built-in manifest were used during development, unless they are marked as kept aside.",
        });
        if self.timed {
            page.figures(self.scatter());
        }
        for View { title, table, .. } in
            self.views().into_iter().filter(|view| !view.table.is_empty())
        {
            let columns =
                ["", "Count", "Mean", "Bias", "Median", "90th percentile", "Worst", "Correlation"];
            page.heading(title).table(Table::new(columns, table.into_iter().map(score_row)));
        }
        for (title, lines) in self.misses().into_iter().filter(|(_, lines)| !lines.is_empty()) {
            page.heading(title);
            lines.into_iter().for_each(|line| _ = page.text(line));
        }
        if are_points {
            add_points(&mut page, &all);
        } else {
            self.about_top_stalls()
                .into_iter()
                .for_each(|text| _ = page.heading("Stalls").text(text));
            add_launches(&mut page, &all);
        }
        let not_run = all.iter().filter(|case| case.simulated.is_none());
        page.heading("Not run").table(rows(not_run.copied()));
        page.to_string()
    }

    /// Simulated against measured, for the cases of the headline, as an SVG file.
    pub fn to_svg(&self) -> Option<String> {
        self.scatter().map(|figure| figure.svg().into())
    }

    fn scatter(&self) -> Option<Figure> {
        let counts = |case: &&Outcome| {
            case.error().is_some()
                && case.curve.as_ref().map_or(case.solid, |own| own.basis == "timed")
        };
        let cases: Vec<_> = self.cases.iter().filter(counts).collect();
        let ends = [f64::min, f64::max]
            .map(|pick| cases.iter().filter_map(|case| case.measured).reduce(pick));
        let mut series =
            vec![Series::new("", Mark::Guide, [ends[0]?, ends[1]?].map(|end| (end, end)))];
        for (generation, cases) in
            grouped(&cases, |case| case.generation.clone().unwrap_or_default())
        {
            let points = cases.iter().filter_map(|case| case.measured.zip(case.simulated));
            series.push(Series::new(&generation, Mark::Dots, points));
        }
        let is_alike = cases.iter().all(|case| case.unit == cases[0].unit);
        let unit = if is_alike { &cases[0].unit } else { "each in its own unit" };
        let [x, y] = ["Measured", "Simulated"].map(|side| format!("{side} ({unit})"));
        Some(Figure::plot("Simulated against measured", Axis::log(&x), Axis::log(&y), &series))
    }
}

fn score_row((name, score): (String, Score)) -> Vec<String> {
    let errors = [score.mape, score.bias, score.median, score.p90, score.worst]
        .map(|error| format!("{error:.2}%"));
    let correlation = score.correlation.map_or("-".into(), |own| format!("{own:.4}"));
    [name, score.cases.to_string()].into_iter().chain(errors).chain([correlation]).collect()
}

fn rows<'a>(cases: impl Iterator<Item = &'a Outcome>) -> Table {
    let row = |case: &Outcome| {
        vec![
            case.id.clone(),
            case.gpu.clone().unwrap_or_default(),
            figure(case.measured),
            figure(case.simulated),
            case.unit.clone(),
            case.error().map_or("-".into(), |error| format!("{:+.1}%", 100.0 * error)),
            case.status.name().into(),
            Vec::from_iter(case.reason.iter().chain(&case.warnings).cloned()).join(" | "),
        ]
    };
    Table::new(
        ["Case", "GPU", "Measured", "Simulated", "Unit", "Error", "Status", ""],
        cases.map(row),
    )
}

fn add_launches(page: &mut Page, all: &[&Outcome]) {
    let ran: Vec<_> = all.iter().copied().filter(|case| case.simulated.is_some()).collect();
    let solid: Vec<_> = ran.iter().copied().filter(|case| case.solid).collect();
    let by_generation = grouped(&solid, |case| case.generation.clone().unwrap_or_default());
    page.heading("Signed error of each solid launch").figures(by_generation.iter().map(
        |(name, cases)| {
            let errors =
                cases.iter().filter_map(|case| Some((case.id.clone(), 100.0 * case.error()?)));
            Figure::bars(name, "%", 0.0, &errors.collect::<Vec<_>>())
        },
    ));
    let kind = |case: &Outcome| match (case.solid, case.estimated) {
        (true, false) => (0, "Solid launches, simulated in full"),
        (true, true) => (1, "Solid launches, estimated by sampling"),
        _ if is_short(case) => (2, "Launches under 10,000 cycles"),
        _ => (3, "Other launches that are not solid"),
    };
    for ((_, title), cases) in grouped(&ran, kind) {
        page.heading(title).table(rows(cases.into_iter()));
    }
}

fn add_points(page: &mut Page, all: &[&Outcome]) {
    let ran: Vec<_> = all.iter().copied().filter(|case| case.simulated.is_some()).collect();
    let basis = |case: &Outcome| case.curve.as_ref().map(|own| (own.basis != "timed", own.basis));
    for (basis, points) in grouped(&ran, basis) {
        page.heading(format!("Curves: {}", basis.unwrap_or_default().1));
        for (source, points) in grouped(&points, |case| case.id.split('/').next().map(String::from))
        {
            let curves = grouped(&points, |case| case.curve.as_ref().map(|own| own.name.clone()));
            page.fold(format!("{}: {} points", source.unwrap_or_default(), points.len()), |page| {
                page.figures(curves.values().filter_map(|points| curve(points)));
                page.table(rows(points.into_iter()));
            });
        }
    }
}

/// None for a single point.
fn curve(points: &[&Outcome]) -> Option<Figure> {
    let curve = points.get(1)?.curve.as_ref()?;
    let place = |case: &Outcome| Some(case.curve.as_ref()?.axis?.1);
    let line = |value: fn(&Outcome) -> Option<f64>| {
        let mut line: Vec<_> =
            points.iter().filter_map(|case| place(case).zip(value(case))).collect();
        line.sort_by(|a, b| a.0.total_cmp(&b.0));
        line
    };
    let (measured, simulated) = (line(|case| case.measured), line(|case| case.simulated));
    let (least, most, name) = (measured.first()?.0, measured.last()?.0, curve.axis?.0);
    let x = if least > 0.0 && most > 40.0 * least { Axis::log(name) } else { Axis::linear(name) };
    let series = [
        Series::new("measured", Mark::Dots, measured),
        Series::new("simulated", Mark::Line, simulated),
    ];
    Some(Figure::plot(&curve.name, x, Axis::from_zero(&points[0].unit), &series))
}
