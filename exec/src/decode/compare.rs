//! Comparisons: `ISETP.LT.AND p, q, a, b, r` sets p to (a < b) AND r, and q to NOT (a < b) AND r.

use cyclewarp_isa::Opcode;

use super::half::format;
use super::{Decoded, Decoder};
use crate::number::{Rounding, flush};
use crate::op::Role;
use crate::registers::{Slot, join};

/// The outcomes that make a comparison true. From bit 0: less, equal, greater, unordered.
#[derive(Clone, Copy)]
struct Relation(u32);

impl Relation {
    fn read(d: &mut Decoder<'_>) -> Decoded<Self> {
        const NAMES: [&str; 16] = [
            "F", "LT", "EQ", "LE", "GT", "NE", "GE", "NUM", "NAN", "LTU", "EQU", "LEU", "GTU",
            "NEU", "GEU", "T",
        ];
        let outcomes = d.modifier(|own| NAMES.iter().position(|&name| name == own));
        Ok(Self(outcomes.ok_or("it names no known comparison")? as u32))
    }

    #[inline(always)]
    fn holds<T: PartialOrd>(self, a: T, b: T) -> u32 {
        let [less, equal, greater] = [u32::from(a < b), u32::from(a == b), u32::from(a > b)];
        let unordered = (less | equal | greater) ^ 1;
        less & self.0 | equal & self.0 >> 1 | greater & self.0 >> 2 | unordered & self.0 >> 3
    }
}

/// How a comparison joins the predicate r, as a truth table.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Logic(u32);

impl Logic {
    const AND: Self = Self(0b1000);

    fn read(d: &mut Decoder<'_>) -> Decoded<Self> {
        d.required(&[("AND", Self::AND), ("OR", Self(0b1110)), ("XOR", Self(0b0110))])
    }

    #[inline(always)]
    fn apply(self, a: u32, b: u32) -> u32 {
        self.0 >> ((a << 1 | b) & 3) & 1
    }
}

