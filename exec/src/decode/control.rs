//! Branches, calls, convergence and barriers.

use cyclewarp_isa::{AddressPart, Opcode, Operand, Register};

use super::{Decoded, Decoder};
use crate::module::{code_address, function_address};
use crate::op::{Arrival, Control, Effect, Gathering, Jump, LaneSet, Role, Taken, Tally};
use crate::registers::{Slot, split};

pub(crate) const CONVERGENCE_BARRIERS: u8 = 16;
const EVERY_LANE: LaneSet = LaneSet { slot: Slot::ZERO, inverted: true };

fn barrier_number(operand: &Operand) -> Option<u8> {
    operand.name()?.strip_prefix('B')?.parse().ok().filter(|&number| number < CONVERGENCE_BARRIERS)
}

impl Decoder<'_> {
    fn control(&mut self, control: Control) -> Decoded {
        self.effect(Effect::Control(control))
    }

    fn offset(&mut self) -> Decoded<u64> {
        match self.take("", &[])?.integer() {
            Some(offset) => Ok(offset as u64),
            None => {
                self.refuse("is not a label of this function; -G and -rdc code needs its cubin")
            }
        }
    }

    fn target(&mut self) -> Decoded<u32> {
        let address = code_address(self.place.function, self.offset()?);
        self.place.layout.position(address).map_or_else(|| self.refuse("is not an instruction"), Ok)
    }

    fn lane_set(&mut self) -> Decoded<LaneSet> {
        let operand = self.take("~", &[])?;
        Ok(LaneSet { slot: self.word(operand, 0, Role::Steering)?, inverted: operand.inverted })
    }

    fn convergence_barrier(&mut self) -> Decoded<u8> {
        barrier_number(self.take("", &[])?).map_or_else(|| self.refuse("is not B0 to B15"), Ok)
    }

    fn steering(&mut self) -> Decoded<Slot> {
        self.sources(1, Role::Steering).map(|[slot]| slot)
    }
}

/// `BRA [p,] target`. `BRA.DIV [lanes,] target` is taken if some of the lanes are elsewhere, and
/// `BRA.CONV` if none is. A lane whose guard fails counts as elsewhere: the compiler guards these
/// with a test that the lanes have named the same mask. `.U` promises that all lanes agree.
pub(super) fn branch(d: &mut Decoder<'_>) -> Decoded {
    let condition = d.condition()?;
    let when = if let Some(converged) = d.choice(&[("DIV", false), ("CONV", true)]) {
        let lanes = if d.operands.len() > 1 { d.lane_set()? } else { EVERY_LANE };
        Taken::IfConverged(converged, lanes, condition)
    } else if d.flag("U") && condition.is_none() && d.flag("ANY") {
        Taken::Together
    } else {
        Taken::Where(condition)
    };
    let target = d.target()?;
    d.control(Control::Branch { target, when, is_call: false })
}

/// `CALL`, `RET` and `BRX`. There is no hardware stack: the caller puts the return address into a
/// register pair. `.REL` addresses count from the function's start, and those of `BRX` from the
/// next instruction.
pub(super) fn jump(d: &mut Decoder<'_>) -> Decoded {
    let is_call = d.opcode == Opcode::CALL;
    let is_table = !is_call && d.opcode != Opcode::RET;
    let is_absolute = !is_table && d.required(&[("ABS", true), ("REL", false)])?;
    d.ignore(if is_call { "NOINC" } else { "NODEC" });
    let has_pair = d.operands.first().is_some_and(|operand| operand.register().is_some());
    let pair = if has_pair { d.sources(2, Role::Steering)? } else { [Slot::ZERO; 2] };
    let mut offset = if has_pair && d.operands.is_empty() { 0 } else { d.offset()? };
    if let Some(relocation) = d.place.relocation.take_if(|own| own.part == AddressPart::Whole) {
        let symbol = &relocation.reference;
        offset = function_address(&d.place.layout.module, symbol)
            .ok_or_else(|| format!("it calls `{symbol}`, which the module does not have"))?;
    } else if !is_absolute {
        let origin = if is_table { u64::from(d.instruction.pc.0) + 16 } else { 0 };
        offset = code_address(d.place.function, origin.wrapping_add(offset));
    } else if !has_pair {
        return d.refuse("is relocated, as in -G and -rdc code, which needs its cubin");
    }
    if let (false, Some(target)) = (has_pair, d.place.layout.position(offset)) {
        return d.control(Control::Branch { target, when: Taken::Where(None), is_call });
    }
    let kind = if is_call && is_absolute {
        let link = Register::parse("R20").expect("it is a register");
        Jump::Function([d.read(link, 0, Role::Steering)?, d.read(link, 1, Role::Steering)?])
    } else if is_call || is_table {
        Jump::Table
    } else {
        Jump::Return
    };
    d.control(Control::Jump { pair, offset, kind })
}

