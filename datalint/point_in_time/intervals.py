"""The interval of events that each row looks at: the declared one, and the candidate windows of a faulty query."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import narwhals as nw
import polars as pl

from datalint.dataset.rows import Dataset
from datalint.dataset.times import Clock
from datalint.io.sweep import Bound
from datalint.io.table import Frame
from datalint.spec.calendars import WEEK
from datalint.spec.durations import DAY, HOUR, MINUTE, ONE_DAY, ZERO, Duration
from datalint.spec.models import Window

_STEPS = (
    *(Duration(days=days) for days in (*range(1, 32), 35, 42, 45, 50, 56, 60, 90, 100, 120, 180, 365)),
    *(Duration(micros=hours * HOUR) for hours in (*range(1, 15), 18, 36)),
    *(Duration(micros=minutes * MINUTE) for minutes in (1, 5, 10, 15, 30, 90, 330)),
    *(Duration(months=months) for months in (1, 2, 3, 6, 12)),
)
"""The lengths that people write in queries, and the offsets of time zones."""
AXIS_STEPS = (*range(1, 32), 52)
"""On a numeric axis: up to a month of days, and a year of weeks."""
_ROW_COUNTS = (*range(1, 11), 12, 14, 15, 20, 24, 25, 28, 30, 50, 100)
"""The numbers of latest events that people write in queries."""

Change = Literal[
    "convention",
    "open end",
    "midnight end",
    "other left end",
    "no start",
    "whole days",
    "other end",
    "other start",
    "moved earlier",
    "moved later",
    "arrival ignored",
    "closed end",
    "date join",
    "no end",
    "whole history",
    "other rows",
    "later rows",
    "filter ignored",
    "expiry ignored",
    "closed expiry",
    "current row",
    "one origin",
    "later events",
    "later entities",
]
"""How a candidate differs from the declared window. A `convention` is as good as the declaration."""


class Anchor(NamedTuple):
    """What windows count from: a column and an offset, whose instants the rows have in `field`."""

    column: str
    offset: Duration
    field: str


class Edge(NamedTuple):
    """An instant relative to the anchor. An interval holds its start and not its end, unless `past` moves them."""

    shift: Duration
    past: bool = False
    """Just after that instant."""
    midnight: Literal["local", "UTC"] | None = None
    """Back at the start of that day."""

    def moved(self, by: Duration) -> "Edge":
        return Edge(self.shift.plus(by), self.past, self.midnight)

    def uneven_part(self, clock: Clock) -> "Edge | None":
        """The instant that only a calendar can find, and from which the edge lies equally far on every row."""
        shift = self.shift
        if not self.midnight and clock.is_even(shift):
            return None
        days, micros = 0 if clock.is_even(ONE_DAY) else shift.days, shift.micros if self.midnight else 0
        return Edge(Duration(shift.months, days, micros, shift.business_days, shift.calendar), False, self.midnight)


Bounds = Mapping[Edge, Bound]


class Reading(NamedTuple):
    """Which of an interval's events a query takes, and how."""

    rows: int | None = None
    rows_ahead: int = 0
    """How many of `rows` lie beyond the interval's end."""
    among: Literal["events", "chosen", "values"] = "events"
    """What `rows` counts: all events, those that pass `where`, or those of them that have a value."""
    where: Literal["declared", "nulls pass", "ignored"] = "declared"
    holding: Literal["at the end", "up to the end", "for good"] | None = None
    """When an event that can expire must still hold; None if it need not."""
    ages_from: Literal["anchor", "end"] | int = "anchor"
    """The row's anchor, its interval's end, or one instant for all rows."""


class Interval(NamedTuple):
    """An edge of None is no limit."""

    start: Edge | None
    end: Edge | None
    arrived: Literal["by", "before", "surely", "timed"] | None = None
    """Holds only the events that arrived by the prediction point; strictly before it; by it, whatever time of day
    a date stands for; or by it, and have a timestamp that says so."""
    reading: Reading = Reading()

    @classmethod
    def declared(cls, window: Window, *, as_of: bool) -> "Interval":
        start = None if window.start is None else Edge(window.start, past=window.closed in ("right", "none"))
        return cls(
            start,
            Edge(window.to, past=window.includes_end),
            "by" if as_of else None,
            Reading(window.rows),
        )

    def read(self, **changes: Any) -> "Interval":
        return self._replace(reading=self.reading._replace(**changes))

    @property
    def available(self) -> "Interval":
        return self._replace(arrived="by")


