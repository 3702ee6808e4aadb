//! A bench for the hardware experiments of Huerta et al., "Dissecting and Modeling the Architecture
//! of Modern GPU Cores" (MICRO 2025): SASS in, cycles out.
//!
//! The experiments are this crate's tests. Each goes through the whole simulator, on an SM that
//! has the paper's values, and watches it through a probe.

use std::ops::ControlFlow;
use std::path::Path;

use cyclewarp_configs::Resolved;
use cyclewarp_isa::{CounterId, Dim3, InstructionId, Step};
use cyclewarp_sim::{Cycle, Gpu, HostOptions, Probe, WarpId};
use cyclewarp_traces::{Input, LoadOptions};

/// One issued instruction.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Issue {
    /// When.
    pub cycle: u64,
    /// The warp's number in its block.
    pub warp: u32,
    /// The instruction's place in the script, from 0.
    pub instruction: usize,
}

/// All that happened on the SM.
#[derive(Debug, Default)]
pub struct Observation {
    warps: Vec<(WarpId, u32)>,
    issues: Vec<Issue>,
    counter_moves: Vec<(u64, CounterId, bool)>,
    look_ups: Vec<(usize, u8, bool)>,
}

/// Runs a script of one block on the paper's SM, with `KEY=VALUE` overrides.
///
/// # Panics
/// If the script or an override is wrong.
pub fn observe(script: &str, overrides: &[&str]) -> Observation {
    run(script, overrides, &LoadOptions::default())
}

/// Like [`observe`], with the control bits that a text trace of the script would get.
pub fn observe_inferred(script: &str) -> Observation {
    let mut options = LoadOptions::default();
    options.always_infer = true;
    run(script, &[], &options)
}

fn run(script: &str, overrides: &[&str], options: &LoadOptions) -> Observation {
    let config = Resolved::parse("paper", include_str!("paper.toml"), overrides);
    let input = Input::from_script(Path::new("experiment"), script).expect("the script is valid");
    let launch = input.launches().next().expect("a script has one launch");
    let kernel = launch.load(options).expect("the script is valid").kernel;
    let mut gpu = Gpu::new(&config.expect("the overrides are valid"), HostOptions::default());
    let outcome =
        gpu.run_probed(kernel, &mut |_| Observation::default(), &mut |_| ControlFlow::Continue(()));
    outcome.expect("the script runs to its end").1.remove(0)
}

impl Observation {
    /// Every instruction, in the order of issue.
    pub fn issues(&self) -> &[Issue] {
        &self.issues
    }

    /// The cycles in which one warp issued.
    pub fn cycles_of(&self, warp: u32) -> Vec<u64> {
        self.issues.iter().filter(|issue| issue.warp == warp).map(|issue| issue.cycle).collect()
    }

    /// The cycles from each instruction of warp 0 to its next.
    pub fn distances(&self) -> Vec<u64> {
        self.cycles_of(0).windows(2).map(|pair| pair[1] - pair[0]).collect()
    }

    /// Each new value of a dependence counter, with the cycle from which Issue sees it.
    pub fn counter_values(&self, counter: usize) -> Vec<(u64, i32)> {
        let mut moves: Vec<_> =
            self.counter_moves.iter().filter(|(_, own, _)| own.index() == counter).collect();
        moves.sort_by_key(|(cycle, ..)| cycle);
        let values = moves.into_iter().scan(0, |value, &(cycle, _, up)| {
            *value += if up { 1 } else { -1 };
            Some((cycle, *value))
        });
        values.collect()
    }

    /// Whether an instruction found a register in the register-file cache; None if it did not look.
    pub fn cache_hit(&self, instruction: usize, register: u8) -> Option<bool> {
        let mut look_ups = self.look_ups.iter();
        look_ups.find(|&&(i, r, _)| (i, r) == (instruction, register)).map(|&(.., hit)| hit)
    }
}

impl Probe for Observation {
    fn warp_started(&mut self, _: Cycle, warp: WarpId, _: Dim3, number: u32) {
        self.warps.push((warp, number));
    }

    fn issued(&mut self, now: Cycle, warp: WarpId, step: Step) {
        let &(_, warp) = self.warps.iter().rfind(|(id, _)| *id == warp).expect("it has started");
        self.issues.push(Issue { cycle: now.0, warp, instruction: step.instruction.index() });
    }

    fn counter_moved(&mut self, seen_from: Cycle, _: WarpId, counter: CounterId, up: bool) {
        self.counter_moves.push((seen_from.0, counter, up));
    }

    fn register_looked_up(&mut self, _: WarpId, id: InstructionId, register: u8, hit: bool) {
        self.look_ups.push((id.index(), register, hit));
    }
}
