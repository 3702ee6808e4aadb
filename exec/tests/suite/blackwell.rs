//! The forms that came with Blackwell.

use cyclewarp_exec::{Device, Fill, Module, Options};
use half::{bf16, f16};

use crate::cases::{BLOCK, Expected, check, inputs, references};
use crate::support::{builds, call, download, random, record_and_run, upload, written};
use crate::tensor::check_product;

const SOURCE: &str = "blackwell/forms";

#[test]
fn register_pairs() {
    let edges =
        [0, 1, 5, 0x8000_0000, 0xffff_ffff, 0xfe_dcba_9876, u64::MAX >> 1, 1 << 63, u64::MAX];
    let inputs = inputs(&edges, |bits| (bits as i64 >> (bits & 31)) as u64);
    check(SOURCE, "pairs", &inputs, |name, thread| {
        let [a, b, c] = inputs[thread];
        let bytes = |rule: fn(u8, u8) -> u8| {
            u32::from_le_bytes([0, 1, 2, 3].map(|n| rule(a.to_le_bytes()[n], b.to_le_bytes()[n])))
        };
        let singles = |from: [u64; 3], rule: fn([f32; 3]) -> f32| {
            let bits = |shift: u32| {
                let value = rule(from.map(|pair| f32::from_bits((pair >> shift) as u32)));
                u64::from(if value.is_nan() { 0x7fff_ffff } else { value.to_bits() }) << shift
            };
            bits(0) | bits(32)
        };
        references! { name;
            add_large => a.wrapping_add(0x12_3456_789a),
            add_negative => a.wrapping_sub(5),
            least_signed => (a as i64).min(b as i64),
            most_unsigned => a.max(b),
            at_most_large => a.min(0x8000_0000),
            below_large => if a < 0xfe_dcba_9876 { b } else { 0x8000_0001 },
            carries => a.wrapping_add(b.overflowing_add(c).1.into()),
            byte_sums => bytes(u8::wrapping_add),
            byte_differences => bytes(u8::wrapping_sub),
            least_bytes => bytes(u8::min),
            most_signed_bytes => bytes(|a, b| (a as i8).max(b as i8) as u8),
            two_fmas => singles([a, b, c], |[a, b, c]| a.mul_add(b, c)),
            two_sums => singles([a.rotate_left(32), b, c], |[a, b, _]| a - b),
            two_products => singles([a, (b & 0xffff_ffff) * 0x1_0000_0001, c], |[a, b, _]| a * b),
        }
    });
}

/// A format by the bits of its exponent and of its mantissa, and the code of its largest value.
#[derive(Clone, Copy)]
struct Format(u32, u32, u32);

impl Format {
    fn value(self, code: u32) -> f32 {
        let Self(exponent, mantissa, _) = self;
        let (binade, fraction) = ((code >> mantissa) % (1 << exponent), code % (1 << mantissa));
        let places = if binade == 0 { fraction } else { fraction + (1 << mantissa) };
        let magnitude = places as f32
            * 2_f32.powi(binade.max(1) as i32 + 1 - (1 << (exponent - 1)) - mantissa as i32);
        if code >> (exponent + mantissa) & 1 == 1 { -magnitude } else { magnitude }
    }

    /// By search, with ties to the even code.
    fn code(self, value: f32) -> u32 {
        let magnitude = value.abs().min(self.value(self.2));
        let distance = |code: &u32| {
            ((f64::from(self.value(*code)) - f64::from(magnitude)).abs().to_bits(), code % 2)
        };
        (0..=self.2).min_by_key(distance).unwrap()
            | u32::from(value.is_sign_negative()) << (self.0 + self.1)
    }
}

#[test]
fn narrow_and_uniform_floats() {
    let [e2m1, e2m3, e3m2, e4m3] =
        [Format(2, 1, 7), Format(2, 3, 31), Format(3, 2, 31), Format(4, 3, 0x7e)];
    let edges = [0.0, -0.0, 0.25, 0.75, 2.5, -5.0, 7e4, f32::MAX, f32::INFINITY, 1e-39, 1e-38];
    let inputs = inputs(&edges.map(|value| value.to_bits().into()), |bits| {
        ((bits as i32) as f32 / (1 << (26 + (bits >> 32) % 5)) as f32).to_bits().into()
    });
    check(SOURCE, "narrow", &inputs, |name, thread| {
        let [a, b, c] = inputs[thread].map(|bits| f32::from_bits(bits as u32));
        let packed =
            |bits: u32, codes: &[u32]| codes.iter().rev().fold(0, |word, code| word << bits | code);
        let widened = |format: Format, codes: [u32; 2]| {
            packed(16, &codes.map(|code| f16::from_f32(format.value(code)).to_bits().into()))
        };
        let scale = |value: f32| (f64::from(value).abs().log2() + 127.0).clamp(0.0, 255.0);
        let (word, block) = (a.to_bits(), (thread / BLOCK) as f32);
        references! { name;
            to_e2m1 => packed(4, &[a, b].map(|value| e2m1.code(value))),
            to_e2m3 => packed(8, &[a, b].map(|value| e2m3.code(value))),
            to_e3m2 => packed(8, &[a, b].map(|value| e3m2.code(value))),
            four_to_e2m1 => packed(4, &[a, b, c, -a].map(|value| e2m1.code(value))),
            eight_to_e2m1 => packed(4, &[a, b, b, c, c, a, a, b].map(|value| e2m1.code(value))),
            rectified_e4m3 => packed(8, &[a, b].map(|value| if value > 0.0 { e4m3.code(value) } else { 0 })),
            from_e2m1 => widened(e2m1, [word >> 16 & 15, word >> 20 & 15]),
            from_e2m3 => widened(e2m3, [word & 63, word >> 8 & 63]),
            from_e3m2 => widened(e3m2, [word & 63, word >> 8 & 63]),
            to_scale_up => packed(8, &[a, b].map(|value| scale(value).ceil().min(254.0) as u32)),
            to_scale_down => packed(8, &[a, b].map(|value| scale(value) as u32)),
            from_scale => Expected::Halves([word & 255, word >> 8 & 255].map(|code| match code {
                255 => 0x7fff,
                _ => bf16::from_f64(2_f64.powi(code as i32 - 127)).to_bits(),
            }), 0x7f80),
            finite_halves => packed(16, &[a, b].map(|value| f16::from_f32(value.clamp(-65504.0, 65504.0)).to_bits().into())),
            to_tf32 => ((f64::from(word) / 8192.0).round_ties_even() * 8192.0) as u32,
            most_of_three => [a, b, c].into_iter().max_by(f32::total_cmp).unwrap(),
            uniform => a * (block.mul_add(1.5, -2.0) * 4.0 + 0.25).max(0.0),
            uniform_choice => (block * 0.75).trunc() + if block > 2.0 { 8.0 } else { 0.5 },
        }
    });
}

