//! Why a validation cannot start. A single launch that fails is an outcome, not an error.

use std::fmt::Display;

/// A manifest, corpus or report that cannot be used. Its text names the file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ValidationError(pub(crate) String);

impl ValidationError {
    pub(crate) fn new(place: impl Display, message: impl Display) -> Self {
        Self(format!("{place}: {message}"))
    }
}
