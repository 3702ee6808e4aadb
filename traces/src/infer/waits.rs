//! Sets wait masks: a forward data-flow analysis of which registers each counter protects.

use cyclewarp_isa::{CounterId, Program, RegisterSet};

use super::Analysis;

/// The registers that a counter's outstanding producers have yet to write and to read.
#[derive(Clone, Copy, Default, PartialEq)]
struct Outstanding {
    writes: RegisterSet,
    reads: RegisterSet,
}

type State = [Outstanding; CounterId::COUNT];

pub(super) fn assign(program: &mut Program, analysis: &Analysis<'_>) {
    let mut before = vec![State::default(); analysis.order.len()];
    let mut stale = vec![true; analysis.order.len()];
    // States only grow, so this ends; usually after one pass for each level of loops.
    while stale.contains(&true) {
        for &id in &analysis.order {
            if !std::mem::take(&mut stale[id.index()]) {
                continue;
            }
            let own = &analysis.registers[id.index()];
            let control = &mut program.instructions[id.index()].control;
            let mut state = before[id.index()];
            for counter in CounterId::all() {
                let outstanding = &mut state[counter.index()];
                if own.depends_on(&outstanding.writes) || own.writes.overlaps(&outstanding.reads) {
                    control.wait.insert(counter);
                    *outstanding = Outstanding::default();
                }
            }
            if let Some(counter) = control.write {
                state[counter.index()].writes.add(&own.writes);
            }
            if let Some(counter) = control.read {
                state[counter.index()].reads.add(&own.reads);
            }
            for next in analysis.flow.successors(id) {
                stale[next.index()] |= merge(&mut before[next.index()], &state);
            }
        }
    }
}

/// Returns whether `into` grew.
fn merge(into: &mut State, from: &State) -> bool {
    let old = *into;
    for (into, from) in into.iter_mut().zip(from) {
        into.writes.add(&from.writes);
        into.reads.add(&from.reads);
    }
    *into != old
}
