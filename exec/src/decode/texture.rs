//! Textures and surfaces. The order of the operands was read from compiled code.

use cyclewarp_isa::{Arch, Opcode, Operand, RegisterFile};

use super::access::HINTS;
use super::{Decoded, Decoder};
use crate::op::{Constant, Effect, Level, Outside, Role, TextureAccess, TextureKind};
use crate::registers::Slot;

/// The number of coordinates, and whether a layer comes with them.
type Geometry = (usize, bool);

const GEOMETRIES: [(&str, Geometry); 11] = [
    ("1D", (1, false)),
    ("1D_BUFFER", (1, false)),
    ("2D", (2, false)),
    ("3D", (3, false)),
    ("CUBE", (3, false)),
    ("ARRAY_1D", (1, true)),
    ("1D_ARRAY", (1, true)),
    ("ARRAY_2D", (2, true)),
    ("2D_ARRAY", (2, true)),
    ("ARRAY_CUBE", (3, true)),
    ("TEX_HEADER_DIMENSION", (0, false)),
];

fn is_regular(operand: &Operand) -> bool {
    operand.register().is_some_and(|own| own.file() == RegisterFile::Regular)
}

impl<'a> Decoder<'a> {
    /// `bank, word` before Hopper, there `uniform, 0x0`, and on Blackwell `uniform`.
    fn handle(&mut self) -> Decoded<Slot> {
        if self.operands.first().is_some_and(|first| first.register().is_some()) {
            let [handle] = self.sources(1, Role::Steering)?;
            return if self.arch() < Arch::SM100 {
                self.literal(0).map(|_| handle)
            } else {
                Ok(handle)
            };
        }
        let (bank, word) = (self.literal(31)? as u8, self.literal(0x3fff)?);
        Ok(self.pooled(Constant::Bank { bank, offset: 4 * word }, Role::Steering))
    }

    /// The registers from an operand's on.
    fn list(&mut self, operand: Option<&Operand>, count: usize) -> Decoded<Vec<Slot>> {
        let word = |n| self.word(operand.ok_or("an operand is missing")?, n, Role::Steering);
        (0..count).map(word).collect()
    }

    /// The first two channels that the mask chooses go to `low`, and the others to `high`.
    fn channels(&mut self, high: &Operand, low: &Operand) -> Decoded<[Slot; 4]> {
        let mask = if self.operands.is_empty() { 0xf } else { self.literal(0xf)? };
        let mut data = [Slot::SINK; 4];
        for (n, channel) in (0..4).filter(|channel| mask >> channel & 1 == 1).enumerate() {
            let first = if n < 2 { low } else { high }.register();
            data[channel] = self.write(first.ok_or("a result is not a register")?, n % 2)?;
        }
        Ok(data)
    }

    fn geometry(&mut self) -> Decoded<Geometry> {
        let name = self.take("", &[])?.name();
        let found = GEOMETRIES.iter().find(|(own, _)| Some(*own) == name);
        found.map_or_else(|| self.refuse("is not a shape that is known"), |&(_, shape)| Ok(shape))
    }
}

