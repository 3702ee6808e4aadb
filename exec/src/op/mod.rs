//! A decoded instruction.

mod asynchronous;
mod reduce;
mod texture;

use std::ops::Range;

use cyclewarp_isa::{Reference, Space};
use smallvec::SmallVec;

pub(crate) use asynchronous::{
    AsyncStore, Asynchronous, BarrierAccess, Bulk, Extent, Input, Wgmma,
};
pub(crate) use reduce::Reduce;
pub(crate) use texture::{Level, Outside, TextureAccess, TextureKind};

use crate::registers::{Registers, Slot};
use crate::simd::Action;

/// What fills a row of a launch's pool.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Constant {
    Immediate(u32),
    /// The word at `c[bank][offset]`.
    Bank {
        bank: u8,
        offset: u32,
    },
    /// One word of a relocated address.
    Address {
        reference: Reference,
        is_high: bool,
    },
}

/// A predicate that selects lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Condition {
    pub(crate) predicate: Slot,
    pub(crate) inverted: bool,
}

impl Condition {
    /// The lanes of `mask` in which it holds; all of them if there is no condition.
    #[inline(always)]
    pub(crate) fn select(condition: Option<Self>, registers: &Registers<'_>, mask: u32) -> u32 {
        let Some(Self { predicate, inverted }) = condition else { return mask };
        let holds = registers.get(predicate).ballot();
        mask & if inverted { !holds } else { holds }
    }
}

/// What an instruction does with a value, as far as the slicer cares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// It flows into the result.
    Data,
    /// It flows into the result multiplied or shifted, so it is an index and not a pointer.
    Index,
    /// It decides something about the result, but none of its bits flow there.
    Choice,
    /// It shows in the steps: a guard, a branch, a barrier, an address.
    Steering,
    /// The high word of an address, which steers and also tells what is pointed at.
    Pointer,
}

impl Role {
    /// Whether the value shows in the steps.
    pub(crate) fn steers(self) -> bool {
        matches!(self, Self::Steering | Self::Pointer)
    }
}

pub(crate) struct Op {
    pub(crate) guard: Option<Condition>,
    /// Its arithmetic. An instruction has that or an effect, never both.
    pub(crate) actions: SmallVec<[Action; 1]>,
    pub(crate) effect: Option<Effect>,
    pub(crate) reads: SmallVec<[(Slot, Role); 4]>,
    pub(crate) writes: SmallVec<[Slot; 2]>,
    /// Each lane reads only its own registers.
    pub(crate) is_lanewise: bool,
}

impl Op {
    /// Whether it can come before a kernel has set up its stack pointer.
    pub(crate) fn is_prologue(&self) -> bool {
        let uses_stack = self.access().is_some_and(|own| own.space == Space::Local);
        let jumps = matches!(
            self.effect,
            Some(Effect::Control(Control::Branch { .. } | Control::Jump { .. }))
        );
        !uses_stack && !jumps
    }

    pub(crate) fn reads_time(&self) -> bool {
        matches!(
            self.effect,
            Some(Effect::Special { register: Special::Clock(_) | Special::Timer(_), .. })
        )
    }

    pub(crate) fn calls_by_pointer(&self) -> bool {
        matches!(self.effect, Some(Effect::Control(Control::Jump { kind: Jump::Function(_), .. })))
    }

    /// Whether it reads or writes memory that other warps can reach.
    pub(crate) fn shares_memory(&self) -> bool {
        self.access().is_some_and(|own| !matches!(own.space, Space::Local | Space::Constant))
    }

    pub(crate) fn asynchronous(&self) -> Option<&Asynchronous> {
        match &self.effect {
            Some(Effect::Asynchronous(what)) => Some(what),
            _ => None,
        }
    }

    pub(crate) fn access(&self) -> Option<&Access> {
        match &self.effect {
            Some(Effect::Access(access)) => Some(access),
            _ => None,
        }
    }
}

