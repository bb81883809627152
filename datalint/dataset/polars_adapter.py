"""The default engine."""

from collections.abc import Sequence

import narwhals as nw
import polars as pl

from datalint.dataset import reading
from datalint.dataset.table import Frame, Origin, Table, Wanted
from datalint.spec.durations import HOUR, Duration


class PolarsAdapter:
    """See `Adapter` for what each operation promises."""

    def read(self, origins: Sequence[Origin], wanted: Wanted) -> Table:
        return reading.read(origins, wanted)

    def collect(self, frame: Frame) -> pl.DataFrame:
        return reading.collect(frame.to_native())

    def keep(self, frame: Frame) -> Frame:
        return self.lift(self.collect(frame))

    def lift(self, rows: pl.DataFrame) -> Frame:
        return nw.from_native(rows.lazy())

    def with_instant(self, frame: Frame, name: str, field: str, zone: str | None, shifts: Sequence[Duration]) -> Frame:
        native: pl.LazyFrame = frame.to_native()
        own_zone = getattr(native.collect_schema()[field], "time_zone", None)
        time = pl.col(field).cast(pl.Datetime("us", own_zone))
        if zone and own_zone:
            time = time.dt.convert_time_zone(zone)
        elif zone:
            time = _in_zone(time, zone)
        for shift in shifts:
            for amount, unit in ((shift.months, "mo"), (shift.days, "d"), (shift.micros, "us")):
                if amount:
                    time = time.dt.offset_by(f"{amount}{unit}")
        return nw.from_native(native.with_columns(time.dt.epoch("us").alias(name)))

    def with_draw(self, frame: Frame, name: str, fields: Sequence[str], seed: int = 0) -> Frame:
        native: pl.LazyFrame = frame.to_native()
        draw = (_hash(fields).hash(seed) // 2**11).cast(pl.Float64) / 2**53
        return nw.from_native(native.with_columns(draw.alias(name)))

    def repeated(self, frame: Frame, *groups: Sequence[str]) -> Frame | None:
        native: pl.LazyFrame = frame.to_native()
        hashes = reading.collect(native.select(_hash(group).alias(str(i)) for i, group in enumerate(groups)))
        tests = []
        for group, column in zip(groups, hashes, strict=True):
            # Sorting needs a fraction of the memory of a hash table.
            ordered = column.sort()
            twice = ordered[1:].filter(ordered[1:] == ordered[:-1])
            if len(twice):
                tests.append(_hash(group).is_in(twice.unique().implode()))
        return nw.from_native(native.filter(pl.any_horizontal(tests))) if tests else None


def _hash(fields: Sequence[str]) -> pl.Expr:
    return pl.struct(fields).hash() if len(fields) > 1 else pl.col(fields[0]).hash()


def _in_zone(wall_clock: pl.Expr, zone: str) -> pl.Expr:
    """A time that occurs twice is the first; one that the clocks skip is read as if they had not yet changed."""
    exact = wall_clock.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
    margin = pl.duration(microseconds=3 * HOUR)
    return exact.fill_null(
        (wall_clock - margin).dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null") + margin
    )
