//! Streaming kernels: against occupancy, against arithmetic intensity, and against size.

use crate::bench::{Bench, Measured, Shape};
use crate::question::Question;

/// Room before and after an array for a stencil's neighbours.
const MARGIN: u64 = 256;

/// The cycles for each block of a long grid, of which `wave` are resident at once.
fn steady_interval(
    bench: &mut Bench,
    wave: u64,
    launch: impl Fn(&mut Bench, u64) -> Measured<crate::run::Run>,
    threads: u64,
) -> Measured {
    bench.shrink_l2()?;
    let to_fill_l2 = (2 * bench.config().l2.size.0).div_ceil(8 * threads * wave);
    // With few threads, DRAM is too far from its limit for that to matter.
    let to_fill_l2 = if threads * wave < 12_000 { 2 } else { to_fill_l2 };
    let (short, more) = (1 + to_fill_l2, if threads * wave > 1 << 15 { 5 } else { 12 });
    let first = launch(bench, short * wave)?.cycles();
    bench.shrink_l2()?;
    Ok((launch(bench, (short + more) * wave)?.cycles() - first) / (more * wave) as f64)
}

/// Unused shared memory limits the blocks on each SM.
pub(super) fn against_occupancy(question: &Question, bench: &mut Bench) -> Measured {
    let (name, threads, per_sm) =
        (question.text("kernel"), question.count("block"), question.count("blocks_per_sm"));
    let streams = match name {
        "init" | "read" => 1,
        "triad" => 4,
        _ => 2,
    };
    let resident = per_sm.min(u64::from(bench.config().sm.warps) / threads.div_ceil(32));
    bench.set(format!("sm.blocks={per_sm}"))?;
    let launch = |bench: &mut Bench, blocks| {
        let mut array = || Ok(bench.zeros(8 * blocks * threads + 2 * MARGIN)? + MARGIN);
        let arguments = [array()?, array()?, array()?, array()?, blocks * threads, 0];
        bench.run(&format!("stream/stream_{name}"), Shape::of(blocks, threads), &arguments)
    };
    let interval = steady_interval(bench, resident * bench.sms(), launch, threads)?;
    Ok(bench.rate(streams * 8 * threads, interval))
}

pub(super) fn roofline(question: &Question, bench: &mut Bench) -> Measured {
    const THREADS: u64 = 256;
    let (fmas, blocks) = (question.count("fma_per_element"), question.count("blocks"));
    let launch = |bench: &mut Bench, trips| {
        let mut array = || bench.zeros(4 * 4000 * THREADS * blocks);
        let arguments = [array()?, array()?, trips];
        bench.run(&format!("roofline/roofline_{fmas}"), Shape::of(blocks, THREADS), &arguments)
    };
    // Warps fall out of step over the first trips, which matters only where memory is near its limit.
    let [short, long] = if fmas > 200 { [1, 3] } else { [3, 8] };
    let cycles = (launch(bench, long)?.busy_cycles - launch(bench, short)?.busy_cycles)
        / (long - short) as f64;
    Ok(bench.rate((2 + 2 * fmas) * 2 * THREADS * blocks, cycles))
}

/// Launches that follow each other, in a graph or in a stream, and swap their two arrays.
pub(super) fn back_to_back(question: &Question, bench: &mut Bench) -> Measured {
    let (elements, threads, config) =
        (question.count("elements"), question.count("block"), bench.config());
    let blocks = elements / threads + 1;
    let (overhead, l2) = (f64::from(config.launch.overhead_in_mode().0), config.l2.size.0);
    let wave =
        bench.sms() * u64::from(config.sm.blocks).min(u64::from(config.sm.warps) * 32 / threads);
    let [a, b] = [bench.zeros(8 * elements)?, bench.zeros(8 * elements)?];
    let launch = |bench: &mut Bench, blocks, [to, from]: [u64; 2]| {
        bench.run("stream/scale", Shape::of(blocks, threads), &[to, from, elements])
    };
    let cycles = if 16 * elements > 2 * l2 && blocks > 32 * wave {
        overhead
            + blocks as f64
                * steady_interval(
                    bench,
                    wave,
                    |bench, blocks| launch(bench, blocks, [a, b]),
                    threads,
                )?
    } else {
        launch(bench, blocks, [b, a])?;
        launch(bench, blocks, [a, b])?.cycles()
    };
    let is_stream = question.quantity.starts_with("stream_");
    let gap = if is_stream { bench.config().gap_between_launches().0 } else { 0 };
    Ok(bench.rate(16 * elements, cycles + f64::from(gap)))
}
