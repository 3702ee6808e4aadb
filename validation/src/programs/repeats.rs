//! Leaves out launches of a benchmark's timing loop, which would take hours to execute.

use cyclewarp_isa::Launch;
use rustc_hash::FxHashMap;

/// Warp instructions after which launches with the very same arguments are left out.
const FOR_EQUAL_LAUNCHES: u64 = 20_000_000;
/// The same for all launches of one kernel.
const FOR_ONE_KERNEL: u64 = 400_000_000;
/// What a launch costs the host besides its instructions, in instructions.
const PER_LAUNCH: u64 = 50_000;

type Signature = (String, [u64; 2], Vec<u8>);

#[derive(Default)]
pub(super) struct Repeats {
    by_signature: FxHashMap<Signature, u64>,
    by_kernel: FxHashMap<String, u64>,
    current: Signature,
    pub(super) omitted: u64,
}

impl Repeats {
    pub(super) fn admits(&mut self, launch: &Launch, arguments: &[u8]) -> bool {
        let shape = [launch.grid.volume(), launch.block.volume()];
        self.current = (launch.name.clone(), shape, arguments.into());
        let admits = self.by_signature.get(&self.current) <= Some(&FOR_EQUAL_LAUNCHES)
            && self.by_kernel.get(&launch.name) <= Some(&FOR_ONE_KERNEL);
        self.omitted += u64::from(!admits);
        admits
    }

    /// The launch that was admitted last has taken these warp instructions.
    pub(super) fn spend(&mut self, instructions: u64) {
        let signature = std::mem::take(&mut self.current);
        *self.by_kernel.entry(signature.0.clone()).or_default() += instructions + PER_LAUNCH;
        *self.by_signature.entry(signature).or_default() += instructions + PER_LAUNCH;
    }
}
