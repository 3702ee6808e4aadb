//! Read ports, the register-file cache, forwarding and write ports (section 5.3).

use cyclewarp_paper::observe;

use crate::elapsed;

const SECOND_FFMA_SOURCES: [&str; 3] = ["R19, R21", "R18, R21", "R18, R20"];

fn two_ffmas(sources: &str) -> String {
    format!("NOP\nFFMA R11, R10, R12, R14\nFFMA R13, R16, {sources}")
}

/// Listing 1.
#[test]
fn e1_each_further_source_in_a_busy_bank_costs_a_cycle() {
    let measure = |sources| elapsed("", &(two_ffmas(sources) + "\nNOP"));
    assert_eq!(SECOND_FFMA_SOURCES.map(measure), [5, 6, 7]);
}

#[test]
fn e1_a_conflict_does_not_delay_the_instruction_right_behind_it() {
    assert_eq!(SECOND_FFMA_SOURCES.map(|sources| elapsed("", &two_ffmas(sources))), [4, 4, 4]);
}

#[test]
fn e4_a_long_run_has_one_bubble_for_each_further_source_in_one_bank() {
    for (instruction, cycles) in
        [("FMUL R9, R2, R5", 1), ("FMUL R9, R2, R4", 2), ("FFMA R9, R2, R4, R6", 3)]
    {
        let distances = observe(&format!("{instruction}\n").repeat(64), &[]).distances();
        assert_eq!(distances[15..], [cycles; 48], "{instruction}");
    }
}

/// When the result of a lone instruction is written, as a counter shows it.
fn written_after(instruction: &str) -> u64 {
    observe(&format!("{instruction} ; stall=2 write=SB0\nNOP ; wait=SB0"), &[]).distances()[0]
}

#[test]
fn e4_latency_depends_neither_on_the_operation_nor_on_conflicts() {
    let others = ["FMUL R9, R2, R4", "FFMA R9, R2, R5, R7", "FFMA R9, R2, R4, R6"];
    assert_eq!(others.map(written_after), [written_after("FADD R9, R2, R5"); 3]);
}

/// Listing 4.
#[test]
fn e9_a_cache_entry_belongs_to_a_bank_and_slot_and_a_read_consumes_it() {
    for (sources, in_ffma, in_last) in [
        ("R2, R7, R8", Some(true), false),
        ("R2.reuse, R7, R8", Some(true), true),
        ("R7, R2, R8", Some(false), true),
        ("R4, R7, R8", None, false),
    ] {
        let script =
            format!("IADD3 R1, R2.reuse, R3, R4\nFFMA R5, {sources}\nIADD3 R10, R2, R12, R13");
        let seen = observe(&script, &[]);
        let hits = [0, 1, 2].map(|instruction| seen.cache_hit(instruction, 2));
        assert_eq!(hits, [Some(false), in_ffma, Some(in_last)], "{sources}");
    }
}

/// Listing 3. The model has no values and so cannot fault; these are the stalls that it gives a
/// trace without control bits.
#[test]
fn e10_an_address_needs_one_cycle_more_than_a_forwarded_operand() {
    let script = "MOV R40, R16\nMOV R43, R17\nMOV R41, R43\nLDG.E R2, [R40.64] ; at=0";
    assert_eq!(cyclewarp_paper::observe_inferred(script).distances()[1..], [4, 5]);
}

#[test]
fn e10_two_results_for_one_bank_in_one_cycle_delay_neither_themselves_nor_their_consumers() {
    assert_eq!(written_after("HADD2 R8, R3, R4"), written_after("FFMA R10, R3, R4, R5") + 1);
    let script = "HADD2 R8, R3, R4
                  FFMA R10, R3, R4, R5 ; stall=4
                  FADD R12, R8, R1
                  FADD R14, R10, R1";
    assert_eq!(observe(script, &[]).distances(), [1, 4, 1]);
}

#[test]
fn e10_a_load_that_meets_a_fixed_latency_write_is_one_cycle_late() {
    let load_latency = |destination: &str, gap: u64| {
        let script = format!(
            "LDS R8, [R2] ; write=SB0 at=0\n{}FFMA {destination}, R3, R4, R5\nNOP ; wait=SB0",
            "NOP\n".repeat(gap as usize - 1)
        );
        observe(&script, &[]).distances().iter().sum::<u64>()
    };
    let together = 24 - written_after("FFMA R10, R3, R4, R5");
    assert_eq!(
        [together - 1, together, together + 1].map(|gap| load_latency("R10", gap)),
        [24, 25, 24]
    );
    assert_eq!(load_latency("R11", together), 24, "the other bank has its own port");
}
