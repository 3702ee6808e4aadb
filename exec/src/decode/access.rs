//! Loads, stores and copies.

use cyclewarp_isa::{AccessKind, Opcode, OperandKind, Space};

use super::operands::is_direct;
use super::packed::element;
use super::{Decoded, Decoder};
use crate::bank::{LOCAL_WINDOW, SHARED_WINDOW};
use crate::op::{Access, Effect, GlobalRole, MatrixLayout, Pointer, Role, Transfer};
use crate::registers::{Slot, split};

/// Ordering, scope and caching, which matter only to timing.
pub(super) const HINTS: &str = "STRONG WEAK CONSTANT MMIO PRIVATE CTA SM GPU SYS VC EF EL EN EU LU NA \
    BYPASS ENL2 EFL2 ELL2 LTC64B LTC128B LTC256B";

impl Decoder<'_> {
    /// Bytes per lane, and whether a narrow load extends the sign.
    pub(super) fn size(&mut self) -> (u8, bool) {
        let sizes = [
            ("U8", (1, false)),
            ("S8", (1, true)),
            ("U16", (2, false)),
            ("S16", (2, true)),
            ("32", (4, false)),
            ("64", (8, false)),
            ("128", (16, false)),
        ];
        self.choice(&sizes).unwrap_or((4, false))
    }

    /// A bracketed address. `.E` alone makes it wide: Turing does not print `.64` on the base.
    pub(super) fn pointer(&mut self, is_wide: bool) -> Decoded<Pointer> {
        let is_constant = self.opcode == Opcode::LDC;
        let address = match self.take("", &[])?.kind {
            OperandKind::Memory(address) if !is_constant => address,
            OperandKind::Constant { address, .. } if is_constant => address,
            _ => return self.refuse("is not an address"),
        };
        if address.wide == Some(true) && !is_wide {
            return self.refuse("is 64 bits wide, which needs `.E`");
        }
        if address.shift > 0 && is_wide {
            return self.refuse("is scaled, which only a 32-bit address can be");
        }
        let mut pair = |register, is_wide| -> Decoded<[Slot; 2]> {
            let Some(first) = register else { return Ok([Slot::ZERO; 2]) };
            let high = if is_wide { self.read(first, 1, Role::Pointer)? } else { Slot::ZERO };
            Ok([self.read(first, 0, Role::Steering)?, high])
        };
        Ok(Pointer {
            base: pair(address.base, address.wide.unwrap_or(is_wide))?,
            uniform: pair(address.uniform, is_wide)?,
            shift: address.shift,
            // The upper half of a constant bank is printed with negative offsets.
            offset: if is_constant && address.offset < -0x4000 {
                address.offset + (1 << 16)
            } else {
                address.offset
            },
            is_wide,
        })
    }

    /// The space that the opcode names, and whether its addresses are wide.
    pub(super) fn space(&mut self) -> Decoded<(Space, bool)> {
        let space = self.instruction.memory().map_or(Space::Shared, |access| access.space);
        self.ignore(HINTS);
        let is_wide = matches!(space, Space::Global | Space::Generic);
        if is_wide {
            self.required(&[("E", ())])?;
        }
        Ok((space, is_wide))
    }

    pub(super) fn access(
        &mut self,
        (space, pointer, bytes): (Space, Pointer, u8),
        transfer: Transfer,
        data: [Slot; 4],
    ) -> Decoded {
        let bank = self.instruction.constant().map_or(0, |(bank, _)| bank);
        let is_uniform = self.extra_lanes() != 0;
        let is_strong = self.instruction.has("STRONG") || self.instruction.has("MMIO");
        let role = match &transfer {
            _ if !matches!(space, Space::Global | Space::Generic) => GlobalRole::None,
            Transfer::Atomic(atomic) if atomic.result[0] != Slot::SINK => GlobalRole::Look,
            Transfer::Store | Transfer::Atomic(_) | Transfer::Sector { stores: true, .. } => {
                GlobalRole::Store
            }
            Transfer::Load { .. } | Transfer::Sector { .. } if is_strong => GlobalRole::Look,
            _ => GlobalRole::None,
        };
        let access =
            Access { space, bank, pointer, bytes, transfer, data, is_uniform, is_strong, role };
        self.effect(Effect::Access(Box::new(access)))
    }

    /// `d, [address]` or `[address], a`, with `words` registers of data.
    fn data_and_pointer(
        &mut self,
        words: u8,
        is_wide: bool,
    ) -> Decoded<([Slot; 4], Pointer, bool)> {
        let stores = self.instruction.memory().is_some_and(|own| own.kind == AccessKind::Store);
        if stores {
            let pointer = self.pointer(is_wide)?;
            Ok((self.sources(words.into(), Role::Data)?, pointer, stores))
        } else {
            Ok((self.results(words.into())?, self.pointer(is_wide)?, stores))
        }
    }
}

