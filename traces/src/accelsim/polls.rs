//! Turns a recorded polling loop into one wait, so that the traced run's timing decides nothing.

use cyclewarp_isa::{AsyncOp, OpClass, Opcode, Step};

use super::decoder::Line;

/// No polling loop has more instructions, its back-off included.
const LONGEST_LOOP: usize = 64;

/// A wait, and the steps since. They were a failed poll if the same wait comes next.
pub(super) struct Poll {
    wait: Vec<AsyncOp>,
    pub(super) since: Vec<Step>,
}

impl Poll {
    pub(super) fn starting_with(line: &Line<'_>) -> Option<Self> {
        matches!(line.async_ops, [AsyncOp::Wait { .. }, ..])
            .then(|| Self { wait: line.async_ops.into(), since: Vec::new() })
    }

    /// Takes a line that can be part of the loop.
    pub(super) fn absorbs(&mut self, line: &Line<'_>) -> bool {
        use OpClass::{Alu, Branch, IntMultiply, SystemRegister, ToUniform, Uniform};
        if line.async_ops == self.wait {
            self.since.clear();
            return true;
        }
        let is_idle =
            matches!(line.class, Alu | IntMultiply | Uniform | Branch | SystemRegister | ToUniform)
                || matches!(line.opcode, Opcode::NOP | Opcode::NANOSLEEP)
                || line.step.mask.is_empty();
        let absorbs = is_idle && self.since.len() < LONGEST_LOOP;
        self.since.extend(absorbs.then_some(line.step));
        absorbs
    }
}
