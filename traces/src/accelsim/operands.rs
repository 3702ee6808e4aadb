//! Rebuilds an instruction from the little that a trace line says about it.
//!
//! A line names regular registers only (uniform ones from NVBit 1.8 on), and calls operand 0
//! the destination only if it is a register.

use cyclewarp_isa::{Address, Instruction, OpClass, Opcode, Operand, OperandKind, Pc, Register};

use super::barriers;
use super::line::Head;
use crate::spelling::unseen;

/// None if the opcode is unknown.
pub(super) fn instruction(
    pc: Pc,
    head: &Head,
    immediates: &[i64],
    has_values: bool,
) -> Option<Instruction> {
    let mut instruction = Instruction::new(pc, &head.form, &head.form)?;
    if instruction.opcode == Opcode::BAR {
        instruction.operands = barriers::operands(head, immediates, has_values);
        return Some(instruction);
    }
    let mut registers = head.destinations.iter().chain(&head.sources).copied();
    let mut operands = outputs(&instruction, head, &mut registers);

    let addresses = match instruction.opcode {
        Opcode::LDGSTS => 2,
        _ => usize::from(instruction.memory().is_some()),
    };
    let address = |base| Operand::from(OperandKind::Memory(Address::of(base)));
    operands.extend(registers.by_ref().take(addresses).map(address));
    let first_source = operands.len();
    operands.extend(registers.map(Operand::from));

    let immediate = immediates.first().copied().unwrap_or(0);
    match instruction.opcode {
        // With an immediate multiplier, the second register is the addend, which can be a pair.
        Opcode::IMAD if immediate != 0 && head.sources.len() == 2 => {
            operands.insert(first_source + 1, OperandKind::Integer(immediate).into());
        }
        Opcode::DEPBAR | Opcode::WARPGROUP | Opcode::USETMAXREG => {
            operands.push(OperandKind::Integer(immediate).into());
        }
        _ if head.commits => operands.push(OperandKind::Name("gsb0".into()).into()),
        _ => {}
    }
    instruction.operands = operands;
    Some(instruction)
}

fn outputs(
    instruction: &Instruction,
    head: &Head,
    registers: &mut impl Iterator<Item = Register>,
) -> Vec<Operand> {
    let opcode = instruction.opcode;
    let unseen_predicate = Operand::from(Register::PT);
    let mut next = || registers.next().map_or_else(unseen, Operand::from);
    match head.destinations.len() {
        _ if opcode.writes_nothing() => Vec::new(),
        _ if opcode.writes_predicates() => vec![unseen_predicate; 2],
        1.. if opcode == Opcode::LDG && instruction.has("256") => vec![next(), next()],
        0 if opcode == Opcode::ATOMS && instruction.has("CAST") => vec![unseen_predicate],
        1.. if opcode.writes_register() => vec![next()],
        // A vote writes all operands but its last.
        1.. => vec![next(), unseen_predicate],
        0 if matches!(instruction.class(), OpClass::Uniform | OpClass::ToUniform)
            || !opcode.writes_register()
            || matches!(opcode, Opcode::BMOV | Opcode::RPCMOV | Opcode::SYNCS) =>
        {
            vec![unseen()]
        }
        // Operand 0 is a predicate, as in `SHFL` and `ATOMG`: the destination is listed first among the sources.
        0 => vec![unseen_predicate, next()],
    }
}
