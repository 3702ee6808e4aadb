//! The link to the host's memory, which serves pinned buffers in place of L2 and DRAM.

use std::ops::Range;

use cyclewarp_configs::{Cycles, Frequency, LINE_BYTES, SECTOR_BYTES};

use super::message::Request;
use crate::engine::inbox::Inbox;
use crate::engine::time::{Cycle, Fine};
use crate::plan::Plan;
use crate::stats::{Counter, Stats};

const MEGAHERTZ: Frequency = Frequency(1000);

pub(super) struct HostLink {
    /// The lines of the host's memory, rising.
    lines: Vec<Range<u64>>,
    pub(super) inbox: Inbox<Request>,
    per_sector: Fine,
    /// When the way to the host is free, and the way back.
    free_at: [Fine; 2],
    latency: Cycles,
}

impl HostLink {
    pub(super) fn new(plan: &Plan<'_>) -> Self {
        let (host, core) = (&plan.config.host, plan.config.clocks.core);
        let ranges = plan.launches().flat_map(|planned| &planned.launch.host_memory);
        let mut lines: Vec<_> =
            ranges.map(|own| own.start / LINE_BYTES..own.end.div_ceil(LINE_BYTES)).collect();
        lines.sort_by_key(|own| (own.start, own.end));
        Self {
            lines,
            inbox: Inbox::default(),
            per_sector: Fine::cycles_of(
                SECTOR_BYTES,
                host.megabytes_per_second.into(),
                MEGAHERTZ,
                core,
            ),
            free_at: Default::default(),
            latency: Fine::of_time(host.latency, core).delay(),
        }
    }

    #[inline]
    pub(super) fn serves(&self, line: u64) -> bool {
        let after = self.lines.partition_point(|own| own.start <= line);
        self.lines[..after].last().is_some_and(|own| own.contains(&line))
    }

    pub(super) fn run_until(
        &mut self,
        end: Cycle,
        stats: &mut [Stats],
        mut reply: impl FnMut(Cycle, Request),
    ) {
        while let Some((now, request)) = self.inbox.pop_before(end) {
            let mut at = Fine::from(now);
            for (free_at, sectors) in
                self.free_at.iter_mut().zip([request.sectors_out(), request.sectors_back()])
            {
                if sectors > 0 {
                    at = at.max(*free_at) + self.per_sector.times(sectors);
                    *free_at = at;
                }
                stats[request.launch.index()]
                    .add(Counter::HostBytes, u64::from(sectors) * SECTOR_BYTES);
            }
            reply(at.floor() + self.latency, request);
        }
    }
}
