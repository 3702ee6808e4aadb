//! Peak memory does not grow with the length of a trace. This is the file's only test, because
//! it counts all allocations of the process.

use std::ops::ControlFlow;
use std::path::Path;

use cyclewarp_isa::Kernel;
use cyclewarp_traces::{Census, Format, Input, LoadOptions, TraceWriter};

#[global_allocator]
static HEAP: peak_alloc::PeakAlloc = peak_alloc::PeakAlloc;

const WARPS: usize = 2;
const LINES_PER_FRAME: usize = 10_000;

/// One block whose warps loop over ten instructions. Equal zstd frames keep the file small.
fn trace(steps_per_warp: usize) -> Vec<u8> {
    let frame = |text: &str| zstd::encode_all(text.as_bytes(), 1).unwrap();
    let line = |number: usize| match number % 10 {
        0 => format!("0000 ffffffff 1 R4 LDG.E 1 R2 4 1 {:#x} 4 0\n", 128 * number),
        index => format!("00{index}0 ffffffff 1 R5 FFMA 2 R4 R5 0 0\n"),
    };
    let lines = frame(&(0..LINES_PER_FRAME).map(line).collect::<String>());
    let mut file = frame(
        "-kernel name = long\n-grid dim = (1,1,1)\n-block dim = (64,1,1)\n-shmem = 0\n-nregs = 8\n\
         -binary version = 86\n#BEGIN_TB\nthread block = 0,0,0\n",
    );
    for warp in 0..WARPS {
        file.extend(frame(&format!("warp = {warp}\ninsts = {steps_per_warp}\n")));
        file.extend(lines.repeat(steps_per_warp / LINES_PER_FRAME));
    }
    [file, frame("#END_TB\n")].concat()
}

fn load(path: &Path) -> Kernel {
    let mut options = LoadOptions::default();
    options.memory_budget = 1 << 20;
    Input::open(path).unwrap().launches().next().unwrap().load(&options).unwrap().kernel
}

/// The most bytes in use while the text is read, written as a native file, and that replayed.
fn peak(steps_per_warp: usize) -> usize {
    let folder = tempfile::tempdir().unwrap();
    let (text, native) = (folder.path().join("text"), folder.path().join("native"));
    std::fs::write(&text, trace(steps_per_warp)).unwrap();
    HEAP.reset_peak_usage();
    let writer = TraceWriter::create(&native, Format::Cwt).unwrap();
    writer.launch(load(&text), &mut |_| ControlFlow::Continue(())).unwrap().finish().unwrap();
    let census = Census::of(&mut load(&native)).unwrap();
    assert_eq!(census.warp_instructions, (WARPS * steps_per_warp) as u64);
    HEAP.peak_usage()
}

#[test]
fn warps_of_ten_million_steps_take_no_more_memory_than_warps_of_one_million() {
    let (short, long) = (peak(1_000_000), peak(10_000_000));
    assert!(long < 4 << 20 && long < short + short / 5, "{short} and {long} bytes");
}
