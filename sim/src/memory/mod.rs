//! The memory system: L1, and beyond the SMs the network, the L2 slices and DRAM.
//!
//! Each component beyond the SMs has its own inbox and runs a whole window at a time, in the order
//! in which a request meets them. Every message that goes against that order takes at least one window.

mod address_map;
mod atomic_unit;
pub(crate) mod cache;
pub(crate) mod cluster_network;
mod dram;
mod host_link;
pub(crate) mod l1;
pub(crate) mod l1_locality;
mod l1_prefetch;
mod l2;
pub(crate) mod l2_contents;
pub(crate) mod message;
pub(crate) mod network;
mod partial_writes;
mod port;
pub(crate) mod sectors;
mod shard;
mod write_merger;

use cyclewarp_configs::{Cycles, SECTOR_BYTES};
use cyclewarp_policy::dram_scheduler::DramRequest;

use crate::engine::time::Cycle;
use crate::host::Moved;
use crate::plan::Plan;
use crate::stats::{Counter, Stats};
use crate::topology::Topology;
use address_map::ChipMap;
use dram::Channel;
use host_link::HostLink;
use l2::{Outgoing, Slice};
use l2_contents::{L2Contents, L2Tags};
use message::Request;
use network::{Gpc, PartitionLink};
use shard::Shard;

/// With fewer requests in a window, handing it to other threads costs more than it saves.
const PARALLEL_FROM_REQUESTS: u32 = 256;
/// With fewer threads, the SMs keep the others busy meanwhile.
const PARALLEL_FROM_THREADS: usize = 4;

/// All that lies beyond the SMs.
pub(crate) struct MemorySystem<'a> {
    map: &'a ChipMap,
    topology: &'a Topology,
    gpcs: Vec<Gpc>,
    slices: Vec<Shard<Slice<'a>, Outgoing>>,
    /// The way out of each partition, if there are several.
    links: Vec<PartitionLink>,
    channels: Vec<Shard<Channel, DramRequest>>,
    host: HostLink,
    /// For each launch.
    link_stats: Vec<Stats>,
    may_use_threads: bool,
}

impl<'a> MemorySystem<'a> {
    pub(crate) fn new(
        plan: &'a Plan<'a>,
        L2Contents { map, slices }: &'a mut L2Contents,
        may_use_threads: bool,
    ) -> Self {
        let config = plan.config;
        let launches = plan.launches().len();
        let map = &*map;
        let links = if config.l2.partitions > 1 { config.l2.partitions } else { 0 };
        let slice = |(id, tags)| Shard::new(Slice::new(config, map, id, tags), launches);
        let channel = |number| Shard::new(Channel::new(config, number), launches);
        Self {
            map,
            topology: &plan.topology,
            gpcs: (0..config.network.gpcs).map(|_| Gpc::new(config)).collect(),
            slices: slices.iter_mut().enumerate().map(slice).collect(),
            links: (0..links).map(|_| PartitionLink::new(config)).collect(),
            channels: (0..config.dram.channels).map(channel).collect(),
            host: HostLink::new(plan),
            link_stats: vec![Stats::default(); launches],
            may_use_threads: may_use_threads
                && rayon::current_num_threads() >= PARALLEL_FROM_THREADS,
        }
    }

