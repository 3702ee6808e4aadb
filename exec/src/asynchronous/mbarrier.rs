//! `SYNCS`, `ARRIVES` and the stores that deliver bytes. An mbarrier lives in its word of shared memory.

use cyclewarp_isa::{AsyncOp, Mbarrier, MbarrierChange, SharedAddress};

use super::{Done, Turn};
use crate::op::{AsyncStore, BarrierAccess, Pointer};
use crate::registers::{Registers, Row, Slot, join, lanes_of, split};
use crate::surroundings::Surroundings;

fn address(pointer: &Pointer, registers: &Registers<'_>, lane: usize) -> SharedAddress {
    let (base, uniform) =
        (registers.get(pointer.base[0])[lane], registers.get(pointer.uniform[0])[0]);
    SharedAddress((base << pointer.shift).wrapping_add(uniform).wrapping_add(pointer.offset as u32))
}

impl Surroundings<'_> {
    fn barrier_word(&mut self, barrier: SharedAddress) -> Result<&mut [u8; 8], String> {
        Ok(self.shared_at(barrier, 8, 8)?.first_chunk_mut().expect("it has eight bytes"))
    }

    pub(crate) fn mbarrier(&mut self, barrier: SharedAddress) -> Result<Mbarrier, String> {
        Ok(Mbarrier::from_word(u64::from_le_bytes(*self.barrier_word(barrier)?)))
    }

    fn set_mbarrier(&mut self, barrier: SharedAddress, state: Mbarrier) -> Done {
        if self.is_announcing {
            return Ok(());
        }
        *self.barrier_word(barrier)? = state.word().to_le_bytes();
        self.has_signalled = true;
        Ok(())
    }

    pub(super) fn change_mbarrier(
        &mut self,
        barrier: SharedAddress,
        change: MbarrierChange,
    ) -> Done {
        let mut state = self.mbarrier(barrier)?;
        state.apply(change);
        self.set_mbarrier(barrier, state)
    }

    fn carry_out(&mut self, op: &AsyncOp) -> Done {
        match *op {
            AsyncOp::Init { barrier, arrivals, is_odd } => {
                self.set_mbarrier(barrier, Mbarrier::in_phase(arrivals, is_odd))
            }
            AsyncOp::Change { barrier, change } => self.change_mbarrier(barrier, change),
            _ => Ok(()),
        }
    }
}

impl BarrierAccess {
    fn of_lane(&self, registers: &Registers<'_>, rank: u8, lane: usize) -> (SharedAddress, u64) {
        let barrier = address(&self.pointer, registers, lane);
        let barrier = if self.may_be_remote { barrier } else { barrier.in_block(rank) };
        let [low, high] = self.operand.map(|slot| registers.get(slot)[lane]);
        (barrier, join(low, high))
    }

    fn ops(
        &self,
        registers: &Registers<'_>,
        lanes: u32,
        rank: u8,
    ) -> impl Iterator<Item = AsyncOp> + use<> {
        self.rule
            .of_lanes(lanes_of(lanes).map(|lane| self.of_lane(registers, rank, lane)))
            .into_iter()
    }

    /// For a test: a barrier and a phase that is not over.
    pub(crate) fn open_phase(
        &self,
        lanes: u32,
        registers: &Registers<'_>,
        around: &mut Surroundings<'_>,
    ) -> Result<Option<(SharedAddress, bool)>, String> {
        for op in self.ops(registers, if self.is_test { lanes } else { 0 }, around.rank) {
            if let AsyncOp::Wait { barrier, is_odd } = op
                && !around.mbarrier(barrier)?.has_completed(is_odd)
            {
                return Ok(Some((barrier, is_odd)));
            }
        }
        Ok(None)
    }

    /// A test that fails is not recorded as a wait.
    pub(crate) fn execute(
        &self,
        Turn { lanes, registers, around, mut chunk, .. }: Turn<'_, '_, '_>,
    ) -> Done {
        let mut results = [Row::default(); 2];
        let is_held_by_model = self.waits && around.now.is_some();
        if self.result[0] != Slot::SINK {
            for lane in lanes_of(lanes) {
                let (barrier, operand) = self.of_lane(registers, around.rank, lane);
                let state = around.mbarrier(barrier)?;
                let result = if self.is_test {
                    (is_held_by_model || state.has_completed(operand >> 31 == 1)).into()
                } else {
                    state.word()
                };
                [results[0][lane], results[1][lane]] = split(result);
            }
        }
        let recorded = if self.is_test { results[0].ballot() } else { lanes };
        for op in self.ops(registers, recorded, around.rank) {
            around.carry_out(&op)?;
            chunk.iter_mut().for_each(|chunk| chunk.push_async(op.clone()));
        }
        if !around.is_announcing {
            self.result.iter().zip(&results).for_each(|(&to, row)| registers.set(to, row, lanes));
        }
        Ok(())
    }
}

impl AsyncStore {
    pub(crate) fn execute(&self, turn: Turn<'_, '_, '_>) -> Done {
        let Turn { lanes, moves_data, registers, around, mut chunk } = turn;
        let bytes = 4 * self.words as u32;
        for lane in lanes_of(lanes) {
            let to = around.shared_at(address(&self.pointer, registers, lane), bytes, bytes)?;
            let data = self.data.map(|slot| registers.get(slot)[lane].to_le_bytes());
            let from = &data.as_flattened()[..to.len()];
            match self.reduce {
                _ if !moves_data => {}
                Some((reduce, element)) => reduce.apply(element, to, from),
                None => to.copy_from_slice(from),
            }
        }
        let barriers = lanes_of(lanes)
            .map(|lane| (SharedAddress(registers.get(self.pointer.base[1])[lane]), 0));
        for op in self.rule.of_lanes(barriers) {
            around.carry_out(&op)?;
            chunk.iter_mut().for_each(|chunk| chunk.push_async(op.clone()));
        }
        Ok(())
    }
}
