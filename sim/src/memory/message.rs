//! What travels between the SMs and L2.

use cyclewarp_isa::Arithmetic;
use cyclewarp_policy::Requester;

use super::sectors::{LineAccess, Sectors};
use crate::plan::ids::LaunchId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RequestKind {
    Read,
    Write,
    Atomic,
    Reduction,
}

/// A place in one of an SM's tables. It is kept as bytes so that a [`Request`] stays small.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Entry([u8; 2]);

impl Entry {
    #[inline]
    pub(crate) fn new(index: usize) -> Self {
        Self((index as u16).to_ne_bytes())
    }

    #[inline]
    pub(crate) fn index(self) -> usize {
        u16::from_ne_bytes(self.0).into()
    }
}

/// What the SM does with the reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// Fill L1.
    DataFill,
    /// Fill the L1 instruction and constant cache.
    InstructionFill,
    /// Give the data to this entry of the pending request table, past L1.
    Direct(Entry),
    /// Like `Direct`, for an access that need not be coherent, such as an `LDGSTS`.
    Bypass(Entry),
    /// Count one store of the requesting warp as done.
    Acknowledge,
    /// Nothing: the request only brings its line into L2.
    Hint,
    /// Count one line of this TMA copy as done.
    Copy(Entry),
    /// Like `Copy`, for a copy that only brings its lines into L2.
    Prefetch(Entry),
}

impl Purpose {
    /// The TMA unit has credits of its own.
    #[inline]
    pub(crate) fn takes_credit(self) -> bool {
        !matches!(self, Self::Copy(_) | Self::Prefetch(_))
    }
}

/// The instruction behind an access, and the launch that is charged for it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Cause {
    pub(crate) requester: Requester,
    pub(crate) launch: LaunchId,
}

/// A request from an SM. It comes back as its own reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Request {
    pub(crate) line: u64,
    pub(crate) sectors: Sectors,
    /// The sectors of which every byte is touched.
    pub(crate) whole: Sectors,
    /// These three are as in a [`LineAccess`].
    pub(crate) words: u32,
    pub(crate) turns: u8,
    pub(crate) arithmetic: Arithmetic,
    pub(crate) kind: RequestKind,
    pub(crate) purpose: Purpose,
    pub(crate) requester: Requester,
    pub(crate) launch: LaunchId,
}

impl Request {
    #[inline]
    pub(crate) fn new(
        kind: RequestKind,
        access: LineAccess,
        purpose: Purpose,
        Cause { requester, launch }: Cause,
    ) -> Self {
        let LineAccess { line, sectors, whole, words, turns, arithmetic } = access;
        Self { line, sectors, whole, words, turns, arithmetic, kind, purpose, requester, launch }
    }

    #[inline]
    pub(crate) fn read(line: u64, sectors: Sectors, purpose: Purpose, cause: Cause) -> Self {
        Self::new(RequestKind::Read, LineAccess::of(line, sectors), purpose, cause)
    }

    #[inline]
    pub(crate) fn cause(&self) -> Cause {
        Cause { requester: self.requester, launch: self.launch }
    }

    /// Sectors of data on the way out.
    #[inline]
    pub(crate) fn sectors_out(&self) -> u32 {
        if self.kind == RequestKind::Read { 0 } else { self.sectors.count() }
    }

    /// The size on the way out, in units of a sector. A read takes one. A write of part of a sector
    /// needs one more, for its byte mask (measured: `l1tex__m_l1tex2xbar_req_cycles_active`).
    #[inline]
    pub(crate) fn flits(&self) -> u32 {
        let is_partial = self.kind == RequestKind::Write && self.whole != self.sectors;
        self.sectors_out().max(1) + u32::from(is_partial)
    }

    /// Sectors of data on the way back.
    #[inline]
    pub(crate) fn sectors_back(&self) -> u32 {
        let has_data = matches!(self.kind, RequestKind::Read | RequestKind::Atomic)
            && !matches!(self.purpose, Purpose::Prefetch(_) | Purpose::Hint);
        if has_data { self.sectors.count() } else { 0 }
    }
}

/// A request to another L2 partition, or the reply.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Crossing {
    pub(crate) request: Request,
    pub(crate) is_reply: bool,
}
