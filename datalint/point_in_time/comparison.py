"""Holds stored aggregates to their recomputation, and tests whether a window that is late on paper really is."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

import narwhals as nw

from datalint.dataset.partitions import either
from datalint.dataset.rows import Dataset, Tally, count
from datalint.dataset.times import T0
from datalint.point_in_time.aggregates import Aggregation, Recipe, Windows
from datalint.point_in_time.examples import tally
from datalint.point_in_time.explanation import EXPLAINED_SHARE, Difference, Explanation, explain
from datalint.point_in_time.functions import Statistics
from datalint.point_in_time.hindsight import hindsight
from datalint.point_in_time.intervals import Interval
from datalint.point_in_time.sources import KeyedEvents, NotRecomputable
from datalint.point_in_time.tolerance import Tolerance, measured_tolerances
from datalint.spec.durations import DAY
from datalint.spec.models import PredictionPoint

SHORTEST_DAILY_DECAY = 3 * DAY
"""With a shorter half-life, ages in whole days would move a weight by more than a quarter."""
WIDEST_ROUNDING = 1.4
"""At one prediction point, any way to make ages whole moves them by amounts within one unit of each other. The rest
allows for daylight saving, uneven months and the width of a phase."""
LONGEST_EVEN_UNIT = 27 * DAY
"""Months differ in length, so that ages in them drift further."""
MONTHS_PER_BAND = 8
"""Ages are compared within bands of so many months, over which that drift is much the same."""
PHASES, UNEVEN_PHASES = 8, 2
"""Prediction points are grouped by where in the unit they lie. Midnight is in one group, or two if clocks change."""
Vagueness = Literal["coarse unit", "whole days", "blanks vary"]


class Lateness(NamedTuple):
    """Counts of a column's values. A null leaks nothing, unless a late event made it so."""

    late: Tally | None
    """Those that need events that were not available, if that explains most of `unaccounted`."""
    unaccounted: int
    """Those that the available events do not give."""
    same_day: int
    """Those that need an event with no timestamp, or with only the date of the prediction's own day."""
    uncompared: int
    """Those, other than 0, on rows with no key or no prediction point."""
    informative: int
    """Those whose window holds an available event."""
    as_of: bool
    """Whether the declared window, less the events that were not available, gives them all."""


class Comparison(NamedTuple):
    """What recomputing one column showed."""

    compared: int
    """The rows that have a key and a prediction point."""
    difference: Difference | None = None
    lateness: Lateness | None = None
    """Only where the recipe asks for it."""
    arrival_is_known: bool = False
    untimed: int = 0
    """The values that need an event whose arrival timestamp is null."""
    undecided: int = 0
    """The values that depend on which of some tied events `window.rows` took, and could not be bounded."""
    vagueness: Vagueness | None = None
    """Why a column that does not differ is not proven either."""


def compare(
    data: Dataset, point: PredictionPoint, recipes: Iterable[Recipe]
) -> dict[str, Comparison | NotRecomputable]:
    """By column. Recipes over one source and the same keys are swept together."""
    found: dict[str, Comparison | NotRecomputable] = {}
    groups: dict[object, tuple[KeyedEvents, list[Aggregation]]] = {}
    for recipe in recipes:
        by = recipe.aggregate.by.items()
        times = recipe.window.anchor, recipe.maturation
        group = id(recipe.source.table), *recipe.source[1:], frozenset(by), times
        try:
            if group not in groups:
                groups[group] = KeyedEvents(data, point, recipe.source, by, *times), []
            events, aggregations = groups[group]
            aggregations.append(Aggregation.of(events, recipe))
        except NotRecomputable as obstacle:
            found[recipe.column] = obstacle
    for events, aggregations in groups.values():
        if aggregations:
            found.update(_compared(events, aggregations))
    return found


