//! Runs whole programs, and compares the first launch of each kernel with a table of measured times.

mod first_launches;
mod name;
mod repeats;
mod table;

use std::ffi::OsString;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use cyclewarp_configs::Resolved;
use cyclewarp_driver::{Host, Request};
use cyclewarp_files::Scratch;
use cyclewarp_runtime::{Device, Program};
use wildmatch::WildMatch;

use crate::outcome::{NotRun, failed, unsupported};
use crate::{Options, Outcome, Status, Validation, ValidationError};
use first_launches::{FirstLaunches, News};
use table::{MeasuredKernel, MeasuredProgram};

const LONGEST_FILE_MIB: u64 = 16;
const TICK: Duration = Duration::from_millis(50);
/// The card of gpuFLOPBench's measurements of HeCBench, at the profiler's base clocks. On such cards
/// the profiler's duration is 180 ns longer than its elapsed cycles (measured: profiles with locked clocks).
const USUAL_CARD: (&str, [&str; 4]) = (
    "rtx-3080",
    ["clocks.core=1440MHz", "clocks.l2=1354MHz", "clocks.dram=9501MHz", "launch.overhead=1960"],
);
/// A shorter launch is mostly overhead.
const SHORTEST_SOLID_NS: f64 = 10_000.0;

/// Kernels that were measured in their programs.
#[derive(Clone, Debug)]
pub struct Programs {
    programs: Vec<MeasuredProgram>,
    config: Resolved,
}

impl Programs {
    /// The rows of a table that any of these name, or all if there are none. A name is a program's,
    /// a case's id, or a pattern with `*`. They are simulated on `gpu` with these overrides, as
    /// under a profiler.
    pub fn open(
        file: &Path,
        names: &[impl AsRef<str>],
        gpu: Option<&str>,
        overrides: &[String],
    ) -> Result<Self, ValidationError> {
        let text = cyclewarp_files::text::read_lossy(file, LONGEST_FILE_MIB)
            .map_err(|why| ValidationError::new(file.display(), why))?;
        let mut programs = table::read(&text).map_err(|(line, why)| {
            ValidationError::new(format!("{}:{line}", file.display()), why)
        })?;
        let names = || names.iter().map(|name| name.as_ref().trim());
        let is_named = |program: &str, kernel: &MeasuredKernel, name: &str| {
            [program, &kernel.id]
                .iter()
                .any(|own| *own == name || WildMatch::new(name).matches(own))
        };
        for name in names() {
            let has =
                |own: &MeasuredProgram| own.kernels.iter().any(|k| is_named(&own.name, k, name));
            if !programs.iter().any(has) {
                return Err(ValidationError::new(
                    file.display(),
                    format!("it has no program `{name}`"),
                ));
            }
        }
        for MeasuredProgram { name: program, kernels, .. } in &mut programs {
            kernels.retain(|own| {
                names().next().is_none() || names().any(|name| is_named(program, own, name))
            });
        }
        programs.retain(|own| !own.kernels.is_empty());

        let (gpu, clocks) = gpu.map_or((USUAL_CARD.0, &USUAL_CARD.1[..]), |gpu| (gpu, &[]));
        let own = overrides.iter().map(String::as_str);
        let all: Vec<_> =
            clocks.iter().copied().chain(["launch.mode=profiled"]).chain(own).collect();
        let config =
            Resolved::load(gpu, &all).map_err(|error| ValidationError(error.to_string()))?;
        Ok(Self { programs, config })
    }

    /// The ids of their kernels, each `PROGRAM/KERNEL`.
    pub fn ids(&self) -> impl Iterator<Item = &str> {
        self.programs.iter().flat_map(|own| &own.kernels).map(|own| own.id.as_str())
    }

    /// Runs the executables in `binaries`, as many at once as the current rayon pool has threads.
    /// `finished` is called as each kernel has been timed.
    pub fn validate(
        &self,
        binaries: &Path,
        options: &Options,
        finished: &(dyn Fn(&Outcome) + Sync),
    ) -> Result<Validation, ValidationError> {
        let binaries =
            std::path::absolute(binaries).ok().filter(|own| own.is_dir()).ok_or_else(|| {
                let why = "there is no such folder; give the one that holds the executables";
                ValidationError::new(binaries.display(), why)
            })?;
        // A thread that waits within one program must not take up another, whose time would count for both.
        let (next, threads) = (AtomicUsize::new(0), rayon::current_num_threads());
        let work = || {
            let taken =
                std::iter::from_fn(|| self.programs.get(next.fetch_add(1, Ordering::Relaxed)));
            Vec::from_iter(taken.flat_map(|own| self.outcomes(own, &binaries, options, finished)))
        };
        let mut cases: Vec<_> = thread::scope(|scope| {
            let workers: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
            workers.into_iter().flat_map(|own| own.join().expect("it does not panic")).collect()
        });
        cases.sort_by_cached_key(|case| self.ids().position(|id| id == case.id));
        Ok(Validation { cases, timed: true })
    }

