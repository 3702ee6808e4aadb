//! Compares the simulator with real GPUs, on launches that Nsight Compute measured.
//!
//! A [`Manifest`] lists the launches with their arguments, and [`validate`] replays them from
//! their reports. What was measured never reaches the model: a replay is made of two texts, a
//! launch file and a config, and neither is written from a measurement.

mod baseline;
mod carve_out;
mod config_lines;
mod corpus;
mod counts;
mod download;
mod error;
mod evidence;
mod export;
mod fit;
mod import;
mod launch_file;
mod limits;
mod manifest;
mod micro;
mod outcome;
mod page;
#[cfg(unix)]
mod programs;
mod rankings;
mod replay;
mod score;
mod summary;

pub use carve_out::CarveOut;
pub use counts::{Agreement, PcDifference};
pub use download::download;
pub use error::ValidationError;
pub use evidence::{Compared, Evidence};
pub use export::{Exported, export, export_paths};
pub use fit::{Fitted, fit_config};
pub use import::import_config;
pub use limits::Limits;
pub use manifest::Manifest;
pub use micro::Microbenchmarks;
pub use outcome::{Comparison, Curve, Outcome, Status};
#[cfg(unix)]
pub use programs::Programs;
pub use replay::{Options, validate};
pub use score::Score;
pub use summary::Validation;
