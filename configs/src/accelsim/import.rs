//! Makes a config of Accel-Sim's options. A key counts as used only once its value has been read
//! for a setting, so every other key is reported, whatever it is.

use std::fmt::{Display, Write};

use cyclewarp_isa::Arch;
use indexmap::IndexMap;

use super::ignored::{self, IgnoredKeys};
use super::{AccelSimOptions, chip, remodeled_sm};
use crate::{Bytes, ConfigError, GpuConfig, Resolved, default_preset};

const CAPABILITY: [&str; 2] = ["gpgpu_compute_capability_major", "gpgpu_compute_capability_minor"];
/// The name of the text in the places of its errors.
const NAME: &str = "Accel-Sim options";

/// Accel-Sim's options in our terms.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Import {
    /// A config file, whose last lines repeat `ignored`.
    pub text: String,
    /// The same, loaded.
    pub config: Resolved,
    /// The keys that have no effect, or not all of theirs.
    pub ignored: Vec<IgnoredKeys>,
}

impl AccelSimOptions {
    /// The preset of the architecture, changed by each key that has a counterpart here. The caller
    /// acts on the keys in `obeyed` itself.
    ///
    /// Accel-Sim runs newer code than its config states, so the architecture can be raised to `at_least`.
    pub fn import(&self, at_least: Option<Arch>, obeyed: &[&str]) -> Result<Import, ConfigError> {
        // Its first H100 config states 7.0, and yet has the uniform datapath that came with Turing.
        let has_uniform_unit = self
            .value("specialized_unit_4")
            .is_some_and(|unit| unit.starts_with('1') && unit.ends_with("UDP"));
        let least = at_least.max(has_uniform_unit.then_some(Arch::SM75));
        let preset = default_preset(least.into_iter().fold(self.architecture()?, Arch::max));
        let base = Resolved::load(preset, &[""; 0])?;
        let mut importer = Importer {
            options: self,
            base: base.config(),
            settings: IndexMap::new(),
            read: CAPABILITY.into(),
            caveats: IndexMap::new(),
        };
        chip::import(&mut importer)?;
        remodeled_sm::import(&mut importer)?;

        let reason = |key: &str| match importer.caveats.get(key) {
            Some(&caveat) => Some(caveat.into()),
            None if importer.read.contains(&key) || obeyed.contains(&key) => None,
            None => Some(ignored::reason(key, &importer.read)),
        };
        let keys = self.values.keys().filter_map(|key| Some((key.clone(), reason(key)?)));
        let ignored = ignored::grouped(keys);
        let text = importer.text(preset, &ignored);
        let config =
            Resolved::parse(NAME, &text, &[""; 0]).map_err(|error| self.blame(error, &text))?;
        Ok(Import { text, config, ignored })
    }

    /// Moves an error in a line of the imported text to the option that the line came from.
    fn blame(&self, error: ConfigError, text: &str) -> ConfigError {
        let line = error.place.strip_prefix(NAME).and_then(|rest| rest[1..].parse::<usize>().ok());
        let key = line.and_then(|line| Some(text.lines().nth(line - 1)?.rsplit_once(": -")?.1));
        match key.and_then(|key| self.values.get_key_value(key)) {
            Some((key, word)) => {
                ConfigError::new(&word.place, format!("`-{key}` does not fit: {}", error.message))
            }
            None => error,
        }
    }

    fn architecture(&self) -> Result<Arch, ConfigError> {
        let Some(major) = self.number(CAPABILITY[0])? else {
            let why =
                format!("`-{}` is missing; give gpgpusim.config, of Volta or later", CAPABILITY[0]);
            return Err(ConfigError::new(NAME, why));
        };
        let minor = self.number(CAPABILITY[1])?.unwrap_or(0);
        let why = || {
            format!(
                "compute capability {major}.{minor} is not modelled; Volta (7.0) to Blackwell (12.1) are"
            )
        };
        let arch = format!("sm_{major}{minor}").parse().ok().filter(|_| major >= 7);
        arch.ok_or_else(|| ConfigError::new(&self.values[CAPABILITY[0]].place, why()))
    }
}