    fn outcomes(
        &self,
        measured: &MeasuredProgram,
        binaries: &Path,
        options: &Options,
        finished: &(dyn Fn(&Outcome) + Sync),
    ) -> Vec<Outcome> {
        let (host, (sender, receiver)) = (Host::default(), mpsc::channel());
        let awaited =
            measured.kernels.iter().map(|own| (own.clone(), self.unplayed(measured, own)));
        let profiler = FirstLaunches {
            awaited: awaited.collect(),
            news: sender,
            config: self.config.clone(),
            program: binaries.join(&measured.name),
            options: options.clone(),
            repeats: repeats::Repeats::default(),
        };
        let mut outcomes = Vec::new();
        let NotRun(status, why) = thread::scope(|scope| {
            let running = scope.spawn(|| run(measured, profiler, &host));
            let (mut is_simulating, mut time) = (false, Duration::ZERO);
            loop {
                match receiver.recv_timeout(TICK) {
                    Ok(News::Simulating) => is_simulating = true,
                    Ok(News::Simulated(outcome)) => {
                        is_simulating = false;
                        finished(&outcome);
                        outcomes.push(*outcome);
                    }
                    Err(RecvTimeoutError::Timeout) if is_simulating => {}
                    Err(RecvTimeoutError::Timeout) => time += TICK,
                    Err(RecvTimeoutError::Disconnected) => break,
                }
                host.stop.store(
                    time > options.program_time_limit || options.is_stopped(),
                    Ordering::Relaxed,
                );
            }
            let ended = running.join().expect("it does not panic").unwrap_or_else(|why| why);
            let seconds = options.program_time_limit.as_secs();
            match host.stop.load(Ordering::Relaxed) {
                true if options.is_stopped() => NotRun(Status::Skipped, "interrupted".into()),
                true => NotRun(
                    Status::Skipped,
                    format!("its program did not reach it in {seconds} s; raise --timeout"),
                ),
                false => ended,
            }
        });
        for kernel in &measured.kernels {
            if !outcomes.iter().any(|own| own.id == kernel.id) {
                let unplayed = self.unplayed(measured, kernel);
                let outcome = Outcome { status, reason: Some(why.clone()), ..unplayed };
                finished(&outcome);
                outcomes.push(outcome);
            }
        }
        outcomes
    }

    fn unplayed(&self, program: &MeasuredProgram, kernel: &MeasuredKernel) -> Outcome {
        let config = self.config.config();
        Outcome {
            generation: Some(config.architecture.generation().into()),
            author: Some(program.name.clone()),
            solid: kernel.nanoseconds >= SHORTEST_SOLID_NS,
            gpu: Some(config.description.clone()),
            config_hash: Some(self.config.hash().into()),
            ..Outcome::new(&kernel.id, Some(kernel.nanoseconds), "ns")
        }
    }
}

/// Either way, the result says why a kernel that has not come will not.
fn run(measured: &MeasuredProgram, profiler: FirstLaunches, host: &Host) -> Result<NotRun, NotRun> {
    let path = profiler.program.clone();
    if !path.is_file() {
        return Err(NotRun(Status::Missing, format!("there is no program {}", path.display())));
    }
    let arguments: Vec<_> = measured.arguments.iter().map(OsString::from).collect();
    let mut program = Program::open(path.as_os_str(), &arguments).map_err(unsupported)?;
    let (scratch, files) =
        (Scratch::new().map_err(failed)?, path.with_file_name(format!("{}.files", measured.name)));
    program.run_unattended_in(if files.is_dir() { &files } else { scratch.path() });

    let mut device = Device::new(profiler.config.clone(), &Request::new(&path), host);
    device.profiler = Some(Box::new(profiler));
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().map_err(failed)?;
    let ended = pool.install(|| cyclewarp_runtime::run(&program, &mut device));
    let ended = ended.map_err(|error| failed(format!("{error:#}")))?;
    Ok(if ended.lacking.is_empty() {
        failed(format!(
            "its program ended with {} before any launch of this name and shape",
            ended.status
        ))
    } else {
        unsupported(format!("its program did not get {}", Vec::from_iter(ended.lacking).join(", ")))
    })
}
