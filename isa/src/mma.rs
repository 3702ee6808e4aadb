//! The shapes and types of warp-level matrix instructions.

use crate::{Instruction, Opcode};

/// The input type of a matrix instruction, which decides the tensor core's rate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MmaType {
    /// Half precision, accumulated in half precision.
    F16,
    /// Half precision or bfloat16, accumulated in single precision.
    F16ToF32,
    /// TensorFloat-32.
    Tf32,
    /// Double precision.
    F64,
    /// Floats of up to eight bits, accumulated in half precision, or in single precision by a `wgmma`
    /// or with block scales.
    Fp8,
    /// Floats of up to eight bits, accumulated in single precision.
    Fp8ToF32,
    /// Four-bit floats with block scales.
    Fp4,
    /// Eight-bit integers.
    Int8,
    /// Four-bit integers.
    Int4,
    /// Single bits.
    Binary,
}

/// What one matrix instruction computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mma {
    /// The input type.
    pub input: MmaType,
    /// Multiply-adds that it performs for the warp; a sparse one skips half.
    pub multiply_adds: u32,
    /// Registers per lane of A, of B, and of each of C and D.
    pub registers: [u8; 3],
}

impl Mma {
    /// Its multiply-adds, weighted by the size of their inputs: one of 16 bits counts once.
    pub fn multiply_adds_as_halves(self) -> u32 {
        let bits = match self.input {
            MmaType::Binary => 1,
            MmaType::Fp4 | MmaType::Int4 => 4,
            MmaType::Fp8 | MmaType::Fp8ToF32 | MmaType::Int8 => 8,
            MmaType::F16 | MmaType::F16ToF32 => 16,
            MmaType::Tf32 => 32,
            MmaType::F64 => 64,
        };
        self.multiply_adds * bits / 16
    }
}

/// `16816` is m16 n8 k16. All shapes have n = 8.
fn shape(modifier: &str) -> Option<(u32, u32)> {
    let (m, k) = match modifier.strip_prefix("168") {
        Some(k) => (16, k),
        None => (8, modifier.strip_prefix("88")?),
    };
    Some((m, k.parse().ok().filter(|k| (4..=256).contains(k))?))
}

impl Instruction {
    /// What it computes, if it is a matrix instruction with a known shape.
    pub fn mma(&self) -> Option<Mma> {
        let (input, input_bits, sum_bits) = match self.opcode {
            Opcode::HMMA if self.has("TF32") => (MmaType::Tf32, 32, 32),
            Opcode::HMMA if self.has("F32") => (MmaType::F16ToF32, 16, 32),
            Opcode::HMMA => (MmaType::F16, 16, 16),
            Opcode::DMMA => (MmaType::F64, 64, 64),
            Opcode::OMMA => (MmaType::Fp4, 4, 32),
            Opcode::QMMA if self.has("SF") => (MmaType::Fp8, 8, 32),
            Opcode::QMMA if self.has("F32") => (MmaType::Fp8ToF32, 8, 32),
            Opcode::QMMA => (MmaType::Fp8, 8, 16),
            Opcode::IMMA if self.has_any(&["S4", "U4"]) => (MmaType::Int4, 4, 32),
            Opcode::IMMA => (MmaType::Int8, 8, 32),
            Opcode::BMMA => (MmaType::Binary, 1, 32),
            _ => return None,
        };
        // Hopper spells the shapes of DMMA as `16x8x4`.
        let (m, k) = self.modifiers().find_map(|modifier| shape(&modifier.replace('x', "")))?;
        if self.modifiers().any(|modifier| modifier.starts_with("STEP")) {
            // Volta runs four m8n8k4 products at once, in steps that each fill a register pair.
            let steps = sum_bits / 8;
            return Some(Mma { input, multiply_adds: 4 * m * 8 * k / steps, registers: [2; 3] });
        }
        let dense_k = if self.has("SP") { k / 2 } else { k };
        let bits = [m * dense_k * input_bits, 8 * k * input_bits, m * 8 * sum_bits];
        let registers = bits.map(|bits| bits.div_ceil(32 * 32).min(16) as u8);
        Some(Mma { input, multiply_adds: m * 8 * dense_k, registers })
    }
}
