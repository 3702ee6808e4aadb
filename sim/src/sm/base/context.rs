//! What every mechanism of an SM can reach: the plan, events, counters, probes and the SM's ports.

use std::ops::Range;

use cyclewarp_policy::{Requester, SmId, WarpId};

use super::accounts::{Account, Accounts};
use super::event::Event;
use super::ids::InFlight;
use super::shared_port::SharedPort;
use crate::dispatch::message::{Happened, News};
use crate::engine::calendar::Calendar;
use crate::engine::time::Cycle;
use crate::error::SimError;
use crate::memory::cluster_network::{Packet, PeerPort};
use crate::memory::message::{Cause, Request};
use crate::memory::network::SmPort;
use crate::plan::Plan;
use crate::plan::ids::{LaunchId, OpId};
use crate::probe::{Probe, StallInterval};
use crate::stats::{Stall, Stats};

pub(crate) struct Context<'a, P> {
    pub(crate) sm: SmId,
    pub(crate) plan: &'a Plan<'a>,
    pub(crate) events: Calendar<Event>,
    pub(crate) accounts: Accounts<P>,
    /// To L2, to the other SMs of a cluster, to shared memory, and to the dispatcher.
    pub(crate) network: SmPort,
    pub(crate) peers: PeerPort,
    pub(crate) shared_port: SharedPort,
    pub(crate) news: Vec<(Cycle, News)>,
    /// A warp has issued, and the SM stands still until it is its [turn](crate::turns).
    pub(crate) awaits_turn: bool,
    /// The first error, which ends the simulation with this window.
    pub(crate) failure: Option<Box<SimError>>,
}

impl<'a, P: Probe> Context<'a, P> {
    pub(crate) fn new(sm: SmId, plan: &'a Plan<'a>, accounts: Accounts<P>) -> Self {
        Self {
            sm,
            plan,
            events: Calendar::new(),
            accounts,
            network: SmPort::new(plan.config),
            peers: PeerPort::new(plan.config),
            shared_port: SharedPort::default(),
            news: Vec::new(),
            awaits_turn: false,
            failure: None,
        }
    }

    #[inline(always)]
    pub(crate) fn stats(&mut self, launch: LaunchId) -> &mut Stats {
        &mut self.accounts.of(launch).stats
    }

    /// Calls a launch's probe, unless there is none.
    #[inline(always)]
    pub(crate) fn observe(&mut self, launch: LaunchId, tell: impl FnOnce(&mut Account<P>)) {
        if !P::IS_ABSENT {
            tell(self.accounts.of(launch));
        }
    }

    /// Tells the probe of cycles in which a warp did not issue. The caller counts them.
    #[inline(always)]
    pub(crate) fn report_stall(
        &mut self,
        next: InFlight,
        reason: Stall,
        cycles: Range<Cycle>,
        woken_by: Option<OpId>,
    ) {
        if P::LISTENS && !cycles.is_empty() {
            let account = self.accounts.of(next.launch);
            account.probe.stalled(StallInterval {
                warp: next.warp,
                instruction: self.plan.op(next.op).instruction,
                reason,
                cycles: account.local(cycles.start)..account.local(cycles.end),
                woken_by: woken_by.map(|op| self.plan.op(op).instruction),
            });
        }
    }

    #[inline]
    pub(crate) fn cause_of(&self, InFlight { warp, launch, op }: InFlight) -> Cause {
        Cause { requester: Requester { sm: self.sm, warp, pc: self.plan.op(op).pc }, launch }
    }

    #[inline]
    pub(crate) fn send(&mut self, now: Cycle, request: Request) {
        self.network.send(now, request, &mut self.accounts.of(request.launch).stats);
    }

    pub(crate) fn send_to_peer(&mut self, now: Cycle, packet: Packet) {
        self.peers.send(now, packet, &mut self.accounts.of(packet.launch).stats);
    }

    pub(crate) fn tell_dispatcher(&mut self, now: Cycle, launch: LaunchId, what: Happened) {
        self.news.push((now, News { sm: self.sm, launch, what }));
    }

    /// Ends a warp's hold in cycle `at`, or in the next cycle if that is later.
    pub(crate) fn release(&mut self, now: Cycle, at: Cycle, warp: WarpId) {
        self.events.schedule(now, at, Event::Released(warp));
    }

    pub(crate) fn fail(&mut self, error: SimError) {
        self.failure.get_or_insert_with(|| Box::new(error));
    }
}
