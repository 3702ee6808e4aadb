//! A shuffle, vote, match or reduction whose lanes are at different pcs. From sm_90 on, each path has
//! its own copy of the instruction after `WARPSYNC.COLLECTIVE`, with its own registers.

use cyclewarp_isa::{Chunk, Instruction, InstructionId, LaneMask, Opcode, Step};

use super::Warp;
use crate::plan::Plan;
use crate::registers::{ALL_LANES, Row, Slot};

impl Warp {
    /// Executes the next instruction of the paths that have just met, and moves them past it.
    #[cold]
    pub(super) fn exchange_across_paths(
        &mut self,
        plan: &Plan,
        mut chunk: Option<&mut Chunk>,
    ) -> Result<(), String> {
        let met = std::mem::take(&mut self.paths.met);
        let instruction = |position: u32| &plan.code.program.instructions[position as usize];
        let first = instruction(met[0].0);
        // `__syncwarp` exchanges nothing, and a barrier gathers its lanes itself.
        if plan.code.ops[met[0].0 as usize].is_lanewise {
            return Ok(());
        }
        let words = 1 + usize::from(first.has("U64"));
        let values = |position: u32| {
            plan.code.ops[position as usize].reads.iter().take(words).map(|own| own.0)
        };
        if !met
            .iter()
            .all(|&(at, _)| is_alike(instruction(at), first) && values(at).count() == words)
        {
            return Err(format!(
                "lanes at different pcs meet in `{first}` and in another form of it, which is not implemented"
            ));
        }
        let mut registers = plan.registers(&mut self.rows);
        let mut offered = [Row::default(); 2];
        for &(position, mask) in &met {
            for (row, slot) in offered.iter_mut().zip(values(position)) {
                *row = Row::from_fn(|lane| {
                    if mask >> lane & 1 == 1 { registers.get(slot)[lane] } else { row[lane] }
                });
            }
        }
        let all = met.iter().fold(0, |all, (_, mask)| all | mask);
        for (position, mask) in met {
            let op = &plan.code.ops[position as usize];
            let is_uniform = matches!(first.opcode, Opcode::REDUX | Opcode::CREDUX | Opcode::VOTEU);
            let touched = values(position).chain(op.writes.iter().copied().filter(|_| !is_uniform));
            let kept: Vec<(Slot, Row)> = touched.map(|slot| (slot, *registers.get(slot))).collect();
            values(position).zip(&offered).for_each(|(slot, row)| registers.set(slot, row, all));
            plan.actions(position..position + 1)
                .iter()
                .for_each(|action| action(&mut registers, all));
            kept.iter().for_each(|(slot, row)| registers.set(*slot, row, ALL_LANES & !mask));
            chunk.iter_mut().for_each(|chunk| {
                chunk.push(Step { instruction: InstructionId(position), mask: LaneMask(mask) })
            });
            self.paths.pass_over(mask);
            self.executed += 1;
        }
        Ok(())
    }
}

fn is_alike(a: &Instruction, b: &Instruction) -> bool {
    let inverts = |own: &Instruction| own.operands.iter().any(|operand| operand.inverted);
    a.opcode == b.opcode && a.modifiers().eq(b.modifiers()) && inverts(a) == inverts(b)
}
