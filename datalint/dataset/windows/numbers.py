"""Columns as the floats that windows are computed on."""

from typing import Literal

import narwhals as nw

from datalint.dataset.rows import Dataset
from datalint.dataset.table import Frame, Table

Kind = Literal["number", "time", "text"]


def kind_of(dtype: nw.dtypes.DType | None) -> Kind | None:
    if dtype in (nw.Date, nw.Datetime):
        return "time"
    if dtype == nw.String:
        return "text"
    return "number" if dtype and (dtype.is_numeric() or dtype == nw.Boolean) else None


def as_number(data: Dataset, frame: Frame, table: Table, column: str, kind: Kind) -> tuple[Frame, nw.Expr]:
    """Times become instants, and what is only compared for equality becomes a draw. Null stays null."""
    field = table.fields[column]
    if kind == "number":
        return frame, nw.col(field).cast(nw.Float64)
    name = f"{field}_{kind}"
    if kind == "time":
        zone = data.clock.zone if getattr(table.dtype(column), "time_zone", None) else table.timezone
        return data.adapter.with_instant(frame, name, field, zone, ()), nw.col(name).cast(nw.Float64)
    return data.adapter.with_draw(frame, name, [field]), nw.when(~nw.col(field).is_null()).then(nw.col(name))
