//! Within an SM: dependences, barriers, fences, fetch and units.

use cyclewarp_sim::{Counter, SimError, Stall};

use crate::{cycles, gpu, run, try_run};

const SCOREBOARD: &str = "sm.dependences=scoreboard";

#[test]
fn a_fence_holds_its_own_warp_and_control_bits_decide_the_rest() {
    let script = |fence: &str, wait: &str| {
        format!(
            "STG.E [R2.64], R4  ; stall=2 read=SB0 at=4*lane
             {fence}
             FADD R6, R8, R9    ; {wait}
             LDS R7, [R5]       ; at=4*lane"
        )
    };
    let fenced = run(&script("MEMBAR.SC.GPU", ""), &["sm.fence.gpu=1000"]);
    assert_eq!(fenced.get(Stall::Membar), 999);
    let unfenced = run(&script("NOP", ""), &[]);
    assert_eq!([Stall::Membar, Stall::ShortScoreboard].map(|stall| unfenced.get(stall)), [0, 0]);
    assert!(run(&script("NOP", "wait=SB0"), &[]).get(Stall::ShortScoreboard) > 0);
}

#[test]
fn a_fence_outlasts_its_least_time_until_the_stores_before_it_are_acknowledged() {
    let stats = run("STG.E [R2.64], R4 ; at=4*lane\nMEMBAR.SC.GPU\nNOP", &["sm.fence.gpu=10"]);
    assert!(stats.get(Stall::Membar) > 150);
}

#[test]
fn a_scoreboard_makes_a_reader_of_the_last_register_of_a_wide_result_wait() {
    let waits = |register: u8| {
        let script = format!("HMMA.16816.F32 R8, R12, R16, R8\nMOV R0, R{register}");
        run(&script, &[SCOREBOARD]).get(Stall::Wait)
    };
    assert!(waits(11) >= 24);
    assert_eq!([waits(8), waits(20)], [waits(11), 0]);
}

#[test]
fn a_scoreboard_for_one_reader_holds_back_the_second() {
    let script = "FADD R8, R2, R5\nFADD R10, R2, R7\nFADD R12, R2, R9";
    let with = |readers: &str| cycles(script, &[SCOREBOARD, readers]);
    assert!(with("sm.scoreboard.readers=1") > with("sm.scoreboard.readers=3"));
}

#[test]
fn a_hardware_managed_register_cache_needs_no_reuse_bits_and_forgets_what_is_overwritten() {
    let hits = |script: &str, policy: &str| {
        run(script, &[&format!("sm.register_cache.policy={policy}")])
            .get(Counter::RegisterCacheReads)
    };
    let rereads = "FADD R8, R2, R5\nFADD R10, R5, R2";
    assert_eq!(["compiler", "lru", "none"].map(|policy| hits(rereads, policy)), [0, 2, 0]);
    assert_eq!(hits("FADD R2, R2, R5 ; stall=4\nFADD R10, R5, R2", "lru"), 1);
}

#[test]
fn a_second_read_port_removes_bank_conflicts() {
    let conflicts =
        |ports| run(&"FMUL R9, R2, R4\n".repeat(50), &[ports]).get(Counter::ReadPortConflictCycles);
    assert!(conflicts("sm.register_file.read_ports=1") > 40);
    assert_eq!(conflicts("sm.register_file.read_ports=2"), 0);
}

/// The cycles that 100 more copies of an instruction add for each of four warps, one to a sub-core.
fn cost_of_100(instruction: &str) -> u64 {
    let script = |copies| format!(".block 128\n{}", format!("{instruction}\n").repeat(copies));
    cycles(&script(150), &[]) - cycles(&script(50), &[])
}

#[test]
fn units_take_instructions_at_their_rates() {
    assert_eq!(cost_of_100("FADD R9, R2, R5"), 100, "two FP32 pipes");
    assert_eq!(cost_of_100("IADD3 R9, R2, R5, RZ"), 200, "16 lanes");
    assert_eq!(cost_of_100("MUFU.EX2 R9, R2"), 800, "4 lanes");
    assert_eq!(cost_of_100("HMMA.16816.F32 R8, R12, R16, R8"), 1600, "128 products a cycle");
    assert_eq!(cost_of_100("DADD R8, R2, R4"), 4 * 1600, "2 lanes for the whole SM");
}

#[test]
fn a_barrier_holds_every_warp_until_the_slowest_arrives() {
    let script = |barrier: &str| {
        format!(
            ".block 64
             slow:
             BRA slow ; stall=15 yield taken=99 warps=0
             {barrier}
             NOP"
        )
    };
    assert!(run(&script("BAR.SYNC 0x0"), &[]).get(Stall::Barrier) > 99 * 15);
    assert_eq!(run(&script("BAR.ARV 0x0, 0x40"), &[]).get(Stall::Barrier), 0);
}

