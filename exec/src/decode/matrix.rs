//! `mma`: D = A B + C, with the matrices spread over the warp as the PTX manual lays them out.
//!
//! With g = lane / 4 and t = lane % 4, a lane's registers hold, in turn:
//! - of A, row g and then row g + 8, at the t-th register's worth of each stretch of k;
//! - of B, column g, at the same k;
//! - of C and D, columns 2t and 2t + 1 of row g and then of row g + 8.
//!
//! Products are added one by one. The hardware aligns and truncates them, so its last bits differ.

use cyclewarp_isa::Opcode;

use super::block_scales::BlockScales;
use super::packed::element;
use super::sparsity::Sparsity;
use super::{Decoded, Decoder};
use crate::minifloat::Minifloat;
use crate::number::{Half, Rounding, single_bits};
use crate::op::Role;
use crate::registers::{LANES, Registers, Row, Slot, join, split};

const COLUMNS: usize = 8;

/// One element of a fragment, for each lane.
type Elements<T> = [T; LANES];

#[derive(Clone, Copy)]
struct Operands {
    /// Groups of 8 rows: 1 or 2.
    bands: usize,
    k: usize,
    a: [Slot; 16],
    b: [Slot; 8],
    c: [Slot; 8],
    d: [Slot; 8],
    /// For a 2:4 sparse A, of which `a` has the half that is not zero.
    sparsity: Option<Sparsity>,
}

/// `HMMA.16816.F32[.BF16|.TF32] d, a, b, c`, and `IMMA`, `DMMA`, `QMMA` and `OMMA` with their types.
pub(super) fn multiply_add(d: &mut Decoder<'_>) -> Decoded {
    let mma = d.instruction.mma().ok_or("its shape is not understood")?;
    let bands = d.modifier(|shape| match shape.replace('x', "") {
        shape if shape.starts_with("168") => Some(2),
        shape => shape.starts_with("88").then_some(1),
    });
    let bands = bands.expect("it has a shape");
    let is_sparse = d.flag("SP");
    if is_sparse && d.instruction.has("SF") {
        return Err("a sparse product with block scales is not implemented".into());
    }
    let k = (mma.multiply_adds as usize / (8 * bands * COLUMNS)) << u32::from(is_sparse);
    let [a, b, c] = mma.registers.map(usize::from);
    let to = d.results(c)?;
    let (left, right) = (d.take("", &["ROW"])?, d.take("", &["COL"])?);
    let (a, b) = (d.words(left, a, Role::Index)?, d.words(right, b, Role::Index)?);
    let c = d.sources(c, Role::Index)?;
    let sparsity = is_sparse.then(|| Sparsity::decode(d, mma.registers[0].into())).transpose()?;
    let operands = Operands { bands, k, a, b, c, d: to, sparsity };
    match d.opcode {
        Opcode::DMMA => doubles(d, operands),
        Opcode::IMMA | Opcode::BMMA => integers(d, operands),
        _ => floats(d, operands),
    }
}

impl Operands {
    fn check(&self, bits: usize, most_bits: usize) -> Decoded {
        let is_known = (self.k * bits).is_multiple_of(4 * bits.max(32))
            && self.k * bits <= most_bits << u32::from(self.sparsity.is_some());
        if is_known { Ok(()) } else { Err("its shape does not suit its type".into()) }
    }

    /// The registers of a dense A, if it is given as a sparse one.
    #[inline(always)]
    fn expanded(&self, registers: &Registers<'_>) -> Option<Box<[Row; 8]>> {
        self.sparsity.map(|sparsity| sparsity.expand(&self.a, registers))
    }

