//! Which writes a load may see. Shared memory is one lump; the stack is told apart by fixed offsets,
//! and global memory by the buffer that a pointer came from, which C++ does not let it leave.

use std::ops::Range;

use cyclewarp_isa::{CopyDirection, Register, Space};
use petgraph::graph::NodeIndex;
use petgraph::visit::{Dfs, EdgeFiltered, EdgeRef, Walker};

use super::Scope;
use crate::code::{Code, DefUse};
use crate::op::{Access, Asynchronous, Bulk, Effect, Extent, Role, TextureKind, Transfer};
use crate::registers::Slot;

/// What an access may touch in one space. None is all of that space.
#[derive(Clone, Debug)]
pub(super) enum Reach {
    Stack(Option<Range<i64>>),
    Shared,
    Buffers(Option<Vec<usize>>),
    /// What a tensor map points at. That can be any buffer, but it is not taken to hold maps.
    Tensor,
    /// A tensor map in one of these buffers.
    Map(Option<Vec<usize>>),
    /// A texture need not show what its own launch writes.
    Texture,
    Surface,
}

impl Reach {
    /// Which warps can see each other through the two; None if they cannot overlap.
    pub(super) fn overlap(&self, other: &Self) -> Option<Scope> {
        match (self, other) {
            (Self::Stack(Some(a)), Self::Stack(Some(b)))
                if a.end <= b.start || b.end <= a.start =>
            {
                None
            }
            (Self::Map(Some(buffers)), _) if buffers.is_empty() => None,
            (Self::Buffers(Some(a)) | Self::Map(Some(a)), Self::Buffers(Some(b)))
                if !a.iter().any(|own| b.contains(own)) =>
            {
                None
            }
            (Self::Stack(_), Self::Stack(_)) => Some(Scope::Warp),
            (Self::Shared, Self::Shared) => Some(Scope::Block),
            (Self::Buffers(_) | Self::Tensor, Self::Buffers(_) | Self::Tensor)
            | (Self::Map(_), Self::Buffers(_))
            | (Self::Surface, Self::Surface) => Some(Scope::Grid),
            _ => None,
        }
    }
}

pub(super) struct Aliases<'a> {
    code: &'a Code,
    def_use: &'a DefUse,
    /// For each constant of the pool, the buffer that it points into.
    pointed_at: &'a [Option<usize>],
    /// Unless functions move it, so that offsets from it mean different places.
    stack_pointer: Option<Slot>,
}

impl<'a> Aliases<'a> {
    pub(super) fn new(
        code: &'a Code,
        def_use: &'a DefUse,
        pointed_at: &'a [Option<usize>],
    ) -> Self {
        let is_settled = |slot: &Slot| {
            let prologue = code.ops.iter().take_while(|op| op.is_prologue()).count();
            code.ops[prologue..].iter().all(|op| !op.writes.contains(slot))
        };
        let stack_pointer =
            Register::parse("R1").and_then(|r1| code.slots.registers.get(&r1)).copied();
        Self { code, def_use, pointed_at, stack_pointer: stack_pointer.filter(is_settled) }
    }

    /// The tensor map that decides which addresses a copy has.
    pub(super) fn map(&self, position: usize) -> Option<Reach> {
        let what = self.code.ops[position].asynchronous()?;
        matches!(what, Asynchronous::Copy(Bulk { extent: Extent::Box { .. }, .. }))
            .then(|| Reach::Map(self.buffers(position, Space::Global)))
    }

