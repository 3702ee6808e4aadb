//! Reads a measurements file, also after a spreadsheet has saved it.

use std::collections::HashMap;

use cyclewarp_files::spreadsheet::{DecimalMark, NoHeader, Readings, Row, Table};

use super::{COLUMNS, ORIGINS, Task, tasks, without_card};
use crate::{Basis, Point};

/// Wide enough for any GPU, and too narrow for both readings of `1.000`.
const CLOCKS_MHZ: std::ops::RangeInclusive<f64> = 50.0..=20_000.0;

/// The points of a measurements file, whose ids start with their origin. An error has its line.
pub fn read(text: &str) -> Result<Vec<Point>, (usize, String)> {
    let table = Table::find(text, COLUMNS).map_err(|NoHeader { line, missing }| {
        let why = format!(
            "found no column `{}`; `cyclewarp measure` writes the columns `{}`",
            missing.join("`, `"),
            COLUMNS.join(",")
        );
        (line, why)
    })?;
    if table.rows.is_empty() {
        return Err((table.header_line, "it has no figures".into()));
    }
    let figures: Vec<_> = table.rows.iter().map(Figure::of).collect();
    let mark = decimal_mark(&figures, table.separator);
    let tasks = tasks().map(|task| (task.id().to_lowercase(), task)).collect();
    let point = |(figure, row): (&Figure<'_>, &Row<5>)| {
        figure.point(&tasks, mark).map_err(|why| {
            let hint = "; the row has more cells than the header, so put quotes around a cell \
                        that has the separator in it";
            (row.line, why + if row.is_too_long { hint } else { "" })
        })
    };
    figures.iter().zip(&table.rows).map(point).collect()
}

/// The mark on which all numbers that show one agree.
fn decimal_mark(figures: &[Figure<'_>], separator: u8) -> Option<DecimalMark> {
    let readings = figures.iter().flat_map(|figure| [figure.values(), figure.clocks()]);
    let mut shown = readings.filter_map(Readings::shown_mark);
    match shown.next() {
        Some(first) => shown.all(|mark| mark == first).then_some(first),
        // Commas between the cells and none in them is how `measure` itself writes.
        None => (separator == b',' && figures.iter().all(|figure| !figure.value.contains(',')))
            .then_some(DecimalMark::Point),
    }
}

/// The cells of one row.
struct Figure<'a> {
    question: &'a str,
    value: &'a str,
    unit: &'a str,
    clock: &'a str,
    origin: &'a str,
}

impl<'a> Figure<'a> {
    fn of(row: &'a Row<5>) -> Self {
        let [question, value, unit, clock, origin] = &row.cells;
        Self { question, value, unit, clock, origin }
    }

    fn values(&self) -> Readings {
        Readings::of(self.value).filter(|&value| value > 0.0)
    }

    fn clocks(&self) -> Readings {
        Readings::of(self.clock).filter(|mhz| mhz.fract() == 0.0 && CLOCKS_MHZ.contains(mhz))
    }

    fn point(
        &self,
        tasks: &HashMap<String, Task>,
        mark: Option<DecimalMark>,
    ) -> Result<Point, String> {
        let Self { question, value, unit, clock, origin } = *self;
        let Some(&Task(like)) = tasks.get(&question.to_lowercase()) else {
            return Err(format!(
                "`{question:.80}` is not one of the kit's questions; remove the row, or start it with `#`"
            ));
        };
        let measured = self.values().value(mark).ok_or_else(|| match self.values() {
            Readings { with_point: Some(first), with_comma: Some(second) } => format!(
                "`{value}` can be {first} or {second}, and the other numbers do not show which; \
                 write it as `{value}0` if the mark is a decimal one, or else as `{}`",
                first.max(second)
            ),
            _ => format!("expected a positive value, found `{value:.80}`"),
        })?;
        if !unit.eq_ignore_ascii_case(&like.unit) {
            return Err(format!("expected the unit `{}`, found `{unit:.80}`", like.unit));
        }
        let clock_mhz = self.clocks().value(mark).ok_or_else(|| {
            let (slowest, fastest) = CLOCKS_MHZ.into_inner();
            format!(
                "expected a clock in whole MHz, from {slowest} to {fastest}, found `{clock:.80}`"
            )
        })?;
        let Some(origin) = ORIGINS.iter().find(|known| known.eq_ignore_ascii_case(origin)) else {
            let known = ORIGINS.join("` or `");
            return Err(format!("expected the origin `{known}`, found `{origin:.80}`"));
        };
        Ok(Point {
            id: format!("{origin}/{}", without_card(&like.id)),
            curve: format!("{origin}/{}", without_card(&like.curve)),
            measured,
            clock_mhz: Some(clock_mhz as u32),
            basis: if like.basis == Basis::Count { Basis::Count } else { Basis::Timed },
            preset: None,
            ..like.clone()
        })
    }
}
