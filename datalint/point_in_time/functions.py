"""The aggregate functions: what each asks of a window, and which stored values are honest results of it.

To add one, give it an entry in FUNCTIONS, and its name to `spec.aggregates.Function`. Only one that no statistic
of `io.sweep` can give needs more.
"""

from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

import narwhals as nw

from datalint.dataset.partitions import either
from datalint.dataset.times import Clock
from datalint.io.sweep import Ask, Statistic
from datalint.point_in_time.sources import Kind
from datalint.spec.aggregates import Aggregate
from datalint.spec.durations import DAY, HOUR, MINUTE, ONE_DAY, SECOND, Duration

VARIANCE_ERROR = 1e-13
"""Of a variance from running sums in double precision, relative to the mean square."""
MONTH_DRIFT = 0.015
"""How far an age in months of 30 days is from one in months of mean length."""

MONTH_SPREAD = 3 * DAY
"""Between the shortest month and the longest."""

Statistics = Callable[[str], nw.Expr]
"""Gives a window's statistics by name. `count` leaves out events whose value is null, and `events` does not."""


class Stored(NamedTuple):
    """A stored column, for a function to test."""

    value: nw.Expr
    is_blank: nw.Expr
    """Null, 0 or the column's imputed value."""
    is_near: Callable[[nw.Expr, nw.Expr | float], nw.Expr]
    """Whether it equals a value within the column's tolerance, widened by so much."""


class Function(NamedTuple):
    statistics: tuple[Statistic | Literal["events"], ...]
    """What it needs beside `count`."""
    value: Callable[[Statistics], nw.Expr]
    """Its usual result."""
    conventions: Callable[[Stored, Statistics], list[nw.Expr]]
    """One whole test for each honest way to compute it. A query keeps to one of them on all rows."""
    kinds: tuple[Kind, ...] = ("number",)
    """The values that it takes, and gives back in kind."""
    counts: Literal["values", "distinct values", "truths"] | None = None
    """Set where it takes values of any type, and has a result for an empty window."""
    least_events: int = 1
    """A window with fewer may be blank."""
    accumulates: bool = False
    """Whether every event changes the result, and adds its rounding error to it."""
    is_monotone: bool = True
    """Whether a greater value never lowers the result."""
    period: int = 0
    """Set where it goes by the events' ages: the microseconds in its unit or half-life."""

    @property
    def is_age(self) -> bool:
        return not {"first_age", "last_age"}.isdisjoint(self.statistics)

    def asks(self, count: Ask, chosen: str | None) -> dict[str, Ask]:
        """Its `statistics` of the window that `count` counts. The field `chosen` is null on excluded events."""
        return {
            name: count._replace(value=chosen) if name == "events" else count._replace(statistic=name)
            for name in self.statistics
        }


def function_of(aggregate: Aggregate, clock: Clock) -> Function:
    assert aggregate.function
    function = FUNCTIONS[aggregate.function]
    if function.is_age:
        return _aged(function, aggregate.unit or ONE_DAY, clock)
    statistic: Statistic = "decayed_mean" if aggregate.function == "mean" else "decayed_sum"
    return _decayed(function, statistic, aggregate.half_life, clock) if aggregate.half_life else function


def _aged(function: Function, unit: Duration, clock: Clock) -> Function:
    """Stored as it is, or whole: cut, rounded up, or as the number of boundaries crossed, which is one of the two."""
    period = unit.on_even_calendar
    drift, calendar_error = (0.0, 0) if clock.unit else (MONTH_DRIFT * bool(unit.months), _calendar_error(unit, clock))

    def conventions(stored: Stored, of: Statistics) -> list[nw.Expr]:
        age, value = function.value(of), stored.value
        error = age.abs() * drift + nw.when(age != age.round(0)).then(nw.lit(calendar_error / period)).otherwise(
            nw.lit(0.0)
        )
        # An age is below zero only in a window that looks ahead, where a query may have dropped the sign.
        ages = (age, age.abs())
        is_whole = (value == value.round(0)) & either((value - one).abs() < 1 + error for one in ages)
        return [either(stored.is_near(one, error) for one in ages), is_whole]

    return function._replace(conventions=conventions, period=period)


def _calendar_error(unit: Duration, clock: Clock) -> int:
    """How far an age by the calendar, or in whole seconds, can be from the time that passed."""
    if unit.months:
        return MONTH_SPREAD
    return HOUR if not clock.is_even(unit) else SECOND * (unit.on_even_calendar >= MINUTE)


