"""Models of a column from one source's rows, chosen and fitted on half of the sample.

There are two: any function of one statistic of a window, whose edges are found by hill climbing; and a regression on
the window's cells, in time order for any linear filter, or sorted for quantiles and trimmed means.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from datalint.analysis.arrays import Flags, Floats, Ints
from datalint.analysis.rounding import FLOAT64_ERROR
from datalint.checks.future_window.histories import Histories
from datalint.checks.future_window.windows import (
    LAST,
    LEVELS,
    MEDIAN,
    QUANTILE,
    STATISTICS,
    TUNED,
    UNITS,
    Cells,
    Window,
)

SEARCH_ROWS, FIT_ROWS, MOST_CELLS = 120, 1_000, 100_000
"""The rows on which windows are compared, and on which one is fitted or confirmed. Wide windows get fewer."""
LEAST_ROWS = 12
"""For a fit. Without twice as many, only a statistic itself is tried. Fewer whole windows are joined by short ones."""
FILTERS = (Window("rows", -12, 12), Window("rows", 0, 12), Window("rows", -40, 40), Window("rows", 0, 40))
"""Tried after the peak's own reach, for weights that fade, as exponential ones do."""
PROMISING, CLOSE = 0.6, 0.15
"""As shares of a guess's error: a statistic's edges are refined below the first, and it is fitted below the second."""
SAME = 1e-6
"""As a share of a column's usual move. Values that are nearer differ only by float error."""
SPARE_ROWS = (3, 30)
"""Times the rows wanted, those among which whole windows are looked for; and where nulls spoil most wide ones."""
ROWS_PER_WEIGHT, REFITS = 4, 4
"""Of a regression. Each refit sheds most of the outliers that are left."""
STRIDES, MOST_STRIDES = (8, 3, 1), 8
"""By which an edge moves, and how often by each. That reaches about a hundred rows from where a window starts."""
RUNNERS_UP = 3
"""With wrong edges, the right statistic or start may rank so far behind the best."""
PLAIN, CHANGE, RATIO = "{}", "{}, less this row's", "{}, over this row's"

FORMS: dict[str, Callable[[Floats, Floats], Floats]] = {
    PLAIN: lambda one, _: one,
    CHANGE: np.subtract,
    RATIO: np.divide,
}

Predict = Callable[[Floats], Floats]
Feature = tuple[str, str]
"""A statistic, and the form in which it is set against the row's own value."""
CLEARLY_BETTER = 0.1
"""In mean log error, about a tenth. An interpolation that gains less only follows the sample's scatter."""
OUTLYING, OUTLYING_FLOORS = 4, 10
"""A row is left out of a refit beyond so many median errors, unless one step of the column's rounding explains it."""
_FEATURES = [(name, PLAIN) for name in (*STATISTICS, *TUNED)] + [(n, f) for f in (CHANGE, RATIO) for n in LEVELS]


class Model(NamedTuple):
    window: Window
    statistic: str
    form: str
    predict: Callable[[Ints], Floats]
    weights: Floats | None = None
    """Of a linear filter, from its first row to its last."""
    terms_until: Callable[[Ints, Ints], Floats] | None = None
    """Of a regression on cells: its terms for some rows, from windows that are moved to stop at other rows."""

    @property
    def reads_source(self) -> bool:
        """Otherwise it only counts rows or time."""
        return "{v}" in f"{self.statistic}{self.window}"

    @property
    def sharpens(self) -> bool:
        """Whether it has large weights of both signs, as the inverse of a smoothing filter does."""
        return self.weights is not None and bool(np.linalg.norm(self.weights) > abs(self.weights.sum()))


class Partner(NamedTuple):
    """A second source, and the `values` of a formula of the two, which then stand for the first one's."""

    source: int
    is_later: bool
    """Whether it is read in the same row as the first, or else in the column's own."""
    values: Floats
    steps: tuple[float, ...]
    """How far one step of each source's rounding moves the formula."""


