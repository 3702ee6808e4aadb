//! A stream buffer: a FIFO of consecutive lines of code that were requested early (Jouppi, 1990).
//!
//! Eight lines gave the paper's lowest error (table 5). Fetches are compared with the head only.

use std::collections::VecDeque;

use crate::sm::base::ids::Generation;
use crate::stats::{Counter, Stats};

/// How a fetch relates to the head.
pub(super) enum Head {
    /// The head was the line, and has left the FIFO.
    Taken,
    /// The head is the line, and is still on its way.
    Awaited,
    Other,
}

pub(super) struct StreamBuffer {
    capacity: usize,
    /// Whether each line has arrived, from `head` on.
    arrived: VecDeque<bool>,
    head: u64,
    is_running: bool,
    is_head_awaited: bool,
    generation: Generation,
}

impl StreamBuffer {
    pub(super) fn new(lines: u32) -> Self {
        Self {
            capacity: lines as usize,
            arrived: VecDeque::new(),
            head: 0,
            is_running: false,
            is_head_awaited: false,
            generation: Generation::default(),
        }
    }

    #[inline]
    pub(super) fn has_head(&self, line: u64) -> bool {
        line == self.head && !self.arrived.is_empty()
    }

    pub(super) fn is_awaited(&self) -> bool {
        self.is_head_awaited
    }

    /// A fetch wants the head.
    pub(super) fn take_head(&mut self, stats: &mut Stats) -> Head {
        stats.add(Counter::UsefulPrefetches, !self.is_head_awaited);
        if self.arrived[0] {
            self.pop();
            return Head::Taken;
        }
        self.is_head_awaited = true;
        Head::Awaited
    }

    /// Drops the old stream, whose replies the new generation tells apart.
    pub(super) fn restart_at(&mut self, first: u64, generation: Generation) {
        self.arrived.clear();
        (self.head, self.is_running, self.generation) = (first, true, generation);
    }

    /// The next line to request, if there is room for it.
    #[inline]
    pub(super) fn wanted(&self) -> Option<u64> {
        (self.is_running && self.arrived.len() < self.capacity)
            .then(|| self.head + self.arrived.len() as u64)
    }

    pub(super) fn requested(&mut self) -> Generation {
        self.arrived.push_back(false);
        self.generation
    }

    /// The stream ends for good at a line that the cache has or is fetching.
    pub(super) fn stop(&mut self) {
        self.is_running = false;
    }

    /// Returns whether a fetch was waiting for the line, which has then left the FIFO.
    pub(super) fn arrived(&mut self, line: u64, generation: Generation) -> bool {
        if generation != self.generation {
            return false;
        }
        self.arrived[(line - self.head) as usize] = true;
        let was_awaited = line == self.head && self.is_head_awaited;
        if was_awaited {
            self.pop();
        }
        was_awaited
    }

    fn pop(&mut self) {
        self.arrived.pop_front();
        self.head += 1;
        self.is_head_awaited = false;
    }
}
