//! Volta's `mma.m8n8k4`: four products of 8 by 8 by 4, as the PTX manual lays them out.
//!
//! Product q belongs to a quad pair: lanes 4q to 4q + 3, and the four lanes 16 above them. The lower quad has
//! rows 0 to 3 of A, C and D and columns 0 to 3 of B. Each step fills one register pair of D.

use super::{Decoded, Decoder};
use crate::number::{Half, single_bits};
use crate::op::Role;
use crate::registers::{Registers, Row, Slot};

/// A or B. A lane has four elements.
#[derive(Clone, Copy)]
struct Fragment {
    pair: [Slot; 2],
    /// Whether they run along k, and not along a quad's rows or columns.
    is_along_k: bool,
}

impl Fragment {
    fn decode(d: &mut Decoder<'_>, along_k: &str) -> Decoded<Self> {
        let operand = d.take("", &["ROW", "COL"])?;
        Ok(Self {
            pair: d.words(operand, 2, Role::Index)?,
            is_along_k: operand.has_suffix(along_k),
        })
    }

    /// Element `k` of row or column `at`, in the product of `lane`.
    fn element(self, registers: &Registers<'_>, lane: usize, at: usize, k: usize) -> f32 {
        let (holder, n) = if self.is_along_k { (at % 4, k) } else { (k, at % 4) };
        let word = registers.get(self.pair[n / 2])[(lane & 12) + at / 4 * 16 + holder];
        Half::F16.value(word >> (n % 2 * 16))
    }
}

/// `HMMA.884.{F32,F16}.{F32,F16}.STEPn d, a.{ROW,COL}, b.{ROW,COL}, c`, with the types of d and of c.
pub(super) fn multiply_add(d: &mut Decoder<'_>) -> Decoded {
    d.ignore("884");
    let types = [("F32", true), ("F16", false)];
    let (gives_singles, takes_singles) = (d.required(&types)?, d.required(&types)?);
    let steps = [("STEP0", 0), ("STEP1", 1), ("STEP2", 2), ("STEP3", 3)];
    let step: usize = d.required(&steps[..if gives_singles { 4 } else { 2 }])?;
    if takes_singles && !gives_singles {
        return Err("sums that go from single to half precision are not implemented".into());
    }
    let to: [Slot; 2] = d.results(2)?;
    let (a, b) = (Fragment::decode(d, "ROW")?, Fragment::decode(d, "COL")?);
    let c: [Slot; 2] = d.sources(2, Role::Index)?;
    // In half precision, a register pair has four columns of one row.
    let halves = Fragment { pair: c, is_along_k: true };
    d.warpwide(move |registers, mask| {
        let sum = |lane: usize, (row, column): (usize, usize), start: f32| {
            let row = row + lane / 16 * 4;
            let add = |sum: f32, k| {
                a.element(registers, lane, row, k)
                    .mul_add(b.element(registers, lane, column, k), sum)
            };
            (0..4).fold(start, add)
        };
        let from_halves = |lane: usize, (row, column): (usize, usize)| {
            let start = halves.element(registers, lane, row + lane / 16 * 4, column % 4);
            sum(lane, (row, column), start)
        };
        let rows = [0, 1].map(|n| {
            Row::from_fn(|lane| {
                let half = |side| {
                    Half::F16.nearest(from_halves(lane, (lane % 4, 4 * step + 2 * n + side)))
                };
                let place = ((lane & 1) + step % 2 * 2, step / 2 * 4 + (lane & 2) + n);
                match (gives_singles, takes_singles) {
                    (true, true) => {
                        single_bits(sum(lane, place, f32::from_bits(registers.get(c[n])[lane])))
                    }
                    (true, false) => single_bits(from_halves(lane, place)),
                    (false, _) => half(0) | half(1) << 16,
                }
            })
        });
        to.iter().zip(&rows).for_each(|(&to, row)| registers.set(to, row, mask));
    });
    Ok(())
}
