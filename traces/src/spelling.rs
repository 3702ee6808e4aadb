//! Gives an instruction that was put together from a trace line its SASS text.
//!
//! The text parses back to the same instruction, so reports show what was guessed, and a `.cwt`
//! file can keep any instruction as text.

use std::fmt::Write;

use cyclewarp_isa::{Instruction, Operand, OperandKind};

/// An operand that must exist, but that the trace does not record.
pub(crate) fn unseen() -> Operand {
    OperandKind::Name("_".into()).into()
}

/// Rewrites the text from the operands, which must be plain registers, bases, integers or names.
pub(crate) fn respell(instruction: &mut Instruction) {
    let form = instruction.form();
    let mut text = String::with_capacity(48);
    if let Some(guard) = instruction.guard.as_ref().and_then(Operand::register) {
        let _ = write!(text, "@{guard} ");
    }
    text += form;
    for (position, operand) in instruction.operands.iter().enumerate() {
        text += if position == 0 { " " } else { ", " };
        let _ = match &operand.kind {
            OperandKind::Register(register) => write!(text, "{register}"),
            OperandKind::Memory(address) => {
                address.base.or(address.uniform).map_or(Ok(()), |base| write!(text, "[{base}]"))
            }
            OperandKind::Integer(value @ ..0) => write!(text, "-{:#x}", value.unsigned_abs()),
            OperandKind::Integer(value) => write!(text, "{value:#x}"),
            OperandKind::Name(name) => text.write_str(name),
            _ => text.write_str("_"),
        };
    }
    let mut spelt = Instruction::new(instruction.pc, form, &text).expect("it has this opcode");
    spelt.guard = instruction.guard.take();
    spelt.operands = std::mem::take(&mut instruction.operands);
    (spelt.control, spelt.encoding) = (instruction.control, instruction.encoding);
    *instruction = spelt;
}
