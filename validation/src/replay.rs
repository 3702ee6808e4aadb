//! Replays each launch on its own card, and only then sets the measurements beside the result.

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use cyclewarp_configs::Resolved;
use cyclewarp_driver::{Buffers, Dependences, Error, ErrorKind, Host, Input, Request, Run};
use cyclewarp_launch::{InputError, Toolchain, Workload};
use cyclewarp_sim::{Counter, KernelResult, SimError};
use rayon::prelude::*;
use wildmatch::WildMatch;

use crate::baseline::{compare, compare_stalls, roofline, top_stall};
use crate::corpus::Corpus;
use crate::counts::Tally;
use crate::import::profiled_config_of;
use crate::launch_file::launch_file;
use crate::manifest::Case;
use crate::outcome::{NotRun, failed, unsupported};
use crate::{CarveOut, Manifest, Outcome, Status, Validation, ValidationError};

/// How far a count may be from the profiler's.
const COUNT_TOLERANCE: f64 = 0.01;

/// How to replay launches.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Simulate no time, and compare counts instead: in all, and per instruction.
    pub counts_only: bool,
    /// Simulate a part of each big launch, and estimate the rest. Counting ignores it.
    pub sample: bool,
    /// Patterns of the ids that are simulated in full even so.
    pub in_full: Vec<String>,
    /// A launch is skipped if it takes more warp instructions than this, in full or for its sample.
    /// One billion by default.
    pub instruction_limit: u64,
    /// A program is ended once it has run this long, besides the time for simulating. Ten minutes by default.
    pub program_time_limit: Duration,
    /// `KEY=VALUE` overrides for every launch's config.
    pub overrides: Vec<String>,
    /// Replace the compiler's control bits of a launch by inferred ones.
    pub infer_control_bits: bool,
    /// Where the disassembler is.
    pub toolchain: Toolchain,
    /// Once this is set, what has not finished is skipped.
    pub stop: Option<Arc<AtomicBool>>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            counts_only: false,
            sample: false,
            in_full: Vec::new(),
            instruction_limit: 1_000_000_000,
            program_time_limit: Duration::from_secs(600),
            overrides: Vec::new(),
            infer_control_bits: false,
            toolchain: Toolchain::default(),
            stop: None,
        }
    }
}

/// Replays the launches of a manifest, whose reports lie anywhere under `corpus`, on the threads
/// of the current rayon pool. `finished` is called as each one ends.
pub fn validate(
    manifest: &Manifest,
    corpus: &Path,
    options: &Options,
    finished: &(dyn Fn(&Outcome) + Sync),
) -> Result<Validation, ValidationError> {
    let corpus = Corpus::search(corpus, manifest)?;
    let in_full = Options { sample: false, ..options.clone() };
    let one = |case: &Case, options: &Options, parallel| {
        let (started, host) = (Instant::now(), options.host(parallel));
        let mut outcome = unplayed(case, manifest, options);
        if let Err(NotRun(status, why)) = play(case, &corpus, (options, &host), &mut outcome) {
            (outcome.status, outcome.reason) = (status, Some(why));
        }
        outcome.host_seconds = started.elapsed().as_secs_f64();
        finished(&outcome);
        outcome
    };
    // Those that are named are long, so they take all threads, one after another.
    let is_named = |case: &Case| options.is_named_in_full(&case.id);
    let named =
        manifest.launches.iter().map(|case| is_named(case).then(|| one(case, &in_full, true)));
    let are_few = manifest.launches.len() < rayon::current_num_threads();
    let cases = named.collect::<Vec<_>>().into_par_iter().zip(&manifest.launches).with_max_len(1);
    let cases = cases.map(|(done, case)| done.unwrap_or_else(|| one(case, options, are_few)));
    Ok(Validation { cases: cases.collect(), timed: !options.counts_only })
}

fn unplayed(case: &Case, manifest: &Manifest, options: &Options) -> Outcome {
    let Case { id, generation, family, gpu, held_out, measured, recipe } = case;
    let instructions = (measured.warp_insts.map(|count| count as f64), "warp instructions");
    let (figure, unit) = if options.counts_only { instructions } else { measured.time() };
    let repository = manifest.reports[&recipe.report].repo.as_deref();
    Outcome {
        generation: generation.clone(),
        family: family.clone(),
        gpu: gpu.clone(),
        author: repository.and_then(|name| name.split('/').next()).map(Into::into),
        held_out: *held_out,
        solid: measured.solid.unwrap_or(false),
        measured_warp_instructions: measured.warp_insts,
        ..Outcome::new(id, figure, unit)
    }
}

