//! Groups of bars, plain or stacked. Groups that do not fit across the column go on in further rows.

use super::scale::Scale;
use super::sheet::{Key, LEFT, LINE, RIGHT, Sheet, text_width};
use super::style::{Stroke, THIN};
use super::{MOST_SERIES, Reading};
use crate::Figure;
use crate::figure::shortened;

const BETWEEN_GROUPS: f64 = 4.0;
const WIDEST_BAR: f64 = 16.0;
const SLANT_DEGREES: i32 = 40;

/// A group of bars for each of `groups`, with one for each of `series`.
#[derive(Clone, Copy, Debug)]
pub struct BarChart<'a> {
    /// What it shows.
    pub caption: &'a str,
    /// The title of the values.
    pub y_title: &'a str,
    /// The names along the bottom.
    pub groups: &'a [String],
    /// At most [`MOST_SERIES`] names.
    pub series: &'a [String],
    /// The sentences below it.
    pub notes: &'a [String],
}

/// Where one bar stands.
#[derive(Clone, Copy)]
struct Stand {
    group: usize,
    series: usize,
    sides: [f64; 2],
    scale: Scale,
}

impl Stand {
    fn middle(self) -> f64 {
        self.sides[0].midpoint(self.sides[1])
    }
}

impl BarChart<'_> {
    /// Ratios, with a line at 1. `reading` gets a group and a series, and None leaves a marked gap.
    pub fn of_ratios(&self, reading: impl Fn(usize, usize) -> Option<Reading>) -> Figure {
        let all = self.bars().filter_map(|(group, series)| reading(group, series));
        let tight = Scale::around(all.flat_map(Reading::ends).chain([1.0]));
        // Small effects would not show on an axis from zero.
        let floor = (tight.low - (tight.high - tight.low) / 10.0).max(0.0);
        let scale = Scale::around([if floor < 0.5 { 0.0 } else { floor }, tight.high]);
        let mut sheet = Sheet::new();
        sheet.legend(
            self.series.iter().enumerate().map(|(at, name)| (Key::Fill(at), name.as_str())),
        );
        self.draw_rows(&mut sheet, scale, (3.6, 0.0), |sheet, stand| {
            let Stand { group, series, sides, scale } = stand;
            let Some(reading) = reading(group, series) else {
                return sheet.gap(stand.middle(), scale.from);
            };
            sheet.bar(sides, [scale.from, scale.place(reading.value)], series);
            sheet.whisker(stand.middle(), reading, scale);
        });
        sheet.finish(self.caption, self.notes)
    }

    /// Each bar is a stack with a height for each of `layers`. Bars are numbered, and a note names them.
    pub fn of_stacks(
        &self,
        layers: &[&str],
        heights: impl Fn(usize, usize) -> Option<Vec<f64>>,
    ) -> Figure {
        let totals =
            self.bars().filter_map(|(group, series)| Some(heights(group, series)?.iter().sum()));
        let scale = Scale::around(totals.chain([0.0, 1.0]));
        let mut sheet = Sheet::new();
        sheet.legend(layers.iter().enumerate().map(|(at, &name)| (Key::Fill(at), name)));
        self.draw_rows(&mut sheet, scale, (4.6, LINE - 1.0), |sheet, stand| {
            let Stand { group, series, sides, scale } = stand;
            sheet.text(&(series + 1).to_string(), (stand.middle(), scale.from + 4.5), "middle");
            let Some(heights) = heights(group, series) else {
                return sheet.gap(stand.middle(), scale.from);
            };
            let mut below = 0.0;
            for (layer, height) in
                heights.into_iter().enumerate().filter(|&(_, height)| height > 0.0)
            {
                sheet.bar(sides, [below, below + height].map(|value| scale.place(value)), layer);
                below += height;
            }
        });
        let names: Vec<_> =
            (1..).zip(self.series).map(|(number, name)| format!("{number}: {name}")).collect();
        let on_one_line = names.join("; ");
        let names = if text_width(&on_one_line) < RIGHT { vec![on_one_line] } else { names };
        sheet.finish(self.caption, &[&names, self.notes].concat())
    }

    fn bars(&self) -> impl Iterator<Item = (usize, usize)> {
        assert!(self.series.len() <= MOST_SERIES, "the series can be told apart");
        (0..self.groups.len())
            .flat_map(|group| (0..self.series.len()).map(move |series| (group, series)))
    }

    /// `narrowest` is the least width of a bar, and `below` the room that `draw` needs under the axis.
    fn draw_rows(
        &self,
        sheet: &mut Sheet,
        scale: Scale,
        (narrowest, below): (f64, f64),
        draw: impl Fn(&mut Sheet, Stand),
    ) {
        let series = self.series.len() as f64;
        let most_in_row =
            ((RIGHT - LEFT) / (narrowest * series + BETWEEN_GROUPS).max(12.0)) as usize;
        let rows = self.groups.len().div_ceil(most_in_row).max(1);
        let in_row = self.groups.len().div_ceil(rows).max(1);
        let pitch = (RIGHT - LEFT) / in_row as f64;
        let width = ((pitch - BETWEEN_GROUPS) / series).min(WIDEST_BAR);
        for (row, names) in self.groups.chunks(in_row).enumerate() {
            let right = LEFT + pitch * names.len() as f64;
            let scale =
                sheet.plot(self.y_title, scale, (240.0 / rows as f64).clamp(42.0, 90.0), right);
            let middle = |at: usize| LEFT + pitch * (at as f64 + 0.5);
            let one = scale.place(1.0);
            sheet.line(&[(LEFT, one), (right, one)], Stroke { width: 0.4, ..THIN });
            for at in 0..names.len() {
                for bar in 0..self.series.len() {
                    let left = middle(at) + width * (bar as f64 - series / 2.0);
                    draw(
                        sheet,
                        Stand {
                            group: row * in_row + at,
                            series: bar,
                            sides: [left, left + width],
                            scale,
                        },
                    );
                }
            }
            sheet.filled += below;
            name_groups(sheet, names, pitch);
        }
    }
}

/// Level if every name has room, and else slanted.
fn name_groups(sheet: &mut Sheet, names: &[String], pitch: f64) {
    let are_level = names.iter().all(|name| text_width(name) < pitch);
    let (sine, cosine) = f64::from(SLANT_DEGREES).to_radians().sin_cos();
    let mut depth: f64 = 0.0;
    for (at, name) in names.iter().enumerate() {
        let x = LEFT + pitch * (at as f64 + 0.5);
        if are_level {
            sheet.text(name, (x, sheet.filled + 6.0), "middle");
        } else {
            let name =
                shortened(name, (((x + 2.0) / cosine / 0.85 / text_width("n")) as usize).min(24));
            sheet.turned_text(&name, (x + 2.0, sheet.filled + 4.0), "end", SLANT_DEGREES);
            depth = depth.max(0.85 * text_width(&name) * sine - 4.0);
        }
    }
    sheet.filled += depth + 12.0;
}
