//! `run`: simulates the launches of an input in order, reading the next, or computing the
//! results, while one runs.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use anyhow::{Result, anyhow, ensure};
use cyclewarp_configs::{GpuConfig, Resolved, default_preset};
use cyclewarp_isa::{ControlOrigin, Kernel, OpClass};
use cyclewarp_launch::{Launches, Ready};
use cyclewarp_sim::{Gpu, HostOptions, KernelResult, Metric};

use crate::Interrupted;
use crate::args::{DependenceMode, RunArgs};
use crate::input::Opened;
use crate::progress::Progress;
use crate::report::{Host, KernelRun, RunReport, grouped, short_name};

/// A recorded launch with fewer steps than this is simulated sooner than it is read again to be surveyed.
pub(crate) const WORTH_SAMPLING: u64 = 4_000_000;
/// Above this share of its peak, DRAM is taken to limit a launch.
const HEAVY_DRAM_LOAD: f64 = 0.5;

pub(crate) fn run(args: &RunArgs, quiet: bool) -> Result<()> {
    let started = Instant::now();
    let overrides = args.overrides();
    let mut input = Opened::new(&args.input, &overrides)?;
    args.outputs.check(input.files())?;
    input.options.load.always_infer = args.dependences == Some(DependenceMode::Inferred);

    let progress = Progress::new(input.numbers.len(), quiet);
    let mut options = input.options.clone();
    (options.results, options.twins) = (!args.sample && !args.no_results, args.sample);
    let mut launches = input.workload.start(&input.numbers, options)?;
    let pool = args.input.threads.pool()?;
    let first =
        pool.install(|| read(&mut launches)).map_err(|error| input.or_interrupted(error))?;
    let first = first.expect("a launch is selected");
    let default = || Resolved::load(default_preset(first.kernel.program.arch), &overrides);
    let config = input.config.clone().map_or_else(default, Ok)?;

    let threads = args.input.threads.count();
    let mut host = HostOptions::default();
    (host.parallel, host.window, host.sleep) = (threads > 1, args.window, !args.no_sleep);
    let mut runner = Runner {
        args,
        input: &input,
        gpu: Gpu::new(&config, host),
        progress,
        report: RunReport::new(config, input.numbers.len(), input.workload.warnings()),
    };
    let outcome = pool
        .install(|| runner.run_all(first, launches))
        .map_err(|error| input.or_interrupted(error));

    let Runner { mut report, progress, .. } = runner;
    drop(progress);
    if !report.kernels.is_empty() || outcome.as_ref().is_err_and(anyhow::Error::is::<Interrupted>) {
        let seconds = started.elapsed().as_secs_f64();
        report.host = Host { input: args.input.input.clone(), threads, seconds };
        report.error = outcome.as_ref().err().map(|error| format!("{error:#}"));
        args.outputs.write(&report)?;
    }
    outcome
}

fn read(launches: &mut Launches<'_>) -> Result<Option<Ready>> {
    let started = Instant::now();
    let ready = launches.next().transpose()?;
    Ok(ready.inspect(|ready| {
        tracing::debug!("read launch {} in {:.3?}", ready.number, started.elapsed())
    }))
}

struct Runner<'a> {
    args: &'a RunArgs,
    input: &'a Opened<'a>,
    gpu: Gpu,
    progress: Progress,
    report: RunReport,
}