/// `LEPC d [, label]` gives the label's address, or its own.
pub(super) fn own_address(d: &mut Decoder<'_>) -> Decoded {
    let to: [Slot; 2] = d.results(2)?;
    let offset = if d.operands.is_empty() { d.instruction.pc.0.into() } else { d.offset()? };
    let address = split(code_address(d.place.function, offset)).map(|word| d.immediate(word));
    d.lanewise(to, address, |address| address);
    Ok(())
}

/// `BSSY barrier, label`, `BSYNC barrier` and `BREAK [p,] barrier`.
pub(super) fn convergence(d: &mut Decoder<'_>) -> Decoded {
    // Blackwell's compiler says what it has proved of the paths, which changes none of them.
    d.ignore("RECONVERGENT RELIABLE");
    let condition = if d.opcode == Opcode::BREAK { d.condition()? } else { None };
    let barrier = d.convergence_barrier()?;
    let control = match d.opcode {
        Opcode::BSSY => d.offset().map(|_| Control::Expect(barrier))?,
        Opcode::BSYNC => Control::Converge(barrier),
        _ => Control::Break(barrier, condition),
    };
    d.control(control)
}

/// `BMOV.32[.CLEAR] d, barrier` and `BMOV.32 barrier, a`, around calls.
pub(super) fn move_barrier(d: &mut Decoder<'_>) -> Decoded {
    d.required(&[("32", ())])?;
    let control = if d.operands.first().and_then(barrier_number).is_some() {
        Control::Restore { barrier: d.convergence_barrier()?, from: d.steering()? }
    } else {
        Control::Save {
            to: d.result()?,
            barrier: d.convergence_barrier()?,
            clears: d.flag("CLEAR"),
        }
    };
    d.control(control)
}

/// `RPCMOV.32 Rpc.LO, a` and `RPCMOV.32 d, Rpc.LO`. Blackwell's compiler keeps a value there for a while.
pub(super) fn move_return_address(d: &mut Decoder<'_>) -> Decoded {
    d.required(&[("32", ())])?;
    // `URZ` has no row of its own, so it can name this one.
    let kept = d.slots.register(Register::URZ);
    let is_named = |operand: &Operand| operand.name() == Some("Rpc.LO");
    if d.operands.first().is_some_and(is_named) {
        let (_, [from]) = (d.take("", &[])?, d.sources(1, Role::Data)?);
        d.op.writes.push(kept);
        d.copy(kept, from);
    } else {
        let to = d.result()?;
        if !is_named(d.take("", &[])?) {
            return d.refuse("is not `Rpc.LO`");
        }
        d.op.reads.push((kept, Role::Data));
        d.copy(to, kept);
    }
    Ok(())
}

/// `EXIT [p]`, `BPT.TRAP`, `YIELD`, `NANOSLEEP time` and `WARPSYNC lanes`.
pub(super) fn stop_or_wait(d: &mut Decoder<'_>) -> Decoded {
    let control = match d.opcode {
        Opcode::EXIT => Control::Exit(d.condition()?),
        Opcode::BPT => {
            d.required(&[("TRAP", ())]).and(d.literal(u32::MAX))?;
            Control::Trap
        }
        Opcode::NANOSLEEP => {
            // With `.SYNCS` it is part of the wait for an mbarrier, which ends it.
            let (is_wait, time) = (d.flag("SYNCS"), d.steering()?);
            if is_wait { Control::Yield } else { Control::Sleep(time) }
        }
        Opcode::YIELD => Control::Yield,
        _ => {
            let lanes = if d.flag("ALL") { EVERY_LANE } else { d.lane_set()? };
            let modes =
                [("EXCLUSIVE", Gathering::Exclusive), ("COLLECTIVE", Gathering::Collective)];
            let mode = d.choice(&modes).unwrap_or(Gathering::Shared);
            if mode == Gathering::Collective {
                d.offset()?;
            }
            Control::Gather { lanes, mode }
        }
    };
    d.control(control)
}

/// `BAR.{SYNC,ARV} id [, threads]` and `BAR.RED.{POPC,AND,OR} id, [threads,] p`. One register can hold both numbers.
pub(super) fn barrier(d: &mut Decoder<'_>) -> Decoded {
    d.ignore("DEFER_BLOCKING");
    let (waits, votes) =
        d.required(&[("SYNC", (true, false)), ("ARV", (false, false)), ("RED", (true, true))])?;
    let id = d.steering()?;
    let has_count = !d.operands.is_empty() && !d.next_is_predicate();
    let threads = has_count.then(|| d.steering()).transpose()?;
    let tallies = [("POPC", Tally::Count), ("AND", Tally::All), ("OR", Tally::Any)];
    let vote = if votes { Some((d.required(&tallies)?, d.condition()?)) } else { None };
    d.effect(Effect::Barrier(Arrival { id, threads, waits, vote }))
}
