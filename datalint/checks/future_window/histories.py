"""The sample as series: every column as numbers, in order of entity and time."""

from collections.abc import Collection, Iterator, Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
import polars as pl

from datalint.analysis.arrays import Flags, Floats, Ints, batches, on_sample, spaced
from datalint.analysis.rounding import SUBSAMPLE, on_grid, step_of, usual_step_of
from datalint.analysis.sampling import CLOSES, LARGEST, OPENS, STRETCH
from datalint.checks.future_window.windows import Window
from datalint.dataset.rows import Dataset
from datalint.dataset.times import LABEL_KNOWN, T0
from datalint.io.table import ROW
from datalint.point_in_time.sources import kind_of
from datalint.spec.durations import DAY, HOUR, SECOND

MOST_NAMED_CLASSES = 5
"""Each class adds a series to search, so a label of more is not tried class by class."""
PERIODS = ("history", "year", "quarter", "month", "week", "day", "hour")
"""What people group an entity's rows by."""
WEEK = 7 * DAY
MOST_OBSERVATIONS = 8_000
"""Of one column. Half pick a model and half confirm it; the cap bounds the cost of each pair of columns."""
LONGEST_CYCLE = 54
"""In rows: a year of weeks. Longer cycles are found by the calendar."""
SCHEDULE_ROWS = 2_000
"""Enough for the longest cycle to come round dozens of times."""
RECURRING_SHARE = 1 / 3
"""Of the rows, those that must repeat an earlier reading of a clock. Any series follows one that seldom repeats."""
SAME_VALUE, OTHER_VALUE = 1e-9, 1e-6
"""A sine of the date recurs to within the first. The second is wider, so that the short cut rules out no such cycle."""
MOST_STEPS_PER_MOMENT = 100
"""A grid of due moments that is sparser than this is no schedule, and would only fill the memory."""
LEAST_WEEKS = 4
"""Over a shorter span, a time of the week may go unused by chance."""
YOUNG_SHARE = 0.9
"""Of the rows, those whose immature labels `young` must cover. The rest lie in bursts, which would inflate it."""
STEADY_SHARE = 0.9
"""A counter rises by the same step on this share of its rows. The rest allows for resets and missing rows."""
CODE_DISTANCE = 10
"""A whole number that lies so many times the range of all other values away from them is a code, such as -999."""


class Input(NamedTuple):
    """A column; with `level`, whether it holds that class. Times are seconds, and text is hashed."""

    name: str
    kind: str
    is_label: bool
    level: Any = None
    summary: str | None = None
    """Which statistic of a moment's rows this is, where they differ."""

    @property
    def stands_for_column(self) -> bool:
        """The other summaries are only sources, of columns that have one value for each moment."""
        return self.summary in (None, "mean")

    def __str__(self) -> str:
        column = f"`{self.name}`" + ("" if self.level is None else f" = {self.level}")
        return f"each moment's {self.summary} of {column}" if self.summary else column


