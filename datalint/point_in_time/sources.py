"""An event source, lined up with the table's rows: shared keys, values as numbers, and when each event arrived."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, Literal, NamedTuple

import narwhals as nw

from datalint.dataset.origins import source_wanted
from datalint.dataset.partitions import either
from datalint.dataset.rows import Dataset, count
from datalint.dataset.times import LABEL_KNOWN, OBSERVED, OUTCOME_BY, T0
from datalint.io.sweep import NEVER, TIME, Bound
from datalint.io.table import Frame, Origin, Table
from datalint.point_in_time.intervals import Anchor, Interval
from datalint.spec.data import Data
from datalint.spec.durations import DAY, ONE_DAY, ZERO, Duration
from datalint.spec.models import PredictionPoint, Timestamp
from datalint.spec.resolved import Spec
from datalint.spec.values import TRUTHS

Kind = Literal["number", "time", "text"]
Obstacle = Literal["no data", "missing column", "nested key", "stored type", "value type", "filter value"]
_INT64_LIMIT = 2.0**63
"""A float from here on cannot be cast to an integer."""
_OPEN_FROM = 106_650 * DAY
"""The start of 2262, the last year that pandas can hold. Such an end, like 9999-12-31, stands for none."""
Wait = Duration | Timestamp | Literal["label"] | None
"""A fixed time after the event, a timestamp of the event, its row's label, or something that nobody has stated."""
_Moment = nw.Expr | int
"""An instant for each event, or the microseconds after its own time."""


class NotRecomputable(Exception):
    """`name` is the column or event source at fault."""

    def __init__(self, obstacle: Obstacle, name: str | None, dtype: nw.dtypes.DType | None = None) -> None:
        super().__init__(obstacle, name, dtype)
        self.obstacle, self.name, self.dtype = obstacle, name, dtype


def kind_of(dtype: nw.dtypes.DType | None) -> Kind | None:
    if dtype in (nw.Date, nw.Datetime):
        return "time"
    if dtype == nw.String:
        return "text"
    return "number" if dtype and (dtype.is_numeric() or dtype == nw.Boolean) else None


def as_number(data: Dataset, frame: Frame, table: Table, column: str, kind: Kind) -> tuple[Frame, nw.Expr]:
    """Times become instants, and what is only compared for equality a hash in [0, 1). Null stays null."""
    field = table.fields[column]
    if kind == "number":
        return frame, nw.col(field).cast(nw.Float64)
    name = f"{field}_{kind}"
    if kind == "time":
        zone = data.clock.zone if getattr(table.dtype(column), "time_zone", None) else table.timezone
        return data.adapter.with_instant(frame, name, field, zone, ()), nw.col(name).cast(nw.Float64)
    return data.adapter.with_draw(frame, name, [field]), nw.when(~nw.col(field).is_null()).then(nw.col(name))


def require(table: Table, *columns: str) -> None:
    for column in columns:
        if column not in table:
            raise NotRecomputable("missing column", column)


def _as_text(key: nw.Expr, dtype: nw.dtypes.DType) -> nw.Expr:
    """A key as text, in which 7, 7.0 and `7` are the same, and `007` is not."""
    if not dtype.is_float():
        return key.cast(nw.String).str.replace_all(r"\.0+$", "")
    whole = nw.when((key.abs() < _INT64_LIMIT) & (key == key.round(0))).then(key)
    return nw.coalesce(whole.cast(nw.Int64).cast(nw.String), key.cast(nw.String))


class EventSource(NamedTuple):
    """Any table of events. `time` is the column that says when each happened."""

    table: Table
    time: str
    delay: Duration | None = None
    available_at: Timestamp | None = None
    own_rows: bool = False
    """Whether it is the dataset itself, whose rows happen at their prediction points."""
    valid_to: str | None = None

    @classmethod
    def declared(cls, data: Dataset, spec: Spec, name: str | None, frame: Any = None) -> "EventSource":
        """An entry of `sources`, read from its `data` or else from `frame`. With no name, the dataset's own rows."""
        if name is None:
            assert spec.model.prediction_point
            return cls(data.table, spec.model.prediction_point.column, own_rows=True)
        source = spec.sources[name].source
        if frame is None:
            table = data.source(name)
        else:
            options = Data().with_defaults(source.data).with_defaults(Data(timezone=data.table.timezone))
            table = data.adapter.read([Origin(options, frame=frame, name=f"<{name}>")], source_wanted(spec, name))
        if table is None or source.time is None:
            raise NotRecomputable("no data", name)
        return cls(table, source.time, source.delay, source.available_at, valid_to=source.valid_to)