/// Sets p and q from r and the outcome, which `compare` writes to the row that it is given.
fn set_predicates(
    d: &mut Decoder<'_>,
    [p, q, r]: [Slot; 3],
    compare: impl FnOnce(&mut Decoder<'_>, Slot),
) -> Decoded {
    let logic = Logic::read(d)?;
    if (logic, q, r) == (Logic::AND, Slot::SINK, Slot::TRUE) {
        compare(d, p);
    } else {
        let outcome = d.temporary();
        compare(d, outcome);
        d.lanewise([p, q], [outcome, r], move |[x, r]| [logic.apply(x, r), logic.apply(x ^ 1, r)]);
    }
    Ok(())
}

/// `ISETP[.U32][.EX]`. `.EX` compares high words, and a last predicate decides where they are equal.
pub(super) fn integers(d: &mut Decoder<'_>) -> Decoded {
    let (relation, bias) = (Relation::read(d)?, u32::from(d.flag("U32")) << 31);
    d.ignore("S32");
    let (p, q) = (d.predicate_result()?, d.predicate_result()?);
    let (a, b, r) = (d.integer_as(Role::Choice)?, d.integer_as(Role::Choice)?, d.predicate()?);
    let low = if d.flag("EX") { Some(d.predicate()?) } else { None };
    let holds = move |a: u32, b: u32| relation.holds((a ^ bias) as i32, (b ^ bias) as i32);
    set_predicates(d, [p, q, r], |d, to| match low {
        None => d.lanewise([to], [a, b], move |[a, b]| [holds(a, b)]),
        Some(low) => {
            d.lanewise([to], [a, b, low], move |[a, b, low]| {
                [if a == b { low } else { holds(a, b) }]
            });
        }
    })
}

/// `ISETP.{S64,U64}`
pub(super) fn pairs(d: &mut Decoder<'_>) -> Decoded {
    let (relation, p, q) = (Relation::read(d)?, d.predicate_result()?, d.predicate_result()?);
    let ((from, key), r) = (super::pairs::compared(d, Role::Choice)?, d.predicate()?);
    set_predicates(d, [p, q, r], |d, to| {
        d.lanewise([to], from, move |[a0, a1, b0, b1]| [relation.holds(key(a0, a1), key(b0, b1))]);
    })
}

/// `FSETP`, and `FSET[.BF] d, a, b, r`, whose true is all ones or, with `.BF`, 1.0.
pub(super) fn singles(d: &mut Decoder<'_>) -> Decoded {
    let (relation, flushes) = (Relation::read(d)?, d.flag("FTZ"));
    let value = move |bits| f32::from_bits(flush(bits, flushes));
    let register = if d.opcode == Opcode::FSET { Some(d.result()?) } else { None };
    let (p, q) = match register {
        Some(_) => (d.temporary(), Slot::SINK),
        None => (d.predicate_result()?, d.predicate_result()?),
    };
    let (from, r) = ([d.single()?, d.single()?], d.predicate()?);
    set_predicates(d, [p, q, r], |d, to| {
        d.lanewise([to], from, move |[a, b]| [relation.holds(value(a), value(b))]);
    })?;
    if let Some(register) = register {
        let truth = if d.flag("BF") { 1f32.to_bits() } else { !0 };
        d.lanewise([register], [p], move |[p]| [p.wrapping_neg() & truth]);
    }
    Ok(())
}

/// `DSETP`. With `.MIN` or `.MAX`, p says to choose a, and q that both are NaN.
pub(super) fn doubles(d: &mut Decoder<'_>) -> Decoded {
    let (p, q) = (d.predicate_result()?, d.predicate_result()?);
    let ([a0, a1], [b0, b1], r) = (d.double(2)?, d.double(2)?, d.predicate()?);
    let value = |low, high| f64::from_bits(join(low, high));
    if let Some(is_minimum) = d.choice(&[("MIN", true), ("MAX", false)]) {
        let logic = Logic::read(d)?;
        d.lanewise([p, q], [a0, a1, b0, b1, r], move |[a0, a1, b0, b1, r]| {
            let (a, b) = (value(a0, a1), value(b0, b1));
            let wins = !a.is_nan() && (b.is_nan() || a.total_cmp(&b).is_lt() == is_minimum);
            [logic.apply(wins.into(), r), logic.apply((a.is_nan() && b.is_nan()).into(), r)]
        });
        return Ok(());
    }
    let relation = Relation::read(d)?;
    set_predicates(d, [p, q, r], |d, to| {
        d.lanewise([to], [a0, a1, b0, b1], move |[a0, a1, b0, b1]| {
            [relation.holds(value(a0, a1), value(b0, b1))]
        });
    })
}

/// `HSETP2` sets p for the low half and q for the high one; with `.H_AND`, p is for both.
/// `HSET2[.BF] d, a, b, r` sets each half of d as `FSET` does.
pub(super) fn halves(d: &mut Decoder<'_>) -> Decoded {
    let (relation, logic, format) = (Relation::read(d)?, Logic::read(d)?, format(d));
    let sets_register = d.opcode == Opcode::HSET2;
    let to = match sets_register {
        true => [d.result()?, Slot::SINK],
        false => [d.predicate_result()?, d.predicate_result()?],
    };
    let from = [d.halves(format)?, d.halves(format)?, d.predicate()?];
    let joins_halves = !sets_register && d.flag("H_AND");
    let is_float = sets_register && d.flag("BF");
    let truth = if is_float { format.bits(1.0, Rounding::Nearest) } else { 0xffff };
    d.lanewise(to, from, move |[a, b, r]| {
        let holds = |shift: u32| relation.holds(format.value(a >> shift), format.value(b >> shift));
        let (low, high) = (holds(0), holds(16));
        let (low, high) = if joins_halves { (low & high, low & high ^ 1) } else { (low, high) };
        let (low, high) = (logic.apply(low, r), logic.apply(high, r));
        if sets_register { [(high << 16 | low) * truth, 0] } else { [low, high] }
    });
    Ok(())
}
