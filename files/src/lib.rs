//! How every crate reads [text] and writes files: whole or not at all, synced, and with nothing left by a kill.
//!
//! A result is written as a [`Draft`] beside its place, and renamed when it is complete. A draft is
//! locked while its process lives, so the next process to write in that folder can tell the drafts
//! of a killed one, and removes them.
//!
//! ```
//! let scratch = cyclewarp_files::Scratch::new()?;
//! let path = scratch.path().join("result.txt");
//! cyclewarp_files::write(&path, b"whole")?;
//! assert_eq!(std::fs::read(&path)?, b"whole");
//! # Ok::<(), std::io::Error>(())
//! ```

mod draft;
mod folder;
mod identity;
mod paths;
pub mod spreadsheet;
mod temporary;
pub mod text;

pub use draft::{Draft, write, write_with};
pub use folder::{DraftFolder, Scratch};
pub use identity::{FileId, Stamp};
pub use paths::{cache_folder, create_folder, folder_of, user_folder};
pub use temporary::clear_leftovers;
