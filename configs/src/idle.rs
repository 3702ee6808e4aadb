//! Settings that other keys leave without effect.

use std::fmt;

use cyclewarp_isa::Arch;

use crate::chip::{GpuConfig, LaunchMode};
use crate::energy::Prices;
use crate::execution::Unit;
use crate::policies;
use crate::sm::Dependences;

/// An instruction has at most this many sources that its reuse bits can keep.
const REUSE_SLOTS: u32 = 3;

/// A key that was changed, although no kernel can feel it on this GPU.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct IdleSetting {
    /// The dotted key.
    pub key: String,
    /// The end of a sentence that starts "It has no effect, because".
    pub reason: String,
}

impl fmt::Display for IdleSetting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` has no effect, because {}", self.key, self.reason)
    }
}

/// None if the key can matter.
pub(crate) fn idle_setting(key: &str, config: &GpuConfig) -> Option<IdleSetting> {
    if let Some(parameter) =
        policies::parameters().into_iter().find(|parameter| parameter.key == key)
    {
        let (site, name) = (parameter.site, parameter.policy.name);
        if !config.policies.iter().any(|chosen| chosen.site == site && chosen.policy.name == name) {
            return Some(IdleSetting {
                key: key.into(),
                reason: format!("`{}` is not `{name}`", site.key()),
            });
        }
    }
    let GpuConfig { launch, sm, l1, l2, .. } = config;
    let of_l1_lines = [
        "l1.data_size",
        "l1.reserved",
        "l1.ways",
        "l1.replacement",
        "l1.victims",
        "l1.merge_",
        "l1.fills_",
        "l1.misses",
        "l1.prefetcher",
    ];
    let has_scoreboard = sm.dependences == Dependences::Scoreboard;
    let cache = &sm.register_cache;
    let shares_fp64 =
        sm.ops.classes().iter().any(|(.., timing)| timing.units.contains(&Unit::SharedFp64));
    let rules: [(&[&str], bool, &'static str); _] = [
        (&["sm.warpgroup."], config.architecture != Arch::SM90, "only sm_90 has that hardware"),
        (
            &["sm.mbarrier.", "sm.tma.", "cluster."],
            config.architecture < Arch::SM90,
            "that hardware came with sm_90",
        ),
        (
            &["energy."],
            config.energy.prices == Prices::None && key != "energy.prices",
            "`energy.prices` is `none`",
        ),
        (
            &["launch.start", "launch.profiler_overhead"],
            launch.mode == LaunchMode::Profiled,
            "`launch.mode` is `profiled`",
        ),
        (&["launch.gap"], launch.mode != LaunchMode::Stream, "`launch.mode` is not `stream`"),
        (&["sm.scoreboard."], !has_scoreboard, "`sm.dependences` is not `scoreboard`"),
        (&["sm.issue.long_yield"], has_scoreboard, "a scoreboard ignores the control bits"),
        (&["l2.link_", "l2.coherent_copies"], l2.partitions == 1, "`l2.partitions` is 1"),
        (
            &["sm.register_cache.entries"],
            cache.policy == "none",
            "`sm.register_cache.policy` is `none`",
        ),
        (
            &["sm.register_cache.entries"],
            cache.policy == "compiler" && cache.entries > REUSE_SLOTS,
            "reuse bits fill only three entries; the policy `lru` uses more",
        ),
        (
            &["sm.l0i.size", "sm.l0i.ways", "sm.prefetch."],
            sm.l0i.perfect,
            "`sm.l0i.perfect` is true",
        ),
        (&["sm.l1i.size", "sm.l1i.ways"], sm.l1i.perfect, "`sm.l1i.perfect` is true"),
        (&["sm.memory.async_copy_"], !sm.memory.async_copies, "`sm.memory.async_copies` is false"),
        (
            &["sm.queues.shared_fp64.", "sm.fp64_switch"],
            !shares_fp64,
            "no class in `sm.ops` runs on `shared-fp64`",
        ),
        (
            &["sm.prefetch.lines", "sm.prefetch.streams"],
            sm.prefetch.policy == "next-line",
            "`next-line` uses no stream buffer",
        ),
        (&of_l1_lines, l1.perfect, "`l1.perfect` is true"),
        (&of_l1_lines, l1.bypass, "`l1.bypass` is true"),
        (&["l1.victims"], l1.replacement != "near-lru", "`l1.replacement` is not `near-lru`"),
        (&["l1.reserved"], l1.data_size.0 > 0, "`l1.data_size` gives the size of L1"),
        (
            &[
                "l2.size",
                "l2.ways",
                "l2.replacement",
                "l2.dirty_percent",
                "l2.misses",
                "l2.write_backs",
                "dram.scheduler",
                "dram.channel",
                "dram.latency",
                "clocks.dram",
            ],
            l2.perfect,
            "`l2.perfect` is true",
        ),
    ];
    let (.., reason) = rules.into_iter().find(|(prefixes, holds, _)| {
        *holds && prefixes.iter().any(|prefix| key.starts_with(prefix))
    })?;
    Some(IdleSetting { key: key.into(), reason: reason.into() })
}
