//! `measure`: builds the measuring kit for the GPU of this machine, and runs it. `config fit`
//! makes a config from its file.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow, ensure};
use cyclewarp_configs::Resolved;
use cyclewarp_launch::{BuiltProgram, Toolchain};
use cyclewarp_micro::kit;
use wildmatch::WildMatch;

use crate::args::{FitArgs, MeasureArgs};
use crate::host;
use crate::output::{check_outputs, write_to};

pub(crate) fn measure(MeasureArgs { out, only }: &MeasureArgs, quiet: bool) -> Result<()> {
    let is_named = |id: &str, name: &String| {
        id.split('/').next() == Some(name) || WildMatch::new(name).matches(id)
    };
    let tasks: Vec<_> = kit::tasks()
        .filter(|task| only.is_empty() || only.iter().any(|name| is_named(task.id(), name)))
        .collect();
    let example = kit::tasks().next().map_or("", kit::Task::id);
    ensure!(
        !tasks.is_empty(),
        "--only names none of the kit's questions, which are like `{example}`"
    );
    check_outputs(&[out], std::iter::empty())?;

    let probe = build("-DPROBE")?;
    let probed = output_of(&mut Command::new(probe.path())).context("found no GPU to measure")?;
    let (arch, device) = probed.trim().split_once(' ').context("the GPU has no name")?;
    tracing::info!("building the kit for {device}");
    // As in the built-in runs, Ada gets the code of GA10x.
    let program = build(&format!("-arch={}", arch.replace("sm_89", "sm_86")))?;

    let requests = program.path().with_file_name("requests");
    fs::write(&requests, tasks.iter().map(|task| task.request()).collect::<String>())?;
    let mut child =
        Command::new(program.path()).stdin(File::open(requests)?).stdout(Stdio::piped()).spawn()?;
    let (mut progress, mut answers) =
        (host::terminal(quiet).watcher.begin("figure", tasks.len()), Vec::new());
    for (&task, line) in
        tasks.iter().zip(BufReader::new(child.stdout.take().expect("it is piped")).lines())
    {
        progress.one_more(&|| task.id().into());
        answers.push((task, line?));
    }
    drop(progress);
    let status = child.wait()?;
    ensure!(
        status.success() && answers.len() == tasks.len(),
        "the kit stopped after {} of {} figures, with {status}",
        answers.len(),
        tasks.len()
    );
    write_to(out, kit::write(device, &answers).as_bytes())?;
    tracing::info!(
        "wrote {} figures; score them with `cyclewarp validate --measurements {} --gpu NAME`",
        answers.len(),
        out.display()
    );
    Ok(())
}

pub(crate) fn fit_config(FitArgs { file, extends, out }: &FitArgs) -> Result<()> {
    let base = Resolved::load(extends, &[""; 0])?;
    check_outputs(&[out], base.files().chain([file.as_path()]))?;
    let fitted = cyclewarp_validation::fit_config(file, extends)?;
    fitted.warnings.iter().for_each(|text| tracing::warn!("{}: {text}", file.display()));
    write_to(out, fitted.text.as_bytes())
}

fn build(flag: &str) -> Result<BuiltProgram> {
    let built = Toolchain::default().build(&kit::SOURCES, &[flag.into(), "-w".into()]);
    built.map_err(|why| anyhow!(why)).context("cannot build the kit")
}

fn output_of(command: &mut Command) -> Result<String> {
    let output = command.output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8_lossy(&output.stdout).into())
}
