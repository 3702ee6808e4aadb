//! The file that holds the running simulator. Stored results are keyed by it, and Slurm's jobs run a copy.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

static PYTHON_MODULE: OnceLock<PythonModule> = OnceLock::new();

/// The simulator as a Python extension, where the process's executable is only the interpreter.
#[derive(Debug)]
pub struct PythonModule {
    /// The extension's file.
    pub module: PathBuf,
    /// A Python that can load it.
    pub interpreter: PathBuf,
}

impl PythonModule {
    /// From now on it stands for the executable. Only the first call counts.
    pub fn declare(self) {
        PYTHON_MODULE.get_or_init(|| self);
    }

    pub(crate) fn declared() -> Option<&'static Self> {
        PYTHON_MODULE.get()
    }
}

/// The file that is running. On Linux an executable's holds even after a rebuild has replaced it.
pub fn own_executable() -> io::Result<PathBuf> {
    if let Some(python) = PythonModule::declared() {
        return Ok(python.module.clone());
    }
    let running = Path::new("/proc/self/exe");
    if running.exists() { Ok(running.into()) } else { std::env::current_exe() }
}