    /// What an asynchronous or a texture instruction reads and writes, mbarriers aside.
    fn beyond_plain_accesses(&self, position: usize) -> Option<[Vec<Reach>; 2]> {
        if let Some(Effect::Texture(access)) = &self.code.ops[position].effect {
            return Some(match access.kind {
                TextureKind::Surface { stores: true, .. } => [vec![], vec![Reach::Surface]],
                TextureKind::Surface { .. } => [vec![Reach::Surface], vec![]],
                _ => [vec![Reach::Texture], vec![]],
            });
        }
        Some(match self.code.ops[position].asynchronous()? {
            Asynchronous::Wgmma(_) => [vec![Reach::Shared], vec![]],
            Asynchronous::Store(_) => [vec![], vec![Reach::Shared]],
            Asynchronous::Copy(Bulk { direction, extent, .. }) => {
                let global = match extent {
                    Extent::Box { .. } => Reach::Tensor,
                    Extent::Stretch { .. } => Reach::Buffers(self.buffers(position, Space::Global)),
                };
                match direction {
                    CopyDirection::Load => [vec![global], vec![Reach::Shared]],
                    CopyDirection::Prefetch => Default::default(),
                    CopyDirection::Peer => [vec![Reach::Shared], vec![Reach::Shared]],
                    _ => [vec![Reach::Shared], vec![global]],
                }
            }
            _ => Default::default(),
        })
    }

    pub(super) fn reads(&self, position: usize) -> Vec<Reach> {
        if let Some([reads, _]) = self.beyond_plain_accesses(position) {
            return reads;
        }
        match self.code.ops[position].access() {
            None
            | Some(Access {
                transfer:
                    Transfer::Store
                    | Transfer::Prefetch
                    | Transfer::Matrices { stores: true, .. }
                    | Transfer::Sector { stores: true, .. },
                ..
            }) => Vec::new(),
            Some(access) => self.reach(position, access),
        }
    }

    pub(super) fn writes(&self, position: usize) -> Vec<Reach> {
        let Some(access) = self.code.ops[position].access() else {
            return self
                .beyond_plain_accesses(position)
                .map_or_else(Vec::new, |[_, writes]| writes);
        };
        match access.transfer {
            Transfer::Load { .. }
            | Transfer::Prefetch
            | Transfer::Sector { stores: false, .. }
            | Transfer::Matrices { stores: false, .. } => Vec::new(),
            Transfer::Copy { .. } => vec![Reach::Shared],
            _ => self.reach(position, access),
        }
    }

    fn reach(&self, position: usize, access: &Access) -> Vec<Reach> {
        match (access.space, self.buffers(position, access.space)) {
            (Space::Constant, _) => Vec::new(),
            (Space::Local, _) => {
                vec![Reach::Stack(self.stack_pointer.and_then(|slot| access.stack_bytes(slot)))]
            }
            (Space::Shared, _) => vec![Reach::Shared],
            (Space::Global, buffers) => vec![Reach::Buffers(buffers)],
            (Space::Generic, buffers) => {
                vec![Reach::Stack(None), Reach::Shared, Reach::Buffers(buffers)]
            }
        }
    }

    /// The buffers whose addresses flow into the high word of an access's own. None if that word
    /// may come from memory, or from nothing that we can trace.
    fn buffers(&self, position: usize, space: Space) -> Option<Vec<usize>> {
        if !matches!(space, Space::Global | Space::Generic) {
            return None;
        }
        let (graph, start) = (&self.def_use.0, NodeIndex::new(position));
        let flows = EdgeFiltered::from_fn(graph, |edge| {
            *edge.weight() == if edge.source() == start { Role::Pointer } else { Role::Data }
        });
        if graph.edges(start).any(|edge| edge.target() == start) {
            return None;
        }
        let (mut buffers, mut is_plain) = (Vec::new(), true);
        for node in Dfs::new(&flows, start).iter(&flows).skip(1) {
            let Some(op) = self.code.ops.get(node.index()) else { continue };
            if op.access().is_some() || matches!(op.effect, Some(Effect::Texture(_))) {
                return None;
            }
            is_plain &= op.reads.iter().all(|&(_, role)| role != Role::Index);
            let constants =
                op.reads.iter().filter(|&&(slot, role)| slot.is_pooled() && role == Role::Data);
            buffers.extend(constants.filter_map(|(slot, _)| self.pointed_at[slot.index()]));
        }
        // A plain copy of a null argument reaches no buffer.
        (is_plain || !buffers.is_empty()).then_some(buffers)
    }
}
