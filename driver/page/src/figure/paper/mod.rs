//! Figures for a paper: one column wide, with text of 7 points, and legible in grey.

mod bars;
mod curves;
mod front;
mod scale;
mod sheet;
mod style;

pub use bars::BarChart;
pub use curves::{Curve, CurveChart};
pub use front::FrontChart;
pub use style::MOST_SERIES;

/// A value, and how far chance could have moved it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reading {
    /// The best estimate.
    pub value: f64,
    /// The ends of its whisker, if it has one.
    pub interval: Option<[f64; 2]>,
}

impl Reading {
    fn ends(self) -> [f64; 2] {
        self.interval.unwrap_or([self.value; 2])
    }
}

impl From<f64> for Reading {
    fn from(value: f64) -> Self {
        Self { value, interval: None }
    }
}

/// The note of a figure that has a gap.
const GAP_NOTE: &str = "× marks a missing result.";
