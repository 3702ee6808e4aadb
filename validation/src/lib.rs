//! Compares the simulator with measured hardware.
