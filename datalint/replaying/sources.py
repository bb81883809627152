"""The spec's sources: each as datalint reads it, and the edited copies, in the user's own types, that builds get."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from datalint import prose
from datalint.analysis.arrays import Flags, Floats
from datalint.dataset.origins import source_origin, source_wanted
from datalint.findings import CannotCheck, Problem
from datalint.io import collect, files_of
from datalint.io.frames import is_a
from datalint.io.polars_adapter import PolarsAdapter
from datalint.io.table import Origin, Table
from datalint.spec.request import Request
from datalint.spec.resolved import Spec

Rows = NDArray[np.int64]
Instants = NDArray[np.int64]
SAMPLE_ROWS = 5_000
"""Enough to tell a column's spread, its grid and its kind."""
ROWS_PER_CATEGORY = 3
"""Values that repeat less often than this, on average, are amounts or ids."""


class Replacement(NamedTuple):
    """Each of `rows` takes the cell of its donor row, or its entry of `numbers` where that is not NaN."""

    rows: Rows
    donors: Rows
    numbers: Floats | None = None

    def only(self, chosen: Flags) -> "Replacement":
        numbers = None if self.numbers is None else self.numbers[chosen]
        return Replacement(self.rows[chosen], self.donors[chosen], numbers)


class Edit(NamedTuple):
    """Rows are counted as in the unchanged source. `kept` lists those that stay, in their new order; None is all."""

    kept: Rows | None = None
    cells: Mapping[str, Replacement] = {}

    @property
    def is_empty(self) -> bool:
        return self.kept is None and not self.cells


class Source(NamedTuple):
    """`frame` is what the pipeline gets copies of. Its rows are the `rows` of `table`, which are all by default."""

    name: str
    origin: Origin
    table: Table
    columns: dict[str, pl.Series]
    frame: Any = None
    rows: Rows | None = None

    @property
    def height(self) -> int:
        return len(next(iter(self.columns.values())))

    @property
    def typed(self) -> pl.DataFrame:
        return pl.DataFrame(self.columns)

    @property
    def parquet_file(self) -> str | None:
        """The one local Parquet file that holds all of it, if there is one."""
        files = files_of(self.origin)
        is_plain = len(files) == 1 and files[0].format == "parquet" and not (files[0].is_remote or files[0].partitions)
        return files[0].address if is_plain else None

    def as_stored(self) -> pl.DataFrame:
        """In the file's own types where it has any, and otherwise in those that datalint reads."""
        file = self.parquet_file
        return pl.read_parquet(file, glob=False, hive_partitioning=False) if file else self.typed

    def only(self, rows: Rows) -> "Source":
        columns = {name: column.gather(rows) for name, column in self.columns.items()}
        return self._replace(columns=columns, frame=edited(self.frame, Edit(rows)), rows=rows)


def read_sources(spec: Spec, request: Request) -> list[Source]:
    if not spec.sources:
        raise CannotCheck(f"{spec.file} has no `sources`; list the pipeline's inputs there, each with its `time`")
    if unknown := [name for name in request.sources if name not in spec.sources]:
        raise CannotCheck(f"the spec's `sources` has no `{unknown[0]}`{prose.suggestion(unknown[0], spec.sources)}")
    return [_read(spec, request, name) for name in spec.sources]


def _read(spec: Spec, request: Request, name: str) -> Source:
    declared, origin = spec.sources[name], source_origin(spec, name, request)
    if origin is None:
        raise CannotCheck(Problem(f"the source `{name}` has no `data` to replay the pipeline on", declared.locate()))
    wanted = source_wanted(spec, name)
    keys = {*spec.model.key, *spec.entity_keys}
    point = spec.model.prediction_point
    keys -= wanted.times | wanted.numbers | {point and point.column}
    table = PolarsAdapter().read([origin], wanted._replace(keys=wanted.keys | keys))
    for key, column in declared.source.time_columns.items():
        if column not in table:
            message = f"the source `{name}` has no `{column}`{prose.suggestion(column, table.fields)}"
            raise CannotCheck(Problem(message, declared.locate(key)))
    source = Source(name, origin, table, columns_of(table))
    if not source.height:
        raise CannotCheck(Problem(f"the source `{name}` has no rows", declared.locate()))
    return source


def columns_of(table: Table) -> dict[str, pl.Series]:
    """By the user's names."""
    rows = collect(table.frame.to_native())
    return {name: rows[field].alias(name) for name, field in table.fields.items()}


def like(column: pl.Series, other: pl.Series) -> pl.Series:
    """`column` in the type of `other`, since a join or a missing value can change a key's type between tables."""
    if column.dtype == other.dtype:
        return column
    if column.dtype.is_float() and other.dtype == pl.String:
        return column.cast(pl.String).str.strip_suffix(".0")
    try:
        if column.dtype == pl.String and other.dtype.is_temporal():
            column = column.str.to_datetime(strict=False)
        return column.cast(other.dtype, strict=False)
    except pl.exceptions.PolarsError:
        return pl.Series(column.name, [None] * len(column), other.dtype)