def with_edges(data: Dataset, anchor: Anchor, frame: Frame, intervals: Iterable[Interval]) -> tuple[Frame, Bounds]:
    """Add the fields that the edges need. Only a calendar needs one: any other is a fixed way from the anchor."""
    clock, bounds = data.clock, {Edge(ZERO): Bound(anchor.field)}
    fields: dict[Edge, str] = {}
    for edge in dict.fromkeys(edge for interval in intervals for edge in (interval.start, interval.end) if edge):
        instant = edge.uneven_part(clock)
        if instant is None:
            bounds[edge] = Bound(anchor.field, edge.shift.on_even_calendar + edge.past)
            continue
        name = fields.setdefault(instant, f"edge{len(fields)}")
        bounds[edge] = Bound(name, edge.shift.minus(instant.shift).on_even_calendar + edge.past)
    if not fields:
        return frame, bounds
    shifts = {name: (anchor.offset, instant.shift) for instant, name in fields.items()}
    frame = clock.with_instants(frame, data.table, anchor.column, shifts)
    local = [name for edge, name in fields.items() if edge.midnight == "local" and not clock.is_even(ONE_DAY)]
    if even := [name for edge, name in fields.items() if edge.midnight and name not in local]:
        frame = frame.with_columns(_day_in_utc(name) for name in even)
    return _at_local_midnights(data, frame, local) if local else frame, bounds


def _day_in_utc(name: str) -> nw.Expr:
    return nw.col(name) - (nw.col(name) % DAY + DAY) % DAY


def _at_local_midnights(data: Dataset, frame: Frame, names: Sequence[str]) -> Frame:
    """Narwhals has no calendar of zones that all engines share, so look up the midnights around each day in UTC."""
    days = data.collect(frame.select(map(_day_in_utc, names)).unique()).unpivot()["value"].drop_nulls().unique()
    steps = {"earlier": ZERO, "next": ONE_DAY, "later": Duration(days=2)}
    day_starts = [data.clock.rounded(start, up=False) for start in days]
    midnights = {key: [data.clock.shifted(start, step) for start in day_starts] for key, step in steps.items()}
    lookup = data.adapter.lift(pl.DataFrame({"day": days, **midnights}).cast(pl.Int64))
    for name in names:
        latest = nw.max_horizontal(nw.when(nw.col(key) <= nw.col(name)).then(nw.col(key)) for key in steps)
        frame = frame.with_columns(day=_day_in_utc(name)).join(lookup, on="day", how="left")
        frame = frame.with_columns(latest.alias(name)).drop("day", *steps)
    return frame


class Candidate(NamedTuple):
    """A window that a column might have been computed over."""

    interval: Interval
    change: Change
    later: bool = False
    """Whether it reaches beyond the declared window's end, or takes events that had not arrived."""
    step: Duration = ZERO
    """How far it was moved."""

    @property
    def fault(self) -> Hashable:
        """Equal for the candidates that one mistake in a shared query would give to windows of any length."""
        start, end, _, reading = self.interval
        if end is None and self.change not in ("current row", "one origin", "later events", "later entities"):
            return "no end"
        detail = {"other start": start and start.shift, "other end": end and end.shift, "other rows": reading.rows}
        return self.change, self.later, detail.get(self.change, self.step)


class Outline(NamedTuple):
    """All that decides a column's candidates, so that the sum, mean and maximum of one window share them."""

    declared: Interval
    conventions: tuple[Interval, ...]
    is_filtered: bool
    is_aged: bool
    takes_last: bool


def candidate_windows(outline: Outline, clock: Clock) -> list[Candidate]:
    """Where several fit equally, the first is believed: so those that stay in the past come first."""
    declared, conventions, is_filtered, is_aged, takes_last = outline
    steps = list(_steps(declared, clock))
    found = [Candidate(interval, "convention") for interval in conventions]
    for honest in (declared, *conventions):
        # Another end of the same reading adds little to the earlier windows, of which none is an error.
        is_new = honest is declared or honest.reading != declared.reading
        moved = (*(_earlier(honest, steps) if is_new else ()), *_later(honest, steps, clock))
        found += _misread(honest, is_filtered=is_filtered)
        found += (
            Candidate(Interval(start, end, arrived, honest.reading), change, later, step)
            for (start, end, arrived, _), change, later, step in moved
        )
    if takes_last and not declared.reading.rows:
        following = declared._replace(arrived=None).read(rows=1, rows_ahead=1, holding=None)
        found.append(Candidate(following, "later rows", later=True))
    if is_aged:
        found += [
            one._replace(interval=one.interval.read(ages_from="end")) for one in found if one.later and one.interval.end
        ]
    found.sort(key=lambda candidate: (candidate.later, candidate.change != "arrival ignored"))
    by_interval: dict[Interval, Candidate] = {}
    for candidate in found:
        by_interval.setdefault(candidate.interval, candidate)
    by_interval.pop(declared, None)
    return list(by_interval.values())


