//! Where the lines of the constant banks lie.

use std::ops::Range;

use cyclewarp_configs::{CONSTANT_LINE_BYTES, LINE_BYTES};
use cyclewarp_isa::{Instruction, Launch, Opcode};

const LINES_PER_BANK: u32 = (64 << 10) / CONSTANT_LINE_BYTES as u32;
const LINES_PER_KERNEL: u32 = 32 * LINES_PER_BANK;
/// Where the banks lie in device memory: above any real address.
const BANKS_ADDRESS: u64 = 1 << 62;

/// A line of one kernel's constant banks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct ConstantLine(pub(crate) u32);

impl ConstantLine {
    /// What a launch writes into bank 0: its shape, and up to 4 KiB of parameters.
    pub(crate) const PARAMETER_BYTES: u64 = 5 << 10;
    /// The lines of all kernels' banks, as L2 numbers them.
    pub(crate) const DEVICE_LINES: Range<u64> = BANKS_ADDRESS / LINE_BYTES..u64::MAX;

    /// The first line of a kernel's own banks. They are told apart by the hash in its code address.
    pub(crate) fn first_of(launch: &Launch) -> Self {
        Self(((launch.code_address >> 24) as u32).wrapping_mul(LINES_PER_KERNEL))
    }

    /// The line of an instruction's constant operand, in the banks that start at `self`, leaving out
    /// any index register. Text traces do not give the operand; their constant loads are taken to
    /// read one line of parameters.
    pub(crate) fn read_by(self, instruction: &Instruction) -> Option<Self> {
        match instruction.constant() {
            Some((bank, address)) => {
                let bank = Self(self.0.wrapping_add(u32::from(bank) * LINES_PER_BANK));
                Some(bank.in_same_bank(address.offset as u64 / CONSTANT_LINE_BYTES))
            }
            None => (instruction.opcode.regular_twin() == Opcode::LDC).then_some(self),
        }
    }

    pub(crate) fn in_same_bank(self, line: u64) -> Self {
        Self(self.0 - self.0 % LINES_PER_BANK + line as u32 % LINES_PER_BANK)
    }

    /// The lines of the bank that starts here, as the L0 constant caches number them.
    pub(crate) fn bank_lines(self) -> Range<u64> {
        u64::from(self.0)..u64::from(self.0) + u64::from(LINES_PER_BANK)
    }

    /// The same lines, as L2 numbers them.
    pub(crate) fn bank_device_lines(self) -> Range<u64> {
        self.device_line()
            ..self.device_line() + u64::from(LINES_PER_BANK) * CONSTANT_LINE_BYTES / LINE_BYTES
    }

    pub(crate) fn address(self) -> u64 {
        BANKS_ADDRESS + u64::from(self.0) * CONSTANT_LINE_BYTES
    }

    pub(crate) fn device_line(self) -> u64 {
        self.address() / LINE_BYTES
    }
}
