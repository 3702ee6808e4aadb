//! All that a sweep will do, checked, and with the key of each result.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cyclewarp_configs::Resolved;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::file::SweepFile;
use super::folder::Folder;
use super::options::Options;
use super::recording::{Recording, Target};
use super::space::{Place, Space};
use crate::host::Host;
use crate::output::Table;
use crate::store::Fingerprint;

#[derive(Serialize, Deserialize)]
pub(super) struct Point {
    pub(super) place: Place,
    /// One for each repeat.
    pub(super) config_hashes: Vec<String>,
    pub(super) storage_bits: u64,
    /// For each input, the position of its recording.
    recordings: Vec<usize>,
}

/// One input on one point, under one seed.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Job {
    pub(super) point: usize,
    pub(super) input: usize,
    pub(super) repeat: usize,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Plan {
    pub(super) name: String,
    pub(super) space: Space,
    pub(super) inputs: Vec<String>,
    /// What figures call the inputs.
    pub(super) labels: Vec<String>,
    pub(super) points: Vec<Point>,
    pub(super) recordings: Vec<Recording>,
    pub(super) options: Options,
    /// A warning for each key that is set, and has no effect at any point.
    pub(super) idle_settings: Vec<String>,
    /// The sweep file, and the config files that it leads to.
    #[serde(skip)]
    own_files: BTreeSet<PathBuf>,
}

impl Plan {
    pub(super) fn new(file: &SweepFile) -> Result<Self> {
        let SweepFile { path, inputs, space, options, .. } = file;
        let places = space.places(file.random).with_context(|| path.display().to_string())?;
        let check = |place: Place| {
            let blame = || format!("{}: the point {}", path.display(), space.describe(&place));
            let gpu = space.config(&place, 0).with_context(blame)?;
            let (mut config_hashes, storage_bits) =
                (vec![gpu.hash().into()], gpu.config().storage_bits());
            for repeat in 1..file.repeats {
                config_hashes.push(space.config(&place, repeat).with_context(blame)?.hash().into());
            }
            Ok((
                Point { place, config_hashes, storage_bits, recordings: Vec::new() },
                Target { arch: gpu.config().architecture, sms: gpu.config().sm.count },
            ))
        };
        let checked: Vec<Result<_>> = places.into_par_iter().map(check).collect();

        let mut executable = Fingerprint::default();
        executable.add_executable()?;
        let mut own_files = BTreeSet::from([path.clone()]);
        let (mut points, mut recordings, mut by_gpu) =
            (Vec::new(), Vec::<Recording>::new(), BTreeMap::new());
        for checked in checked {
            let (point, target) = checked?;
            let own: &mut Vec<_> =
                by_gpu.entry((point.place[0], target.arch, target.sms)).or_default();
            if own.is_empty() {
                let gpu = &space.dimensions[0].choices[point.place[0]].settings[0];
                let gpu = Resolved::load(gpu, &[""; 0])?;
                own_files.extend(gpu.files().map(PathBuf::from));
                for input in inputs.iter().map(|input| &input.path) {
                    let is_trace = |known: &Recording| known.gpu.is_none() && known.input == *input;
                    own.push(recordings.iter().position(is_trace).unwrap_or(recordings.len()));
                    if own.last() == Some(&recordings.len()) {
                        recordings.push(Recording::new(input, target, options, &executable)?);
                    }
                }
            }
            points.push(Point { recordings: own.clone(), ..point });
        }
        let idle_settings = idle_everywhere(space, &points)?;
        Ok(Self {
            name: path.file_stem().unwrap_or_default().to_string_lossy().into(),
            space: space.clone(),
            inputs: inputs.iter().map(|input| input.name.clone()).collect(),
            labels: inputs.iter().map(|input| input.label.clone()).collect(),
            points,
            recordings,
            options: options.clone(),
            idle_settings,
            own_files,
        })
    }

    /// Every file that it reads.
    pub(super) fn files(&self) -> impl Iterator<Item = &Path> {
        let inputs = self.recordings.iter().flat_map(|recording| recording.files.paths());
        self.own_files.iter().map(PathBuf::as_path).chain(inputs)
    }

    pub(super) fn jobs(&self) -> impl Iterator<Item = Job> + use<> {
        let (inputs, repeats) = (self.inputs.len(), self.repeats());
        (0..self.points.len() * inputs * repeats).map(move |at| Job {
            point: at / repeats / inputs,
            input: at / repeats % inputs,
            repeat: at % repeats,
        })
    }

    /// Its place among the [`jobs`](Self::jobs).
    pub(super) fn position(&self, job: Job) -> usize {
        (job.point * self.inputs.len() + job.input) * self.repeats() + job.repeat
    }

    pub(super) fn repeats(&self) -> usize {
        self.points[0].config_hashes.len()
    }

