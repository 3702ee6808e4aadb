//! Puts a module's variables and constant banks into device memory, as the driver does.

use std::sync::Arc;

use cyclewarp_isa::{Data, Reference};
use rustc_hash::FxHashMap;

use crate::code::Code;
use crate::memory::Memory;
use crate::{Buffer, Fill, Module};

/// The hardware's limit on a constant bank.
pub(crate) const BANK_BYTES: u64 = 64 << 10;
/// Code addresses lie apart from all data. Each function has 2^24 bytes to itself.
const FIRST_CODE_ADDRESS: u64 = 0x7e00_0000_0000;
const FUNCTION_BITS: u32 = 24;

/// The functions that the driver supplies. Their addresses follow those of the module's own.
const EXTERNALS: [&str; 4] = ["vprintf", "__assertfail", "malloc", "free"];

/// The address of a place in the function at this position in its module.
pub(crate) fn code_address(function: usize, offset: u64) -> u64 {
    (FIRST_CODE_ADDRESS + ((function as u64) << FUNCTION_BITS)).wrapping_add(offset)
}

/// The reverse of [`code_address`].
pub(crate) fn code_place(address: u64) -> (usize, u64) {
    let offset = address.wrapping_sub(FIRST_CODE_ADDRESS);
    ((offset >> FUNCTION_BITS) as usize, offset % (1 << FUNCTION_BITS))
}

/// The address of one of the module's functions, or of the driver's.
pub(crate) fn function_address(
    module: &Module,
    Reference { symbol, addend }: &Reference,
) -> Option<u64> {
    let external =
        || Some(module.functions().len() + EXTERNALS.iter().position(|name| name == symbol)?);
    Some(code_address(module.position_of(symbol).or_else(external)?, *addend))
}

/// The name of the driver's function at an address.
pub(crate) fn external_at(module: &Module, address: u64) -> Option<&'static str> {
    EXTERNALS.get(code_place(address).0.checked_sub(module.functions().len())?).copied()
}

/// A module on a device.
#[derive(Clone)]
pub(crate) struct Loaded {
    pub(crate) module: Module,
    /// One for each of the module's [`Data`].
    buffers: Vec<Buffer>,
    decoded: FxHashMap<usize, Arc<Code>>,
}

impl Loaded {
    pub(crate) fn new(module: &Module, memory: &mut Memory) -> Result<Self, String> {
        let mut loaded =
            Self { module: module.clone(), buffers: Vec::new(), decoded: FxHashMap::default() };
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
    pub(crate) fn address_of(&self, reference: &Reference) -> u64 {
        let variable =
            self.variable(&reference.symbol).map(|own| own.address.wrapping_add(reference.addend));
        variable.or_else(|| function_address(&self.module, reference)).unwrap_or(0)
    }

    /// A kernel's code, which is decoded when it is first launched.
    pub(crate) fn code(&mut self, kernel: usize) -> crate::Result<Arc<Code>> {
        if !self.decoded.contains_key(&kernel) {
            self.decoded.insert(kernel, Arc::new(Code::decode(&self.module, kernel)?));
        }
        Ok(Arc::clone(&self.decoded[&kernel]))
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
