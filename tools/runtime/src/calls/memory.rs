//! Allocation and copies.
//!
//! Managed and pinned memory lies at one address in the program and on the device. The program's
//! is the true one: it is copied over before each launch, and what changed is copied back.

use std::ops::Range;

use cyclewarp_exec::{Buffer, Fill};

use super::Api;
use super::device::MEMORY_BYTES;
use crate::status::{Failure, INVALID_DIRECTION, INVALID_VALUE, OUT_OF_MEMORY, Outcome, require};

/// Copies go in pieces of this size.
const PIECE_BYTES: u64 = 1 << 20;
const PITCH_BYTES: u64 = 512;
/// The largest page that Linux uses by default.
const PAGE_BYTES: u64 = 64 << 10;
const READ_WRITE: u64 = 0x3;
/// `MAP_PRIVATE | MAP_ANONYMOUS`. The address is a hint, which Linux takes if the place is free.
const ANONYMOUS: u64 = 0x22;

/// The offset and size of each piece.
fn pieces(bytes: u64) -> impl Iterator<Item = (u64, u64)> {
    (0..bytes)
        .step_by(PIECE_BYTES as usize)
        .map(move |offset| (offset, PIECE_BYTES.min(bytes - offset)))
}

/// The addresses of each row, in arrays that are given by their first row and their pitch.
pub(super) fn rows<const N: usize>(
    height: u64,
    arrays: [(u64, u64); N],
    width: u64,
) -> Outcome<impl Iterator<Item = [u64; N]>> {
    require(arrays.iter().all(|&(_, pitch)| width <= pitch), INVALID_VALUE)?;
    Ok((0..if width == 0 { 0 } else { height })
        .map(move |row| arrays.map(|(first, pitch)| first.wrapping_add(row.wrapping_mul(pitch)))))
}

fn pages_of(buffer: Buffer) -> Range<u64> {
    buffer.address..(buffer.address + buffer.bytes).next_multiple_of(PAGE_BYTES)
}

impl Api<'_, '_> {
    fn new_buffer(&mut self, bytes: u64) -> Outcome<Buffer> {
        require(bytes <= self.free_bytes(), OUT_OF_MEMORY)?;
        let name = format!("{} {}", self.link.name, self.context.allocations.len() + 1);
        Ok(self.context.device.allocate(&name, bytes, Fill::zero()).map_err(|_| OUT_OF_MEMORY)?)
    }

    fn free_bytes(&self) -> u64 {
        MEMORY_BYTES.saturating_sub(self.context.allocations.values().sum())
    }

    pub(super) fn allocate(&mut self, to: u64, bytes: u64) -> Outcome {
        if bytes == 0 {
            return self.put_word(to, 0);
        }
        let address = self.new_buffer(bytes)?.address;
        self.context.allocations.insert(address, bytes);
        self.put_word(to, address)
    }

    pub(super) fn allocate_rows(
        &mut self,
        (to, pitch_to): (u64, u64),
        width: u64,
        height: u64,
    ) -> Outcome {
        let pitch = width.checked_next_multiple_of(PITCH_BYTES).ok_or(OUT_OF_MEMORY)?;
        self.allocate(to, pitch.saturating_mul(height))?;
        self.put_word(pitch_to, pitch)
    }

    pub(super) fn allocate_mirrored(&mut self, to: u64, bytes: u64) -> Outcome {
        if bytes == 0 {
            return self.put_word(to, 0);
        }
        // With room to start and end on a page.
        let outer = self.new_buffer(bytes.saturating_add(2 * PAGE_BYTES))?;
        let inner = self
            .context
            .device
            .span(outer.address.next_multiple_of(PAGE_BYTES), bytes)
            .expect("there is room");
        let Range { start, end } = pages_of(inner);
        if self
            .link
            .call_named("mmap", &[start, end - start, READ_WRITE, ANONYMOUS, u64::MAX, 0])?
            != start
        {
            self.context.device.free(outer.address);
            return Err(OUT_OF_MEMORY.into());
        }
        self.context.allocations.insert(outer.address, outer.bytes);
        self.context.mirrored.insert(outer.address, inner);
        self.context
            .pinned
            .extend((self.link.name != "cudaMallocManaged").then_some(outer.address));
        self.put_word(to, start)
    }

    pub(super) fn device_pointer(&mut self, to: u64, pointer: u64) -> Outcome {
        if self.mirror_of(pointer).is_none() {
            return Err(Failure::Lacking(
                "`cudaHostGetDevicePointer` on memory that is not from `cudaHostAlloc`".into(),
            ));
        }
        self.put_word(to, pointer)
    }

    pub(super) fn free(&mut self, pointer: u64) -> Outcome {
        if pointer != 0 && !self.link.name.contains("Async") {
            self.synchronise_device()?;
        }
        let mut address = pointer;
        if let Some((outer, inner)) = self
            .mirror_of(pointer)
            .filter(|&(outer, inner)| pointer == outer || pointer == inner.address)
        {
            let Range { start, end } = pages_of(inner);
            self.link.call_named("munmap", &[start, end - start])?;
            self.context.mirrored.remove(&outer);
            self.context.pinned.remove(&outer);
            address = outer;
        }
        let was_allocated = self.context.allocations.remove(&address).is_some();
        require(pointer == 0 || was_allocated && self.context.device.free(address), INVALID_VALUE)
    }

    pub(super) fn memory_info(&mut self, free: u64, total: u64) -> Outcome {
        self.put_word(free, self.free_bytes())?;
        self.put_word(total, MEMORY_BYTES)
    }

