//! What the runtime keeps for one process.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use cyclewarp_configs::GpuConfig;
use cyclewarp_exec::{Buffer, Device, Module, Options};
use cyclewarp_isa::{Mark, PreferredCarveOut};

use crate::link::Link;

/// Linux maps nothing of a program here, so its pointers and the device's never meet.
const FIRST_DEVICE_ADDRESS: u64 = 0x2000_0000_0000;
/// The handles below this are the default streams.
const FIRST_HANDLE: u64 = 0x100;

/// The device code of one object file. It is disassembled when it is first used.
pub(crate) enum Fatbin {
    Packed(Vec<u8>),
    Loaded(Vec<Module>),
}

/// A kernel or variable, as the program registered it.
#[derive(Clone)]
pub(crate) struct Symbol {
    pub(crate) fatbin: u64,
    pub(crate) name: String,
    pub(crate) settings: KernelSettings,
}

/// What `cudaFuncSetAttribute` and `cudaFuncSetCacheConfig` have set for a kernel.
#[derive(Clone, Default)]
pub(crate) struct KernelSettings {
    pub(crate) most_dynamic_shared: Option<u32>,
    pub(crate) allows_large_clusters: bool,
    pub(crate) carve_out: Option<PreferredCarveOut>,
    pub(crate) cache_config: CacheConfig,
}

/// `cudaFuncCache`: what a kernel or the device prefers to have more of.
#[derive(Clone, Copy, Default)]
pub(crate) enum CacheConfig {
    #[default]
    None = 0,
    Shared = 1,
    L1 = 2,
    Equal = 3,
}

#[derive(Default)]
pub(crate) struct Thread {
    pub(crate) last_error: u32,
    /// The words between `<<<` and `>>>` of the launches that are being made.
    pub(crate) configurations: Vec<[u64; 6]>,
}

/// The launches that an event waits for, and the time of the copies before it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Event {
    pub(crate) launches: Mark,
    pub(crate) copy_cycles: f64,
}

pub(crate) struct Context<'a> {
    pub(crate) config: &'a GpuConfig,
    pub(crate) device: Device,
    pub(crate) options: Options,
    pub(crate) cache_config: CacheConfig,
    /// By their handles.
    pub(crate) fatbins: HashMap<u64, Fatbin>,
    /// By their addresses in the program.
    pub(crate) symbols: HashMap<u64, Symbol>,
    /// By their addresses, with their sizes.
    pub(crate) allocations: BTreeMap<u64, u64>,
    /// Managed and pinned memory, which the program has at the same address.
    pub(crate) mirrored: BTreeMap<u64, Buffer>,
    /// Those of them that are pinned, and so stay in the host's memory.
    pub(crate) pinned: BTreeSet<u64>,
    /// The cycles that all copies and fills so far have taken.
    pub(crate) copy_cycles: f64,
    pub(crate) streams: HashSet<u64>,
    /// Each as it was last recorded.
    pub(crate) events: HashMap<u64, Option<Event>>,
    /// Texts that the program has been given.
    pub(crate) texts: HashMap<&'static str, u64>,
    /// Device memory that has been written while launches wait to be simulated, and keep the old contents.
    pub(crate) held_bytes: u64,
    threads: HashMap<u64, Thread>,
    last_handle: u64,
}

impl<'a> Context<'a> {
    pub(crate) fn new(config: &'a GpuConfig, stop: &Arc<AtomicBool>) -> Self {
        let mut options = Options::default();
        (options.sms, options.prints, options.stop) =
            (config.sm.count, true, Some(Arc::clone(stop)));
        let (fatbins, symbols, allocations, mirrored, streams, events, texts, threads) =
            Default::default();
        let (device, last_handle) = (Device::starting_at(FIRST_DEVICE_ADDRESS), FIRST_HANDLE);
        Self {
            config,
            device,
            options,
            cache_config: CacheConfig::None,
            fatbins,
            symbols,
            allocations,
            mirrored,
            streams,
            events,
            texts,
            pinned: BTreeSet::new(),
            copy_cycles: 0.0,
            held_bytes: 0,
            threads,
            last_handle,
        }
    }

    pub(crate) fn thread(&mut self, link: &Link) -> &mut Thread {
        self.threads.entry(link.thread).or_default()
    }

    pub(crate) fn new_handle(&mut self) -> u64 {
        self.last_handle += 1;
        self.last_handle
    }
}
