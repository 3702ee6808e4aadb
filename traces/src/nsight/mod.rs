//! Nsight Compute reports (`.ncu-rep`, `.ncu-repz`).
//!
//! A report gives each launch's code, shape and card, and the counters that were measured. It
//! holds no arguments and no memory contents. The [`Setup`] of a launch is kept apart from its
//! [`Measurements`], so that code which prepares a simulation cannot see the answer.

mod container;
mod measurements;
mod messages;
mod metrics;
mod setup;

use std::io::{BufReader, Read};
use std::ops::Range;
use std::path::Path;

use cyclewarp_isa::Dim3;

use crate::TraceError;
use crate::compression::decompressed;
use container::{Contents, MAX_REPORT_BYTES, Module};
use messages::{Instance, KernelResult, Size, text};
use metrics::Value;

pub use measurements::Measurements;
pub use metrics::Metrics;
pub use setup::{Clocks, Device, Setup};

/// A report.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// The version of Nsight Compute that wrote it.
    pub profiler_version: Option<String>,
    /// Its launches in file order, which is the order of Nsight Compute's ids. There is at least one.
    pub launches: Vec<ProfiledLaunch>,
}

/// One launch in a report.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ProfiledLaunch {
    /// What ran, and on what.
    pub setup: Setup,
    /// What was measured.
    pub measured: Measurements,
}

impl Report {
    /// Reads a report, plain or compressed.
    pub fn open(path: &Path) -> Result<Self, TraceError> {
        Self::read(path).map_err(|why| TraceError::in_file(path, why))
    }

    fn read(path: &Path) -> Result<Self, String> {
        let file = decompressed(path).map_err(|error| format!("cannot read it: {error}"))?;
        let mut file = BufReader::new(file.take(MAX_REPORT_BYTES));
        let contents = Contents::read(&mut file);
        if file.get_ref().limit() == 0 {
            return Err("the report is over 4 GiB; profile fewer launches with `ncu -c N`".into());
        }
        let mut contents = contents?;
        let results = std::mem::take(&mut contents.results);
        if results.is_empty() {
            return Err(
                "the report has no kernel launch; record it with `--replay-mode kernel`".into()
            );
        }
        let launches = results.into_iter().map(|result| resolve(result, &contents));
        let launches = launches.collect::<Result<_, _>>()?;
        Ok(Self { profiler_version: contents.profiler_version, launches })
    }
}

/// Looks up a result's names and module, and sorts its metrics into setup and measurements.
fn resolve(result: KernelResult, contents: &Contents) -> Result<ProfiledLaunch, String> {
    let mangled_name = text(&result.mangled_name);
    let module = result.source.and_then(|source| contents.modules.get(&source.reference));
    let code = module.and_then(|module| code_of(module, &mangled_name)).unwrap_or_default();
    let mut measured = Measurements { code, ..Measurements::default() };
    let (mut attributes, mut device) = (Metrics::default(), Metrics::default());
    for metric in result.metrics {
        let name = contents.strings.get(metric.name as usize);
        let name =
            name.ok_or("a metric has no name, so the report is damaged; copy or record it again")?;
        let instances: Vec<_> = metric.instances.into_iter().filter_map(counted).collect();
        if !instances.is_empty() {
            measured.instances.insert(name.clone(), instances);
        }
        let Some(value) = Value::of(metric.value) else { continue };
        match name.strip_prefix("device__attribute_") {
            Some(attribute) => device.insert(attribute.into(), value),
            None if name.starts_with("launch__") => attributes.insert(name.clone(), value),
            None => measured.metrics.insert(name.clone(), value),
        }
    }
    let size = |size: Option<Size>| size.map_or_else(Dim3::default, |s| Dim3::new(s.x, s.y, s.z));
    // Version 2020.2 gives the result's grid in threads.
    let axis = |axis| attributes.count(&format!("launch__grid_dim_{axis}"))?.try_into().ok();
    let grid = (|| Some(Dim3::new(axis('x')?, axis('y')?, axis('z')?)))();
    let stated = size(result.grid);
    let setup = Setup {
        mangled_name,
        short_name: text(&result.short_name),
        cubin: module.and_then(|module| module.cubin.clone()),
        grid: grid.filter(|_| stated.volume() > 0).unwrap_or(stated),
        block: size(result.block),
        attributes,
        clocks: Clocks::new(&measured.metrics, &device),
        device: Device::new(device, &measured.metrics),
    };
    Ok(ProfiledLaunch { setup, measured })
}

fn counted(instance: Instance) -> Option<(u64, u64)> {
    Some((Value::of(instance.correlation)?.count()?, Value::of(instance.value)?.count()?))
}

/// The addresses from a kernel's start to the next function of its module.
fn code_of(module: &Module, kernel: &str) -> Option<Range<u64>> {
    let start = *module.functions.get(kernel)?;
    // A name that starts with `$` is a subroutine within the code of the kernel that calls it.
    let others = module.functions.iter().filter(|(name, _)| !name.starts_with('$'));
    let starts = others.map(|(_, &address)| address).filter(|&address| address > start);
    Some(start..starts.fold(start.saturating_add(u32::MAX.into()), u64::min))
}
