"""Held-out rows that equal earlier ones."""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import narwhals as nw
import polars as pl

from datalint.dataset.row_ids import row_ids
from datalint.dataset.rows import Dataset
from datalint.dataset.table import ROW
from datalint.dataset.times import T0


class Pairing(NamedTuple):
    """Which rows may be each other's twin: a held-out one and an earlier one that differ in `apart`, unless they are
    one of the `known` entities at different times."""

    held_out: nw.Expr
    earlier: nw.Expr
    apart: Sequence[str]
    known: Sequence[Sequence[str]]

    def twins(self, fields: Sequence[str]) -> nw.Expr:
        """For each row, how many such earlier rows equal it in `fields`. Windows, unlike joins, match nulls."""

        def equal(*further: str) -> nw.Expr:
            return self.earlier.cast(nw.Int64).sum().over(*dict.fromkeys((*fields, *further)))

        def eligible(*further: str) -> nw.Expr:
            return equal(*further) - (
                self.earlier.cast(nw.Int64) if ROW in self.apart else equal(*further, *self.apart)
            )

        counts = [eligible()]
        for keys in self.known:
            unkeyed = nw.any_horizontal(*(nw.col(key).is_null() for key in keys), ignore_nulls=True)
            counts.append(eligible() - (~unkeyed).cast(nw.Int64) * (eligible(*keys) - eligible(*keys, T0)))
        return self.held_out.cast(nw.Int64) * (nw.min_horizontal(*counts[1:]) if len(counts) > 2 else counts[-1])


def comparable_features(data: Dataset) -> list[str]:
    """Those that every set has."""
    absent = frozenset().union(*data.table.absent)
    return [name for name in data.features if name not in absent and name != data.label]


def selective_halves(data: Dataset, fields: Sequence[str]) -> list[tuple[str, ...]]:
    """Two disjoint groups of fields, each as small as will likely tell all rows apart.

    Twins agree on the first. Rows that differ in a single field agree on at least one of the two.
    """
    head = data.head
    distinct = head.select(pl.col(field).hash().n_unique() for field in fields).row(0)
    telling = {field: _information(head.height, values) for field, values in zip(fields, distinct, strict=True)}
    order = sorted(fields, key=lambda field: (-telling[field], not head[field].dtype.is_numeric()))
    needed = 2 * math.log(data.rows + 1) + 5
    groups: list[tuple[str, ...]] = []
    while order and len(groups) < 2:
        totals = accumulate(telling[field] for field in order)
        size = next((n for n, total in enumerate(totals, 1) if total >= needed), len(order))
        groups.append(tuple(order[:size]))
        order = order[size:]
    return groups


def _information(rows: int, distinct: int) -> float:
    """The log of how many values a column has. Where most rows differ, their few repeats tell (the birthday rule)."""
    return math.log(rows**2 / 2 / (rows - distinct + 1) if 2 * distinct > rows else distinct)


def compared_for_copies(data: Dataset) -> list[str]:
    """The features in which duplicates are equal."""
    features = comparable_features(data)
    ids = row_ids(data, features)
    return [name for name in features if name not in ids]
