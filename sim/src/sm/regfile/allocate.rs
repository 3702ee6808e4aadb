//! Control and Allocate, the two stages behind Issue (the paper, section 5.1.1).
//!
//! Each holds one instruction. Allocate keeps its instruction until the register-file cache and the
//! banks can serve all of its reads; that keeps the next fixed-latency one in Control, which stops
//! Issue. Instructions pass in order, so all of this can be worked out when one issues.

use cyclewarp_configs::Cycles;
use cyclewarp_policy::WarpId;
use cyclewarp_policy::register_cache::RegisterCache;

use super::read_ports::ReadPorts;
use crate::engine::time::Cycle;
use crate::plan::Plan;
use crate::plan::op::{BankCounts, Op};
use crate::probe::Probe;
use crate::sm::base::accounts::Account;
use crate::stats::{Counter, Stats};

/// A fixed-latency instruction's way to its unit.
pub(crate) struct Passage {
    /// The first cycle in which Issue can go on.
    pub(crate) leaves_control: Cycle,
    /// How much longer than one cycle each the instruction stays in Control and Allocate.
    pub(crate) held: Cycles,
    /// The last of the instruction's read cycles, however many operands it has.
    pub(crate) reads_end: Cycle,
}

pub(crate) struct Allocate {
    /// When the last instruction left Allocate.
    vacated: Cycle,
    cache: Box<dyn RegisterCache>,
    fills_only_by_reuse_bits: bool,
    /// Whether an instruction without reuse bits can pass the cache by.
    is_cache_idle: bool,
    ports: ReadPorts,
}

impl Allocate {
    pub(crate) fn new(plan: &Plan<'_>) -> Self {
        let cache = plan.config.policies.register_cache(&plan.machine);
        Self {
            vacated: Cycle(0),
            fills_only_by_reuse_bits: cache.fills_only_by_reuse_bits(),
            is_cache_idle: false,
            cache,
            ports: ReadPorts::new(&plan.config.sm.register_file),
        }
    }

    /// Takes a fixed-latency instruction that issues in cycle `now`.
    #[inline(always)]
    pub(crate) fn admit<P: Probe>(
        &mut self,
        now: Cycle,
        warp: WarpId,
        op: &Op,
        account: &mut Account<P>,
    ) -> Passage {
        let passes_cache = self.is_cache_idle && !op.has_reuse_bits && !P::LISTENS;
        let reads = if passes_cache { op.bank_reads } else { self.look_up(warp, op, account) };
        let stats = &mut account.stats;
        let leaves_control = now.next().max(self.vacated);
        let first_attempt = leaves_control.next();
        self.vacated = self.ports.reserve(now, first_attempt, op.read_window, &reads, stats);
        stats.add(Counter::ReadPortConflictCycles, self.vacated - first_attempt);
        let held = Cycles((self.vacated - now) as u32 - 2);
        Passage { leaves_control, held, reads_end: self.vacated + op.read_window }
    }

    /// Gives the reads that the register-file cache leaves to the banks.
    #[inline]
    fn look_up<P: Probe>(&mut self, warp: WarpId, op: &Op, account: &mut Account<P>) -> BankCounts {
        let Account { stats, probe, .. } = account;
        let cached = if op.uses_register_cache { &op.reads[..] } else { &[] };
        let lookup =
            self.cache.access(warp.slot(), cached, op.writes.clone(), &mut stats.of_policies);
        self.is_cache_idle = self.fills_only_by_reuse_bits & lookup.is_empty;
        if P::LISTENS {
            for (n, read) in cached.iter().enumerate() {
                let hit = lookup.hits >> n & 1 == 1;
                probe.register_looked_up(warp, op.instruction, read.register, hit);
            }
        }
        stats.add(Counter::RegisterCacheWrites, lookup.fills);
        if lookup.hits == 0 || cached.is_empty() {
            return op.bank_reads;
        }
        stats.add(Counter::RegisterCacheReads, lookup.hits.count_ones());
        op.bank_reads_besides(lookup.hits)
    }

    /// A variable-latency instruction skips Allocate, but a cache may need to know what it overwrites.
    #[inline]
    pub(crate) fn note_writes(&mut self, warp: WarpId, op: &Op, stats: &mut Stats) {
        if !self.fills_only_by_reuse_bits {
            self.cache.access(warp.slot(), &[], op.writes.clone(), &mut stats.of_policies);
        }
    }

    /// Whether a queued instruction has had enough leftover turns of the ports since it issued. If so,
    /// it has used them.
    #[inline]
    pub(crate) fn try_read_queued(
        &mut self,
        now: Cycle,
        issued_at: Cycle,
        op: &Op,
        stats: &mut Stats,
    ) -> bool {
        self.ports.try_use_leftovers(now, issued_at, &op.bank_reads, stats)
    }
}
