//! Matrices of small whole numbers, which every type holds exactly, laid out as the PTX manual says.

use cyclewarp_exec::{Device, Fill, Module};
use half::{bf16, f16};

use crate::support::{builds, call, download, random, record_and_run, upload};

/// The bits that an element takes, and its encoding.
fn element(kind: &str, value: i32) -> (usize, u64) {
    match kind {
        "f16" => (16, f16::from_f32(value as f32).to_bits().into()),
        "bf16" => (16, bf16::from_f32(value as f32).to_bits().into()),
        "f32" | "tf32" => (32, (value as f32).to_bits().into()),
        "f64" => (64, f64::from(value).to_bits()),
        "e4m3" => {
            (8, [0, 0x38, 0x40, 0x44][value.unsigned_abs() as usize] | u64::from(value < 0) << 7)
        }
        // A byte holds each. FP4 lies in its middle.
        "e2m1" | "e2m3" => {
            (8, [0, 0x08, 0x10, 0x14][value.unsigned_abs() as usize] | u64::from(value < 0) << 5)
        }
        "e3m2" => {
            (8, [0, 0x0c, 0x10, 0x12][value.unsigned_abs() as usize] | u64::from(value < 0) << 5)
        }
        "packed e2m1" => (4, element("e2m1", value).1 >> 2),
        "s4" => (4, value as u64 & 0xf),
        "s8" | "u8" => (8, value as u64 & 0xff),
        _ => (32, (value as u32).into()),
    }
}

/// Four registers for each lane. `value` gives a lane's `n`-th element, of `count`.
fn fragments(kind: &str, count: usize, value: impl Fn(usize, usize, usize) -> i32) -> Vec<u64> {
    let mut registers = vec![0; 32 * 4];
    for (lane, n) in (0..32).flat_map(|lane| (0..count).map(move |n| (lane, n))) {
        let (bits, encoded) = element(kind, value(lane / 4, lane % 4, n));
        let packed = (32 / bits).max(1);
        registers[4 * lane + n / packed] |= encoded << (n % packed * bits);
    }
    registers
}

/// Runs a kernel that multiplies 8 columns of `m` rows, `k` deep. `scale` gives the factor of a row,
/// a column and a step along k, and `scales` are the kernel's fourth argument.
pub(crate) fn check_product(
    (module, name): (&Module, &str),
    (m, k): (usize, usize),
    [input, output]: [&str; 2],
    (scale, scales): (impl Fn(usize, usize, usize) -> i32, &[u64]),
) {
    let least = if input == "u8" { 0 } else { -3 };
    let entry = |matrix: usize, row: usize, column: usize| {
        least + (random((matrix << 16 | row << 8 | column) as u64) % (4 - least) as u64) as i32
    };
    let (e, bands) = ((32 / element(input, 0).0).max(1), m / 8);
    let a = fragments(input, m * k / 32, |g, t, n| {
        entry(0, g + 8 * (n / e % bands), 4 * e * (n / e / bands) + e * t + n % e)
    });
    let b = fragments(input, 8 * k / 32, |g, t, n| entry(1, 4 * e * (n / e) + e * t + n % e, g));
    let sums = |terms: usize| {
        fragments(output, m / 4, |g, t, n| {
            let (row, column) = (g + 8 * (n / 2), 2 * t + n % 2);
            let product = |at| entry(0, row, at) * entry(1, at, column) * scale(row, column, at);
            entry(2, row, column) + (0..terms).map(product).sum::<i32>()
        })
    };

    let (mut device, size) = (Device::default(), if input == "f64" { 8 } else { 4 });
    let buffers = [a, b, sums(0), [scales, &[0]].concat()]
        .map(|values| upload(&mut device, "matrix", size, &values));
    record_and_run(&mut device, &call(module, name, (1, 32), &buffers.map(|own| own.address)));
    assert_eq!(download(&device, buffers[2], size), sums(k), "{} {name}", module.arch());
}

#[test]
fn every_shape_and_type_multiplies_and_adds() {
    for (_, module) in builds("tensor") {
        for name in module.kernels().map(|kernel| &kernel.name).filter(|name| *name != "matrices") {
            let [m, k, input, output] = name[1..].split(['k', '_']).collect::<Vec<_>>()[..] else {
                panic!("{name}")
            };
            let shape = (m.parse().unwrap(), k.parse().unwrap());
            check_product((&module, name), shape, [input, output], (|_, _, _| 1, &[]));
        }
    }
}

#[test]
fn matrices_are_copied_loaded_and_transposed() {
    for (build, module) in builds("tensor") {
        let mut device = Device::default();
        let from = upload(&mut device, "in", 2, &Vec::from_iter(1..=256));
        let to = device.allocate("out", 32 * 9 * 4, Fill::zero()).unwrap();
        record_and_run(
            &mut device,
            &call(&module, "matrices", (1, 32), &[from.address, to.address]),
        );

        // The last two rows are cut to three elements and to none.
        let entry = |matrix: u64, row: u64, column: u64| {
            Some(64 * matrix + 8 * row + column + 1).filter(|&n| n <= 243).unwrap_or(0)
        };
        let expected = (0..32 * 9 * 2).map(|at| {
            let (lane, register, half) = (at / 18, at / 2 % 9, at % 2);
            let (row, column) = (lane / 4, lane % 4 * 2 + half);
            if register < 4 {
                entry(register, row, column)
            } else {
                entry(register % 4, column, row)
            }
        });
        assert_eq!(download(&device, to, 2), Vec::from_iter(expected), "{build}");
    }
}
