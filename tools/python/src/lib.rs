//! `cyclewarp._native`: the driver, for the package in `cyclewarp/`. Results cross over as the JSON
//! and CSV that the command line writes, so the two cannot differ. `_native.pyi` has the signatures.
#![cfg(feature = "module")]

mod errors;
mod options;
mod work;

#[pyo3::pymodule]
mod _native {
    use std::ffi::OsString;
    use std::io;
    use std::path::PathBuf;

    use cyclewarp::driver::output::write_json;
    use cyclewarp::driver::{self, Column, Comparison, Error, Explain, Input, RunResult, Sweep};
    use cyclewarp_configs::{Resolved, preset_names};
    use pyo3::prelude::*;

    use crate::errors::raised;
    use crate::options::Options;
    use crate::work::Work;

    fn written(write: impl FnOnce(&mut dyn io::Write) -> io::Result<()>) -> io::Result<String> {
        let mut bytes = Vec::new();
        write(&mut bytes)?;
        String::from_utf8(bytes).map_err(io::Error::other)
    }

    /// A finished run.
    #[pyclass(frozen)]
    struct Run(RunResult);

    #[pymethods]
    impl Run {
        fn json(&self) -> io::Result<String> {
            written(|out| self.0.write_json(out))
        }

        fn csv(&self) -> io::Result<String> {
            written(|out| self.0.write_csv(out))
        }

        fn text(&self) -> io::Result<String> {
            self.0.text()
        }
    }

    #[pyfunction]
    fn run(py: Python<'_>, input: PathBuf, options: &str, work: Work) -> PyResult<Run> {
        let options = Options::parse(options).map_err(|error| raised(py, &error))?;
        work.perform(py, |host| {
            let input = Input::open(&options.request(input)?, host)?;
            let mut explain = Explain::default();
            explain.verdicts = options.explain;
            driver::Run::new(&input)
                .explaining(explain)
                .lifting_limits(options.what_if)
                .complete()
                .map(Run)
        })
    }

    /// The JSON, the text and the page.
    #[pyfunction]
    fn compare(
        py: Python<'_>,
        baseline: (String, Py<Run>),
        others: Vec<(String, Py<Run>)>,
    ) -> PyResult<(String, String, String)> {
        let column = |(label, run): &(String, Py<Run>)| {
            Column::of(label, &run.get().0).map_err(|error| raised(py, &error))
        };
        let others: Vec<_> = others.iter().map(column).collect::<PyResult<_>>()?;
        let comparison = Comparison::new(column(&baseline)?, others);
        Ok((
            written(|out| write_json(out, comparison.json()))?,
            comparison.text(),
            comparison.page(),
        ))
    }

    /// Its warnings and its failures.
    #[pyfunction]
    fn sweep(
        py: Python<'_>,
        file: PathBuf,
        out: PathBuf,
        work: Work,
    ) -> PyResult<(Vec<String>, Vec<String>)> {
        let conclusion = work.perform(py, |host| Sweep::open(&file)?.run(&out, None, host))?;
        Ok(conclusion
            .map(|conclusion| (conclusion.warnings, conclusion.failures))
            .unwrap_or_default())
    }

    #[pyfunction]
    fn config(py: Python<'_>, gpu: &str, settings: Vec<String>) -> PyResult<String> {
        let config =
            Resolved::load(gpu, &settings).map_err(|error| raised(py, &Error::from(error)))?;
        Ok(config.to_json().to_string())
    }

    #[pyfunction]
    fn gpus() -> Vec<&'static str> {
        preset_names().collect()
    }

    /// Says where this module and its interpreter are.
    #[pyfunction]
    fn locate(module: PathBuf, interpreter: PathBuf) {
        driver::PythonModule { module, interpreter }.declare();
    }

    /// The command line.
    #[pyfunction]
    fn main(py: Python<'_>, words: Vec<OsString>) -> u8 {
        py.detach(|| cyclewarp::main_with(&words))
    }
}
