//! Threads and blocks that communicate.

use cyclewarp_exec::{Device, Fill, Options};

use crate::support::{builds, call, download, record_and_run, upload};

/// The words of the last buffer after a launch. The buffers are the kernel's first arguments.
fn results(kernel: &str, shape: (u32, u32), buffers: &[&[u64]], rest: &[u64], expected: &[u64]) {
    for (build, module) in builds("together") {
        let mut device = Device::default();
        let buffers: Vec<_> =
            buffers.iter().map(|words| upload(&mut device, "buffer", 4, words)).collect();
        let values: Vec<_> =
            buffers.iter().map(|own| own.address).chain(rest.iter().copied()).collect();
        let mut call = call(&module, kernel, shape, &values);
        call.dynamic_shared_bytes = 4 * shape.1;
        record_and_run(&mut device, &call);
        assert_eq!(download(&device, buffers[buffers.len() - 1], 4), expected, "{build}");
    }
}

#[test]
fn atomics_lose_no_update() {
    let (threads, sum) = (3 * 70, 209 * 210 / 2);
    let wide = |value: u64| [value & 0xffff_ffff, value >> 32];
    let single = |value: f32| u64::from(value.to_bits());
    let expected = [
        wide(sum << 28),
        wide((0.25 * sum as f64).to_bits()),
        [single(105.0), single(420.0)],
        [u64::from(-109_i32 as u32), (1 << 20) - 1],
        [threads % 100, threads / 2],
        wide(threads << 31),
    ];
    results("atomics", (3, 70), &[&[0; 12]], &[], expected.as_flattened());
}

#[test]
fn lanes_of_one_warp_can_wait_for_each_others_lock() {
    results("spinlock", (2, 40), &[&[0], &[0]], &[], &[80]);
}

#[test]
fn a_block_can_wait_for_a_later_one() {
    results("relay", (5, 1), &[&[0; 5]], &[], &[5, 4, 3, 2, 1]);
}

#[test]
fn addresses_can_come_from_global_and_shared_memory() {
    let next: Vec<_> = (0..128).map(|at| (at + 5) % 128).collect();
    results(
        "chase",
        (2, 64),
        &[&next, &[0; 128]],
        &[3],
        &Vec::from_iter((0..128).map(|at| (at + 15) % 128)),
    );
    let writer_of = |at: u64| ((at + 123) % 128) ^ 63;
    results("scatter", (2, 64), &[&next, &[0; 128]], &[], &Vec::from_iter((0..128).map(writer_of)));
}

#[test]
fn a_named_barrier_holds_only_its_own_warps() {
    results("handover", (1, 96), &[&[0; 32]], &[], &Vec::from_iter(32..64));
}

#[test]
fn a_chase_through_the_buffer_that_it_writes_is_recorded_as_it_runs() {
    for (_, module) in builds("together") {
        let mut device = Device::default();
        let links =
            device.allocate("links", 512, Fill::elements(4, |at| (at * 7 + 3) % 128)).unwrap();
        record_and_run(
            &mut device,
            &call(&module, "chase", (2, 64), &[links.address, links.address, 2]),
        );
    }
}

#[test]
fn printf_returns_and_a_failed_assertion_is_a_fault() {
    for (build, module) in builds("together") {
        record_and_run(&mut Device::default(), &call(&module, "checked", (1, 32), &[12]));
        let error =
            Device::default().run(&call(&module, "checked", (1, 32), &[13]), &Options::default());
        assert!(error.unwrap_err().to_string().contains("an assertion failed"), "{build}");
    }
}
