//! What a step does to an mbarrier or has the TMA unit do, or how long it sleeps. The model needs
//! it, and cannot know it from the instruction alone.

use std::fmt;

use smallvec::SmallVec;

use crate::{Instruction, MbarrierChange, Opcode};

/// A place in a cluster's shared memory: a block's rank in the top byte, and an offset below.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct SharedAddress(pub u32);

impl SharedAddress {
    /// The block's rank in its cluster.
    #[inline]
    pub fn rank(self) -> u8 {
        (self.0 >> 24) as u8
    }

    /// The byte within that block's shared memory.
    #[inline]
    pub fn offset(self) -> u32 {
        self.0 & 0xff_ffff
    }

    /// The same offset in another block.
    #[inline]
    pub fn in_block(self, rank: u8) -> Self {
        Self(u32::from(rank) << 24 | self.offset())
    }
}

impl fmt::Display for SharedAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x}", self.offset())
    }
}

/// One operation of a step. A step has one for each mbarrier that its lanes name.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the variants explain their fields")]
pub enum AsyncOp {
    /// Sets a barrier up for so many arrivals in each phase, starting with a phase of this parity.
    Init { barrier: SharedAddress, arrivals: u32, is_odd: bool },
    /// Arrives at a barrier, or announces or delivers bytes.
    Change { barrier: SharedAddress, change: MbarrierChange },
    /// Waits until a barrier's phase of this parity is over. It stands for a whole polling loop.
    Wait { barrier: SharedAddress, is_odd: bool },
    /// A TMA copy.
    Copy(Box<BulkCopy>),
    /// `NANOSLEEP`.
    Sleep { nanoseconds: u32 },
}

/// Where a TMA copy goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CopyDirection {
    /// From global memory to shared memory.
    Load,
    /// From shared memory to global memory.
    Store,
    /// The same, combined with what is there.
    Reduction,
    /// From DRAM to L2.
    Prefetch,
    /// To the shared memory of a block of the cluster.
    Peer,
}

/// One TMA copy.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct BulkCopy {
    /// Its size in shared memory, with what lies outside the tensor.
    pub bytes: u32,
    /// What a copy into shared memory delivers those bytes to.
    pub barrier: SharedAddress,
    /// If not zero, bit n is set if the block of rank n gets the data, and the bytes on its barrier.
    pub multicast: u16,
    /// The address of its tensor map, or zero.
    pub map: u64,
    /// What it touches in global memory.
    pub global: SmallVec<[Rows; 1]>,
}

/// Evenly spaced stretches of global memory, such as a box of a tensor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rows {
    /// Where the first starts.
    pub first: u64,
    /// The length of each.
    pub bytes: u32,
    /// A count and a stride for each axis, innermost first.
    pub axes: [(u32, u64); 4],
}

impl Rows {
    /// No copy is larger: its size is given in 16 bits, in units of 16 bytes.
    pub const MOST_BYTES: u32 = 1 << 20;

    /// A single stretch.
    pub fn one(first: u64, bytes: u32) -> Self {
        Self { first, bytes, axes: [(1, 0); 4] }
    }

    /// How many there are.
    pub fn count(&self) -> u32 {
        self.axes.iter().fold(1, |product, &(count, _)| product.saturating_mul(count))
    }

    /// Where row `index` starts.
    #[inline]
    pub fn start(&self, mut index: u32) -> u64 {
        let mut address = self.first;
        for &(count, stride) in self.axes.iter().filter(|&&(count, _)| count > 1) {
            address = address.wrapping_add(stride.wrapping_mul((index % count).into()));
            index /= count;
        }
        address
    }
}

