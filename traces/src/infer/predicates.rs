//! Guesses the predicates that text traces leave out.
//!
//! A guard needs its compare 13 cycles earlier, which is often the longest wait in a short loop.
//! Each compare is given a predicate, and each use takes the oldest one not yet used: the
//! compiler moves compares early, so they tend to be used in order.

use std::collections::VecDeque;

use cyclewarp_isa::{Instruction, OpClass, Opcode, Program, Register, RegisterFile};

/// `guarded` says which instructions were seen with lanes switched off.
pub(crate) fn guess_predicates(program: &mut Program, guarded: &[bool]) {
    let mut fresh =
        (0..7).cycle().filter_map(|number| Register::new(RegisterFile::Predicate, number));
    let mut unused = VecDeque::new();
    for id in program.ids_by_pc() {
        let instruction = &mut program.instructions[id.index()];
        // A branch that was always taken still has a guard, if a compare came before it.
        let branches = matches!(instruction.opcode, Opcode::BRA | Opcode::EXIT | Opcode::BREAK);
        if guarded[id.index()] || branches {
            instruction.guard = unused.pop_front().map(Into::into);
        }
        if combines_predicate(instruction) {
            instruction.operands.extend(unused.pop_back().map(Into::into));
        } else if matches!(instruction.opcode, Opcode::SEL | Opcode::FSEL) {
            instruction.operands.extend(unused.pop_front().map(Into::into));
        }
        if sets_predicate(instruction) {
            let predicate = fresh.next().expect("the cycle has no end");
            instruction.operands[0] = predicate.into();
            unused.retain(|&older| older != predicate);
            unused.push_back(predicate);
        }
        if branches {
            unused.clear();
        }
    }
}

/// The high half of a 64-bit compare, or a compare that is ORed with an earlier one.
fn combines_predicate(instruction: &Instruction) -> bool {
    instruction.opcode == Opcode::PLOP3
        || instruction.opcode.writes_predicates()
            && (instruction.has("EX") || instruction.has("OR"))
}

fn sets_predicate(instruction: &Instruction) -> bool {
    let first_is_unseen =
        instruction.operands.first().and_then(|o| o.register()) == Some(Register::PT);
    let compares = instruction.opcode.writes_predicates() || instruction.opcode == Opcode::LOP3;
    first_is_unseen && compares && instruction.class() != OpClass::Uniform
}