def _compared(events: KeyedEvents, aggregations: Sequence[Aggregation]) -> Iterator[tuple[str, Comparison]]:
    data, declared = events.data, Windows.declared(events, aggregations)
    compared = data.size_of(declared.frame)
    if not compared:
        yield from ((one.column, Comparison(0)) for one in aggregations)
        return

    def differing(columns: Sequence[Tolerance], *, nulls_only: bool = False) -> list[Tolerance]:
        among = {column: nw.col(column.aggregation.stored).is_null() if nulls_only else True for column in columns}
        misses = data.measure(
            {column: count(~column.fits(declared) & among[column]) for column in columns}, declared.frame
        )
        return [column for column in columns if misses[column]]

    exact = [Tolerance.exact(one) for one in aggregations]
    inexact = measured_tolerances(declared, [column.aggregation for column in differing(exact)])
    wrong = differing(inexact)
    nulls = data.measure({column: nw.col(column.aggregation.stored).null_count() for column in wrong}, declared.frame)
    # Finding each history's start costs as much as a window, so a source pays only where a null needs explaining.
    if not events.source.own_rows and (blank := differing([c for c in wrong if nulls[c]], nulls_only=True)):
        declared = declared.with_intervals([], short_histories=[column.aggregation for column in blank])
        wrong = differing(wrong)
    columns = {column.aggregation: column for column in (*exact, *inexact)}
    untimed = _needing_untimed(declared, columns.values())
    fitting = [column for column in columns.values() if column not in wrong]
    # A query that compares the timestamp with t0 leaves out the events that have none.
    wrong = [column for column in wrong if untimed.get(column) != 0]
    explanations = dict.fromkeys(columns.values(), Explanation(None)) | (explain(declared, wrong) if wrong else {})
    explanations |= {column: Explanation(Difference(rows)) for column, rows in _mixing_conventions(declared, fitting)}
    vague: dict[Aggregation, Vagueness] = dict.fromkeys(_too_coarse(declared, aggregations), "coarse unit")
    for column, difference in list(_in_whole_days(declared, explanations)):
        explanations[column], vague[column.aggregation] = Explanation(difference), "whole days"
    for column, difference in list(hindsight(declared, explanations)):
        explanations[column] = explanations[column]._replace(difference=difference)
        vague.setdefault(column.aggregation, "blanks vary")
    lateness = _measure_lateness(declared, {c: one for c, one in explanations.items() if c.aggregation.arrival.latest})
    undecided = _undecided(declared, explanations)
    for one, column in columns.items():
        found = explanations[column].difference, lateness.get(column), one.arrival.is_known, untimed.get(column, 0)
        yield one.column, Comparison(compared, *found, undecided.get(column, 0), vague.get(one))


def _mixing_conventions(declared: Windows, columns: Iterable[Tolerance]) -> Iterator[tuple[Tolerance, Tally]]:
    """Columns in which each value is honest by some convention, with the rows that depart from the commonest.

    A query keeps to one. The choice between two, such as rounding up or down, could carry the label.
    """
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


def _in_whole_days(
    declared: Windows, explanations: Mapping[Tolerance, Explanation]
) -> Iterator[tuple[Tolerance, Difference | None]]:
    """The unexplained decays that fit, or look ahead, once each event's age may be off by a day."""
    loose = {
        column._replace(relative=column.relative + 2 ** (DAY / function.period) - 1): column
        for column, (difference, *_) in explanations.items()
        if difference and not difference.is_explained
        if (function := column.aggregation.function).period >= SHORTEST_DAILY_DECAY and not function.is_age
    }
    misses = declared.events.data.measure({one: count(~one.fits(declared)) for one in loose}, declared.frame)
    yield from ((column, None) for one, column in loose.items() if not misses[one])
    if wrong := [one for one in loose if misses[one]]:
        for one, (difference, *_) in explain(declared, wrong).items():
            if difference and difference.looks_ahead and difference.match:
                yield loose[one], difference


def _too_coarse(declared: Windows, aggregations: Sequence[Aggregation]) -> list[Aggregation]:
    """Whole ages that are all below one unit. Any mix of 0 and 1 is those ages, cut or rounded up."""
    aged = [one for one in aggregations if one.function.is_age]
    asked = {
        one: count((one.function.value(declared.statistics(one)) >= 1) | nw.col(one.stored).is_between(0, 1, "none"))
        for one in aged
    }
    return [one for one, informative in declared.events.data.measure(asked, declared.frame).items() if not informative]


def _undecided(declared: Windows, explanations: Mapping[Tolerance, Explanation]) -> dict[Tolerance, int]:
    """For the windows of so many latest events, the values that pass only because of ties."""
    followed = {
        column: explanation.convention or column.aggregation.interval
        for column, explanation in explanations.items()
        if column.aggregation.interval.reading.rows
    }
    return _counts(declared, followed, lambda column, of: column.undecided(of))


