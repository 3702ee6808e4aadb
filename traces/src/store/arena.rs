//! Append-only bytes: in memory up to a budget, and beyond it in a temporary file.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::sync::{Mutex, PoisonError};

/// Where a record is.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span {
    pub(super) offset: u64,
    pub(super) length: u32,
}

pub(super) struct Arena {
    budget: usize,
    memory: Vec<u8>,
    /// Holds everything after `memory`. It has no name, so it cannot outlive the process.
    file: Option<Mutex<BufWriter<File>>>,
    length: u64,
}

impl Arena {
    pub(super) fn new(budget: usize) -> Self {
        Self { budget, memory: Vec::new(), file: None, length: 0 }
    }

    pub(super) fn append(&mut self, record: &[u8]) -> io::Result<Span> {
        if self.file.is_none() && self.memory.len() + record.len() > self.budget {
            self.file = Some(Mutex::new(BufWriter::new(tempfile::tempfile()?)));
        }
        match self.writer() {
            Some(file) => file.write_all(record)?,
            None => self.memory.extend_from_slice(record),
        }
        let span = Span {
            offset: self.length,
            length: record.len().try_into().map_err(io::Error::other)?,
        };
        self.length += u64::from(span.length);
        Ok(span)
    }

    /// Must come between the last `append` and the first `read`.
    pub(super) fn flush(&mut self) -> io::Result<()> {
        self.writer().map_or(Ok(()), Write::flush)
    }

    pub(super) fn read(&self, span: Span) -> io::Result<Cow<'_, [u8]>> {
        let length = span.length as usize;
        let (Some(file), Some(offset)) =
            (&self.file, span.offset.checked_sub(self.memory.len() as u64))
        else {
            return Ok(Cow::Borrowed(&self.memory[span.offset as usize..][..length]));
        };
        let mut file = file.lock().unwrap_or_else(PoisonError::into_inner);
        let mut record = vec![0; length];
        file.get_mut().seek(SeekFrom::Start(offset))?;
        file.get_mut().read_exact(&mut record)?;
        Ok(Cow::Owned(record))
    }

    fn writer(&mut self) -> Option<&mut BufWriter<File>> {
        self.file.as_mut().map(|file| file.get_mut().unwrap_or_else(PoisonError::into_inner))
    }
}
