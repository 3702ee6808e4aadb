//! Launch files and the examples, without NVIDIA's tools.

mod examples;
mod launch_files;
mod listings;
mod long_files;
mod mistakes;
mod suite;
mod support;
