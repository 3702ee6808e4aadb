//! Which registers an instruction reads and writes.
//!
//! Listings and traces name only the first register of a wide operand; the rest follows from
//! the opcode and its modifiers.

use smallvec::SmallVec;

use crate::opcode::Outputs;
use crate::{Instruction, OpClass, Opcode, Operand, OperandKind, Register, RegisterFile, Space};

/// The consecutive registers of one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RegisterRange {
    /// The one that is named.
    pub first: Register,
    /// How many there are.
    pub count: u8,
    /// The source position, from 0 for A. None for destinations and predicates.
    pub slot: Option<u8>,
}

impl RegisterRange {
    /// Its registers.
    pub fn registers(self) -> impl Iterator<Item = Register> {
        let number = move |n| self.first.number().checked_add(n);
        (0..self.count)
            .map_while(move |n| Register::new(self.first.file(), number(n)?))
            .take_while(|register| !register.is_constant())
    }
}

/// The registers that an instruction depends on. `RZ` and its kin are left out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct RegisterUse {
    /// The predicate that guards it.
    pub guard: Option<Register>,
    /// Its sources, addresses included.
    pub sources: SmallVec<[RegisterRange; 4]>,
    /// Its destinations.
    pub destinations: SmallVec<[RegisterRange; 2]>,
}

impl RegisterUse {
    /// Every register read, the guard included.
    pub fn reads(&self) -> impl Iterator<Item = Register> {
        self.sources.iter().flat_map(|range| range.registers()).chain(self.guard)
    }

    /// Every register written.
    pub fn writes(&self) -> impl Iterator<Item = Register> {
        self.destinations.iter().flat_map(|range| range.registers())
    }
}

impl Instruction {
    /// The registers that it reads and writes.
    pub fn register_use(&self) -> RegisterUse {
        let guard = self.guard.as_ref().and_then(Operand::register).filter(|p| !p.is_constant());
        let mut used = RegisterUse { guard, ..RegisterUse::default() };
        // The tensor cores get at a warpgroup's registers later, and its own fences order that.
        if self.class() == OpClass::WarpgroupTensor {
            return used;
        }
        for operand in &self.operands[..self.output_count()] {
            used.destinations.extend(self.ranges(operand, None));
        }
        for (operand, slot) in self.sources() {
            used.sources.extend(self.ranges(operand, slot));
        }
        used
    }

    /// The source operands, each with its slot. Predicates have none.
    pub(crate) fn sources(&self) -> impl Iterator<Item = (&Operand, Option<u8>)> {
        // Opcodes with a single source take it in slot B.
        let unary = matches!(self.opcode, Opcode::MOV | Opcode::IABS | Opcode::I2FP);
        let unary = unary || self.has("UNPACK_B");
        // Adds are multiply-adds without a B, as the reuse bits of compiled code show.
        let skips_b = matches!(self.opcode, Opcode::FADD | Opcode::DADD);
        let mut slots = (u8::from(unary)..u8::MAX).filter(move |&slot| !(skips_b && slot == 1));
        self.operands[self.output_count()..]
            .iter()
            .map(move |operand| (operand, if operand.is_predicate() { None } else { slots.next() }))
    }

    fn output_count(&self) -> usize {
        let predicates_from =
            |first| self.operands.iter().skip(first).take_while(|o| o.is_predicate()).count();
        match self.opcode.outputs() {
            Outputs::Nothing => 0,
            // A test has only a predicate, and an invalidation no result at all.
            _ if self.opcode == Opcode::SYNCS => {
                usize::from(!self.has("CCTL")).min(self.operands.len())
            }
            // A listing names a texture's shape, and two registers for its results.
            _ if self.texture_use().is_some_and(|own| own.bytes == 1 && !self.has("D"))
                && self.operands.iter().skip(2).any(|operand| operand.name().is_some()) =>
            {
                2
            }
            _ if self.opcode == Opcode::LDG && self.has("256") => 2.min(self.operands.len()),
            // On Blackwell, a compare-and-store gives only a predicate.
            _ if self.opcode == Opcode::ATOMS && predicates_from(0) == 1 && self.has("CAST") => 1,
            Outputs::Predicates => predicates_from(0).min(2),
            Outputs::AllButLast => self.operands.len().saturating_sub(1),
            Outputs::Register => {
                let through_register = predicates_from(0) + 1;
                (through_register + predicates_from(through_register)).min(self.operands.len())
            }
        }
    }

