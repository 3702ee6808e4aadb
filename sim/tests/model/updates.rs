//! Atomics, stores in pieces and prefetches in L2.

use cyclewarp_sim::{Counter, Stall};

use crate::{cycles, gpu, run, try_run};

const ONE_CLOCK: [&str; 2] = ["clocks.core=1000MHz", "clocks.l2=1000MHz"];

#[test]
fn lanes_on_one_address_take_turns_by_their_type() {
    let per_lane = |kind: &str| {
        let time = |blocks: u32| {
            let update = format!("RED.E.ADD{kind}.STRONG.GPU [R2.64], R4 ; at=0");
            cycles(&format!(".grid {blocks}\n.block 256\n{update}\nEXIT"), &ONE_CLOCK)
        };
        ((time(80) - time(40)) as f64 / (40.0 * 256.0)).round()
    };
    assert_eq!(["", ".F32.FTZ.RN", ".F64.RN"].map(per_lane), [1.0, 3.0, 4.0]);
}

#[test]
fn a_sector_that_is_written_in_pieces_needs_no_fetch_once_it_is_whole() {
    let fetched = |halves: &[u32]| {
        let store =
            |half| format!("STG.E.128 [R2.64], R4 ; at=0x1000+{half}+32*lane\nMEMBAR.SC.GPU\n");
        let load = "LDG.E.STRONG.GPU R4, [R2.64] ; write=SB0 at=0x1000+32*lane";
        let script = halves.iter().map(store).collect::<String>() + load;
        run(&script, &[]).get(Counter::DramReadBytes)
    };
    assert_eq!([fetched(&[0]), fetched(&[0, 16])], [32 * 32, 0]);
}

#[test]
fn a_prefetch_brings_a_line_into_l2() {
    let waited = |first: &str| {
        let idle = "NOP ; stall=15 yield\n".repeat(80);
        let load = "LDG.E R4, [R2.64] ; stall=2 write=SB0 at=0x1000\nNOP ; wait=SB0";
        run(&format!("{first}\n{idle}{load}"), &[]).get(Stall::LongScoreboard)
    };
    let (plain, prefetched) = (waited("NOP"), waited("CCTL.E.PF2 [R2] ; at=0x1000"));
    assert!(plain > 500 && prefetched < 300, "{plain} against {prefetched}");
}

#[test]
fn a_write_to_the_far_partition_leaves_a_copy_in_the_near_one() {
    let script = ".block 256
                  STG.E.128 [R2.64], R4 ; at=0x10_0000+16*lane+66048*warp
                  MEMBAR.SC.GPU
                  LDG.E.128.STRONG.GPU R4, [R2.64] ; write=SB0 at=0x10_0000+16*lane+66048*warp";
    let [without, with] = [false, true].map(|copies| {
        let mut gpu = gpu("h100-sxm", &[crate::WARM_CODE, &format!("l2.copies_writes={copies}")]);
        try_run(&mut gpu, script).unwrap().get(Counter::L2ReadSectors)
    });
    assert!(with == 8 * 16 && without > with, "{with} against {without}");
}

#[test]
fn only_the_profiled_mode_has_the_profilers_overhead() {
    let [stream, graph, profiled] = ["stream", "graph", "profiled"].map(|mode| {
        let mode = format!("launch.mode={mode}");
        cycles("EXIT", &[&mode, "launch.overhead=2000", "launch.profiler_overhead=500"])
    });
    assert_eq!((graph, profiled), (stream, stream + 500));
}
