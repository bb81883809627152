"""Reading the set, and finding its predictions: in a column, in a file that is joined by key, or by fitting a model."""

import os
from collections.abc import Callable, Sequence
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from datalint import prose
from datalint.analysis.labelled import labelled_rows
from datalint.dataset.labels import label_kind
from datalint.dataset.rows import Dataset, count
from datalint.error_analysis.cases import Asked, Cases, Chosen
from datalint.error_analysis.outcomes import from_estimates, read_outcomes
from datalint.findings import CannotCheck
from datalint.io.matching import converted, shared_type
from datalint.io.normalisation import plain_keys
from datalint.io.spellings import NULL_WORDS, USUAL_NULLS
from datalint.io.table import ROW, Origin, Table, Wanted
from datalint.spec.data import Data
from datalint.spec.resolved import Spec


def gather(
    spec: Spec,
    data: Dataset,
    chosen: Chosen,
    asked: Asked,
    *,
    leaky: Sequence[str],
    given: Any,
    progress: Callable[[str], None],
) -> Cases:
    """Read the set, and its predictions. Without any, a model is fitted on the features that are not `leaky`."""
    frame, label = labelled_rows(data), data.table.fields[spec.label]
    rows = data.collect(frame.filter(chosen.member))
    rows = rows if rows[ROW].is_sorted() else rows.sort(ROW)
    if not rows.height:
        raise CannotCheck(f"{chosen.words} has no finite label")
    seen = data.collect(frame.filter(chosen.with_training).select(label))[label] if chosen.folds else rows[label]
    if asked.has_predictions:
        columns, source = _given(spec, data, chosen, asked, rows)
        columns = [_with_safe_name(column, column.name) for column in columns]
        scored = np.logical_and.reduce([column.is_not_null().to_numpy() for column in columns])
        _refuse_unusable(data, chosen, asked, source, any_scored=bool(scored.any()))
        labels, columns = (
            _with_safe_name(rows[label].filter(scored), spec.label),
            [column.filter(scored) for column in columns],
        )
        outcomes = read_outcomes(labels, seen, columns, asked.threshold, asked.positive)
        if not (asked.predictions or outcomes.loss.any()):
            raise CannotCheck(
                f"{source} equals the label on every row, so it may be the label under another name; "
                "name the predictions with `--predictions`"
            )
    else:
        from datalint.error_analysis.fitting import Learner, fitted

        learner = Learner(label_kind(seen), leaky, asked.estimator, given)
        target, estimates, scored, source = fitted(spec, data, chosen, rows, learner, progress)
        outcomes = from_estimates(target, estimates, asked.threshold, asked.positive)
    size = data.measure({0: count(chosen.member)})[0] if chosen.partitions else data.rows
    kept = rows if scored.all() else rows.filter(scored)
    return Cases(spec, data, chosen, kept, outcomes, source, size - rows.height, rows.height - kept.height)


def _given(spec: Spec, data: Dataset, chosen: Chosen, asked: Asked, rows: pl.DataFrame) -> tuple[list[pl.Series], str]:
    if asked.predictions_file is None:
        columns = [rows[data.table.fields[name]].alias(name) for name in asked.predictions]
        return columns, prose.named(asked.predictions)
    try:
        columns = _joined(spec, data, rows, asked.predictions_file, asked.predictions, asked.key)
    except CannotCheck as refusal:
        raise CannotCheck(*refusal.problems, *([_how_to_choose_a_set(chosen)] if chosen.closed else [])) from None
    return columns, f"{prose.named(column.name for column in columns)} of the predictions file"


def _refuse_unusable(data: Dataset, chosen: Chosen, asked: Asked, source: str, *, any_scored: bool) -> None:
    """A column that scores train and test alike comes from one model, which has seen the training rows."""
    if chosen.closed and any_scored and asked.predictions_file is None:
        beyond = count(~chosen.member & ~data.col(asked.predictions[0]).is_null())
        if data.measure({0: beyond})[0]:
            raise CannotCheck(_how_to_choose_a_set(chosen))
    if not any_scored:
        advice = _how_to_choose_a_set(chosen) if chosen.closed else "`--set` names another"
        raise CannotCheck(f"{source} is null on every labelled row of {chosen.words}; {advice}")


def _how_to_choose_a_set(chosen: Chosen) -> str:
    return (
        f"there is no validation set, and `{chosen.closed}` stays closed: pass `--set {chosen.name}` if the "
        f"predictions there are out of fold, leave them out to have a model fitted out of fold, "
        f"or pass `--set {chosen.closed}` to open it"
    )


def _with_safe_name(column: pl.Series, name: str) -> pl.Series:
    """Named for messages. Polars takes `*` and `^a$` for patterns, even in a Series, so those are put in quotes."""
    return column.alias(f'"{name}"' if name == "*" or (name.startswith("^") and name.endswith("$")) else name)


