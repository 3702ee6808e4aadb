//! What Accel-Sim's own keys mean here. Those that say how big the chip is carry over. Those that
//! tune Accel-Sim's model do not, since its latencies are parts of another pipeline.

use super::import::Importer;
use crate::{Bytes, ConfigError, LINE_BYTES, SECTOR_BYTES};

const CLOCKS: &str = "gpgpu_clock_domains";
const CHANNELS: &str = "gpgpu_n_mem";
const SLICES_PER_CHANNEL: &str = "gpgpu_n_sub_partition_per_mchannel";
const SIMPLE_DRAM: &str = "gpgpu_simple_dram_model";
const LAUNCH_LATENCY: &str = "gpgpu_kernel_launch_latency";
const SCHEDULER: &str = "gpgpu_scheduler";
const SHARED_SIZE: &str = "gpgpu_shmem_size";
const SHARED_OPTIONS: &str = "gpgpu_shmem_option";
const UNIFIED_SIZE: &str = "gpgpu_unified_l1d_size";
const L1: &str = "gpgpu_cache:dl1";
const L2: &str = "gpgpu_cache:dl2";

pub(super) fn import(importer: &mut Importer<'_>) -> Result<(), ConfigError> {
    core(importer)?;
    l1(importer)?;
    clocks_and_dram(importer)?;
    l2(importer)
}

fn core(importer: &mut Importer<'_>) -> Result<(), ConfigError> {
    if let Some(clusters) = importer.count("gpgpu_n_clusters")? {
        let each = importer.count("gpgpu_n_cores_per_cluster")?.unwrap_or(1);
        importer.set("sm.count", Some(clusters * each), "gpgpu_n_clusters");
    }
    let warps = |text: &str| Some(text.strip_suffix(":32")?.parse::<u32>().ok()? / 32);
    let warps = importer.read("gpgpu_shader_core_pipeline", "THREADS:32", warps)?;
    importer.set("sm.warps", warps, "gpgpu_shader_core_pipeline");
    importer.copy("gpgpu_shader_cta", "sm.blocks")?;
    importer.copy("gpgpu_shader_registers", "sm.registers")?;
    importer.copy("gpgpu_num_sched_per_core", "sm.sub_cores")?;
    importer.copy("gpgpu_shmem_num_banks", "sm.memory.shared_banks")?;
    importer.copy(LAUNCH_LATENCY, "launch.overhead")?;
    // That latency is all that lies between two of Accel-Sim's kernels.
    let has_latency = importer.number(LAUNCH_LATENCY)?.is_some();
    importer.set("launch.profiler_overhead", has_latency.then_some(0), LAUNCH_LATENCY);
    importer.set_text("launch.gap", has_latency.then_some("0ns"), LAUNCH_LATENCY);
    importer.choose("gpgpu_flush_l2_cache", "launch.start", ["\"warm\"", "\"cold\""])?;

    let policy = importer.read(SCHEDULER, "a name", |name| Some(name.to_owned()))?;
    match policy.as_deref() {
        _ if importer.options.has_remodeled_sm() => importer
            .caveat(SCHEDULER, "the SM of the paper's simulator is always greedy, then youngest"),
        Some(name @ ("lrr" | "gto")) => importer.set_text("sm.issue.policy", Some(name), SCHEDULER),
        Some("old") => importer.set_text("sm.issue.policy", Some("oldest"), SCHEDULER),
        _ => importer.caveat(
            SCHEDULER,
            "the issue policies are cggty, gto, lrr and oldest; the hardware's is kept",
        ),
    }
    Ok(())
}

fn l1(importer: &mut Importer<'_>) -> Result<(), ConfigError> {
    let base = &importer.base.l1;
    let cache =
        if importer.options.value(L1) == Some("none") { None } else { importer.cache(L1)? };
    importer.set("l1.misses", cache.as_ref().and_then(|cache| cache.mshrs), L1);
    let shared = importer.number(SHARED_SIZE)?.map(Bytes);
    let is_adaptive = importer.switch("gpgpu_adaptive_cache_config")? != Some(false);
    if !is_adaptive {
        let shared = shared.unwrap_or(base.largest_carve_out());
        let data = cache.as_ref().map(|cache| cache.size.0 + base.reserved.0);
        let data = data.unwrap_or(base.size.0 - base.largest_carve_out().0);
        importer.set_text("l1.size", Some(Bytes(shared.0 + data)), L1);
        set_carve_outs(importer, &[shared], SHARED_SIZE);
        if cache.is_some() {
            importer.caveat(L1, "of L1's description, only its size and MSHRs carry over");
        }
        for key in [SHARED_OPTIONS, UNIFIED_SIZE] {
            importer.caveat(key, "-gpgpu_adaptive_cache_config is 0");
        }
        return Ok(());
    }
    if cache.is_some() {
        importer.caveat(L1, "of an adaptive L1's description, only its MSHRs carry over");
    }

    let sizes = |text: &str| {
        text.split(',')
            .map(|kib| Some(Bytes(u64::from(kib.trim().parse::<u32>().ok()?) << 10)))
            .collect()
    };
    let listed: Option<Vec<_>> =
        importer.read(SHARED_OPTIONS, "sizes in KiB with commas between them", sizes)?;
    let unified = importer.count(UNIFIED_SIZE)?.filter(|&kib| kib > 0).map(|kib| Bytes(kib << 10));
    let (carve_outs, from) = match (listed, shared) {
        // `gpgpu_shmem_size` bounds the blocks of an SM, whatever the options allow.
        (Some(listed), Some(most)) if listed.iter().any(|&size| size > most) => {
            (listed.into_iter().filter(|&size| size < most).chain([most]).collect(), SHARED_SIZE)
        }
        (Some(listed), most) => {
            if most.is_some_and(|most| !listed.contains(&most)) {
                importer.caveat(SHARED_SIZE, "it is above every size of -gpgpu_shmem_option");
            }
            (listed, SHARED_OPTIONS)
        }
        (None, Some(most)) => (vec![most], SHARED_SIZE),
        (None, None) => {
            let Some(unified) = unified else { return Ok(()) };
            let least_l1 = base.reserved.0 + u64::from(base.ways) * LINE_BYTES;
            let fitting = base.carve_outs.iter().filter(|size| size.0 + least_l1 <= unified.0);
            (fitting.copied().collect(), UNIFIED_SIZE)
        }
    };
    // Without a unified size, L1 keeps the room that it has beside the preset's largest carve-out.
    let largest = carve_outs.iter().max().copied().unwrap_or_default();
    let beside = Bytes(largest.0 + base.size.0 - base.largest_carve_out().0);
    let size_from = if unified.is_some() { UNIFIED_SIZE } else { from };
    importer.set_text("l1.size", Some(unified.unwrap_or(beside)), size_from);
    set_carve_outs(importer, &carve_outs, from);
    Ok(())
}