/// `LDG.E.size d, [address]` and `STG.E.size [address], a`, and their kin in other spaces.
pub(super) fn load_or_store(d: &mut Decoder<'_>) -> Decoded {
    let ((space, is_wide), (bytes, is_signed)) = (d.space()?, d.size());
    if space == Space::Global && d.flag("256") {
        return sector(d);
    }
    if d.opcode == Opcode::LDS {
        // Turing's hint that lanes share addresses.
        d.ignore("U");
    }
    let (data, pointer, stores) = d.data_and_pointer(bytes.div_ceil(4), is_wide)?;
    d.access(
        (space, pointer, bytes),
        if stores { Transfer::Store } else { Transfer::Load { is_signed } },
        data,
    )
}

/// `LDG.E.256 high, low, [address]` and `STG.E.256 [address], low, high`, with four registers in each.
fn sector(d: &mut Decoder<'_>) -> Decoded {
    let stores = d.opcode == Opcode::STG;
    let (high, low, pointer) = if stores {
        let (pointer, low) = (d.pointer(true)?, d.sources(4, Role::Data)?);
        (d.sources(4, Role::Data)?, low, pointer)
    } else {
        (d.results(4)?, d.results(4)?, d.pointer(true)?)
    };
    // The words that a load leaves out are never used.
    let words = if d.operands.is_empty() { 0xff } else { d.literal(0xff)? };
    if stores && words != 0xff {
        return Err("a store of only some of its words is not implemented".into());
    }
    d.access((Space::Global, pointer, 32), Transfer::Sector { high, stores }, low)
}

/// `CCTL.E.PF1` and `.PF2 [address]`
pub(super) fn prefetch(d: &mut Decoder<'_>) -> Decoded {
    d.ignore("PF1 PF2");
    let (space, is_wide) = d.space()?;
    let pointer = d.pointer(is_wide)?;
    d.access((space, pointer, 1), Transfer::Prefetch, [Slot::SINK; 4])
}

/// `LDC`, `ULDC` and `LDCU d, c[bank][address]`. Without a register in the address it is a move.
pub(super) fn constant(d: &mut Decoder<'_>) -> Decoded {
    let (bytes, is_signed) = d.size();
    let words = usize::from(bytes.div_ceil(4));
    let data = d.results(words)?;
    if !d.instruction.constant().is_some_and(|(_, address)| is_direct(&address)) {
        let pointer = d.pointer(false)?;
        return d.access((Space::Constant, pointer, bytes), Transfer::Load { is_signed }, data);
    }
    let from: [Slot; 4] = d.sources(words, Role::Data)?;
    for (to, from) in data.into_iter().zip(from).take(words) {
        match 8 * u32::from(bytes) {
            32.. => d.copy(to, from),
            bits => {
                d.lanewise([to], [from], move |[word]| [element(word, bits, 0, is_signed) as u32])
            }
        }
    }
    Ok(())
}

/// `LDGSTS.E.size [shared], [global] [, p]`. We copy at once, so waiting for it is only timing.
pub(super) fn copy(d: &mut Decoder<'_>) -> Decoded {
    let ((space, is_wide), (bytes, _), fills_tail) = (d.space()?, d.size(), d.flag("ZFILL"));
    let (to, from, condition) = (d.pointer(false)?, d.pointer(is_wide)?, d.condition()?);
    d.access((space, from, bytes), Transfer::Copy { to, condition, fills_tail }, [Slot::SINK; 4])
}

/// `LDSM.16.M88[.2|.4] d, [row]`, and `STSM`. `.MT88` transposes. With `.M816`, a row is sixteen packed
/// elements of 4 or 6 bits, which get a byte each.
pub(super) fn matrices(d: &mut Decoder<'_>) -> Decoded {
    let layout =
        match d.required(&[("16", None), ("U4x16P64TO8", Some(4)), ("U6x16P32TO8", Some(6))])? {
            None => {
                d.required(&[("M88", MatrixLayout::Plain), ("MT88", MatrixLayout::Transposed)])?
            }
            Some(bits) => d.required(&[("M816", MatrixLayout::Packed { bits })])?,
        };
    let count = d.choice(&[("2", 2), ("4", 4)]).unwrap_or(1);
    let (data, pointer, stores) = d.data_and_pointer(count, false)?;
    d.access((Space::Shared, pointer, 16), Transfer::Matrices { count, layout, stores }, data)
}

/// `QSPC.E.{G,S,D,L} p, RZ, [address]`: whether a generic address points into that space.
pub(super) fn query_space(d: &mut Decoder<'_>) -> Decoded {
    d.required(&[("E", ())])?;
    // `.D` is the shared memory of the cluster, which we do not tell from the block's own.
    let (global, shared, local) = ([false; 2], [true, false], [false, true]);
    let wanted = d.required(&[("G", global), ("S", shared), ("D", shared), ("L", local)])?;
    let (to, register, pointer) = (d.predicate_result()?, d.result()?, d.pointer(true)?);
    if register != Slot::SINK {
        return Err("only its plain form, which sets a predicate, is implemented".into());
    }
    let windows = [SHARED_WINDOW, LOCAL_WINDOW].map(|window| split(window)[1]);
    d.lanewise([to], [pointer.base[1], pointer.uniform[1]], move |[high, uniform]| {
        [(windows.map(|own| own == high.wrapping_add(uniform)) == wanted).into()]
    });
    Ok(())
}
