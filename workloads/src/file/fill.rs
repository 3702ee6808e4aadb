//! Generated contents. Each element depends only on its index, the same on every host and in
//! every release, so that results can be reproduced.

use std::f64::consts::TAU;
use std::sync::{Arc, LazyLock};

use super::expression::Variables;
use super::syntax::{BufferKeys, Source, Text, Value};
use crate::InputError;
use crate::error::unknown;
use crate::number::{Number, Scalar};

/// Arrays that are made together, when the first element is read.
type Arrays = LazyLock<Vec<Vec<i32>>, Box<dyn FnOnce() -> Vec<Vec<i32>> + Send>>;

#[derive(Clone, Debug)]
pub(crate) enum Fill {
    Constant(Number),
    /// The first elements; the rest are zero.
    Listed(Vec<Number>),
    /// The same, from a generator of the suite.
    Computed {
        arrays: Arc<Arrays>,
        array: usize,
    },
    RandomInts {
        seed: u64,
        least: i128,
        choices: u128,
    },
    RandomFloats {
        seed: u64,
        least: f64,
        width: f64,
    },
    Normal {
        seed: u64,
        mean: f64,
        deviation: f64,
    },
    Walk {
        seed: u64,
        limits: [f64; 2],
        deviation: f64,
        is_whole: bool,
    },
    IntRamp {
        start: i128,
        step: i128,
        modulo: Option<i128>,
    },
    FloatRamp {
        start: f64,
        step: f64,
        modulo: Option<f64>,
    },
}

impl Fill {
    pub(super) const ZERO: Self = Self::Listed(Vec::new());

    /// Reads `fill` and the keys that go with it.
    pub(super) fn read(
        source: &Source<'_>,
        variables: &Variables,
        (name, keys): (&Text, &BufferKeys),
        scalar: Scalar,
    ) -> Result<Self, InputError> {
        let number = |value: &Option<Value>, default| {
            let given = source.optional(value, |value| scalar.admit(variables.number(value)?))?;
            Ok::<_, InputError>(given.unwrap_or(Number::Int(default)))
        };
        let whole = |number: Number| number.whole().unwrap_or(0);
        // By default buffers differ, and each keeps its contents when others are added.
        let of_name = name.get_ref().bytes().fold(0, |seed, byte| random(seed, byte.into()));
        let seed = source.optional(&keys.seed, |seed| variables.count(seed, 0..=u64::MAX))?;
        let seed = seed.map_or(of_name, |seed| random(0, seed));

        let Some(kind) = &keys.fill else { return Ok(Self::ZERO) };
        Ok(match (kind.get_ref().as_str(), scalar.limits()) {
            // A variable of the code can start with something else.
            ("zero", _) if keys.symbol.is_some() => Self::Constant(Number::Int(0)),
            ("zero", _) => Self::ZERO,
            (kind @ ("random" | "walk"), limits) => {
                let (least, most) =
                    (number(&keys.min, 0)?, number(&keys.max, limits.map_or(1, |l| l.1))?);
                let width = most.float() - least.float();
                if !width.is_finite()
                    || width < 0.0
                    || limits.is_some() && whole(most) < whole(least)
                {
                    return Err(source.error(
                        name,
                        format!(
                            "`min` is {least} and `max` is {most}; they must be finite and in order"
                        ),
                    ));
                }
                match limits {
                    _ if kind == "walk" => Self::Walk {
                        seed,
                        limits: [least, most].map(Number::float),
                        deviation: number(&keys.deviation, 1)?.float(),
                        is_whole: limits.is_some(),
                    },
                    Some(_) => {
                        let choices = whole(most).abs_diff(whole(least)) + 1;
                        Self::RandomInts { seed, least: whole(least), choices }
                    }
                    None => Self::RandomFloats { seed, least: least.float(), width },
                }
            }
            ("normal", None) => {
                let (mean, deviation) = (number(&keys.mean, 0)?, number(&keys.deviation, 1)?);
                Self::Normal { seed, mean: mean.float(), deviation: deviation.float() }
            }
            ("normal", Some(_)) => {
                return Err(source.error(kind, "`normal` is for floats; use `random` for integers"));
            }
            ("ramp", limits) => {
                let start = number(&keys.start, 0)?;
                let wide = limits.map_or(Scalar::F64, |_| Scalar::Signed(8));
                let step =
                    source.optional(&keys.step, |step| wide.admit(variables.number(step)?))?;
                let step = step.unwrap_or(Number::Int(1));
                let modulo = source.optional(&keys.modulo, |m| variables.count(m, 1..=u64::MAX))?;
                match limits {
                    Some(_) => Self::IntRamp {
                        start: whole(start),
                        step: whole(step),
                        modulo: modulo.map(i128::from),
                    },
                    None => Self::FloatRamp {
                        start: start.float(),
                        step: step.float(),
                        modulo: modulo.map(|m| m as f64),
                    },
                }
            }
            (other, _) => {
                let why = unknown("fill", other, ["zero", "random", "normal", "ramp", "walk"]);
                return Err(source.error(kind, why));
            }
        })
    }

