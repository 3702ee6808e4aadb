//! The bits that a GPU stores on its chip. Tags, queues and pipeline latches are not counted.

use crate::{Dependences, GpuConfig, LINE_BYTES};

/// Six counters of six bits, a stall count of four and the yield flag (the paper, table 7).
const CONTROL_BITS: u64 = 6 * 6 + 4 + 1;
/// 255 regular and 63 uniform registers, and seven predicates of each kind (the same table).
const SCOREBOARD_ENTRIES: u64 = 332;
const INSTRUCTION_BITS: u64 = 128;
const WARP_REGISTER_BITS: u64 = 32 * 32;

impl GpuConfig {
    /// What each warp needs to keep its dependent instructions apart. A scoreboard has, for each
    /// register, one bit for a pending write and a count of pending readers.
    pub fn dependence_bits_per_warp(&self) -> u64 {
        let readers = u64::from(self.sm.scoreboard.readers.ilog2() + 1);
        match self.sm.dependences {
            Dependences::ControlBits => CONTROL_BITS,
            Dependences::Scoreboard => SCOREBOARD_ENTRIES * (1 + readers),
        }
    }

    /// Registers, caches, instruction buffers and dependence state. A perfect cache counts with its stated size.
    pub fn storage_bits(&self) -> u64 {
        let sm = &self.sm;
        let warp = self.dependence_bits_per_warp() + u64::from(sm.fetch.buffer) * INSTRUCTION_BITS;
        let cached_registers = match sm.register_cache.policy.as_str() {
            "none" => 0,
            _ => u64::from(sm.register_cache.entries * sm.register_file.banks),
        };
        let stream_buffer = u64::from(sm.prefetch.streams * sm.prefetch.lines) * LINE_BYTES;
        let sub_core = 8 * (sm.l0i.size.0 + stream_buffer + sm.constant.fixed_size.0)
            + cached_registers * WARP_REGISTER_BITS;
        let carve_out = self.l1.largest_carve_out();
        let l1 = carve_out.0 + self.l1.size_beside(carve_out).0;
        let shared =
            32 * u64::from(sm.registers) + 8 * (l1 + sm.l1i.size.0 + sm.constant.variable_size.0);
        let one_sm = u64::from(sm.warps) * warp + u64::from(sm.sub_cores) * sub_core + shared;
        u64::from(sm.count) * one_sm + 8 * self.l2.size.0
    }
}

#[cfg(test)]
mod tests {
    use crate::Resolved;

    #[test]
    fn dependence_state_is_that_of_the_papers_table_7() {
        let bits = |overrides: &[&str]| {
            let gpu = Resolved::load("rtx-a6000", overrides).unwrap();
            (gpu.config().dependence_bits_per_warp(), gpu.config().storage_bits())
        };
        let scoreboard = |readers| {
            bits(&["sm.dependences=scoreboard", &format!("sm.scoreboard.readers={readers}")])
        };
        assert_eq!(
            [bits(&[]).0, scoreboard(1).0, scoreboard(3).0, scoreboard(63).0],
            [41, 664, 996, 2324]
        );
        assert_eq!(scoreboard(63).1 - bits(&[]).1, 84 * (111_552 - 1968));
    }
}
