"""When each column is available, worked out through derivations, windows and delays.

A column's availability is a set of causes, each traced to the declaration where it starts. The column is in time only
if every cause is. Rules, the review page and `diff` all ask here.
"""

from collections.abc import Iterable, Iterator
from graphlib import TopologicalSorter
from typing import Literal, NamedTuple

from datalint.findings import Span
from datalint.spec.aggregates import Aggregate
from datalint.spec.durations import ZERO, Duration
from datalint.spec.models import Column, FittedOn, Timestamp, Window
from datalint.spec.resolved import Spec


def _at_most(length: Duration | None) -> float:
    """In microseconds. None is later by an unstated time."""
    return float("inf") if length is None else length.longest


class Delay(NamedTuple):
    """The time that a window's events take to become available. A length of None is `after`: never in time."""

    length: Duration | None
    words: str
    span: Span | None


class Cause(NamedTuple):
    """One reason why a column is not available sooner. `origin` is the column whose declaration gives it."""

    kind: Literal["offset", "timestamp", "label", "window", "whole source", "fitted", "unknown"]
    origin: str
    at: Duration | None = ZERO
    """From the prediction point. None is later by an unstated time. Timestamps, windows with an anchor and unknown
    causes say nothing here."""
    timestamp: Timestamp | None = None
    window: Window | None = None
    delay: Delay | None = None
    on_trust: bool = False
    """A window that is in time only if it used just the events available at the prediction point."""
    touches_t0: bool = False
    """A window that includes the very instant of the prediction, of values not declared available then."""
    fitted_on: FittedOn | None = None
    of_label: bool = False

    @property
    def is_late(self) -> bool:
        return _at_most(self.at) > 0

    @property
    def anchor(self) -> str | None:
        return self.window.anchor if self.window else None

    @property
    def is_up_to_rows(self) -> bool:
        """A window with an anchor that nobody says was cut off at the prediction: each row shows if it is in time."""
        return self.anchor is not None and not (self.on_trust or self.is_late)


