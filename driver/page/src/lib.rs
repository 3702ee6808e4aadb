//! Self-contained HTML pages with tables and figures. They need no script and no network.
//!
//! All text is escaped, so names from an input can go anywhere.

mod figure;
mod page;

pub use figure::{
    Axis, BarChart, Curve, CurveChart, Figure, FrontChart, MOST_SERIES, Mark, Reading, Series,
};
pub use page::{Page, Table};
