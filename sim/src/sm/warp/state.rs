//! A resident warp: where it is in its steps, and whether it can issue.

use cyclewarp_configs::Dependences;
use cyclewarp_isa::{Chunk, Cursor, SourceError, Step, WarpSteps};
use cyclewarp_policy::WarpId;

use super::copy_groups::CopyGroups;
use super::dependence_counters::DependenceCounters;
use super::instruction_buffer::InstructionBuffer;
use super::scoreboard::Scoreboard;
use crate::engine::host_cache::prefetch;
use crate::engine::time::Cycle;
use crate::plan::Plan;
use crate::plan::constant_line::ConstantLine;
use crate::plan::ids::{LaunchId, OpId};
use crate::plan::op::Op;
use crate::plan::stall_counts::WarpSchedule;
use crate::sm::base::ids::{InFlight, Member};
use crate::stats::Stall;

/// The part of eligibility that is the warp's own. Units are the sub-core's business.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Readiness {
    Ready,
    /// Until the given cycle or, if that is never, until an event.
    Stalled(Stall, Cycle),
    Ended,
}

/// Why a warp is held, and until when; if that is never, until it is released.
pub(crate) type Hold = Option<(Stall, Cycle)>;

/// Where the constant operand of a warp's next instruction is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum ConstantOperand {
    #[default]
    Unchecked,
    Missed(ConstantLine),
    Arrived,
}

#[derive(Default)]
pub(crate) struct Warp {
    pub(crate) id: WarpId,
    pub(crate) launch: LaunchId,
    /// The next step and its instruction; once the warp has exited, the last.
    pub(crate) step: Step,
    pub(crate) op: OpId,
    /// That instruction's route, by its index in the plan.
    pub(crate) route: u8,
    pub(crate) has_exited: bool,
    takes_turns: bool,
    /// When the stall count runs out, and whether nothing else holds the warp.
    pub(crate) not_before: Cycle,
    pub(crate) is_cleared: bool,
    /// By a barrier, fence, wait or constant miss, or by its block's set-up.
    pub(crate) hold: Hold,
    pub(crate) constant: ConstantOperand,
    pub(crate) counters: DependenceCounters,
    pub(crate) scoreboard: Option<Box<Scoreboard>>,
    /// Only where the plan works out the stall counts again.
    pub(crate) schedule: Option<Box<WarpSchedule>>,
    pub(crate) buffer: InstructionBuffer,

    /// Why the warp has not been ready, since when, and whether only an event can end that.
    pub(crate) stall: Option<Stall>,
    pub(crate) stalled_since: Cycle,
    pub(crate) needs_event: bool,
    pub(crate) woken_by: Option<OpId>,

    /// The events that are still to come for the warp.
    pub(crate) in_flight: u32,
    /// The lines stored from this slot that have not been acknowledged.
    pub(crate) stores: u32,
    /// When the last fixed-latency result is written.
    pub(crate) retires_at: Cycle,
    pub(crate) copies: CopyGroups,

    pub(crate) cursor: Cursor,
    pub(crate) chunk: Chunk,
    first_op: OpId,
    /// None while the slot is empty.
    source: Option<Box<dyn WarpSteps>>,
    pub(crate) member: Member,
    pub(crate) started: Cycle,
}

/// A warp that has just arrived.
pub(crate) struct NewWarp {
    pub(crate) id: WarpId,
    pub(crate) launch: LaunchId,
    pub(crate) member: Member,
    pub(crate) steps: Box<dyn WarpSteps>,
}

impl Warp {
    /// Gives this slot to a new warp, which stands before its first step.
    pub(super) fn start(
        &mut self,
        now: Cycle,
        NewWarp { id, launch, member, steps }: NewWarp,
        plan: &Plan<'_>,
    ) {
        let config = plan.config;
        let planned = plan.launch(launch);
        let has_scoreboard = config.sm.dependences == Dependences::Scoreboard;
        let mut chunk = std::mem::take(&mut self.chunk);
        chunk.clear();
        *self = Self {
            id,
            launch,
            op: planned.first_op,
            first_op: planned.first_op,
            takes_turns: planned.takes_turns,
            hold: Some((Stall::Misc, now + config.dispatch.setup)),
            scoreboard: has_scoreboard
                .then(|| Box::new(Scoreboard::new(config.sm.scoreboard.readers))),
            schedule: planned.rescheduler.is_some().then(Box::default),
            stall: Some(Stall::Misc),
            stalled_since: now,
            stores: self.stores,
            chunk,
            source: Some(steps),
            member,
            started: now,
            ..Self::default()
        };
    }

