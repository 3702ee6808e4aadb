//! The shapes and types of warpgroup matrix instructions.

use crate::{Instruction, MmaType, Opcode, Operand, RegisterFile};

/// What one `HGMMA`, `QGMMA`, `IGMMA` or `BGMMA` computes, for all four warps together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct WarpgroupMma {
    /// The input type.
    pub input: MmaType,
    /// The columns of B and of the result.
    pub n: u32,
    /// The depth of the product. Half of it is skipped if A is sparse.
    pub k: u32,
    /// Whether A is sparse.
    pub is_sparse: bool,
    /// Whether A is in registers, and not in shared memory as B is.
    pub has_a_in_registers: bool,
    /// Whether it closes a commit group.
    pub commits: bool,
}

impl WarpgroupMma {
    /// The rows of A and of the result; each warp has a quarter.
    pub const M: u32 = 64;
    /// The warps of a warpgroup.
    pub const WARPS: u32 = 4;
    /// A dense operand is this deep, whatever its type.
    pub const K_BYTES: u32 = 32;

    /// The multiply-adds that it performs.
    pub fn multiply_adds(self) -> u32 {
        (Self::M * self.n * self.k) >> u32::from(self.is_sparse)
    }

    /// The bytes of A and of B that it reads from shared memory.
    pub fn shared_bytes(self) -> [u32; 2] {
        let a = if self.has_a_in_registers { 0 } else { Self::M * Self::K_BYTES };
        [a, (self.n * Self::K_BYTES) << u32::from(self.is_sparse)]
    }
}

impl Instruction {
    /// What it computes, if it is a warpgroup matrix instruction with a known shape.
    pub fn warpgroup_mma(&self) -> Option<WarpgroupMma> {
        let input = match self.opcode {
            Opcode::HGMMA if self.has("TF32") => MmaType::Tf32,
            Opcode::HGMMA if self.has("F32") => MmaType::F16ToF32,
            Opcode::HGMMA => MmaType::F16,
            Opcode::QGMMA => MmaType::Fp8,
            Opcode::IGMMA => MmaType::Int8,
            Opcode::BGMMA => MmaType::Binary,
            _ => return None,
        };
        let (n, k) = self.modifiers().find_map(|own| own.strip_prefix("64x")?.split_once('x'))?;
        let size =
            |text: &str| text.parse().ok().filter(|size| (8..=256).contains(size) && size % 8 == 0);
        let regular =
            |own: &&Operand| own.register().is_some_and(|own| own.file() == RegisterFile::Regular);
        let is_sparse = self.has("SP");
        Some(WarpgroupMma {
            input,
            n: size(n)?,
            k: size(k)?,
            is_sparse,
            // D and C are always registers, and so is the metadata of a sparse A.
            has_a_in_registers: self.operands.iter().filter(regular).count()
                > 2 + usize::from(is_sparse),
            commits: self.operands.iter().any(|own| own.name() == Some("gsb0")),
        })
    }
}
