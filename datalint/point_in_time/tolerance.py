"""Whether a stored value is the one that a window gives, allowing for how the column was rounded and imputed."""

import math
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

import narwhals as nw

from datalint.analysis.rounding import FLOAT64_ERROR
from datalint.dataset.partitions import either
from datalint.dataset.rows import count
from datalint.point_in_time.aggregates import HIGH, SHORT_HISTORY, Aggregation, Windows
from datalint.point_in_time.functions import Statistics, Stored
from datalint.point_in_time.intervals import Interval
from datalint.spec.durations import DAY, SECOND

RUNNING_SUM_ERROR = 1e-9
"""The relative error of a difference between two long running sums in Float64."""
PRINTED_ERROR = 1e-6
"""The relative error of a value that was printed with seven digits, or was once a Float32."""
FLOAT32_SUM_ERROR = 2e-5
"""The relative error of a sum that was accumulated in Float32."""
FLOAT32_ULP = 2.0**-23
"""The relative spacing of Float32 values: how far one may lie from the decimal that it stands for."""
MOST_DECIMALS = 8
"""Rounding to more decimals than this is lost in PRINTED_ERROR for values of ordinary size."""
EXACT_DECIMALS = 2
"""A column with no more decimals than this holds amounts, which were rounded on purpose and not by a Float32."""
LEAST_IMPUTED = 5
"""Empty windows that must all hold one value before it is taken for an imputed one, such as -1 or a prior."""


class Tolerance(NamedTuple):
    """How far an aggregation's honest values may be off. `imputed` stands in empty windows, as 0 and null may."""

    aggregation: Aggregation
    absolute: float = 0.0
    relative: float = RUNNING_SUM_ERROR
    imputed: float | None = None
    absolute_field: str | None = None
    """In place of `absolute`, where the rows of several columns are stacked."""

    @classmethod
    def exact(cls, aggregation: Aggregation) -> "Tolerance":
        """The tolerance that needs no look at the column."""
        if aggregation.kind == "time":
            is_cut_to_dates = aggregation.stored_type == nw.Date != aggregation.value_type
            return cls(aggregation, (DAY if is_cut_to_dates else SECOND) - 1, 0.0)
        return cls(aggregation) if aggregation.kind == "number" else cls(aggregation, 0.0, 0.0)

    @property
    def form(self) -> Hashable:
        """Equal for the columns whose tests differ only in their fields and in `absolute`."""
        one = self.aggregation
        return one.function, one.interval.reading.rows, one.stored_type, self.relative, self.imputed

    def fits(self, windows: Windows, interval: Interval | None = None) -> nw.Expr:
        """Whether a row's stored value is that of its declared interval, or of another. Never null."""
        return self.agrees(windows.statistics(self.aggregation, interval))

    def agrees(self, of: Statistics) -> nw.Expr:
        blank, function = either(self._blanks), self.aggregation.function
        return self._or_unfilled(of, blank & (of("count") < function.least_events), *self._conventions(of, blank))

    def by_convention(self, windows: Windows, interval: Interval) -> list[nw.Expr]:
        """`fits`, for each way to compute the function and each value that may stand in an empty window."""
        of = windows.statistics(self.aggregation, interval)
        empty = of("count") < self.aggregation.function.least_events
        return [
            self._or_unfilled(of, empty & blank, test if self.aggregation.function.counts else ~empty & test)
            for blank in self._blanks
            for test in self._conventions(of, blank)
        ]

    def each_convention(self, of: Statistics) -> list[nw.Expr]:
        """`agrees`, for each way to compute the function over a window that is not empty."""
        return [self._or_unfilled(of, test) for test in self._conventions(of, either(self._blanks))]

    @property
    def _blanks(self) -> list[nw.Expr]:
        value = nw.col(self.aggregation.stored)
        return [value.is_null(), value == 0, *([] if self.imputed is None else [value == self.imputed])]

    def undecided(self, of: Statistics) -> nw.Expr:
        """Whether a value passes only because `window.rows` cuts through tied events, which give it no bounds."""
        tests = self._conventions(of, either(self._blanks), unbounded=False)
        return self.agrees(of) & ~self._or_unfilled(of, of("count") == 0, *tests)

    def _conventions(self, of: Statistics, blank: nw.Expr, *, unbounded: bool = True) -> list[nw.Expr]:
        function, stored = self.aggregation.function, Stored(nw.col(self.aggregation.stored), blank, self._is_near)
        if not self.aggregation.interval.reading.rows:
            return function.conventions(stored, of)

        def high(name: str) -> nw.Expr:
            return of(HIGH + name)

        # Whichever of the tied events a query took, its result lies between those of the lowest and the highest.
        may_be = (stored.value - function.value(of)) * (stored.value - function.value(high)) <= 0
        if unbounded and not function.is_monotone:
            may_be = nw.lit(True)
        elif unbounded and not function.counts:
            may_be |= of("count") != high("count")
        pairs = zip(function.conventions(stored, of), function.conventions(stored, high), strict=True)
        return [one | other | ((of("split_tie") > 0) & may_be) for one, other in pairs]

    def _or_unfilled(self, of: Statistics, *tests: nw.Expr) -> nw.Expr:
        """Any of the tests; or null, while the entity's history is shorter than the window."""
        rows = self.aggregation.interval.reading.rows
        is_short = of(SHORT_HISTORY) | (of("count") < rows) if rows else of(SHORT_HISTORY)
        unfilled = nw.col(self.aggregation.stored).is_null() & is_short
        return either((unfilled, *tests))

    def _is_near(self, value: nw.Expr, extra: nw.Expr | float) -> nw.Expr:
        stored, is_whole = nw.col(self.aggregation.stored), self.aggregation.stored_type.is_integer()
        absolute = nw.col(self.absolute_field) if self.absolute_field else self.absolute
        close = is_close(stored, value, self.relative, extra + absolute)
        return close | is_cut(stored, value) if is_whole else close