    pub(super) fn repeats_of(
        &self,
        point: usize,
        input: usize,
    ) -> impl Iterator<Item = Job> + use<> {
        (0..self.repeats()).map(move |repeat| Job { point, input, repeat })
    }

    pub(super) fn config_hash(&self, job: Job) -> &str {
        &self.points[job.point].config_hashes[job.repeat]
    }

    /// The job's point, and its repeat if there are several.
    pub(super) fn describe(&self, job: Job) -> String {
        let point = self.space.describe(&self.points[job.point].place);
        if self.repeats() > 1 { format!("{point}, repeat {}", job.repeat + 1) } else { point }
    }

    /// A point's choice in each dimension.
    pub(super) fn cells(&self, point: usize) -> impl Iterator<Item = String> {
        self.space.choices(&self.points[point].place).map(|(_, choice)| choice.text())
    }

    /// The first columns of a point's rows.
    pub(super) fn point_json(&self, point: usize) -> Value {
        let choices = self.space.choices(&self.points[point].place);
        let choices = choices.map(|(name, choice)| (name, choice.label.clone()));
        [("point", Value::from(point + 1))].into_iter().chain(choices).collect()
    }

    pub(super) fn recording_of(&self, job: Job) -> usize {
        self.points[job.point].recordings[job.input]
    }

    pub(super) fn key(&self, job: Job) -> String {
        let recording = &self.recordings[self.recording_of(job)].key;
        format!("{recording}/{}{}", self.config_hash(job), self.options.suffix())
    }

    /// The jobs that can run and have no lasting result. Of those with one key, only the first.
    pub(super) fn missing(&self, folder: &Folder) -> Vec<Job> {
        let mut keys = BTreeSet::new();
        let is_missing = |&job: &Job| {
            self.recordings[self.recording_of(job)].error.is_none()
                && keys.insert(self.key(job))
                && folder.is_missing(&self.key(job))
        };
        self.jobs().filter(is_missing).collect()
    }

    /// Makes the recordings that these jobs need, and any that is damaged. One that fails gets its error.
    pub(super) fn record(&mut self, jobs: &[Job], folder: &Folder, host: &Host) {
        let needed: BTreeSet<_> =
            jobs.iter().map(|&job| &self.recordings[self.recording_of(job)].key).collect();
        let possible = self.recordings.iter().filter(|recording| recording.error.is_none());
        let by_key: BTreeMap<_, _> =
            possible.map(|recording| (&recording.key, recording)).collect();
        let failure = |(key, recording): (&String, &Recording)| {
            let error = recording.provide(needed.contains(key), folder, host).err()?;
            Some((key.clone(), format!("{error:#}")))
        };
        let errors: BTreeMap<_, _> = by_key.into_par_iter().filter_map(failure).collect();
        for recording in self.recordings.iter_mut().filter(|recording| recording.error.is_none()) {
            recording.error = errors.get(&recording.key).cloned();
        }
    }

    /// There is one for each GPU, or one for all.
    pub(super) fn baselines(&self) -> impl Iterator<Item = usize> {
        (0..self.points.len()).filter(|&point| self.baseline_of(point) == point)
    }

    pub(super) fn baseline_of(&self, point: usize) -> usize {
        let place = self.space.baseline_of(&self.points[point].place);
        self.points.binary_search_by(|own| own.place.cmp(&place)).expect("baselines are points")
    }

    /// For `--dry-run`.
    pub(super) fn listing(&self) -> String {
        let names = self.space.names();
        let mut table = Table::new(
            &[">point"].into_iter().chain(names).chain(["config", ""]).collect::<Vec<_>>(),
        );
        for (number, point) in self.points.iter().enumerate() {
            let mark = if self.baseline_of(number) == number { "baseline" } else { "" };
            table.row(
                [(number + 1).to_string()]
                    .into_iter()
                    .chain(self.cells(number))
                    .chain([point.config_hashes[0].clone(), mark.into()]),
            );
        }
        format!(
            "{table}Points: {}. Inputs: {}. Simulations: {}.\n",
            self.points.len(),
            self.inputs.len(),
            self.jobs().count()
        )
    }
}

/// A key may well be idle at some points, as the scoreboard's are under control bits.
fn idle_everywhere(space: &Space, points: &[Point]) -> Result<Vec<String>> {
    let given = |point: &Point| Ok(space.config(&point.place, 0)?.idle_settings());
    let given = points.par_iter().map(given).collect::<Result<Vec<_>>>()?;
    let by_key: BTreeMap<_, _> =
        given.iter().flatten().map(|setting| (&setting.key, setting)).collect();
    let is_idle =
        |key: &str, point: &Point| space.config(&point.place, 0).is_ok_and(|gpu| gpu.is_idle(key));
    let idle = by_key
        .into_values()
        .filter(|setting| points.par_iter().all(|point| is_idle(&setting.key, point)));
    Ok(idle.map(ToString::to_string).collect())
}
