"""The columns in which rows are compared, without regard to case and spacing."""

import math
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import narwhals as nw
import numpy as np
import polars as pl

from datalint.analysis.arrays import Floats, spaced
from datalint.analysis.columns import distinct_count
from datalint.analysis.duplicates import comparable_features
from datalint.analysis.keys import (
    TWO_WORDS,
    is_evenly_spread,
    is_nearly_distinct,
    looks_like_id,
    nearly_distinct_in,
    row_ids,
)
from datalint.analysis.sampling import MOST_ROWS, at_hand, finite, finite_cells, sampled
from datalint.checks.near_duplicates.similarity import JITTERS, Column
from datalint.dataset.partitions import TRAIN
from datalint.dataset.rows import Dataset, shared
from datalint.io.adapter import Adapter
from datalint.io.polars_adapter import PolarsAdapter
from datalint.io.table import ROW, Frame

MOST_COLUMNS = 100
"""The finest so many tell any rows apart."""
PLANNING_ROWS = 4_000
"""Their pairs measure chances down to about one in a million."""
NEGLIGIBLE_INFORMATION = 0.5
"""In nats, less than a coin's. Columns that have no more between them say nothing of who a row is."""
CATEGORY_ROWS = 4
"""Where a sample has so many rows for each value, listing the table's values costs less than folding its rows."""


class Comparison(NamedTuple):
    names: list[str]
    columns: list[Column]
    """One for each name and a last for the label, on some training rows."""
    ids: list[str]
    nearly_constant: set[str]


def among_all(data: Dataset) -> float:
    """The information, in nats, at which one pair of the table's rows agrees by chance."""
    return math.log(data.rows**2 / 2)


@shared
def first_comparison(data: Dataset) -> Comparison:
    """From the shared sample, which in a large table depends on the order of the rows."""
    view = sampled(data)
    return _comparison(data, view.rows, view.rows.height if view.is_whole else PLANNING_ROWS)


@shared
def comparison(data: Dataset) -> Comparison:
    """From rows that are drawn by their values, so that it is the same in whatever order they come."""
    if sampled(data).is_whole:
        return first_comparison(data)
    frame = data.adapter.with_draw(data.frame, "values", sorted(data.fields(first_comparison(data).names)))
    # Equal rows are numbered, or a common pattern would be drawn whole or not at all.
    numbered = frame.select(ROW, TRAIN, "values").with_columns(
        nth=nw.col(ROW).cum_count().over("values", TRAIN, order_by=ROW)
    )
    drawn = data.adapter.with_draw(numbered, "draw", ["values", TRAIN, "nth"])
    wanted = data.collect(drawn.filter(nw.col("draw") * data.rows < MOST_ROWS).select(ROW))
    rows = data.collect(data.frame.join(data.adapter.lift(wanted), on=ROW, how="semi"))
    return _comparison(data, rows if rows[TRAIN].sum() >= PLANNING_ROWS / 10 else sampled(data).rows, MOST_ROWS)


def _comparison(data: Dataset, sample: pl.DataFrame, most_rows: int) -> Comparison:
    """Features that vary and name no row. Numbers come first, since text is slow to fold; then the finest."""
    assert data.label is not None
    names = [name for name in comparable_features(data) if not data.table.dtype(name).is_nested()]
    trained = np.flatnonzero(sample[TRAIN].to_numpy() | (not sample[TRAIN].any()))
    train = pl.Series(trained[spaced(len(trained), most_rows)], dtype=pl.UInt32)
    levels = {name: distinct_count(sample[data.table.fields[name]].gather(train)) for name in names}
    varied = sorted((name for name in names if levels[name] > 1), key=lambda name: -levels[name])[:MOST_COLUMNS]
    read = [*varied, data.label]
    values = zip(read, cells(data, sample[data.fields(read)][train], read), strict=True)
    columns = {name: Column(column, is_amount(data, name)) for name, column in values}
    information = {name: -math.log(columns[name].chance(0)) for name in varied}
    weakest = sorted(varied, key=information.__getitem__)[:-1]
    totals = np.cumsum([information[name] for name in weakest])
    nearly_constant = {*compress(weakest, totals <= NEGLIGIBLE_INFORMATION), *(n for n in names if levels[n] <= 1)}
    ids, draws = _ids(data, sample, {name: columns[name] for name in varied})
    left_out = {*nearly_constant, *ids, *draws}
    kept = sorted((name for name in varied if name not in left_out), key=lambda name: not is_amount(data, name))
    ordered = [columns[name] for name in (*kept, data.label)]
    # Grids are planned on the first rows, so these go in the order of their values' hashes.
    order = np.argsort(pl.DataFrame([pl.Series(str(i), c.values) for i, c in enumerate(ordered)]).hash_rows())
    return Comparison(
        kept, [Column(column.values[order], column.is_amount) for column in ordered], ids, nearly_constant
    )


