//! A sheet that is filled from the top down. Its unit is the point, 1/72 inch.

use svg::node::element::{Group, Path, Rectangle, Text, Title};
use svg::{Document, Node};

use super::scale::Scale;
use super::style::{self, Stroke};
use super::{GAP_NOTE, Reading};
use crate::Figure;
use crate::figure::shortened;

/// A column of the ACM's and the IEEE's templates.
pub(super) const WIDTH: f64 = 240.0;
/// The edges of a plot.
pub(super) const LEFT: f64 = 34.0;
pub(super) const RIGHT: f64 = WIDTH - 4.0;
pub(super) const LINE: f64 = 9.0;
const FONT_SIZE: f64 = 7.0;
/// What a character takes on average, with room for wide fonts.
const LETTER: f64 = 0.56 * FONT_SIZE;

pub(super) fn text_width(text: &str) -> f64 {
    LETTER * text.chars().map(|letter| if letter.is_ascii() { 1.0 } else { 1.8 }).sum::<f64>()
}

/// What stands before a name in the legend.
pub(super) enum Key {
    Fill(usize),
    Stroke(Stroke),
}

pub(super) struct Sheet {
    contents: Group,
    /// How far down it is filled.
    pub(super) filled: f64,
    has_gap: bool,
}

impl Sheet {
    pub(super) fn new() -> Self {
        Self { contents: Group::new(), filled: 2.0, has_gap: false }
    }

    /// Text around the height `y`, turned anticlockwise by `degrees`. `anchor` is SVG's.
    pub(super) fn turned_text(
        &mut self,
        text: &str,
        (x, y): (f64, f64),
        anchor: &str,
        degrees: i32,
    ) {
        let transform = format!("translate({x:.2},{y:.2}) rotate({})", -degrees);
        let text = Text::new(for_xml(text)).set("transform", transform).set("y", 2.45);
        self.contents.append(text.set("text-anchor", anchor));
    }

    pub(super) fn text(&mut self, text: &str, at: (f64, f64), anchor: &str) {
        self.turned_text(text, at, anchor, 0);
    }

    fn path(&mut self, data: String, fill: &str, (colour, width, dashes): (&str, f64, &str)) {
        let path = Path::new().set("d", data).set("fill", fill).set("stroke", colour);
        self.contents.append(path.set("stroke-width", width).set("stroke-dasharray", dashes));
    }

    pub(super) fn line(&mut self, points: &[(f64, f64)], stroke: Stroke) {
        let points: Vec<_> = points.iter().map(|(x, y)| format!("{x:.2},{y:.2}")).collect();
        self.path(
            format!("M{}", points.join("L")),
            "none",
            (stroke.colour, stroke.width, stroke.dashes),
        );
    }

    pub(super) fn marker(&mut self, (x, y): (f64, f64), stroke: Stroke) {
        if !stroke.marker.is_empty() {
            self.path(
                format!("M{x:.2},{y:.2}{}", stroke.marker),
                stroke.colour,
                ("none", 0.0, "none"),
            );
        }
    }

    pub(super) fn bar(&mut self, [left, right]: [f64; 2], [bottom, top]: [f64; 2], series: usize) {
        let outline = format!("M{left:.2},{bottom:.2}V{top:.2}H{right:.2}V{bottom:.2}z");
        self.path(outline, &style::fill(series), ("black", 0.3, "none"));
    }

    /// It has a white edge, to show on dark bars.
    pub(super) fn whisker(&mut self, x: f64, reading: Reading, scale: Scale) {
        let Some([low, high]) = reading.interval.map(|ends| ends.map(|end| scale.place(end)))
        else {
            return;
        };
        let data = format!("M{x:.2},{low:.2}m-1,0h2h-1V{high:.2}m-1,0h2");
        self.path(data.clone(), "none", ("white", 1.0, "none"));
        self.path(data, "none", ("black", 0.5, "none"));
    }

