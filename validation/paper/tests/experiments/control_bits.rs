//! Stall counts, the yield bit and dependence counters (section 4).

use cyclewarp_paper::observe;

use crate::elapsed;

/// Listing 2.
#[test]
fn e2_the_stall_count_alone_decides_when_a_consumer_issues() {
    let prelude = "FADD R1, RZ, 1\nFADD R2, RZ, 1\nFADD R3, RZ, 1 ; stall=2";
    let measure = |stall| {
        elapsed(prelude, &format!("NOP\nFADD R1, R2, R3 ; stall={stall}\nFFMA R5, R1, R1, R1\nNOP"))
    };
    assert_eq!([1, 4].map(measure), [5, 8]);
}

fn distance(control: &str) -> u64 {
    observe(&format!("NOP ; {control}\nNOP"), &[]).distances()[0]
}

#[test]
fn e3_a_stall_of_n_is_a_distance_of_n() {
    for stall in 1..=15 {
        let yields = if stall >= 12 { "yield" } else { "" };
        assert_eq!(distance(&format!("stall={stall} {yields}")), stall);
    }
}

#[test]
fn e3_the_special_encodings() {
    assert_eq!(distance("stall=1 yield"), 2);
    assert_eq!(distance("stall=0 yield"), 1 + 45);
    for stall in 12..=15 {
        assert!((1..=2).contains(&distance(&format!("stall={stall}"))));
    }
}

#[test]
fn e3_a_wait_right_behind_its_producer_is_missed() {
    let wait = |control| {
        let script = format!("LDS R8, [R2] ; {control} write=SB0 at=0\nNOP ; wait=SB0");
        observe(&script, &[]).distances()[0]
    };
    assert_eq!(["stall=1", "stall=2", "stall=1 yield"].map(wait), [1, 24, 24]);
}

/// The paper found that a smaller stall lets the next instruction slip past. No compiler emits one.
#[test]
fn e3_depbar_with_a_stall_of_four_holds_the_next_instruction() {
    let script = "LDS R8, [R2] ; stall=2 write=SB0 at=0\nDEPBAR.LE SB0, 0x0 ; stall=4\nNOP";
    assert_eq!(observe(script, &[]).distances(), [24, 4]);
}

/// Figure 2 is a worked example whose latencies are one less than those of table 2, and whose
/// `DEPBAR` waits after its issue. So its rising edges are checked exactly, and the rest by order.
#[test]
fn e6_counters_rise_two_cycles_after_issue_and_release_their_waiters_in_order() {
    let seen = observe(
        "LDG.E R20, [R12.64]          ; stall=2 write=SB5 at=0
         NOP                          ; wait=SB5
         LDG.E R5, [R12.64]           ; write=SB3 at=0
         LDG.E R7, [R2.64]            ; write=SB3 read=SB0 at=0
         LDG.E R15, [R6.64+0x80]      ; stall=2 write=SB4 read=SB0 at=0
         IADD3 R18, R18, 0x1, RZ
         DEPBAR.LE SB0, 0x1           ; stall=4
         IADD3 R2, R21, R23, R24
         IADD3 R6, R5, R7, R1         ; wait=SB0,SB3",
        &[],
    );
    // The figure's first load, after ours that warms L1, issues in its cycle 1.
    let origin = seen.cycles_of(0)[2] - 1;
    let issues: Vec<_> = seen.cycles_of(0)[2..].iter().map(|cycle| cycle - origin).collect();
    let [sb0, sb3, sb4] = [0, 3, 4].map(|counter| {
        let values = seen.counter_values(counter).into_iter();
        values.map(|(cycle, value)| (cycle - origin, value)).collect::<Vec<_>>()
    });
    assert_eq!(issues[..4], [1, 2, 3, 5]);
    assert_eq!(
        (&sb3[..2], &sb0[..2], sb4[0]),
        (&[(3, 1), (4, 2)][..], &[(4, 1), (5, 2)][..], (5, 1))
    );

    let falls = [sb0[2], sb0[3], sb3[2], sb3[3], sb4[1]];
    assert_eq!(falls.map(|(_, value)| value), [1, 0, 1, 0, 0]);
    assert!(falls.is_sorted_by(|earlier, later| earlier.0 < later.0), "{falls:?}");
    let [.., overwrites_r2, consumer] = issues[..] else { unreachable!() };
    assert!((sb0[2].0..sb3[2].0).contains(&overwrites_r2), "{issues:?}");
    assert_eq!(consumer, sb3[3].0);
}
