//! Seeded random kernels, sound and damaged.

use cyclewarp_traces::{Format, LoadOptions};
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::model::{DIALECTS, expected, model};
use crate::support::*;

/// Changes of the kinds that damage, editors and other tracers make.
fn edits() -> impl Strategy<Value = Vec<(Index, usize, Vec<u8>)>> {
    let words = [
        "",
        " ",
        "\n",
        "0",
        "-1",
        "ffffffff",
        "4294967296",
        "18446744073709551616",
        "R255",
        "UR4",
        "P0",
        "#END_TB\n",
        "#BEGIN_TB\n",
        "warp = 31\n",
        "LDGSTS",
        "BAR.SYNC",
        "HGMMA",
        "UTMALDG",
        "DEPBAR",
        "REPLAY_START",
        "Val",
        ".128",
        "é",
        "+",
        "*",
        "@P0",
        ";",
        "taken=3",
        "mask=0",
    ];
    let insertion = prop_oneof![
        select(words.to_vec()).prop_map(|word| word.as_bytes().to_vec()),
        prop::collection::vec(any::<u8>(), 1..3),
    ];
    prop::collection::vec((any::<Index>(), 0..6_usize, insertion), 1..4)
}

fn edited(text: &str, edits: Vec<(Index, usize, Vec<u8>)>) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    for (place, removed, inserted) in edits {
        let start = place.index(bytes.len());
        bytes.splice(start..bytes.len().min(start + removed), inserted);
    }
    bytes
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn every_tracer_version_reads_back_grouped_and_raw(model in model(), compress in select(COMPRESSORS.to_vec())) {
        for dialect in DIALECTS {
            let grouped = dialect.grouped(&model);
            prop_assert_eq!(steps(kernel(&grouped)), expected(&model, false), "{:?}", dialect);
            let raw = compress(dialect.raw(&model).as_bytes());
            prop_assert_eq!(steps(kernel(raw)), expected(&model, true), "{:?}", dialect);
        }
    }

    /// A line that starts with a blank is never taken for a repeat of an earlier one.
    #[test]
    fn the_fast_path_learns_the_same_program_as_the_general_one(model in model()) {
        let text = DIALECTS[5].grouped(&model);
        prop_assert_eq!(kernel(&text).program, kernel(text.replace('\n', "\n ")).program);
    }

    #[test]
    fn steps_that_spill_to_a_file_read_back(model in model(), budget in 0..2000_usize) {
        let mut options = LoadOptions::default();
        options.memory_budget = budget;
        let loaded = open_with(&Scratch::new().file("k", DIALECTS[5].raw(&model)), &options);
        prop_assert_eq!(steps(loaded.unwrap().kernel), expected(&model, true));
    }

    #[test]
    fn what_is_written_in_either_format_reads_back(model in model()) {
        let (scratch, text) = (Scratch::new(), DIALECTS[5].raw(&model));
        for (name, format) in [("native", Format::Cwt), ("text", Format::AccelSim)] {
            write(&scratch.path(name), format, kernel(&text));
            prop_assert_eq!(steps(open(&scratch.path(name))), expected(&model, format == Format::Cwt));
        }
        prop_assert_eq!(open(&scratch.path("native")).program, kernel(&text).program);
    }
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn a_changed_trace_is_read_or_refused_with_file_line_and_remedy(is_raw: bool, edits in edits()) {
        let text = if is_raw { crate::versions::HOPPER_RAW.into() } else { sample() };
        match load(edited(&text, edits)) {
            Ok(loaded) => prop_assert!(!steps(loaded.kernel).is_empty()),
            Err(error) => {
                let message = error.to_string();
                let (_, after_file) = message.split_once("kernel-1.traceg:").unwrap();
                let (line, what) = after_file.split_once(": ").unwrap();
                let has_remedy = what.contains("; ") || what.contains("cut off: ");
                prop_assert!(line.parse::<u32>().is_ok() && has_remedy, "{}", message);
            }
        }
    }

    #[test]
    fn a_changed_script_is_read_or_refused_by_name(edits in edits()) {
        let scratch = Scratch::new();
        let mut options = LoadOptions::default();
        options.always_infer = true;
        match open_with(&scratch.file("loop.sass", edited(crate::scripts::LOOP, edits)), &options) {
            // The changed counts can be huge, so only the start is pulled.
            Ok(mut loaded) => {
                let mut block = loaded.kernel.steps.next_block().unwrap().unwrap();
                prop_assert!(block.warps[0].refill(&mut Default::default()).is_ok());
            }
            Err(error) => prop_assert!(error.to_string().contains("loop.sass:")),
        }
    }
}