    /// An element, before it is rounded to the buffer's type.
    #[inline(always)]
    pub(crate) fn at(&self, index: u64) -> Number {
        match *self {
            Self::Constant(number) => number,
            Self::Listed(ref first) => first.get(index as usize).copied().unwrap_or(Number::Int(0)),
            Self::Computed { ref arrays, array } => {
                Number::Int(arrays[array].get(index as usize).map_or(0, |&element| element.into()))
            }
            Self::RandomInts { seed, least, choices } => {
                Number::Int(least + ((u128::from(random(seed, index)) * choices) >> 64) as i128)
            }
            Self::RandomFloats { seed, least, width } => {
                Number::Float(least + width * fraction(random(seed, index)))
            }
            Self::Normal { seed, mean, deviation } => {
                // Box and Muller's transform. Unlike the host's, `libm` is the same everywhere.
                let [u, v] = [2 * index, 2 * index + 1].map(|at| fraction(random(seed, at)));
                let radius = (-2.0 * libm::log(1.0 - u)).sqrt();
                Number::Float(mean + deviation * radius * libm::cos(TAU * v))
            }
            Self::Walk { seed, limits: [least, most], deviation, is_whole } => {
                let value =
                    (least.midpoint(most) + deviation * walk(seed, index)).clamp(least, most);
                if is_whole { Number::Int(value.round() as i128) } else { Number::Float(value) }
            }
            Self::IntRamp { start, step, modulo } => {
                let value = start + step * i128::from(index);
                Number::Int(modulo.map_or(value, |modulo| value.rem_euclid(modulo)))
            }
            Self::FloatRamp { start, step, modulo } => {
                let value = start + step * index as f64;
                Number::Float(modulo.map_or(value, |modulo| value.rem_euclid(modulo)))
            }
        }
    }
}

#[inline]
fn fraction(bits: u64) -> f64 {
    (bits >> 11) as f64 / (1_u64 << 53) as f64
}

/// A random walk whose steps have a deviation of 1, and which comes back within some 16,000 steps.
/// It is a sum of ever coarser noise, so that an element needs none of those before it.
fn walk(seed: u64, index: u64) -> f64 {
    const LEVELS: u64 = 15;
    let level = |level: u64| {
        let noise =
            |knot: u64| fraction(random(seed, knot.wrapping_mul(LEVELS).wrapping_add(level))) - 0.5;
        let (knot, span) = (index >> level, (1_u64 << level) as f64);
        let along = (index - (knot << level)) as f64 / span;
        (3.0 * span).sqrt() * (noise(knot) * (1.0 - along) + noise(knot + 1) * along)
    };
    (0..LEVELS).map(level).sum()
}

/// Output `index` of SplitMix64 (Steele, Lea and Flood, 2014).
#[inline]
pub(crate) fn random(seed: u64, index: u64) -> u64 {
    let state = seed.wrapping_add((index.wrapping_add(1)).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let mixed = (state ^ state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ mixed >> 31
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_generator_never_changes() {
        assert_eq!(
            [0, 1].map(|index| random(0, index)),
            [0xe220_a839_7b1d_cdaf, 0x6e78_9e6a_a1b9_65f4]
        );
    }

    #[test]
    fn a_walk_takes_steps_of_its_deviation_and_strays_far() {
        let mean_square = |distance| {
            (0..100_000).map(|at| (walk(1, at + distance) - walk(1, at)).powi(2)).sum::<f64>() / 1e5
        };
        assert!((mean_square(1) - 1.0).abs() < 0.05, "{}", mean_square(1));
        assert!(mean_square(100) > 50.0);
    }

    #[test]
    fn distributions_have_their_mean_and_deviation() {
        for (fill, mean, variance) in [
            (Fill::Normal { seed: 1, mean: 3.0, deviation: 2.0 }, 3.0, 4.0),
            (Fill::RandomFloats { seed: 1, least: -6.0, width: 6.0 }, -3.0, 3.0),
            (Fill::RandomInts { seed: 1, least: -1, choices: 5 }, 1.0, 2.0),
        ] {
            let average = |f: &dyn Fn(f64) -> f64| {
                (0..100_000).map(|i| f(fill.at(i).float())).sum::<f64>() / 1e5
            };
            assert!((average(&|x| x) - mean).abs() < 0.03, "{fill:?}");
            assert!((average(&|x| (x - mean).powi(2)) - variance).abs() < 0.06, "{fill:?}");
        }
    }
}
