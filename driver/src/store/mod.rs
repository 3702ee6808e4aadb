//! What is stored to be read back: long lists, checksums, and the keys of results.

mod executable;
mod fingerprint;
mod sealed;
mod spool;

pub use executable::{PythonModule, own_executable};
pub(crate) use fingerprint::{Fingerprint, InputFiles, KEY_DIGITS};
pub(crate) use sealed::{Found, Seal, open_sealed, read_sealed};
pub(crate) use spool::Spool;