class Histories:
    """`values` has one series for each input, with NaN for null. `table_rows` is -1 for a moment that the table lacks.

    A stretch is consecutive rows of one entity. It `opens` with the entity's first, or `closes` with its last.
    """

    def __init__(self, inputs: list[Input], values: Floats, frame: Sequence[Any]) -> None:
        self.inputs, self.values, self.frame, self.rows = inputs, values, frame, np.arange(values.shape[1])
        self.stretch, self.opens, self.closes, self.times, known, self.table_rows = frame
        self.period, self.step, self.observations = cache(self._period), cache(self._step), cache(self._observations)
        self.is_scheduled = cache(self._is_scheduled)
        (self.start, self.stop), self.present = self.runs(self.stretch), self.runs(self.times)[1]
        # Complex numbers sort by their real part first.
        self._axis, known = self.stretch + 1j * self.times, np.maximum.accumulate(self.stretch + 1j * known)
        self.matured = np.minimum(np.searchsorted(known, self._axis, side="right"), self.rows)
        """Where the labels that a row cannot know begin, as its future does at `present`."""
        self.young = int(np.quantile(self.rows - self.matured, YOUNG_SHARE))
        self.waits = (waits := np.diff(self.times))[(np.diff(self.stretch) == 0) & (waits > 0)]

    def runs(self, values: Any) -> tuple[Ints, Ints]:
        """Where each row's run of equal values starts and stops."""
        starts = np.append(True, (values[1:] != values[:-1]) | (self.stretch[1:] != self.stretch[:-1]))
        edges, run = np.append(np.flatnonzero(starts), len(starts)), np.cumsum(starts)
        return edges[run - 1], edges[run]

    def _period(self, name: str) -> tuple[Ints, Ints]:
        if months := {"year": 12, "quarter": 3, "month": 1}.get(name):
            return self.runs(self.times.astype("M8[us]").astype("M8[M]").astype(int) // months)
        # The epoch is a Thursday, and weeks begin on Monday.
        length = {"week": WEEK, "day": DAY, "hour": HOUR}.get(name)
        return self.runs((self.times + 3 * DAY) // length if length else self.stretch)

    def _step(self, index: int) -> float:
        seen = self.values[index][~np.isnan(self.values[index])]
        return step_of(seen[spaced(len(seen), 2 * SUBSAMPLE)])

    def recorded(self, index: int) -> Floats:
        """The series without the values that are finer than most."""
        values = self.values[index]
        step = usual_step_of(values[np.abs(values) > 0])
        return np.where(on_grid(values, step), values, np.nan) if step else values

    def _observations(self, index: int, period: str | None) -> Ints:
        """In random order. A value that lasts, or that all entities share at one time, is one observation."""
        (start, stop), rng = self.period(period) if period else self.runs(self.values[index]), np.random.default_rng(0)
        rows = np.flatnonzero((start == self.rows) & ~np.isnan(self.values[index]))
        rows = rng.permutation(rows if period else rng.integers(rows, stop[rows]))[:MOST_OBSERVATIONS]
        distinct = np.unique(self.times[rows] + 1j * self.values[index][rows], return_index=True)[1]
        return rows[np.sort(distinct)] if len(distinct) == len(np.unique(self.times[rows])) else rows

    def _is_scheduled(self, index: int, *, or_shared: bool = False) -> bool:
        """Whether a series is a counter, a cycle or part of the date; `or_shared` by entities at each time or step."""
        rows = np.flatnonzero(~np.isnan(self.values[index]))[:SCHEDULE_ROWS]
        values, times, position = self.values[index][rows], self.times[rows], rows - self.start[rows]
        steps = np.diff(values)[np.diff(position) == 1]
        if len(steps) and (step := np.median(steps)) > 0 and (steps == step).mean() >= STEADY_SHARE:
            return True
        # The first row's value recurs with the cycle, which rules out nearly all cycles without a sort.
        differs, cycles = np.abs(values - values[:1]) > OTHER_VALUE, np.arange(2, LONGEST_CYCLE)
        cycles = cycles[((position[differs][:SUBSAMPLE] - position[:1])[:, None] % cycles).all(axis=0)]
        clocks = [*self._calendar[:, rows], *(position % cycles[:, None]), *[times, position] * or_shared]
        for at, clock in enumerate(clocks):
            if (differs & (clock == clock[:1])).any():
                continue
            order = np.argsort(clock, kind="stable")
            same = np.diff(clock[order]) == 0
            # Entities that share a moment do not show that its value recurs, nor do the hours of one date.
            moments = times // DAY if at < len(self._calendar) else times
            again = same & ((np.diff(moments[order]) != 0) | or_shared)
            looks = len(rows) if or_shared else 1 + np.count_nonzero(np.diff(clock) | np.diff(moments))
            if again.sum() > RECURRING_SHARE * looks and np.abs(np.diff(values[order]))[same].max() <= SAME_VALUE:
                return True
        return False

    @cached_property
    def _calendar(self) -> Ints:
        """Each row's time of the week and of the day, day of the month from either end, and day of the year."""
        day, month = self.times // DAY, self.times.astype("M8[us]").astype("M8[M]")
        first, last = (edge.astype("M8[D]").astype(int) for edge in (month, month + 1))
        of_year = day - first + 31 * (month.astype(int) % 12)
        return np.array([self.times % WEEK, self.times % DAY, day - first, last - day, of_year])

    def bounds(self, window: Window, rows: Ints, source: Floats) -> tuple[Ints, Ints, Flags]:
        """Each row's window, from `low` until `high`, and whether no end of its stretch cuts it short."""
        (unit, first, last), start, stop = window, self.start[rows], self.stop[rows]
        if unit in PERIODS:
            low, high = (edge[rows] for edge in self.period(unit))
        elif unit in ("gap", "event"):
            is_mark = np.abs(source) > -(unit == "gap")
            marks, latest = np.concatenate([[-1], np.flatnonzero(is_mark), [len(self.rows)]]), is_mark.cumsum()[rows]
            high = marks[latest + 1 - (is_mark[rows] & (unit == "gap"))] + 1
            low = np.maximum(marks[latest], start) if unit == "gap" else rows + 1
        else:
            axis, step = (self.rows, 1) if unit == "rows" else (self._axis, 1j)
            find = np.asarray if unit == "rows" else axis.searchsorted
            low = start if first is None else find(axis[rows] + step * first)
            high = stop if last is None else find(axis[rows] + step * (last + 1))
        whole = (low > start - self.opens[rows]) & (high < stop + self.closes[rows])
        return np.minimum(np.maximum(low, start), stop), np.minimum(np.maximum(high, start), stop), whole


def as_histories(data: Dataset, rows: pl.DataFrame, left_out: Collection[str]) -> Histories:
    inputs, numbers = list[Input](), list[pl.Expr]()
    for name, stored in data.table.fields.items():
        dtype, value = data.table.dtype(name), pl.col(stored)
        if name in left_out or not (kind := "number" if dtype == nw.Duration else kind_of(dtype)):
            continue
        inputs.append(Input(name, kind, name == data.label))
        if kind == "text":
            numbers.append(pl.when(value.is_not_null()).then(value.hash() // 2**32))
            levels = rows[stored].drop_nulls().unique().sort() if name == data.label else pl.Series()
            for level in levels if len(levels) <= MOST_NAMED_CLASSES else []:
                inputs.append(Input(name, "number", True, level))
                numbers.append(value.eq(level))
        elif kind == "time":
            numbers.append(value.cast(pl.Datetime("us")).dt.epoch("us") / SECOND)
        else:
            numbers.append(value.dt.total_microseconds() / SECOND if dtype == nw.Duration else value)
    frame = rows.select(number.cast(pl.Float64).alias(str(index)) for index, number in enumerate(numbers))
    values = frame.to_numpy(writable=True).T
    for part in batches(*values.shape):
        values[part][np.abs(values[part]) > LARGEST] = np.nan
    # Where the spec does not say, a label is known just after its own prediction.
    soonest = nw.col(T0) + 1
    known = nw.max_horizontal(nw.col(LABEL_KNOWN), soonest) if LABEL_KNOWN in data.times.present else soonest
    parts = (*rows.select(STRETCH, OPENS, CLOSES, T0), on_sample(rows, known), rows[ROW].cast(pl.Int64))
    return Histories(inputs, values, [part.to_numpy() for part in parts])


def readings(sample: Histories) -> Iterator[Histories]:
    """A code for a missing value went into a column's making as a number, or was filled in afterwards."""
    yield sample
    values, is_text = sample.values, np.array([one.kind == "text" for one in sample.inputs])
    for sign in (1, -1):
        extreme = sign * (np.fmax if sign > 0 else np.fmin).reduce(values, axis=1)
        left = np.flatnonzero(~is_text & (extreme % 1 == 0))
        # A few rows rule out nearly every column.
        for rows in (slice(SUBSAMPLE), slice(None)):
            others = np.where((cells := sign * values[left, rows]) == extreme[left, None], np.nan, cells)
            low, high = (end.reduce(others, axis=1) for end in (np.fmin, np.fmax))
            is_far = ~(extreme[left] - high <= CODE_DISTANCE * (high - low))
            left = left[is_far if rows.stop else is_far & (low < high)]
        if len(left):
            values = values.copy()
            values[left] = np.where(sign * values[left] == extreme[left, None], np.nan, values[left])
    if values is not sample.values:
        yield Histories(sample.inputs, values, sample.frame)


def layouts(sample: Histories, *, by_row: bool) -> Iterator[Histories]:
    """A column was made from the rows as they are, or before rows were repeated and dropped.

    So the second layout has one row for each moment, which sums up its rows, and a blank one for each that is missing.
    """
    yield from [sample] * by_row
    first = np.flatnonzero(sample.runs(sample.times)[0] == sample.rows)
    times, wait = sample.times[first], int(np.median(sample.waits))
    # Rows are due at the moments that entities share, or at even steps, at the times of the week that are ever used.
    due = np.unique(times)
    is_even = 2 * (sample.waits == wait).sum() > len(sample.waits)
    if 2 * len(due) > len(times) and is_even and np.ptp(due) < MOST_STEPS_PER_MOMENT * wait * len(times):
        steps = np.arange(due[0], due[-1] + 1, wait)
        due = steps[np.isin(steps % WEEK, due % WEEK) | (np.ptp(due) < LEAST_WEEKS * WEEK)]
    moves = np.where(first == sample.start[first], 1, np.diff(np.searchsorted(due, times), prepend=0))
    slots = np.cumsum(moves if 0 < moves.min() <= moves.mean() <= 2 else np.ones_like(moves)) - 1
    if not by_row or not len(first) == len(sample.rows) == slots[-1] + 1:
        inputs, summaries = _by_moment(sample, first)
        values = np.full((len(inputs), slots[-1] + 1), np.nan)
        values[:, slots] = summaries.round(9)
        latest = np.searchsorted(slots, moments := np.arange(slots[-1] + 1), side="right") - 1
        frame, since = [part[first[latest]] for part in sample.frame], moments - slots[latest]
        *stretches, times, known, rows = frame
        yield Histories(inputs, values, (*stretches, times + since, known, np.where(since, -1, rows)))


def _by_moment(sample: Histories, first: Ints) -> tuple[list[Input], Floats]:
    """Each moment's means; the total and extremes of what varies within one; and its rows, as a count of times."""
    known, counts = ~np.isnan(sample.values), np.diff(first, append=len(sample.rows))
    found = {
        "total": np.add.reduceat(np.where(known, sample.values, 0), first, axis=1),
        "maximum": np.fmax.reduceat(sample.values, first, axis=1),
        "minimum": np.fmin.reduceat(sample.values, first, axis=1),
    }
    inputs, lines = list(sample.inputs), list(found["total"] / np.add.reduceat(known * 1.0, first, axis=1))
    for index in np.flatnonzero((found["minimum"] < found["maximum"]).any(axis=1)):
        inputs[index] = inputs[index]._replace(summary="mean")
        for name in found if inputs[index].kind == "number" else ():
            inputs.append(inputs[index]._replace(summary=name))
            lines.append(found[name][index])
    for clock in [one for one in sample.inputs if one.kind == "time"][: int(np.ptp(counts) > 0)]:
        inputs.append(Input(clock.name, "number", False, summary="count"))
        lines.append(counts)
    return inputs, np.array(lines)
