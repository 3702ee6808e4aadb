//! A warp's calls of `vprintf`.

use cyclewarp_isa::Register;

use super::Warp;
use crate::access::Memories;
use crate::module::external_at;
use crate::printf::gather;
use crate::registers::{Slot, join, lanes_of};
use crate::surroundings::Surroundings;

/// Beyond this many pieces a launch prints no more, as when the driver's buffer is full.
const MOST_PIECES: usize = 1 << 20;

impl Warp {
    /// Before a call through a pointer: prints for the lanes that call `vprintf`.
    #[cold]
    pub(super) fn print(
        &mut self,
        (pair, offset): ([Slot; 2], u64),
        lanes: u32,
        around: &mut Surroundings<'_>,
    ) -> Result<(), String> {
        let plan = around.plan;
        let Some(printed) = &plan.printed else { return Ok(()) };
        let mut printed = printed.lock().expect("no holder panics");
        let (registers, memories) =
            (plan.registers(&mut self.rows), Memories { around, stack: &mut self.stack });
        // The format and the list of arguments come in R4 to R7.
        let slot = |name| {
            Register::parse(name).and_then(|own| plan.code.slots.find(own)).unwrap_or(Slot::ZERO)
        };
        let [format, arguments] = [["R4", "R5"], ["R6", "R7"]].map(|pair| pair.map(slot));
        for lane in lanes_of(lanes) {
            let value =
                |[low, high]: [Slot; 2]| join(registers.get(low)[lane], registers.get(high)[lane]);
            let callee = external_at(&plan.code.layout.module, value(pair).wrapping_add(offset));
            if callee == Some("vprintf") && printed.len() < MOST_PIECES {
                printed.extend(gather(value(format), value(arguments), |address| {
                    memories.byte(lane, address)
                })?);
            }
        }
        Ok(())
    }
}
