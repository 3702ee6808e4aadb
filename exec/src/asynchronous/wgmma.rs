//! `wgmma`: D = A B + C for 64 rows, of which each warp of four computes 16.
//!
//! With g = lane / 4 and t = lane % 4, sum r of a lane is in row g + 8 (r / 2 % 2) and column
//! 8 (r / 4) + 2t + r % 2. A in registers is laid out as for `mma`. The layouts in shared memory are
//! those of the PTX manual. Products are added one by one, so the hardware's last bits differ.

use cyclewarp_isa::{SharedAddress, WarpgroupMma};

use super::{Done, Turn, swizzled};
use crate::number::{Half, single_bits};
use crate::op::{Condition, Input, Wgmma};
use crate::registers::{LANES, Row, Slot};

const K_BYTES: usize = WarpgroupMma::K_BYTES as usize;
const ROWS_PER_WARP: u32 = WarpgroupMma::M / WarpgroupMma::WARPS;

/// A row of A, or a column of B.
type Vector = [u8; K_BYTES];
/// Eight rows of A or eight columns of B, by k.
type Tile<const K: usize> = [[f32; 8]; K];

/// Where a matrix lies in shared memory.
struct Descriptor {
    start: u32,
    leading: u32,
    stride: u32,
    /// In bytes; 0 for none.
    swizzle: u32,
    first_line: u32,
    is_transposed: bool,
}

impl Descriptor {
    fn new(bits: u64, is_transposed: bool) -> Self {
        let field = |at: u32| ((bits >> at) as u32 & 0x3fff) * 16;
        let (swizzle, first_line) =
            ([0, 128, 64, 32][(bits >> 62) as usize], (bits >> 49) as u32 & 7);
        Self {
            start: field(0),
            leading: field(16),
            stride: field(32),
            swizzle,
            first_line,
            is_transposed,
        }
    }

    /// Where a byte of a row of A, or of a column of B, lies.
    #[inline(always)]
    fn place(&self, i: u32, byte: u32) -> usize {
        let Self { start, leading, stride, swizzle, .. } = *self;
        let k = byte / 2;
        let offset = match (self.is_transposed, swizzle) {
            (false, 0) => i / 8 * stride + i % 8 * 16 + byte / 16 * leading + byte % 16,
            (false, _) => i / 8 * stride + i % 8 * swizzle + byte,
            (true, 0) => i / 8 * stride + i % 8 * 2 + k / 8 * leading + k % 8 * 16,
            (true, _) => {
                k / 8 * stride
                    + k % 8 * swizzle
                    + ((2 * i) & (swizzle - 1))
                    + ((2 * i) >> swizzle.ilog2()) * leading
            }
        };
        swizzled(start + offset, swizzle, self.first_line) as usize
    }

    /// The eight rows or columns from `first` on.
    #[inline(always)]
    fn tile<const K: usize>(
        &self,
        shared: &[u8],
        input: Input,
        first: u32,
    ) -> Result<Tile<K>, String> {
        let mut vectors = [[0; K_BYTES]; 8];
        for (n, to) in (0..).zip(vectors.as_flattened_mut().as_chunks_mut::<16>().0) {
            let place = match self.is_transposed {
                true => self.place(first, 2 * n),
                false => self.place(first + n / 2, n % 2 * 16),
            };
            let piece = shared.get(place..).and_then(<[u8]>::first_chunk);
            *to = *piece.ok_or("its descriptor reaches past the block's shared memory")?;
        }
        Ok(input.tile(&vectors, self.is_transposed))
    }
}

impl Input {
    /// Each vector is a row or a column, unless the elements lie in the tile's order already.
    #[inline(always)]
    fn tile<const K: usize>(self, vectors: &[Vector; 8], is_by_k: bool) -> Tile<K> {
        let values = self.values::<K>(vectors.as_flattened());
        if is_by_k {
            return values;
        }
        let mut tile = [[0.0; 8]; K];
        for (k, of_all) in tile.iter_mut().enumerate() {
            for (i, element) in of_all.iter_mut().enumerate() {
                *element = values.as_flattened()[i * K + k];
            }
        }
        tile
    }

    /// Sums of 32 products of bytes are exact in single precision.
    #[inline(always)]
    fn values<const K: usize>(self, vector: &[u8]) -> Tile<K> {
        #[inline(always)]
        fn each<const K: usize>(bytes: &[u8], value: impl Fn(u32) -> f32) -> Tile<K> {
            let (size, mut values) = (K_BYTES / K, [[0.0; 8]; K]);
            for (to, from) in values.as_flattened_mut().iter_mut().zip(bytes.chunks_exact(size)) {
                let mut bits = [0; 4];
                bits[..size].copy_from_slice(from);
                *to = value(u32::from_le_bytes(bits));
            }
            values
        }
        match self {
            Self::Half(Half::F16) => each(vector, |bits| Half::F16.value(bits)),
            Self::Half(Half::Bf16) => each(vector, |bits| Half::Bf16.value(bits)),
            Self::Tf32 => each(vector, |bits| f32::from_bits(bits & !0x1fff)),
            Self::Minifloat(format) => each(vector, |bits| format.value(bits)),
            Self::Byte { is_signed: true } => each(vector, |bits| (bits as i8).into()),
            Self::Byte { is_signed: false } => each(vector, |bits| bits as f32),
        }
    }
}

