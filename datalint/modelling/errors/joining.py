"""Predictions that are kept apart from the table, joined to its rows by key."""

import os
from collections.abc import Sequence
from typing import Any

import narwhals as nw
import polars as pl

from datalint import prose
from datalint.dataset.reading.matching import converted, shared_type
from datalint.dataset.rows import Dataset
from datalint.dataset.table import ROW, Origin, Table, Wanted
from datalint.findings import CannotCheck
from datalint.spec.data import Data
from datalint.spec.resolved import Spec


def columns_named(typed: Sequence[str], table: Table, where: str) -> list[str]:
    """Each entry is a column, or several with commas between them."""
    names = [name for entry in typed for name in ([entry] if entry in table else map(str.strip, entry.split(",")))]
    for name in names:
        if name not in table:
            is_file = os.path.isfile(name)  # noqa: PTH113  (Path raises on a name too long for a file)
            hint = "; name a file with `--predictions-file`" if is_file else prose.suggestion(name, table.fields)
            raise CannotCheck(f"{where} has no column `{name}`{hint}")
    return list(dict.fromkeys(names))


def joined(
    spec: Spec, data: Dataset, rows: pl.DataFrame, source: Any, columns: Sequence[str], key: Sequence[str]
) -> list[pl.Series]:
    """The file's `columns` on each of `rows`; by default, all those that the table lacks."""
    point = spec.model.prediction_point
    usual = [*(name for keys in data.keys for name in keys), *([point.column] if point else [])]
    keys = columns_named(key, data.table, "the data") or [name for name in dict.fromkeys(usual) if name in data.table]
    if not keys:
        raise CannotCheck("the spec has no entity or prediction point to join the predictions by; pass `--key COLUMN`")
    table = _read(data, source, keys)
    file = prose.listed(table.files)
    if not key:
        keys = [name for name in keys if name in table] or keys
    if absent := [name for name in keys if name not in table]:
        raise CannotCheck(f"{file} lacks the key {prose.named(absent)}; `--key` names the columns to join by")
    names = columns_named(columns, table, file) or [name for name in table.fields if name not in data.table]
    if not names:
        raise CannotCheck(f"{file} has no column that the data lacks; name its predictions with `--predictions`")

    theirs = data.collect(table.frame).sort(ROW)
    left, right = rows.select(ROW), theirs.select(ROW)
    on = [f"key{place}" for place in range(len(keys))]
    for name, field in zip(keys, on, strict=True):
        own, other = _alike(name, file, rows[data.table.fields[name]], theirs[table.fields[name]], data.table.timezone)
        left, right = left.with_columns(own.alias(field)), right.with_columns(other.alias(field))
    right = right.with_row_index("place")
    found = left.join(right.drop(ROW).unique(on), on=on, how="left", maintain_order="left")
    null, repeated = pl.any_horizontal(pl.col(on).is_null()), ~pl.struct(on).is_first_distinct()
    title = prose.named(keys)
    for frame, source_table, test, fault in (
        (right, table, null, f"the key {title} is null on {{}} of the predictions"),
        (right, table, repeated, f"the key {title} is a duplicate on {{}} of the predictions"),
        (left, data.table, null, f"the key {title} is null on {{}} of the set"),
        (left, data.table, repeated, f"the key {title} is a duplicate on {{}} of the set; add a column to `--key`"),
        (found, data.table, pl.col("place").is_null(), f"the key {title} is missing from {file} for {{}} of the set"),
    ):
        if len(faulty := frame.filter(test)[ROW]):
            first = source_table.example(faulty[0])
            before, _, after = fault.rpartition("{}")
            raise CannotCheck(f"{first.file}, row {first.row}: {before}{prose.counted(len(faulty), 'row')}{after}")
    return [theirs[table.fields[name]].gather(found["place"]).alias(name) for name in names]


def _read(data: Dataset, source: Any, keys: Sequence[str]) -> Table:
    """Keys are read as the table has them, so that `007` stays text where it is text there."""
    options = Data(timezone=data.table.timezone)
    if isinstance(source, str | os.PathLike):
        origin = Origin(options.model_copy(update={"path": os.fspath(source)}))
    else:
        origin = Origin(options, frame=source, name="<predictions>")
    texts = frozenset(name for name in keys if data.table.dtype(name) == nw.String)
    times = frozenset(name for name in keys if data.table.dtype(name) in (nw.Date, nw.Datetime))
    return data.adapter.read([origin], Wanted(keys=texts, times=times))


def _alike(name: str, file: str, own: pl.Series, other: pl.Series, zone: str | None) -> list[pl.Series]:
    shared = shared_type([own.dtype, other.dtype], zone, exact=True)
    if shared is None:
        raise CannotCheck(f"the key `{name}` is {own.dtype} in the data and {other.dtype} in {file}")
    return [pl.select(converted(pl.lit(column), column.dtype, shared, zone)).to_series() for column in (own, other)]
