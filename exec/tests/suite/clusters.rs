//! Blocks that reach each other's shared memory.

use cyclewarp_exec::{Call, Device, Fill, Options};
use cyclewarp_isa::Dim3;

use crate::support::{download, hopper, record_and_run, upload};

fn exchange(device: &mut Device, cluster: Dim3) -> (Call, cyclewarp_exec::Buffer) {
    let (from, out) = (
        upload(device, "in", 4, &[5, 6, 7, 8]),
        device.allocate("out", 24 * 13 * 4, Fill::zero()).unwrap(),
    );
    let arguments = [from, out].map(|buffer| buffer.address.to_le_bytes()).concat();
    let mut call =
        Call::new(&hopper(), "exchange", Dim3::new(4, 6, 1), Dim3::new(1, 1, 1), arguments)
            .unwrap();
    (call.cluster, call.dynamic_shared_bytes) = (Some(cluster), 2048);
    (call, out)
}

#[test]
fn multicast_copies_stores_reductions_and_loads_reach_the_right_blocks() {
    for (width, height) in [(2, 1), (1, 2), (2, 3), (4, 3)] {
        let mut device = Device::default();
        let (call, out) = exchange(&mut device, Dim3::new(width as u32, height as u32, 1));
        record_and_run(&mut device, &call);
        for (place, found) in (0..).zip(download(&device, out, 4).chunks(13)) {
            let (x, y, blocks) = (place % 4, place / 4, width * height);
            let rank = y % height * width + x % width;
            let place_of =
                |rank: u64| (y - y % height + rank / width) * 4 + x - x % width + rank % width;
            let (before, sum) = ((rank + blocks - 1) % blocks, blocks * (blocks - 1) / 2);
            let copied = [16, 17, 18, 19].map(|word| 100 * place_of(before) + word);
            let rest = [before, sum, sum, 100 * place_of((rank + 1) % blocks) + 16, y / height];
            assert_eq!(
                found,
                [&[5, 6, 7, 8][..], &copied, &rest].concat(),
                "block {place} in {width} by {height}"
            );
        }
    }
}

#[test]
fn a_cluster_must_divide_its_grid() {
    let mut device = Device::default();
    let (call, _) = exchange(&mut device, Dim3::new(3, 1, 1));
    let message = device.run(&call, &Options::default()).unwrap_err().to_string();
    assert!(message.contains("a multiple of the cluster (3,1,1)"), "{message}");
}
