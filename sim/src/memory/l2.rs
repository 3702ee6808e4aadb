//! An L2 slice: sectored, write-back, and allocating on writes without a fetch.
//!
//! With several partitions, an SM only talks to its own. A read of a line whose home is another
//! one leaves a copy here; writes and atomics cross every time (measured: nvl-latency).

use cyclewarp_configs::{Cycles, GpuConfig, SECTOR_BYTES};
use cyclewarp_policy::dram_scheduler::DramRequest;

use super::address_map::ChipMap;
use super::atomic_unit::AtomicUnit;
use super::cache::managed::ManagedTags;
use super::cache::mshr::Mshrs;
use super::message::{Cause, Crossing, Purpose, Request, RequestKind};
use super::partial_writes::PartialWrites;
use super::port::Port;
use super::sectors::Sectors;
use crate::engine::inbox::Inbox;
use crate::engine::time::{Cycle, Fine};
use crate::plan::ids::LaunchId;
use crate::stats::{Counter, Stats};

const INPUT_BUFFER: Cycles = Cycles(16);

/// A message, by where it goes.
pub(super) enum Outgoing {
    Sm(Request),
    Peer(Crossing),
    Dram(usize, DramRequest),
}

type Outbox = Vec<(Cycle, Outgoing)>;

/// Where a request came from. Each has its own queue, so that the partitions cannot block each other.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    Peer,
    Sm,
}

/// What comes back, and is never refused.
#[derive(Clone, Copy)]
enum Answer {
    Dram(DramRequest),
    Peer(Request),
}

#[derive(Clone, Copy)]
struct Waiter {
    request: Request,
    origin: Origin,
    /// When a hit would have been answered.
    earliest: Cycle,
}

#[derive(Default)]
struct Queue {
    inbox: Inbox<Request>,
    /// The request at the head was refused, and waits for the next answer.
    is_blocked: bool,
}

pub(super) struct Slice<'a> {
    id: usize,
    partition: usize,
    map: &'a ChipMap,
    tags: &'a mut ManagedTags,
    queues: [Queue; 2],
    answers: Inbox<Answer>,
    dram_mshrs: Mshrs<Waiter>,
    peer_mshrs: Mshrs<Waiter>,
    /// How many more write-backs may start. A fill can take it below zero.
    write_back_credits: i64,
    port: Port,
    /// From the network. This port runs a little ahead, so that writes come in while reads go out.
    input: Port,
    fetches_for_partial_writes: bool,
    now: Cycle,
    is_perfect: bool,
    cycle: Fine,
    atomics: AtomicUnit,
    partial_writes: PartialWrites,
    latency: Fine,
    burst_sectors: u32,
    fetch_sectors: u32,
    clean_at: usize,
    has_coherent_copies: bool,
    copies_writes: bool,
}

impl<'a> Slice<'a> {
    pub(super) fn new(
        config @ GpuConfig { l2, dram, clocks, .. }: &GpuConfig,
        map: &'a ChipMap,
        id: usize,
        tags: &'a mut ManagedTags,
    ) -> Self {
        let cycles = |count: u32| Fine::cycles_of(count.into(), 1, clocks.l2, clocks.core);
        Self {
            id,
            partition: map.partition_of_slice(id),
            map,
            tags,
            queues: Default::default(),
            answers: Inbox::default(),
            dram_mshrs: Mshrs::new(l2.misses),
            peer_mshrs: Mshrs::new(l2.misses),
            write_back_credits: l2.write_backs.into(),
            port: Port::new(l2.slice_bandwidth, clocks.l2, clocks.core),
            input: Port::new(l2.slice_input, clocks.l2, clocks.core),
            fetches_for_partial_writes: dram.inline_ecc,
            now: Cycle(0),
            is_perfect: l2.perfect,
            cycle: cycles(1),
            atomics: AtomicUnit::new(config),
            partial_writes: PartialWrites::default(),
            latency: cycles(l2.latency.0),
            burst_sectors: (dram.burst.0 / SECTOR_BYTES) as u32,
            fetch_sectors: (l2.fetch.max(dram.burst).0 / SECTOR_BYTES) as u32,
            has_coherent_copies: l2.coherent_copies,
            copies_writes: l2.copies_writes && !l2.perfect,
            clean_at: l2.write_back_age(),
        }
    }

    pub(super) fn tags(&mut self) -> &mut ManagedTags {
        self.tags
    }

    pub(super) fn deliver_request(&mut self, arrival: Cycle, gpc: usize, request: Request) {
        self.queues[Origin::Sm as usize].inbox.deliver(arrival, gpc, request);
    }

