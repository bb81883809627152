"""Synthetic rows that lie on the line between two others, as SMOTE makes them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import narwhals as nw
import numpy as np
import polars as pl

from datalint.analysis.arrays import Flags, Floats, Ints, spaced
from datalint.analysis.rounding import FLOAT32_ERROR, FLOAT64_ERROR, step_of
from datalint.analysis.sampling import at_hand, finite, sampled
from datalint.checks.context import Context
from datalint.checks.preprocessing_before_split.imputed_values import oddities
from datalint.dataset.labels import label_kind
from datalint.dataset.partitions import HELD_OUT, TRAIN
from datalint.dataset.rows import Dataset
from datalint.io.table import ROW

SUBJECT = "interpolated rows"
PARENTS = 2
"""The rows between which SMOTE puts a new one."""
PLANE = 2
"""The fewest columns in which a point can miss the line between its parents."""
PROBES = 64
"""Of each class, in each partition. A class of which a tenth is synthetic shows a dozen such rows."""
NEIGHBOURS = 16
"""SMOTE takes a parent among five neighbours, and other synthetic rows come between."""
MOST_COLUMNS = 12
"""Three columns prove a line, so more only cost time."""
MOST_CLASSES = 10
"""With more, all rows are searched together."""
MOST_ROWS = 150_000
"""Of each class. Every probe is compared with them all, in memory."""
MOST_HELD = 600_000
"""The fix holds every row in memory, since a sample separates a synthetic row from its parents."""
MOST_SEARCHED = 4_000
"""Of each class, to explain near-duplicates. That search takes about a second for each thousand."""
MOST_MISSED = 0.03
"""The share of synthetic rows that the search misses because they lie within rounding of a neighbour."""
LEAST_LEVELS, LEAST_KNOWN = 20, 0.9
"""A column with fewer levels is a grid, on which points line up. One with more missing values loses too many rows."""
MOST_CORRELATION, CORRELATION_ROWS = 0.999, 2_000
"""Columns that correlate more, on so many rows, are one measurement in two units."""
MAJORITY_SIZE = 0.9
"""Of the largest class's rows. Oversampling brings the others up to the majority class, so that they nearly tie."""
MARKED_RATIO, MARKED_MARGIN = 2, 0.01
"""An oversampled class has this many times the least class's share of rows off the grid, and this much more."""
OPPOSITE = -0.99
"""The cosine below which two neighbours are worth the exact test. It allows for rounding."""
MOST_OPPOSITE = 0.25
"""Where more of a point's pairs of neighbours line up, the rows lie on a curve by nature."""
ROUNDINGS = 1.5
"""In steps, how far off the line a point may be: it and both its parents were rounded by up to half a step."""
MOST_CHANCE = 1e-7
"""That a point falls as near to one line by accident. Each probe is tried on about a hundred."""
LEAST_MOVING = 0.75
"""The share of columns in which the ends must differ. Rows that differ in a few related columns line up by nature."""
PLAIN_PARTS = np.arange(1, 13)
"""Grids and filled-in time series put a point a plain fraction of the way, such as a half or five twelfths."""
GROUP_ROWS, LEAST_GROUPS = 1_000, 3
"""Rows are compared within groups of this size, so that time grows with the rows and not with their square. Even a
few rows are dealt into so many random groups, to thin them out."""
MOST_ROUNDS, LEAST_YIELD = 30, 0.005
"""The search ends then, or with the round that finds a smaller share of the rows that were left."""


class Interpolated(NamedTuple):
    rows: list[int]
    probed: int
    columns: int


def interpolated(context: Context) -> Interpolated:
    """Of a few probed rows, those that lie between two others with the split running through the three."""
    data = context.data
    names, found, probed = measurements(data, context.features), [], 0
    sizes, clear_sizes = [], []
    for rows in _classes(data, names) if len(names) >= PLANE else ():
        points = rows.select(data.fields(names)).to_numpy()
        held = rows[HELD_OUT].to_numpy() if data.folds else np.arange(rows.height) % 2 == 0
        probes = np.concatenate(
            [partition[spaced(len(partition), PROBES)] for partition in map(np.flatnonzero, (held, ~held))]
        )
        triples = between(points, probes, np.array([step_of(column) for column in points.T]))
        if data.folds:
            triples = triples[held[triples].any(axis=1) & ~held[triples].all(axis=1)]
        middles = np.unique(triples[:, 0])
        sizes.append(rows.height)
        if not len(middles):
            clear_sizes.append(rows.height)
        elif len(middles) >= context.threshold("least_interpolated"):
            found += rows[ROW].gather(middles).to_list()
            probed += len(probes)
    # In two dimensions points can line up by nature, but then in every class: SMOTE leaves the majority as it was.
    untouched = any(clear > MAJORITY_SIZE * max(sizes) for clear in clear_sizes)
    return Interpolated(sorted(found) if len(names) > PLANE or untouched else [], probed, len(names))