def _decayed(function: Function, statistic: Statistic, half_life: Duration, clock: Clock) -> Function:
    period = half_life.on_even_calendar
    calendar_error = 0.0 if clock.unit else _calendar_error(half_life, clock) / period

    def conventions(stored: Stored, of: Statistics) -> list[nw.Expr]:
        return [stored.is_near(of(statistic), of(statistic).abs() * calendar_error) | _overflows(stored, of(statistic))]

    return function._replace(statistics=(statistic,), value=_field(statistic), conventions=conventions, period=period)


def _field(statistic: str) -> Callable[[Statistics], nw.Expr]:
    return lambda of: of(statistic)


def _plain(statistic: Statistic, kinds: tuple[Kind, ...] = ("number",)) -> Function:
    return Function((statistic,), _field(statistic), lambda stored, of: [stored.is_near(of(statistic), 0.0)], kinds)


def _any(of: Statistics) -> nw.Expr:
    return (of("count") > 0).cast(nw.Float64)


def _none(of: Statistics) -> nw.Expr:
    return (of("count") == 0).cast(nw.Float64)


def _middle(of: Statistics) -> nw.Expr:
    return (of("median_low") + of("median_high")) / 2


def _median(stored: Stored, of: Statistics) -> list[nw.Expr]:
    """Between the two middle values, or either of them."""
    return [stored.is_near(value, 0.0) for value in (_middle(of), of("median_low"), of("median_high"))]


def _average(of: Statistics) -> nw.Expr:
    return of("sum") / _degrees_of_freedom(of, 0)


def _deviation(of: Statistics, ddof: int = 1) -> nw.Expr:
    squares = (of("squares") - of("sum") * _average(of)).clip(0.0)
    return (squares / _degrees_of_freedom(of, ddof)).sqrt()


def _count(stored: Stored, of: Statistics) -> list[nw.Expr]:
    return [stored.value == of("count"), stored.value == of("events")]


def _n_unique(stored: Stored, of: Statistics) -> list[nw.Expr]:
    has_null = of("events") > of("count")
    return [stored.value == of("n_unique"), stored.value == of("n_unique") + has_null.cast(nw.Int32)]


def _sum(stored: Stored, of: Statistics) -> list[nw.Expr]:
    return [stored.is_near(of("sum"), 0.0) | _overflows(stored, of("sum"))]


def _mean(stored: Stored, of: Statistics) -> list[nw.Expr]:
    return [stored.is_near(_average(of), 0.0) | _overflows(stored, of("sum"))]


def _std(stored: Stored, of: Statistics) -> list[nw.Expr]:
    """Of the population or of a sample."""
    error = (of("squares") / _degrees_of_freedom(of, 0) * VARIANCE_ERROR).sqrt()
    return [stored.is_near(_deviation(of, ddof), error) | _overflows(stored, of("squares")) for ddof in (0, 1)]


def _at_end(least: Statistic, greatest: Statistic) -> Function:
    """Any of the events that tie for the first or last time, or a null beyond them."""

    def conventions(stored: Stored, of: Statistics) -> list[nw.Expr]:
        low, high, value = of(least), of(greatest), stored.value
        ties = stored.is_near(low, 0.0) | stored.is_near(high, 0.0) | ((low < value) & (value < high))
        return [ties, ties | (stored.is_blank & (of("events") > of("count")))]

    return Function(("events", least, greatest), _field(least), conventions, ("number", "time", "text"))


def _overflows(stored: Stored, total: nw.Expr) -> nw.Expr:
    """An infinite event leaves a total null here. No finite value is the result of that."""
    return total.is_null() & ~stored.value.is_finite().fill_null(False)


def _degrees_of_freedom(of: Statistics, ddof: int) -> nw.Expr:
    """Null where there are none, since Spark refuses to divide by zero."""
    return nw.when(of("count") > ddof).then(of("count") - ddof)


FUNCTIONS: Mapping[str, Function] = {
    "count": Function(("events",), _field("count"), _count, counts="values", accumulates=True),
    "any": Function((), _any, lambda stored, of: [stored.value == _any(of)], counts="truths"),
    "none": Function((), _none, lambda stored, of: [stored.value == _none(of)], counts="truths", least_events=0),
    "n_unique": Function(
        ("events", "n_unique"), _field("n_unique"), _n_unique, counts="distinct values", is_monotone=False
    ),
    "sum": Function(("sum",), _field("sum"), _sum, accumulates=True),
    "mean": Function(("sum",), _average, _mean, accumulates=True),
    "median": Function(("median_low", "median_high"), _middle, _median),
    "std": Function(("sum", "squares"), _deviation, _std, least_events=2, accumulates=True, is_monotone=False),
    "min": _plain("min", ("number", "time")),
    "max": _plain("max", ("number", "time")),
    "first": _at_end("first_low", "first_high"),
    "last": _at_end("last_low", "last_high"),
    "time_since_first": _plain("first_age"),
    "time_since_last": _plain("last_age"),
}
