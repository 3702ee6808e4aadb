//! The options that choose an input, a GPU and threads.

use std::num::NonZeroU16;
use std::path::PathBuf;

use clap::Args;
use cyclewarp_driver::{Request, Selection};

use crate::host::thread_pool;

#[derive(Args)]
pub(crate) struct InputArgs {
    /// A trace (folder, kernel list, kernel file or .cwt), a launch file (.toml), a .sass script, example:NAME or suite:NAME
    pub(crate) input: PathBuf,
    /// A preset (see `cyclewarp gpus`) or a config file [default: a preset of the input's architecture]
    #[arg(long, value_name = "NAME|FILE")]
    pub(crate) gpu: Option<String>,
    /// Only these launches: numbers and ranges from 1 (2,5-7,10-), or a name pattern (*gemm*)
    #[arg(long, value_name = "SPEC")]
    pub(crate) kernel: Option<Selection>,
    /// Give a text trace the true control bits of this listing, cubin, fatbin or executable
    #[arg(long, value_name = "FILE")]
    pub(crate) sass: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) threads: Threads,
}

#[derive(Args, Clone, Default)]
pub(crate) struct Threads {
    /// Host threads in all; never changes a result [default: all cores]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroU16>,
}

impl Threads {
    pub(crate) fn pool(&self) -> anyhow::Result<rayon::ThreadPool> {
        thread_pool(self.threads)
    }
}

impl InputArgs {
    pub(crate) fn request(&self) -> Request {
        let mut request = Request::new(&self.input);
        (request.gpu, request.kernel, request.sass) =
            (self.gpu.clone(), self.kernel.clone(), self.sass.clone());
        request
    }
}
