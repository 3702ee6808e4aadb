//! Odd traces on which other simulators are known to fail.

use cyclewarp_isa::Arch;
use cyclewarp_sim::Counter;
use cyclewarp_traces::Format;

use crate::support::*;

const EXIT: &str = "0100 ffffffff 0 EXIT 0 0 0";

#[test]
fn deltas_are_one_fewer_than_the_active_lanes() {
    let steps = first_warp(kernel(one_warp("0000 0000000b 1 R4 LDG.E 1 R2 4 2 0x1000 4 -64 77")));
    assert_eq!(steps[0].accesses, [[0x1000, 0x1004, 0xfc4]]);
}

#[test]
fn a_store_of_scattered_lanes_is_written_and_read_back_with_its_addresses() {
    let store = one_warp("0000 40000208 0 STG.E 2 R2 R4 4 0 0x7f001004 0x8 0x100001004 0");
    for format in [Format::Cwt, Format::AccelSim] {
        let scratch = Scratch::new();
        write(&scratch.path("out"), format, kernel(&store));
        let step = first_warp(open(&scratch.path("out"))).remove(0);
        assert_eq!(step.mask, 1 << 3 | 1 << 9 | 1 << 30);
        assert_eq!(step.accesses, [[0x7f00_1004, 8, 0x1_0000_1004]]);
    }
}

#[test]
fn loads_that_only_read_address_zero_give_a_warning_with_kernel_and_pc() {
    let null = "0040 ffffffff 1 R4 LDG.E 1 R2 4 1 0x0 0 0\n";
    let warnings = load(one_warp(&null.repeat(3))).unwrap().warnings;
    assert_eq!(warnings.len(), 1);
    assert_has(&warnings[0], &["`sample`", "pc 0x0040", "address 0"]);

    let later_sound = null.repeat(3) + &null.replace("0x0 0", "0x80 0");
    for lines in [later_sound, null.replace("ffffffff", "00000000"), null.replace("LDG.E", "LDS")] {
        assert_eq!(load(one_warp(&lines)).unwrap().warnings, [""; 0], "{lines}");
    }
}

#[test]
fn an_empty_or_missing_block_gives_one_warning_and_the_rest_runs() {
    for second in [block(1, &[""]), block(1, &[""; 0]), String::new()] {
        let loaded = load(header(2, 32) + &block(0, &[EXIT]) + &second).unwrap();
        assert_eq!(loaded.warnings.len(), 1);
        assert_has(&loaded.warnings[0], &["1 of its 2 blocks"]);
        assert_eq!(simulate(loaded.kernel).get(Counter::WarpInstructions), 1);
    }
}

#[test]
fn a_packing_conversion_runs() {
    let trace = one_warp(&format!("0000 ffffffff 1 R3 F2FP.PACK_AB 2 R255 R3 0 0\n{EXIT}"));
    assert_eq!(simulate(kernel(trace)).get(Counter::WarpInstructions), 2);
}

#[test]
fn all_unknown_opcodes_are_listed_with_their_pcs() {
    let lines =
        "0000 ffffffff 0 NOP 0 0 0\n0010 ffffffff 0 FROB.X 0 0 0\n0020 ffffffff 0 GRUE 0 0 0";
    let place = format!("kernel-1.traceg:{}:", HEADER_LINES + 6);
    assert_has(
        &message(load(one_warp(lines))),
        &[&place, "`FROB.X` at pc 0x0010", "`GRUE` at pc 0x0020"],
    );
}

#[test]
fn ada_code_runs_and_an_invented_architecture_is_refused() {
    let ada = kernel(sample().replace("version = 86", "version = 89"));
    assert_eq!(ada.program.arch, Arch::SM89);
    assert_eq!(simulate(ada).get(Counter::WarpInstructions), 20);
    let refusal = message(load(sample().replace("version = 86", "version = 999")));
    assert_has(&refusal, &["kernel-1.traceg:7:", "sm_999", "sm_89"]);
}

#[test]
fn a_local_byte_at_an_odd_offset_is_a_normal_access() {
    let at = |offset: u32| {
        let load =
            format!("0000 ffffffff 1 R4 LDL.U8 1 R1 1 1 {:#x} 0 0\n{EXIT}", 0xff_fbd0 + offset);
        simulate(kernel(one_warp(&load)))
    };
    assert_eq!(at(1).get(Counter::LocalLoadSectors), 4);
    assert_eq!(at(1), at(0));
}

#[test]
fn lanes_run_on_after_an_exit_that_names_them() {
    let lines = format!("0000 ffffffff 0 EXIT 0 0 0\n0010 0000ffff 1 R1 MOV 0 0 0\n{EXIT}");
    let raw =
        header(1, 32) + &lines.lines().map(|line| format!("0 0 0 0 {line}\n")).collect::<String>();
    for trace in [one_warp(&lines), raw] {
        assert_eq!(simulate(kernel(trace)).get(Counter::ThreadInstructions), 80);
    }
}

#[test]
fn a_garbage_header_over_a_sound_body_is_repaired_with_warnings() {
    let trace =
        sample().replace("nregs = 16", "nregs = 21955").replace("version = 86", "version = 0");
    let loaded = load(trace).unwrap();
    assert_eq!((loaded.kernel.launch.registers, loaded.kernel.program.arch), (5, Arch::SM70));
    assert_has(&loaded.warnings.concat(), &["nregs = 21955", "`binary version` is 0"]);
}

#[test]
fn files_as_people_save_them_read_like_the_clean_one() {
    let clean = sample();
    let in_body = |change: &dyn Fn(&str) -> String| {
        let line =
            |line: &str| if line.starts_with('0') { change(line) } else { line.into() } + "\n";
        clean.lines().map(line).collect::<String>()
    };
    let (first, second) = clean.as_bytes().split_at(clean.len() / 2);
    let texts = [
        clean.replace('\n', "\r\n"),
        format!("\u{feff}{clean}"),
        clean.trim_end().into(),
        clean.replace('\n', "\n\n  \n"),
        clean.replace('\n', " \n"),
        in_body(&|line| line.replace(' ', "\t")),
        in_body(&|line| format!("  {}", line.replace(' ', "  "))),
        in_body(&str::to_uppercase),
    ];
    let packed = COMPRESSORS.map(|compress| [compress(first), compress(second)].concat());
    let expected = kernel(&clean);
    let expected = (expected.launch.clone(), expected.program.clone(), steps(expected));
    for bytes in texts.map(String::into_bytes).into_iter().chain(packed) {
        let read = kernel(&bytes);
        let read = (read.launch.clone(), read.program.clone(), steps(read));
        assert_eq!(read, expected, "{}", String::from_utf8_lossy(&bytes));
    }
}
