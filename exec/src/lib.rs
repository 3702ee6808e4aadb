//! Executes SASS on the CPU.