class Arrival(NamedTuple):
    """When each event became available."""

    stated: Bound
    is_known: bool
    """False where something that the events wait for is unstated, so that `stated` is only the earliest."""
    latest: Bound | None
    """The same, if every timestamp that is a date alone means the end of that day. None unless it was asked for."""
    timed: Bound | None
    """The same as `stated`, if an event whose timestamp is null never arrives. None where there is no such event."""

    @property
    def fields(self) -> list[str]:
        return [bound.field for bound in (self.stated, self.latest, self.timed) if bound]

    def bound(self, interval: Interval) -> Bound | None:
        if interval.arrived in ("surely", "timed"):
            return self.latest if interval.arrived == "surely" else self.timed
        return interval.arrived and self.stated._replace(plus=self.stated.plus + (interval.arrived == "before"))


class KeyedEvents:
    """The events in `frame`, and the dataset's `rows`, with the same `keys`. Aggregates that share one share a sort.

    Both frames grow as fields are asked for, and equal requests share a field. Windows count from `anchor`, or else
    from the prediction point. A row's TIME, by which its events must be there, is that point too; but for a label it
    is `maturation` later, and the rows are those that have a final label.
    """

    def __init__(
        self,
        data: Dataset,
        point: PredictionPoint,
        source: EventSource,
        by: Collection[tuple[str, str]],
        anchor: str | None = None,
        maturation: Duration | None = None,
    ) -> None:
        self.data, self.point, self.source, self.is_label = data, point, source, maturation is not None
        self._fields: dict[object, str] = {}
        self._untimed_events: dict[tuple[Wait, ...], int] = {}
        self.rows = data.frame.with_columns(nw.col(T0).alias(TIME))
        self.frame = data.frame if source.own_rows else source.table.frame
        time = self.instant(None)
        self.frame = self.frame.with_columns(time.alias(TIME))
        self.keys = [self._key(mine, mine if source.own_rows else theirs) for mine, theirs in by]
        self.frame = self.frame.drop_nulls([TIME, *self.keys])
        self.row_names = [*(mine for mine, _ in by), point.column, *([] if anchor is None else [anchor])]
        self.anchor = Anchor(point.column, point.offset, T0)
        if anchor is not None:
            require(data.table, anchor)
            self.anchor = Anchor(anchor, ZERO, "anchor")
            self.rows = data.clock.with_instant(self.rows, self.anchor.field, data.table, anchor)
        if maturation is not None:
            self.rows = self._with_final_labels(maturation)
        self.expiry = None
        if source.valid_to is not None:
            end = self.instant(source.valid_to)
            end = end if data.clock.unit else nw.when(end < _OPEN_FROM).then(end)
            self.expiry = self.field("expiry", end.fill_null(NEVER))

    def _with_final_labels(self, maturation: Duration) -> Frame:
        data, point = self.data, self.point
        assert data.label is not None
        rows = data.clock.with_instant(self.rows, TIME, data.table, point.column, point.offset, maturation)
        final = nw.max_horizontal(TIME, LABEL_KNOWN) if LABEL_KNOWN in data.times.present else nw.col(TIME)
        # The outcomes of an entity's last rows lie in rows that the table lacks.
        last = nw.col(T0).max().over(*self.keys) if self.keys else nw.col(T0).max()
        rows = rows.with_columns(final.alias(TIME), last_row=last if self.source.own_rows else nw.lit(NEVER, nw.Int64))
        if OBSERVED in data.times.present:
            rows = rows.filter((nw.col(TIME) <= nw.col(OBSERVED)).fill_null(True))
        return rows.filter(~data.col(data.label).is_null(), nw.col(TIME) <= nw.col("last_row"))

    @property
    def comparable_rows(self) -> Frame:
        return self.rows.drop_nulls(list({T0, self.anchor.field, *self.keys}))

    def field(self, meaning: object, expr: nw.Expr) -> str:
        """A field of the events."""
        if meaning not in self._fields:
            self._fields[meaning] = f"event{len(self._fields)}"
            self.frame = self.frame.with_columns(expr.alias(self._fields[meaning]))
        return self._fields[meaning]

    def number(self, column: str, kind: Kind) -> nw.Expr:
        """A column of the events."""
        self.frame, number = as_number(self.data, self.frame, self.source.table, column, kind)
        return number

    def stored(self, column: str, kind: Kind) -> str:
        """A field of the rows, with a column of the dataset as numbers."""
        self.rows, number = as_number(self.data, self.rows, self.data.table, column, kind)
        return self._stored(column, number)

    def stored_truths(self, column: str) -> str | None:
        """The same for text such as `yes` and `no`. None where it holds other words."""
        text = self.data.col(column).str.to_lowercase()
        if self.data.measure({0: count(~text.is_null() & ~text.is_in(list(TRUTHS)))})[0]:
            return None
        is_true = text.is_in([word for word, truth in TRUTHS.items() if truth])
        return self._stored(column, nw.when(~text.is_null()).then(is_true.cast(nw.Float64)))

    def stored_ages(self, column: str, period: int) -> str:
        """The same for durations, in periods of so many microseconds."""
        return self._stored(column, self.data.col(column).dt.total_microseconds() / period)

    def _stored(self, column: str, number: nw.Expr) -> str:
        name = f"stored_{self.data.table.fields[column]}"
        self.rows = self.rows.with_columns(number.alias(name))
        return name

    def arrival(self, waits: Sequence[Wait], *, at_once: bool, with_latest: bool) -> Arrival:
        """Where nothing says, an event arrives just after its own time; or, with `at_once`, at it."""
        source = self.source
        waits = (*(wait for wait in (source.delay, source.available_at) if wait is not None), *waits)
        is_known = None not in waits and bool(waits or source.own_rows or self.expiry)
        moments = [self._moment(wait) for wait in waits if wait is not None]
        own_time = int(not (is_known or at_once))
        if not (is_known and moments):
            moments.append(own_time)

        def last_of(moments: Sequence[_Moment]) -> Bound:
            if len(fixed := [moment for moment in moments if isinstance(moment, int)]) == len(moments):
                return Bound(TIME, max(fixed))
            instants = [nw.col(TIME) + moment if isinstance(moment, int) else moment for moment in moments]
            last = nw.coalesce(nw.max_horizontal(instants) if instants[1:] else instants[0], nw.col(TIME) + own_time)
            return Bound(self.field(("arrival", waits, own_time, len(moments)), last))

        stated, timed = last_of(moments), None
        if untimed := self._untimed(waits, moments):
            moments += untimed
            timed = last_of(moments)
        return Arrival(stated, is_known, last_of([*moments, *self._day_ends(waits)]) if with_latest else None, timed)

    def _untimed(self, waits: tuple[Wait, ...], moments: Sequence[_Moment]) -> list[_Moment]:
        """A moment that never comes for the events with a null timestamp, if there are any."""
        if all(wait is None or isinstance(wait, Duration) for wait in waits):
            return []
        untimed = either(moment.is_null() for moment in moments if not isinstance(moment, int))
        if waits not in self._untimed_events:
            self._untimed_events[waits] = self.data.measure({0: count(untimed)}, self.frame)[0] or 0
        return [nw.when(untimed).then(nw.lit(NEVER, nw.Int64))] if self._untimed_events[waits] else []

    def _moment(self, wait: Duration | Timestamp | Literal["label"]) -> _Moment:
        if isinstance(wait, Timestamp):
            return self.instant(wait.column, wait.offset)
        if not isinstance(wait, Duration):
            return nw.col(LABEL_KNOWN)
        # Where no calendar bends it, a wait needs no field.
        clock = self.data.clock
        is_even = clock.is_even(wait) and self.source.table.timezone in (None, clock.zone)
        return wait.on_even_calendar if is_even else self.instant(None, wait)

    def _day_ends(self, waits: Sequence[Wait]) -> Iterator[_Moment]:
        """The end of the day of each timestamp that is a date alone, if the prediction point has a time of day."""
        source, point = self.source, self.point
        if self.data.table.dtype(point.column) == nw.Date and not point.offset.micros:
            return
        if not (source.own_rows or source.available_at) and source.table.dtype(source.time) == nw.Date:
            yield self._moment(ONE_DAY)
        for wait in waits:
            if isinstance(wait, Timestamp) and source.table.dtype(wait.column) == nw.Date:
                yield self.instant(wait.column, ONE_DAY.plus(wait.offset))
            elif wait == "label" and OUTCOME_BY in self.data.times.present:
                yield nw.col(OUTCOME_BY)

    def instant(self, column: str | None, shift: Duration = ZERO) -> nw.Expr:
        """A column of the events, or else their own time."""
        shifts = [self.point.offset, shift] if column is None and self.source.own_rows else [shift]
        column = self.source.time if column is None else column
        require(self.source.table, column)
        name = f"instant{len(self.frame.collect_schema())}"
        self.frame = self.data.clock.with_instant(self.frame, name, self.source.table, column, *shifts)
        return nw.col(name)

    def _key(self, mine: str, theirs: str) -> str:
        require(self.data.table, mine)
        require(self.source.table, theirs)
        name = f"key{len(self.rows.collect_schema())}"
        types = self.data.table.dtype(mine), self.source.table.dtype(theirs)

        def keyed(frame: Frame, table: Table, column: str) -> Frame:
            key, dtype = table.col(column), table.dtype(column)
            if dtype.is_nested():
                raise NotRecomputable("nested key", column)
            if types[0] != types[1]:
                if all(kind_of(one) == "time" for one in types):
                    frame, key = as_number(self.data, frame, table, column, "time")
                elif all(one.is_signed_integer() or one == nw.UInt32 for one in types):
                    key = key.cast(nw.Int64)
                else:
                    key = _as_text(key, dtype)
            return frame.with_columns(key.alias(name))

        self.rows, self.frame = keyed(self.rows, self.data.table, mine), keyed(self.frame, self.source.table, theirs)
        return name