def all_interpolated(data: Dataset, least: float) -> list[int] | str:
    """The ROW of each row between two others of its class, in classes with `least` of them; or why there is none."""
    untold = "the interpolated rows cannot be told from the real ones"
    if data.rows > MOST_HELD:
        return f"{untold} in a table of over {MOST_HELD:,} rows"
    fields = data.fields(measurements(data, data.features))
    if len(fields) < PLANE or data.label is None:
        return untold
    label = data.table.fields[data.label]
    rows = data.collect(data.frame.select(ROW, label, *fields)).drop_nulls(label).sort(ROW)
    rows = rows.cast(dict.fromkeys(fields, pl.Float64)).filter(pl.all_horizontal(pl.col(fields).is_finite()))
    found: list[int] = []
    for part in [rows] if rows.height and label_kind(rows[label]) == "numeric" else rows.partition_by(label):
        with np.errstate(all="ignore"):
            made = part[ROW].filter(interpolated_among(part.select(fields).to_numpy()))
        found += made.to_list() if len(made) >= least else []
    return found or untold


def explained_pairs(data: Dataset, pairs: Ints) -> Flags:
    """Which pairs of ROWs of one class hold an interpolated row. Where the rest are few, all of the class's count."""
    names, explained = measurements(data, data.features), np.zeros(len(pairs), dtype=bool)
    for rows in _classes(data, names) if len(names) >= PLANE else ():
        if not (in_class := np.isin(pairs, rows[ROW].to_numpy()).all(axis=1)).any():
            continue
        slab = rows.sort(data.fields(names)).head(MOST_SEARCHED)
        made = slab[ROW].filter(interpolated_among(slab.select(data.fields(names)).to_numpy())).to_numpy()
        hit = np.asarray(np.isin(pairs, made).any(axis=1))
        searched = np.flatnonzero(np.isin(pairs, slab[ROW].to_numpy()).all(axis=1))
        explained |= in_class if (~hit[searched]).sum() < MOST_MISSED * len(made) else hit
    return explained


def interpolated_columns(data: Dataset, features: Sequence[str]) -> list[str]:
    """The columns in which interpolation shows, as many values that are finer than the column's grid."""
    numbers = sampled(data).numbers
    return [name for name in features if name in numbers and oddities(numbers[name]).finer.sum() > LEAST_LEVELS]


def measurements(data: Dataset, features: Sequence[str]) -> list[str]:
    """Columns of fractions with many levels, of which no two are the same in other units."""
    view = sampled(data)
    fine = {
        name: x
        for name in features
        if name != data.label and (x := view.numbers.get(name))
        if len(x.levels) >= LEAST_LEVELS and x.step < 1 and x.known.mean() > LEAST_KNOWN
    }
    names = sorted(fine, key=lambda name: -len(fine[name].levels))[: 2 * MOST_COLUMNS]
    if len(names) < PLANE:
        return []
    rows = spaced(view.rows.height, CORRELATION_ROWS)
    correlations = np.abs(np.corrcoef([np.nan_to_num(fine[name].values[rows], nan=fine[name].mean) for name in names]))
    return [name for index, name in enumerate(names) if not (correlations[index, :index] > MOST_CORRELATION).any()][
        :MOST_COLUMNS
    ]


def _classes(data: Dataset, names: Sequence[str]) -> Iterator[pl.DataFrame]:
    """The rows of each class that may have been oversampled."""
    view, whole = sampled(data), at_hand(data)
    members = [nw.col(ROW) >= 0]
    if data.label and label_kind(labels := view.series(data.label)) != "numeric" and not labels.dtype.is_nested():
        classes = labels.drop_nulls().unique(maintain_order=True)
        members = [data.col(data.label) == one for one in classes] if len(classes) <= MOST_CLASSES else members
    if not view.is_whole:
        members = _marked(data, names, members) or _balanced(data, members)
    for member in members:
        frame = whole.frame.filter(member & (nw.col(TRAIN) | nw.col(HELD_OUT)) if data.folds else member)
        values = {data.table.fields[name]: finite(data, name) for name in names}
        frame = frame.select(ROW, *([HELD_OUT] if data.folds else []), **values).drop_nulls()
        # A slab of one column keeps neighbours together, where a draw would part them.
        x = view.numbers[names[0]].values[view.where(member)]
        if (size := view.weights[view.where(member)].sum()) > MOST_ROWS:
            frame = frame.filter(nw.col(next(iter(values))) <= float(np.nanquantile(x, MOST_ROWS / size)))
        rows = whole.collect(frame.top_k(2 * MOST_ROWS, by=ROW)).sort(ROW)
        if rows.height > PARENTS:
            yield rows


def _marked(data: Dataset, names: Sequence[str], members: Sequence[nw.Expr]) -> list[nw.Expr]:
    """The classes in which some rows are finer than the grid in two columns at once."""
    view = sampled(data)
    columns = [view.numbers[name] for name in interpolated_columns(data, names)]
    finer = [np.isin(x.values, x.levels[oddities(x).finer]) for x in columns]
    marked = np.sum(finer, axis=0) >= PLANE
    shares = [(marked & (rows := view.where(member))).sum() / max(rows.sum(), 1) for member in members]
    return [
        member
        for member, share in zip(members, shares, strict=True)
        if share > MARKED_RATIO * min(shares) + MARKED_MARGIN
    ]


