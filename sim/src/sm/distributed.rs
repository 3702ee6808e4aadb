//! Distributed shared memory: generic accesses to other blocks of the cluster, and all else that
//! comes from them (measured: luo-dsm, nvl-dsm).

use cyclewarp_configs::{Cycles, SECTOR_BYTES};
use cyclewarp_isa::{AccessKind, LanePattern, MbarrierChange, MemoryAccess, SharedAddress};
use smallvec::SmallVec;

use super::blocks::{BlockPlace, Resident};
use super::errand::{Errand, Task};
use super::event::Event;
use super::{Shared, Sm, shared_banks};
use crate::cluster_network::{Asker, Packet, Payload, PeerRequest};
use crate::plan::Timing;
use crate::{Cycle, Probe};

/// The memory unit may be this far ahead of the SM's port.
const SEND_BUFFER: Cycles = Cycles(32);

/// One instruction's accesses to other blocks.
pub(super) struct RemoteAccess {
    kind: AccessKind,
    timing: Timing,
    /// For each block: its rank, the sectors, and the rounds of its shared memory.
    parts: SmallVec<[(u8, u16, u16); 2]>,
    unanswered: usize,
}

impl RemoteAccess {
    /// With the rounds of the block's own shared memory. None if no lane leaves the block.
    pub(super) fn of(
        (access, timing): (MemoryAccess, Timing),
        (base, pattern): (u64, &LanePattern),
        block: &Resident,
        banks: u32,
    ) -> Option<(Self, u16)> {
        let mut addresses: SmallVec<[i64; 32]> =
            pattern.addresses(base).map(|own| (own as u32).into()).collect();
        let rank = |address: &i64| SharedAddress(*address as u32).rank();
        addresses.iter().find(|own| block.is_remote(rank(own)))?;
        addresses.sort_unstable();
        let is_atomic = matches!(access.kind, AccessKind::Atomic | AccessKind::Reduction);
        let (mut parts, mut own_passes) = (SmallVec::new(), 0);
        for lanes in addresses.chunk_by(|a, b| rank(a) == rank(b)) {
            let passes = shared_banks::group_passes(lanes, access.bytes, banks, is_atomic).total;
            let sectors =
                lanes.chunk_by(|a, b| a / SECTOR_BYTES as i64 == b / SECTOR_BYTES as i64).count();
            match rank(&lanes[0]) {
                rank if block.is_remote(rank) => parts.push((rank, sectors as u16, passes)),
                _ => own_passes += passes,
            }
        }
        Some((Self { kind: access.kind, timing, unanswered: parts.len(), parts }, own_passes))
    }
}

impl<P: Probe> Shared<'_, P> {
    pub(super) fn send_to_peer(
        &mut self,
        now: Cycle,
        block: BlockPlace,
        rank: u8,
        payload: Payload,
    ) {
        let own = &self.blocks.get(block).membership;
        let packet = Packet {
            from: self.id,
            to: own.peers[usize::from(rank)].0,
            cluster: own.cluster,
            payload,
        };
        self.peers.send(now, packet, &mut self.stats);
    }
}

impl<P: Probe> Sm<'_, P> {
    pub(super) fn send_remote_access(&mut self, now: Cycle, key: u32) {
        let Errand { op, block, task: Task::Remote(access) } = &self.shared.errands[key as usize]
        else {
            unreachable!("it is remote")
        };
        let (op, block, kind, timing, parts) =
            (*op, *block, access.kind, access.timing, access.parts.clone());
        let is_answered = matches!(kind, AccessKind::Load | AccessKind::Atomic);
        if !is_answered {
            self.shared.errands.remove(key as usize);
            self.shared.events.schedule(
                now,
                self.shared.rest_of_latency(now, timing),
                Event::Finished(op),
            );
        }
        let asker = if is_answered { Asker::Errand(key) } else { Asker::Store(op.warp) };
        for (rank, sectors, passes) in parts {
            let (out, back) =
                (sectors * u16::from(kind != AccessKind::Load), sectors * u16::from(is_answered));
            self.request_of_peer(
                now,
                block,
                rank,
                PeerRequest { out, back, passes, signal: None, asker },
            );
        }
    }

    pub(super) fn request_of_peer(
        &mut self,
        now: Cycle,
        block: BlockPlace,
        rank: u8,
        request: PeerRequest,
    ) {
        if let Asker::Store(warp) = request.asker {
            self.sub_cores[usize::from(warp.sub_core)].warps[usize::from(warp.index)].stores += 1;
        }
        self.shared.send_to_peer(now, block, rank, Payload::Request(request));
        if request.out > 0 {
            self.memory_unit.hold_until(self.shared.peers.free_at() - SEND_BUFFER);
        }
    }

    /// A block that has ended hears nothing, but its SM still answers.
    pub(super) fn take_packet(&mut self, now: Cycle, packet: Packet) {
        let shared = &mut self.shared;
        let block = shared.blocks.of_cluster(packet.cluster);
        match (packet.payload, block) {
            (Payload::Arrived { rank, times }, Some(block)) => {
                shared.hear_of_arrivals(now, block, rank, times)
            }
            (Payload::Multicast { barrier, bytes }, Some(block)) => {
                shared
                    .shared_port
                    .reserve(now, bytes.div_ceil(4 * shared.plan.config.sm.memory.shared_banks));
                shared.change_mbarrier(now, block, barrier, MbarrierChange::delivery(bytes));
            }
            (Payload::Arrived { .. } | Payload::Multicast { .. }, None) => {}
            (Payload::Request(request), _) => {
                let start = shared.shared_port.reserve(now, request.passes.into());
                if let Some((block, (barrier, change))) = block.zip(request.signal) {
                    shared.change_mbarrier(now, block, barrier, change);
                }
                let answer = Packet {
                    from: packet.to,
                    to: packet.from,
                    payload: Payload::Answer(request),
                    ..packet
                };
                shared.peers.send(start, answer, &mut shared.stats);
            }
            (Payload::Answer(request), _) => self.take_answer(now, request.asker),
        }
    }

    fn take_answer(&mut self, now: Cycle, asker: Asker) {
        let shared = &mut self.shared;
        match asker {
            Asker::Store(warp) => {
                self.sub_cores[usize::from(warp.sub_core)].store_done(now, warp.index)
            }
            Asker::Copy(copy) => shared.piece_copied(now, copy, 0),
            Asker::Errand(key) => {
                let Errand { op, task: Task::Remote(access), .. } =
                    &mut shared.errands[key as usize]
                else {
                    unreachable!("it is remote")
                };
                access.unanswered -= 1;
                let (op, timing) = (*op, access.timing);
                if access.unanswered == 0 {
                    shared.errands.remove(key as usize);
                    let due = shared.rest_of_latency(now, timing) - timing.on_link;
                    shared.events.schedule(now, due, Event::Returning(op, timing.on_link, None));
                }
            }
        }
    }
}
