//! Counts what each instruction did, with no timing, and compares that with the profiler's counts.
//!
//! They check the executor's reconvergence, and the model's coalescer and shared-memory banks.

use std::ops::ControlFlow;

use cyclewarp_isa::{
    Chunk, Cursor, InstructionId, Kernel, Launch, MemoryAccess, Program, SourceError, Space,
};
use cyclewarp_sim::Traffic;
use cyclewarp_traces::nsight::Measurements;
use rustc_hash::FxHashMap;
use serde::Serialize;

const SHOWN_DIFFERENCES: usize = 3;
const MOST_CACHED: usize = 1 << 16;

type Figure = fn(&Counts) -> u64;

/// Our name for a count, Nsight Compute's, and where we keep it.
const FIGURES: [(&str, &str, Figure); 4] = [
    ("warp_instructions", "inst_executed", |counts| counts.warps),
    ("thread_instructions", "thread_inst_executed_true", |counts| counts.threads),
    ("global_sectors", "memory_l2_theoretical_sectors_global", |counts| counts.sectors),
    ("shared_wavefronts", "memory_l1_wavefronts_shared", |counts| counts.wavefronts),
];

/// How one count agrees with the profiler's, instruction by instruction.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Agreement {
    /// `warp_instructions`, `thread_instructions`, `global_sectors` or `shared_wavefronts`.
    pub count: &'static str,
    /// The profiler's total.
    pub measured: u64,
    /// Ours.
    pub simulated: u64,
    /// The differences at each pc, summed without their signs, over the profiler's total.
    pub error: f64,
    /// The instructions that differ most.
    pub worst: Vec<PcDifference>,
}

/// An instruction whose count differs from the profiler's.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct PcDifference {
    /// Its offset in the kernel.
    pub pc: u32,
    /// Its opcode with modifiers.
    pub opcode: String,
    /// The profiler's count.
    pub measured: u64,
    /// Ours.
    pub simulated: u64,
}

#[derive(Clone, Copy, Default)]
struct Counts {
    warps: u64,
    threads: u64,
    sectors: u64,
    wavefronts: u64,
}

pub(crate) struct Tally<'a> {
    launch: &'a Launch,
    program: &'a Program,
    banks: u32,
    /// These two have an entry for each instruction.
    accesses: Vec<Option<MemoryAccess>>,
    counts: Vec<Counts>,
    /// By instruction, pattern, and whether it is the shared half of a copy.
    traffic: FxHashMap<(InstructionId, u64, bool), Traffic>,
    pub(crate) warp_instructions: u64,
}

impl<'a> Tally<'a> {
    /// Walks all steps. `progress` gets their number so far, and None is returned if it breaks.
    pub(crate) fn of(
        Kernel { launch, program, steps }: &'a mut Kernel,
        banks: u32,
        mut progress: impl FnMut(u64) -> ControlFlow<()>,
    ) -> Result<Option<Self>, SourceError> {
        let mut tally = Self {
            accesses: program.instructions.iter().map(|instruction| instruction.memory()).collect(),
            counts: vec![Counts::default(); program.instructions.len()],
            launch,
            program,
            banks,
            traffic: FxHashMap::default(),
            warp_instructions: 0,
        };
        let mut chunk = Chunk::default();
        while let Some(mut block) = steps.next_block()? {
            // Warps take turns, so that the executor need not keep what one has run ahead.
            while !block.warps.is_empty() {
                for mut warp in std::mem::take(&mut block.warps) {
                    chunk.clear();
                    warp.refill(&mut chunk)?;
                    tally.add(&chunk);
                    block.warps.extend((!chunk.is_empty()).then_some(warp));
                }
                if progress(tally.warp_instructions).is_break() {
                    return Ok(None);
                }
            }
        }
        Ok(Some(tally))
    }

    fn add(&mut self, chunk: &Chunk) {
        let mut cursor = Cursor::default();
        while let Some(step) = cursor.advance(chunk) {
            let counts = &mut self.counts[step.instruction.index()];
            self.warp_instructions += 1;
            counts.warps += 1;
            counts.threads += u64::from(step.mask.count());
            let Some(mut access) = self.accesses[step.instruction.index()] else { continue };
            let mut is_second = false;
            while let Some((base, pattern)) = cursor.access(chunk) {
                let compute = || Traffic::of(self.launch, access, base, pattern, self.banks);
                let traffic = match access.space {
                    // Where it goes depends on the base.
                    Space::Generic => compute(),
                    _ => *self
                        .traffic
                        .entry((step.instruction, pattern.id(), is_second))
                        .or_insert_with(compute),
                };
                counts.wavefronts += u64::from(traffic.wavefronts);
                if traffic.space == Space::Global {
                    counts.sectors += u64::from(traffic.sectors);
                }
                (access.space, is_second) = (Space::Shared, true);
            }
        }
        if self.traffic.len() > MOST_CACHED {
            self.traffic.clear();
        }
    }

    /// One agreement for each count that the report has and that either side finds above zero.
    pub(crate) fn compare(&self, measured: &Measurements) -> Vec<Agreement> {
        // The profiler lists the kernel's own code, without the functions that it calls.
        let listed = measured.per_pc(FIGURES[0].1).unwrap_or_default();
        let own: FxHashMap<_, _> =
            self.program.instructions.iter().zip(&self.counts).map(|own| (own.0.pc, own)).collect();
        let agreement = |&(count, metric, figure): &(&'static str, &str, Figure)| {
            let theirs: FxHashMap<_, _> = measured.per_pc(metric)?.into_iter().collect();
            let each = listed.iter().map(|(pc, _)| PcDifference {
                pc: pc.0,
                opcode: own
                    .get(pc)
                    .map(|(instruction, _)| opcode_of(instruction))
                    .unwrap_or_default(),
                measured: theirs.get(pc).copied().unwrap_or(0),
                simulated: own.get(pc).map_or(0, |(_, counts)| figure(counts)),
            });
            Agreement::of(count, each.collect())
        };
        FIGURES.iter().filter_map(agreement).collect()
    }
}

fn opcode_of(instruction: &cyclewarp_isa::Instruction) -> String {
    let parts: Vec<_> =
        std::iter::once(instruction.opcode.name()).chain(instruction.modifiers()).collect();
    parts.join(".")
}

impl Agreement {
    fn of(count: &'static str, mut each: Vec<PcDifference>) -> Option<Self> {
        let gap = |at: &PcDifference| at.measured.abs_diff(at.simulated);
        let total = |figure: &dyn Fn(&PcDifference) -> u64| {
            each.iter().map(figure).fold(0, u64::saturating_add)
        };
        let (measured, simulated) = (total(&|at| at.measured), total(&|at| at.simulated));
        let error = total(&gap) as f64 / measured.max(1) as f64;
        each.retain(|at| gap(at) > 0);
        each.sort_by_key(|at| std::cmp::Reverse(gap(at)));
        each.truncate(SHOWN_DIFFERENCES);
        (measured > 0 || simulated > 0).then_some(Self {
            count,
            measured,
            simulated,
            error,
            worst: each,
        })
    }
}
