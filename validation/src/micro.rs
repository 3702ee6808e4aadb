//! Runs the built-in microbenchmarks.

use cyclewarp_micro::{NoResult, Point, points};
use rayon::prelude::*;
use wildmatch::WildMatch;

use crate::{Curve, Options, Outcome, Status, Validation, ValidationError};

/// Some of the built-in microbenchmarks.
#[derive(Clone, Debug)]
pub struct Microbenchmarks(Vec<&'static Point>);

impl Microbenchmarks {
    /// Those that any of these name, or all if there are none. A name is an id, the part of one up to
    /// a slash, or a pattern with `*`.
    pub fn only(names: &[impl AsRef<str>]) -> Result<Self, ValidationError> {
        let names = || names.iter().map(|name| name.as_ref().trim());
        let is_named = |point: &Point, name: &str| {
            point.id.strip_prefix(name).is_some_and(|rest| rest.starts_with('/'))
                || WildMatch::new(name).matches(&point.id)
        };
        if let Some(name) = names().find(|name| !points().iter().any(|point| is_named(point, name)))
        {
            let example = &points()[0].id;
            return Err(ValidationError(format!(
                "there is no microbenchmark `{name}`; their ids are like `{example}`, and launches need `--corpus`"
            )));
        }
        let is_chosen =
            |point: &&Point| names().next().is_none() || names().any(|name| is_named(point, name));
        Ok(Self(points().iter().filter(is_chosen).collect()))
    }

    /// Their ids, in order.
    pub fn ids(&self) -> impl ExactSizeIterator<Item = &str> {
        self.0.iter().map(|point| point.id.as_str())
    }

    /// Simulates them on the threads of the current rayon pool. `finished` is called as each one ends.
    pub fn validate(&self, options: &Options, finished: &(dyn Fn(&Outcome) + Sync)) -> Validation {
        let cases = self
            .0
            .par_iter()
            .with_max_len(1)
            .map(|point| outcome(point, options))
            .inspect(|own| finished(own));
        Validation { cases: cases.collect(), timed: true }
    }
}

fn outcome(point: &Point, options: &Options) -> Outcome {
    let started = std::time::Instant::now();
    let result = if options.is_stopped() {
        Err(NoResult::Interrupted)
    } else {
        point.simulate(&options.overrides, options.stop.clone())
    };
    let (status, reason) = match &result {
        Ok(_) => (Status::Ok, None),
        Err(NoResult::Unreproducible(why)) => (Status::Unsupported, Some((*why).into())),
        Err(NoResult::Failed(why)) => (Status::Failed, Some(why.clone())),
        Err(_) => (Status::Skipped, Some("interrupted".into())),
    };
    Outcome {
        generation: Some(point.generation.into()),
        gpu: point.preset.map(Into::into),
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
