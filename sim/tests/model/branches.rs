//! What the front end charges for slow branches, long loops and constants.

use cyclewarp_sim::{Counter, Stall};

use crate::{cycles, gpu, run, try_run};

#[test]
fn a_warp_waits_after_reconverging_and_after_a_return() {
    let resolving = |instruction: &str| {
        run(&format!("{instruction} ; stall=5\nNOP\nEXIT"), &[]).get(Stall::BranchResolving)
    };
    assert_eq!(["NOP", "BSYNC B0", "RET.REL.NODEC R8 0x0"].map(resolving), [0, 9, 35]);
}

#[test]
fn two_warps_far_apart_in_long_code_each_keep_a_stream() {
    // Warps 0 and 4 share a sub-core, and each yields to the other after every instruction.
    let half = "FADD R9, R2, R5 ; yield\n".repeat(1000);
    let script =
        format!(".block 160\nBRA second ; taken=1 warps=4\n{half}EXIT\nsecond:\n{half}EXIT");
    let [one, two] = [1, 2].map(|streams| {
        let settings = ["sm.l1i.perfect=true", &format!("sm.prefetch.streams={streams}")];
        try_run(&mut gpu("a40", &settings), &script).unwrap().get(Counter::L0InstructionMisses)
    });
    assert!(one > 20 * two, "{one} against {two}");
}

#[test]
fn the_constant_cache_serves_one_address_at_a_time() {
    let time = |address: &str| {
        let load = format!("LDC R4, c[0x3][R2] ; stall=2 write=SB0 wait=SB0 at={address}");
        let trips = |count| cycles(&format!("again:\n{load}\nBRA again ; taken={count}"), &[]);
        (trips(20) - trips(10)) / 10
    };
    // Sixteen words of one line.
    assert_eq!(time("4*lane wrap=64") - time("0"), 2 * 15);
}

#[test]
fn a_warp_sleeps_for_the_time_that_it_asks_for_and_no_less_than_32_ns() {
    let slept = |nanoseconds: u32| {
        let script = format!("NANOSLEEP {nanoseconds:#x}\nNOP\nEXIT");
        run(&script, &["clocks.core=1000MHz"]).get(Stall::Sleeping) + 1
    };
    assert_eq!([0, 500].map(slept), [32, 500]);
}
