//! Latency of shared memory, L1, L2 and DRAM.

use std::sync::{Arc, OnceLock};

use cyclewarp_exec::Fill;
use cyclewarp_isa::Opcode;

use super::chain::Chain;
use super::cluster;
use crate::NoResult::Unreproducible;
use crate::bench::{Bench, Measured, Shape};
use crate::question::Question;
use crate::run::quantile;

const HOPS_PER_TRIP: u64 = 32;
const TIMED_TRIPS: u64 = 96;
/// A chain of up to this size is followed round several times first, to bring L1 to its lasting state.
const L1_MATTERS_UP_TO: u64 = 512 << 10;
const L1_WARMING_PASSES: u64 = 6;

pub(super) fn random_chase(question: &Question, bench: &mut Bench) -> Measured {
    let spacing =
        if question.text("spacing_b").is_empty() { 128 } else { question.count("spacing_b") };
    let operator = if question.text("op") == "cg" { "cg" } else { "ca" };
    chase(bench, question.footprint(), spacing, operator)
}

pub(super) fn chase(bench: &mut Bench, bytes: u64, spacing: u64, operator: &str) -> Measured {
    let chain = Chain::new(bench, bytes, spacing)?;
    chain.warm(bench)?;
    let untimed =
        if bytes <= L1_MATTERS_UP_TO { L1_WARMING_PASSES * chain.links / HOPS_PER_TRIP } else { 0 };
    let arguments = [chain.address, untimed + 1, TIMED_TRIPS];
    let run = bench.run(&format!("latency/chase_{operator}"), Shape::of(1, 1), &arguments)?;
    Ok(run.last_span() / (TIMED_TRIPS * HOPS_PER_TRIP) as f64)
}

/// The largest footprint, in KiB, at which a chase is less than half as slow again as in a small one.
pub(super) fn l1_capacity(_: &Question, bench: &mut Bench) -> Measured {
    let limit = 1.5 * chase(bench, 2 << 10, 128, "ca")?;
    let (mut fits, mut misses) = (2, L1_MATTERS_UP_TO >> 10);
    while misses - fits > 1 {
        let middle = fits.midpoint(misses);
        let is_fast = chase(bench, middle << 10, 128, "ca")? < limit;
        (fits, misses) = if is_fast { (middle, misses) } else { (fits, middle) };
    }
    Ok(fits as f64)
}

/// Ascending pointers. The figure for L1 includes its first misses.
pub(super) fn sequential_chase(question: &Question, bench: &mut Bench) -> Measured {
    let (links, spacing, trips, operator) = match question.text("level") {
        "shared" => return shared(bench, "latency/chase_shared_indices"),
        "l1" => (4096, 8, 1024, "ca"),
        "l2" => (4096, 8, 1024, "cg"),
        _ => (8192, 32, 256, "cg"),
    };
    let placed = Arc::new(OnceLock::new());
    let first = Arc::clone(&placed);
    let next = move |index: u64| {
        first.get().expect("it has been placed") + (8 * index + spacing) % (links * spacing)
    };
    let address = bench.buffer(links * spacing, Fill::elements(8, next))?;
    placed.get_or_init(|| address);
    if question.text("level") != "dram" {
        bench.preload(address, links * spacing);
    }
    let run =
        bench.run(&format!("latency/chase_{operator}"), Shape::of(1, 1), &[address, 0, trips])?;
    Ok(run.last_span() / (trips * HOPS_PER_TRIP) as f64)
}

fn shared(bench: &mut Bench, kernel: &str) -> Measured {
    const TRIPS: u64 = 129;
    Ok(bench.run(kernel, Shape::of(1, 1), &[TRIPS])?.last_span() / ((TRIPS - 1) * 16) as f64)
}

pub(super) fn of_level(question: &Question, bench: &mut Bench) -> Measured {
    let (is_in_l2, share) = match question.text("level") {
        "shared" => return shared(bench, "latency/chase_shared"),
        "shared_via_cluster_window" => return cluster::own_latency(bench),
        "l1" => return chase(bench, 16 << 10, 128, "ca"),
        // Half of the lines are near, and half far. The slow tail is 6.5% of all. A source that
        // does not tell the halves apart gives the near one.
        "l2" | "l2_near" => (true, 0.25),
        "l2_far" => (true, 0.75),
        "dram_near" => (false, 0.235),
        "dram_far" => (false, 0.7),
        "dram_slow_tail" => (false, 0.9675),
        _ => {
            return Err(Unreproducible(
                "a store returns nothing, and its source does not say what was timed",
            ));
        }
    };
    let bytes = if is_in_l2 { 8 << 20 } else { 256 << 20 };
    let chain = Chain::new(bench, bytes, 128)?;
    bench.preload(chain.address, if is_in_l2 { bytes } else { 0 });
    let shape = Shape { watched: |own| own.opcode == Opcode::LDG, ..Shape::of(1, 1) };
    let run = bench.run("latency/chase_cg", shape, &[chain.address, 0, TIMED_TRIPS])?;
    Ok(quantile(run.readings[0].windows(2).map(|pair| pair[1] - pair[0]), share))
}