/// The config as it grows.
pub(super) struct Importer<'a> {
    pub(super) options: &'a AccelSimOptions,
    /// The preset that it extends.
    pub(super) base: &'a GpuConfig,
    /// For each of our keys, its value in TOML and the key of Accel-Sim's that gave it.
    settings: IndexMap<String, (String, &'static str)>,
    /// The keys that were looked for.
    read: Vec<&'static str>,
    /// The keys that have less effect than in Accel-Sim, and why.
    caveats: IndexMap<&'static str, &'static str>,
}

/// The start of a cache's description, `KIND:SETS:LINE:WAYS,POLICIES,TABLE:MSHRS:...`.
pub(super) struct Cache {
    pub(super) size: Bytes,
    pub(super) set_bytes: u64,
    pub(super) mshrs: Option<u64>,
}

impl Importer<'_> {
    pub(super) fn read<T>(
        &mut self,
        key: &'static str,
        expected: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>, ConfigError> {
        self.read.push(key);
        self.options.read(key, expected, parse)
    }

    /// Small enough that products of a few cannot overflow.
    pub(super) fn count(&mut self, key: &'static str) -> Result<Option<u64>, ConfigError> {
        self.read(key, "a whole number below a million", |text| {
            text.parse().ok().filter(|&count| count < 1_000_000)
        })
    }

    pub(super) fn number(&mut self, key: &'static str) -> Result<Option<u64>, ConfigError> {
        self.read(key, "a whole number", |text| text.parse::<u32>().ok().map(u64::from))
    }

    pub(super) fn switch(&mut self, key: &'static str) -> Result<Option<bool>, ConfigError> {
        Ok(self.count(key)?.map(|value| value > 0))
    }

    pub(super) fn cache(&mut self, key: &'static str) -> Result<Option<Cache>, ConfigError> {
        self.read(key, "KIND:SETS:LINE:WAYS,... (a GPU here needs this cache)", |text| {
            let mut fields = text.split(',');
            let shape = fields.next()?.split(':').skip(1).map(|part| part.parse::<u16>().ok());
            let shape: [u16; 3] = shape.collect::<Option<Vec<_>>>()?.try_into().ok()?;
            let [sets, line, ways] = shape.map(u64::from);
            let mshrs = fields.nth(1).and_then(|table| table.split(':').nth(1)?.parse().ok());
            Some(Cache { size: Bytes(sets * line * ways), set_bytes: line * ways, mshrs })
        })
    }

    /// Copies a number to a key of the same meaning.
    pub(super) fn copy(&mut self, theirs: &'static str, ours: &str) -> Result<(), ConfigError> {
        let value = self.number(theirs)?;
        self.set(ours, value, theirs);
        Ok(())
    }

    /// Turns a switch into one of two values, which are given in TOML.
    pub(super) fn choose(
        &mut self,
        theirs: &'static str,
        ours: &str,
        [off, on]: [&str; 2],
    ) -> Result<Option<bool>, ConfigError> {
        let is_on = self.switch(theirs)?;
        self.set(ours, is_on.map(|is_on| if is_on { on } else { off }), theirs);
        Ok(is_on)
    }

    pub(super) fn set(&mut self, ours: &str, value: Option<impl Display>, from: &'static str) {
        self.settings.extend(value.map(|value| (ours.into(), (value.to_string(), from))));
    }

    pub(super) fn set_text(&mut self, ours: &str, value: Option<impl Display>, from: &'static str) {
        self.set(ours, value.map(|value| format!("\"{value}\"")), from);
    }

    /// Reports a key, if it is there, with this reason rather than the usual one or none.
    pub(super) fn caveat(&mut self, key: &'static str, why: &'static str) {
        self.caveats.insert(key, why);
    }

    fn text(&self, preset: &str, ignored: &[IgnoredKeys]) -> String {
        let mut text =
            format!("extends = \"{preset}\"\ndescription = \"Imported from Accel-Sim\"\n\n");
        for (key, (value, from)) in &self.settings {
            let _ = writeln!(text, "{key} = {value}  # Accel-Sim: -{from}");
        }
        for IgnoredKeys { keys, reason } in ignored {
            let _ = writeln!(text, "\n# Ignored, because {reason}:");
            keys.iter().for_each(|key| _ = writeln!(text, "#   -{}", key.escape_debug()));
        }
        text
    }
}
