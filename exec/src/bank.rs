//! Constant bank 0, which the driver fills for each launch, and the address windows that it names.
//!
//! The offsets were read from what compiled code loads for each built-in variable.

use cyclewarp_isa::{Arch, Dim3, Launch};

use crate::Call;

/// The hardware's limit on a constant bank.
pub(crate) const BANK_BYTES: u64 = 64 << 10;
/// Where shared memory, local memory and the constant banks lie among generic addresses. Code tells the
/// windows apart by their high words.
pub(crate) const SHARED_WINDOW: u64 = 0x7d00_0000_0000;
pub(crate) const LOCAL_WINDOW: u64 = 0x7d01_0000_0000;
const CONSTANT_WINDOW: u64 = 0x7d02_0000_0000;
/// The bank of `__constant__` variables.
const USER_BANK: u64 = 3;

/// A thread's stack grows down from here, and CUDA allows it this much.
pub(crate) const STACK_TOP: u32 = 0x00ff_fc80;
pub(crate) const STACK_BYTES: u32 = 512 << 10;

/// The shared memory that the driver adds to each block's, from Ampere on.
pub(crate) fn reserved_shared_bytes(arch: Arch) -> u32 {
    if arch >= Arch::SM80 { 1024 } else { 0 }
}

/// The bank and the offset in it, if a generic address points at a constant.
pub(crate) fn constant_at(address: u64) -> Option<(u8, u64)> {
    let offset = address.checked_sub(CONSTANT_WINDOW)?;
    Some(((offset / BANK_BYTES).try_into().ok()?, offset % BANK_BYTES))
}

/// Where a generation's code looks for each value.
struct Offsets {
    parameters: u32,
    block: usize,
    grid: usize,
    stack_top: usize,
    dynamic_shared_bytes: usize,
    reserved_shared_bytes: usize,
    sms: usize,
    shared_window: usize,
    local_window: usize,
    /// The generic address of bank 0 or, from Hopper on, of the parameters in it.
    own_address: usize,
    user_bank_address: usize,
    /// `%envreg1` and `%envreg2`.
    grid_workspace: usize,
    clusters: Option<ClusterOffsets>,
}

struct ClusterOffsets {
    are_used: usize,
    size: usize,
    reciprocals: usize,
    count: usize,
    blocks: usize,
}

const VOLTA: Offsets = Offsets {
    parameters: 0x160,
    block: 0x0,
    grid: 0xc,
    stack_top: 0x28,
    dynamic_shared_bytes: 0x2c,
    reserved_shared_bytes: 0x114,
    sms: 0x10c,
    shared_window: 0x18,
    local_window: 0x20,
    own_address: 0x40,
    user_bank_address: 0x50,
    grid_workspace: 0x8c,
    clusters: None,
};

const HOPPER: Offsets = Offsets {
    parameters: 0x210,
    own_address: 0x198,
    user_bank_address: 0xd0,
    grid_workspace: 0x44,
    clusters: Some(ClusterOffsets {
        are_used: 0x140,
        size: 0x144,
        reciprocals: 0x150,
        count: 0x15c,
        blocks: 0x188,
    }),
    ..VOLTA
};

/// Its code takes the shared window from a special register.
const BLACKWELL: Offsets = Offsets {
    parameters: 0x380,
    block: 0x360,
    grid: 0x370,
    stack_top: 0x37c,
    dynamic_shared_bytes: 0x2ac,
    reserved_shared_bytes: 0x16c,
    sms: 0x2d0,
    local_window: 0x2f8,
    own_address: 0x348,
    user_bank_address: 0x120,
    grid_workspace: 0x254,
    clusters: Some(ClusterOffsets {
        are_used: 0x36c,
        size: 0x2a0,
        reciprocals: 0x2b0,
        count: 0x2c0,
        blocks: 0x2cc,
    }),
    ..VOLTA
};

pub(crate) fn bank_zero(call: &Call, launch: &Launch, sms: u32) -> Vec<u8> {
    let arch = call.module.arch();
    let at = match arch.version() {
        ..90 => VOLTA,
        90..100 => HOPPER,
        100.. => BLACKWELL,
    };
    let base = call.info().parameter_base.map_or(at.parameters, |base| base.min(u16::MAX.into()));
    let mut bank = Bank(vec![
        0;
        (base.max(at.parameters) as usize + call.arguments.len())
            .next_multiple_of(16)
    ]);
    bank.put_size(at.block, call.shape.block);
    bank.put_size(at.grid, call.shape.grid);
    bank.put(at.shared_window, &SHARED_WINDOW.to_le_bytes());
    bank.put(at.local_window, &LOCAL_WINDOW.to_le_bytes());
    bank.put(at.stack_top, &STACK_TOP.to_le_bytes());
    bank.put(at.dynamic_shared_bytes, &call.dynamic_shared_bytes.to_le_bytes());
    bank.put(at.sms, &sms.to_le_bytes());
    bank.put(at.reserved_shared_bytes, &reserved_shared_bytes(arch).to_le_bytes());
    let own_address = CONSTANT_WINDOW + if arch >= Arch::SM90 { base.into() } else { 0 };
    bank.put(at.own_address, &own_address.to_le_bytes());
    bank.put(at.user_bank_address, &(CONSTANT_WINDOW + USER_BANK * BANK_BYTES).to_le_bytes());
    if let Some(at) = at.clusters {
        let Dim3 { x, y, z } = launch.cluster;
        // Code multiplies by these and truncates, so they must not be too small.
        let reciprocal =
            |size: u32| (1.0 / size as f32).to_bits() + u32::from(!size.is_power_of_two());
        bank.put(at.are_used, &u32::from(launch.blocks_per_cluster() > 1).to_le_bytes());
        bank.put_size(at.size, launch.cluster);
        bank.put_size(at.reciprocals, Dim3::new(reciprocal(x), reciprocal(y), reciprocal(z)));
        bank.put_size(at.count, launch.clusters());
        bank.put(at.blocks, &launch.blocks_per_cluster().to_le_bytes());
    }
    if let Some(address) = call.grid_workspace {
        // The high word comes first.
        bank.put(at.grid_workspace, &address.rotate_left(32).to_le_bytes());
    }
    bank.put(base as usize, &call.arguments);
    bank.0
}

struct Bank(Vec<u8>);

impl Bank {
    fn put(&mut self, offset: usize, bytes: &[u8]) {
        self.0[offset..][..bytes.len()].copy_from_slice(bytes);
    }

    fn put_size(&mut self, offset: usize, Dim3 { x, y, z }: Dim3) {
        self.put(offset, [x, y, z].map(u32::to_le_bytes).as_flattened());
    }
}
