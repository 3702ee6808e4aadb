//! The part of a kernel that decides its steps. Timing needs addresses, predicates and
//! synchronisation, so whatever reaches none of them is not computed: most of a matrix product.

mod alias;
mod def_use;

use petgraph::graph::NodeIndex;
use petgraph::visit::{Dfs, EdgeRef};

pub(crate) use def_use::DefUse;

use crate::code::Code;
use crate::op::{Effect, Role, Special};
use alias::{Aliases, Reach};

/// The warps that can change each other's steps, and so must be executed together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Scope {
    Warp,
    Block,
    Grid,
}

pub(crate) struct Slice {
    /// For each instruction, whether its results are computed or its data is moved.
    pub(crate) is_needed: Vec<bool>,
    pub(crate) scope: Scope,
    pub(crate) reads_global_memory: bool,
}

impl Slice {
    pub(crate) fn everything(code: &Code) -> Self {
        Self {
            is_needed: vec![true; code.ops.len()],
            scope: Scope::Grid,
            reads_global_memory: true,
        }
    }

    /// `pointed_at` has, for each constant of the pool, the buffer that it points into.
    pub(crate) fn for_steps(code: &Code, pointed_at: &[Option<usize>]) -> Self {
        let Some(def_use) = code.def_use() else { return Self::everything(code) };
        let (graph, aliases) = (&def_use.0, Aliases::new(code, def_use, pointed_at));
        let mut slice = Self {
            is_needed: vec![false; code.ops.len()],
            scope: Scope::Warp,
            reads_global_memory: false,
        };
        let mut writers: Option<Vec<(usize, Reach)>> = None;
        let all_writers = || {
            let of =
                |position| aliases.writes(position).into_iter().map(move |reach| (position, reach));
            (0..code.ops.len()).flat_map(of).collect()
        };

        let mut search = Dfs::empty(graph);
        let steering = graph
            .edge_references()
            .filter(|edge| matches!(edge.weight(), Role::Steering | Role::Pointer));
        search.stack.extend(steering.map(|edge| edge.target()));
        while let Some(position) = search.next(graph).map(NodeIndex::index) {
            let Some(op) = code.ops.get(position) else { continue };
            slice.is_needed[position] = true;
            if let Some(Effect::Special { register: Special::BarrierVote, .. }) = op.effect {
                slice.scope = slice.scope.max(Scope::Block);
            }
            for read in aliases.reads(position) {
                match read {
                    Reach::Stack(_) => {}
                    Reach::Shared => slice.scope = slice.scope.max(Scope::Block),
                    Reach::Buffers(_) => slice.reads_global_memory = true,
                }
                for (writer, written) in writers.get_or_insert_with(all_writers) {
                    if let Some(scope) = read.overlap(written) {
                        slice.scope = slice.scope.max(scope);
                        search.stack.push(NodeIndex::new(*writer));
                    }
                }
            }
        }
        // A generic store that is carried out for the stack's sake may go anywhere.
        for (_, written) in writers.iter().flatten().filter(|(writer, _)| slice.is_needed[*writer])
        {
            slice.scope = slice.scope.max(written.overlap(written).unwrap_or(Scope::Warp));
        }
        slice
    }
}
