"""The bounded, seeded sample on which heuristics look for candidates: of rows, and of entities' histories."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property

import narwhals as nw
import numpy as np
import polars as pl

from datalint.analysis.arrays import Flags, Floats, holds
from datalint.analysis.columns import LARGEST_EXACT, Column, is_number
from datalint.analysis.keys import Keys
from datalint.dataset.partitions import either
from datalint.dataset.rows import Dataset, shared
from datalint.dataset.times import T0
from datalint.io.polars_adapter import PolarsAdapter
from datalint.io.table import ROW, Frame

WEIGHT = "weight"
"""In `Sample.rows`: how many of the table's rows this one stands for. 1 where the table is its own sample."""
WHOLE = "whole"
"""In `Sample.histories`: false on the rows of an entity that is too long to hold, of which these are the latest."""
STRETCH = "stretch"
"""Numbers the runs of one entity's consecutive rows, from 0."""
OPENS = "opens"
"""Whether the run begins with its entity's first row."""
CLOSES = "closes"
"""Whether the run ends with its entity's last row."""

MOST_ROWS = 20_000
"""Enough to see a pattern on one row in a thousand."""
MOST_CELLS = 1_000_000
"""A wide table gets fewer rows, so that the heuristics' time stays bounded."""
LEAST_ROWS = 5_000
"""However wide the table."""
SAMPLING_Z = 4
"""In standard errors, how far a sample's mean or count may be from the table's. It is further once in 16,000 times."""
MOST_CLASSES = 50
"""A label with more values is not stratified: each class would get too few rows to matter."""
RESERVED = 0.25
"""The share of a sample that the classes divide evenly, however rare each is. The sets divide as much again."""
LEAST_ENTITIES = 8
"""An entity that would leave no room for this many is taken only when the shorter ones run out."""
MOST_STRETCHES = 3
"""Entities too long to hold, of which the latest rows are taken. Each costs a pass."""
LARGEST = 1e30
"""Beyond this size squares overflow, and no statistic means anything."""
MOST_FRACTIONAL_LEVELS = 100
"""A column of fractions with more levels than this is a measurement, not a key."""

_ROW_DRAW, _ENTITY_DRAW, _SIZE = "row_draw", "entity_draw", "size"


class Sample:
    """Both frames hold every field of `Dataset.frame`. Columns go by their names in the table."""

    def __init__(
        self, rows: pl.DataFrame, histories: pl.DataFrame, fields: Mapping[str, str], *, is_whole: bool
    ) -> None:
        self.rows = rows
        """Rows drawn independently. Rare classes and small sets get more than their share, which WEIGHT undoes."""
        self.histories = histories
        """Every row of some entities of the first declared kind (but see WHOLE). Without entities, `rows`."""
        self.fields, self.is_whole, self.weights = fields, is_whole, rows[WEIGHT].to_numpy()
        self._columns: dict[str, Column] = {}

    def series(self, name: str) -> pl.Series:
        return self.rows.get_column(self.fields[name])

    def column(self, name: str) -> Column:
        if name not in self._columns:
            self._columns[name] = Column(self.series(name), self.weights, self._reordered(name))
        return self._columns[name]

    def _reordered(self, name: str) -> Column | None:
        """The column in another sample of just these rows, if there is one."""
        return None

    def where(self, test: nw.Expr) -> Flags:
        return holds(self.rows, test)

    def as_numbers(self, column: pl.Series) -> Column:
        return Column(finite_cells(column), self.weights)

    @cached_property
    def numbers(self) -> dict[str, Column]:
        """The numeric and boolean columns that vary."""
        found = {}
        for name in self.fields:
            if is_number((cells := self.series(name)).dtype):
                column = self.column(name)
                is_plain = column.cardinality and np.abs(column.levels[[0, -1]]).max() < LARGEST_EXACT
                found[name] = column if is_plain else self.as_numbers(cells)
        return {name: numbers for name, numbers in found.items() if numbers.cardinality > 1}

    @cached_property
    def keys(self) -> Keys:
        codes, levels = {}, {}
        for name in self.fields:
            column, numbers = self.series(name), self.numbers.get(name)
            if column.dtype.is_nested() or column.dtype == pl.Object:
                continue
            count = len(numbers.levels) if numbers else column.n_unique()
            if 1 < count < len(column) and not (numbers and count > MOST_FRACTIONAL_LEVELS and numbers.step != 1):
                codes[name], levels[name] = column.hash().to_numpy(), count
        return Keys(codes, levels)


