//! Replays a made-up Nsight Compute report of a kernel that is compiled here.

use std::fs;
use std::path::Path;

use cyclewarp_configs::Resolved;
use cyclewarp_isa::Arch;
use cyclewarp_launch::{Toolchain, Workload};
use cyclewarp_validation::{Manifest, Options, Outcome, Status, export, import_config, validate};
use serde_json::json;
use sha2::{Digest, Sha256};

/// A protobuf field: a number, or bytes after their length.
fn field(tag: u64, number: u64, bytes: Option<&[u8]>) -> Vec<u8> {
    let varint = |value: u64| {
        (0..=value.max(1).ilog2() / 7)
            .map(move |n| (value >> (7 * n)) as u8 & 0x7f | u8::from(value >> (7 * n) > 0x7f) << 7)
    };
    let key = tag << 3 | if bytes.is_some() { 2 } else { 0 };
    varint(key).chain(varint(number)).chain(bytes.unwrap_or_default().iter().copied()).collect()
}

fn number(tag: u64, value: u64) -> Vec<u8> {
    field(tag, value, None)
}

fn nested(tag: u64, parts: &[Vec<u8>]) -> Vec<u8> {
    field(tag, parts.concat().len() as u64, Some(&parts.concat()))
}

fn framed(parts: &[Vec<u8>]) -> Vec<u8> {
    [(parts.concat().len() as u32).to_le_bytes().into(), parts.concat()].concat()
}

/// Four blocks of 64 threads, on a card of three SMs at 1.5 GHz.
fn report(cubin: Vec<u8>) -> Vec<u8> {
    let metrics = [
        ("device__attribute_compute_capability_major", 8),
        ("device__attribute_compute_capability_minor", 9),
        ("device__attribute_multiprocessor_count", 3),
        ("gpc__cycles_elapsed.max", 3000),
        ("gpu__time_duration.sum", 2000),
    ];
    let size = |tag, x| nested(tag, &[number(1, x), number(2, 1), number(3, 1)]);
    let mut result =
        vec![nested(5, &["fill".into()]), size(10, 4), size(11, 64), nested(15, &[number(1, 77)])];
    result.extend(
        (0..).zip(metrics).map(|(name, (_, value))| {
            nested(13, &[number(1, name), nested(2, &[number(5, value)])])
        }),
    );
    let payload = [framed(&[number(1, 77), nested(4, &[cubin])]), framed(&result)].concat();
    let names = nested(4, &metrics.map(|(name, _)| nested(1, &[name.into()])));
    let header = framed(&[number(1, 1), number(2, 1), names, number(5, payload.len() as u64)]);
    [b"NVR\0".into(), framed(&[number(1, 7)]), header, payload].concat()
}

/// Writes the report, and gives its hash.
fn corpus(folder: &Path) -> String {
    let source = "extern \"C\" __global__ void fill(int *out, int n) {
        for (int i = threadIdx.x; i < n; i += blockDim.x) out[i] = i;
    }";
    fs::write(folder.join("fill.cu"), source).unwrap();
    let report =
        report(Toolchain::default().compile(&folder.join("fill.cu"), Arch::SM89, &[]).unwrap());
    fs::write(folder.join("any name.ncu-rep"), &report).unwrap();
    format!("{:x}", Sha256::digest(report))
}

fn manifest(hash: &str, bytes: u64, warp_instructions: Option<u64>) -> Manifest {
    let args = json!([{ "name": "out", "type": "ptr", "offset": 0, "bytes": bytes }, { "type": "i32", "offset": 8, "value": 4096 }]);
    let launch = json!({ "id": "r/0", "report": "r", "action": 0, "args": args, "warp_insts": warp_instructions });
    let text = json!({ "schema": 1, "reports": { "r": { "sha256": hash } }, "launches": [launch] });
    Manifest::parse("test", &text.to_string()).unwrap()
}

#[test]
#[ignore = "needs NVIDIA's tools"]
fn a_launch_is_replayed_from_its_report_and_judged_by_its_count() {
    let folder = tempfile::tempdir().unwrap();
    let hash = corpus(folder.path());
    let replay = |manifest: Manifest, counts_only| -> Outcome {
        let mut options = Options::default();
        options.counts_only = counts_only;
        validate(&manifest, folder.path(), &options, &|_| ()).unwrap().cases.remove(0)
    };
    let counted = replay(manifest(&hash, 16384, None), true).warp_instructions.unwrap();
    assert!(counted > 8 * 64, "each of eight warps stores 64 times");
    let timed = replay(manifest(&hash, 16384, Some(counted)), false);
    assert_eq!((timed.status, timed.warp_instructions), (Status::Ok, Some(counted)));
    assert_eq!(
        replay(manifest(&hash, 16384, Some(counted + counted / 50)), true).status,
        Status::Mismatch
    );
    assert_eq!(replay(manifest(&hash, 16, None), true).status, Status::Failed);
    assert_eq!(replay(manifest("00", 16384, None), true).status, Status::Missing);

    let exported =
        export(&manifest(&hash, 16384, None), folder.path(), &folder.path().join("cases")).unwrap();
    let [launch_file, _] = exported[0].files.as_ref().unwrap();
    assert_eq!(Workload::open(launch_file, None).unwrap().arch(), Some(Arch::SM89));
}

#[test]
#[ignore = "needs NVIDIA's tools"]
fn an_imported_config_has_the_reports_card_and_clock() {
    let folder = tempfile::tempdir().unwrap();
    corpus(folder.path());
    let text = import_config(&folder.path().join("any name.ncu-rep")).unwrap();
    let imported = Resolved::parse("imported", &text, &[""; 0]).unwrap();
    let config = imported.config();
    assert_eq!(
        (config.architecture, config.sm.count, config.clocks.core.hertz()),
        (Arch::SM89, 3, 1.5e9)
    );
}
