//! Everything static about a kernel, decoded once per pc.

use std::ops::Index;

use crate::{Arch, Instruction, Operand};

/// The position of an instruction in its [`Program`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct InstructionId(pub u32);

impl InstructionId {
    /// The same as an array index.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Where a program's control bits come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ControlOrigin {
    /// The input has them.
    Given,
    /// They were worked out from the registers and the control flow.
    Inferred,
}

/// The instructions of a kernel. It does not depend on the simulated GPU.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Program {
    /// What it was compiled for.
    pub arch: Arch,
    /// Its instructions. A trace gives only those that ran, in the order it first names them.
    pub instructions: Vec<Instruction>,
    /// Where their control bits come from.
    pub control: ControlOrigin,
}

impl Program {
    /// A program whose instructions carry their true control bits.
    pub fn new(arch: Arch, mut instructions: Vec<Instruction>) -> Self {
        if arch < Arch::SM100 {
            let operands = instructions.iter_mut().flat_map(|own| &mut own.operands);
            operands.for_each(Operand::read_ur63_as_zero);
        }
        Self { arch, instructions, control: ControlOrigin::Given }
    }

    /// The named barriers that each of its blocks takes.
    pub fn barriers(&self) -> u32 {
        self.instructions.iter().map(Instruction::barriers_needed).max().unwrap_or(0)
    }

    /// All instructions, by rising pc.
    pub fn ids_by_pc(&self) -> Vec<InstructionId> {
        let mut ids: Vec<_> = (0..self.instructions.len() as u32).map(InstructionId).collect();
        ids.sort_by_key(|&id| self[id].pc);
        ids
    }
}

impl Index<InstructionId> for Program {
    type Output = Instruction;

    fn index(&self, id: InstructionId) -> &Instruction {
        &self.instructions[id.index()]
    }
}