/// What needs more than the warp's registers.
pub(crate) enum Effect {
    Access(Box<Access>),
    Texture(Box<TextureAccess>),
    /// Reads a special register into a pair; `lanes` are written besides the active ones.
    Special {
        register: Special,
        to: [Slot; 2],
        lanes: u32,
    },
    Barrier(Arrival),
    Asynchronous(Box<Asynchronous>),
    Control(Control),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Special {
    /// Along this axis.
    Thread(usize),
    Block(usize),
    Lane,
    /// The lanes below, at and above a lane's own, as chosen.
    LaneMask([bool; 3]),
    Warp,
    Sm,
    ClusterRank,
    SharedBytes,
    /// From this bit up.
    Clock(u32),
    /// The same in nanoseconds.
    Timer(u32),
    /// The result of the last `BAR.RED`, and whether it is not zero.
    BarrierVote,
}

/// `BAR`.
pub(crate) struct Arrival {
    pub(crate) id: Slot,
    pub(crate) threads: Option<Slot>,
    pub(crate) waits: bool,
    pub(crate) vote: Option<(Tally, Option<Condition>)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tally {
    Count,
    All,
    Any,
}

/// Targets are positions among the kernel's instructions.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Control {
    Branch {
        target: u32,
        when: Taken,
        is_call: bool,
    },
    /// To the code address `pair + offset`, which may differ between lanes.
    Jump {
        pair: [Slot; 2],
        offset: u64,
        kind: Jump,
    },
    Exit(Option<Condition>),
    Trap,
    /// `BSSY`, `BSYNC`, `BREAK` and `BMOV`, each on one of the convergence barriers.
    Expect(u8),
    Converge(u8),
    Break(u8, Option<Condition>),
    Save {
        barrier: u8,
        to: Slot,
        clears: bool,
    },
    Restore {
        barrier: u8,
        from: Slot,
    },
    /// `WARPSYNC`. Each lane names its own group.
    Gather {
        lanes: LaneSet,
        mode: Gathering,
    },
    Yield,
    /// `NANOSLEEP`, with its time. It yields too.
    Sleep(Slot),
}

/// How the groups of lanes that are complete at a `WARPSYNC` go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Gathering {
    /// Together. The compiler masks the result of a vote after it.
    Shared,
    /// Each alone, so that a vote or a reduction sees only its lanes.
    Exclusive,
    /// Each alone, and its lanes may be at different pcs.
    Collective,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Taken {
    Where(Option<Condition>),
    /// By all lanes, if the guard holds in any.
    Together,
    /// By the whole path, if it is so that all these lanes are here with their guard and condition.
    IfConverged(bool, LaneSet, Option<Condition>),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Jump {
    Return,
    /// Within the function: through a table, or by a function pointer.
    Table,
    /// To the start of a function. One of the driver's returns to the address in this pair.
    Function([Slot; 2]),
}

/// A register that holds a lane mask.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LaneSet {
    pub(crate) slot: Slot,
    pub(crate) inverted: bool,
}

/// `(base << shift) + uniform + offset`, cut to 32 bits unless it is wide.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pointer {
    pub(crate) base: [Slot; 2],
    pub(crate) shift: u8,
    pub(crate) uniform: [Slot; 2],
    pub(crate) offset: i64,
    pub(crate) is_wide: bool,
}

pub(crate) struct Access {
    pub(crate) space: Space,
    pub(crate) bank: u8,
    pub(crate) pointer: Pointer,
    /// For each lane.
    pub(crate) bytes: u8,
    pub(crate) transfer: Transfer,
    /// The registers that are loaded or stored; an atomic's operand.
    pub(crate) data: [Slot; 4],
    /// It loads a uniform register, and so is no step of the memory pipeline.
    pub(crate) is_uniform: bool,
    /// It is volatile, or has a scope in which it must see other warps' writes.
    pub(crate) is_strong: bool,
    pub(crate) role: GlobalRole,
}

/// What an access tells of a launch's progress.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum GlobalRole {
    None,
    Store,
    /// It may poll global memory.
    Look,
}

impl Access {
    /// Its bytes, if it is at a fixed distance from `stack_pointer`.
    pub(crate) fn stack_bytes(&self, stack_pointer: Slot) -> Option<Range<i64>> {
        let Pointer { base, shift, uniform, offset, .. } = self.pointer;
        let is_fixed = base[0] == stack_pointer && shift == 0 && uniform[0] == Slot::ZERO;
        (self.space == Space::Local && is_fixed).then(|| offset..offset + i64::from(self.bytes))
    }
}

pub(crate) enum Transfer {
    Load {
        is_signed: bool,
    },
    Store,
    /// It moves nothing, and no address is wrong for it.
    Prefetch,
    Atomic(Atomic),
    /// `LDGSTS`. Lanes without the condition store zeros. With `fills_tail`, the low bits of the
    /// global address say how many of the last bytes are zero.
    Copy {
        to: Pointer,
        condition: Option<Condition>,
        fills_tail: bool,
    },
    /// `LDSM` and `STSM`.
    Matrices {
        count: u8,
        layout: MatrixLayout,
        stores: bool,
    },
    /// 32 bytes for each lane, of which the access's `data` are the first half.
    Sector {
        high: [Slot; 4],
        stores: bool,
    },
}

/// How the rows of a matrix lie in shared memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum MatrixLayout {
    Plain,
    Transposed,
    /// Sixteen elements of so many bits, and then padding.
    Packed {
        bits: u32,
    },
}

pub(crate) struct Atomic {
    /// The new value from the old one, the operand and the second operand.
    pub(crate) update: fn(u64, u64, u64) -> u64,
    pub(crate) second: [Slot; 4],
    pub(crate) result: [Slot; 4],
    /// It is a compare-and-swap, which takes 16 bytes as a whole. Other updates take them by halves.
    pub(crate) compares: bool,
    /// The result is whether the old value equalled the operand, and not the old value.
    pub(crate) reports_success: bool,
    /// A predicate that says that the operation was carried out.
    pub(crate) done: Slot,
}
