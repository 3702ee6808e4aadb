//! The keys that the paper's simulator added to Accel-Sim for its "remodeled" SM, which is ours.

use cyclewarp_isa::LANES;

use super::AccelSimOptions;
use super::import::Importer;
use crate::{CONSTANT_LINE_BYTES, ConfigError, LINE_BYTES};

const REMODELED: &str = "is_SM_remodeling_enabled";

/// Keys that carry over as they are.
const SAME: [(&str, &str); 14] = [
    ("num_subcores_in_SM", "sm.sub_cores"),
    ("ibuffer_remodeled_size", "sm.fetch.buffer"),
    ("num_const_cache_cycle_misses_before_switch_to_other_warp", "sm.constant.miss_hold"),
    ("num_stall_cycles_wait_after_bits_stall_0_and_yield", "sm.issue.long_yield"),
    ("branch_initiation", "sm.ops.branch.interval"),
    ("half_initiation", "sm.ops.fp16.interval"),
    ("uniform_initiation", "sm.ops.uniform.interval"),
    ("sfu_initiation", "sm.ops.special.interval"),
    ("dp_subcore_queue_size", "sm.queues.shared_fp64.entries"),
    ("memory_sm_prt_size", "sm.memory.requests"),
    (
        "num_cycles_to_wait_to_dispatch_another_inst_from_subcore_to_sm_shared_pipeline_when_is_mem_inst",
        "sm.memory.grant_interval",
    ),
    ("num_cycles_to_stall_SM_at_cta_memory_barrier", "sm.fence.block"),
    ("num_cycles_to_stall_SM_at_gpu_memory_barrier", "sm.fence.gpu"),
    ("num_cycles_to_stall_SM_at_system_memory_barrier", "sm.fence.system"),
];

impl AccelSimOptions {
    /// Some of Accel-Sim's own keys describe our hardware only then.
    pub(super) fn has_remodeled_sm(&self) -> bool {
        self.value(REMODELED).is_some_and(|value| value != "0")
    }
}

