"""The default engine, Polars."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import partial, reduce
from typing import TypeVar

import narwhals as nw
import numpy as np
import polars as pl

from datalint import io as reading
from datalint.io import collect
from datalint.io.adapter import Moves, WithWindows
from datalint.io.spellings import in_zone
from datalint.io.stacking import stacked
from datalint.io.sweep import ENTITY, TIME, Array, Asks, Events, fields_read, sweep
from datalint.io.table import FEW_ROWS, ROW, Frame, Origin, Table, Wanted, rows_among
from datalint.spec.calendars import EPOCH, WEEKDAYS
from datalint.spec.durations import Duration

T = TypeVar("T")

BATCH_EVENTS = 700_000
"""Smaller batches need less memory and sort within the processor's cache, but picking one out looks at every event."""
MOST_BATCHES = 64
"""Beyond this, picking the batches out costs more than their small size saves."""
LONG_COLUMN_BYTES = 2_000_000
"""Few rows with so much in each column hold long texts, which only the streaming engine divides among the cores."""
MOST_LISTED = 50_000
"""So many repeated rows are listed by number, which spares each later query reading and hashing their fields."""


class PolarsAdapter:
    """See `Adapter` for what each operation promises."""

    def __init__(self, given: Table | None = None) -> None:
        """It works on samples, on the tables that it reads, and on one that is `given` because it was read before."""
        self._are_short = given is None or given.is_short

    def read(self, origins: Sequence[Origin], wanted: Wanted) -> Table:
        table = stacked(origins, wanted)
        self._are_short &= table.is_short
        return table

    def collect(self, frame: Frame) -> pl.DataFrame:
        # Streaming cuts each column into pieces, which NumPy can only use as a copy.
        return reading.collect(frame.to_native(), in_memory=self._are_short)

    def keep(self, frame: Frame) -> Frame:
        return self.lift(self.collect(frame))

    def lift(self, rows: pl.DataFrame) -> Frame:
        self._are_short &= rows.estimated_size() <= LONG_COLUMN_BYTES * max(rows.width, 1)
        return nw.from_native(rows.lazy())

    def with_instant(self, frame: Frame, name: str, field: str, zone: str | None, shifts: Sequence[Duration]) -> Frame:
        return self.with_instants(frame, field, zone, {name: shifts})

    def with_instants(self, frame: Frame, field: str, zone: str | None, moves: Moves) -> Frame:
        native: pl.LazyFrame = frame.to_native()
        own_zone = getattr(native.collect_schema()[field], "time_zone", None)
        time = pl.col(field).cast(pl.Datetime("us", own_zone))
        if zone and own_zone:
            time = time.dt.convert_time_zone(zone)
        elif zone:
            time = in_zone(time, zone)
        shifted = partial(_shifted, zone=zone or own_zone)
        instants = {name: reduce(shifted, shifts, time).dt.epoch("us") for name, shifts in moves.items()}
        return nw.from_native(native.with_columns(**instants))

    def with_draw(self, frame: Frame, name: str, fields: Sequence[str], seed: int = 0) -> Frame:
        native: pl.LazyFrame = frame.to_native()
        draw = (_hash(native, fields).hash(seed) // 2**11).cast(pl.Float64) / 2**53
        return nw.from_native(native.with_columns(draw.alias(name)))

    def with_hashes(self, frame: Frame, groups: Mapping[str, Sequence[str]]) -> Frame:
        native: pl.LazyFrame = frame.to_native()
        return nw.from_native(native.with_columns(**{name: _hash(native, fields) for name, fields in groups.items()}))

    def repeated(self, frame: Frame, fields: Sequence[str]) -> Frame | None:
        native: pl.LazyFrame = frame.to_native()
        hashed = reading.collect(native.select(ROW, hash=_hash(native, fields)))
        # Sorting needs a fraction of the memory of a hash table, and NumPy's sort is twice as fast as Polars'.
        ordered = np.concatenate([chunk.to_numpy() for chunk in hashed["hash"].get_chunks()])
        ordered.sort()
        twice = ordered[1:][ordered[1:] == ordered[:-1]]
        if not len(twice):
            return None
        is_repeat = pl.col("hash").is_in(pl.Series(twice).implode())
        if len(twice) <= (MOST_LISTED if len(fields) > 1 else FEW_ROWS):
            rows = reading.collect(hashed.lazy().filter(is_repeat).select(ROW), in_memory=self._are_short)
            return frame.filter(rows_among(rows[ROW].to_list()))
        return nw.from_native(native.with_columns(hash=_hash(native, fields)).filter(is_repeat).drop("hash"))

    def windows(self, rows: Frame, events: Frame, keys: Sequence[str], fields: Sequence[str]) -> WithWindows:
        batches = Batches(rows.to_native(), events.to_native(), keys, fields)
        return lambda some, asks: self.lift(batches.with_windows(some.to_native(), asks))


def _shifted(time: pl.Expr, shift: Duration, zone: str | None) -> pl.Expr:
    """Months and days move on the wall clock: in a zone, `offset_by` lands early where the clocks skip an hour."""
    local = zone if zone != "UTC" and shift.moves_date else None
    time = time.dt.replace_time_zone(None) if local else time
    time = time.dt.offset_by(f"{shift.months}mo") if shift.months else time
    if shift.business_days:
        time = time.dt.add_business_days(
            shift.business_days,
            week_mask=[name not in shift.calendar.weekend for name in WEEKDAYS],
            holidays=[EPOCH + timedelta(days=day) for day in shift.calendar.holidays],
            roll="backward" if shift.business_days > 0 else "forward",
        )
    time = time + timedelta(days=shift.days) if shift.days else time
    time = in_zone(time, local) if local else time
    return time + timedelta(microseconds=shift.micros) if shift.micros else time


def _hash(frame: pl.LazyFrame, fields: Sequence[str]) -> pl.Expr:
    """Column by column is several times as fast as a struct. Its position keeps swapped values from summing alike."""
    schema = frame.collect_schema()
    first, *others = ((pl.struct(field) if schema[field].is_nested() else pl.col(field)).hash() for field in fields)
    return pl.sum_horizontal(first, *(one.hash(position) for position, one in enumerate(others))) if others else first


class Batches:
    """The `fields` of the events that share their keys with some of the rows, sorted once for every sweep."""

    def __init__(self, rows: pl.LazyFrame, events: pl.LazyFrame, keys: Sequence[str], fields: Sequence[str]) -> None:
        self.keys = keys
        self.entities = collect(rows.select(keys).unique(maintain_order=True).with_row_index(ENTITY)) if keys else None
        entities = 1 if self.entities is None else max(len(self.entities), 1)
        found = collect(self._numbered(events).select(ENTITY, TIME, *fields))
        self.count = min(len(found) // BATCH_EVENTS + 1, MOST_BATCHES, entities)
        batch_of = (found[ENTITY] % self.count).cast(pl.UInt8)
        sizes = dict(batch_of.gather_every(100).value_counts().rows())
        # The largest go first, so that one busy entity does not keep the other threads waiting at the end.
        order = sorted(range(self.count), key=lambda batch: -sizes.get(batch, 0))

        def lined_up(batch: int) -> Events:
            return Events.of(self._arrays(found.filter(batch_of == batch)), entities // self.count + 1)

        self.events = dict(zip(order, _side_by_side(lined_up, order), strict=True))

    def with_windows(self, rows: pl.LazyFrame, asks: Asks) -> pl.DataFrame:
        """Some or all of the rows, in any order, with each answer."""
        table = collect(self._numbered(rows))
        batch_of = table[ENTITY] % self.count

        def answered(batch: int) -> pl.DataFrame:
            own = table.filter(batch_of == batch).rechunk()
            found = sweep(self._arrays(own.select(ENTITY, *fields_read(asks)[0])), self.events[batch], asks)
            return own.with_columns(pl.Series(name, values, nan_to_null=True) for name, values in found.items())

        return pl.concat(_side_by_side(answered, self.events)).drop(ENTITY)

    def _numbered(self, frame: pl.LazyFrame) -> pl.LazyFrame:
        if self.entities is None:
            return frame.with_columns(pl.lit(0, pl.UInt32).alias(ENTITY))
        return frame.join(self.entities.lazy(), on=self.keys)

    def _arrays(self, batch: pl.DataFrame) -> dict[str, Array]:
        return {column.name: column.to_numpy() for column in batch.with_columns(pl.col(ENTITY) // self.count)}


def _side_by_side(work: Callable[[int], T], batches: Iterable[int]) -> list[T]:
    with ThreadPoolExecutor(pl.thread_pool_size()) as threads:
        return list(threads.map(work, batches))
