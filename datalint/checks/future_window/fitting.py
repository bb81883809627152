"""Models of a column from one source's rows, chosen and fitted on half of the sample.

There are two: any function of one statistic of a window, whose edges are found by hill climbing; and a regression on
the window's cells, in time order for any linear filter, or sorted for quantiles and trimmed means.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from datalint.analysis.arrays import Flags, Floats, Ints
from datalint.checks.future_window.histories import Histories
from datalint.checks.future_window.windows import LAST, LEVELS, STATISTICS, UNITS, Cells, Window

SEARCH_ROWS, FIT_ROWS, MOST_CELLS = 120, 1_000, 100_000
"""The rows on which windows are compared, and on which one is fitted or confirmed. Wide windows get fewer."""
LEAST_ROWS = 12
"""For a fit. Without twice as many, only a statistic itself is tried. Fewer whole windows are joined by short ones."""
FILTERS = (Window("rows", -12, 12), Window("rows", 0, 12), Window("rows", -40, 40), Window("rows", 0, 40))
"""Tried after the peak's own reach, for weights that fade, as exponential ones do."""
PROMISING, CLOSE = 0.6, 0.15
"""As shares of a guess's error: a statistic's edges are refined below the first, and it is fitted below the second."""
PLAIN, CHANGE, RATIO = "{}", "{}, less this row's", "{}, over this row's"
ABOVE, BELOW = "how often {v} is high in {w}", "how often {v} is low in {w}"