fn play(
    case: &Case,
    corpus: &Corpus<'_>,
    (options, host): (&Options, &Host),
    outcome: &mut Outcome,
) -> Result<(), NotRun> {
    options.go_on(0)?;
    let (path, profiled) = corpus.launch(&case.recipe)?;
    let config = profiled_config_of(&profiled.setup).map_err(unsupported)?;
    let config =
        Resolved::parse("the report's config", &config, &options.overrides).map_err(failed)?;
    outcome.generation = Some(config.config().architecture.generation().into());
    outcome.gpu = Some(config.config().description.clone());
    outcome.config_hash = Some(config.hash().into());
    outcome.carve_out = CarveOut::of(&profiled.setup, &options.overrides);
    let text = launch_file(&case.recipe, path)?;
    if options.counts_only || !options.sample {
        // The hardware's count only saves starting what would be stopped.
        options.go_on(case.measured.warp_insts.unwrap_or(0))?;
    }

    let mut request = Request::new("replay");
    (request.model.sample, request.buffers) = (options.sample, Buffers::Skip);
    request.model.dependences = options.infer_control_bits.then_some(Dependences::Inferred);
    let not_run = |error: Error| not_run(&error, options);
    let workload = Workload::parse(&request.input, &text, None, &options.toolchain);
    let workload = workload.map_err(|error| refused(&error))?;
    let input = Input::of(workload, Some(config.clone()), &request, host).map_err(not_run)?;
    let (executed, simulated) = if options.counts_only {
        let ready = input.start(&[1]).map_err(not_run)?.next().expect("the file has one launch");
        let mut kernel = ready.map_err(|error| refused(&error))?.kernel;
        let banks = config.config().sm.memory.shared_banks;
        let tally = Tally::of(&mut kernel, banks, |so_far| options.flow(so_far)).map_err(failed)?;
        let tally = tally.ok_or_else(|| options.skipped())?;
        outcome.per_pc = tally.compare(&profiled.measured);
        (tally.warp_instructions, tally.warp_instructions as f64)
    } else {
        let result = Run::new(&input).complete().map_err(not_run)?;
        outcome.warnings = result.warnings().map(ToString::to_string).collect();
        let launch = result.launches().next().expect("the file has one launch");
        let KernelResult { stats, estimate, .. } = launch.map_err(failed)?.result;
        outcome.estimated = estimate.is_some();
        let cycle =
            if outcome.unit == "ns" { 1e9 / config.config().clocks.core.hertz() } else { 1.0 };
        outcome.roofline = Some(cycle * roofline(&case.recipe, &stats, config.config()));
        outcome.counters = compare(&case.measured, &stats, config.config());
        outcome.top_stall = top_stall(&stats);
        outcome.stalls = compare_stalls(&profiled.measured.metrics, &stats);
        (stats.get(Counter::WarpInstructions), stats.get(Counter::Cycles) as f64 * cycle)
    };
    (outcome.warp_instructions, outcome.simulated) = (Some(executed), Some(simulated));
    let mismatch = mismatch(outcome, executed).filter(|_| !case.measured.polls());
    mismatch.map_or(Ok(()), |why| Err(NotRun(Status::Mismatch, why)))
}

pub(crate) fn not_run(error: &Error, options: &Options) -> NotRun {
    match (error.cause::<InputError>(), error.cause::<SimError>()) {
        _ if error.kind() == ErrorKind::Interrupted => options.skipped(),
        (Some(cause), _) => refused(cause),
        (_, Some(cause)) => failed(cause),
        _ => failed(error),
    }
}

fn refused(error: &InputError) -> NotRun {
    // The launch file's line would mean nothing to the reader.
    let text = error.to_string();
    let why = text.split_once(": ").map_or(&*text, |(_, why)| why).trim_start_matches("launch 1: ");
    if error.is_unsupported() { unsupported(why) } else { failed(why) }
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

impl Options {
    pub(crate) fn host(&self, is_parallel: bool) -> Host {
        let mut host = Host::default();
        (host.is_parallel, host.instruction_limit) = (is_parallel, self.instruction_limit);
        host.stop = self.stop.clone().unwrap_or_default();
        host
    }

    fn is_named_in_full(&self, id: &str) -> bool {
        self.in_full.iter().any(|name| WildMatch::new(name).matches(id))
    }

    #[cfg(unix)]
    pub(crate) fn samples(&self, id: &str) -> bool {
        self.sample && !self.is_named_in_full(id)
    }

    pub(crate) fn is_stopped(&self) -> bool {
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
            format!("it takes more than the limit of {} warp instructions", self.instruction_limit);
        NotRun(Status::Skipped, if self.is_stopped() { "interrupted".into() } else { over })
    }
}
