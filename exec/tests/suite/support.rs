use std::path::PathBuf;

use cyclewarp_exec::{Buffer, Call, Device, Fill, Module, Options};
use cyclewarp_isa::{AsyncOp, Barrier, Chunk, Cursor, Dim3, Kernel, Step};

/// Every build of a source file, with its folder's name.
pub(crate) fn builds(source: &str) -> Vec<(String, Module)> {
    let committed = || PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/kernels");
    let root = std::env::var_os("CYCLEWARP_LISTINGS").map_or_else(committed, PathBuf::from);
    let folders = root.read_dir().unwrap().map(Result::unwrap);
    let mut builds: Vec<_> = folders
        .filter_map(|folder| {
            let text =
                std::fs::read_to_string(folder.path().join(format!("{source}.sass"))).ok()?;
            Some((folder.file_name().into_string().unwrap(), Module::parse(&text).unwrap()))
        })
        .collect();
    builds.sort_by(|a, b| a.0.cmp(&b.0));
    assert!(!builds.is_empty(), "there is no listing of {source}");
    builds
}

/// The kernels that only Hopper has.
pub(crate) fn hopper() -> Module {
    Module::parse(include_str!("../kernels/sm_90/asynchronous.sass")).unwrap()
}

/// A module of one kernel, `k`, from instructions with a semicolon after each.
pub(crate) fn written(code: &str) -> Module {
    let lines: Vec<_> = code.split_inclusive(';').map(str::trim).collect();
    Module::parse(&format!(".target sm_86\nFunction : k\n{}\n", lines.join("\n"))).unwrap()
}

/// Each argument takes as many bytes as its parameter has.
pub(crate) fn call(
    module: &Module,
    kernel: &str,
    (blocks, threads): (u32, u32),
    values: &[u64],
) -> Call {
    let mut arguments = Vec::new();
    match &module.kernel(kernel).unwrap().parameters {
        None => arguments.extend(values.iter().flat_map(|value| value.to_le_bytes())),
        Some(parameters) => {
            for (parameter, value) in parameters.iter().zip(values) {
                arguments.resize(parameter.offset as usize, 0);
                arguments.extend(&value.to_le_bytes()[..parameter.size as usize]);
            }
        }
    }
    Call::new(module, kernel, Dim3::new(blocks, 1, 1), Dim3::new(threads, 1, 1), arguments).unwrap()
}

pub(crate) fn upload(device: &mut Device, name: &str, size: usize, values: &[u64]) -> Buffer {
    let values = values.to_vec();
    let bytes = (size * values.len()) as u64;
    device.allocate(name, bytes, Fill::elements(size, move |at| values[at as usize])).unwrap()
}

pub(crate) fn download(device: &Device, buffer: Buffer, size: usize) -> Vec<u64> {
    let element =
        |bytes: &[u8]| bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte));
    device.contents(buffer).chunks(size).map(element).collect()
}

pub(crate) fn run(device: &mut Device, call: &Call) -> u64 {
    let summary = device.run(call, &Options::default()).unwrap_or_else(|error| panic!("{error}"));
    assert_eq!(summary.warnings, [""; 0]);
    summary.warp_instructions
}

/// SplitMix64.
pub(crate) fn random(seed: u64) -> u64 {
    let mixed = (seed + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mixed = (mixed ^ mixed >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ mixed >> 31
}

pub(crate) type Recorded = (Step, Vec<Vec<u64>>, (Barrier, Vec<AsyncOp>));

/// Each warp's steps with their addresses, pulled one warp after another.
pub(crate) fn steps_of(mut kernel: Kernel) -> Result<Vec<Vec<Recorded>>, String> {
    let mut warps = Vec::new();
    while let Some(block) = kernel.steps.next_block().unwrap() {
        for mut warp in block.warps {
            let mut steps = Vec::new();
            loop {
                let (mut chunk, mut cursor) = (Chunk::default(), Cursor::default());
                warp.refill(&mut chunk).map_err(|error| error.to_string())?;
                if chunk.is_empty() {
                    break;
                }
                while let Some(step) = cursor.advance(&chunk) {
                    let accesses = std::iter::from_fn(|| cursor.access(&chunk));
                    let addresses =
                        accesses.map(|(base, pattern)| pattern.addresses(base).collect());
                    steps.push((
                        step,
                        addresses.collect(),
                        (cursor.barrier(&chunk), cursor.async_ops(&chunk).cloned().collect()),
                    ));
                }
            }
            warps.push(steps);
        }
    }
    Ok(warps)
}

/// Runs a launch, after checking that its steps are the same with and without slicing, and as
/// many as the run executes.
pub(crate) fn record_and_run(device: &mut Device, call: &Call) {
    let [sliced, whole] = [true, false].map(|slice| {
        let mut options = Options::default();
        options.slice = slice;
        steps_of(device.launch(call, &options).unwrap_or_else(|error| panic!("{error}"))).unwrap()
    });
    assert!(sliced == whole, "slicing changed the steps");
    assert_eq!(whole.iter().map(Vec::len).sum::<usize>() as u64, run(device, call));
}
