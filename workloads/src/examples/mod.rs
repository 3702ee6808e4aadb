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
    /// Each after its architecture, oldest first.
    listings: &'static [(Arch, &'static str)],
    reference: fn(&mut Check<'_>) -> Result<(), String>,
}

macro_rules! example {
    ($name:literal, $reference:ident) => {
        example!($name, $reference, 70 75 80 86 89 90 100 120)
    };
    ($name:literal, $reference:ident, $($version:literal)+) => {
        Example {
            name: $name,
            launch_file: include_str!(concat!("../../kernels/", $name, ".toml")),
            listings: &[$((
                Arch::known($version),
                include_str!(concat!("../../kernels/sm_", $version, "/", $name, ".sass")),
            )),+],
            reference: reference::$reference,
        }
    };
}

static EXAMPLES: [Example; 13] = [
    example!("vecadd", vecadd),
    example!("sgemm", sgemm),
    example!("mma-gemm", mma_gemm, 75 80 86 89 90 100 120),
    example!("reduce", reduce),
    example!("stencil", stencil),
    example!("histogram", histogram),
    example!("bfs", bfs),
    example!("pointer-chase", pointer_chase),
    example!("attention", attention, 80 86 89 90 100 120),
    example!("unrolled", unrolled),
    example!("wgmma-gemm", mma_gemm, 90),
    example!("cluster-histogram", cluster_histogram, 90 100 120),
    example!("fp4-gemm", fp4_gemm, 120),
];

/// All that `example:NAME` can name.
pub fn examples() -> &'static [Example] {
    &EXAMPLES
}

impl Example {
    /// What follows `example:`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Those that this one runs on.
    pub fn archs(&self) -> Vec<Arch> {
        self.listings.iter().map(|&(arch, _)| arch).collect()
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
        let oldest = self.listings[0].0;
        let gpu = gpu.unwrap_or(DEFAULT_ARCH.max(oldest));
        let fitting = self.listings.iter().rfind(|&&(arch, _)| runs_on(arch, gpu));
        fitting.map(|&(_, listing)| listing).ok_or_else(|| {
            let archs: Vec<_> = self.archs().iter().map(Arch::to_string).collect();
            let archs = archs.join(", ");
            format!("this example is for {archs}, and {gpu} cannot run it; choose another GPU, or give this one a trace")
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
