//! Computes a launch's results and has it simulated.
//!
//! Most launches compute the same whatever their timing, so the two go side by side. One that reads
//! the clock or races gets its results from the simulation itself.

use std::ops::ControlFlow;

use anyhow::{Context as _, Result};
use cyclewarp_exec::{Call, Summary};
use cyclewarp_isa::{Instruction, Mark, Order, Pace};

use crate::Fate;
use crate::context::Context;
use crate::device::Device;

/// The launch comes after the `earlier` ones.
pub(crate) fn execute(
    context: &mut Context<'_>,
    call: &Call,
    earlier: Mark,
    timing: &mut Device,
) -> Result<Summary> {
    let (device, mut options) = (&mut context.device, context.options.clone());
    if let Some(profiler) = &mut timing.profiler {
        let mut steps = || Ok(device.clone().launch(call, &options)?);
        let fate = profiler.before(call.shape(), call.arguments(), &mut steps);
        timing.has_enough = fate == Fate::Last;
        if fate != Fate::Executed {
            return Ok(Summary::default());
        }
        return Ok(device.run(call, &options).inspect(|summary| profiler.after(summary))?);
    }
    let kernel = device.launch(call, &options)?;
    let mut before = device.clone();
    let reads_time = kernel.program.instructions.iter().any(Instruction::reads_time);
    let order = call.order.unwrap_or(Order::ALONE);
    let is_alone = order.overlaps == 0 && order.is_fence && timing.simulates_in_full(&kernel);
    if !(reads_time || is_alone && kernel.steps.pace() != Pace::Free) {
        let (summary, simulated) = rayon::join(
            || device.run(call, &options),
            || timing.launch(kernel, || Ok(before.launch(call, &options)?)),
        );
        let summary = summary?;
        return simulated.map(|()| summary);
    }

    if order.overlaps == 0 {
        timing.streams.synchronise(earlier);
        timing.simulation.synchronise()?;
    } else {
        let name = &kernel.launch.name;
        timing.warn(format!(
            "`{name}` reads the clock while it overlaps other launches; it gets the times of a run by itself"
        ));
    }
    options.first_cycle = timing.simulation.next_start();
    let (with_results, underway) = device.start(call, &options)?;
    let mut again = || Ok(before.launch(call, &options)?);
    if is_alone {
        timing.launch(with_results, again)?;
        timing.simulation.synchronise()?;
    } else {
        let flow = || {
            if timing.host.is_stopped() {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        };
        timing.simulation.gpu().run(with_results, &mut |_| flow())?;
        timing.launch(again()?, again)?;
    }
    device.complete(underway).context("the launch was not simulated to its end")
}
