//! Launch files and examples.
