//! A DRAM channel: banks with open rows, one data bus, and a first-ready first-come scheduler.
//!
//! Banks change rows while others transfer. Among the requests whose row is open, the scheduler
//! prefers those that keep the bus's direction, and then the oldest.

use std::collections::VecDeque;

use cyclewarp_configs::{Cycles, GpuConfig, SECTOR_BYTES};

use super::message::Transfer;
use crate::inbox::Inbox;
use crate::time::Fine;
use crate::{Counter, Cycle, Stats};

/// ECC takes a sixteenth of GDDR memory (published: a 16 GB T4 offers 15).
const CHECK_BITS_PER_SECTOR: u64 = 16;

struct Timing {
    sector: Fine,
    activate: Fine,
    precharge: Fine,
    row_open: Fine,
    activate_interval: Fine,
    write_recovery: Fine,
    turnaround: Fine,
    refresh_interval: Fine,
    refresh: Fine,
}

impl Timing {
    /// A refresh holds the whole channel. That explains both the share of slow accesses and the share
    /// of the peak that a stream loses (measured: nvl-latency, nvl-bandwidth).
    fn after_refresh(&self, mut start: Fine, refresh_at: &mut Fine) -> Fine {
        while *refresh_at <= start {
            start = start.max(*refresh_at + self.refresh);
            *refresh_at = *refresh_at + self.refresh_interval;
        }
        start
    }
}

#[derive(Default)]
struct Bank {
    open_row: Option<u64>,
    /// When the open row can be accessed, and when it can be closed.
    ready_at: Fine,
    may_close_at: Fine,
    /// With their order of arrival. The front one is always in the open row.
    queue: VecDeque<(u64, Transfer)>,
    /// The front one's order and whether it writes, where the scheduler finds them quickly.
    front: (u64, bool),
}

impl Bank {
    fn note_front(&mut self) {
        self.front = (self.queue[0].0, self.queue[0].1.is_write);
    }
}

pub(super) struct Channel {
    pub(super) inbox: Inbox<Transfer>,
    banks: Vec<Bank>,
    /// Bit n is set while bank n has requests.
    busy_banks: u64,
    room: u32,
    admitted: u64,
    now: Fine,
    bus_free_at: Fine,
    is_writing: bool,
    next_activate_at: Fine,
    /// When the next refresh starts.
    refresh_at: Fine,
    /// When the bus can next be given to a request.
    next_transfer_at: Fine,
    timing: Timing,
    latency: Cycles,
    burst_sectors: u32,
}

impl Channel {
    pub(super) fn new(GpuConfig { dram, clocks, .. }: &GpuConfig, number: u32) -> Self {
        let time = |time| Fine::of_time(time, clocks.core);
        let bits_per_cycle = 2 * u64::from(dram.channel_bits);
        let check_bits = if dram.inline_ecc { CHECK_BITS_PER_SECTOR } else { 0 };
        let timing = Timing {
            sector: Fine::cycles_of(
                8 * SECTOR_BYTES + check_bits,
                bits_per_cycle,
                clocks.dram,
                clocks.core,
            ),
            activate: time(dram.activate),
            precharge: time(dram.precharge),
            row_open: time(dram.row_open),
            activate_interval: time(dram.activate_interval),
            write_recovery: time(dram.write_recovery),
            turnaround: time(dram.turnaround),
            refresh_interval: time(dram.refresh_interval),
            refresh: time(dram.refresh),
        };
        Self {
            inbox: Inbox::default(),
            banks: (0..dram.banks).map(|_| Bank::default()).collect(),
            busy_banks: 0,
            room: dram.queue,
            admitted: 0,
            now: Fine::default(),
            bus_free_at: Fine::default(),
            is_writing: false,
            next_activate_at: Fine::default(),
            // The channels take turns.
            refresh_at: timing.refresh_interval.times(number + 1).divided_by(dram.channels.into()),
            next_transfer_at: Fine::NEVER,
            timing,
            latency: time(dram.latency).delay(),
            burst_sectors: (dram.burst.0 / SECTOR_BYTES) as u32,
        }
    }

    pub(super) fn latency(&self) -> Cycles {
        self.latency
    }

    #[inline]
    pub(super) fn next_event(&self) -> Cycle {
        self.next_admission().min(self.next_transfer_at).floor()
    }

    #[inline]
    fn next_admission(&self) -> Fine {
        if self.room > 0 { self.now.max(self.inbox.next_arrival().into()) } else { Fine::NEVER }
    }

    #[inline]
    pub(super) fn run_until(
        &mut self,
        end: Cycle,
        stats: &mut [Stats],
        mut done: impl FnMut(Cycle, Transfer),
    ) {
        while self.next_event() < end {
            if self.next_admission() <= self.next_transfer_at {
                self.now = self.next_admission();
                self.admit(stats);
            } else {
                self.now = self.next_transfer_at;
                let transfer = self.transfer(stats);
                done(self.bus_free_at.floor() + self.latency, transfer);
            }
        }
    }

    fn admit(&mut self, stats: &mut [Stats]) {
        let transfer = self.inbox.pop(self.now.floor()).expect("it has arrived");
        let index = usize::from(transfer.bank);
        self.room -= 1;
        self.admitted += 1;
        self.banks[index].queue.push_back((self.admitted, transfer));
        if self.busy_banks >> index & 1 == 0 {
            self.busy_banks |= 1 << index;
            self.prepare(index, stats);
            let ready_at = self.banks[index].ready_at.max(self.bus_free_at).max(self.now);
            self.next_transfer_at = self.next_transfer_at.min(ready_at);
        }
    }

