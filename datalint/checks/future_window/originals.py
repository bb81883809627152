"""Columns that plainly come from another's present and past. Forecasting tables are mostly made of them.

Each correlates with the later rows of all its kin, so telling them by exact comparison spares nearly every fit.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from datalint.analysis.arrays import Floats, batches
from datalint.analysis.rounding import tolerance
from datalint.checks.future_window.histories import Histories

THINNING, LEAST_VOTES = 4, 3
"""One shingle in so many is kept, by its hash, and so many must agree on a source and an offset."""
FIBONACCI_HASH = np.uint32(2654435769)
WIDEST, ROWS, LEAST_ROWS = 64, 96, 24
"""Trailing windows up to this width are tried on so many rows. All whole ones must agree, and no fewer than this."""


def copies(sample: Histories) -> Iterator[tuple[int, int, int]]:
    """Columns that repeat a source's later rows, at any distance, with the nearest such source and its offset.

    A shingle says where 32 rows turn between rising and falling, which no monotone function changes. Equal ones vote.
    """
    shape = sample.values.shape
    keys = np.sort(np.concatenate([_shingles(sample.values, part) for part in batches(*shape)]))
    row, series = np.divmod(keys.astype(np.uint32).astype(np.intp), shape[0])
    same = (np.diff(keys >> 32) == 0) & (np.diff(sample.stretch[row]) == 0) & (np.diff(series) * np.diff(row) != 0)
    votes = np.ravel_multi_index((series[:-1][same], series[1:][same], np.diff(row)[same]), (shape[0], *shape))
    found, counts = np.unique(votes, return_counts=True)
    ranked = found[np.argsort(-counts, kind="stable")[: (counts >= LEAST_VOTES).sum()]]
    triples = np.column_stack(np.unravel_index(ranked, (shape[0], *shape)))
    yield from map(tuple, triples[np.unique(triples[:, 0], return_index=True)[1]].tolist())


def _shingles(values: Floats, part: slice) -> NDArray[np.uint64]:
    """Those of some series that are kept: each in the upper 32 bits, above the number of its row and series."""
    steps = np.diff(values[part]).astype(np.float32)
    shingles: NDArray[Any] = (steps[:, 1:] * steps[:, :-1] < 0).astype(np.uint32)
    for width in (1, 2, 4, 8, 16):
        shingles = shingles[:, :-width] | shingles[:, width:] << width
    kept = np.flatnonzero((shingles > 0) & (shingles * FIBONACCI_HASH < 2**32 // THINNING))
    series, row = np.divmod(kept, max(shingles.shape[1], 1))
    indices = (row * len(values) + part.start + series).astype(np.uint64)
    return np.asarray(shingles.take(kept).astype(np.uint64) << 32 | indices)


def is_lag(sample: Histories, column: int, original: int, behind: int) -> bool:
    """Whether it is equal to the original's earlier rows cell for cell, and blank until it can be."""
    lag, values, inner = sample.values[column], sample.values[original], sample.rows + behind < sample.stop
    head = sample.opens & (sample.rows - sample.start < behind)
    has_edges = head.any() and np.isnan(lag[head]).all() and not np.isnan(values[sample.closes & ~inner]).all()
    return bool(has_edges) and np.array_equal(values[inner], np.roll(lag, -behind)[inner], equal_nan=True)


def is_trailing(sample: Histories, column: int, original: int, end: int) -> bool:
    """Whether it is a total, mean, extreme or standard deviation of some window that ends at this offset."""
    rows = sample.observations(column, None)[:ROWS, None]
    sizes = np.arange(1, min((rows + end - sample.start[rows]).max(initial=0) + 1, WIDEST) + 1)
    stored, at = sample.values[column][rows], rows + end + 1 - sizes
    cells = np.where(at >= sample.start[rows], sample.values[original].take(at, mode="clip"), np.nan)
    totals, centred = cells.cumsum(axis=1), cells - cells[:, :1]
    squares = (centred**2).cumsum(axis=1) - centred.cumsum(axis=1) ** 2 / sizes
    extremes = (one.accumulate(cells, axis=1) for one in (np.maximum, np.minimum))
    found = np.array([totals, totals / sizes, *extremes, np.sqrt(np.abs(squares) / (sizes - 1))])
    is_off = np.abs(found - stored) > tolerance(stored, sample.step(column))
    return bool((~is_off.any(axis=1) & ((~np.isnan(totals)).sum(axis=0) >= LEAST_ROWS))[:, 1:].any())