class Timeline:
    """The availability of every column of one spec."""

    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self._causes: dict[str, tuple[Cause, ...]] = {spec.label: (Cause("label", spec.label, None),)}

    def causes(self, name: str) -> tuple[Cause, ...]:
        """Every cause that bears on `name`: its own first, then those of its inputs, through any depth."""
        if name not in self._causes:
            for column in self._inputs_first(name):
                self._causes[column] = tuple(dict.fromkeys(self._work_out(column)))
        return self._causes[name]

    def latest(self, name: str) -> Cause:
        """The cause that decides: a late one, else an unknown one, else a timestamp, else the latest."""

        def weight(cause: Cause) -> tuple[bool, bool, bool, float]:
            return cause.is_late, cause.kind == "unknown", cause.kind == "timestamp", _at_most(cause.at)

        return max(self.causes(name), key=weight)

    def by_cause(self, features: Iterable[str], *kinds: str) -> list[tuple[Cause, tuple[str, ...]]]:
        """Each cause of these kinds, with the features that it reaches. The columns of one pattern share a cause."""
        groups: dict[object, tuple[Cause, dict[str, None]]] = {}
        for name in features:
            for cause in self.causes(name):
                if cause.kind in kinds:
                    groups.setdefault(self.group(cause), (cause, {}))[1][name] = None
        return [(cause, tuple(names)) for cause, names in groups.values()]

    def group(self, cause: Cause) -> object:
        """Equal for the causes that one entry gives to the columns of one owner."""
        return cause._replace(origin=self.entry_name(cause)), self.spec.owner(cause.origin)

    def if_windowed(self, name: str, window: Window) -> Cause:
        """The cause that a column would have with this window in place of its own."""
        return next(self._window(name, self.spec.declaration(name).column, window))

    def entry_name(self, cause: Cause) -> str:
        """The name or pattern under `columns` that gives a cause."""
        entry = self.spec.declaration(cause.origin).given_by.get(self._key(cause))
        return entry.name if entry else cause.origin

    def locate(self, cause: Cause, *key: str) -> Span | None:
        return self.spec.declaration(cause.origin).locate(self._key(cause), *key)

    def _key(self, cause: Cause) -> str:
        if cause.kind == "fitted":
            return "fitted_on" if self.spec.declaration(cause.origin).column.fitted_on else "aggregate"
        return {"window": "window", "whole source": "aggregate", "label": "derived_from"}.get(
            cause.kind, "available_at"
        )

    def _inputs_first(self, name: str) -> Iterable[str]:
        graph: dict[str, list[str]] = {}
        waiting = [name]
        while waiting:
            if (column := waiting.pop()) not in graph:
                graph[column] = [source for source in self.spec.inputs(column) if source not in self._causes]
                waiting += graph[column]
        return TopologicalSorter(graph).static_order() if graph[name] else graph

    def _work_out(self, name: str) -> Iterator[Cause]:
        is_timestamp = self.spec.is_timestamp(name) and name not in self.spec.structural
        column = self.spec.declaration(name).column
        if column.available_at is not None:
            yield self._declared(name, column.available_at)
        elif not column.says_how_made and not is_timestamp:
            is_given = name in self.spec.structural or name in self.spec.anchors or column.known_in_advance
            yield Cause("offset" if is_given else "unknown", name)
        # A timestamp is written at the moment that it names, whatever a pattern says.
        if self.spec.columns.declaration(name, patterns=False).column.available_at is None:
            if name in self.spec.outcome_timestamps:
                yield Cause("offset", name, None)
            elif is_timestamp:
                yield Cause("timestamp", name, timestamp=Timestamp.model_construct(column=name))

        aggregate = column.aggregate
        read = (*column.derived_from, *(aggregate.reads if aggregate else ()))
        own_rows = aggregate is None or aggregate.source is None
        of_label = self.spec.label in read or (own_rows and any(map(self._comes_from_label, read)))
        if (column.window or not own_rows) and not of_label and self.spec.is_known_in_advance(name):
            yield Cause("offset", name)
        elif column.window:
            yield from self._window(name, column, column.window)
            # An anchor that is also a timestamp is the day that is forecast, which is known before it comes.
            anchor = column.window.anchor
            if anchor and anchor != name and anchor not in self.spec.timestamp_columns | self.spec.outcome_timestamps:
                yield from (self._through(name, cause) for cause in self._causes[anchor] if cause.kind != "unknown")
        elif aggregate and aggregate.source is not None:
            if self.spec.sources[aggregate.source].source.time is not None:
                yield Cause("whole source", name, None)
                return
            if column.available_at is None:
                yield Cause("unknown", name)
        if column.fitted_on or (aggregate and own_rows and not column.window):
            yield Cause("fitted", name, fitted_on=column.fitted_on or "all", of_label=of_label)

        for source in column.derived_from:
            for cause in self._causes[source]:
                # With `fitted_on`, the label enters through a statistic of many rows, not as the row's own.
                if cause.kind != "label" or not column.fitted_on:
                    yield self._through(name, cause)
        if aggregate:
            for key in aggregate.by:
                yield from (self._through(name, cause) for cause in self._causes[key] if cause.kind != "unknown")
            for source in aggregate.reads if own_rows else ():
                yield from (cause for cause in self._causes[source] if cause.kind in ("fitted", "whole source"))

    def _through(self, name: str, cause: Cause) -> Cause:
        """An input's cause as `name` inherits it. The label's own starts at the first column made from it."""
        return cause._replace(origin=name) if cause.origin == self.spec.label else cause

    def _comes_from_label(self, name: str) -> bool:
        return any(cause.kind == "label" for cause in self._causes[name])

    def _declared(self, name: str, when: Duration | Timestamp | str) -> Cause:
        point = self.spec.model.prediction_point
        if isinstance(when, Duration):
            return Cause("offset", name, when)
        if isinstance(when, Timestamp):
            if point and when.column == point.column:
                return Cause("offset", name, when.offset.minus(point.offset))
            return Cause("timestamp", name, timestamp=when)
        return Cause("unknown", name) if when == "unknown" else Cause("offset", name, None if when == "after" else ZERO)

    def _window(self, name: str, column: Column, window: Window) -> Iterator[Cause]:
        aggregate = column.aggregate
        source = self.spec.sources[aggregate.source] if aggregate and aggregate.source is not None else None
        behind = list(self.event_causes(name, aggregate)) if aggregate else []
        delays = [delay for read, cause in behind if (delay := self._delay(read, cause))]
        if source and source.source.delay is not None:
            words = f"`{source.name}` events take {source.source.delay.words()} to become available"
            delays.append(Delay(source.source.delay, words, source.locate("delay")))
        slowest = max(delays, key=lambda delay: _at_most(delay.length), default=None)

        label = self.spec.model.label
        untimed_label = label.takes is None and any(cause.kind == "label" for _, cause in behind)
        as_of = window.as_of or bool(source and source.source.available_at)
        valid_to = source and source.source.valid_to
        reads_end = bool(aggregate and valid_to in aggregate.reads)
        timestamped = any(cause.kind == "timestamp" for _, cause in behind) or bool(
            (untimed_label and label.available_at) or reads_end
        )
        unknown = [cause for _, cause in behind if cause.kind == "unknown"]
        if untimed_label and not label.available_at:
            unknown.append(Cause("unknown", self.spec.label))
        # An as-of window leaves out what is late, and one early input says nothing of those with no fixed delay.
        longest = _at_most(slowest.length) if slowest else 0
        if (as_of and longest > 0) or ((unknown or timestamped) and longest < 0):
            slowest = None
        wait = slowest.length if slowest else ZERO
        at = None if wait is None else window.to.plus(wait) if window.anchor is None else ZERO
        # Counting the table's own rows reads no value, and the row being predicted exists at its prediction point.
        vouched = (delays and not unknown) or (aggregate and not source and not aggregate.reads) or valid_to
        touches_t0 = window.ends_on_t0 and not (vouched or as_of or timestamped)
        # From a day off, a business day back and one on is the next business day, so only the rows can tell.
        cancels = bool(wait and wait.business_days and wait.business_days == -window.to.business_days)
        on_trust = as_of or timestamped or (cancels and window.anchor is None)
        yield Cause("window", name, at, window=window, delay=slowest, on_trust=on_trust, touches_t0=touches_t0)
        if not (as_of or touches_t0):
            yield from unknown

    def event_causes(self, name: str, aggregate: Aggregate) -> Iterator[tuple[str, Cause]]:
        """The causes of each column that an aggregate reads, counted from the time of its own row or event."""
        for read in aggregate.reads:
            if aggregate.source is None or read == self.spec.label:
                yield from ((read, cause) for cause in self.causes(read))
            elif read == aggregate.of == self.spec.sources[aggregate.source].source.valid_to:
                # When an event ends is not known until it does.
                yield read, Cause("timestamp", read, timestamp=Timestamp.model_construct(column=read))
            elif read != name:
                when = self.spec.columns.declaration(read, patterns=False).column.available_at
                if when is not None:
                    yield read, self._declared(read, when)

    def _delay(self, read: str, cause: Cause) -> Delay | None:
        if cause.kind == "label":
            takes = self.spec.model.label.takes
            if takes is None:
                return None
            return Delay(takes, f"labels take {takes.words()} to mature", self.spec.locate("label", "maturation"))
        if cause.kind not in ("offset", "window", "fitted"):
            return None
        when = "at an unstated time after its row" if cause.at is None else cause.at.relative_to("its row")
        return Delay(cause.at, f"`{read}` is written {when}", self.locate(cause))
