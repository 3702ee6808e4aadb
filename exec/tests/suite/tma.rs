//! TMA copies and mbarriers.

use cyclewarp_exec::{Axis, Buffer, Call, Device, Element, Fill, Options, TensorMap};
use cyclewarp_isa::AsyncOp;

use crate::support::{call, download, hopper, record_and_run, run, steps_of, upload};

const SIZES: [u64; 5] = [44, 7, 4, 3, 3];

fn with_shared(mut call: Call) -> Call {
    call.dynamic_shared_bytes = 32 << 10;
    call
}

fn place_map(device: &mut Device, map: &TensorMap) -> u64 {
    upload(device, "map", 1, &map.encode().unwrap().map(u64::from)).address
}

/// Moves a box of a tensor whose words count from 1. Returns the call, shared memory and the copy.
fn move_box(
    axes: &[Axis],
    at: &[i64],
    edit: fn(&mut TensorMap),
    swizzle: u32,
) -> (Device, Call, [Buffer; 2]) {
    let mut device = Device::default();
    let count: u64 = SIZES[..axes.len()].iter().product();
    let from = device.allocate("from", 4 * count, Fill::elements(4, |at| at + 1)).unwrap();
    let to = device.allocate("to", 4 * count, Fill::zero()).unwrap();
    let maps = [from, to].map(|buffer| {
        let mut map = TensorMap::new(buffer.address, Element::U32, axes.into());
        map.swizzle = swizzle;
        edit(&mut map);
        place_map(&mut device, &map)
    });
    let bytes =
        4 * axes.iter().map(|axis| u64::from(axis.box_size.div_ceil(axis.step))).product::<u64>();
    let image = device.allocate("image", bytes, Fill::zero()).unwrap();
    let coordinates: Vec<_> = at.iter().map(|&own| own as u64).chain([0; 4]).collect();
    let at = upload(&mut device, "at", 4, &coordinates).address;
    let call = with_shared(call(
        &hopper(),
        "move_box",
        (1, 1),
        &[maps[0], maps[1], at, axes.len() as u64, bytes, image.address],
    ));
    (device, call, [image, to])
}

fn axes(boxes: &[(u32, u32)]) -> Vec<Axis> {
    let stride = |n: usize| 4 * SIZES[..n].iter().product::<u64>();
    boxes
        .iter()
        .enumerate()
        .map(|(n, &(box_size, step))| Axis { size: SIZES[n], stride: stride(n), box_size, step })
        .collect()
}

#[test]
fn boxes_of_one_to_five_axes_are_swizzled_filled_outside_and_clipped_when_stored() {
    for (count, swizzle) in
        (1..=5).flat_map(|count| [0, 32, 64, 128].map(|swizzle| (count, swizzle)))
    {
        for corner in [[4, 1, 0, 1, 0], [-4, -2, -1, 0, -1], [36, 3, 2, 2, 1], [400, 0, 0, 0, 0]] {
            let width = if swizzle == 0 { 12 } else { swizzle / 4 };
            let axes = axes(&[(width, 1), (8, 2), (2, 1), (3, 2), (2, 1)][..count]);
            let (mut device, call, [image, to]) =
                move_box(&axes, &corner[..count], |_| {}, swizzle);
            record_and_run(&mut device, &call);

            let (image, to) = (download(&device, image, 4), download(&device, to, 4));
            let mut doubled = vec![0; to.len()];
            for word in 0..image.len() {
                let (mut rest, mut index) = (word as i64, Some(0));
                for (axis, start) in axes.iter().zip(corner) {
                    let taken = i64::from(axis.box_size.div_ceil(axis.step));
                    let position = u64::try_from(start + rest % taken * i64::from(axis.step))
                        .ok()
                        .filter(|&own| own < axis.size);
                    (rest, index) = (
                        rest / taken,
                        index.zip(position).map(|(sum, own)| sum + own * axis.stride / 4),
                    );
                }
                let piece = (word / 4) ^ (word / 32 % (swizzle as usize / 16).max(1));
                assert_eq!(
                    image[4 * piece + word % 4],
                    index.map_or(0, |own| own + 1),
                    "{axes:?} at {corner:?}, span {swizzle}"
                );
                index.into_iter().for_each(|own| doubled[own as usize] = 2 * (own + 1));
            }
            assert_eq!(to, doubled, "{axes:?} at {corner:?}");
        }
    }
}

