//! What happens later within an SM. An event is seen by Issue in the cycle in which it is due.

use cyclewarp_configs::Cycles;
use cyclewarp_isa::InstructionId;

use super::Sm;
use super::async_copy::Group;
use super::l1_instruction::Destination;
use super::wgmma::GroupId;
use crate::{Counter, Cycle, Probe, WarpId};

/// An instruction that has issued and not finished.
#[derive(Clone, Copy, Debug)]
pub(super) struct InFlight {
    pub(super) warp: WarpId,
    pub(super) instruction: InstructionId,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Event {
    SourcesRead(InFlight),
    /// Its result wants the link to its sub-core for this long. That frees its entry of the
    /// pending request table, if it has one.
    Returning(InFlight, Cycles, Option<u16>),
    /// Its result wanted a write port in the cycle before.
    Writing(InFlight),
    Finished(InFlight),
    /// An `LDGSTS`, or the instruction that closes its group, is through.
    CopyFinished(InFlight, Group),
    /// What held a warp is over.
    Released(WarpId),
    /// This errand has passed the memory unit.
    Errand(u32),
    /// The oldest store that waits in L1 has waited long enough; another has joined such a one.
    SendHeldStore,
    StoreMerged(WarpId),
    StartProduct,
    ProductFinished(GroupId),
    RunTma,
    BulkCopyFinished(u16),
    /// A line from the L1 instruction and constant cache.
    Fill(Destination),
}

impl<P: Probe> Sm<'_, P> {
    #[inline]
    pub(super) fn take_event(&mut self, now: Cycle, event: Event) {
        let Self { sub_cores, memory_unit, shared, .. } = self;
        let index = |warp: WarpId| usize::from(warp.sub_core);
        match event {
            Event::SourcesRead(op) => sub_cores[index(op.warp)].sources_read(now, op, shared),
            Event::Returning(op, on_link, entry) => {
                if let Some(entry) = entry {
                    memory_unit.release(now, entry, shared);
                }
                let arrival = sub_cores[index(op.warp)].results.cross_link(now, on_link);
                shared.events.schedule(now, arrival, Event::Writing(op));
            }
            Event::Writing(op) => {
                let sub_core = &mut sub_cores[index(op.warp)];
                if sub_core.results.try_write(now, shared.plan.op(op.instruction)) {
                    sub_core.finished(now, op, shared);
                } else {
                    shared.stats.count(Counter::WritePortConflictCycles);
                    shared.events.schedule(now, now.next(), event);
                }
            }
            Event::Finished(op) => sub_cores[index(op.warp)].finished(now, op, shared),
            Event::CopyFinished(op, group) => {
                sub_cores[index(op.warp)].copy_finished(now, op, group, shared)
            }
            Event::Released(warp) => sub_cores[index(warp)].release(now, warp.index),
            Event::Errand(key) => self.run_errand(now, key),
            Event::SendHeldStore => memory_unit.send_held_store(now, shared),
            Event::StoreMerged(warp) => sub_cores[index(warp)].store_done(now, warp.index),
            Event::StartProduct => shared.start_product(now),
            Event::ProductFinished(group) => self.finish_product(now, group),
            Event::RunTma => shared.run_tma(now),
            Event::BulkCopyFinished(copy) => shared.finish_copy(now, copy),
            Event::Fill(Destination::Instructions { sub_core, line, prefetch }) => {
                sub_cores[usize::from(sub_core)].fill_instructions(now, line, prefetch);
            }
            Event::Fill(Destination::FixedConstants { sub_core, line }) => {
                sub_cores[usize::from(sub_core)].fill_constants(now, line);
            }
            Event::Fill(Destination::VariableConstants { line }) => {
                memory_unit.fill_constants(now, line, shared)
            }
        }
    }
}
