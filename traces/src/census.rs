//! Counts what a kernel executes, without timing it.

use cyclewarp_isa::{Chunk, Kernel, SourceError};
use indexmap::IndexMap;

use crate::store::drain;

/// The counts of one or more kernels.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Census {
    /// Blocks in the input.
    pub blocks: u64,
    /// Warps in the input.
    pub warps: u64,
    /// Steps, those with an empty mask included.
    pub warp_instructions: u64,
    /// Steps in which no lane is active.
    pub empty_mask_instructions: u64,
    /// Active lanes over all steps.
    pub thread_instructions: u64,
    /// Steps that come with addresses.
    pub memory_instructions: u64,
    /// The sum of every active lane's address, modulo 2^64; for `LDGSTS`, of the global one.
    pub address_sum: u64,
    /// Steps by mnemonic, the most frequent first.
    pub opcodes: IndexMap<&'static str, u64>,
}

impl Census {
    /// Walks all steps of a kernel.
    pub fn of(kernel: &mut Kernel) -> Result<Self, SourceError> {
        let mut census = Self::default();
        let mut executions = vec![0; kernel.program.instructions.len()];
        let mut chunk = Chunk::default();
        while let Some(block) = kernel.steps.next_block()? {
            census.blocks += 1;
            census.warps += block.warps.len() as u64;
            drain(block, &mut chunk, |_, chunk| {
                census.count(chunk, &mut executions);
                Ok(())
            })?;
        }
        let names = kernel.program.instructions.iter().map(|instruction| instruction.opcode.name());
        census.add_opcodes(names.zip(executions));
        Ok(census)
    }

    /// Adds another kernel's counts.
    pub fn add(&mut self, other: &Self) {
        self.blocks += other.blocks;
        self.warps += other.warps;
        self.warp_instructions += other.warp_instructions;
        self.empty_mask_instructions += other.empty_mask_instructions;
        self.thread_instructions += other.thread_instructions;
        self.memory_instructions += other.memory_instructions;
        self.address_sum = self.address_sum.wrapping_add(other.address_sum);
        self.add_opcodes(other.opcodes.iter().map(|(&name, &count)| (name, count)));
    }

    fn add_opcodes(&mut self, counts: impl Iterator<Item = (&'static str, u64)>) {
        for (name, count) in counts.filter(|&(_, count)| count > 0) {
            *self.opcodes.entry(name).or_default() += count;
        }
        self.opcodes.sort_by(|a, a_count, b, b_count| b_count.cmp(a_count).then(a.cmp(b)));
    }

    fn count(&mut self, chunk: &Chunk, executions: &mut [u64]) {
        for run in chunk.runs() {
            let steps = u64::from(run.length);
            self.warp_instructions += steps;
            self.thread_instructions += steps * u64::from(run.first.mask.count());
            if run.first.mask.is_empty() {
                self.empty_mask_instructions += steps;
            }
            let counts = &mut executions[run.first.instruction.index()..][..run.length.into()];
            counts.iter_mut().for_each(|count| *count += 1);
        }
        for of_one_step in chunk.accesses().chunk_by(|a, b| a.step == b.step) {
            let access = of_one_step[0];
            let addresses = chunk.patterns()[usize::from(access.pattern)].addresses(access.base);
            self.memory_instructions += 1;
            self.address_sum = addresses.fold(self.address_sum, u64::wrapping_add);
        }
    }
}
