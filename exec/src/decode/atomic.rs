//! Atomics and reductions.

use cyclewarp_isa::Opcode;

use super::{Decoded, Decoder};
use crate::number::{Half, Rounding, flush, single_bits};
use crate::op::{Atomic, Role, Transfer};
use crate::registers::Slot;

type Update = fn(u64, u64, u64) -> u64;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Type {
    Unsigned,
    S32,
    S64,
    F32,
    F64,
    F16x2,
    Bf16x2,
}

/// `ATOMG.E.operation[.type] p, d, [address], a [, b]`; `RED` has no results. `.CAS` compares with
/// a and stores b. `ATOMS.CAST.SPIN` does too, and gives 1 if it stored. `ATOMS.POPC.INC` adds 1.
pub(super) fn atomic(d: &mut Decoder<'_>) -> Decoded {
    let (space, is_wide) = d.space()?;
    let (bytes, kind) = d
        .choice(&[
            ("32", (4, Type::Unsigned)),
            ("S32", (4, Type::S32)),
            ("64", (8, Type::Unsigned)),
            ("S64", (8, Type::S64)),
            ("F32", (4, Type::F32)),
            ("F64", (8, Type::F64)),
            ("F16x2", (4, Type::F16x2)),
            ("BF16x2", (4, Type::Bf16x2)),
        ])
        .unwrap_or((4, Type::Unsigned));
    let words = usize::from(bytes / 4);
    let (counts, reports_success) = (d.flag("POPC") && d.flag("INC"), d.flag("CAST"));
    let compares = reports_success || d.flag("CAS");
    if reports_success {
        d.ignore("SPIN");
    }
    let update: Update = match (counts, compares) {
        (true, _) => |old, _, _| old + 1,
        (_, true) => |old, expected, new| if old == expected { new } else { old },
        _ => update(d, kind)?,
    };
    let (done, result) = match d.opcode {
        Opcode::RED | Opcode::REDG => (Slot::SINK, [Slot::SINK; 2]),
        _ => (d.predicate_result()?, d.results(words)?),
    };
    let pointer = d.pointer(is_wide)?;
    let operand = if counts { [Slot::ZERO; 4] } else { d.sources(words, Role::Data)? };
    let second = if compares { d.sources(words, Role::Data)? } else { [Slot::ZERO; 2] };
    let atomic = Atomic { update, second, result, reports_success, done };
    d.access((space, pointer, bytes), Transfer::Atomic(atomic), operand)
}

fn update(d: &mut Decoder<'_>, kind: Type) -> Decoded<Update> {
    let add: Update = match kind {
        Type::F32 => {
            d.required(&[("FTZ", ())])?;
            |old, a, _| {
                let value = |bits| f32::from_bits(flush(bits as u32, true));
                flush(single_bits(value(old) + value(a)), true).into()
            }
        }
        Type::F64 => |old, a, _| (f64::from_bits(old) + f64::from_bits(a)).to_bits(),
        Type::F16x2 => |old, a, _| add_halves(Half::F16, old, a),
        Type::Bf16x2 => |old, a, _| add_halves(Half::Bf16, old, a),
        _ => |old, a, _| old.wrapping_add(a),
    };
    let (least, most): (Update, Update) = match kind {
        Type::Unsigned => (|old, a, _| old.min(a), |old, a, _| old.max(a)),
        Type::S32 => (
            |old, a, _| (old as i32).min(a as i32) as u64,
            |old, a, _| (old as i32).max(a as i32) as u64,
        ),
        Type::S64 => (
            |old, a, _| (old as i64).min(a as i64) as u64,
            |old, a, _| (old as i64).max(a as i64) as u64,
        ),
        _ => {
            d.ignore("RN");
            return d.required(&[("ADD", add)]);
        }
    };
    d.required(&[
        ("ADD", add),
        ("MIN", least),
        ("MAX", most),
        ("INC", |old, limit, _| if old >= limit { 0 } else { old + 1 }),
        ("DEC", |old, limit, _| if old == 0 || old > limit { limit } else { old - 1 }),
        ("AND", |old, a, _| old & a),
        ("OR", |old, a, _| old | a),
        ("XOR", |old, a, _| old ^ a),
        ("EXCH", |_, a, _| a),
    ])
}

fn add_halves(format: Half, old: u64, a: u64) -> u64 {
    let half = |shift: u32| {
        let [old, a] = [old, a].map(|pair| f64::from(format.value(pair as u32 >> shift)));
        format.bits(Rounding::Nearest.sum(old, a), Rounding::Nearest) << shift
    };
    (half(0) | half(16)).into()
}
