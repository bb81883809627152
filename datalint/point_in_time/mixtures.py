"""Columns in which each value is honest by some convention, but no one convention gives them all.

A query keeps to one. The choice between two, such as rounding up or down, could carry the label.
"""

from collections.abc import Iterable, Iterator

import narwhals as nw

from datalint.dataset.partitions import either
from datalint.dataset.rows import Tally, count
from datalint.dataset.times import T0
from datalint.point_in_time.aggregates import Windows
from datalint.point_in_time.examples import tally
from datalint.point_in_time.tolerance import Tolerance
from datalint.spec.durations import DAY

WIDEST_ROUNDING = 1.4
"""At one prediction point, any way to make ages whole moves them by amounts within one unit of each other. The rest
allows for daylight saving, uneven months and the width of a phase."""
LONGEST_EVEN_UNIT = 27 * DAY
"""Months differ in length, so that ages in them drift further."""
MONTHS_PER_BAND = 8
"""Ages are compared within bands of so many months, over which that drift is much the same."""
PHASES, UNEVEN_PHASES = 8, 2
"""Prediction points are grouped by where in the unit they lie. Midnight is in one group, or two if clocks change."""


def mixtures(declared: Windows, columns: Iterable[Tolerance]) -> Iterator[tuple[Tolerance, Tally]]:
    """Each with the rows that depart from its commonest convention."""
    data = declared.events.data
    ways = {column: tests for column in columns if (tests := _departures(declared, column))}
    asked = {(column, index): count(test) for column, tests in ways.items() for index, test in enumerate(tests)}
    departing = data.measure(asked, declared.frame)
    for column, tests in ways.items():
        aggregation = column.aggregation
        rows, best = min((departing[column, index], index) for index in range(len(tests)))
        if rows:
            yield column, tally(declared, aggregation, tests[best], aggregation.interval)
        elif (uneven := _rounded_unevenly(declared, column)) and uneven.rows:
            yield column, uneven


def _departures(declared: Windows, column: Tolerance) -> list[nw.Expr]:
    """Empty windows are left to `hindsight`: a join and a `fillna` honestly give some of them null and others 0."""
    aggregation = column.aggregation
    of = declared.statistics(aggregation)
    tests = column.each_convention(of)
    judged = (of("count") >= aggregation.function.least_events) & column.fits(declared)
    return [judged & ~test for test in tests] if len(tests) > 1 else []


def _rounded_unevenly(declared: Windows, column: Tolerance) -> Tally | None:
    """Counting the midnights since an event rounds its age up or down by the time of day, so rows are grouped."""
    aggregation, events = column.aggregation, declared.events
    function, of = aggregation.function, declared.statistics(aggregation)
    if not function.is_age or events.anchor.column != events.point.column:
        return None
    age, period, t0 = function.value(of).abs(), function.period, nw.col(T0)
    moved = nw.when((of("count") > 0) & column.fits(declared)).then(nw.col(aggregation.stored).abs() - age)
    is_even = period <= LONGEST_EVEN_UNIT
    phase = (t0 % period + period) % period // max(period // PHASES, 1)
    frame = declared.frame.with_columns(moved=moved, band=phase if is_even else (age / MONTHS_PER_BAND).floor())
    groups = [(T0,), ("band",)] if is_even else [(T0, "band")]
    frame = frame.with_columns(nw.col("moved").min().over(*one).alias(f"least{i}") for i, one in enumerate(groups))
    tests = [(nw.col("moved") - nw.col(f"least{i}") > WIDEST_ROUNDING).fill_null(False) for i in range(len(groups))]
    if is_even and events.data.size_of(frame.filter(tests[1]).select("band").unique()) <= UNEVEN_PHASES:
        tests.pop()
    return events.data.tally(either(tests), frame, [aggregation.column, *events.row_names])