    pub(super) fn deliver_crossing(&mut self, arrival: Cycle, sender: usize, crossing: Crossing) {
        if crossing.is_reply {
            self.answers.deliver(arrival, sender, Answer::Peer(crossing.request));
        } else {
            self.queues[Origin::Peer as usize].inbox.deliver(arrival, sender, crossing.request);
        }
    }

    pub(super) fn deliver_from_dram(
        &mut self,
        arrival: Cycle,
        channel: usize,
        request: DramRequest,
    ) {
        self.answers.deliver(arrival, channel, Answer::Dram(request));
    }

    #[inline]
    pub(super) fn next_event(&self) -> Cycle {
        self.answers
            .next_arrival()
            .min(self.oldest_request().0.max(self.port.free_at()).max(self.now))
    }

    #[inline]
    fn oldest_request(&self) -> (Cycle, Origin) {
        let arrival = |origin: Origin| match &self.queues[origin as usize] {
            Queue { is_blocked: true, .. } => Cycle::NEVER,
            Queue { inbox, .. } => inbox.next_arrival(),
        };
        let (peer, sm) =
            (arrival(Origin::Peer), arrival(Origin::Sm).max(self.input.free_at() - INPUT_BUFFER));
        if peer <= sm { (peer, Origin::Peer) } else { (sm, Origin::Sm) }
    }

    #[inline]
    pub(super) fn run_until(&mut self, end: Cycle, stats: &mut [Stats], outbox: &mut Outbox) {
        if self.next_event() < end {
            self.prefetch();
        }
        while self.next_event() < end {
            self.now = self.next_event();
            if let Some(answer) = self.answers.pop(self.now) {
                self.take_answer(answer, stats, outbox);
                self.queues.iter_mut().for_each(|queue| queue.is_blocked = false);
                continue;
            }
            let origin = self.oldest_request().1;
            let request = self.queues[origin as usize]
                .inbox
                .peek(self.now)
                .expect("the event is a request's arrival");
            let stats = &mut stats[request.launch.index()];
            if self.write_back_credits > 0 && self.serve(request, origin, stats, outbox) {
                self.queues[origin as usize].inbox.pop(self.now);
                if origin == Origin::Sm {
                    self.input.pass(self.now, request.flits());
                    stats.count(Counter::L2Requests);
                }
            } else {
                self.queues[origin as usize].is_blocked = true;
            }
        }
    }

    /// Asks the host to load the sets that a window will use.
    fn prefetch(&self) {
        const MOST: usize = 48;
        for queue in &self.queues {
            queue.inbox.waiting().take(MOST).for_each(|request| self.tags.prefetch(request.line));
        }
        self.answers.waiting().take(MOST).for_each(|answer| match answer {
            Answer::Dram(request) => {
                self.tags.prefetch(request.line);
                self.dram_mshrs.prefetch(request.line);
            }
            Answer::Peer(request) => self.tags.prefetch(request.line),
        });
    }

    /// False if the request needs an MSHR and none is free.
    fn serve(
        &mut self,
        request: Request,
        origin: Origin,
        stats: &mut Stats,
        outbox: &mut Outbox,
    ) -> bool {
        let Request { line, sectors, whole, kind, .. } = request;
        let is_home = self.map.home_of(line) == self.partition;
        if !is_home && !self.may_use_copy(&request) {
            if self.copies_writes && kind == RequestKind::Write {
                self.fill(line, whole, Sectors::NONE, request.cause(), stats, outbox);
            }
            outbox.push((
                self.occupy(&request).0,
                Outgoing::Peer(Crossing { request, is_reply: false }),
            ));
            return true;
        }
        // The check bits of a sector cannot be computed from a part of it.
        let needs_rest = self.fetches_for_partial_writes && whole != sectors;
        let overwritten = if kind == RequestKind::Write { whole } else { Sectors::NONE };
        let lacking = match kind {
            _ if self.is_perfect => Sectors::NONE,
            RequestKind::Write if !needs_rest => Sectors::NONE,
            _ => self.tags.read(
                line,
                sectors - overwritten,
                request.requester,
                &mut stats.of_policies,
            ),
        };
        let mshrs = if is_home { &self.dram_mshrs } else { &self.peer_mshrs };
        let requested =
            if lacking.is_empty() { Some(Sectors::NONE) } else { mshrs.requested(line) };
        let Some(requested) = requested else { return false };
        let (start, earliest) = self.occupy(&request);
        let fetch = lacking - requested;
        if kind == RequestKind::Read {
            stats.add(Counter::L2ReadSectors, sectors.count());
            stats.add(Counter::L2ReadMisses, is_home && !fetch.is_empty());
            stats.add(Counter::L2ReadHits, (sectors - fetch).count());
        } else {
            let is_write = kind == RequestKind::Write;
            stats.add(
                if is_write { Counter::L2WriteSectors } else { Counter::L2AtomicSectors },
                sectors.count(),
            );
            if !self.is_perfect {
                let valid = match is_write && whole != sectors {
                    true => whole | self.partial_writes.add(line, request.words),
                    false => overwritten,
                };
                self.fill(line, valid, sectors, request.cause(), stats, outbox);
            }
        }

        let waiter = Waiter { request, origin, earliest };
        if lacking.is_empty() {
            outbox.push((earliest, reply(request, origin)));
        } else if is_home {
            let fetch = fetch.widened(self.fetch_sectors);
            self.dram_mshrs.wait(line, waiter, lacking, fetch);
            if !fetch.is_empty() {
                outbox.push((earliest, self.to_dram(line, fetch, false, request.cause())));
            }
        } else {
            self.peer_mshrs.wait(line, waiter, lacking, fetch);
            if !fetch.is_empty() {
                let request = Request::read(line, fetch, request.purpose, request.cause());
                outbox.push((start, Outgoing::Peer(Crossing { request, is_reply: false })));
            }
        }
        true
    }

