//! Cubins: the ELF files that hold compiled kernels.
//!
//! NVIDIA does not document them. The section names, attribute numbers and relocation types here
//! were read from the output of CUDA 11.8 to 13.5.

use object::elf::{self, FileHeader64};
use object::read::elf::{ElfFile64, ElfSection64};
use object::{
    LittleEndian, Object, ObjectKind, ObjectSection, ObjectSymbol, SymbolIndex, SymbolKind,
};

use crate::{
    AddressPart, Arch, Data, Dim3, FunctionInfo, Parameter, Pc, Reference, Relocation, Symbol,
};

type File<'a> = ElfFile64<'a, LittleEndian>;
type Section<'a, 'file> = ElfSection64<'a, 'file, LittleEndian>;

const MACHINE_CUDA: u16 = 190;
/// The flag in a symbol's `st_other` that marks a kernel.
const ENTRY: u8 = 0x10;
/// From sm_90 on, a kernel's shared section counts the KiB that the driver reserves.
const RESERVED_SHARED_BYTES: u64 = 1024;

const PARAMETER_BANK: u8 = 0x0a;
const STACK_SIZE: u8 = 0x12;
const PARAMETER: u8 = 0x17;
const REGISTER_COUNT: u8 = 0x2f;
const CLUSTER_SIZE: u8 = 0x3d;
/// Takes the place of `PARAMETER` in kernels with over 4 KiB of arguments.
const LARGE_PARAMETER: u8 = 0x45;

/// What is wrong with a cubin, fatbin or executable.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct BinaryError(pub(crate) String);

impl From<object::Error> for BinaryError {
    fn from(error: object::Error) -> Self {
        Self(format!("the cubin is damaged ({error}); compile it again"))
    }
}

/// All that a cubin holds but its instructions, which only NVIDIA's disassembler can read.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cubin {
    /// What it was compiled for.
    pub arch: Arch,
    /// Its kernels, and the device functions that have a section of their own.
    pub functions: Vec<FunctionInfo>,
    /// Its variables, and the constant banks that all its kernels share.
    pub data: Vec<Data>,
}

impl Cubin {
    /// Reads a linked cubin.
    pub fn parse(bytes: &[u8]) -> Result<Self, BinaryError> {
        let version = version_of(bytes).ok_or_else(|| {
            BinaryError("this is not a cubin; make one with `nvcc -cubin`".into())
        })?;
        let arch = Arch::new(version).map_err(BinaryError)?;
        let file = File::parse(bytes)?;
        if file.kind() == ObjectKind::Relocatable {
            let remedy = "link it with `nvcc -dlink -cubin`, or compile without `-rdc`";
            return Err(BinaryError(format!("this is unlinked `-rdc` code; {remedy}")));
        }
        let mut cubin = Self { arch, functions: Vec::new(), data: Vec::new() };
        for section in file.sections() {
            if let Some(name) = section.name()?.strip_prefix(".text.") {
                cubin.functions.push(function(&file, &section, name, arch)?);
            }
        }
        for section in file.sections() {
            cubin.add_data(&file, &section)?;
        }
        Ok(cubin)
    }

    fn add_data(&mut self, file: &File<'_>, section: &Section<'_, '_>) -> Result<(), BinaryError> {
        let name = section.name()?;
        if name == ".nv.global" || name == ".nv.global.init" {
            for Symbol { name, offset, size } in symbols(file, section)? {
                self.data.push(Data { name, ..data(file, section, offset, size)? });
            }
        } else if let Some(rest) = name.strip_prefix(".nv.constant") {
            let (number, owner) = rest.split_once('.').unwrap_or((rest, ""));
            // The launch fills bank 0.
            let Ok(number @ 1..) = number.parse() else { return Ok(()) };
            let mut bank = Data { bank: Some(number), ..data(file, section, 0, section.size())? };
            match self.functions.iter_mut().find(|function| function.name == owner) {
                Some(function) => function.banks.push(bank),
                None => {
                    bank.symbols = symbols(file, section)?;
                    self.data.push(bank);
                }
            }
        }
        Ok(())
    }
}

/// The SM version, if these bytes start with a cubin's header.
pub(crate) fn version_of(bytes: &[u8]) -> Option<u32> {
    let header = bytes.get(..size_of::<FileHeader64<LittleEndian>>())?;
    let is_cubin = header.starts_with(&elf::ELFMAG) && header[18..20] == MACHINE_CUDA.to_le_bytes();
    let (abi_version, flags) = (header[8], &header[48..]);
    is_cubin.then(|| flags[usize::from(abi_version >= 8)].into())
}

