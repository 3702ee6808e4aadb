//! Yields the selected launches of a workload, each ready to simulate.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::{mem, slice, vec};

use cyclewarp_isa::Kernel;
use cyclewarp_traces::{Command, LoadOptions, infer_control_bits};

use crate::session::Session;
use crate::workload::Kind;
use crate::{InputError, Workload};

/// How to go through a workload.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RunOptions {
    /// How launches are read. `always_infer` and `stop` hold for executed launches too.
    pub load: LoadOptions,
    /// Whether [`Launches::finish`] saves and checks buffers, as it does by default. That takes
    /// every launch in full, so turn it off when sampling.
    pub results: bool,
    /// Whether those results are only what `expect` asks for, so that no file is written.
    pub only_expected: bool,
    /// Whether stream 0 of a launch file waits for all others and they for it, as it does by default.
    pub default_stream_blocks: bool,
    /// The SMs of the simulated GPU. They decide which blocks the executor runs together.
    pub sms: Option<u32>,
    /// Whether each launch comes with its [`Ready::twin`].
    pub twins: bool,
}

impl Default for RunOptions {
    fn default() -> Self {
        Self {
            load: LoadOptions::default(),
            results: true,
            only_expected: false,
            default_stream_blocks: true,
            sms: None,
            twins: false,
        }
    }
}

/// A launch that is ready to simulate. It is independent of all others, so the next can be made
/// on another thread meanwhile.
#[non_exhaustive]
pub struct Ready {
    /// Its place among all launches of the input, from 1.
    pub number: usize,
    /// The file to name in messages about it.
    pub path: PathBuf,
    /// The address and size of each copy from the host since the last launch that was yielded.
    pub copies: Vec<(u64, u64)>,
    /// The kernel.
    pub kernel: Kernel,
    /// The same once more, to be surveyed for sampling.
    pub twin: Option<Kernel>,
    /// What was odd about it, or about the launches before it.
    pub warnings: Vec<String>,
    /// What was odd about its steps. This is known only once they have been read.
    pub warning_of_steps: Arc<OnceLock<String>>,
}

/// What the end of a workload brought.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finished {
    /// A line for each buffer that was saved, or was checked and found right.
    pub notes: Vec<String>,
    /// What was odd, and has not been reported with a launch.
    pub warnings: Vec<String>,
}

/// An iterator over launches. Each is read, or prepared, by the call that yields it.
pub struct Launches<'a> {
    workload: &'a Workload,
    /// Positions from 0, rising.
    selected: vec::IntoIter<usize>,
    options: RunOptions,
    state: State<'a>,
}

