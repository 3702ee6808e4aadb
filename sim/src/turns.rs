//! Lets timing steer races.
//!
//! Where warps of different SMs poll, lock or retry, a warp's next steps depend on what the others
//! have done so far. Its SM then stands still until all others have reached that cycle. That costs
//! no simulated time, and the order, by cycle and then by SM, is the same on any host.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::engine::time::Cycle;
use crate::probe::Probe;
use crate::sm::Sm;

/// Each SM has run to `end`, or to a turn before it. Afterwards all have run to `end`.
pub(crate) fn take_turns<P: Probe>(sms: &mut [Sm<'_, P>], end: Cycle) {
    let turns = sms.iter().enumerate().filter_map(|(index, sm)| Some(Reverse((sm.turn()?, index))));
    let mut waiting = BinaryHeap::from_iter(turns);
    while let Some(Reverse((now, index))) = waiting.pop() {
        sms[index].take_turn(now, end);
        waiting.extend(sms[index].turn().map(|next| Reverse((next, index))));
    }
}
