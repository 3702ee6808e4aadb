//! The texts of errors.

use super::Api;
use crate::status::{Outcome, Status};

impl Api<'_, '_> {
    /// The address of an error's name or description, which stays in the program's memory.
    pub(super) fn error_text(&mut self, number: u64, wants_name: bool) -> Outcome<u64> {
        let Status(_, name, words) = Status::numbered(number as u32);
        let text = if wants_name { name } else { words };
        if !self.context.texts.contains_key(text) {
            let address = self.link.call_named("calloc", &[text.len() as u64 + 1, 1])?;
            self.put(address, text.as_bytes())?;
            self.context.texts.insert(text, address);
        }
        Ok(self.context.texts[text])
    }
}