impl Instruction {
    /// Where it copies, if it is a TMA copy.
    pub fn copy_direction(&self) -> Option<CopyDirection> {
        // A bulk copy names the space that it writes, and then the one that it reads.
        let spaces = || self.modifiers().filter(|own| ["S", "G"].contains(own));
        Some(match self.opcode {
            Opcode::UBLKCP | Opcode::UBLKRED if spaces().eq(["S", "S"]) => CopyDirection::Peer,
            Opcode::UBLKCP if spaces().next() == Some("G") => CopyDirection::Store,
            Opcode::UTMALDG | Opcode::UBLKCP => CopyDirection::Load,
            Opcode::UTMASTG => CopyDirection::Store,
            Opcode::UTMAREDG | Opcode::UBLKRED => CopyDirection::Reduction,
            Opcode::UTMAPF | Opcode::UBLKPF => CopyDirection::Prefetch,
            Opcode::UTMACCTL if self.has("PF") => CopyDirection::Prefetch,
            _ => return None,
        })
    }
}

impl AsyncOp {
    /// The mbarrier that it names.
    pub fn barrier(&self) -> SharedAddress {
        match self {
            Self::Init { barrier, .. }
            | Self::Change { barrier, .. }
            | Self::Wait { barrier, .. } => *barrier,
            Self::Copy(copy) => copy.barrier,
            Self::Sleep { .. } => SharedAddress(0),
        }
    }

    /// It as plain numbers. `.cwt` files hold these, so a change needs a new format number.
    pub fn to_numbers(&self) -> Vec<u64> {
        let barrier = self.barrier().0.into();
        match *self {
            Self::Init { arrivals, is_odd: false, .. } => vec![0, barrier, arrivals.into()],
            Self::Init { arrivals, is_odd: true, .. } => vec![4, barrier, arrivals.into()],
            Self::Change { change: MbarrierChange { arrivals, bytes, drops }, .. } => {
                vec![1, barrier, arrivals.into(), bytes.cast_unsigned().into(), drops.into()]
            }
            Self::Wait { is_odd, .. } => vec![2, barrier, is_odd.into()],
            Self::Sleep { nanoseconds } => vec![5, barrier, nanoseconds.into()],
            Self::Copy(ref copy) => {
                let mut all = vec![3, barrier, copy.bytes.into(), copy.multicast.into(), copy.map];
                for Rows { first, bytes, axes } in &copy.global {
                    all.extend([*first, (*bytes).into()]);
                    all.extend(axes.iter().flat_map(|&(count, stride)| [count.into(), stride]));
                }
                all
            }
        }
    }

    /// The reverse of [`to_numbers`](Self::to_numbers). None if they are no operation.
    pub fn from_numbers(numbers: &[u64]) -> Option<Self> {
        let word = |number: u64| u32::try_from(number).ok();
        let count = |number| word(number).filter(|&count| count <= 32 * Rows::MOST_BYTES);
        let barrier = SharedAddress(word(*numbers.get(1)?)?);
        Some(match *numbers {
            [kind @ (0 | 4), _, arrivals] => {
                Self::Init { barrier, arrivals: count(arrivals)?, is_odd: kind == 4 }
            }
            [1, _, arrivals, bytes, drops] => {
                let (arrivals, bytes) = (count(arrivals)?, word(bytes)?.cast_signed());
                Self::Change {
                    barrier,
                    change: MbarrierChange { arrivals, bytes, drops: drops != 0 },
                }
            }
            [2, _, parity] => Self::Wait { barrier, is_odd: parity != 0 },
            [5, _, nanoseconds] => Self::Sleep { nanoseconds: word(nanoseconds)? },
            [3, _, bytes, multicast, map, ref rows @ ..] if rows.len() % 10 == 0 => {
                let read = |own: &[u64]| {
                    let axis = |n: usize| Some((count(own[2 + 2 * n])?, own[3 + 2 * n]));
                    let axes = [axis(0)?, axis(1)?, axis(2)?, axis(3)?];
                    let rows = Rows { first: own[0], bytes: count(own[1])?, axes };
                    (1..=Rows::MOST_BYTES)
                        .contains(&rows.count().saturating_mul(rows.bytes))
                        .then_some(rows)
                };
                let global = rows.chunks(10).map(read).collect::<Option<_>>()?;
                let (bytes, multicast) = (count(bytes)?, multicast.try_into().ok()?);
                Self::Copy(Box::new(BulkCopy { bytes, barrier, multicast, map, global }))
            }
            _ => return None,
        })
    }
}
