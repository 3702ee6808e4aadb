//! Hopper's asynchronous instructions, decoded.

use cyclewarp_isa::{CopyDirection, MbarrierUse};

use super::{Condition, Pointer, Reduce};
use crate::minifloat::Minifloat;
use crate::number::Half;
use crate::registers::Slot;
use crate::tensor_map::Element;

pub(crate) enum Asynchronous {
    Mbarrier(BarrierAccess),
    Store(AsyncStore),
    Copy(Bulk),
    Wgmma(Wgmma),
    /// `WARPGROUP.DEPBAR`. MMAs are over only when all four warps have done their parts.
    AwaitWgmma,
    ClusterArrive,
    ClusterWait,
}

pub(crate) struct BarrierAccess {
    pub(crate) rule: MbarrierUse,
    pub(crate) pointer: Pointer,
    /// Only the word that initialises a barrier has a high half.
    pub(crate) operand: [Slot; 2],
    /// The word as it was, or the outcome of a test.
    pub(crate) result: [Slot; 2],
    pub(crate) is_test: bool,
    /// A test that waits for the phase, and does not just peek.
    pub(crate) waits: bool,
    /// Otherwise the rank in its address is ignored.
    pub(crate) may_be_remote: bool,
}

/// `STAS` and `REDAS`. The high word of the address is the barrier's.
pub(crate) struct AsyncStore {
    pub(crate) rule: MbarrierUse,
    pub(crate) pointer: Pointer,
    pub(crate) data: [Slot; 4],
    pub(crate) words: usize,
    pub(crate) reduce: Option<(Reduce, Element)>,
}

pub(crate) struct Bulk {
    pub(crate) direction: CopyDirection,
    pub(crate) extent: Extent,
    /// The side in shared memory; the destination, if both are.
    pub(crate) shared: Slot,
    pub(crate) barrier: Slot,
    /// The blocks to copy to, in the high half of this word.
    pub(crate) multicast: Option<Slot>,
    /// A tensor map gives the type itself.
    pub(crate) reduce: Option<(Reduce, Element)>,
}

pub(crate) enum Extent {
    /// The size is in units of 16 bytes.
    Stretch { other: [Slot; 2], size: Slot },
    /// With no coordinates, only the map is fetched.
    Box { map: [Slot; 2], coordinates: Vec<Slot> },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Input {
    Half(Half),
    Tf32,
    Minifloat(Minifloat),
    Byte { is_signed: bool },
}

pub(crate) struct Wgmma {
    pub(crate) n: u32,
    /// These have an entry for A and one for B.
    pub(crate) inputs: [Input; 2],
    pub(crate) descriptors: [[Slot; 2]; 2],
    pub(crate) transposed: [bool; 2],
    pub(crate) is_negated: bool,
    pub(crate) a: Option<[Slot; 4]>,
    pub(crate) c: Vec<Slot>,
    pub(crate) d: Vec<Slot>,
    /// C counts only if this holds.
    pub(crate) accumulates: Condition,
    /// The sums are pairs of halves.
    pub(crate) sums_halves: bool,
    pub(crate) saturates: bool,
}
