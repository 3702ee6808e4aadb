//! The simulated GPU, as its users see it.

use std::ops::ControlFlow;

use cyclewarp_configs::{Dependences, GpuConfig, Resolved, Start};
use cyclewarp_isa::{ControlOrigin, Kernel};

use crate::chip::{Chip, Observers};
use crate::memory::L2Contents;
use crate::plan::Plan;
use crate::{Cycle, Estimate, Occupancy, Probe, SimError, SmId, Stats, Survey, sample};

/// How the host runs the model. None of this changes a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HostOptions {
    /// Run SMs on the threads of the current rayon pool.
    pub parallel: bool,
    /// Exchange messages at least this often, in cycles. By default, as rarely as is exact.
    pub window: Option<std::num::NonZeroU32>,
    /// Skip the cycles in which a component has nothing to do.
    pub sleep: bool,
}

impl Default for HostOptions {
    fn default() -> Self {
        Self { parallel: false, window: None, sleep: true }
    }
}

/// How far a launch has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The simulated cycle.
    pub cycle: Cycle,
    /// Instructions issued so far.
    pub warp_instructions: u64,
    /// Blocks that have ended or were skipped.
    pub blocks: u64,
}

/// What a launch took.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelResult {
    /// Its cycles and all other counts.
    pub stats: Stats,
    /// How it filled an SM.
    pub occupancy: Occupancy,
    /// What kept dependent instructions apart: `control-bits`, `inferred` or `scoreboard`.
    pub dependences: &'static str,
    /// None if all of it was simulated.
    pub estimate: Option<Estimate>,
}

/// A GPU between launches. All that one launch leaves to the next is the contents of L2, so a
/// clone is a checkpoint.
#[derive(Clone, Debug)]
pub struct Gpu {
    config: GpuConfig,
    options: HostOptions,
    l2: L2Contents,
}

impl Gpu {
    /// A GPU with empty caches.
    pub fn new(config: &Resolved, options: HostOptions) -> Self {
        let config = config.config().clone();
        Self { l2: L2Contents::new(&config), config, options }
    }

    /// A copy from the host. It takes no time; under a warm start its data stays in L2.
    pub fn copy_from_host(&mut self, address: u64, bytes: u64) {
        if self.config.launch.start == Start::Warm {
            self.l2.preload(address, bytes);
        }
    }

    /// Simulates a launch to its end. `progress` is called often, and can stop it.
    pub fn run(
        &mut self,
        kernel: Kernel,
        progress: &mut dyn FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<KernelResult, SimError> {
        self.run_probed(kernel, &mut |_| (), progress).map(|(result, _)| result)
    }

    /// Like [`run`](Self::run), with a probe for each SM up to the last that gets a block. They come back in SM order.
    pub fn run_probed<P: Probe>(
        &mut self,
        kernel: Kernel,
        new_probe: &mut dyn FnMut(SmId) -> P,
        progress: &mut dyn FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<(KernelResult, Vec<P>), SimError> {
        let plan = Plan::new(&self.config, &kernel.launch, &kernel.program)?;
        let l2 = starting_l2(&mut self.l2, &self.config);
        let chip =
            Chip::new(&plan, self.options, l2, kernel.steps, Observers { new_probe, progress });
        let (stats, probes) = chip.run_to_end()?;
        Ok((KernelResult::of(&plan, stats, None), probes))
    }

    /// Looks at the lengths of a launch's blocks, for [`run_sampled`](Self::run_sampled). This uses
    /// up the kernel, so the caller must be able to make it twice. `progress` gets no cycles.
    pub fn survey(
        &self,
        kernel: Kernel,
        progress: &mut dyn FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<Survey, SimError> {
        Plan::new(&self.config, &kernel.launch, &kernel.program)?;
        Survey::of(kernel, progress)
    }

    /// Simulates parts of a launch until they are steady, and estimates the rest. A launch that is
    /// small or never steady is simulated in full, with the result of [`run`](Self::run).
    pub fn run_sampled(
        &mut self,
        kernel: Kernel,
        survey: &Survey,
        progress: &mut dyn FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<KernelResult, SimError> {
        let plan = Plan::new(&self.config, &kernel.launch, &kernel.program)?;
        let l2 = starting_l2(&mut self.l2, &self.config);
        let (stats, estimate) =
            sample::run(&plan, self.options, l2, kernel.steps, survey, progress)?;
        Ok(KernelResult::of(&plan, stats, estimate))
    }
}

fn starting_l2<'a>(l2: &'a mut L2Contents, config: &GpuConfig) -> &'a mut L2Contents {
    if config.launch.start == Start::Cold {
        *l2 = L2Contents::new(config);
    }
    l2
}

impl KernelResult {
    fn of(plan: &Plan<'_>, stats: Stats, estimate: Option<Estimate>) -> Self {
        let dependences = match (plan.config.sm.dependences, plan.program.control) {
            (Dependences::Scoreboard, _) => "scoreboard",
            (_, ControlOrigin::Given) => "control-bits",
            (_, ControlOrigin::Inferred) => "inferred",
        };
        Self { stats, occupancy: plan.occupancy, dependences, estimate }
    }
}
