//! The code of a built-in input, for each architecture.

use std::borrow::Cow;

use cyclewarp_isa::Arch;

use super::Example;
use crate::code::{DEFAULT_ARCH, runs_on};

/// Ada runs the code for sm_86.
const PACKED_ARCHS: [Arch; 7] = [
    Arch::known(70),
    Arch::known(75),
    Arch::known(80),
    Arch::known(86),
    Arch::known(90),
    Arch::known(100),
    Arch::known(120),
];

#[derive(Debug)]
pub(super) enum Listings {
    /// Each after its architecture, oldest first.
    Plain(&'static [(Arch, &'static str)]),
    /// Those for [`PACKED_ARCHS`], one after another, compressed with Zstandard.
    Packed(&'static [u8]),
    /// Those of the example with this name.
    OfExample(&'static str),
}

impl Listings {
    pub(super) fn archs(&self) -> Vec<Arch> {
        match self {
            Self::Plain(listings) => listings.iter().map(|&(arch, _)| arch).collect(),
            Self::Packed(_) => PACKED_ARCHS.into(),
            Self::OfExample(name) => of_example(name).archs(),
        }
    }

    /// The position of the newest code that this GPU runs.
    pub(super) fn best_for(&self, gpu: Arch) -> Option<usize> {
        self.archs().into_iter().rposition(|arch| runs_on(arch, gpu))
    }

    pub(super) fn for_gpu(&self, gpu: Option<Arch>) -> Result<Cow<'static, str>, String> {
        let archs = self.archs();
        let gpu = gpu.unwrap_or(DEFAULT_ARCH.max(archs[0]));
        let Some(position) = self.best_for(gpu) else {
            let archs = archs.iter().map(Arch::to_string).collect::<Vec<_>>().join(", ");
            return Err(format!(
                "this example is for {archs}, and {gpu} cannot run it; choose another GPU, or give this one a trace"
            ));
        };
        Ok(self.at(position))
    }

    fn at(&self, position: usize) -> Cow<'static, str> {
        const START: &str = ".target ";
        match *self {
            Self::Plain(listings) => listings[position].1.into(),
            Self::Packed(bytes) => {
                let text = zstd::Decoder::new(bytes).and_then(std::io::read_to_string);
                let text = text.expect("the suite's listings are whole");
                let listing =
                    text.split(START).nth(position + 1).expect("each architecture has one");
                format!("{START}{listing}").into()
            }
            Self::OfExample(name) => of_example(name).at(position),
        }
    }
}

fn of_example(name: &str) -> &'static Listings {
    &Example::named(name).expect("there is such an example").0.listings
}
