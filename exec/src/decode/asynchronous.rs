//! mbarriers, TMA copies, cluster barriers and register reallocation.

use cyclewarp_isa::{CopyDirection, Opcode, OperandKind, Register};

use super::{Decoded, Decoder};
use crate::op::{AsyncStore, Asynchronous, BarrierAccess, Bulk, Effect, Extent, Reduce, Role};
use crate::registers::Slot;
use crate::tensor_map::Element;

impl Decoder<'_> {
    pub(super) fn asynchronous(&mut self, what: Asynchronous) -> Decoded {
        self.op.is_lanewise = false;
        self.effect(Effect::Asynchronous(Box::new(what)))
    }

    /// `[URn]`, which names several registers from that one on.
    fn bracketed(&mut self) -> Decoded<Register> {
        match self.take("", &[])?.kind {
            OperandKind::Memory(address) if address.base.is_none() && address.offset == 0 => {
                address.uniform.map_or_else(|| self.refuse("is not a uniform register"), Ok)
            }
            _ => self.refuse("is not a uniform register in brackets"),
        }
    }

    fn bracketed_pointer(&mut self, is_wide: bool) -> Decoded<[Slot; 2]> {
        let first = self.bracketed()?;
        let high = if is_wide { self.read(first, 1, Role::Pointer)? } else { Slot::ZERO };
        Ok([self.read(first, 0, Role::Steering)?, high])
    }

    /// A shared address, then its mbarrier if it has one, then so many coordinates.
    fn shared_side(&mut self, counts: [usize; 3]) -> Decoded<([Slot; 2], Vec<Slot>)> {
        let first = self.bracketed()?;
        let all = (0..counts.iter().sum()).map(|n| self.read(first, n, Role::Steering));
        let mut named = all.collect::<Decoded<Vec<_>>>()?;
        let coordinates = named.split_off(counts[0] + counts[1]);
        named.resize(2, Slot::ZERO);
        Ok(([named[0], named[1]], coordinates))
    }

    fn reduction(&mut self) -> Decoded<(Reduce, Element)> {
        use Element::{Bf16, F16, F32, F64, I32, I64, U32, U64};
        let types = [
            ("S32", I32),
            ("U64", U64),
            ("64", U64),
            ("S64", I64),
            ("F16", F16),
            ("BF16", Bf16),
            ("F32", F32),
            ("F64", F64),
        ];
        self.ignore("RN");
        Ok((self.required(&Reduce::NAMES)?, self.choice(&types).unwrap_or(U32)))
    }
}

/// `SYNCS.EXCH.64 d, [barrier], word`, `SYNCS.ARRIVE.TRANS64 d, [barrier], count`,
/// `SYNCS.PHASECHK.TRANS64 p, [barrier], parity`, and `ARRIVES.LDGSTSBAR.64 [barrier]`.
pub(super) fn mbarrier(d: &mut Decoder<'_>) -> Decoded {
    if d.flag("CCTL") {
        d.ignore("IV IVALL");
        d.operands = &[];
        return Ok(());
    }
    let rule = d.instruction.mbarrier().ok_or("this form is not implemented")?;
    let (is_test, may_be_remote) = (d.flag("PHASECHK"), d.flag("RED"));
    let has_operands = d.opcode == Opcode::SYNCS;
    d.ignore(match (has_operands, is_test) {
        (false, _) => "LDGSTSBAR 64 ARVCNT TRANSCNT",
        (_, true) => "TRANS64 TRYWAIT",
        (_, false) => "EXCH 64 ARRIVE TRANS64 A1T0 ART0 A0T1 A0TR A0TX OPTOUT TMASK",
    });
    let result = match (has_operands, is_test) {
        (false, _) => [Slot::SINK; 2],
        (_, true) => [d.predicate_result()?, Slot::SINK],
        (_, false) => d.results(2)?,
    };
    let pointer = d.pointer(false)?;
    let words = 1 + usize::from(d.instruction.has("EXCH"));
    let operand = if has_operands { d.sources(words, Role::Steering)? } else { [Slot::ZERO; 2] };
    let waits = d.instruction.has("TRYWAIT");
    let access = BarrierAccess { rule, pointer, operand, result, is_test, waits, may_be_remote };
    d.asynchronous(Asynchronous::Mbarrier(access))
}