    /// Adds A B to `sums`. `a` and `b` give element `j` of the `n`-th register, or pair, which
    /// holds `packed` elements.
    #[inline(always)]
    fn accumulate<T: Copy + Default>(
        &self,
        packed: usize,
        sums: &mut [Elements<T>; 4],
        a: impl Fn(usize, usize) -> Elements<T>,
        b: impl Fn(usize, usize) -> Elements<T>,
        multiply_add: impl Fn(T, T, T) -> T,
    ) {
        for band in 0..self.bands {
            let mut rows = [[T::default(); COLUMNS]; 8];
            for lane in 0..LANES {
                for side in 0..2 {
                    rows[lane / 4][lane % 4 * 2 + side] = sums[2 * band + side][lane];
                }
            }
            for stretch in 0..self.k / (4 * packed) {
                for j in 0..packed {
                    let (a, b) = (a(stretch * self.bands + band, j), b(stretch, j));
                    for t in 0..4 {
                        let b_row: [T; COLUMNS] = std::array::from_fn(|column| b[4 * column + t]);
                        for (g, row) in rows.iter_mut().enumerate() {
                            for column in 0..COLUMNS {
                                row[column] =
                                    multiply_add(a[4 * g + t], b_row[column], row[column]);
                            }
                        }
                    }
                }
            }
            for lane in 0..LANES {
                for side in 0..2 {
                    sums[2 * band + side][lane] = rows[lane / 4][lane % 4 * 2 + side];
                }
            }
        }
    }
}

#[inline(always)]
fn elements<T: Copy + Default>(row: &Row, value: impl Fn(u32) -> T) -> Elements<T> {
    let mut elements = [T::default(); LANES];
    for lane in 0..LANES {
        elements[lane] = value(row[lane]);
    }
    elements
}

#[derive(Clone, Copy)]
enum Input {
    Half(Half),
    Tf32,
    /// One to a byte, in which FP4 starts at bit 2.
    Minifloat(Minifloat),
    PackedFp4,
}

impl Input {
    #[inline(always)]
    fn elements(self, row: &Row, j: usize) -> Elements<f32> {
        match self {
            Self::Half(format) => elements(row, |bits| format.value(bits >> (16 * j))),
            Self::Minifloat(format) => {
                let first = if format == Minifloat::E2m1 { 2 } else { 0 };
                elements(row, |bits| format.value(bits >> (8 * j + first)))
            }
            Self::PackedFp4 => elements(row, |bits| Minifloat::E2m1.value(bits >> (4 * j))),
            Self::Tf32 => elements(row, |bits| f32::from_bits(bits & !0x1fff)),
        }
    }
}

#[inline(always)]
fn scaled(mut values: Elements<f32>, factors: Option<&Elements<f32>>) -> Elements<f32> {
    if let Some(factors) = factors {
        for lane in 0..LANES {
            values[lane] *= factors[lane];
        }
    }
    values
}

fn floats(d: &mut Decoder<'_>, operands: Operands) -> Decoded {
    let sums_singles = d.required(&[("F32", true), ("F16", false)])?;
    let (packed, [left, right]) = if d.opcode == Opcode::QMMA {
        (4, [d.required(&Minifloat::NAMES)?, d.required(&Minifloat::NAMES)?].map(Input::Minifloat))
    } else if d.opcode == Opcode::OMMA {
        let format = [("E2M1", Input::PackedFp4)];
        (8, [d.required(&format)?, d.required(&format)?])
    } else {
        let formats = [("BF16", (2, Input::Half(Half::Bf16))), ("TF32", (1, Input::Tf32))];
        let (packed, input) = d.choice(&formats).unwrap_or((2, Input::Half(Half::F16)));
        (packed, [input; 2])
    };
    operands.check(32 / packed, 256)?;
    let scales = d.flag("SF").then(|| BlockScales::decode(d)).transpose()?;
    if scales.is_some() && (operands.bands, operands.k) != (2, 8 * packed) {
        return Err("its shape does not suit block scales".into());
    }
    d.warpwide(
        #[inline(always)]
        move |registers, mask| {
            let Operands { a, b, c, d, .. } = &operands;
            let mut sums = [[0.0; LANES]; 4];
            for (n, sum) in sums.iter_mut().enumerate() {
                *sum = match sums_singles {
                    true => elements(registers.get(c[n]), f32::from_bits),
                    false => Input::Half(Half::F16).elements(registers.get(c[n / 2]), n % 2),
                };
            }
            let dense = operands.expanded(registers);
            let factors = scales.map(|scales| Box::new(scales.factors(registers)));
            operands.accumulate(
                packed,
                &mut sums,
                #[inline(always)]
                |n, j| {
                    let row = dense.as_ref().map_or_else(|| registers.get(a[n]), |dense| &dense[n]);
                    scaled(left.elements(row, j), factors.as_ref().map(|all| &all[n]))
                },
                #[inline(always)]
                |n, j| {
                    let values = right.elements(registers.get(b[n]), j);
                    scaled(values, factors.as_ref().map(|all| &all[4 + n]))
                },
                f32::mul_add,
            );
            let half =
                |n: usize, lane: usize| Half::F16.bits(sums[n][lane].into(), Rounding::Nearest);
            for n in 0..if sums_singles { 4 } else { 2 } {
                let row = match sums_singles {
                    true => Row::from_fn(|lane| single_bits(sums[n][lane])),
                    false => Row::from_fn(|lane| half(2 * n, lane) | half(2 * n + 1, lane) << 16),
                };
                registers.set(d[n], &row, mask);
            }
        },
    );
    Ok(())
}

