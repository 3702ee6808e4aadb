//! `.tracez` files, written here from the published layout.

use cyclewarp_traces::LoadOptions;
use proptest::prelude::*;

use crate::support::*;

const DICTIONARY: &[u8] =
    b"0000 ffffffff 1 R2 S2R 0 0 0\n0010 ffffffff 1 R4 LDG.E 1 R2 4 1 0x7fa0b";

fn words(file: &mut Vec<u8>, words: &[usize]) {
    words.iter().for_each(|&word| file.extend((word as u32).to_le_bytes()));
}

/// The blocks of a grouped file must lie along x, and each must list all of its warps.
fn packed(grouped: &str, dictionary: &[u8], lines_per_chunk: usize) -> Vec<u8> {
    let blocks: Vec<_> = grouped.split("#BEGIN_TB").collect();
    let (mut file, mut index) = ([blocks[0].as_bytes(), &[0]].concat(), Vec::new());
    words(&mut file, &[dictionary.len(), lines_per_chunk]);
    file.extend(dictionary);
    words(&mut index, &[blocks.len() - 1]);
    let mut packer = zstd::bulk::Compressor::with_dictionary(3, dictionary).unwrap();
    for (x, block) in blocks[1..].iter().enumerate() {
        let warps: Vec<_> = block.split("warp = ").skip(1).collect();
        words(&mut index, &[x, 0, 0, x, 0, 0, 0, 0, 0, 0, warps.len()]);
        for warp in warps {
            let lines: Vec<_> =
                warp.lines().skip(2).filter(|line| !line.starts_with('#')).collect();
            let chunks = lines.chunks(lines_per_chunk);
            words(&mut index, &[lines.len(), chunks.len(), file.len(), 0]);
            words(&mut file, &[lines.len(), chunks.len()]);
            for chunk in chunks {
                let frame = packer.compress(chunk.join("\n").as_bytes()).unwrap();
                words(&mut index, &[chunk.len()]);
                words(&mut file, &[frame.len()]);
                file.extend(frame);
            }
        }
    }
    words(&mut index, &[file.len(), 0]);
    [file, index].concat()
}

#[test]
fn it_gives_the_steps_of_its_text() {
    let expected = steps(kernel(sample()));
    for (dictionary, lines_per_chunk) in [(DICTIONARY, 2), (&[], 1), (DICTIONARY, 2048)] {
        let scratch = Scratch::new();
        let file = scratch.file("kernel-1.tracez", packed(&sample(), dictionary, lines_per_chunk));
        assert_eq!(steps(open(&scratch.path(""))), expected);
        assert_eq!(steps(open(&file)), expected);
        for listed in ["kernel-1.tracez", "kernel-1.traceg"] {
            assert_eq!(steps(open(&scratch.file("kernelslist.g", listed))), expected);
        }
    }
}

#[test]
fn a_file_cut_anywhere_is_refused() {
    let whole = packed(&sample(), DICTIONARY, 2);
    for length in (header(2, 64).len()..whole.len()).step_by(7) {
        assert_has(&message(load(&whole[..length])), &["kernel-1.traceg"]);
    }
}

#[test]
fn sizes_past_the_limits_are_refused_before_they_are_allocated() {
    let (mut file, start) = (packed(&sample(), &[], 2), header(2, 64).len() + 1);
    // The first frame, with a content size of 4 GiB.
    file[start + 20..][..9]
        .copy_from_slice(&[0x28, 0xb5, 0x2f, 0xfd, 0xa0, 0xff, 0xff, 0xff, 0xff]);
    assert_has(&message(load(&file)), &["over 1 GiB"]);
    file[start..][..4].fill(0xff);
    assert_has(&message(load(&file)), &["dictionary is over 1 MiB"]);
}

proptest! {
    #![proptest_config(seeded(300))]
    #[test]
    fn a_changed_byte_gives_a_kernel_or_a_message(at: prop::sample::Index, byte: u8) {
        let mut file = packed(&sample(), DICTIONARY, 2);
        *at.get_mut(&mut file) = byte;
        match open_with(&Scratch::new().file("k.tracez", file), &LoadOptions::default()) {
            Ok(loaded) => prop_assert!(!steps(loaded.kernel).is_empty()),
            Err(error) => prop_assert!(error.to_string().contains("k.tracez")),
        }
    }
}
