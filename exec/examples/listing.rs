//! Writes the self-sufficient listing of a cubin.
//!
//! ```text
//! nvdisasm -c -hex k.cubin | cargo run -p cyclewarp-exec --example listing k.cubin > k.sass
//! ```

use std::error::Error;
use std::io::{Write, read_to_string, stdin, stdout};

use cyclewarp_exec::Module;

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args().nth(1).ok_or("give a cubin, and its disassembly as input")?;
    let module = Module::from_cubin(&std::fs::read(path)?, &read_to_string(stdin())?)?;
    Ok(stdout().write_all(module.to_string().as_bytes())?)
}
