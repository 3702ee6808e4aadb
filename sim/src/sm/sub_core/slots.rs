//! Every issue slot has one outcome, and every cycle of a warp one reason.

use std::ops::Range;

use super::SubCore;
use crate::engine::time::Cycle;
use crate::plan::ids::LaunchId;
use crate::probe::Probe;
use crate::sm::base::context::Context;
use crate::stats::{Counter, Slot, Stats};

impl SubCore {
    /// Of a cycle in which no warp is eligible.
    #[inline]
    pub(crate) fn idle_outcome(&self) -> Slot {
        if self.ready.is_empty() { Slot::WarpsStalled } else { Slot::UnitBusy }
    }

    /// Charges the cycles of a sleep, during which nothing changed.
    pub(crate) fn account_until<P: Probe>(&mut self, end: Cycle, cx: &mut Context<'_, P>) {
        let cycles = self.accounted..end.max(self.accounted);
        self.ready.charge_sleep(cycles.clone(), &self.warps, cx);
        let outcome = if self.warps.is_empty() { Slot::NoWarp } else { self.idle_outcome() };
        self.account(self.warps.owner(), outcome, cycles, cx);
    }

    #[inline]
    pub(crate) fn account<P: Probe>(
        &mut self,
        launch: LaunchId,
        outcome: Slot,
        cycles: Range<Cycle>,
        cx: &mut Context<'_, P>,
    ) {
        let account = cx.accounts.of(launch);
        account.stats.add(outcome, cycles.end - cycles.start);
        self.accounted = cycles.end;
        if P::LISTENS && !cycles.is_empty() {
            account.probe.slots(
                self.index,
                outcome,
                account.local(cycles.start)..account.local(cycles.end),
            );
        }
    }

    /// Adds the stalls and lives of the resident warps up to `end`, which the accounts do not have yet.
    pub(crate) fn add_open_stats<P: Probe>(
        &mut self,
        end: Cycle,
        totals: &mut [Stats],
        cx: &mut Context<'_, P>,
    ) {
        self.account_until(end, cx);
        for warp in self.warps.resident() {
            let total = &mut totals[warp.launch.index()];
            if let Some(reason) = warp.stall {
                let open = warp.stalled_since..end.max(warp.stalled_since);
                total.add(reason, open.end - open.start);
                cx.report_stall(warp.next(), reason, open, None);
            }
            total.add(Counter::WarpCycles, end - warp.started);
        }
    }
}
