"""A few of the table's rows with their entities' events, as arrays; and the columns that are sought in them."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import narwhals as nw
import numpy as np
import polars as pl

from datalint.dataset.times import T0
from datalint.drafting.events.candidates import FLAG_LEVELS, Predicate
from datalint.io.sweep import ENTITY, NEVER, TIME, Array
from datalint.io.table import ROW
from datalint.point_in_time.filters import passes
from datalint.point_in_time.intervals import Edge, Interval, with_edges
from datalint.point_in_time.sources import KeyedEvents, Kind, as_number, kind_of
from datalint.point_in_time.tolerance import LEAST_IMPUTED, decimals_asked, decimals_of, rounding_error, time_error
from datalint.spec.aggregates import Condition
from datalint.spec.values import one_line

POOL_ROWS = 50_000
"""Drawn from the table, to find rows on which even a rare flag is set."""
RANDOM_ROWS = 160
"""On which every column is tried. What fits them all is nearly always right, and all rows then decide."""
INFORMATIVE_ROWS = 32
"""Further rows for each column, on which it has neither a blank nor its commonest value."""
EDGES_AT_ONCE = 40
"""Planning a query takes time with the square of its steps, and an edge that follows a calendar is one."""
FEW_LEVELS = 10
"""Among so few values a small number is a result. Taken for imputed, it would let any empty window fit."""
LEAST_BITS = 40
"""Of information in a column. Of some ten million candidates, one then matches by chance once in 100,000 times."""


NO_START, NO_END = -2, -1
"""Among the indices of edges, the beginning of time and its end."""


class SoughtColumn(NamedTuple):
    """A column of the table that is sought. `field` holds it as numbers."""

    name: str
    kind: Kind
    field: str
    rounding: float
    """How far its rounding may have moved a value."""
    imputed: tuple[float, ...]
    """The values that may stand in an empty window, beside 0 and null."""
    is_whole: bool
    """Whether its type holds whole numbers, to which a value may have been cut."""
    levels: int
    informative: list[int]
    """Rows, as values of ROW."""


def sought_columns(events: KeyedEvents, names: Iterable[str]) -> tuple[list[SoughtColumn], list[int]]:
    """The columns that vary enough for a match to be no coincidence, and some random rows."""
    data = events.data
    kinds = {name: kind for name in names if (kind := kind_of(data.table.dtype(name)))}
    fields = {name: events.stored(name, kind) for name, kind in kinds.items()}
    drawn = data.adapter.with_draw(events.comparable_rows.select(ROW, *fields.values()), "draw", [ROW])
    pool = data.collect(drawn.filter(nw.col("draw") <= POOL_ROWS / data.rows)).sort("draw")
    columns = []
    for name, field in fields.items():
        values, dtype = pool[field].rename("value"), data.table.dtype(name)
        counts = values.fill_null(0).value_counts().sort("count", "value", descending=True)
        if _bits(counts["count"], len(pool)) >= LEAST_BITS:
            imputed, is_whole = _maybe_imputed(counts), dtype.is_integer()
            informative = pool[ROW].filter(values.fill_null(0) != counts["value"][0]).head(INFORMATIVE_ROWS).to_list()
            rounding = _rounding(values, dtype, imputed)
            columns.append(
                SoughtColumn(name, kinds[name], field, rounding, imputed, is_whole, len(counts), informative)
            )
    return columns, pool[ROW].head(RANDOM_ROWS).to_list()


def _bits(counts: pl.Series, rows: int) -> float:
    """The Shannon information of the cells without the commonest value. Each level adds a bit at least."""
    return float(sum(count * math.log2(rows / count) for count in counts.tail(-1).head(LEAST_BITS)))


def _maybe_imputed(counts: pl.DataFrame) -> tuple[float, ...]:
    """A sentinel is the least or the greatest value, and a mean or a prior the commonest."""
    if len(counts) <= FLAG_LEVELS:
        return ()
    filled = counts.filter(pl.col("value") != 0)
    is_end = pl.col("value").is_in([filled["value"].min(), filled["value"].max(), filled["value"][0]])
    values = filled.filter(is_end, pl.col("count") >= LEAST_IMPUTED)["value"]
    return tuple(value for value in values if len(counts) > FEW_LEVELS or not 0 < value <= FEW_LEVELS)


def _rounding(values: pl.Series, dtype: nw.dtypes.DType, imputed: Sequence[float]) -> float:
    if kind_of(dtype) != "number":
        return time_error(is_date=dtype == nw.Date) if kind_of(dtype) == "time" else 0
    asked = decimals_asked(nw.col("value"), is_single=dtype == nw.Float32)
    # An imputed mean was not rounded as the rest was.
    finite = nw.from_native(values.filter(values.is_finite() & ~values.is_in(imputed)).to_frame())
    facts = finite.select(expr.alias(str(digits)) for digits, expr in asked.items()).row(0)
    return rounding_error(decimals_of(dict(zip(asked, facts, strict=True))))


class Histories:
    """`rows` are in any order, and the events of each are `events[first:stop]`, in order of time."""

    def __init__(self, keyed: KeyedEvents, rows: Iterable[int]) -> None:
        self.keyed, data = keyed, keyed.data
        own = data.collect(keyed.comparable_rows.filter(nw.col(ROW).is_in(list(rows)))).sort(ROW)
        entities = own.select(keyed.keys).unique(maintain_order=True).with_row_index(ENTITY)
        self.rows = own.join(entities, on=keyed.keys).sort(ROW)
        self.index = {row: index for index, row in enumerate(self.rows[ROW])}

        arrival = keyed.arrival((), at_once=True, with_latest=False).stated
        self.events = data.collect(keyed.frame.join(data.adapter.lift(entities), on=keyed.keys)).sort(ENTITY, TIME)
        self.times, self.t0 = self.events[TIME].to_numpy(), self.rows[T0].to_numpy()
        self.arrived = self.events[arrival.field].to_numpy() + arrival.plus
        numbers, entity = self.events[ENTITY].to_numpy(), self.rows[ENTITY].to_numpy()
        self.first, self.stop = numbers.searchsorted(entity), numbers.searchsorted(entity, side="right")
        self._passing: dict[Predicate, Array] = {}
        self._numbers: dict[tuple[str, Kind], Array] = {}

    def edges(self, edges: Sequence[Edge]) -> tuple[Array, Array]:
        """For each row, the instant of each edge, NO_START and NO_END; and the first event that is not before each."""
        data, anchor, columns = self.keyed.data, self.keyed.anchor, list[Array]()
        times = data.adapter.lift(self.rows.select(ROW, T0, data.table.fields[anchor.column]))
        for first in range(0, len(edges), EDGES_AT_ONCE):
            some = edges[first : first + EDGES_AT_ONCE]
            frame, bounds = with_edges(data, anchor, times, (Interval(None, edge) for edge in some))
            rows = data.collect(frame).sort(ROW)
            columns += (rows[bounds[edge].field].to_numpy() + bounds[edge].plus for edge in some)
        instants = np.column_stack([*columns, *(np.full(len(self.rows), limit) for limit in (-NEVER, NEVER))])
        spans = zip(self.first, self.stop, instants, strict=True)
        return instants, np.array([first + self.times[first:stop].searchsorted(own) for first, stop, own in spans])

    def passing(self, test: Predicate) -> Array:
        if test not in self._passing:
            cells = tuple(cell if cell is None or isinstance(cell, str) else one_line(cell) for cell in test.cells)
            spelled = Condition.model_validate({test.sign: cells[0]}) if test.sign else cells
            is_excused = self.keyed.source.table.col(test.column).is_null() & test.passes_nulls
            passed = nw.from_native(self.events).select(passes(self.keyed, test.column, spelled) | is_excused)
            self._passing[test] = passed.to_native().to_series().to_numpy()
        return self._passing[test]

    def numbers(self, name: str, kind: Kind) -> Array:
        """A column of the events, with NaN for null."""
        if (name, kind) not in self._numbers:
            data, table = self.keyed.data, self.keyed.source.table
            frame, number = as_number(data, data.adapter.lift(self.events), table, name, kind)
            self._numbers[name, kind] = data.collect(frame.select(number)).to_series().to_numpy()
        return self._numbers[name, kind]
