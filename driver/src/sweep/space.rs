//! The design space: its dimensions, and the points in it that are run.

use std::collections::BTreeSet;
use std::num::NonZeroU32;

use anyhow::{Result, anyhow, ensure};
use cyclewarp_configs::Resolved;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// The first dimension, and the one of named sets of keys. The others are config keys.
pub(super) const GPU: &str = "gpu";
pub(super) const VARIANT: &str = "variant";
const MOST_POINTS: usize = 100_000;

/// A random part of the points.
#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Random {
    pub(super) points: NonZeroU32,
    #[serde(default)]
    pub(super) seed: u64,
}

/// For each dimension, the position of one of its choices.
pub(super) type Place = Vec<usize>;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Choice {
    /// Its cell in the table.
    pub(super) label: serde_json::Value,
    /// Its `KEY=VALUE` overrides; for a GPU, its preset or file.
    pub(super) settings: Vec<String>,
}

impl Choice {
    pub(super) fn of(key: &str, value: &toml::Value) -> Self {
        let label = match value {
            toml::Value::String(text) => text.as_str().into(),
            &toml::Value::Integer(number) => number.into(),
            &toml::Value::Boolean(truth) => truth.into(),
            other => other.to_string().into(),
        };
        Self { label, settings: vec![format!("{key}={value}")] }
    }

