//! The instructions whose outcome depends on when they are performed.

use super::Slice;
use crate::code::Code;
use crate::op::{Control, Effect, Op, Transfer};
use crate::registers::Slot;

/// A loop that polls shared memory has no more instructions than this.
const LONGEST_POLL: usize = 16;

impl Slice {
    /// Whether timing decides the steps: a clock steers them, or a read that is meant to see other warps at work.
    pub(crate) fn follows_time(&self, code: &Code) -> bool {
        code.ops.iter().enumerate().any(|(position, op)| {
            self.is_needed[position] && op.reads_time()
                || self.is_contended[position] && races(&code.ops, position)
        })
    }

    /// For each instruction, whether a warp that follows time stops there until the model issues it.
    pub(crate) fn stops(&self, code: &Code) -> Vec<bool> {
        let stops = |(op, &is_contended): (&Op, &bool)| is_contended || op.reads_time();
        code.ops.iter().zip(&self.is_contended).map(stops).collect()
    }
}

fn races(ops: &[Op], position: usize) -> bool {
    let Some(access) = ops[position].access() else { return false };
    match &access.transfer {
        Transfer::Atomic(atomic) => atomic.result[0] != Slot::SINK || atomic.done != Slot::SINK,
        Transfer::Load { .. } | Transfer::Sector { stores: false, .. } => {
            access.is_strong || is_in_polling_loop(ops, position)
        }
        _ => false,
    }
}

/// No modifier marks a volatile read of shared memory, but the compiler puts a `YIELD` in its loop.
fn is_in_polling_loop(ops: &[Op], position: usize) -> bool {
    let yields =
        |op: &Op| matches!(op.effect, Some(Effect::Control(Control::Yield | Control::Sleep(_))));
    let closes_loop = |end: usize| match ops[end].effect {
        Some(Effect::Control(Control::Branch { target, .. })) => {
            let start = target as usize;
            start <= position && end - start < LONGEST_POLL && ops[start..end].iter().any(yields)
        }
        _ => false,
    };
    (position..ops.len()).take(LONGEST_POLL).any(closes_loop)
}

/// Whether a loop starts here that does nothing but read a value and compare it. It has no `YIELD`.
pub(crate) fn is_bare_poll(ops: &[Op], position: u32) -> bool {
    ops[position as usize..].iter().take(4).any(|op| {
        matches!(op.effect, Some(Effect::Control(Control::Branch { target, .. })) if target == position)
    })
}
