//! The limits that a what-if run lifts, one at a time.

use cyclewarp_configs::GpuConfig;

/// One limit, lifted.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Lift {
    /// Its name in results.
    pub name: &'static str,
    /// What is changed.
    pub meaning: &'static str,
    /// The same as `KEY=VALUE` overrides.
    pub settings: Vec<String>,
}

/// Every lift, for this GPU.
pub fn lifts(config: &GpuConfig) -> Vec<Lift> {
    let GpuConfig { sm, l1, l2, network, dram, clocks, .. } = config;
    let lift =
        |name, meaning, settings: &[String]| Lift { name, meaning, settings: settings.into() };
    let set = |key: &str, value: &dyn std::fmt::Display| format!("{key}={value}");
    let bytes = |key: &str, bytes: u64| format!("{key}={bytes}B");
    let half = |key: &str, cycles: u32| format!("{key}={}", cycles.div_ceil(2));
    let picoseconds = |seconds: f64| format!("{:.0}ps", seconds * 1e12);
    let faster_units = sm
        .ops
        .classes()
        .map(|(_, key, row)| half(&format!("sm.ops.{key}.interval"), row.interval.0));
    let tensor = &sm.tensor;
    let tensor_rates = [
        ("tensor.f16", tensor.f16),
        ("tensor.f16_to_f32", tensor.f16_to_f32),
        ("tensor.tf32", tensor.tf32),
        ("tensor.f64", tensor.f64),
        ("tensor.fp8", tensor.fp8),
        ("tensor.fp8_to_f32", tensor.fp8_to_f32),
        ("tensor.fp4", tensor.fp4),
        ("tensor.int8", tensor.int8),
        ("tensor.int4", tensor.int4),
        ("tensor.binary", tensor.binary),
        ("warpgroup.rate", sm.warpgroup.rate),
    ];
    vec![
        lift("instruction_cache", "every fetch hits", &[set("sm.l0i.perfect", &true)]),
        lift(
            "register_ports",
            "four read ports on each bank",
            &[set("sm.register_file.read_ports", &4)],
        ),
        lift(
            "bank_conflicts",
            "shared memory has no conflicts",
            &[set("sm.memory.conflict_free", &true)],
        ),
        lift("arithmetic", "units twice as wide", &faster_units),
        lift(
            "tensor",
            "tensor cores twice as fast",
            &tensor_rates.map(|(key, rate)| set(&format!("sm.{key}"), &(2 * rate))),
        ),
        lift(
            "occupancy",
            "twice the warps, blocks and registers",
            &[
                set("sm.warps", &(2 * sm.warps)),
                set("sm.blocks", &(2 * sm.blocks)),
                set("sm.registers", &(2 * sm.registers)),
            ],
        ),
        lift("l1_size", "four times the L1", &[bytes("l1.size", 4 * l1.size.0)]),
        lift("l2_size", "four times the L2", &[bytes("l2.size", 4 * l2.size.0)]),
        lift(
            "l2_latency",
            "half the latency of L2",
            &[
                half("l2.latency", l2.latency.0),
                half("l2.link_latency", l2.link_latency.0),
                half("network.latency", network.latency.0),
            ],
        ),
        lift(
            "l2_bandwidth",
            "twice the bandwidth of L2 and the network",
            &[
                ("l2.slice_bandwidth", l2.slice_bandwidth),
                ("l2.slice_input", l2.slice_input),
                ("l2.link_bandwidth", l2.link_bandwidth),
                ("network.sm_send", network.sm_send),
                ("network.sm_receive", network.sm_receive),
                ("network.tpc_send", network.tpc_send),
                ("network.gpc_send", network.gpc_send),
                ("network.gpc_receive", network.gpc_receive),
            ]
            .map(|(key, width)| bytes(key, 2 * width.0)),
        ),
        lift(
            "dram_latency",
            "half the latency of DRAM",
            &[set("dram.latency", &picoseconds(dram.latency.seconds() / 2.0))],
        ),
        lift(
            "dram_bandwidth",
            "twice the bandwidth of DRAM",
            &[set("clocks.dram", &format!("{:.0}kHz", 2.0 * clocks.dram.hertz() / 1e3))],
        ),
        lift(
            "launch",
            "no launch overhead",
            &[set("launch.overhead", &0), set("launch.gap", &"0ns")],
        ),
    ]
}
