"""A kernel over NumPy arrays."""

from __future__ import annotations

import itertools
import json
import operator
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, SupportsIndex

from .commands import File, Progress, Settings, run
from .errors import InputError
from .results import Result

if TYPE_CHECKING:
    from numpy.typing import NDArray

Shape = int | Sequence[int]


def launch(
    code: File,
    kernel: str | None = None,
    *,
    grid: Shape,
    block: Shape,
    args: Sequence[object],
    shared: int = 0,
    gpu: File | None = None,
    set: Settings | None = None,
    explain: bool = False,
    what_if: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Result:
    """Simulates one launch, and leaves in each array what the kernel has written to it.

    `code` is as in a launch file. An argument is an array, a number, or None for a null pointer.
    """
    import numpy

    arrays = {id(arg): arg for arg in args if isinstance(arg, numpy.ndarray)}
    for first, second in itertools.combinations(arrays.values(), 2):
        if numpy.shares_memory(first, second):
            raise InputError("two arrays overlap; pass one array twice, or a copy")
    names = {key: f"array{number}" for number, key in enumerate(arrays, 1)}
    lines = ["version = 1", f"code = {_quoted(os.path.abspath(code))}", "[buffers]"]
    lines += [
        f'{name} = {{ file = "{name}.npy", save = "{name}-out.npy" }}'
        for name in names.values()
    ]
    lines += [
        "[[launch]]",
        f"grid = {_sizes(grid)}",
        f"block = {_sizes(block)}",
        f"args = [{', '.join(_argument(arg, names) for arg in args)}]",
    ]
    lines += [f"kernel = {_quoted(kernel)}"] if kernel else []
    lines += [f"shared = {operator.index(shared)}"] if shared else []

    with tempfile.TemporaryDirectory(prefix="cyclewarp-") as folder:
        file = Path(folder, "launch.toml")
        file.write_text("\n".join(lines), encoding="utf-8")
        for key, array in arrays.items():
            numpy.save(
                Path(folder, f"{names[key]}.npy"), _elements(array), allow_pickle=False
            )
        result = run(
            file,
            gpu=gpu,
            set=set,
            explain=explain,
            what_if=what_if,
            threads=threads,
            progress=progress,
        )
        after = {
            key: numpy.load(Path(folder, f"{name}-out.npy"))
            for key, name in names.items()
        }
    changed = [
        key
        for key in arrays
        if after[key].tobytes() != _elements(arrays[key]).tobytes()
    ]
    if not all(arrays[key].flags.writeable for key in changed):
        raise InputError("the kernel wrote to an array that is read-only; pass a copy")
    for key in changed:
        _elements(arrays[key])[...] = after[key]
    return result


def _elements(array: NDArray[Any]) -> NDArray[Any]:
    """A flat view, in the order of memory, as a kernel sees it."""
    if not (array.flags.forc and array.dtype.isnative):
        raise InputError(
            "an array has gaps or swapped bytes; pass `numpy.ascontiguousarray` of it"
        )
    flat = array.ravel(order="K")
    if array.dtype.kind == "c":
        return flat.view(flat.real.dtype)
    return flat.view("u1") if array.dtype.kind == "b" else flat


def _argument(value: Any, names: dict[int, str]) -> str:
    if id(value) in names:
        return _quoted(names[id(value)])
    if value is None:
        return "0"
    number = value.item() if hasattr(value, "item") else value
    if not isinstance(number, int | float):
        raise TypeError(
            f"an argument is a NumPy array or a number, not {type(value).__name__}"
        )
    return repr(number) if isinstance(number, float) else _quoted(str(int(number)))


def _sizes(shape: Shape) -> list[int]:
    sizes = [shape] if isinstance(shape, SupportsIndex) else shape
    return [operator.index(size) for size in sizes]


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
