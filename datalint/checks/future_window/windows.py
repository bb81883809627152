"""Windows over an entity's rows, their statistics, and the words for both."""

from collections.abc import Callable
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from datalint import prose
from datalint.analysis.arrays import Floats, Ints
from datalint.spec.durations import DAY, HOUR, MINUTE, SECOND

UNITS = {"day": DAY, "hour": HOUR, "minute": MINUTE, "second": SECOND}
QUANTILES = np.arange(1, 20) / 20
"""Near enough to any level to find its window. A regression on the sorted cells then gives the rest."""
_UNMEASURED = {
    "history": "the entity's whole history",
    "gap": "the rows up to its next known value",
    "event": "the rows up to the next {v} other than 0",
}


class Window(NamedTuple):
    """From `first` to `last`, counted from the row itself in `rows` or in `time`; None is no limit.

    The other units, which are _UNMEASURED and the calendar's periods, have no edges to choose.
    """

    unit: str
    first: int | None = None
    last: int | None = None

    @property
    def is_single(self) -> bool:
        """Whether it is one row or one moment."""
        return self.first is not None and self.first == self.last

    def moved(self, step: int, *, pinned: bool) -> list["Window"]:
        firsts, lasts = ([None] if edge is None else [edge, edge - step, edge + step] for edge in self[1:])
        edges = product(firsts[:1] if pinned else firsts, lasts)
        return [Window(self.unit, a, b) for a, b in edges if a is None or b is None or a <= b]

    def __str__(self) -> str:
        if self.unit not in ("rows", "time"):
            return _UNMEASURED.get(self.unit, f"the whole calendar {self.unit}")
        first, last = self._edge(self.first, "the first"), self._edge(self.last, "the last")
        return first if first == last else f"the rows from {first} to {last}"

    def _edge(self, offset: int | None, endless: str) -> str:
        if not offset:
            return endless if offset is None else "this one"
        size, noun = abs(offset), "row"
        if self.unit == "time":
            span = round(size / SECOND) * SECOND
            size, noun = next((span // length, name) for name, length in UNITS.items() if span % length == 0)
        return f"{prose.counted(size, noun) if size else 'just'} {'later' if offset > 0 else 'earlier'}"


class Cells:
    """Some rows' windows, one on each line and padded with NaN, in `values` of one series or of several."""

    def __init__(self, series: Floats, times: Ints, rows: Ints, low: Ints, high: Ints) -> None:
        self.times, self.rows, self.low, self.high, self.own = times, rows, low, high, series[..., rows]
        at = low[:, None] + np.arange(max((high - low).max(initial=0), 1))
        self.values = np.where(at < high[:, None], series.take(at, axis=-1, mode="clip"), np.nan)
        self.known = ~np.isnan(self.values)
        self.count, self.total = self.known.sum(axis=-1), np.where(self.known, self.values, 0).sum(axis=-1)
        self._firsts = np.arange(self.count.size).reshape(self.count.shape) * at.shape[1]

    @cached_property
    def early(self) -> Any:
        return self.known.argmax(axis=-1)

    @cached_property
    def late(self) -> Any:
        return self.known.shape[-1] - 1 - self.known[..., ::-1].argmax(axis=-1)

    @cached_property
    def ordered(self) -> Floats:
        return np.sort(self.values, axis=-1)

    @cached_property
    def spread(self) -> Any:
        return deviation(self.values)

    def at(self, index: Ints, *, ordered: bool = False) -> Floats:
        return np.asarray((self.ordered if ordered else self.values).take(self._firsts + np.maximum(index, 0)))

    @property
    def least(self) -> Floats:
        return self.ordered[..., 0]

    @cached_property
    def most(self) -> Floats:
        return self.at(self.count - 1, ordered=True)

    def quantile(self, share: float | Floats) -> Any:
        """Interpolated linearly."""
        part = (index := share * (self.count - 1)) - (below := index.astype(int))
        low, high = self.at(below, ordered=True), self.at(below + (part > 0), ordered=True)
        return low + part * (high - low)

    def interpolated(self, clock: Ints) -> Any:
        start, end = (clock.take(self.low + edge, mode="clip") for edge in (self.early, self.late))
        share = (clock[self.rows] - start) / np.maximum(end - start, 1)
        return self.at(self.early) * (1 - share) + self.at(self.late) * share


def deviation(values: Floats) -> Any:
    count = values.shape[-1] - (null := np.isnan(values)).sum(axis=-1)
    centred = np.where(null, 0, values)
    centred -= (np.einsum("...i->...", centred) / count)[..., None]
    centred[null] = 0
    return np.sqrt(np.einsum("...i,...i", centred, centred) / np.maximum(count - 1, 0))


LAST, WAIT = "{v} at the end of {w}", "the time until the end of {w}"
MEDIAN, QUANTILE = "the median of {v} over {w}", "a quantile of {v} over {w}"
LEVELS: dict[str, Callable[[Cells], Any]] = {
    LAST: lambda c: c.at(c.late),
    "{v} at the start of {w}": lambda c: c.at(c.early),
    "the mean of {v} over {w}": lambda c: c.total / c.count,
    "the total of {v} over {w}": lambda c: c.total,
    "the maximum of {v} over {w}": lambda c: c.most,
    "the minimum of {v} over {w}": lambda c: c.least,
    MEDIAN: lambda c: c.quantile(0.5),
    "the standard deviation of {v} over {w}": lambda c: c.spread,
    "the range of {v} over {w}": lambda c: c.most - c.least,
}
"""By their words, with `{v}` for the source and `{w}` for the window. These may be set against the row's own value."""
STATISTICS: dict[str, Callable[[Cells], Any]] = LEVELS | {
    "the number of {w}": lambda c: c.high - c.low,
    WAIT: lambda c: c.times[c.high - 1] - c.times[c.rows],
    "the volatility of {v} over {w}": lambda c: deviation(np.diff(c.values)),
    "the volatility of the returns of {v} over {w}": lambda c: deviation(np.diff(np.log(c.values))),
    "the rank of {v} among {w}": lambda c: np.nansum(np.sign(c.own[:, None] - c.values), axis=1) / c.count,
    "{v} standardised over {w}": lambda c: (c.own - c.total / c.count) / c.spread,
    "{v} scaled to its range over {w}": lambda c: (c.own - c.least) / (c.most - c.least),
    "{v} interpolated over {w}": lambda c: c.interpolated(np.arange(len(c.times))),
    "{v} interpolated in time over {w}": lambda c: c.interpolated(c.times),
}


class Tuned(NamedTuple):
    """A statistic with a setting, which is read off the stored values of the same windows."""

    setting: Callable[[Cells, Floats], float]
    statistic: Callable[[Cells, float], Any]
    suits: Callable[[Floats], Any] = np.isfinite
    """Whether it can give each stored value."""


def _level(cells: Cells, stored: Floats) -> float:
    """The quantile that comes nearest to rising or falling all along the stored values."""
    lines = cells.quantile(QUANTILES[:, None])[:, np.argsort(stored)]
    lines = lines[:, ~np.isnan(lines[0])]
    travel = np.abs(steps := np.diff(lines)).sum(axis=1)
    return float(QUANTILES[np.nan_to_num(np.abs(steps.sum(axis=1)) / travel).argmax()])


def _beyond(sign: int, *, share: bool) -> Tuned:
    """A count or a share of the cells beyond a threshold gives the threshold away by its total."""

    def threshold(cells: Cells, stored: Floats) -> float:
        ordered, beyond = np.sort(sign * cells.values[cells.known]), round((stored * cells.count**share).sum())
        return float(ordered[-min(max(beyond, 1), len(ordered))]) if len(ordered) else np.nan

    return Tuned(
        threshold,
        lambda cells, least: (sign * cells.values >= least).sum(axis=1) / cells.count**share,
        lambda stored: (stored >= 0) & (stored <= 1 if share else stored % 1 == 0),
    )


TUNED = {
    QUANTILE: Tuned(_level, Cells.quantile),
    "how often {v} is high in {w}": _beyond(1, share=False),
    "how often {v} is low in {w}": _beyond(-1, share=False),
    "the share of {w} with a high {v}": _beyond(1, share=True),
    "the share of {w} with a low {v}": _beyond(-1, share=True),
}
