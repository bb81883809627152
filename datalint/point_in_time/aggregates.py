"""A column that aggregates a window of events: how it is made, and the statistics of each row's window."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, get_args

import narwhals as nw

from datalint.dataset.rows import Dataset, count
from datalint.dataset.times import LABEL_KNOWN, T0
from datalint.io.adapter import WithWindows
from datalint.io.sweep import NEVER, TIME, Ask, Bound, Expiry, Latest
from datalint.io.table import ROW, Frame
from datalint.point_in_time.filters import may_pass_nulls, passes
from datalint.point_in_time.functions import Function, Statistics, function_of
from datalint.point_in_time.intervals import Bounds, Edge, Interval, Outline, with_edges
from datalint.point_in_time.sources import (
    Arrival,
    EventSource,
    KeyedEvents,
    Kind,
    NotRecomputable,
    Wait,
    kind_of,
    require,
)
from datalint.spec.aggregates import AGES, Aggregate
from datalint.spec.availability import Cause, Timeline
from datalint.spec.durations import ZERO, Duration
from datalint.spec.models import Closed, Timestamp, Window

SHORT_HISTORY = "short_history"
"""Among a window's statistics: true where it reaches back before the entity's first event."""
HIGH = "high "
"""Before a statistic's name: `window.rows` takes the highest of tied values, where otherwise it takes the lowest."""
_EPOCH = "epoch"
"""A field of the rows that is 0, for a bound that is the same on all."""
_COUNTED = nw.lit(1.0, nw.Float32)
"""The value of an event that is only counted, in the narrowest type that has NaN."""


class Recipe(NamedTuple):
    """How any stored column, a feature or the label, is said to be made. `aggregate` must have a function."""

    column: str
    source: EventSource
    aggregate: Aggregate
    window: Window
    as_of: bool = False
    """Whether it takes only the events that were available at t0."""
    waits: tuple[Wait, ...] = ()
    """What the columns that it reads wait for, beyond the source's own delay."""
    test_lateness: bool = False
    """Whether to find out if any value needs an event that was not available at t0."""
    maturation: Duration | None = None
    """Set for the label, whose events need be there only this long after t0."""
    any_ends: bool = False
    """Whether nothing says which of its ends the window includes."""

    @classmethod
    def declared(cls, data: Dataset, timeline: Timeline, cause: Cause, source: EventSource) -> "Recipe":
        """For the origin of a window's cause."""
        aggregate = timeline.spec.declaration(cause.origin).column.aggregate
        assert aggregate and cause.window
        waits = _waits(data, timeline, cause.origin, aggregate, source)
        # An input of unknown availability has a cause of its own, unless the window is said to vouch for it.
        is_open = cause.at is None or (None in waits and (cause.on_trust or cause.touches_t0))
        test_lateness = (cause.is_late or cause.is_up_to_rows) and not is_open
        return cls(cause.origin, source, aggregate, cause.window, cause.on_trust, waits, test_lateness)

    @classmethod
    def of_label(cls, data: Dataset, timeline: Timeline, source: EventSource) -> "Recipe":
        label, (start, end) = timeline.spec.model.label, timeline.spec.label_period
        assert label.aggregate and end is not None
        closed = label.window.closed if label.window else None
        window = Window.model_construct(start=start, to=end, closed=closed or "left")
        waits = _waits(data, timeline, label.column, label.aggregate, source)
        is_slow = any((source.delay, source.available_at, *waits))
        return cls(label.column, source, label.aggregate, window, False, waits, is_slow, label.takes, closed is None)


def _waits(data: Dataset, timeline: Timeline, name: str, aggregate: Aggregate, source: EventSource) -> tuple[Wait, ...]:
    def wait(behind: Cause) -> Wait:
        if behind.kind == "label":
            return "label" if source.own_rows and LABEL_KNOWN in data.times.present else timeline.spec.model.label.takes
        return behind.timestamp or (None if behind.kind == "unknown" or behind.is_up_to_rows else behind.at)

    return tuple(wait(behind) for _, behind in timeline.event_causes(name, aggregate))


class Fields(NamedTuple):
    """The fields of the events that one aggregate reads."""

    value: str | None
    """Null where an event has no value or `where` leaves it out."""
    chosen: str | None
    """Null where `where` leaves an event out."""


