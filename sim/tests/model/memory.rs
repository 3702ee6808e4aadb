//! Coalescing, shared memory, the caches and DRAM.

use cyclewarp_configs::Resolved;
use cyclewarp_sim::{Counter, Metric, Stats};

use crate::{WARM_CODE, cycles, gpu, pointer_chase, run, streaming_copy, try_run};

#[test]
fn lanes_coalesce_into_sectors_and_lines() {
    for (load, address, sectors, lines) in [
        ("LDG.E", "0", 1, 1),
        ("LDG.E", "4*lane", 4, 1),
        ("LDG.E", "4+4*lane", 5, 2),
        ("LDG.E.128", "16*lane", 16, 4),
        ("LDG.E.U8", "128*lane", 32, 32),
    ] {
        let stats = run(&format!("{load} R4, [R2.64] ; at={address}"), &[]);
        let counted = [Counter::GlobalLoadSectors, Counter::L1Accesses].map(|c| stats.get(c));
        assert_eq!(counted, [sectors, lines], "{load} at {address}");
    }
}

#[test]
fn a_32_way_bank_conflict_is_counted_and_takes_31_more_cycles() {
    let script = |stride| format!("LDS R4, [R2] ; at={stride}*lane");
    let conflicts =
        [0, 4, 8, 128].map(|stride| run(&script(stride), &[]).get(Counter::SharedBankConflicts));
    assert_eq!(conflicts, [0, 0, 1, 31]);
    assert_eq!(cycles(&script(128), &[]) - cycles(&script(4), &[]), 31);
}

#[test]
fn wide_shared_loads_go_by_half_or_quarter_warps_unless_lanes_pair_up() {
    let wavefronts = |size: u32, at: &str| {
        run(&format!(".block 2, 16\nLDS.{size} R4, [R2] ; at={at}"), &[])
            .get(Counter::SharedWavefronts)
    };
    let patterns = ["0", "16*tid.x", "16*tid.y", "16*lane wrap=64"];
    assert_eq!(patterns.map(|at| wavefronts(128, at)), [2, 2, 2, 4]);
    assert_eq!(["0", "8*tid.y", "8*lane wrap=32"].map(|at| wavefronts(64, at)), [1, 1, 2]);
}

#[test]
fn an_unaligned_local_byte_is_a_normal_access() {
    let stats = run("LDL.U8 R4, [R1+0x1] ; at=1", &[]);
    assert_eq!([Counter::LocalLoadSectors, Counter::L1Accesses].map(|c| stats.get(c)), [4, 1]);
}

#[test]
fn addresses_four_gibibytes_apart_are_different_lines() {
    let two_loads = |distance: u64| run(&pointer_chase(2, distance, 1 << 40), &[]);
    let counts =
        |distance| [Counter::L1ReadHits, Counter::DramReads].map(|c| two_loads(distance).get(c));
    assert_eq!([counts(1 << 32), counts(0)], [[0, 2], [1, 1]]);
}

#[test]
fn a_sector_is_one_access_to_a_dram_with_64_byte_bursts() {
    let stats = run("LDG.E R4, [R2.64] ; at=0", &["dram.burst=64B"]);
    assert_eq!([Counter::DramReads, Counter::DramReadBytes].map(|c| stats.get(c)), [1, 64]);
}

#[test]
fn retries_for_a_miss_entry_are_not_accesses() {
    let counts = |misses| {
        let stats = run("LDG.E R4, [R2.64] ; at=128*lane", &[misses]);
        (stats.get(Counter::L1Accesses), stats.get(Counter::L1Retries) > 0)
    };
    assert_eq!(["l1.misses=32", "l1.misses=1"].map(counts), [(32, false), (32, true)]);
}

#[test]
fn copied_data_is_in_l2_under_a_warm_start_only() {
    let dram_bytes = |start| {
        let mut gpu = gpu("a40", &[WARM_CODE, start]);
        gpu.copy_from_host(0x8000, 4096);
        let stats = try_run(&mut gpu, ".block 1024\nLDG.E R4, [R2.64] ; at=0x8000+4*tid").unwrap();
        stats.get(Counter::DramReadBytes)
    };
    assert_eq!(["launch.start=warm", "launch.start=cold"].map(dram_bytes), [0, 4096]);
}

#[test]
fn shared_memory_takes_its_carve_out_from_l1() {
    let hit_rate = |shared: u32| {
        let stats = run(&format!(".shared {shared}\n{}", pointer_chase(2048, 128, 64 << 10)), &[]);
        stats.get(Counter::L1ReadHits) as f64 / 2048.0
    };
    assert_eq!(hit_rate(0), 0.75);
    assert!(hit_rate(90_000) < 0.01, "a line that is spared by chance can hit");
}

#[test]
fn a_stream_gets_most_of_the_dram_bandwidth_with_any_number_of_channels() {
    for channels in [3, 10, 80] {
        let wide = ["l2.slices=256", "network.gpc_receive=4KiB", "launch.overhead=0"];
        let channels = format!("dram.channels={channels}");
        let overrides = [&wide[..], &[&channels]].concat();
        let script = ".grid 4096\n.block 256\nLDG.E.128 R4, [R2.64] ; at=16*gid";
        let config = Resolved::load("a40", &overrides).unwrap();
        let share = Metric::DramUtilization.of(&run(script, &overrides), config.config()).unwrap();
        assert!((0.8..=1.0).contains(&share), "{channels}: {share}");
    }
}

