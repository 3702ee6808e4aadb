//! Turns a memory step into work for the LSU: lines and wavefronts.
//!
//! Coalescing and bank conflicts depend only on the lane pattern and the kind of access, so they
//! are worked out once and cached.

use std::collections::VecDeque;

use cyclewarp_configs::{CONSTANT_LINE_BYTES, GpuConfig, LINE_BYTES};
use cyclewarp_isa::{AccessKind, LanePattern, MemoryAccess, Space, TextureUse};
use cyclewarp_policy::{SmId, WarpId};

use super::footprint::{self, Footprint, Shape};
use super::shared_banks::Wavefronts;
use super::{l1_banks, texture};
use crate::memory::message::RequestKind;
use crate::memory::sectors::{LINE_MASK, LineAccess, Sectors};
use crate::plan::op::Op;
use crate::plan::timing::Timing;
use crate::probe::Probe;
use crate::sm::base::context::Context;
use crate::sm::base::work::{Path, Work};
use crate::sm::warp::state::Warp;
use crate::stats::{Counter, Stats};

const CACHED_FOOTPRINTS: usize = 64;
/// The warps' stacks lie above any real address. A thread's local window has 2^22 words.
const FIRST_STACK_LINE: u64 = (1 << 61) / LINE_BYTES;
const STACK_BITS: u32 = 22;

/// A pattern's id, and what was done with the pattern.
type Key = (u64, Shape);

pub(crate) struct AddressStage {
    cache: Vec<(Option<Key>, Footprint)>,
    banks: u32,
    is_conflict_free: bool,
}

impl AddressStage {
    pub(crate) fn new(config: &GpuConfig) -> Self {
        Self {
            cache: vec![Default::default(); CACHED_FOOTPRINTS],
            banks: config.sm.memory.shared_banks,
            is_conflict_free: config.sm.memory.conflict_free,
        }
    }

    /// The work of the warp's current step, whose lines are appended to `lines`.
    #[inline]
    pub(crate) fn work_of<P: Probe>(
        &mut self,
        warp: &mut Warp,
        op: &Op,
        access: MemoryAccess,
        lines: &mut VecDeque<LineAccess>,
        cx: &mut Context<'_, P>,
    ) -> (Work, Timing) {
        let config = cx.plan.config;
        let mut recorded =
            warp.cursor.access(&warp.chunk).filter(|(_, pattern)| !pattern.mask().is_empty());
        let mut space = access.space;
        let mut timing = op.timing;
        if let (Space::Generic, Some((base, pattern))) = (space, &mut recorded) {
            (space, *base) =
                footprint::resolve(cx.plan.launch(warp.launch).launch, space, *base, pattern);
            timing = Timing::of_access(&access, space, &config.sm.memory);
        }
        let account = cx.accounts.of(warp.launch);
        let stats = &mut account.stats;
        let shape = Shape::new(access, space);
        if space == Space::Shared {
            let wavefronts = recorded.map_or_else(Wavefronts::default, |(_, pattern)| {
                self.footprint(pattern, shape).wavefronts
            });
            return (Work::Wavefronts(count_shared(wavefronts, stats)), timing);
        }

        let earlier_lines = lines.len();
        let mut wavefronts = 1;
        if let Some((base, pattern)) = recorded {
            let footprint = self.footprint(pattern, shape);
            let place = |line: u64| match (space, op.constant) {
                (Space::Constant, Some(bank)) => {
                    bank.in_same_bank(line.wrapping_add(base / CONSTANT_LINE_BYTES)).0.into()
                }
                (Space::Local, _) => {
                    stack_of(cx.sm, warp.id) + line.wrapping_add(base / 4) % (1 << STACK_BITS)
                }
                _ => line.wrapping_add(base / LINE_BYTES) & LINE_MASK,
            };
            for &access in &footprint.lines {
                lines.push_back(LineAccess { line: place(access.line), ..access });
            }
            wavefronts = footprint.wavefronts.total;
            if let Some(counter) = sector_counter(space, access.kind) {
                let of_tags =
                    l1_banks::tag_wavefronts(lines.range(earlier_lines..), config.l1.tag_banks);
                stats.count(Counter::L1Instructions);
                stats.add(counter, footprint.sectors);
                stats.add(Counter::L1DataWavefronts, wavefronts);
                stats.add(Counter::L1TagWavefronts, of_tags);
                wavefronts = wavefronts.max(of_tags);
            }
        } else if let Some(line) =
            op.constant.filter(|_| space == Space::Constant && !warp.step.mask.is_empty())
        {
            lines.push_back(LineAccess::of(line.0.into(), Sectors::ALL));
        }
        let count = (lines.len() - earlier_lines) as u16;
        if space == Space::Constant {
            stats.add(Counter::ConstantLoads, count > 0);
            return (Work::Adu { lines: count, addresses: wavefronts }, timing);
        }
        let copy = (access.kind == AccessKind::AsyncCopy).then(|| {
            let of_shared = self.shared_half(warp, access);
            (warp.copies.add(), count_shared(of_shared, stats))
        });
        if matches!(access.kind, AccessKind::Store | AccessKind::Reduction) {
            warp.stores += u32::from(count);
            account.stores_issued(count.into());
        }
        (
            Work::Lines {
                count,
                wavefronts,
                path: path(access.kind, access.bypasses_l1, config),
                texture_passes: 0,
                copy,
            },
            timing,
        )
    }

