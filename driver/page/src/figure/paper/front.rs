//! A Pareto front among other points.

use super::scale::Scale;
use super::sheet::{Key, LEFT, RIGHT, Sheet};
use super::style::{BOLD, DISC, FAINT, Stroke};
use super::{MOST_SERIES, Reading};
use crate::Figure;

/// Points for which less is better along both axes.
#[derive(Clone, Copy, Debug)]
pub struct FrontChart<'a> {
    /// What it shows.
    pub caption: &'a str,
    /// The titles of the axes: across, and up.
    pub titles: [&'a str; 2],
    /// The points of the front from left to right, each with its name.
    pub front: &'a [(f64, Reading, String)],
    /// The points that one of the front beats.
    pub beaten: &'a [(f64, Reading)],
    /// The sentences below it.
    pub notes: &'a [String],
}

impl FrontChart<'_> {
    /// Some points of the front are numbered, evenly along it, and notes name them.
    pub fn figure(&self) -> Figure {
        let (bold, grey) =
            (Stroke { width: 0.7, ..BOLD }, Stroke { width: 0.0, marker: DISC, ..FAINT });
        let all =
            || self.front.iter().map(|point| (point.0, point.1)).chain(self.beaten.iter().copied());
        let mut sheet = Sheet::new();
        sheet.legend([(Key::Stroke(bold), "Pareto front"), (Key::Stroke(grey), "other points")]);
        sheet.filled += 4.0;
        let up = sheet.plot(
            self.titles[1],
            Scale::around(all().flat_map(|point| point.1.ends())),
            110.0,
            RIGHT,
        );
        let across = Scale::around(all().map(|point| point.0)).between(LEFT + 6.0, RIGHT - 10.0);
        let place = |x, reading: Reading| (across.place(x), up.place(reading.value));
        self.beaten.iter().for_each(|&(x, reading)| sheet.marker(place(x, reading), grey));

        let front: Vec<_> = self.front.iter().map(|point| place(point.0, point.1)).collect();
        for pair in front.windows(2) {
            sheet.line(&[pair[0], (pair[1].0, pair[0].1), pair[1]], bold);
        }
        let (mut notes, spacing) = (Vec::new(), front.len().div_ceil(MOST_SERIES));
        for (at, (&(x, y), (_, reading, name))) in front.iter().zip(self.front).enumerate() {
            sheet.marker((x, y), bold);
            sheet.whisker(x, *reading, up);
            if at % spacing == 0 {
                sheet.text(&(notes.len() + 1).to_string(), (x + 2.5, y - 4.5), "start");
                notes.push(format!("{}: {name}", notes.len() + 1));
            }
        }
        sheet.x_axis(self.titles[0], across.ticks());
        sheet.finish(self.caption, &[&notes, self.notes].concat())
    }
}
