//! Each example that all GPUs can run, with its true control bits, and as a text trace, which loses them.

use anyhow::Result;
use cyclewarp_isa::Arch;

use crate::simulator::Simulator;
use crate::table::{error, heading, summarise_errors};

/// One for each architecture from Turing to Hopper.
const GPUS: [&str; 5] = ["t4", "a100-80gb", "rtx-a6000", "rtx-4090", "h100-sxm"];

pub(crate) fn run(simulator: &Simulator) -> Result<()> {
    heading(&[&["Example"], &GPUS[..]].concat());
    let mut errors = Vec::new();
    for example in
        cyclewarp_launch::examples().iter().filter(|own| own.archs().contains(&Arch::SM75))
    {
        let input = format!("example:{}", example.name());
        print!("| {} |", example.name());
        for gpu in GPUS {
            let folder = tempfile::tempdir()?;
            simulator.export(&input, gpu, folder.path())?;
            let truth = simulator.run(&input, gpu, &["--no-results"])?;
            let error = error(
                simulator.run(folder.path(), gpu, &[])?.total("cycles"),
                truth.total("cycles"),
            );
            errors.push(error);
            print!(" {error:+.1}% |");
        }
        println!();
    }
    summarise_errors(&errors);
    Ok(())
}
