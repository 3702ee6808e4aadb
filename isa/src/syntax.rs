//! The grammar of one SASS instruction, as `cuobjdump` and `nvdisasm` print it.

use nom::branch::alt;
use nom::bytes::complete::{is_not, tag, take_while1};
use nom::character::complete::{char, digit1, hex_digit1, one_of, space0, space1};
use nom::combinator::{map_opt, map_res, not, opt, recognize, value, verify};
use nom::multi::{many0, separated_list0, separated_list1};
use nom::number::complete::recognize_float;
use nom::sequence::{delimited, preceded, terminated};
use nom::{IResult, Parser};

use crate::{Address, CounterId, Instruction, Operand, OperandKind, Pc, Register};

impl Instruction {
    /// Parses text such as `@!P0 FFMA R1, R2.reuse, c[0x0][0x160], -R4`, without its semicolon.
    pub fn parse(pc: Pc, text: &str) -> Result<Self, String> {
        let text = text.trim();
        let guard = opt(delimited(char('@'), operand, space1));
        let (rest, (guard, form)) = (guard, dotted_word)
            .parse(text)
            .map_err(|_| format!("expected an instruction, found `{text}`"))?;
        let mut instruction =
            Self::new(pc, form, text).ok_or_else(|| format!("unknown opcode `{form}`"))?;

        // `RET` and `BRX` put a blank between their operands, not a comma.
        let separator = alt((recognize((space0, char(','), space0)), space1));
        let (rest, operands) = separated_list0(separator, operand)
            .parse(rest.trim_start())
            .map_err(|_| format!("cannot read the operands of `{text}`"))?;
        if !rest.is_empty() {
            return Err(format!(
                "expected an operand at `{}`",
                rest.trim_start_matches([',', ' '])
            ));
        }
        instruction.guard = guard;
        instruction.operands = operands;
        let marked = instruction.sources().filter(|(operand, _)| operand.has_suffix("reuse"));
        let slots = marked.filter_map(|(_, slot)| slot.filter(|&slot| slot < 4));
        instruction.control.reuse = slots.fold(0, |bits, slot| bits | 1 << slot);
        Ok(instruction)
    }
}

fn word(input: &str) -> IResult<&str, &str> {
    take_while1(|c: char| c.is_ascii_alphanumeric() || c == '_').parse(input)
}

fn dotted_word(input: &str) -> IResult<&str, &str> {
    take_while1(|c: char| c.is_ascii_alphanumeric() || "_.$".contains(c)).parse(input)
}

fn suffixes(input: &str) -> IResult<&str, Vec<&str>> {
    many0(preceded(char('.'), word)).parse(input)
}

fn register(input: &str) -> IResult<&str, Register> {
    map_opt(word, Register::parse).parse(input)
}

fn integer(input: &str) -> IResult<&str, i64> {
    let hex = map_res(preceded(tag("0x"), hex_digit1), |digits| u64::from_str_radix(digits, 16));
    let decimal = map_res(digit1, str::parse::<u64>);
    (opt(char('-')), alt((hex, decimal)))
        .map(|(minus, n)| if minus.is_some() { (n as i64).wrapping_neg() } else { n as i64 })
        .parse(input)
}

/// Integers are printed in hex, so a decimal number is a float, even `1`.
fn immediate(input: &str) -> IResult<&str, OperandKind> {
    let hex = preceded(nom::combinator::peek((opt(char('-')), tag("0x"))), integer);
    let special =
        alt((value(f64::INFINITY, tag("INF")), value(f64::NAN, alt((tag("QNAN"), tag("SNAN"))))));
    let special = (one_of("+-"), special).map(|(sign, x)| if sign == '-' { -x } else { x });
    let float = map_res(recognize_float, str::parse);
    let number =
        alt((hex.map(OperandKind::Integer), alt((special, float)).map(OperandKind::Float)));
    terminated(number, not(word)).parse(input)
}

