//! Every figure that the paper measured on hardware. Unless a line says otherwise, an instruction
//! has stall 1, no yield and no counters. Where the paper gives no sequence, it is ours.

mod constant_caches;
mod control_bits;
mod memory_pipeline;
mod register_file;
mod warp_selection;

use cyclewarp_paper::observe;

/// The difference of two clock reads around `body`. Both are read equally long after their issue.
fn elapsed(prelude: &str, body: &str) -> u64 {
    let script = format!("{prelude}\nCS2R.32 R30, SR_CLOCKLO\n{body}\nCS2R.32 R31, SR_CLOCKLO");
    let cycles = observe(&script, &[]).cycles_of(0);
    cycles[cycles.len() - 1] - cycles[prelude.lines().count()]
}
