//! `NANOSLEEP`. PTX promises between none and twice the time that is asked for; we sleep just that (assumed).

use cyclewarp_configs::Time;
use cyclewarp_isa::AsyncOp;

use crate::engine::time::{Cycle, Fine};
use crate::plan::Plan;
use crate::sm::warp::state::Warp;

/// The least was measured on a B300 (ademeure/QuickRunCUDA), and the most is PTX's limit.
const SHORTEST_NANOSECONDS: u32 = 32;
const LONGEST_NANOSECONDS: u32 = 1_000_000;

/// `stated` is the instruction's immediate. An executed step has the time itself.
pub(crate) fn wakes_at(now: Cycle, warp: &mut Warp, stated: u32, plan: &Plan<'_>) -> Cycle {
    let asked = match warp.cursor.async_ops(&warp.chunk).next() {
        Some(&AsyncOp::Sleep { nanoseconds }) => nanoseconds,
        _ => stated,
    };
    let time = Time(1000 * u64::from(asked.clamp(SHORTEST_NANOSECONDS, LONGEST_NANOSECONDS)));
    now + Fine::of_time(time, plan.config.clocks.core).delay()
}