/// What one warp of a kernel leaves in an output of as many bytes as its input, in elements of `size`.
fn mapped(module: &Module, kernel: &str, size: usize, input: &[u64]) -> Vec<u64> {
    let mut device = Device::default();
    let from = upload(&mut device, "in", size, input);
    let to = device.allocate("out", (size * input.len()) as u64, Fill::zero()).unwrap();
    record_and_run(&mut device, &call(module, kernel, (1, 32), &[from.address, to.address]));
    download(&device, to, size)
}

#[test]
fn each_lane_moves_32_bytes() {
    for (build, module) in builds("forms") {
        let expected = (0..128).map(|at| at / 4 * 4 + [3, 1, 2, 0][at as usize % 4]);
        assert_eq!(
            mapped(&module, "wide", 8, &Vec::from_iter(0..128)),
            Vec::from_iter(expected),
            "{build}"
        );
    }
}

#[test]
fn packed_rows_of_a_matrix_are_spread_over_bytes() {
    let bytes: Vec<_> = (0..512).map(|at| random(at) % 256).collect();
    let expected = (0..512).map(|at| {
        let (lane, register, byte) = (at / 16, at / 4 % 4, at % 4);
        let (row, bits) = (register % 2 * 8 + lane / 4, if register < 2 { 4 } else { 6 });
        let bit = |n: usize| (bytes[16 * row + n / 8] >> (n % 8) & 1) << (n % bits);
        (0..bits).map(|n| bit((lane % 4 * 4 + byte) * bits + n)).sum()
    });
    let expected: Vec<u64> = expected.collect();
    for (build, module) in builds("forms") {
        assert_eq!(mapped(&module, "unpacked", 1, &bytes), expected, "{build}");
    }
}

#[test]
fn a_warps_greatest_magnitude_reaches_every_lane() {
    let (_, module) = builds("forms").into_iter().find(|(build, _)| build == "sm_100").unwrap();
    let values = Vec::from_iter((0..32).map(|lane| (lane as f32 - 20.0).to_bits().into()));
    assert_eq!(mapped(&module, "greatest", 4, &values), [20_f32.to_bits().into(); 32]);
}

#[test]
fn block_scales_come_from_the_lanes_and_bytes_that_the_selectors_name() {
    let module = Module::parse(include_str!("../kernels/sm_120/forms.sass")).unwrap();
    let names: Vec<_> =
        module.kernels().filter_map(|own| own.name.strip_prefix("scaled_")).collect();
    assert_eq!(names.len(), 3);
    for name in names {
        let numbers: Vec<usize> = name.split('_').filter_map(|part| part.parse().ok()).collect();
        let [k, count, a_byte, a_pair, b_byte, b_lane] = numbers[..] else { panic!("{name}") };
        // Each byte of each lane's two registers has a scale of 1, 2 or 4.
        let power = |lane: usize, register: usize, byte: usize| {
            random((8 * lane + 4 * register + byte) as u64) % 3
        };
        let code = |power: u64| if name.contains("ue4m3") { 0x38 + 8 * power } else { 127 + power };
        let scales: Vec<u64> = (0..64)
            .map(|at| (0..4).map(|byte| code(power(at / 2, at % 2, byte)) << (8 * byte)).sum())
            .collect();
        let scale = |row: usize, column: usize, at: usize| {
            let block = at * count / k;
            let of_a = power(row % 8 * 4 + 2 * a_pair + row / 8, 0, a_byte + block);
            1 << (of_a + power(4 * column + b_lane, 1, b_byte + block))
        };
        let types = [if k == 32 { "e4m3" } else { "packed e2m1" }, "f32"];
        check_product((&module, &format!("scaled_{name}")), (16, k), types, (scale, &scales));
    }
}

#[test]
fn tensor_memory_is_refused_by_name() {
    let module = written(
        "UTCHMMA gdesc[UR4], gdesc[UR6], tmem[UR8], tmem[UR10], idesc[UR11], UP0; LDTM.x4 R4, tmem[UR8+0x10]; EXIT;",
    );
    let refusal = Device::default()
        .run(&call(&module, "k", (1, 32), &[]), &Options::default())
        .unwrap_err()
        .to_string();
    assert!(
        refusal.contains("UTCHMMA")
            && refusal.contains("`tcgen05` and tensor memory are not modelled"),
        "{refusal}"
    );
}
