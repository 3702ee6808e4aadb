//! Cubins as the driver has loaded them, which Nsight Compute stored up to version 2022.1.

use std::collections::BTreeMap;

use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol};

/// The bytes of an `Elf64_Sym`, and where its value lies in them.
const SYMBOL_BYTES: usize = 24;
const VALUE_AT: usize = 8;

/// The cubin with offsets in its symbols, if they held run-time addresses, which `nvdisasm` refuses.
pub fn unloaded_cubin(cubin: &[u8]) -> Option<Vec<u8>> {
    let file = ElfFile64::<LittleEndian>::parse(cubin).ok()?;
    let (table, _) = file.section_by_name(".symtab")?.file_range()?;
    let loaded = file.symbols().filter(|symbol| symbol.address() > u32::MAX.into());
    let loaded: Vec<_> = loaded
        .filter_map(|own| Some((own.section_index()?.0, own.index().0, own.address())))
        .collect();
    // A section starts with one of its symbols.
    let mut starts = BTreeMap::new();
    for &(section, _, address) in &loaded {
        starts.entry(section).and_modify(|start| *start = address.min(*start)).or_insert(address);
    }
    let mut unloaded = (!loaded.is_empty()).then(|| cubin.to_vec())?;
    for (section, index, address) in loaded {
        let value = unloaded.get_mut(table as usize + index * SYMBOL_BYTES + VALUE_AT..)?;
        *value.first_chunk_mut()? = (address - starts[&section]).to_le_bytes();
    }
    Some(unloaded)
}
