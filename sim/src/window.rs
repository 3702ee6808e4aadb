//! Time advances in windows.
//!
//! One SM can only affect another through L2 or the dispatcher, which takes a round trip at least.
//! So each SM runs for that long alone, which keeps its state in the host's cache and lets threads
//! share the work. Then the shared components run, and their messages are delivered. The blocks of
//! a cluster reach each other sooner, so a launch with clusters has shorter windows.

use cyclewarp_configs::{Cycles, GpuConfig};

use crate::cluster_network::Crossbars;
use crate::memory::MemorySystem;
use crate::{Cycle, HostOptions};

#[derive(Clone, Copy)]
pub(crate) struct Window {
    length: Cycles,
    skips_idle_cycles: bool,
}

impl Window {
    /// `in_use` are the crossbars of the launches that have clusters.
    pub(crate) fn of<'a>(
        options: HostOptions,
        in_use: impl Iterator<Item = &'a Crossbars<'a>>,
        config: &GpuConfig,
        memory: &MemorySystem<'_>,
    ) -> Self {
        let round_trip = Cycles(2 * config.dispatch.latency.min(memory.latency()).0);
        let wanted = options.window.map(|cycles| Cycles(cycles.get()));
        let length = in_use.map(Crossbars::latency).chain(wanted).fold(round_trip, Cycles::min);
        Self { length, skips_idle_cycles: options.sleep }
    }

    /// No SM may pass a cycle in which something can still reach it. `sms` is their next event, and
    /// `shared` has each other component's with the delay of its messages. None if all is at rest.
    #[inline]
    pub(crate) fn end(
        self,
        now: Cycle,
        sms: Cycle,
        shared: impl IntoIterator<Item = (Cycle, Cycles)>,
    ) -> Option<Cycle> {
        let reach = |(event, delay): (Cycle, Cycles)| event.saturating_add(delay.min(self.length));
        let end = shared.into_iter().map(reach).fold(reach((sms, self.length)), Cycle::min);
        let end = Some(end).filter(|&end| end != Cycle::NEVER)?;
        Some(if self.skips_idle_cycles { end } else { end.min(now + self.length) })
    }
}
