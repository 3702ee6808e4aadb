"""The commands, as functions."""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from . import _native
from .errors import Error, SimulationWarning
from .results import Comparison, Result, read_table

if TYPE_CHECKING:
    import pandas

File = str | os.PathLike[str]
#: Config keys and their values. A key is dotted, or holds further settings.
Settings = Mapping[str, object]
#: It is called ten times a second with the share that is done. If it raises, the work stops.
Progress = Callable[[float], object]


def run(
    input: File,
    *,
    gpu: File | None = None,
    set: Settings | None = None,
    kernel: str | int | None = None,
    sass: File | None = None,
    start: Literal["warm", "cold"] | None = None,
    dependences: Literal["control-bits", "inferred", "scoreboard"] | None = None,
    sample: bool = False,
    overlap: bool | None = None,
    max_cycles: int | None = None,
    explain: bool = False,
    what_if: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Result:
    """Simulates an input. The keywords are the options of `cyclewarp run`."""
    options = {
        "gpu": gpu,
        "set": _overrides(set),
        "kernel": None if kernel is None else str(kernel),
        "sass": sass,
        "start": start,
        "dependences": dependences,
        "sample": sample,
        "overlap": overlap,
        "max_cycles": max_cycles,
        "explain": explain,
        "what_if": what_if,
    }
    text = json.dumps(options, default=_plain)
    result = Result.of(_native.run(input, text, (threads, progress)))
    _warn(result.warnings)
    return result


def compare(results: Mapping[str, Result]) -> Comparison:
    """Sets named results side by side. The first is the baseline."""
    columns = [(label, result._run) for label, result in results.items()]
    if len(columns) < 2:
        raise Error("a comparison needs two results")
    return Comparison(*_native.compare(columns[0], columns[1:]))


def sweep(
    file: File,
    *,
    out: File,
    summary: bool = False,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> pandas.DataFrame:
    """Runs a sweep file, and gives `results.csv` of the folder `out`, or else `summary.csv`.

    A simulation that fails gives a warning, and a row with its `status` and `error`.
    """
    of_runs, failures = _native.sweep(file, out, (jobs, progress))
    _warn(of_runs + failures)
    table = Path(out, "summary.csv" if summary else "results.csv")
    return read_table(table, ("variant", "input", "kernel"))


def config(gpu: File, *, set: Settings | None = None) -> dict[str, Any]:
    """Every key of a preset or a config file, in nested dictionaries."""
    return dict(json.loads(_native.config(os.fspath(gpu), _overrides(set))))


def gpus() -> list[str]:
    """The names of the presets."""
    return _native.gpus()


def _overrides(settings: Settings | None, prefix: str = "") -> list[str]:
    overrides = []
    for key, value in (settings or {}).items():
        if isinstance(value, Mapping):
            overrides += _overrides(value, f"{prefix}{key}.")
        else:
            text = json.dumps(value, default=_plain, ensure_ascii=False)
            overrides.append(
                f"{prefix}{key}={value if isinstance(value, str) else text}"
            )
    return overrides


def _plain(value: Any) -> object:
    """A path, or one of NumPy's numbers or arrays, as JSON can hold it."""
    return value.tolist() if hasattr(value, "tolist") else os.fspath(value)


def _warn(texts: Iterable[str]) -> None:
    for text in texts:
        warnings.warn(text, SimulationWarning, stacklevel=3)
