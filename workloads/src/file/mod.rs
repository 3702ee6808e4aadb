//! Launch files: code, buffers and launches, in TOML. Reading one checks all of it.

mod arguments;
mod buffer;
mod expression;
mod fill;
mod join;
mod launch;
mod listing;
pub(crate) mod npy;
mod syntax;
mod tensor_map;

use std::collections::HashSet;
use std::path::PathBuf;

use cyclewarp_exec::Options;
use cyclewarp_files::{FileId, folder_of};

pub(crate) use buffer::{Buffer, Contents};
pub(crate) use expression::Variables;
pub(crate) use fill::{Fill, random};
pub(crate) use launch::{CodeFinder, Planned};
pub(crate) use listing::PRINT_ALL;
pub(crate) use syntax::Source;
pub(crate) use tensor_map::Map;

use crate::InputError;
use crate::error::unknown;
use crate::number::Number;
use arguments::Scope;
use launch::{MOST_LAUNCHES, Template};
use syntax::{FileKeys, Text};

/// The variables that count repeats: of a launch, and of the whole file.
const COUNTERS: [&str; 2] = ["iteration", "round"];

/// A checked launch file, with its repeats written out.
pub(crate) struct LaunchFile {
    pub(crate) path: PathBuf,
    pub(crate) variables: Variables,
    pub(crate) buffers: Vec<Buffer>,
    pub(crate) maps: Vec<Map>,
    /// At least one.
    pub(crate) launches: Vec<Planned>,
    /// For each buffer, the one that its name stands for after the last swap.
    pub(crate) finally: Vec<usize>,
    pub(crate) instruction_limit: u64,
    /// Every file that it reads, itself included.
    pub(crate) inputs: Vec<PathBuf>,
    pub(crate) warnings: Vec<String>,
}

impl LaunchFile {
    /// `settings` is a list such as `large,k=32`: sizes of the file, and values for its variables.
    pub(crate) fn read(
        source: &Source<'_>,
        settings: &str,
        mut finder: CodeFinder<'_>,
    ) -> Result<Self, InputError> {
        let keys = source.keys()?;
        check_names(source, &keys)?;
        let variables = variables(source, &keys, settings)?;
        let mut buffers = Vec::new();
        for named in &keys.buffers {
            buffers.push(Buffer::read(source, &variables, &buffers, named)?);
        }
        let names = buffers.iter().map(|buffer| buffer.name.as_str()).zip(0..).collect();
        let read_map = |named| Map::read(source, &variables, &buffers, &names, named);
        let maps: Vec<_> = keys.tensor_maps.iter().map(read_map).collect::<Result<_, _>>()?;
        let count = |value, most| source.optional(value, |value| variables.count(value, 1..=most));
        let rounds = count(&keys.repeat, MOST_LAUNCHES)?.unwrap_or(1);
        let instruction_limit = count(&keys.instruction_limit, u64::MAX)?
            .unwrap_or(Options::default().instruction_limit);
        if keys.launch.is_empty() {
            return Err(InputError::in_file(
                source.path,
                "it launches nothing; add a `[[launch]]`",
            ));
        }
        let templates = keys
            .launch
            .iter()
            .map(|own| Template::read(source, &keys, own, &variables, &mut finder));
        let templates: Vec<_> = templates.collect::<Result<_, _>>()?;

        let maps_by_name = maps.iter().map(|map| (map.name.as_str(), map)).collect();
        let mut scope =
            Scope { variables: variables.clone(), buffers: &buffers, maps: maps_by_name, names };
        let mut launches = Vec::new();
        for round in 0..rounds {
            scope.variables.0.insert(COUNTERS[1].into(), Number::Int(round.into()));
            for template in &templates {
                template.expand(source, &mut scope, &mut launches)?;
            }
        }
        let finally = scope.names.into_values().collect();

        let warnings = finder.warnings.drain(..).collect();
        let arrays = buffers.iter().flat_map(Buffer::inputs).map(|array| array.path.clone());
        let inputs =
            [source.path.into()].into_iter().chain(finder.into_paths()).chain(arrays).collect();
        let path = source.path.into();
        let file = Self {
            path,
            variables,
            buffers,
            maps,
            launches,
            finally,
            instruction_limit,
            inputs,
            warnings,
        };
        file.check_outputs(source, &keys)?;
        Ok(file)
    }

    /// A save that would fail, or would destroy something, is refused before the long part.
    fn check_outputs(&self, source: &Source<'_>, keys: &FileKeys) -> Result<(), InputError> {
        let mut taken: HashSet<_> = self.inputs.iter().map(|path| FileId::of(path)).collect();
        for save in keys.buffers.values().filter_map(|buffer| buffer.save.as_ref()) {
            let path = source.beside(save.get_ref());
            let refuse =
                |why| source.error(save, format!("cannot save to {}: {why}", path.display()));
            if !folder_of(&path).is_dir() {
                return Err(refuse("make its folder first"));
            }
            let id = FileId::of(&path);
            if taken.contains(&id) {
                return Err(refuse(
                    "this file reads it, or saves to it already; choose another name",
                ));
            }
            if path.is_dir() || path.extension().is_none_or(|extension| extension != "npy") {
                return Err(refuse("name a file that ends in `.npy`"));
            }
            taken.insert(id);
        }
        Ok(())
    }
}

fn check_names(source: &Source<'_>, keys: &FileKeys) -> Result<(), InputError> {
    let mut taken = HashSet::from(COUNTERS);
    for name in keys.variables.keys().chain(keys.buffers.keys()).chain(keys.tensor_maps.keys()) {
        let text = name.get_ref().as_str();
        if !text.starts_with(|c: char| !c.is_ascii_digit())
            || !text.chars().all(expression::is_in_name)
        {
            return Err(source.error(
                name,
                format!("`{text}` is not a name; use letters, digits and `_`, as in C"),
            ));
        }
        if !taken.insert(text) {
            return Err(
                source.error(name, format!("`{text}` is a variable already; choose another name"))
            );
        }
    }
    let mut in_sizes = keys.sizes.values().flat_map(|size| size.keys());
    in_sizes.find(|name| !keys.variables.contains_key(*name)).map_or(Ok(()), |name| {
        Err(source.error(
            name,
            unknown("variable", name.get_ref(), keys.variables.keys().map(Text::get_ref)),
        ))
    })
}

/// Each variable can use those above it, as the settings have changed them.
fn variables(
    source: &Source<'_>,
    keys: &FileKeys,
    settings: &str,
) -> Result<Variables, InputError> {
    let blame = |why| InputError::in_file(source.path, why);
    let mut values = keys.variables.clone();
    for setting in settings.split(',').map(str::trim).filter(|setting| !setting.is_empty()) {
        if let Some((name, text)) = setting.split_once('=') {
            let known = || keys.variables.keys().map(Text::get_ref);
            let value = values.iter_mut().find(|(own, _)| own.get_ref() == name.trim());
            let (_, value) = value.ok_or_else(|| blame(unknown("variable", name, known())))?;
            *value.get_mut() = text.into();
        } else {
            let size = keys.sizes.get(setting);
            values.extend(
                size.ok_or_else(|| blame(unknown("size", setting, keys.sizes.keys())))?.clone(),
            );
        }
    }
    let mut variables = Variables::default();
    for (name, value) in &values {
        let number = source.read(value, |value| variables.number(value))?;
        variables.0.insert(name.get_ref().clone(), number);
    }
    Ok(variables)
}
