//! A malformed text trace is refused with its file, its line and what to do.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use cyclewarp_traces::LoadOptions;

use crate::support::*;

#[test]
fn each_fault_is_reported_at_its_line() {
    // In the sample, the first block starts on line 11 and the second on line 28.
    for (sound, faulty, line, expected) in [
        ("0x7fa0b080", "0x7fa0g080", 23, "expected a hex address, found `0x7fa0g080`"),
        ("0x7fa0b080", "0x17fa0b08000000000", 23, "expected a hex address"),
        ("4 1 0x7fa0b100", "4 7 0x7fa0b100", 33, "expected address mode 0, 1 or 2, found `7`"),
        ("4 -64 0", "4", 18, "a decimal delta for each active lane"),
        ("4 -64 0", "4 -64 0 0 0", 18, "at most two decimal immediates"),
        ("0020 ffffffff", "0020 fffffff", 17, "a mask of 8 hex digits"),
        ("1 R4 LDG", "1 R400 LDG", 16, "a register such as R4, found `R400`"),
        ("warp = 1", "warp = 2", 20, "expected a warp id below 2, found 2"),
        ("warp = 1", "warp = 0", 20, "warp 0 comes twice"),
        ("insts = 5", "insts = 6", 20, "expected line 6 of the warp's 6, found `warp = 1`"),
        ("insts = 5", "insts = 4", 19, "more lines than its `insts`"),
        ("insts = 5", "insts = 99999999999999", 20, "correct `insts`"),
        ("insts = 5", "insts = -5", 14, "expected `insts = N`"),
        ("(2,1,1)", "(1,1,1)", 29, "expected a block within the grid (1,1,1), found (1,0,0)"),
        ("block = 1,", "block = 0,", 29, "block (0,0,0) comes twice"),
        ("(64,1,1)", "(2048,1,1)", 11, "1 to 1024 threads"),
        ("(2,1,1)", "(2,1)", 3, "expected (x,y,z) after `-grid dim =`"),
        ("-shmem = 0\n", "", 10, "without `-shmem = ...`"),
        ("tracer version = 5", "tracer version = 9", 9, "expected 1.2 to 6"),
        ("#BEGIN_TB", "\0\0\x01", 11, ".tracez"),
    ] {
        let refusal = message(load(sample().replacen(sound, faulty, 1)));
        assert_has(&refusal, &[&format!("kernel-1.traceg:{line}: "), expected, "; "]);
    }
}

#[test]
fn a_file_that_is_cut_anywhere_is_refused_or_lacks_whole_blocks() {
    let text = sample();
    for length in 0..text.trim_end().len() {
        match load(&text[..length]) {
            Ok(loaded) => {
                assert!(text[..length].trim_end().ends_with("#END_TB"), "cut at {length}");
                assert_has(&loaded.warnings[0], &["1 of its 2 blocks", "cut off"]);
            }
            Err(error) => assert_has(&error.to_string(), &["kernel-1.traceg:"]),
        }
    }
    let within_a_line = text.find("0x7fa0b100").unwrap();
    assert_has(&message(load(&text[..within_a_line])), &["traceg:33: ", "cut off"]);
}

#[test]
fn a_compressed_stream_that_is_cut_or_changed_is_refused() {
    for compress in COMPRESSORS {
        let packed = compress(sample().as_bytes());
        for length in (8..packed.len()).step_by(7).chain([packed.len() - 1]) {
            assert_has(&message(load(&packed[..length])), &["kernel-1.traceg:", "cut off"]);
        }
    }
    for mut packed in [xz(sample().as_bytes()), gzip(sample().as_bytes())] {
        let middle = packed.len() / 2;
        packed[middle] ^= 1;
        assert_has(&message(load(&packed)), &["kernel-1.traceg:"]);
    }
}

#[test]
fn a_raw_file_must_have_every_exit_and_both_lines_of_a_copy() {
    let raw = |lines: &str| message(load(header(1, 64) + lines));
    let cut = raw("0 0 0 1 0000 ffffffff 1 R1 MOV 0 0 0\n0 0 0 0 0010 ffffffff 0 EXIT 0 0 0\n");
    assert_has(&cut, &["traceg:12: ", "before warp 1 of block (0,0,0) exits"]);
    let half = raw(
        "0 0 0 0 0000 00000001 0 LDGSTS.E 2 R1 R2 4 2 0x0 0\n0 0 0 0 0010 ffffffff 0 EXIT 0 0 0\n",
    );
    assert_has(&half, &["traceg:12: ", "second line of this warp's LDGSTS"]);
}

#[test]
fn what_is_not_text_is_refused_without_reading_all_of_it() {
    let endless_line =
        [zstd(header(1, 32).as_bytes()), zstd(&[b'0'; 1 << 20]).repeat(4096)].concat();
    assert_has(&message(load(endless_line)), &["traceg:11: ", "longer than 16 MiB"]);
    let utf16: Vec<u8> = "\u{feff}-kernel name".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_has(&message(load(utf16)), &["UTF-16", "save it as UTF-8"]);
}

#[test]
fn reading_stops_when_it_is_asked_to() {
    let mut options = LoadOptions::default();
    options.stop = Some(Arc::new(AtomicBool::new(true)));
    assert_has(
        &message(open_with(&Scratch::new().file("k", sample()), &options)),
        &["interrupted"],
    );
}
