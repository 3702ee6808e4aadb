//! Bandwidth of shared memory, L1, L2 and DRAM.

use cyclewarp_sim::Counter;

use crate::bench::{Bench, Measured, Shape};
use crate::question::Question;

const MIB: u64 = 1 << 20;
/// What a warp of `sweep` takes at a time.
const PIECE: u64 = 2048;

/// All SMs read the same buffer again and again.
pub(super) fn reread(question: &Question, bench: &mut Bench) -> Measured {
    /// Of a larger one they read only this much. It is in L2 if the whole would be.
    const MOST: u64 = 512 << 10;
    let (footprint, arrays) = (question.footprint(), question.count("variant"));
    let bytes = footprint.min(MOST);
    let (n, apart) = (bytes / 4 / arrays, footprint / 4 / arrays);
    let threads = if arrays == 1 { 256 } else { n.min(512) };
    let stem = if arrays == 1 { "reread" } else { "reread_pairs" };
    let kernel = match n / threads {
        steps @ (1 | 2 | 4 | 8 | 16) => format!("bandwidth/{stem}_{threads}_{steps}"),
        _ => format!("bandwidth/{stem}_{threads}"),
    };
    let (shape, data) = (Shape::of(bench.sms(), threads), bench.zeros(footprint)?);
    let launch =
        |bench: &mut Bench, repeats| bench.run(&kernel, shape, &[data, n, apart, repeats, 0]);
    let cycles = if footprint > bench.config().l2.size.0 {
        launch(bench, 1)?.busy_cycles
    } else {
        let least = (MOST / 4 / bytes).max(1);
        bench.slope([least, least + (MOST / 2).div_ceil(bytes).max(2)], launch)?
    };
    Ok(bench.rate(bytes * bench.sms(), cycles))
}

/// Each block reads 512 KiB, and the blocks go round the buffer.
pub(super) fn shares(question: &Question, bench: &mut Bench) -> Measured {
    const SHARE: u64 = 512 << 10;
    let (footprint, config) = (question.footprint(), bench.config());
    let (shares, wave) = (footprint / SHARE, bench.sms() * u64::from(config.sm.warps / 32));
    let fits = footprint <= 2 * config.l2.size.0;
    let data = bench.zeros(footprint)?;
    let mut launch =
        |waves| bench.run("bandwidth/read_share", Shape::of(waves * wave, 1024), &[data, shares]);
    let waves = if fits {
        launch(shares.div_ceil(wave)).map(|_| shares.div_ceil(wave).max(2))?
    } else {
        1
    };
    let cycles = launch(waves)?.busy_cycles;
    Ok(bench.rate(waves * wave * SHARE, cycles))
}

pub(super) fn of_l2(question: &Question, bench: &mut Bench) -> Measured {
    let is_per_sm = question.quantity == "l2_read_per_sm";
    let (footprint, blocks) = if is_per_sm {
        (16 * MIB, question.count("active_sms"))
    } else {
        (question.footprint(), 2 * bench.sms())
    };
    let kernel = if question.quantity == "l2_write_bandwidth" {
        "bandwidth/sweep_write"
    } else {
        "bandwidth/sweep_read"
    };
    let (data, per_pass) = (bench.zeros(footprint)?, footprint.max(blocks * 32 * PIECE));
    let mut launch =
        |passes| bench.run(kernel, Shape::of(blocks, 1024), &[data, footprint / PIECE, passes]);
    launch(2)?;
    let passes = (96 * MIB / per_pass).min(blocks).max(1);
    let cycles = launch(passes)?.cycles() - f64::from(bench.config().launch.overhead_in_mode().0);
    Ok(if is_per_sm {
        (passes * per_pass / blocks) as f64 / cycles
    } else {
        bench.rate(passes * per_pass, cycles)
    })
}

pub(super) fn of_dram(question: &Question, bench: &mut Bench) -> Measured {
    let (operation, blocks) = match &*question.quantity {
        "dram_read_per_sm" => ("read", question.count("active_sms")),
        "dram_write_per_sm" => ("write", question.count("active_sms")),
        _ => (question.text("op"), 2 * bench.sms()),
    };
    let arrays = match operation {
        "5r1w" => 6,
        "1r1w" => 2,
        _ => 1,
    };
    bench.shrink_l2()?;
    let per_round = blocks * 32 * PIECE * arrays;
    // By then L2 and its write-backs are full.
    let short = (2 * bench.config().l2.size.0 * arrays).div_ceil(per_round);
    let cycles = bench.slope(
        [short, short + (24 * MIB).div_ceil(per_round).max(6 / arrays)],
        |bench, rounds| {
            let arguments = [bench.zeros(rounds * per_round)?, rounds * blocks * 32, 1];
            bench.run(&format!("bandwidth/sweep_{operation}"), Shape::of(blocks, 1024), &arguments)
        },
    )?;
    Ok(if question.quantity == "dram_bandwidth" {
        bench.rate(per_round, cycles)
    } else {
        (per_round / blocks) as f64 / cycles
    })
}

/// One block on 64 KiB.
pub(super) fn of_one_sm(question: &Question, bench: &mut Bench) -> Measured {
    const BYTES: u64 = 64 << 10;
    let threads =
        if question.text("threads").is_empty() { 1024 } else { question.count("threads") };
    let (width, data, shape) =
        (question.count("width_b"), bench.zeros(BYTES)?, Shape::of(1, threads));
    if question.quantity == "global_store_one_sm" {
        let launch = |bench: &mut Bench, passes| {
            bench.run("bandwidth/sweep_write", shape, &[data, BYTES / PIECE, passes])
        };
        return Ok(BYTES as f64 / bench.slope([4, 20], launch)?);
    }
    let kernel = format!("bandwidth/{}_{width}", question.quantity);
    let shape = shape.with_shared(if question.quantity == "shared_read" { BYTES } else { 0 });
    Ok((8 * threads * width) as f64
        / bench.slope([16, 144], |bench, steps| bench.run(&kernel, shape, &[data, steps]))?)
}

pub(super) fn sliding(_: &Question, bench: &mut Bench) -> Measured {
    let shape = Shape::of(2 * bench.sms(), 1024);
    let per_step = 16 * shape.blocks * shape.threads;
    let data = bench.zeros(per_step + MIB)?;
    Ok(per_step as f64
        / bench.slope([4, 16], |bench, steps| {
            bench.run("bandwidth/read_sliding", shape, &[data, steps])
        })?)
}

/// Cycles, or passes through L1's data or tags, for each load that hits.
pub(super) fn strided(question: &Question, bench: &mut Bench) -> Measured {
    const LOADS_PER_TRIP: f64 = 32.0 * 8.0;
    const TRIPS: u64 = 32;
    let (kernel, data) =
        (format!("bandwidth/strided_{}", question.text("type")), bench.zeros(MIB)?);
    let launch = |bench: &mut Bench, trips| {
        bench.run(&kernel, Shape::of(1, 1024), &[data, question.count("stride"), trips, 0])
    };
    let counter = match &*question.quantity {
        "load_interval" => return Ok(bench.slope([8, 8 + TRIPS], launch)? / LOADS_PER_TRIP),
        "data_wavefronts" => Counter::L1DataWavefronts,
        _ => Counter::L1TagWavefronts,
    };
    Ok(launch(bench, 1)?.stats.get(counter) as f64 / LOADS_PER_TRIP)
}
