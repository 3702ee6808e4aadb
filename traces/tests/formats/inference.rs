//! Inferred control bits.
