"""The columns in which rows are compared, without regard to case and spacing."""

from collections.abc import Sequence

import narwhals as nw
import numpy as np
import polars as pl

from datalint.checks.sample.numeric import finite, sampled
from datalint.checks.split.twins import comparable_features
from datalint.dataset.adapter import Adapter
from datalint.dataset.polars_adapter import PolarsAdapter
from datalint.dataset.row_ids import possible_row_ids
from datalint.dataset.rows import Dataset, shared
from datalint.dataset.sides import TRAIN
from datalint.dataset.table import Frame
from datalint.screens.arrays import Floats, spaced
from datalint.screens.likeness import Trait

MOST_COLUMNS = 100
PLANNING_ROWS = 4_000


def is_amount(data: Dataset, name: str) -> bool:
    dtype = data.table.dtype(name)
    return dtype.is_numeric() or dtype in (nw.Date, nw.Datetime)


@shared
def compared(data: Dataset) -> list[str]:
    """Features that vary and name no row. Numbers come first, since text is slow to fold; then the finest."""
    view, names = sampled(data), [n for n in comparable_features(data) if not data.table.dtype(n).is_nested()]
    levels = {n: len(view.numbers[n].levels) if n in view.numbers else view.column(n).n_unique() for n in names}
    ids = {
        name
        for name in possible_row_ids(data, [name for name in names if levels[name] == view.rows.height])
        if is_amount(data, name) or not view.column(name).str.contains(" ").any()
    }
    varied = [name for name in names if levels[name] > 1 and name not in ids]
    finest = sorted(varied, key=lambda name: -levels[name])[:MOST_COLUMNS]
    return sorted(finest, key=lambda name: not is_amount(data, name))


def fold(text: nw.Expr) -> nw.Expr:
    return text.str.to_lowercase().str.replace_all(r"\s+", "")


def folded(data: Dataset, adapter: Adapter, frame: Frame, names: Sequence[str]) -> Frame:
    """With times and numbers as floats, and text in lower case without spaces."""
    changes = {}
    for name, field in zip(names, data.fields(names), strict=True):
        dtype = data.table.dtype(name)
        if dtype == nw.String:
            changes[field] = fold(nw.col(field))
        elif dtype.is_numeric():
            changes[field] = finite(data, name)
        elif is_amount(data, name):
            frame = adapter.with_instant(frame, field, field, None, ())
            changes[field] = nw.col(field).cast(nw.Float64)
    return frame.with_columns(**changes) if changes else frame


def cells(data: Dataset, rows: pl.DataFrame, names: Sequence[str]) -> list[Floats]:
    """Each column as floats. What is no amount becomes a number that names it."""
    local = PolarsAdapter()
    plain = local.collect(folded(data, local, local.lift(rows.select(data.fields(names))), names))
    return [
        (column if is_amount(data, name) else column.hash() // 2**12).to_numpy().astype(np.float64)
        for name, column in zip(names, plain, strict=True)
    ]


@shared
def traits(data: Dataset) -> list[Trait]:
    """The compared columns and then the label, on some training rows."""
    assert data.label is not None
    names, rows = [*compared(data), data.label], sampled(data).rows.filter(TRAIN)
    columns = cells(data, rows[spaced(rows.height, PLANNING_ROWS)], names)
    return [Trait(column, is_amount(data, name)) for name, column in zip(names, columns, strict=True)]
