//! The warp scheduler of a sub-core: one instruction per cycle, from the warp that its policy picks.

use cyclewarp_policy::warp_scheduler::{Choice, Pick, WarpScheduler};
use cyclewarp_policy::{Counters, WarpSet, WarpSlot};

use crate::engine::time::Cycle;
use crate::error::SimError;
use crate::memory::l1_locality::LocalityEvent;
use crate::plan::Plan;
use crate::probe::Probe;
use crate::sm::base::context::Context;
use crate::sm::warp::table::WarpsView;
use crate::stats::Slot;

/// A policy that lets no eligible warp issue for this many cycles is taken to wait for ever.
const LONGEST_WAIT: u64 = 1 << 20;

pub(crate) struct Scheduler {
    policy: Box<dyn WarpScheduler>,
    is_stateless: bool,
    is_greedy: bool,
    /// The warp that issued most recently, even if bubbles have come since.
    last: Option<WarpSlot>,
    /// That warp, if the policy is greedy and stateless.
    favourite: WarpSet,
    last_issue: Cycle,
    /// Nothing issues before this cycle, for this reason.
    blocked_until: Cycle,
    blocked_by: Slot,
    /// Since when the policy has chosen to wait.
    declining_since: Option<Cycle>,
}

impl Scheduler {
    pub(crate) fn new(plan: &Plan<'_>) -> Self {
        let policy = plan.config.policies.warp_scheduler(&plan.machine);
        Self {
            is_stateless: policy.is_stateless(),
            is_greedy: policy.is_greedy(),
            policy,
            last: None,
            favourite: WarpSet::default(),
            last_issue: Cycle(0),
            blocked_until: Cycle(0),
            blocked_by: Slot::ControlHeld,
            declining_since: None,
        }
    }

    pub(crate) fn is_greedy(&self) -> bool {
        self.is_greedy
    }

    /// Whether the policy wants to hear of L1's misses and evictions.
    pub(crate) fn watches_l1(&self) -> bool {
        !self.is_stateless
    }

    /// The warp that Fetch serves.
    #[inline]
    pub(crate) fn first(&self, now: Cycle, candidates: WarpSet, view: WarpsView<'_>) -> WarpSlot {
        let greedy = self.last.filter(|&last| self.is_greedy && candidates.contains(last));
        greedy.or(candidates.sole_member()).unwrap_or_else(|| self.ask_first(now, candidates, view))
    }

    #[inline(never)]
    fn ask_first(&self, now: Cycle, candidates: WarpSet, view: WarpsView<'_>) -> WarpSlot {
        checked(self.policy.first(&choice(now, candidates, self.last, &view)), candidates)
    }

    /// The warp that issues again, if that is sure without asking the policy.
    #[inline]
    pub(crate) fn greedy_pick(&self, now: Cycle, eligible: WarpSet) -> Option<WarpSlot> {
        let again = (eligible & self.favourite).only_if(now >= self.blocked_until);
        again.iter().next()
    }

    /// The eligible warp that is to issue, or why none does.
    #[inline]
    pub(crate) fn pick<P: Probe>(
        &mut self,
        now: Cycle,
        eligible: WarpSet,
        view: WarpsView<'_>,
        cx: &mut Context<'_, P>,
    ) -> Result<WarpSlot, Slot> {
        match () {
            () if now < self.blocked_until => Err(self.blocked_by),
            () if self.is_stateless => Ok(self.first(now, eligible, view)),
            () => self.ask_policy(now, eligible, view, cx),
        }
    }

    #[inline(never)]
    fn ask_policy<P: Probe>(
        &mut self,
        now: Cycle,
        eligible: WarpSet,
        view: WarpsView<'_>,
        cx: &mut Context<'_, P>,
    ) -> Result<WarpSlot, Slot> {
        let counters = &mut cx.stats(view.warps.owner()).of_policies;
        let until = match self.policy.pick(&choice(now, eligible, self.last, &view), counters) {
            Pick::Issue(warp) => {
                self.declining_since = None;
                return Ok(checked(warp, eligible));
            }
            Pick::WaitUntil(cycle) => Cycle(cycle).max(now.next()),
        };
        let since = *self.declining_since.get_or_insert(now);
        if until - since > LONGEST_WAIT {
            cx.fail(SimError::Policy(format!(
                "on SM {}, the warp scheduler `{}` lets no eligible warp issue for over {LONGEST_WAIT} cycles from cycle {since} on",
                cx.sm.0, cx.plan.config.sm.issue.policy
            )));
        }
        self.block(until, Slot::Declined);
        Err(Slot::Declined)
    }

    #[inline]
    pub(crate) fn block(&mut self, until: Cycle, reason: Slot) {
        self.blocked_until = until;
        self.blocked_by = reason;
    }

    #[inline]
    pub(crate) fn issued(&mut self, now: Cycle, warp: WarpSlot) {
        self.last = Some(warp);
        self.favourite = WarpSet::from_iter([warp]).only_if(self.is_greedy & self.is_stateless);
        self.last_issue = now;
    }

    pub(crate) fn last_issue(&self) -> Cycle {
        self.last_issue
    }

    /// The scheduler stays with the greedy warp for a while before it tries others (the paper, section 5.4).
    pub(crate) fn constant_missed(&mut self, now: Cycle, warp: WarpSlot, plan: &Plan<'_>) {
        if self.last == Some(warp) {
            self.block(now + plan.config.sm.constant.miss_hold, Slot::ConstantMiss);
        }
    }

    pub(crate) fn warp_started(&mut self, warp: WarpSlot) {
        self.policy.warp_started(warp);
    }

    pub(crate) fn warp_ended(&mut self, warp: WarpSlot) {
        self.last.take_if(|last| *last == warp);
        self.favourite.remove(warp);
    }

    pub(crate) fn observe_l1(&mut self, now: Cycle, event: LocalityEvent, counters: &mut Counters) {
        match event {
            LocalityEvent::Missed(warp, line) => {
                self.policy.l1_missed(now.0, warp.slot(), line, counters)
            }
            LocalityEvent::Evicted(warp, line) => {
                self.policy.l1_evicted(now.0, warp.slot(), line, counters)
            }
        }
    }
}

#[inline]
fn choice<'a>(
    now: Cycle,
    candidates: WarpSet,
    last: Option<WarpSlot>,
    view: &'a WarpsView<'a>,
) -> Choice<'a> {
    Choice { now: now.0, candidates, last, resident: view.warps.youngest_first(), warps: view }
}

/// Any other warp could break a dependence.
#[inline]
fn checked(warp: WarpSlot, candidates: WarpSet) -> WarpSlot {
    assert!(
        warp.index() < WarpSlot::COUNT && candidates.contains(warp),
        "the warp scheduler chooses a candidate"
    );
    warp
}
