//! Integer instructions that can take a word as two halves or four bytes.

use cyclewarp_isa::Opcode;

use super::{Decoded, Decoder};
use crate::op::Role;
use crate::registers::Slot;

/// The bits of an element, and whether it has a sign.
fn elements(d: &mut Decoder<'_>) -> (u32, bool) {
    let types = [
        ("S32", (32, true)),
        ("U32", (32, false)),
        ("16x2", (16, false)),
        ("S16x2", (16, true)),
        ("U16x2", (16, false)),
        ("S8x4", (8, true)),
        ("U8x4", (8, false)),
    ];
    d.choice(&types).unwrap_or((32, true))
}

/// Applies `rule` to each element, which is moved to the top of its word. There it compares and
/// wraps as a word does.
#[inline(always)]
fn per_element<const N: usize>(bits: u32, from: [u32; N], rule: impl Fn([u32; N]) -> u32) -> u32 {
    let top = !0 << (32 - bits);
    let own = |shift: u32| (rule(from.map(|word| word << shift & top)) & top) >> shift;
    (0..32 / bits).fold(0, |word, n| word | own(n * bits))
}

/// `VIADD[.type] d, a, b`
pub(super) fn add(d: &mut Decoder<'_>) -> Decoded {
    let (to, (bits, _)) = (d.result()?, elements(d));
    if bits == 32 {
        let from = d.integers()?;
        d.lanewise([to], from, |[a, b]| [a.wrapping_add(b)]);
    } else {
        let ((a, sa), (b, sb)) = (d.term(Role::Data)?, d.term(Role::Data)?);
        let ones = u32::MAX / (u32::MAX >> (32 - bits)) * (sa.one + sb.one);
        d.lanewise([to], [a, b], move |[a, b]| {
            let sum = |[a, b, one]: [u32; 3]| a.wrapping_add(b).wrapping_add(one);
            [per_element(bits, [a ^ sa.flip, b ^ sb.flip, ones], sum)]
        });
    }
    Ok(())
}

/// `IMNMX` and `VIMNMX d, [p, q,] a, b, is_minimum`; `VIMNMX3` and `VIADDMNMX d, a, b, c, is_minimum`.
/// p and q say that a won in the low and in the high half.
pub(super) fn extreme(d: &mut Decoder<'_>) -> Decoded {
    let ((bits, is_signed), is_rectified, opcode) = (elements(d), d.flag("RELU"), d.opcode);
    let to = [d.result()?, d.predicate_result()?, d.predicate_result()?];
    let count = if matches!(opcode, Opcode::IMNMX | Opcode::VIMNMX) { 2 } else { 3 };
    let mut from = [Slot::ZERO; 4];
    for slot in &mut from[..count] {
        [*slot] = if bits == 32 { d.integers()? } else { d.sources(1, Role::Data)? };
    }
    from[3] = d.predicate()?;
    if bits != 16 && to[2] != Slot::SINK || bits == 8 && to[1] != Slot::SINK {
        return Err("it sets more predicates than its type has".into());
    }

    let bias = u32::from(is_signed) << 31;
    let wins = move |a: u32, b: u32, p: u32| a == b || (a ^ bias < b ^ bias) == (p != 0);
    let of_top = move |[a, b, c]: [u32; 3], p: u32| {
        let best = |a, b| if wins(a, b, p) { a } else { b };
        let value = match opcode {
            Opcode::VIMNMX3 => best(best(a, b), c),
            Opcode::VIADDMNMX => best(a.wrapping_add(b), c),
            _ => best(a, b),
        };
        if is_rectified && value & bias != 0 { 0 } else { value }
    };
    if bits == 32 {
        d.lanewise([to[0], to[1]], from, move |[a, b, c, p]| {
            [of_top([a, b, c], p), wins(a, b, p).into()]
        });
    } else {
        d.lanewise(to, from, move |[a, b, c, p]| {
            let (low_won, high_won) =
                (wins(a << 16, b << 16, p), wins(a & !0xffff, b & !0xffff, p));
            [per_element(bits, [a, b, c], |tops| of_top(tops, p)), low_won.into(), high_won.into()]
        });
    }
    Ok(())
}

/// Element `n` of a word of `bits`-bit elements.
#[inline(always)]
pub(super) fn element(word: u32, bits: u32, n: u32, is_signed: bool) -> i32 {
    let top = word << (32 - bits * (n + 1));
    if is_signed { top as i32 >> (32 - bits) } else { (top >> (32 - bits)) as i32 }
}

/// `IDP.4A.S8.U8 d, a, b, c`, and `IDP.2A.LO.S16.S8`, which takes two bytes of b.
pub(super) fn dot_product(d: &mut Decoder<'_>) -> Decoded {
    let count: u32 = d.required(&[("4A", 4), ("2A", 2)])?;
    let first = if count == 2 { d.required(&[("LO", 0), ("HI", 2)])? } else { 0 };
    let (bytes, halves) = ([("S8", true), ("U8", false)], [("S16", true), ("U16", false)]);
    let a_is_signed = d.required(if count == 4 { &bytes } else { &halves })?;
    let b_is_signed = d.required(&bytes)?;
    let (to, from) = (d.result()?, d.integers()?);
    d.lanewise([to], from, move |[a, b, c]| {
        let product =
            |n| element(a, 32 / count, n, a_is_signed) * element(b, 8, first + n, b_is_signed);
        [c.wrapping_add_signed((0..count).map(product).sum())]
    });
    Ok(())
}

/// `VABSDIFF d, a, b, c` adds |a - b| to c. `VABSDIFF4` gives it per byte, or with `.ACC` adds
/// all four to c.
pub(super) fn difference(d: &mut Decoder<'_>) -> Decoded {
    let (to, from) = (d.result()?, d.integers()?);
    if d.opcode == Opcode::VABSDIFF {
        let bias = u32::from(!d.flag("U32")) << 31;
        d.lanewise([to], from, move |[a, b, c]| [(a ^ bias).abs_diff(b ^ bias).wrapping_add(c)]);
        return Ok(());
    }
    let (is_signed, accumulates) = (!d.flag("U8"), d.flag("ACC"));
    if !accumulates && from[2] != Slot::ZERO {
        return d.refuse("must be RZ without `.ACC`");
    }
    d.lanewise([to], from, move |[a, b, c]| {
        let byte = |n| element(a, 8, n, is_signed).abs_diff(element(b, 8, n, is_signed));
        let placed = |n| if accumulates { byte(n) } else { byte(n) << (8 * n) };
        [c.wrapping_add((0..4).map(placed).sum())]
    });
    Ok(())
}
