//! One call of the program, and the way into its memory while it waits. `shim/shim.c` is the other end.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;

use cyclewarp_exec::{PrintArgument, Printed};

const ARGUMENTS: usize = 12;
const NAME_BYTES: usize = 96;
const LONGEST_TEXT: u64 = 1 << 20;

#[derive(Clone, Copy)]
enum Order {
    Return,
    Read,
    Write,
    Call,
    Symbol,
    PrintInteger,
    PrintDouble,
    PrintText,
}

pub(crate) struct Link {
    stream: UnixStream,
    pub(crate) name: String,
    pub(crate) process: u64,
    pub(crate) thread: u64,
    /// 12 or 13: the CUDA version whose library was called.
    pub(crate) major: u64,
    /// As they were in registers and on the stack. One of 32 bits has anything in its upper half.
    pub(crate) arguments: [u64; ARGUMENTS],
}

impl Link {
    pub(crate) fn accept(mut stream: UnixStream) -> io::Result<Self> {
        let mut call = [0; 8 * (3 + ARGUMENTS) + NAME_BYTES];
        stream.read_exact(&mut call)?;
        let word = |n: usize| u64::from_ne_bytes(call.as_chunks().0[n]);
        let name =
            String::from_utf8_lossy(&call[call.len() - NAME_BYTES..]).trim_end_matches('\0').into();
        let arguments = std::array::from_fn(|n| word(3 + n));
        Ok(Self { stream, name, process: word(0), thread: word(1), major: word(2), arguments })
    }

    pub(crate) fn give_back(mut self, value: u64) -> io::Result<()> {
        self.order(Order::Return, &[value], &[])
    }

    /// The caller bounds `bytes`.
    pub(crate) fn read(&mut self, address: u64, bytes: u64) -> io::Result<Vec<u8>> {
        let mut data = vec![0; bytes as usize];
        self.order(Order::Read, &[address, bytes], &[])?;
        self.stream.read_exact(&mut data)?;
        self.result().map(|_| data)
    }

    pub(crate) fn words(&mut self, address: u64, count: u64) -> io::Result<Vec<u64>> {
        Ok(self
            .read(address, 8 * count)?
            .as_chunks()
            .0
            .iter()
            .map(|&word| u64::from_ne_bytes(word))
            .collect())
    }

    pub(crate) fn ints(&mut self, address: u64, count: u64) -> io::Result<Vec<u32>> {
        Ok(self
            .read(address, 4 * count)?
            .as_chunks()
            .0
            .iter()
            .map(|&word| u32::from_ne_bytes(word))
            .collect())
    }

    pub(crate) fn text(&mut self, address: u64) -> io::Result<String> {
        let length = self.call_named("strnlen", &[address, LONGEST_TEXT])?;
        Ok(String::from_utf8_lossy(&self.read(address, length)?).into())
    }

    pub(crate) fn write(&mut self, address: u64, bytes: &[u8]) -> io::Result<()> {
        self.order(Order::Write, &[address, bytes.len() as u64], &[])?;
        self.stream.write_all(bytes)?;
        self.result().map(drop)
    }

    /// Calls a function of the program, with up to six words.
    pub(crate) fn call(&mut self, function: u64, arguments: &[u64]) -> io::Result<u64> {
        self.order(Order::Call, &[&[function], arguments].concat(), &[])?;
        self.result()
    }

    /// The same for one of the C library's.
    pub(crate) fn call_named(&mut self, name: &str, arguments: &[u64]) -> io::Result<u64> {
        let function = self.symbol(name)?;
        self.call(function, arguments)
    }

    /// Zero if the program has no such symbol.
    pub(crate) fn symbol(&mut self, name: &str) -> io::Result<u64> {
        self.order(Order::Symbol, &[], name.as_bytes())?;
        self.result()
    }

    /// Prints through the program's own standard output, which keeps the order of both.
    pub(crate) fn print(&mut self, Printed { format, argument, .. }: &Printed) -> io::Result<()> {
        match argument {
            &PrintArgument::Integer(value) => self.order(Order::PrintInteger, &[value], format),
            &PrintArgument::Double(bits) => self.order(Order::PrintDouble, &[bits], format),
            PrintArgument::Text(text) => self.order(
                Order::PrintText,
                &[format.len() as u64 + 1],
                &[format, &[0][..], text].concat(),
            ),
        }?;
        self.result().map(drop)
    }

    fn order(&mut self, order: Order, operands: &[u64], text: &[u8]) -> io::Result<()> {
        let mut words = [order as u64, text.len() as u64, 0, 0, 0, 0, 0, 0, 0];
        words[2..][..operands.len()].copy_from_slice(operands);
        self.stream.write_all(&[words.map(u64::to_ne_bytes).as_flattened(), text].concat())
    }

    fn result(&mut self) -> io::Result<u64> {
        let mut word = [0; 8];
        self.stream.read_exact(&mut word).map(|()| u64::from_ne_bytes(word))
    }
}