def _misread(interval: Interval, *, is_filtered: bool) -> Iterator[Candidate]:
    rows, holding = interval.reading.rows, interval.reading.holding
    if is_filtered:
        yield Candidate(interval.read(where="ignored"), "filter ignored")
    if rows:
        for other in (None, rows + 1, max(rows - 1, 1), *_ROW_COUNTS):
            yield Candidate(interval.read(rows=other), "other rows")
        closed = interval._replace(end=interval.end and interval.end._replace(past=True), arrived=None)
        for ahead in dict.fromkeys((1, 2, 3, rows // 2, (rows - 1) // 2, rows - 1, rows)):
            if ahead:
                yield Candidate(closed.read(rows_ahead=ahead), "later rows", later=True)
    if holding:
        yield Candidate(interval.read(holding=None), "expiry ignored")
        yield Candidate(interval.read(holding="up to the end"), "closed expiry")
        unbounded = interval._replace(end=None, arrived=None)
        for reach in (interval._replace(arrived=None), unbounded, unbounded._replace(start=None)):
            yield Candidate(reach.read(holding="for good"), "current row", later=True)
        yield Candidate(unbounded.read(holding=None), "no end", later=True)
        yield Candidate(unbounded._replace(start=None).read(holding=None), "whole history", later=True)


def _steps(interval: Interval, clock: Clock) -> Iterator[Duration]:
    assert interval.end
    if interval.end.shift.longest < 0:
        yield -interval.end.shift
    for shift in (edge.shift for edge in (interval.start, interval.end) if edge and edge.shift.business_days):
        yield from (Duration(business_days=days).on(shift.calendar) for days in range(1, WEEK))
    if clock.unit:
        yield from (clock.unit.times(steps) for steps in AXIS_STEPS)
    else:
        yield from _STEPS
    if interval.start and (length := interval.end.shift.minus(interval.start.shift)):
        yield from (length, Duration.elapsed(length.on_even_calendar // 2))


def _earlier(interval: Interval, steps: list[Duration]) -> Iterator[Candidate]:
    start, end, arrived, _ = interval
    assert end
    if arrived:
        yield Candidate(interval._replace(arrived="before"), "convention")
    if end.past:
        yield Candidate(interval._replace(end=Edge(end.shift)), "open end")
    yield Candidate(interval._replace(end=Edge(end.shift, midnight="local")), "midnight end")
    if start:
        yield Candidate(interval._replace(start=Edge(start.shift, not start.past)), "other left end")
        yield Candidate(interval._replace(start=None), "no start")
        whole_days = Interval(Edge(start.shift, midnight="local"), Edge(end.shift, midnight="local"), arrived)
        yield Candidate(whole_days, "whole days")
    for step in steps:
        back = -step
        last = end.moved(back)
        yield Candidate(Interval(start, last, arrived), "other end")
        if start:
            first = start.moved(back)
            yield Candidate(Interval(first, last, arrived), "moved earlier", step=step)
            for edge in (first, Edge(back, start.past)):
                if end.shift.may_exceed(edge.shift):
                    yield Candidate(Interval(edge, end, arrived), "other start")


def _later(interval: Interval, steps: list[Duration], clock: Clock) -> Iterator[Candidate]:
    start, end, arrived, reading = interval
    assert end
    starts = [start, start._replace(past=not start.past)] if start else [None]
    if arrived:
        yield Candidate(Interval(start, end), "arrival ignored", later=True)
    for edge in starts:
        yield Candidate(Interval(edge, Edge(end.shift, past=True)), "closed end", later=True)
    for zone in () if clock.unit else ("local", "UTC") if clock.zone else ("local",):
        for last_day in dict.fromkeys((end.shift, ZERO)):
            day_end = Edge(last_day.plus(ONE_DAY), midnight=zone)
            first_days = [Edge(start.shift.plus(day), midnight=zone) for day in (ZERO, ONE_DAY)] if start else []
            for edge in (start, *first_days):
                yield Candidate(Interval(edge, day_end), "date join", later=True)
    if not reading.holding:
        yield Candidate(Interval(start, None), "no end", later=True)
        yield Candidate(Interval(None, None), "whole history", later=True)
    for past in (end.past, not end.past):
        for step in steps:
            moved = Edge(end.shift.plus(step), past)
            for edge in (moved, Edge(step, past)):
                yield Candidate(Interval(start, edge), "other end", later=True)
            if start:
                first = Edge(start.shift.plus(step), start.past ^ (past != end.past))
                yield Candidate(Interval(first, moved), "moved later", later=True, step=step)
