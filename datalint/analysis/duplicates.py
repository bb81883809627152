"""What the searches for duplicates share: the rows to pair, the columns to compare, and the expected collisions."""

import math
from collections.abc import Collection, Sequence
from itertools import accumulate
from typing import NamedTuple

import narwhals as nw
import numpy as np
import polars as pl

from datalint.analysis.arrays import Floats
from datalint.analysis.keys import row_ids
from datalint.dataset.rows import Dataset, shared
from datalint.dataset.times import T0
from datalint.io.table import ROW, Frame

SPARE_INFORMATION = 5
"""In nats: one clean table in a few hundred then has two rows that agree, and takes a second look."""
MOST_KEPT_CELLS = 2_000_000
"""Some 20 MB, which a run can hold to its end."""
LEAST_ODDS, MOST_ODDS = 3, 50
"""The lower silences a flag that few rows have. The higher exceeds the rules' margins, and so silences a coin."""


class Pairing(NamedTuple):
    """Which rows may be duplicates: a held-out one and an earlier one that differ in `apart`, unless they are
    one of the `known` entities at different times."""

    held_out: nw.Expr
    earlier: nw.Expr
    apart: Sequence[str]
    known: Sequence[Sequence[str]]
    moment: str = T0
    """What tells those times apart."""

    def matches(self, fields: Sequence[str]) -> nw.Expr:
        """For each row, how many such earlier rows equal it in `fields`. Windows, unlike joins, match nulls."""

        def equal(*further: str) -> nw.Expr:
            return self.earlier.cast(nw.Int64).sum().over(*dict.fromkeys((*fields, *further)))

        def eligible(*further: str) -> nw.Expr:
            itself = self.earlier.cast(nw.Int64) if ROW in self.apart else equal(*further, *self.apart)
            return equal(*further) - itself

        counts = [eligible()]
        for keys in self.known:
            unkeyed = nw.any_horizontal(*(nw.col(key).is_null() for key in keys), ignore_nulls=True)
            counts.append(eligible() - (~unkeyed).cast(nw.Int64) * (eligible(*keys) - eligible(*keys, self.moment)))
        return self.held_out.cast(nw.Int64) * (nw.min_horizontal(*counts[1:]) if len(counts) > 2 else counts[-1])


def comparable_features(data: Dataset) -> list[str]:
    """Those that every set has."""
    absent = frozenset().union(*data.table.absent)
    return [name for name in data.features if name not in absent and name != data.label]


def selective_fields(data: Dataset, fields: Sequence[str]) -> tuple[str, ...]:
    """As few of the fields as will likely tell all rows apart. Hashing them is a cheap first look for equal rows.

    The first rows only choose them: rows that are equal in all fields are equal in any choice.
    """
    information = _information(data)
    if new := [field for field in fields if field not in information]:
        information |= _measured(data.head[new])
    order = sorted(fields, key=lambda field: -information[field])
    needed = 2 * math.log(data.rows + 1) + SPARE_INFORMATION
    totals = accumulate(information[field] for field in order)
    return tuple(order[: next((size for size, total in enumerate(totals, 1) if total >= needed), len(order))])


def equal_rows(data: Dataset, fields: Sequence[str]) -> Frame | None:
    """The rows that equal another in all these fields, and perhaps a few more; None if there are none."""
    key = next((key for key in _few_agreeing(data) if key.issubset(fields)), None) or selective_fields(data, fields)
    if (rows := agreeing_rows(data, key)) is None:
        return None
    rows = rows if frozenset(key) in _few_agreeing(data) else data.adapter.keep(rows)
    if len(key) == len({*fields}):
        return rows
    equal = data.adapter.repeated(rows, sorted({*fields}))
    return None if equal is None else data.adapter.keep(equal)


def agreeing_rows(data: Dataset, key: Collection[str]) -> Frame | None:
    """`Adapter.repeated` on the whole table. Few rows are kept, and serve every search that includes `key`."""
    by_key, by_rows, most = _few_agreeing(data), _kept(data), MOST_KEPT_CELLS // len(data.table.fields)
    if (fields := frozenset(key)) in by_key:
        return by_key[fields]
    if (rows := data.adapter.repeated(data.frame, sorted(key))) is not None:
        if len(first := data.collect(rows.select(ROW).head(most + 1))) > most:
            return rows
        # Reading even two rows decodes a row group of every column, and copies agree in any key.
        if (numbers := frozenset(first[ROW])) not in by_rows:
            by_rows[numbers] = data.adapter.keep(rows)
        rows = by_rows[numbers]
    by_key[fields] = rows
    return rows


@shared
def _kept(data: Dataset) -> dict[frozenset[int], Frame]:
    """By their values of ROW."""
    return {}


@shared
def _few_agreeing(data: Dataset) -> dict[frozenset[str], Frame | None]:
    """By the keys that were asked about so far."""
    return {}


@shared
def _information(data: Dataset) -> dict[str, float]:
    """Of the fields that were asked about so far."""
    return {}


def _measured(head: pl.DataFrame) -> dict[str, float]:
    """The log of how many values each field has. Where most rows differ, their few repeats tell (the birthday rule).

    Text is slower to hash, so it loses a tie.
    """
    rows, counts = head.height, head.select(pl.all().hash().n_unique()).row(0, named=True)
    return {
        field: math.log(rows**2 / 2 / (rows - distinct + 1) if 2 * distinct > rows else distinct or 1)
        - 1e-9 * (not head[field].dtype.is_numeric())
        for field, distinct in counts.items()
    }


def compared_for_copies(data: Dataset) -> list[str]:
    """The features, less those that plainly name the rows."""
    features = comparable_features(data)
    ids = row_ids(data, features)
    return [name for name in features if name not in ids]


def odds_needed(same_label: float, label_chance: float) -> float:
    """The odds of differing that columns need between them to explain pairs as chance.

    A flag or a coin that was added after the copying splits the copies, and would seem to explain them. Copies keep
    their label, so the bar is the odds against so many pairs with the same label, within bounds.
    """
    return max(LEAST_ODDS, math.exp(min(-same_label * math.log(label_chance), math.log(MOST_ODDS))))


def expected_collisions(neighbours: Floats, chances: Floats, least_odds: float) -> float:
    """Judged from the `neighbours`, the pairs that differ in just one column, and each column's `chances` of agreeing.

    Neighbours over the odds of differing estimate the pairs that agree in all, however the other columns are related.
    A nearly constant column would turn one edited copy into hundreds of collisions, so columns are pooled (a ratio
    estimator), the highest first, until their odds add up to `least_odds` or none is left.
    """
    varies = chances < 1
    neighbours, odds = neighbours[varies], (1 - chances[varies]) / np.maximum(chances[varies], 1e-300)
    if not len(odds):
        return 0.0
    order = np.argsort(-neighbours / odds, kind="stable")
    pooled = np.cumsum(neighbours[order]) / np.maximum(np.cumsum(odds[order]), min(least_odds, odds.sum()))
    return float(max(pooled.max(), (neighbours / np.maximum(odds, least_odds)).max()))
