"""Columns that give away whether an entity has later events, whatever their formula.

Rows whose entity has no event yet all have one past, so only the future can tell them apart.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import narwhals as nw

from datalint.dataset.rows import count
from datalint.dataset.times import T0
from datalint.io.sweep import Ask, Bound
from datalint.point_in_time.aggregates import Windows
from datalint.point_in_time.examples import tally
from datalint.point_in_time.explanation import EXPLAINED_SHARE, LEAST_SCATTERED, Difference, Explanation
from datalint.point_in_time.intervals import Candidate, Change, Interval
from datalint.point_in_time.tolerance import Tolerance

LEAST_NEW = 3
"""So many rows must hold a value before their entity's first event, which no window of earlier events can explain."""


class Histories(NamedTuple):
    """Whether a row's entity has events up to its prediction point, and after it."""

    has_past: nw.Expr
    has_future: nw.Expr


def hindsight(
    declared: Windows, explanations: Mapping[Tolerance, Explanation]
) -> Iterator[tuple[Tolerance, Difference | None]]:
    """The columns that look ahead; and, with None, those whose blanks vary with something that is not in the source."""
    data = declared.events.data
    if declared.events.anchor.field != T0 or declared.events.is_label:
        return
    left = {column: one for column, (one, *_) in explanations.items() if not (one and one.is_explained)}
    asked = {
        (column, is_null): count(_is_empty(declared, column) & (nw.col(column.aggregation.stored).is_null() == is_null))
        for column, difference in left.items()
        if not difference
        for is_null in (False, True)
    }
    blanks = data.measure(asked, declared.frame)
    left = {column: one for column, one in left.items() if one or (blanks[column, False] and blanks[column, True])}
    if not left:
        return
    windows, histories = _with_histories(declared, {None, *(column.aggregation.value for column in left)})
    for column, difference in left.items():
        # A query may filter its events before it groups them, or after.
        by_filter = [histories[value] for value in dict.fromkeys((column.aggregation.value, None))]
        test = _only_with_later_events if difference else _blank_without_later_events
        if found := next(filter(None, (test(windows, column, one) for one in by_filter)), None):
            yield column, found
        elif not difference and _blanks_vary(windows, column, histories[None]):
            yield column, None


def _with_histories(declared: Windows, values: set[str | None]) -> tuple[Windows, dict[str | None, Histories]]:
    """Of the events that have each value, where None is all events."""
    now, asks = Bound(T0, 1), {}
    for value in values:
        asks[f"past_{value}"], asks[f"future_{value}"] = Ask("count", value, None, now), Ask("count", value, now, None)
    histories = {value: Histories(nw.col(f"past_{value}") > 0, nw.col(f"future_{value}") > 0) for value in values}
    return declared._replace(frame=declared.sweep(declared.frame, asks)), histories


def _is_empty(windows: Windows, column: Tolerance) -> nw.Expr:
    return windows.statistics(column.aggregation)("count") == 0


def _only_with_later_events(windows: Windows, column: Tolerance, histories: Histories) -> Difference | None:
    """It is as declared wherever no event follows, and otherwise mostly not, even before an entity's first event."""
    fits, (has_past, has_future) = column.fits(windows), histories
    groups = {"ended": ~has_future & ~_is_empty(windows, column), "new": has_future & ~has_past, "ongoing": has_future}
    asked: dict[object, nw.Expr] = {(name, "rows"): count(rows) for name, rows in groups.items()}
    asked |= {(name, "differ"): count(rows & ~fits) for name, rows in groups.items()}
    found = windows.events.data.measure(asked, windows.frame)
    if found["ended", "differ"] or found["ended", "rows"] < LEAST_SCATTERED or found["new", "differ"] < LEAST_NEW:
        return None
    if any(found[name, "differ"] < EXPLAINED_SHARE * found[name, "rows"] for name in ("new", "ongoing")):
        return None
    return _looking_ahead(windows, column, has_future & ~fits, "later events")


def _blank_without_later_events(windows: Windows, column: Tolerance, histories: Histories) -> Difference | None:
    """As from grouping all events by entity, with the window inside the aggregate, and joining that to the rows."""
    is_new, is_filled = ~histories.has_past, ~nw.col(column.aggregation.stored).is_null()
    tests = {"all": is_new, "filled": is_new & is_filled, "others": is_new & (is_filled != histories.has_future)}
    found = windows.events.data.measure({name: count(test) for name, test in tests.items()}, windows.frame)
    if found["others"] or found["all"] < LEAST_SCATTERED or found["filled"] in (0, found["all"]):
        return None
    return _looking_ahead(windows, column, tests["filled"], "later entities")


def _blanks_vary(windows: Windows, column: Tolerance, histories: Histories) -> bool:
    """Nulls that end before the first value are the table's warm-up."""
    is_new, is_null = ~histories.has_past, nw.col(column.aggregation.stored).is_null()
    asked = {0: nw.when(is_new & is_null).then(nw.col(T0)).max(), 1: nw.when(is_new & ~is_null).then(nw.col(T0)).min()}
    last_null, first_value = windows.events.data.measure(asked, windows.frame).values()
    return None not in (last_null, first_value) and last_null >= first_value


def _looking_ahead(windows: Windows, column: Tolerance, rows: nw.Expr, change: Change) -> Difference:
    found = tally(windows, column.aggregation, rows, column.aggregation.interval)
    return Difference(found, Candidate(Interval(None, None), change, later=True), looks_ahead=True)
