//! Keeps each warp's readiness up to date, and charges its stalls.
//!
//! A warp is examined only when something has changed for it. Nothing can make a waiting warp less
//! ready, so it is judged as of the cycle in which its stall count runs out, and then left alone.

use cyclewarp_configs::Cycles;

use super::Shared;
use super::sub_core::SubCore;
use super::warp::Readiness;
use crate::{Cycle, Probe, Stall};

impl SubCore {
    /// A warp's alarm has rung.
    #[inline]
    pub(super) fn examine<P: Probe>(&mut self, now: Cycle, index: u8, shared: &mut Shared<'_, P>) {
        let warp = &mut self.warps[usize::from(index)];
        if warp.is_cleared && now == warp.not_before {
            (warp.is_cleared, warp.stall) = (false, None);
            return self.issue.offer(index, warp.route);
        }
        if warp.source.is_none() {
            return;
        }
        match warp.buffer.resume(now) {
            Some(at) if at <= now => self.fetch.hungry.insert(index),
            Some(at) => self.alarms.set(now, at, index),
            None => {}
        }

        let at = now.max(warp.not_before);
        let (before, since) = (warp.stall, warp.stalled_since);
        let has_ended = self.settle(now, now, index, shared) == Readiness::Ended && at == now;
        let id = self.id_of(index);
        let warp = &mut self.warps[usize::from(index)];
        let woken_by = warp.woken_by.take();
        if warp.stall != before {
            warp.stalled_since = at;
            match before {
                Some(reason) => {
                    shared.stats.add(reason, at - since);
                    shared.report_stall(id, warp.step.instruction, reason, since..at, woken_by);
                }
                None => self.issue.withdraw(index, warp.route),
            }
        }
        if has_ended {
            self.end_warp(now, index, shared);
        }
    }

    /// A warp has issued and moved on. Its whole stall count is charged at once.
    #[inline]
    pub(super) fn start_stall_count<P: Probe>(
        &mut self,
        now: Cycle,
        index: u8,
        distance: Cycles,
        shared: &mut Shared<'_, P>,
    ) {
        let id = self.id_of(index);
        let warp = &mut self.warps[usize::from(index)];
        (warp.not_before, warp.stalled_since) = (now + distance, now + distance);
        shared.stats.add(Stall::Wait, distance.0 - 1);
        shared.report_stall(
            id,
            warp.step.instruction,
            Stall::Wait,
            now.next()..warp.not_before,
            None,
        );
        self.settle(now, now.next(), index, shared);
    }

    /// Notes why a warp cannot issue, or offers it for the issue slot `slot`, and arranges the next look.
    #[inline(always)]
    fn settle<P: Probe>(
        &mut self,
        now: Cycle,
        slot: Cycle,
        index: u8,
        shared: &Shared<'_, P>,
    ) -> Readiness {
        let warp = &mut self.warps[usize::from(index)];
        let at = slot.max(warp.not_before);
        let readiness = warp.readiness(at, shared.plan);
        let until;
        (warp.stall, until) = match readiness {
            Readiness::Stalled(reason, until) => (Some(reason), until),
            Readiness::Ready if at == slot => {
                self.issue.offer(index, warp.route);
                (None, if warp.counters.is_rising(at) { at.next() } else { Cycle::NEVER })
            }
            Readiness::Ended if at == now => (None, Cycle::NEVER),
            _ => (Some(Stall::Wait), at),
        };
        warp.is_cleared = readiness == Readiness::Ready && at > slot;
        warp.needs_event = warp.stall.is_some() && until == Cycle::NEVER;
        if until != Cycle::NEVER {
            self.alarms.set(now, until, index);
        }
        readiness
    }

    /// Something of a warp's has finished. Most such events change nothing for it.
    #[inline]
    pub(super) fn wake_if_changed<P: Probe>(
        &mut self,
        now: Cycle,
        index: u8,
        shared: &Shared<'_, P>,
    ) -> bool {
        let warp = &mut self.warps[usize::from(index)];
        let Some(reason) = warp.stall.filter(|_| warp.needs_event) else { return false };
        let at = now.max(warp.not_before);
        let has_changed =
            warp.readiness(at, shared.plan) != Readiness::Stalled(reason, Cycle::NEVER);
        if has_changed {
            self.wake(now, at, index);
        }
        has_changed
    }
}
