//! `--what-if`: the input once more for each limit that can be lifted.

use std::sync::Mutex;

use anyhow::{Result, ensure};
use cyclewarp_explain::{Lift, lifts};
use rayon::prelude::*;

use super::plain_run;
use crate::Interrupted;
use crate::input::Opened;
use crate::progress::Progress;
use crate::report::RunReport;

pub(crate) struct Gain {
    pub(crate) lift: Lift,
    /// Or why this GPU cannot be changed so.
    pub(crate) cycles: Result<u64, String>,
    /// In time, over the unchanged GPU.
    pub(crate) speed_up: Option<f64>,
}

/// The largest gain first.
pub(crate) fn what_if(input: &Opened<'_>, baseline: &RunReport, quiet: bool) -> Result<Vec<Gain>> {
    let lifts = lifts(baseline.config.config());
    let progress = Mutex::new(Progress::new(lifts.len(), quiet).of("lifted limit"));
    let try_it = |lift: Lift| {
        let config = baseline.config.with(&lift.settings).map_err(anyhow::Error::from);
        let report =
            config.and_then(|config| plain_run(input, Some(config), |simulator| simulator));
        let cycles = report.map(|report| report.cycles).map_err(|error| format!("{error:#}"));
        progress.lock().expect("no holder panics").one_more(|| lift.name.into());
        let speed_up = cycles.as_ref().ok().map(|&cycles| baseline.cycles as f64 / cycles as f64);
        Gain { lift, cycles, speed_up }
    };
    let mut gains: Vec<_> = lifts.into_par_iter().map(try_it).collect();
    ensure!(!input.is_stopped(), Interrupted);
    gains.sort_by_key(|gain| *gain.cycles.as_ref().unwrap_or(&u64::MAX));
    Ok(gains)
}
