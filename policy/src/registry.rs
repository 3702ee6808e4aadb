//! The policies that this program knows: the built-in ones, and those that it has registered.

use std::sync::{LazyLock, RwLock};

use crate::declaration::Declaration;
use crate::site::Site;
use crate::{
    address_map, block_scheduler, cache, data_prefetcher, dram_scheduler, instruction_prefetcher,
    register_cache, warp_scheduler,
};

static REGISTRY: LazyLock<RwLock<Vec<Declaration>>> = LazyLock::new(|| RwLock::new(built_in()));

fn built_in() -> Vec<Declaration> {
    vec![
        Declaration::block_scheduler::<block_scheduler::round_robin::RoundRobin>(),
        Declaration::block_scheduler::<block_scheduler::most_room::MostRoom>(),
        Declaration::instruction_prefetcher::<instruction_prefetcher::stream::Stream>(),
        Declaration::instruction_prefetcher::<instruction_prefetcher::next_line::NextLine>(),
        Declaration::warp_scheduler::<warp_scheduler::cggty::Cggty>(),
        Declaration::warp_scheduler::<warp_scheduler::gto::Gto>(),
        Declaration::warp_scheduler::<warp_scheduler::lrr::Lrr>(),
        Declaration::warp_scheduler::<warp_scheduler::oldest::Oldest>(),
        Declaration::warp_scheduler::<warp_scheduler::two_level::TwoLevel>(),
        Declaration::warp_scheduler::<warp_scheduler::ccws::Ccws>(),
        Declaration::register_cache::<register_cache::compiler::CompilerManaged>(),
        Declaration::register_cache::<register_cache::lru::Lru>(),
        Declaration::register_cache::<register_cache::none::NoCache>(),
        Declaration {
            sites: &[Site::L1Replacement],
            ..Declaration::cache_policy::<cache::near_lru::NearLru>()
        },
        Declaration::cache_policy::<cache::lru::Lru>(),
        Declaration::cache_policy::<cache::random::Random>(),
        Declaration::cache_policy::<cache::srrip::Srrip>(),
        Declaration::data_prefetcher::<data_prefetcher::none::NoPrefetcher>(),
        Declaration::data_prefetcher::<data_prefetcher::next_line::NextLine>(),
        Declaration::data_prefetcher::<data_prefetcher::stride::Stride>(),
        Declaration::dram_scheduler::<dram_scheduler::fr_fcfs::FrFcfs>(),
        Declaration::dram_scheduler::<dram_scheduler::fcfs::Fcfs>(),
        Declaration::address_map::<address_map::hashed::Hashed>(),
        Declaration::address_map::<address_map::linear::Linear>(),
    ]
}

/// Why a policy cannot be registered.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot register the policy `{policy}`: {reason}")]
pub struct RegistryError {
    policy: &'static str,
    reason: String,
}

/// Makes a policy known to every config that is loaded from now on.
pub fn register(policy: Declaration) -> Result<(), RegistryError> {
    let mut registry = REGISTRY.write().expect("no holder panics");
    check(&policy, &registry).map_err(|reason| RegistryError { policy: policy.name, reason })?;
    registry.push(policy);
    Ok(())
}

/// The policies that a config can choose at a site.
pub fn registered(site: Site) -> Vec<Declaration> {
    let registry = REGISTRY.read().expect("no holder panics");
    registry.iter().filter(|policy| policy.sites.contains(&site)).copied().collect()
}

fn check(policy: &Declaration, known: &[Declaration]) -> Result<(), String> {
    let parameters: Vec<_> = policy.parameters.iter().map(|parameter| parameter.name).collect();
    let counters: Vec<_> = policy.counters.iter().map(|counter| counter.name).collect();
    let is_plain = |letter: char| matches!(letter, 'a'..='z' | '0'..='9' | '-' | '_');
    for names in [&[policy.name], &parameters[..], &counters] {
        for (position, name) in names.iter().enumerate() {
            if !name.starts_with(char::is_alphabetic) || !name.chars().all(is_plain) {
                return Err(format!(
                    "`{name}` must start with a letter, and have only lower-case letters, digits, `-` and `_`"
                ));
            }
            if names[..position].contains(name) {
                return Err(format!("it declares `{name}` twice"));
            }
        }
    }
    if let Some(parameter) = policy.parameters.iter().find(|key| !key.values.contains(key.default))
    {
        return Err(format!("the default of `{}` is outside its range", parameter.name));
    }
    let mut prices = policy.counters.iter().filter_map(|counter| counter.price);
    if let Some(price) = prices.find(|price| !policy.parameters.contains(price)) {
        return Err(format!("PARAMETERS does not list the price `{}`", price.name));
    }
    let tables = |policy: &Declaration| -> Vec<_> {
        policy.sites.iter().map(|&site| policy.table_at(site)).collect()
    };
    let own_tables = tables(policy);
    match known.iter().flat_map(tables).find(|table| own_tables.contains(table)) {
        Some(table) => Err(format!("another policy has the name `{table}`")),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Parameter, ParameterKey};

    #[test]
    fn the_built_in_policies_pass_the_checks_of_any_other() {
        let all = built_in();
        for (position, policy) in all.iter().enumerate() {
            check(policy, &all[..position]).unwrap();
        }
    }

    #[test]
    fn a_taken_name_an_odd_name_and_a_default_out_of_range_are_refused() {
        const WRONG: &[ParameterKey] = &[Parameter::number("depth", 9, 1..=8, "").key];
        let stride = Declaration::data_prefetcher::<data_prefetcher::stride::Stride>();
        for (policy, words) in [
            (stride, "l1.stride"),
            (Declaration { name: "srrip", ..stride }, "l1.srrip"),
            (Declaration { name: "My.Own", ..stride }, "lower-case"),
            (Declaration { name: "mine", parameters: WRONG, ..stride }, "`depth` is outside"),
        ] {
            let message = register(policy).unwrap_err().to_string();
            assert!(message.contains(words), "{message}");
        }
    }
}
