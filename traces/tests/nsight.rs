//! Reports that are built here, byte by byte, and read back.

use std::io::Write;

use cyclewarp_isa::{Arch, Dim3, Pc};
use cyclewarp_traces::TraceError;
use cyclewarp_traces::nsight::Report;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const CUBIN: &[u8] = b"\x7fELF and so on";
const CODE: u64 = 0x7f00_0000_1000;
const NAMES: [&str; 12] = [
    "device__attribute_display_name",
    "device__attribute_compute_capability_major",
    "device__attribute_compute_capability_minor",
    "launch__registers_per_thread",
    "launch__shared_mem_per_block_dynamic",
    "gpc__cycles_elapsed.max",
    "gpu__time_duration.sum",
    "dram__cycles_elapsed.avg.per_second",
    "lts__t_sectors.sum",
    "lts__t_sectors.avg",
    "l1tex__t_sector_hit_rate.pct",
    "inst_executed",
];

/// A protobuf message under construction.
#[derive(Clone, Default)]
struct Wire(Vec<u8>);

impl Wire {
    fn varint(mut self, mut value: u64) -> Self {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
        self
    }

    fn number(self, field: u64, value: u64) -> Self {
        self.varint(field << 3).varint(value)
    }

    fn bytes(self, field: u64, bytes: impl AsRef<[u8]>) -> Self {
        let mut wire = self.varint(field << 3 | 2).varint(bytes.as_ref().len() as u64);
        wire.0.extend(bytes.as_ref());
        wire
    }

    fn nested(self, field: u64, inner: Self) -> Self {
        self.bytes(field, inner.0)
    }

    fn framed(self) -> Vec<u8> {
        [&(self.0.len() as u32).to_le_bytes()[..], &self.0].concat()
    }
}

fn wire() -> Wire {
    Wire::default()
}

fn whole(value: u64) -> Wire {
    wire().number(5, value)
}

fn real(value: f64) -> Wire {
    Wire([&[3 << 3 | 1][..], &value.to_le_bytes()].concat())
}

fn block(names: &[&str], sources: &[Wire], results: &[Wire], others: &[Wire]) -> Vec<u8> {
    let payload: Vec<u8> =
        [sources, results, others].concat().into_iter().flat_map(Wire::framed).collect();
    let header = wire()
        .number(1, sources.len() as u64)
        .number(2, results.len() as u64)
        .nested(4, names.iter().fold(wire(), |table, name| table.bytes(1, name)))
        .number(5, payload.len() as u64);
    [header.framed(), payload].concat()
}

fn result(cycles: u64) -> Wire {
    let values = [
        wire().bytes(1, "Imagined GPU"),
        wire().number(4, 8),
        wire().number(4, 9),
        real(40.0),
        whole(2048),
        whole(cycles),
        real(2000.0),
        real(9.5e9),
        whole(3600),
        real(100.0),
        real(f64::NAN),
    ];
    let metrics = (0..).zip(values).map(|(name, value)| wire().number(1, name).nested(2, value));
    let instances = [(CODE + 16, 7), (CODE, 8), (CODE + 0x100, 5)];
    let per_pc = instances.iter().fold(wire().number(1, 11), |metric, &(address, count)| {
        metric.nested(3, wire().nested(1, whole(address)).nested(2, whole(count)))
    });
    let result = wire()
        .bytes(5, "_Z4axpyPf")
        .bytes(6, "axpy")
        .nested(10, wire().number(1, 64).number(2, 2).number(3, 1))
        .nested(11, wire().number(1, 128).number(2, 1).number(3, 1))
        .nested(15, wire().number(1, 77));
    metrics.chain([per_pc]).fold(result, |result, metric| result.nested(13, metric))
}

fn start(version: u64) -> Vec<u8> {
    [&b"NVR\0"[..], &wire().number(1, version).framed()].concat()
}

/// Two launches. The names and the module come in pieces, some after their first use.
fn sample() -> Vec<u8> {
    let function = |name: &str, address| wire().bytes(1, name).number(2, address);
    let functions =
        wire().nested(1, function("_Z4axpyPf", CODE)).nested(1, function("helper", CODE + 0x100));
    let module = || wire().number(1, 77);
    [
        start(7),
        block(&NAMES[..4], &[module().bytes(4, CUBIN)], &[result(3000)], &[wire().number(1, 1)]),
        block(&NAMES[4..], &[module().nested(9, functions)], &[result(4000)], &[]),
    ]
    .concat()
}

