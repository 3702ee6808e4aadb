//! Runs a kernel of `cases.h` on edge and random inputs, and compares each case with its reference.

use cyclewarp_exec::{Device, Fill};

use crate::support::{builds, call, download, random, record_and_run, upload};

pub(crate) const THREADS: usize = 1024;
pub(crate) const BLOCK: usize = 256;

/// What a case should store.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Expected {
    Bits(u64),
    /// Any NaN stands for any other. The number is how many places it may be off.
    Single(f32, u32),
    Double(f64, u64),
    /// Two 16-bit floats, and the bits of their format's infinity.
    Halves([u16; 2], u16),
    /// CUDA leaves it open.
    Anything,
}

impl Expected {
    fn allows(self, found: u64) -> bool {
        match self {
            Self::Bits(bits) => found == bits,
            Self::Single(value, _) if value.is_nan() => f32::from_bits(found as u32).is_nan(),
            Self::Single(value, places) => found.abs_diff(value.to_bits().into()) <= places.into(),
            Self::Double(value, _) if value.is_nan() => f64::from_bits(found).is_nan(),
            Self::Double(value, places) => found.abs_diff(value.to_bits()) <= places,
            Self::Halves(halves, infinity) => (0..2).all(|n| {
                let (found, is_nan) = ((found >> (16 * n)) as u16, |bits| bits & 0x7fff > infinity);
                found == halves[n] || is_nan(found) && is_nan(halves[n])
            }),
            Self::Anything => true,
        }
    }
}

macro_rules! from {
    ($($type:ty => $make:expr;)+) => {
        $(impl From<$type> for Expected {
            fn from(value: $type) -> Self {
                $make(value)
            }
        })+
    };
}

from! {
    u32 => |value: u32| Self::Bits(value.into());
    i32 => |value: i32| Self::Bits((value as u32).into());
    u64 => Self::Bits;
    i64 => |value: i64| Self::Bits(value as u64);
    f32 => |value| Self::Single(value, 0);
    f64 => |value| Self::Double(value, 0);
}

/// A `match` on the case's name, each of whose arms is turned into an [`Expected`].
macro_rules! references {
    ($name:ident; $($case:ident => $value:expr,)+) => {
        match $name {
            $(stringify!($case) => crate::cases::Expected::from($value),)+
            other => panic!("the case `{other}` has no reference"),
        }
    };
}
pub(crate) use references;

/// A quarter of the inputs are `edges`. `ordinary` makes the others from random bits.
pub(crate) fn inputs(edges: &[u64], ordinary: impl Fn(u64) -> u64) -> Vec<[u64; 3]> {
    let input = |seed: usize| match random(seed as u64) {
        bits if bits % 4 == 0 => edges[(bits >> 8) as usize % edges.len()],
        bits => ordinary(random(bits >> 1)),
    };
    (0..THREADS).map(|thread| [0, 1, 2].map(|n| input(3 * thread + n))).collect()
}

/// `reference` gets the case's name and the thread's number.
pub(crate) fn check(
    source: &str,
    kernel: &str,
    inputs: &[[u64; 3]],
    reference: impl Fn(&str, usize) -> Expected,
) {
    let path = format!("{}/tests/kernels/{source}.cu", env!("CARGO_MANIFEST_DIR"));
    let text = std::fs::read_to_string(path).unwrap();
    let lines = text.lines().skip_while(|line| !line.starts_with(&format!("KERNEL({kernel},")));
    let names: Vec<_> = lines
        .take_while(|&line| line != "END")
        .filter_map(|line| Some(line.strip_prefix("CASE(")?.split_once(',')?.0))
        .collect();
    assert!(!names.is_empty());

    let mut failures = Vec::new();
    for (build, module) in builds(source.rsplit('/').next().unwrap()) {
        let mut device = Device::default();
        let from = upload(&mut device, "in", 8, inputs.as_flattened());
        let to = device.allocate("out", (8 * THREADS * names.len()) as u64, Fill::zero()).unwrap();
        let shape = ((THREADS / BLOCK) as u32, BLOCK as u32);
        record_and_run(&mut device, &call(&module, kernel, shape, &[from.address, to.address]));
        for (name, found) in names.iter().zip(download(&device, to, 8).chunks(THREADS)) {
            let wrong = (0..THREADS).find(|&thread| !reference(name, thread).allows(found[thread]));
            failures.extend(wrong.map(|thread| {
                let (from, found, expected) = (inputs[thread], found[thread], reference(name, thread));
                format!("{build} {name}: thread {thread} with {from:x?} gave {found:#x}, not {expected:x?}")
            }));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
