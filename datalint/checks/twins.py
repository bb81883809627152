"""Held-out rows that equal earlier ones, and how many such pairs chance alone would give."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import narwhals as nw
import polars as pl

from datalint.dataset.rows import Dataset
from datalint.dataset.table import ROW, Frame
from datalint.dataset.times import T0

MOST_SAMPLED_CELLS = 1_500_000
MOST_SAMPLED_ROWS = 100_000
CROWD = 5
"""More equal rows than this are a common pattern, such as an all-blank record, whose pairs would drown the rest."""
PROSE_LENGTH = 30
"""Text that is this long on average, and mostly distinct, was written by someone and does not recur by chance."""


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


def selective_halves(data: Dataset, fields: Sequence[str]) -> list[list[str]]:
    """Two disjoint groups of fields, each as small as will likely tell all rows apart.

    Twins agree on the first. Rows that differ in a single field agree on at least one of the two.
    """
    head = data.head
    distinct = dict(zip(fields, head.select(pl.col(field).hash().n_unique() for field in fields).row(0), strict=True))
    order = sorted(fields, key=lambda field: (-distinct[field], not head.schema[field].is_numeric()))
    needed = 2 * math.log(data.rows + 1) + 5
    groups: list[list[str]] = []
    while order and len(groups) < 2:
        size = next(
            (n for n in range(1, len(order)) if sum(math.log(distinct[f]) for f in order[:n]) >= needed), len(order)
        )
        groups.append(order[:size])
        order = order[size:]
    return groups


class Odds(NamedTuple):
    """Pairs of twins in a sample, and two estimates of how many chance gives."""

    pairs: int
    from_neighbours: float
    """From pairs that differ in one column only, scaled by that column's odds of agreeing."""
    if_independent: float
    """Were the columns independent. It stands in where a table is too small to have neighbours."""


def odds_of_twins(
    data: Dataset, near: Frame, fields: Sequence[str], pairings: Sequence[Pairing], twins: Sequence[int]
) -> list[Odds]:
    """The odds on all rows and, if it has crowds, on the rest. `near` holds every row with a twin or a neighbour.

    `twins` gives how many rows `near` has, and how many of them are twins.
    """
    near_rows, twin_rows = twins
    share = min(MOST_SAMPLED_ROWS, MOST_SAMPLED_CELLS // len(fields)) / near_rows
    drawn = data.collect(data.adapter.with_draw(near, "draw", [ROW]).filter(nw.col("draw") < share))
    hashes = [drawn[field].hash(seed).alias(f"hash_{field}") for seed, field in enumerate(fields)]
    whole = hashes[0]
    for column in hashes[1:]:
        whole = whole ^ column
    context = drawn.drop(set(fields) - {field for p in pairings for keys in (p.apart, *p.known) for field in keys})
    crowded = whole.alias("key").to_frame().select(pl.len().over("key") > CROWD).to_series()

    def pairs(key: pl.Series) -> tuple[int, int]:
        """Among all held-out rows, and among those in no crowd."""
        rows = context.with_columns(key=key, crowded=crowded).filter(key.is_duplicated())
        if rows.is_empty():
            return 0, 0
        found = nw.from_native(rows.lazy()).select(
            "crowded", n=nw.sum_horizontal(*(p.twins(["key"]) for p in pairings))
        )
        counts = (
            found.to_native().select(pl.col("n").sum(), rare=pl.col("n").filter(~pl.col("crowded")).sum()).collect()
        )
        return counts.row(0)

    equal, neighbours = pairs(whole), [pairs(whole ^ column) for column in hashes]
    scale = max(1 / share, 1) ** 2
    general = _general_sample(data, fields, pairings)
    sides = data.measure(
        {(i, side): test.cast(nw.Int64).sum() for i, p in enumerate(pairings) for side, test in enumerate(p[:2])}
    )
    all_pairs = sum(sides[i, 0] * sides[i, 1] for i in range(len(pairings)))
    found = []
    for part in range(2 if crowded.any() else 1):
        rows = general.filter(pl.len().over(fields) <= CROWD) if part else general
        agree = [_chance_of_agreeing(rows[field]) for field in fields]
        estimates = [(n[part] - equal[part]) * p / (1 - p) for n, p in zip(neighbours, agree, strict=True) if p < 1]
        # A sample may miss every one of a few twins, which were counted on all rows.
        seen = equal[part] * scale if equal[part] or part else twin_rows
        found.append(Odds(round(seen), max(estimates, default=0) * scale, all_pairs * math.prod(agree)))
    return found


def _general_sample(data: Dataset, fields: Sequence[str], pairings: Sequence[Pairing]) -> pl.DataFrame:
    from datalint.dataset.sampling import samples

    return nw.from_native(samples(data).rows).filter(pairings[0].earlier).to_native().select(fields)


def _chance_of_agreeing(values: pl.Series) -> float:
    """That two rows hold the same value. Half a pair is added, since seeing no repeat does not rule one out."""
    counts = values.hash().unique_counts().cast(pl.Int64)
    is_prose = values.dtype == pl.String and values.str.len_chars().sum() >= PROSE_LENGTH * len(values)
    if is_prose and 2 * len(counts) > len(values):
        return 0.0
    return (int((counts * (counts - 1)).sum()) + 1) / (len(values) * (len(values) - 1) + 1)
