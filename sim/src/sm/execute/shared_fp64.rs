//! The FP64 unit that the sub-cores of a consumer chip share.
//!
//! A stream of one opcode reaches its peak (measured: gb-strides), and no profile of mixed code is
//! over 86% of that. That a change of opcode is what costs the rest is assumed.

use cyclewarp_configs::{Cycles, SmConfig};
use cyclewarp_isa::Opcode;

#[derive(Default)]
pub(crate) struct SharedFp64 {
    last: Option<Opcode>,
}

impl SharedFp64 {
    /// How much longer than its interval an instruction holds the unit.
    pub(crate) fn switch_to(&mut self, opcode: Opcode, config: &SmConfig) -> Cycles {
        let is_other = self.last.replace(opcode).is_some_and(|last| last != opcode);
        if is_other { config.fp64_switch } else { Cycles(0) }
    }
}
