//! The driver's errors as the exceptions of `cyclewarp/errors.py`.

use cyclewarp::driver::{Error, ErrorKind};
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;

pub(crate) fn raised(py: Python<'_>, error: &Error) -> PyErr {
    let class = match error.kind() {
        ErrorKind::Interrupted => return PyKeyboardInterrupt::new_err(()),
        ErrorKind::Config => "ConfigError",
        ErrorKind::Input => "InputError",
        ErrorKind::WrongResult => "WrongResultError",
        ErrorKind::Launch => "LaunchError",
        _ => "Error",
    };
    let exception = py
        .import("cyclewarp.errors")
        .and_then(|errors| errors.call_method1(class, (error.to_string(),)));
    exception.map_or_else(|other| other, PyErr::from_value)
}
