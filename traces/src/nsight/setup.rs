//! What was launched, on which card and at which clocks. Nothing here says how long it took.

use std::sync::Arc;

use cyclewarp_isa::{Arch, Dim3};

use super::Metrics;

/// The conditions of a profiled launch: all that a simulation of it may look at.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Setup {
    /// The kernel's symbol in the cubin.
    pub mangled_name: String,
    /// The kernel's name without namespace, template arguments or parameters.
    pub short_name: String,
    /// The module that holds the kernel. Launches of one module share it.
    pub cubin: Option<Arc<[u8]>>,
    /// Blocks in the grid; zero if the launch failed.
    pub grid: Dim3,
    /// Threads in a block.
    pub block: Dim3,
    /// All `launch__*` values, by their full names.
    pub attributes: Metrics,
    /// The card.
    pub device: Device,
    /// The clocks at which the profiler held it.
    pub clocks: Clocks,
}

impl Setup {
    /// Registers per thread.
    pub fn registers(&self) -> Option<u32> {
        self.attribute("launch__registers_per_thread")
    }

    /// Shared memory per block that the kernel declares.
    pub fn static_shared_bytes(&self) -> Option<u32> {
        self.attribute("launch__shared_mem_per_block_static")
    }

    /// Shared memory per block that the launch asked for.
    pub fn dynamic_shared_bytes(&self) -> Option<u32> {
        self.attribute("launch__shared_mem_per_block_dynamic")
    }

    /// The part of each SM's L1 that the driver set aside as shared memory.
    pub fn carveout_bytes(&self) -> Option<u32> {
        self.attribute("launch__shared_mem_config_size")
    }

    /// Blocks in a cluster, if the launch has clusters.
    pub fn cluster(&self) -> Option<Dim3> {
        let axis = |axis| self.attribute(&format!("launch__cluster_dim_{axis}"));
        Some(Dim3::new(axis('x')?, axis('y')?, axis('z')?)).filter(|size| size.volume() > 0)
    }

    fn attribute(&self, name: &str) -> Option<u32> {
        self.attributes.count(name)?.try_into().ok()
    }
}

/// A card, as the driver described it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Device {
    /// The `device__attribute_*` values, without that prefix: `multiprocessor_count`, ...
    pub attributes: Metrics,
    /// GPCs that are enabled, if the report has a counter that shows it.
    pub gpcs: Option<u32>,
    /// L2 slices that are enabled, likewise. The attribute `l2s_count` includes disabled ones.
    pub l2_slices: Option<u32>,
}

impl Device {
    pub(super) fn new(attributes: Metrics, measured: &Metrics) -> Self {
        Self { attributes, gpcs: units("gpc__", measured), l2_slices: units("lts__", measured) }
    }

    /// Its product name.
    pub fn name(&self) -> Option<&str> {
        self.attributes.text("display_name")
    }

    /// Its compute capability, or why it is not one that can be simulated.
    pub fn arch(&self) -> Result<Arch, String> {
        let part = |name| self.attributes.count(name).filter(|&part| part < 100);
        let parts = part("compute_capability_major").zip(part("compute_capability_minor"));
        let (major, minor) = parts.ok_or("the report does not give the compute capability")?;
        Arch::new((10 * major + minor) as u32)
    }
}

/// How many units of a kind there are: any of their counters' sum over its average.
fn units(prefix: &str, measured: &Metrics) -> Option<u32> {
    let counters = measured.names().filter(|name| name.starts_with(prefix));
    counters.filter_map(|name| name.strip_suffix(".sum")).find_map(|counter| {
        let average =
            measured.number(&format!("{counter}.avg")).filter(|&average| average > 0.0)?;
        Some((measured.number(&format!("{counter}.sum"))? / average).round() as u32)
    })
}

/// Clocks during a launch. The profiler locks them, mostly far below the boost clock.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Clocks {
    /// Of the SMs. Like the others it is as reported, or else elapsed cycles over duration.
    pub sm_mhz: Option<f64>,
    /// Of the L2.
    pub l2_mhz: Option<f64>,
    /// Of the DRAM; it is comparable to `max_mem_frequency_khz`.
    pub dram_mhz: Option<f64>,
}

impl Clocks {
    /// A report has only the metrics that were asked for, so each clock has several sources.
    pub(super) fn new(measured: &Metrics, device: &Metrics) -> Self {
        let positive = |name: &str| measured.number(name).filter(|&value| value > 0.0);
        let mhz_of = |cycles: f64| Some(1e3 * cycles / positive("gpu__time_duration.sum")?);
        let mhz = |unit| {
            let cycles = |suffix| positive(&format!("{unit}__cycles_elapsed.{suffix}"));
            let reported = cycles("avg.per_second").map(|hertz| hertz / 1e6);
            reported.or_else(|| mhz_of(cycles("avg").or_else(|| cycles("max"))?))
        };
        // An SM has four sub-cores, and its shared memory does at most one wavefront a cycle.
        let wavefronts = "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum";
        let cycles_of_all_sms = || {
            let share = || positive(&format!("{wavefronts}.pct_of_peak_sustained_elapsed"));
            positive("sm__cycles_elapsed.sum")
                .or_else(|| Some(positive("smsp__cycles_elapsed.sum")? / 4.0))
                .or_else(|| Some(100.0 * positive(wavefronts)? / share()?))
        };
        let sms = device.number("multiprocessor_count").filter(|&count| count > 0.0);
        let sm_mhz =
            mhz("gpc").or_else(|| mhz("sm")).or_else(|| mhz_of(cycles_of_all_sms()? / sms?));
        Self { sm_mhz, l2_mhz: mhz("lts"), dram_mhz: mhz("dram") }
    }
}
