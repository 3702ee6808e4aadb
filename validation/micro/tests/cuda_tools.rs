//! The listings against their sources. `tools/install-cuda-tools` installs the compiler.

use std::path::Path;

use cyclewarp_exec::Module;
use cyclewarp_launch::Toolchain;

#[test]
#[ignore = "needs NVIDIA's tools"]
fn the_listings_are_what_their_sources_compile_to() {
    let (root, toolchain) = (Path::new(env!("CARGO_MANIFEST_DIR")), Toolchain::default());
    let flags = [format!("-I{}", root.join("../../exec/launch/kernels").display()), "-w".into()];
    for source in cyclewarp_micro::sources() {
        let path = root.join(format!("kernels/{}.cu", source.name));
        let cubin = toolchain.compile(&path, source.arch.parse().unwrap(), &flags).unwrap();
        let module = Module::from_cubin(&cubin, &toolchain.disassemble(&cubin).unwrap()).unwrap();
        assert!(module.to_string() == source.listing, "{} for {}", source.name, source.arch);
    }
}