    /// The allocation that a pointer into managed or pinned memory belongs to, and the program's part of it.
    fn mirror_of(&self, pointer: u64) -> Option<(u64, Buffer)> {
        let (&outer, &inner) = self.context.mirrored.range(..=pointer).next_back()?;
        (pointer < inner.address + inner.bytes).then_some((outer, inner))
    }

    /// None for bytes of the program. `is_said` is whether the call says that they are the device's.
    fn on_device(&self, address: u64, bytes: u64, is_said: bool) -> Outcome<Option<Buffer>> {
        if let Some((_, inner)) = self.mirror_of(address) {
            return require(bytes <= inner.address + inner.bytes - address, INVALID_VALUE)
                .map(|()| None);
        }
        match self.context.device.span(address, bytes) {
            None if is_said || self.context.device.span(address, 0).is_some() => {
                Err(INVALID_VALUE.into())
            }
            span => Ok(span),
        }
    }

    /// The pointers tell the direction, as with unified addressing. `kind` is only checked.
    pub(super) fn copy(&mut self, to: u64, from: u64, bytes: u64, kind: u64) -> Outcome {
        let kind = kind as u32;
        require(kind <= 4, INVALID_DIRECTION)?;
        if bytes == 0 {
            return Ok(());
        }
        require(to != 0 && from != 0, INVALID_VALUE)?;
        let (target, source) = (
            self.on_device(to, bytes, matches!(kind, 1 | 3))?,
            self.on_device(from, bytes, matches!(kind, 2 | 3))?,
        );
        // A copy within the device returns at once.
        if !self.link.name.contains("Async") && (target.is_none() || source.is_none()) {
            self.synchronise_stream(0)?;
        }
        for (offset, size) in pieces(bytes) {
            let data = match source {
                Some(buffer) => self.read_device(buffer, offset, size)?,
                None => self.link.read(from + offset, size)?,
            };
            self.write_anywhere((to, target), offset, &data)?;
        }
        self.take_time(bytes, [to, from]);
        if target.is_some() && source.is_none() {
            self.timing.copy_from_host(to, bytes);
        }
        self.hold(target.map_or(0, |buffer| buffer.bytes))
    }

    pub(super) fn fill(&mut self, to: u64, value: u8, bytes: u64) -> Outcome {
        let target = self.on_device(to, bytes, bytes > 0)?;
        self.take_time(bytes, [to]);
        pieces(bytes).try_for_each(|(offset, size)| {
            self.write_anywhere((to, target), offset, &vec![value; size as usize])
        })
    }

    /// A copy or a fill runs at the rate of the link to the host, or else at DRAM's peak (assumed).
    fn take_time<const SIDES: usize>(&mut self, bytes: u64, addresses: [u64; SIDES]) {
        let config = self.context.config;
        let is_hosts = |&address: &u64| match self.mirror_of(address) {
            Some((outer, _)) => self.context.pinned.contains(&outer),
            None => self.context.device.span(address, 0).is_none(),
        };
        let bytes_per_second = match addresses.iter().filter(|address| is_hosts(address)).count() {
            0 => config.dram_bytes_per_second() / SIDES as f64,
            sides if sides < SIDES => 1e6 * f64::from(config.host.megabytes_per_second),
            _ => f64::INFINITY,
        };
        self.context.copy_cycles += bytes as f64 / bytes_per_second * config.clocks.core.hertz();
    }

    /// The addresses of the pinned buffers.
    pub(super) fn host_memory(&self) -> Vec<Range<u64>> {
        self.context.pinned.iter().map(|outer| pages_of(self.context.mirrored[outer])).collect()
    }

    fn read_device(&self, buffer: Buffer, offset: u64, size: u64) -> Outcome<Vec<u8>> {
        let mut data = vec![0; size as usize];
        self.context.device.read(buffer, offset, &mut data)?;
        Ok(data)
    }

    fn write_anywhere(
        &mut self,
        (to, target): (u64, Option<Buffer>),
        offset: u64,
        data: &[u8],
    ) -> Outcome {
        match target {
            Some(buffer) => Ok(self.context.device.write(buffer, offset, data)?),
            None => Ok(self.link.write(to + offset, data)?),
        }
    }

    pub(super) fn send_mirrored(&mut self) -> Outcome {
        for buffer in self.context.mirrored.values().copied().collect::<Vec<_>>() {
            for (offset, size) in pieces(buffer.bytes) {
                let data = self.link.read(buffer.address + offset, size)?;
                self.context.device.write(buffer, offset, &data)?;
            }
        }
        Ok(())
    }

    /// `before` is the device as the launch found it. Other threads may have written elsewhere since.
    pub(super) fn return_mirrored(&mut self, before: &cyclewarp_exec::Device) -> Outcome {
        for buffer in self.context.mirrored.values().copied().collect::<Vec<_>>() {
            for (offset, size) in pieces(buffer.bytes) {
                let (now, mut old) =
                    (self.read_device(buffer, offset, size)?, vec![0; size as usize]);
                before.read(buffer, offset, &mut old)?;
                let differs = |at: &usize| now[*at] != old[*at];
                if let Some((first, last)) =
                    (0..now.len()).find(differs).zip((0..now.len()).rfind(differs))
                {
                    self.link.write(buffer.address + offset + first as u64, &now[first..=last])?;
                }
            }
        }
        Ok(())
    }
}
