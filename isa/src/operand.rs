//! Operands, as the disassembler prints them.

use crate::{CounterSet, Register};

/// The parts of a bracketed address: `desc[UR4][R2.64+UR6+0x10]`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Address {
    /// The per-lane register.
    pub base: Option<Register>,
    /// Whether the base is a pair, where a suffix (`.64`, `.U32`) says so.
    pub wide: Option<bool>,
    /// The base is multiplied by two to this power (`.X4` is 2).
    pub shift: u8,
    /// The per-warp register.
    pub uniform: Option<Register>,
    /// The constant part, in bytes.
    pub offset: i64,
    /// The memory descriptor, which does not change the address.
    pub descriptor: Option<Register>,
}

impl Address {
    /// `[register]`.
    pub fn of(register: Register) -> Self {
        let mut address = Self::default();
        address.add(register);
        address
    }

    pub(crate) fn add(&mut self, register: Register) {
        match register.file() {
            crate::RegisterFile::Uniform => self.uniform = Some(register),
            _ => self.base = Some(register),
        }
    }

    /// Whether it uses no regular register, and so is the same in all lanes.
    pub fn is_uniform(&self) -> bool {
        self.base.is_none_or(Register::is_constant)
    }
}

/// What an operand names.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum OperandKind {
    /// A register or predicate; the first one, if the operand is wide.
    Register(Register),
    /// An integer immediate, or a branch target.
    Integer(i64),
    /// A floating-point immediate.
    Float(f64),
    /// `c[bank][address]`.
    Constant {
        /// The constant bank.
        bank: u8,
        /// The place in that bank.
        address: Address,
    },
    /// A memory reference.
    Memory(Address),
    /// `DEPBAR`'s list of counters, such as `{2,1}`.
    Counters(CounterSet),
    /// Anything named: `SR_TID.X`, `B0`, `SB1`, `PR`, a label.
    Name(Box<str>),
    /// An operand that must exist but that the input does not record.
    Unknown,
}

/// One operand with its decorations.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Operand {
    /// What it names.
    pub kind: OperandKind,
    /// `-x`.
    pub negated: bool,
    /// `~x`, or `!x` on a predicate.
    pub inverted: bool,
    /// `|x|`.
    pub absolute: bool,
    /// Suffixes such as `H0_H0` or `reuse`, without their dots.
    pub suffixes: Vec<Box<str>>,
}

impl Operand {
    /// The register that it names, if it is a plain register or predicate.
    pub fn register(&self) -> Option<Register> {
        match self.kind {
            OperandKind::Register(register) => Some(register),
            _ => None,
        }
    }

    /// Its value, if it is an integer immediate.
    pub fn integer(&self) -> Option<i64> {
        match self.kind {
            OperandKind::Integer(value) => Some(value),
            _ => None,
        }
    }

    /// Its name, if it is a special register, barrier, counter or label.
    pub fn name(&self) -> Option<&str> {
        match &self.kind {
            OperandKind::Name(name) => Some(name),
            _ => None,
        }
    }

    /// Tracers give registers by number, and before Blackwell that of `URZ` is 63.
    pub(crate) fn read_ur63_as_zero(&mut self) {
        let register = match &mut self.kind {
            OperandKind::Register(register)
            | OperandKind::Memory(Address { uniform: Some(register), .. }) => register,
            _ => return,
        };
        if Some(*register) == Register::new(crate::RegisterFile::Uniform, 63) {
            *register = Register::URZ;
        }
    }

    pub(crate) fn is_predicate(&self) -> bool {
        self.register().is_some_and(|register| register.file().holds_predicates())
            || self.name() == Some("PR")
    }

    /// Whether it has this suffix, named without its dot.
    pub fn has_suffix(&self, suffix: &str) -> bool {
        self.suffixes.iter().any(|own| &**own == suffix)
    }
}

impl From<OperandKind> for Operand {
    fn from(kind: OperandKind) -> Self {
        Self { kind, negated: false, inverted: false, absolute: false, suffixes: Vec::new() }
    }
}

impl From<Register> for Operand {
    fn from(register: Register) -> Self {
        OperandKind::Register(register).into()
    }
}
