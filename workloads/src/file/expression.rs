//! Arithmetic in strings, such as `"(n + 255) / 256"`. As in C, dividing integers rounds to zero.

use indexmap::IndexMap;
use nom::branch::alt;
use nom::bytes::complete::{tag_no_case, take_while, take_while1};
use nom::character::complete::{char, multispace0, one_of};
use nom::combinator::{all_consuming, recognize};
use nom::multi::many0;
use nom::number::complete::recognize_float;
use nom::sequence::{delimited, preceded};
use nom::{IResult, Parser};

use crate::error::unknown;
use crate::number::Number;

/// It bounds the depth of recursion.
const LONGEST: usize = 256;

/// Named numbers.
#[derive(Clone, Debug, Default)]
pub(crate) struct Variables(pub(crate) IndexMap<String, Number>);

/// The syntax can be right and the value still missing.
type Parsed<'a> = IResult<&'a str, Result<Number, String>>;

impl Variables {
    /// A variable that a built-in input is known to have.
    pub(crate) fn size(&self, name: &str) -> usize {
        self.0[name].float() as usize
    }

    /// The number that a TOML number, boolean or expression stands for.
    pub(crate) fn number(&self, value: &toml::Value) -> Result<Number, String> {
        match value {
            &toml::Value::Integer(value) => Ok(Number::Int(value.into())),
            &toml::Value::Float(value) => Ok(Number::Float(value)),
            &toml::Value::Boolean(value) => Ok(Number::Int(value.into())),
            toml::Value::String(text) => self.evaluate(text),
            other => Err(format!("expected a number or an expression in quotes, found {other}")),
        }
    }

    /// Like [`number`](Self::number), for a whole number in `range`.
    pub(crate) fn count(
        &self,
        value: &toml::Value,
        range: std::ops::RangeInclusive<u64>,
    ) -> Result<u64, String> {
        let number = self.number(value)?;
        let count = number.whole().and_then(|whole| u64::try_from(whole).ok());
        count.filter(|count| range.contains(count)).ok_or_else(|| {
            format!(
                "expected a whole number from {} to {}, found {number}",
                range.start(),
                range.end()
            )
        })
    }

    pub(crate) fn evaluate(&self, text: &str) -> Result<Number, String> {
        if text.len() > LONGEST {
            return Err(format!("an expression has {LONGEST} characters at most; use variables"));
        }
        let (_, value) = all_consuming(|text| self.sum(text)).parse(text).map_err(|_| {
            format!("cannot read {text:?}; an expression has numbers, variables, + - * / % and parentheses")
        })?;
        value
    }

    fn sum<'a>(&self, text: &'a str) -> Parsed<'a> {
        chain(text, "+-", |text| chain(text, "*/%", |text| self.factor(text)))
    }

    fn factor<'a>(&self, text: &'a str) -> Parsed<'a> {
        let negated = preceded(char('-'), |text| self.factor(text))
            .map(|value| apply('-', Number::Int(0), value?));
        let variable = take_while1(is_in_name).map(|name: &str| {
            self.0.get(name).copied().ok_or_else(|| unknown("variable", name, self.0.keys()))
        });
        let grouped = delimited(char('('), |text| self.sum(text), char(')'));
        delimited(multispace0, alt((negated, grouped, literal, variable)), multispace0).parse(text)
    }
}

pub(crate) fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Operands with operators of one precedence between them.
fn chain<'a>(
    text: &'a str,
    operators: &str,
    operand: impl Fn(&'a str) -> Parsed<'a>,
) -> Parsed<'a> {
    let (rest, (first, others)) = (&operand, many0((one_of(operators), &operand))).parse(text)?;
    Ok((rest, others.into_iter().fold(first, |left, (sign, right)| apply(sign, left?, right?))))
}

fn literal(text: &str) -> Parsed<'_> {
    let digits = |radix| take_while(move |c: char| c.is_digit(radix) || c == '_');
    let integer = |text: &str, radix| i128::from_str_radix(&text.replace('_', ""), radix).ok();
    let hex =
        preceded(tag_no_case("0x"), digits(16)).map_opt(|text| integer(text, 16).map(Number::Int));
    let decimal = recognize((recognize_float, digits(10))).map_opt(|text: &str| {
        integer(text, 10).map(Number::Int).or_else(|| text.parse().ok().map(Number::Float))
    });
    alt((hex, decimal)).map(Ok).parse(text)
}

fn apply(operator: char, left: Number, right: Number) -> Result<Number, String> {
    if let (Number::Int(a), Number::Int(b)) = (left, right) {
        let exact = match operator {
            '+' => a.checked_add(b),
            '-' => a.checked_sub(b),
            '*' => a.checked_mul(b),
            '/' => a.checked_div(b),
            _ => a.checked_rem(b),
        };
        return exact.map(Number::Int).ok_or_else(|| format!("{a} {operator} {b} has no value"));
    }
    let (a, b) = (left.float(), right.float());
    Ok(Number::Float(match operator {
        '+' => a + b,
        '-' => a - b,
        '*' => a * b,
        '/' => a / b,
        _ => a % b,
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn evaluate(text: &str) -> Result<Number, String> {
        Variables([("n".into(), Number::Int(1000))].into()).evaluate(text)
    }

    #[test]
    fn precedence_and_division_are_those_of_c() {
        assert_eq!(evaluate("(n + 255) / 256"), Ok(Number::Int(4)));
        assert_eq!(evaluate(" 1_000 - 2 - -3 * 0x10 % 5 "), Ok(Number::Int(1001)));
        assert_eq!(evaluate("1.0 / n + 2e0"), Ok(Number::Float(2.001)));
    }

    #[test]
    fn mistakes_are_named() {
        assert!(evaluate("m + 1").unwrap_err().contains("no variable `m`; choose from `n`"));
        assert!(evaluate("n / 0").unwrap_err().contains("1000 / 0"));
        for wrong in ["", "n +", "2n", "1,000", "(n", &"(".repeat(100_000)] {
            assert!(evaluate(wrong).is_err(), "{wrong}");
        }
    }
}
