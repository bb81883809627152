"""Statistics of each row's window of events, at the cost of one sort.

With the rows in order of entity and time, the rows whose windows hold a given event are consecutive, even if it arrived
late. So each event is spread over a range of rows (see `runs`), and nothing is ever paired up.

Spark sends this module to its executors, so it imports nothing but NumPy and `runs`.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import cache, lru_cache
from typing import Literal, NamedTuple

import numpy as np

from datalint.io.runs import Array as Array
from datalint.io.runs import Runs, Values, distinct_count, in_order, running_count, tied_events

Statistic = Literal[
    "count",
    "sum",
    "squares",
    "min",
    "max",
    "n_unique",
    "first_low",
    "first_high",
    "last_low",
    "last_high",
    "median_low",
    "median_high",
    "first_age",
    "last_age",
    "decayed_sum",
    "decayed_mean",
    "late",
    "split_tie",
]

ENTITY = "entity"
"""In the arrays of both rows and events: a whole number from 0 for each key."""
TIME = "time"
"""An instant: when a row is predicted, or when an event happened."""
CASE = "case"
"""Of the rows, where they are not all asked the same: a whole number."""
NEVER = 2**61
"""Later than any instant, with room to add to it."""
_FAR = 2**62
"""Stands for no limit, so it lies beyond NEVER and all that is added to that."""


class Bound(NamedTuple):
    """An instant for each row or event: one of its fields, plus a number of microseconds."""

    field: str
    plus: int = 0


class Expiry(NamedTuple):
    """Only the events whose `field` lies after the row's `at` still hold; with no `at`, those whose field is NEVER."""

    field: str
    at: Bound | None


class Latest(NamedTuple):
    """Only so many of a window's latest events, counting those whose field `among` is not null."""

    rows: int
    among: str | None = None
    tie_breaker: str | None = None
    prefer: Literal["low", "high"] = "low"
    """The values of `tie_breaker` that are taken first among events of one instant. Null is the lowest."""
    ahead: int = 0
    """The window first takes in so many more events beyond its end."""


class Ask(NamedTuple):
    """A statistic of the events with `start <= TIME < end` whose `value` is not null. A bound of None is no limit.

    With `arrival`, an instant of each event, only those that have arrived by the row's TIME count, and no expiry
    after that TIME is known. `late` counts the others instead, each at one row whose window holds it.

    The `_low` and `_high` statistics are the least and greatest value at the first or last time, or the two middle
    values. Ages are counted back from `origin`, in steps of `period`, which is also the half-life of a decay.
    `split_tie` is 1 where `latest` takes only some of the events of one instant. For `n_unique`, the values must be
    draws in [0, 1).
    """

    statistic: Statistic
    value: str | None
    start: Bound | None
    end: Bound | None
    arrival: Bound | None = None
    expiry: Expiry | None = None
    latest: Latest | None = None
    origin: Bound = Bound(TIME)
    period: int = 1

    @property
    def window(self) -> "Ask":
        """Equal for the asks that look at the same events."""
        return Ask("count", None, self.start, self.end, self.arrival, self.expiry, self.latest)


Asks = Mapping[str, Ask] | Mapping[str, Mapping[int, Ask]]
"""By name; or by name and CASE, for an answer that is null on the rows of other cases."""


def fields_read(asks: Asks) -> tuple[list[str], list[str]]:
    """The fields that `sweep` needs of the rows and of the events, besides ENTITY."""
    of_rows: set[str] = {TIME}
    of_events: set[str | None] = {TIME}
    if not all(isinstance(some, Ask) for some in asks.values()):
        of_rows.add(CASE)
    for ask in (ask for some in asks.values() for ask in ([some] if isinstance(some, Ask) else some.values())):
        arrival, expiry, latest = ask.arrival, ask.expiry, ask.latest
        of_rows.update(bound.field for bound in (ask.start, ask.end, ask.origin, expiry and expiry.at) if bound)
        of_events.update((ask.value, arrival and arrival.field, expiry and expiry.field))
        of_events.update((latest.among, latest.tie_breaker) if latest else ())
    return sorted(of_rows), sorted(filter(None, of_events))


