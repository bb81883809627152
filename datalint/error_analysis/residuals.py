"""Curves, fans, steps and drifts in the residuals of a numeric label."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl

from datalint.analysis.arrays import spaced
from datalint.analysis.significance import log_chi_square_tail, log_p_limit
from datalint.dataset.disclosure import LEAST_ROWS, WITHHELD
from datalint.error_analysis.binning import FIRST, Binning, numbers_of
from datalint.error_analysis.cases import Cases, subsample
from datalint.error_analysis.traits import FALSE_ALARMS
from datalint.models.target import Array
from datalint.prose import about, number_words, rounded

MOST_BINS = 200
"""Shapes are fitted to bin means, so their cost does not grow with the rows."""
ROWS_PER_BIN = 5
"""At least, on average. The spread within bins estimates the residual variance."""
FEWEST_GROUPS = 2
"""A pattern, or a plot of one, compares bins with each other. With just so many, their order means nothing."""
KNOTS = 9
"""Of the most flexible curve, a linear spline: enough for a few bends."""
TERM_COST = 5
"""In chi-square, what each further term must gain for a shape to be preferred. A step's position counts as two."""
STEP_SHARE = 0.8
"""A step explains at least this much of what the spline does."""
LEAST_SHARE = 0.01
"""Of the variance that is left, for a pattern to merit a fix."""
LEAST_SHARE_OF_ALL = 0.003
"""Taking one pattern out leaves a trace of it, which must not pass for another."""
LEAST_WIDENING = 1.4
"""The variance doubles. Below that, weighting rows gains little."""
MOST_ROUNDS = 4
"""Later patterns are mostly what the earlier fits left behind."""
TAIL = 0.005
"""The share of residuals at either end that are winsorised, so that a few wild rows make no pattern."""
SAME_PATTERN, SAME_PATTERN_IN_FITTED = 0.8, 0.25
"""Another axis is named too, where it shows the same pattern at this share of the strength."""
TIME_FIRST = 1.1
"""A feature that merely grows with time must not take the blame for a drift."""
LEAST_JUMP_SQUARES = 1e-6
"""A jump with a smaller sum of squares left is the other terms again, but for float error."""
BUCKETS = 20
"""Points on a plot: more crowd a phone's width."""
BAND_QUANTILES = (0.5, 0.1, 0.9)
"""A plot's line, and the band around it."""
SWING_QUANTILES, FAN_QUANTILES = (0.02, 0.98), (0.05, 0.95)
"""The range of a fitted curve, and of a fitted spread, is measured without its ends, where few rows hold it."""
MOST_WIDENING = 100
"""Keeps the ratio finite where the narrow end of a fan is fitted at zero or below."""
STEP_PRECISION = 10
"""A step's position is rounded as if the axis had this many ticks."""

Form = Literal["line", "curve", "step", "levels"]
Name = Literal["curve", "fan", "step", "drift"]
FIXES: dict[Name, str] = {
    "curve": "add a nonlinear term for {}, such as a spline, or use a model that bends",
    "fan": "weight rows by their spread along {}",
    "step": "add an indicator for the change in {}, or find out what changed there",
    "drift": "retrain on recent rows, or add a feature for the trend along {}",
}
FIX_FOR_LEVELS = "give each level of {} a term of its own"


def _quantile_starts(x: Array, bins: int) -> Array:
    """Where each quantile bin of the sorted `x` begins. Equal values share a bin."""
    return np.unique(np.searchsorted(x, x[spaced(len(x), bins)]))


