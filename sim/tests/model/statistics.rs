//! What the counters mean.

use std::ops::{ControlFlow, Range};

use cyclewarp_isa::Step;
use cyclewarp_sim::{Counter, Cycle, Probe, Slot, Stall, StallInterval, Stats, WarpId};

use crate::{gpu, kernel, pointer_chase, run, try_run};

/// A little of everything.
pub(crate) const MIXED: &str = "
    .grid 6
    .block 256
    again:
    FFMA R8, R2.reuse, R4, R6
    FFMA R10, R2, R4, c[0x0][0x160]
    FFMA R10, R2, R4, R6
    FFMA R10, R2, R4, R6
    FFMA R10, R2, R4, R6
    LDC R9, c[0x3][0x0]                     ; write=SB0
    LDG.E R12, [R2.64]                      ; stall=2 write=SB1 at=512*gid+32*visit wrap=0x80000
    LDG.E R12, [R2.64]                      ; stall=2 write=SB1 at=4*lane
    LDL R13, [R1]                           ; write=SB1 at=0
    STL [R1], R13                           ; at=4
    STG.E [R2.64], R12                      ; wait=SB1 at=0x100_0000+128*gid
    ATOMG.E.ADD.STRONG.GPU PT, R14, [R2.64], R4 ; write=SB1 at=0
    STG.E [R2.64], R12                      ; at=0x200_0000
    STG.E [R2.64], R12                      ; at=0x200_0004
    STS [R4], R12                           ; at=8*lane
    LDS R16, [R4]                           ; write=SB2 at=8*lane
    LDS R16, [R4]                           ; write=SB2 at=8*lane
    LDS R16, [R4]                           ; write=SB2 at=8*lane
    LDS R16, [R4]                           ; stall=2 write=SB2 at=8*lane
    IADD3 R18, R16, R5, RZ                  ; wait=SB2
    IADD3 R18, R16, R5, RZ
    TLD.LZ RZ, R12, R2, R3                  ; at=0x300_0000+4*lane
    TLD.LZ RZ, R12, R2, R3
    SUST.D.BA.2D [R2], R12, R3              ; at=0x300_0000+4*lane
    HADD2 R20, R2, R4
    DADD R20, R2, R4                        ; write=SB3
    MUFU.RCP R22, R2                        ; write=SB3
    SHFL.IDX PT, R23, R2, R3, 0x1f          ; write=SB3
    HMMA.16816.F32 R24, R4, R8, R24
    MEMBAR.SC.CTA
    NANOSLEEP 0x20
    BAR.SYNC 0x0
    BRA again                               ; stall=5 taken=3
    EXIT";
const ASYNCHRONOUS: &str = "
    .target sm_90
    .grid 2
    .cluster 2
    .block 128
    .windows 0x1_0000_0000, 0x2_0000_0000
    SYNCS.EXCH.64 URZ, [UR4], UR6           ; at=0x400+0x100_0000*block value=1 mask=1 warps=0
    UCGABAR_ARV
    UCGABAR_WAIT
    ST.E [R2.64], R4                        ; at=0x1_0100_0800+4*tid
    SYNCS.ARRIVE.TRANS64 RZ, [UR4], R0      ; at=0x400+0x100_0000*block value=1024 mask=1 warps=0
    UBLKCP.S.G [UR8], [UR10], UR12          ; at=0x10_0000 to=0x400+0x100_0000*block value=1024 mask=1 warps=0
    SYNCS.PHASECHK.TRANS64.TRYWAIT P0, [UR4], R1 ; at=0x400+0x100_0000*block value=0
    HGMMA.64x64x16.F32 R24, gdesc[UR4], R24, gsb0
    WARPGROUP.DEPBAR.LE gsb0, 0x0
    EXIT";
const TIGHT: [&str; 3] = ["sm.count=2", "l1.misses=16", "l2.size=160KiB"];