    pub(super) fn text(&self) -> String {
        self.label.as_str().map_or_else(|| self.label.to_string(), String::from)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Dimension {
    pub(super) name: String,
    /// A baseline's own value follows the first `swept`.
    pub(super) choices: Vec<Choice>,
    pub(super) swept: usize,
    baseline: Option<usize>,
}

impl Dimension {
    pub(super) fn new(name: &str, choices: Vec<Choice>) -> Result<Self> {
        ensure!(!choices.is_empty(), "`{name}` has no values; give it at least one");
        let mut seen = BTreeSet::new();
        for text in choices.iter().map(Choice::text) {
            ensure!(seen.insert(text.clone()), "`{name}` has the value {text} twice; remove one");
        }
        Ok(Self { name: name.into(), swept: choices.len(), choices, baseline: None })
    }

    /// A choice in a legend. A word speaks for itself; a number or a truth needs its key.
    pub(super) fn name_of(&self, text: &str) -> String {
        let is_word =
            text.starts_with(char::is_alphabetic) && !["true", "false", "none"].contains(&text);
        let speaks = is_word || [GPU, VARIANT].contains(&self.name.as_str());
        if speaks { text.into() } else { format!("{} = {text}", self.name) }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Space {
    pub(super) dimensions: Vec<Dimension>,
    /// The overrides of all points.
    common: Vec<String>,
}

impl Space {
    pub(super) fn new(dimensions: Vec<Dimension>, common: Vec<String>) -> Result<Self> {
        let mut owners = std::collections::BTreeMap::new();
        for (position, dimension) in dimensions.iter().enumerate().skip(1) {
            for setting in dimension.choices.iter().flat_map(|choice| &choice.settings) {
                let key = setting.split('=').next().unwrap_or_default();
                let owner = *owners.entry(key).or_insert(position);
                ensure!(
                    owner == position,
                    "`{key}` is an axis, and is also set by a variant or another axis; keep one"
                );
            }
        }
        Ok(Self { dimensions, common })
    }

    pub(super) fn set_baseline(&mut self, key: &str, value: &toml::Value) -> Result<()> {
        let dimension = self.dimensions.iter_mut().find(|own| own.name == key);
        let dimension =
            dimension.ok_or_else(|| anyhow!("the baseline names `{key}`, which is not an axis"))?;
        let choice = Choice::of(key, value);
        let known = dimension.choices.iter().position(|own| own.text() == choice.text());
        ensure!(
            known.is_some() || ![GPU, VARIANT].contains(&key),
            "the baseline's {key} {value} is not listed"
        );
        dimension.baseline = known.or(Some(dimension.choices.len()));
        dimension.choices.extend(known.is_none().then_some(choice));
        Ok(())
    }

    /// What a point is compared with. Unless the baseline names a GPU, or only GPUs differ, that is on its own GPU.
    pub(super) fn baseline_of(&self, place: &Place) -> Place {
        let mut baseline: Place =
            self.dimensions.iter().map(|own| own.baseline.unwrap_or(0)).collect();
        if self.compares_within_gpus() {
            baseline[0] = place[0];
        }
        baseline
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.dimensions.iter().map(|dimension| dimension.name.as_str())
    }

    /// Those in which a point can differ from its baseline.
    pub(super) fn compared_dimensions(&self) -> impl Iterator<Item = usize> {
        let first = usize::from(self.compares_within_gpus());
        (first..self.dimensions.len()).filter(|&at| self.dimensions[at].choices.len() > 1)
    }

    fn compares_within_gpus(&self) -> bool {
        self.dimensions[0].baseline.is_none() && self.dimensions.len() > 1
    }

    /// All combinations or a random part of them, with their baselines. The last dimension changes fastest.
    pub(super) fn places(&self, random: Option<Random>) -> Result<Vec<Place>> {
        let sizes = || self.dimensions.iter().map(|own| own.swept);
        let all = sizes().fold(1, usize::saturating_mul);
        let wanted = random.map_or(all, |random| all.min(random.points.get() as usize));
        ensure!(
            wanted <= MOST_POINTS,
            "it has over {MOST_POINTS} points; take some with `random = {{ points = 1000 }}`"
        );
        let mut places = BTreeSet::new();
        if let Some(Random { seed, .. }) = random.filter(|_| wanted < all) {
            // A hash gives the same draws in every version.
            let draw = |number: u64, (position, size): (u64, usize)| {
                let hash = Sha256::digest([seed, number, position].map(u64::to_le_bytes).concat());
                (hash.iter().take(8).fold(0, |sum, &byte| sum << 8 | u64::from(byte)) % size as u64)
                    as usize
            };
            let mut draws =
                (0..).map(|number| (0..).zip(sizes()).map(|own| draw(number, own)).collect());
            while places.len() < wanted {
                places.extend(draws.next());
            }
        } else {
            let digits = |mut number: usize| {
                let mut digit = |size| {
                    let digit = number % size;
                    number /= size;
                    digit
                };
                sizes().map(&mut digit).collect::<Place>()
            };
            places.extend((0..all).map(digits));
        }
        let baselines: Vec<_> = places.iter().map(|place| self.baseline_of(place)).collect();
        places.extend(baselines);
        Ok(places.into_iter().collect())
    }

    pub(super) fn choices<'a>(
        &'a self,
        place: &'a Place,
    ) -> impl Iterator<Item = (&'a str, &'a Choice)> {
        self.dimensions.iter().zip(place).map(|(own, &at)| (own.name.as_str(), &own.choices[at]))
    }

    /// Such as `gpu = a40, l2.size = 3MiB`.
    pub(super) fn describe(&self, place: &Place) -> String {
        let each = self.choices(place).map(|(name, choice)| format!("{name} = {}", choice.text()));
        each.collect::<Vec<_>>().join(", ")
    }

    /// The same for a legend, with only what varies.
    pub(super) fn name(&self, place: &Place) -> String {
        let varied =
            self.dimensions.iter().zip(place).filter(|(dimension, _)| dimension.choices.len() > 1);
        let names: Vec<_> = varied
            .map(|(dimension, &at)| dimension.name_of(&dimension.choices[at].text()))
            .collect();
        if names.is_empty() { self.dimensions[0].choices[0].text() } else { names.join(", ") }
    }

    /// Each repeat takes the next seed after the point's own.
    pub(super) fn config(&self, place: &Place, repeat: usize) -> Result<Resolved> {
        let mut chosen = self.choices(place).flat_map(|(_, choice)| &choice.settings);
        let gpu = chosen.next().expect("the first dimension is the GPU");
        let mut settings: Vec<_> = self.common.iter().chain(chosen).cloned().collect();
        let first = Resolved::load(gpu, &settings)?;
        if repeat == 0 {
            return Ok(first);
        }
        settings.push(format!("seed={}", first.config().seed.wrapping_add(repeat as u32)));
        Ok(Resolved::load(gpu, &settings)?)
    }
}