    pub(crate) fn l2_tags(&mut self) -> L2Tags<'_> {
        let slices = self.slices.iter_mut().map(|slice| slice.component.tags());
        L2Tags {
            map: self.map,
            slices: slices.collect(),
            traffic: Default::default(),
            partial_writes: Default::default(),
        }
    }

    /// The least delay between an SM and L2, each way.
    pub(crate) fn latency(&self) -> Cycles {
        self.gpcs[0].latency()
    }

    pub(crate) fn send(&mut self, sent: Cycle, request: Request) {
        let sm = request.requester.sm;
        self.gpcs[self.topology.gpc_of(sm)].requests.deliver(sent, sm.index(), request);
    }

    pub(crate) fn next_event(&self) -> Cycle {
        let beyond = self.next_event_beyond_network().min(self.host.inbox.next_arrival());
        self.gpcs.iter().map(Gpc::next_event).fold(beyond, Cycle::min)
    }

    fn next_event_beyond_network(&self) -> Cycle {
        let slices = self.slices.iter().map(|slice| slice.component.next_event());
        let links = self.links.iter().map(|link| link.inbox.next_arrival());
        let channels = self.channels.iter().map(|channel| channel.component.next_event());
        slices.chain(links).chain(channels).fold(Cycle::NEVER, Cycle::min)
    }

    /// Takes every request sent before `sent_before`, and gives every reply that arrives within a
    /// round trip of that. So L2 runs ahead of the SMs by the network's latency.
    pub(crate) fn run(&mut self, sent_before: Cycle, mut reply: impl FnMut(Cycle, Request)) {
        let Self { map, gpcs, slices, host, topology, .. } = self;
        let mut requests = 0;
        for (id, gpc) in gpcs.iter_mut().enumerate() {
            let partition = map.partition_of_gpc(id);
            gpc.forward_requests(sent_before, topology, |arrival, request| {
                requests += 1;
                if host.serves(request.line) {
                    return host.inbox.deliver(arrival, id, request);
                }
                slices[map.slice_of(request.line, partition)]
                    .component
                    .deliver_request(arrival, id, request);
            });
        }
        let end = sent_before + self.latency();
        // The host counts as a further sender after the slices.
        let (gpcs, sender) = (&mut self.gpcs, self.slices.len());
        self.host.run_until(end, &mut self.link_stats, |at, reply| {
            gpcs[self.topology.gpc_of(reply.requester.sm)].replies.deliver(at, sender, reply)
        });
        let links = self.links.iter().map(PartitionLink::latency);
        let window = links.fold(self.channels[0].component.latency(), Cycles::min);
        let mut now = self.next_event_beyond_network();
        while now < end {
            now = end.min(now + window);
            self.run_beyond_network(
                now,
                self.may_use_threads && requests >= PARALLEL_FROM_REQUESTS,
            );
        }
        self.gpcs.iter_mut().for_each(|gpc| gpc.forward_replies(end, &mut reply));
    }

    fn run_beyond_network(&mut self, end: Cycle, in_parallel: bool) {
        let Self { map, topology, gpcs, slices, links, channels, link_stats, .. } = self;
        Shard::run_all(slices, in_parallel, |slice, stats, sent| slice.run_until(end, stats, sent));
        for (id, at, message) in Shard::take_sent(slices) {
            match message {
                Outgoing::Sm(reply) => {
                    gpcs[topology.gpc_of(reply.requester.sm)].replies.deliver(at, id, reply)
                }
                Outgoing::Peer(crossing) => {
                    links[map.partition_of_slice(id)].inbox.deliver(at, id, crossing)
                }
                Outgoing::Dram(channel, request) => {
                    channels[channel].component.inbox.deliver(at, id, request)
                }
            }
        }
        // The links count as further senders after the channels.
        for (sender, link) in (channels.len()..).zip(links) {
            link.run_until(end, link_stats, |arrival, crossing| {
                let Request { line, requester, .. } = crossing.request;
                let partition = match crossing.is_reply {
                    true => map.partition_of_gpc(topology.gpc_of(requester.sm)),
                    false => map.home_of(line),
                };
                slices[map.slice_of(line, partition)]
                    .component
                    .deliver_crossing(arrival, sender, crossing);
            });
        }
        Shard::run_all(channels, in_parallel, |channel, stats, sent| {
            channel.run_until(end, stats, |arrival, request| sent.push((arrival, request)));
        });
        for (id, arrival, request) in Shard::take_sent(channels) {
            slices[usize::from(request.slice)].component.deliver_from_dram(arrival, id, request);
        }
    }

    /// Each component's counts, by launch.
    fn all_stats(&self) -> impl Iterator<Item = &Vec<Stats>> {
        let slices = self.slices.iter().map(|slice| &slice.stats);
        slices.chain(self.channels.iter().map(|channel| &channel.stats)).chain([&self.link_stats])
    }

    pub(crate) fn moved(&self) -> Moved {
        use Counter::*;
        let sum = |counters: &[Counter]| -> u64 {
            let of_one =
                |stats: &Stats| counters.iter().map(|&counter| stats.get(counter)).sum::<u64>();
            self.all_stats().flatten().map(of_one).sum()
        };
        Moved {
            l2_bytes: sum(&[L2ReadSectors, L2WriteSectors, L2AtomicSectors]) * SECTOR_BYTES,
            dram_bytes: sum(&[DramReadBytes, DramWriteBytes]),
        }
    }

    /// Adds its counts to those of each launch.
    pub(crate) fn add_stats(&self, totals: &mut [Stats]) {
        for by_launch in self.all_stats() {
            totals.iter_mut().zip(by_launch).for_each(|(total, stats)| total.merge(stats));
        }
    }
}
