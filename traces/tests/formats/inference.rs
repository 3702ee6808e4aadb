//! Inferred control bits.

use cyclewarp_isa::{Control, ControlOrigin};
use cyclewarp_traces::infer_control_bits;

use crate::support::script;

fn inferred<const N: usize>(code: &str) -> [Control; N] {
    let mut kernel = script(code);
    infer_control_bits(&mut kernel);
    assert_eq!(kernel.program.control, ControlOrigin::Inferred);
    let controls: Vec<_> = kernel.program.instructions.iter().map(|own| own.control).collect();
    controls.try_into().unwrap()
}

#[test]
fn a_fixed_latency_is_covered_by_the_stalls_before_its_consumer() {
    let [first, between, _] =
        inferred("FADD R1, R2, R3 ; stall=9\nFADD R4, R5, R6\nFADD R7, R1, R1");
    assert_eq!([first.stall, between.stall], [1, 3]);
    let [compare, _] = inferred("ISETP.LT.AND P0, PT, R1, R2, PT\n@P0 EXIT");
    assert_eq!((compare.stall, compare.yields), (13, true));
}

#[test]
fn a_loads_consumer_and_the_overwriter_of_its_address_wait_on_different_counters() {
    let [load, other, overwriter, consumer] =
        inferred("LDG.E R4, [R2.64] ; at=0\nFADD R9, R8, R8\nMOV R3, RZ\nFADD R5, R4, R4");
    let (read, write) = (load.read.unwrap(), load.write.unwrap());
    assert!(read != write && other.wait.is_empty());
    assert_eq!(
        [overwriter.wait, consumer.wait],
        [read, write].map(|own| [own].into_iter().collect())
    );
}

#[test]
fn a_dependence_is_followed_around_a_loop() {
    let [consumer, load, _] =
        inferred("top:\nFADD R5, R4, R5\nLDS R4, [R2] ; at=0\nBRA top ; taken=2");
    assert_eq!(consumer.wait, load.write.into_iter().collect());
    assert!(load.write.is_some());
}

#[test]
fn a_source_that_the_next_instruction_reads_in_the_same_slot_is_reused() {
    let [first, second] = inferred("FFMA R8, R2, R5, R8\nFFMA R9, R2, R7, R9");
    assert_eq!([first.reuse, second.reuse], [0b001, 0]);
}
