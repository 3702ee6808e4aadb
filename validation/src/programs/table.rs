//! Reads a table of kernels that were measured in their programs.

use cyclewarp_files::spreadsheet::{DecimalMark, NoHeader, Readings, Row, Table};
use cyclewarp_isa::Dim3;

use super::name::KernelName;

const COLUMNS: [&str; 6] = ["program", "args", "kernel", "grid", "block", "time_ns"];

/// A command, and the kernels that were measured in one run of it.
#[derive(Clone, Debug)]
pub(super) struct MeasuredProgram {
    pub(super) name: String,
    pub(super) arguments: Vec<String>,
    pub(super) kernels: Vec<MeasuredKernel>,
}

/// The first launch of a kernel with this shape.
#[derive(Clone, Debug)]
pub(super) struct MeasuredKernel {
    pub(super) id: String,
    pub(super) name: KernelName,
    pub(super) grid: Dim3,
    pub(super) block: Dim3,
    pub(super) nanoseconds: f64,
}

/// An error has its line.
pub(super) fn read(text: &str) -> Result<Vec<MeasuredProgram>, (usize, String)> {
    let table = Table::find(text, COLUMNS).map_err(|NoHeader { line, missing }| {
        let (missing, all) = (missing.join("`, `"), COLUMNS.join(","));
        (line, format!("found no column `{missing}`; a table of kernels needs `{all}`"))
    })?;
    if table.rows.is_empty() {
        return Err((table.header_line, "it has no kernels".into()));
    }
    let mut programs = Vec::<MeasuredProgram>::new();
    for row in &table.rows {
        let mut new = program_of(row).map_err(|why| (row.line, why))?;
        let is_listed = |own: &MeasuredKernel| own.id == new.kernels[0].id;
        if programs.iter().flat_map(|own| &own.kernels).any(is_listed) {
            return Err((row.line, format!("`{:.80}` is listed twice", new.kernels[0].id)));
        }
        let is_same =
            |own: &&mut MeasuredProgram| (&own.name, &own.arguments) == (&new.name, &new.arguments);
        match programs.iter_mut().find(is_same) {
            Some(known) => known.kernels.append(&mut new.kernels),
            None => programs.push(new),
        }
    }
    Ok(programs)
}

fn program_of(row: &Row<6>) -> Result<MeasuredProgram, String> {
    let [program, arguments, kernel, grid, block, time] = &row.cells;
    if row.is_too_long {
        return Err("the row has more cells than the header; put quotes around a cell that has the separator in it".into());
    }
    if program.is_empty() || program.contains('/') || kernel.is_empty() {
        return Err("expected a kernel, and the name of its program's file without a folder".into());
    }
    let kernel = MeasuredKernel {
        id: format!("{program}/{kernel}"),
        name: KernelName::of(kernel),
        grid: size(grid)?,
        block: size(block)?,
        nanoseconds: nanoseconds(time)?,
    };
    let arguments = shlex::split(arguments)
        .ok_or_else(|| format!("a quote is not closed in the arguments `{arguments:.80}`"))?;
    Ok(MeasuredProgram { name: program.clone(), arguments, kernels: vec![kernel] })
}

fn size(cell: &str) -> Result<Dim3, String> {
    let parts = cell.trim_matches(['(', ')']).split(['x', 'X', '×', ',']);
    let parts: Option<Vec<u32>> = parts.map(|part| part.trim().parse().ok()).collect();
    match parts.as_deref() {
        Some(&[x]) => Ok(Dim3::new(x, 1, 1)),
        Some(&[x, y, z]) => Ok(Dim3::new(x, y, z)),
        _ => Err(format!("expected a size such as `256x1x1`, found `{cell:.80}`")),
    }
}

/// No launch takes a fraction of a microsecond, which tells what the mark in `2.048` is.
fn nanoseconds(cell: &str) -> Result<f64, String> {
    const SHORTEST: f64 = 1000.0;
    let readings = Readings::of(cell).filter(|&time| time >= SHORTEST);
    let time = readings.value(None::<DecimalMark>);
    time.ok_or_else(|| format!("expected a time of at least {SHORTEST} ns, found `{cell:.80}`"))
}