class Aggregation(NamedTuple):
    """A recipe, ready to be swept. `stored` is a field of the rows."""

    column: str
    function: Function
    interval: Interval
    conventions: tuple[Interval, ...]
    """Other intervals that the declaration may honestly mean."""
    kind: Kind
    stored: str
    reads: str | None
    """The events' column."""
    filters: tuple[tuple[str, Fields], ...]
    """For each way to read `where`, the declared one first."""
    arrival: Arrival
    expiry: str | None
    stored_type: nw.dtypes.DType
    value_type: nw.dtypes.DType | None

    @classmethod
    def of(cls, events: KeyedEvents, recipe: Recipe) -> "Aggregation":
        """Adds the fields that it needs to `events`."""
        require(events.data.table, recipe.column)
        require(recipe.source.table, *recipe.aggregate.reads)
        recipe = _without_hindsight(events, recipe)
        column, table, aggregate, window = recipe.column, recipe.source.table, recipe.aggregate, recipe.window
        function = function_of(aggregate, events.data.clock)
        of = None if function.is_age else aggregate.of
        stored_type, value_type = events.data.table.dtype(column), None if of is None else table.dtype(of)
        kind = "number" if function.counts or function.is_age else kind_of(value_type)
        stored = events.stored_truths(column) if function.counts == "truths" and stored_type == nw.String else None
        if function.is_age and stored_type == nw.Duration:
            stored = events.stored_ages(column, function.period)
        if kind and not stored and kind_of(stored_type) != kind:
            raise NotRecomputable("stored type", column, stored_type)
        if kind is None or kind not in function.kinds:
            raise NotRecomputable("value type", of, value_type)
        filters = dict(_filters(events, aggregate, of, function, kind))
        interval = Interval.declared(window, as_of=recipe.as_of).read(holding=events.expiry and "at the end")
        # Unless the spec vouches for them, the events of the very instant of the prediction are not available yet.
        at_once = window.ends_on_t0 or recipe.maturation is not None
        return cls(
            column=column,
            function=function,
            interval=interval,
            conventions=tuple(_conventions(recipe, interval, filters)),
            kind=kind,
            stored=stored or events.stored(column, kind),
            reads=of,
            filters=tuple(filters.items()),
            arrival=events.arrival(recipe.waits, at_once=at_once, with_latest=recipe.test_lateness),
            expiry=events.expiry,
            stored_type=stored_type,
            value_type=value_type,
        )

    @property
    def value(self) -> str | None:
        return self.filters[0][1].value

    @property
    def fields(self) -> set[str]:
        """Those of the events that any interval reads."""
        filtered = (field for _, fields in self.filters for field in fields)
        return {field for field in (*filtered, *self.arrival.fields, self.expiry) if field}

    @property
    def outline(self) -> Outline:
        takes_last = not {"last_low", "last_age"}.isdisjoint(self.function.statistics)
        return Outline(self.interval, self.conventions, len(self.filters) > 1, bool(self.function.period), takes_last)

    def asks(self, interval: Interval, bounds: Bounds) -> dict[str, Ask]:
        """What to ask of a window, by name. With `window.rows`, each also under HIGH, for ties broken the other way."""
        reading = interval.reading
        value, chosen = dict(self.filters)[reading.where]
        start, end = (edge and bounds[edge] for edge in (interval.start, interval.end))
        last = interval.end and end and end._replace(plus=end.plus - interval.end.past)
        ask = Ask("count", value, start, end, self.arrival.bound(interval))
        if self.expiry and reading.holding:
            at = last and last._replace(plus=last.plus - (reading.holding == "up to the end"))
            ask = ask._replace(expiry=Expiry(self.expiry, None if reading.holding == "for good" else at))
        if reading.rows:
            among = {"events": None, "chosen": chosen, "values": value}[reading.among]
            ask = ask._replace(latest=Latest(reading.rows, among, value, ahead=reading.rows_ahead))
        asks = {"count": ask}
        if self.function.period:
            origin = last if reading.ages_from == "end" and last else bounds[Edge(ZERO)]
            origin = Bound(_EPOCH, reading.ages_from) if isinstance(reading.ages_from, int) else origin
            ask = ask._replace(origin=origin, period=self.function.period)
        asks |= self.function.asks(ask, chosen)
        if self.interval.reading.rows:
            high = ask.latest and ask.latest._replace(prefer="high")
            asks |= {HIGH + name: one._replace(latest=high) for name, one in asks.items()}
            asks["split_tie"] = ask._replace(statistic="split_tie")
        return asks


