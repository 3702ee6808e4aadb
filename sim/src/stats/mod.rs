//! Everything that is counted. Each counter is declared once, and all outputs are derived from that.

/// Declares an enum of counters or metrics: `Variant "name" "unit" "Nsight Compute's name" "meaning";`.
macro_rules! declare {
    ($(#[$meta:meta])* $name:ident { $($variant:ident $key:literal $unit:literal $nsight:literal $meaning:literal;)+ }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name { $(#[doc = $meaning] $variant,)+ }

        impl $name {
            /// All of them, in the order of reports.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// The name, unit and meaning.
            pub fn info(self) -> super::Info {
                match self {
                    $(Self::$variant => super::Info {
                        name: $key,
                        unit: $unit,
                        meaning: $meaning,
                        nsight: Some($nsight).filter(|name| !name.is_empty()),
                    },)+
                }
            }
        }
    };
}

mod counters;
mod energy;
mod metrics;
mod stalls;

use cyclewarp_configs::{GpuConfig, SmConfig};
use cyclewarp_policy::Counters;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub use counters::Counter;
pub use energy::{Energy, EnergyPart};
pub use metrics::Metric;
pub use stalls::{Slot, Stall};

/// What is declared about a counter or a metric.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Info {
    /// The key in JSON and CSV.
    pub name: &'static str,
    /// What one count is.
    pub unit: &'static str,
    /// The meaning, in a sentence or two.
    pub meaning: &'static str,
    /// Nsight Compute's name for it, where there is one.
    pub nsight: Option<&'static str>,
}

mod sealed {
    pub trait Indexed: Copy {
        fn index(self) -> usize;
    }
}

/// A [`Counter`], a [`Slot`] outcome or a [`Stall`] reason.
pub trait Statistic: sealed::Indexed {}

impl<T: sealed::Indexed> Statistic for T {}

impl sealed::Indexed for Slot {
    #[inline]
    fn index(self) -> usize {
        self as usize
    }
}

impl sealed::Indexed for Stall {
    #[inline]
    fn index(self) -> usize {
        Slot::ALL.len() + self as usize
    }
}

impl sealed::Indexed for Counter {
    #[inline]
    fn index(self) -> usize {
        Slot::ALL.len() + Stall::ALL.len() + self as usize
    }
}

const STATISTICS: usize = Slot::ALL.len() + Stall::ALL.len() + Counter::ALL.len();

/// The counts of one or more kernels.
///
/// Their serialised form is for checkpoints, and can change with any version.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stats {
    #[serde(serialize_with = "write_counts", deserialize_with = "read_counts")]
    counts: [u64; STATISTICS],
    pub(crate) of_policies: Counters,
}

fn write_counts<S: Serializer>(
    counts: &[u64; STATISTICS],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    counts[..].serialize(serializer)
}

fn read_counts<'de, D: Deserializer<'de>>(deserializer: D) -> Result<[u64; STATISTICS], D::Error> {
    let counts = Vec::deserialize(deserializer)?.try_into();
    counts.map_err(|_| serde::de::Error::custom("these are another version's counts"))
}

impl FromIterator<(Counter, u64)> for Stats {
    fn from_iter<I: IntoIterator<Item = (Counter, u64)>>(counts: I) -> Self {
        let mut stats = Self::default();
        counts.into_iter().for_each(|(counter, count)| stats.set(counter, count));
        stats
    }
}

impl Default for Stats {
    fn default() -> Self {
        Self { counts: [0; STATISTICS], of_policies: Counters::default() }
    }
}

impl Stats {
    /// One count.
    pub fn get(&self, statistic: impl Statistic) -> u64 {
        self.counts[statistic.index()]
    }

    /// The counters of the config's policies, each with its dotted name.
    pub fn of_policies(&self, config: &GpuConfig) -> Vec<(String, u64)> {
        let names = config.policies.counters().map(|(name, _)| name);
        names.zip(self.of_policies.counts().iter().copied()).collect()
    }

