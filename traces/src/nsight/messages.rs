//! The protobuf messages of a report, cut down to the fields that we read.
//!
//! Field numbers follow `extras/FileFormat/*.proto` of Nsight Compute 2026.1. Text is read as
//! bytes, because a command line or a source path need not be UTF-8.

use prost::Message;

#[derive(Message)]
pub(super) struct FileHeader {
    #[prost(uint32, tag = "1")]
    pub(super) version: u32,
}

#[derive(Message)]
pub(super) struct BlockHeader {
    #[prost(uint32, tag = "1")]
    pub(super) sources: u32,
    #[prost(uint32, tag = "2")]
    pub(super) results: u32,
    #[prost(message, optional, tag = "3")]
    pub(super) session: Option<Session>,
    #[prost(message, optional, tag = "4")]
    pub(super) strings: Option<StringTable>,
    #[prost(uint64, tag = "5")]
    pub(super) payload_bytes: u64,
}

#[derive(Message)]
pub(super) struct Session {
    #[prost(message, repeated, tag = "8")]
    pub(super) versions: Vec<Version>,
}

#[derive(Message)]
pub(super) struct Version {
    #[prost(bytes = "vec", tag = "1")]
    pub(super) provider: Vec<u8>,
    #[prost(bytes = "vec", tag = "2")]
    pub(super) version: Vec<u8>,
}

#[derive(Message)]
pub(super) struct StringTable {
    #[prost(bytes = "vec", repeated, tag = "1")]
    pub(super) strings: Vec<Vec<u8>>,
}

/// A CUDA module.
#[derive(Message)]
pub(super) struct Source {
    #[prost(uint64, tag = "1")]
    pub(super) reference: u64,
    #[prost(bytes = "vec", tag = "4")]
    pub(super) cubin: Vec<u8>,
    #[prost(message, optional, tag = "9")]
    pub(super) relocations: Option<Relocations>,
}

#[derive(Message)]
pub(super) struct Relocations {
    #[prost(message, repeated, tag = "1")]
    pub(super) functions: Vec<Symbol>,
}

#[derive(Message)]
pub(super) struct Symbol {
    #[prost(bytes = "vec", tag = "1")]
    pub(super) name: Vec<u8>,
    #[prost(uint64, tag = "2")]
    pub(super) address: u64,
}

#[derive(Message)]
pub(super) struct KernelResult {
    #[prost(bytes = "vec", tag = "5")]
    pub(super) mangled_name: Vec<u8>,
    #[prost(bytes = "vec", tag = "6")]
    pub(super) short_name: Vec<u8>,
    #[prost(message, optional, tag = "10")]
    pub(super) grid: Option<Size>,
    #[prost(message, optional, tag = "11")]
    pub(super) block: Option<Size>,
    #[prost(message, repeated, tag = "13")]
    pub(super) metrics: Vec<Metric>,
    /// Only its reference is set.
    #[prost(message, optional, tag = "15")]
    pub(super) source: Option<Source>,
}

#[derive(Message)]
pub(super) struct Size {
    #[prost(uint32, tag = "1")]
    pub(super) x: u32,
    #[prost(uint32, tag = "2")]
    pub(super) y: u32,
    #[prost(uint32, tag = "3")]
    pub(super) z: u32,
}

#[derive(Message)]
pub(super) struct Metric {
    /// A position in the string tables of all blocks, joined.
    #[prost(uint32, tag = "1")]
    pub(super) name: u32,
    #[prost(message, optional, tag = "2")]
    pub(super) value: Option<Scalar>,
    #[prost(message, repeated, tag = "3")]
    pub(super) instances: Vec<Instance>,
}

#[derive(Message)]
pub(super) struct Instance {
    /// For a per-pc metric, the instruction's address.
    #[prost(message, optional, tag = "1")]
    pub(super) correlation: Option<Scalar>,
    #[prost(message, optional, tag = "2")]
    pub(super) value: Option<Scalar>,
}

#[derive(Message)]
pub(super) struct Scalar {
    #[prost(oneof = "ScalarKind", tags = "1, 2, 3, 4, 5")]
    pub(super) kind: Option<ScalarKind>,
}

#[derive(prost::Oneof)]
pub(super) enum ScalarKind {
    #[prost(bytes, tag = "1")]
    Text(Vec<u8>),
    #[prost(float, tag = "2")]
    F32(f32),
    #[prost(double, tag = "3")]
    F64(f64),
    #[prost(uint32, tag = "4")]
    U32(u32),
    #[prost(uint64, tag = "5")]
    U64(u64),
}

pub(super) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into()
}
