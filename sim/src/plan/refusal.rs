//! Why a GPU cannot run a launch, with the remedy.

use cyclewarp_configs::{GpuConfig, Resolved, default_preset, preset_names};
use cyclewarp_isa::{Arch, Instruction, Launch, Program};

use super::timing;
use crate::error::SimError;
use crate::topology::Topology;

pub(super) fn of_instruction(
    instruction: &Instruction,
    program: &Program,
    config: &GpuConfig,
    why: &str,
) -> SimError {
    let GpuConfig { description, architecture, .. } = config;
    let runs_all = |name: &&str| {
        let preset = Resolved::load(name, &[""; 0]).expect("the presets are valid");
        program.instructions.iter().all(|other| timing::of(other, preset.config()).is_ok())
    };
    let remedy =
        match [default_preset(program.arch)].into_iter().chain(preset_names()).find(runs_all) {
            Some(name) => format!("`--gpu {name}` can run this code"),
            None => "no preset can run this code".into(),
        };
    SimError::Refused(format!(
        "`{instruction}` at pc {} of this {} code {why}. The GPU is an {architecture} one \
         ({description}); {remedy}",
        instruction.pc, program.arch
    ))
}

pub(super) fn check_cluster(
    launch: &Launch,
    config: &GpuConfig,
    topology: &Topology,
) -> Result<(), SimError> {
    let (size, GpuConfig { description, architecture, .. }) =
        (launch.blocks_per_cluster() as usize, config);
    let largest = topology.gpcs.iter().map(Vec::len).max().unwrap_or(0);
    let why = match () {
        () if size > 1 && *architecture < Arch::SM90 => {
            format!(
                "clusters came with sm_90; choose a newer GPU than this {architecture} one ({description})"
            )
        }
        () if size > largest => {
            format!("the largest GPC has {largest} SMs; raise `sm.count`, or lower `network.gpcs`")
        }
        () => return Ok(()),
    };
    Err(SimError::Refused(format!("the launch has clusters of {size} blocks, and {why}")))
}
