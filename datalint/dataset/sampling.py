"""Bounded, seeded samples, on which screens look for candidates."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import narwhals as nw
import polars as pl

from datalint.dataset.rows import Dataset
from datalint.dataset.table import ROW

MOST_ROWS = 20_000
LEAST_ROWS = 5_000
MOST_CELLS = 1_000_000


class Samples(NamedTuple):
    """Both hold every field of `Dataset.frame`, in the order of the rows. A small table is its own sample."""

    rows: pl.DataFrame
    """Rows drawn independently."""
    histories: pl.DataFrame
    """Every row of some entities of the first declared kind. Without entities, the same as `rows`."""


_DRAWN: WeakKeyDictionary[Dataset, Samples] = WeakKeyDictionary()


def samples(dataset: Dataset) -> Samples:
    """Both samples, from one pass that all screens share."""
    if dataset not in _DRAWN:
        _DRAWN[dataset] = _draw(dataset)
    return _DRAWN[dataset]


def _draw(dataset: Dataset) -> Samples:
    share = min(max(MOST_CELLS // len(dataset.table.fields), LEAST_ROWS), MOST_ROWS) / dataset.rows
    frame = dataset.adapter.with_draw(dataset.frame, "row_draw", [ROW])
    frame = dataset.adapter.with_draw(frame, "entity_draw", dataset.fields(dataset.keys[0]) if dataset.keys else [ROW])
    drawn = dataset.collect(frame.filter((nw.col("row_draw") < share) | (nw.col("entity_draw") < share))).sort(ROW)
    return Samples(
        *(drawn.filter(pl.col(d) < share).drop("row_draw", "entity_draw") for d in ("row_draw", "entity_draw"))
    )
