//! Puts a module's variables and constant banks into device memory, as the driver does.

use cyclewarp_isa::{Data, Reference};

use crate::memory::Memory;
use crate::{Buffer, Fill, Module};

/// The hardware's limit on a constant bank.
pub(crate) const BANK_BYTES: u64 = 64 << 10;
/// Code addresses lie apart from all data. Each function has 2^24 bytes to itself.
const FIRST_CODE_ADDRESS: u64 = 0x7e00_0000_0000;
const FUNCTION_BITS: u32 = 24;

/// The functions that the driver supplies. Their addresses follow those of the module's own.
pub(crate) const EXTERNALS: [&str; 4] = ["vprintf", "__assertfail", "malloc", "free"];

/// The address of a place in the function at this position in its module.
pub(crate) fn code_address(function: usize, offset: u64) -> u64 {
    (FIRST_CODE_ADDRESS + ((function as u64) << FUNCTION_BITS)).wrapping_add(offset)
}

/// The reverse of [`code_address`].
pub(crate) fn code_place(address: u64) -> (usize, u64) {
    let offset = address.wrapping_sub(FIRST_CODE_ADDRESS);
    ((offset >> FUNCTION_BITS) as usize, offset % (1 << FUNCTION_BITS))
}

/// A module on a device.
#[derive(Clone)]
pub(crate) struct Loaded {
    pub(crate) module: Module,
    /// One for each of the module's [`Data`].
    buffers: Vec<Buffer>,
}

impl Loaded {
    pub(crate) fn new(module: &Module, memory: &mut Memory) -> Result<Self, String> {
        let mut loaded = Self { module: module.clone(), buffers: Vec::new() };
        for data in module.data() {
            let name = data.bank.map_or(data.name.clone(), |bank| format!("constant bank {bank}"));
            loaded.buffers.push(memory.allocate(&name, data.size, Fill::zero())?);
        }
        for (data, buffer) in module.data().iter().zip(&loaded.buffers) {
            memory.write(buffer.address, &data.bytes);
            for (offset, reference) in &data.pointers {
                memory.write(buffer.address + offset, &loaded.address_of(reference).to_le_bytes());
            }
        }
        Ok(loaded)
    }

    fn placed(&self) -> impl Iterator<Item = (&Data, Buffer)> {
        self.module.data().iter().zip(self.buffers.iter().copied())
    }

    pub(crate) fn variable(&self, name: &str) -> Option<Buffer> {
        self.placed().find_map(|(data, buffer)| match data.bank {
            None => (data.name == name).then_some(buffer),
            Some(_) => {
                let symbol = data.symbols.iter().find(|symbol| symbol.name == name)?;
                let address = buffer.address.wrapping_add(symbol.offset);
                Some(Buffer { address, bytes: symbol.size })
            }
        })
    }

    /// Zero for a symbol that nothing defines, so that using it is a fault.
    pub(crate) fn address_of(&self, Reference { symbol, addend }: &Reference) -> u64 {
        let external = || {
            let number = EXTERNALS.iter().position(|name| name == symbol)?;
            Some(self.module.functions().len() + number)
        };
        let function = self.module.position_of(symbol).or_else(external);
        let variable = self.variable(symbol).map(|buffer| buffer.address);
        let start = variable.or(function.map(|function| code_address(function, 0)));
        start.map_or(0, |start| start.wrapping_add(*addend))
    }

    /// What the banks that a kernel sees hold now, each with its number. Bank 0 is not among them.
    pub(crate) fn banks(&self, kernel: usize, memory: &Memory) -> Vec<(u8, Vec<u8>)> {
        let shared = self.placed().filter_map(|(data, buffer)| {
            let mut bytes = vec![0; data.bank.map(|_| data.size.min(BANK_BYTES))? as usize];
            memory.read(buffer.address, &mut bytes)?;
            Some((data.bank?, bytes))
        });
        let own = self.module.functions()[kernel].info.banks.iter().filter_map(|data| {
            let mut bytes = data.bytes.clone();
            bytes.resize(data.size.min(BANK_BYTES) as usize, 0);
            for (offset, reference) in &data.pointers {
                let place = bytes.get_mut(*offset as usize..)?.first_chunk_mut()?;
                *place = self.address_of(reference).to_le_bytes();
            }
            Some((data.bank?, bytes))
        });
        shared.chain(own).collect()
    }
}
