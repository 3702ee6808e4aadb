//! The issue stage (the paper, section 5.1): one instruction per cycle, in order within a warp.
//!
//! A warp is *ready* when its own conditions hold: a decoded instruction, stall and yield run out,
//! counters met, no barrier. It is *eligible* when its unit is free as well. Read ports are not
//! a condition; a conflict holds the stages behind Issue instead.

use std::ops::Range;

use cyclewarp_configs::{Cycles, SmConfig};

use super::Shared;
use super::policy::{self, Choice, Policy};
use super::sub_core::SubCore;
use super::warp::ConstantOperand;
use super::warp_set::WarpSet;
use crate::bits::ones;
use crate::plan::MAX_ROUTES;
use crate::{Cycle, Probe, Slot, Stall};

pub(super) struct Issue {
    policy: Box<dyn Policy>,
    pub(super) last: Option<u8>,
    /// The ready warps, by the route of their next instruction.
    ready: [WarpSet; MAX_ROUTES],
    /// Bit n is set if route n has a ready warp.
    wanted_routes: u64,
    /// Nothing issues before this cycle, and why.
    pub(super) blocked: (Cycle, Slot),
    constant_miss_hold: Cycles,
}

impl Issue {
    pub(super) fn new(config: &SmConfig) -> Self {
        Self {
            policy: policy::new(config.issue.policy),
            last: None,
            ready: Default::default(),
            wanted_routes: 0,
            blocked: (Cycle(0), Slot::ControlHeld),
            constant_miss_hold: config.constant.miss_hold,
        }
    }

    /// The warp has become ready.
    #[inline]
    pub(super) fn offer(&mut self, warp: u8, route: u8) {
        self.ready[usize::from(route)].insert(warp);
        self.wanted_routes |= 1 << route;
    }

    #[inline]
    pub(super) fn has_ready_warps(&self) -> bool {
        self.wanted_routes != 0
    }

    /// The warp is no longer ready.
    #[inline]
    pub(super) fn withdraw(&mut self, warp: u8, route: u8) {
        let ready = &mut self.ready[usize::from(route)];
        ready.remove(warp);
        self.wanted_routes &= !(u64::from(ready.is_empty()) << route);
    }
}

impl SubCore {
    /// Returns the slot's outcome, and when a warp that is ready now can next issue.
    #[inline]
    pub(super) fn issue_stage<P: Probe>(
        &mut self,
        now: Cycle,
        shared: &mut Shared<'_, P>,
    ) -> (Slot, Cycle) {
        if self.issue.wanted_routes == 0 {
            return (Slot::WarpsStalled, Cycle::NEVER);
        }
        let this_cycle = || now..now.next();
        let mut eligible = WarpSet::default();
        for index in ones(self.issue.wanted_routes) {
            let (route, ready) = (shared.plan.routes[index], self.issue.ready[index]);
            let served = ready.only_if(self.units.free_at(route) <= now);
            eligible = eligible | served;
            self.charge(ready - served, route.throttle, this_cycle(), shared);
        }
        if eligible.is_empty() {
            return (Slot::UnitBusy, self.first_free(shared));
        }

        let (outcome, others) = match self.choose(now, &mut eligible, shared) {
            Ok(warp) => {
                self.launch_op(now, warp, shared);
                (Slot::Issued, Stall::NotSelected)
            }
            Err(outcome) => (outcome, Stall::DispatchStall),
        };
        self.charge(eligible, others, this_cycle(), shared);
        (outcome, self.first_free(shared).max(now.next()))
    }

    /// When the unit of some ready warp is free.
    #[inline]
    fn first_free<P>(&self, shared: &Shared<'_, P>) -> Cycle {
        let free_at = |index| self.units.free_at(shared.plan.routes[index]);
        ones(self.issue.wanted_routes).map(free_at).fold(Cycle::NEVER, Cycle::min)
    }

    /// Takes the warp that issues out of `eligible`, and any whose constant operand misses.
    #[inline]
    fn choose<P: Probe>(
        &mut self,
        now: Cycle,
        eligible: &mut WarpSet,
        shared: &mut Shared<'_, P>,
    ) -> Result<u8, Slot> {
        while now >= self.issue.blocked.0 {
            let choice = Choice {
                eligible: *eligible,
                last: self.issue.last,
                youngest_first: &self.youngest_first,
            };
            let index = self.issue.policy.pick(&choice);
            eligible.remove(index);
            let warp = &mut self.warps[usize::from(index)];
            let op = shared.plan.op(warp.step.instruction);
            self.issue.withdraw(index, op.route);
            let unchecked = op
                .constant
                .filter(|_| op.queue.is_none() && warp.constant == ConstantOperand::Unchecked);
            let Some(line) = unchecked.filter(|&line| {
                !self.constants.read(self.index, line, &mut shared.l1i, &mut shared.stats)
            }) else {
                return Ok(index);
            };

            warp.constant = ConstantOperand::Missed(line);
            warp.hold = Some((Stall::ImcMiss, Cycle::NEVER));
            (warp.stall, warp.stalled_since) = (Some(Stall::ImcMiss), now);
            // The scheduler stays with the greedy warp for a while before it tries others.
            if self.issue.last == Some(index) {
                self.issue.blocked = (now + self.issue.constant_miss_hold, Slot::ConstantMiss);
            }
            if eligible.is_empty() {
                return Err(Slot::ConstantMiss);
            }
        }
        Err(self.issue.blocked.1)
    }

    /// A sub-core sleeps with ready warps only while all of their units are busy.
    pub(super) fn charge_sleep<P: Probe>(
        &self,
        cycles: Range<Cycle>,
        shared: &mut Shared<'_, P>,
    ) -> Slot {
        for index in ones(self.issue.wanted_routes) {
            self.charge(
                self.issue.ready[index],
                shared.plan.routes[index].throttle,
                cycles.clone(),
                shared,
            );
        }
        if self.issue.wanted_routes == 0 { Slot::WarpsStalled } else { Slot::UnitBusy }
    }

    /// Counts cycles in which ready warps did not issue.
    #[inline]
    fn charge<P: Probe>(
        &self,
        warps: WarpSet,
        reason: Stall,
        cycles: Range<Cycle>,
        shared: &mut Shared<'_, P>,
    ) {
        shared.stats.add(reason, u64::from(warps.len()) * (cycles.end - cycles.start));
        if P::LISTENS {
            for warp in warps.iter() {
                let instruction = self.warps[usize::from(warp)].step.instruction;
                shared.report_stall(self.id_of(warp), instruction, reason, cycles.clone(), None);
            }
        }
    }
}
