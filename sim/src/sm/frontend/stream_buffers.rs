//! Several stream buffers side by side: the multi-way stream buffer (Jouppi, 1990).
//!
//! Warps that are far apart in the code each keep a stream. With only one, each restarts the
//! other's. That a sub-core has more than one is assumed: an RTX 4090 stalls only 0.01 cycles an
//! instruction for fetch with two warps in a loop of 36 KiB.

use cyclewarp_configs::PrefetchConfig;

use super::stream_buffer::{Head, StreamBuffer};
use crate::sm::base::ids::Generation;
use crate::stats::Stats;

pub(super) struct StreamBuffers {
    /// The most recently used first.
    buffers: Vec<StreamBuffer>,
    newest: Generation,
}

impl StreamBuffers {
    pub(super) fn new(config: &PrefetchConfig) -> Self {
        let buffers = (0..config.streams).map(|_| StreamBuffer::new(config.lines)).collect();
        Self { buffers, newest: Generation::default() }
    }

    #[inline]
    pub(super) fn ask_for(&mut self, line: u64, stats: &mut Stats) -> Head {
        let Some(place) = self.buffers.iter().position(|own| own.has_head(line)) else {
            return Head::Other;
        };
        self.buffers[..=place].rotate_right(1);
        self.buffers[0].take_head(stats)
    }

    /// Starts a stream in the least recently used buffer for which no fetch is waiting.
    pub(super) fn restart_at(&mut self, first: u64) {
        let is_on_course = self.buffers.iter().any(|own| own.has_head(first));
        let place = self.buffers.iter().rposition(|own| !own.is_awaited());
        if let Some(place) = place.filter(|_| !is_on_course) {
            self.newest.0 = self.newest.0.wrapping_add(1);
            self.buffers[..=place].rotate_right(1);
            self.buffers[0].restart_at(first, self.newest);
        }
    }

    /// The buffer that requests next, with its line.
    #[inline]
    pub(super) fn wanting(&mut self) -> Option<(u64, &mut StreamBuffer)> {
        self.buffers.iter_mut().find_map(|own| Some((own.wanted()?, own)))
    }

    /// Returns whether a fetch was waiting for the line.
    pub(super) fn arrived(&mut self, line: u64, generation: Generation) -> bool {
        self.buffers.iter_mut().any(|own| own.arrived(line, generation))
    }
}
