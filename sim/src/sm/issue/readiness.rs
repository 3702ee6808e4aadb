//! Which warps can issue (the paper, section 5.1), and the stalls of the others.
//!
//! A warp is *ready* when its own conditions hold: a decoded instruction, stall and yield run out,
//! counters met, no barrier. It is *eligible* when its unit is free as well. Read ports are not a
//! condition; a conflict holds the stages behind Issue instead.
//!
//! A warp is examined only when something has changed for it. Nothing can make a waiting warp less
//! ready, so it is judged as of the cycle in which its stall count runs out, and then left alone.

use std::ops::Range;

use cyclewarp_configs::Cycles;
use cyclewarp_policy::{WarpSet, WarpSlot, ones};

use super::wake_up_wheel::WakeUpWheel;
use crate::engine::time::Cycle;
use crate::plan::Plan;
use crate::plan::op::Op;
use crate::plan::route::MAX_ROUTES;
use crate::probe::Probe;
use crate::sm::base::context::Context;
use crate::sm::execute::units::Units;
use crate::sm::warp::state::{Readiness, Warp};
use crate::sm::warp::table::Warps;
use crate::stats::Stall;

#[derive(Default)]
pub(crate) struct ReadyWarps {
    /// The ready warps, by the route of their next instruction.
    by_route: [WarpSet; MAX_ROUTES],
    /// Bit n is set if route n has a ready warp.
    wanted_routes: u64,
    wake_ups: WakeUpWheel,
    /// The warps that wait for data from beyond the SM.
    parked: WarpSet,
}

/// What the examination of a warp has found, for the other stages.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Finding {
    Nothing,
    /// The warp's branch is resolved, so Fetch can go on.
    FetchResumes,
    /// The warp has drained.
    Ended,
}

