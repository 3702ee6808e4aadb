//! Why a key of Accel-Sim's has no effect here.

use std::fmt;

use indexmap::IndexMap;

/// Parts of the names of ignored keys, and why. The first that matches holds.
const REASONS: [(&str, &str); 17] = [
    ("ptx occupancy_sm_number", "it is about PTX, and cyclewarp runs SASS"),
    (
        "power accelwattch hw_perf hybrid dvfs steady_state",
        "energy has prices of its own here; see energy",
    ),
    (
        "visualizer _stat trace_enabled trace_components trace_sampling deadlock tracking omp_",
        "it is about Accel-Sim's own output or threads",
    ),
    (
        "gpgpu_max_cycle concurrent_kernel_sm",
        "it is no part of a GPU; `run` has --max-cycles and --overlap",
    ),
    ("gpgpu_max_concurrent_kernel", "up to 128 launches overlap"),
    ("gpgpu_max_insn_issue", "a sub-core issues one instruction per cycle"),
    ("gpgpu_max_ _kernel_id", "the whole trace runs, unless -gpgpu_max_cycle stops it"),
    ("memcpy", "host copies fill L2, unless -gpgpu_flush_l2_cache is 1"),
    ("skip_L1D", "each load's own cache operator decides whether it uses L1"),
    (
        "operand_collector reg_bank reg_file register_file",
        "the register file is the paper's, with one write port for each bank and no operand collector; see sm.register_file",
    ),
    (
        "opcode _unit pipeline_widths sub_core dual_issue tensor",
        "units and their latencies are the architecture's; see sm.ops",
    ),
    (
        "il1 const_cache constant_cache inst_fetch tex_cache",
        "instruction, constant and texture fetches are modelled otherwise; see sm.l0i and sm.constant",
    ),
    (
        "icnt network_mode inter_config _buffer_size",
        "the network is a crossbar with the architecture's widths; see network",
    ),
    (
        "n_cores_per_cluster n_mem_per_ctrlr freq_ratio simple_dram",
        "it only qualifies a key that is not given or is 0",
    ),
    (
        "dram mem_addr mem_address partition",
        "DRAM timing and address mapping are the product's; see dram",
    ),
    (
        "latency",
        "it is a part of a path in Accel-Sim, while the preset's latencies are fitted to whole measured paths",
    ),
    (
        "l1 L1 l2 shmem smem cache coalesc",
        "the caches and shared memory follow the architecture's measured behaviour; see l1 and l2",
    ),
];

/// Keys that are ignored, in whole or in part, for one reason.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct IgnoredKeys {
    /// Without their dashes.
    pub keys: Vec<String>,
    /// The end of a sentence that starts "Ignored, because".
    pub reason: String,
}

/// One line.
impl fmt::Display for IgnoredKeys {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ignored, because {}:", self.reason)?;
        self.keys.iter().try_for_each(|key| write!(f, " -{}", key.escape_debug()))
    }
}

/// For a key that is not among the `known` ones.
pub(super) fn reason(key: &str, known: &[&str]) -> String {
    // Accel-Sim's real keys can differ in a digit or in the `i` and `d` of a cache's name.
    let is_misspelt = |known: &&&str| {
        !key.contains(':')
            && strsim::damerau_levenshtein(key, known) <= 2
            && key.matches(char::is_numeric).eq(known.matches(char::is_numeric))
    };
    if let Some(meant) = known.iter().find(is_misspelt) {
        return format!("it is unknown, and may be a misspelt -{meant}");
    }
    let listed = REASONS.iter().find(|(parts, _)| parts.split(' ').any(|part| key.contains(part)));
    listed.map_or("cyclewarp has nothing like it", |&(_, reason)| reason).into()
}

/// Each pair is a key and its reason.
pub(super) fn grouped(keys: impl Iterator<Item = (String, String)>) -> Vec<IgnoredKeys> {
    let mut by_reason = IndexMap::<_, Vec<_>>::new();
    keys.for_each(|(key, reason)| by_reason.entry(reason).or_default().push(key));
    by_reason.into_iter().map(|(reason, keys)| IgnoredKeys { keys, reason }).collect()
}
