//! The fields of package `dynamic_trace` that are read.

use std::collections::BTreeMap;

use prost::Message;

#[derive(Message)]
pub(super) struct Trace {
    #[prost(int32, tag = "2")]
    pub(super) binary_version: i32,
    #[prost(btree_map = "int64, message", tag = "6")]
    pub(super) devices: BTreeMap<i64, Device>,
}

#[derive(Message, PartialEq)]
pub(super) struct Device {
    #[prost(btree_map = "int64, message", tag = "2")]
    pub(super) streams: BTreeMap<i64, Stream>,
}

#[derive(Message, PartialEq)]
pub(super) struct Stream {
    #[prost(message, repeated, tag = "2")]
    pub(super) kernels: Vec<Kernel>,
    /// The lines of a kernel list.
    #[prost(string, repeated, tag = "3")]
    pub(super) events: Vec<String>,
}

#[derive(Message, PartialEq)]
pub(super) struct Kernel {
    #[prost(int32, tag = "1")]
    pub(super) id: i32,
    #[prost(string, tag = "2")]
    pub(super) name: String,
    #[prost(uint32, tag = "4")]
    pub(super) shared_bytes: u32,
    #[prost(uint32, tag = "5")]
    pub(super) registers: u32,
    #[prost(uint64, tag = "6")]
    pub(super) shared_window: u64,
    #[prost(uint64, tag = "7")]
    pub(super) local_window: u64,
    #[prost(message, tag = "8")]
    pub(super) grid: Option<Dim>,
    #[prost(message, tag = "9")]
    pub(super) block: Option<Dim>,
}

#[derive(Clone, Copy, Message, PartialEq)]
pub(super) struct Dim {
    #[prost(uint32, tag = "1")]
    x: u32,
    #[prost(uint32, tag = "2")]
    y: u32,
    #[prost(uint32, tag = "3")]
    z: u32,
}

/// A message of zeros can be absent.
pub(super) fn dim3(own: Option<Dim>) -> cyclewarp_isa::Dim3 {
    let Dim { x, y, z } = own.unwrap_or_default();
    cyclewarp_isa::Dim3 { x, y, z }
}

#[derive(Message)]
pub(super) struct Block {
    #[prost(message, tag = "1")]
    pub(super) position: Option<Dim>,
    #[prost(btree_map = "uint32, message", tag = "2")]
    pub(super) warps: BTreeMap<u32, Warp>,
}

#[derive(Message, PartialEq)]
pub(super) struct Warp {
    #[prost(message, repeated, tag = "2")]
    pub(super) steps: Vec<Step>,
}

#[derive(Message, PartialEq)]
pub(super) struct Step {
    #[prost(uint32, tag = "1")]
    pub(super) pc: u32,
    #[prost(uint32, tag = "2")]
    pub(super) active_mask: u32,
    #[prost(uint32, tag = "3")]
    pub(super) predicate_mask: u32,
    #[prost(int32, tag = "4")]
    pub(super) function: i32,
    #[prost(message, repeated, tag = "5")]
    pub(super) accesses: Vec<Access>,
}

#[derive(Message, PartialEq)]
pub(super) struct Access {
    /// The address mode of a text trace.
    #[prost(int32, tag = "3")]
    mode: i32,
    #[prost(uint64, tag = "4")]
    base: u64,
    #[prost(int32, tag = "5")]
    stride: i32,
    #[prost(int64, repeated, tag = "6")]
    listed: Vec<i64>,
}

impl Access {
    /// None if it does not have that many.
    pub(super) fn addresses(&self, lanes: usize) -> Option<Vec<u64>> {
        let from_base = |deltas: &mut dyn Iterator<Item = i64>| {
            std::iter::successors(Some(self.base), |last| {
                Some(last.wrapping_add_signed(deltas.next()?))
            })
            .take(lanes)
            .collect()
        };
        let addresses: Vec<_> = match self.mode {
            0 => self.listed.iter().map(|&address| address as u64).collect(),
            1 => from_base(&mut std::iter::repeat(self.stride.into())),
            2 => from_base(&mut self.listed.iter().copied()),
            _ => return None,
        };
        (addresses.len() == lanes).then_some(addresses)
    }
}
