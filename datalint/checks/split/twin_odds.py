"""How many equal rows chance alone would give."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import reduce
from operator import xor
from typing import NamedTuple

import narwhals as nw
import numpy as np
import polars as pl

from datalint.checks.split.twins import Pairing
from datalint.dataset.rows import Dataset, count
from datalint.dataset.sampling import samples
from datalint.dataset.table import ROW, Frame
from datalint.screens.arrays import Ints
from datalint.screens.groupings import Codes

MOST_SAMPLED_CELLS = 1_500_000
MOST_SAMPLED_ROWS = 100_000
MOST_SORTED_CELLS = 200_000
SORT_ORDERS = 6
MOST_GROUPS = 12
CROWD = 5
"""More equal rows than this are a common pattern, whose many pairs would drown the rest."""
USUAL_SHARE = 0.02
"""A value that a crowd and this share of all rows hold is a default, which says nothing of who a row is."""
PROSE_LENGTH = 30
"""Text that is this long on average, and mostly distinct, was written by someone and does not recur by chance."""


class Odds(NamedTuple):
    """Pairs of twins, and two estimates of how many chance gives."""

    pairs: float
    from_neighbours: float
    """From pairs that differ in one column or group of columns only, scaled by its odds of agreeing."""
    if_independent: float
    """Were the columns independent. It stands in where a table is too small to have neighbours."""
    seen: float = 1.0
    """The share of all pairs on which these figures rest."""


def odds_of_twins(
    data: Dataset, near: Frame, fields: Sequence[str], pairings: Sequence[Pairing], twins: int
) -> list[Odds]:
    """The odds on all rows and, if there are crowds, on the rest. Blank records are no evidence either way.

    `near` holds every row that has a twin or a neighbour, and `twins` is the number that have a twin.
    """
    budget = min(MOST_SAMPLED_ROWS, MOST_SAMPLED_CELLS // len(fields))
    near = data.frame if data.rows <= budget else near
    share = min(budget / data.size_of(near), 1)
    drawn = data.collect(data.adapter.with_draw(near, "draw", [ROW]).filter(nw.col("draw") < share))
    general = nw.from_native(samples(data).rows).filter(pairings[0].earlier).to_native().select(fields)
    is_blank = pl.all_horizontal(_is_default(general[field]) for field in fields)
    complete = share == 1 or drawn.select(is_blank.any()).item()
    drawn = drawn.filter(~is_blank)
    hashes = [drawn[field].hash(seed) for seed, field in enumerate(fields)]
    whole = reduce(xor, hashes)
    compared = {field for pairing in pairings for keys in (pairing.apart, *pairing.known) for field in keys}
    rows = drawn.drop(set(fields) - compared).with_columns(key=whole).with_columns(crowded=pl.len().over("key") > CROWD)
    groups = [[place] for place in range(len(fields))] + _changing_together(hashes)
    equal = _pairs(rows, whole, pairings)
    keys, kinds = (reduce(xor, (hashes[place] for place in group), whole) for group in groups), whole.n_unique()
    neighbours = [equal if key.n_unique() == kinds else _pairs(rows, key, pairings) for key in keys]

    sizes = data.measure({(i, side): count(test) for i, p in enumerate(pairings) for side, test in enumerate(p[:2])})
    all_pairs = sum(sizes[i, 0] * sizes[i, 1] for i in range(len(pairings)))
    found, seen = [], share**2
    for part in range(2 if rows["crowded"].any() else 1):
        ordinary = general.filter(pl.len().over(fields) <= CROWD) if part else general.filter(~is_blank)
        agree = [_chance_of_agreeing(ordinary[field]) for field in fields]
        # Among distinct rows, so that copies cannot vouch for themselves.
        distinct = ordinary.filter(pl.struct(fields).hash().is_first_distinct())
        jointly = [_chance_of_agreeing(distinct[:, group].hash_rows()) for group in groups[len(fields) :]]
        estimates = [
            (n[part] - equal[part]) * p / (1 - p) for n, p in zip(neighbours, agree + jointly, strict=True) if p < 1
        ]
        odds = Odds(equal[part] / seen, max(estimates, default=0) / seen, all_pairs * math.prod(agree), seen)
        # A sample may miss every one of a few twins, which were counted on all rows.
        found.append(odds if equal[part] or part or complete else odds._replace(pairs=twins, seen=1))
    return found


def _changing_together(hashes: Sequence[pl.Series]) -> list[list[int]]:
    """The groups of columns in which similar rows most often differ, such as an age and its square.

    No two rows differ in just one of those, so a neighbour is also a row that differs in one such group.
    """
    codes = np.column_stack([column.head(MOST_SORTED_CELLS // len(hashes)).to_numpy() for column in hashes])
    rng, masks = np.random.default_rng(0), Counter[bytes]()
    for _ in range(SORT_ORDERS):
        ordered = codes[np.lexsort(codes.T[rng.permutation(len(hashes))])]
        differs = ordered[1:] != ordered[:-1]
        sizes = differs.sum(axis=1)
        masks.update(map(bytes, differs[(sizes > 1) & (2 * sizes <= len(hashes))]))
    likeliest = sorted(masks, key=lambda mask: -masks[mask] / sum(mask) ** 2)[:MOST_GROUPS]
    return [[place for place, differs in enumerate(mask) if differs] for mask in likeliest]


def _pairs(rows: pl.DataFrame, key: pl.Series, pairings: Sequence[Pairing]) -> tuple[int, int]:
    """The pairs that agree on `key`: of all held-out rows, and of those in no crowd."""
    shared = rows.with_columns(key=key).filter(key.is_duplicated())
    if shared.is_empty():
        return 0, 0
    pairs = nw.sum_horizontal(*(pairing.twins(["key"]) for pairing in pairings))
    found = nw.from_native(shared.lazy()).select("crowded", pairs=pairs).to_native().collect()
    return int(found["pairs"].sum()), int(found["pairs"].filter(~found["crowded"]).sum())


def _levels(values: pl.Series) -> tuple[Codes, Ints]:
    """The hash of each distinct value, and its rows."""
    return np.unique(values.hash().to_numpy(), return_counts=True)


def _is_default(values: pl.Series) -> pl.Expr:
    """Null, zero, or what many rows hold."""
    column, tests = pl.col(values.name), []
    if values.dtype.is_numeric() or values.dtype == pl.Boolean:
        tests.append(column.cast(pl.Float64) == 0)
    hashes, counts = _levels(values)
    if counts.max(initial=0) > max(CROWD, USUAL_SHARE * len(values)):
        tests.append(column.hash() == pl.lit(int(hashes[counts.argmax()]), pl.UInt64))
    return pl.any_horizontal(column.is_null(), *tests)


def _chance_of_agreeing(values: pl.Series) -> float:
    """That two rows hold the same value. Half a pair is added, since seeing no repeat does not rule one out."""
    counts = _levels(values)[1]
    is_prose = values.dtype == pl.String and values.str.len_chars().sum() >= PROSE_LENGTH * len(values)
    if is_prose and 2 * len(counts) > len(values):
        return 0.0
    return (int((counts * (counts - 1)).sum()) + 1) / (len(values) * (len(values) - 1) + 1)
