//! The few byte-level readers that run on every line.

use cyclewarp_isa::Dim3;

use crate::error::excerpt;

/// The rest of a line, read one blank-separated token at a time.
#[derive(Clone, Copy)]
pub(super) struct Tokens<'a>(pub(super) &'a [u8]);

impl<'a> Iterator for Tokens<'a> {
    type Item = &'a [u8];

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        let rest = self.0.trim_ascii_start();
        let (token, rest) =
            rest.split_at(rest.iter().position(|&byte| byte <= b' ').unwrap_or(rest.len()));
        self.0 = rest;
        (!token.is_empty()).then_some(token)
    }
}

impl Tokens<'_> {
    /// Reads the next token, or says that `what` was expected.
    #[inline]
    pub(super) fn expect<T>(
        &mut self,
        what: &str,
        read: impl Fn(&[u8]) -> Option<T>,
    ) -> Result<T, String> {
        let token = self.next();
        token.and_then(read).ok_or_else(|| unexpected(what, token))
    }
}

#[cold]
pub(super) fn unexpected(what: &str, found: Option<&[u8]>) -> String {
    match found.filter(|token| !token.is_empty()) {
        Some(token) => format!("expected {what}, found `{}`", excerpt(token)),
        None => format!("expected {what}, found the end of the line"),
    }
}

/// Hex digits of either case, with or without `0x`.
#[inline]
pub(super) fn hex(token: &[u8]) -> Option<u64> {
    let (value, rest) = leading_hex(without_0x(token))?;
    rest.is_empty().then_some(value)
}

#[inline]
pub(super) fn without_0x(token: &[u8]) -> &[u8] {
    match token {
        [b'0', b'x' | b'X', digits @ ..] => digits,
        digits => digits,
    }
}

/// The value of the 1 to 16 hex digits that `text` starts with, and what follows them.
#[inline]
pub(super) fn leading_hex(text: &[u8]) -> Option<(u64, &[u8])> {
    /// The value of each byte as a digit. Addresses mix digits and letters, so a branch would
    /// be mispredicted.
    static DIGITS: [Option<u8>; 256] = {
        let (mut digits, mut byte) = ([None; 256], 0);
        while byte < digits.len() {
            if let Some(digit) = (byte as u8 as char).to_digit(16) {
                digits[byte] = Some(digit as u8);
            }
            byte += 1;
        }
        digits
    };
    let digits = text.iter().map_while(|&byte| DIGITS[usize::from(byte)]);
    let (value, count) =
        digits.fold((0, 0), |(value, count), digit| (value << 4 | u64::from(digit), count + 1));
    (1..=16).contains(&count).then(|| (value, &text[count..]))
}

/// A signed decimal. Values above `i64::MAX`, which the tracer can print, wrap.
#[inline]
pub(super) fn decimal(token: &[u8]) -> Option<i64> {
    let digits = token.strip_prefix(b"-").unwrap_or(token);
    let value = digits.iter().try_fold(0_u64, |value, &byte| {
        value.checked_mul(10)?.checked_add(char::from(byte).to_digit(10)?.into())
    })? as i64;
    (!digits.is_empty()).then_some(if digits.len() < token.len() {
        value.wrapping_neg()
    } else {
        value
    })
}

pub(super) fn count(token: &[u8]) -> Option<u32> {
    decimal(token)?.try_into().ok()
}

/// `1,2,3` or `(1,2,3)`.
pub(super) fn dim3(text: &[u8]) -> Option<Dim3> {
    let text = text.strip_prefix(b"(").and_then(|text| text.strip_suffix(b")")).unwrap_or(text);
    let mut parts = text.split(|&byte| byte == b',').map(|part| count(part.trim_ascii()));
    let dim = Dim3::new(parts.next()??, parts.next()??, parts.next()??);
    parts.next().is_none().then_some(dim)
}

/// Splits `key = value`.
pub(super) fn key_value(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let equals = memchr::memchr(b'=', line)?;
    Some((line[..equals].trim_ascii(), line[equals + 1..].trim_ascii()))
}
