//! The issue policy: greedy, then youngest (figure 4).

use cyclewarp_paper::observe;

/// Four warps on one sub-core run 32 independent instructions, the second with `control`.
/// Returns the unbroken turns as the figure shows them: `W3 0-15`.
fn turns(control: &str, overrides: &[&str]) -> String {
    let instruction = |n| format!("FADD R9, R2, R5 ; {}\n", if n == 1 { control } else { "" });
    let script = format!(".block 128\n{}", (0..32).map(instruction).collect::<String>());
    let seen = observe(&script, &[&["sm.sub_cores=1"], overrides].concat());
    let start = seen.issues()[0].cycle;
    let turns = seen.issues().chunk_by(|a, b| a.warp == b.warp && a.cycle + 1 == b.cycle);
    let turns = turns.map(|turn| {
        let (first, last) = (turn[0], turn[turn.len() - 1]);
        format!("W{} {}-{}", first.warp, first.cycle - start, last.cycle - start)
    });
    turns.collect::<Vec<_>>().join(", ")
}

/// With one line of prefetch, the first two lines are there at the start and the third is not.
#[test]
fn e5a_a_miss_hands_over_to_the_next_youngest_which_then_stays() {
    let misses_third_line = ["sm.l0i.perfect=false", "sm.prefetch.lines=1", "sm.l1i.latency=12"];
    assert_eq!(turns("", &misses_third_line), "W3 0-15, W2 16-47, W3 48-63, W1 64-95, W0 96-127");
}

/// The figure resumes W0 in cycle 102, four idle cycles after a stall of 4. Listing 2 and the
/// paper's definition of the stall count both give three, and we follow them.
#[test]
fn e5b_a_stall_hands_over_until_the_youngest_is_ready_again() {
    assert_eq!(
        turns("stall=4", &[]),
        "W3 0-1, W2 2-3, W1 4-5, W3 6-35, W2 36-65, W1 66-95, W0 96-97, W0 101-130"
    );
}

#[test]
fn e5c_a_yield_hands_over_for_one_turn() {
    assert_eq!(
        turns("yield", &[]),
        "W3 0-1, W2 2-3, W3 4-33, W2 34-63, W1 64-65, W0 66-67, W1 68-97, W0 98-127"
    );
}

#[test]
fn the_other_policies_choose_differently() {
    let start = |policy| turns("yield", &[&format!("sm.issue.policy={policy}")]);
    assert!(start("gto").starts_with("W0 0-1, W1 2-3, W0 4-33, W1 34-63"));
    assert!(start("oldest").starts_with("W0 0-1, W1 2-2, W0 3-"));
    assert!(start("lrr").starts_with("W0 0-0, W1 1-1, W2 2-2, W3 3-3, W0 4-4"));
}