    pub(super) fn end(&mut self) {
        self.source = None;
    }

    #[inline]
    pub(crate) fn is_resident(&self) -> bool {
        self.source.is_some()
    }

    /// The warp's next instruction, as it will be known once it has issued.
    #[inline]
    pub(crate) fn next(&self) -> InFlight {
        InFlight { warp: self.id, launch: self.launch, op: self.op }
    }

    /// Whether its next steps depend on what warps of other SMs have done by now.
    #[inline]
    pub(crate) fn needs_turn(&self) -> bool {
        self.takes_turns && self.cursor.is_at_end(&self.chunk)
    }

    /// Moves to the next step. A warp exits where its steps end or fail, whatever its last instruction is.
    #[inline]
    pub(crate) fn advance(&mut self, now: Cycle, plan: &Plan<'_>, fail: impl FnOnce(SourceError)) {
        match self
            .cursor
            .advance(&self.chunk)
            .or_else(|| self.pull_chunk(now, plan).map_err(fail).ok()?)
        {
            Some(step) => {
                self.step = step;
                self.op = OpId(self.first_op.0 + step.instruction.0);
            }
            None => self.has_exited = true,
        }
        self.constant = ConstantOperand::Unchecked;
    }

    #[cold]
    fn pull_chunk(&mut self, now: Cycle, plan: &Plan<'_>) -> Result<Option<Step>, SourceError> {
        self.chunk.clear();
        self.cursor = Cursor::default();
        self.source
            .iter_mut()
            .try_for_each(|source| source.refill_at(plan.moment(now), &mut self.chunk))?;
        Ok(self.cursor.advance(&self.chunk))
    }

    /// Stores to other blocks take no credits, so a warp with many unanswered waits for them all.
    pub(crate) fn limit_remote_stores(&mut self) {
        const MOST: u32 = 256;
        if self.stores > MOST {
            self.hold = Some((Stall::LgThrottle, Cycle(0)));
        }
    }

    /// Whether [`readiness`](Self::readiness) is `Ready` for the usual reasons, which the host can
    /// test with one branch.
    #[inline(always)]
    pub(crate) fn is_plainly_ready(&self, now: Cycle, next: &Op) -> bool {
        self.hold.is_none()
            & !self.has_exited
            & self.scoreboard.is_none()
            & self.buffer.is_decoded(now)
            & self.counters.plainly_allow(next)
    }

    /// As of a cycle in which the stall count has run out.
    #[inline(always)]
    pub(crate) fn readiness(&mut self, now: Cycle, plan: &Plan<'_>) -> Readiness {
        match self.hold {
            Some((reason, until)) if now < until => return Readiness::Stalled(reason, until),
            Some((reason @ (Stall::Membar | Stall::LgThrottle), _)) if self.stores > 0 => {
                return Readiness::Stalled(reason, Cycle::NEVER);
            }
            _ => self.hold = None,
        }
        if self.has_exited {
            return match () {
                // A warp does not wait for L2 to acknowledge its stores (measured: gb-stream).
                () if self.in_flight > 0 => Readiness::Stalled(Stall::Drain, Cycle::NEVER),
                () if now < self.retires_at => Readiness::Stalled(Stall::Drain, self.retires_at),
                () => Readiness::Ended,
            };
        }
        if let Some((reason, until)) = self.buffer.stall(now) {
            return Readiness::Stalled(reason, until);
        }
        let by_scoreboard = || self.scoreboard.as_ref()?.stall(plan.scoreboard_use(self.op));
        match self.counters.stall(now, plan.op(self.op)).or_else(by_scoreboard) {
            Some(reason) => Readiness::Stalled(reason, Cycle::NEVER),
            None => Readiness::Ready,
        }
    }

    /// Asks the host to load the warp's next steps.
    pub(super) fn prefetch_steps(&self) {
        let (runs, accesses) = self.cursor.ahead(&self.chunk);
        let patterns = self.chunk.patterns();
        let barriers = self.chunk.barriers();
        prefetch(&runs[..runs.len().min(2)]);
        prefetch(&accesses[..accesses.len().min(6)]);
        prefetch(&patterns[..patterns.len().min(16)]);
        prefetch(&barriers[..barriers.len().min(8)]);
    }
}