def _ids(data: Dataset, sample: pl.DataFrame, columns: dict[str, Column]) -> tuple[list[str], list[str]]:
    """The columns that look like ids, and the few that look like random draws, which serve as ids too.

    Unless the others tell the rows apart, a draw or an id that repeats may be what copies share, and stays.
    """

    def is_id(values: pl.Series) -> bool:
        has_words = values.dtype == pl.String and 2 * values.str.contains(TWO_WORDS).sum() > values.count()
        return not has_words and looks_like_id(values)

    def can_spare(names: Sequence[str]) -> bool:
        others = (column for name, column in columns.items() if name not in names)
        return -sum(math.log(column.chance(JITTERS[2])) for column in others) >= among_all(data)

    distinct = nearly_distinct_in(data, sample, list(columns))
    ids = [name for name in distinct if is_id(sample[data.table.fields[name]])]
    amounts = {name: columns[name].values for name in distinct if name not in ids and columns[name].is_amount}
    draws = [name for name, values in amounts.items() if is_evenly_spread(values[~np.isnan(values)])]
    if draws and 2 * len(draws) < len(columns) and can_spare([*ids, *draws]):
        return ids, draws
    if not ids or can_spare(ids):
        return ids, []
    whole = at_hand(data)
    return [name for name in ids if is_nearly_distinct(whole, name, strictly=True) or row_ids(whole, [name])], []


def is_amount(data: Dataset, name: str) -> bool:
    dtype = data.table.dtype(name)
    return dtype.is_numeric() or dtype in (nw.Date, nw.Datetime)


def fold(text: nw.Expr) -> nw.Expr:
    """Taking plain spaces out first halves the time."""
    return text.str.to_lowercase().str.replace_all(" ", "", literal=True).str.replace_all(r"\s+", "")


def spelled_one_way(data: Dataset, names: Sequence[str]) -> set[str]:
    """The categories of a large table in which folding joins no two values, so that their rows need none."""
    view = sampled(data)
    texts = [name for name in names if not view.is_whole and data.table.dtype(name) == nw.String]
    if not (categories := [name for name in texts if view.column(name).counts.mean() >= CATEGORY_ROWS]):
        return set()
    value = nw.col("value")
    counts = (
        data.frame.select(value=data.col(name))
        .unique()
        .select(joins=fold(value).n_unique() < value.n_unique())
        .with_columns(index=nw.lit(index))
        for index, name in enumerate(categories)
    )
    return {categories[index] for joins, index in data.collect(nw.concat(list(counts))).rows() if not joins}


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
    """Each column as floats. What is no amount becomes a hash that a float holds exactly."""
    if others := [name for name in names if not data.table.dtype(name).is_numeric()]:
        local = PolarsAdapter()
        rows = local.collect(folded(data, local, local.lift(rows), others))
    columns = zip(names, map(rows.get_column, data.fields(names)), strict=True)
    return [finite_cells(column if is_amount(data, name) else column.hash() // 2**12) for name, column in columns]
