//! Energy: the base power times the time, plus each kind of event times its price.

use cyclewarp_configs::{EnergyConfig, GpuConfig, LINE_BYTES, Prices, SECTOR_BYTES};
use cyclewarp_isa::LANES;
use cyclewarp_policy::Site;

use super::{Counter, Metric, Stats};

declare! {
    /// A part of the board's energy. The prices are statistical, so nothing finer is reported.
    EnergyPart {
        Base "base" "joules" "" "What the board draws while all warps sleep, over the whole time.";
        Arithmetic "arithmetic" "joules" "" "Fetch, issue, registers and the arithmetic units.";
        L1 "l1" "joules" "" "L1, the texture unit and the constant cache.";
        Shared "shared" "joules" "" "Shared memory.";
        L2 "l2" "joules" "" "L2, with the network.";
        Dram "dram" "joules" "" "Device memory.";
    }
}

/// The board's energy for some counts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Energy {
    parts: [f64; EnergyPart::ALL.len()],
    seconds: f64,
}

impl Energy {
    /// None if the GPU has no prices.
    pub fn of(stats: &Stats, config: &GpuConfig) -> Option<Self> {
        let energy = &config.energy;
        if energy.prices == Prices::None {
            return None;
        }
        let mut parts = [0.0; EnergyPart::ALL.len()];
        for (part, joules) in priced(stats, config) {
            let percent = match part {
                EnergyPart::Base => 100,
                EnergyPart::L2 | EnergyPart::Dram => energy.memory_percent,
                _ => energy.sm_percent,
            };
            parts[part as usize] += joules * f64::from(percent) / 100.0;
        }
        for ((site, picojoules), &count) in config.policies.prices().zip(stats.of_policies.counts())
        {
            parts[part_of(site) as usize] += count as f64 * picojoules / 1e12;
        }
        Some(Self { parts, seconds: Metric::Seconds.of(stats, config)? })
    }

    /// The joules of one part.
    pub fn part(&self, part: EnergyPart) -> f64 {
        self.parts[part as usize]
    }

    /// The sum of the parts.
    pub fn joules(&self) -> f64 {
        self.parts.iter().sum()
    }

    /// The mean power.
    pub fn watts(&self) -> f64 {
        self.joules() / self.seconds
    }

    /// The energy-delay product.
    pub fn joule_seconds(&self) -> f64 {
        self.joules() * self.seconds
    }

    /// Why any energy of this GPU is an estimate, if it is.
    pub fn caveat(GpuConfig { energy, clocks, .. }: &GpuConfig) -> Option<String> {
        let derived = (energy.prices == Prices::Derived)
            .then(|| "the prices are scaled from another product's".into());
        let off_clock = (energy.prices != Prices::None && energy.clock != clocks.core).then(|| {
            format!("the prices hold at {}, and the core runs at {}", energy.clock, clocks.core)
        });
        [derived, off_clock].into_iter().flatten().reduce(|a: String, b| format!("{a}; {b}"))
    }
}

/// The joules of each kind of event, before any scaling.
fn priced(stats: &Stats, config: &GpuConfig) -> impl Iterator<Item = (EnergyPart, f64)> {
    use Counter::*;
    use EnergyPart::{Arithmetic, Base, Dram, L1, L2, Shared};
    let EnergyConfig { base, arithmetic, registers, l1, shared, l2, dram, .. } = &config.energy;
    let count = |counter: Counter| stats.get(counter) as f64;
    let seconds = |counter| count(counter) / config.clocks.core.hertz();
    let warps = |counter| count(counter) / f64::from(LANES);
    let sectors = |counter| count(counter) / SECTOR_BYTES as f64;
    let l1_sectors = [
        GlobalLoadSectors,
        GlobalStoreSectors,
        LocalLoadSectors,
        LocalStoreSectors,
        TextureSectors,
        SurfaceStoreSectors,
    ];
    let asynchronous_wavefronts =
        count(WarpgroupWavefronts) + count(TmaSectors) / (LINE_BYTES / SECTOR_BYTES) as f64;
    let events = [
        (Arithmetic, count(WarpInstructions), arithmetic.issue),
        (Arithmetic, warps(AluThreads), arithmetic.alu),
        (Arithmetic, warps(FmaThreads), arithmetic.fma),
        (Arithmetic, warps(Fp16Threads), arithmetic.fp16),
        (Arithmetic, warps(Fp64Threads), arithmetic.fp64),
        (Arithmetic, warps(SpecialThreads), arithmetic.special),
        (Arithmetic, warps(ShuffleThreads), arithmetic.shuffle),
        (Arithmetic, count(TensorMultiplyAdds) / 1e3, arithmetic.tensor),
        (Arithmetic, count(RegisterBankReads), registers.bank_read),
        (Arithmetic, count(RegisterBankWrites), registers.bank_write),
        (Arithmetic, count(RegisterCacheReads), registers.cache_read),
        (Arithmetic, count(RegisterCacheWrites), registers.cache_write),
        (L1, count(L1Instructions), l1.instruction),
        (L1, l1_sectors.map(count).iter().sum(), l1.sector),
        (L1, count(ConstantLoads), l1.constant),
        (Shared, count(SharedInstructions), shared.instruction),
        (Shared, count(SharedWavefronts) - count(SharedBankConflicts), shared.wavefront),
        (Shared, count(SharedBankConflicts), shared.conflict),
        (Shared, asynchronous_wavefronts, shared.wavefront),
        (L2, count(L2Requests), l2.request),
        (L2, count(L2ReadMisses), l2.miss),
        (L2, count(L2ReadSectors), l2.read),
        (L2, count(L2WriteSectors), l2.write),
        (L2, count(L2AtomicSectors), l2.atomic),
        (Dram, sectors(DramReadBytes), dram.read),
        (Dram, sectors(DramWriteBytes), dram.write),
    ];
    let powers = [
        (Base, seconds(Cycles) * base.watts()),
        (Dram, seconds(DramAwakeCycles) * dram.awake.watts()),
    ];
    events.into_iter().map(|(part, events, price)| (part, events * price.joules())).chain(powers)
}

impl Stats {
    /// DRAM's power rises steeply at first, and then by each access alone (measured: ktt-probes). It is
    /// taken to be awake as often as random accesses would keep it so.
    pub(super) fn count_awake_dram(&mut self, config: &GpuConfig) {
        /// The utilisation at which it is awake for 63% of the time.
        const SCALE: f64 = 0.1;
        let utilisation = Metric::DramUtilization.of(self, config).unwrap_or(0.0);
        let share = 1.0 - (-utilisation / SCALE).exp();
        self.set(
            Counter::DramAwakeCycles,
            (self.get(Counter::Cycles) as f64 * share).round() as u64,
        );
    }
}

/// Where the priced counters of a policy count.
fn part_of(site: Site) -> EnergyPart {
    match site {
        Site::L1Replacement | Site::L1Prefetcher => EnergyPart::L1,
        Site::L2Replacement => EnergyPart::L2,
        Site::DramScheduler | Site::AddressMap => EnergyPart::Dram,
        _ => EnergyPart::Arithmetic,
    }
}
