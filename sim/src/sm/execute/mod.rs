//! The execution units, and the queues of those with a variable latency.

pub(crate) mod arbiter;
pub(crate) mod shared_fp64;
pub(crate) mod unit_queue;
pub(crate) mod units;