fn bracketed(input: &str) -> IResult<&str, Address> {
    let register_term =
        (register, suffixes).map(|(register, suffixes)| (Some(register), suffixes, 0));
    let term = alt((register_term, integer.map(|offset| (None, Vec::new(), offset))));
    let terms = separated_list1(delimited(space0, char('+'), space0), term);
    let (rest, terms) = delimited(char('['), terms, char(']')).parse(input)?;
    let mut address = Address::default();
    for (register, suffixes, offset) in terms {
        address.offset = address.offset.wrapping_add(offset);
        if let Some(register) = register {
            address.add(register);
        }
        for suffix in suffixes {
            match suffix {
                "64" => address.wide = Some(true),
                "U32" => address.wide = Some(false),
                "X4" => address.shift = 2,
                "X8" => address.shift = 3,
                "X16" => address.shift = 4,
                _ => return nom::combinator::fail().parse(input),
            }
        }
    }
    Ok((rest, address))
}

fn constant(input: &str) -> IResult<&str, OperandKind> {
    let bank = delimited(tag("c["), map_res(integer, u8::try_from), (char(']'), space0));
    (bank, bracketed).map(|(bank, address)| OperandKind::Constant { bank, address }).parse(input)
}

fn memory(input: &str) -> IResult<&str, OperandKind> {
    let descriptor = || delimited(alt((tag("desc["), tag("gdesc["))), register, char(']'));
    let described = |(descriptor, address): (Register, Option<Address>)| Address {
        descriptor: Some(descriptor),
        ..address.unwrap_or_default()
    };
    // `tcgen05` names tensor memory and its instruction descriptor so.
    let plain = preceded(opt(alt((tag("tmem"), tag("idesc")))), bracketed);
    alt(((descriptor(), opt(bracketed)).map(described), plain))
        .map(OperandKind::Memory)
        .parse(input)
}

fn counters(input: &str) -> IResult<&str, OperandKind> {
    let list = separated_list0((char(','), space0), map_opt(word, CounterId::parse));
    delimited(char('{'), list, char('}'))
        .map(|list| OperandKind::Counters(list.into_iter().collect()))
        .parse(input)
}

/// Special registers, barriers, labels, and `nvdisasm`'s `` `(label) `` and `32@lo(symbol)`.
fn name(input: &str) -> IResult<&str, OperandKind> {
    // `R256` is a mistake, not a label.
    let looks_like_register = |name: &str| {
        let number = name.trim_start_matches('U').strip_prefix(['R', 'P']);
        number.is_some_and(|number| number.starts_with(|c: char| c.is_ascii_digit()))
    };
    alt((
        delimited(tag("`("), is_not(")"), char(')')),
        recognize((tag("32@"), is_not(","))),
        verify(dotted_word, move |name: &str| !looks_like_register(name)),
    ))
    .map(|name: &str| OperandKind::Name(name.into()))
    .parse(input)
}

fn operand(input: &str) -> IResult<&str, Operand> {
    if let Ok((rest, kind)) = terminated(immediate, not(char('@'))).parse(input) {
        return Ok((rest, kind.into()));
    }
    let (rest, (prefix, bar)) = (opt(one_of("-~!")), opt(char('|'))).parse(input)?;
    let mut kind = alt((constant, memory, counters, register.map(OperandKind::Register), name));
    let (rest, kind) = kind.parse(rest)?;
    let (rest, inner) = suffixes(rest)?;
    let (rest, outer) =
        if bar.is_some() { preceded(char('|'), suffixes).parse(rest)? } else { (rest, Vec::new()) };
    let operand = Operand {
        kind,
        negated: prefix == Some('-'),
        inverted: matches!(prefix, Some('~' | '!')),
        absolute: bar.is_some(),
        suffixes: inner.into_iter().chain(outer).map(Box::from).collect(),
    };
    Ok((rest, operand))
}