def positions(keys: Sequence[pl.Series], among: Sequence[pl.Series]) -> Rows:
    """For each row of `keys`, the only row of `among` that equals it; or else -1."""
    names = [f"key{index}" for index in range(len(keys))]
    mine = pl.DataFrame([like(key, other).alias(name) for name, key, other in zip(names, keys, among, strict=True)])
    theirs = pl.DataFrame([key.alias(name) for name, key in zip(names, among, strict=True)])
    single = theirs.with_row_index("at").unique(names, keep="none")
    found = mine.join(single, on=names, how="left", nulls_equal=True, maintain_order="left")["at"]
    return found.cast(pl.Int64).fill_null(-1).to_numpy().astype(np.int64)


def edited(frame: Any, edit: Edit, decimal: str = ".") -> Any:
    """A copy of a pandas, Polars or Arrow table. `decimal` is for numbers that the table holds as text."""
    if is_a(frame, "pandas"):
        return _pandas(frame, edit)
    if isinstance(frame, pl.DataFrame):
        return _polars(frame, edit, decimal)
    return _arrow(frame, edit)


def _plan(height: int, edit: Edit, change: Replacement) -> tuple[Rows, Rows, Floats]:
    """The row that each cell of the result is taken from; and where numbers are then written, and which."""
    taken = np.arange(height)
    taken[change.rows] = change.donors
    taken = taken if edit.kept is None else taken[edit.kept]
    if change.numbers is None:
        return taken, np.empty(0, np.int64), np.empty(0)
    numbers = np.full(height, np.nan)
    numbers[change.rows] = change.numbers
    numbers = numbers if edit.kept is None else numbers[edit.kept]
    written = np.flatnonzero(~np.isnan(numbers))
    return taken, written, numbers[written]


def _pandas(frame: Any, edit: Edit) -> Any:
    copy = frame.copy(deep=True) if edit.kept is None else frame.take(edit.kept).copy(deep=False)
    if (
        edit.kept is not None
        and frame.index.name is None
        and frame.index.equals(type(frame)(index=range(len(frame))).index)
    ):
        copy.index = range(len(copy))  # as a shorter file would be numbered
    for index, name in enumerate(frame.columns):
        if change := edit.cells.get(str(name)):
            column = frame.iloc[:, index]
            values = _pandas_cells(column, edit, change)
            copy.isetitem(index, type(column)(values, index=copy.index, dtype=column.dtype, copy=False))
    names, pandas = frame.index.names, sys.modules["pandas"]
    if changes := {at: edit.cells[name] for at, name in enumerate(names) if name in edit.cells and name not in frame}:
        levels = [copy.index.get_level_values(at) for at in range(len(names))]
        for at, change in changes.items():
            values = _pandas_cells(frame.index.get_level_values(at), edit, change)
            levels[at] = pandas.Index(values, dtype=levels[at].dtype, name=names[at])
        copy.index = pandas.MultiIndex.from_arrays(levels) if len(levels) > 1 else levels[0]
    return copy


def _pandas_cells(column: Any, edit: Edit, change: Replacement) -> Any:
    taken, written, numbers = _plan(len(column), edit, change)
    values = column.array.take(taken)
    if len(written) and column.dtype.kind in "iuf":
        values[written] = numbers.astype(getattr(column.dtype, "numpy_dtype", column.dtype))
    return values


def _polars(frame: pl.DataFrame, edit: Edit, decimal: str) -> pl.DataFrame:
    def changed(column: pl.Series) -> pl.Series:
        if not (change := edit.cells.get(column.name)):
            return column.clone() if edit.kept is None else column.gather(edit.kept)
        taken, written, numbers = _plan(len(column), edit, change)
        values, fresh = column.gather(taken), pl.Series(numbers)
        if len(written) and column.dtype == pl.String:
            text = fresh.cast(pl.String).str.strip_suffix(".0").str.replace(".", decimal, literal=True)
            return values.scatter(written, text)
        if len(written) and (column.dtype.is_integer() or column.dtype.is_float()):
            return values.scatter(written, fresh.cast(column.dtype, strict=False))
        return values

    return pl.DataFrame([changed(column) for column in frame])


def _arrow(table: Any, edit: Edit) -> Any:
    import pyarrow as pa

    copy = table if edit.kept is None else table.take(edit.kept)
    for index, field in enumerate(table.schema):
        if change := edit.cells.get(field.name):
            if pa.types.is_integer(field.type) or pa.types.is_floating(field.type):
                alone = pl.DataFrame([pl.Series(field.name, table.column(index))])
                values = _polars(alone, edit, ".").to_series().to_arrow().cast(field.type)
            else:
                values = table.column(index).take(_plan(len(table), edit, change)[0])
            copy = copy.set_column(index, field, values)
    return copy
