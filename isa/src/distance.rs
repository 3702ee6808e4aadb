//! The issue distances that NVIDIA's compiler leaves between instructions.
//!
//! Read from code compiled with CUDA 13.5, and from the latency tables that NVIDIA supplied to
//! Mesa (`nak/sm80_instr_latencies.rs`). They are what stall counts must cover; the simulated
//! GPU's own timing comes from its config.

use crate::{Arch, Instruction, OpClass, Opcode};

/// How a consumer uses a producer's result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dependence {
    /// As a source operand.
    Operand,
    /// As its guard, which is read early in the pipeline.
    Guard,
}

/// All that the distances depend on in one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operation {
    opcode: Opcode,
    class: OpClass,
    /// For a matrix instruction, whether its A operand has fewer than four registers.
    is_small_mma: bool,
}

impl Operation {
    /// Its timing class.
    pub fn class(self) -> OpClass {
        self.class
    }
}

impl Instruction {
    /// What [`IssueDistances`] needs to know of it.
    pub fn operation(&self) -> Operation {
        let is_small_mma = self.mma().is_some_and(|mma| mma.registers[0] < 4);
        Operation { opcode: self.opcode, class: self.class(), is_small_mma }
    }
}

/// The compiler's distances, in cycles, for one architecture.
#[derive(Clone, Copy, Debug)]
pub struct IssueDistances(Arch);

impl IssueDistances {
    /// A dependence counter is raised one cycle after issue, and Issue sees that one cycle later still.
    pub const COUNTER_VISIBLE: u8 = 2;

    /// The distances for code compiled for `arch`.
    pub fn of(arch: Arch) -> Self {
        Self(arch)
    }

    /// Whether stall counts cover its result. If not, a dependence counter does.
    pub fn has_fixed_latency(self, instruction: &Instruction) -> bool {
        use OpClass::{Alu, Branch, Fp16, Fp32, Fp64, IntMultiply, IssueOnly, Tensor, Uniform};
        match instruction.class() {
            Fp64 => self.0 == Arch::SM90,
            Tensor if instruction.opcode == Opcode::DMMA => {
                [Arch::SM80, Arch::SM90].contains(&self.0)
            }
            Tensor if instruction.opcode == Opcode::IMMA => !self.is_sm_10x(),
            Fp32 | IntMultiply | Alu | Fp16 | Uniform | Branch | IssueOnly | Tensor => true,
            OpClass::WarpgroupTensor => true,
            _ => false,
        }
    }

    /// The cycles of execution that these distances allow for a class; for matrix instructions,
    /// those beyond their interval. None if its results always come with a dependence counter.
    pub fn assumed_latency(self, class: OpClass) -> Option<u8> {
        match class {
            OpClass::Fp32 | OpClass::IntMultiply | OpClass::Alu | OpClass::Uniform => Some(4),
            OpClass::Fp16 => Some(5),
            OpClass::Fp64 if self.0 == Arch::SM90 => Some(8),
            OpClass::Fp64 if [Arch::SM70, Arch::SM80].contains(&self.0) => Some(4),
            OpClass::Branch => Some(1),
            OpClass::Tensor => Some(16),
            _ => None,
        }
    }

    /// The stall count that it gets whatever follows.
    pub fn least_stall(self, operation: Operation) -> u8 {
        match operation.opcode {
            Opcode::BSSY | Opcode::BREAK | Opcode::YIELD => 1,
            Opcode::BAR | Opcode::MEMBAR => 6,
            Opcode::DEPBAR => 4,
            _ if operation.class == OpClass::Branch => 5,
            _ => 1,
        }
    }

    /// From `first` to an independent `second` that competes for its unit; 1 if they do not.
    pub fn independent(self, first: Operation, second: Operation) -> u8 {
        use OpClass::{Alu, AsyncCopy, Convert64, Fp16, Fp32, Fp64, IntMultiply, Memory, Shuffle};
        use OpClass::{Special, SystemRegister, Tensor, Uniform};
        let one_fma_pipe = self.0 <= Arch::SM80;
        let fast_fp16 = [Arch::SM80, Arch::SM90].contains(&self.0) || self.is_sm_10x();
        match (first.class, second.class) {
            (Alu, Alu) if self.is_light(first) || self.is_light(second) => 1,
            (Uniform, Uniform) if self.0 >= Arch::SM120 => 1,
            (Fp32 | IntMultiply, Fp32 | IntMultiply) if one_fma_pipe => 2,
            (Fp16, Fp16) if !fast_fp16 => 2,
            (Fp64, Fp64) if self.0 == Arch::SM90 => 2,
            (IntMultiply, IntMultiply) | (Alu, Alu) | (Uniform, Uniform) => 2,
            (Special | Convert64, Special | Convert64) => 8,
            (Tensor, Tensor) => self.tensor(first).0,
            _ if second.opcode == Opcode::LDGDEPBAR => 1,
            (Fp64, Fp64)
            | (
                Memory | AsyncCopy | Shuffle | SystemRegister,
                Memory | AsyncCopy | Shuffle | SystemRegister,
            ) => 4,
            _ => 1,
        }
    }

    /// From a fixed-latency producer to a consumer of its result.
    pub fn dependent(self, producer: Operation, consumer: Operation, how: Dependence) -> u8 {
        use OpClass::{Branch, Fp32, Fp64, IntMultiply, Tensor, Uniform};
        if self.0 < Arch::SM70 && how == Dependence::Operand {
            return 6;
        }
        let writes_predicate = producer.opcode.writes_predicates();
        match (producer.class, consumer.class) {
            _ if how == Dependence::Guard => 13,
            (_, Branch) if writes_predicate => 13,
            (Tensor, _) => self.tensor(producer).1,
            (Fp64, Fp64) => 8,
            (Fp64, _) => 10,
            (Uniform, Uniform) => 4,
            (Uniform, _) if producer.opcode == Opcode::ULDC => 2,
            (Uniform, _) => 6,
            (_, Tensor) => 7,
            (_, Fp64) => 6,
            (Fp32 | IntMultiply, Fp32 | IntMultiply) => 4,
            (from, to) if from == to && !self.is_light(producer) => 4,
            // One more to cross units, or to reach a variable-latency unit, which gets no forwarding.
            _ => 5,
        }
    }

    fn is_sm_10x(self) -> bool {
        (Arch::SM100..Arch::SM120).contains(&self.0)
    }

    /// Whether it runs on sm_120's second ALU pipe.
    fn is_light(self, operation: Operation) -> bool {
        self.0 >= Arch::SM120 && operation.opcode.is_light_alu()
    }

    /// The independent and the dependent distance of a matrix instruction.
    fn tensor(self, mma: Operation) -> (u8, u8) {
        match () {
            _ if self.0 < Arch::SM75 => (2, 8),
            _ if mma.is_small_mma => (4, 16),
            _ if self.0 == Arch::SM90 => (6, 24),
            _ => (8, 24),
        }
    }
}
