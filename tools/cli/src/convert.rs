//! `convert`: writes the launches of any input as a trace.

use std::ops::ControlFlow;

use anyhow::{Result, anyhow, bail};
use cyclewarp_traces::{Format, TraceWriter};

use crate::args::{ConvertArgs, TraceFormat};
use crate::input::Opened;
use crate::output::refuse_inputs;
use crate::progress::Progress;
use crate::report::{grouped, short_name};

pub(crate) fn convert(args: &ConvertArgs, quiet: bool) -> Result<()> {
    let format = format(args)?;
    let input = Opened::new(&args.input)?;
    refuse_inputs(&[&args.output], input.files())?;
    args.input
        .threads
        .pool()?
        .install(|| write(args, format, &input, quiet))
        .map_err(|error| input.or_interrupted(error))
}

fn format(args: &ConvertArgs) -> Result<Format> {
    let extension = args.output.extension().filter(|_| !args.output.is_dir());
    Ok(match (args.to, extension) {
        (Some(TraceFormat::Cwt), _) => Format::Cwt,
        (Some(TraceFormat::Accelsim), _) | (None, None) => Format::AccelSim,
        (None, Some(extension)) if extension.eq_ignore_ascii_case("cwt") => Format::Cwt,
        (None, Some(_)) => bail!(
            "{}: the name does not tell the format; end it in .cwt, or give --to cwt or --to accelsim",
            args.output.display()
        ),
    })
}

fn write(args: &ConvertArgs, format: Format, input: &Opened<'_>, quiet: bool) -> Result<()> {
    let mut writer = TraceWriter::create(&args.output, format)?;
    let mut progress = Progress::new(input.numbers.len(), quiet);
    for (done, ready) in input.start(&input.numbers)?.enumerate() {
        let ready = ready?;
        ready.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
        ready.copies.iter().for_each(|&(address, bytes)| writer.host_copy(address, bytes));
        let (name, total) =
            (short_name(&ready.kernel.launch.name), ready.kernel.steps.total_steps());
        let written = writer.launch(ready.kernel, &mut |steps| {
            let fraction = total.map_or(0.0, |total| steps as f64 / total as f64);
            progress.update(done, fraction, || format!("{} instructions, {name}", grouped(steps)));
            if input.is_stopped() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        writer = written.map_err(|error| {
            anyhow!("{}: launch {} (`{name}`): {error}", ready.path.display(), ready.number)
        })?;
    }
    writer.finish()?;
    drop(progress);
    let launches = if input.numbers.len() == 1 { "launch" } else { "launches" };
    tracing::info!("wrote {} {launches} to {}", input.numbers.len(), args.output.display());
    Ok(())
}