def _without_hindsight(events: KeyedEvents, recipe: Recipe) -> Recipe:
    """A filter such as `is_current` says whether an event has ended by now. At t0, those that held were all current."""
    where, valid_to = recipe.aggregate.where, recipe.source.valid_to
    if not (where and events.expiry and valid_to):
        return recipe
    is_open = nw.col(events.expiry) == NEVER
    asked: dict[object, nw.Expr] = {name: count(passes(events, name, test) == is_open) for name, test in where.items()}
    found = events.data.measure({**asked, 0: count(is_open), 1: nw.len()}, events.frame)
    if found[0] in (0, found[1]):
        return recipe
    kept = {name: test for name, test in where.items() if found[name] != found[1]}
    recipe = recipe._replace(aggregate=recipe.aggregate.model_copy(update={"where": kept}))
    if any(name == valid_to or not found[name] for name in kept):
        return recipe._replace(as_of=True, waits=(*recipe.waits, Timestamp.model_construct(column=valid_to)))
    return recipe


def _filters(
    events: KeyedEvents, aggregate: Aggregate, of: str | None, function: Function, kind: Kind
) -> Iterator[tuple[str, Fields]]:
    """The fields of the events for each way to read `where`: as declared, ignored, and with nulls passing."""
    table, where = events.source.table, aggregate.where
    number: nw.Expr | None = None
    if of is not None and function.counts in ("values", "truths"):
        is_flag = function.counts == "truths" and kind_of(table.dtype(of)) == "number"
        number = nw.when(events.number(of, "number") != 0 if is_flag else ~table.col(of).is_null()).then(_COUNTED)
    elif of is not None:
        number = events.number(of, "text" if function.counts else kind)
    elif function.period:
        number = _COUNTED
    tests = {name: passes(events, name, test) for name, test in where.items()}
    readings = {"declared": tests, **({"ignored": {}} if tests else {})}
    if lenient := {name: tests[name] | table.col(name).is_null() for name in where if may_pass_nulls(where[name])}:
        readings["nulls pass"] = tests | lenient
    for reading, some in readings.items():
        test = nw.all_horizontal(*some.values(), nw.lit(True), ignore_nulls=False)
        meaning = (reading, *where.items()) if some else ()
        value = chosen = events.field(meaning, nw.when(test).then(_COUNTED)) if some else None
        if number is not None:
            value = events.field((of, kind, function.counts, meaning), nw.when(test).then(number) if some else number)
        yield reading, Fields(value, chosen)


def _conventions(recipe: Recipe, declared: Interval, filters: Collection[str]) -> list[Interval]:
    """Every combination of the choices that the declaration leaves open."""
    aggregate, window, valid_to = recipe.aggregate, recipe.window, recipe.source.valid_to
    found = [declared]
    if recipe.any_ends:
        closings = (window.model_copy(update={"closed": closed}) for closed in get_args(Closed))
        found += (Interval.declared(one, as_of=recipe.as_of)._replace(reading=declared.reading) for one in closings)
    if valid_to is not None:
        # An event holds from its first instant, as in the usual join to a slowly changing dimension.
        found += [one._replace(end=Edge(window.to, past=True)) for one in found]
    if any(isinstance(wait, Timestamp) and wait.column == valid_to for wait in recipe.waits):
        found += [one.read(holding=None) for one in found]
    if "nulls pass" in filters:
        found += [one.read(where="nulls pass") for one in found]
    if window.rows:
        narrower = {"chosen": aggregate.where, "values": aggregate.of is not None}
        found += [one.read(among=among) for among, applies in narrower.items() if applies for one in found]
    if window.to and (aggregate.half_life or aggregate.function in AGES):
        found += [one.read(ages_from="end") for one in found]
    if window.anchor is not None or recipe.maturation is not None:
        found += [one.available for one in found]
    return list(dict.fromkeys(found))[1:]