#[test]
fn every_counter_slot_outcome_and_stall_reason_can_happen() {
    let mut stats = try_run(&mut gpu("h100-sxm", &TIGHT), MIXED).unwrap();
    stats.merge(&try_run(&mut gpu("h100-sxm", &[]), ASYNCHRONOUS).unwrap());
    let mut pinned = crate::kernel(&pointer_chase(2, 128, 1 << 20));
    pinned.launch.host_memory.push(0..1 << 20);
    stats.merge(
        &gpu("a40", &[]).run(pinned, &mut |_| std::ops::ControlFlow::Continue(())).unwrap().stats,
    );
    let policies =
        ["sm.issue.policy=ccws", "l1.prefetcher=next-line", "l1.data_size=16KiB", "sm.count=1"];
    let thrashing =
        ".block 1024\nagain:\nLDG.E R4, [R2.64] ; stall=2 write=SB0 wait=SB0 at=256*lane+8320*warp
        BRA again ; stall=5 taken=20";
    let launches = [
        thrashing,
        &pointer_chase(100, 128, 1 << 40),
        &pointer_chase(100, 128, 1 << 40).replace("stall=5", "stall=15 yield"),
    ];
    for launch in crate::overlap::together(&mut gpu("a40", &policies), &launches, &[]) {
        stats.merge(&launch.result.stats);
    }
    let counters = Counter::ALL.iter().map(|&counter| (counter.info(), stats.get(counter)));
    let slots = Slot::ALL.iter().map(|&slot| (slot.info(), stats.get(slot)));
    let stalls = Stall::ALL.iter().map(|&stall| (stall.info(), stats.get(stall)));
    let never = counters.chain(slots).chain(stalls).filter(|&(_, count)| count == 0);
    assert_eq!(never.map(|(info, _)| info.name).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn warp_and_thread_instructions_are_counted_apart() {
    let stats = run(&"FADD R9, R2, R5 ; mask=0xff\n".repeat(10), &[]);
    let counts = [Counter::WarpInstructions, Counter::ThreadInstructions].map(|c| stats.get(c));
    assert_eq!(counts, [10, 80]);
}

#[test]
fn a_pointer_chase_and_a_dependent_chain_stall_for_different_reasons() {
    let share =
        |stats: &Stats, stall| stats.get(stall) as f64 / stats.get(Counter::WarpCycles) as f64;
    let chase = run(&pointer_chase(100, 4096, 1 << 40), &[]);
    let chain = run(&"FFMA R2, R2, R5, R7 ; stall=4\n".repeat(1000), &[]);
    assert!(share(&chase, Stall::LongScoreboard) > 0.95 && share(&chase, Stall::Wait) < 0.02);
    assert!(share(&chain, Stall::Wait) > 0.7 && chain.get(Stall::LongScoreboard) == 0);
    // The 335 empty sub-cores have no stalls.
    assert!(chain.get(Counter::WarpCycles) < chain.get(Counter::Cycles));
}

#[derive(Default)]
struct Tally {
    stalls: Vec<(Stall, u64)>,
    slots: Vec<(Slot, u64)>,
}

impl Probe for Tally {
    fn issued(&mut self, _: Cycle, _: WarpId, _: Step) {
        self.stalls.push((Stall::Selected, 1));
    }

    fn stalled(&mut self, interval: StallInterval) {
        self.stalls.push((interval.reason, interval.cycles.end - interval.cycles.start));
    }

    fn slots(&mut self, _: u8, outcome: Slot, cycles: Range<Cycle>) {
        self.slots.push((outcome, cycles.end - cycles.start));
    }
}

fn total<K: PartialEq>(events: impl Iterator<Item = (K, u64)>, key: K) -> u64 {
    events.filter(|(own, _)| *own == key).map(|(_, cycles)| cycles).sum()
}

#[test]
fn a_probe_sees_every_counted_cycle_and_changes_nothing() {
    let new_probe = &mut |_| Tally::default();
    let outcome = gpu("h100-sxm", &TIGHT)
        .run_probed(kernel(MIXED), new_probe, &mut |_| ControlFlow::Continue(()));
    let (result, probes) = outcome.unwrap();
    assert_eq!(result.stats, try_run(&mut gpu("h100-sxm", &TIGHT), MIXED).unwrap());
    for &stall in Stall::ALL {
        let seen = probes.iter().flat_map(|probe| probe.stalls.iter().copied());
        assert_eq!(total(seen, stall), result.stats.get(stall), "{stall:?}");
    }
    for &slot in Slot::ALL {
        let seen = probes.iter().flat_map(|probe| probe.slots.iter().copied());
        assert_eq!(total(seen, slot), result.stats.get(slot), "{slot:?}");
    }
}
