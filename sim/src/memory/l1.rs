//! An SM's L1 data cache: sectored, write-through, and allocating on writes without a fetch.

use cyclewarp_configs::{Bytes, GpuConfig};
use cyclewarp_policy::Site;
use cyclewarp_policy::data_prefetcher::Prefetch;

use super::cache::managed::ManagedTags;
use super::cache::mshr::Mshrs;
use super::cache::tags::{Tag, Tags};
use super::l1_locality::{LocalityEvent, LocalityLog};
use super::l1_prefetch::PrefetchUnit;
use super::message::{Cause, Entry, Purpose, Request, RequestKind};
use super::network::SmPort;
use super::sectors::{LINE_MASK, LineAccess, Sectors};
use super::write_merger::WriteMerger;
use crate::engine::time::Cycle;
use crate::stats::{Counter, Stats};

/// What became of one line of an instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum L1Outcome {
    Done,
    /// The instruction's entry will be named once, when the data has arrived.
    Pending,
    /// A store waits for others to its line, until [`L1::take_held`].
    Held,
    /// A store has ended in L1, and gets no acknowledgement of its own.
    Absorbed,
    /// Nothing has changed; try again after the next reply.
    Refused,
}

pub(crate) struct L1 {
    size: Bytes,
    tags: ManagedTags,
    /// The waiters are entries of the pending request table.
    mshrs: Mshrs<Entry>,
    merger: WriteMerger,
    prefetcher: Option<Box<PrefetchUnit>>,
    /// Only if the warp schedulers want to hear of misses and evictions.
    locality: Option<Box<LocalityLog>>,
}

fn tags_of(config: &GpuConfig, size: Bytes) -> ManagedTags {
    ManagedTags::new(
        Tags::new(config.l1.lines_in(size), config.l1.ways),
        Site::L1Replacement,
        config,
    )
}

fn release((access, cause): (LineAccess, Cause), port: &mut SmPort) -> Request {
    port.take_credit_back();
    Request::new(RequestKind::Write, access, Purpose::Acknowledge, cause)
}

impl L1 {
    pub(crate) fn new(config: &GpuConfig, size: Bytes, logs_locality: bool) -> Self {
        Self {
            size,
            tags: tags_of(config, size),
            mshrs: Mshrs::new(config.l1.misses),
            merger: WriteMerger::new(config.l1.merge_lines),
            prefetcher: PrefetchUnit::new(config).map(Box::new),
            locality: logs_locality.then(Box::default),
        }
    }

    /// The carve-out may have changed. If it has, L1 loses its lines.
    pub(crate) fn resize(&mut self, config: &GpuConfig, size: Bytes) {
        if std::mem::replace(&mut self.size, size) != size {
            self.tags = tags_of(config, size);
            self.invalidate();
        }
    }

    pub(crate) fn invalidate(&mut self) {
        self.tags.clear();
        self.prefetcher.iter_mut().for_each(|prefetcher| prefetcher.forget_all());
        self.locality.iter_mut().for_each(|log| log.forget_all());
    }

    #[inline]
    pub(crate) fn read(
        &mut self,
        now: Cycle,
        access: LineAccess,
        entry: Entry,
        cause: Cause,
        port: &mut SmPort,
        stats: &mut Stats,
    ) -> L1Outcome {
        let lacking =
            self.tags.read(access.line, access.sectors, cause.requester, &mut stats.of_policies);
        let mut fetch = Sectors::NONE;
        if !lacking.is_empty() {
            let Some(requested) = self.mshrs.requested(access.line) else {
                return L1Outcome::Refused;
            };
            fetch = lacking - requested;
            if !fetch.is_empty() {
                if !port.has_credit() {
                    return L1Outcome::Refused;
                }
                port.send(now, Request::read(access.line, fetch, Purpose::DataFill, cause), stats);
                self.locality
                    .iter_mut()
                    .for_each(|log| log.missed(cause.requester.warp, access.line));
            }
            self.mshrs.wait(access.line, entry, lacking, fetch);
            stats.add(Counter::L1PendingHits, (lacking - fetch).count());
        }
        stats.add(Counter::L1ReadHits, (access.sectors - fetch).count());
        if let Some(prefetcher) = &mut self.prefetcher {
            prefetcher.line_read(access, lacking, fetch, stats);
        }
        if lacking.is_empty() { L1Outcome::Done } else { L1Outcome::Pending }
    }

