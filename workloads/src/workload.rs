//! Tells what kind of input a name is, and lists its launches.

use std::path::{Path, PathBuf};

use cyclewarp_files::text::TextError;
use cyclewarp_isa::{Arch, Launch};
use cyclewarp_traces::{Input, LaunchInput};

use crate::built_in::{self, Part, is_built_in};
use crate::code::runs_on;
use crate::file::{CodeFinder, LaunchFile, Source};
use crate::regular_file::regular_file;
use crate::{InputError, Launches, RunOptions, Toolchain};

const LONGEST_LAUNCH_FILE_MIB: u64 = 16;

/// An input that has been opened. It can be started any number of times, from any thread.
///
/// Launches are numbered from 1.
pub struct Workload {
    pub(crate) kind: Kind,
    path: PathBuf,
    warnings: Vec<String>,
}

pub(crate) enum Kind {
    Recorded(Input),
    Executed(LaunchFile, Vec<Part>),
}

impl Workload {
    /// Opens a trace, a launch file (`FILE.toml`), `example:NAME` or `suite:NAME`. All but a trace can be
    /// followed by a colon and settings, as in `example:sgemm:large,k=32`.
    ///
    /// Code is compiled or chosen for `arch`, which is that of the GPU to be simulated.
    pub fn open(input: &Path, arch: Option<Arch>) -> Result<Self, InputError> {
        let blame = |why| InputError::in_file(input, why);
        if let Some(name) = input.to_str().filter(|name| is_built_in(name)) {
            let (file, parts) = built_in::open(name, arch)?;
            return Ok(Self::executed(file, parts, arch));
        }
        let Some((path, settings)) = launch_file_in(input) else {
            refuse_bare_code(input).map_err(blame)?;
            let mut trace = Input::open(input)?;
            let warnings = std::mem::take(&mut trace.warnings);
            return Ok(Self { kind: Kind::Recorded(trace), path: input.into(), warnings });
        };
        let text = read_text(path).map_err(|why| InputError::in_file(path, why))?;
        let toolchain = Toolchain::default();
        let file = LaunchFile::read(
            &Source::new(path, &text),
            settings,
            CodeFinder::new(arch, &toolchain, None),
        )?;
        Ok(Self::executed(file, Vec::new(), arch))
    }

    /// Reads a launch file from text. `path` stands for it in messages, and its paths start there.
    pub fn parse(
        path: &Path,
        text: &str,
        arch: Option<Arch>,
        toolchain: &Toolchain,
    ) -> Result<Self, InputError> {
        let file =
            LaunchFile::read(&Source::new(path, text), "", CodeFinder::new(arch, toolchain, None))?;
        Ok(Self::executed(file, Vec::new(), arch))
    }

    fn executed(file: LaunchFile, parts: Vec<Part>, gpu: Option<Arch>) -> Self {
        let foreign = gpu.and_then(|gpu| {
            let mut all = file.launches.iter().map(|launch| launch.module.arch());
            let code = all.find(|&code| !runs_on(code, gpu))?;
            Some(format!(
                "{}: the code is for {code}, which a real {gpu} could not run",
                file.path.display()
            ))
        });
        Self {
            path: file.path.clone(),
            warnings: foreign.into_iter().chain(file.warnings.clone()).collect(),
            kind: Kind::Executed(file, parts),
        }
    }

    /// What its code is for. None for a trace, whose kernels say so as they are read.
    pub fn arch(&self) -> Option<Arch> {
        self.file()?.launches.iter().map(|launch| launch.module.arch()).max()
    }

    /// How many launches it has; at least one.
    pub fn launch_count(&self) -> usize {
        match &self.kind {
            Kind::Recorded(trace) => trace.launches().count(),
            Kind::Executed(file, _) => file.launches.len(),
        }
    }

