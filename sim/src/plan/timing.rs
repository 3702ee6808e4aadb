//! Looks up an instruction's units and latencies in the config.

use cyclewarp_configs::{Cycles, GpuConfig, MemoryPipelineConfig, SmConfig, Unit};
use cyclewarp_isa::{
    AccessKind, Arch, Instruction, LANES, MemoryAccess, OpClass, RegisterFile, Space,
};

use super::route::{Route, UnitId};
use crate::stats::Stall;

/// `LDSM.2` and `.4` take this much longer than an `LDS` of their size (artifact).
const WIDE_MATRIX_LOAD: u32 = 2;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Timing {
    /// Until the unit takes the next instruction.
    pub(crate) interval: Cycles,
    /// How much longer the instruction holds that unit, unknown to Issue.
    pub(crate) second_pass: Cycles,
    /// How long that second pass keeps all warps from issuing.
    pub(crate) holds_issue: Cycles,
    /// On a fixed-latency unit, the cycles of execution. Otherwise from issue to a consumer's issue.
    pub(crate) latency: Cycles,
    /// On a queued unit, from issue to the issue of an instruction that overwrites a source.
    pub(crate) war: Cycles,
    /// How many of the last cycles of `latency` the result takes on the link back to its sub-core.
    pub(crate) on_link: Cycles,
    /// How many wavefronts of the LSU `latency` includes.
    pub(crate) wavefronts: Cycles,
}

/// The instruction's route and timing, or the end of a sentence that says what the GPU lacks.
pub(crate) fn of(instruction: &Instruction, config: &GpuConfig) -> Result<(Route, Timing), String> {
    let sm = &config.sm;
    let on = |unit, throttle| Route { units: [UnitId::of(unit); 2], throttle };
    if instruction.opcode.needs_hopper() && config.architecture < Arch::SM90 {
        return Err("needs hardware that came with Hopper".into());
    }
    if instruction.class() == OpClass::WarpgroupTensor && config.architecture != Arch::SM90 {
        return Err("is a `wgmma`, which only Hopper has".into());
    }
    let is_prefetch = instruction.memory().is_some_and(|own| own.kind == AccessKind::Prefetch);
    match if is_prefetch { OpClass::Memory } else { instruction.class() } {
        OpClass::WarpgroupTensor => {
            instruction
                .warpgroup_mma()
                .ok_or("needs a shape, such as .64x128x16, and has none that is known")?;
            let timing = Timing { interval: sm.warpgroup.issue_interval, ..Timing::default() };
            Ok((on(Unit::Tensor, Stall::MathPipeThrottle), timing))
        }
        class @ (OpClass::Mbarrier | OpClass::Tma) => {
            let (interval, war) = (sm.memory.uniform_address_interval, sm.queues.memory.war);
            let (war, latency) = match class {
                OpClass::Tma => (sm.tma.war, sm.tma.war),
                _ if instruction.has("PHASECHK") => (war, sm.mbarrier.wait_latency),
                _ => (war, sm.mbarrier.latency),
            };
            Ok((
                on(Unit::Memory, Stall::MioThrottle),
                Timing { interval, latency, war, ..Timing::default() },
            ))
        }
        OpClass::TensorMemory => {
            Err("needs `tcgen05` and tensor memory, which are not modelled".into())
        }
        OpClass::Alu if sm.light_alu && instruction.opcode.is_light_alu() => {
            let second_pass = Cycles(instruction.works_on_pairs().into());
            let timing = Timing {
                interval: Cycles(1),
                second_pass,
                latency: sm.ops.alu.latency,
                ..Timing::default()
            };
            Ok((on(Unit::FmaHeavy, Stall::MathPipeThrottle), timing))
        }
        OpClass::IssueOnly => Ok((
            Route { units: [UnitId::NONE; 2], throttle: Stall::DispatchStall },
            Timing::default(),
        )),
        OpClass::Tensor => {
            Ok((on(Unit::Tensor, Stall::MathPipeThrottle), tensor(instruction, sm)?))
        }
        OpClass::AsyncCopy if !sm.memory.async_copies => {
            Err("needs asynchronous copies, and `sm.memory.async_copies` is false".into())
        }
        OpClass::Memory | OpClass::AsyncCopy => Ok(match instruction.memory() {
            Some(access) => {
                let stays = matches!(access.space, Space::Shared | Space::Constant);
                let throttle = if stays { Stall::MioThrottle } else { Stall::LgThrottle };
                (on(Unit::Memory, throttle), Timing::of_access(&access, access.space, &sm.memory))
            }
            None => {
                let (interval, war) = (sm.memory.uniform_address_interval, sm.queues.memory.war);
                (
                    on(Unit::Memory, Stall::MioThrottle),
                    Timing { interval, latency: war, war, ..Timing::default() },
                )
            }
        }),
        class => from_table(instruction, class, sm),
    }
}

