"""Columns that number or name the rows, rather than describe them."""

from collections.abc import Sequence

import narwhals as nw
import numpy as np
import polars as pl

from datalint.dataset.rows import Dataset
from datalint.dataset.table import ORIGIN, Frame

LEAST_DENSITY = 0.5
"""A run of ids keeps at least this share of its numbers after rows were filtered out. Measurements that fill half
their range without one repeat do not occur by chance beyond a dozen rows."""


def possible_row_ids(data: Dataset, names: Sequence[str]) -> list[str]:
    """The text and integer columns that the first rows do not rule out."""
    head = data.head.filter(data.head[ORIGIN] == data.head[ORIGIN][0])

    def possible(name: str) -> bool:
        dtype, values = data.table.dtype(name), head[data.table.fields[name]]
        if not (dtype == nw.String or dtype.is_integer()) or values.null_count() or values.n_unique() < len(values):
            return False
        return dtype == nw.String or bool(np.ptp(values.cast(pl.Float64).to_numpy()) * LEAST_DENSITY < data.rows)

    return list(filter(possible, names))


def row_ids(data: Dataset, names: Sequence[str]) -> list[str]:
    """Those of `names` that are distinct on every row, and text or a near-consecutive run of integers.

    A run may start again in each set's own file, as a saved index does.
    """
    names = possible_row_ids(data, names)
    numbers = [name for name in names if data.table.dtype(name) != nw.String]
    asked = {(name, "distinct"): data.col(name).n_unique() for name in names}
    asked |= {(name, "nulls"): data.col(name).null_count() for name in names}
    asked |= {
        (name, "range"): data.col(name).cast(nw.Float64).max() - data.col(name).cast(nw.Float64).min()
        for name in numbers
    }

    def among(frame: Frame) -> set[str]:
        facts = data.measure({**asked, ("", "rows"): nw.len()}, frame)
        rows = facts["", "rows"]
        return {
            name
            for name in names
            if facts[name, "distinct"] == rows
            and not facts[name, "nulls"]
            and (facts.get((name, "range")) or 0) * LEAST_DENSITY < rows
        }

    found = among(data.frame) if names else set()
    if (origins := len(data.table.absent)) > 1 and set(numbers) - found:
        found |= set(numbers).intersection(
            *(among(data.frame.filter(nw.col(ORIGIN) == index)) for index in range(origins))
        )
    return [name for name in names if name in found]
