//! The def-use graph: an edge leads from an instruction to each one whose result it may read.
//!
//! The first nodes are the instructions. Each of the others stands for one register as a basic
//! block starts, which keeps the graph's size linear.

use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;

use crate::code::Code;
use crate::op::{Condition, Control, Effect, Jump, Op, Role, Taken};
use crate::registers::Slot;

pub(crate) struct DefUse(pub(super) DiGraph<(), Role>);

/// A guard, with the position at which its predicate was last set in the basic block.
type Guard = Option<(Condition, Option<usize>)>;

#[derive(Default)]
struct BasicBlock {
    predecessors: Vec<usize>,
    /// Each register's writers so far, in order.
    writers: FxHashMap<Slot, Vec<(usize, Guard)>>,
}

struct Builder {
    graph: DiGraph<(), Role>,
    blocks: Vec<BasicBlock>,
    entries: FxHashMap<(usize, Slot), NodeIndex>,
    /// Entry nodes that have no edges yet.
    open: Vec<(usize, Slot)>,
}

impl DefUse {
    /// None if the code does not show where its jumps go.
    pub(crate) fn of(code: &Code) -> Option<Self> {
        let (block_of, blocks) = basic_blocks(code)?;
        let mut builder = Builder {
            graph: DiGraph::new(),
            blocks,
            entries: FxHashMap::default(),
            open: Vec::new(),
        };
        code.ops.iter().for_each(|_| _ = builder.graph.add_node(()));
        for (position, op) in code.ops.iter().enumerate() {
            builder.add(position, op, block_of[position]);
        }
        while let Some((block, slot)) = builder.open.pop() {
            for predecessor in builder.blocks[block].predecessors.clone() {
                builder.link(
                    builder.entries[&(block, slot)],
                    (predecessor, slot),
                    Role::Data,
                    None,
                );
            }
        }
        Some(Self(builder.graph))
    }
}

impl Builder {
    fn add(&mut self, position: usize, op: &Op, block: usize) {
        let last_writer = |slot| Some(self.blocks[block].writers.get(&slot)?.last()?.0);
        let guard = op.guard.map(|guard| (guard, last_writer(guard.predicate)));
        // Other lanes' values, and the guard itself, are read whatever the guard says.
        let reads_own_lanes =
            |slot| op.is_lanewise && op.guard.is_none_or(|guard| guard.predicate != slot);
        for &(slot, role) in op.reads.iter().filter(|(slot, _)| !slot.is_pooled()) {
            self.link(
                NodeIndex::new(position),
                (block, slot),
                role,
                guard.filter(|_| reads_own_lanes(slot)),
            );
        }
        for &slot in &op.writes {
            self.blocks[block].writers.entry(slot).or_default().push((position, guard));
        }
    }

    /// Links a reader to the writers of a register so far, back to one that hides all earlier ones:
    /// one with no guard, with the reader's own, or with the opposite of a later writer's.
    fn link(&mut self, reader: NodeIndex, (block, slot): (usize, Slot), role: Role, guard: Guard) {
        let opposite = |(own, version): (Condition, _)| {
            (Condition { inverted: !own.inverted, ..own }, version)
        };
        let mut hiding = vec![None, guard];
        for &(writer, own) in self.blocks[block].writers.get(&slot).into_iter().flatten().rev() {
            if own.is_none() || own.map(opposite) != guard {
                self.graph.add_edge(reader, NodeIndex::new(writer), role);
            }
            if hiding.contains(&own) {
                return;
            }
            hiding.push(own.map(opposite));
        }
        let entry = *self.entries.entry((block, slot)).or_insert_with(|| {
            self.open.push((block, slot));
            self.graph.add_node(())
        });
        self.graph.add_edge(reader, entry, role);
    }
}

/// The basic block of each instruction, and the blocks. Any return may go to after any call.
fn basic_blocks(code: &Code) -> Option<(Vec<usize>, Vec<BasicBlock>)> {
    let control = |op: &Op| match op.effect {
        Some(Effect::Control(control)) => Some(control),
        _ => None,
    };
    let is_call = |op: &Op| matches!(control(op), Some(Control::Branch { is_call: true, .. }));
    let after_calls: Vec<_> =
        (1..code.ops.len()).filter(|&at| is_call(&code.ops[at - 1])).collect();
    let (mut jumps, mut falls_through) = (Vec::new(), Vec::new());
    for (position, op) in code.ops.iter().enumerate() {
        let (targets, always_leaves) = match control(op) {
            Some(Control::Branch { target, when, .. }) => {
                (vec![target as usize], matches!(when, Taken::Where(None)))
            }
            Some(Control::Jump { kind: Jump::Return, .. }) => (after_calls.clone(), true),
            // This can only be one of the driver's functions, which return at once.
            Some(Control::Jump { kind: Jump::Function(_), .. })
                if code.layout.has_only_the_kernel() =>
            {
                (Vec::new(), false)
            }
            Some(Control::Jump { .. }) => return None,
            Some(Control::Exit(None) | Control::Trap) => (Vec::new(), true),
            _ => (Vec::new(), false),
        };
        jumps.extend(targets.into_iter().map(|target| (position, target)));
        falls_through.push(!always_leaves || op.guard.is_some());
    }

    let mut leads = vec![false; code.ops.len() + 1];
    for &(from, to) in &jumps {
        (leads[from + 1], leads[to]) = (true, true);
    }
    let (mut block_of, mut blocks) = (vec![0], vec![BasicBlock::default()]);
    for position in 1..code.ops.len() {
        if leads[position] || !falls_through[position - 1] {
            let predecessors =
                falls_through[position - 1].then_some(blocks.len() - 1).into_iter().collect();
            blocks.push(BasicBlock { predecessors, ..BasicBlock::default() });
        }
        block_of.push(blocks.len() - 1);
    }
    for (from, to) in jumps {
        blocks[block_of[to]].predecessors.push(block_of[from]);
    }
    Some((block_of, blocks))
}
