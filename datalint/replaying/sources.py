"""The spec's sources, each as datalint reads it and as the pipeline gets it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from datalint import prose
from datalint.dataset.origins import source_origin, source_wanted
from datalint.findings import CannotCheck, Problem
from datalint.io import collect
from datalint.io.polars_adapter import PolarsAdapter
from datalint.io.table import Origin, Table
from datalint.replaying.edits import Edit, Rows, edited
from datalint.spec.request import Request
from datalint.spec.resolved import Spec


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
