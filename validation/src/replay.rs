//! Replays each launch on its own card, and only then sets the measurements beside the result.

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cyclewarp_configs::Resolved;
use cyclewarp_isa::Kernel;
use cyclewarp_launch::{InputError, RunOptions, Toolchain, Workload};
use cyclewarp_sim::{Counter, Gpu, HostOptions, SimError};
use cyclewarp_traces::nsight::{Report, Setup};
use rayon::prelude::*;

use crate::corpus::Corpus;
use crate::counts::Tally;
use crate::import::config_of;
use crate::launch_file::launch_file;
use crate::manifest::{Case, Recipe};
use crate::{Manifest, Outcome, Status, Validation, ValidationError};

/// How far a count may be from the profiler's.
const COUNT_TOLERANCE: f64 = 0.01;

/// How to replay launches.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Simulate no time, and compare counts instead: in all, and per instruction.
    pub counts_only: bool,
    /// Launches of more warp instructions than this are skipped. One billion by default.
    pub instruction_limit: u64,
    /// `KEY=VALUE` overrides for every launch's config.
    pub overrides: Vec<String>,
    /// Where the disassembler is.
    pub toolchain: Toolchain,
    /// Once this is set, what has not finished is skipped.
    pub stop: Option<Arc<AtomicBool>>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            counts_only: false,
            instruction_limit: 1_000_000_000,
            overrides: Vec::new(),
            toolchain: Toolchain::default(),
            stop: None,
        }
    }
}

/// Why a launch has no result.
struct NotRun(Status, String);

/// Replays the launches of a manifest, whose reports lie anywhere under `corpus`, on the threads
/// of the current rayon pool. `finished` is called as each one ends.
pub fn validate(
    manifest: &Manifest,
    corpus: &Path,
    options: &Options,
    finished: &(dyn Fn(&Outcome) + Sync),
) -> Result<Validation, ValidationError> {
    let origin = |case: &Case| &manifest.reports[&case.recipe.report];
    let corpus = Corpus::search(corpus, &manifest.launches.iter().map(origin).collect::<Vec<_>>())?;
    let cases = manifest.launches.par_iter().with_max_len(1).map(|case| {
        let mut outcome = unplayed(case, options);
        let report = corpus.find(origin(case)).map_err(|why| NotRun(Status::Missing, why));
        if let Err(NotRun(status, why)) =
            report.and_then(|report| play(case, report, options, &mut outcome))
        {
            (outcome.status, outcome.reason) = (status, Some(why));
        }
        finished(&outcome);
        outcome
    });
    Ok(Validation { cases: cases.collect(), timed: !options.counts_only })
}

fn unplayed(Case { id, generation, family, measured, .. }: &Case, options: &Options) -> Outcome {
    let instructions = (measured.warp_insts.map(|count| count as f64), "warp instructions");
    let (figure, unit) = if options.counts_only { instructions } else { measured.time() };
    Outcome {
        id: id.clone(),
        generation: generation.clone(),
        family: family.clone(),
        solid: measured.solid.unwrap_or(false),
        gpu: None,
        config_hash: None,
        unit,
        measured: figure,
        simulated: None,
        estimated: false,
        status: Status::Ok,
        reason: None,
        warp_instructions: None,
        measured_warp_instructions: measured.warp_insts,
        per_pc: Vec::new(),
    }
}

fn play(case: &Case, path: &Path, options: &Options, outcome: &mut Outcome) -> Result<(), NotRun> {
    options.go_on(0)?;
    let (report, action) = (Report::open(path).map_err(failed)?, case.recipe.action);
    let profiled = report.launches.get(action).ok_or_else(|| {
        failed(format!("{} has no launch {action}; `action` counts from 0", path.display()))
    })?;
    let config = card(&profiled.setup, &options.overrides)?;
    outcome.generation = Some(config.config().architecture.generation().into());
    outcome.gpu = Some(config.config().description.clone());
    outcome.config_hash = Some(config.hash().into());
    // The hardware's count only saves starting what would be stopped.
    options.go_on(case.measured.warp_insts.unwrap_or(0))?;

    let mut kernel = kernel(&case.recipe, path, &config, &options.toolchain)?;
    let (executed, simulated) = if options.counts_only {
        let banks = config.config().sm.memory.shared_banks;
        let tally = Tally::of(&mut kernel, banks, |so_far| options.flow(so_far)).map_err(failed)?;
        let tally = tally.ok_or_else(|| options.skipped())?;
        outcome.per_pc = tally.compare(&profiled.measured);
        (tally.warp_instructions, tally.warp_instructions as f64)
    } else {
        let (executed, cycles) = simulate(kernel, &config, options)?;
        let cycle =
            if outcome.unit == "ns" { 1e9 / config.config().clocks.core.hertz() } else { 1.0 };
        (executed, cycles as f64 * cycle)
    };
    (outcome.warp_instructions, outcome.simulated) = (Some(executed), Some(simulated));
    let mismatch = mismatch(outcome, executed).filter(|_| !case.measured.polls());
    mismatch.map_or(Ok(()), |why| Err(NotRun(Status::Mismatch, why)))
}

