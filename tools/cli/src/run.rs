//! `run`: simulates the launches of an input in order, reading the next while one runs.

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use anyhow::{Result, anyhow, ensure};
use cyclewarp_configs::{Resolved, default_preset};
use cyclewarp_isa::{ControlOrigin, Kernel, OpClass};
use cyclewarp_sim::{Gpu, HostOptions};
use cyclewarp_traces::{Input, LoadOptions, Loaded, TraceError};
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::Interrupted;
use crate::args::{DependenceMode, RunArgs};
use crate::progress::Progress;
use crate::report::{Host, KernelRun, RunReport, grouped, short_name};
use crate::selection::{Selected, select};

pub(crate) fn run(args: &RunArgs, quiet: bool) -> Result<()> {
    let started = Instant::now();
    let stop = stop_on_signals()?;
    let overrides = args.overrides();
    let chosen = args.gpu.as_ref().map(|gpu| Resolved::load(gpu, &overrides)).transpose()?;
    let input = Input::open(&args.input.input)?;
    let launches = select(&input, &args.input)?;
    args.outputs.check(input.files().chain(args.gpu.iter().map(Path::new)))?;

    let mut load_options = LoadOptions::default();
    load_options.always_infer = args.dependences == Some(DependenceMode::Inferred);
    load_options.stop = Some(Arc::clone(&stop));
    let or_interrupted =
        |error| if stop.load(Ordering::Relaxed) { Interrupted.into() } else { error };
    let progress = Progress::new(launches.len(), quiet);
    let first = load(&launches[0], &load_options).map_err(|error| or_interrupted(error.into()))?;
    let config = chosen.map_or_else(
        || Resolved::load(default_preset(first.kernel.program.arch), &overrides),
        Ok,
    )?;

    let threads = args.input.threads();
    let mut host = HostOptions::default();
    (host.parallel, host.window, host.sleep) = (threads > 1, args.window, !args.no_sleep);
    let mut runner = Runner {
        args,
        gpu: Gpu::new(&config, host),
        progress,
        stop: &stop,
        kernels: Vec::new(),
        warnings: input.warnings.clone(),
    };
    // This thread is one of the pool's, so that `--threads` counts them all.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).use_current_thread().build()?;
    let outcome =
        pool.install(|| runner.run_all(first, &launches, &load_options)).map_err(or_interrupted);

    let Runner { kernels, warnings, progress, .. } = runner;
    drop(progress);
    if !kernels.is_empty() || outcome.as_ref().is_err_and(anyhow::Error::is::<Interrupted>) {
        let host = Host {
            input: args.input.input.clone(),
            threads,
            seconds: started.elapsed().as_secs_f64(),
        };
        let error = outcome.as_ref().err().map(|error| format!("{error:#}"));
        args.outputs.write(&RunReport {
            config,
            kernels,
            launches: launches.len(),
            error,
            warnings,
            host,
        })?;
    }
    outcome
}

/// The first Ctrl-C, or a batch system's request to end, keeps what is finished. A second ends at once.
fn stop_on_signals() -> Result<Arc<AtomicBool>> {
    let stop = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_shutdown(signal, 130, Arc::clone(&stop))?;
        signal_hook::flag::register(signal, Arc::clone(&stop))?;
    }
    Ok(stop)
}

fn load(selected: &Selected<'_>, options: &LoadOptions) -> Result<Loaded, TraceError> {
    let started = Instant::now();
    let loaded = selected.launch.load(options)?;
    tracing::debug!("read launch {} in {:.3?}", selected.number, started.elapsed());
    Ok(loaded)
}

struct Runner<'a> {
    args: &'a RunArgs,
    gpu: Gpu,
    progress: Progress,
    stop: &'a AtomicBool,
    kernels: Vec<KernelRun>,
    warnings: Vec<String>,
}

impl Runner<'_> {
    fn run_all(
        &mut self,
        first: Loaded,
        launches: &[Selected<'_>],
        options: &LoadOptions,
    ) -> Result<()> {
        let mut loaded = Some(first);
        for (index, selected) in launches.iter().enumerate() {
            let current = loaded.expect("it was read during the launch before");
            let read_next = || launches.get(index + 1).map(|next| load(next, options));
            let (simulated, next) = rayon::join(|| self.simulate(selected, current), read_next);
            simulated?;
            loaded = next.transpose()?;
        }
        Ok(())
    }

    fn simulate(&mut self, selected: &Selected<'_>, loaded: Loaded) -> Result<()> {
        let (kernel, number) = (loaded.kernel, selected.number);
        let (launch, arch) = (kernel.launch.clone(), kernel.program.arch);
        let name = short_name(&launch.name);
        let file = selected.launch.path().unwrap_or(&self.args.input.input).display();
        let place = format!("{file}: launch {number} (`{name}`)");
        ensure!(
            self.args.dependences != Some(DependenceMode::ControlBits)
                || kernel.program.control == ControlOrigin::Given,
            "{place}: a text trace has no control bits; use --dependences inferred or scoreboard"
        );
        for warning in loaded.warnings.into_iter().chain(texture_warning(&kernel, &place)) {
            tracing::warn!("{warning}");
            self.warnings.push(warning);
        }

        let started = Instant::now();
        selected
            .copies
            .iter()
            .for_each(|&(address, bytes)| self.gpu.copy_from_host(address, bytes));
        let total = kernel.steps.total_steps();
        let result = self.gpu.run(kernel, &mut |now| {
            let fraction = total.map_or(0.0, |total| now.warp_instructions as f64 / total as f64);
            let detail = || {
                format!(
                    "{} instructions, cycle {}, {name}",
                    grouped(now.warp_instructions),
                    grouped(now.cycle.0)
                )
            };
            self.progress.update(self.kernels.len(), fraction, detail);
            if self.stop.load(Ordering::Relaxed) {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        });
        let result = result.map_err(|error| anyhow!("{place}: {error}"))?;
        tracing::debug!("simulated launch {number} in {:.3?}", started.elapsed());
        self.kernels.push(KernelRun { number, launch, arch, result });
        Ok(())
    }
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
