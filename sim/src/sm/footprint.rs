//! Turns a memory step into work for the memory unit.
//!
//! Coalescing and bank conflicts depend only on the lane pattern and the kind of access, so they
//! are worked out once and cached.

use std::collections::VecDeque;

use cyclewarp_configs::{CONSTANT_LINE_BYTES, LINE_BYTES, SmConfig};
use cyclewarp_isa::{AccessKind, LanePattern, MemoryAccess, Space};

use super::l1_banks;
use super::shared_banks::Passes;
use super::traffic::{self, Footprint, Shape};
use super::unit_queue::{Path, Work};
use super::warp::Warp;
use crate::memory::{LINE_MASK, LineAccess, RequestKind, Sectors};
use crate::plan::{Op, Plan, Timing};
use crate::{Counter, SmId, Stats, WarpId};

const CACHED_FOOTPRINTS: usize = 64;
/// The warps' stacks lie above any real address. A thread's local window has 2^22 words.
const FIRST_STACK_LINE: u64 = (1 << 61) / LINE_BYTES;
const STACK_BITS: u32 = 22;

/// A pattern's id, and what was done with it.
type Key = (u64, Shape);

pub(super) struct Footprints {
    cache: Vec<(Option<Key>, Footprint)>,
    banks: u32,
    is_conflict_free: bool,
}

impl Footprints {
    pub(super) fn new(config: &SmConfig) -> Self {
        Self {
            cache: vec![Default::default(); CACHED_FOOTPRINTS],
            banks: config.memory.shared_banks,
            is_conflict_free: config.memory.conflict_free,
        }
    }

    /// The work of the warp's current step, whose lines are appended to `lines`.
    #[inline]
    pub(super) fn work_of(
        &mut self,
        plan: &Plan<'_>,
        (sm, id): (SmId, WarpId),
        warp: &mut Warp,
        (op, access): (&Op, MemoryAccess),
        lines: &mut VecDeque<LineAccess>,
        stats: &mut Stats,
    ) -> (Work, Timing) {
        let mut recorded =
            warp.cursor.access(&warp.chunk).filter(|(_, pattern)| !pattern.mask().is_empty());
        let (mut space, mut timing) = (access.space, op.timing);
        if let (Space::Generic, Some((base, pattern))) = (space, &mut recorded) {
            (space, *base) = traffic::resolve(plan.launch, space, *base, pattern);
            timing = Timing::of_access(&access, space, &plan.config.sm.memory);
        }
        let shape = Shape::of(access, space);
        if space == Space::Shared {
            let passes = recorded
                .map_or_else(Passes::default, |(_, pattern)| self.get(pattern, shape).passes);
            return (Work::Passes(count_passes(passes, stats)), timing);
        }

        let (before, mut passes) = (lines.len(), 1);
        if let Some((base, pattern)) = recorded {
            let footprint = self.get(pattern, shape);
            let place = |line: u64| match (space, op.constant) {
                (Space::Constant, Some(bank)) => {
                    bank.in_same_bank(line.wrapping_add(base / CONSTANT_LINE_BYTES)).0.into()
                }
                (Space::Local, _) => {
                    stack_of(sm, id) + line.wrapping_add(base / 4) % (1 << STACK_BITS)
                }
                _ => line.wrapping_add(base / LINE_BYTES) & LINE_MASK,
            };
            lines.extend(
                footprint
                    .lines
                    .iter()
                    .map(|&access| LineAccess { line: place(access.line), ..access }),
            );
            passes = footprint.passes.total;
            if let Some(counter) = sector_counter(space, access.kind) {
                let tag_passes =
                    l1_banks::tag_passes(lines.range(before..), plan.config.l1.tag_banks);
                stats.add(counter, footprint.sectors);
                stats.add(Counter::L1DataWavefronts, passes);
                stats.add(Counter::L1TagWavefronts, tag_passes);
                passes = passes.max(tag_passes);
            }
        } else if let Some(line) =
            op.constant.filter(|_| space == Space::Constant && !warp.step.mask.is_empty())
        {
            lines.push_back(LineAccess::of(line.0.into(), Sectors::ALL));
        }
        let count = (lines.len() - before) as u16;
        if matches!(access.kind, AccessKind::Store | AccessKind::Reduction) {
            warp.stores += u32::from(count);
        }
        let copy = (access.kind == AccessKind::AsyncCopy).then(|| {
            let passes = match warp.cursor.access(&warp.chunk) {
                Some((_, pattern)) => self.get(pattern, Shape::of(access, Space::Shared)).passes,
                // A grouped text trace has lost the shared address; take it to be free of conflicts.
                None => {
                    let total =
                        (warp.step.mask.count() * u32::from(access.bytes)).div_ceil(4 * self.banks);
                    Passes { total: total as u16, conflicts: 0 }
                }
            };
            (warp.copies.add(), count_passes(passes, stats))
        });
        (Work::Lines { count, passes, path: path(space, access), copy }, timing)
    }

    #[inline]
    fn get(&mut self, pattern: &LanePattern, shape: Shape) -> &Footprint {
        let place =
            pattern.id() as usize + 7 * usize::from(shape.bytes) + 23 * shape.space as usize;
        let (key, footprint) = &mut self.cache[place % CACHED_FOOTPRINTS];
        if *key != Some((pattern.id(), shape)) {
            (*key, *footprint) =
                (Some((pattern.id(), shape)), Footprint::of(pattern, shape, self.banks));
            if self.is_conflict_free && shape.space == Space::Shared {
                footprint.passes.total -= std::mem::take(&mut footprint.passes.conflicts);
            }
        }
        footprint
    }
}

#[inline]
fn count_passes(passes: Passes, stats: &mut Stats) -> u16 {
    stats.add(Counter::SharedWavefronts, passes.total);
    stats.add(Counter::SharedBankConflicts, passes.conflicts);
    passes.total
}

fn stack_of(sm: SmId, warp: WarpId) -> u64 {
    FIRST_STACK_LINE
        + ((u64::from(sm.0) << 16 | u64::from(warp.sub_core) << 8 | u64::from(warp.index))
            << STACK_BITS)
}

#[inline]
fn sector_counter(space: Space, kind: AccessKind) -> Option<Counter> {
    Some(match (space, kind) {
        (Space::Constant, _) => return None,
        (_, AccessKind::Atomic | AccessKind::Reduction) => Counter::AtomicSectors,
        (Space::Local, AccessKind::Store) => Counter::LocalStoreSectors,
        (Space::Local, _) => Counter::LocalLoadSectors,
        (_, AccessKind::Store) => Counter::GlobalStoreSectors,
        _ => Counter::GlobalLoadSectors,
    })
}

#[inline]
fn path(space: Space, access: MemoryAccess) -> Path {
    match (access.kind, access.bypasses_l1) {
        _ if space == Space::Constant => Path::ConstantCache,
        (AccessKind::Atomic, _) => Path::Direct(RequestKind::Atomic),
        (AccessKind::Reduction, _) => Path::Direct(RequestKind::Reduction),
        (AccessKind::Store, true) => Path::Direct(RequestKind::Write),
        (AccessKind::Store, false) => Path::L1Write,
        (_, true) => Path::Direct(RequestKind::Read),
        (_, false) => Path::L1Read,
    }
}
