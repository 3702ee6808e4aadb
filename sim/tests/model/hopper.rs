//! wgmma, TMA, mbarriers and clusters. `validation/micro` compares their figures with hardware.

use std::num::NonZeroU32;
use std::ops::ControlFlow;

use cyclewarp_configs::Resolved;
use cyclewarp_sim::{Counter, Gpu, HostOptions, Stall, Stats};

use crate::{WARM_CODE, gpu, kernel, try_run};

fn run(script: &str, overrides: &[&str]) -> Stats {
    try_run(
        &mut gpu("h100-sxm", &[&[WARM_CODE], overrides].concat()),
        &format!(".target sm_90\n{script}"),
    )
    .unwrap()
}

fn cycles(script: &str, overrides: &[&str]) -> u64 {
    run(script, overrides).get(Counter::Cycles)
}

fn refusal(preset: &str, script: &str) -> String {
    try_run(&mut gpu(preset, &[]), &format!(".target sm_90\n{script}")).unwrap_err().to_string()
}

/// The first four warps repeat a product; any others run `beside`.
fn products(n: u32, count: u32, threads: u32, beside: &str) -> String {
    format!(
        ".block {threads}
         BRA others ; warps=4-31
         again:
         HGMMA.64x{n}x16.F32 R24, gdesc[UR4], R24, gsb0
         BRA again ; taken={}
         WARPGROUP.DEPBAR.LE gsb0, 0x0
         EXIT
         others:
         {beside}",
        count - 1
    )
}

#[test]
fn the_interval_of_a_product_is_that_of_the_tensor_cores_or_of_shared_memory() {
    let interval = |n, overrides| {
        (cycles(&products(n, 120, 128, "EXIT"), overrides)
            - cycles(&products(n, 20, 128, "EXIT"), overrides))
            / 100
    };
    assert_eq!([8, 40, 64, 72, 256].map(|n| interval(n, &[])), [18, 26, 32, 36, 128]);
    assert_eq!([8, 256].map(|n| interval(n, &["sm.warpgroup.rate=4096"])), [18, 80]);
    assert_eq!([8, 256].map(|n| interval(n, &["sm.memory.shared_banks=16"])), [36, 160]);
}

#[test]
fn loads_from_shared_memory_take_their_cycles_from_products_that_need_them() {
    let loads = "more:\nLDS.128 R4, [R2] ; at=16*lane\nBRA more ; taken=199";
    let delay = |n, count| {
        cycles(&products(n, count, 256, loads), &[]) - cycles(&products(n, count, 256, "EXIT"), &[])
    };
    // Four warps make 800 loads of four passes. A wide product leaves the port idle for 48 cycles of 128.
    assert!((3100..=3300).contains(&delay(64, 400)), "{}", delay(64, 400));
    assert!(delay(256, 200) < 3200 / 2, "{}", delay(256, 200));
}

#[test]
fn a_wait_leaves_so_many_groups_running_and_a_full_queue_stalls() {
    let waited = |count: usize, left: u32| {
        let product = "HGMMA.64x256x16.F32 R24, gdesc[UR4], R24, gsb0\n".repeat(count);
        run(&format!(".block 128\n{product}WARPGROUP.DEPBAR.LE gsb0, {left:#x}\nEXIT"), &[])
            .get(Stall::Gmma)
            / 4
    };
    assert_eq!(
        (waited(3, 3), waited(3, 0) - waited(3, 1), waited(3, 1) - waited(3, 2)),
        (0, 128, 128)
    );
    assert_eq!((waited(8, 20), waited(12, 20) / 128), (0, 3));
}

/// Warp 0 waits for two arrivals and some bytes, which warp 1 brings after a loop.
fn hand_over(trips: u32, announced: u32) -> String {
    format!(
        ".block 64
         SYNCS.EXCH.64 URZ, [UR4], UR6 ; at=0x400 value=2 mask=1 warps=0
         BAR.SYNC 0x0
         BRA wait ; warps=0
         delay:
         BRA delay ; stall=10 taken={trips}
         SYNCS.ARRIVE.TRANS64 RZ, [UR4], R0 ; at=0x400 value={announced} mask=1
         UBLKCP.S.G [UR8], [UR10], UR12 ; at=0x10_0000 to=0x400 value=4096 mask=1
         EXIT
         wait:
         SYNCS.ARRIVE.TRANS64.A1T0 RZ, [UR4], RZ ; at=0x400 mask=1
         SYNCS.PHASECHK.TRANS64.TRYWAIT P0, [UR4], R1 ; at=0x400 value=0
         EXIT"
    )
}

#[test]
fn a_wait_lasts_until_the_arrivals_and_the_bytes_have_come_through_the_memory_system() {
    let waited = |trips, overrides: &[&str]| {
        run(&hand_over(trips, 4096), overrides).get(Stall::LongScoreboard)
    };
    let no_refresh = "dram.refresh=0ns";
    assert_eq!(waited(110, &[no_refresh]) - waited(10, &[no_refresh]), 1000);
    let slow_network = [no_refresh, "network.latency=164"];
    assert_eq!(waited(10, &slow_network) - waited(10, &[no_refresh]), 200);
    let stats = run(&hand_over(10, 4096), &[]);
    let counts =
        [Counter::MbarrierPhases, Counter::TmaSectors, Counter::DramReadBytes, Counter::L1Accesses];
    assert_eq!(counts.map(|counter| stats.get(counter)), [1, 128, 4096, 0]);
}

