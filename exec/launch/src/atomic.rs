//! Writes a file so that a reader sees all of it or none.

use std::io::{self, BufWriter, Write};
use std::path::Path;

/// The folder that holds `path`.
pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

pub(crate) fn write(
    path: &Path,
    contents: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    // Unlike `tempfile`'s own, this file gets the permissions of any new file.
    let file =
        tempfile::Builder::new().make_in(folder_of(path), |at| std::fs::File::create_new(at))?;
    let mut writer = BufWriter::new(file);
    contents(&mut writer)?;
    let file = writer.into_inner()?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}
