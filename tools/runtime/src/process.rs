//! Starts the program with the stand-in libraries, and answers its calls until it ends.

use std::collections::{BTreeSet, HashMap};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{env, fs, io, thread};

use anyhow::{Context as _, Result, ensure};
use cyclewarp_files::Scratch;

use crate::context::Context;
use crate::link::Link;
use crate::program::Attendance;
use crate::status::{Failure, NOT_SUPPORTED};
use crate::{Device, Program, calls};

macro_rules! embed {
    ($($name:literal)+) => { [$(($name, include_bytes!(concat!(env!("OUT_DIR"), "/", $name)))),+] };
}

const LIBRARIES: [(&str, &[u8]); 3] = embed!("libcudart.so.12" "libcudart.so.13" "libcuda.so.1");

/// How a program ended.
#[derive(Debug)]
#[non_exhaustive]
pub struct Ended {
    /// Its own status.
    pub status: ExitStatus,
    /// What it asked for that is not implemented. It then took a way that it would not take on a GPU.
    pub lacking: BTreeSet<String>,
}

/// Runs a program to its end. It shares this process's standard streams. A kernel that cannot be
/// executed or simulated is an error, which ends the program; so does the host's `stop`.
pub fn run(program: &Program, timing: &mut Device) -> Result<Ended> {
    let (config, stop) =
        (&timing.simulation.result().config.config().clone(), &timing.host.stop.clone());
    ensure!(cfg!(target_os = "linux"), "CUDA programs run on Linux only");
    let remedy = "cannot set up the stand-in runtime; set TMPDIR to a short path without blanks where programs may run";
    let folder = private_folder().context(remedy)?;
    let socket = folder.path().join("calls");
    let listener = UnixListener::bind(&socket).context(remedy)?;
    let child = start(program, folder.path(), &socket)
        .with_context(|| format!("cannot start {}", program.path().display()))?;

    let (has_ended, is_unwanted) = (AtomicBool::new(false), AtomicBool::new(false));
    thread::scope(|scope| {
        let watcher = scope.spawn(|| {
            let status =
                wait(child, || stop.load(Ordering::Relaxed) || is_unwanted.load(Ordering::Relaxed));
            has_ended.store(true, Ordering::SeqCst);
            // Wakes the listener.
            drop(UnixStream::connect(&socket));
            status
        });
        let served = serve(&listener, &has_ended, &mut || Context::new(config, stop), timing);
        is_unwanted.store(served.is_err() || timing.has_enough, Ordering::Relaxed);
        let status = watcher.join().expect("it does not panic");
        Ok(Ended { lacking: served?, status: status? })
    })
}

/// Whoever can reach the socket can make the program do anything.
fn private_folder() -> io::Result<Scratch> {
    let folder = Scratch::new()?;
    // The loader splits its list of libraries at these.
    if folder.path().to_string_lossy().contains([' ', ':']) {
        return Err(io::Error::other("the path has a blank or a colon"));
    }
    LIBRARIES.iter().try_for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes))?;
    Ok(folder)
}

/// Preloading wins over the program's own search path, and over a real driver.
fn start(program: &Program, folder: &Path, socket: &Path) -> io::Result<Child> {
    let mut preload = env::var_os("LD_PRELOAD").unwrap_or_default();
    for (name, _) in LIBRARIES {
        preload.push(":");
        preload.push(folder.join(name));
    }
    let mut command = Command::new(&program.name);
    command.args(&program.arguments).env("LD_PRELOAD", preload).env("CYCLEWARP_RUNTIME", socket);
    match &program.attendance {
        Attendance::Shared => &mut command,
        Attendance::OutputDiverted => command.stdout(io::stderr()),
        Attendance::Unattended { folder } => command
            .current_dir(folder)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null()),
    }
    .spawn()
}

fn wait(mut child: Child, must_end: impl Fn() -> bool) -> io::Result<ExitStatus> {
    loop {
        match child.try_wait()? {
            Some(status) => return Ok(status),
            None if must_end() => return child.kill().and_then(|()| child.wait()),
            None => thread::sleep(Duration::from_millis(5)),
        }
    }
}

fn serve<'a>(
    listener: &UnixListener,
    has_ended: &AtomicBool,
    new_context: &mut dyn FnMut() -> Context<'a>,
    timing: &mut Device,
) -> Result<BTreeSet<String>> {
    let (mut contexts, mut lacking) = (HashMap::new(), BTreeSet::new());
    loop {
        let (stream, _) = listener.accept()?;
        if has_ended.load(Ordering::SeqCst) {
            return Ok(lacking);
        }
        let Ok(mut link) = Link::accept(stream) else { continue };
        if !contexts.contains_key(&link.process) {
            // Processes take turns on a GPU.
            let everything = timing.streams.everything();
            timing.streams.synchronise(everything);
        }
        let context = contexts.entry(link.process).or_insert_with(&mut *new_context);
        let status = match calls::answer(context, &mut link, timing) {
            _ if timing.has_enough => return Ok(lacking),
            Ok(value) => {
                // A program that is gone is noticed by its status.
                let _ = link.give_back(value);
                continue;
            }
            Err(Failure::Gone) => continue,
            Err(Failure::Refused(status)) => status,
            Err(Failure::Lacking(what)) => {
                let is_new = lacking.insert(what.clone());
                // What it launches from here on is not what it would launch on a GPU.
                timing.has_enough = timing.profiler.is_some();
                if timing.has_enough {
                    return Ok(lacking);
                } else if is_new {
                    tracing::error!(
                        "{what} is not implemented, and returns an error; docs/exec.md lists the calls to use instead"
                    );
                }
                NOT_SUPPORTED
            }
            Err(Failure::Fatal(error)) => {
                // What it has printed so far may help.
                let _ =
                    link.call_named("fflush", &[0]).and_then(|_| link.call_named("_exit", &[1]));
                return Err(error);
            }
        };
        context.thread(&link).last_error = status.0;
        let _ = link.give_back(status.0.into());
    }
}
