//! The paper's protobuf traces, written here field by field.

use std::path::PathBuf;

use cyclewarp_isa::ControlOrigin;
use cyclewarp_traces::{Command, Input, LoadOptions};
use prost::encoding::encode_varint;
use serde_json::json;

use crate::support::*;

const BLOCK: &str = "traces/threadblocks/device_0/stream_0/kernel_7/d_0_s_0_k_7_1,0,0.pb";
const CODE: &str = "traces/extra_info/enhanced_execution_info.json";

fn varints(values: &[i64]) -> Vec<u8> {
    let mut bytes = Vec::new();
    values.iter().for_each(|&value| encode_varint(value as u64, &mut bytes));
    bytes
}

fn number(tag: i64, value: i64) -> Vec<u8> {
    varints(&[tag << 3, value])
}

fn nested(tag: i64, fields: &[Vec<u8>]) -> Vec<u8> {
    [varints(&[tag << 3 | 2, fields.concat().len() as i64]), fields.concat()].concat()
}

fn step(pc: i64, predicate: i64, accesses: &[Vec<u8>]) -> Vec<u8> {
    nested(
        2,
        &[number(1, pc), number(2, 0xff), number(3, predicate), number(4, 3), accesses.concat()],
    )
}

fn code(is_captured: bool, exit: &str) -> String {
    let listed = [
        ("LDG.E", &["R4", "[R2.64]"][..]),
        ("LDGSTS.E", &["[R5]", "[R2.64]"]),
        ("LDC", &["R6", "c[0x3][R4+0x20]"]),
        ("BAR.SYNC", &["0x2", "0x20"]),
        (exit, &[]),
    ];
    let describe = |(at, (form, operands)): (usize, (&str, &[&str]))| {
        json!({
            "pc_num_dec": 16 * at, "op_code": form, "is_predicated": at == 0, "is_uniform_predicate": false,
            "is_predicate_negate": true, "predicate_register": 2,
            "encoded_instruction": ["0x0000000000000000", "0x000fea0003800000"],
            "operands": operands.iter().map(|text| json!({ "operand_string": text })).collect::<Vec<_>>(),
        })
    };
    let instructions: Vec<_> = listed.into_iter().enumerate().map(describe).collect();
    json!({ "kernels": [{ "unique_function_id": 3, "is_captured_from_binary": is_captured, "instructions": instructions }] }).to_string()
}

/// A grid of two, of which only the second block was traced.
fn trace(scratch: &Scratch) -> PathBuf {
    let size = |tag, x| nested(tag, &[number(1, x), number(2, 1), number(3, 1)]);
    let kernel = nested(
        2,
        &[number(1, 7), nested(2, &["scale___0".into()]), number(5, 16), size(8, 2), size(9, 8)],
    );
    let events =
        ["MemcpyHtoD,0x1000,64", "kernel-7.trace"].map(|event| nested(3, &[event.into()])).concat();
    let device = nested(6, &[nested(2, &[nested(2, &[nested(2, &[kernel, events])])])]);
    let strided = |base, stride| nested(5, &[number(3, 1), number(4, base), number(5, stride)]);
    let steps = [
        step(
            0x00,
            0x10b,
            &[nested(5, &[number(3, 2), number(4, 0x1000), nested(6, &[varints(&[4, -64])])])],
        ),
        step(
            0x10,
            0x3,
            &[nested(5, &[nested(6, &[varints(&[0x5000, 0x4000])])]), strided(0x80, -4)],
        ),
        step(0x20, 0x1, &[strided(8, 0)]),
        step(0x30, 0xff, &[]),
        step(0x40, 0xff, &[]),
    ];
    scratch.file(BLOCK, [nested(1, &[number(1, 1)]), nested(2, &[nested(2, &steps)])].concat());
    scratch.file(CODE, code(true, "EXIT"));
    scratch.file("traces/dynamic_trace.pb", [number(2, 86), device].concat())
}

#[test]
fn it_gives_steps_addresses_and_control_bits() {
    let scratch = Scratch::new();
    for path in [trace(&scratch), scratch.path("traces"), scratch.path("")] {
        let input = Input::open(&path).unwrap();
        assert!(matches!(input.commands[0], Command::HostCopy { address: 0x1000, bytes: 64 }));
        assert!([BLOCK, CODE].iter().all(|name| input.files().any(|file| file.ends_with(name))));
        let loaded = open_with(&path, &LoadOptions::default()).unwrap();
        assert_has(&loaded.warnings.concat(), &["1 of its 2 blocks"]);
        let kernel = loaded.kernel;
        assert_eq!((&*kernel.launch.name, kernel.program.control), ("scale", ControlOrigin::Given));
        assert_has(&listing(&kernel)[0], &["@!P2 LDG.E R4, [R2.64]", "stall=5"]);
        let steps = first_warp(kernel);
        assert_eq!((steps[0].mask, &steps[0].accesses), (0xb, &vec![vec![0x1000, 0x1004, 0xfc4]]));
        assert_eq!(steps[1].accesses, [[0x5000, 0x4000], [0x80, 0x7c]]);
        assert_eq!(steps[2].accesses, [[0x28]]);
        assert_eq!((steps[3].barrier.id, steps[3].barrier.threads), (2, Some(32)));
    }
}

#[test]
fn code_that_was_not_captured_gets_inferred_bits() {
    let scratch = Scratch::new();
    let path = trace(&scratch);
    scratch.file(CODE, code(false, "EXIT"));
    let loaded = open_with(&path, &LoadOptions::default()).unwrap();
    assert_has(&loaded.warnings.concat(), &["control bits are inferred"]);
    assert_eq!(loaded.kernel.program.control, ControlOrigin::Inferred);
    assert_eq!(simulate(loaded.kernel).get(cyclewarp_sim::Counter::WarpInstructions), 5);
}

#[test]
fn each_damaged_file_is_named() {
    let refusal = |name: &str, change: &dyn Fn(Vec<u8>) -> Vec<u8>| {
        let scratch = Scratch::new();
        let path = trace(&scratch);
        scratch.file(name, change(std::fs::read(scratch.path(name)).unwrap()));
        message(open_with(&path, &LoadOptions::default()))
    };
    for name in [BLOCK, CODE, "traces/dynamic_trace.pb"] {
        assert_has(&refusal(name, &|bytes| bytes[..bytes.len() - 3].into()), &[name, "again"]);
    }
    assert_has(&refusal("traces/dynamic_trace.pb", &|_| Vec::new()), &["lists no kernel"]);
    assert_has(&refusal(CODE, &|_| code(true, "LEAVE").into()), &["LEAVE", "0x0040"]);
}
