//! Barriers and fences.

pub(crate) mod barriers;
pub(crate) mod fences;
pub(super) mod sleep;
