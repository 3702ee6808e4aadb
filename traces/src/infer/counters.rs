//! Gives variable-latency instructions their dependence counters.
//!
//! A warp has only six, so producers must share. Whoever waits on a counter waits for all that
//! share it; the aim is to share only among producers of similar latency that are needed late.

use std::collections::VecDeque;

use cyclewarp_isa::{CounterId, Instruction, InstructionId, Opcode, OperandKind, Program, Space};
use rustc_hash::FxHashSet;

use super::Analysis;

/// A dependence further away than this many instructions is taken to need no counter.
const SEARCH_LIMIT: usize = 4096;
/// Counters kept for loads that leave the SM, where a kernel has any.
const KEPT_FOR_LONG: usize = 2;

/// The first instruction that has to wait for a producer.
#[derive(Clone, Copy)]
struct Consumer {
    /// Instructions from the producer to it.
    distance: usize,
    /// It is reached over a backward branch, so its counter is busy around the whole loop.
    in_next_iteration: bool,
}

/// What a counter was last given to.
#[derive(Clone, Copy, Default)]
struct Holder {
    /// The position, in pc order, of the first wait on it.
    needed_at: usize,
    is_long: bool,
}

struct Allocator {
    holders: [Holder; CounterId::COUNT],
    /// Counter 0 counts groups of asynchronous copies, where a kernel has any.
    first: usize,
    /// Counters from here on are for long latencies only.
    first_long: usize,
}

pub(super) fn assign(program: &mut Program, analysis: &Analysis<'_>) {
    let has_groups = program
        .instructions
        .iter()
        .any(|i| matches!(i.opcode, Opcode::LDGDEPBAR | Opcode::UTMACMDFLUSH));
    let has_long = program.instructions.iter().any(is_long);
    let mut allocator = Allocator {
        holders: Default::default(),
        first: has_groups.into(),
        first_long: CounterId::COUNT - if has_long { KEPT_FOR_LONG } else { 0 },
    };
    for (position, &id) in analysis.order.iter().enumerate() {
        match program[id].opcode {
            // The model holds a warp that waits for an mbarrier without a counter.
            Opcode::SYNCS if program[id].has("PHASECHK") => {}
            Opcode::LDGDEPBAR | Opcode::UTMACMDFLUSH => {
                program.instructions[id.index()].control.write = CounterId::new(0)
            }
            Opcode::DEPBAR => point_at_groups(&mut program.instructions[id.index()], has_groups),
            _ if analysis.distances.has_fixed_latency(&program[id]) => {}
            _ => {
                let (user, overwriter) = first_consumers(program, analysis, id);
                let long = is_long(&program[id]);
                let control = &mut program.instructions[id.index()].control;
                control.write = user.map(|user| allocator.take(position, user, long));
                control.read =
                    overwriter.map(|overwriter| allocator.take(position, overwriter, false));
            }
        }
    }
}

/// Any other use of `DEPBAR` is covered by the inferred waits, so it is left with no counter.
fn point_at_groups(depbar: &mut Instruction, has_groups: bool) {
    depbar.operands.retain(|operand| operand.integer().is_some());
    if has_groups {
        depbar.operands.insert(0, OperandKind::Name("SB0".into()).into());
    }
    crate::spelling::respell(depbar);
}

fn is_long(instruction: &Instruction) -> bool {
    let leaves_the_sm = |space| matches!(space, Space::Global | Space::Local | Space::Generic);
    instruction.opcode.writes_register()
        && instruction.memory().is_some_and(|access| leaves_the_sm(access.space))
}

/// The nearest user of the producer's result, and the nearest instruction that overwrites one
/// of its sources without first having waited for that result.
fn first_consumers(
    program: &Program,
    analysis: &Analysis<'_>,
    producer: InstructionId,
) -> (Option<Consumer>, Option<Consumer>) {
    let own = &analysis.registers[producer.index()];
    let (mut user, mut overwriter) = (None, None);
    let mut seen = FxHashSet::default();
    let mut queue =
        VecDeque::from([(producer, Consumer { distance: 0, in_next_iteration: false })]);
    while let Some((from, way)) = queue.pop_front() {
        let found_both = (user.is_some() || own.writes.is_empty())
            && (overwriter.is_some() || own.reads.is_empty());
        if found_both || seen.len() > SEARCH_LIMIT {
            break;
        }
        for id in analysis.flow.successors(from).filter(|&id| seen.insert(id)) {
            let in_next_iteration = way.in_next_iteration || program[id].pc <= program[from].pc;
            let way = Consumer { distance: way.distance + 1, in_next_iteration };
            let other = &analysis.registers[id.index()];
            if other.depends_on(&own.writes) {
                user.get_or_insert(way);
                continue;
            }
            if other.writes.overlaps(&own.reads) {
                overwriter.get_or_insert(way);
            }
            queue.push_back((id, way));
        }
    }
    (user, overwriter)
}

impl Allocator {
    fn take(&mut self, position: usize, consumer: Consumer, is_long: bool) -> CounterId {
        let usable = match (is_long, consumer.in_next_iteration) {
            (true, true) => self.first_long..CounterId::COUNT,
            (true, false) => self.first..CounterId::COUNT,
            (false, _) => self.first..self.first_long,
        };
        // Best is a free counter; then one of the same kind whose wait is furthest off.
        let merit = |&index: &usize| {
            let holder = self.holders[index];
            if holder.needed_at <= position {
                (2, usize::from(index >= self.first_long), position - holder.needed_at)
            } else {
                (u8::from(holder.is_long == is_long), 0, holder.needed_at)
            }
        };
        let index = usable.rev().max_by_key(merit).expect("every kind has a counter");
        let holder = &mut self.holders[index];
        let needed_at = position + consumer.distance;
        *holder = if holder.needed_at <= position {
            Holder { needed_at, is_long }
        } else {
            Holder {
                needed_at: needed_at.min(holder.needed_at),
                is_long: is_long || holder.is_long,
            }
        };
        CounterId::new(index).expect("it indexes the holders")
    }
}