enum State<'a> {
    Recorded { commands: slice::Iter<'a, Command>, launches_passed: usize },
    Executed(Box<Session<'a>>),
}

impl<'a> Launches<'a> {
    pub(crate) fn new(
        workload: &'a Workload,
        selected: Vec<usize>,
        options: RunOptions,
    ) -> Result<Self, InputError> {
        let state = match &workload.kind {
            Kind::Recorded(trace) => {
                State::Recorded { commands: trace.commands.iter(), launches_passed: 0 }
            }
            Kind::Executed(file, _) => {
                let results = options.results && has_results(workload, &options);
                State::Executed(Session::new(file, &selected, results, &options)?.into())
            }
        };
        Ok(Self { workload, selected: selected.into_iter(), options, state })
    }

    /// Completes every launch of a launch file, selected or not, and then saves and checks its
    /// buffers. An example is checked against its reference. A wrong result is an error.
    pub fn finish(self) -> Result<Finished, InputError> {
        let (State::Executed(mut session), Kind::Executed(file, parts)) =
            (self.state, &self.workload.kind)
        else {
            return Ok(Finished::default());
        };
        let mut notes = Vec::new();
        let has_results = has_results(self.workload, &self.options);
        if self.options.results && has_results {
            let results = session.results()?;
            // All is saved before a difference is an error.
            if !self.options.only_expected {
                notes = results.save()?;
            }
            notes.extend(results.check().map_err(InputError::of_wrong_result)?);
            let checked = parts.iter().map(|part| part.check(file, &results));
            let checked = checked.collect::<Result<Vec<_>, _>>();
            notes.extend(checked.map_err(InputError::of_wrong_result)?);
        } else if parts.is_empty() && has_results {
            let path = file.path.display();
            session.warnings.push(format!(
                "{path}: this run computes no results, so it ignores `save` and `expect`"
            ));
        }
        Ok(Finished { notes, warnings: session.warnings })
    }

    /// The number of the launch that is next.
    pub fn next_number(&self) -> Option<usize> {
        self.selected.as_slice().first().map(|index| index + 1)
    }

    /// Leaves the next launch of a trace unread, and gives what would have been its [`Ready::copies`].
    pub fn pass_over(&mut self) -> Vec<(u64, u64)> {
        let (mut copies, Some(index)) = (Vec::new(), self.selected.next()) else {
            return Vec::new();
        };
        if let State::Recorded { commands, launches_passed } = &mut self.state {
            while *launches_passed <= index {
                match commands.next() {
                    Some(&Command::HostCopy { address, bytes }) => copies.push((address, bytes)),
                    _ => *launches_passed += 1,
                }
            }
        }
        copies
    }

    fn prepare(&mut self, index: usize) -> Result<Ready, InputError> {
        let (workload, options) = (self.workload, &self.options);
        let warning_of_steps = Arc::default();
        let ready = |launch, copies, kernel, warnings| Ready {
            number: index + 1,
            path: workload.path_of(launch).into(),
            copies,
            kernel,
            twin: None,
            warnings,
            warning_of_steps: Arc::clone(&warning_of_steps),
        };
        match &mut self.state {
            State::Executed(session) => {
                let mut make = || {
                    let mut kernel = session.kernel(index, &warning_of_steps)?;
                    if options.load.always_infer {
                        infer_control_bits(&mut kernel);
                    }
                    Ok::<_, InputError>(kernel)
                };
                let (kernel, twin) = (make()?, options.twins.then(make).transpose()?);
                let (copies, warnings) =
                    (mem::take(&mut session.copies), mem::take(&mut session.warnings));
                Ok(Ready { twin, ..ready(None, copies, kernel, warnings) })
            }
            State::Recorded { commands, launches_passed } => {
                let mut copies = Vec::new();
                for command in commands {
                    match command {
                        &Command::HostCopy { address, bytes } => copies.push((address, bytes)),
                        Command::Launch(launch) => {
                            *launches_passed += 1;
                            if *launches_passed > index {
                                let loaded = launch.load(&options.load)?;
                                let twin = options.twins.then(|| launch.load(&options.load));
                                return Ok(Ready {
                                    twin: twin.transpose()?.map(|twin| twin.kernel),
                                    ..ready(Some(launch), copies, loaded.kernel, loaded.warnings)
                                });
                            }
                        }
                        other => {
                            return Err(InputError::in_file(
                                workload.path_of(None),
                                format!("{other:?} is not supported"),
                            ));
                        }
                    }
                }
                unreachable!("`Workload::start` checked the numbers")
            }
        }
    }
}

impl Iterator for Launches<'_> {
    type Item = Result<Ready, InputError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.selected.next().map(|index| self.prepare(index))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.selected.size_hint()
    }
}

impl ExactSizeIterator for Launches<'_> {}

// The command line prepares the next launch on another thread, and a sweep shares a workload.
const _: fn(&Workload, Launches<'_>) = |workload, launches| {
    let _: (&dyn Sync, &dyn Send) = (workload, &launches);
};

fn has_results(workload: &Workload, options: &RunOptions) -> bool {
    let Kind::Executed(file, parts) = &workload.kind else { return false };
    let has_more = !parts.is_empty() || !workload.outputs().is_empty();
    file.buffers.iter().any(|buffer| buffer.expect.is_some()) || has_more && !options.only_expected
}
