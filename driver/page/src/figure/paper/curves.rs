//! Ratios along a numeric axis.

use super::Reading;
use super::scale::Scale;
use super::sheet::{Key, LEFT, RIGHT, Sheet};
use super::style::{BOLD, FAINT, STROKES, Stroke, THIN};
use crate::Figure;

/// Values that span this ratio get a logarithmic axis.
const WIDE_SPAN: f64 = 8.0;

/// A reading for each value of the axis. None leaves a marked gap.
#[derive(Clone, Debug)]
pub struct Curve {
    /// For the legend.
    pub name: String,
    /// In the order of the axis.
    pub readings: Vec<Option<Reading>>,
}

/// A bold curve over others.
#[derive(Clone, Copy, Debug)]
pub struct CurveChart<'a> {
    /// What it shows.
    pub caption: &'a str,
    /// The titles of the axes: across, and up.
    pub titles: [&'a str; 2],
    /// The values of the axis, rising, each with its label.
    pub values: &'a [(f64, String)],
    /// The sentences below it.
    pub notes: &'a [String],
}

impl CurveChart<'_> {
    /// Of many `others`, only the four that stray farthest from 1 are named.
    pub fn of(&self, mean: &Curve, others: &[Curve]) -> Figure {
        let mut others: Vec<_> = others.iter().collect();
        let mut named = others.len();
        if named > STROKES.len() {
            let stray = |curve: &Curve| {
                curve.readings.iter().flatten().map(|at| at.value.ln().abs()).fold(0.0, f64::max)
            };
            others.sort_by(|a, b| stray(b).total_cmp(&stray(a)));
            named = 4;
        }
        let (named, rest) = others.split_at(named);
        let named: Vec<_> =
            [(mean, BOLD)].into_iter().chain(named.iter().copied().zip(STROKES)).collect();

        let mut sheet = Sheet::new();
        let keys = named.iter().map(|(curve, stroke)| (Key::Stroke(*stroke), curve.name.as_str()));
        sheet.legend(keys.chain(rest.first().map(|_| (Key::Stroke(FAINT), "the others"))));
        let readings =
            others.iter().chain([&mean]).flat_map(|curve| curve.readings.iter().flatten());
        let scale = Scale::around(readings.flat_map(|reading| reading.ends()).chain([1.0]));
        let scale = sheet.plot(self.titles[1], scale, 110.0, RIGHT);
        sheet.line(
            &[(LEFT, scale.place(1.0)), (RIGHT, scale.place(1.0))],
            Stroke { width: 0.4, ..THIN },
        );
        let places = self.places();
        for (curve, stroke) in
            rest.iter().map(|&curve| (curve, FAINT)).chain(named.into_iter().rev())
        {
            draw(&mut sheet, &places, scale, curve, stroke);
        }
        sheet.x_axis(
            self.titles[0],
            places.into_iter().zip(self.values.iter().map(|value| value.1.clone())),
        );
        sheet.finish(self.caption, self.notes)
    }

    fn places(&self) -> Vec<f64> {
        let (Some(&(first, _)), Some(&(last, _))) = (self.values.first(), self.values.last())
        else {
            return Vec::new();
        };
        let along =
            |value: f64| if first > 0.0 && last >= WIDE_SPAN * first { value.ln() } else { value };
        let share = |value| {
            (along(value) - along(first)) / (along(last) - along(first)).max(f64::MIN_POSITIVE)
        };
        self.values
            .iter()
            .map(|value| LEFT + 8.0 + (RIGHT - LEFT - 20.0) * share(value.0))
            .collect()
    }
}

fn draw(sheet: &mut Sheet, places: &[f64], scale: Scale, curve: &Curve, stroke: Stroke) {
    let points: Vec<_> = places
        .iter()
        .zip(&curve.readings)
        .map(|(&x, at)| at.map(|at| (x, scale.place(at.value))))
        .collect();
    for unbroken in points.split(Option::is_none).filter(|points| points.len() > 1) {
        sheet.line(&Vec::from_iter(unbroken.iter().flatten().copied()), stroke);
    }
    for (&x, reading) in places.iter().zip(&curve.readings) {
        let Some(reading) = *reading else {
            sheet.gap(x, scale.from);
            continue;
        };
        if !stroke.marker.is_empty() {
            sheet.marker((x, scale.place(reading.value)), stroke);
            sheet.whisker(x, reading, scale);
        }
    }
}
