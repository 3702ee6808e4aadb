//! The policies that one config has chosen, with their parameters' values.

use crate::address_map::AddressMap;
use crate::block_scheduler::BlockScheduler;
use crate::cache::StoredCachePolicy;
use crate::counter::PolicyCounter;
use crate::data_prefetcher::DataPrefetcher;
use crate::declaration::{Declaration, Kind};
use crate::dram_scheduler::DramScheduler;
use crate::instruction_prefetcher::InstructionPrefetcher;
use crate::parameter::Value;
use crate::register_cache::RegisterCache;
use crate::setup::{CacheShape, Machine, Setup};
use crate::site::Site;
use crate::warp_scheduler::WarpScheduler;

/// The policy of one site.
#[derive(Clone, Debug)]
pub struct Chosen {
    /// Where the policy decides.
    pub site: Site,
    /// The policy.
    pub policy: Declaration,
    /// A value for each of the policy's parameters, in their order.
    pub values: Vec<Value>,
}

impl PartialEq for Chosen {
    fn eq(&self, other: &Self) -> bool {
        self.site == other.site
            && self.policy.name == other.policy.name
            && self.values == other.values
    }
}

/// A policy for each site. The model asks it for an instance for each sub-core, cache and channel.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Policies(Vec<Chosen>);

impl FromIterator<Chosen> for Policies {
    fn from_iter<I: IntoIterator<Item = Chosen>>(chosen: I) -> Self {
        Self(chosen.into_iter().collect())
    }
}

macro_rules! makers {
    ($($(#[$meta:meta])* $method:ident: $kind:ident at $site:ident;)+) => {$(
        $(#[$meta])*
        pub fn $method(&self, machine: &Machine) -> Box<dyn $kind> {
            match self.setup(Site::$site, machine, CacheShape::default()) {
                (Kind::$kind(make), setup) => make(&setup),
                _ => unreachable!("a site's policies are of one kind"),
            }
        }
    )+};
}

impl Policies {
    /// Each site's choice.
    pub fn iter(&self) -> impl Iterator<Item = &Chosen> {
        self.0.iter()
    }

    /// Each counter with its dotted name, in the order of [`Counters::counts`](crate::Counters::counts).
    pub fn counters(&self) -> impl Iterator<Item = (String, PolicyCounter)> {
        self.0.iter().flat_map(|Chosen { site, policy, .. }| {
            let named = |counter: &PolicyCounter| {
                (format!("{}.{}", policy.table_at(*site), counter.name), *counter)
            };
            policy.counters.iter().map(named)
        })
    }

    /// For each of [`counters`](Self::counters), its policy's site and the picojoules of one count.
    pub fn prices(&self) -> impl Iterator<Item = (Site, f64)> {
        self.0.iter().flat_map(|Chosen { site, policy, values }| {
            policy.counters.iter().map(|counter| {
                let position = policy.parameters.iter().position(|&key| Some(key) == counter.price);
                (*site, position.and_then(|at| values[at].try_into().ok()).unwrap_or(0.0))
            })
        })
    }

    makers! {
        /// The chip's address map.
        address_map: AddressMap at AddressMap;
        /// The dispatcher's block scheduler.
        block_scheduler: BlockScheduler at BlockScheduler;
        /// One L1's prefetcher.
        data_prefetcher: DataPrefetcher at L1Prefetcher;
        /// One channel's scheduler.
        dram_scheduler: DramScheduler at DramScheduler;
        /// One sub-core's instruction prefetcher.
        instruction_prefetcher: InstructionPrefetcher at InstructionPrefetcher;
        /// One sub-core's register-file cache.
        register_cache: RegisterCache at RegisterCache;
        /// One sub-core's warp scheduler.
        warp_scheduler: WarpScheduler at WarpScheduler;
    }

    /// The policy of one L1 or of one slice of L2, by `site`.
    pub fn cache_policy(
        &self,
        site: Site,
        machine: &Machine,
        cache: CacheShape,
    ) -> Box<dyn StoredCachePolicy> {
        match self.setup(site, machine, cache) {
            (Kind::CachePolicy(make), setup) => make(&setup),
            _ => panic!("{site:?} has no cache policy"),
        }
    }

    fn setup<'a>(
        &'a self,
        site: Site,
        machine: &'a Machine,
        cache: CacheShape,
    ) -> (Kind, Setup<'a>) {
        let position = self.0.iter().position(|chosen| chosen.site == site);
        let (earlier, rest) =
            self.0.split_at(position.expect("a config has a policy for each site"));
        let Chosen { policy, values, .. } = &rest[0];
        let setup = Setup {
            machine,
            cache,
            parameters: policy.parameters,
            values,
            counters: policy.counters,
            first_counter: earlier.iter().map(|chosen| chosen.policy.counters.len()).sum(),
        };
        (policy.kind, setup)
    }
}
