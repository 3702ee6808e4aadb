//! The suite, from `suite/`. Each group's file has its references and generators. To add a workload,
//! do as for an [example](super::examples); its listings are one file in `suite/listings/`.

mod control;
mod data;
mod dense;
mod graph;
mod ml;
mod science;
mod sparse;

use super::{Example, Generator, Listings, SUITE, reference};

const ALL: &str = "all";

macro_rules! workload {
    ($group:literal, $name:literal, $reference:path) => {
        workload!($group, $name, $reference, packed!($name), None)
    };
    ($group:literal, $name:literal, $reference:path, $listings:expr, $generator:expr) => {
        Example {
            name: $name,
            group: Some($group),
            launch_file: include_str!(concat!("../../../suite/", $name, ".toml")),
            listings: $listings,
            generator: $generator,
            reference: $reference,
        }
    };
}

macro_rules! packed {
    ($source:literal) => {
        Listings::Packed(include_bytes!(concat!("../../../suite/listings/", $source, ".sass.zst")))
    };
}

#[rustfmt::skip]
static WORKLOADS: [Example; 37] = [
    workload!("dense", "sgemm", reference::sgemm, Listings::OfExample("sgemm"), None),
    workload!("dense", "gemv", dense::gemv),
    workload!("dense", "transpose", dense::transpose),
    workload!("dense", "lu", dense::lu),
    workload!("sparse", "spmv", sparse::spmv, packed!("spmv"), Some(sparse::MESH)),
    workload!("sparse", "spmm", sparse::spmm),
    workload!("sparse", "cg", sparse::cg, packed!("cg"), Some(sparse::POISSON)),
    workload!("science", "stencil", science::stencil),
    workload!("science", "lbm", science::lbm),
    workload!("science", "fft", science::fft),
    workload!("science", "nbody", science::nbody),
    workload!("science", "alignment", science::alignment),
    workload!("data", "sort", data::sort),
    workload!("data", "scan", data::scan),
    workload!("data", "histogram", reference::histogram, Listings::OfExample("histogram"), None),
    workload!("data", "join", data::join),
    workload!("data", "search", data::search),
    workload!("data", "kmeans", data::kmeans, packed!("kmeans"), Some(data::CLUSTERS)),
    workload!("graph", "bfs-web", graph::bfs, packed!("bfs"), Some(graph::POWER_LAW)),
    workload!("graph", "bfs-road", graph::bfs, packed!("bfs"), Some(graph::ROADS)),
    workload!("graph", "sssp-web", graph::sssp, packed!("sssp"), Some(graph::POWER_LAW)),
    workload!("graph", "sssp-road", graph::sssp, packed!("sssp"), Some(graph::ROADS)),
    workload!("graph", "pagerank-web", graph::pagerank, packed!("pagerank"), Some(graph::POWER_LAW)),
    workload!("graph", "pagerank-road", graph::pagerank, packed!("pagerank"), Some(graph::ROADS)),
    workload!("ml", "prefill-gemm", reference::mma_gemm, Listings::OfExample("mma-gemm"), None),
    workload!("ml", "prefill-attention", reference::attention, Listings::OfExample("attention"), None),
    workload!("ml", "softmax", ml::softmax),
    workload!("ml", "rmsnorm", ml::rmsnorm),
    workload!("ml", "decode-gemv", ml::decode_gemv),
    workload!("ml", "decode-attention", ml::decode_attention),
    workload!("ml", "moe", ml::moe),
    workload!("ml", "conv", ml::conv),
    workload!("control", "chemistry", control::chemistry),
    workload!("control", "shader", control::shader),
    workload!("control", "forest", control::forest),
    workload!("control", "bvh", control::bvh, packed!("bvh"), Some(control::HIERARCHY)),
    workload!("control", "mandelbrot", control::mandelbrot),
];

/// The workloads that `suite:NAME` can name.
pub fn suite() -> &'static [Example] {
    &WORKLOADS
}

/// The groups that it can name, `all` first.
pub fn suite_groups() -> Vec<&'static str> {
    let mut groups: Vec<_> =
        [ALL].into_iter().chain(WORKLOADS.iter().filter_map(Example::group)).collect();
    groups.dedup();
    groups
}

/// If an input is a group, such as `suite:graph:small`, its workloads as inputs with the same settings.
pub fn suite_members(input: &str) -> Option<Vec<String>> {
    let rest = input.strip_prefix(SUITE)?;
    let (name, settings) = rest.split_at(rest.find(':').unwrap_or(rest.len()));
    let group = suite_groups().into_iter().find(|group| group.eq_ignore_ascii_case(name))?;
    let members = WORKLOADS.iter().filter(|workload| group == ALL || workload.group == Some(group));
    Some(members.map(|workload| workload.input() + settings).collect())
}

/// As in `suite/mix.h`.
fn mix(x: usize) -> usize {
    let x = x as u32;
    let x = (x ^ x >> 16).wrapping_mul(0x85eb_ca6b);
    let x = (x ^ x >> 13).wrapping_mul(0xc2b2_ae35);
    (x ^ x >> 16) as usize
}

fn fraction(x: usize) -> f64 {
    (mix(x) % 256) as f64 / 256.0
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Compressed rows: where each row starts and where the last ends, and then the entries of all.
fn compressed(rows: impl Iterator<Item = impl IntoIterator<Item = usize>>) -> Vec<Vec<i32>> {
    let (mut offsets, mut entries) = (vec![0], Vec::new());
    for row in rows {
        entries.extend(row.into_iter().map(|entry| entry as i32));
        offsets.push(entries.len() as i32);
    }
    vec![offsets, entries]
}
