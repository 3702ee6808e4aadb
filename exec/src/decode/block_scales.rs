//! The block scales of an `mma` on sm_120, as the PTX manual lays them out.
//!
//! Each row of A and each column of B has one, two or four scales along k, in the bytes of a register.
//! Of the four lanes that hold a row, two give the scales of that row and of the row 8 below it. Of those
//! that hold a column, one gives its scales.

use cyclewarp_isa::Opcode;

use super::{Decoded, Decoder};
use crate::minifloat::{Minifloat, scale_value};
use crate::op::Role;
use crate::registers::{LANES, Registers, Slot};

#[derive(Clone, Copy)]
pub(super) struct BlockScales {
    of_a: Slot,
    of_b: Slot,
    /// From bit 0: A's first byte (2 bits) and pair of lanes (1), then B's first byte (2) and lane (2).
    selector: Slot,
    /// For each row or column.
    count: usize,
    is_e4m3: bool,
}

/// What each lane's elements are multiplied by, for each of A's four registers and then B's two.
pub(super) type Factors = [[f32; LANES]; 6];

impl BlockScales {
    /// The last three operands.
    pub(super) fn decode(d: &mut Decoder<'_>) -> Decoded<Self> {
        let is_e4m3 = d.required(&[("E8", false), ("UE4M3", true)])?;
        let count = if d.flag("4X") { 4 } else { 1 + usize::from(d.opcode == Opcode::OMMA) };
        let mut source = || d.sources(1, Role::Index).map(|[slot]| slot);
        Ok(Self { of_a: source()?, of_b: source()?, selector: source()?, count, is_e4m3 })
    }

    #[inline(always)]
    pub(super) fn factors(&self, registers: &Registers<'_>) -> Factors {
        let selector = registers.get(self.selector)[0] as usize;
        let mut factors = [[0.0; LANES]; 6];
        for (n, of_register) in factors.iter_mut().enumerate() {
            let (slot, first_byte, giver, half_of_k) = match n {
                0..4 => (self.of_a, selector & 3, (selector >> 1 & 2) + n % 2, n / 2),
                _ => (self.of_b, selector >> 3 & 3, selector >> 5 & 3, n - 4),
            };
            for (lane, factor) in of_register.iter_mut().enumerate() {
                let block = (4 * half_of_k + lane % 4) * self.count / 8;
                let byte =
                    registers.get(slot)[lane / 4 * 4 + giver] >> (8 * ((first_byte + block) % 4));
                *factor = if self.is_e4m3 {
                    Minifloat::E4m3.value(byte & 0x7f)
                } else {
                    scale_value(byte)
                };
            }
        }
        factors
    }
}
