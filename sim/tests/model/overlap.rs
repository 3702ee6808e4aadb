//! Launches that run together, and what one launch leaves to the next.

use std::ops::ControlFlow;

use cyclewarp_sim::{Counter, Gpu, Stall, Submission, Timed};

use crate::{WARM_CODE, cycles, gpu, kernel, pointer_chase, try_run};

/// Each pair of `waits` is a launch and one that it waits for.
pub(crate) fn together(
    gpu: &mut Gpu,
    scripts: &[&str],
    waits: &[(usize, usize)],
) -> Vec<Timed<()>> {
    let mut launches: Vec<_> =
        scripts.iter().map(|script| Submission::from(kernel(script))).collect();
    waits.iter().for_each(|&(later, earlier)| launches[later].after.push(earlier));
    let timed = gpu.run_together(launches, &mut |_, _| (), &mut |_| ControlFlow::Continue(()));
    timed.unwrap().into_iter().flatten().collect()
}

fn end(launch: &Timed<()>) -> u64 {
    launch.began.0 + launch.result.stats.get(Counter::Cycles)
}

#[test]
fn blocks_of_two_launches_share_an_sm_where_both_fit() {
    let chase = pointer_chase(200, 4096, 1 << 40);
    let alone = cycles(&chase, &["sm.count=1"]);
    let both = |script: &str| {
        let other = script.replace("at=", "at=0x1000_0000+");
        together(&mut gpu("a40", &[WARM_CODE, "sm.count=1"]), &[script, &other], &[])
    };
    let small = both(&chase);
    assert!(end(&small[1]) < alone * 11 / 10);
    assert!(small[1].result.stats.get(Counter::SmSharedCycles) > alone / 2);
    assert_eq!(small[0].result.stats.get(Counter::WarpInstructions), 400);

    let large = both(&format!(".shared 60000\n{chase}"));
    assert!(end(&large[1]) > alone * 19 / 10);
}

#[test]
fn a_launch_begins_when_those_that_it_waits_for_have_ended() {
    let [long, short] = [300, 30].map(|hops| pointer_chase(hops, 4096, 1 << 40));
    let timed = together(
        &mut gpu("a40", &["clocks.core=1GHz", "launch.gap=900ns"]),
        &[&long, &short, &short, &short],
        &[(2, 1), (3, 0), (3, 2)],
    );
    let began: Vec<_> = timed.iter().map(|launch| launch.began.0).collect();
    assert_eq!(began, [0, 0, end(&timed[1]) + 900, end(&timed[0]) + 900]);
}

#[test]
fn a_limit_on_cycles_stops_launches_that_overlap_and_leaves_out_those_not_begun() {
    let (mut gpu, chase) = (gpu("a40", &[]), pointer_chase(300, 4096, 1 << 40));
    gpu.limit_cycles(Some(5000));
    let timed = together(&mut gpu, &[&chase, &chase, &chase], &[(2, 0)]);
    assert_eq!(
        timed.iter().map(|own| (end(own), own.result.is_cut_short)).collect::<Vec<_>>(),
        [(5000, true); 2]
    );
}

#[test]
fn instruction_and_constant_caches_outlive_a_launch() {
    let script = format!("{}FADD R4, R2, c[0x3][0x0]\n", "FADD R4, R2, R5\n".repeat(500));
    let stalls = |settings: &[&str]| {
        let mut gpu = gpu("a40", settings);
        [(); 2].map(|()| {
            let stats = try_run(&mut gpu, &script).unwrap();
            [Stall::NoInstruction, Stall::ImcMiss].map(|stall| stats.get(stall))
        })
    };
    let [first, second] = stalls(&[]);
    assert!(10 * second[0] < first[0] && second[1] == 0 && first[1] > 0, "{first:?} {second:?}");
    let [first, second] = stalls(&["launch.code=warm"]);
    assert!(second[0] == first[0] && second[1] > 0);
}