/// `STAS[.64|.128] [pair], a` and `REDAS.operation [pair], a`.
pub(super) fn store(d: &mut Decoder<'_>) -> Decoded {
    let rule = d.instruction.mbarrier().expect("it delivers bytes");
    let reduce = (d.opcode == Opcode::REDAS).then(|| d.reduction()).transpose()?;
    let stored = d.choice(&[("32", 1), ("64", 2), ("128", 4)]).unwrap_or(1);
    let words = reduce.map_or(stored, |(_, element)| element.bytes().div_ceil(4) as usize);
    let (pointer, data) = (d.pointer(true)?, d.sources(words, Role::Data)?);
    d.asynchronous(Asynchronous::Store(AsyncStore { rule, pointer, data, words, reduce }))
}

/// `UBLKCP.to.from [to], [from], size`, `UTMALDG.nD [shared and coordinates], [map]`, and their kin.
pub(super) fn copy(d: &mut Decoder<'_>) -> Decoded {
    let Some(direction) = d.instruction.copy_direction() else {
        // `UTMACMDFLUSH` and `UTMACCTL.IV` only order copies.
        d.ignore("IV IVALL");
        d.operands = &[];
        return Ok(());
    };
    let reduces = matches!(d.opcode, Opcode::UTMAREDG | Opcode::UBLKRED);
    let reduce = reduces.then(|| d.reduction()).transpose()?;
    let is_multicast = d.flag("MULTICAST");
    let has_shared = usize::from(direction != CopyDirection::Prefetch);
    let has_barrier = usize::from(matches!(direction, CopyDirection::Load | CopyDirection::Peer));
    d.ignore(if has_shared == 0 { "L2 PF" } else { "S G" });

    let ([shared, barrier], extent, multicast) = match d.opcode {
        Opcode::UTMACCTL => (
            [Slot::ZERO; 2],
            Extent::Box { map: d.bracketed_pointer(true)?, coordinates: Vec::new() },
            None,
        ),
        Opcode::UBLKCP | Opcode::UBLKRED | Opcode::UBLKPF => {
            let to = (has_barrier == 1).then(|| d.shared_side([1, 1, 0])).transpose()?;
            let other = d.bracketed_pointer(direction != CopyDirection::Peer)?;
            let from = (has_shared > has_barrier).then(|| d.shared_side([1, 0, 0])).transpose()?;
            let [size] = d.sources(1, Role::Steering)?;
            let shared = to.or(from).map_or([Slot::ZERO; 2], |(shared, _)| shared);
            (shared, Extent::Stretch { other, size }, is_multicast.then_some(size))
        }
        _ => {
            let axes = d.required(&[("1D", 1), ("2D", 2), ("3D", 3), ("4D", 4), ("5D", 5)])?;
            let (shared, coordinates) = d.shared_side([has_shared, has_barrier, axes])?;
            let map = d.bracketed_pointer(true)?;
            let blocks = is_multicast.then(|| d.sources(1, Role::Steering)).transpose()?;
            (shared, Extent::Box { map, coordinates }, blocks.map(|[blocks]| blocks))
        }
    };
    // A last `desc[URn]` is a hint for L2.
    if let [hint] = d.operands
        && matches!(hint.kind, OperandKind::Memory(address) if address.descriptor.is_some())
    {
        d.operands = &[];
    }
    d.asynchronous(Asynchronous::Copy(Bulk {
        direction,
        extent,
        shared,
        barrier,
        multicast,
        reduce,
    }))
}

pub(super) fn cluster_barrier(d: &mut Decoder<'_>) -> Decoded {
    let arrives = d.opcode == Opcode::UCGABAR_ARV;
    d.asynchronous(if arrives { Asynchronous::ClusterArrive } else { Asynchronous::ClusterWait })
}

/// `USETMAXREG.TRY_ALLOC.CTAPOOL p, count` always succeeds here; the model waits for the registers.
pub(super) fn set_registers(d: &mut Decoder<'_>) -> Decoded {
    d.required(&[("TRY_ALLOC", ()), ("DEALLOC", ())]).and(d.required(&[("CTAPOOL", ())]))?;
    let succeeded = d.predicate_result()?;
    d.literal(256)?;
    d.copy(succeeded, Slot::TRUE);
    Ok(())
}
