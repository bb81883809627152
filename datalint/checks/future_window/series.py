"""Which rows form one series: those of an entity, all of them, or those of a key that the spec does not declare."""

from collections.abc import Collection, Set
from typing import NamedTuple

import numpy as np
import polars as pl

from datalint.analysis.arrays import Ints
from datalint.analysis.columns import Column, is_comparable
from datalint.analysis.keys import is_name_like
from datalint.analysis.sampling import histories
from datalint.analysis.significance import log_binomial_tail, log_p_limit
from datalint.dataset.rows import Dataset
from datalint.dataset.times import T0

MOST_COLLISIONS = 0.1
"""Of what chance gives, how often two rows of one moment may have the same key: real records have slips."""
KEY_CHANCE = 0.01
"""That an ordinary column passes for a key. It only chooses what to search, and is no finding."""


class Grouping(NamedTuple):
    keys: tuple[str, ...]
    rows: pl.DataFrame
    left_out: Set[str] = frozenset()
    """What differs among the rows of a moment is no one series; and what does not needs no key."""


def groupings(data: Dataset) -> list[Grouping]:
    """Each kind of entity, and all of them together. Without any, the whole table, and a key that parts its moments."""
    together = tuple(dict.fromkeys(key for keys in data.keys for key in keys))
    plain = (keys for keys in (*data.keys, together) if not any(data.table.dtype(key).is_nested() for key in keys))
    found = [Grouping(keys, histories(data, keys)) for keys in dict.fromkeys(plain)]
    if data.keys or not (mixed := _mixed_columns(data, rows := found[0].rows)):
        return found
    key = _key(data, rows, mixed)
    by_key = [Grouping((key,), histories(data, (key,)), data.table.fields.keys() - mixed)] if key else []
    return [Grouping((), rows, {*mixed}), *by_key]


def _mixed_columns(data: Dataset, rows: pl.DataFrame) -> list[str]:
    """None, unless most rows share their time with another.

    The rows must be consecutive, since a random sample of a large table has few of any one moment.
    """
    if 2 * rows[T0].n_unique() > len(rows) + 1:
        return []
    again, fields = rows[T0] == rows[T0].shift(), data.table.fields.items()
    return [n for n, f in fields if rows[f].dtype == pl.Object or (again & (rows[f] != rows[f].shift())).any()]


def _key(data: Dataset, rows: pl.DataFrame, names: Collection[str]) -> str | None:
    """The column that most clearly recurs over time but not within a moment: collisions against expected collisions."""
    names = [name for name in names if is_comparable(rows[data.table.fields[name]].dtype)]
    # A repeated row is no collision.
    rows = rows.select(T0, *data.fields(names))
    rows = rows.filter(rows.hash_rows().is_first_distinct())
    names = [name for name in names if name != data.label]
    moments, log_p = Column(rows[T0]).codes.astype(np.int64), {}
    for name in names:
        column = Column(rows[data.table.fields[name]])
        if 1 < column.cardinality <= len(column.order) / 2 and is_name_like(column):
            at, codes = moments[column.known], column.codes[column.known]
            pairs, collisions = _pairs(at), _pairs(at * column.cardinality + codes)
            if collisions <= MOST_COLLISIONS * pairs * (chance := _pairs(codes) / (len(at) * (len(at) - 1) / 2)):
                log_p[name] = log_binomial_tail(pairs - collisions, pairs, 1 - chance)
    best = min(log_p, key=log_p.__getitem__, default=None)
    return best if best and log_p[best] <= log_p_limit(KEY_CHANCE, len(names)) else None


def _pairs(codes: Ints) -> int:
    """Of rows with the same code."""
    counts = np.unique(codes, return_counts=True)[1]
    return int(counts @ (counts - 1)) // 2
