//! Simulates a launch under the probes, and gathers what they saw.

use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use cyclewarp_configs::GpuConfig;
use cyclewarp_isa::{Dim3, Instruction, Kernel, Program};
use cyclewarp_sim::{
    Counter, Cycle, Gpu, KernelResult, Moved, Occupancy, Progress, SimError, SmId, Stall, Stats,
    Submission, Timed,
};
use serde_json::{Value, json};

use crate::activity::Activity;
use crate::critical_path::PathRecorder;
use crate::observer::Observer;
use crate::peaks::{self, Use};
use crate::pipeline::PipelineRecorder;
use crate::profile::{Count, Profile};
use crate::timeline::BlockRecorder;
use crate::together::{Probed, sole};
use crate::verdict::Evidence;
use crate::{CriticalPath, Hot, Line, Pipeline, Verdict, dwell};

/// What to record besides the counts of each instruction.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Wanted {
    /// When each block ran, for a [`Timeline`](crate::Timeline).
    pub blocks: bool,
    /// The pipeline of this SM, in these cycles of the launch or else in its first hundred.
    pub pipeline: Option<(SmId, Option<Range<Cycle>>)>,
    /// The critical path of this block.
    pub critical_path: Option<Dim3>,
}

/// Why one launch took as long as it did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Explanation {
    /// The short answer.
    pub verdict: Verdict,
    /// The instructions that ran, by rising pc.
    pub lines: Vec<Line>,
    /// The cycles that it would take if its most used resource never rested, with the launch's overhead.
    pub speed_of_light: u64,
    /// If it was wanted.
    pub pipeline: Option<Pipeline>,
    /// If it was wanted, and the block ran.
    pub critical_path: Option<CriticalPath>,
    pub(crate) stats: Stats,
    pub(crate) occupancy: Occupancy,
    pub(crate) uses: Vec<Use>,
    pub(crate) activity: Activity,
    pub(crate) blocks: Vec<BlockRecorder>,
}

/// Simulates a launch on a GPU of this config, with the result of [`Gpu::run`].
pub fn explain(
    (gpu, config): (&mut Gpu, &GpuConfig),
    kernel: Kernel,
    wanted: &Wanted,
    progress: &mut dyn FnMut(Progress) -> ControlFlow<()>,
) -> Result<(KernelResult, Explanation), SimError> {
    explain_together((gpu, config), vec![kernel.into()], wanted, progress).map(sole)
}

/// The same for launches that may overlap, as [`Gpu::run_together`] takes them. The curves of L2 and
/// DRAM are those of the whole chip while each launch ran.
pub fn explain_together(
    (gpu, config): (&mut Gpu, &GpuConfig),
    launches: Vec<Submission>,
    wanted: &Wanted,
    progress: &mut dyn FnMut(Progress) -> ControlFlow<()>,
) -> Result<Vec<Option<Probed<Explanation>>>, SimError> {
    let programs: Vec<_> = launches.iter().map(|own| Arc::clone(&own.kernel.program)).collect();
    let new_observer = &mut |launch: usize, sm| Observer {
        blocks: wanted.blocks.then(BlockRecorder::new),
        pipeline: wanted
            .pipeline
            .clone()
            .filter(|own| own.0 == sm)
            .map(|own| PipelineRecorder::new(own.1)),
        path: wanted
            .critical_path
            .map(|block| PathRecorder::new(block, Arc::clone(&programs[launch]))),
        ..Observer::new(Profile::new(&programs[launch]))
    };
    let (mut activity, mut before) = (Activity::default(), Moved::default());
    let timed = gpu.run_together(launches, new_observer, &mut |now| {
        let moved = now.moved.unwrap_or_default();
        activity.l2_bytes.add(now.cycle, moved.l2_bytes - before.l2_bytes);
        activity.dram_bytes.add(now.cycle, moved.dram_bytes - before.dram_bytes);
        before = moved;
        progress(now)
    })?;
    let each = timed.into_iter().zip(&programs);
    Ok(each
        .map(|(timed, program)| Some(sum_up(timed?, program, &activity, wanted, config)))
        .collect())
}