def is_close(stored: nw.Expr, value: nw.Expr, relative: nw.Expr | float, absolute: nw.Expr | float) -> nw.Expr:
    slack = nw.min_horizontal(stored.abs(), value.abs()) * relative + absolute
    return (stored == value) | ((stored - value).abs() <= slack)


def is_cut(stored: nw.Expr, value: nw.Expr) -> nw.Expr:
    """As a cast to an integer type would."""
    return ((stored - value).abs() < 1) & (stored.abs() <= value.abs())


def decimals_asked(values: nw.Expr, *, is_single: bool) -> dict[Hashable, nw.Expr]:
    """The aggregates from which `decimals_of` tells how finite floats were rounded."""
    error = values.abs() * (FLOAT32_ULP if is_single else FLOAT64_ERROR)
    return {digits: ((values - values.round(digits)).abs() - error).max() for digits in range(MOST_DECIMALS + 1)}


def decimals_of(facts: Mapping[Hashable, float | None]) -> int | None:
    """None where the values were not rounded, or there are none."""
    return next(
        (digits for digits in range(MOST_DECIMALS + 1) if (off := facts[digits]) is not None and off <= 0), None
    )


def rounding_error(decimals: int | None) -> float:
    return 0.0 if decimals is None else 0.5 * 10.0**-decimals


def relative_error(decimals: int | None) -> float:
    return RUNNING_SUM_ERROR if decimals is not None and decimals <= EXACT_DECIMALS else PRINTED_ERROR


def measured_tolerances(windows: Windows, aggregations: Sequence[Aggregation]) -> list[Tolerance]:
    """Read from each stored column: the decimals that it was rounded to, its usual size, and its imputed value."""
    asked: dict[tuple[str, Hashable], nw.Expr] = {}
    sizes: dict[str, nw.Expr] = {}
    if not aggregations:
        return []
    if available := [(one, interval) for one in aggregations for interval in _may_be_empty(one)[1:]]:
        windows = windows.with_intervals(available)
    for one in aggregations:
        stored, held = nw.col(one.stored), windows.statistics(one)("count") > 0
        # A field, since a dozen aggregates read it.
        sizes[f"size{len(sizes)}"] = nw.when(held & stored.is_finite() & (stored != 0)).then(stored.abs())
        valued = nw.col(f"size{len(sizes) - 1}")
        facts: dict[Hashable, nw.Expr] = {"size": valued.log().mean()}
        for interval in _may_be_empty(one):
            empty = windows.statistics(one, interval)("count") == 0
            filled = nw.when(empty).then(stored)
            facts |= {(interval, "low"): filled.min(), (interval, "high"): filled.max()}
            facts |= {(interval, "filled"): count(~filled.is_null()), (interval, "empty"): count(empty)}
        if not one.stored_type.is_integer():
            facts |= decimals_asked(valued, is_single=one.stored_type == nw.Float32)
        asked |= {(one.column, fact): expr for fact, expr in facts.items()}
    found: dict[str, dict[Hashable, float]] = {one.column: {} for one in aggregations}
    for (column, fact), value in windows.events.data.measure(asked, windows.frame.with_columns(**sizes)).items():
        found[column][fact] = value
    return [_tolerance(one, found[one.column]) for one in aggregations]


def _imputed(facts: Mapping[Hashable, float], interval: Interval) -> float | None:
    low, high, filled, empty = (facts[interval, fact] for fact in ("low", "high", "filled", "empty"))
    return low if low == high and filled == empty >= LEAST_IMPUTED else None


def _may_be_empty(aggregation: Aggregation) -> list[Interval]:
    """A window that is late by its declaration may have been imputed where none of its events had arrived."""
    declared = aggregation.interval
    is_late = aggregation.arrival.latest or declared.available in aggregation.conventions
    return [declared, declared.available] if is_late else [declared]


def _tolerance(aggregation: Aggregation, facts: Mapping[Hashable, float]) -> Tolerance:
    values = (_imputed(facts, interval) for interval in _may_be_empty(aggregation))
    imputed = None if aggregation.function.counts else next((one for one in values if one is not None), None)
    if aggregation.kind != "number" or facts["size"] is None:
        return Tolerance.exact(aggregation)._replace(imputed=imputed)
    decimals = 0 if aggregation.stored_type.is_integer() else decimals_of(facts)
    if aggregation.value_type == nw.Float32:
        relative = FLOAT32_SUM_ERROR if aggregation.function.accumulates else PRINTED_ERROR
    else:
        relative = PRINTED_ERROR if aggregation.stored_type == nw.Float32 else relative_error(decimals)
    return Tolerance(aggregation, rounding_error(decimals) + relative * math.exp(facts["size"]), relative, imputed)