fn integers(d: &mut Decoder<'_>, operands: Operands) -> Decoded {
    let types = [("S8", (8, true)), ("U8", (8, false)), ("S4", (4, true)), ("U4", (4, false))];
    let (left, right, differs) = if d.opcode == Opcode::BMMA {
        d.required(&[("POPC", ())])?;
        ((1, false), (1, false), d.required(&[("AND", false), ("XOR", true)])?)
    } else {
        (d.required(&types)?, d.required(&types)?, false)
    };
    let saturates = d.flag("SAT");
    if left.0 != right.0 {
        return Err("its two types differ in size".into());
    }
    operands.check(left.0 as usize, 256)?;
    d.warpwide(
        #[inline(always)]
        move |registers, mask| {
            let Operands { a, b, c, d, .. } = &operands;
            let unpack = |row: &Row, (bits, is_signed), j: usize| {
                elements(row, |word| element(word, bits, j as u32, is_signed))
            };
            let (mut sums, dense) = ([[0; LANES]; 4], operands.expanded(registers));
            let a = |n: usize, j| {
                unpack(
                    dense.as_ref().map_or_else(|| registers.get(a[n]), |dense| &dense[n]),
                    left,
                    j,
                )
            };
            let b = |n: usize, j| unpack(registers.get(b[n]), right, j);
            let packed = 32 / left.0 as usize;
            match differs {
                false => operands.accumulate(packed, &mut sums, a, b, |a, b, sum| a * b + sum),
                true => operands.accumulate(packed, &mut sums, a, b, |a, b, sum| (a ^ b) + sum),
            }
            let add = if saturates { i32::saturating_add } else { i32::wrapping_add };
            let rows: [Row; 4] = std::array::from_fn(|n| {
                Row::from_fn(|lane| add(registers.get(c[n])[lane] as i32, sums[n][lane]) as u32)
            });
            rows.iter().zip(d).for_each(|(row, &to)| registers.set(to, row, mask));
        },
    );
    Ok(())
}

fn doubles(d: &mut Decoder<'_>, operands: Operands) -> Decoded {
    operands.check(64, 1024)?;
    let pair = |registers: &Registers<'_>, slots: &[Slot], n: usize| -> Elements<f64> {
        let (low, high) = (registers.get(slots[2 * n]), registers.get(slots[2 * n + 1]));
        std::array::from_fn(|lane| f64::from_bits(join(low[lane], high[lane])))
    };
    d.warpwide(
        #[inline(always)]
        move |registers, mask| {
            let Operands { a, b, c, d, .. } = &operands;
            let mut sums = std::array::from_fn(|n| pair(registers, c, n));
            let (a, b) = (|n, _| pair(registers, a, n), |n, _| pair(registers, b, n));
            operands.accumulate(1, &mut sums, a, b, f64::mul_add);
            for (n, &to) in d.iter().enumerate() {
                let row = Row::from_fn(|lane| split(sums[n / 2][lane].to_bits())[n % 2]);
                registers.set(to, &row, mask);
            }
        },
    );
    Ok(())
}
