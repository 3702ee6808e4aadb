//! The embedded examples. Each is a launch file in `kernels/`, with listings in place of the
//! compiler. To add one, write its `.cu`, `.toml` and reference, name it here, make its listings
//! as empty files, and fill them with `cargo run -p cyclewarp-launch --example compile`.

mod check;
mod reference;

use cyclewarp_isa::Arch;

use crate::InputError;
use crate::code::{DEFAULT_ARCH, runs_on};
use crate::error::unknown;
use crate::file::LaunchFile;
use crate::session::Results;
use check::Check;

/// A kernel that comes with cyclewarp, and needs none of NVIDIA's tools.
#[derive(Debug)]
pub struct Example {
    name: &'static str,
    launch_file: &'static str,
    /// In the order of [`Self::ARCHS`].
    listings: [&'static str; 5],
    reference: fn(&mut Check<'_>) -> Result<(), String>,
}

macro_rules! example {
    ($name:literal, $reference:ident) => {
        example!($name, $reference, "sm_75" "sm_80" "sm_86" "sm_89" "sm_90")
    };
    ($name:literal, $reference:ident, $($arch:literal)+) => {
        Example {
            name: $name,
            launch_file: include_str!(concat!("../../kernels/", $name, ".toml")),
            listings: [$(include_str!(concat!("../../kernels/", $arch, "/", $name, ".sass"))),+],
            reference: reference::$reference,
        }
    };
}

static EXAMPLES: [Example; 8] = [
    example!("vecadd", vecadd),
    example!("sgemm", sgemm),
    example!("mma-gemm", mma_gemm),
    example!("reduce", reduce),
    example!("stencil", stencil),
    example!("histogram", histogram),
    example!("bfs", bfs),
    example!("pointer-chase", pointer_chase),
];

/// All that `example:NAME` can name.
pub fn examples() -> &'static [Example] {
    &EXAMPLES
}

impl Example {
    /// The architectures for which every example has been compiled.
    pub const ARCHS: &'static [Arch] =
        &[Arch::SM75, Arch::SM80, Arch::SM86, Arch::SM89, Arch::SM90];

    /// What follows `example:`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// What it is, in one line.
    pub fn summary(&self) -> &'static str {
        self.launch_file.lines().next().unwrap_or_default().trim_start_matches("# ")
    }

    /// The text of its launch file.
    pub fn launch_file(&self) -> &'static str {
        self.launch_file
    }

    pub(crate) fn named(name: &str) -> Result<&'static Self, String> {
        let found = EXAMPLES.iter().find(|example| example.name.eq_ignore_ascii_case(name));
        found.ok_or_else(|| unknown("example", name, EXAMPLES.iter().map(Self::name)))
    }

    pub(crate) fn listing(&self, gpu: Option<Arch>) -> Result<&'static str, String> {
        let gpu = gpu.unwrap_or(DEFAULT_ARCH);
        let fitting = Self::ARCHS.iter().rposition(|&arch| runs_on(arch, gpu));
        fitting.map(|at| self.listings[at]).ok_or_else(|| {
            format!("the examples are compiled for sm_75 and later, and {gpu} cannot run them; choose a newer GPU, or give this one a trace")
        })
    }

    /// Compares the results with the reference's, and says what was compared.
    pub(crate) fn check(
        &self,
        file: &LaunchFile,
        results: &Results<'_>,
    ) -> Result<String, InputError> {
        let mut check = Check::new(file, results);
        (self.reference)(&mut check)
            .map(|()| check.note())
            .map_err(|why| InputError::in_file(&file.path, why))
    }
}