class Events(NamedTuple):
    """Events in order of entity and time. Values are floats, with NaN for null; the other fields are integers."""

    axis: "_Axis"
    fields: Mapping[str, Array]
    entities: int

    @classmethod
    def of(cls, fields: Mapping[str, Array], entities: int) -> "Events":
        axis, order = _Axis.of(fields, entities)
        return cls(axis, {name: field[order] for name, field in fields.items() if name not in (ENTITY, TIME)}, entities)


def sweep(rows: Mapping[str, Array], events: Events, asks: Asks) -> dict[str, Array]:
    """Each answer, for the rows in their given order."""
    by_case = {name: some for name, some in asks.items() if not isinstance(some, Ask)}
    if not by_case:
        return _swept(rows, events, {name: ask for name, ask in asks.items() if isinstance(ask, Ask)})
    order, cases = in_order(rows[CASE])
    answers, starts = {name: np.full(len(order), np.nan) for name in asks}, np.flatnonzero(np.diff(cases, prepend=-1))
    for case, own in zip(cases[starts].tolist(), np.split(order, starts)[1:], strict=True):
        asked = {name: some[case] for name, some in by_case.items() if case in some}
        for name, found in _swept({name: field[own] for name, field in rows.items()}, events, asked).items():
            answers[name][own] = found
    return answers


