//! Accel-Sim's text traces, tracer versions 1.2 to 6. `docs/inputs.md` describes the format.

mod addresses;
mod decoder;
mod grouped;
mod header;
mod line;
mod list;
mod operands;
mod raw;
mod recorder;
mod tokens;

use std::path::Path;
use std::sync::Arc;

use cyclewarp_isa::{Kernel, Program};

use crate::lines::Lines;
use crate::{LoadOptions, Loaded, TraceError, infer};
use header::Header;
use recorder::Recorder;

pub(crate) use list::{find_compressed, open_folder, read_list};

pub(crate) fn read_name(path: &Path) -> Result<String, TraceError> {
    Ok(Header::read(&mut Lines::open(path, None)?)?.launch.name)
}

/// Parses a kernel file into the chunk store, then infers its control bits.
pub(crate) fn read_kernel(path: &Path, options: &LoadOptions) -> Result<Loaded, TraceError> {
    let mut lines = Lines::open(path, options.stop.clone())?;
    let header = Header::read(&mut lines)?;
    let mut recorder = Recorder::new(options.memory_budget);
    if lines.text().first().is_some_and(u8::is_ascii_digit) {
        raw::read(&mut lines, &header.launch, &mut recorder)?;
    } else {
        grouped::read(&mut lines, &header.launch, &mut recorder)?;
    }

    let (steps, busy_blocks, decoder) = recorder.finish(&lines, header.launch.grid)?;
    let mut warnings: Vec<_> = decoder.null_address_warning().into_iter().collect();
    let mut code = decoder.into_code().map_err(|(line, why)| TraceError::at(path, line, why))?;
    let (launch, arch) = header.repaired(&code.instructions, &mut warnings);
    let idle_blocks = launch.grid.volume() - busy_blocks;
    if idle_blocks > 0 {
        warnings.push(format!(
            "{idle_blocks} of its {} blocks are empty or missing, and only the others are simulated; \
             if the file was cut off, trace it again",
            launch.grid.volume()
        ));
    }

    let mut program = Program::new(arch, std::mem::take(&mut code.instructions));
    infer::guess_predicates(&mut program, &code.guarded);
    infer::control_bits(&mut program, &code.flow);
    let about = |warning| format!("{}: kernel `{}`: {warning}", path.display(), launch.name);
    let warnings = warnings.into_iter().map(about).collect();
    Ok(Loaded {
        kernel: Kernel { launch, program: Arc::new(program), steps: Box::new(steps) },
        warnings,
    })
}
