//! The two L0 constant caches (sections 5.1.1 and 5.4).

use cyclewarp_paper::observe;

#[test]
fn e11_ldc_does_not_warm_the_cache_of_operands() {
    let seen = observe(
        "LDC R8, c[0x3][0x10]          ; stall=2 write=SB0
         NOP                           ; wait=SB0
         FADD R9, R2, c[0x3][0x10]
         FADD R11, R2, c[0x3][0x10]",
        &[],
    );
    assert_eq!(seen.distances()[1..], [1 + 79, 1]);
}

#[test]
fn e11_after_a_miss_nothing_issues_for_four_cycles_and_then_the_youngest_ready_warp() {
    let seen = observe(".block 96\nNOP\nNOP\nFADD R9, R2, c[0x3][0x10]", &["sm.sub_cores=1"]);
    let start = seen.issues()[0].cycle;
    let first: Vec<_> =
        seen.issues()[..3].iter().map(|issue| (issue.warp, issue.cycle - start)).collect();
    assert_eq!(first, [(2, 0), (2, 1), (1, 2 + 4)]);
}
