//! Temporary records: in memory up to a budget, and beyond it in a file.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::sync::{Mutex, PoisonError};

use cyclewarp_isa::SourceError;

use super::{Damage, RecordSink, RecordSource, Span};

pub(crate) struct Arena {
    budget: usize,
    memory: Vec<u8>,
    /// Holds everything after `memory`. It has no name, so it cannot outlive the process.
    file: Option<Mutex<BufWriter<File>>>,
    length: u64,
}

impl Arena {
    pub(crate) fn new(budget: usize) -> Self {
        Self { budget, memory: Vec::new(), file: None, length: 0 }
    }

    /// Must come between the last `append` and the first `read`.
    pub(crate) fn flush(&mut self) -> io::Result<()> {
        self.writer().map_or(Ok(()), Write::flush)
    }

    fn writer(&mut self) -> Option<&mut BufWriter<File>> {
        self.file.as_mut().map(|file| file.get_mut().unwrap_or_else(PoisonError::into_inner))
    }
}

impl RecordSink for Arena {
    fn append(&mut self, record: &[u8]) -> io::Result<Span> {
        if self.file.is_none() && self.memory.len() + record.len() > self.budget {
            let file = BufWriter::with_capacity(64 << 10, tempfile::tempfile()?);
            self.file = Some(Mutex::new(file));
        }
        match self.writer() {
            Some(file) => file.write_all(record)?,
            None => self.memory.extend_from_slice(record),
        }
        Span::advance(&mut self.length, record)
    }
}

impl RecordSource for Arena {
    fn read(&self, span: Span, record: &mut Vec<u8>) -> Result<(), SourceError> {
        let length = span.length as usize;
        record.clear();
        let (Some(file), Some(offset)) =
            (&self.file, span.offset.checked_sub(self.memory.len() as u64))
        else {
            record.extend_from_slice(&self.memory[span.offset as usize..][..length]);
            return Ok(());
        };
        let mut file = file.lock().unwrap_or_else(PoisonError::into_inner);
        record.resize(length, 0);
        file.get_mut().seek(SeekFrom::Start(offset))?;
        Ok(file.get_mut().read_exact(record)?)
    }

    fn damaged(&self, Damage(what): Damage) -> SourceError {
        format!("the temporary copy of the kernel's steps is damaged: {what}").into()
    }
}