fn function(
    file: &File<'_>,
    code: &Section<'_, '_>,
    name: &str,
    arch: Arch,
) -> Result<FunctionInfo, BinaryError> {
    let symbol = file.symbols().find(|s| s.kind() == SymbolKind::Text && s.name() == Ok(name));
    let shared = file.section_by_name(&format!(".nv.shared.{name}")).map_or(0, |s| s.size());
    let reserved = if arch >= Arch::SM90 { RESERVED_SHARED_BYTES } else { 0 };
    let mut function = FunctionInfo {
        name: name.into(),
        is_kernel: symbol.as_ref().is_some_and(|s| s.elf_symbol().st_other.0 & ENTRY != 0),
        shared_bytes: shared.saturating_sub(reserved).try_into().unwrap_or(u32::MAX),
        ..FunctionInfo::default()
    };
    let index = symbol.map(|symbol| symbol.index().0 as u32);
    for (attribute, words) in attributes(file, ".nv.info")? {
        match (attribute, &words[..]) {
            (REGISTER_COUNT, &[of, count]) if Some(of) == index => function.registers = count,
            (STACK_SIZE, &[of, size]) if Some(of) == index && size != u32::MAX => {
                function.stack_bytes = size;
            }
            _ => {}
        }
    }
    let mut parameters = Vec::new();
    for (attribute, words) in attributes(file, &format!(".nv.info.{name}"))? {
        match (attribute, &words[..]) {
            (PARAMETER_BANK, &[_, place]) => function.parameter_base = Some(place & 0xffff),
            (PARAMETER, &[_, place, size]) => {
                parameters.push(Parameter { offset: place >> 16, size: size >> 18 });
            }
            (LARGE_PARAMETER, &[_, place, size]) => {
                parameters.push(Parameter { offset: place >> 16, size: size & 0xffff });
            }
            (CLUSTER_SIZE, &[x, y, z]) => function.cluster = Some(Dim3::new(x, y, z)),
            _ => {}
        }
    }
    parameters.sort_by_key(|parameter| parameter.offset);
    function.parameters = function.is_kernel.then_some(parameters);
    for (offset, kind, reference) in relocations(file, code)? {
        let part = match kind {
            56 | 62 => AddressPart::Low,
            57 | 63 => AddressPart::High,
            58 | 75 => AddressPart::Whole,
            // Marks for patching `YIELD` out, which hold no address.
            68 | 69 => continue,
            other => AddressPart::Unknown(other),
        };
        function.relocations.push(Relocation { pc: Pc(offset as u32), part, reference });
    }
    Ok(function)
}

/// The records of an info section that have a payload, which is given in words.
fn attributes(file: &File<'_>, section: &str) -> Result<Vec<(u8, Vec<u32>)>, BinaryError> {
    const HAS_PAYLOAD: u8 = 4;
    let mut rest = file.section_by_name(section).map_or(Ok(&[][..]), |s| s.data())?;
    let mut records = Vec::new();
    while let Some((&[format, attribute, low, high], after)) = rest.split_first_chunk() {
        let length = if format == HAS_PAYLOAD { u16::from_le_bytes([low, high]) } else { 0 };
        let payload;
        (payload, rest) = after.split_at_checked(length.into()).ok_or_else(|| {
            BinaryError(format!("the cubin's section {section} is cut short; compile it again"))
        })?;
        let words = payload.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
        records.push((attribute, words.collect()));
    }
    Ok(records)
}

fn symbols(file: &File<'_>, section: &Section<'_, '_>) -> Result<Vec<Symbol>, BinaryError> {
    let within = file.symbols().filter(|s| s.section_index() == Some(section.index()));
    let named = within.filter(|symbol| symbol.kind() != SymbolKind::Section);
    named
        .map(|s| Ok(Symbol { name: s.name()?.into(), offset: s.address(), size: s.size() }))
        .collect()
}

/// A section's relocations by rising offset, each with its type.
fn relocations(
    file: &File<'_>,
    section: &Section<'_, '_>,
) -> Result<Vec<(u64, u32, Reference)>, BinaryError> {
    let mut all = Vec::new();
    // They are found by name: some linked cubins have a stale `sh_link`, and `object` skips those.
    for (prefix, words) in [(".rel", 2), (".rela", 3)] {
        let Some(table) = file.section_by_name(&format!("{prefix}{}", section.name()?)) else {
            continue;
        };
        for entry in table.data()?.as_chunks().0.chunks_exact(words) {
            let word = |n: usize| entry.get(n).map_or(0, |&word| u64::from_le_bytes(word));
            let symbol = file.symbol_by_index(SymbolIndex((word(1) >> 32) as usize))?.name()?;
            all.push((
                word(0),
                word(1) as u32,
                Reference { symbol: symbol.into(), addend: word(2) },
            ));
        }
    }
    all.sort_by_key(|&(offset, ..)| offset);
    Ok(all)
}

/// `size` bytes of a section, from `start`.
fn data(
    file: &File<'_>,
    section: &Section<'_, '_>,
    start: u64,
    size: u64,
) -> Result<Data, BinaryError> {
    let stored = section.data()?.iter().skip(start as usize).take(size as usize);
    let mut data = Data { size, bytes: stored.copied().collect(), ..Data::default() };
    for (offset, _, mut reference) in relocations(file, section)? {
        let Some(offset) = offset.checked_sub(start).filter(|&at| at < size) else { continue };
        // A relocation without an addend of its own keeps it in the data.
        let place = data.bytes.get_mut(offset as usize..).and_then(<[u8]>::first_chunk_mut);
        let stored = place.map_or(0, |place| u64::from_le_bytes(std::mem::take(place)));
        reference.addend = reference.addend.wrapping_add(stored);
        data.pointers.push((offset, reference));
    }
    let used = data.bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
    data.bytes.truncate(used);
    Ok(data)
}