class Axis(NamedTuple):
    """The rows at `indices`, in the order of `x`, in bins that begin at `starts` and never separate equal values."""

    indices: Array
    x: Array
    starts: Array
    is_ordered: bool

    @classmethod
    def of(cls, values: Array, *, is_ordered: bool = True) -> "Axis":
        indices = np.flatnonzero(np.isfinite(values))
        indices = indices[np.argsort(values[indices], kind="stable")]
        x = values[indices]
        starts = np.flatnonzero(np.append(True, x[1:] != x[:-1]))
        bins = max(min(MOST_BINS, len(x) // ROWS_PER_BIN), 1)
        if is_ordered and len(starts) > bins:
            starts = _quantile_starts(x, bins)
        return cls(indices, x, starts, is_ordered and len(starts) > FEWEST_GROUPS)

    @property
    def sizes(self) -> Array:
        return np.diff(self.starts, append=len(self.x))

    def means(self, ordered: Array) -> Array:
        return np.asarray(np.add.reduceat(ordered, self.starts) / self.sizes)


class Shape(NamedTuple):
    """`fit` is centred, and in the axis's order. `share` is its part of the variance of all the values."""

    form: Form
    fit: Array
    share: float
    at: int = 0
    """For a step, the index on the axis of the first row after it."""


def _shape_along(axis: Axis, values: Array, clusters: Array, tried: int, *, beyond_line: bool = False) -> Shape | None:
    """The plainest shape that fits, if chance on any of `tried` axes would not give it."""
    if len(axis.starts) < FEWEST_GROUPS or not values[axis.indices].std():
        return None
    y = values[axis.indices] - values[axis.indices].mean()
    form, terms, at, fit, line = _best_shape(axis, y) if axis.is_ordered else _by_level(axis, y)
    shown, left = (fit - line, y - line) if beyond_line else (fit, y)
    # A score test with White's robust variance, so that neither a fan nor heavy tails pass for a shape.
    scores, errors = shown * left, shown * (y - fit)
    # The design effect widens it where an entity's rows err together.
    design_effect = (np.bincount(clusters[axis.indices], errors) ** 2).sum() / ((errors**2).sum() or 1)
    statistic = scores.sum() ** 2 / ((scores**2).sum() * max(design_effect, 1) or 1)
    if (beyond_line and form == "line") or log_chi_square_tail(statistic, terms) > log_p_limit(FALSE_ALARMS, tried):
        return None
    return Shape(form, fit, float((fit**2).sum() / (values.var() * len(values))), at)


def _by_level(axis: Axis, y: Array) -> tuple[Form, int, int, Array, Array]:
    return "levels", len(axis.starts) - 1, 0, np.repeat(axis.means(y), axis.sizes), np.zeros(len(y))


def _best_shape(axis: Axis, y: Array) -> tuple[Form, int, int, Array, Array]:
    """The form, its number of terms, a step's position, its fit and the fit of a line. Shapes compete on bin means."""
    x = axis.x / np.abs(axis.x).max()
    x = (x - x.mean()) / (x.std() or 1)
    sizes, means, centres = axis.sizes, axis.means(y), axis.means(x)
    powers = np.column_stack([np.ones(len(x)), x, x * x, x * x * x])
    binned = np.add.reduceat(powers, axis.starts) / sizes[:, None]
    variance = max(((y - np.repeat(means, sizes)) ** 2).mean(), 1e-9 * y.var())

    def solved(design: Array) -> tuple[Array, float]:
        weights = np.linalg.lstsq(design * np.sqrt(sizes)[:, None], means * np.sqrt(sizes), rcond=None)[0]
        return weights, float(sizes @ (design @ weights) ** 2 / variance)

    fits: list[tuple[float, Form, int, int, Array]] = []
    for terms in (1, 2, 3):
        weights, gain = solved(binned[:, : terms + 1])
        fits.append((gain, "curve" if terms > 1 else "line", terms, 0, powers[:, : terms + 1] @ weights))
    line = fits[0][-1]
    knots = np.unique(centres[np.linspace(0, len(centres) - 1, KNOTS).astype(int)])
    weights, spline = solved(np.column_stack([np.interp(centres, knots, one) for one in np.eye(len(knots))]))
    fits.append((spline, "curve", len(knots) - 1, 0, np.interp(x, knots, weights)))
    for terms, (at, fit) in ((3, _step(axis.x, y, None)), (4, _step(axis.x, y, x))):
        if (gain := float(sizes @ axis.means(fit) ** 2 / variance)) >= STEP_SHARE * spline and at:
            fits.append((gain, "step", terms, at, fit))
    _, form, terms, at, fit = max(fits, key=lambda one: one[0] - TERM_COST * one[2])
    return form, terms, at, fit, line


def _step(x: Array, y: Array, slope: Array | None) -> tuple[int, Array]:
    """The best single jump in centred values, alone or on a line along `slope`, which is standardised."""
    size = len(y)
    slope = np.zeros(size) if slope is None else slope
    line = slope * (slope @ y) / size
    at = change_point(x, y - line, np.cumsum(slope)[:-1] ** 2 / size)
    jump = (np.arange(size) >= at) - (size - at) / size
    jump = jump - slope * (slope @ jump) / size
    return at, line + jump * (jump @ y) / (jump @ jump or 1)


def change_point(x: Array, y: Array, explained: Array | float = 0, least: int = 2 * ROWS_PER_BIN) -> int:
    """The CUSUM change point in the mean of `y`: the index of the first row after it, or 0 if there are too few rows.

    `explained` is, for each cut, the part of a jump's sum of squares that other terms account for.
    """
    before = np.arange(1, len(y))
    squares = before * (len(y) - before) / len(y) - explained
    allowed = (x[1:] > x[:-1]) & (before >= least) & (before <= len(y) - least) & (squares > LEAST_JUMP_SQUARES)
    if not allowed.any():
        return 0
    return int(np.where(allowed, np.cumsum(y - y.mean())[:-1] ** 2 / squares.clip(LEAST_JUMP_SQUARES), -1).argmax()) + 1


class Pattern(NamedTuple):
    """A null `column` is the fitted value. `share` is of the variance of the residuals or, for a fan, their size."""

    pattern: Name
    column: str | None
    share: float
    detail: str
    fix: str

    @property
    def words(self) -> str:
        return f"a {self.pattern} along {axis_words(self.column)}: {self.detail}"


class Band(NamedTuple):
    """For each bucket of an axis: its middle, then the median, 10th and 90th percentile of its residuals."""

    column: str | None
    is_time: bool
    """Whether the middles are microseconds since 1970."""
    buckets: tuple[tuple[float, ...], ...]

    def to_dict(self) -> dict[str, Any]:
        buckets = [dict(zip(("at", "median", "low", "high"), one, strict=True)) for one in self.buckets]
        return {"column": self.column, "is_time": self.is_time, "buckets": buckets}


def axis_words(column: str | None) -> str:
    return "the fitted value" if column is None else f"`{column}`"


def find_patterns(cases: Cases, binnings: Sequence[Binning]) -> tuple[tuple[Pattern, ...], tuple[Band, ...]]:
    """The strongest pattern is taken out before the next is sought, so that one cause gets one name."""
    rows = subsample(len(cases))
    residuals = (cases.outcomes.actual - cases.outcomes.predicted)[rows]
    axes: dict[str | None, Axis] = {None: Axis.of(cases.outcomes.predicted[rows])}
    for binning in binnings:
        numbers = numbers_of(cases.column(binning.column).gather(rows))
        codes = np.where(binning.codes[rows] >= FIRST, binning.codes[rows], np.nan)
        axes[binning.column] = Axis.of(codes, is_ordered=False) if numbers is None else Axis.of(numbers)
    times = {name for name in cases.described if name == cases.time or cases.holds_dates(name)}
    hidden = {one.column for one in binnings if one.is_withheld and one.kind != "period"}
    search = _Search(axes, cases.clusters[rows], times)

    def name_of(column: str | None, shape: Shape) -> Name:
        return "step" if shape.form in ("step", "levels") else "drift" if column in times else "curve"

    def pattern(name: Name, column: str | None, shape: Shape, detail: str) -> Pattern:
        fix = FIX_FOR_LEVELS if shape.form == "levels" else FIXES[name]
        if name == "fan" and (least := cases.outcomes.actual.min()) >= 0:
            fix = f"model the logarithm of {'the label' if least else '1 plus the label'}, or {fix}"
        return Pattern(name, column, shape.share, detail, fix.format(axis_words(column)))

    left = residuals - residuals.mean()
    patterns = [
        pattern(name_of(column, shape), column, shape, _detail(cases, rows, column, axes[column], shape, hidden))
        for column, shape in search.take_out(left, name_of, is_spread=False)
    ]
    if left.var() > LEAST_SHARE_OF_ALL * residuals.var():
        sizes = _winsorised(np.abs(left - np.median(left)))
        usual = float(sizes.mean())
        for column, shape in search.take_out(sizes, lambda *_: "fan", is_spread=True):
            if (widening := _widening(shape, usual)) >= LEAST_WIDENING:
                detail = f"residuals are {widening:.1f} times as wide in one part as in another"
                patterns.append(pattern("fan", column, shape, detail))
    drawn = dict.fromkeys([*(one.column for one in patterns), None, cases.time, *axes])
    bands = (_band(cases, rows, column, axes[column], residuals) for column in drawn if column in axes.keys() - hidden)
    return tuple(patterns), tuple(band for band in bands if band)


class _Search(NamedTuple):
    axes: dict[str | None, Axis]
    clusters: Array
    times: set[str]

    def take_out(
        self, values: Array, name_of: Callable[[str | None, Shape], Name], *, is_spread: bool
    ) -> Iterator[tuple[str | None, Shape]]:
        """Each shape in turn, subtracted from `values` in place."""
        axes = {column: axis for column, axis in self.axes.items() if axis.is_ordered or not is_spread}
        whole = _winsorised(values).var()
        for _ in range(MOST_ROUNDS):
            winsorised = _winsorised(values)
            least = max(LEAST_SHARE, LEAST_SHARE_OF_ALL * whole / (winsorised.var() or 1))
            shapes = {
                # Residuals slope along the fitted value of any model that is slightly over- or underfitted.
                column: _shape_along(
                    axis, winsorised, self.clusters, len(self.axes), beyond_line=not is_spread and column is None
                )
                for column, axis in axes.items()
            }
            found = {column: shape for column, shape in shapes.items() if shape and shape.share >= least}
            if not found:
                return
            first = max(found, key=lambda column: found[column].share * (TIME_FIRST if column in self.times else 1))
            lead = found.pop(first)
            repeats = {
                column: shape
                for column, shape in found.items()
                if name_of(column, shape) == name_of(first, lead) and self._is_same_pattern(column, shape, first, lead)
            }
            values[axes[first].indices] -= lead.fit
            for column, shape in {first: lead, **repeats}.items():
                del axes[column]
                yield column, shape._replace(share=shape.share * float(winsorised.var() / whole))

    def _is_same_pattern(self, column: str | None, shape: Shape, first: str | None, lead: Shape) -> bool:
        """By the slope of this axis's fit, regressed on the leading one."""
        fits = np.zeros((2, len(self.clusters)))
        fits[0, self.axes[first].indices], fits[1, self.axes[column].indices] = lead.fit, shape.fit
        return bool(
            fits[0] @ fits[1] / (fits[0] @ fits[0])
            >= (SAME_PATTERN_IN_FITTED if column is None and shape.form != "step" else SAME_PATTERN)
        )


def _winsorised(values: Array) -> Array:
    return np.asarray(values.clip(*np.quantile(values, [TAIL, 1 - TAIL])))


def _widening(shape: Shape, usual: float) -> float:
    narrow, wide = usual + np.quantile(shape.fit, FAN_QUANTILES)
    return float(wide / max(narrow, wide / MOST_WIDENING))


def _detail(cases: Cases, rows: Array, column: str | None, axis: Axis, shape: Shape, hidden: set[str]) -> str:
    fit, at = shape.fit, shape.at
    if shape.form == "levels":
        return f"the mean residual differs by {about(np.ptp(fit))} between its levels"
    if shape.form == "step":
        where = WITHHELD if column in hidden else _step_words(cases, rows, column, axis, at)
        jump = fit[at] - fit[at - 1]
        return f"residuals {'jump' if jump > 0 else 'drop'} by {about(jump)} at about {where}"
    if shape.form == "line":
        return f"residuals {'rise' if fit[-1] > fit[0] else 'fall'} steadily, by {about(np.ptp(fit))} in all"
    return f"the mean residual swings by {about(np.ptp(np.quantile(fit, SWING_QUANTILES)))}"


def _step_words(cases: Cases, rows: Array, column: str | None, axis: Axis, at: int) -> str:
    value, spacing = axis.x[at], float(np.ptp(axis.x)) / STEP_PRECISION
    if column is not None and cases.holds_dates(column):
        return cases.moment_words(column, rows[axis.indices[at]])
    if column is None or cases.is_prediction_point(column):
        return number_words(rounded(value, spacing))
    is_after = np.arange(len(axis.x)) >= at
    is_shared = _disclosable(cases, rows[axis.indices], is_after.astype(np.uint8)) == {0, 1}
    edge = cases.disclosure.landmark(column, value, spacing, cases.rows) if is_shared else None
    return WITHHELD if edge is None else number_words(edge)


def _disclosable(cases: Cases, rows: Array, groups: Array) -> set[int]:
    keys = cases.rows.select(cases.data.fields(cases.keys) or cases.rows.columns[0])[rows]
    return cases.disclosure.shared_groups(keys, pl.Series(groups), range(groups.max() + 1))


def _band(cases: Cases, rows: Array, column: str | None, axis: Axis, residuals: Array) -> Band | None:
    """A bucket's mean could give away a row's value, so only the buckets that many entities share are drawn."""
    pieces = min(BUCKETS, len(axis.x) // LEAST_ROWS)
    if pieces < FEWEST_GROUPS or not axis.is_ordered:
        return None
    groups = np.searchsorted(_quantile_starts(axis.x, pieces), np.arange(len(axis.x)), "right") - 1
    drawn = set(np.flatnonzero(np.bincount(groups) >= LEAST_ROWS).tolist())
    if column is not None and not cases.is_prediction_point(column):
        drawn &= _disclosable(cases, rows[axis.indices], groups)
    buckets = tuple(
        (float(axis.x[inside].mean()), *np.quantile(residuals[axis.indices[inside]], BAND_QUANTILES).tolist())
        for inside in (groups == group for group in sorted(drawn))
    )
    return Band(column, cases.holds_dates(column), buckets) if len(buckets) >= FEWEST_GROUPS else None
