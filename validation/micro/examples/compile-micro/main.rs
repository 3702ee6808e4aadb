//! Makes the listings of the microbenchmarks again, from their CUDA sources.
//!
//! `cargo run -p cyclewarp-micro --example compile-micro [NAME...]`, after `tools/install-cuda-tools`.

mod listing;

use std::error::Error;
use std::path::Path;

fn main() -> Result<(), Box<dyn Error>> {
    let kernels = Path::new(env!("CARGO_MANIFEST_DIR")).join("kernels");
    let names: Vec<_> = std::env::args().skip(1).collect();
    for source in cyclewarp_micro::sources() {
        let (name, arch) = (source.name, source.arch);
        if names.is_empty() || names.iter().any(|own| own == name) {
            std::fs::write(kernels.join(format!("{arch}/{name}.sass")), listing::compile(source)?)?;
        }
    }
    Ok(())
}
