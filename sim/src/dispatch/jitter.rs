//! Small changes of timing, which show how much of a result is chance (Alameldeen and Wood,
//! "Variability in architectural simulations of multi-threaded workloads", 2003).

use crate::engine::time::Fine;

/// The time after a block until the next can leave. Seed 0 keeps the dispatcher's `interval`; any
/// other draws from none of it to twice as much, so the mean stays.
pub(super) fn jittered(interval: Fine, seed: u32, block: u64) -> Fine {
    const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
    if seed == 0 {
        return interval;
    }
    let hash = (block ^ u64::from(seed) << 32).wrapping_mul(GOLDEN_RATIO);
    let draw = (hash ^ hash >> 29).wrapping_mul(GOLDEN_RATIO) >> 56;
    interval.times(2 * draw as u32).divided_by(u8::MAX.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn seeds_differ_and_keep_the_mean() {
        let interval = Fine::from_ticks(100_000);
        let draws =
            |seed| Vec::from_iter((0..10_000).map(|block| jittered(interval, seed, block).ticks()));
        assert!(draws(0).iter().all(|&ticks| ticks == 100_000));
        assert_ne!(draws(1), draws(2));
        assert!((draws(1).iter().sum::<u64>() / 10_000).abs_diff(100_000) < 2000);
    }
}
