//! Time advances in windows.
//!
//! One SM can only affect another through L2 or the dispatcher, which takes a round trip at least.
//! So each SM runs for that long alone, which keeps its state in the host's cache and lets threads
//! share the work. Then the shared components run, and their messages are delivered. The blocks of
//! a cluster reach each other sooner, so a launch with clusters has shorter windows.

use cyclewarp_configs::Cycles;

use super::time::Cycle;
use crate::host::HostOptions;

#[derive(Clone, Copy)]
pub(crate) struct Window {
    length: Cycles,
    skips_idle_cycles: bool,
}

impl Window {
    /// `one_way` is the least delay between an SM and a shared component, and `between_sms` that of
    /// the cluster network if it is used.
    pub(crate) fn new(options: HostOptions, one_way: Cycles, between_sms: Option<Cycles>) -> Self {
        let wanted = options.window.map(|cycles| Cycles(cycles.get()));
        let length = between_sms.into_iter().chain(wanted).fold(Cycles(2 * one_way.0), Cycles::min);
        Self { length, skips_idle_cycles: options.sleep }
    }

    pub(crate) fn length(self) -> Cycles {
        self.length
    }

    /// No SM may pass a cycle in which something can still reach it. `sms` is the SMs' next event, and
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
