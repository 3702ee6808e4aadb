//! `setmaxnreg`: warps give registers back to their block, and others wait until they can take them.

use super::Shared;
use super::blocks::BlockPlace;
use super::event::Event;
use crate::{Cycle, Probe};

/// Registers are counted per thread, and handed out in eights.
const GRANULE: u32 = 8;

#[derive(Clone, Default)]
pub(super) struct RegisterPool {
    pub(super) spare: u32,
    /// What each warp has; empty until one changes that.
    owned: Vec<u32>,
    /// The warps that wait, each with the count that it wants.
    pub(super) wanting: Vec<(u8, u32)>,
}

impl<P: Probe> Shared<'_, P> {
    /// The warp is held until it has that many.
    pub(super) fn set_registers(
        &mut self,
        now: Cycle,
        (block, warp): (BlockPlace, u8),
        count: u32,
    ) {
        let launch = self.plan.launch;
        let resident = self.blocks.get_mut(block);
        let pool = &mut resident.registers;
        pool.owned
            .resize(launch.warps_per_block() as usize, launch.registers.next_multiple_of(GRANULE));
        pool.wanting.push((warp, count));
        self.grant_registers(now, block);
    }

    /// Those of warps that have exited are spare too.
    pub(super) fn grant_registers(&mut self, now: Cycle, block: BlockPlace) {
        loop {
            let resident = self.blocks.get_mut(block);
            let RegisterPool { spare, owned, wanting } = &mut resident.registers;
            let exited =
                owned.iter_mut().enumerate().filter(|(warp, _)| resident.live >> warp & 1 == 0);
            *spare += exited.map(|(_, count)| std::mem::take(count)).sum::<u32>();
            let fits = |&(warp, count): &(u8, u32)| count <= owned[usize::from(warp)] + *spare;
            let Some(at) = wanting.iter().position(fits) else { return };
            let (warp, count) = wanting.remove(at);
            *spare = *spare + std::mem::replace(&mut owned[usize::from(warp)], count) - count;
            self.events.schedule(now, now, Event::Released(self.blocks.warp_id(block, warp)));
        }
    }
}
