//! Cubins as the driver has loaded them, which Nsight Compute stored up to version 2022.1.

use std::collections::BTreeMap;

use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, RelocationTarget};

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
    // The driver has also applied the relocations of the line tables, which sends `nvdisasm` into an endless loop.
    for section in file.sections().filter(|own| own.name().is_ok_and(|name| name.contains("debug")))
    {
        let Some((first_byte, _)) = section.file_range() else { continue };
        for (offset, relocation) in section.relocations() {
            let RelocationTarget::Symbol(symbol) = relocation.target() else { continue };
            let symbol = file.symbol_by_index(symbol).ok()?;
            let place =
                unloaded.get_mut(first_byte.checked_add(offset)? as usize..)?.first_chunk_mut();
            if let Some(place) = place
                && let Some(addend) = u64::from_le_bytes(*place).checked_sub(symbol.address())
            {
                *place = addend.to_le_bytes();
            }
        }
    }
    Some(unloaded)
}
