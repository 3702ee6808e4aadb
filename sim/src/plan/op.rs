//! An instruction as the cycle loop sees it: numbers and masks only.

use std::ops::Range;

use cyclewarp_configs::{Cycles, Dependences, SmConfig};
use cyclewarp_isa::{
    Control, CounterId, CounterSet, FenceScope, Instruction, InstructionId, LANES, MemoryAccess,
    Mma, OpClass, Opcode, Operand, Pc, Program, RegisterFile, RegisterUse, Space, TextureUse,
};
use cyclewarp_policy::ones;
use cyclewarp_policy::register_cache::RegisterRead;
use smallvec::SmallVec;

use super::asynchronous::{AtIssue, Deferred};
use super::constant_line::ConstantLine;
use super::route::{Queue, Route, UnitId};
use super::timing::Timing;
use crate::stats::Counter;

pub(crate) const MAX_BANKS: usize = 8;
/// The largest MMA reads this many registers.
const MAX_READS: usize = 32;

/// A number of registers for each bank.
pub(crate) type BankCounts = [u8; MAX_BANKS];

/// What an instruction does besides using a unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    None,
    Barrier {
        waits: bool,
    },
    Fence(FenceScope),
    /// With its nanoseconds, if the instruction gives them.
    Sleep(u32),
    /// A branch whose outcome takes this long after its stall count.
    Resolve(Cycles),
    Access(MemoryAccess),
    Texture(TextureUse),
    ReadBlockIndex,
    CloseCopyGroup,
    InvalidateL1,
    AtIssue(AtIssue),
    Deferred(Deferred),
}

#[derive(Clone, Debug)]
pub(crate) struct Op {
    /// The instruction within its own program, and its address.
    pub(crate) instruction: InstructionId,
    pub(crate) pc: Pc,
    pub(crate) opcode: Opcode,
    /// How many instructions precede this one in the code.
    pub(crate) position: u32,
    /// An index into the plan's routes.
    pub(crate) route: u8,
    pub(crate) units: [UnitId; 2],
    /// None on a fixed-latency unit.
    pub(crate) queue: Option<Queue>,
    pub(crate) timing: Timing,
    pub(crate) effect: Effect,

    /// From this instruction's issue to the earliest issue of the warp's next instruction.
    pub(crate) distance: Cycles,
    pub(crate) wait: CounterSet,
    pub(crate) at_most: Option<(CounterId, u8)>,
    pub(crate) read_counter: Option<CounterId>,
    pub(crate) write_counter: Option<CounterId>,
    /// Whether anything needs to know when the sources are read, and when the result is written.
    pub(crate) reports_read: bool,
    pub(crate) reports_write: bool,
    /// The result comes from beyond the SM's own memories.
    pub(crate) is_long: bool,
    /// It has a fixed latency, reports nothing and cannot hold its warp.
    pub(crate) is_self_contained: bool,

    pub(crate) constant: Option<ConstantLine>,
    /// The same, if Issue looks it up.
    pub(crate) constant_operand: Option<ConstantLine>,
    pub(crate) reads: SmallVec<[RegisterRead; 4]>,
    /// The port cycles that the reads need if nothing hits in the register-file cache.
    pub(crate) bank_reads: BankCounts,
    names_a_register_twice: bool,
    pub(crate) read_window: Cycles,
    pub(crate) uses_register_cache: bool,
    pub(crate) has_reuse_bits: bool,
    /// The regular registers that are written, and the bank of the first.
    pub(crate) writes: Range<u8>,
    pub(crate) write_bank: u8,

    /// Where its arithmetic is counted, and how much each active lane adds.
    pub(crate) work: (Counter, u16),
}

