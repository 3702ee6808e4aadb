//! Tables in CSV files, as programs write them and as spreadsheets save them.

mod number;
mod table;

pub use number::{DecimalMark, Readings};
pub use table::{NoHeader, Row, Table};