class Pair:
    """A column and a source, with the rows to `pick` a model on and those to `confirm` it on.

    As its own source, a column offers its recorded values: those on its usual grid, which computed ones need not be.
    """

    def __init__(
        self, sample: Histories, column: int, source: int, period: str | None = None, partner: Partner | None = None
    ) -> None:
        self.sample, self.column, self.source, self.partner = sample, column, source, partner
        self.sources = [source, partner.source] if partner else [source]
        self.stored, self.values = sample.values[column], partner.values if partner else sample.values[source]
        if source == column:
            self.values = sample.recorded(column)
        self.nulls, rows = np.append(0, np.cumsum(np.isnan(self.values))), sample.observations(column, period)
        self.is_small = len(rows) < 2 * LEAST_ROWS
        self.pick, self.confirm = (rows, rows) if self.is_small else (rows[::2], rows[1::2])
        self.guess = float(np.abs(np.diff(self.stored[rows])).mean()) if len(rows) > 1 else 0.0
        self.floor = max(sample.step(column) / OUTLYING_FLOORS, SAME * self.guess)
        self.ranked = cache(self._ranked)
        self._unsuited = {name for name, one in TUNED.items() if not one.suits(self.stored[rows[:SEARCH_ROWS]]).all()}

    @property
    def tried_on_confirming_rows(self) -> int:
        """Too few rows are not divided, so each statistic of each window that was compared counts as a test."""
        return len(_FEATURES) * max(self.ranked.cache_info().currsize, 1) if self.is_small else 1

    def bounds(self, window: Window, rows: Ints) -> tuple[Ints, Ints, Flags]:
        return self.sample.bounds(window, rows, self.values)

    def cells(self, window: Window, rows: Ints) -> Cells:
        return Cells(self.values, self.sample.times, rows, *self.bounds(window, rows)[:2])

    def usable(self, window: Window, rows: Ints, most: int) -> Ints:
        """Rows whose window is whole and has no null, where there are enough: any way to compute it agrees on those."""
        rows = rows[: SPARE_ROWS[window.unit != "time" and bool(self.nulls[-1])] * most]
        low, high, whole = self.bounds(window, rows)
        full = whole & (self.nulls[high] == self.nulls[low]) & (window.unit not in ("gap", "event"))
        kept = next((t for t in (full, whole) if t.sum() >= LEAST_ROWS), whole | (window.unit == "rows") & (low < high))
        return rows[kept][: min(most, max(MOST_CELLS // (high - low).max(initial=1), 2 * LEAST_ROWS))]

    def features(self, cells: Cells, wanted: Sequence[Feature], setting: float | None = None) -> Floats:
        """Without a `setting`, each of TUNED takes the one that suits these very rows."""
        found = {name: STATISTICS[name](cells) for name in dict(wanted) if name in STATISTICS}
        for name in dict(wanted).keys() & TUNED.keys():
            learn, statistic, _ = TUNED[name]
            found[name] = statistic(cells, learn(cells, self.stored[cells.rows]) if setting is None else setting)
        lines = np.array([FORMS[form](found[name], cells.own) for name, form in wanted], float)
        lines[np.isinf(lines)] = np.nan
        return lines

    def loss(self, errors: Floats) -> Floats:
        """Logs reward rows that are exact, and forgive a few that are far off."""
        return np.asarray(np.log(np.where(np.isnan(errors), self.guess, errors) + self.floor).mean(axis=-1))

    def _ranked(self, window: Window, wanted: tuple[Feature, ...] = ()) -> list[tuple[float, Feature]]:
        """How far the column is from a function of each feature: the error of interpolating between neighbours."""
        if len(rows := self.usable(window, self.pick, SEARCH_ROWS)) < (2 if self.is_small else LEAST_ROWS):
            return [(np.inf, _FEATURES[0])]
        names = wanted or [one for one in _features(window) if one[0] not in self._unsuited]
        x, y = self.features(self.cells(window, rows), names), self.stored[rows]
        errors = np.abs(x - y)
        if not self.is_small:
            x, y = np.sort(x, axis=1), y.take(np.argsort(x, axis=1))
            share = (x[:, 1:-1] - x[:, :-2]) / (span := x[:, 2:] - x[:, :-2])
            share[span == 0] = 0
            errors = np.abs(y[:, :-2] + share * (y[:, 2:] - y[:, :-2]) - y[:, 1:-1])
        losses = np.exp(self.loss(errors)) - self.floor
        return sorted(
            zip(((losses / self.guess / SAME).round() * SAME).tolist(), names, strict=True), key=lambda one: one[0]
        )

    def fitted(self, terms: Callable[[Ints], Floats], rows: Ints) -> tuple[Callable[[Ints], Floats], Floats | None]:
        """A regression on these terms; on one alone, an interpolation where that is clearly better."""
        x, y = terms(rows), self.stored[rows]
        x, y = x[known := ~np.isnan(x).any(axis=1)], y[known]
        if self.is_small or len(y) < max(2 * x.shape[1], LEAST_ROWS):
            return lambda at: terms(at)[:, 0] * (1 if x.shape[1] == 1 else np.nan), None
        link, weights = _regression(x, y, self.floor)
        if x.shape[1] == 1:
            losses = [self.loss(np.abs(one(x[1::2]) - y[1::2])) for one in (link, _interpolation(x[::2], y[::2]))]
            link = _interpolation(x, y) if losses[1] < losses[0] - CLEARLY_BETTER else link
        return lambda at: link(terms(at)), weights

    def of_statistic(self, window: Window) -> Iterator[Model]:
        if not self.guess or self.ranked(window)[0][0] > CLOSE:
            return
        feature, rows = self.ranked(window)[0][1], self.usable(window, self.pick, FIT_ROWS)
        setting = (
            TUNED[feature[0]].setting(self.cells(window, rows), self.stored[rows]) if feature[0] in TUNED else None
        )
        predict, _ = self.fitted(lambda at: self.features(self.cells(window, at), [feature], setting).T, rows)
        yield Model(window, *feature, predict)

    def of_cells(self, window: Window, *, ordered: bool = False) -> Iterator[Model]:
        width = (window.last or 0) - (window.first or 0) + 1

        def terms_until(at: Ints, stop: Ints) -> Floats:
            cells = np.maximum(stop[:, None] + np.arange(-width, 0), self.sample.start[at, None])
            found = self.values.take(cells, mode="clip")
            found[~self.bounds(window, at)[2]] = np.nan
            return np.column_stack([np.sort(found, axis=1), self.values[at]]) if ordered else found

        def terms(at: Ints) -> Floats:
            return terms_until(at, at + (window.last or 0) + 1)

        if window.unit == "rows" and None not in window and 2 < width < SEARCH_ROWS:
            predict, weights = self.fitted(terms, self.usable(window, self.pick, SEARCH_ROWS + ROWS_PER_WEIGHT * width))
            words = "a quantile or trimmed mean of {v} over {w}" if ordered else "a weighted sum of {v} over {w}"
            yield Model(window, words, PLAIN, predict, None if ordered else weights, terms_until)

    def models(self, starts: Sequence[Window], near: int, last: float = np.inf) -> Iterator[Model]:
        """The simplest first. The peaks of correlation lie within `near` rows, and no window ends after `last`."""
        starts = sorted(starts if self.guess else (), key=lambda window: self.ranked(window)[0][0])
        firsts = {window.unit: window for window in starts[::-1]}
        # No climb leads from an endless window to a bounded one.
        bounded = next((window for window in starts if window.unit == "rows" and None not in window), None)
        for best in (window for window in starts if window in (firsts[window.unit], bounded)):
            if self.ranked(best)[0][0] <= PROMISING:
                yield from self.of_statistic(best)
                if (top := self._climbed(best, last)) != best:
                    yield from self.of_statistic(top)
                for window in dict.fromkeys([top, *starts[:RUNNERS_UP]] if best == bounded else ()):
                    yield from self.of_cells(window, ordered=True)
        for window in (Window("rows", -near, near), *FILTERS) if starts else ():
            yield from self.of_cells(window._replace(last=int(min(window.last or 0, last))))

    def _climbed(self, best: Window, last: float) -> Window:
        size = max(abs(best.first or 0), abs(best.last or 0))
        step = 1 if best.unit == "rows" else next((one for one in UNITS.values() if 2 * one <= size), UNITS["day"])
        for stride in (stride for stride in STRIDES if stride == 1 or stride * step <= size):
            wanted = tuple(feature for _, feature in self.ranked(best)[: 1 + RUNNERS_UP])
            # The median of a part of a window is often just another quantile of the whole, and so a false summit.
            wanted += ((QUANTILE, PLAIN),) * (wanted[0][0] == MEDIAN)
            for _ in range(MOST_STRIDES):
                # Most forward windows begin at the row, and a long stride from there leads to a false summit.
                pinned = stride > 1 and best.first in (0, 1)
                moves = (one for one in best.moved(stride * step, pinned=pinned) if (one.last or 0) <= last)
                if best == (best := min(moves, key=lambda window: self.ranked(window, wanted)[0][0], default=best)):
                    break
        return best


@lru_cache
def _features(window: Window) -> list[Feature]:
    is_one = window.unit == "rows" and window.is_single
    # Either end of a fixed window is a single row, and only a gap has ends to interpolate between.
    idle = [" at "] * (window.unit == "rows" and None not in window) + ["interpolated"] * (window.unit != "gap")
    return [one for one in _FEATURES if (one[0] == LAST if is_one else not any(w in one[0] for w in idle))]


def _regression(x: Floats, y: Floats, floor: float) -> tuple[Predict, Floats]:
    """Least squares, refitted without the rows that it misses by most."""
    kept = np.ones(len(y), bool)
    for _ in range(REFITS):
        centre, mean = x[kept].mean(axis=0), y[kept].mean()
        gram = (terms := x[kept] - centre).T @ terms
        ridge = FLOAT64_ERROR * gram.max() or 1
        weights = np.linalg.solve(gram + np.eye(len(gram)) * ridge, terms.T @ (y[kept] - mean))
        errors = np.abs((x - centre) @ weights + mean - y)
        limit = max(OUTLYING * np.sort(errors)[len(y) // 2], OUTLYING_FLOORS * floor)
        if (kept := errors <= limit).all() or not kept.any():
            break
    return lambda values: np.asarray((values - centre) @ weights + mean), weights


def _interpolation(x: Floats, y: Floats) -> Predict:
    """Through the points that lie between their neighbours, as all on a monotone curve do."""
    x, y = np.sort(x[:, 0]), y[np.argsort(x[:, 0])]
    kept = np.pad(np.diff(y)[1:] * np.diff(y)[:-1] >= 0, 1, constant_values=True)
    return lambda values: np.asarray(np.interp(values[:, 0], x[kept], y[kept]))
