"""Regions that take two columns: the rows where they are equal, and those where they are not."""

from collections.abc import Iterator, Mapping

import narwhals as nw
import numpy as np

from datalint.analysis.arrays import Ints
from datalint.analysis.columns import Column, can_equal
from datalint.analysis.keys import Codes
from datalint.checks.target_proxy.regions import LEAST_RANGE_LEVELS, Counted, Region

SUBSAMPLE, LEAST_AGREEING, MOST_AGREEMENTS = 60, 6, 10
"""Pairs of columns are tried if they agree on a tenth of a few rows: rarer agreement holds too little of a class."""


def agreements(
    columns: Mapping[str, Column], classes: Ints, count: int
) -> Iterator[tuple[tuple[str, ...], list[Counted]]]:
    fine = [name for name, column in columns.items() if column.cardinality > LEAST_RANGE_LEVELS]
    for other, name in (map(fine.__getitem__, pair) for pair in _often_equal([columns[name] for name in fine])):
        first, second = columns[name].series, columns[other].series
        if can_equal(columns[name], columns[other]):
            masks = [test.fill_null(False).to_numpy() for test in (first == second, first != second)]
            equal = nw.col(first.name) == nw.col(second.name)
            both = Region(equal, f"equals `{other}`"), Region(~equal, f"differs from `{other}`")
            counts = np.stack([np.bincount(classes[mask], minlength=count) for mask in masks], axis=1)
            yield (name, other), [Counted(counts, both.__getitem__)]


def _often_equal(columns: list[Column]) -> Ints:
    """Pairs of indices, the most often equal first. Sorting each row's cells brings equal ones together."""
    if not columns:
        return np.empty((0, 2), dtype=np.intp)
    cells, codes = np.array([_cells(one) for one in columns]).T, np.array([one.codes[:SUBSAMPLE] for one in columns]).T
    # A usual value, such as zero, is shared by chance.
    is_telling = (codes != [one.counts.argmax() for one in columns]) & (codes != [one.cardinality for one in columns])
    pairs = []
    for row, kept in zip(cells, map(np.flatnonzero, is_telling), strict=True):
        order = kept[np.argsort(row[kept], kind="stable")]
        pairs.append((order[:-1] * len(columns) + order[1:])[np.diff(row[order]) == 0])
    found, counts = np.unique(np.concatenate(pairs), return_counts=True)
    best = np.argsort(-counts, kind="stable")[: min(MOST_AGREEMENTS, (counts >= LEAST_AGREEING).sum())]
    return np.column_stack(np.divmod(found[best], len(columns)))


def _cells(column: Column) -> Codes:
    """The first ones, as bits that are the same for equal numbers of any type."""
    if column.is_text or not column.series.dtype.is_numeric():
        return column.series.head(SUBSAMPLE).hash().to_numpy()
    return column.values[:SUBSAMPLE].view(np.uint64)