    /// A cross above the axis at `bottom`, where a result is missing.
    pub(super) fn gap(&mut self, x: f64, bottom: f64) {
        self.has_gap = true;
        self.path(
            format!("M{x:.2},{bottom:.2}m-1.6,-5l3.2,3.2m0,-3.2l-3.2,3.2"),
            "none",
            ("black", 0.7, "none"),
        );
    }

    pub(super) fn legend<'a>(&mut self, entries: impl IntoIterator<Item = (Key, &'a str)>) {
        let mut x = WIDTH;
        for (key, name) in entries {
            let name = shortened(name, 54);
            let width = text_width(&name) + 21.0;
            if x + width > WIDTH {
                (x, self.filled) = (4.0, self.filled + LINE);
            }
            let y = self.filled - LINE / 2.0;
            match key {
                Key::Fill(series) => self.bar([x + 3.0, x + 12.0], [y + 3.0, y - 3.0], series),
                Key::Stroke(stroke) => {
                    self.line(&[(x, y), (x + 12.0, y)], stroke);
                    self.marker((x + 6.0, y), stroke);
                }
            }
            self.text(&name, (x + 14.5, y), "start");
            x += width;
        }
    }

    /// Begins a plot of this height, with its grid. Gives the scale as it lies there.
    pub(super) fn plot(&mut self, title: &str, scale: Scale, height: f64, right: f64) -> Scale {
        let scale = scale.between(self.filled + 6.0 + height, self.filled + 6.0);
        for (y, label) in scale.ticks() {
            self.line(&[(LEFT, y), (right, y)], Stroke { colour: "#dddddd", ..style::FAINT });
            self.text(&label, (LEFT - 2.0, y), "end");
        }
        self.turned_text(title, (5.0, scale.from.midpoint(scale.to)), "middle", 90);
        self.line(
            &[(LEFT, scale.to), (LEFT, scale.from), (right, scale.from)],
            Stroke { width: 0.5, ..style::THIN },
        );
        self.filled = scale.from;
        scale
    }

    /// Below a plot. A label that would touch the one before it is left out.
    pub(super) fn x_axis(&mut self, title: &str, ticks: impl Iterator<Item = (f64, String)>) {
        let (y, mut taken) = (self.filled, 0.0);
        for (x, label) in ticks {
            self.line(&[(x, y), (x, y + 2.0)], Stroke { width: 0.5, ..style::THIN });
            let half = text_width(&label) / 2.0;
            if x - half > taken {
                self.text(&label, (x, y + 7.0), "middle");
                taken = x + half + 2.0;
            }
        }
        self.text(&shortened(title, 50), (LEFT.midpoint(RIGHT), y + 16.0), "middle");
        self.filled += 22.0;
    }

    /// Puts the notes at the bottom, each on lines of its own.
    pub(super) fn finish(mut self, caption: &str, notes: &[String]) -> Figure {
        let of_gap = self.has_gap.then_some(GAP_NOTE);
        for note in notes.iter().map(String::as_str).chain(of_gap) {
            for line in textwrap::wrap(note, 66) {
                self.text(&line, (4.0, self.filled + LINE / 2.0), "start");
                self.filled += LINE;
            }
        }
        let height = (self.filled + 2.0).ceil();
        let document = Document::new()
            .set("class", "paper")
            .set("width", format!("{WIDTH}pt"))
            .set("height", format!("{height}pt"))
            .set("viewBox", (0.0, 0.0, WIDTH, height))
            .set("font-family", "Helvetica, Arial, sans-serif")
            .set("font-size", FONT_SIZE)
            .add(Title::new(for_xml(caption)))
            .add(style::hatchings())
            .add(Rectangle::new().set("width", WIDTH).set("height", height).set("fill", "white"))
            .add(self.contents);
        Figure { caption: caption.into(), svg: format!("{document}\n") }
    }
}

/// XML cannot hold control characters, even as escapes.
fn for_xml(text: &str) -> String {
    text.replace(
        |letter: char| letter.is_control() || ['\u{fffe}', '\u{ffff}'].contains(&letter),
        "\u{fffd}",
    )
}