    fn may_use_copy(&self, request: &Request) -> bool {
        request.kind == RequestKind::Read
            && (self.has_coherent_copies || !matches!(request.purpose, Purpose::Direct(_)))
    }

    /// Takes the slice's port. Returns when the request starts, and when a hit is answered.
    fn occupy(&mut self, request: &Request) -> (Cycle, Cycle) {
        let mut span = self.port.time_for(request.sectors.count()).max(self.cycle);
        if matches!(request.kind, RequestKind::Atomic | RequestKind::Reduction) {
            span = span.max(self.atomics.time_for(request));
        }
        let start = self.port.occupy(self.now, span);
        (start, (Fine::from(start) + self.latency).floor())
    }

    fn take_answer(&mut self, answer: Answer, stats: &mut [Stats], outbox: &mut Outbox) {
        let (mshrs, line, sectors, cause) = match answer {
            Answer::Dram(DramRequest { is_write: true, .. }) => {
                return self.write_back_credits += 1;
            }
            Answer::Dram(DramRequest { line, sectors, requester, launch, .. }) => (
                &mut self.dram_mshrs,
                line,
                Sectors(sectors),
                Cause { requester, launch: LaunchId(launch) },
            ),
            Answer::Peer(request) if self.may_use_copy(&request) => {
                (&mut self.peer_mshrs, request.line, request.sectors, request.cause())
            }
            Answer::Peer(request) => return outbox.push((self.now, Outgoing::Sm(request))),
        };
        let now = self.now;
        mshrs.fill(line, sectors, |waiter| {
            outbox.push((waiter.earliest.max(now), reply(waiter.request, waiter.origin)))
        });
        self.fill(line, sectors, Sectors::NONE, cause, &mut stats[cause.launch.index()], outbox);
    }

    /// The launch that causes a fill is charged for the write-backs that follow.
    fn fill(
        &mut self,
        line: u64,
        valid: Sectors,
        dirty: Sectors,
        cause: Cause,
        stats: &mut Stats,
        outbox: &mut Outbox,
    ) {
        let evicted = self.tags.fill(line, valid, dirty, cause.requester, &mut stats.of_policies);
        evicted.iter().for_each(|tag| self.partial_writes.forget(tag.line()));
        let evicted = evicted.filter(|tag| !tag.dirty().is_empty());
        for tag in evicted.into_iter().chain(self.tags.clean(line, self.clean_at)) {
            self.write_back_credits -= 1;
            outbox.push((self.now, self.to_dram(tag.line(), tag.dirty(), true, cause)));
        }
    }

    fn to_dram(
        &self,
        line: u64,
        sectors: Sectors,
        is_write: bool,
        Cause { requester, launch }: Cause,
    ) -> Outgoing {
        let place = self.map.dram_place(line, self.partition);
        let request = DramRequest {
            line,
            row: place.row,
            requester,
            slice: self.id as u16,
            bank: place.bank as u8,
            sectors: sectors.widened(self.burst_sectors).0,
            launch: launch.0,
            is_write,
        };
        Outgoing::Dram(place.channel, request)
    }
}

fn reply(request: Request, origin: Origin) -> Outgoing {
    match origin {
        Origin::Sm => Outgoing::Sm(request),
        Origin::Peer => Outgoing::Peer(Crossing { request, is_reply: true }),
    }
}
