//! The read ports of the register banks (the paper, section 5.3).
//!
//! A fixed-latency instruction reserves all of its reads at once, within a window of three cycles.
//! So in a long run two sources in one bank cost one bubble and three cost two, while the window
//! absorbs an isolated conflict. Variable-latency instructions use the turns that are left over.

use cyclewarp_configs::{Cycles, RegisterFileConfig};

use super::reservations::Reservations;
use crate::plan::{BankCounts, MAX_BANKS};
use crate::{Counter, Cycle, Stats};

/// How far back a queued instruction can have read its sources. This also caps its reads per bank.
const HISTORY: Cycles = Cycles(12);
/// A queued instruction can read from the same cycle as a fixed-latency one.
const ISSUE_TO_READ: Cycles = Cycles(3);

/// A bank's turns are numbered `cycle * ports + port`.
#[derive(Clone, Copy, Default)]
struct Bank {
    reservations: Reservations,
    /// The turn after the last one that a fixed-latency instruction reserved.
    next_turn: u64,
}

pub(super) struct ReadPorts {
    banks: [Bank; MAX_BANKS],
    bank_count: usize,
    ports: u64,
}

impl ReadPorts {
    pub(super) fn new(config: &RegisterFileConfig) -> Self {
        Self {
            banks: Default::default(),
            bank_count: config.banks as usize,
            ports: config.read_ports.into(),
        }
    }

    /// Reserves a fixed-latency instruction's reads, and returns the first cycle from
    /// `attempt` on in which Allocate could.
    #[inline]
    pub(super) fn reserve(
        &mut self,
        now: Cycle,
        attempt: Cycle,
        window: Cycles,
        reads: &BankCounts,
        stats: &mut Stats,
    ) -> Cycle {
        let (ports, banks) = (self.ports, &mut self.banks[..self.bank_count]);
        let mut granted = attempt;
        for (bank, &count) in banks.iter().zip(reads) {
            // More reads than a window holds start in it, and run over.
            let end = bank.next_turn + u64::from(count).min(u64::from(window.0) * ports);
            while count > 0 && end > (granted + window).next().0 * ports {
                granted = granted.next();
            }
        }
        for (bank, &count) in banks.iter_mut().zip(reads).filter(|&(_, &count)| count > 0) {
            let turn = bank.next_turn.max(granted.next().0 * ports);
            bank.next_turn = turn + u64::from(count);
            bank.reservations.slide_to((now - HISTORY).0 * ports);
            bank.reservations.take(turn, count);
            stats.add(Counter::RegisterBankReads, count);
        }
        granted
    }

    /// Whether enough turns have been free since a queued instruction issued. If so, it has used them.
    #[inline]
    pub(super) fn try_use_leftovers(
        &mut self,
        now: Cycle,
        issued: Cycle,
        reads: &BankCounts,
        stats: &mut Stats,
    ) -> bool {
        let oldest = now - HISTORY;
        let turns = (issued + ISSUE_TO_READ).max(oldest).0 * self.ports..now.0 * self.ports;
        let mut used = [Reservations::default(); MAX_BANKS];
        for ((bank, &count), used) in self.banks[..self.bank_count].iter().zip(reads).zip(&mut used)
        {
            *used = bank.reservations;
            used.slide_to(oldest.0 * self.ports);
            for _ in 0..count.min(HISTORY.0 as u8) {
                let turn = used.first_free(turns.start);
                if turn >= turns.end {
                    return false;
                }
                used.take(turn, 1);
            }
        }
        for ((bank, &count), used) in self.banks[..self.bank_count].iter_mut().zip(reads).zip(used)
        {
            bank.reservations = used;
            stats.add(Counter::RegisterBankReads, count);
        }
        true
    }
}
