//! Decode once: what the model needs of a launch, worked out before its first cycle.

mod op;
mod timing;

use cyclewarp_configs::{Dependences, GpuConfig};
use cyclewarp_isa::{Instruction, InstructionId, Launch, OpClass, Program};

pub(crate) use op::{BankCounts, Effect, MAX_BANKS, Op, RegisterRead};
pub(crate) use timing::Timing;

use crate::sm::{Queue, ScoreboardUse, UnitId};
use crate::{Occupancy, SimError, Stall};

/// There is at most one for each class, and one more for memory.
pub(crate) const MAX_ROUTES: usize = 20;

/// The units that some instructions can go to. Warps are grouped by the route of their next
/// instruction, so one test of a unit serves all of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Route {
    /// First choice first.
    pub(crate) units: [UnitId; 2],
    /// The stall of a warp that finds them taken.
    pub(crate) throttle: Stall,
}

pub(crate) struct Plan<'a> {
    pub(crate) config: &'a GpuConfig,
    pub(crate) launch: &'a Launch,
    pub(crate) program: &'a Program,
    pub(crate) occupancy: Occupancy,
    pub(crate) routes: Vec<Route>,
    ops: Vec<Op>,
    /// Empty unless the SM has a scoreboard.
    scoreboard_uses: Vec<ScoreboardUse>,
}

impl<'a> Plan<'a> {
    pub(crate) fn new(
        config: &'a GpuConfig,
        launch: &'a Launch,
        program: &'a Program,
    ) -> Result<Self, SimError> {
        let mut routes = Vec::new();
        let ops = program.instructions.iter().map(|instruction| {
            let (route, timing) = timing::of(instruction, config)
                .map_err(|why| refusal(instruction, program, config, &why))?;
            let index = routes.iter().position(|&known| known == route).unwrap_or_else(|| {
                routes.push(route);
                routes.len() - 1
            });
            let queue = Queue::of(route.units[0]);
            Ok(Op::new(instruction, program.arch, config, index as u8, queue, timing))
        });
        let ops = ops.collect::<Result<_, SimError>>()?;
        let scoreboard_uses = match config.sm.dependences {
            Dependences::Scoreboard => program.instructions.iter().map(ScoreboardUse::of).collect(),
            _ => Vec::new(),
        };
        let occupancy = Occupancy::of(launch, config)?;
        Ok(Self { config, launch, program, occupancy, routes, ops, scoreboard_uses })
    }

    #[inline]
    pub(crate) fn op(&self, id: InstructionId) -> &Op {
        &self.ops[id.index()]
    }

    #[inline]
    pub(crate) fn scoreboard_use(&self, id: InstructionId) -> &ScoreboardUse {
        &self.scoreboard_uses[id.index()]
    }
}

fn refusal(
    instruction: &Instruction,
    program: &Program,
    config: &GpuConfig,
    why: &str,
) -> SimError {
    let (code, gpu) = (program.arch, config.architecture);
    let at = format!("`{instruction}` at pc {} of this {code} code", instruction.pc);
    SimError::Refused(match instruction.class() {
        OpClass::HopperAsync => format!("{at} {why}"),
        _ => format!("{at} {why}; choose a {code} GPU instead of this {gpu} one"),
    })
}
