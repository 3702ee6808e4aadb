//! Cubins: the ELF files that hold compiled kernels.
//!
//! NVIDIA does not document them. The section names, attribute numbers and relocation types here
//! were read from the output of CUDA 11.8 to 13.5.

use object::LittleEndian;
use object::elf::{self, FileHeader64};
use rustc_hash::FxHashMap;

use crate::sections::{Patch, Section, Sections};
use crate::{Arch, Data, Dim3, FunctionInfo, Parameter, Pc, Relocation, Symbol};

const MACHINE_CUDA: u16 = 190;
/// From sm_90 on, a kernel's shared section counts the KiB that the driver reserves.
const RESERVED_SHARED_BYTES: u64 = 1024;

const MAX_THREADS: u8 = 0x05;
const PARAMETER_BANK: u8 = 0x0a;
const REQUIRED_BLOCK: u8 = 0x10;
const STACK_SIZE: u8 = 0x12;
const PARAMETER: u8 = 0x17;
const REGISTER_COUNT: u8 = 0x2f;
const CLUSTER_SIZE: u8 = 0x3d;
const MAX_CLUSTER_BLOCKS: u8 = 0x3f;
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

/// The numbers of the symbols of a kernel and of all functions that are no kernels, as `nvdisasm -fun` takes them.
pub fn symbols_for_kernel(cubin: &[u8], kernel: &str) -> Option<Vec<usize>> {
    use object::{Object, ObjectSection, ObjectSymbol};
    /// The bit of `st_other` that marks a kernel.
    const ENTRY: u8 = 0x10;
    let file = object::read::elf::ElfFile64::<object::LittleEndian>::parse(cubin).ok()?;
    let wanted = file.symbols().filter(|symbol| {
        let section = symbol.section_index().and_then(|index| file.section_by_index(index).ok());
        let owner =
            section.as_ref().and_then(|section| section.name().ok()?.strip_prefix(".text."));
        let is_kernel = symbol.elf_symbol().st_other.0 & ENTRY != 0;
        owner.is_some_and(|owner| symbol.name() == Ok(owner) && (owner == kernel || !is_kernel))
    });
    Some(wanted.map(|symbol| symbol.index().0).collect())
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
    /// It is `-rdc` code, which cannot run before `nvlink` has linked it.
    pub is_unlinked: bool,
    /// The architecture of the PTX that it was compiled from: 80 for `compute_80`.
    pub ptx_version: Option<u32>,
}

impl Cubin {
    /// Reads a cubin.
    pub fn parse(bytes: &[u8]) -> Result<Self, BinaryError> {
        let version = version_of(bytes).ok_or_else(|| {
            BinaryError("this is not a cubin; make one with `nvcc -cubin`".into())
        })?;
        let arch = Arch::new(version).map_err(BinaryError)?;
        let sections = Sections::of_elf(bytes)?;
        Ok(Self {
            ptx_version: ptx_version(bytes, &sections),
            ..Self::of_sections(&sections, arch)?
        })
    }

    /// What a cubin was compiled for, from its header alone.
    pub fn arch_of(bytes: &[u8]) -> Option<Arch> {
        Arch::new(version_of(bytes)?).ok()
    }

    pub(crate) fn of_sections(file: &Sections<'_>, arch: Arch) -> Result<Self, BinaryError> {
        let is_unlinked = file.is_unlinked;
        let mut cubin =
            Self { arch, functions: Vec::new(), data: Vec::new(), is_unlinked, ptx_version: None };
        // Each record of the common info section starts with the symbol that it is about.
        let mut by_symbol: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for record in attributes(file, ".nv.info")? {
            by_symbol.entry(record.1.first().copied()).or_default().push(record);
        }
        let mut positions = FxHashMap::default();
        for (section_name, code) in &file.by_name {
            let Some(name) = section_name.strip_prefix(".text.") else { continue };
            let index = file.functions.get(name).map(|symbol| symbol.index);
            let common = by_symbol.remove(&index).unwrap_or_default();
            positions.insert(name, cubin.functions.len());
            cubin.functions.push(function(file, code, name, arch, common)?);
        }
        for (name, section) in &file.by_name {
            cubin.add_data(name, section, &positions);
        }
        Ok(cubin)
    }

    /// `positions` gives each function's place in `functions`.
    fn add_data(&mut self, name: &str, section: &Section<'_>, positions: &FxHashMap<&str, usize>) {
        if name == ".nv.global" || name == ".nv.global.init" {
            let patches = patches(section);
            for Symbol { name, offset, size } in symbols(section) {
                self.data.push(Data { name, ..data(section, &patches, offset, size) });
            }
        } else if let Some(rest) = name.strip_prefix(".nv.constant") {
            let (number, owner) = rest.split_once('.').unwrap_or((rest, ""));
            // The launch fills bank 0.
            let Ok(number @ 1..) = number.parse() else { return };
            let contents = data(section, &patches(section), 0, section.size);
            let bank = Data { bank: Some(number), ..contents };
            match positions.get(owner) {
                Some(&position) => self.functions[position].banks.push(bank),
                None => self.data.push(Data { symbols: symbols(section), ..bank }),
            }
        }
    }
}

