//! The runtime and the driver API, with programs that check their own results.

use serde_json::Value;

use crate::common::{json, names, text};
use crate::{built, passes};

fn of_launches(result: &Value, key: &str) -> Vec<u64> {
    result["kernels"].as_array().unwrap().iter().map(|own| own[key].as_u64().unwrap()).collect()
}

#[test]
#[ignore = "needs NVIDIA's tools"]
fn graphs_give_their_results_and_their_nodes_follow_without_a_gap() {
    let folder = built("graphs", "-arch sm_86");
    let cycles =
        |gap| passes(folder.path(), &format!("--gpu a40 --no-overlap --set launch.gap={gap}ns")).1;
    let (close, apart) = (cycles(0), cycles(10_000));
    assert_eq!(names(&close).len(), 17);
    // Of the launches, nine begin a graph, and the first of those has nothing before it.
    let seconds = |result: &Value| result["total"]["metrics"]["seconds"].as_f64().unwrap();
    assert_eq!(((seconds(&apart) - seconds(&close)) / 10e-6).round(), 8.0);
}

#[test]
#[ignore = "needs NVIDIA's tools"]
fn textures_and_surfaces_give_the_guides_values_and_go_through_the_caches() {
    for arch in ["sm_75", "sm_86", "sm_90", "sm_120"] {
        let folder = built("textures", &format!("--extended-lambda -arch {arch}"));
        let (_, result) = passes(folder.path(), "--record app.cwt");
        // A point has one sector, four texels around the middle of a tile have two, and the border none.
        assert_eq!(of_launches(&result, "texture_sectors")[..6], [1, 1, 0, 1, 1, 2]);
        assert_eq!(result["total"]["surface_store_sectors"], 1);
        let replayed =
            json(folder.path(), &format!("run app.cwt --gpu {}", result["gpu"].as_str().unwrap()));
        assert_eq!(replayed["total"], result["total"]);
    }
}

#[test]
#[ignore = "needs NVIDIA's tools"]
fn kernels_wait_for_the_host_and_each_other_and_every_run_takes_the_same_cycles() {
    let folder = built("asynchrony", "-arch sm_86");
    let (_, result) = passes(folder.path(), "");
    let warnings = result["host"]["warnings"].to_string();
    for words in ["waits for the host", "an assertion failed", "can call `malloc`"] {
        assert!(warnings.contains(words), "{warnings}");
    }
    assert_eq!(passes(folder.path(), "").1["kernels"], result["kernels"]);
}

#[test]
#[ignore = "needs NVIDIA's tools"]
fn the_blocks_of_an_urgent_stream_go_first() {
    let folder = built("priorities", "-arch sm_86");
    let ends_first =
        |argument| text(folder.path(), &format!("exec --set sm.count=4 -- ./app {argument}"));
    assert_eq!([ends_first(""), ends_first("urgent")], ["first\n", "second\n"]);
}

#[test]
#[ignore = "needs NVIDIA's tools"]
fn the_driver_loads_links_and_launches_ptx() {
    let folder = built("driver", "--cudart shared -lcuda");
    assert_eq!(names(&passes(folder.path(), "--gpu hopper").1), ["advance"; 3]);
}

#[test]
#[ignore = "needs NVIDIA's tools"]
fn sparse_products_divergent_shuffles_mbarriers_and_wide_atomics_give_their_values() {
    for arch in ["sm_80", "sm_90"] {
        passes(built("instructions", &format!("-arch {arch}")).path(), "");
    }
}