    /// Adds all counts of `other`.
    pub fn merge(&mut self, other: &Self) {
        self.combine(other, |count, other| count + other);
    }

    /// What was counted since `earlier`.
    pub(crate) fn since(&self, earlier: &Self) -> Self {
        let mut difference = self.clone();
        difference.combine(earlier, u64::saturating_sub);
        difference
    }

    /// Every count times `numerator / denominator`, to the nearest.
    pub(crate) fn scaled(&self, numerator: u64, denominator: u64) -> Self {
        let numerator = u128::from(numerator);
        let denominator = u128::from(denominator.max(1));
        let mut scaled = Self::default();
        scaled.combine(self, |_, count| {
            ((u128::from(count) * numerator + denominator / 2) / denominator) as u64
        });
        scaled
    }

    #[inline]
    fn combine(&mut self, other: &Self, operation: impl Fn(u64, u64) -> u64) {
        let all = [
            (&mut self.counts[..], &other.counts[..]),
            (self.of_policies.counts_mut(), other.of_policies.counts()),
        ];
        for (counts, others) in all {
            counts
                .iter_mut()
                .zip(others)
                .for_each(|(count, &other)| *count = operation(*count, other));
        }
    }

    /// A prefetch that no load has used so far counts as useless.
    pub(crate) fn count_useless_prefetches(&mut self) {
        let used = self.get(Counter::L1UsefulPrefetches) + self.get(Counter::L1LatePrefetches);
        self.set(
            Counter::L1UselessPrefetches,
            self.get(Counter::L1Prefetches).saturating_sub(used),
        );
    }

    /// Sets the counts that follow from the others of a finished launch.
    pub(crate) fn finish(&mut self, config: &GpuConfig) {
        let bursts = self.get(Counter::DramReads) + self.get(Counter::DramWrites);
        self.set(Counter::DramRowHits, bursts.saturating_sub(self.get(Counter::DramActivations)));
        self.count_awake_dram(config);
    }

    /// Makes slots and stalls add up again, after counts were scaled or cycles were set.
    pub(crate) fn restore_sums(&mut self, sm: &SmConfig) {
        self.set(Counter::WarpCycles, Stall::ALL.iter().map(|&stall| self.get(stall)).sum());
        let sub_cores = u64::from(sm.count * sm.sub_cores);
        let with_warps: u64 = Slot::ALL
            .iter()
            .filter(|&&slot| slot != Slot::NoWarp)
            .map(|&slot| self.get(slot))
            .sum();
        let cycles = self.get(Counter::Cycles).max(with_warps.div_ceil(sub_cores));
        self.set(Counter::Cycles, cycles);
        self.set(Slot::NoWarp, cycles * sub_cores - with_warps);
    }

    /// For the merged counts of launches that overlapped or had gaps, and so took `cycles` together.
    pub fn overlap_into(&mut self, cycles: u64, sm: &SmConfig) {
        self.add_up_to(cycles, sm);
        let counted_twice = self.get(Counter::SmSharedCycles);
        self.set(
            Counter::SmActiveCycles,
            self.get(Counter::SmActiveCycles).saturating_sub(counted_twice),
        );
    }

    /// Sets the cycles. The issue slots that no warp had a part in then make up the rest.
    pub(crate) fn add_up_to(&mut self, cycles: u64, sm: &SmConfig) {
        self.set(Counter::Cycles, cycles);
        self.restore_sums(sm);
    }

    pub(crate) fn set(&mut self, statistic: impl Statistic, count: u64) {
        self.counts[statistic.index()] = count;
    }

    #[inline]
    pub(crate) fn add(&mut self, statistic: impl Statistic, count: impl Into<u64>) {
        self.counts[statistic.index()] += count.into();
    }

    #[inline]
    pub(crate) fn count(&mut self, statistic: impl Statistic) {
        self.add(statistic, 1_u64);
    }
}
