//! Each source's method, repeated. The originals run for milliseconds; these take the slope between
//! two short runs, or time a stretch after the start.

mod bandwidth;
mod chain;
mod cluster;
mod core;
mod latency;
mod stream;
mod tensor;
mod tma;

use crate::NoResult::Unreproducible;
use crate::bench::{Bench, Measured};
use crate::question::Question;

pub(crate) fn measure(question: &Question, bench: &mut Bench) -> Measured {
    let method = match &*question.quantity {
        "chase_latency" => latency::random_chase,
        "sequential_chase_latency" => latency::sequential_chase,
        "l1_capacity" => latency::l1_capacity,
        "device_attribute" => device_attribute,
        "load_latency" => latency::of_level,

        "reread_bandwidth" => bandwidth::reread,
        "l2_read_bandwidth" if question.source == "gb-l2" => bandwidth::shares,
        "l2_read_bandwidth" | "l2_write_bandwidth" | "l2_read_per_sm" => bandwidth::of_l2,
        "dram_read_per_sm" | "dram_write_per_sm" | "dram_bandwidth" => bandwidth::of_dram,
        "shared_read" | "l1_read" | "global_store_one_sm" => bandwidth::of_one_sm,
        "l2_read_chip" => bandwidth::sliding,
        "load_interval" | "data_wavefronts" | "tag_wavefronts" => bandwidth::strided,
        "l2_read_one_gpc" | "l2_partition_link_one_way" => {
            return Err(Unreproducible(
                "its kernel picks SMs and addresses by a map of that one board",
            ));
        }

        "stream_bandwidth" => stream::against_occupancy,
        "roofline_flops" => stream::roofline,
        "back_to_back_bandwidth" | "stream_back_to_back_bandwidth" => stream::back_to_back,
        "event_pair_empty" | "event_pair_empty_kernel" | "gap_between_kernels" => {
            return Err(Unreproducible(
                "it times the driver's events and queues, which are not modelled",
            ));
        }

        "dpx_chain_cycles" | "dpx_block_cycles" => core::dpx,
        "loop_cycles_per_op" => core::short_loop,
        "nop_loop" => core::nop_loop,
        "jump_ring" => core::jump_ring,
        "bank_stream" => core::bank_stream,

        "wgmma_rate" | "wgmma_interval" => tensor::wgmma_interval,
        "wgmma_chain32" | "wgmma_single_latency" => tensor::wgmma_latency,
        "mma_latency" | "mma_rate_chip" | "mma_rate" => tensor::mma,

        "tma_chase_latency" | "async_chase_latency" => tma::chase,
        "one_copy_latency" | "box_latency" => tma::one_copy,
        "batch_issue_span" | "batch_completion" => tma::batch,
        "time_for_1MiB" => tma::mebibyte,
        "time_for_4GiB" => tma::stream,

        "mbarrier" | "cluster_barrier" | "syncthreads_then_lds" | "lds_alone" | "fence_gpu" => {
            cluster::one_operation
        }
        "ping_pong_round_trip" => cluster::ping_pong,
        "dsm_remote_latency" | "dsm_own_latency" => cluster::remote_latency,
        "dsm_ring_bandwidth" | "dsm_send_limit" | "dsm_two_way_load" => cluster::ring,
        "blocks_per_wave" | "spin_grid_time" => cluster::waves,
        other => unreachable!("`{other}` has a method"),
    };
    // The overhead decides where a launch meets DRAM's refreshes, which a median of a few readings shows.
    if !question.quantity.contains("back_to_back") {
        bench.set("launch.profiler_overhead=0".into())?;
    }
    method(question, bench)
}

fn device_attribute(question: &Question, bench: &mut Bench) -> Measured {
    let config = bench.config();
    Ok(match question.text("name") {
        "sms" => config.sm.count.into(),
        "l2_size" => (config.l2.size.0 >> 10) as f64,
        "dram_bus" => (config.dram.channels * config.dram.channel_bits).into(),
        _ => config.clocks.dram.hertz() / 1e6,
    })
}