    /// The same for a texture or surface instruction.
    pub(crate) fn texture_work_of<P: Probe>(
        warp: &mut Warp,
        used: TextureUse,
        lines: &mut VecDeque<LineAccess>,
        cx: &mut Context<'_, P>,
    ) -> Work {
        let (config, first) = (cx.plan.config, lines.len());
        let passes = texture::gather_lines((&mut warp.cursor, &warp.chunk), used, lines);
        let account = cx.accounts.of(warp.launch);
        let count = (lines.len() - first) as u16;
        account.stats.add(Counter::UnaddressedTextures, passes == 0 && !warp.step.mask.is_empty());
        account.stats.add(Counter::L1Instructions, count > 0);
        let counter = if used.kind == AccessKind::Store {
            Counter::SurfaceStoreSectors
        } else {
            Counter::TextureSectors
        };
        lines.range(first..).for_each(|access| account.stats.add(counter, access.sectors.count()));
        if used.kind == AccessKind::Store {
            warp.stores += u32::from(count);
            account.stores_issued(count.into());
        }
        let wavefronts = l1_banks::tag_wavefronts(lines.range(first..), config.l1.tag_banks);
        let texture_passes = passes.clamp(1, u8::MAX.into()) as u8;
        Work::Lines {
            count,
            wavefronts,
            path: path(used.kind, false, config),
            texture_passes,
            copy: None,
        }
    }

    /// The wavefronts in which an `LDGSTS` writes shared memory.
    fn shared_half(&mut self, warp: &mut Warp, access: MemoryAccess) -> Wavefronts {
        match warp.cursor.access(&warp.chunk) {
            Some((_, pattern)) => {
                self.footprint(pattern, Shape::new(access, Space::Shared)).wavefronts
            }
            // A grouped text trace has lost the shared address; take it to be free of conflicts.
            None => {
                let total =
                    (warp.step.mask.count() * u32::from(access.bytes)).div_ceil(4 * self.banks);
                Wavefronts { total: total as u16, conflicts: 0 }
            }
        }
    }

    #[inline]
    fn footprint(&mut self, pattern: &LanePattern, shape: Shape) -> &Footprint {
        let place =
            pattern.id() as usize + 7 * usize::from(shape.bytes) + 23 * shape.space as usize;
        let (key, footprint) = &mut self.cache[place % CACHED_FOOTPRINTS];
        if *key != Some((pattern.id(), shape)) {
            *key = Some((pattern.id(), shape));
            *footprint = Footprint::new(pattern, shape, self.banks);
            if self.is_conflict_free && shape.space == Space::Shared {
                footprint.wavefronts.total -= std::mem::take(&mut footprint.wavefronts.conflicts);
            }
        }
        footprint
    }
}

#[inline]
fn count_shared(wavefronts: Wavefronts, stats: &mut Stats) -> u16 {
    stats.add(Counter::SharedInstructions, wavefronts.total > 0);
    stats.add(Counter::SharedWavefronts, wavefronts.total);
    stats.add(Counter::SharedBankConflicts, wavefronts.conflicts);
    wavefronts.total
}

fn stack_of(sm: SmId, warp: WarpId) -> u64 {
    let number = u64::from(sm.0) << 16 | u64::from(warp.sub_core) << 8 | u64::from(warp.index);
    FIRST_STACK_LINE + (number << STACK_BITS)
}

#[inline]
fn sector_counter(space: Space, kind: AccessKind) -> Option<Counter> {
    Some(match (space, kind) {
        (Space::Constant, _) | (_, AccessKind::Prefetch) => return None,
        (_, AccessKind::Atomic | AccessKind::Reduction) => Counter::AtomicSectors,
        (Space::Local, AccessKind::Store) => Counter::LocalStoreSectors,
        (Space::Local, _) => Counter::LocalLoadSectors,
        (_, AccessKind::Store) => Counter::GlobalStoreSectors,
        _ => Counter::GlobalLoadSectors,
    })
}

#[inline]
fn path(kind: AccessKind, bypasses_l1: bool, GpuConfig { l1, .. }: &GpuConfig) -> Path {
    match kind {
        AccessKind::Atomic => Path::Direct(RequestKind::Atomic),
        AccessKind::Reduction => Path::Direct(RequestKind::Reduction),
        AccessKind::Prefetch if !l1.perfect && (bypasses_l1 || l1.bypass) => Path::L2Prefetch,
        AccessKind::Store if l1.perfect => Path::PerfectWrite,
        AccessKind::Store if bypasses_l1 || l1.bypass => Path::Direct(RequestKind::Write),
        AccessKind::Store => Path::L1Write,
        _ if l1.perfect => Path::PerfectRead,
        AccessKind::Load if bypasses_l1 => Path::Direct(RequestKind::Read),
        _ if bypasses_l1 || l1.bypass => Path::Bypass,
        _ => Path::L1Read,
    }
}
