//! A timing wheel: events of one component, due in the order in which they were scheduled.

use std::collections::BTreeMap;

use super::time::Cycle;

const SPAN: u64 = 128;
const END: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Node<T> {
    event: T,
    next: u32,
}

/// Events up to [`SPAN`] cycles ahead are linked lists in one arena, so that scheduling does not
/// allocate and a whole wheel stays in a few cache lines.
pub(crate) struct Calendar<T> {
    /// The first and last node of each cycle's list.
    lists: [(u32, u32); SPAN as usize],
    occupied: u128,
    nodes: Vec<Node<T>>,
    free: u32,
    distant: BTreeMap<(Cycle, u64), T>,
    distant_sequence: u64,
    next_distant: Cycle,
    next: Cycle,
}

impl<T: Copy> Calendar<T> {
    pub(crate) fn new() -> Self {
        Self {
            lists: [(END, END); SPAN as usize],
            occupied: 0,
            nodes: Vec::new(),
            free: END,
            distant: BTreeMap::new(),
            distant_sequence: 0,
            next_distant: Cycle::NEVER,
            next: Cycle::NEVER,
        }
    }

    pub(crate) fn prefetch(&self) {
        super::host_cache::prefetch(&self.nodes[..]);
    }

    /// When the next event is due.
    #[inline]
    pub(crate) fn next_due(&self) -> Cycle {
        self.next
    }

    /// Schedules an event for `due`, or for the next cycle if that is later.
    #[inline(always)]
    pub(crate) fn schedule(&mut self, now: Cycle, due: Cycle, event: T) {
        let due = due.max(now.next());
        self.next.lower_to(due);
        if due - now >= SPAN {
            return self.schedule_distant(due, event);
        }
        let node = Node { event, next: END };
        let index = match self.nodes.get_mut(self.free as usize) {
            Some(free) => std::mem::replace(&mut self.free, std::mem::replace(free, node).next),
            None => {
                self.nodes.push(node);
                self.nodes.len() as u32 - 1
            }
        };
        let slot = (due.0 % SPAN) as usize;
        let (first, last) = &mut self.lists[slot];
        if *first == END {
            *first = index;
            self.occupied |= 1 << slot;
        } else {
            self.nodes[*last as usize].next = index;
        }
        *last = index;
    }

    /// Takes an event that is due. No cycle with an event may be skipped.
    #[inline]
    pub(crate) fn pop(&mut self, now: Cycle) -> Option<T> {
        if self.next > now {
            return None;
        }
        if self.next_distant <= now {
            return self.pop_distant();
        }
        let slot = (now.0 % SPAN) as usize;
        let first = &mut self.lists[slot].0;
        if let Some(node) = self.nodes.get_mut(*first as usize) {
            let next = std::mem::replace(&mut node.next, self.free);
            self.free = std::mem::replace(first, next);
            return Some(node.event);
        }
        self.occupied &= !(1 << slot);
        self.next = self.next_distant;
        if self.occupied != 0 {
            let ahead = self.occupied.rotate_right(slot as u32).trailing_zeros();
            self.next.lower_to(Cycle(now.0 + u64::from(ahead)));
        }
        None
    }

    #[cold]
    fn schedule_distant(&mut self, due: Cycle, event: T) {
        self.distant_sequence += 1;
        self.distant.insert((due, self.distant_sequence), event);
        self.next_distant.lower_to(due);
    }

    #[cold]
    fn pop_distant(&mut self) -> Option<T> {
        let (_, event) = self.distant.pop_first()?;
        self.next_distant =
            self.distant.first_key_value().map_or(Cycle::NEVER, |(&(due, _), _)| due);
        Some(event)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_come_by_time_and_then_in_the_order_of_scheduling() {
        let mut calendar = Calendar::new();
        for (due, event) in [(300, 'c'), (127, 'b'), (0, 'a'), (300, 'd')] {
            calendar.schedule(Cycle(0), Cycle(due), event);
        }
        calendar.schedule(Cycle(0), Cycle(200), '+');
        let mut seen = Vec::new();
        while calendar.next_due() != Cycle::NEVER {
            let now = calendar.next_due();
            while let Some(event) = calendar.pop(now) {
                seen.push((now.0, event));
                if event == '+' {
                    calendar.schedule(now, Cycle(300), 'e');
                }
            }
        }
        assert_eq!(seen, [(1, 'a'), (127, 'b'), (200, '+'), (300, 'c'), (300, 'd'), (300, 'e')]);
    }
}
