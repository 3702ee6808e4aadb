//! The forms of `wgmma`.

use cyclewarp_isa::{Opcode, OperandKind};

use super::{Decoded, Decoder};
use crate::minifloat::Minifloat;
use crate::number::Half;
use crate::op::{Asynchronous, Condition, Input, Role, Wgmma};
use crate::registers::Slot;

/// The most registers of C and D.
const MOST_SUMS: usize = 128;

/// `HGMMA.64xNxK.F32[.BF16|.TF32] d, [a,] gdesc[URn], c [, p] [, gsb0]`, and `QGMMA` and `IGMMA` with
/// their types. The first two uniform registers describe A, and the next two B.
pub(super) fn multiply_add(d: &mut Decoder<'_>) -> Decoded {
    let shape = d.instruction.warpgroup_mma().ok_or("its shape is not understood")?;
    d.modifier(|own| own.starts_with("64x").then_some(()));
    let is_integer = d.opcode == Opcode::IGMMA;
    let sums_halves = !is_integer && d.required(&[("F32", false), ("F16", true)])?;
    let saturates = is_integer && d.flag("SAT");
    let (inputs, depth) = inputs(d)?;
    if shape.k != depth && !shape.is_sparse {
        return Err("its shape does not suit its type".into());
    }
    let count = shape.n as usize / if sums_halves { 4 } else { 2 };
    let to: [Slot; MOST_SUMS] = d.results(count)?;
    let a = shape.has_a_in_registers.then(|| d.sources(4, Role::Index)).transpose()?;

    let operand = d.take("", &["negA", "negB", "tnspA", "tnspB"])?;
    let OperandKind::Memory(cyclewarp_isa::Address { descriptor: Some(first), .. }) = operand.kind
    else {
        return d.refuse("is not a descriptor");
    };
    let mut pair =
        |n| Ok::<_, String>([d.read(first, n, Role::Index)?, d.read(first, n + 1, Role::Index)?]);
    let descriptors = [if a.is_some() { [Slot::ZERO; 2] } else { pair(0)? }, pair(2)?];
    let c: [Slot; MOST_SUMS] = d.sources(count, Role::Index)?;
    let always = Condition { predicate: Slot::TRUE, inverted: false };
    let accumulates = if d.next_is_predicate() { d.predicate_as(Role::Choice)? } else { always };
    if shape.commits {
        d.take("", &[])?;
    }
    d.asynchronous(Asynchronous::Wgmma(Wgmma {
        n: shape.n,
        inputs,
        descriptors,
        transposed: ["tnspA", "tnspB"].map(|suffix| operand.has_suffix(suffix)),
        is_negated: operand.has_suffix("negA") != operand.has_suffix("negB"),
        a,
        c: c[..count].into(),
        d: to[..count].into(),
        accumulates,
        sums_halves,
        saturates,
    }))
}

/// The types of A and B, and the depth that they give.
fn inputs(d: &mut Decoder<'_>) -> Decoded<([Input; 2], u32)> {
    let types = match d.opcode {
        Opcode::QGMMA => [
            ("E4M3", Input::Minifloat(Minifloat::E4m3)),
            ("E5M2", Input::Minifloat(Minifloat::E5m2)),
        ],
        Opcode::IGMMA => {
            [("S8", Input::Byte { is_signed: true }), ("U8", Input::Byte { is_signed: false })]
        }
        _ => {
            let types = [("BF16", (Input::Half(Half::Bf16), 16)), ("TF32", (Input::Tf32, 8))];
            let (input, depth) = d.choice(&types).unwrap_or((Input::Half(Half::F16), 16));
            return Ok(([input; 2], depth));
        }
    };
    Ok(([d.required(&types)?, d.required(&types)?], 32))
}

/// `WARPGROUP.ARRIVE`, and `WARPGROUP.DEPBAR.LE gsb0, groups`.
pub(super) fn order(d: &mut Decoder<'_>) -> Decoded {
    if !d.required(&[("ARRIVE", false), ("DEPBAR", true)])? {
        return Ok(());
    }
    d.required(&[("LE", ())])?;
    d.take("", &[]).and(d.literal(63))?;
    d.asynchronous(Asynchronous::AwaitWgmma)
}