/// A kernel's own shared memory, from the size of its shared section.
pub(crate) fn static_shared_bytes(section_size: u64, arch: Arch) -> u32 {
    let reserved = if arch >= Arch::SM90 { RESERVED_SHARED_BYTES } else { 0 };
    section_size.saturating_sub(reserved).try_into().unwrap_or(u32::MAX)
}

/// The SM version, if these bytes start with a cubin's header.
pub(crate) fn version_of(bytes: &[u8]) -> Option<u32> {
    let header = bytes.get(..size_of::<FileHeader64<LittleEndian>>())?;
    let is_cubin = header.starts_with(&elf::ELFMAG) && header[18..20] == MACHINE_CUDA.to_le_bytes();
    let (abi_version, flags) = (header[8], &header[48..]);
    is_cubin.then(|| flags[usize::from(abi_version >= 8)].into())
}

/// CUDA 13 states it in a note, and earlier versions in the third byte of the ELF header's flags.
fn ptx_version(bytes: &[u8], file: &Sections<'_>) -> Option<u32> {
    const IN_NOTE: usize = 26;
    const IN_HEADER: usize = 50;
    let version = match file.by_name.get(".note.nv.cuinfo") {
        Some(note) => note.bytes.get(IN_NOTE),
        None => bytes.get(IN_HEADER),
    };
    version.map(|&version| version.into()).filter(|&version| version > 0)
}

/// `common` are its records in the info section that all functions share.
fn function(
    file: &Sections<'_>,
    code: &Section<'_>,
    name: &str,
    arch: Arch,
    common: Vec<(u8, Vec<u32>)>,
) -> Result<FunctionInfo, BinaryError> {
    let shared = file.by_name.get(&format!(".nv.shared.{name}")).map_or(0, |section| section.size);
    let mut function = FunctionInfo {
        name: name.into(),
        is_kernel: file.functions.get(name).is_some_and(|symbol| symbol.is_kernel),
        shared_bytes: static_shared_bytes(shared, arch),
        ..FunctionInfo::default()
    };
    for (attribute, words) in common {
        match (attribute, &words[..]) {
            (REGISTER_COUNT, &[_, count]) => function.registers = count,
            (STACK_SIZE, &[_, size]) if size != u32::MAX => function.stack_bytes = size,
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
            (MAX_THREADS, &[x, y, z]) => {
                function.max_threads = Some(x.saturating_mul(y).saturating_mul(z))
            }
            (MAX_CLUSTER_BLOCKS, &[blocks]) => function.max_cluster_blocks = Some(blocks),
            (REQUIRED_BLOCK, &[x, y, z]) => function.required_block = Some(Dim3::new(x, y, z)),
            _ => {}
        }
    }
    parameters.sort_by_key(|parameter| parameter.offset);
    function.parameters = function.is_kernel.then_some(parameters);
    for Patch { offset, part, reference } in patches(code) {
        function.relocations.push(Relocation { pc: Pc(offset as u32), part, reference });
    }
    Ok(function)
}

/// The records of an info section that have a payload, which is given in words.
fn attributes(file: &Sections<'_>, section: &str) -> Result<Vec<(u8, Vec<u32>)>, BinaryError> {
    const HAS_PAYLOAD: u8 = 4;
    let mut rest = file.by_name.get(section).map_or(&[][..], |section| &section.bytes);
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

/// By rising offset, which is all that a listing shows of their order. The order decides where
/// variables are placed.
fn symbols(section: &Section<'_>) -> Vec<Symbol> {
    let mut symbols = section.symbols.clone();
    symbols.sort_by(|a, b| (a.offset, &a.name).cmp(&(b.offset, &b.name)));
    symbols
}

/// By rising offset.
fn patches(section: &Section<'_>) -> Vec<Patch> {
    let mut patches = section.patches.clone();
    patches.sort_by_key(|patch| patch.offset);
    patches
}

/// `size` bytes of a section, from `start`.
fn data(section: &Section<'_>, patches: &[Patch], start: u64, size: u64) -> Data {
    let stored = section.bytes.iter().skip(start as usize).take(size as usize);
    let mut data = Data { size, bytes: stored.copied().collect(), ..Data::default() };
    let from_start = &patches[patches.partition_point(|patch| patch.offset < start)..];
    for patch in from_start.iter().take_while(|patch| patch.offset - start < size) {
        let offset = patch.offset - start;
        let mut reference = patch.reference.clone();
        // A relocation without an addend of its own keeps it in the data.
        let place = data.bytes.get_mut(offset as usize..).and_then(<[u8]>::first_chunk_mut);
        let stored = place.map_or(0, |place| u64::from_le_bytes(std::mem::take(place)));
        reference.addend = reference.addend.wrapping_add(stored);
        data.pointers.push((offset, reference));
    }
    let used = data.bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
    data.bytes.truncate(used);
    data
}