class Windows(NamedTuple):
    """Rows with the statistics of some windows. `fields` names those, by column and interval."""

    events: KeyedEvents
    frame: Frame
    sweep: WithWindows
    fields: Mapping[tuple[str, Interval], Mapping[str, str]] = {}
    shared: tuple[str, ...] = ()
    """The fields that belong to no one aggregation."""
    sweeps: int = 0
    """How many have added fields."""

    @classmethod
    def declared(cls, events: KeyedEvents, aggregations: Sequence[Aggregation]) -> "Windows":
        """Every row that can be compared, with the statistics of its declared windows."""
        rows, anchor = events.comparable_rows, events.anchor
        times = dict.fromkeys((TIME, T0, anchor.field, events.data.table.fields[anchor.column]))
        shared = (ROW, *times, *events.keys)
        frame = rows.select(*shared, *(one.stored for one in aggregations))
        frame = frame.with_columns(nw.lit(False).alias(_short_history(one)) for one in aggregations)
        if any(one.function.period for one in aggregations):
            frame, shared = frame.with_columns(nw.lit(0, nw.Int64).alias(_EPOCH)), (*shared, _EPOCH)
        wanted = [(one, one.interval) for one in aggregations]
        empty = cls(events, frame, _sweeper(events, rows, aggregations), shared=shared)
        return empty.with_intervals(wanted, short_histories=aggregations if events.source.own_rows else ())

    def only(self, aggregations: Iterable[Aggregation]) -> "Windows":
        """Without the fields of the others, which every query and sweep would carry along."""
        stored = {one.column: one.stored for one in aggregations}
        fields = {key: names for key, names in self.fields.items() if key[0] in stored}
        kept = dict.fromkeys(
            (*self.shared, *stored.values(), *(f for names in fields.values() for f in names.values()))
        )
        return self._replace(frame=self.frame.select(*kept), fields=fields)

    def of_few(self, test: nw.Expr, aggregations: Sequence[Aggregation]) -> "Windows":
        """Each window reads every event that is lined up, so a few rows get only their own entities' events."""
        own = self.only(aggregations)
        few = self.events.data.adapter.keep(own.frame.filter(test))
        return own._replace(frame=few, sweep=_sweeper(self.events, few, aggregations))

    def statistics(self, aggregation: Aggregation, interval: Interval | None = None) -> Statistics:
        """Of the declared interval, unless another is given."""
        fields = self.fields[aggregation.column, interval or aggregation.interval]
        return lambda name: nw.col(fields[name])

    def with_intervals(
        self,
        wanted: Sequence[tuple[Aggregation, Interval]],
        *,
        late: bool = False,
        short_histories: Sequence[Aggregation] = (),
    ) -> "Windows":
        """In one sweep. `late` adds that statistic to the intervals that wait for arrivals.

        SHORT_HISTORY is false until an aggregation is among `short_histories`.
        """
        intervals = [*(interval for _, interval in wanted), *(one.interval for one in short_histories)]
        frame, bounds = with_edges(self.events.data, self.events.anchor, self.frame, intervals)
        asks: dict[Ask, str] = {}

        def field(ask: Ask) -> str:
            return asks.setdefault(ask, f"statistic{self.sweeps}_{len(asks)}")

        fields, flags = dict(self.fields), {}
        for one, interval in wanted:
            asked = one.asks(interval, bounds)
            if late and asked["count"].arrival:
                # The latest rows are chosen among those that had arrived, which would leave none to be late.
                asked["late"] = asked["count"]._replace(statistic="late", latest=None)
            known = fields.get((one.column, interval), {SHORT_HISTORY: _short_history(one)})
            fresh = {name: field(ask) for name, ask in asked.items() if name not in known}
            fields[one.column, interval] = {**fresh, **known}
        for one in short_histories:
            edge = one.interval.start
            opening = Bound(bounds[edge].field, bounds[edge].plus + (not edge.past)) if edge else Bound(T0)
            flags[_short_history(one)] = nw.col(field(Ask("count", None, None, opening))) == 0
        frame = self.sweep(frame, {name: ask for ask, name in asks.items()}) if asks else frame
        frame = frame.with_columns(**flags) if flags else frame
        return self._replace(frame=frame, fields=fields, sweeps=self.sweeps + 1)


def _short_history(aggregation: Aggregation) -> str:
    return f"{aggregation.stored}_{SHORT_HISTORY}"


def _sweeper(events: KeyedEvents, rows: Frame, aggregations: Iterable[Aggregation]) -> WithWindows:
    """For these rows, and any interval of these aggregations."""
    read = {field for one in aggregations for field in one.fields}
    return events.data.adapter.windows(rows, events.frame, events.keys, sorted(read - {TIME}))