def columns_named(typed: Sequence[str], table: Table, where: str) -> list[str]:
    """Each entry is a column, or several with commas between them."""
    names = [name for entry in typed for name in ([entry] if entry in table else map(str.strip, entry.split(",")))]
    for name in names:
        if name not in table:
            is_file = os.path.isfile(name)  # noqa: PTH113  (Path raises on a name too long for a file)
            hint = "; name a file with `--predictions-file`" if is_file else prose.suggestion(name, table.fields)
            raise CannotCheck(f"{where} has no column `{name}`{hint}")
    return list(dict.fromkeys(names))


def _joined(
    spec: Spec, data: Dataset, rows: pl.DataFrame, source: Any, columns: Sequence[str], key: Sequence[str]
) -> list[pl.Series]:
    """The file's `columns` on each of `rows`; by default, all those that the table lacks."""
    point = spec.model.prediction_point
    usual = [*(name for keys in data.keys for name in keys), *([point.column] if point else [])]
    keys = columns_named(key, data.table, "the data") or [name for name in dict.fromkeys(usual) if name in data.table]
    if not keys:
        raise CannotCheck("the spec has no entity or prediction point to join the predictions by; pass `--key COLUMN`")
    table = _read(data, source, keys, rows.select(data.fields(dict.fromkeys([spec.label, *keys]))))
    file = prose.listed(table.files)
    if not key:
        keys = [name for name in keys if name in table] or keys
    if absent := [name for name in keys if name not in table]:
        raise CannotCheck(f"{file} lacks the key {prose.named(absent)}; `--key` names the columns to join by")
    unknown = [name for name in table.fields if name not in data.table and name not in table.index_columns]
    names = columns_named(columns, table, file) or unknown
    if not names:
        raise CannotCheck(f"{file} has no column that the data lacks; name its predictions with `--predictions`")

    theirs = data.collect(table.frame).sort(ROW)
    left, right = rows.select(ROW), theirs.select(ROW)
    on = [f"key{index}" for index in range(len(keys))]
    for name, field in zip(keys, on, strict=True):
        own, other = _in_one_type(
            name, file, rows[data.table.fields[name]], theirs[table.fields[name]], data.table.timezone
        )
        left, right = left.with_columns(own.alias(field)), right.with_columns(other.alias(field))
    right = right.with_row_index("index")
    found = left.join(right.drop(ROW).unique(on), on=on, how="left", maintain_order="left")
    null, repeated = pl.any_horizontal(pl.col(on).is_null()), ~pl.struct(on).is_first_distinct()
    title = prose.named(keys)
    for frame, source_table, test, fault in (
        (right, table, null, f"the key {title} is null on {{}} of the predictions"),
        (right, table, repeated, f"the key {title} is a duplicate on {{}} of the predictions"),
        (left, data.table, null, f"the key {title} is null on {{}} of the set"),
        (left, data.table, repeated, f"the key {title} is a duplicate on {{}} of the set; add a column to `--key`"),
        (found, data.table, pl.col("index").is_null(), f"the key {title} is missing from {file} for {{}} of the set"),
    ):
        if len(faulty := frame.filter(test)[ROW]):
            first = source_table.example(faulty[0])
            before, _, after = fault.rpartition("{}")
            raise CannotCheck(f"{first.file}, row {first.row}: {before}{prose.counted(len(faulty), 'row')}{after}")
    return [theirs[table.fields[name]].gather(found["index"]).alias(name) for name in names]


def _read(data: Dataset, source: Any, keys: Sequence[str], known: pl.DataFrame) -> Table:
    """As the table was read: `007` stays text where it is text there, and `None` where it is a `known` class or key."""
    options = Data(timezone=data.table.timezone)
    if held := {word for one in known if one.dtype == pl.String for word in one.filter(one.is_in(NULL_WORDS))}:
        options = options.model_copy(update={"null_values": tuple(word for word in USUAL_NULLS if word not in held)})
    if isinstance(source, str | os.PathLike):
        origin = Origin(options.model_copy(update={"path": os.fspath(source)}), show_values=data.show_values)
    else:
        origin = Origin(options, frame=source, name="<predictions>")
    texts = frozenset(name for name in keys if data.table.dtype(name) == nw.String)
    times = frozenset(name for name in keys if data.table.dtype(name) in (nw.Date, nw.Datetime))
    return data.adapter.read([origin], Wanted(keys=texts, times=times))


def _in_one_type(name: str, file: str, own: pl.Series, other: pl.Series, zone: str | None) -> list[pl.Series]:
    shared = shared_type([own.dtype, other.dtype], zone, exact=True)
    if shared is None:
        raise CannotCheck(f"the key `{name}` is {own.dtype} in the data and {other.dtype} in {file}")
    keys = [pl.select(key=converted(pl.lit(column), column.dtype, shared, zone)) for column in (own, other)]
    return [plain_keys(frame["key"]) if shared == pl.String else frame["key"] for frame in keys]
