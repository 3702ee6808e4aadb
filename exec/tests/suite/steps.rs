//! What a launch records, and what it can leave out for that.

use cyclewarp_exec::{Device, Fill, Options};
use cyclewarp_isa::{Barrier, Chunk};

use crate::support::{builds, call, download, record_and_run, steps_of, upload, written};

/// Each step of the first warp, as its instruction and mask.
fn trail(code: &str) -> Vec<(u32, u32)> {
    let kernel =
        Device::default().launch(&call(&written(code), "k", (1, 4), &[]), &Options::default());
    steps_of(kernel.unwrap()).unwrap()[0]
        .iter()
        .map(|(step, ..)| (step.instruction.0, step.mask.0))
        .collect()
}

#[test]
fn a_divergent_branch_runs_each_side_and_merges_at_its_bsync() {
    let steps = trail(
        "S2R R0, SR_TID.X; ISETP.GE.AND P0, PT, R0, 0x1, PT; BSSY B0, 0x80; @P0 BRA 0x60;
        NOP; BRA 0x70; NOP; BSYNC B0; @!PT NOP; EXIT;",
    );
    let sides = [(3, 0b1110), (4, 1), (5, 1), (7, 1), (6, 0b1110), (7, 0b1110)];
    assert_eq!(steps[3..], [&sides[..], &[(8, 0), (9, 0b1111)]].concat());
}

#[test]
fn a_warp_arrives_once_at_a_barrier_that_its_lanes_reach_apart() {
    let steps = trail(
        "S2R R0, SR_TID.X; ISETP.GE.AND P0, PT, R0, 0x1, PT; @P0 BRA 0x40; NOP; BAR.SYNC 0x0; EXIT;",
    );
    assert_eq!(steps[2..], [(2, 0b1110), (3, 1), (4, 0b1111), (5, 0b1111)]);
}

#[test]
fn addresses_and_barriers_are_in_the_steps() {
    let module = written(
        "S2R R0, SR_TID.X; MOV R1, 0x8; IMAD.WIDE R2, R0, R1, c[0x0][0x160]; LDG.E R4, [R2.64+0x4];
        BAR.ARV 0x3, 0x40; EXIT;",
    );
    let mut device = Device::default();
    let data = device.allocate("data", 64, Fill::zero()).unwrap().address;
    let warps =
        steps_of(device.launch(&call(&module, "k", (1, 3), &[data]), &Options::default()).unwrap())
            .unwrap();
    assert_eq!(warps[0][3].1, [[data + 4, data + 12, data + 20]]);
    assert_eq!(warps[0][4].2.0, Barrier { id: 3, threads: Some(64) });
}

#[test]
fn a_matrix_product_is_right_and_its_steps_need_none_of_its_data() {
    const N: u64 = 128;
    let entry = |matrix: u64, at: u64| ((at * (3 + matrix) + at / N) % 7) as f32 - 3.0;
    for (build, module) in builds("sgemm") {
        let mut device = Device::default();
        let [a, b, c] = [0, 1, 2].map(|matrix| {
            let fill = Fill::elements(4, move |at| entry(matrix, at).to_bits().into());
            device.allocate("matrix", 4 * N * N, fill).unwrap()
        });
        // One row of blocks makes the first 64 rows.
        let call = call(&module, "sgemm", (2, 256), &[a.address, b.address, c.address, N]);
        assert!(
            !device.steps_depend_on_memory(&call).unwrap() || build.contains("debug"),
            "{build}"
        );
        record_and_run(&mut device, &call);
        let product = |at: u64| {
            (0..N).fold(0.0, |sum, k| sum + entry(0, at / N * N + k) * entry(1, k * N + at % N))
        };
        let expected = (0..64 * N).map(|at| u64::from(f32::to_bits(product(at))));
        assert!(download(&device, c, 4).into_iter().zip(expected).all(|(a, b)| a == b), "{build}");
    }
}

#[test]
fn recording_sees_memory_as_it_was_and_leaves_it_unless_asked() {
    for (_, module) in builds("together") {
        let mut device = Device::default();
        let [next, out] = [[1, 0], [9, 9]].map(|words| upload(&mut device, "buffer", 4, &words));
        let call = call(&module, "chase", (1, 2), &[next.address, out.address, 3]);
        assert!(device.steps_depend_on_memory(&call).unwrap());
        let early = device.launch(&call, &Options::default()).unwrap();
        assert_eq!(download(&device, out, 4), [9, 9]);

        let mut options = Options::default();
        options.results = true;
        let steps = steps_of(device.launch(&call, &options).unwrap());
        assert_eq!(download(&device, out, 4), [1, 0]);
        device.write(next, 0, &[0; 8]).unwrap();
        assert_eq!(steps_of(early), steps);
    }
}

#[test]
fn a_skipped_block_still_takes_effect_where_another_waits_for_it() {
    for (_, module) in builds("together") {
        let mut device = Device::default();
        let flags = upload(&mut device, "flags", 4, &[0; 3]);
        let mut kernel = device
            .launch(&call(&module, "relay", (3, 1), &[flags.address]), &Options::default())
            .unwrap();
        let mut first = kernel.steps.next_block().unwrap().unwrap();
        drop(kernel);
        let mut chunks = std::iter::repeat_with(|| {
            let mut chunk = Chunk::default();
            first.warps[0].refill(&mut chunk).unwrap();
            chunk
        });
        assert!(chunks.by_ref().take(1000).any(|chunk| chunk.is_empty()));
    }
}
