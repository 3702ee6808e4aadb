use crate::cases::{check, inputs, references};

const EDGES: [u64; 12] = [
    0,
    1,
    31,
    32,
    0x8000,
    0x7fff_ffff,
    0x8000_0000,
    0xffff_ffff,
    1 << 32,
    u64::MAX >> 1,
    1 << 63,
    u64::MAX,
];

/// Numbers of every length and both signs.
fn any_size(bits: u64) -> u64 {
    if bits & 64 == 0 { bits } else { (bits as i64 >> (bits & 63)) as u64 }
}

fn per_half(from: [u32; 3], rule: impl Fn([u16; 3]) -> u16) -> u32 {
    [0, 16]
        .map(|shift| u32::from(rule(from.map(|word| (word >> shift) as u16))) << shift)
        .iter()
        .sum()
}

#[test]
fn words() {
    let inputs = inputs(&EDGES, any_size);
    check("integer", "words", &inputs, |name, thread| {
        let [a, b, c] = inputs[thread].map(|value| value as u32);
        let [x, y, z] = [a, b, c].map(u32::cast_signed);
        let pair = u64::from(b) << 32 | u64::from(a);
        let bytes = || a.to_le_bytes().into_iter().zip(b.to_le_bytes());
        let signed_byte = |word: u32, n: usize| i32::from(word.to_le_bytes()[n] as i8);
        references! { name;
            add3 => a.wrapping_sub(b).wrapping_add(c),
            multiply_add => a.wrapping_mul(b).wrapping_sub(c),
            high_unsigned => (u64::from(a) * u64::from(b)) >> 32,
            high_signed => ((i64::from(x) * i64::from(y)) >> 32) as i32,
            wide_signed => i64::from(x) * i64::from(y) + i64::from(c),
            divide_unsigned => a / (b | 1),
            remainder_signed => x % (b >> 1 | 1) as i32,
            divide_by_constant => x / 7,
            logic => (a & !b) ^ (c | a),
            shift_add => (a << 5).wrapping_add(b),
            shift_right => x >> (b & 31),
            funnel_left => pair << (c & 31) >> 32,
            funnel_right_clamped => (pair >> c.min(32)) as u32,
            permute => u32::from_le_bytes([0, 4, 8, 12].map(|shift| {
                let byte = pair.to_le_bytes()[(c >> shift & 7) as usize];
                if c >> shift & 8 == 0 { byte } else { (byte as i8 >> 7) as u8 }
            })),
            extremes => x.min(y) as u32 ^ b.max(c),
            absolute => x.wrapping_abs(),
            select => if x < y && b >= c || a == c { a } else { b },
            count => a.count_ones() + 64 * b.leading_zeros() + 4096 * ((c.trailing_zeros() + 1) % 33),
            top_signed_bit => (if x < 0 { !a } else { a }).checked_ilog2().unwrap_or(!0),
            reverse => a.reverse_bits(),
            field => x << 9 >> 20,
            mask => (0..32).filter(|bit| (a & 63..(a & 63) + (b & 63)).contains(bit)).map(|bit| 1 << bit).sum::<u32>(),
            extend => match b & 63 {
                0 => 0,
                32.. => x,
                width => x << (32 - width) >> (32 - width),
            },
            dot4_signed => z.wrapping_add((0..4).map(|n| signed_byte(a, n) * signed_byte(b, n)).sum()),
            dot4_unsigned => c.wrapping_add(bytes().map(|(a, b)| u32::from(a) * u32::from(b)).sum()),
            dot2_high => z.wrapping_add(i32::from(x as i16) * signed_byte(b, 2) + (x >> 16) * signed_byte(b, 3)),
            difference => x.abs_diff(y).wrapping_add(c),
            byte_differences => bytes().rev().fold(0, |word: u32, (a, b)| word << 8 | u32::from(a.abs_diff(b))),
            byte_difference_sum => bytes().map(|(a, b)| u32::from(a.abs_diff(b))).sum::<u32>(),
            pack_bytes => z << 16 | x.clamp(0, 255) << 8 | y.clamp(0, 255),
            max3 => x.max(y).max(z),
            add_max_relu => x.wrapping_add(y).max(z).max(0),
            half_minimum => per_half([a, b, c], |[a, b, _]| a.min(b)),
            half_add => per_half([a, b, c], |[a, b, _]| a.wrapping_add(b)),
            half_subtract => per_half([a, b, c], |[a, b, _]| a.wrapping_sub(b)),
            half_add_min => per_half([a, b, c], |[a, b, c]| (a.wrapping_add(b) as i16).min(c as i16) as u16),
        }
    });
}

#[test]
fn long_words() {
    let inputs = inputs(&EDGES, any_size);
    check("integer", "long_words", &inputs, |name, thread| {
        let [a, b, c] = inputs[thread];
        let [x, y] = [a, b].map(u64::cast_signed);
        references! { name;
            add3 => a.wrapping_sub(b).wrapping_sub(c),
            negate => a.wrapping_neg(),
            multiply_add => a.wrapping_mul(b).wrapping_add(c),
            high_unsigned => ((u128::from(a) * u128::from(b)) >> 64) as u64,
            high_signed => ((i128::from(x) * i128::from(y)) >> 64) as i64,
            divide_unsigned => a / (b | 1),
            shift_add => (a << 7).wrapping_add(b),
            index => x.wrapping_add(8 * i64::from(y as i32)),
            shift_left => a << (b & 63),
            shift_right => x >> (b & 63),
            select => if x <= y || b > c { a } else { c },
            any_bits => if a & b != 0 { 3 } else { 5 },
            absolute => x.wrapping_abs(),
        }
    });
}
