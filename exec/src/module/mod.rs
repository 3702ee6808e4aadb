//! Modules: compiled kernels with their resources and data.

mod read;
mod write;

use std::sync::Arc;

use cyclewarp_isa::{Arch, Cubin, Data, FunctionInfo, Instruction, Listing};

use crate::{Error, Result};

/// One instruction of a module.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Line {
    /// It has no encoding, and its labels have become numbers.
    pub(crate) instruction: Instruction,
    /// The bits of an immediate that holds a NaN. All NaNs are printed alike.
    pub(crate) nan_bits: Option<u32>,
}

#[derive(Debug)]
pub(crate) struct Function {
    pub(crate) info: FunctionInfo,
    pub(crate) code: Vec<Line>,
}

#[derive(Debug)]
struct Contents {
    arch: Arch,
    functions: Vec<Function>,
    data: Vec<Data>,
}

/// The kernels of one cubin or listing. Clones share their contents.
///
/// [`Display`](std::fmt::Display) writes a listing that holds all of it, and [`Module::parse`]
/// reads that back, so NVIDIA's tools are needed only once.
#[derive(Clone, Debug)]
pub struct Module(Arc<Contents>);

impl Module {
    /// Whether both were read as one.
    pub fn is_clone_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Joins a cubin to its disassembly, from `nvdisasm -c -hex` or `cuobjdump -sass`. Functions
    /// that the disassembly lacks are left out.
    pub fn from_cubin(cubin: &[u8], disassembly: &str) -> Result<Self> {
        let Cubin { arch, functions: infos, data, .. } = Cubin::parse(cubin)?;
        let listing = Listing::parse(disassembly)?;
        let mut functions = Vec::new();
        for info in infos {
            let mut listed = listing.functions.iter().filter(|f| f.arch.is_none_or(|a| a == arch));
            let Some(listed) = listed.find(|function| function.name == info.name) else { continue };
            if listed.instructions.iter().any(|listed| listed.instruction.encoding.is_none()) {
                let problem = "the disassembly lacks the encodings, which hold the control bits";
                return Err(Error::Invalid(format!("{problem}; give nvdisasm `-hex`")));
            }
            functions.push(read::function(listed, info)?);
        }
        Ok(Self(Arc::new(Contents { arch, functions, data })))
    }

    /// Reads a listing for one architecture: our own form, or a disassembler's output alone. With
    /// the latter, parameters and shared memory are unknown, and the [`Call`](crate::Call) gives them.
    pub fn parse(text: &str) -> Result<Self> {
        let mut modules = Self::parse_all(text)?;
        if modules.len() > 1 {
            let all: Vec<_> = modules.iter().map(|module| module.arch().to_string()).collect();
            let (all, remedy) = (all.join(", "), "choose one with `cuobjdump -arch`");
            return Err(Error::Invalid(format!("the listing has code for {all}; {remedy}")));
        }
        Ok(modules.remove(0))
    }

    /// Reads a listing into one module for each architecture that it has code for; at least one.
    pub fn parse_all(text: &str) -> Result<Vec<Self>> {
        let modules = read::modules(&Listing::parse(text)?)?;
        if modules.is_empty() {
            return Err(Error::Invalid("the listing has no instructions".into()));
        }
        Ok(modules.into_iter().map(|contents| Self(Arc::new(contents))).collect())
    }

    /// What it was compiled for.
    pub fn arch(&self) -> Arch {
        self.0.arch
    }

    /// Its kernels.
    pub fn kernels(&self) -> impl Iterator<Item = &FunctionInfo> {
        self.functions().iter().map(|function| &function.info).filter(|info| info.is_kernel)
    }

    /// The kernel with exactly this name.
    pub fn kernel(&self, name: &str) -> Option<&FunctionInfo> {
        self.kernels().find(|kernel| kernel.name == name)
    }

    pub(crate) fn functions(&self) -> &[Function] {
        &self.0.functions
    }

    pub(crate) fn position_of(&self, function: &str) -> Option<usize> {
        self.functions().iter().position(|own| own.info.name == function)
    }

    pub(crate) fn data(&self) -> &[Data] {
        &self.0.data
    }

    /// Whether the two are clones of one module, and so share their variables on a device.
    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}