impl Runner<'_> {
    fn run_all(&mut self, first: Ready, mut launches: Launches<'_>) -> Result<()> {
        let mut current = first;
        while launches.len() > 0 {
            let next = self.simulate_beside(current, || read(&mut launches))?;
            current = next?.expect("a launch is left");
        }
        // Cycles of a launch that computed something wrong would mislead.
        let finished = self.simulate_beside(current, || launches.finish())?.inspect_err(|_| {
            if !self.input.is_stopped() {
                self.report.kernels.clear();
            }
        })?;
        self.warn(finished.warnings);
        self.report.buffers = finished.notes;
        Ok(())
    }

    /// Does other work on another thread meanwhile or, without one, after a run that succeeded.
    fn simulate_beside<T: Send>(
        &mut self,
        ready: Ready,
        work: impl FnOnce() -> T + Send,
    ) -> Result<T> {
        let has_failed = AtomicBool::new(false);
        let (simulated, done) = rayon::join(
            || self.simulate(ready).inspect_err(|_| has_failed.store(true, Ordering::Relaxed)),
            || (!has_failed.load(Ordering::Relaxed)).then(work),
        );
        simulated.map(|()| done.expect("nothing failed"))
    }

    fn warn(&mut self, warnings: impl IntoIterator<Item = String>) {
        let warnings = warnings.into_iter().inspect(|warning| tracing::warn!("{warning}"));
        self.report.warnings.extend(warnings);
    }

    fn simulate(
        &mut self,
        Ready { number, path, copies, kernel, twin, warnings, .. }: Ready,
    ) -> Result<()> {
        let (launch, arch) = (kernel.launch.clone(), kernel.program.arch);
        let name = short_name(&launch.name);
        let place = format!("{}: launch {number} (`{name}`)", path.display());
        ensure!(
            self.args.dependences != Some(DependenceMode::ControlBits)
                || kernel.program.control == ControlOrigin::Given,
            "{place}: a text trace has no control bits; give --sass, or use --dependences inferred or scoreboard"
        );
        self.warn(warnings.into_iter().chain(texture_warning(&kernel, &place)));

        let started = Instant::now();
        copies.iter().for_each(|&(address, bytes)| self.gpu.copy_from_host(address, bytes));
        let steps = kernel.steps.total_steps();
        let twin = twin.map_or_else(|| self.read_again(number, steps), |twin| Ok(Some(twin)))?;
        let steps = steps.filter(|_| twin.is_none());
        let progress = &mut |now: cyclewarp_sim::Progress| {
            let (done, all) = steps
                .map_or((now.blocks, launch.grid.volume()), |steps| (now.warp_instructions, steps));
            self.progress.update(self.report.kernels.len(), done as f64 / all as f64, || {
                format!(
                    "{} instructions, cycle {}, {name}",
                    grouped(now.warp_instructions),
                    grouped(now.cycle.0)
                )
            });
            if self.input.is_stopped() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let result = match twin {
            None => self.gpu.run(kernel, progress),
            Some(twin) => (self.gpu.survey(twin, progress))
                .and_then(|survey| self.gpu.run_sampled(kernel, &survey, progress)),
        };
        let result = result.map_err(|error| anyhow!("{place}: {error}"))?;
        tracing::debug!("simulated launch {number} in {:.3?}", started.elapsed());
        self.warn(share_warning(&result, self.report.config.config(), &place));
        self.report.kernels.push(KernelRun { number, launch, arch, result });
        Ok(())
    }

    /// A recorded launch once more, if it is to be sampled.
    fn read_again(&self, number: usize, steps: Option<u64>) -> Result<Option<Kernel>> {
        if !self.args.sample || steps.is_some_and(|steps| steps < WORTH_SAMPLING) {
            return Ok(None);
        }
        Ok(self.input.start(&[number])?.next().transpose()?.map(|ready| ready.kernel))
    }
}

/// Fewer SMs share less in L2, which only matters where DRAM is the limit.
fn share_warning(result: &KernelResult, config: &GpuConfig, place: &str) -> Option<String> {
    let sms = result.estimate?.sms;
    let load = Metric::DramUtilization.of(&result.stats, config)?;
    (sms < config.sm.count && load > HEAVY_DRAM_LOAD).then(|| {
        format!(
            "{place}: it was estimated on {sms} SMs and is limited by DRAM; if its blocks share \
             data, the cycles can be a third too high. Run it without --sample to be sure"
        )
    })
}

fn texture_warning(kernel: &Kernel, place: &str) -> Option<String> {
    let first = kernel
        .program
        .instructions
        .iter()
        .find(|instruction| instruction.class() == OpClass::Texture)?;
    Some(format!(
        "{place}: texture and surface accesses, such as `{first}` at pc {}, take a fixed time and touch no cache",
        first.pc
    ))
}
