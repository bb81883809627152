"""A sample's columns as NumPy arrays, which is what heuristics compute on."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import narwhals as nw
import numpy as np
import polars as pl
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Ints = NDArray[np.intp]
"""Counts, or indices into another array."""
BATCH_CELLS = 2**16


def on_sample(rows: pl.DataFrame, expr: nw.Expr) -> pl.Series:
    """An expression that was written for all rows, on sampled ones."""
    return nw.from_native(rows).select(expr).to_native().to_series()


def holds(rows: pl.DataFrame, test: nw.Expr) -> Flags:
    """Where a test is true; a null counts as false."""
    return on_sample(rows, test).fill_null(False).to_numpy()


def spaced(count: int, most: int) -> Ints:
    """At most `most` indices, spread evenly over `count`."""
    return np.arange(min(count, most)) * count // max(min(count, most), 1)


def batches(lines: int, length: int) -> list[slice]:
    """Of a matrix's lines: so many that NumPy's calls cost little, and so few that the cells stay in the cache."""
    size = max(BATCH_CELLS // max(length, 1), 1)
    return [slice(start, start + size) for start in range(0, lines, size)]


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The heuristics' matrices are small, and BLAS threads that wait for them take the cores from Polars.

    The limit is the whole process's, so only the main thread sets it: two could restore each other's.
    """
    is_main = threading.current_thread() is threading.main_thread()
    with threadpool_limits(1, "blas") if is_main else nullcontext():
        yield
