//! Peak memory does not grow with the length of a warp. This is the file's only test, because it
//! counts all allocations of the process.

use cyclewarp_exec::{Call, Device, Module, Options};
use cyclewarp_isa::{Chunk, Dim3};

#[global_allocator]
static HEAP: peak_alloc::PeakAlloc = peak_alloc::PeakAlloc;

/// A loop of five steps. Its trip count passes through shared memory, so the two warps must be
/// executed together.
const LISTING: &str = ".target sm_86
Function : k
    MOV R0, c[0x0][0x160]
    STS [RZ], R0
    MOV R1, RZ
top:
    LDS R0, [RZ]
    LDS R2, [0x4]
    IADD3 R1, R1, 0x5, RZ
    ISETP.LT.AND P0, PT, R1, R0, PT
@P0 BRA top
    EXIT";

/// The most bytes in use while the first warp is pulled to its end before the second.
fn peak(steps_per_warp: u32) -> usize {
    let (module, arguments) =
        (Module::parse(LISTING).unwrap(), steps_per_warp.to_le_bytes().into());
    let call = Call::new(&module, "k", Dim3::new(1, 1, 1), Dim3::new(64, 1, 1), arguments).unwrap();
    HEAP.reset_peak_usage();
    let mut kernel = Device::default().launch(&call, &Options::default()).unwrap();
    for mut warp in kernel.steps.next_block().unwrap().unwrap().warps {
        let lengths = std::iter::repeat_with(|| {
            let mut chunk = Chunk::default();
            warp.refill(&mut chunk).unwrap();
            chunk.runs().iter().map(|run| u32::from(run.length)).sum::<u32>()
        });
        assert_eq!(lengths.take_while(|&steps| steps > 0).sum::<u32>(), steps_per_warp + 4);
    }
    HEAP.peak_usage()
}

#[test]
fn a_warp_that_is_ten_million_steps_behind_waits_in_a_file() {
    let (long, longer) = (peak(10_000_000), peak(20_000_000));
    assert!(long < 128 << 20 && longer < long + long / 5, "{long} and {longer} bytes");
}
