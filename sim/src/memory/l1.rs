//! An SM's L1 data cache: sectored, write-through, and allocating on writes without a fetch.

use cyclewarp_configs::{Bytes, L1Config, LINE_BYTES};

use super::write_merger::WriteMerger;
use super::{LineAccess, MissTable, Purpose, RequestKind, Sectors, SmPort, Tags};
use crate::{Counter, Cycle, Stats, WarpId};

/// What became of one line of an instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum L1Outcome {
    Done,
    /// The instruction's entry will be named once, when the data has arrived.
    Pending,
    /// A store waits for others to its line, until [`L1::send_held`].
    Held,
    /// A store has joined such a one, and gets no acknowledgement of its own.
    Merged,
    /// Nothing has changed; try again after the next reply.
    Refused,
}

pub(crate) struct L1 {
    tags: Tags,
    /// The waiters are entries of the pending request table.
    misses: MissTable<u16>,
    merger: WriteMerger,
}

impl L1 {
    /// `size` is what the launch's carve-out leaves.
    pub(crate) fn new(config: &L1Config, size: Bytes) -> Self {
        Self {
            tags: Tags::new((size.0 - config.reserved.0) / LINE_BYTES, config.ways)
                .with_victims(config.victims),
            misses: MissTable::new(config.misses),
            merger: WriteMerger::default(),
        }
    }

    #[inline]
    pub(crate) fn read(
        &mut self,
        now: Cycle,
        access: LineAccess,
        entry: u16,
        port: &mut SmPort,
        stats: &mut Stats,
    ) -> L1Outcome {
        let lacking = access.sectors - self.tags.touch(access.line);
        if lacking.is_empty() {
            stats.add(Counter::L1ReadHits, access.sectors.count());
            return L1Outcome::Done;
        }
        let Some(requested) = self.misses.requested(access.line) else { return L1Outcome::Refused };
        let fetch = lacking - requested;
        if !fetch.is_empty() {
            if !port.has_credit() {
                return L1Outcome::Refused;
            }
            port.send(
                now,
                RequestKind::Read,
                LineAccess::of(access.line, fetch),
                Purpose::DataFill,
                stats,
            );
        }
        self.misses.wait(access.line, entry, lacking, fetch);
        stats.add(Counter::L1ReadHits, (access.sectors - fetch).count());
        L1Outcome::Pending
    }

    /// A partly written sector does not become valid, so a later read fetches it.
    #[inline]
    pub(crate) fn write(
        &mut self,
        now: Cycle,
        access: LineAccess,
        warp: WarpId,
        port: &mut SmPort,
        stats: &mut Stats,
    ) -> L1Outcome {
        if !port.has_credit() {
            return L1Outcome::Refused;
        }
        stats.add(Counter::L1WriteHits, (access.sectors & self.tags.known(access.line)).count());
        self.tags.fill(access.line, access.whole, access.sectors);
        if let Some(common) = self.merger.join(access) {
            stats.add(Counter::L1MergedSectors, common.count());
            return L1Outcome::Merged;
        }
        if access.whole != access.sectors {
            port.set_credit_aside();
            self.merger.hold(access, warp);
            return L1Outcome::Held;
        }
        port.send(now, RequestKind::Write, access, Purpose::Acknowledge(warp), stats);
        L1Outcome::Done
    }

    pub(crate) fn send_held(&mut self, now: Cycle, port: &mut SmPort, stats: &mut Stats) {
        let (access, warp) = self.merger.take_oldest();
        port.take_credit_back();
        port.send(now, RequestKind::Write, access, Purpose::Acknowledge(warp), stats);
    }

    #[inline]
    pub(crate) fn fill(&mut self, access: LineAccess, served: impl FnMut(u16)) {
        self.tags.fill(access.line, access.sectors, Sectors::NONE);
        self.misses.fill(access.line, access.sectors, served);
    }

    #[inline]
    pub(crate) fn warm(&self, line: u64) {
        self.tags.warm(line);
        self.misses.warm(line);
    }

    pub(crate) fn invalidate(&mut self) {
        self.tags.clear();
    }
}
