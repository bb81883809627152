"""Whether a stored value is the one that a window gives, allowing for how the column was rounded and imputed."""

import math
from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import narwhals as nw

from datalint.analysis.rounding import FLOAT64_ERROR
from datalint.dataset.partitions import either
from datalint.dataset.rows import Dataset, count
from datalint.io.table import Frame
from datalint.point_in_time.aggregates import HIGH, SHORT_HISTORY, Aggregation, Windows
from datalint.point_in_time.functions import Statistics, Stored
from datalint.point_in_time.intervals import Interval
from datalint.spec.durations import DAY, SECOND

K = TypeVar("K", bound=Hashable)
Facts = Mapping[Hashable, Any]
"""The aggregates that were measured of one column."""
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
"""Rows with no computed value that must all hold one value before it counts as imputed, as -1 or a prior may be."""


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
            return cls(aggregation, time_error(is_date=is_cut_to_dates), 0.0)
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
    allowed = nw.min_horizontal(stored.abs(), value.abs()) * relative + absolute
    return (stored == value) | ((stored - value).abs() <= allowed)


def is_cut(stored: nw.Expr, value: nw.Expr) -> nw.Expr:
    """As a cast to an integer type would."""
    return ((stored - value).abs() < 1) & (stored.abs() <= value.abs())


def decimals_asked(values: nw.Expr, *, is_single: bool) -> dict[Hashable, nw.Expr]:
    """The aggregates from which `decimals_of` tells how finite floats were rounded."""
    error = values.abs() * (FLOAT32_ULP if is_single else FLOAT64_ERROR)
    return {digits: ((values - values.round(digits)).abs() - error).max() for digits in range(MOST_DECIMALS + 1)}


def decimals_of(facts: Facts) -> int | None:
    """None where the values were not rounded, or there are none."""
    return next(
        (digits for digits in range(MOST_DECIMALS + 1) if (off := facts[digits]) is not None and off <= 0), None
    )


def rounding_error(decimals: int | None) -> float:
    return 0.0 if decimals is None else 0.5 * 10.0**-decimals


def relative_error(decimals: int | None) -> float:
    return RUNNING_SUM_ERROR if decimals is not None and decimals <= EXACT_DECIMALS else PRINTED_ERROR


def time_error(*, is_date: bool) -> int:
    """In microseconds, how far a time moves when it is cut to its date, or else to whole seconds."""
    return (DAY if is_date else SECOND) - 1


def imputation_asked(stored: nw.Expr, is_missing: nw.Expr) -> dict[Hashable, nw.Expr]:
    """The aggregates from which `imputed_of` tells what is stored where no value can be computed."""
    filled = nw.when(is_missing).then(stored)
    return {"low": filled.min(), "high": filled.max(), "filled": count(~filled.is_null()), "missing": count(is_missing)}


def imputed_of(facts: Facts, usual: Collection[float] = ()) -> Any:
    """The one value that stands on all those rows, or None. One of the `usual` needs no LEAST_IMPUTED rows."""
    is_one_value = facts["low"] == facts["high"] and facts["filled"] == facts["missing"]
    return facts["low"] if is_one_value and (facts["filled"] >= LEAST_IMPUTED or facts["low"] in usual) else None


def measure_each(data: Dataset, asked: Mapping[K, Mapping[Hashable, nw.Expr]], frame: Frame) -> dict[K, Facts]:
    """Several sets of aggregates, in one pass."""
    found = data.measure({(key, fact): expr for key, some in asked.items() for fact, expr in some.items()}, frame)
    return {key: {fact: found[key, fact] for fact in some} for key, some in asked.items()}


def measured_tolerances(windows: Windows, aggregations: Sequence[Aggregation]) -> list[Tolerance]:
    """Read from each stored column: the decimals that it was rounded to, its usual size, and its imputed value."""
    asked: dict[Hashable, dict[Hashable, nw.Expr]] = {}
    sizes: dict[str, nw.Expr] = {}
    if not aggregations:
        return []
    if available := [(one, interval) for one in aggregations for interval in _may_be_empty(one)[1:]]:
        windows = windows.with_intervals(available)
    for index, one in enumerate(aggregations):
        stored, held = nw.col(one.stored), windows.statistics(one)("count") > 0
        # A field, since a dozen aggregates read it.
        sizes[f"size{index}"] = nw.when(held & stored.is_finite() & (stored != 0)).then(stored.abs())
        size = nw.col(f"size{index}")
        asked[one.column] = {"log size": size.log().mean()}
        if not one.stored_type.is_integer():
            asked[one.column] |= decimals_asked(size, is_single=one.stored_type == nw.Float32)
        for interval in _may_be_empty(one):
            asked[one.column, interval] = imputation_asked(stored, windows.statistics(one, interval)("count") == 0)
    found = measure_each(windows.events.data, asked, windows.frame.with_columns(**sizes))
    return [_tolerance(one, found) for one in aggregations]


def _may_be_empty(aggregation: Aggregation) -> list[Interval]:
    """A window that is late by its declaration may have been imputed where none of its events had arrived."""
    declared = aggregation.interval
    is_late = aggregation.arrival.latest or declared.available in aggregation.conventions
    return [declared, declared.available] if is_late else [declared]


def _tolerance(aggregation: Aggregation, found: Mapping[Hashable, Facts]) -> Tolerance:
    facts = found[aggregation.column]
    values = (imputed_of(found[aggregation.column, interval]) for interval in _may_be_empty(aggregation))
    imputed = None if aggregation.function.counts else next((one for one in values if one is not None), None)
    if aggregation.kind != "number" or facts["log size"] is None:
        return Tolerance.exact(aggregation)._replace(imputed=imputed)
    decimals = 0 if aggregation.stored_type.is_integer() else decimals_of(facts)
    if aggregation.value_type == nw.Float32:
        relative = FLOAT32_SUM_ERROR if aggregation.function.accumulates else PRINTED_ERROR
    else:
        relative = PRINTED_ERROR if aggregation.stored_type == nw.Float32 else relative_error(decimals)
    return Tolerance(aggregation, rounding_error(decimals) + relative * math.exp(facts["log size"]), relative, imputed)