impl Op {
    /// `constants` is where the kernel's banks start, and the route comes with its index in the plan.
    pub(super) fn new(
        program: &Program,
        id: InstructionId,
        constants: ConstantLine,
        sm: &SmConfig,
        (route_index, route): (u8, Route),
        timing: Timing,
    ) -> Self {
        let instruction = &program[id];
        let queue = Queue::before(route.units[0]);
        let used = instruction.register_use();
        let effect = effect(instruction, sm);
        let has_scoreboard = sm.dependences == Dependences::Scoreboard;
        let mut control = instruction.control;
        let closes_bulk_group = effect == Effect::Deferred(Deferred::CloseBulkGroup);
        if closes_bulk_group {
            // The compiler waits for the group's stores on this instruction's read counter.
            control.write = control.write.or_else(|| control.read.take());
        }
        if has_scoreboard {
            // No register tells of an asynchronous copy, so its groups keep their counter.
            let write =
                control.write.filter(|_| effect == Effect::CloseCopyGroup || closes_bulk_group);
            control =
                Control { write, wait: control.wait, reuse: control.reuse, ..Control::default() };
        }
        let limit = instruction.counter_limit();
        let reads = reads(&used, control.reuse, sm.register_file.banks);
        let is_wide = instruction.class() == OpClass::Tensor
            && used.sources.iter().any(|source| source.count >= 4);
        let mut written = used.writes().filter(|register| register.file() == RegisterFile::Regular);
        // A result in two operands counts as if its registers followed the first.
        let writes = written.next().map_or(0..0, |first| {
            first.number()..first.number().saturating_add(1 + written.count() as u8)
        });
        let constant = constants.read_by(instruction);
        let mut op = Self {
            instruction: id,
            pc: instruction.pc,
            opcode: instruction.opcode,
            position: program.arch.position(instruction.pc),
            route: route_index,
            units: route.units,
            queue,
            timing,
            effect,
            distance: distance(control, sm),
            wait: control
                .wait
                .iter()
                .chain(limit.into_iter().flat_map(|limit| limit.zero.iter()))
                .collect(),
            at_most: limit.and_then(|limit| limit.at_most),
            read_counter: control.read,
            write_counter: control.write,
            reports_read: control.read.is_some() || has_scoreboard && used.reads().next().is_some(),
            reports_write: control.write.is_some()
                || queue.is_some()
                || has_scoreboard && used.writes().next().is_some(),
            is_long: is_long(instruction, effect),
            is_self_contained: false,
            constant,
            constant_operand: constant
                .filter(|_| queue.is_none() || instruction.opcode == Opcode::LDCU),
            bank_reads: bank_reads(&reads, 0),
            has_reuse_bits: reads.iter().any(|read| read.keep),
            names_a_register_twice: reads.iter().any(|read| read.twins != 0),
            reads,
            read_window: if is_wide {
                sm.register_file.wide_read_window
            } else {
                sm.register_file.read_window
            },
            uses_register_cache: queue.is_none() && instruction.class().uses_register_cache(),
            write_bank: writes.start % sm.register_file.banks as u8,
            writes,
            work: work(instruction),
        };
        op.is_self_contained = !(op.reports_read || op.reports_write || op.may_hold());
        op
    }

    /// The port cycles that are left to make, when bit n of `hits` says that read n needs none.
    #[inline]
    pub(crate) fn bank_reads_besides(&self, hits: u32) -> BankCounts {
        if self.names_a_register_twice {
            return bank_reads(&self.reads, hits);
        }
        let saved = ones(hits.into()).filter_map(|n| Some(1 << (8 * self.reads.get(n)?.bank)));
        (u64::from_le_bytes(self.bank_reads) - saved.sum::<u64>()).to_le_bytes()
    }

    /// Whether it is a barrier, a fence, a sleep, a slow branch or a wait that acts as it issues.
    #[inline]
    pub(crate) fn may_hold(&self) -> bool {
        matches!(
            self.effect,
            Effect::Barrier { .. }
                | Effect::Fence(_)
                | Effect::Sleep(_)
                | Effect::Resolve(_)
                | Effect::AtIssue(_)
        )
    }
}

/// The stall count and yield bit as a distance (the paper, section 4).
fn distance(control: Control, sm: &SmConfig) -> Cycles {
    match (control.stall, control.yields) {
        (0, true) => sm.issue.long_yield,
        (0 | 1, false) => Cycles(1),
        // The paper saw "one or two cycles" for a long stall without yield, which no compiler emits.
        (1, true) | (Control::STALL_NEEDING_YIELD.., false) => Cycles(2),
        (stall, _) => Cycles(stall.into()),
    }
}