#[test]
fn dirty_lines_reach_dram_when_l2_is_full() {
    let stats = run(&streaming_copy(256), &["l2.size=96KiB"]);
    let unwritten = (1 << 20) - stats.get(Counter::DramWriteBytes);
    assert!((1..=96 << 10).contains(&unwritten), "{unwritten}");
}

#[test]
fn atomics_on_one_address_take_turns() {
    let script =
        |address| format!(".grid 8\n.block 1024\nRED.E.ADD.STRONG.GPU [R2.64], R4 ; at={address}");
    assert!(cycles(&script("0"), &[]) > cycles(&script("4*gid"), &[]) + 6000);
}

#[test]
fn half_of_all_pages_have_their_home_in_the_other_l2_partition() {
    let mut gpu = gpu("a100-80gb", &[WARM_CODE]);
    let stats = try_run(&mut gpu, &pointer_chase(1000, 4096, 1 << 40)).unwrap();
    assert_eq!(stats.get(Counter::L2LinkSectors), 500);
}

/// The figures that the presets' comments cite. With two partitions, DRAM's is the mean of near and
/// far, without the accesses that meet a refresh.
#[test]
fn the_fitted_latencies_give_the_measured_ones() {
    for (preset, clock, l2, dram) in [
        ("a40", 1740, 250.0, 550.0),
        ("l40", 2490, 274.0, 615.0),
        ("a100-40gb", 1410, 206.0, 549.0),
        ("h100-nvl", 1635, 270.0, 586.0),
    ] {
        let clock = format!("clocks.core={clock}MHz");
        let has_halves = Resolved::load(preset, &[""; 0]).unwrap().config().l2.partitions == 2;
        let refresh = if has_halves { "dram.refresh=0ns" } else { &clock };
        for (stride, measured) in [(0, l2), (1_048_704, dram)] {
            let [few, many] = [100, 1100].map(|hops| {
                let script =
                    pointer_chase(hops, stride, 1 << 40).replace(".64 ", ".64.STRONG.GPU ");
                try_run(&mut gpu(preset, &[&clock, refresh]), &script).unwrap().get(Counter::Cycles)
            });
            let hop = (many - few) as f64 / 1000.0;
            assert!((hop / measured - 1.0).abs() < 0.01, "{preset}: {hop}, not {measured}");
        }
    }
}

/// A warp stores four bytes in each lane, `stride` apart, and then again at `second`.
fn two_stores(stride: u32, second: u32, gap: u32, overrides: &[&str]) -> Stats {
    let script = format!(
        "STG.E [R2.64], R4 ; at={stride}*lane
         wait:
         BRA wait ; stall=5 taken={gap}
         STG.E [R2.64], R4 ; at={second}+{stride}*lane
         EXIT"
    );
    run(&script, overrides)
}

#[test]
fn stores_that_follow_closely_leave_l1_as_one_and_only_a_part_of_a_sector_is_read_for_ecc() {
    let counts = |gap| {
        let stats = two_stores(8, 4, gap, &["dram.inline_ecc=true"]);
        [Counter::L2WriteSectors, Counter::DramReadBytes].map(|counter| stats.get(counter))
    };
    assert_eq!([counts(0), counts(20)], [[8, 0], [16, 256]]);
    assert_eq!(two_stores(8, 4, 20, &[]).get(Counter::DramReadBytes), 0);
}

#[test]
fn stores_are_limited_by_the_port_of_a_tpc_and_by_the_input_of_a_slice() {
    let per_store = |overrides: &[&str]| {
        let [few, many] = [100, 600].map(|stores| {
            let script = format!(
                ".grid 2\nagain:\nSTG.E [R2.64], R4 ; at=4*gid\nBRA again ; taken={stores}"
            );
            let fast = [
                "sm.fetch.redirect=1",
                "network.gpcs=1",
                "clocks.l2=1740MHz",
                "network.credits=64",
            ];
            cycles(&script, &[&fast, overrides].concat())
        });
        (many - few + 250) / 500
    };
    assert_eq!(per_store(&["network.tpc_send=16B"]), 16);
    assert_eq!(per_store(&["l2.slice_input=4B"]), 32);
}

#[test]
fn l2_writes_back_what_has_aged_before_it_evicts_it() {
    let written = |percent: u32| {
        let script = ".grid 3072\n.block 256\nSTG.E.128 [R2.64], R4 ; at=16*gid";
        run(script, &[&format!("l2.dirty_percent={percent}")]).get(Counter::DramWriteBytes) >> 20
    };
    assert_eq!([100, 50].map(written), [6, 9]);
}

#[test]
fn a_block_does_not_wait_for_its_stores_but_the_launch_does() {
    let with = |blocks: u32, latency: u32| {
        let script = format!(".grid {blocks}\nSTG.E [R2.64], R4 ; at=4*gid\nEXIT");
        cycles(
            &script,
            &["sm.count=1", "network.gpcs=1", "sm.blocks=1", &format!("network.latency={latency}")],
        )
    };
    assert_eq!([1, 5].map(|blocks| with(blocks, 600) - with(blocks, 500)), [100, 100]);
}