fn read(bytes: &[u8]) -> Result<Report, TraceError> {
    let mut file = tempfile::Builder::new().suffix(".ncu-rep").tempfile().unwrap();
    file.write_all(bytes).unwrap();
    Report::open(file.path())
}

#[test]
fn the_setup_has_code_shape_card_and_clocks() {
    let report = read(&sample()).unwrap();
    let setup = &report.launches[0].setup;
    assert_eq!((setup.mangled_name.as_str(), setup.short_name.as_str()), ("_Z4axpyPf", "axpy"));
    assert_eq!(setup.cubin.as_deref(), Some(CUBIN));
    assert_eq!((setup.grid, setup.block), (Dim3::new(64, 2, 1), Dim3::new(128, 1, 1)));
    assert_eq!((setup.registers(), setup.dynamic_shared_bytes()), (Some(40), Some(2048)));
    assert_eq!((setup.cluster(), setup.carveout_bytes()), (None, None));
    assert_eq!((setup.device.name(), setup.device.arch()), (Some("Imagined GPU"), Ok(Arch::SM89)));
    assert_eq!((setup.device.l2_slices, setup.device.gpcs), (Some(36), None));
    let clocks = setup.clocks;
    assert_eq!((clocks.sm_mhz, clocks.l2_mhz, clocks.dram_mhz), (Some(1500.0), None, Some(9500.0)));
}

#[test]
fn measurements_are_kept_apart_from_the_setup() {
    let report = read(&sample()).unwrap();
    let cycles = report.launches.iter().map(|launch| launch.measured.metrics.count(NAMES[5]));
    assert_eq!(cycles.collect::<Vec<_>>(), [Some(3000), Some(4000)]);
    let launch = &report.launches[0];
    assert_eq!(launch.setup.attributes.names().collect::<Vec<_>>(), NAMES[3..5]);
    assert_eq!(launch.measured.metrics.number("l1tex__t_sector_hit_rate.pct"), None);
}

#[test]
fn per_pc_counts_are_relative_to_the_kernel_and_end_at_the_next_function() {
    let measured = &read(&sample()).unwrap().launches[1].measured;
    assert_eq!(measured.per_pc("inst_executed").unwrap(), [(Pc(0), 8), (Pc(16), 7)]);
    assert_eq!(measured.warp_instructions(), Some(20));
    assert_eq!(measured.per_pc("thread_inst_executed_true"), None);
}

#[test]
fn a_compressed_report_reads_the_same() {
    let packed = zstd::encode_all(sample().as_slice(), 3).unwrap();
    assert_eq!(format!("{:?}", read(&packed).unwrap()), format!("{:?}", read(&sample()).unwrap()));
}

#[test]
fn what_is_not_a_whole_report_is_refused_with_a_remedy() {
    let sample = sample();
    for (bytes, expected) in [
        (Vec::new(), "not an Nsight Compute report"),
        (b"version https://git-lfs.github.com/spec/v1\n".to_vec(), "git lfs pull"),
        (start(8), "format 8"),
        (start(7), "no kernel launch"),
        (sample[..sample.len() - 1].to_vec(), "cut off"),
        ([start(7), vec![0xff; 4]].concat(), "claims 4294967295 bytes"),
        ([start(7), block(&[], &[], &[result(1)], &[])].concat(), "a metric has no name"),
    ] {
        let message = read(&bytes).unwrap_err().to_string();
        assert!(message.contains(".ncu-rep: ") && message.contains(expected), "{message}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_damaged_report_is_read_or_refused(edits in prop::collection::vec(any::<(usize, u8)>(), 1..4)) {
        let mut bytes = sample();
        for (place, byte) in edits {
            let place = place % bytes.len();
            bytes[place] = byte;
        }
        match read(&bytes) {
            Ok(report) => prop_assert!((1..=2).contains(&report.launches.len())),
            Err(error) => prop_assert!(error.to_string().contains("; ")),
        }
    }
}
