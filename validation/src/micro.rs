//! Runs microbenchmarks against the built-in figures, or against those of the measuring kit.

use std::path::Path;

use cyclewarp_configs::Resolved;
use cyclewarp_micro::{NoResult, Point, points};
use rayon::prelude::*;
use wildmatch::WildMatch;

use crate::{Curve, Options, Outcome, Status, Validation, ValidationError};

const LONGEST_FILE_MIB: u64 = 16;

/// Figures to compare with.
#[derive(Clone, Debug)]
pub struct Microbenchmarks {
    pub(crate) points: Vec<Point>,
    /// Otherwise each runs on the preset of its card.
    gpu: Option<String>,
}

impl Microbenchmarks {
    /// The built-in ones that any of these name, or all if there are none. A name is an id, the part of one up to
    /// a slash, or a pattern with `*`.
    pub fn only(names: &[impl AsRef<str>]) -> Result<Self, ValidationError> {
        Self::among(points(), names)
    }

    /// The same of a file that the measuring kit wrote, to be simulated on this preset or config.
    pub fn measured(
        file: &Path,
        gpu: &str,
        names: &[impl AsRef<str>],
    ) -> Result<Self, ValidationError> {
        let config =
            Resolved::load(gpu, &[""; 0]).map_err(|error| ValidationError(error.to_string()))?;
        let text = cyclewarp_files::text::read_lossy(file, LONGEST_FILE_MIB)
            .map_err(|why| ValidationError::new(file.display(), why))?;
        let mut points = cyclewarp_micro::kit::read(&text).map_err(|(line, why)| {
            ValidationError::new(format!("{}:{line}", file.display()), why)
        })?;
        points
            .iter_mut()
            .for_each(|point| point.generation = config.config().architecture.generation());
        Ok(Self { gpu: Some(gpu.into()), ..Self::among(&points, names)? })
    }

    fn among(points: &[Point], names: &[impl AsRef<str>]) -> Result<Self, ValidationError> {
        let names = || names.iter().map(|name| name.as_ref().trim());
        let is_named = |point: &Point, name: &str| {
            point.id.strip_prefix(name).is_some_and(|rest| rest.starts_with('/'))
                || WildMatch::new(name).matches(&point.id)
        };
        if let Some(name) = names().find(|name| !points.iter().any(|point| is_named(point, name))) {
            let example = &points[0].id;
            return Err(ValidationError(format!(
                "there is no microbenchmark `{name}`; their ids are like `{example}`, and launches need `--corpus`"
            )));
        }
        let is_chosen =
            |point: &&Point| names().next().is_none() || names().any(|name| is_named(point, name));
        Ok(Self { points: points.iter().filter(is_chosen).cloned().collect(), gpu: None })
    }

    /// Their ids, in order.
    pub fn ids(&self) -> impl ExactSizeIterator<Item = &str> {
        self.points.iter().map(|point| point.id.as_str())
    }

    /// Simulates them on the threads of the current rayon pool. `finished` is called as each one ends.
    pub fn validate(&self, options: &Options, finished: &(dyn Fn(&Outcome) + Sync)) -> Validation {
        let cases = self
            .points
            .par_iter()
            .with_max_len(1)
            .map(|point| outcome(point, self.gpu.as_deref(), options))
            .inspect(|own| finished(own));
        Validation { cases: cases.collect(), timed: true }
    }
}

fn outcome(point: &Point, gpu: Option<&str>, options: &Options) -> Outcome {
    let started = std::time::Instant::now();
    let result = match gpu {
        _ if options.is_stopped() => Err(NoResult::Interrupted),
        Some(gpu) => point.simulate_on(gpu, &options.overrides, options.stop.clone()),
        None => point.simulate(&options.overrides, options.stop.clone()),
    };
    let (status, reason) = match &result {
        Ok(_) => (Status::Ok, None),
        Err(NoResult::Unreproducible(why)) => (Status::Unsupported, Some((*why).into())),
        Err(NoResult::Failed(why)) => (Status::Failed, Some(why.clone())),
        Err(_) => (Status::Skipped, Some("interrupted".into())),
    };
    Outcome {
        generation: Some(point.generation.into()),
        gpu: gpu.or(point.preset).map(Into::into),
        curve: Some(Curve {
            name: point.curve.clone(),
            axis: point.axis,
            basis: point.basis.name(),
        }),
        simulated: result.ok(),
        status,
        host_seconds: started.elapsed().as_secs_f64(),
        reason,
        ..Outcome::new(&point.id, Some(point.measured), &point.unit)
    }
}