def _balanced(data: Dataset, members: Sequence[nw.Expr]) -> list[nw.Expr]:
    """All classes, where one has exactly a round share of the largest one's rows, as oversampling leaves it."""
    if len(members) <= 1:
        return []
    *smaller, largest = sorted(
        data.measure({index: m.cast(nw.Int64).sum() for index, m in enumerate(members)}).values()
    )
    return list(members) if any(abs(size - round(size / largest, 1) * largest) <= 1 for size in smaller) else []


def _nearest(points: Floats, probes: Ints) -> Ints:
    """Each probe's nearest neighbours by Euclidean distance, by brute force."""
    centred = points - points.mean(axis=0)
    distances = (centred**2).sum(axis=1) - 2 * centred[probes] @ centred.T
    distances[np.arange(len(probes)), probes] = np.inf
    most = min(NEIGHBOURS, len(points) - 1)
    return np.argpartition(distances, most - 1, axis=1)[:, :most]


def between(points: Floats, probes: Ints, steps: Floats) -> Ints:
    """Rows of a probe and the two points that it lies between. `steps` is how each column was rounded."""
    scale = points.std(axis=0) + np.finfo(float).tiny
    # A synthetic row is like no other point. The settings of a designed experiment recur.
    _, which, copies = np.unique(points[:, 0] + np.pi * points[:, 1], return_inverse=True, return_counts=True)
    probes = probes[copies[which[probes]] == 1]
    found = []
    # Neighbours may have been chosen on the columns as they are, or on a common scale.
    for near in (_nearest(points / scale, probes), _nearest(points, probes)):
        first, second = np.triu_indices(near.shape[1], 1)
        arms = (points[near] - points[probes, None]) / scale
        units = arms / np.linalg.norm(arms, axis=2, keepdims=True)
        opposite = (units @ units.transpose(0, 2, 1))[:, first, second] < OPPOSITE
        probe, pair = np.nonzero(opposite & (opposite.mean(axis=1, keepdims=True) < MOST_OPPOSITE))
        triples = np.stack([probes[probe], near[probe, first[pair]], near[probe, second[pair]]], axis=1)
        middle, start, end = (points[triples[:, index]] / scale for index in range(3))
        error = steps / scale + FLOAT32_ERROR * np.abs(middle) + FLOAT64_ERROR
        span = end - start
        # The projection on the line, by weighted least squares.
        fraction = ((middle - start) * span / error**2).sum(axis=1) / ((span / error) ** 2).sum(axis=1)
        on_line = (np.abs(start + fraction[:, None] * span - middle) <= ROUNDINGS * error).all(axis=1)
        chances = np.sort(np.fmin(2 * ROUNDINGS * error / np.abs(span), 1), axis=1)
        parts = fraction[:, None] * PLAIN_PARTS
        plain = (np.abs(parts - np.round(parts)) <= chances[:, :1] * PLAIN_PARTS).any(axis=1)
        moving = (chances < 1).mean(axis=1) >= LEAST_MOVING
        # The finest column only says how far along the point is.
        found.append(
            triples[
                on_line & moving & ~plain & (chances[:, 1:].prod(axis=1) < MOST_CHANCE ** min(1, (len(scale) - 1) / 2))
            ]
        )
    return np.concatenate(found)


def interpolated_among(points: Floats) -> Flags:
    """Which points lie between two others.

    They crowd out each other's parents, so each round takes away those found, and looks again.
    """
    steps, scaled = np.array([step_of(column) for column in points.T]), points / points.std(axis=0)
    rng, found = np.random.default_rng(0), np.zeros(len(points), bool)

    def search(group: Ints) -> None:
        if len(group) > PARENTS:
            found[group[between(points[group], np.arange(len(group)), steps)[:, 0]]] = True

    for _ in range(MOST_ROUNDS):
        before = np.flatnonzero(~found)
        for group in _neighbourhoods(scaled, before, rng):
            search(group)
        # Where synthetic rows are so dense that all of a row's neighbours line up, they show only once thinned out.
        left = rng.permutation(np.flatnonzero(~found))
        for group in np.array_split(left, max(len(left) // GROUP_ROWS + 1, LEAST_GROUPS)):
            search(group)
        if found[before].mean() < LEAST_YIELD:
            break
    return found


def _neighbourhoods(points: Floats, rows: Ints, rng: np.random.Generator) -> Iterator[Ints]:
    """The leaves of a random projection tree. Neighbours that one round separates meet in another."""
    if len(rows) <= GROUP_ROWS:
        yield rows
        return
    for half in np.array_split(rows[np.argsort(points[rows] @ rng.normal(size=points.shape[1]))], 2):
        yield from _neighbourhoods(points, half, rng)