    fn ranges(&self, operand: &Operand, slot: Option<u8>) -> impl Iterator<Item = RegisterRange> {
        let named = match operand.kind {
            OperandKind::Register(first) if operand.is_predicate() || operand.has_suffix("F32") => {
                [Some((first, 1)), None]
            }
            OperandKind::Register(first) => [Some((first, self.width(slot))), None],
            OperandKind::Memory(address) | OperandKind::Constant { address, .. } => {
                let extended = self.has_64_bit_address(slot);
                let width = |wide| if wide { 2 } else { 1 };
                [
                    address.base.map(|base| (base, width(address.wide.unwrap_or(extended)))),
                    address.uniform.map(|uniform| (uniform, width(extended))),
                ]
            }
            // `PR` is all seven predicates.
            _ if operand.is_predicate() => {
                [Register::new(RegisterFile::Predicate, 0).map(|first| (first, 7)), None]
            }
            _ => [None, None],
        };
        let named = named.into_iter().flatten().filter(|(first, _)| !first.is_constant());
        named.map(move |(first, count)| RegisterRange { first, count, slot })
    }

    fn has_64_bit_address(&self, slot: Option<u8>) -> bool {
        let shared_side_of_copy = self.opcode == Opcode::LDGSTS && slot == Some(0);
        let space = self.memory().map(|access| access.space);
        self.has("E") && !shared_side_of_copy && space != Some(Space::Shared)
    }

    /// Registers in the source at `slot`, or in the destination for None.
    fn width(&self, slot: Option<u8>) -> u8 {
        if let Some(access) = self.memory() {
            return access.registers.min(4);
        }
        if let Some(mma) = self.mma() {
            return mma.registers.get(usize::from(slot.unwrap_or(2))).copied().unwrap_or(1);
        }
        let is_destination = slot.is_none();
        let wide_integer = self.has_any(&["S64", "U64"]);
        let pair = match self.opcode.regular_twin() {
            Opcode::LDC => return self.element_bytes().div_ceil(4),
            Opcode::IMAD => match slot {
                None => self.has("WIDE"),
                Some(slot) => slot == 2 && self.has_any(&["WIDE", "HI"]),
            },
            Opcode::I2F if !is_destination => wide_integer,
            Opcode::F2I if is_destination => wide_integer,
            Opcode::I2F | Opcode::F2I | Opcode::FRND => self.has("F64"),
            Opcode::F2F => {
                // The destination's type comes first.
                let mut types =
                    self.modifiers().filter(|m| ["F16", "BF16", "F32", "F64"].contains(m));
                (if is_destination { types.next() } else { types.last() }) == Some("F64")
            }
            Opcode::SYNCS => is_destination || self.has("EXCH"),
            Opcode::CS2R => !self.has("32"),
            Opcode::RET | Opcode::BRX | Opcode::JMX | Opcode::CALL | Opcode::LEPC => true,
            _ => self.class() == OpClass::Fp64 || self.works_on_pairs(),
        };
        if pair { 2 } else { 1 }
    }

    /// Whether it is an add, move, select or compare of 64 bits, or arithmetic on two singles.
    pub fn works_on_pairs(&self) -> bool {
        use Opcode::*;
        match self.opcode.regular_twin() {
            IADD | IADD3 | MOV | SEL => self.has("64"),
            ISETP | IMNMX => self.has_any(&["S64", "U64"]),
            FADD2 | FMUL2 | FFMA2 => true,
            _ => false,
        }
    }
}
