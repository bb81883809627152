"""Which column might follow which recipe from which source, without comparing every pair of columns.

Each recipe is worked out on a few rows for all sources at once, and each column is looked up among the results.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from datalint.screens.histories.panel import Array, Columns, Kind, Panel, Reach, Tolerance
from datalint.screens.histories.recipes import MICROS, STEPS, Recipe, recipes

PROBES = 64
"""The rows on which a recipe is tried."""
PROBED_CELLS = 12_000
"""Copies and labels are often zero, so they get as many more rows as fit in this, up to eight times as many."""
SINGLES = 12
"""The probes that are looked up one by one, which forgives rounding and some wrong rows."""
BUNDLE = 16
"""Probes are also looked up in bundles of this many, which tells columns of few values apart."""
MOST_EQUALS = 6
"""A value that more sources give points to none of them."""
LEAST_PROBE_SHARE = 0.75
SMOOTH = 0.2
"""The least correlation with the row before. Overlapping windows have a half or more."""


@dataclass(frozen=True)
class Sample:
    """`labels` are the columns that hold the label, or mark one of its classes."""

    panel: Panel
    values: Array
    kinds: Sequence[Kind]
    labels: Sequence[int]

    @cached_property
    def shuffled(self) -> Array:
        return np.random.default_rng(0).permutation(len(self.values))

    def of_kind(self, *kinds: Kind) -> Array:
        return np.isin(self.kinds, kinds)

    @cached_property
    def tolerance(self) -> Tolerance:
        return Tolerance.of(self.values[self.shuffled[:400]], self.of_kind("number"))

    def slack(self, columns: Array | int, stored: Array, recipe: Recipe) -> Array:
        absolute, relative, coarse = (part[columns] for part in self.tolerance)
        whole = (absolute > 0.5) | coarse
        return np.asarray(np.maximum(absolute, whole * recipe.form.slack) + relative * np.abs(stored))


class Candidate(NamedTuple):
    column: int
    source: int
    recipe: Recipe
    share: float


def candidates(sample: Sample) -> Iterator[Candidate]:
    """In the order of the recipes."""
    panel, values = sample.panel, sample.values
    shapes, varying = _shapes(sample)
    is_label = np.isin(np.arange(len(varying)), sample.labels)
    pools = {kind: varying & sample.of_kind(kind) for kind in ("number", "time")}
    pools |= {"any": varying, "label": varying & is_label, "rows": sample.of_kind("rows")}
    sources = {name: np.flatnonzero(pool) for name, pool in pools.items()}
    matrices = {name: Columns(np.take(values, chosen, axis=1)) for name, chosen in sources.items()}
    many = int(np.clip(PROBED_CELLS // values.shape[1], 2 * PROBES, 8 * PROBES))
    longest = panel.lengths.max()

    @cache
    def probes(reach: Reach, count: int) -> tuple[Array, Array, Array]:
        for rows in (sample.shuffled[: 3 * count], sample.shuffled):
            low, high, judged, _ = panel.windows(reach, rows)
            chosen = np.flatnonzero(judged & (low < high))[:count]
            if len(chosen) == count:
                break
        return rows[chosen], low[chosen], high[chosen]

    for recipe in recipes(sorted({*STEPS, *_far_steps(sample, varying)}), _gaps(panel)):
        columns, pool, (first, last, timed) = shapes[recipe.shape], recipe.sources, recipe.reach
        if not (len(columns) and len(sources[pool])) or (not timed and max(-(first or 0), last or 0) >= longest):
            continue
        rows, low, high = probes(recipe.reach, many if recipe.is_copy or pool == "label" else PROBES)
        if len(rows):
            own = matrices[pool].values[rows]
            made = recipe.form.apply(matrices[pool].over(recipe.statistic, low, high), own, np.log)
            yield from _matches(sample, recipe, columns, sources[pool], values[rows][:, columns], made, own)


def _shapes(sample: Sample) -> tuple[dict[str, Array], Array]:
    """The columns of each shape, and whether each changes within a history."""
    values, follows = sample.values, sample.panel.follows
    changes = np.abs(np.diff(values, axis=0)) > 0
    gaps = np.isnan(values)
    varying = (changes | (gaps[1:] != gaps[:-1]))[follows - 1].any(axis=0)
    some = follows[:: len(follows) // 1_000 + 1]
    middle = np.sort(values[some], axis=0)[(~gaps[some]).sum(axis=0) // 2, np.arange(values.shape[1])]
    now, before = (np.nan_to_num(values[rows] - middle) for rows in (some, some - 1))
    # Signs, as well as sizes, so that one outlier does not hide the likeness.
    smooth = np.any([_alike(now, before), _alike(np.sign(now), np.sign(before))], axis=0)
    moving = changes[follows - 1].any(axis=0)
    masks = {
        "any": varying,
        "smooth": moving & smooth & sample.of_kind("number"),
        "static": ~moving & changes.any(axis=0),
    }
    return {shape: np.flatnonzero(mask) for shape, mask in masks.items()}, varying


def _alike(now: Array, before: Array) -> Array:
    return np.asarray((now * before).sum(axis=0) >= SMOOTH * np.sqrt((now**2).sum(axis=0) * (before**2).sum(axis=0)))


def _gaps(panel: Panel) -> tuple[float, float] | None:
    gaps = (panel.times[panel.follows] - panel.times[panel.follows - 1]) / MICROS
    if gaps.min() == gaps.max():
        return None
    return float(np.quantile(gaps, 0.1)), float((panel.times[panel.stop - 1] - panel.times).max() / MICROS)


def _far_steps(sample: Sample, varying: Array) -> list[int]:
    """The distances at which the values of some early rows turn up again in another column."""
    panel, fine = sample.panel, np.flatnonzero(varying & ~sample.tolerance.coarse)
    if panel.lengths.max() <= STEPS[30] or len(fine) < 2:
        return []
    start = int(panel.start[np.argmax(panel.stop - panel.start)])
    stretch = sample.values[start : panel.stop[start]][:, fine]
    # Three values in a row are rare even where one is common.
    marks = (stretch[:-2] + np.e * stretch[1:-1] + np.pi * stretch[2:]).ravel()
    asked = np.unique([0, len(stretch) // 8, len(stretch) // 3])[:, None] * len(fine) + np.arange(len(fine))
    asked = asked.ravel()[np.argsort(marks[asked.ravel()])]
    found = asked[np.minimum(np.searchsorted(marks[asked], marks), len(asked) - 1)]
    cells = np.flatnonzero(marks[found] == marks)
    found = found[cells]
    rare = np.bincount(found, minlength=1)[found] <= MOST_EQUALS
    steps = (cells // len(fine) - found // len(fine))[rare & (cells % len(fine) != found % len(fine))]
    distinct, seen = np.unique(steps[steps > 0], return_counts=True)
    return [int(step) for step in distinct[np.argsort(-seen, kind="stable")][: len(STEPS)]]


@cache
def _bundles(probes: int) -> Array:
    """Weights that make one number of each bundle."""
    return np.asarray(
        (np.arange(probes) // BUNDLE == np.arange(-(-probes // BUNDLE))[:, None]) * np.sqrt(np.arange(probes) + 2.5)
    )


def _matches(
    sample: Sample, recipe: Recipe, columns: Array, sources: Array, stored: Array, made: Array, own: Array
) -> Iterator[Candidate]:
    """`stored` holds the columns on the probes, `made` the recipe's result for each source, and `own` the source."""
    slack, weights = sample.slack(columns, stored, recipe), _bundles(len(stored))
    filled = np.where(np.isnan(stored), 0.0, stored)
    bundled = weights @ filled
    singles = (
        stored[:SINGLES] if recipe.form.slack else np.where(sample.tolerance.coarse[columns], np.nan, stored[:SINGLES])
    )
    sought = np.vstack([singles, np.where(bundled == 0, np.nan, bundled)])
    within = np.vstack([slack[:SINGLES], weights @ np.abs(filled) * 1e-7])
    offered = np.vstack([made[:SINGLES], weights @ np.where(np.isfinite(made), made, 0.0)])
    column, source = _voted(sought, within, offered)
    other = columns[column] != sources[source]
    if not other.any():
        return
    column, source = column[other], source[other]
    stored, made = stored[:, column], made[:, source]
    equal = np.abs(stored - made) <= slack[:, column]
    shares = equal.sum(axis=0) / np.maximum((~np.isnan(stored - made)).sum(axis=0), 1)
    news = (equal & (stored != own[:, source])).any(axis=0)
    for place in np.flatnonzero((shares >= LEAST_PROBE_SHARE) & news):
        yield Candidate(int(columns[column[place]]), int(sources[source[place]]), recipe, float(shares[place]))


def _voted(sought: Array, within: Array, offered: Array) -> tuple[Array, Array]:
    """The pairs of a column of `sought` and one of `offered` that are equal on two lines or more."""
    sources = offered.shape[1]
    order = np.argsort(offered, axis=1)
    ordered = np.take_along_axis(offered, order, axis=1)
    low = np.array([line.searchsorted(least) for line, least in zip(ordered, sought - within, strict=True)])
    high = np.array([line.searchsorted(most, "right") for line, most in zip(ordered, sought + within, strict=True)])
    line, column = np.nonzero((high > low) & (high - low <= MOST_EQUALS) & ~np.isnan(sought))
    low, sizes = low[line, column], (high - low)[line, column]
    places = np.repeat(line * sources + low - sizes.cumsum() + sizes, sizes) + np.arange(sizes.sum())
    pairs = np.sort(np.repeat(column, sizes) * sources + order.ravel()[places])
    return np.divmod(np.unique(pairs[1:][pairs[1:] == pairs[:-1]]), sources)
