//! A store to part of a sector waits briefly in L1, and stores to its line meanwhile join it
//! (measured: profiles in which fewer sectors leave L1 than are stored).

use std::collections::VecDeque;

use super::message::Cause;
use super::sectors::{LineAccess, Sectors};

/// The lines that wait, oldest first, each with its first store.
#[derive(Default)]
pub(super) struct WriteMerger(VecDeque<(LineAccess, Cause)>);

impl WriteMerger {
    /// If the line was waiting, it takes this store too. Returns the sectors that both have.
    #[inline]
    pub(super) fn join(&mut self, store: LineAccess) -> Option<Sectors> {
        let (held, _) = self.0.iter_mut().rev().find(|(held, _)| held.line == store.line)?;
        let common = held.sectors & store.sectors;
        held.sectors = held.sectors | store.sectors;
        held.words |= store.words;
        held.whole = Sectors::filled_by(held.words);
        Some(common)
    }

    pub(super) fn hold(&mut self, store: LineAccess, cause: Cause) {
        self.0.push_back((store, cause));
    }

    pub(super) fn take_oldest(&mut self) -> (LineAccess, Cause) {
        self.0.pop_front().expect("each line that is held is taken once")
    }
}
