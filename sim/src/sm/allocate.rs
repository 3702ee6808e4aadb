//! Control and Allocate, the two stages behind Issue (the paper, section 5.1.1).
//!
//! Each holds one instruction. Allocate keeps its instruction until the banks can serve all of
//! its reads; that keeps the next fixed-latency one in Control, which stops Issue. Instructions
//! pass in order, so all of this can be worked out when one issues.

use cyclewarp_configs::{Cycles, SmConfig};

use super::event::InFlight;
use super::register_cache::{self, RegisterCache};
use super::register_ports::ReadPorts;
use crate::plan::{Op, RegisterRead};
use crate::{Counter, Cycle, Probe, Stats};

/// A fixed-latency instruction's way to its unit.
pub(super) struct Passage {
    /// The first cycle in which Issue can go on.
    pub(super) leaves_control: Cycle,
    /// How much longer than one cycle each it stays in Control and Allocate.
    pub(super) held: Cycles,
    /// The last of its read cycles, however many operands it has.
    pub(super) reads_end: Cycle,
}

pub(super) struct Allocate {
    /// When the last instruction left it.
    vacated: Cycle,
    cache: Box<dyn RegisterCache>,
    pub(super) ports: ReadPorts,
}

impl Allocate {
    pub(super) fn new(config: &SmConfig) -> Self {
        Self {
            vacated: Cycle(0),
            cache: register_cache::new(config),
            ports: ReadPorts::new(&config.register_file),
        }
    }

    /// Takes an instruction that issues in cycle `now`.
    #[inline]
    pub(super) fn admit<P: Probe>(
        &mut self,
        now: Cycle,
        issued: InFlight,
        op: &Op,
        stats: &mut Stats,
        probe: &mut P,
    ) -> Passage {
        let cached = if op.uses_register_cache { &op.reads[..] } else { &[] };
        let lookup = self.cache.access(issued.warp.index, cached, op.writes.clone());
        if P::LISTENS {
            for (n, read) in cached.iter().enumerate() {
                probe.register_looked_up(
                    issued.warp,
                    issued.instruction,
                    read.register,
                    lookup.hits >> n & 1 == 1,
                );
            }
        }
        let mut reads = op.bank_reads;
        if lookup.hits != 0 {
            reads = RegisterRead::ports(cached, lookup.hits);
            stats.add(Counter::RegisterCacheReads, lookup.hits.count_ones());
        }
        stats.add(Counter::RegisterCacheWrites, lookup.fills);

        let leaves_control = now.next().max(self.vacated);
        let first_attempt = leaves_control.next();
        self.vacated = self.ports.reserve(now, first_attempt, op.read_window, &reads, stats);
        stats.add(Counter::ReadPortConflictCycles, self.vacated - first_attempt);
        let held = Cycles((self.vacated - now) as u32 - 2);
        Passage { leaves_control, held, reads_end: self.vacated + op.read_window }
    }

    /// A variable-latency instruction skips Allocate, but a cache may need to know what it overwrites.
    #[inline]
    pub(super) fn note_writes(&mut self, warp: u8, op: &Op) {
        self.cache.access(warp, &[], op.writes.clone());
    }
}
