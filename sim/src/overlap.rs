//! Launches of several streams on one chip. They share the network, L2 and DRAM, and
//! [`Streams`] deals out the SMs. Every request carries its launch, which is charged for it.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use cyclewarp_configs::Start;
use cyclewarp_isa::StepSource;
use rayon::prelude::*;

use crate::chip::{deadlock, end_of};
use crate::cluster_network::Crossbars;
use crate::dispatch::Streams;
use crate::memory::{L2Contents, MemorySystem};
use crate::plan::Plan;
use crate::sm::{PARAMETERS, Sm};
use crate::window::Window;
use crate::{Counter, Cycle, HostOptions, Progress, SimError, SmId, Stats};

/// One launch's part of the chip.
struct Tenant<'a> {
    plan: &'a Plan<'a>,
    /// The SMs that it has used. Each launch finds an SM's caches as they are at any launch's start.
    sms: BTreeMap<SmId, Sm<'a, ()>>,
    crossbars: Crossbars<'a>,
    unanswered: u64,
    /// When it began and ended, and the counts of its SMs, once those are at rest.
    closed: Option<(Cycle, Cycle, Stats)>,
}

/// For each launch, when it began and its counts.
pub(crate) fn run<'a>(
    plans: &'a [Plan<'a>],
    steps: Vec<Box<dyn StepSource>>,
    options: HostOptions,
    l2: &'a mut L2Contents,
    progress: &mut dyn FnMut(Progress) -> ControlFlow<()>,
) -> Result<Vec<(Cycle, Stats)>, SimError> {
    let Some(Plan { config, topology, .. }) = plans.first() else { return Ok(Vec::new()) };
    if config.launch.code == Start::Warm {
        l2.preload(PARAMETERS.0, PARAMETERS.1);
    }
    let mut memory = MemorySystem::new(config, topology, l2, plans.len(), options.parallel);
    let mut streams = Streams::new(plans, steps);
    let mut tenants: Vec<_> = plans.iter().map(Tenant::new).collect();
    let clustered = tenants.iter().filter(|own| own.plan.launch.blocks_per_cluster() > 1);
    let window = Window::of(options, clustered.map(|own| &own.crossbars), config, &memory);

    let mut now = Cycle(0);
    loop {
        let started = || tenants.iter().filter(|own| !own.sms.is_empty());
        let sms = started()
            .flat_map(|own| own.sms.values())
            .map(Sm::next_event)
            .fold(Cycle::NEVER, Cycle::min);
        let shared = [
            (streams.next_event(), config.dispatch.latency),
            (memory.next_event(), memory.latency()),
        ];
        let crossbars = started().map(|own| (own.crossbars.next_event(), own.crossbars.latency()));
        let Some(end) = window.end(now, sms, crossbars.chain(shared)) else { break };
        now = end;

        tenants
            .iter_mut()
            .try_for_each(|own| own.run_until(end, options, &mut memory, &mut streams))?;
        memory.run(end, |arrival, reply| {
            let tenant = &mut tenants[reply.launch.index()];
            tenant.unanswered -= 1;
            tenant.sms.get_mut(&reply.sm).expect("it has asked").deliver_reply(arrival, reply);
        });
        let dispatched =
            streams.run(end + config.dispatch.latency, |launch, arrival, id, block, cluster| {
                let Tenant { plan, sms, .. } = &mut tenants[launch.index()];
                let sm =
                    sms.entry(id).or_insert_with(|| Sm::new(id, plan, options.sleep, arrival, ()));
                sm.deliver_block(arrival, block, cluster);
            });
        dispatched.map_err(SimError::Source)?;
        tenants.iter_mut().for_each(|own| own.close_if_at_rest(&streams, &memory));

        let warp_instructions = tenants.iter().map(Tenant::warp_instructions).sum();
        let so_far =
            Progress { cycle: now, warp_instructions, blocks: streams.blocks_done(), moved: None };
        progress(so_far).continue_value().ok_or(SimError::Interrupted)?;
    }

    let result = |tenant: Tenant<'_>| {
        let (began, ended, mut stats) =
            tenant.closed.ok_or_else(|| deadlock(tenant.sms.values()))?;
        stats.merge(&memory.stats(tenant.plan.id));
        stats.overlap_into(ended - began, &config.sm);
        Ok((began, stats))
    };
    tenants.into_iter().map(result).collect()
}

impl<'a> Tenant<'a> {
    fn new(plan: &'a Plan<'a>) -> Self {
        let crossbars = Crossbars::new(plan.config, &plan.topology);
        Self { plan, sms: BTreeMap::new(), crossbars, unanswered: 0, closed: None }
    }

    fn run_until(
        &mut self,
        end: Cycle,
        options: HostOptions,
        memory: &mut MemorySystem<'_>,
        streams: &mut Streams<'_>,
    ) -> Result<(), SimError> {
        const PARALLEL_FROM_SMS: usize = 16;
        let Self { plan, sms, crossbars, unanswered, .. } = self;
        if sms.is_empty() {
            return Ok(());
        } else if options.parallel && sms.len() >= PARALLEL_FROM_SMS {
            sms.par_iter_mut().for_each(|(_, sm)| sm.run_until(end));
        } else {
            sms.values_mut().for_each(|sm| sm.run_until(end));
        }
        for (&id, sm) in sms.iter_mut() {
            sm.take_failure().map_or(Ok(()), |error| Err(SimError::Source(error)))?;
            for (sent, request) in sm.take_requests() {
                *unanswered += 1;
                memory.send(sent, request);
            }
            sm.take_packets().for_each(|(sent, packet)| crossbars.send(sent, packet));
            sm.take_finished_blocks()
                .for_each(|at| streams.dispatcher(plan.id).block_ended(at, id));
        }
        crossbars.run(end, |arrival, packet| {
            sms.get_mut(&packet.to)
                .expect("it has a block of the cluster")
                .deliver_packet(arrival, packet)
        });
        Ok(())
    }

    fn close_if_at_rest(&mut self, streams: &Streams<'_>, memory: &MemorySystem<'_>) {
        let Some((began, last_block)) =
            streams.span(self.plan.id).filter(|_| self.closed.is_none())
        else {
            return;
        };
        let mut events = self.sms.values().map(Sm::next_event).chain([self.crossbars.next_event()]);
        if self.unanswered == 0 && events.all(|at| at == Cycle::NEVER) {
            let (ended, mut stats) =
                (end_of(last_block, self.sms.values(), memory), Stats::default());
            std::mem::take(&mut self.sms)
                .values_mut()
                .for_each(|sm| sm.add_stats(ended, &mut stats));
            self.closed = Some((began, ended, stats));
        }
    }

    fn warp_instructions(&self) -> u64 {
        let closed = self.closed.iter().map(|(.., stats)| stats.get(Counter::WarpInstructions));
        closed.chain(self.sms.values().map(|sm| sm.count(Counter::WarpInstructions))).sum()
    }
}
