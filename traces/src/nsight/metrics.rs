//! Values by Nsight Compute's names for them.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::messages::{Scalar, ScalarKind, text};

/// Named values. Their types differ between profiler versions, so each getter converts.
#[derive(Clone, Debug, Default)]
pub struct Metrics(BTreeMap<Arc<str>, Value>);

#[derive(Clone, Debug)]
pub(super) enum Value {
    Text(String),
    Real(f64),
    Count(u64),
}

impl Value {
    /// None for no value, and for the NaN that a failed launch carries.
    pub(super) fn of(scalar: Option<Scalar>) -> Option<Self> {
        let real = |value: f64| value.is_finite().then_some(Self::Real(value));
        match scalar?.kind? {
            ScalarKind::Text(bytes) => Some(Self::Text(text(&bytes))),
            ScalarKind::F32(value) => real(value.into()),
            ScalarKind::F64(value) => real(value),
            ScalarKind::U32(value) => Some(Self::Count(value.into())),
            ScalarKind::U64(value) => Some(Self::Count(value)),
        }
    }

    pub(super) fn count(&self) -> Option<u64> {
        match *self {
            Self::Text(_) => None,
            Self::Real(value) => (value >= 0.0).then(|| value.round() as u64),
            Self::Count(value) => Some(value),
        }
    }
}

impl Metrics {
    pub(super) fn insert(&mut self, name: Arc<str>, value: Value) {
        self.0.insert(name, value);
    }

    /// A number in its base unit: bytes, cycles, nanoseconds, hertz or per cent.
    pub fn number(&self, name: &str) -> Option<f64> {
        match *self.0.get(name)? {
            Value::Text(_) => None,
            Value::Real(value) => Some(value),
            Value::Count(value) => Some(value as f64),
        }
    }

    /// A number that is not negative, rounded.
    pub fn count(&self, name: &str) -> Option<u64> {
        self.0.get(name)?.count()
    }

    /// A value that is text.
    pub fn text(&self, name: &str) -> Option<&str> {
        match self.0.get(name)? {
            Value::Text(text) => Some(text),
            Value::Real(_) | Value::Count(_) => None,
        }
    }

    /// The names that have a value, in alphabetical order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(|name| &**name)
    }
}