impl Wgmma {
    /// `warp` is the warp's number in its block.
    pub(crate) fn execute(&self, warp: u32, turn: Turn<'_, '_, '_>) -> Done {
        crate::simd::call(
            #[inline(always)]
            || match self.inputs[0] {
                Input::Tf32 => self.multiply::<8>(warp, turn),
                Input::Half(_) => self.multiply::<16>(warp, turn),
                Input::Minifloat(_) | Input::Byte { .. } => self.multiply::<32>(warp, turn),
            },
        )
    }

    #[inline(always)]
    fn multiply<const K: usize>(&self, warp: u32, mut turn: Turn<'_, '_, '_>) -> Done {
        let [of_a, of_b] =
            [0, 1].map(|n| Descriptor::new(turn.pair(self.descriptors[n]), self.transposed[n]));
        let own = SharedAddress(0).in_block(turn.around.rank);
        let Turn { lanes, registers, around, .. } = &mut turn;
        let shared = &*around.shared_at(own, around.plan.shared_bytes, 1)?;
        let accumulates = Condition::select(Some(self.accumulates), registers, *lanes) != 0;

        let mut a = [[[0.0; 8]; K]; 2];
        for (band, tile) in a.iter_mut().enumerate() {
            *tile = match self.a {
                Some(slots) => {
                    let mut vectors = [[0; K_BYTES]; 8];
                    for (n, to) in
                        vectors.as_flattened_mut().as_chunks_mut().0.iter_mut().enumerate()
                    {
                        *to = registers.get(slots[n / 4 % 2 * 2 + band])[n / 8 * 4 + n % 4]
                            .to_le_bytes();
                    }
                    self.inputs[0].tile(&vectors, false)
                }
                None => {
                    let first = warp % WarpgroupMma::WARPS * ROWS_PER_WARP + 8 * band as u32;
                    of_a.tile(shared, self.inputs[0], first)?
                }
            };
            if self.is_negated {
                tile.as_flattened_mut().iter_mut().for_each(|value| *value = -*value);
            }
        }
        for group in 0..self.n as usize / 8 {
            let b = of_b.tile::<K>(shared, self.inputs[1], 8 * group as u32)?;
            for (band, a) in a.iter().enumerate() {
                let sums = by_side(&products(a, &b));
                let pair = 2 * group + band;
                let numbers =
                    if self.sums_halves { pair..pair + 1 } else { 2 * pair..2 * pair + 2 };
                for number in numbers {
                    let c = registers.get(if accumulates { self.c[number] } else { Slot::ZERO });
                    let row = self.added(c, &sums, number % 2);
                    registers.set(self.d[number], &row, *lanes);
                }
            }
        }
        Ok(())
    }

    /// A register of C, plus its products.
    #[inline(always)]
    fn added(&self, c: &Row, sums: &[[f32; LANES]; 2], side: usize) -> Row {
        let half = |lane: usize, side: usize| {
            let sum = Half::F16.value(c[lane] >> (16 * side)) + sums[side][lane];
            Half::F16.nearest(sum) << (16 * side)
        };
        let add = if self.saturates { i32::saturating_add } else { i32::wrapping_add };
        match self.inputs[0] {
            _ if self.sums_halves => Row::from_fn(|lane| half(lane, 0) | half(lane, 1)),
            Input::Byte { .. } => {
                Row::from_fn(|lane| add(c[lane] as i32, sums[side][lane] as i32) as u32)
            }
            _ => Row::from_fn(|lane| single_bits(f32::from_bits(c[lane]) + sums[side][lane])),
        }
    }
}

/// By row and column.
#[inline(always)]
fn products<const K: usize>(a: &Tile<K>, b: &Tile<K>) -> [[f32; 8]; 8] {
    let mut sums = [[0.0; 8]; 8];
    for (a, b) in a.iter().zip(b) {
        for row in 0..8 {
            for column in 0..8 {
                sums[row][column] = a[row].mul_add(b[column], sums[row][column]);
            }
        }
    }
    sums
}

/// Each lane's sum in an even column, and in an odd one.
#[inline(always)]
fn by_side(sums: &[[f32; 8]; 8]) -> [[f32; LANES]; 2] {
    let mut sides = [[0.0; LANES]; 2];
    for (lane, &[even, odd]) in sums.as_flattened().as_chunks().0.iter().enumerate() {
        (sides[0][lane], sides[1][lane]) = (even, odd);
    }
    sides
}
