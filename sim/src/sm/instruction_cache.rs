//! A sub-core's L0 instruction cache, with its stream buffer beside it.

use cyclewarp_configs::{LINE_BYTES, SmConfig};

use super::l1_instruction::{Destination, L1Instruction};
use super::stream_buffer::{Generation, Head, StreamBuffer};
use crate::memory::Tags;
use crate::{Counter, Stats};

pub(super) struct InstructionCache {
    sub_core: u8,
    /// None if every fetch hits.
    tags: Option<Tags>,
    /// Lines that fetches have asked for and that have not come.
    misses: Vec<u64>,
    stream: StreamBuffer,
}

impl InstructionCache {
    pub(super) fn new(sub_core: u8, config: &SmConfig) -> Self {
        let tags = (!config.l0i.perfect)
            .then(|| Tags::new(config.l0i.size.0 / LINE_BYTES, config.l0i.ways));
        Self {
            sub_core,
            tags,
            misses: Vec::new(),
            stream: StreamBuffer::new(config.prefetch.lines),
        }
    }

    /// Whether the line is here. If not, [`fill`](Self::fill) will say when it is.
    #[inline]
    pub(super) fn fetch(&mut self, line: u64, l1i: &mut L1Instruction, stats: &mut Stats) -> bool {
        let Some(tags) = &mut self.tags else { return true };
        match self.stream.ask_for(line, stats) {
            Head::Taken => {
                tags.insert(line);
                return true;
            }
            Head::Awaited => return false,
            Head::Other => {}
        }
        if !tags.touch(line).is_empty() {
            return true;
        }
        if !self.misses.contains(&line) {
            self.misses.push(line);
            self.stream.restart_after(line);
            l1i.request(Destination::Instructions {
                sub_core: self.sub_core,
                line,
                prefetch: None,
            });
            stats.count(Counter::L0InstructionMisses);
        }
        false
    }

    /// Asks for the stream's next line, behind any demand miss. Returns whether it wants more.
    #[inline]
    pub(super) fn prefetch(&mut self, l1i: &mut L1Instruction, stats: &mut Stats) -> bool {
        let Some(line) = self.stream.wanted() else { return false };
        if self.misses.contains(&line) || self.tags.as_ref().is_some_and(|tags| tags.holds(line)) {
            self.stream.stop();
        } else if l1i.has_room_for(self.sub_core) {
            let prefetch = Some(self.stream.requested());
            l1i.request(Destination::Instructions { sub_core: self.sub_core, line, prefetch });
            stats.count(Counter::Prefetches);
        }
        self.stream.wanted().is_some()
    }

    /// A line has come. Returns whether it entered the cache, as only lines that a fetch asked for do.
    pub(super) fn fill(&mut self, line: u64, prefetch: Option<Generation>) -> bool {
        let enters = prefetch.is_none_or(|generation| self.stream.arrived(line, generation));
        if prefetch.is_none() {
            self.misses.retain(|&missing| missing != line);
        }
        if let Some(tags) = self.tags.as_mut().filter(|_| enters) {
            tags.insert(line);
        }
        enters
    }
}
