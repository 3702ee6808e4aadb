//! Special registers, and the instructions that only order or delay others.

use cyclewarp_isa::Opcode;

use super::{Decoded, Decoder};
use crate::bank::{LOCAL_WINDOW, SHARED_WINDOW, STACK_BYTES, STACK_TOP};
use crate::op::{Constant, Effect, Role, Special};
use crate::registers::{Slot, split};

/// `S2R d, register`. `CS2R` writes a pair unless it has `.32`.
pub(super) fn read(d: &mut Decoder<'_>) -> Decoded {
    let words = 1 + usize::from(d.opcode == Opcode::CS2R && !d.flag("32"));
    let to = d.results(words)?;
    let name = d.take("", &[])?.name().unwrap_or_default();
    let axis =
        |prefix| ["X", "Y", "Z"].iter().position(|&axis| name.strip_prefix(prefix) == Some(axis));
    let register = match name {
        "SR_LANEID" => Special::Lane,
        "SR_EQMASK" => Special::LaneMask([false, true, false]),
        "SR_LTMASK" => Special::LaneMask([true, false, false]),
        "SR_LEMASK" => Special::LaneMask([true, true, false]),
        "SR_GTMASK" => Special::LaneMask([false, false, true]),
        "SR_GEMASK" => Special::LaneMask([false, true, true]),
        "SR_VIRTID" => Special::Warp,
        "SR_VIRTUALSMID" => Special::Sm,
        "SR_CgaCtaId" => Special::ClusterRank,
        "SR_SMEMSZ" => Special::SharedBytes,
        "SR_CLOCKLO" => Special::Clock(0),
        "SR_CLOCKHI" => Special::Clock(32),
        "SR_GLOBALTIMERLO" => Special::Timer(0),
        "SR_GLOBALTIMERHI" => Special::Timer(32),
        _ => match axis("SR_TID.").map(Special::Thread).or(axis("SR_CTAID.").map(Special::Block)) {
            Some(register) => register,
            None => return fixed(d, name, to),
        },
    };
    d.effect(Effect::Special { register, to, lanes: d.extra_lanes() })
}

/// The special registers that are the same in every launch.
fn fixed(d: &mut Decoder<'_>, name: &str, to: [Slot; 2]) -> Decoded {
    let value = match name {
        // `SR_CgaSize` only chooses among copies of the cluster's shape in constant bank 0.
        "SRZ" | "SR_CgaSize" | "SR_SWINLO" | "SR_LWINLO" => 0,
        "SR_SWINHI" => split(SHARED_WINDOW)[1],
        "SR_LWINHI" => split(LOCAL_WINDOW)[1],
        "SR_LMEMHIOFF" => STACK_TOP - STACK_BYTES,
        _ => return d.refuse("is not a special register that is implemented"),
    };
    let value = d.pooled(Constant::Immediate(value), Role::Data);
    d.lanewise(to, [value], |[value]| [value, 0]);
    Ok(())
}

/// `B2R.RESULT d [, p]`
pub(super) fn barrier_vote(d: &mut Decoder<'_>) -> Decoded {
    d.required(&[("RESULT", ())])?;
    let to = [d.result()?, d.predicate_result()?];
    d.effect(Effect::Special { register: Special::BarrierVote, to, lanes: 0 })
}

/// Fences, cache control and waits. Memory is always coherent here, so they change no value.
pub(super) fn ordering(d: &mut Decoder<'_>) -> Decoded {
    if d.instruction.memory().is_some() {
        return super::access::prefetch(d);
    }
    d.ignore(match d.opcode {
        Opcode::MEMBAR => "SC ALL MMIO CTA SM GPU SYS VC",
        Opcode::CCTL => "E IVALL IV WB WBALL PF1 PF2",
        Opcode::FENCE => "VIEW ASYNC S G",
        Opcode::DEPBAR => "LE",
        _ => "",
    });
    if matches!(d.opcode, Opcode::CCTL | Opcode::DEPBAR) {
        d.operands = &[];
    }
    Ok(())
}