fn effect(instruction: &Instruction, sm: &SmConfig) -> Effect {
    if let Some(access) = instruction.memory() {
        return Effect::Access(access);
    }
    if let Some(used) = instruction.texture_use() {
        return Effect::Texture(used);
    }
    match (instruction.opcode, instruction.fence()) {
        (_, Some(scope)) => Effect::Fence(scope),
        (Opcode::BAR, _) => Effect::Barrier { waits: !instruction.has("ARV") },
        (Opcode::NANOSLEEP, _) if !instruction.has("SYNCS") => Effect::Sleep(
            instruction.operands.first().and_then(Operand::integer).unwrap_or(0) as u32,
        ),
        (Opcode::BSYNC, _) => Effect::Resolve(sm.fetch.reconvergence),
        (Opcode::RET | Opcode::BRX | Opcode::JMX, _) => Effect::Resolve(sm.fetch.indirect),
        (Opcode::S2R, _) if instruction.reads_block_index() => Effect::ReadBlockIndex,
        (Opcode::LDGDEPBAR, _) => Effect::CloseCopyGroup,
        (Opcode::CCTL, _) if instruction.has("IVALL") => Effect::InvalidateL1,
        _ => (AtIssue::of(instruction, sm).map(Effect::AtIssue))
            .or(Deferred::of(instruction).map(Effect::Deferred))
            .unwrap_or(Effect::None),
    }
}

fn work(instruction: &Instruction) -> (Counter, u16) {
    let counter = match instruction.class() {
        OpClass::Alu => Counter::AluThreads,
        OpClass::Fp32 | OpClass::IntMultiply => Counter::FmaThreads,
        OpClass::Fp16 => Counter::Fp16Threads,
        OpClass::Fp64 => Counter::Fp64Threads,
        OpClass::Special | OpClass::Convert64 => Counter::SpecialThreads,
        OpClass::Shuffle => Counter::ShuffleThreads,
        _ => {
            let as_halves = instruction.mma().map_or(0, Mma::multiply_adds_as_halves);
            return (Counter::TensorMultiplyAdds, (as_halves / LANES) as u16);
        }
    };
    (counter, 1 + u16::from(instruction.works_on_pairs()))
}

fn is_long(instruction: &Instruction, effect: Effect) -> bool {
    match effect {
        Effect::Access(access) => !matches!(access.space, Space::Shared | Space::Constant),
        Effect::CloseCopyGroup | Effect::Deferred(Deferred::Wait | Deferred::CloseBulkGroup) => {
            true
        }
        _ => instruction.class() == OpClass::Texture,
    }
}

fn reads(used: &RegisterUse, reuse: u8, banks: u32) -> SmallVec<[RegisterRead; 4]> {
    let regular = used.sources.iter().filter(|source| source.first.file() == RegisterFile::Regular);
    let reads = regular.flat_map(|source| {
        let slot = source.slot.unwrap_or(0);
        let keep = reuse.unbounded_shr(slot.into()) & 1 == 1;
        let read = move |register: u8| RegisterRead {
            register,
            bank: register % banks as u8,
            slot,
            keep,
            twins: 0,
        };
        source.registers().map(move |register| read(register.number()))
    });
    let mut reads: SmallVec<[RegisterRead; 4]> = reads.take(MAX_READS).collect();
    for n in 0..reads.len() {
        let twins = (0..n).filter(|&earlier| reads[earlier].register == reads[n].register);
        reads[n].twins = twins.map(|earlier| 1 << earlier).sum();
    }
    reads
}

/// The port cycles that `reads` need, when bit n of `hits` says that read n needs none.
/// A register that is named twice is read once (the paper's simulator).
fn bank_reads(reads: &[RegisterRead], hits: u32) -> BankCounts {
    // One word, because the host stalls on loading bytes together that it has just stored apart.
    let mut counts = 0u64;
    for (n, read) in reads.iter().enumerate() {
        let is_first_miss = (read.twins | 1 << n) & !hits == 1 << n;
        counts += u64::from(is_first_miss) << (u8::BITS * u32::from(read.bank));
    }
    counts.to_le_bytes()
}