def _swept(rows: Mapping[str, Array], events: Events, asks: Mapping[str, Ask]) -> dict[str, Array]:
    (by_row, order), by_event, size = _Axis.of(rows, events.entities), events.axis, len(events.axis.keys)
    row_field = cache(lambda field: rows[field][order])
    times, ties = cache(by_event.times), cache(lambda: tied_events(by_event.keys))

    def instants(bound: Bound | None, limit: int) -> Array:
        return row_field(bound.field) + bound.plus if bound else np.array([limit])

    @cache
    def arrived(arrival: Bound) -> Array:
        """For each event, how many rows come too soon for it."""
        if arrival.field == TIME:
            seen = cut(Bound(TIME, 1 - arrival.plus), 0)
            return np.arange(len(seen) + 1).repeat(np.diff(seen, prepend=0, append=size))
        moments = events.fields[arrival.field] + arrival.plus
        return np.searchsorted(by_row.keys, by_row.key(by_event.keys // by_event.width, moments))

    # Windows that are tried together share an edge with the one before, and each is as long as the rows.
    @lru_cache(2)
    def cut(bound: Bound | None, limit: int) -> Array:
        return np.searchsorted(by_event.keys, by_event.key(row_field(ENTITY), instants(bound, limit)))

    @cache
    def by_expiry(field: str) -> tuple[_Axis, Array]:
        """The events in the order in which they expire, and each one's rank in it."""
        axis, ranked = _Axis.of({ENTITY: by_event.keys // by_event.width, TIME: events.fields[field]}, events.entities)
        return axis, in_order(ranked)[0]

    @cache
    def tie_order(tie_breaker: str | None, prefer: str) -> Array | slice:
        """The events, with those that are preferred last among their ties."""
        if tie_breaker is None or not len(tied := ties()):
            return slice(None)
        ranks, moved = np.nan_to_num(events.fields[tie_breaker][tied], nan=-np.inf), np.arange(size)
        moved[tied] = tied[np.lexsort((ranks if prefer == "high" else -ranks, by_event.keys[tied]))]
        return moved

    @cache
    def values(field: str | None, tie_breaker: str | None, prefer: str) -> Values:
        own = np.ones(size) if field is None else events.fields[field][tie_order(tie_breaker, prefer)]
        return Values(own, by_event.keys)

    def reach_of(window: Ask, moved: Array | slice, *, counts_late: bool) -> _Reach:
        reach, arrival = _Reach(cut(window.start, -_FAR), cut(window.end, _FAR), size), window.arrival
        if (latest := window.latest) and latest.ahead:
            present = values(latest.among, latest.tie_breaker, latest.prefer).present
            positions = np.append(np.flatnonzero(present), size)
            last = positions.take(running_count(present)[reach.high] + latest.ahead - 1, mode="clip")
            reach = reach._replace(high=np.minimum(last + 1, cut(None, _FAR)))
        if arrival and arrival.field == TIME and not (counts_late or _rises(reach.low, reach.high)):
            # After a fixed delay events arrive in order, so the rows need not stay in order of time.
            reach = reach._replace(high=np.minimum(reach.high, cut(Bound(TIME, 1 - arrival.plus), 0)))
        elif arrival:
            reach = reach._replace(ready=arrived(arrival)[moved])
        if window.expiry:
            (axis, ranks), at = by_expiry(window.expiry.field), instants(window.expiry.at, NEVER - 1)
            at = np.minimum(at, row_field(TIME)) if arrival else at
            reach = reach._replace(expiry=(ranks[moved], axis.keys.searchsorted(axis.key(row_field(ENTITY), at + 1))))
        return reach

    windows: dict[Ask, dict[str, Ask]] = {}
    for name, ask in asks.items():
        if ask.latest and not len(ties()):
            ask = ask._replace(latest=ask.latest._replace(tie_breaker=None, prefer="low"))
        windows.setdefault(ask.window, {})[name] = ask
    answers = {name: np.empty(len(order)) for name in asks}
    for window, named in windows.items():
        latest, asked = window.latest or Latest(0), {ask.statistic for ask in named.values()}
        ties_go = latest.tie_breaker, latest.prefer
        reach, is_split = reach_of(window, tie_order(*ties_go), counts_late="late" in asked), np.zeros(len(order))
        if window.latest:
            reach, is_split = reach.latest(latest.rows, values(latest.among, *ties_go), by_event.keys)
        unseen: Array | None = None
        for lane, runs in reach.lanes():
            own, indices = _Lane(runs, reach.high[lane], times, unseen), order[lane]
            found: dict[Ask, Array] = {}
            for name, ask in named.items():
                if ask.statistic == "split_tie":
                    found[ask] = is_split[lane]
                elif ask.statistic == "count" and ask.value is None:
                    found[ask] = runs.tally(runs.sizes)
                elif ask not in found:
                    origin = instants(ask.origin, 0)[lane] if ask.statistic in _AGED else None
                    found |= own.answers(ask, values(ask.value, *ties_go), origin)
                answers[name][indices] = found[ask]
            if "late" in asked and len(lane) < len(order):
                in_time = (runs.due == runs.first).repeat(runs.sizes)
                unseen = in_time if unseen is None else unseen & in_time
    return answers


class _Axis(NamedTuple):
    """Rows or events in order of entity and time. Each has a sort key: one integer that holds both."""

    keys: Array
    width: int
    first: int
    last: int
    distinct: Array | None
    """The times, where they span too much to be their own steps."""

    @classmethod
    def of(cls, fields: Mapping[str, Array], entities: int) -> tuple["_Axis", Array]:
        """With the order that sorts the fields."""
        times = fields[TIME]
        first, last = (int(times.min()), int(times.max())) if len(times) else (0, 0)
        if (width := last - first + 2) * entities <= np.iinfo(np.int64).max:
            distinct, steps = None, times - first
        else:
            distinct, steps = np.unique(times, return_inverse=True)
            width = len(distinct) + 1
        steps += np.multiply(fields[ENTITY], width, dtype=np.int64)
        order, keys = in_order(steps)
        return cls(keys, width, first, last, distinct), order

    def key(self, entities: Array, instants: Array) -> Array:
        """Where each instant of an entity would stand among `keys`."""
        if self.distinct is None:
            steps = np.clip(instants, self.first, self.last + 1) - self.first
        else:
            steps = np.searchsorted(self.distinct, instants)
        return np.asarray(np.multiply(entities, self.width, dtype=np.int64) + steps)

    def times(self) -> Array:
        steps = self.keys % self.width
        return np.asarray(steps + self.first if self.distinct is None else self.distinct[steps])


class _Reach(NamedTuple):
    """The events that each row looks at: those from `low` until `high`, less any that are not there at the time."""

    low: Array
    high: Array
    events: int
    ready: Array | None = None
    """For each event, how many rows come too soon for it."""
    expiry: tuple[Array, Array] | None = None
    """Each event's rank in order of expiry, and for each row how many have expired."""

    def lanes(self) -> Iterator[tuple[Array, Runs]]:
        """Sets of rows whose windows only move forwards.

        A month before 31 March can precede a month before 30 March, and a later forecast can have an earlier target.
        """
        waiting, limits = np.arange(len(self.low)), [self.low, self.high, *(self.expiry or ())[1:]]
        if self.ready is None and not _rises(*limits):
            waiting = np.lexsort(limits[::-1])
            limits = [limit[waiting] for limit in limits]
        while len(waiting):
            ahead = np.logical_and.reduce([limit == np.maximum.accumulate(limit) for limit in limits])
            lane, ready = waiting[ahead], self.ready
            if ready is not None and len(lane) < len(self.low):
                ready = np.searchsorted(lane, ready)
            until = self.expiry and np.searchsorted(self.expiry[1][lane], self.expiry[0], side="right")
            yield lane, Runs.of(self.low[lane], self.high[lane], ready, until, self.events)
            waiting, limits = waiting[~ahead], [limit[~ahead] for limit in limits]

    def latest(self, rows: int, among: Values, keys: Array) -> tuple["_Reach", Array]:
        """Cut to so many events that have a value; and whether the cut falls between events of one instant."""
        ranks = np.array([[rows - 1], [rows]])
        if self.ready is None and self.expiry is None:
            back = np.maximum(running_count(among.present)[self.high] - ranks, 0)
            found = np.append(-1, np.flatnonzero(among.present))[back]
        else:
            found = np.empty((2, len(self.low)), np.int64)
            for lane, runs in self.lanes():
                positions = -runs.smallest(-among.positions(), list(ranks.repeat(len(lane), axis=1)))
                found[:, lane] = np.nan_to_num(positions, nan=-1)
        (taken, left_out), padded = found, np.append(keys, -1)
        is_split = (left_out >= self.low) & (padded[taken] == padded[left_out])
        return self._replace(low=np.maximum(self.low, taken)), is_split


def _rises(*limits: Array) -> bool:
    return all((limit[1:] >= limit[:-1]).all() for limit in limits)


_AGED = ("first_age", "last_age", "decayed_sum")


class _Lane(NamedTuple):
    runs: Runs
    high: Array
    times: Callable[[], Array]
    unseen: Array | None
    """The events that no earlier lane has found late; None in the first."""

    def answers(self, ask: Ask, values: Values, origin: Array | None) -> dict[Ask, Array]:
        """To the ask, and to any other that comes with it at no cost."""
        if ask.statistic not in ("median_low", "median_high"):
            with np.errstate(all="ignore"):
                return {ask: self._answer(ask.statistic, values, origin, ask.period)}
        size = self.runs.tally(values.counts(self.runs))
        low, high = self.runs.smallest(values.values, [(size - 1) // 2, size // 2])
        return {ask._replace(statistic="median_low"): low, ask._replace(statistic="median_high"): high}

    def _answer(self, statistic: Statistic, values: Values, origin: Array | None, period: int) -> Array:
        runs = self.runs
        if statistic == "count":
            return runs.tally(values.counts(runs))
        if statistic == "late":
            sizes = values.counts(runs, self.unseen)
            return np.bincount(runs.due, sizes * (runs.due < runs.first), runs.rows + 1)[:-1]
        if statistic in ("sum", "squares"):
            return runs.total(values.filled if statistic == "sum" else values.filled**2)
        if statistic in ("min", "max"):
            return runs.extreme(np.fmin if statistic == "min" else np.fmax, values.values)
        if statistic == "n_unique":
            return distinct_count(runs, *values.by_value())
        if statistic in ("decayed_sum", "decayed_mean"):
            return self._decayed(values, origin, period)
        pick = np.fmin if statistic.startswith("first") else np.fmax
        if origin is None:
            return values.at_end(runs, pick, 1 if statistic in ("first_low", "last_high") else -1)
        found = runs.extreme(pick, values.positions())
        filled = ~np.isnan(found)
        found[filled] = (origin[filled] - self.times()[found[filled].astype(np.int64)]) / period
        return found

    def _decayed(self, values: Values, origin: Array | None, half_life: int) -> Array:
        """The sum at `origin`, or else the mean. Weights start from the latest value, so that old ones keep digits."""
        times = self.times()
        now = np.append(0, times[values.present])[running_count(values.present)[self.high]]
        total = self.runs.decayed(values.filled, times, now, half_life)
        if origin is None:
            return np.asarray(total / self.runs.decayed(values.present, times, now, half_life))
        return np.where(total == 0, 0.0, total * np.exp2((now - origin) / half_life))