#[test]
fn a_wait_that_cannot_end_is_reported_with_its_barrier() {
    let message = refusal("h100-sxm", &hand_over(1, 5000));
    for part in
        ["warp 0", "phase 0 of the mbarrier at 0x400", "0 of 2 arrivals and 904 bytes pending"]
    {
        assert!(message.contains(part), "{message}");
    }
    let message = refusal("h100-sxm", ".block 64\nUSETMAXREG.TRY_ALLOC.CTAPOOL UP0, 0x40\nEXIT");
    assert!(message.contains("64 registers per thread, and its block has 0 to spare"), "{message}");
}

#[test]
fn a_group_of_stores_ends_when_l2_has_them() {
    let script = "UBLKCP.G.S [UR4], [UR6], UR7 ; at=0x10_0000 value=16384
                  UTMACMDFLUSH ; read=SB0
                  DEPBAR.LE SB0, 0x0
                  EXIT";
    let stats = run(script, &[]);
    // They leave at 32 bytes a cycle.
    assert!((512 + 200..512 + 500).contains(&stats.get(Stall::LongScoreboard)), "{stats:?}");
    assert_eq!(stats.get(Counter::L2WriteSectors), 512);
}

#[test]
fn registers_are_taken_only_once_others_have_given_them_back() {
    let script = |trips| {
        format!(
            ".block 64\n.registers 64
             USETMAXREG.TRY_ALLOC.CTAPOOL UP0, 0x60 ; warps=0
             EXIT ; warps=0
             delay:
             BRA delay ; stall=10 taken={trips}
             USETMAXREG.DEALLOC.CTAPOOL 0x20
             BAR.SYNC 0x0"
        )
    };
    assert_eq!(
        run(&script(60), &[]).get(Stall::Misc) - run(&script(10), &[]).get(Stall::Misc),
        500
    );
}

/// Each block loads from the first and gets a multicast, between two cluster barriers.
fn cluster(grid: &str, size: &str, blocks: u32) -> String {
    format!(
        ".grid {grid}\n.cluster {size}\n.block 96\n.shared 200000\n.windows 0x1_0000_0000, 0x2_0000_0000
         SYNCS.EXCH.64 URZ, [UR4], UR6 ; at=0x400 value=1 mask=1 warps=0
         SYNCS.ARRIVE.TRANS64 RZ, [UR4], R0 ; at=0x400 value={} mask=1 warps=0
         UCGABAR_ARV
         UCGABAR_WAIT
         UBLKCP.S.G.MULTICAST [UR8], [UR10], UR12 ; at=0x10_0000+1024*block to=0x400 value=1024 blocks={} mask=1 warps=1
         LD.E R4, [R2.64] ; stall=2 write=SB0 at=0x1_0000_0800+4*lane
         ST.E [R2.64], R4 ; wait=SB0 at=0x1_0100_0800+4*tid
         SYNCS.PHASECHK.TRANS64.TRYWAIT P0, [UR4], R1 ; at=0x400 value=0
         EXIT ; warps=2
         UCGABAR_ARV
         UCGABAR_WAIT
         EXIT",
        1024 * blocks,
        (1 << blocks) - 1
    )
}

#[test]
fn a_multicast_reads_l2_once_and_clusters_wait_for_room_in_one_gpc() {
    let stats = run(&cluster("8, 4", "2, 4", 8), &[]);
    assert_eq!(
        [Counter::TmaSectors, Counter::MbarrierPhases].map(|counter| stats.get(counter)),
        [32 * 32, 32]
    );
    // Of 132 SMs, 112 can be in clusters of 16.
    let busy = |clusters: u32| {
        cycles(&cluster(&(16 * clusters).to_string(), "16", 16), &["launch.overhead=0"])
    };
    assert!(busy(7) < busy(1) * 5 / 4 && busy(8) > busy(1) * 3 / 2, "{:?}", [1, 7, 8].map(busy));
}

#[test]
fn threads_windows_and_sleep_change_nothing_in_a_cluster() {
    let config = Resolved::load("h100-sxm", &["sm.count=24", "network.gpcs=3"]).unwrap();
    let with = |change: fn(&mut HostOptions)| {
        let mut options = HostOptions::default();
        change(&mut options);
        let kernel = kernel(&format!(".target sm_90\n{}", cluster("6, 10", "2, 2", 4)));
        Gpu::new(&config, options).run(kernel, &mut |_| ControlFlow::Continue(())).unwrap().stats
    };
    let usual = with(|_| {});
    assert!(usual.get(Counter::ClusterNetworkBytes) > 0);
    assert_eq!(with(|own| own.window = NonZeroU32::new(1)), usual);
    assert_eq!(with(|own| own.sleep = false), usual);
    assert_eq!(with(|own| own.parallel = true), usual);
}

#[test]
fn what_a_gpu_lacks_is_refused_with_the_names_of_both() {
    for code in [
        "HGMMA.64x8x16.F32 R24, gdesc[UR4], R24",
        "UTMACMDFLUSH",
        "UCGABAR_ARV",
        "VIMNMX3 R0, R1, R2, R3, PT",
        "STSM.16.M88 [R0], R1 ; at=0",
    ] {
        let message = refusal("rtx-4090", code);
        assert!(
            message.contains(code.split(' ').next().unwrap()) && message.contains("RTX 4090"),
            "{message}"
        );
    }
    assert!(refusal("a100-40gb", ".grid 2\n.cluster 2\nEXIT").contains("clusters of 2 blocks"));
    let message = refusal("a40", "QMMA.16832.F32.E4M3.E4M3 R0, R4, R8, R0");
    assert!(message.contains("QMMA") && message.contains("A40"), "{message}");
}