Predict = Callable[[Floats], Floats]
Feature = tuple[str, str]
"""A statistic, and the form in which it is set against the row's own value."""
CLEARLY_BETTER = 0.1
"""In mean log error, about a tenth. An interpolation that gains less only follows the sample's scatter."""
OUTLYING, OUTLYING_FLOORS = 4, 10
"""A row is left out of a refit beyond so many median errors, unless one step of the column's rounding explains it."""
_BEYOND = {ABOVE: np.greater_equal, BELOW: np.less_equal}
_FEATURES = [(name, PLAIN) for name in (*STATISTICS, *_BEYOND)] + [(n, f) for f in (CHANGE, RATIO) for n in LEVELS]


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
        self.floor = max(sample.step(column) / 10, 1e-6 * self.guess)
        self.ranked, self._is_share = cache(self._ranked), bool(np.fmax.reduce(self.stored[rows], initial=0) <= 1)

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
        rows = rows[: (3 if window.unit == "time" or not self.nulls[-1] else 30) * most]
        low, high, whole = self.bounds(window, rows)
        full = whole & (self.nulls[high] == self.nulls[low]) & (window.unit not in ("gap", "event"))
        kept = next((t for t in (full, whole) if t.sum() >= LEAST_ROWS), whole | (window.unit == "rows") & (low < high))
        return rows[kept][: min(most, max(MOST_CELLS // (high - low).max(initial=1), 2 * LEAST_ROWS))]

    def thresholds(self, cells: Cells) -> dict[str, float]:
        """A count or a share of the cells beyond a threshold gives the threshold away by its total."""
        ordered, stored = np.sort(cells.values[cells.known]), self.stored[cells.rows]
        beyond = int(np.clip(np.rint(stored @ cells.count if self._is_share else stored.sum()), 1, len(ordered)))
        return {ABOVE: ordered[-beyond], BELOW: ordered[beyond - 1]} if beyond else {ABOVE: np.nan, BELOW: np.nan}

    def features(self, cells: Cells, wanted: Sequence[Feature], thresholds: Mapping[str, float] = {}) -> Floats:
        found = {name: STATISTICS[name](cells) for name in dict(wanted) if name in STATISTICS}
        for name in dict(wanted).keys() & _BEYOND.keys():
            thresholds = thresholds or self.thresholds(cells)
            found[name] = _BEYOND[name](cells.values, thresholds[name]).sum(axis=1) / cells.count**self._is_share
        lines = np.array([found[name] for name, _ in wanted], float)
        forms = np.array([[form is CHANGE, form is RATIO] for _, form in wanted])
        lines = np.where(forms[:, :1], lines - cells.own, np.where(forms[:, 1:], lines / cells.own, lines))
        return np.where(np.isfinite(lines), lines, np.nan)

    def loss(self, errors: Floats) -> Floats:
        """Logs reward rows that are exact, and forgive a few that are far off."""
        return np.asarray(np.log(np.where(np.isnan(errors), self.guess, errors) + self.floor).mean(axis=-1))

    def _ranked(self, window: Window, wanted: tuple[Feature, ...] = ()) -> list[tuple[float, Feature]]:
        """How far the column is from a function of each feature: the error of interpolating between neighbours."""
        if len(rows := self.usable(window, self.pick, SEARCH_ROWS)) < (2 if self.is_small else LEAST_ROWS):
            return [(np.inf, _FEATURES[0])]
        is_one = window.unit == "rows" and window.first == window.last
        # Either end of a fixed window is a single row, and only a gap has ends to interpolate between.
        idle = [" at "] * (window.unit == "rows" and None not in window) + ["interpolated"] * (window.unit != "gap")
        names = wanted or [
            one for one in _FEATURES if (one[0] == LAST if is_one else not any(w in one[0] for w in idle))
        ]
        x, y = self.features(self.cells(window, rows), names), self.stored[rows]
        errors = np.abs(x - y)
        if not self.is_small:
            x, y = np.sort(x, axis=1), y[np.argsort(x, axis=1)]
            share = np.where(x[:, 2:] == x[:, :-2], 0.0, (x[:, 1:-1] - x[:, :-2]) / (x[:, 2:] - x[:, :-2]))
            errors = np.abs(y[:, :-2] + share * (y[:, 2:] - y[:, :-2]) - y[:, 1:-1])
        losses = np.exp(self.loss(errors)) - self.floor
        return sorted(zip((losses / self.guess).round(6).tolist(), names, strict=True), key=lambda one: one[0])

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
        thresholds = self.thresholds(self.cells(window, rows)) if feature[0] in _BEYOND else {}
        predict, _ = self.fitted(lambda at: self.features(self.cells(window, at), [feature], thresholds).T, rows)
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
            predict, weights = self.fitted(terms, self.usable(window, self.pick, SEARCH_ROWS + 4 * width))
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
                for window in dict.fromkeys([top, *starts[:3]] if best == bounded else ()):
                    yield from self.of_cells(window, ordered=True)
        for window in (Window("rows", -near, near), *FILTERS) if starts else ():
            yield from self.of_cells(window._replace(last=int(min(window.last or 0, last))))

    def _climbed(self, best: Window, last: float) -> Window:
        size = max(abs(best.first or 0), abs(best.last or 0))
        step = 1 if best.unit == "rows" else next((one for one in UNITS.values() if 2 * one <= size), UNITS["day"])
        for stride in (stride for stride in (8, 3, 1) if stride == 1 or stride * step <= size):
            wanted = tuple(feature for _, feature in self.ranked(best)[:4])
            for _ in range(8):
                # Most forward windows begin at the row, and a long stride from there leads to a false summit.
                pinned = stride > 1 and best.first in (0, 1)
                moves = (one for one in best.moved(stride * step, pinned=pinned) if (one.last or 0) <= last)
                if best == (best := min(moves, key=lambda window: self.ranked(window, wanted)[0][0], default=best)):
                    break
        return best


def _regression(x: Floats, y: Floats, floor: float) -> tuple[Predict, Floats]:
    """Least squares, refitted without the rows that it misses by most."""
    kept = np.ones(len(y), bool)
    for _ in range(4):
        centre, mean = x[kept].mean(axis=0), y[kept].mean()
        gram = (terms := x[kept] - centre).T @ terms
        weights = np.linalg.solve(gram + np.eye(len(gram)) * (1e-12 * gram.max() + 1e-300), terms.T @ (y[kept] - mean))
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
