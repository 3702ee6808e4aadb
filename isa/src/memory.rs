//! What a memory instruction does, from its opcode and modifiers.

use crate::{Instruction, OpClass, Opcode, OperandKind};

/// An address space.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    /// Device memory.
    Global,
    /// The block's shared memory.
    Shared,
    /// The thread's own stack.
    Local,
    /// A constant bank.
    Constant,
    /// Global, shared or local, depending on the address.
    Generic,
}

/// What is done at the address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AccessKind {
    /// A read into registers.
    Load,
    /// A write.
    Store,
    /// A read-modify-write that returns the old value.
    Atomic,
    /// A read-modify-write that returns nothing.
    Reduction,
    /// `LDGSTS`: a read of global memory into shared memory.
    AsyncCopy,
    /// A read that only brings its data into a cache.
    Prefetch,
}

/// What an atomic computes with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Arithmetic {
    /// Integers or bits.
    #[default]
    Integer,
    /// Single or half precision.
    Float,
    /// Double precision.
    Double,
    /// `ATOMS.POPC.INC`, which counts the lanes on each address at once.
    Count,
}

/// The static part of a memory access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryAccess {
    /// Where it goes.
    pub space: Space,
    /// What it does.
    pub kind: AccessKind,
    /// For an atomic or a reduction.
    pub arithmetic: Option<Arithmetic>,
    /// Bytes at each lane's address.
    pub bytes: u8,
    /// Registers of data per lane. Eight are two operands of four.
    pub registers: u8,
    /// For `LDSM` and `STSM`: how many 8x8 matrices. Eight lanes give the rows of each.
    pub matrices: Option<u8>,
    /// It goes to L2 without looking in L1.
    pub bypasses_l1: bool,
    /// Its address uses no regular register.
    pub uniform_address: bool,
}

/// The static part of a texture or surface access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TextureUse {
    /// A load or a store.
    pub kind: AccessKind,
    /// Those of a surface access in each lane. The size of a texel is not in the code, and counts as one.
    pub bytes: u8,
}

impl Instruction {
    /// What it does to memory, if it is a texture or surface instruction that reads or writes texels.
    pub fn texture_use(&self) -> Option<TextureUse> {
        use Opcode::{SUATOM, SULD, SUQUERY, SURED, SUST, TXQ};
        let (kind, bytes) = match self.opcode {
            TXQ | SUQUERY => return None,
            SULD | SUATOM => (AccessKind::Load, self.element_bytes()),
            SUST | SURED => (AccessKind::Store, self.element_bytes()),
            _ => (AccessKind::Load, 1),
        };
        (self.class() == OpClass::Texture).then_some(TextureUse { kind, bytes })
    }

    /// What it does to memory, if it is a load, store, atomic or prefetch.
    pub fn memory(&self) -> Option<MemoryAccess> {
        use AccessKind::{AsyncCopy, Atomic, Load, Reduction, Store};
        let (space, kind) = match self.opcode {
            Opcode::LD => (Space::Generic, Load),
            Opcode::ST => (Space::Generic, Store),
            Opcode::ATOM => (Space::Generic, Atomic),
            Opcode::LDG | Opcode::LDGMC => (Space::Global, Load),
            Opcode::STG => (Space::Global, Store),
            Opcode::ATOMG => (Space::Global, Atomic),
            Opcode::RED | Opcode::REDG => (Space::Global, Reduction),
            Opcode::LDGSTS => (Space::Global, AsyncCopy),
            Opcode::LDS | Opcode::LDSM => (Space::Shared, Load),
            Opcode::STS | Opcode::STSM => (Space::Shared, Store),
            Opcode::ATOMS => (Space::Shared, Atomic),
            Opcode::LDL => (Space::Local, Load),
            Opcode::STL => (Space::Local, Store),
            Opcode::CCTL if self.has("E") && self.has_any(&["PF1", "PF2"]) => {
                (Space::Global, AccessKind::Prefetch)
            }
            Opcode::LDC => (Space::Constant, Load),
            _ => return None,
        };
        let matrices = matches!(self.opcode, Opcode::LDSM | Opcode::STSM)
            .then(|| [("4", 4), ("2", 2)].iter().find(|(m, _)| self.has(m)).map_or(1, |&(_, n)| n));
        let bytes = if matrices.is_some() { 16 } else { self.element_bytes() };
        // `multimem.ld_reduce` reads every GPU's copy, of which the model has one.
        let beyond_the_sm =
            self.has("STRONG") && self.has_any(&["GPU", "SYS"]) || self.opcode == Opcode::LDGMC;
        Some(MemoryAccess {
            space,
            kind,
            arithmetic: matches!(kind, Atomic | Reduction).then(|| self.arithmetic()),
            bytes,
            registers: matrices.unwrap_or(bytes.div_ceil(4)),
            matrices,
            bypasses_l1: matches!(kind, Atomic | Reduction)
                || beyond_the_sm
                || self.has_any(&["BYPASS", "CG", "CV", "PF2"]),
            uniform_address: self.operands.iter().all(|operand| match operand.kind {
                OperandKind::Memory(address) | OperandKind::Constant { address, .. } => {
                    address.is_uniform()
                }
                _ => true,
            }),
        })
    }

    fn arithmetic(&self) -> Arithmetic {
        let is_float =
            |name: &str| ["F16", "BF16", "F32"].iter().any(|kind| name.starts_with(kind));
        match () {
            () if self.has("F64") => Arithmetic::Double,
            () if self.has("POPC") => Arithmetic::Count,
            () if self.modifiers().any(is_float) => Arithmetic::Float,
            () => Arithmetic::Integer,
        }
    }

    pub(crate) fn element_bytes(&self) -> u8 {
        let size = self.modifiers().find_map(|modifier| match modifier {
            "U8" | "S8" | "8" => Some(1),
            "U16" | "S16" | "16" => Some(2),
            "64" | "U64" | "S64" | "F64" | "F32x2" | "F16x4" | "BF16x4" => Some(8),
            "128" | "F32x4" | "F16x8" | "BF16x8" => Some(16),
            "256" => Some(32),
            _ => None,
        });
        size.unwrap_or(4)
    }
}
