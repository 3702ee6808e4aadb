//! Says what each warp of a deadlocked SM waits for.

use super::Sm;
use super::warp::Warp;
use crate::{Cycle, Probe, Stall, StuckWarp};

impl<P: Probe> Sm<'_, P> {
    pub(crate) fn stuck_warps(&self) -> Vec<StuckWarp> {
        let resident = self
            .sub_cores
            .iter()
            .flat_map(|sub_core| &sub_core.warps)
            .filter(|warp| warp.source.is_some());
        let stuck = resident.map(|warp| {
            let instruction = &self.shared.plan.program[warp.step.instruction];
            StuckWarp {
                sm: self.shared.id,
                block: self.shared.blocks.get(warp.block).position,
                warp: warp.number.into(),
                pc: instruction.pc,
                instruction: instruction.to_string(),
                waits_for: self.waits_for(warp),
            }
        });
        let mut stuck: Vec<_> = stuck.collect();
        stuck.sort_by_key(|warp| (warp.block.z, warp.block.y, warp.block.x, warp.warp));
        stuck
    }

    fn waits_for(&self, warp: &Warp) -> String {
        let plan = self.shared.plan;
        let block = self.shared.blocks.get(warp.block);
        let mut barriers = block.barriers.iter().enumerate();
        if let Some((id, barrier)) =
            barriers.find(|(_, barrier)| barrier.waiting >> warp.number & 1 == 1)
        {
            let expected = barrier.expected.unwrap_or(block.live.count_ones());
            return format!(
                "barrier {id}, at which {} of {expected} warps have arrived",
                barrier.arrived
            );
        }
        let counter =
            warp.counters.blocking(Cycle::NEVER, plan.op(warp.step.instruction)).iter().next();
        match (warp.stall, counter) {
            (Some(Stall::LongScoreboard | Stall::ShortScoreboard), Some(counter)) => {
                let (value, producer) = warp.counters.state(counter);
                let producer = &plan.program[producer];
                format!(
                    "counter {counter}, which is {value} and was last raised by `{producer}` at pc {}",
                    producer.pc
                )
            }
            (Some(Stall::Drain | Stall::Membar), _) => {
                format!("{} stores and {} other results", warp.stores, warp.in_flight)
            }
            (Some(reason), _) => format!("an end to its `{}` stall", reason.info().name),
            (None, _) => "room in its unit's queue".into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use cyclewarp_configs::Resolved;
    use cyclewarp_traces::{Input, LoadOptions};

    use super::*;
    use crate::SmId;
    use crate::plan::Plan;

    /// No input can make a counter stick, so this SM is run without any memory behind it.
    #[test]
    fn a_counter_that_nothing_lowers_is_reported_with_its_last_producer() {
        let script = "LDG.E R0, [R2.64] ; stall=2 write=SB3 at=4*lane\nFADD R1, R0, R0 ; wait=SB3";
        let input = Input::from_script(Path::new("lost"), script).unwrap();
        let mut kernel =
            input.launches().next().unwrap().load(&LoadOptions::default()).unwrap().kernel;
        let config = Resolved::load("a40", &["sm.l0i.perfect=true"]).unwrap();
        let plan = Plan::new(config.config(), &kernel.launch, &kernel.program).unwrap();
        let mut sm = Sm::new(SmId(5), &plan, true, Cycle(0), ());
        sm.deliver_block(Cycle(1), kernel.steps.next_block().unwrap().unwrap());
        sm.run_until(Cycle(10_000));

        assert_eq!(sm.next_event(), Cycle::NEVER);
        let [stuck] = &sm.stuck_warps()[..] else { panic!("one warp") };
        assert_eq!((stuck.sm, stuck.warp, stuck.pc.0), (SmId(5), 0, 0x10));
        assert_eq!(
            stuck.waits_for,
            "counter SB3, which is 1 and was last raised by `LDG.E R0, [R2.64]` at pc 0x0000"
        );
    }
}
