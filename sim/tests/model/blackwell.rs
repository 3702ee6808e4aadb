//! The pipes of sm_120, as sassdoc-gb202 measured them on an RTX 5090, and what Blackwell refuses.

use cyclewarp_sim::Counter;

use crate::{WARM_CODE, gpu, try_run};

/// The cycles between independent instructions of one warp.
fn interval(instruction: &str) -> u64 {
    let cycles = |count: usize| {
        let script = format!(".target sm_120\n{}", format!("{instruction}\n").repeat(count));
        try_run(&mut gpu("rtx-5090", &[WARM_CODE]), &script).unwrap().get(Counter::Cycles)
    };
    (cycles(200) - cycles(100) + 50) / 100
}

#[test]
fn each_pipe_has_its_measured_interval() {
    for (instruction, expected) in [
        ("IADD R8, R2, R3", 1),
        ("FFMA R8, R2, R3, RZ", 1),
        ("UIADD3 UR70, UPT, UPT, UR4, UR5, URZ", 1),
        ("IADD3 R8, PT, PT, R2, R3, RZ", 2),
        ("IMAD R8, R2, R3, RZ", 2),
        ("HFMA2 R8, R2, R3, RZ", 2),
        ("IMAD.WIDE R8, R2, R3, RZ", 4),
        ("HMMA.16816.F32.BF16 R16, R4, R8, RZ", 32),
        ("QMMA.16832.F32.E4M3.E4M3 R16, R4, R8, RZ", 32),
    ] {
        assert_eq!(interval(instruction), expected, "{instruction}");
    }
}

#[test]
fn a_load_of_32_bytes_for_each_lane_fills_eight_registers_from_32_sectors() {
    let script =
        ".target sm_120\nLDG.E.ENL2.256 R16, R4, [R2.64] ; write=SB0 at=32*lane\nEXIT ; wait=SB0";
    let stats = try_run(&mut gpu("rtx-5090", &[]), script).unwrap();
    let counters =
        [Counter::GlobalLoadSectors, Counter::RegisterBankWrites, Counter::L1DataWavefronts];
    assert_eq!(counters.map(|counter| stats.get(counter)), [32, 8, 8]);
}

#[test]
fn tensor_memory_and_wgmma_are_refused_by_name() {
    for (instruction, words) in [
        ("LDTM.x4 R4, tmem[UR8]", "`tcgen05` and tensor memory, which are not modelled"),
        ("HGMMA.64x64x16.F32 R24, gdesc[UR4], R24, gsb0", "only Hopper has"),
    ] {
        let script = format!(".target sm_100\n.block 128\n{instruction}");
        let refusal = try_run(&mut gpu("b200", &[]), &script).unwrap_err().to_string();
        assert!(refusal.contains(words), "{refusal}");
    }
}
