//! Numbers and strings as bytes. This is the only module that knows bincode.
//!
//! Only primitives and tuples of them pass through here, so the bytes of a `.cwt` file do not
//! depend on how any of our types is laid out.

use bincode::config::standard;
use bincode::{Decode, Encode};

/// What is wrong with some stored bytes.
#[derive(Debug)]
pub(crate) struct Damage(pub(crate) &'static str);

impl std::fmt::Display for Damage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.0)
    }
}

/// Fails with `what` unless `holds`.
#[inline]
pub(crate) fn check(holds: bool, what: &'static str) -> Result<(), Damage> {
    if holds { Ok(()) } else { Err(Damage(what)) }
}

/// Appends a value. Slices and strings start with their length.
#[inline]
pub(crate) fn put(value: impl Encode, bytes: &mut Vec<u8>) {
    bincode::encode_into_std_write(value, bytes, standard()).expect("writing to memory succeeds");
}

/// Up to this, bincode writes an unsigned number as one byte. Most numbers of a chunk are such.
const LARGEST_IN_ONE_BYTE: u8 = 250;

/// The same as [`put`], and faster for a small number.
#[inline]
pub(super) fn put_small<T: Encode + Copy + TryInto<u8>>(value: T, bytes: &mut Vec<u8>) {
    match value.try_into() {
        Ok(byte @ ..=LARGEST_IN_ONE_BYTE) => bytes.push(byte),
        _ => put(value, bytes),
    }
}

/// Reads what [`put`] wrote. It allocates nothing on the word of a stored length.
pub(crate) struct Wire<'a>(pub(crate) &'a [u8]);

impl<'a> Wire<'a> {
    /// `Copy` keeps out the types that allocate.
    #[inline]
    pub(crate) fn take<T: Decode<()> + Copy>(&mut self) -> Result<T, Damage> {
        let (value, length) = bincode::decode_from_slice(self.0, standard())
            .map_err(|_| Damage("a number cannot be read"))?;
        self.0 = &self.0[length..];
        Ok(value)
    }

    /// The same as [`take`](Self::take) for an unsigned number, and faster for a small one.
    #[inline]
    pub(super) fn small<T: Decode<()> + Copy + From<u8>>(&mut self) -> Result<T, Damage> {
        match *self.0 {
            [byte @ ..=LARGEST_IN_ONE_BYTE, ref rest @ ..] => {
                self.0 = rest;
                Ok(byte.into())
            }
            _ => self.take(),
        }
    }

    pub(crate) fn bytes(&mut self) -> Result<&'a [u8], Damage> {
        let length = self.take()?;
        let (bytes, rest) = self.0.split_at_checked(length).ok_or(Damage("a record ends early"))?;
        self.0 = rest;
        Ok(bytes)
    }

    pub(crate) fn text(&mut self) -> Result<&'a str, Damage> {
        str::from_utf8(self.bytes()?).map_err(|_| Damage("a name is not UTF-8"))
    }

    /// A length, then that many items.
    pub(crate) fn list<T, L: FromIterator<T>>(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Result<T, Damage>,
    ) -> Result<L, Damage> {
        (0..self.take::<usize>()?).map(|_| item(self)).collect()
    }
}
