"""NumPy and numba plumbing for ragged data: item `i` owns the values `offsets[i]:offsets[i + 1]`."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function, **more: object) -> Function:
    """Compile with numba, without the interpreter lock, so that threads share one model and catalogue."""
    # No "nnan" or "ninf": a missing point is NaN, and a forbidden tag scores -inf.
    options = {"cache": True, "nogil": True, "error_model": "numpy", "fastmath": {"contract", "nsz", "arcp"}}
    return cast(Function, numba.njit(**options, **more)(function))


def in_place(function: Function) -> Function:
    """For loops that make no array. Elsewhere numba counts a reference for every slice and every call."""
    return compiled(function, _nrt=False)


def inlined(function: Function) -> Function:
    """`in_place`, for the helpers of inner loops."""
    return compiled(function, _nrt=False, forceinline=True)


def slicing(function: Function) -> Function:
    """For helpers that return a slice, which `in_place` code can do only as part of its caller."""
    return compiled(function, inline="always")


def offsets_of(counts: npt.ArrayLike) -> Array:
    return np.concatenate([[0], np.cumsum(counts)]).astype(np.int64)


def distinct(values: Array) -> Array:
    """Asked for no counts, `np.unique` hashes, which for millions is several times as slow as sorting."""
    return np.unique(values, return_counts=True)[0]


def owners(offsets: Array) -> Array:
    """For each value, the item that owns it."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def ranges(starts: Array, stops: Array) -> Array:
    """`arange(start, stop)` for each pair, joined."""
    offsets = offsets_of(stops - starts)
    return np.asarray(np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], stops - starts))


def values_of(offsets: Array, items: Array) -> Array:
    """The positions of the values that these items own."""
    return ranges(offsets[items], offsets[items + 1])


def padded(starts: Array, lengths: Array, step: int = 1) -> tuple[Array, Array]:
    """A row of positions from each start, and the mask of those within its length. Padding is position 0."""
    steps = np.arange(max(int(lengths.max(initial=0)), 1))
    mask = steps < lengths[:, None]
    return (starts[:, None] + step * steps) * mask, mask


def columns(*features: npt.ArrayLike) -> Array:
    """Side by side as one float32 matrix; each argument is a column or a block of columns."""
    return np.concatenate(
        [block[:, None] if block.ndim == 1 else block for block in map(np.asarray, features)],
        axis=1,
        dtype=np.float32,
    )


def named_columns(**features: npt.ArrayLike) -> Array:
    """`columns`, in the order written. The names are for the reader: a network knows only positions."""
    return columns(*features.values())


def save_arrays(folder: Path, arrays: Mapping[str, Array]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, values in arrays.items():
        np.save(folder / f"{name}.npy", values, allow_pickle=False)


def map_arrays(folder: Path) -> dict[str, Array]:
    """Memory-map what `save_arrays` wrote, so that processes share it and only touched pages are read."""
    # Copy-on-write, because numba would compile every function again for read-only arrays.
    return {path.stem: np.asarray(np.load(path, mmap_mode="c")) for path in folder.glob("*.npy")}
