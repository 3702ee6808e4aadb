//! The list of measured launches. `docs/validation.md` explains its fields; others are ignored.

use std::path::{Path, PathBuf};

use indexmap::{IndexMap, IndexSet};
use serde::Deserialize;
use wildmatch::WildMatch;

use crate::ValidationError;

const SCHEMA: u64 = 1;
const LONGEST_FILE_MIB: u64 = 256;
const BUILT_IN: &str = include_str!("../data/launches.json");

/// Launches that were measured on real GPUs, and where their reports are published.
#[derive(Clone, Debug, Deserialize)]
pub struct Manifest {
    pub(crate) reports: IndexMap<String, Origin>,
    pub(crate) launches: Vec<Case>,
}

#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Origin {
    pub(crate) sha256: String,
    pub(crate) bytes: Option<u64>,
    pub(crate) repo: Option<String>,
    pub(crate) commit: Option<String>,
    pub(crate) path: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Case {
    pub(crate) id: String,
    pub(crate) generation: Option<String>,
    pub(crate) family: Option<String>,
    pub(crate) gpu: Option<String>,
    /// Nothing in the model was chosen with it in view.
    #[serde(default)]
    pub(crate) held_out: bool,
    #[serde(flatten)]
    pub(crate) recipe: Recipe,
    #[serde(flatten)]
    pub(crate) measured: Measured,
}

/// All that a replay may know, beside the report's own description of the launch.
#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Recipe {
    pub(crate) report: String,
    /// The launch's place in the report, from 0.
    pub(crate) action: usize,
    pub(crate) args: Option<Vec<Argument>>,
    /// Where the files of its fills are.
    #[serde(skip)]
    pub(crate) folder: PathBuf,
}

/// What the hardware did. It is for scoring alone.
#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Measured {
    pub(crate) elapsed_cycles: Option<f64>,
    pub(crate) elapsed_cycles_derived: Option<f64>,
    pub(crate) duration_ns: Option<f64>,
    pub(crate) sm_active_avg: Option<f64>,
    pub(crate) warp_insts: Option<u64>,
    pub(crate) l1_hit_pct: Option<f64>,
    pub(crate) l2_hit_pct: Option<f64>,
    pub(crate) dram_read_bytes: Option<f64>,
    pub(crate) dram_write_bytes: Option<f64>,
    pub(crate) control_flow: Option<String>,
    pub(crate) solid: Option<bool>,
}

/// A kernel's argument, or a field of one.
#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Argument {
    #[serde(default)]
    pub(crate) name: String,
    pub(crate) r#type: String,
    #[serde(default)]
    pub(crate) offset: u64,
    pub(crate) size: Option<u64>,
    pub(crate) value: Option<serde_json::Number>,
    pub(crate) bytes: Option<u64>,
    pub(crate) fill: Option<Fill>,
    #[serde(default)]
    pub(crate) fields: Vec<Argument>,
    pub(crate) tensor_map: Option<Box<TensorMap>>,
}

/// What a pointer's buffer starts with.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "a `fill` is a text, or an object with the keys of a buffer")]
pub(crate) enum Fill {
    Words(String),
    /// Those of a launch file's buffer.
    Keys(toml::Table),
}

/// The parameters of `cuTensorMapEncodeTiled`, innermost axis first.
#[derive(Clone, Debug, Deserialize)]
pub(crate) struct TensorMap {
    pub(crate) dtype: String,
    pub(crate) dims: Vec<u64>,
    #[serde(default)]
    pub(crate) strides_bytes: Vec<u64>,
    pub(crate) r#box: Vec<u64>,
    pub(crate) element_strides: Option<Vec<u64>>,
    pub(crate) interleave: Option<String>,
    pub(crate) swizzle: Option<String>,
    pub(crate) oob_fill: Option<String>,
    pub(crate) data: Argument,
}

impl Manifest {
    /// The project's own.
    pub fn built_in() -> Self {
        Self::parse("the built-in manifest", BUILT_IN).expect("a test reads it")
    }

    /// Reads a manifest's file.
    pub fn open(path: &Path) -> Result<Self, ValidationError> {
        let name = path.display().to_string();
        let text = cyclewarp_files::text::read(path, LONGEST_FILE_MIB)
            .map_err(|why| ValidationError::new(&name, why))?;
        let mut manifest = Self::parse(&name, &text)?;
        let path = std::path::absolute(path).map_err(|why| ValidationError::new(&name, why))?;
        for case in &mut manifest.launches {
            case.recipe.folder = path.parent().unwrap_or(&path).into();
        }
        Ok(manifest)
    }

    /// Reads a manifest from text. `name` stands for the file in messages.
    pub fn parse(name: &str, text: &str) -> Result<Self, ValidationError> {
        #[derive(Deserialize)]
        struct Versioned {
            schema: u64,
        }
        let blame = |why: String| ValidationError::new(name, why);
        let not_manifest =
            |error| blame(format!("{error}; docs/validation.md has a manifest's form"));
        let Versioned { schema } = serde_json::from_str(text).map_err(not_manifest)?;
        if schema != SCHEMA {
            return Err(blame(format!(
                "this cyclewarp reads schema {SCHEMA}, not {schema}; upgrade it"
            )));
        }
        let manifest: Self = serde_json::from_str(text).map_err(not_manifest)?;
        let mut ids = IndexSet::new();
        for Case { id, recipe: Recipe { report, .. }, .. } in &manifest.launches {
            if !ids.insert(id) {
                return Err(blame(format!("two launches have the id `{id}`; rename one")));
            }
            if !manifest.reports.contains_key(report) {
                return Err(blame(format!(
                    "launch `{id}` names the report `{report}`; add it to `reports`"
                )));
            }
        }
        if ids.is_empty() {
            return Err(blame("it has no launches; add one to `launches`".into()));
        }
        Ok(manifest)
    }

    /// The ids of its launches, in order.
    pub fn ids(&self) -> impl ExactSizeIterator<Item = &str> {
        self.launches.iter().map(|case| case.id.as_str())
    }

    /// Keeps the launches that any of these name: by id, by a pattern with `*`, or by report.
    pub fn only(mut self, names: &[impl AsRef<str>]) -> Result<Self, ValidationError> {
        let names = || names.iter().map(|name| name.as_ref().trim());
        let is_named = |case: &Case, name| {
            case.recipe.report == name || WildMatch::new(name).matches(&case.id)
        };
        if let Some(name) =
            names().find(|name| !self.launches.iter().any(|case| is_named(case, name)))
        {
            let example = &self.launches[0].id;
            return Err(ValidationError(format!(
                "the manifest has no launch `{name}`; its ids are like `{example}`"
            )));
        }
        if names().next().is_some() {
            self.launches.retain(|case| names().any(|name| is_named(case, name)));
        }
        Ok(self)
    }
}

impl Measured {
    /// How long the launch took, in cycles if they were counted.
    pub(crate) fn time(&self) -> (Option<f64>, &'static str) {
        match (self.elapsed_cycles.or(self.elapsed_cycles_derived), self.duration_ns) {
            (None, Some(duration)) => (Some(duration), "ns"),
            (cycles, _) => (cycles, "cycles"),
        }
    }

    /// A kernel that polls executes another number of instructions each time.
    pub(crate) fn polls(&self) -> bool {
        self.control_flow.as_deref() == Some("timing")
    }
}
