//! The counters that a policy declares.

use serde::{Deserialize, Serialize};

use crate::parameter::{Parameter, ParameterKey};

/// Something that a policy counts. Results give its sum over the chip, under the policy's site and
/// name, as in `sm.issue.ccws.victim_hits`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct PolicyCounter {
    /// The last part of the counter's name.
    pub name: &'static str,
    /// What one count is.
    pub unit: &'static str,
    /// One sentence for `cyclewarp counters`.
    pub meaning: &'static str,
    /// The parameter that gives the energy of one count, in picojoules.
    pub price: Option<ParameterKey>,
}

impl PolicyCounter {
    /// Declares a counter.
    pub const fn new(name: &'static str, unit: &'static str, meaning: &'static str) -> Self {
        Self { name, unit, meaning, price: None }
    }

    /// Gives each count an energy: so many picojoules as this parameter of the same policy says.
    pub const fn priced(self, picojoules: Parameter<f64>) -> Self {
        Self { price: Some(picojoules.key), ..self }
    }
}

/// Where a counter is kept, as [`Setup::counter`](crate::Setup::counter) gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CounterSlot(pub(crate) u8);

/// The counts of all chosen policies, for the launch that the model is working for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counters([u64; Self::MOST]);

impl Counters {
    /// The policies of one config can have so many counters together.
    pub const MOST: usize = 24;

    /// Adds to a counter.
    #[inline]
    pub fn add(&mut self, slot: CounterSlot, count: u64) {
        self.0[usize::from(slot.0)] += count;
    }

    /// The counts, in the order of [`Policies::counters`](crate::Policies::counters).
    pub fn counts(&self) -> &[u64] {
        &self.0
    }

    /// The same, to sum or scale them.
    pub fn counts_mut(&mut self) -> &mut [u64] {
        &mut self.0
    }
}
