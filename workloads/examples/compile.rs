//! Makes the listings of the embedded examples again, from their CUDA sources.
//!
//! `cargo run -p cyclewarp-launch --example compile`, after `tools/install-cuda-tools`.

use std::error::Error;
use std::path::Path;

use cyclewarp_exec::Module;
use cyclewarp_launch::{Toolchain, examples};

fn main() -> Result<(), Box<dyn Error>> {
    let (kernels, toolchain) =
        (Path::new(env!("CARGO_MANIFEST_DIR")).join("kernels"), Toolchain::default());
    for example in examples() {
        let name = example.name();
        for arch in example.archs() {
            let cubin = toolchain.compile(&kernels.join(format!("{name}.cu")), arch, &[])?;
            let module = Module::from_cubin(&cubin, &toolchain.disassemble(&cubin)?)?;
            std::fs::write(kernels.join(format!("{arch}/{name}.sass")), module.to_string())?;
        }
        println!("{name}");
    }
    Ok(())
}