@shared
def sampled(data: Dataset) -> Sample:
    """From one pass over all columns, in the order of the rows. A small table is its own sample."""
    size = min(max(MOST_CELLS // len(data.table.fields), LEAST_ROWS), MOST_ROWS)
    frame = data.adapter.with_draw(data.frame, _ROW_DRAW, [ROW]).with_columns(_weight(data, size).alias(WEIGHT))
    marks = {"in_rows": nw.col(_ROW_DRAW) * nw.col(WEIGHT) < 1}
    if data.keys:
        frame = data.adapter.with_draw(frame, _ENTITY_DRAW, data.fields(data.keys[0]), seed=1)
        keyed = ~either(data.col(key).is_null() for key in data.keys[0])
        whole, stretches = (keyed, []) if data.rows <= size else _entities(data, frame.filter(keyed), size)
        marks |= {WHOLE: keyed & whole, "in_histories": keyed & either([whole, *stretches])}
    # Engines read the other columns of fewer rows when the filter comes first.
    drawn = data.collect(frame.filter(either(marks.values())).with_columns(**marks))
    drawn = (drawn if drawn[ROW].is_sorted() else drawn.sort(ROW)).rechunk()
    fields = data.frame.collect_schema().names()
    rows = drawn.filter("in_rows")[[*fields, WEIGHT]]
    if data.keys and drawn["in_histories"].any():
        of_entities = drawn.filter("in_histories")[[*fields, WHOLE]]
    else:
        of_entities = rows[fields].with_columns(pl.lit(data.rows <= size).alias(WHOLE))
    return Sample(rows, of_entities, data.table.fields, is_whole=rows.height == data.rows)


def at_hand(data: Dataset) -> Dataset:
    """The dataset to make passes over. A table that is its own sample is not read again."""
    view, local = sampled(data), PolarsAdapter()
    return replace(data, adapter=local, frame=local.lift(view.rows)) if view.is_whole else data


def finite(data: Dataset, name: str) -> nw.Expr:
    """A column as floats, with null for what is infinite."""
    values = data.col(name).cast(nw.Float64)
    return nw.when(values.abs() < LARGEST).then(values)


def finite_cells(cells: pl.Series) -> Floats:
    """As `finite`, of numbers that are at hand, with NaN for null."""
    values = cells.cast(pl.Float64).to_numpy()
    return np.where(np.abs(values) < LARGEST, values, np.nan)


def _weight(data: Dataset, size: int) -> nw.Expr:
    if data.rows <= size:
        return nw.lit(1.0)
    sets = [(partition.member, partition.rows) for partition in data.folds[-1]] if data.folds else []
    quotas = [(*one, RESERVED * size / len(strata)) for strata in (sets, class_strata(data)) for one in strata]
    return stratified_weight(data.rows / size, quotas)


def stratified_weight(usual: float, strata: Iterable[tuple[nw.Expr, int, float]]) -> nw.Expr:
    """One over each row's inclusion probability in Poisson sampling: keep the rows where draw * weight < 1.

    A stratum is a test for its members, their number, and how many of them to draw at least.
    """
    lighter = [
        nw.when(member).then(nw.lit(weight)).otherwise(nw.lit(usual))
        for member, rows, quota in strata
        if (weight := max(rows / quota, 1.0)) < usual
    ]
    return nw.min_horizontal(nw.lit(usual), *lighter) if lighter else nw.lit(usual)


def class_strata(data: Dataset) -> list[tuple[nw.Expr, int]]:
    """Each class with its rows; none for a label of many values."""
    if data.label is None:
        return []
    field, dtype = data.table.fields[data.label], data.table.dtype(data.label)
    if not (dtype.is_numeric() or dtype in (nw.String, nw.Boolean)) or data.head[field].n_unique() > MOST_CLASSES:
        return []
    sizes = data.frame.drop_nulls(field).group_by(field).agg(nw.len().alias(_SIZE))
    classes = data.collect(sizes.head(MOST_CLASSES + 1)).rows()
    return [(nw.col(field) == value, rows) for value, rows in classes] if len(classes) <= MOST_CLASSES else []


def _entities(data: Dataset, keyed: Frame, size: int) -> tuple[nw.Expr, list[nw.Expr]]:
    """Tests for the rows of whole entities, about `size` in all, and for stretches of long ones where those are few."""
    draw = nw.col(_ENTITY_DRAW)
    is_long = pl.col(_SIZE) > size // LEAST_ENTITIES
    # Counting the rows of a few entities is far cheaper than of all, and nearly always finds enough.
    for reach in (2 * size / data.rows, 1.0):
        counted = keyed.filter(draw < reach).group_by(_ENTITY_DRAW).agg(nw.len().alias(_SIZE))
        sizes = data.collect(counted.top_k(size, by=_ENTITY_DRAW, reverse=True)).sort(is_long, _ENTITY_DRAW)
        if sizes.filter(~is_long)[_SIZE].sum() >= size:
            break
    taken = sizes.filter(pl.col(_SIZE) <= size).filter(pl.col(_SIZE).cum_sum() - pl.col(_SIZE) < size)
    last = max(taken.filter(~is_long)[_ENTITY_DRAW], default=-1.0)
    whole = draw <= last
    if passed_over := sizes.filter(is_long, pl.col(_ENTITY_DRAW) <= last)[_ENTITY_DRAW].to_list():
        whole &= ~draw.is_in(passed_over)
    if long := taken.filter(is_long)[_ENTITY_DRAW].to_list():
        whole |= draw.is_in(long)
    room = size - int(taken[_SIZE].sum())
    too_long = sizes.filter(pl.col(_SIZE) > size)[_ENTITY_DRAW].head(MOST_STRETCHES if 2 * room > size else 0)
    return whole, [_latest(data, keyed, draw == entity, room // len(too_long)) for entity in too_long]


def _latest(data: Dataset, keyed: Frame, entity: nw.Expr, rows: int) -> nw.Expr:
    """A test for an entity's last rows, so that each of them has all its later ones beside it."""
    time = nw.col(T0).fill_null(-(2**62)) if T0 in data.times.present else nw.col(ROW)
    order = keyed.filter(entity).select(time.alias("time"), ROW)
    first_time, first_row = min(data.collect(order.top_k(rows, by=["time", ROW])).rows())
    return entity & ((time > int(first_time)) | ((time == int(first_time)) & (nw.col(ROW) >= int(first_row))))


def keyed_rows(data: Dataset, keys: tuple[str, ...]) -> Frame:
    """The rows that belong to a history. Rows with the same prediction point keep the table's order."""
    return data.frame.drop_nulls([T0, *data.fields(keys)])


def histories(data: Dataset, keys: tuple[str, ...]) -> pl.DataFrame:
    """Whole entities where they are short, or else both ends of some, in order. No keys make the table one entity."""
    drawn, fields = sampled(data), data.fields(keys)
    whole = drawn.histories.filter(WHOLE)
    if len(drawn.rows) == data.rows:
        rows = drawn.rows
    elif data.keys and set(data.keys[0]) <= set(keys) and 2 * len(whole) >= len(drawn.histories):
        rows = whole
    else:
        return _both_ends(data, keys, len(drawn.rows) // 4)
    return _numbered(rows.drop_nulls([T0, *fields]).with_columns(**{OPENS: True, CLOSES: True}), fields)


def _both_ends(data: Dataset, keys: tuple[str, ...], size: int) -> pl.DataFrame:
    frame, fields = keyed_rows(data, keys), data.fields(keys)
    frame = data.adapter.with_draw(frame, "entity", fields) if keys else frame.with_columns(entity=nw.lit(0.0))
    order = ["entity", T0, ROW]
    ends = [frame, frame]
    if not keys and len(times := sampled(data).rows[T0].drop_nulls().sort()) >= size:
        # As many rows lie beyond these times in the sample alone. A table in time order is slow to rank whole.
        ends = [frame.filter(nw.col(T0) <= times[size - 1]), frame.filter(nw.col(T0) >= times[-size])]
    early, late = (
        data.collect(end.select(order).top_k(size, by=order, reverse=[True, forwards, forwards]))[ROW]
        for end, forwards in zip(ends, (True, False), strict=True)
    )
    rows = data.collect(frame.filter(nw.col(ROW).is_in(sorted({*early, *late}))))
    is_early, is_late = (pl.col(ROW).is_in(end.implode()) for end in (early, late))
    # An entity is whole where its two ends meet.
    met = (is_early & is_late).any().over("entity")
    return _numbered(rows.with_columns(**{OPENS: met | is_early, CLOSES: met | is_late}), fields)


def _numbered(rows: pl.DataFrame, fields: list[str]) -> pl.DataFrame:
    run = pl.struct(*fields, OPENS).rle_id().cast(pl.Int64)
    return rows.sort(*fields, T0, ROW).with_columns(run.alias(STRETCH))
