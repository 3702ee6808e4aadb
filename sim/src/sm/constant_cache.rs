//! The two L0 constant caches (the paper, section 5.4). They are separate: `LDC` does not warm
//! the one that operands use. Both miss into the L1 instruction and constant cache.

use cyclewarp_configs::{CONSTANT_LINE_BYTES, ConstantConfig, LINE_BYTES};
use cyclewarp_isa::{Instruction, Opcode};

use super::l1_instruction::{Destination, L1Instruction};
use crate::memory::{MissTable, Sectors, Tags};
use crate::{Counter, Stats};

const LINES_PER_BANK: u32 = (64 << 10) / CONSTANT_LINE_BYTES as u32;
/// Where the banks lie in device memory: above any real address.
const BANKS_ADDRESS: u64 = 1 << 62;
/// The address and size of what a launch writes into bank 0: its shape and up to 4 KiB of parameters.
pub(crate) const PARAMETERS: (u64, u64) = (BANKS_ADDRESS, 5 << 10);

/// A line of a constant bank.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ConstantLine(pub(super) u32);

impl ConstantLine {
    /// The line of an instruction's constant operand, leaving out any index register. Text
    /// traces do not give it; their constant loads are taken to read one line of parameters.
    pub(crate) fn of(instruction: &Instruction) -> Option<Self> {
        match instruction.constant() {
            Some((bank, address)) => Some(
                Self(u32::from(bank) * LINES_PER_BANK)
                    .in_same_bank(address.offset as u64 / CONSTANT_LINE_BYTES),
            ),
            None => matches!(instruction.opcode, Opcode::LDC | Opcode::ULDC).then_some(Self(0)),
        }
    }

    pub(super) fn in_same_bank(self, line: u64) -> Self {
        Self(self.0 - self.0 % LINES_PER_BANK + line as u32 % LINES_PER_BANK)
    }

    pub(super) fn device_line(self) -> u64 {
        (BANKS_ADDRESS + u64::from(self.0) * CONSTANT_LINE_BYTES) / LINE_BYTES
    }
}

/// Each sub-core's cache for the operands of fixed-latency instructions. Issue looks them up.
pub(super) struct FixedConstantCache {
    tags: Tags,
    /// Already the most recent of its set, so it need not be looked up.
    last_hit: Option<ConstantLine>,
    misses: Vec<ConstantLine>,
}

impl FixedConstantCache {
    pub(super) fn new(config: &ConstantConfig) -> Self {
        let tags = Tags::new(config.fixed_size.0 / CONSTANT_LINE_BYTES, config.fixed_ways);
        Self { tags, last_hit: None, misses: Vec::new() }
    }

    /// Whether it hits. If not, the line is on its way.
    #[inline]
    pub(super) fn read(
        &mut self,
        sub_core: u8,
        line: ConstantLine,
        l1i: &mut L1Instruction,
        stats: &mut Stats,
    ) -> bool {
        if self.last_hit == Some(line) || !self.tags.touch(line.0.into()).is_empty() {
            self.last_hit = Some(line);
            return true;
        }
        if !self.misses.contains(&line) {
            self.misses.push(line);
            l1i.request(Destination::FixedConstants { sub_core, line });
            stats.count(Counter::FixedConstantMisses);
        }
        false
    }

    pub(super) fn fill(&mut self, line: ConstantLine) {
        self.misses.retain(|&missing| missing != line);
        self.tags.insert(line.0.into());
        self.last_hit = None;
    }
}

/// The SM's cache for `LDC`, within the memory unit.
pub(super) struct VariableConstantCache {
    tags: Tags,
    /// The waiters are entries of the pending request table.
    misses: MissTable<u16>,
}

impl VariableConstantCache {
    pub(super) fn new(config: &ConstantConfig) -> Self {
        let tags = Tags::new(config.variable_size.0 / CONSTANT_LINE_BYTES, config.variable_ways);
        Self { tags, misses: MissTable::unbounded() }
    }

    /// Whether it hits. If not, [`fill`](Self::fill) will name the entry.
    pub(super) fn read(
        &mut self,
        line: ConstantLine,
        entry: u16,
        l1i: &mut L1Instruction,
        stats: &mut Stats,
    ) -> bool {
        if !self.tags.touch(line.0.into()).is_empty() {
            return true;
        }
        if self.misses.requested(line.0.into()) == Some(Sectors::NONE) {
            l1i.request(Destination::VariableConstants { line });
            stats.count(Counter::VariableConstantMisses);
        }
        self.misses.wait(line.0.into(), entry, Sectors::ALL, Sectors::ALL);
        false
    }

    pub(super) fn fill(&mut self, line: ConstantLine, served: impl FnMut(u16)) {
        self.tags.insert(line.0.into());
        self.misses.fill(line.0.into(), Sectors::ALL, served);
    }
}
