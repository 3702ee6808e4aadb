//! The TMA unit (measured: nvl-tma).
//!
//! It takes copies in order, and cuts each row into requests of up to a line, which leave through
//! the SM's port and never touch L1. Data goes through the port of shared memory. A load delivers
//! its bytes to its mbarrier with its last line. A group of stores ends when L2 has them all.

use std::collections::VecDeque;

use cyclewarp_configs::{Cycles, LINE_BYTES, SECTOR_BYTES, TmaConfig};
use cyclewarp_isa::{BulkCopy, CopyDirection, MbarrierChange, Rows};
use slab::Slab;

use super::Shared;
use super::blocks::BlockPlace;
use super::event::{Event, InFlight};
use crate::cluster_network::{Asker, Payload, PeerRequest};
use crate::memory::{LineAccess, Purpose, RequestKind};
use crate::{Counter, Cycle, Probe, WarpId};

/// The requests that are made at once. The port spaces them out.
const BATCH: u32 = 8;
/// The tensor maps that it remembers (assumed).
const MAPS: usize = 32;

struct Job {
    op: InFlight,
    block: BlockPlace,
    direction: CopyDirection,
    copy: Box<BulkCopy>,
    ready_at: Cycle,
    /// The next piece: its entry of `copy.global`, its row, and its byte in that.
    next: (usize, u32, u32),
    /// Requests without an answer, plus one until the last is made.
    unanswered: u32,
}

pub(super) struct Tma {
    jobs: Slab<Job>,
    /// Those whose requests have not all been made, and the copies issued for that queue.
    queue: VecDeque<u16>,
    issued: u32,
    held: VecDeque<WarpId>,
    next_start: Cycle,
    credits: u32,
    is_starved: bool,
    /// The stores that have not finished, each with the groups that end with it.
    stores: VecDeque<(u16, Vec<InFlight>)>,
    maps: VecDeque<u64>,
}

impl Tma {
    pub(super) fn new(config: &TmaConfig) -> Self {
        let (jobs, queue, held, stores, maps) = Default::default();
        Self {
            jobs,
            queue,
            issued: 0,
            held,
            next_start: Cycle(0),
            credits: config.requests,
            is_starved: false,
            stores,
            maps,
        }
    }

    /// A warp has issued a copy. Returns whether it must wait for room.
    pub(super) fn admit(&mut self, warp: WarpId, config: &TmaConfig) -> bool {
        self.issued += 1;
        let is_full = self.issued > config.queue;
        self.held.extend(is_full.then_some(warp));
        is_full
    }
}

impl Job {
    /// The address and length of its next piece.
    fn take_piece(&mut self) -> Option<(u64, u32)> {
        let (entry, row, byte) = self.next;
        let rows = self.copy.global.get(entry)?;
        let address = rows.start(row).wrapping_add(byte.into());
        let bytes = (rows.bytes - byte).min((LINE_BYTES - address % LINE_BYTES) as u32);
        self.next = match () {
            () if byte + bytes < rows.bytes => (entry, row, byte + bytes),
            () if row + 1 < rows.count() => (entry, row + 1, 0),
            () => (entry + 1, 0, 0),
        };
        Some((address, bytes))
    }
}

