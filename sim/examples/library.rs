//! `sim` as a library: a probe of your own, on two configs.
//!
//! `cargo run -p cyclewarp-sim --example library`

use std::collections::BTreeMap;
use std::error::Error;
use std::ops::ControlFlow;

use cyclewarp_configs::Resolved;
use cyclewarp_isa::Step;
use cyclewarp_sim::{Counter, Cycle, Gpu, HostOptions, Probe, WarpId};
use cyclewarp_traces::{Input, LoadOptions};

/// Any other input comes from `Input::open`, or from `cyclewarp_launch::Workload`.
const SCRIPT: &str = "
    .block 512
    again:
        IADD3 R4, R4, R5, RZ
        FFMA R6, R8, R9, R6
        FADD R7, R7, R10
        BRA again ; stall=5 taken=999
        EXIT";

/// Counts how often a sub-core issues from another warp than before. Each SM has its own.
#[derive(Default)]
struct Switches {
    last: BTreeMap<u8, WarpId>,
    count: u64,
}

impl Probe for Switches {
    fn issued(&mut self, _: Cycle, warp: WarpId, _: Step) {
        self.count += u64::from(self.last.insert(warp.sub_core, warp) != Some(warp));
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let input = Input::from_script("loop".as_ref(), SCRIPT)?;
    for policy in ["cggty", "lrr"] {
        let config = Resolved::load("rtx-a6000", &[format!("sm.issue.policy={policy}")])?;
        let mut gpu = Gpu::new(&config, HostOptions::default());
        for launch in input.launches() {
            let kernel = launch.load(&LoadOptions::default())?.kernel;
            let (result, probes) =
                gpu.run_probed(kernel, &mut |_| Switches::default(), &mut |_| {
                    ControlFlow::Continue(())
                })?;
            let switches: u64 = probes.iter().map(|probe| probe.count).sum();
            println!("{policy}: {} cycles, {switches} switches", result.stats.get(Counter::Cycles));
        }
    }
    Ok(())
}