    /// All lines of a load have been read.
    #[inline]
    pub(crate) fn load_ended(
        &mut self,
        now: Cycle,
        cause: Cause,
        port: &mut SmPort,
        stats: &mut Stats,
    ) {
        if let Some(prefetcher) = &mut self.prefetcher {
            prefetcher.load_ended(now, cause, stats);
            self.send_prefetches(now, cause, port, stats);
        }
    }

    /// A partly written sector does not become valid, so a later read fetches it.
    #[inline]
    pub(crate) fn write(
        &mut self,
        now: Cycle,
        access: LineAccess,
        cause: Cause,
        port: &mut SmPort,
        stats: &mut Stats,
    ) -> L1Outcome {
        if !port.has_credit() {
            return L1Outcome::Refused;
        }
        stats.add(Counter::L1WriteHits, (access.sectors & self.tags.known(access.line)).count());
        let evicted = self.tags.fill(
            access.line,
            access.whole,
            access.sectors,
            cause.requester,
            &mut stats.of_policies,
        );
        self.note_eviction(evicted);
        if let Some(common) = self.merger.join(access) {
            stats.add(Counter::L1MergedSectors, common.count());
            return L1Outcome::Absorbed;
        }
        if access.whole != access.sectors {
            port.set_credit_aside();
            if let Some(oldest) = self.merger.hold(access, cause) {
                let request = release(oldest, port);
                port.send(now, request, stats);
            }
            return L1Outcome::Held;
        }
        port.send(
            now,
            Request::new(RequestKind::Write, access, Purpose::Acknowledge, cause),
            stats,
        );
        L1Outcome::Done
    }

    /// The store whose window ends, for the caller to send with the credit that was set aside.
    pub(crate) fn take_held(&mut self, port: &mut SmPort) -> Option<Request> {
        self.merger.end_window().map(|held| release(held, port))
    }

    /// Sectors have arrived. Calls `served` for each entry that now has all of its line.
    #[inline]
    pub(crate) fn fill(
        &mut self,
        now: Cycle,
        reply: &Request,
        port: &mut SmPort,
        stats: &mut Stats,
        served: impl FnMut(Entry),
    ) {
        let evicted = self.tags.fill(
            reply.line,
            reply.sectors,
            Sectors::NONE,
            reply.requester,
            &mut stats.of_policies,
        );
        self.note_eviction(evicted);
        self.mshrs.fill(reply.line, reply.sectors, served);
        if let Some(log) =
            self.locality.as_mut().filter(|_| !self.tags.known(reply.line).is_empty())
        {
            log.filled(reply.requester.warp, reply.line);
        }
        if let Some(prefetcher) = &mut self.prefetcher {
            prefetcher.filled(now, reply, stats);
            self.send_prefetches(now, reply.cause(), port, stats);
        }
    }

    #[inline]
    fn note_eviction(&mut self, evicted: Option<Tag>) {
        if let Some(line) = evicted.map(Tag::line) {
            self.prefetcher.iter_mut().for_each(|prefetcher| prefetcher.forget(line));
            self.locality.iter_mut().for_each(|log| log.evicted(line));
        }
    }

    fn send_prefetches(&mut self, now: Cycle, cause: Cause, port: &mut SmPort, stats: &mut Stats) {
        let Self { prefetcher: Some(prefetcher), tags, mshrs, .. } = self else { return };
        prefetcher.send_each(|Prefetch { line, sectors }| {
            let line = line & LINE_MASK;
            let fetch =
                (Sectors(sectors) & Sectors::ALL) - tags.known(line) - mshrs.requested(line)?;
            (!fetch.is_empty() && port.has_credit()).then(|| {
                mshrs.reserve(line, fetch);
                port.send(now, Request::read(line, fetch, Purpose::DataFill, cause), stats);
                stats.count(Counter::L1Prefetches);
                line
            })
        });
    }

    /// The misses and evictions since the last call, if the warp schedulers want them.
    #[inline]
    pub(crate) fn take_locality_events(&mut self) -> Option<impl Iterator<Item = LocalityEvent>> {
        self.locality.as_mut().map(|log| log.take())
    }

    /// Asks the host to load what a fill of this line will use.
    #[inline]
    pub(crate) fn prefetch_on_host(&self, line: u64) {
        self.tags.prefetch(line);
        self.mshrs.prefetch(line);
    }
}
