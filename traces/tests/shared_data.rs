//! Checks against real traces, which are not part of the repository. `CYCLEWARP_SHARED` names the
//! folder that holds `data/traces`.

use std::collections::BTreeMap;
use std::fs::File;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cyclewarp_isa::{ControlOrigin, Kernel, Listing};
use cyclewarp_traces::{Census, Format, Input, LoadOptions, Loaded, TraceError, TraceWriter};
use serde_json::Value;

fn data(path: &str) -> PathBuf {
    let shared = std::env::var_os("CYCLEWARP_SHARED").expect("CYCLEWARP_SHARED is set");
    Path::new(&shared).join("data/traces").join(path)
}

fn load_with(path: &Path, options: &LoadOptions) -> Result<Loaded, TraceError> {
    Input::open(path)?.launches().next().unwrap().load(options)
}

fn load(path: &Path) -> Kernel {
    load_with(path, &LoadOptions::default()).unwrap().kernel
}

#[test]
#[ignore = "needs the shared data"]
fn every_kernel_file_gives_its_row_of_expected_counts() {
    let mut table = csv::Reader::from_path(data("expected.csv")).unwrap();
    let mut rows = 0;
    for row in table.deserialize::<BTreeMap<String, String>>().map(Result::unwrap) {
        let path = data(&row["set"]).join(&row["file"]);
        let mut kernel = load(&path);
        let census = Census::of(&mut kernel).unwrap();
        for (column, count) in [
            ("binary_version", kernel.program.arch.version().into()),
            ("blocks", census.blocks),
            ("warps", census.warps),
            ("warp_insts", census.warp_instructions),
            ("zero_mask_insts", census.empty_mask_instructions),
            ("thread_insts", census.thread_instructions),
            ("mem_insts", census.memory_instructions),
        ] {
            assert_eq!(count.to_string(), row[column], "{column} of {}", path.display());
        }
        assert_eq!(
            format!("{:#018x}", census.address_sum),
            row["address_sum"],
            "{}",
            path.display()
        );
        rows += 1;
    }
    assert!(rows > 1000, "only {rows} rows");
}

#[test]
#[ignore = "needs the shared data"]
fn the_trace_that_was_published_cut_off_is_refused_at_its_last_line() {
    let error =
        load_with(&data("sm70-truncated"), &LoadOptions::default()).err().unwrap().to_string();
    assert!(error.contains(":10379: ") && error.contains("cut off"), "{error}");
}

#[test]
#[ignore = "needs the shared data"]
fn real_kernels_survive_both_writers() {
    let sets = [
        "sm61-vectoradd",
        "sm70-pytorch-small",
        "sm75-vecadd",
        "sm80-bfs",
        "sm80-flashinfer-gemm",
        "sm80-flashinfer-prefill",
        "sm80-flashinfer-singledecode",
        "sm90-atax-v6",
        "sm90-btree",
    ];
    for set in sets {
        for launch in Input::open(&data(set)).unwrap().launches() {
            let original = || load(launch.path().unwrap());
            let folder = tempfile::tempdir().unwrap();
            for (name, format) in [("native", Format::Cwt), ("text", Format::AccelSim)] {
                let path = folder.path().join(name);
                let writer = TraceWriter::create(&path, format).unwrap();
                writer
                    .launch(original(), &mut |_| ControlFlow::Continue(()))
                    .unwrap()
                    .finish()
                    .unwrap();
                let (mut copy, mut original) = (load(&path), original());
                assert_eq!(
                    Census::of(&mut copy).unwrap(),
                    Census::of(&mut original).unwrap(),
                    "{launch:?}"
                );
                assert_eq!(copy.launch, original.launch);
                assert!(
                    format == Format::AccelSim || copy.program == original.program,
                    "{launch:?}"
                );
            }
        }
    }
}

/// A listing as `cuobjdump` prints it, from the static code of the paper's trace format.
fn listing_of(kernel: &Value) -> Listing {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let lines = kernel["instructions"].as_array().unwrap().iter().map(|own| {
        let not = if own["is_predicate_negate"] == true { "!" } else { "" };
        let guard =
            (own["is_predicated"] == true).then(|| format!("@{not}P{}", own["predicate_register"]));
        let operands = own["operands"].as_array().unwrap().iter();
        let operands: Vec<_> = operands.map(|operand| text(&operand["operand_string"])).collect();
        let [low, high] = [0, 1].map(|word| text(&own["encoded_instruction"][word]));
        let (pc, form) = (text(&own["pc_string_hex"]), text(&own["op_code"]));
        let (guard, operands) = (guard.unwrap_or_default(), operands.join(", "));
        format!("/*{pc}*/ {guard} {form} {operands} ; /* {low} */\n/* {high} */\n")
    });
    let name = text(&kernel["kernel_name"]);
    Listing::parse(&format!("Function : {name}\n{}", lines.collect::<String>())).unwrap()
}

#[test]
#[ignore = "needs the shared data"]
fn a_text_twin_joined_with_its_code_has_the_control_bits_and_the_result_of_the_other_twin() {
    for name in ["vecadd", "sgemm"] {
        let folder = tempfile::tempdir().unwrap();
        let archive = File::open(data(&format!("sm86-twins/{name}.tar.xz"))).unwrap();
        tar::Archive::new(liblzma::read::XzDecoder::new(archive)).unpack(&folder).unwrap();
        let twins = folder.path().join(name);
        let code = std::fs::read(twins.join("pb/extra_info/enhanced_execution_info.json")).unwrap();
        let code = &serde_json::from_slice::<Value>(&code).unwrap()["kernels"][0];

        let mut options = LoadOptions::default();
        options.sass = Some(Arc::new(listing_of(code)));
        let Loaded { kernel, warnings, .. } = load_with(&twins.join("text"), &options).unwrap();
        assert_eq!((kernel.program.control, warnings), (ControlOrigin::Given, Vec::new()));
        for instruction in &kernel.program.instructions {
            let bits = &code["instructions"][instruction.pc.0 as usize / 16]["control_bits"];
            let control = instruction.control;
            assert_eq!(bits["stall_count"], control.stall, "{instruction}");
            assert_eq!(bits["id_new_write_barrier"], control.write.map_or(7, |own| own.index()));
        }

        let own = load_with(&twins.join("pb"), &LoadOptions::default()).unwrap();
        assert_eq!((own.kernel.program.control, own.warnings), (ControlOrigin::Given, Vec::new()));
        let config = cyclewarp_configs::Resolved::load("rtx-a6000", &[""; 0]).unwrap();
        let [text, protobuf] = [kernel, own.kernel].map(|kernel| {
            let mut gpu = cyclewarp_sim::Gpu::new(&config, Default::default());
            gpu.run(kernel, &mut |_| std::ops::ControlFlow::Continue(())).unwrap()
        });
        assert_eq!(text, protobuf, "{name}");
    }
}
