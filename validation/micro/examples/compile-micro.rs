//! Makes the listings of the microbenchmarks again, from their CUDA sources.
//!
//! `cargo run -p cyclewarp-micro --example compile-micro [NAME...]`, after `tools/install-cuda-tools`.

use std::error::Error;
use std::path::Path;

use cyclewarp_exec::Module;
use cyclewarp_launch::Toolchain;

fn main() -> Result<(), Box<dyn Error>> {
    let (root, toolchain) = (Path::new(env!("CARGO_MANIFEST_DIR")), Toolchain::default());
    let (kernels, names) = (root.join("kernels"), std::env::args().skip(1).collect::<Vec<_>>());
    let flags = [format!("-I{}", root.join("../../exec/launch/kernels").display()), "-w".into()];
    for source in cyclewarp_micro::sources() {
        let (name, arch) = (source.name, source.arch);
        if names.is_empty() || names.iter().any(|own| own == name) {
            let cubin =
                toolchain.compile(&kernels.join(format!("{name}.cu")), arch.parse()?, &flags)?;
            let module = Module::from_cubin(&cubin, &toolchain.disassemble(&cubin)?)?;
            std::fs::write(kernels.join(format!("{arch}/{name}.sass")), module.to_string())?;
        }
    }
    Ok(())
}
