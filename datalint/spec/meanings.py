"""What a column's declaration means, however it is worded. Sign-offs record this, and `diff` compares it.

The text of `facts` is stored in sign-off files, so changing it changes that format.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple
from zlib import crc32

from datalint import prose
from datalint.spec.aggregates import Aggregate, Condition, Filter
from datalint.spec.availability import Cause, Timeline
from datalint.spec.durations import Duration, evened
from datalint.spec.models import Source, Window
from datalint.spec.resolved import Spec
from datalint.spec.values import counts_business_days

AFTER, LABEL, WHOLE_SOURCE, UNKNOWN = "after", "with the label", "with the whole source", "unknown"
FITTED_ON_ALL, TOUCHES_T0 = "fitted on all rows", "including the instant of the prediction"
LATE = frozenset({AFTER, LABEL, WHOLE_SOURCE})
_SIGNS = {"gt": ">", "ge": ">=", "lt": "<", "le": "<="}


class Meaning(NamedTuple):
    """A column is available at the latest of `at` and its `timestamps`, unless it has `doubts`."""

    is_feature: bool
    at: Duration | None
    """None where no cause states an offset."""
    timestamps: Mapping[str, Duration]
    """Each per-row timestamp's column and offset."""
    doubts: frozenset[str]
    made: Mapping[str, str]

    @property
    def is_late(self) -> bool:
        return bool(self.doubts & LATE) or (self.at is not None and self.at.longest > 0)

    @property
    def facts(self) -> dict[str, str]:
        offset = [] if self.at is None else [signed(self.at)]
        timestamps = [_moment(column, shift) for column, shift in sorted(self.timestamps.items())]
        role = {} if self.is_feature else {"role": "ignore"}
        return {"available": ", ".join([*offset, *timestamps, *sorted(self.doubts)]), **self.made, **role}


def meaning_of(timeline: Timeline, name: str) -> Meaning:
    causes, spec = timeline.causes(name), timeline.spec
    doubts = frozenset(doubt for cause in causes if (doubt := _doubt(cause)))
    stated = [
        evened(cause.at) for cause in causes if cause.at is not None and cause.kind not in ("timestamp", "unknown")
    ]
    timestamps = sorted(
        (cause.timestamp for cause in causes if cause.timestamp), key=lambda timestamp: timestamp.offset.longest
    )
    on_calendar = counts_business_days((causes, spec.declaration(name).column))
    return Meaning(
        is_feature=bool(spec.features([name])),
        at=None if doubts & LATE else max(stated, key=lambda at: (at.longest, at), default=None),
        timestamps={timestamp.column: evened(timestamp.offset) for timestamp in timestamps},
        doubts=doubts,
        made=dict(_made(spec, name)) | ({"calendar": calendar_fact(spec)} if on_calendar else {}),
    )


def signed(offset: Duration) -> str:
    return f"{'+' * (offset.longest > 0)}{evened(offset)}"


def prediction_fact(spec: Spec) -> str:
    point = spec.model.prediction_point
    if point is None:
        return "none"
    steps = f" in steps of {evened(point.unit)}" if point.unit else ""
    return _moment(point.column, point.offset) + steps + (f", {calendar_fact(spec)}" * counts_business_days(point))


def calendar_fact(spec: Spec) -> str:
    """A checksum stands for the holidays, which may be hundreds."""
    calendar = spec.model.calendar.business_days
    holidays = f"{prose.counted(len(calendar.holidays), 'holiday')} (#{crc32(str(calendar.holidays).encode()):08x})"
    return f"weekend {' '.join(calendar.weekend) or 'none'}" + f", {holidays}" * bool(calendar.holidays)


def label_fact(spec: Spec) -> str:
    """When the label is known, and the period that it describes. The day of an extraction is no part of its meaning."""
    label, (start, end) = spec.model.label, spec.label_period
    parts = [
        f"`{label.column}`",
        label.takes is not None and f"final at {signed(label.takes)}",
        label.available_at and f"known at {_moment(label.available_at.column, label.available_at.offset)}",
        evened(start) and f"from {signed(start)}",
        end is not None and label.takes is not None and evened(end) != evened(label.takes) and f"to {signed(end)}",
        label_aggregate_fact(spec),
        counts_business_days(label) and calendar_fact(spec),
    ]
    return _stated(parts)