def _needing_untimed(declared: Windows, columns: Iterable[Tolerance]) -> dict[Tolerance, int]:
    """For the as-of windows over events of which some have no timestamp, the values that the others do not give."""
    timed = {
        column: column.aggregation.interval._replace(arrived="timed")
        for column in columns
        if column.aggregation.arrival.timed and column.aggregation.interval.arrived
    }
    return _counts(declared, timed, lambda column, of: ~column.agrees(of))


def _counts(
    declared: Windows, intervals: Mapping[Tolerance, Interval], test: Callable[[Tolerance, Statistics], nw.Expr]
) -> dict[Tolerance, int]:
    """For each column, the rows on which the statistics of its interval pass a test."""
    windows = declared.with_intervals([(column.aggregation, interval) for column, interval in intervals.items()])
    asked = {c: count(test(c, windows.statistics(c.aggregation, interval))) for c, interval in intervals.items()}
    return declared.events.data.measure(asked, windows.frame)


def _measure_lateness(declared: Windows, explained: Mapping[Tolerance, Explanation]) -> dict[Tolerance, Lateness]:
    """Where a column matches another window than its declared one, that may account for it too."""
    possible = {column: [column.aggregation.interval] for column in explained}
    for column, (difference, convention, _) in explained.items():
        if convention:
            possible[column].append(convention)
        if difference and difference.match and not difference.looks_ahead:
            possible[column].append(difference.match.interval)
    wanted = [
        (column.aggregation, interval._replace(arrived=arrived))
        for column, intervals in possible.items()
        for interval in intervals
        for arrived in (None, "by", "surely")
    ]
    windows = declared.with_intervals(wanted)
    return {column: _lateness(windows, column, intervals) for column, intervals in possible.items()}


def _lateness(windows: Windows, column: Tolerance, intervals: Sequence[Interval]) -> Lateness:
    data, aggregation, declared = windows.events.data, column.aggregation, column.aggregation.interval
    stored = nw.col(aggregation.stored)
    valued, nonzero = ~stored.is_null(), count((stored != 0).fill_null(False))
    unrestricted = declared._replace(arrived=None)
    late = column.fits(windows, unrestricted) & ~_fits_available(windows, column)
    asked: dict[object, nw.Expr] = {"late": count(late), "nonzero": nonzero}
    for interval in intervals:
        available, surely = (column.fits(windows, interval._replace(arrived=arrived)) for arrived in ("by", "surely"))
        asked[interval, "unaccounted"] = count((valued & ~available) | (late & (interval == declared)))
        asked[interval, "same_day"] = count(valued & available & ~surely)
        asked[interval, "informative"] = count(
            valued & (windows.statistics(aggregation, interval.available)("count") > 0)
        )
    found = data.measure(asked, windows.frame)
    best = next((interval for interval in intervals if not found[interval, "unaccounted"]), declared)
    unaccounted = found[best, "unaccounted"]
    is_explained = unaccounted and found["late"] >= EXPLAINED_SHARE * unaccounted
    return Lateness(
        late=tally(windows, aggregation, late, declared.available, unrestricted) if is_explained else None,
        unaccounted=unaccounted,
        same_day=found[best, "same_day"],
        uncompared=data.measure({0: nonzero}, windows.events.rows)[0] - found["nonzero"],
        informative=found[best, "informative"],
        as_of=not found[declared, "unaccounted"],
    )


def _fits_available(windows: Windows, column: Tolerance) -> nw.Expr:
    """Whether the available events give a row's value, by the convention that the rows without late events follow.

    Otherwise a late event could pass for a counted null, or a late zero for an empty window.
    """
    aggregation, interval = column.aggregation, column.aggregation.interval
    every, available = (
        windows.statistics(aggregation, one) for one in (interval._replace(arrived=None), interval.available)
    )
    counts = [name for name in ("count", "events") if name in ("count", *aggregation.function.statistics)]
    has_late = either(every(name) > available(name) for name in counts)
    data, lenient = windows.events.data, column.fits(windows, interval.available)
    if not data.measure({0: count(has_late)}, windows.frame)[0]:
        return lenient
    tests = column.by_convention(windows, interval.available)
    asked = {
        (index, is_late): count(lenient & ~test & (has_late == is_late))
        for index, test in enumerate(tests)
        for is_late in (False, True)
    }
    misses = data.measure(asked, windows.frame)
    followed = [index for index in range(len(tests)) if not misses[index, False]]
    return tests[min(followed, key=lambda index: misses[index, True])] if followed else lenient
