//! Volta's tensor cores, through `wmma`, which lays the fragments out itself.

use cyclewarp_exec::Device;
use half::f16;

use crate::support::{builds, call, download, random, record_and_run, upload};

#[test]
fn every_layout_and_type_multiplies_and_adds() {
    let entry = |matrix: usize, row: usize, column: usize| {
        (random((matrix << 16 | row << 8 | column) as u64) % 7) as f32 - 3.0
    };
    let stored = |is_by_row: bool, size: usize, value: &dyn Fn(usize, usize) -> f32| {
        let values = (0..256)
            .map(|at| if is_by_row { value(at / 16, at % 16) } else { value(at % 16, at / 16) });
        let bits = |value: f32| {
            if size == 2 { f16::from_f32(value).to_bits().into() } else { value.to_bits().into() }
        };
        values.map(bits).collect::<Vec<u64>>()
    };
    for (_, module) in builds("wmma") {
        assert_eq!(module.kernels().count(), 5);
        for name in module.kernels().map(|kernel| &kernel.name) {
            let [a_order, b_order, sums] = name.split('_').collect::<Vec<_>>()[..] else {
                panic!("{name}")
            };
            let (mut device, size) = (Device::default(), if sums == "half" { 2 } else { 4 });
            let buffers = [(0, a_order, 2), (1, b_order, 2), (2, "row", size)].map(
                |(matrix, order, size)| {
                    upload(
                        &mut device,
                        "matrix",
                        size,
                        &stored(order == "row", size, &|row, column| entry(matrix, row, column)),
                    )
                },
            );
            record_and_run(
                &mut device,
                &call(&module, name, (1, 32), &buffers.map(|own| own.address)),
            );
            let expected = stored(true, size, &|row, column| {
                (0..16).fold(entry(2, row, column), |sum, k| {
                    sum + entry(0, row, k) * entry(1, k, column)
                })
            });
            assert_eq!(download(&device, buffers[2], size), expected, "{name}");
        }
    }
}