impl<P: Probe> Shared<'_, P> {
    pub(super) fn start_copy(
        &mut self,
        now: Cycle,
        (op, block): (InFlight, BlockPlace),
        (direction, has_map): (CopyDirection, bool),
        mut copy: Box<BulkCopy>,
    ) {
        let (config, tma) = (&self.plan.config.sm.tma, &mut self.tma);
        let mut ready_at =
            now + config.latency + if has_map { config.tensor_latency } else { Cycles(0) };
        if copy.map != 0 && !tma.maps.contains(&copy.map) {
            ready_at = ready_at + config.map_miss;
            tma.maps.truncate(MAPS - 1);
            tma.maps.push_front(copy.map);
        }
        if direction == CopyDirection::Peer {
            let is_remote = self.blocks.get(block).is_remote(copy.barrier.rank());
            copy.global = (is_remote && copy.bytes > 0)
                .then(|| Rows::one(0, copy.bytes))
                .into_iter()
                .collect();
        }
        let key = tma.jobs.insert(Job {
            op,
            block,
            direction,
            copy,
            ready_at,
            next: (0, 0, 0),
            unanswered: 1,
        }) as u16;
        if matches!(direction, CopyDirection::Store | CopyDirection::Reduction) {
            tma.stores.push_back((key, Vec::new()));
        }
        if tma.queue.is_empty() {
            self.events.schedule(now, ready_at.max(tma.next_start), Event::RunTma);
        }
        tma.queue.push_back(key);
        self.stats.count(Counter::TmaCopies);
    }

    pub(super) fn close_bulk_group(&mut self, now: Cycle, op: InFlight) {
        match self.tma.stores.back_mut() {
            Some((_, groups)) => groups.push(op),
            None => self.events.schedule(now, now, Event::Finished(op)),
        }
    }

    /// Makes the next requests of the oldest copy.
    pub(super) fn run_tma(&mut self, now: Cycle) {
        let key = self.tma.queue[0];
        if self.tma.jobs[key.into()].next == (0, 0, 0) {
            self.tma.next_start = now + self.plan.config.sm.tma.interval;
        }
        let mut free_at = now;
        for _ in 0..BATCH {
            if self.tma.credits == 0 {
                return self.tma.is_starved = true;
            }
            let Some(piece) = self.tma.jobs[key.into()].take_piece() else { break };
            free_at = self.request_piece(now, key, piece);
        }
        let (tma, job) = (&self.tma, &self.tma.jobs[key.into()]);
        if job.next.0 < job.copy.global.len() {
            return self.events.schedule(now, free_at, Event::RunTma);
        }
        if let Some(&next) = tma.queue.get(1) {
            let at = free_at.max(tma.next_start).max(tma.jobs[next.into()].ready_at);
            self.events.schedule(now, at, Event::RunTma);
        }
        self.tma.queue.pop_front();
        self.tma.issued -= 1;
        if let Some(warp) = self.tma.held.pop_front() {
            self.events.schedule(now, now, Event::Released(warp));
        }
        self.count_answer(now, now, key);
    }

    /// Returns when the port that it leaves by is free again.
    fn request_piece(&mut self, now: Cycle, key: u16, (address, bytes): (u64, u32)) -> Cycle {
        let job = &mut self.tma.jobs[key.into()];
        job.unanswered += 1;
        self.tma.credits -= 1;
        let (direction, block, barrier) = (job.direction, job.block, job.copy.barrier);
        let access = LineAccess::of_bytes(address, bytes);
        if !matches!(direction, CopyDirection::Load | CopyDirection::Prefetch) {
            self.shared_port.reserve(now, 1);
        }
        let (kind, purpose) = match direction {
            CopyDirection::Peer => {
                let signal = Some((barrier.offset(), MbarrierChange::delivery(bytes)));
                let out = bytes.div_ceil(SECTOR_BYTES as u32) as u16;
                let request =
                    PeerRequest { out, back: 0, passes: 1, signal, asker: Asker::Copy(key) };
                self.send_to_peer(now, block, barrier.rank(), Payload::Request(request));
                return self.peers.free_at();
            }
            CopyDirection::Store => (RequestKind::Write, Purpose::Copy(key)),
            CopyDirection::Reduction => (RequestKind::Reduction, Purpose::Copy(key)),
            CopyDirection::Prefetch => (RequestKind::Read, Purpose::Prefetch(key)),
            _ => (RequestKind::Read, Purpose::Copy(key)),
        };
        self.port.send(now, kind, access, purpose, &mut self.stats);
        self.stats.add(Counter::TmaSectors, access.sectors.count());
        self.port.free_at()
    }

    /// A request has been answered, with data for so many rounds of shared memory.
    pub(super) fn piece_copied(&mut self, now: Cycle, key: u16, passes: u32) {
        self.tma.credits += 1;
        if std::mem::take(&mut self.tma.is_starved) {
            self.events.schedule(now, now, Event::RunTma);
        }
        let written = if passes > 0 { self.shared_port.reserve(now, passes) } else { now };
        self.count_answer(now, written, key);
    }

    fn count_answer(&mut self, now: Cycle, done: Cycle, key: u16) {
        let job = &mut self.tma.jobs[key.into()];
        job.unanswered -= 1;
        if job.unanswered == 0 {
            self.events.schedule(now, done, Event::BulkCopyFinished(key));
        }
    }

    pub(super) fn finish_copy(&mut self, now: Cycle, key: u16) {
        let Job { op, block, direction, copy, .. } = self.tma.jobs.remove(key.into());
        self.events.schedule(now, now, Event::Finished(op));
        if let Some(at) = self.tma.stores.iter().position(|&(own, _)| own == key) {
            let (_, groups) = self.tma.stores.remove(at).expect("it was found");
            match at.checked_sub(1) {
                Some(earlier) => self.tma.stores[earlier].1.extend(groups),
                None => groups
                    .into_iter()
                    .for_each(|group| self.events.schedule(now, now, Event::Finished(group))),
            }
        }
        let (barrier, bytes) = (copy.barrier.offset(), copy.bytes);
        let ranks = if copy.multicast == 0 {
            1_u64.unbounded_shl(copy.barrier.rank().into())
        } else {
            copy.multicast.into()
        };
        for rank in crate::bits::ones(ranks).map(|rank| rank as u8) {
            match (direction, self.blocks.get(block).is_remote(rank)) {
                (CopyDirection::Load, true) => {
                    self.send_to_peer(now, block, rank, Payload::Multicast { barrier, bytes })
                }
                (CopyDirection::Load | CopyDirection::Peer, false) => {
                    self.change_mbarrier(now, block, barrier, MbarrierChange::delivery(bytes));
                }
                _ => {}
            }
        }
    }
}