    /// Brings a bank's oldest row hit to the front or, without one, opens the oldest request's row.
    fn prepare(&mut self, index: usize, stats: &mut [Stats]) {
        let (bank, timing) = (&mut self.banks[index], &self.timing);
        if let Some(hit) =
            bank.queue.iter().position(|(_, transfer)| Some(transfer.row) == bank.open_row)
        {
            (0..hit).rev().for_each(|at| bank.queue.swap(at, at + 1));
            return bank.note_front();
        }
        bank.note_front();
        let turn = self.now.max(self.next_activate_at);
        self.next_activate_at = turn + timing.activate_interval;
        let opened_at = match bank.open_row {
            Some(_) => turn.max(self.now.max(bank.may_close_at) + timing.precharge),
            None => turn,
        };
        bank.open_row = Some(bank.queue[0].1.row);
        bank.ready_at = opened_at + timing.activate;
        bank.may_close_at = opened_at + timing.row_open;
        stats[bank.queue[0].1.launch.index()].count(Counter::DramActivations);
    }

    fn transfer(&mut self, stats: &mut [Stats]) -> Transfer {
        // As one number, so that choosing needs no branch.
        let rank = |(_, bank): &(usize, &Bank)| {
            let (order, is_write) = bank.front;
            u64::from(bank.ready_at > self.now) << 63
                | u64::from(is_write != self.is_writing) << 62
                | order
        };
        let (index, _) = self.busy().min_by_key(rank).expect("a bank is busy");
        let bank = &mut self.banks[index];
        assert!(bank.ready_at <= self.now, "a bank is ready");
        let (_, transfer) = bank.queue.pop_front().expect("the bank is busy");
        self.room += 1;

        let turns = std::mem::replace(&mut self.is_writing, transfer.is_write) != transfer.is_write;
        let start =
            if turns { self.now.max(self.bus_free_at + self.timing.turnaround) } else { self.now };
        let start = self.timing.after_refresh(start, &mut self.refresh_at);
        let sectors = transfer.sectors.count();
        self.bus_free_at = start + self.timing.sector.times(sectors);
        let recovery = if transfer.is_write { self.timing.write_recovery } else { Fine::default() };
        bank.may_close_at = bank.may_close_at.max(self.bus_free_at + recovery);
        if bank.queue.is_empty() {
            self.busy_banks &= !(1 << index);
        } else {
            self.prepare(index, stats);
        }
        let first_ready = self.busy().map(|(_, bank)| bank.ready_at).min().unwrap_or(Fine::NEVER);
        self.next_transfer_at = first_ready.max(self.bus_free_at);

        let (accesses, bytes) = match transfer.is_write {
            true => (Counter::DramWrites, Counter::DramWriteBytes),
            false => (Counter::DramReads, Counter::DramReadBytes),
        };
        let stats = &mut stats[transfer.launch.index()];
        stats.add(accesses, sectors / self.burst_sectors);
        stats.add(bytes, u64::from(sectors) * SECTOR_BYTES);
        transfer
    }

    fn busy(&self) -> impl Iterator<Item = (usize, &Bank)> {
        crate::bits::ones(self.busy_banks).map(|index| (index, &self.banks[index]))
    }
}

#[cfg(test)]
mod tests {
    use cyclewarp_configs::Resolved;

    use super::*;
    use crate::memory::Sectors;

    /// When each `(bank, row, is_write)` is done, in the order of completion. One cycle is 1 ns,
    /// and a sector takes two.
    fn completions(requests: &[(u8, u64, bool)]) -> Vec<(u64, u64)> {
        let timing = [
            "clocks.core=1GHz",
            "clocks.dram=4GHz",
            "dram.latency=100ns",
            "dram.activate=10ns",
            "dram.precharge=20ns",
            "dram.row_open=30ns",
            "dram.activate_interval=4ns",
            "dram.write_recovery=40ns",
            "dram.turnaround=7ns",
            "dram.refresh=0ns",
        ];
        let mut channel = Channel::new(Resolved::load("a40", &timing).unwrap().config(), 0);
        for (line, &(bank, row, is_write)) in (0..).zip(requests) {
            channel.inbox.deliver(
                Cycle(0),
                0,
                Transfer {
                    line,
                    sectors: Sectors(1),
                    is_write,
                    launch: Default::default(),
                    slice: 0,
                    bank,
                    row,
                },
            );
        }
        let mut done = Vec::new();
        channel.run_until(Cycle(1000), &mut [Stats::default()], |at, transfer| {
            done.push((transfer.line, at.0 - 100))
        });
        done
    }

    #[test]
    fn row_hits_overtake_and_a_conflict_waits_for_ras_rp_and_rcd() {
        assert_eq!(
            completions(&[(0, 1, false), (0, 2, false), (0, 1, false)]),
            [(0, 12), (2, 14), (1, 62)]
        );
    }

    #[test]
    fn banks_open_their_rows_one_rrd_apart() {
        assert_eq!(completions(&[(0, 1, false), (1, 1, false)]), [(0, 12), (1, 16)]);
    }

    #[test]
    fn a_write_turns_the_bus_and_delays_the_precharge() {
        assert_eq!(
            completions(&[(0, 1, false), (0, 1, true), (0, 2, false)]),
            [(0, 12), (1, 21), (2, 93)]
        );
    }
}