fn set_carve_outs(importer: &mut Importer<'_>, sizes: &[Bytes], from: &'static str) {
    let sizes: Vec<_> = sizes.iter().map(Bytes::to_string).collect();
    importer.set("l1.carve_outs", Some(format!("{sizes:?}")), from);
}

/// Our DRAM clock is half the data rate.
fn clocks_and_dram(importer: &mut Importer<'_>) -> Result<(), ConfigError> {
    let megahertz = |text: &str| -> Option<[f64; 4]> {
        let clocks: Option<Vec<_>> = text.split(':').map(|clock| clock.parse().ok()).collect();
        clocks?.try_into().ok()
    };
    let clocks = importer.read(CLOCKS, "four clocks in MHz with colons between them", megahertz)?;
    let is_simple = clocks.is_some() && importer.switch(SIMPLE_DRAM)? == Some(true);
    if let Some([core, network, l2, dram]) = clocks {
        let transfers = match is_simple {
            true => 2 * importer.count("gpgpu_simple_dram_clock_multiplier")?.unwrap_or(1),
            false => importer.count("dram_data_command_freq_ratio")?.unwrap_or(2),
        };
        let dram = dram * transfers as f64 / 2.0;
        for (key, clock) in [("clocks.core", core), ("clocks.l2", l2), ("clocks.dram", dram)] {
            importer.set_text(key, Some(format!("{clock}MHz")), CLOCKS);
        }
        if network != core {
            importer.caveat(
                CLOCKS,
                "of the four clocks, the network's is not used: it runs at the core's",
            );
        }
    }
    if is_simple {
        // That model moves one sector in each DRAM cycle, whatever the width of the bus.
        importer.set("dram.channel_bits", Some(8 * SECTOR_BYTES / 2), SIMPLE_DRAM);
        for key in ["gpgpu_dram_buswidth", "gpgpu_n_mem_per_ctrlr", "dram_data_command_freq_ratio"]
        {
            importer
                .caveat(key, "under -gpgpu_simple_dram_model a channel moves one sector per cycle");
        }
    } else if let Some(bytes) = importer.count("gpgpu_dram_buswidth")? {
        let chips = importer.count("gpgpu_n_mem_per_ctrlr")?.unwrap_or(1);
        importer.set("dram.channel_bits", Some(8 * bytes * chips), "gpgpu_dram_buswidth");
    }
    // There, 0 stands for no limit.
    const QUEUE: &str = "gpgpu_frfcfs_dram_sched_queue_size";
    let queue = importer.count(QUEUE)?.map(|size| if size == 0 { 4096 } else { size });
    importer.set("dram.queue", queue, QUEUE);
    Ok(())
}

fn l2(importer: &mut Importer<'_>) -> Result<(), ConfigError> {
    let base = importer.base;
    let given_channels = importer.count(CHANNELS)?;
    importer.set("dram.channels", given_channels, CHANNELS);
    let channels = given_channels.unwrap_or(base.dram.channels.into());
    let given_slices = importer.count(SLICES_PER_CHANNEL)?.map(|each| each * channels);
    importer.set("l2.slices", given_slices, SLICES_PER_CHANNEL);
    let slices = given_slices.unwrap_or(base.l2.slices.into());
    let partitions = u64::from(base.l2.partitions);
    if channels % partitions != 0 || slices % partitions != 0 {
        importer.set("l2.partitions", Some(1), CHANNELS);
    }
    if let Some(slice) = importer.cache(L2)? {
        importer.set_text("l2.size", Some(Bytes(slice.size.0.saturating_mul(slices))), L2);
        importer.set("l2.ways", Some(slice.set_bytes.div_ceil(LINE_BYTES)), L2);
        importer.set("l2.misses", slice.mshrs, L2);
        importer.caveat(L2, "of L2's description, only its size, ways and MSHRs carry over");
    }
    Ok(())
}
