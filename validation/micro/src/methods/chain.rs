//! A random cycle through a buffer, for pointer chases.

use std::sync::{Arc, OnceLock};

use cyclewarp_exec::Fill;

use crate::bench::{Bench, Measured, Shape};

/// A generator with the full period modulo any power of two (Knuth's, for MMIX, cut to 32 bits).
const FACTOR: u32 = 0x4c95_7f2d;
const INCREMENT: u32 = 0xf767_814f;
const VISITING_THREADS: u64 = 256;
/// Each pass leaves L2 nearer to its lasting state.
const WARMING_PASSES: u64 = 2;

#[derive(Clone, Copy)]
pub(super) struct Chain {
    pub(super) address: u64,
    pub(super) spacing: u64,
    pub(super) links: u64,
}

impl Chain {
    /// Link 0 is the first. Each holds the address of the next, and then that one's number.
    pub(super) fn new(bench: &mut Bench, bytes: u64, spacing: u64) -> Measured<Self> {
        let (links, placed) = (bytes / spacing, Arc::new(OnceLock::new()));
        let (mask, address) = (links.next_power_of_two() as u32 - 1, Arc::clone(&placed));
        let word = move |index: u64| {
            let step = |&x: &u32| Some(x.wrapping_mul(FACTOR).wrapping_add(INCREMENT) & mask);
            let later = std::iter::successors(Some((8 * index / spacing) as u32), step).skip(1);
            let next =
                || later.map(u64::from).find(|&link| link < links).expect("the cycle comes round");
            match 8 * index % spacing {
                0 => address.get().expect("it has been placed") + next() * spacing,
                8 => next(),
                _ => 0,
            }
        };
        let address = bench.buffer(links * spacing, Fill::elements(8, word))?;
        Ok(Self { address: *placed.get_or_init(|| address), spacing, links })
    }

    /// Leaves L2 as passes round the chain from the first SM would. One that is far larger than L2
    /// always misses.
    pub(super) fn warm(self, bench: &mut Bench) -> Measured<()> {
        let (Self { address, spacing, links }, period) = (self, self.links.next_power_of_two());
        if links * spacing <= 2 * bench.config().l2.size.0 {
            let steps = (WARMING_PASSES * period).div_ceil(VISITING_THREADS);
            let arguments =
                [address, spacing, links, period - 1, FACTOR.into(), INCREMENT.into(), steps];
            bench.run("latency/visit_chain", Shape::of(1, VISITING_THREADS), &arguments)?;
        }
        Ok(())
    }
}