/// The profiler empties the caches before each pass, and reports the carve-out that the driver chose.
fn card(setup: &Setup, overrides: &[String]) -> Result<Resolved, NotRun> {
    let text = config_of(setup).map_err(|why| NotRun(Status::Unsupported, why))?;
    let carve_out = setup.carveout_bytes().map(|bytes| format!("l1.carve_outs=[{bytes}]"));
    let conditions = ["launch.start=cold".into()].into_iter().chain(carve_out);
    let overrides: Vec<String> = conditions.chain(overrides.iter().cloned()).collect();
    Resolved::parse("the report's config", &text, &overrides).map_err(failed)
}

fn kernel(
    recipe: &Recipe,
    report: &Path,
    config: &Resolved,
    toolchain: &Toolchain,
) -> Result<Kernel, NotRun> {
    let report =
        report.to_str().ok_or_else(|| failed("the report's path is not UTF-8; rename it"))?;
    let text = launch_file(recipe, report).map_err(|why| NotRun(Status::Unsupported, why))?;
    let load = || {
        let workload = Workload::parse(Path::new("replay"), &text, None, toolchain)?;
        let mut options = RunOptions::default();
        options.sms = Some(config.config().sm.count);
        workload.start(&[1], options)?.next().expect("the file has one launch")
    };
    load().map(|ready| ready.kernel).map_err(|error: InputError| {
        // The launch file's line would mean nothing to the reader.
        let text = error.to_string();
        let why =
            text.split_once(": ").map_or(&*text, |(_, why)| why).trim_start_matches("launch 1: ");
        NotRun(
            if error.is_unsupported() { Status::Unsupported } else { Status::Failed },
            why.into(),
        )
    })
}

/// Its warp instructions and cycles.
fn simulate(kernel: Kernel, config: &Resolved, options: &Options) -> Result<(u64, u64), NotRun> {
    let mut gpu = Gpu::new(config, HostOptions::default());
    match gpu.run(kernel, &mut |now| options.flow(now.warp_instructions)) {
        Ok(result) => {
            Ok((result.stats.get(Counter::WarpInstructions), result.stats.get(Counter::Cycles)))
        }
        Err(SimError::Interrupted) => Err(options.skipped()),
        Err(error) => Err(failed(error)),
    }
}

fn mismatch(outcome: &Outcome, executed: u64) -> Option<String> {
    let is_off =
        |&measured: &u64| executed.abs_diff(measured) as f64 > COUNT_TOLERANCE * measured as f64;
    if let Some(measured) = outcome.measured_warp_instructions.filter(is_off) {
        return Some(format!(
            "it executed {executed} warp instructions, and the hardware {measured}"
        ));
    }
    let off = outcome.per_pc.iter().find(|agreement| agreement.error > COUNT_TOLERANCE)?;
    let worst = off.worst.first()?;
    Some(format!(
        "{} differ by {:.1}% per pc; {} at {:#x} has {}, and on the hardware {}",
        off.count,
        100.0 * off.error,
        worst.opcode,
        worst.pc,
        worst.simulated,
        worst.measured
    ))
}

fn failed(why: impl ToString) -> NotRun {
    NotRun(Status::Failed, why.to_string())
}

impl Options {
    fn is_stopped(&self) -> bool {
        self.stop.as_ref().is_some_and(|stop| stop.load(Ordering::Relaxed))
    }

    fn flow(&self, warp_instructions: u64) -> ControlFlow<()> {
        if self.is_stopped() || warp_instructions > self.instruction_limit {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }

    fn go_on(&self, warp_instructions: u64) -> Result<(), NotRun> {
        self.flow(warp_instructions).continue_value().ok_or_else(|| self.skipped())
    }

    fn skipped(&self) -> NotRun {
        let over =
            format!("it has more than the limit of {} warp instructions", self.instruction_limit);
        NotRun(Status::Skipped, if self.is_stopped() { "interrupted".into() } else { over })
    }
}
