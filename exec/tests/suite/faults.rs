//! Nothing is guessed: what cannot be executed is refused, and what goes wrong is named.

use cyclewarp_exec::{Device, Error, Fill, Options};

use crate::support::{call, steps_of, written};

/// The message from running two blocks of two warps, which recording must repeat.
fn fault(code: &str) -> String {
    let (mut device, mut options) = (Device::default(), Options::default());
    options.instruction_limit = 10_000;
    let data = device.allocate("data", 256, Fill::zero()).unwrap();
    let call = call(&written(code), "k", (2, 64), &[data.address]);
    let message = device.run(&call, &options).unwrap_err().to_string();
    let recorded =
        device.launch(&call, &options).map_err(|error| error.to_string()).and_then(steps_of);
    assert_eq!(recorded.unwrap_err(), message);
    message
}

#[track_caller]
fn assert_names(message: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
}

#[test]
fn every_unknown_form_is_named_with_its_pc_before_anything_runs() {
    let message =
        fault("EXIT; IADD3.FOO R0, R1, R2, R3; FSWZADD R0, R1, R2; MOV R0, R1, R2; POPC R0, |R1|;");
    assert_names(
        &message,
        &["kernel `k`", "0x0010", "`.FOO`", "FSWZADD", "0x0020", "operand 3", "0x0040"],
    );
    let error = Device::default()
        .run(&call(&written("TLD R0, R1, R2;"), "k", (1, 1), &[]), &Options::default());
    assert!(matches!(error, Err(Error::Unsupported { .. })));
}

#[test]
fn a_wild_address_names_the_place_and_the_nearest_buffer() {
    let message = fault(
        "S2R R0, SR_CTAID.X; MOV R1, 0x100000; IMAD.WIDE R2, R0, R1, c[0x0][0x160]; STG.E [R2.64], R0; EXIT;",
    );
    assert_names(
        &message,
        &[
            "kernel `k`",
            "block (1,0,0)",
            "warp 0",
            "pc 0x0030",
            "1048320 bytes past the end of `data`",
        ],
    );
    assert_names(&fault("LDS R0, [0x4000]; EXIT;"), &["shared memory at 0x4000"]);
    assert_names(&fault("STL [0x10], R0; EXIT;"), &["local memory at 0x10"]);
    assert_names(&fault("LDS.64 R0, [0x4]; EXIT;"), &["8 bytes at 0x4", "misaligned"]);
}

#[test]
fn an_access_just_outside_a_buffer_is_a_warning() {
    let mut device = Device::default();
    let data = device.allocate("data", 256, Fill::zero()).unwrap();
    let module = written("ULDC.64 UR4, c[0x0][0x160]; LDG.E R0, [UR4+-0x200]; EXIT;");
    let summary =
        device.run(&call(&module, "k", (1, 32), &[data.address]), &Options::default()).unwrap();
    assert_names(&summary.warnings.concat(), &["512 bytes before `data`"]);
}

#[test]
fn endless_loops_and_code_without_an_end_stop() {
    assert_names(
        &fault("NOP; BRA 0x0;"),
        &["over 10000 instructions", "instruction_limit", "pc 0x0010"],
    );
    assert_names(&fault("MOV R0, RZ;"), &["past the end of the code"]);
    assert_names(&fault("MOV R0, 0x1230; RET.REL.NODEC R0 0x0;"), &["no code"]);
}

#[test]
fn a_large_grid_that_loops_for_ever_is_refused_before_its_first_step() {
    let mut options = Options::default();
    options.instruction_limit = 10_000;
    let call = call(&written("BRA 0x0;"), "k", (100_000, 256), &[]);
    assert_names(
        &Device::default().launch(&call, &options).err().unwrap().to_string(),
        &["endless loop"],
    );
}

#[test]
fn warps_at_different_barriers_are_a_deadlock() {
    let module = written("S2R R0, SR_TID.X; SHF.R.U32.HI R0, RZ, 0x5, R0; BAR.SYNC R0; EXIT;");
    let error =
        Device::default().run(&call(&module, "k", (1, 64), &[]), &Options::default()).unwrap_err();
    assert_names(&error.to_string(), &["warps [0] at barrier 0, warps [1] at barrier 1"]);
}