pub(super) fn import(importer: &mut Importer<'_>) -> Result<(), ConfigError> {
    if importer.switch(REMODELED)? == Some(false) {
        importer.caveat(REMODELED, "the SM here is always the paper's");
    }
    SAME.into_iter().try_for_each(|(theirs, ours)| importer.copy(theirs, ours))?;
    let fp32_pipes = [r#"["fma-heavy"]"#, r#"["fma-lite", "fma-heavy"]"#];
    importer.choose("is_fp32ops_allowed_in_int_pipeline", "sm.ops.fp32.units", fp32_pipes)?;
    front_end(importer)?;
    register_file(importer)?;
    scoreboard(importer)?;
    memory_pipeline(importer)
}

fn front_end(importer: &mut Importer<'_>) -> Result<(), ConfigError> {
    const PREFETCHES: &str = "is_instruction_prefetching_enabled";
    const DEPTH: &str = "prefetch_per_stream_buffer_size";
    if importer.switch(PREFETCHES)? == Some(false) {
        importer.set("sm.prefetch.lines", Some(0), PREFETCHES);
        importer.caveat(DEPTH, "-is_instruction_prefetching_enabled is 0");
    } else {
        importer.copy(DEPTH, "sm.prefetch.lines")?;
    }
    importer.choose("perfect_instruction_cache", "sm.l0i.perfect", ["false", "true"])?;
    let starts = ["\"warm\"", "\"cold\""];
    importer.choose("invalidate_instruction_caches_at_kernel_end", "launch.code", starts)?;

    // A miss takes the two ways, and one cycle in the L1 cache.
    let ways = [importer.count("latency_L0_to_L1")?, importer.count("latency_L1_to_L0")?];
    let usual = u64::from(importer.base.sm.constant.miss_latency.0) / 2;
    let latency = ways.iter().map(|way| way.unwrap_or(usual)).sum::<u64>() + 1;
    for key in ["sm.l1i.latency", "sm.constant.miss_latency"] {
        importer.set(key, (ways != [None; 2]).then_some(latency), "latency_L0_to_L1");
    }

    cache(importer, "gpgpu_cache:il0", "sm.l0i.", LINE_BYTES)?;
    cache(importer, "gpgpu_subcore_const_cache:l0", "sm.constant.fixed_", CONSTANT_LINE_BYTES)?;
    if importer.options.has_remodeled_sm() {
        cache(importer, "gpgpu_cache:il1", "sm.l1i.", LINE_BYTES)?;
        cache(importer, "gpgpu_const_cache:l1", "sm.constant.variable_", CONSTANT_LINE_BYTES)?;
        const PERFECT: &str = "gpgpu_perfect_inst_const_cache";
        if importer.switch(PERFECT)? == Some(true) {
            importer.set("sm.l0i.perfect", Some(true), PERFECT);
            importer.caveat(
                PERFECT,
                "it makes the instruction cache perfect, but not the constant caches",
            );
        }
    }
    Ok(())
}

fn cache(
    importer: &mut Importer<'_>,
    key: &'static str,
    prefix: &str,
    line: u64,
) -> Result<(), ConfigError> {
    if let Some(cache) = importer.cache(key)? {
        importer.set_text(&format!("{prefix}size"), Some(cache.size), key);
        importer.set(&format!("{prefix}ways"), Some(cache.set_bytes.div_ceil(line)), key);
        importer
            .caveat(key, "of an instruction or constant cache, only the size and ways carry over");
    }
    Ok(())
}

fn register_file(importer: &mut Importer<'_>) -> Result<(), ConfigError> {
    const PORTS: &str = "num_regular_register_file_read_ports_per_bank";
    const MOST_PORTS: u64 = 4;
    let policies = ["\"none\"", "\"compiler\""];
    importer.choose("is_rf_cache_enabled", "sm.register_cache.policy", policies)?;
    let ports = importer.count(PORTS)?;
    importer.set("sm.register_file.read_ports", ports.map(|ports| ports.min(MOST_PORTS)), PORTS);
    if ports > Some(MOST_PORTS) {
        importer.caveat(PORTS, "a bank has at most four read ports here, and gets those");
    }
    if importer.options.has_remodeled_sm() {
        // There, they are counted for the whole SM.
        let sub_cores = importer.count("num_subcores_in_SM")?.unwrap_or(4).max(1);
        let banks = importer.count("gpgpu_num_reg_banks")?.map(|banks| banks / sub_cores);
        importer.set("sm.register_file.banks", banks, "gpgpu_num_reg_banks");
    }
    Ok(())
}

fn scoreboard(importer: &mut Importer<'_>) -> Result<(), ConfigError> {
    const READERS: &str = "scoreboard_war_max_uses_per_reg";
    const MODE: &str = "scoreboard_war_mode";
    let modes = ["\"control-bits\"", "\"scoreboard\""];
    if importer.choose("is_remodeling_scoreboarding_enabled", "sm.dependences", modes)?
        != Some(true)
    {
        for key in [READERS, MODE] {
            importer.caveat(key, "-is_remodeling_scoreboarding_enabled is not 1");
        }
        return Ok(());
    }
    importer.caveat(
        MODE,
        "the scoreboard here always holds a writer until the earlier readers have read",
    );
    // Its "unlimited" is 9999, and no warp has 255 instructions in flight.
    let readers = importer.count(READERS)?.map(|readers| readers.min(255));
    importer.set("sm.scoreboard.readers", readers, READERS);
    Ok(())
}

fn memory_pipeline(importer: &mut Importer<'_>) -> Result<(), ConfigError> {
    const QUEUE: &str = "memory_subcore_queue_size";
    const ADDRESS_UNITS: &str = "memory_num_scalar_units_per_subcore";
    const LINK: &str = "memory_subcore_link_to_sm_byte_size";
    // Our entries include the latch before its queue.
    let entries = importer.count(QUEUE)?.map(|size| size + 1);
    importer.set("sm.queues.memory.entries", entries, QUEUE);
    let interval =
        importer.count(ADDRESS_UNITS)?.map(|units| u64::from(LANES).div_ceil(units.max(1)));
    importer.set("sm.memory.address_interval", interval, ADDRESS_UNITS);
    if let Some(bytes) = importer.count(LINK)? {
        let is_halved =
            importer.switch("is_load_half_bandwidth_in_the_subcore_link_to_sm_enabled")?;
        let width = if is_halved == Some(false) { bytes } else { bytes / 2 };
        importer.set("sm.memory.link_bandwidth", Some(width), LINK);
    }
    Ok(())
}
