//! A sub-core's L0 instruction cache, with its prefetcher and its stream buffers.

use cyclewarp_policy::instruction_prefetcher::{FetchEvent, InstructionPrefetcher, Prefetches};

use super::l1_instruction::L1Instruction;
use super::stream_buffer::Head;
use super::stream_buffers::StreamBuffers;
use crate::memory::cache::tags::Tags;
use crate::memory::sectors::LINE_MASK;
use crate::plan::Plan;
use crate::plan::ids::LaunchId;
use crate::probe::Probe;
use crate::sm::base::context::Context;
use crate::sm::base::ids::{Generation, L0Request};
use crate::stats::{Counter, Stats};

pub(crate) struct L0Instruction {
    sub_core: u8,
    /// None if every fetch hits.
    tags: Option<Tags>,
    /// The lines that are on their way into the cache.
    misses: Vec<u64>,
    streams: StreamBuffers,
    prefetcher: Box<dyn InstructionPrefetcher>,
    shows_all_fetches: bool,
    prefetches: Prefetches,
    /// The latest lines that were prefetched straight into the cache, until a fetch uses them.
    unused: Vec<u64>,
    /// The launch that the prefetcher last heard of, which is charged for its requests.
    launch: LaunchId,
    /// Whether a prefetch waits for the link.
    wants_prefetch: bool,
}

impl L0Instruction {
    const MOST_UNUSED: usize = 256;

    pub(crate) fn new(sub_core: u8, tags: Option<Tags>, plan: &Plan<'_>) -> Self {
        let prefetcher = plan.config.policies.instruction_prefetcher(&plan.machine);
        Self {
            sub_core,
            shows_all_fetches: !prefetcher.needs_only_misses() && tags.is_some(),
            tags,
            misses: Vec::new(),
            streams: StreamBuffers::new(&plan.config.sm.prefetch),
            prefetcher,
            prefetches: Prefetches::default(),
            unused: Vec::new(),
            launch: LaunchId::default(),
            wants_prefetch: false,
        }
    }

    /// Whether the line is here. If not, [`fill`](Self::fill) will say when it is.
    #[inline]
    pub(crate) fn fetch(
        &mut self,
        line: u64,
        launch: LaunchId,
        l1i: &mut L1Instruction,
        stats: &mut Stats,
    ) -> bool {
        let Some(tags) = &mut self.tags else { return true };
        if let Some(position) = self.unused.iter().position(|&unused| unused == line) {
            self.unused.remove(position);
            stats.add(Counter::UsefulPrefetches, tags.holds(line) || self.misses.contains(&line));
        }
        let hits = match self.streams.ask_for(line, stats) {
            Head::Taken => {
                tags.insert(line);
                self.note_wanted();
                true
            }
            Head::Awaited => return false,
            Head::Other => tags.touch(line),
        };
        if hits {
            self.show(FetchEvent::Hit { line }, launch, stats);
        } else if self.misses.contains(&line) {
            self.show(FetchEvent::Awaited { line }, launch, stats);
        } else {
            self.request(line, launch, l1i);
            stats.count(Counter::L0InstructionMisses);
            self.tell_prefetcher(FetchEvent::Missed { line }, launch, stats);
        }
        hits
    }

    /// Tells the prefetcher of an event other than a miss, if it wants those.
    #[inline]
    pub(crate) fn show(&mut self, event: FetchEvent, launch: LaunchId, stats: &mut Stats) {
        if self.shows_all_fetches {
            self.tell_prefetcher(event, launch, stats);
        }
    }

    fn tell_prefetcher(&mut self, event: FetchEvent, launch: LaunchId, stats: &mut Stats) {
        self.launch = launch;
        self.prefetcher.observe(event, &mut self.prefetches, &mut stats.of_policies);
        if let Some(first) = self.prefetches.take_stream() {
            self.streams.restart_at(first & LINE_MASK);
        }
        self.note_wanted();
    }

    fn note_wanted(&mut self) {
        self.wants_prefetch = self.streams.wanting().is_some() || self.prefetches.has_lines();
    }

    fn request(&mut self, line: u64, launch: LaunchId, l1i: &mut L1Instruction) {
        self.misses.push(line);
        l1i.request(
            L0Request::Instructions { sub_core: self.sub_core, line, stream: None },
            launch,
        );
    }

    #[inline]
    pub(crate) fn wants_prefetch(&self) -> bool {
        self.wants_prefetch
    }

    /// Requests one line, behind any demand miss.
    #[inline(never)]
    pub(crate) fn prefetch<P: Probe>(&mut self, l1i: &mut L1Instruction, cx: &mut Context<'_, P>) {
        let has_room = l1i.has_room_for(self.sub_core);
        let has_or_awaits = |line| {
            self.misses.contains(&line) || self.tags.as_ref().is_some_and(|tags| tags.holds(line))
        };
        if let Some((line, buffer)) = self.streams.wanting() {
            if has_or_awaits(line) {
                buffer.stop();
            } else if has_room {
                let stream = Some(buffer.requested());
                l1i.request(
                    L0Request::Instructions { sub_core: self.sub_core, line, stream },
                    self.launch,
                );
                cx.stats(self.launch).count(Counter::Prefetches);
            }
        } else if has_room
            && let Some(line) = self.prefetches.take_line().map(|line| line & LINE_MASK)
            && !has_or_awaits(line)
        {
            self.request(line, self.launch, l1i);
            self.unused.truncate(Self::MOST_UNUSED - 1);
            self.unused.insert(0, line);
            cx.stats(self.launch).count(Counter::Prefetches);
        }
        self.note_wanted();
    }

    /// A line has come. Returns whether it entered the cache; a line of the stream does so only if a
    /// fetch waits for it.
    pub(crate) fn fill(&mut self, line: u64, stream: Option<Generation>) -> bool {
        let enters = stream.is_none_or(|generation| self.streams.arrived(line, generation));
        if stream.is_none() {
            self.misses.retain(|&missing| missing != line);
        }
        if let Some(tags) = self.tags.as_mut().filter(|_| enters) {
            tags.insert(line);
        }
        self.note_wanted();
        enters
    }

    pub(crate) fn into_tags(self) -> Option<Tags> {
        self.tags
    }
}
