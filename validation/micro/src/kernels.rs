//! The kernels, as listings. `cargo run -p cyclewarp-micro --example compile-micro` makes them again.

use std::sync::OnceLock;

use cyclewarp_exec::Module;
use cyclewarp_isa::Arch;

/// One `.cu` file of `kernels/`, compiled for one architecture.
#[derive(Debug)]
#[non_exhaustive]
pub struct Source {
    /// The file's name without its ending.
    pub name: &'static str,
    /// Such as `sm_86`, which is also the listing's folder.
    pub arch: &'static str,
    /// The listing.
    pub listing: &'static str,
    module: OnceLock<Module>,
}

macro_rules! sources {
    ($($name:literal: $($arch:literal)+;)+) => {
        [$($(Source {
            name: $name,
            arch: $arch,
            listing: include_str!(concat!("../kernels/", $arch, "/", $name, ".sass")),
            module: OnceLock::new(),
        },)+)+]
    };
}

static SOURCES: [Source; 19] = sources! {
    "bandwidth": "sm_80" "sm_86" "sm_90";
    "chains": "sm_80" "sm_86" "sm_90";
    "cluster": "sm_90";
    "latency": "sm_80" "sm_86" "sm_90";
    "loops": "sm_90";
    "roofline": "sm_80" "sm_86" "sm_90";
    "stream": "sm_80" "sm_86" "sm_90";
    "tma": "sm_90";
    "wgmma": "sm_90";
};

/// All that are built in.
pub fn sources() -> &'static [Source] {
    &SOURCES
}

/// Ada runs the code of GA10x, as the hardware can.
pub(crate) fn module(name: &str, gpu: Arch) -> Option<&'static Module> {
    let arch = if gpu == Arch::SM89 { Arch::SM86 } else { gpu }.to_string();
    let source = SOURCES.iter().find(|own| own.name == name && own.arch == arch)?;
    Some(source.module.get_or_init(|| Module::parse(source.listing).expect("a test reads it")))
}
