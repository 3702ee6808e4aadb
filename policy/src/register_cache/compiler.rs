//! The hardware's register-file cache (Huerta et al., section 5.3.1): one entry for each bank and
//! source slot. Every read empties its entry, hit or miss, and refills it if the operand has its
//! reuse bit. Nothing else disturbs an entry.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::{Lookup, RegisterCache, RegisterRead, Tag};
use crate::counter::Counters;
use crate::ids::WarpSlot;
use crate::setup::{Policy, Setup};

/// A config allows so many banks and slots.
const MOST: usize = 8;

pub(crate) struct CompilerManaged {
    slots: u8,
    entries: [Tag; MOST * MOST],
    /// Bit n is set while entry n holds a register.
    filled: u64,
}

impl Policy for CompilerManaged {
    const NAME: &'static str = "compiler";
    const MEANING: &'static str = "by reuse bits, as the hardware";

    fn new(setup: &Setup<'_>) -> Self {
        let slots = setup.machine.register_cache_entries.min(MOST as u32) as u8;
        Self { slots, entries: [Tag::EMPTY; MOST * MOST], filled: 0 }
    }
}

impl RegisterCache for CompilerManaged {
    fn access(
        &mut self,
        warp: WarpSlot,
        reads: &[RegisterRead],
        _: Range<u8>,
        _: &mut Counters,
    ) -> Lookup {
        let entry_of = |read: &RegisterRead| {
            (usize::from(read.slot) * MOST + usize::from(read.bank)) % (MOST * MOST)
        };
        let (mut hits, mut fills) = (0, 0);
        for read in reads.iter().rev() {
            hits = hits << 1
                | u32::from(self.entries[entry_of(read)] == Tag::new(warp, read.register));
        }
        // Of an operand of four registers, the last two stay.
        for read in reads {
            let (entry, keeps) = (entry_of(read), read.keep & (read.slot < self.slots));
            self.entries[entry] =
                select_unpredictable(keeps, Tag::new(warp, read.register), Tag::EMPTY);
            self.filled = self.filled & !(1 << entry) | u64::from(keeps) << entry;
            fills += u32::from(keeps);
        }
        Lookup { hits, fills, is_empty: self.filled == 0 }
    }

    fn fills_only_by_reuse_bits(&self) -> bool {
        true
    }
}