fn sum_up(
    Timed { began, result, probes: observers, .. }: Timed<Observer>,
    program: &Arc<Program>,
    of_chip: &Activity,
    wanted: &Wanted,
    config: &GpuConfig,
) -> Probed<Explanation> {
    let (stats, end) = (result.stats.clone(), Cycle(result.stats.get(Counter::Cycles)));
    let mut activity = Activity {
        l2_bytes: of_chip.l2_bytes.part(began, end),
        dram_bytes: of_chip.dram_bytes.part(began, end),
        ..Activity::default()
    };
    let (mut profiles, mut blocks, mut recorded, mut critical_path) =
        (Vec::new(), Vec::new(), None, None);
    for mut observer in observers {
        observer.arrivals.iter().flatten().for_each(|&arrival| observer.warps.cover(arrival..end));
        observer.blocks.iter_mut().for_each(|own| own.stop_at(end));
        activity.issued.merge(observer.issued);
        activity.warps.merge(observer.warps);
        profiles.push(observer.profile);
        blocks.extend(observer.blocks);
        recorded = recorded.or(observer.pipeline);
        critical_path = critical_path.or_else(|| observer.path?.finish());
    }
    let recorded = recorded.unwrap_or_else(|| PipelineRecorder::new(None));
    let pipeline = wanted.pipeline.as_ref().map(|own| recorded.finish(own.0, Arc::clone(program)));
    let lines = Profile::lines(&profiles, program);
    let uses = peaks::uses(&lines, &stats, config);
    let verdict = Evidence { lines: &lines, uses: &uses, stats: &stats, config }.verdict();
    let least = uses.iter().map(|own| own.cycles).fold(0.0, f64::max) as u64
        + u64::from(config.launch.overhead_in_mode().0);
    let (speed_of_light, occupancy) = (least.min(end.0), result.occupancy);
    let found = Explanation {
        verdict,
        lines,
        speed_of_light,
        pipeline,
        critical_path,
        stats,
        occupancy,
        uses,
        activity,
        blocks,
    };
    Probed { began, result, found }
}

fn instruction_json(instruction: &Instruction) -> Value {
    json!({ "pc": instruction.pc.0, "instruction": instruction.to_string(), "source": instruction.source.as_deref() })
}

fn by_name(cycles: Vec<(Stall, u64)>) -> Value {
    Value::Object(
        cycles
            .into_iter()
            .map(|(reason, cycles)| (reason.info().name.into(), cycles.into()))
            .collect(),
    )
}

impl Explanation {
    /// The few instructions at which warps spent the most cycles.
    pub fn hottest(&self) -> Vec<Hot> {
        let hot = |(index, cycles): (usize, u64)| {
            let line = &self.lines[index];
            let producer =
                self.lines.iter().map(Line::instruction).find(|own| Some(own.pc) == line.producer);
            let reason = line.reasons().first().map(|&(reason, _)| {
                let is_for_result =
                    matches!(reason, Stall::LongScoreboard | Stall::ShortScoreboard);
                (reason, producer.filter(|_| is_for_result).cloned())
            });
            Hot { instruction: line.instruction().clone(), cycles, reason }
        };
        dwell::largest(self.lines.iter().map(Line::cycles)).into_iter().map(hot).collect()
    }

    /// All of it but the pipeline and the curves over time.
    pub fn to_json(&self) -> Value {
        let line = |line: &Line| {
            let mut row = instruction_json(line.instruction());
            row["control"] = line.instruction().control.to_string().into();
            row["executions"] = line.executions().into();
            row["stalls"] = by_name(crate::profile::ranked(|reason| line.stalls(reason)));
            row["caused_stalls"] = by_name(crate::profile::ranked(|reason| line.caused(reason)));
            for (key, count) in [
                ("thread_instructions", Count::Lanes),
                ("read_port_conflict_cycles", Count::PortConflicts),
                ("register_cache_reads", Count::CacheHits),
                ("shared_bank_conflicts", Count::BankConflicts),
                ("requests", Count::Requests),
                ("sectors", Count::Sectors),
            ] {
                row[key] = line.count(count).into();
            }
            row
        };
        let path = self.critical_path.as_ref().map(|path| {
            let instructions =
                path.by_instruction().into_iter().map(|(instruction, cycles, cause)| {
                    let mut row = instruction_json(instruction);
                    (row["cycles"], row["cause"]) = (cycles.into(), cause.info().name.into());
                    row
                });
            let Dim3 { x, y, z } = path.block;
            json!({
                "block": { "x": x, "y": y, "z": z },
                "cycles": path.lifetime,
                "partial": !path.is_whole,
                "by_cause": by_name(path.by_cause()),
                "by_instruction": instructions.collect::<Value>(),
            })
        });
        let used = |own: &Use| json!({ "resource": own.resource.name(), "share": own.share, "cycles": own.cycles });
        json!({
            "bottleneck": self.verdict.bottleneck.name(),
            "verdict": self.verdict.sentence,
            "blamed": self.verdict.instruction.as_ref().map(instruction_json),
            "speed_of_light_cycles": self.speed_of_light,
            "uses": self.uses.iter().map(used).collect::<Value>(),
            "critical_path": path,
            "instructions": self.lines.iter().map(line).collect::<Value>(),
        })
    }
}
