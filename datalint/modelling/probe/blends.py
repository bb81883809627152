"""The rows that oversampling made by interpolation. `check` proves that there are some; mending needs them all."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from datalint.checks.context import Context
from datalint.checks.undeclared.preprocessing_before_split.interpolating import SUBJECT, measurements
from datalint.dataset.labels import label_kind
from datalint.dataset.table import ROW
from datalint.findings import Finding
from datalint.modelling.target import Array, labelled_rows
from datalint.screens.precision import step_of
from datalint.screens.segments import between

PREPROCESSING = "preprocessing-before-split"
MOST_ROWS = 600_000
"""The search holds every row, since a sample parts a blend from the rows that it was made of."""
GROUP_ROWS = 1_000
"""Rows are compared within groups of this many, so that the time grows with the rows and not with their square."""
MOST_ROUNDS = 30
LEAST_YIELD = 0.005
"""The search ends with the round that finds a smaller share of the rows that were left."""


def is_resampling(finding: Finding) -> bool:
    """Whether it was seen in the rows, or declared as a step."""
    return finding.rule == PREPROCESSING and finding.subject.partition("\0")[0] in (SUBJECT, "resample")


def blends_in(context: Context) -> list[int]:
    """The ROW of each row that lies between two others of its class; none where the table is too large to search."""
    data, label = context.data, context.spec.label
    fields, classes = data.fields(measurements(data, data.features)), data.table.fields[label]
    if len(fields) < 2 or data.rows > MOST_ROWS:
        return []
    rows = data.collect(labelled_rows(data, label).select(ROW, classes, *fields)).sort(ROW)
    rows = rows.cast(dict.fromkeys(fields, pl.Float64)).filter(pl.all_horizontal(pl.col(fields).is_finite()))
    found: list[int] = []
    if not rows.height:
        return found
    for part in [rows] if label_kind(rows[classes]) == "numeric" else rows.partition_by(classes):
        with np.errstate(all="ignore"):
            blends = part[ROW].filter(_interpolated(part.select(fields).to_numpy()))
        found += blends.to_list() if len(blends) >= context.threshold("least_interpolated") else []
    return found


def _interpolated(points: Array) -> Array:
    """A mask. Blends crowd out each other's parents, so each round takes away those found, and looks again."""
    steps, scaled = np.array([step_of(column) for column in points.T]), points / points.std(axis=0)
    rng, found = np.random.default_rng(0), np.zeros(len(points), bool)

    def search(group: Array) -> None:
        if len(group) > 2:
            found[group[between(points[group], np.arange(len(group)), steps)[:, 0]]] = True

    for _ in range(MOST_ROUNDS):
        before = np.flatnonzero(~found)
        for group in _neighbourhoods(scaled, before, rng):
            search(group)
        # Where blends are so dense that all of a row's neighbours line up, they show only once thinned out.
        left = rng.permutation(np.flatnonzero(~found))
        for group in np.array_split(left, max(len(left) // GROUP_ROWS + 1, 3)):
            search(group)
        if found[before].mean() < LEAST_YIELD:
            break
    return found


def _neighbourhoods(points: Array, rows: Array, rng: np.random.Generator) -> Iterator[Array]:
    """Halved along random directions, so that neighbours which one round parts meet in another."""
    if len(rows) <= GROUP_ROWS:
        yield rows
        return
    for half in np.array_split(rows[np.argsort(points[rows] @ rng.normal(size=points.shape[1]))], 2):
        yield from _neighbourhoods(points, half, rng)
