//! The memory pipeline's rates and latencies (section 5.4).

use cyclewarp_paper::observe;

/// Table 1. Its first instruction issues in cycle 2.
#[test]
fn e7_five_accesses_issue_at_once_and_the_rest_at_the_rate_of_the_shared_unit() {
    let table: [(&[[u64; 3]], u64); 4] = [
        (&[[13, 17, 21]], 4),
        (&[[13, 17, 21], [15, 19, 23]], 4),
        (&[[13, 19, 25], [15, 21, 27], [17, 23, 29]], 6),
        (&[[13, 21, 29], [15, 23, 31], [17, 25, 33], [19, 27, 35]], 8),
    ];
    for instruction in ["LDS R8, [R2]", "STS [R2], R5", "LDG.E R8, [R2.64]", "STG.E [R2.64], R5"] {
        for (sixth_to_eighth, later) in table {
            let warps = sixth_to_eighth.len() as u32;
            // A load warms L1, and the barrier then starts all warps in one cycle.
            let script = format!(
                ".block {}\nLDG.E R8, [R2.64] ; stall=2 write=SB0 at=4*lane\nBAR.SYNC 0x0 ; wait=SB0\n{}",
                32 * warps,
                format!("{instruction} ; at=4*lane\n").repeat(12)
            );
            let seen = observe(&script, &[]);
            let origin = seen.cycles_of(0)[2] - 2;
            let of_warp = |warp| seen.cycles_of(warp)[2..].iter().map(|c| c - origin).collect();
            let mut simulated: Vec<Vec<u64>> = (0..warps).map(of_warp).collect();
            simulated.sort();
            let measured = sixth_to_eighth.iter().map(|cycles| {
                let rest = (1..=4).map(|n| cycles[2] + n * later);
                (2..=6).chain(*cycles).chain(rest).collect::<Vec<_>>()
            });
            assert_eq!(simulated, measured.collect::<Vec<_>>(), "{instruction}");
        }
    }
}

/// From the issue of an access that hits to that of an instruction that waits for `counter`.
fn latency(instruction: &str, counter: &str) -> u64 {
    let script = format!(
        "LDG.E.128 R20, [R2.64]    ; stall=2 write=SB5 at=0
         LDC R20, c[0x3][RZ]       ; stall=2 write=SB5
         NOP                       ; wait=SB5
         {instruction}             ; stall=2 {counter}=SB0 at=0
         NOP                       ; wait=SB0"
    );
    observe(&script, &[]).distances()[3]
}

fn by_width(instruction: &str, counter: &str) -> [u64; 3] {
    ["", ".64", ".128"].map(|width| latency(&instruction.replace('#', width), counter))
}

/// Table 2, like the next two tests.
#[test]
fn e8_load_latencies() {
    for (instruction, war, raw) in [
        ("LDG.E# R8, [UR4]", 9, [29, 31, 35]),
        ("LDG.E# R8, [R2.64]", 11, [32, 34, 38]),
        ("LDS# R8, [UR4]", 9, [23, 23, 25]),
        ("LDS# R8, [R2]", 9, [24, 24, 26]),
    ] {
        assert_eq!(by_width(instruction, "read"), [war; 3], "{instruction}");
        assert_eq!(by_width(instruction, "write"), raw, "{instruction}");
    }
    for (instruction, war, raw) in [
        ("LDC R8, c[0x3][0x0]", 10, 26),
        ("LDC R8, c[0x3][R2]", 29, 29),
        ("LDC.64 R8, c[0x3][R2]", 29, 29),
    ] {
        assert_eq!(
            ["read", "write"].map(|counter| latency(instruction, counter)),
            [war, raw],
            "{instruction}"
        );
    }
}

#[test]
fn e8_store_latencies() {
    for (instruction, war) in [
        ("STG.E# [UR4], R8", [10, 12, 16]),
        ("STG.E# [R2.64], R8", [14, 16, 20]),
        ("STS# [UR4], R8", [10, 12, 16]),
        ("STS# [R2], R8", [12, 14, 18]),
    ] {
        assert_eq!(by_width(instruction, "read"), war, "{instruction}");
    }
}

#[test]
fn e8_asynchronous_copy_latencies() {
    let instruction = "LDGSTS.E# [R4], [R2.64]";
    assert_eq!([by_width(instruction, "read"), by_width(instruction, "write")], [[13; 3], [39; 3]]);
}