    /// The name of each launch's kernel, normally mangled. For a trace this reads each header.
    pub fn kernel_names(&self) -> Box<dyn Iterator<Item = Result<String, InputError>> + '_> {
        match &self.kind {
            Kind::Recorded(trace) => Box::new(trace.launches().map(|launch| Ok(launch.name()?))),
            Kind::Executed(file, _) => {
                Box::new(file.launches.iter().map(|own| Ok(own.symbol.clone())))
            }
        }
    }

    /// For each of these launches, rising, its header and the length of its text. None unless it is
    /// in a text trace that tells them without being read.
    pub fn outlines(&self, numbers: &[usize]) -> impl Iterator<Item = Option<(Launch, u64)>> {
        let launches = match &self.kind {
            Kind::Recorded(trace) => trace.launches().collect(),
            Kind::Executed(..) => Vec::new(),
        };
        numbers.iter().map(move |number| launches.get(number - 1)?.outline())
    }

    /// Every file that it reads.
    pub fn files(&self) -> Vec<&Path> {
        match &self.kind {
            Kind::Recorded(trace) => trace.files().collect(),
            Kind::Executed(file, _) => file.inputs.iter().map(PathBuf::as_path).collect(),
        }
    }

    /// The code that it executes, as listings. A trace has none.
    pub fn listings(&self) -> impl Iterator<Item = String> {
        let mut modules = Vec::new();
        for launch in self.file().iter().flat_map(|file| &file.launches) {
            if !modules.iter().any(|&known| launch.module.is_clone_of(known)) {
                modules.push(&launch.module);
            }
        }
        modules.into_iter().map(ToString::to_string)
    }

    /// The variables of a launch file as its settings have made them, as text to tell two inputs
    /// of one file apart. A trace has none.
    pub fn variables(&self) -> impl Iterator<Item = String> {
        let variables = self.file().into_iter().flat_map(|file| &file.variables.0);
        variables.map(|(name, value)| format!("{name}={value:?}"))
    }

    /// The files to which [`Launches::finish`] saves buffers.
    pub fn outputs(&self) -> Vec<&Path> {
        self.file()
            .iter()
            .flat_map(|file| &file.buffers)
            .filter_map(|buffer| buffer.save.as_deref())
            .collect()
    }

    /// What was odd about it.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Starts afresh, to yield the launches with these numbers in the input's order.
    pub fn start(
        &self,
        numbers: &[usize],
        options: RunOptions,
    ) -> Result<Launches<'_>, InputError> {
        let count = self.launch_count();
        if let Some(number) = numbers.iter().find(|number| !(1..=count).contains(number)) {
            return Err(InputError::in_file(
                &self.path,
                format!("its launches are 1 to {count}, and not {number}"),
            ));
        }
        let mut selected: Vec<_> = numbers.iter().map(|number| number - 1).collect();
        selected.sort_unstable();
        selected.dedup();
        Launches::new(self, selected, options)
    }

    /// The file to name in messages about a launch.
    pub(crate) fn path_of<'a>(&'a self, launch: Option<&'a LaunchInput>) -> &'a Path {
        launch.and_then(LaunchInput::path).unwrap_or(&self.path)
    }

    fn file(&self) -> Option<&LaunchFile> {
        match &self.kind {
            Kind::Recorded(_) => None,
            Kind::Executed(file, _) => Some(file),
        }
    }
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension()
        .is_some_and(|own| extensions.iter().any(|known| own.eq_ignore_ascii_case(known)))
}

/// The path and the settings, if this names a launch file.
fn launch_file_in(input: &Path) -> Option<(&Path, &str)> {
    let split = input.to_str().filter(|_| !input.exists()).and_then(|text| text.rsplit_once(':'));
    let split = split.map(|(path, settings)| (Path::new(path), settings));
    split
        .into_iter()
        .chain([(input, "")])
        .find(|(path, _)| has_extension(path, &["toml"]) && !path.is_dir())
}

fn refuse_bare_code(input: &Path) -> Result<(), String> {
    if input.is_file()
        && has_extension(input, &["cu", "ptx", "cubin", "fatbin", "ncu-rep", "ncu-repz"])
    {
        return Err("code needs arguments to run; name it as `code` in a launch file (docs/launch-files.md)".into());
    }
    Ok(())
}

fn read_text(path: &Path) -> Result<String, String> {
    regular_file(path)?;
    cyclewarp_files::text::read(path, LONGEST_LAUNCH_FILE_MIB).map_err(|why| match why {
        TextError::TooLong(_) => format!("{why} Keep data in `.npy` files"),
        _ => why.to_string(),
    })
}
