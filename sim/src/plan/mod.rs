//! Decode once: what the model needs of its launches, worked out before their first cycle.

pub(crate) mod asynchronous;
pub(crate) mod constant_line;
pub(crate) mod ids;
pub(crate) mod op;
mod refusal;
pub(crate) mod register_use;
pub(crate) mod route;
pub(crate) mod stall_counts;
pub(crate) mod timing;

use cyclewarp_configs::{CodeStart, Dependences, GpuConfig, LINE_BYTES};
use cyclewarp_isa::{ControlOrigin, InstructionId, Launch, Moment, Program};
use cyclewarp_policy::Machine;

use crate::engine::time::Cycle;
use crate::error::SimError;
use crate::occupancy::Occupancy;
use crate::result::DependenceMode;
use crate::topology::Topology;
use constant_line::ConstantLine;
use ids::{LaunchId, OpId};
use op::{Effect, Op};
use register_use::ScoreboardUse;
use route::Routes;
use stall_counts::Rescheduler;

pub(crate) const INSTRUCTIONS_PER_LINE: u32 = LINE_BYTES as u32 / 16;

/// The launches that share the chip, with their instructions in one table.
pub(crate) struct Plan<'a> {
    pub(crate) config: &'a GpuConfig,
    pub(crate) machine: Machine,
    pub(crate) topology: Topology,
    pub(crate) routes: Routes,
    launches: Vec<PlannedLaunch<'a>>,
    ops: Vec<Op>,
    /// One for each of `ops` if the SM has a scoreboard, and else none.
    scoreboard_uses: Vec<ScoreboardUse>,
}

/// One launch of a plan.
pub(crate) struct PlannedLaunch<'a> {
    pub(crate) id: LaunchId,
    pub(crate) launch: &'a Launch,
    pub(crate) program: &'a Program,
    pub(crate) occupancy: Occupancy,
    pub(crate) dependences: DependenceMode,
    /// The program's first instruction.
    pub(crate) first_op: OpId,
    /// The first line of the kernel's constant bank 0.
    pub(crate) constants: ConstantLine,
    /// The named barriers that a block takes.
    pub(crate) barriers: u32,
    /// Whether it has clusters, or any of Hopper's asynchronous instructions.
    pub(crate) uses_hopper: bool,
    /// Whether its warps race across SMs, and so get their steps in turns.
    pub(crate) takes_turns: bool,
    /// None if the stall counts hold as they were compiled.
    pub(crate) rescheduler: Option<Rescheduler>,
}

impl<'a> Plan<'a> {
    pub(crate) fn new(
        config: &'a GpuConfig,
        launches: impl IntoIterator<Item = (&'a Launch, &'a Program)>,
    ) -> Result<Self, SimError> {
        let mut plan = Self {
            config,
            machine: config.machine(),
            topology: Topology::new(config),
            routes: Routes::new(),
            launches: Vec::new(),
            ops: Vec::new(),
            scoreboard_uses: Vec::new(),
        };
        launches.into_iter().try_for_each(|(launch, program)| plan.add(launch, program))?;
        Ok(plan)
    }

    fn add(&mut self, launch: &'a Launch, program: &'a Program) -> Result<(), SimError> {
        let config = self.config;
        let first_op = self.ops.len();
        // A kernel needs banks of its own only where another's lines can be in the caches.
        let meets_others =
            config.launch.code_start() == CodeStart::Kept || !self.launches.is_empty();
        let constants = if meets_others { ConstantLine::first_of(launch) } else { ConstantLine(0) };
        self.ops.reserve(program.instructions.len());
        for (id, instruction) in (0..).map(InstructionId).zip(&program.instructions) {
            let (route, timing) = timing::of(instruction, config)
                .map_err(|why| refusal::of_instruction(instruction, program, config, &why))?;
            let route_index = self.routes.add(route);
            self.ops.push(Op::new(
                program,
                id,
                constants,
                &config.sm,
                (route_index, route),
                timing,
            ));
        }
        let dependences = match (config.sm.dependences, program.control) {
            (Dependences::Scoreboard, _) => DependenceMode::Scoreboard,
            (_, ControlOrigin::Given) => DependenceMode::ControlBits,
            (_, ControlOrigin::Inferred) => DependenceMode::Inferred,
        };
        if dependences == DependenceMode::Scoreboard {
            self.scoreboard_uses.extend(program.instructions.iter().map(ScoreboardUse::new));
        }
        let barriers = program.barriers();
        let occupancy = Occupancy::of(launch, barriers, config)?;
        refusal::check_cluster(launch, config, &self.topology)?;
        let is_asynchronous =
            |op: &Op| matches!(op.effect, Effect::AtIssue(_) | Effect::Deferred(_));
        self.launches.push(PlannedLaunch {
            id: LaunchId(self.launches.len() as u8),
            launch,
            program,
            occupancy,
            dependences,
            first_op: OpId(first_op as u32),
            constants,
            barriers,
            uses_hopper: launch.blocks_per_cluster() > 1
                || self.ops[first_op..].iter().any(is_asynchronous),
            takes_turns: false,
            rescheduler: Rescheduler::new(program, &config.sm),
        });
        Ok(())
    }

    pub(crate) fn let_take_turns(&mut self, launch: usize) {
        self.launches[launch].takes_turns = true;
    }

    #[inline]
    pub(crate) fn moment(&self, now: Cycle) -> Moment {
        Moment { cycle: now.0, hertz: self.config.clocks.core.hertz() }
    }

    pub(crate) fn launches(&self) -> std::slice::Iter<'_, PlannedLaunch<'a>> {
        self.launches.iter()
    }

    #[inline]
    pub(crate) fn launch(&self, id: LaunchId) -> &PlannedLaunch<'a> {
        &self.launches[id.index()]
    }

    #[inline]
    pub(crate) fn op(&self, id: OpId) -> &Op {
        &self.ops[id.0 as usize]
    }

    #[inline]
    pub(crate) fn scoreboard_use(&self, id: OpId) -> &ScoreboardUse {
        &self.scoreboard_uses[id.0 as usize]
    }

    pub(crate) fn ops_of(&self, planned: &PlannedLaunch<'_>) -> &[Op] {
        &self.ops[planned.first_op.0 as usize..][..planned.program.instructions.len()]
    }

    /// The lines of device memory that hold a launch's instructions, in their order.
    pub(crate) fn code_lines(&self, planned: &PlannedLaunch<'_>) -> impl Iterator<Item = u64> {
        let first_line = planned.first_code_line();
        let line = move |op: &Op| first_line + u64::from(op.position / INSTRUCTIONS_PER_LINE);
        self.ops_of(planned).chunk_by(move |a, b| line(a) == line(b)).map(move |ops| line(&ops[0]))
    }

    /// How many of a launch's blocks the chip holds at once.
    pub(crate) fn wave(&self, planned: &PlannedLaunch<'_>) -> u64 {
        let size = u64::from(planned.launch.blocks_per_cluster());
        let of_gpc = |sms: u64| {
            if sms < size { 0 } else { sms * u64::from(planned.occupancy.blocks) / size * size }
        };
        self.topology.gpcs.iter().map(|sms| of_gpc(sms.len() as u64)).sum()
    }
}

impl PlannedLaunch<'_> {
    pub(crate) fn first_code_line(&self) -> u64 {
        self.launch.code_address / LINE_BYTES
    }
}
