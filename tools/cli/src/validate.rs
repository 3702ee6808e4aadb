//! `validate`: runs the microbenchmarks, or replays measured launches, and compares.

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use anyhow::{Result, ensure};
use cyclewarp_validation::{Manifest, Microbenchmarks, Options, Outcome, Status, Validation};
use serde_json::Value;

use crate::Interrupted;
use crate::args::ValidateArgs;
use crate::input::stop_on_signals;
use crate::output::Report;
use crate::progress::Progress;

pub(crate) fn validate(args: &ValidateArgs, quiet: bool) -> Result<()> {
    let launches = args.corpus.as_ref().map(|corpus| {
        let manifest =
            args.cases.as_deref().map_or_else(|| Ok(Manifest::built_in()), Manifest::open)?;
        anyhow::Ok((manifest.only(&args.only)?, corpus))
    });
    let launches = launches.transpose()?;
    if let Some(((manifest, corpus), folder)) = launches.as_ref().zip(args.export.as_ref()) {
        return export(manifest, corpus, folder);
    }
    args.outputs.check(args.cases.iter().map(PathBuf::as_path))?;

    let stop = stop_on_signals()?;
    let mut options = Options::default();
    (options.counts_only, options.sample) = (args.counts, args.sample);
    options.instruction_limit = args.limit.unwrap_or(options.instruction_limit);
    options.overrides.clone_from(&args.set);
    options.stop = Some(Arc::clone(&stop));
    let reporting = |cases| {
        let progress = Mutex::new(Progress::new(cases, quiet));
        move |outcome: &Outcome| {
            progress.lock().expect("no holder panics").one_more(|| outcome.id.clone())
        }
    };
    let validation = args.threads.pool()?.install(|| match &launches {
        Some((manifest, corpus)) => cyclewarp_validation::validate(
            manifest,
            corpus,
            &options,
            &reporting(manifest.ids().len()),
        ),
        None => Microbenchmarks::only(&args.only)
            .map(|points| points.validate(&options, &reporting(points.ids().len()))),
    })?;
    args.outputs.write(&validation)?;
    ensure!(!stop.load(Ordering::Relaxed), Interrupted);
    ensure!(validation.passed(), "not every case passed; each has its status and reason");
    Ok(())
}

fn export(manifest: &Manifest, corpus: &Path, folder: &Path) -> Result<()> {
    let (mut written, mut passed) = (0, true);
    for case in cyclewarp_validation::export(manifest, corpus, folder)? {
        match case.files {
            Ok(_) => written += 1,
            Err((status, why)) => {
                tracing::warn!("{}: {}: {why}", case.id, status.name());
                passed &= status == Status::Unsupported;
            }
        }
    }
    tracing::info!("wrote {written} of {} cases to {}", manifest.ids().len(), folder.display());
    ensure!(passed && written > 0, "not every case could be written");
    Ok(())
}

impl Report for Validation {
    fn text(&self) -> String {
        self.to_string()
    }

    fn json(&self) -> Value {
        self.to_json()
    }

    fn rows(&self) -> Vec<Value> {
        let Value::Array(mut cases) = self.to_json()["cases"].take() else { return Vec::new() };
        cases
            .iter_mut()
            .filter_map(Value::as_object_mut)
            .for_each(|case| drop(case.shift_remove("per_pc")));
        cases
    }
}