#[test]
fn an_exit_completes_a_barrier() {
    let stats = run(".block 64\nNOP ; stall=9\nEXIT ; warps=1\nBAR.SYNC 0x0\nEXIT", &[]);
    assert_eq!(stats.get(Counter::Barriers), 1);
}

#[test]
fn depbar_waits_for_the_older_group_of_copies_only() {
    let waited = |pending: u8| {
        let script = format!(
            "LDGSTS.E [R4], [R2.64] ; at=4*lane to=4*lane
             LDGDEPBAR              ; write=SB0
             pause:
             BRA pause              ; stall=15 yield taken=99
             LDGSTS.E [R4], [R2.64] ; at=0x10000+4*lane to=4*lane
             LDGDEPBAR              ; stall=2 write=SB0
             DEPBAR.LE SB0, {pending:#x}"
        );
        run(&script, &[]).get(Stall::LongScoreboard)
    };
    assert_eq!(waited(1), 0);
    assert!(waited(0) > 400);
}

#[test]
fn a_longer_stream_buffer_hides_more_of_the_misses_of_straight_code() {
    let script = "FADD R9, R2, R5\n".repeat(2000);
    let stalled = [0, 1, 8].map(|lines| {
        let mut gpu = gpu("a40", &["sm.l1i.perfect=true", &format!("sm.prefetch.lines={lines}")]);
        try_run(&mut gpu, &script).unwrap().get(Stall::NoInstruction)
    });
    assert!(stalled[0] > stalled[1] && stalled[1] > 5 * stalled[2], "{stalled:?}");
}

#[test]
fn prefetches_that_outlast_a_kernel_cost_neither_it_nor_the_next_a_cycle() {
    let twice = |lines: u32| {
        let mut gpu = gpu(
            "a40",
            &["launch.start=cold", "dram.refresh=0ns", &format!("sm.prefetch.lines={lines}")],
        );
        [0, 1].map(|_| try_run(&mut gpu, "EXIT").unwrap())
    };
    let ([alone, _], [first, second]) = (twice(0), twice(256));
    assert_eq!(first.get(Counter::Prefetches), 256);
    assert_eq!(first.get(Counter::Cycles), alone.get(Counter::Cycles));
    assert_eq!(first, second);
}

#[test]
fn a_deadlock_names_sm_warp_pc_and_barrier_with_the_true_cycle() {
    let script = ".block 64\nBAR.SYNC 0x1 ; warps=0\nBAR.SYNC 0x2 ; warps=1\nEXIT";
    let hang = |overhead: u64| match try_run(
        &mut gpu(
            "a40",
            &[
                &format!("launch.overhead={overhead}"),
                "dispatch.setup=1000",
                "launch.mode=profiled",
            ],
        ),
        script,
    ) {
        Err(SimError::Deadlock(deadlock)) => deadlock,
        other => panic!("{other:?}"),
    };
    let (early, late) = (hang(1000), hang(u32::MAX.into()));
    assert!(late.last_issue.0 > 1 << 32);
    assert_eq!(late.last_issue - early.last_issue, u64::from(u32::MAX) - 1000);
    let expected = "SM 0, block (0,0,0), warp 1, pc 0x0020 `EXIT`: \
                    waits for barrier 2, at which 1 of 2 warps have arrived";
    assert!(early.to_string().contains(expected), "{early}");
}

#[test]
fn an_instruction_without_a_unit_is_refused_before_the_run() {
    let error =
        try_run(&mut gpu("v100", &[]), ".target sm_86\nUIADD3 UR4, UR4, 0x1, URZ").unwrap_err();
    assert!(matches!(error, SimError::Refused(_)));
    for word in ["UIADD3", "sm_86", "sm_70", "uniform unit"] {
        assert!(error.to_string().contains(word), "{error}");
    }
}

#[test]
fn a_64_bit_product_takes_its_unit_twice() {
    let per_instruction = |instruction: &str| {
        let [few, many] = [10, 110]
            .map(|count| cycles(&format!("{instruction} R8, R2, 0x3, RZ\n").repeat(count), &[]));
        (many - few) / 100
    };
    assert_eq!(["IMAD", "IMAD.WIDE"].map(per_instruction), [2, 4]);
}

#[test]
fn only_cold_code_and_its_parameters_come_from_dram() {
    let bytes = |code| {
        let mut gpu = gpu("a40", &["launch.start=cold", "sm.prefetch.lines=0", code]);
        try_run(&mut gpu, "MOV R1, c[0x0][0x28]").unwrap().get(Counter::DramReadBytes)
    };
    assert_eq!(["launch.code=warm", "launch.code=cold"].map(bytes), [0, 256]);
}
