//! Directed rounding and 16-bit arithmetic are checked against LLVM's software floats.

use rustc_apfloat::Round::{self, NearestTiesToEven, TowardNegative, TowardPositive, TowardZero};
use rustc_apfloat::ieee::{BFloat, Double, Float8E4M3FN, Float8E5M2, Half, Single};
use rustc_apfloat::{Float, FloatConvert, StatusAnd};

use crate::cases::{Expected, check, inputs, references};

fn single(result: StatusAnd<Single>) -> f32 {
    f32::from_bits(result.value.to_bits() as u32)
}

fn double(result: StatusAnd<Double>) -> f64 {
    f64::from_bits(result.value.to_bits() as u64)
}

/// The lesser or the greater, as CUDA defines it: a NaN loses, and -0 is below +0.
fn extreme<F: Float>(a: F, b: F, is_minimum: bool) -> F {
    match (a.is_nan(), b.is_nan()) {
        (true, _) => b,
        (_, true) => a,
        _ if is_minimum => a.minimum(b),
        _ => a.maximum(b),
    }
}

#[test]
fn singles() {
    let edges =
        [0.0, -0.0, 1.0, -1.0, 0.5, 2.5, 1e-40, f32::MIN_POSITIVE, f32::MAX, 2_147_483_648.0];
    let edges = edges.into_iter().chain([f32::INFINITY, f32::NEG_INFINITY, f32::NAN]);
    let edges: Vec<_> = edges.map(|value| value.to_bits().into()).collect();
    // Half of them are near 1, so that sums cancel and round.
    let inputs =
        inputs(
            &edges,
            |bits| if bits >> 63 == 0 { bits } else { (bits & 0x87ff_ffff) + 0x3c00_0000 },
        );
    check("float", "singles", &inputs, |name, thread| {
        let words = inputs[thread].map(|bits| bits as u32);
        let ([a, b, c], [x, y, z]) =
            (words.map(f32::from_bits), words.map(|bits| Single::from_bits(bits.into())));
        let near =
            |function: fn(f64) -> f64, places| Expected::Single(function(a.into()) as f32, places);
        let saturated = if a > 0.0 { a.min(1.0) } else { 0.0 };
        references! { name;
            add => a.abs() - b,
            multiply => a * -b,
            fma => single(x.mul_add(y, z)),
            add_down => single(x.add_r(y, TowardNegative)),
            multiply_up => single(x.mul_r(y, TowardPositive)),
            fma_to_zero => single(x.mul_add_r(y, z, TowardZero)),
            fma_down => single(x.mul_add_r(y, z, TowardNegative)),
            saturate => saturated,
            divide => a / b,
            root => a.sqrt(),
            minimum => f32::from_bits(extreme(x, y, true).to_bits() as u32),
            select => if a.partial_cmp(&b).is_none_or(|order| order.is_lt()) || b == c { a } else { c },
            set => f32::from(a > b),
            floor => a.floor(),
            nearest => a.round_ties_even(),
            to_int => a.round_ties_even() as i32,
            to_unsigned_up => a.ceil() as u32,
            to_long => if a.is_nan() { i64::MIN } else { a as i64 },
            to_double => f64::from(a),
            from_int => words[0] as i32 as f32,
            from_unsigned_up => single(Single::from_u128_r(words[0].into(), TowardPositive)),
            from_byte => f32::from((words[0] >> 16) as i8),
            // The bounds are those of the CUDA C++ Programming Guide.
            exp => near(f64::exp, 2),
            log => near(f64::ln, 1),
            tanh => near(f64::tanh, 2),
            sin => near(f64::sin, 2),
            fast_cos => Expected::Single(2.0 + saturated.cos(), 2),
        }
    });
}

#[test]
fn doubles() {
    let edges = [0.0, -0.0, 1.0, -1.0, 0.5, 2.5, 1e-310, f64::MIN_POSITIVE, f64::MAX, 1e-40, 1e19];
    let edges = edges.into_iter().chain([f64::INFINITY, f64::NEG_INFINITY, f64::NAN]);
    let edges: Vec<_> = edges.map(f64::to_bits).collect();
    let inputs =
        inputs(
            &edges,
            |bits| if bits & 1 == 0 { bits } else { (bits & !(0x7f << 56)) + (0x3f8 << 52) },
        );
    check("float", "doubles", &inputs, |name, thread| {
        let words = inputs[thread];
        let ([a, b, c], [x, y, z]) =
            (words.map(f64::from_bits), words.map(|bits| Double::from_bits(bits.into())));
        references! { name;
            add => a.abs() - b,
            fma => double(x.mul_add(y, -z)),
            multiply_up => double(x.mul_r(y, TowardPositive)),
            add_down => double(x.add_r(y, TowardNegative)),
            divide => a / b,
            root => a.sqrt(),
            maximum => f64::from_bits(extreme(x, y, false).to_bits() as u64),
            select => if a < b { a } else { c },
            ceiling => a.ceil(),
            to_int => if a.is_nan() { i32::MIN } else { a.floor() as i32 },
            to_unsigned_long => if a.is_nan() { 1 << 63 } else { a.round_ties_even() as u64 },
            to_single => a as f32,
            to_single_up => single(x.convert_r(TowardPositive, &mut false)),
            from_long => words[0] as i64 as f64,
            from_long_down => double(Double::from_i128_r((words[0] as i64).into(), TowardNegative)),
            single_from_long => words[0] as f32,
            exp => Expected::Double(a.exp(), 1),
        }
    });
}

