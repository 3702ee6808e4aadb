//! Decodes or executes each input once, into a `.cwt` file that its points read.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use cyclewarp_isa::Arch;
use cyclewarp_launch::{Example, Workload};
use cyclewarp_traces::Format;
use serde::{Deserialize, Serialize};

use super::folder::{Folder, Notes};
use super::options::Options;
use crate::host::Host;
use crate::input::Input;
use crate::recorder::Recorder;
use crate::request::Request;
use crate::selection::select;
use crate::store::{Fingerprint, InputFiles};
use crate::warning::{Warning, WarningKind};

/// An input, as it is decoded or executed once for all points that run the same code.
#[derive(Serialize, Deserialize)]
pub(super) struct Recording {
    pub(super) input: PathBuf,
    /// None for a trace.
    pub(super) gpu: Option<Target>,
    options: Options,
    /// The hash of those, of all that the input reads, and of this executable.
    pub(super) key: String,
    /// Why it could not be made.
    pub(super) error: Option<String>,
    #[serde(skip)]
    pub(super) files: InputFiles,
    #[serde(skip)]
    executable: Fingerprint,
}

/// The GPU that an input is executed for.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Target {
    pub(super) arch: Arch,
    pub(super) sms: u32,
}

impl Recording {
    pub(super) fn new(
        input: &Path,
        target: Target,
        options: &Options,
        executable: &Fingerprint,
    ) -> Result<Self> {
        let mut recording = Self {
            input: input.into(),
            gpu: Some(target),
            key: String::new(),
            error: lack_of_code(input, target.arch),
            files: InputFiles::default(),
            options: options.clone(),
            executable: executable.clone(),
        };
        if recording.error.is_some() {
            return Ok(recording);
        }
        let workload = Workload::open(input, Some(target.arch))?;
        select(&workload, options.request(input)?.kernel.as_ref(), input)?;
        recording.gpu = workload.arch().map(|_| target);
        recording.options.sass = options.sass.clone().filter(|_| workload.arch().is_none());
        recording.files =
            InputFiles::now(workload.files().into_iter().chain(recording.options.sass.as_deref()));
        recording.key = recording.key_of(&workload)?;
        Ok(recording)
    }

    /// With the files as they are now.
    fn key_of(&self, workload: &Workload) -> Result<String> {
        let mut key = self.executable.clone();
        key.add(format!("{:?} {:?}", self.gpu, self.options));
        key.add_workload(&self.input, workload);
        InputFiles::now(workload.files().into_iter().chain(self.options.sass.as_deref()))
            .add_to(&mut key)?;
        Ok(key.finish())
    }

    /// The input itself, for a point at which timing steers it.
    pub(super) fn original(&self) -> Result<Workload> {
        let workload = Workload::open(&self.input, self.gpu.map(|gpu| gpu.arch))?;
        ensure!(self.key_of(&workload)? == self.key, self.has_changed());
        Ok(workload)
    }

    fn has_changed(&self) -> String {
        format!("{} has changed since the sweep began; run the sweep again", self.input.display())
    }

    /// Makes it if it is damaged, or if it is needed and is not there.
    pub(super) fn provide(&self, is_needed: bool, folder: &Folder, host: &Host) -> Result<()> {
        let path = folder.recording(&self.key);
        if !path.exists() {
            return if is_needed { self.write(folder, host) } else { Ok(()) };
        }
        if folder.has_recording(&self.key) {
            return Ok(());
        }
        tracing::warn!("{} is damaged, and is made again", path.display());
        self.write(folder, host)
    }

    fn write(&self, folder: &Folder, host: &Host) -> Result<()> {
        tracing::info!("recording {}", self.input.display());
        let files = InputFiles::now(self.files.paths());
        let workload = Workload::open(&self.input, self.gpu.map(|gpu| gpu.arch))?;
        let sass = self.options.sass.clone();
        let request = Request { sass, ..self.options.request(&self.input)? };
        let input = Input::of(workload, None, &request, &host.unwatched())?;
        let (workload, mut options) = (input.workload(), input.run_options());
        (options.sms, options.twins) = (self.gpu.map(|gpu| gpu.sms), false);
        // The launches before the selected ones warm the caches.
        let last = *input.numbers().last().expect("a launch is selected");
        let mut launches = workload.start(&Vec::from_iter(1..=last), options)?;
        let mut warnings = input.warnings().to_vec();
        let recorder = Recorder::create(&folder.recording(&self.key), Format::Cwt)?;
        let recorder = recorder.add_all(&input, &mut launches, &mut |warning| {
            host.watcher.warning(&warning);
            warnings.push(warning);
        })?;
        let finished = launches.finish()?.warnings;
        warnings.extend(finished.iter().map(|text| Warning::new(WarningKind::Input, text)));
        let likenesses = input.likenesses();
        // The key tells of an edit before the recording. The files' stamps tell of one during it,
        // even if that was taken back.
        ensure!(
            self.key_of(workload)? == self.key && files.changed().is_none(),
            self.has_changed()
        );
        let follows_time = recorder.warnings().next().is_some();
        recorder.finish()?;
        folder.seal_recording(&self.key, Notes { warnings, likenesses, follows_time })
    }
}

/// A workload of the suite that an old GPU cannot run is a gap, since it comes with its group.
fn lack_of_code(input: &Path, gpu: Arch) -> Option<String> {
    let (workload, _) = Example::named(input.to_str()?).ok()?;
    let is_lacking = workload.group().is_some() && !workload.runs_on(gpu);
    is_lacking.then(|| format!("it needs instructions that {gpu} does not have"))
}
