//! Atomics and reductions.

use cyclewarp_isa::Opcode;

use super::{Decoded, Decoder};
use crate::number::{Half, Rounding, flush, single_bits};
use crate::op::{Atomic, Role, Transfer};
use crate::registers::{Slot, join, split};

type Update = fn(u64, u64, u64) -> u64;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Type {
    Unsigned,
    S32,
    S64,
    F32,
    F64,
    F16,
    Bf16,
}

/// `ATOMG.E.operation[.type] p, d, [address], a [, b]`; `RED` has no results. `.CAS` compares with
/// a and stores b. `ATOMS.CAST.SPIN` does too, and gives 1, or on Blackwell a predicate, if it stored.
/// `ATOMS.POPC.INC` adds 1.
/// `ATOMS.ARRIVE` and `ARRIVES.LDGSTSBAR` arrive at an mbarrier of Ampere, which ordinary loads poll.
pub(super) fn atomic(d: &mut Decoder<'_>) -> Decoded {
    let (space, is_wide) = d.space()?;
    let (bytes, kind) = d
        .choice(&[
            ("32", (4, Type::Unsigned)),
            ("S32", (4, Type::S32)),
            ("64", (8, Type::Unsigned)),
            ("S64", (8, Type::S64)),
            ("128", (16, Type::Unsigned)),
            ("F32", (4, Type::F32)),
            ("F32x2", (8, Type::F32)),
            ("F32x4", (16, Type::F32)),
            ("F64", (8, Type::F64)),
            ("F16x2", (4, Type::F16)),
            ("F16x4", (8, Type::F16)),
            ("F16x8", (16, Type::F16)),
            ("BF16x2", (4, Type::Bf16)),
            ("BF16x4", (8, Type::Bf16)),
            ("BF16x8", (16, Type::Bf16)),
        ])
        .unwrap_or((4, Type::Unsigned));
    let words = usize::from(bytes / 4);
    let (counts, reports_success) = (d.flag("POPC") && d.flag("INC"), d.flag("CAST"));
    let compares = reports_success || d.flag("CAS");
    if reports_success {
        d.ignore("SPIN");
    }
    let arrives = d.flag("ARRIVE") || d.opcode == Opcode::ARRIVES && d.flag("LDGSTSBAR");
    let update: Update = match (counts, compares) {
        _ if arrives => |old, _, _| arrive(old),
        (true, _) => |old, _, _| old + 1,
        (_, true) => |old, expected, new| if old == expected { new } else { old },
        _ => update(d, kind)?,
    };
    let (done, result) = match d.opcode {
        Opcode::RED | Opcode::REDG | Opcode::ARRIVES => (Slot::SINK, [Slot::SINK; 4]),
        _ if reports_success && d.opcode == Opcode::ATOMS && d.next_is_predicate() => {
            (Slot::SINK, [d.predicate_result()?, Slot::SINK, Slot::SINK, Slot::SINK])
        }
        _ => (d.predicate_result()?, d.results(words)?),
    };
    let pointer = d.pointer(is_wide)?;
    let operand = if counts || arrives { [Slot::ZERO; 4] } else { d.sources(words, Role::Data)? };
    let second = if compares { d.sources(words, Role::Data)? } else { [Slot::ZERO; 4] };
    let atomic = Atomic { update, second, result, compares, reports_success, done };
    d.access((space, pointer, bytes), Transfer::Atomic(atomic), operand)
}

fn update(d: &mut Decoder<'_>, kind: Type) -> Decoded<Update> {
    let add: Update = match kind {
        Type::F32 => {
            d.required(&[("FTZ", ())])?;
            |old, a, _| {
                let value = |bits| f32::from_bits(flush(bits as u32, true));
                let sum =
                    |shift: u32| flush(single_bits(value(old >> shift) + value(a >> shift)), true);
                join(sum(0), sum(32))
            }
        }
        Type::F64 => |old, a, _| (f64::from_bits(old) + f64::from_bits(a)).to_bits(),
        Type::F16 => |old, a, _| halves(Half::F16, old, a, sum),
        Type::Bf16 => |old, a, _| halves(Half::Bf16, old, a, sum),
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
        Type::F16 => (
            |old, a, _| halves(Half::F16, old, a, f64::min),
            |old, a, _| halves(Half::F16, old, a, f64::max),
        ),
        Type::Bf16 => (
            |old, a, _| halves(Half::Bf16, old, a, f64::min),
            |old, a, _| halves(Half::Bf16, old, a, f64::max),
        ),
        _ => {
            d.ignore("RN");
            return d.required(&[("ADD", add)]);
        }
    };
    d.ignore("RN");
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

fn sum(a: f64, b: f64) -> f64 {
    Rounding::Nearest.sum(a, b)
}

/// Combines four 16-bit floats.
fn halves(format: Half, old: u64, a: u64, combine: fn(f64, f64) -> f64) -> u64 {
    let half = |shift: u32| {
        let [old, a] = [old, a].map(|all| f64::from(format.value((all >> shift) as u32)));
        u64::from(format.bits(combine(old, a), Rounding::Nearest)) << shift
    };
    [0, 16, 32, 48].into_iter().map(half).sum()
}

/// Ampere's mbarrier counts its arrivals up in the high word, until they carry into the phase bit.
/// It then starts again from the low word, which has the expected count, negated, in 30 bits.
fn arrive(barrier: u64) -> u64 {
    const PENDING: u32 = i32::MAX as u32;
    let [expected, state] = split(barrier);
    let state = state.wrapping_add(1);
    let restart = ((expected << 2) as i32 >> 2) as u32 & PENDING;
    join(expected, if state & PENDING == 0 { state | restart } else { state })
}
