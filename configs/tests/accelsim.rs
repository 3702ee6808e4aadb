//! What Accel-Sim's keys become, and those of the paper's simulator.

use cyclewarp_configs::{AccelSimOptions, Bytes, Dependences, GpuConfig, Import, Resolved};

fn import(minor: u32, options: &str) -> Import {
    let capability =
        format!("-gpgpu_compute_capability_major 8 -gpgpu_compute_capability_minor {minor}");
    let options = AccelSimOptions::parse("test", &format!("{capability} {options}")).unwrap();
    options.import(None, &[]).unwrap()
}

fn config(options: &str) -> GpuConfig {
    import(6, options).config.config().clone()
}

fn is_named(import: &Import, key: &str) -> bool {
    import.ignored.iter().any(|group| group.keys.iter().any(|named| named == key))
}

#[test]
fn the_size_of_shared_memory_bounds_the_carve_outs() {
    let listed = "-gpgpu_unified_l1d_size 128 -gpgpu_shmem_option 0,16,64,100";
    let carve_outs = |more: &str| {
        let sizes = config(&format!("{listed} {more}")).l1.carve_outs;
        sizes.iter().map(|size| size.0 >> 10).collect::<Vec<_>>()
    };
    assert_eq!(carve_outs("-gpgpu_shmem_size 102400"), [0, 16, 64, 100]);
    assert_eq!(carve_outs("-gpgpu_shmem_size 49152"), [0, 16, 48]);
    let fixed = "-gpgpu_adaptive_cache_config 0 -gpgpu_shmem_size 32768";
    let l1 = config(&format!("{listed} {fixed} -gpgpu_cache:dl1 S:4:128:32,L:T:m:L:L,A:96:8")).l1;
    assert_eq!((l1.size.0 - l1.reserved.0, l1.misses), (48 << 10, 96));
    assert_eq!(l1.carve_outs, [Bytes(32 << 10)]);
    assert_eq!(config("-gpgpu_unified_l1d_size 48").l1.largest_carve_out(), Bytes(32 << 10));
}

#[test]
fn an_odd_number_of_channels_makes_one_partition() {
    let partitions = |channels: u32| {
        let options = format!("-gpgpu_n_mem {channels} -gpgpu_n_sub_partition_per_mchannel 2");
        import(0, &options).config.config().l2.partitions
    };
    assert_eq!([5, 6].map(partitions), [1, 2]);
}

#[test]
fn the_simple_dram_model_moves_a_sector_in_each_cycle_of_each_channel() {
    let chip = "-gpgpu_n_mem 10 -gpgpu_clock_domains 1000:1000:1000:2000 -gpgpu_dram_buswidth 4";
    let gigabytes = |more: &str| config(&format!("{chip} {more}")).dram_bytes_per_second() / 1e9;
    assert_eq!(gigabytes("-gpgpu_simple_dram_model 0"), 160.0);
    assert_eq!(gigabytes("-gpgpu_simple_dram_model 1"), 640.0);
    assert_eq!(
        gigabytes("-gpgpu_simple_dram_model 1 -gpgpu_simple_dram_clock_multiplier 2"),
        1280.0
    );
}

#[test]
fn the_switches_of_the_papers_simulator_become_ours() {
    let sm = config(
        "-prefetch_per_stream_buffer_size 16 -is_rf_cache_enabled 0 -perfect_instruction_cache 1
         -num_regular_register_file_read_ports_per_bank 99 -is_remodeling_scoreboarding_enabled 1
         -scoreboard_war_max_uses_per_reg 3",
    )
    .sm;
    assert_eq!((sm.prefetch.lines, sm.l0i.perfect), (16, true));
    assert_eq!((&*sm.register_cache.policy, sm.register_file.read_ports), ("none", 4));
    assert_eq!((sm.dependences, sm.scoreboard.readers), (Dependences::Scoreboard, 3));
    let off = "-prefetch_per_stream_buffer_size 16 -is_instruction_prefetching_enabled 0";
    assert_eq!(config(off).sm.prefetch.lines, 0);
}

#[test]
fn the_papers_own_values_are_those_of_our_preset() {
    let sm = config(
        "-is_SM_remodeling_enabled 1 -gpgpu_scheduler gto -gpgpu_num_reg_banks 8
         -latency_L0_to_L1 39 -latency_L1_to_L0 39 -gpgpu_cache:il0 N:8:128:32 -gpgpu_cache:il1 N:64:128:16
         -gpgpu_subcore_const_cache:l0 N:4:64:2 -gpgpu_const_cache:l1 N:4:64:8 -memory_subcore_queue_size 4
         -memory_num_scalar_units_per_subcore 8 -memory_subcore_link_to_sm_byte_size 128
         -is_fp32ops_allowed_in_int_pipeline 1",
    )
    .sm;
    assert_eq!(sm.issue.policy, "cggty");
    // The paper takes a constant's latency for code too.
    assert_eq!(sm, Resolved::load("rtx-a6000", &["sm.l1i.latency=79"]).unwrap().config().sm);
}

#[test]
fn a_key_that_changes_nothing_is_named() {
    let plain = import(6, "");
    for option in [
        "-gpgpu_n_cores_per_cluster 2",
        "-gpgpu_n_mem_per_ctrlr 2",
        "-dram_data_command_freq_ratio 8",
        "-gpgpu_simple_dram_model 1",
        "-gpgpu_max_cycle 100",
        "-gpgpu_cache:dl1 none",
        "-gpgpu_cache:il1 N:8:128:4",
        "-scoreboard_war_max_uses_per_reg 3",
        "-num_regular_register_file_write_ports_per_bank 2",
        "-gpgpu_shmem_sizeDefault 1024",
    ] {
        let imported = import(6, option);
        assert_eq!(imported.config.hash(), plain.config.hash(), "{option}");
        assert!(is_named(&imported, &option[1..option.find(' ').unwrap()]), "{option}");
    }
    assert!(is_named(&import(6, "-gpgpu_clock_domains 900:500:900:900"), "gpgpu_clock_domains"));
    assert_eq!(import(6, "-gpgpu_clock_domains 900:900:900:900").ignored, []);
}