def label_aggregate_fact(spec: Spec) -> str | None:
    label = spec.model.label
    closed = label.window and label.window.closed
    return _aggregate(label.aggregate) + (f", closed {closed}" if closed else "") if label.aggregate else None


def source_fact(source: Source) -> str:
    delay = "" if source.delay is None else f", delay {evened(source.delay)}"
    arrival = source.available_at
    parts = [
        "with no time" if source.time is None else f"timed by `{source.time}`{delay}",
        arrival and f"arrives at {_moment(arrival.column, arrival.offset)}",
        source.valid_to is not None and f"valid until `{source.valid_to}`",
        source.known_in_advance and "known in advance",
    ]
    return _stated(parts)


def _doubt(cause: Cause) -> str | None:
    if cause.kind in ("label", "whole source", "unknown"):
        return {"label": LABEL, "whole source": WHOLE_SOURCE, "unknown": UNKNOWN}[cause.kind]
    if cause.at is None:
        return AFTER
    if cause.fitted_on == "all":
        return FITTED_ON_ALL
    return TOUCHES_T0 if cause.touches_t0 else None


def _made(spec: Spec, name: str) -> Iterator[tuple[str, str]]:
    column = spec.declaration(name).column
    aggregate = column.aggregate
    if column.derived_from:
        yield "derived_from", _every(f"`{source}`" for source in column.derived_from)
    if column.expr:
        yield "expr", str(column.expr)
    if aggregate:
        yield "aggregate", _aggregate(aggregate)
    if aggregate and aggregate.source is not None:
        yield "source", source_fact(spec.sources[aggregate.source].source)
    if column.known_in_advance:
        yield "known_in_advance", "known in advance"
    if column.window:
        yield "window", _window(column.window)
    if column.fitted_on or (aggregate and not column.window):
        yield "fitted_on", column.fitted_on or "all"


def _aggregate(aggregate: Aggregate) -> str:
    keys = _every(f"`{own}`" + f" as `{theirs}`" * (own != theirs) for own, theirs in aggregate.by.items())
    where = _every(f"`{name}` {words}" for name, test in aggregate.where.items() for words in _tests(test))
    parts = [
        aggregate.function or "a statistic",
        aggregate.of is not None and f"of `{aggregate.of}`",
        aggregate.source is not None and f"from `{aggregate.source}`",
        keys and f"by {keys}",
        where and f"where {where}",
        aggregate.unit and f"in steps of {evened(aggregate.unit)}",
        aggregate.half_life and f"with a half-life of {evened(aggregate.half_life)}",
    ]
    return _stated(parts, " ")


def _tests(test: Filter) -> Iterator[str]:
    if not isinstance(test, Condition):
        yield f"in ({_every(map(repr, test))})"
        return
    yield from (f"{_SIGNS[key]} {limit}" for key, limit in test.limits.items())
    if test.ne:
        yield f"not in ({_every(map(repr, test.ne))})"


def _window(window: Window) -> str:
    start = "the beginning" if window.start is None else signed(window.start)
    parts = [
        f"from {start} to {signed(window.to)}, closed {window.closed}",
        window.as_of and "as of the prediction",
        window.anchor is not None and f"counted from `{window.anchor}`",
        window.rows and f"the latest {window.rows}",
    ]
    return _stated(parts)


def _moment(column: str, offset: Duration) -> str:
    return f"`{column}` {signed(offset)}" if evened(offset) else f"`{column}`"


def _every(items: Iterable[str]) -> str:
    return ", ".join(sorted(set(items)))


def _stated(parts: Iterable[object], joiner: str = ", ") -> str:
    """A part that does not apply is whatever falsy value ruled it out."""
    return joiner.join(part for part in parts if isinstance(part, str) and part)