/// `TEX high, low, a, b, handle, shape [, mask]`, and `TLD`, `TLD4` and `TXD`. The registers from a
/// hold the layer and the coordinates, and those from b the handle (`.B`), the level and the offsets.
/// With `.SCR` the two share all that by halves.
pub(super) fn fetch(d: &mut Decoder<'_>) -> Decoded {
    let (has_handle, is_split, has_offsets) = (d.flag("B"), d.flag("SCR"), d.flag("AOFFI"));
    let has_level = d.choice(&[("LL", true), ("LZ", false)]).unwrap_or(false);
    d.ignore("NODEP NDV EF EL EN EU NA");
    let (high, low, a) = (d.take("", &[])?, d.take("", &[])?, d.take("", &[])?);
    let b = d.operands.first().is_some_and(is_regular).then(|| d.take("", &[])).transpose()?;
    let handle = (!has_handle).then(|| d.handle()).transpose()?;
    let is_cube =
        d.instruction.operands.iter().filter_map(Operand::name).any(|own| own.ends_with("CUBE"));
    let (axes, is_layered) = d.geometry()?;
    let data = d.channels(high, low)?;

    let has_gradients = d.opcode == Opcode::TXD;
    if has_gradients && (has_handle || has_offsets || is_layered || axes > 2) {
        return Err("gradients are implemented for plain textures of one and two dimensions".into());
    }
    let places = usize::from(is_layered) + axes;
    let further = [has_handle, has_level, has_offsets].into_iter().map(usize::from).sum::<usize>();
    let all = places + further + if has_gradients { 2 * axes } else { 0 };
    let in_a = if is_split { all.div_ceil(2) } else { places };
    let mut values = [d.list(Some(a), in_a)?, d.list(b, all - in_a)?].concat().into_iter();
    let mut next =
        |is_there: bool| values.by_ref().take(is_there.into()).next().unwrap_or(Slot::ZERO);
    let layer = next(is_layered);
    let coordinates = [0, 1, 2].map(|axis| next(axis < axes));
    let handle = handle.unwrap_or_else(|| next(true));
    let (level, offsets) = (next(has_level), next(has_offsets));
    let kind = match d.opcode {
        Opcode::TLD | Opcode::TLD4 if has_offsets || is_cube => {
            return Err("offsets and cubes are implemented only for `TEX`".into());
        }
        Opcode::TLD => TextureKind::Load { level },
        Opcode::TLD4 => {
            TextureKind::Gather { channel: d.required(&[("R", 0), ("G", 1), ("B", 2), ("A", 3)])? }
        }
        Opcode::TXD => {
            let level = Level::Gradients([0, 1].map(|axis| [(); 2].map(|()| next(axis < axes))));
            TextureKind::Sample { level, offsets, is_cube }
        }
        _ => TextureKind::Sample { level: Level::Given(level), offsets, is_cube },
    };
    d.effect(Effect::Texture(Box::new(TextureAccess {
        handle,
        coordinates,
        axes,
        layer,
        data,
        kind,
    })))
}

/// `TXQ high, low, level, TEX_HEADER_DIMENSION, handle, mask`. With `.B` the handle precedes the level.
pub(super) fn query(d: &mut Decoder<'_>) -> Decoded {
    let has_handle = d.flag("B");
    let (high, low, a) = (d.take("", &[])?, d.take("", &[])?, d.take("", &[])?);
    let values = d.list(Some(a), 1 + usize::from(has_handle))?;
    let (axes, _) = d.geometry()?;
    let handle = if has_handle { values[0] } else { d.handle()? };
    let (data, layer) = (d.channels(high, low)?, values[values.len() - 1]);
    let (coordinates, kind) = ([Slot::ZERO; 3], TextureKind::Size);
    d.effect(Effect::Texture(Box::new(TextureAccess {
        handle,
        coordinates,
        axes,
        layer,
        data,
        kind,
    })))
}

/// `SULD.D.BA.shape.size d, [coordinates], handle` and `SUST... [coordinates], a, handle`.
pub(super) fn surface(d: &mut Decoder<'_>) -> Decoded {
    d.required(&[("D", ())]).and(d.required(&[("BA", ())]))?;
    d.ignore(HINTS);
    let ((axes, is_layered), (bytes, is_signed)) = (d.required(&GEOMETRIES)?, d.size());
    let outside =
        d.choice(&[("TRAP", Outside::Trap), ("IGN", Outside::Ignore)]).unwrap_or(Outside::Clamp);
    let (stores, words) = (d.opcode == Opcode::SUST, usize::from(bytes.div_ceil(4)));
    let results = (!stores).then(|| d.results(words)).transpose()?;
    let cyclewarp_isa::OperandKind::Memory(address) = d.take("", &[])?.kind else {
        return d.refuse("is not an address");
    };
    let values =
        d.list(address.base.map(Operand::from).as_ref(), axes + usize::from(is_layered))?;
    let data = results.map_or_else(|| d.sources(words, Role::Data), Ok)?;
    let handle = match d.operands.first().is_some_and(is_regular) {
        true => d.sources(1, Role::Steering).map(|[handle]| handle)?,
        false => d.handle()?,
    };
    let coordinates = [0, 1, 2].map(|axis| if axis < axes { values[axis] } else { Slot::ZERO });
    let layer = values.get(axes).copied().unwrap_or(Slot::ZERO);
    let kind = TextureKind::Surface { bytes, is_signed, stores, outside };
    d.effect(Effect::Texture(Box::new(TextureAccess {
        handle,
        coordinates,
        axes,
        layer,
        data,
        kind,
    })))
}
