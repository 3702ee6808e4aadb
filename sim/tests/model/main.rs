//! The whole model, from scripts: SASS in, cycles and counters out.

mod blackwell;
mod branches;
mod chip;
mod core;
mod energy;
mod hopper;
mod keys;
mod limit_studies;
mod lsu;
mod memory;
mod overlap;
mod policies;
mod properties;
mod sampling;
mod stall_counts;
mod statistics;
mod updates;

use std::ops::ControlFlow;
use std::path::Path;

use cyclewarp_configs::Resolved;
use cyclewarp_isa::Kernel;
use cyclewarp_sim::{Counter, Gpu, HostOptions, SimError, Stats};
use cyclewarp_traces::{Input, LoadOptions};

/// Takes instruction fetch out of what a test measures.
const WARM_CODE: &str = "sm.l0i.perfect=true";

fn kernel(script: &str) -> Kernel {
    let input = Input::from_script(Path::new("test"), script).unwrap();
    input.launches().next().unwrap().load(&LoadOptions::default()).unwrap().kernel
}

fn gpu(preset: &str, overrides: &[&str]) -> Gpu {
    Gpu::new(&Resolved::load(preset, overrides).unwrap(), HostOptions::default())
}

fn try_run(gpu: &mut Gpu, script: &str) -> Result<Stats, SimError> {
    gpu.run(kernel(script), &mut |_| ControlFlow::Continue(())).map(|result| result.stats)
}

/// Runs a script on an A40 whose fetches all hit.
fn run(script: &str, overrides: &[&str]) -> Stats {
    try_run(&mut gpu("a40", &[&[WARM_CODE], overrides].concat()), script).unwrap()
}

fn cycles(script: &str, overrides: &[&str]) -> u64 {
    run(script, overrides).get(Counter::Cycles)
}

/// One thread's dependent loads, `stride` bytes apart and wrapping at `footprint`.
fn pointer_chase(hops: u64, stride: u64, footprint: u64) -> String {
    format!(
        ".block 1
         hop:
         LDG.E.64 R2, [R2.64] ; stall=2 write=SB0 wait=SB0 at={stride}*visit wrap={footprint}
         BRA hop              ; stall=5 taken={}",
        hops - 1
    )
}

/// Each thread of `blocks` blocks loads 16 bytes and stores them elsewhere.
fn streaming_copy(blocks: u32) -> String {
    format!(
        ".grid {blocks}
         .block 256
         LDG.E.128 R4, [R2.64] ; stall=2 write=SB0 at=0x1000_0000+16*gid
         STG.E.128 [R2.64], R4 ; wait=SB0 at=0x9000_0000+16*gid
         EXIT"
    )
}