impl ReadyWarps {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.wanted_routes == 0
    }

    #[inline]
    fn offer(&mut self, warp: &Warp) {
        self.by_route[usize::from(warp.route) % MAX_ROUTES].insert(warp.id.slot());
        self.wanted_routes |= 1 << warp.route;
    }

    /// The warp is no longer ready.
    #[inline]
    pub(crate) fn withdraw(&mut self, warp: &Warp) {
        let ready = &mut self.by_route[usize::from(warp.route) % MAX_ROUTES];
        ready.remove(warp.id.slot());
        self.wanted_routes &= !(u64::from(ready.is_empty()) << warp.route);
    }

    /// Has a warp examined in cycle `at`.
    #[inline]
    pub(crate) fn wake(&mut self, now: Cycle, at: Cycle, warp: WarpSlot) {
        self.wake_ups.set(now, at, warp);
    }

    pub(crate) fn parked(&self) -> WarpSet {
        self.parked
    }

    pub(crate) fn unpark(&mut self, warp: WarpSlot) {
        self.parked.remove(warp);
    }

    /// The warps to examine in this cycle.
    #[inline]
    pub(crate) fn take_due(&mut self, now: Cycle) -> WarpSet {
        self.wake_ups.take(now)
    }

    #[inline]
    pub(crate) fn next_due(&self, now: Cycle) -> Cycle {
        self.wake_ups.next(now)
    }

    #[inline]
    pub(crate) fn examine<P: Probe>(
        &mut self,
        now: Cycle,
        warp: &mut Warp,
        cx: &mut Context<'_, P>,
    ) -> Finding {
        if warp.is_cleared && now == warp.not_before {
            warp.is_cleared = false;
            warp.stall = None;
            self.offer(warp);
            return Finding::Nothing;
        }
        self.examine_closely(now, warp, cx)
    }

    #[inline(never)]
    fn examine_closely<P: Probe>(
        &mut self,
        now: Cycle,
        warp: &mut Warp,
        cx: &mut Context<'_, P>,
    ) -> Finding {
        if !warp.is_resident() {
            return Finding::Nothing;
        }
        let mut finding = Finding::Nothing;
        match warp.buffer.resume(now) {
            Some(at) if at <= now => finding = Finding::FetchResumes,
            Some(at) => self.wake(now, at, warp.id.slot()),
            None => {}
        }

        let at = now.max(warp.not_before);
        let stall_before = warp.stall;
        if self.settle(now, now, warp, cx.plan) == Readiness::Ended && at == now {
            finding = Finding::Ended;
        }
        let woken_by = warp.woken_by.take();
        if warp.stall != stall_before {
            let since = std::mem::replace(&mut warp.stalled_since, at);
            match stall_before {
                Some(reason) => {
                    cx.stats(warp.launch).add(reason, at - since);
                    cx.report_stall(warp.next(), reason, since..at, woken_by);
                }
                None => self.withdraw(warp),
            }
        }
        finding
    }

    /// A warp has issued and moved on. Its whole stall count is charged at once.
    #[inline]
    pub(crate) fn start_stall_count<P: Probe>(
        &mut self,
        now: Cycle,
        warp: &mut Warp,
        (distance, next): (Cycles, &Op),
        cx: &mut Context<'_, P>,
    ) {
        warp.not_before = now + distance;
        warp.stalled_since = warp.not_before;
        cx.stats(warp.launch).add(Stall::Wait, distance.0 - 1);
        cx.report_stall(warp.next(), Stall::Wait, now.next()..warp.not_before, None);
        if !warp.is_plainly_ready(warp.not_before, next) {
            return self.settle_after_issue(now, warp, cx.plan);
        }
        warp.needs_event = false;
        warp.is_cleared = distance.0 > 1;
        if warp.is_cleared {
            warp.stall = Some(Stall::Wait);
            self.wake(now, warp.not_before, warp.id.slot());
        } else {
            self.offer(warp);
        }
    }

    #[inline(never)]
    fn settle_after_issue(&mut self, now: Cycle, warp: &mut Warp, plan: &Plan<'_>) {
        self.settle(now, now.next(), warp, plan);
    }

    /// Notes why a warp cannot issue, or offers it for the issue slot of cycle `slot`, and arranges
    /// the next examination.
    #[inline(always)]
    fn settle(&mut self, now: Cycle, slot: Cycle, warp: &mut Warp, plan: &Plan<'_>) -> Readiness {
        let at = slot.max(warp.not_before);
        let readiness = warp.readiness(at, plan);
        let until;
        (warp.stall, until) = match readiness {
            Readiness::Stalled(reason, until) => (Some(reason), until),
            Readiness::Ready if at == slot => {
                self.offer(warp);
                (None, if warp.counters.is_rising(at) { at.next() } else { Cycle::NEVER })
            }
            Readiness::Ended if at == now => (None, Cycle::NEVER),
            _ => (Some(Stall::Wait), at),
        };
        warp.is_cleared = readiness == Readiness::Ready && at > slot;
        warp.needs_event = warp.stall.is_some() && until == Cycle::NEVER;
        if until != Cycle::NEVER {
            self.wake(now, until, warp.id.slot());
        } else if warp.stall == Some(Stall::LongScoreboard) {
            self.parked.insert(warp.id.slot());
        }
        readiness
    }

    /// An instruction of the warp has finished. Most such events change nothing for the warp; for
    /// the others, this gives the cycle in which it will be examined.
    #[inline]
    pub(crate) fn wake_if_changed(
        &mut self,
        now: Cycle,
        warp: &mut Warp,
        plan: &Plan<'_>,
    ) -> Option<Cycle> {
        let reason = warp.stall.filter(|_| warp.needs_event)?;
        let at = now.max(warp.not_before);
        (warp.readiness(at, plan) != Readiness::Stalled(reason, Cycle::NEVER)).then(|| {
            self.wake(now, at, warp.id.slot());
            self.unpark(warp.id.slot());
            at
        })
    }

    /// The ready warps whose units are free. The others are charged with this cycle.
    #[inline]
    pub(crate) fn eligible<P: Probe>(
        &self,
        now: Cycle,
        units: &Units,
        warps: &Warps,
        cx: &mut Context<'_, P>,
    ) -> WarpSet {
        let routes = &cx.plan.routes;
        let mut eligible = WarpSet::default();
        if let Some(launch) = warps.sole_launch().filter(|_| !P::LISTENS) {
            let stats = cx.stats(launch);
            for index in ones(self.wanted_routes) {
                let (route, ready) = (routes.get(index), self.by_route[index % MAX_ROUTES]);
                let served = ready.only_if(units.free_at(route) <= now);
                eligible = eligible | served;
                stats.add(route.throttle, (ready - served).len());
            }
            return eligible;
        }
        for index in ones(self.wanted_routes) {
            let (route, ready) = (routes.get(index), self.by_route[index]);
            let served = ready.only_if(units.free_at(route) <= now);
            eligible = eligible | served;
            charge_each(ready - served, route.throttle, now..now.next(), warps, cx);
        }
        eligible
    }

    /// When the unit of some ready warp is free.
    #[inline]
    pub(crate) fn first_free(&self, units: &Units, plan: &Plan<'_>) -> Cycle {
        let mut first = Cycle::NEVER;
        for index in ones(self.wanted_routes) {
            first.lower_to(units.free_at(plan.routes.get(index)));
        }
        first
    }

    /// A sub-core sleeps with ready warps only while all of their units are busy.
    pub(crate) fn charge_sleep<P: Probe>(
        &self,
        cycles: Range<Cycle>,
        warps: &Warps,
        cx: &mut Context<'_, P>,
    ) {
        for index in ones(self.wanted_routes) {
            charge(
                self.by_route[index],
                cx.plan.routes.get(index).throttle,
                cycles.clone(),
                warps,
                cx,
            );
        }
    }
}

/// Counts cycles in which ready warps did not issue.
#[inline(always)]
pub(crate) fn charge<P: Probe>(
    stalled: WarpSet,
    reason: Stall,
    cycles: Range<Cycle>,
    warps: &Warps,
    cx: &mut Context<'_, P>,
) {
    match warps.sole_launch().filter(|_| !P::LISTENS) {
        Some(launch) => {
            cx.stats(launch).add(reason, u64::from(stalled.len()) * (cycles.end - cycles.start))
        }
        None => charge_each(stalled, reason, cycles, warps, cx),
    }
}

#[inline(never)]
fn charge_each<P: Probe>(
    stalled: WarpSet,
    reason: Stall,
    cycles: Range<Cycle>,
    warps: &Warps,
    cx: &mut Context<'_, P>,
) {
    for warp in stalled.iter().map(|slot| &warps[slot]) {
        cx.stats(warp.launch).add(reason, cycles.end - cycles.start);
        cx.report_stall(warp.next(), reason, cycles.clone(), None);
    }
}
