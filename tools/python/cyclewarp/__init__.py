"""A cycle-level simulator of modern NVIDIA GPUs. docs/python.md is the manual."""

import sys

from . import _native
from .arrays import launch
from .commands import compare, config, gpus, run, sweep
from .errors import (
    ConfigError,
    Error,
    InputError,
    LaunchError,
    SimulationWarning,
    WrongResultError,
)
from .results import Comparison, Kernel, Result, Stats

__all__ = [
    "Comparison",
    "ConfigError",
    "Error",
    "InputError",
    "Kernel",
    "LaunchError",
    "Result",
    "SimulationWarning",
    "Stats",
    "WrongResultError",
    "compare",
    "config",
    "gpus",
    "launch",
    "run",
    "sweep",
]

_native.locate(_native.__file__, sys.executable)