fn from_table(
    instruction: &Instruction,
    class: OpClass,
    sm: &SmConfig,
) -> Result<(Route, Timing), String> {
    let row = sm.ops.classes().into_iter().find(|&(own, ..)| own == class);
    let (_, key, row) = row.expect("the other classes have a row");
    let (Some(&first), Some(&second)) = (row.units.first(), row.units.last()) else {
        return Err(format!("needs the {key} unit, and `sm.ops.{key}.units` is empty"));
    };
    let mut timing = Timing { interval: row.interval, latency: row.latency, ..Timing::default() };
    // A 64-bit product takes two passes (measured: `sm__pipe_fma_cycles_active` against the pipe's instructions).
    if class == OpClass::IntMultiply && (instruction.has("WIDE") || instruction.has("HI")) {
        timing.second_pass = row.interval;
        timing.holds_issue = sm.wide_product_hold;
    }
    if class != OpClass::Uniform && instruction.works_on_pairs() {
        timing.second_pass = row.interval;
    }
    if let Some(queue) = sm.queues.of(first) {
        let used = instruction.register_use();
        let sources =
            used.sources.iter().filter(|source| source.first.file() == RegisterFile::Regular);
        let transfer = queue.per_source.0 * sources.count() as u32;
        timing.war = Cycles(queue.war.0 + transfer);
        timing.latency = Cycles(row.latency.0 + transfer);
        timing.wavefronts = Cycles(1);
        if matches!(first, Unit::Memory | Unit::SharedFp64) {
            let results = used.writes().filter(|register| register.file() == RegisterFile::Regular);
            timing.on_link = link_time(results.count() as u32, &sm.memory);
        }
    }
    let throttle = if matches!(first, Unit::Memory | Unit::ToUniform) {
        Stall::MioThrottle
    } else {
        Stall::MathPipeThrottle
    };
    Ok((Route { units: [first, second].map(UnitId::of), throttle }, timing))
}

fn tensor(instruction: &Instruction, sm: &SmConfig) -> Result<Timing, String> {
    let mma = instruction
        .mma()
        .ok_or("needs a matrix shape, such as .16816, and has none that is known")?;
    let (key, rate) = sm.tensor.rate(mma.input);
    if rate == 0 {
        return Err(format!("needs a tensor unit for {key}, and `sm.tensor.{key}` is 0"));
    }
    let interval = (mma.multiply_adds * sm.sub_cores).div_ceil(rate);
    Ok(Timing {
        interval: Cycles(interval),
        latency: Cycles(interval + sm.tensor.depth.0),
        ..Timing::default()
    })
}

/// How long this many warp registers take between a sub-core and the LSU.
fn link_time(registers: u32, config: &MemoryPipelineConfig) -> Cycles {
    Cycles((registers * 4 * LANES).div_ceil(config.link_bandwidth.0 as u32))
}

impl Timing {
    /// The paper's table 2, for an access that goes to `space`.
    pub(crate) fn of_access(
        access: &MemoryAccess,
        space: Space,
        config: &MemoryPipelineConfig,
    ) -> Self {
        let registers = u32::from(access.registers);
        // The table ends at 128 bits. Beyond them, each register adds its time on the link (assumed).
        let (width, beyond) =
            (registers.min(4).ilog2() as usize, link_time(registers.saturating_sub(4), config).0);
        let uniform = access.uniform_address;
        let interval =
            if uniform { config.uniform_address_interval } else { config.address_interval };
        let timing = Self { interval, wavefronts: Cycles(registers), ..Self::default() };
        match access.kind {
            AccessKind::AsyncCopy => {
                Self { war: config.async_copy_war, latency: config.async_copy_latency, ..timing }
            }
            AccessKind::Store | AccessKind::Reduction | AccessKind::Prefetch => {
                let row = if space == Space::Shared {
                    &config.shared_store
                } else {
                    &config.global_store
                };
                let war = Cycles(if uniform { row.uniform_war } else { row.war }[width].0 + beyond);
                Self {
                    interval: interval.max(link_time(registers, config)),
                    war,
                    latency: war,
                    ..timing
                }
            }
            _ => {
                let (row, on_link) = match space {
                    Space::Shared => {
                        (&config.shared_load, link_time(registers.div_ceil(2), config))
                    }
                    Space::Constant => (&config.constant_load, Cycles(1)),
                    _ => (&config.global_load, link_time(registers, config)),
                };
                let (war, raw) =
                    if uniform { (row.uniform_war, row.uniform_raw) } else { (row.war, row.raw) };
                let extra = if access.matrices > Some(1) { WIDE_MATRIX_LOAD } else { 0 };
                Self { war, latency: Cycles(raw[width].0 + extra + beyond), on_link, ..timing }
            }
        }
    }
}
