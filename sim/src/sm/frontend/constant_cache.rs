//! The two L0 constant caches (the paper, section 5.4). They are separate: `LDC` does not warm
//! the one that operands use. Both miss into the L1 instruction and constant cache.

use super::l1_instruction::L1Instruction;
use crate::memory::cache::mshr::Mshrs;
use crate::memory::cache::tags::Tags;
use crate::memory::message::Entry;
use crate::memory::sectors::Sectors;
use crate::plan::constant_line::ConstantLine;
use crate::plan::ids::LaunchId;
use crate::probe::Probe;
use crate::sm::base::context::Context;
use crate::sm::base::ids::L0Request;
use crate::stats::Counter;

/// Each sub-core's cache for the operands of fixed-latency instructions. Issue looks them up.
pub(crate) struct FixedConstantCache {
    sub_core: u8,
    tags: Tags,
    /// Already the most recent of its set, so it need not be looked up.
    last_hit: Option<ConstantLine>,
    misses: Vec<ConstantLine>,
}

impl FixedConstantCache {
    pub(crate) fn new(sub_core: u8, tags: Tags) -> Self {
        Self { sub_core, tags, last_hit: None, misses: Vec::new() }
    }

    /// Whether an instruction needs no look-up for its operand, if it has one.
    #[inline]
    pub(crate) fn surely_has(&self, line: Option<ConstantLine>) -> bool {
        line.is_none() | (line == self.last_hit)
    }

    /// Whether the read hits. If not, the line is on its way.
    #[inline]
    pub(crate) fn read<P: Probe>(
        &mut self,
        line: ConstantLine,
        launch: LaunchId,
        l1i: &mut L1Instruction,
        cx: &mut Context<'_, P>,
    ) -> bool {
        if self.tags.touch(line.0.into()) {
            self.last_hit = Some(line);
            return true;
        }
        if !self.misses.contains(&line) {
            self.misses.push(line);
            l1i.request(L0Request::FixedConstants { sub_core: self.sub_core, line }, launch);
            cx.stats(launch).count(Counter::FixedConstantMisses);
        }
        false
    }

    pub(crate) fn fill(&mut self, line: ConstantLine) {
        self.misses.retain(|&missing| missing != line);
        self.tags.insert(line.0.into());
        self.last_hit = None;
    }

    /// Invalidates the bank that starts at this line.
    pub(crate) fn forget_bank(&mut self, first: ConstantLine) {
        self.tags.forget(&first.bank_lines());
        self.last_hit = None;
    }

    pub(crate) fn into_tags(self) -> Tags {
        self.tags
    }
}

/// The SM's cache for `LDC`, within the LSU.
pub(crate) struct VariableConstantCache {
    tags: Tags,
    /// The waiters are entries of the pending request table.
    mshrs: Mshrs<Entry>,
}

impl VariableConstantCache {
    pub(crate) fn new(tags: Tags) -> Self {
        Self { tags, mshrs: Mshrs::unbounded() }
    }

    /// Whether the read hits. If not, [`fill`](Self::fill) will name the entry.
    pub(crate) fn read<P: Probe>(
        &mut self,
        line: ConstantLine,
        entry: Entry,
        launch: LaunchId,
        l1i: &mut L1Instruction,
        cx: &mut Context<'_, P>,
    ) -> bool {
        if self.tags.touch(line.0.into()) {
            return true;
        }
        if self.mshrs.requested(line.0.into()) == Some(Sectors::NONE) {
            l1i.request(L0Request::VariableConstants { line }, launch);
            cx.stats(launch).count(Counter::VariableConstantMisses);
        }
        self.mshrs.wait(line.0.into(), entry, Sectors::ALL, Sectors::ALL);
        false
    }

    pub(crate) fn fill(&mut self, line: ConstantLine, served: impl FnMut(Entry)) {
        self.tags.insert(line.0.into());
        self.mshrs.fill(line.0.into(), Sectors::ALL, served);
    }

    /// Invalidates the bank that starts at this line.
    pub(crate) fn forget_bank(&mut self, first: ConstantLine) {
        self.tags.forget(&first.bank_lines());
    }

    pub(crate) fn into_tags(self) -> Tags {
        self.tags
    }
}