#[test]
fn floats_outside_can_read_as_nan_and_only_what_is_inside_is_recorded() {
    let edit = |map: &mut TensorMap| (map.element, map.fills_with_nan) = (Element::F32, true);
    let (mut device, call, [image, _]) = move_box(&axes(&[(8, 1), (4, 1)]), &[40, 5], edit, 0);
    let steps = steps_of(device.launch(&call, &Options::default()).unwrap()).unwrap().concat();
    let ops = steps.into_iter().flat_map(|(.., (_, ops))| ops);
    let load = ops
        .filter_map(|op| if let AsyncOp::Copy(copy) = op { Some(copy) } else { None })
        .nth(2)
        .unwrap();
    assert_eq!((load.bytes, load.global[0].bytes, load.global[0].axes[0]), (128, 16, (2, 176)));
    run(&mut device, &call);
    let is_nan: Vec<_> = download(&device, image, 4)
        .iter()
        .map(|&bits| f32::from_bits(bits as u32).is_nan())
        .collect();
    assert_eq!(is_nan, (0..32).map(|word| word % 8 >= 4 || word >= 16).collect::<Vec<_>>());
}

#[test]
fn a_map_that_a_kernel_builds_has_the_bytes_of_ours() {
    let mut device = Device::default();
    let [map, tensor] =
        [128, 4096].map(|bytes| device.allocate("buffer", bytes, Fill::zero()).unwrap());
    run(&mut device, &call(&hopper(), "build_map", (1, 1), &[map.address, tensor.address, 44, 7]));
    let mut ours = TensorMap::new(tensor.address, Element::U32, axes(&[(16, 1), (6, 3)]));
    ours.swizzle = 64;
    assert_eq!(device.contents(map), ours.encode().unwrap());
    ours.swizzle = 32;
    assert!(ours.encode().unwrap_err().to_string().contains("no longer than its swizzle"));
}

#[test]
fn a_box_that_leaves_its_buffer_is_an_error() {
    let (mut device, call, _) =
        move_box(&axes(&[(8, 1), (4, 1)]), &[0, 6], |map| map.axes[1].size = 100, 0);
    let message = device.run(&call, &Options::default()).unwrap_err().to_string();
    assert!(message.contains("UTMALDG.2D") && message.contains("`from`"), "{message}");
}

#[test]
fn asynchronous_copies_can_arrive_at_an_mbarrier() {
    let mut device = Device::default();
    let words: Vec<_> = (0..70).map(|word| 3 * word).collect();
    let [from, to] = [0, 1].map(|_| upload(&mut device, "words", 4, &words));
    record_and_run(
        &mut device,
        &with_shared(call(&hopper(), "copies_arrive", (1, 70), &[from.address, to.address])),
    );
    assert_eq!(download(&device, to, 4), [&words[1..], &[0]].concat());
}

#[test]
fn a_test_can_fail_and_a_lane_can_wait_for_another() {
    let mut device = Device::default();
    let out = upload(&mut device, "out", 4, &[9; 3]);
    record_and_run(&mut device, &with_shared(call(&hopper(), "peek", (1, 3), &[out.address])));
    assert_eq!(download(&device, out, 4), [70, 0, 0]);
}

#[test]
fn a_wait_that_cannot_end_names_its_barrier_phase_counts_and_warps() {
    let mut device = Device::default();
    let words = upload(&mut device, "words", 4, &[0; 8]);
    let call = with_shared(call(&hopper(), "starve", (1, 64), &[words.address]));
    let message = device.run(&call, &Options::default()).unwrap_err().to_string();
    for part in [
        "PHASECHK",
        "warps [0, 1] at the mbarrier at 0x400",
        "end of phase 0",
        "1 of 2 arrivals and 64 bytes pending",
    ] {
        assert!(message.contains(part), "{message}");
    }
}
