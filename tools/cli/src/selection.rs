//! `--kernel`: which launches of an input to use.

use std::ops::RangeInclusive;
use std::str::FromStr;

use anyhow::{Result, bail, ensure};
use cyclewarp_traces::{Command, Input, LaunchInput};
use wildmatch::WildMatch;

use crate::args::InputArgs;
use crate::report::demangled;

#[derive(Clone, Debug)]
pub(crate) enum Selection {
    Numbers(Vec<RangeInclusive<usize>>),
    Name(WildMatch),
}

impl FromStr for Selection {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.contains(|c: char| !c.is_ascii_digit() && !",- ".contains(c)) {
            // A plain word matches anywhere in the name.
            let pattern = if text.contains(['*', '?']) { text.into() } else { format!("*{text}*") };
            return Ok(Self::Name(WildMatch::new(&pattern)));
        }
        let range = |part: &str| {
            let (first, last) = part.split_once('-').unwrap_or((part, part));
            let last =
                if last.trim().is_empty() { usize::MAX } else { last.trim().parse().ok()? };
            Some(first.trim().parse().ok()?..=last)
                .filter(|range| *range.start() > 0 && !range.is_empty())
        };
        let ranges = text.split(',').map(range).collect::<Option<_>>();
        ranges
            .map(Self::Numbers)
            .ok_or_else(|| "launches count from 1; write 3, 2-5, 10- or 1,4,7-9".into())
    }
}

/// A launch to be used, with the host copies since the one before.
pub(crate) struct Selected<'a> {
    /// Its place among all launches of the input, from 1.
    pub(crate) number: usize,
    pub(crate) launch: &'a LaunchInput,
    pub(crate) copies: Vec<(u64, u64)>,
}

pub(crate) fn select<'a>(input: &'a Input, args: &InputArgs) -> Result<Vec<Selected<'a>>> {
    input.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    let (mut selected, mut copies, mut number) = (Vec::new(), Vec::new(), 0);
    for command in &input.commands {
        match command {
            &Command::HostCopy { address, bytes } => copies.push((address, bytes)),
            Command::Launch(launch) => {
                number += 1;
                if args
                    .kernel
                    .as_ref()
                    .map_or(Ok(true), |selection| selection.has(number, launch))?
                {
                    selected.push(Selected { number, launch, copies: std::mem::take(&mut copies) });
                }
            }
            other => bail!("{}: {other:?} is not supported", args.input.display()),
        }
    }
    let beyond = matches!(&args.kernel, Some(Selection::Numbers(ranges)) if ranges.iter().any(|range| *range.start() > number));
    ensure!(
        !selected.is_empty() && !beyond,
        "{}: --kernel names a launch that is not among its {number}; `cyclewarp inspect` lists them",
        args.input.display()
    );
    Ok(selected)
}

impl Selection {
    fn has(&self, number: usize, launch: &LaunchInput) -> Result<bool> {
        Ok(match self {
            Self::Numbers(ranges) => ranges.iter().any(|range| range.contains(&number)),
            Self::Name(pattern) => {
                let name = launch.name()?;
                pattern.matches(&name) || pattern.matches(&demangled(&name))
            }
        })
    }
}
