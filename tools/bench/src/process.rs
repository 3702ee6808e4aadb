//! Runs a program and measures the whole process.
#![allow(unsafe_code, reason = "only wait4 gives one child's CPU time and peak memory")]

use std::io::{Read, Seek};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};

/// macOS counts peak memory in bytes, and Linux in KiB.
const UNITS_PER_MIB: f64 = if cfg!(target_os = "macos") { 1024.0 * 1024.0 } else { 1024.0 };

#[derive(Clone, Copy)]
pub(crate) struct Cost {
    pub(crate) wall_seconds: f64,
    /// User and system.
    pub(crate) cpu_seconds: f64,
    pub(crate) peak_mib: f64,
}

/// Its cost and its standard output. A failure is an error that quotes its standard error.
pub(crate) fn measure(command: &mut Command) -> Result<(Cost, String)> {
    measure_with_log(command).map(|(cost, [output, _])| (cost, output))
}

/// The same, with its standard error after its standard output.
pub(crate) fn measure_with_log(command: &mut Command) -> Result<(Cost, [String; 2])> {
    let mut outputs = [tempfile::tempfile()?, tempfile::tempfile()?];
    command.stdin(Stdio::null()).stdout(outputs[0].try_clone()?).stderr(outputs[1].try_clone()?);
    let started = Instant::now();
    let child = command.spawn().with_context(|| format!("cannot start {command:?}"))?;
    let mut status = 0;
    // SAFETY: `rusage` is plain numbers, for which zero is valid, and both pointers are to locals.
    let (waited, usage) = unsafe {
        let mut usage = std::mem::zeroed();
        (libc::wait4(child.id().cast_signed(), &raw mut status, 0, &raw mut usage), usage)
    };
    let wall_seconds = started.elapsed().as_secs_f64();

    let [output, errors] = outputs.each_mut().map(|file| {
        let mut bytes = Vec::new();
        file.rewind().and_then(|()| file.read_to_end(&mut bytes))?;
        std::io::Result::Ok(String::from_utf8_lossy(&bytes).into_owned())
    });
    ensure!(waited > 0 && status == 0, "{command:?} failed: {}", errors?.trim_end());
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    let cpu_seconds = seconds(usage.ru_utime) + seconds(usage.ru_stime);
    Ok((
        Cost { wall_seconds, cpu_seconds, peak_mib: usage.ru_maxrss as f64 / UNITS_PER_MIB },
        [output?, errors?],
    ))
}