/// Applies a rule to the low and to the high halves of three words.
fn per_half<F: Float>(words: [u64; 3], rule: impl Fn([F; 3]) -> F) -> Expected {
    pair([0, 16].map(|shift| rule(words.map(|word| F::from_bits((word >> shift & 0xffff).into())))))
}

fn pair<F: Float>(halves: [F; 2]) -> Expected {
    Expected::Halves(halves.map(|half| half.to_bits() as u16), F::INFINITY.to_bits() as u16)
}

fn narrow<F: Float>(word: u64, round: Round) -> F
where
    Single: FloatConvert<F>,
{
    Single::from_bits((word as u32).into()).convert_r(round, &mut false).value
}

/// Two 8-bit floats, each the nearest finite one.
fn quarters<F: Float>(halves: [Half; 2]) -> Expected
where
    Half: FloatConvert<F>,
{
    let byte = |half: Half| match half.convert(&mut false).value {
        _ if half.is_nan() => 0x7f,
        near if near.is_finite() => near.to_bits(),
        _ => F::largest().to_bits() | u128::from(half.is_negative()) << 7,
    };
    Expected::Bits((byte(halves[1]) << 8 | byte(halves[0])) as u64)
}

const HALF_EDGES: [u64; 7] =
    [0, 0x8000_0000, 0x3c00_bc00, 0x0001_8001, 0x7bff_fbff, 0x7c00_fc00, 0x7fff_3f80];

#[test]
fn halves() {
    let inputs = inputs(&HALF_EDGES, |bits| bits);
    check("half", "halves", &inputs, |name, thread| {
        let words = inputs[thread];
        let [low, high] =
            [0, 16].map(|shift| words.map(|word| Half::from_bits((word >> shift & 0xffff).into())));
        let number = |text: &str| text.parse::<Half>().unwrap();
        let holds = |rule: fn(Half, Half) -> bool| [rule(low[0], low[1]), rule(high[0], high[1])];
        references! { name;
            add => per_half(words, |[a, b, _]: [Half; 3]| (a.abs() - b).value),
            multiply => per_half(words, |[a, ..]: [Half; 3]| (a * high[1]).value),
            fma => per_half(words, |[a, b, c]: [Half; 3]| a.mul_add(b, c).value),
            fma_saturated => per_half(words, |[a, b, c]: [Half; 3]| match a.mul_add(b, c).value {
                sum if sum > Half::ZERO => sum.min(number("1")),
                _ => Half::ZERO,
            }),
            complex => pair([
                (-high[0]).mul_add(high[1], low[0].mul_add(low[1], low[2]).value).value,
                high[0].mul_add(low[1], low[0].mul_add(high[1], high[2]).value).value,
            ]),
            to_e5m2 => quarters::<Float8E5M2>([low[0], high[0]]),
            singles_to_e4m3 => quarters::<Float8E4M3FN>([low[0], high[0]]),
            from_e4m3 => pair::<Half>([0, 8].map(|shift| Float8E4M3FN::from_bits((words[0] >> shift & 0xff).into()).convert(&mut false).value)),
            constants => pair([(low[0] + number("1.5")).value, (high[0] + number("-3")).value]),
            maximum => per_half(words, |[a, b, _]: [Half; 3]| extreme(a, b, false)),
            set => pair(holds(|a, b| a < b).map(|is_true| number(if is_true { "1" } else { "0" }))),
            set_mask => holds(|a, b| a < b).iter().rev().fold(0, |mask: u32, &less| mask << 16 | if less { 0 } else { 0xffff }),
            both => if holds(|a, b| a <= b) == [true; 2] { 3 } else { 5 },
            widen => single(high[0].convert(&mut false)),
            narrow => pair::<Half>([0, 1].map(|n| narrow(words[n], NearestTiesToEven))),
            narrow_down => pair::<Half>([narrow(words[0], TowardNegative); 2]),
            to_int => if high[0].is_nan() { Expected::Anything } else { (single(high[0].convert(&mut false)) as i32).into() },
            from_int => pair([Half::from_i128((words[0] as i16).into()).value; 2]),
        }
    });
}

#[test]
fn bfloats() {
    let inputs = inputs(&HALF_EDGES, |bits| {
        if bits >> 63 == 0 { bits } else { (bits & 0x83ff_83ff) + 0x3e00_3e00 }
    });
    check("half", "bfloats", &inputs, |name, thread| {
        let words = inputs[thread];
        references! { name;
            add => per_half(words, |[a, b, _]: [BFloat; 3]| (a + b).value),
            multiply => per_half(words, |[a, b, _]: [BFloat; 3]| (a * b).value),
            maximum => per_half(words, |[a, b, _]: [BFloat; 3]| extreme(a, b, false)),
            narrow => pair::<BFloat>([0, 1].map(|n| narrow(words[n], NearestTiesToEven))),
        }
    });
}
