//! The register-file cache (the paper, section 5.3.1). A hit needs no read port.
//!
//! To add a policy, implement [`RegisterCache`] and name it in the config's `RegisterCachePolicy`.

use std::ops::Range;

use cyclewarp_configs::{RegisterCachePolicy, SmConfig};

use crate::plan::RegisterRead;

#[derive(Clone, Copy, Default)]
pub(super) struct Lookup {
    /// Bit n is set if read n hit.
    pub(super) hits: u32,
    /// Entries written.
    pub(super) fills: u32,
}

/// One sub-core's cache, which all of its warps share.
pub(super) trait RegisterCache: Send {
    /// Called for every instruction, in issue order. `reads` is empty for those that do not use the cache.
    fn access(&mut self, warp: u8, reads: &[RegisterRead], writes: Range<u8>) -> Lookup;
}

pub(super) fn new(config: &SmConfig) -> Box<dyn RegisterCache> {
    let (banks, entries) =
        (config.register_file.banks as usize, config.register_cache.entries as usize);
    match config.register_cache.policy {
        RegisterCachePolicy::Compiler => {
            Box::new(CompilerManaged { banks, entries: vec![Tag::EMPTY; banks * entries] })
        }
        RegisterCachePolicy::Lru => {
            Box::new(LeastRecentlyUsed { entries, banks: vec![Vec::new(); banks] })
        }
        RegisterCachePolicy::None => Box::new(NoCache),
        other => unreachable!("{other:?} has no implementation"),
    }
}

/// A warp and one of its registers, in one word so that comparing and choosing need no branch.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Tag(u16);

impl Tag {
    /// No sub-core has this warp.
    const EMPTY: Self = Self(u16::MAX);

    fn of(warp: u8, register: u8) -> Self {
        Self(u16::from_le_bytes([warp, register]))
    }
}

/// The hardware's: one entry for each bank and source slot. Every read empties its entry, hit or
/// miss, and refills it if the operand has its reuse bit. Nothing else disturbs it.
struct CompilerManaged {
    banks: usize,
    entries: Vec<Tag>,
}

impl RegisterCache for CompilerManaged {
    fn access(&mut self, warp: u8, reads: &[RegisterRead], _: Range<u8>) -> Lookup {
        let place =
            |read: &RegisterRead| usize::from(read.slot) * self.banks + usize::from(read.bank);
        let mut lookup = Lookup::default();
        for (n, read) in reads.iter().enumerate() {
            lookup.hits |=
                u32::from(self.entries.get(place(read)) == Some(&Tag::of(warp, read.register)))
                    << n;
        }
        // Of an operand of four registers, the last two stay.
        for read in reads {
            if let Some(entry) = self.entries.get_mut(place(read)) {
                *entry = if read.keep { Tag::of(warp, read.register) } else { Tag::EMPTY };
                lookup.fills += u32::from(read.keep);
            }
        }
        lookup
    }
}

/// Managed by hardware: each bank keeps the registers read last, for any slot, until they are overwritten.
struct LeastRecentlyUsed {
    entries: usize,
    /// Most recent first.
    banks: Vec<Vec<Tag>>,
}

impl RegisterCache for LeastRecentlyUsed {
    fn access(&mut self, warp: u8, reads: &[RegisterRead], writes: Range<u8>) -> Lookup {
        let mut lookup = Lookup::default();
        for (n, read) in reads.iter().enumerate() {
            lookup.hits |= u32::from(
                self.banks[usize::from(read.bank)].contains(&Tag::of(warp, read.register)),
            ) << n;
        }
        for read in reads {
            let (bank, tag) =
                (&mut self.banks[usize::from(read.bank)], Tag::of(warp, read.register));
            lookup.fills += u32::from(!bank.contains(&tag));
            bank.retain(|&other| other != tag);
            bank.truncate(self.entries - 1);
            bank.insert(0, tag);
        }
        for bank in &mut self.banks {
            bank.retain(|&tag| writes.clone().all(|register| tag != Tag::of(warp, register)));
        }
        lookup
    }
}

struct NoCache;

impl RegisterCache for NoCache {
    fn access(&mut self, _: u8, _: &[RegisterRead], _: Range<u8>) -> Lookup {
        Lookup::default()
    }
}
