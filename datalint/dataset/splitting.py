"""The sets of each fold, from a split as a spec declares it, from named frames or from a `cv` argument."""

import sys
import warnings
from collections.abc import Iterable, Sequence
from datetime import date
from functools import cached_property
from itertools import islice
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl
from numpy.typing import NDArray

from datalint import prose
from datalint.dataset.disclosure import Disclosure
from datalint.dataset.partitions import Draft, either
from datalint.dataset.rows import is_at_hand, native_rows
from datalint.dataset.times import T0, Clock
from datalint.findings import CannotCheck, Problem
from datalint.io.adapter import Adapter
from datalint.io.table import ORIGIN, ROW, Frame, Table
from datalint.spec.request import Request
from datalint.spec.resolved import Spec
from datalint.spec.splits import USUAL_NAMES, DeclaredSet, Split, in_order, usual_name
from datalint.spec.values import TRUTHS

Folds = list[list[Draft]]
MOST_FOLDS = 500
"""Each fold adds columns to every pass, and a split column with more values is more likely a key."""
_SETS = ("train", "test")
_FORMS = "`cv` must be a number of folds, a splitter such as KFold(5), or pairs of training and held-out rows"


def spells(cell: str | None, value: object) -> bool:
    """Whether a value typed in a spec is this value of a split column."""
    if cell is None or value is None:
        return cell is value
    typed, text = cell.strip().casefold(), str(value).strip().casefold()
    if {typed, text} & {"true", "false"}:
        return TRUTHS.get(typed, typed) == TRUTHS.get(text, text)
    if isinstance(value, str | date):
        return typed == text
    try:
        return float(typed) == float(text)
    except ValueError:
        return False


class _Levels:
    """The distinct values of a split column."""

    def __init__(self, spec: Spec, split: Split, table: Table, adapter: Adapter, frame: Frame, key: str) -> None:
        self.name: str = getattr(split, key)
        self.span, self.column = spec.locate("split", key), table.col(self.name)
        if table.dtype(self.name).is_nested():
            raise self.refusal(f"`{self.name}` holds nested values, which cannot name a set")
        self.privacy = Disclosure(adapter, table, spec.entity_keys)
        timed = key == "fold_column" and T0 in frame.collect_schema()
        start = nw.col(T0).min() if timed else nw.len()
        levels = frame.group_by(table.fields[self.name]).agg(nw.len().alias("rows"), start.alias("start"))
        found = adapter.collect(levels.head(MOST_FOLDS + 1))
        if found.height > MOST_FOLDS:
            raise self.refusal(f"`{self.name}` has more than {MOST_FOLDS} values, the limit for a split column")
        # Folds that are named rather than numbered have no order but that of their times.
        by_time = timed and table.dtype(self.name) == nw.String
        found = found.sort(*(["start"] if by_time else []), table.fields[self.name], nulls_last=True)
        self.rows: dict[Any, int] = {
            value: rows for value, rows, _ in found.rows() if not any(spells(cell, value) for cell in split.unused)
        }

    def may_show(self, value: object) -> bool:
        """A small number counts folds or sets, and is nobody's cell."""
        is_small = isinstance(value, int) and abs(value) <= len(self.rows)
        return (is_small and self.name not in self.privacy.keys) or value in self._shown

    @cached_property
    def _shown(self) -> set[Any]:
        return self.privacy.shown_levels({self.name: [value for value in self.rows if value is not None]})[self.name]

    def among(self, values: Iterable[object]) -> nw.Expr:
        return either([nw.lit(False), *(self.column.is_null() if v is None else self.column == v for v in values)])

    def spelled(self, cells: Iterable[str | None]) -> list[object]:
        return [value for value in self.rows if any(spells(cell, value) for cell in cells)]

    def refuse_others(self, claimed: Sequence[object], advice: str) -> None:
        if others := {value: rows for value, rows in self.rows.items() if value not in claimed}:
            shown = ["null" if v is None else f"`{v}`" for v in others if v is None or self.may_show(v)]
            if hidden := len(others) - len(shown):
                shown.append(prose.counted(hidden, "other value"))
            raise self.refusal(
                f"`{self.name}` puts {prose.counted(sum(others.values()), 'row')} in no set ({prose.listed(shown)}); "
                f"{advice}list values that mark unused rows under `unused`"
            )

    def refusal(self, message: str) -> CannotCheck:
        return CannotCheck(Problem(message, self.span))


def declared_folds(spec: Spec, table: Table, adapter: Adapter, frame: Frame, clock: Clock | None) -> Folds:
    """Empty where the split is not made, or rests on a column that the table lacks."""
    split = spec.model.split
    if split is None or not split.is_made:
        return []
    declared = split.declared_sets()
    key = "column" if split.fold_column is None else "fold_column"
    column = getattr(split, key)
    by_time = any(one.selection.is_period for sets in declared for one in sets)
    if (column is not None and column not in table) or (by_time and T0 not in frame.collect_schema()):
        return []
    levels = None if column is None else _Levels(spec, split, table, adapter, frame, key)
    if levels and not declared:
        return [_usual_sets(levels)] if key == "column" else _each_fold_in_turn(levels, split)
    if levels and all(one.selection.values for sets in declared for one in sets):
        cells = [cell for sets in declared for one in sets for cell in one.selection.values or ()]
        levels.refuse_others(levels.spelled(cells), "add them to a set's `values`, or ")
    return [
        [
            Draft(one.name, _member(spec, one, levels, clock), one.key, (one.fold and str(one.fold)) or None)
            for one in sets
        ]
        for sets in declared
    ]


def _member(spec: Spec, one: DeclaredSet, levels: _Levels | None, clock: Clock | None) -> nw.Expr:
    selection, tests = one.selection, []
    if len(tables := [data for data, _ in spec.tables]) > 1:
        tests.append(
            nw.col(ORIGIN) == (tables.index(selection.data.with_defaults(spec.model.data)) if selection.data else 0)
        )
    if levels and selection.values:
        tests.append(levels.among(levels.spelled(selection.values)))
    if clock and selection.start is not None:
        tests.append(nw.col(T0) >= clock.instant(selection.start, spec.locate(*one.key, "from")))
    if clock and selection.until is not None:
        tests.append(nw.col(T0) < clock.instant(selection.until, spec.locate(*one.key, "until")))
    return nw.all_horizontal(nw.col(ROW) >= 0, *tests, ignore_nulls=False)


def _usual_sets(levels: _Levels) -> list[Draft]:
    values = {name: [value for value in levels.rows if usual_name(str(value)) == name] for name in USUAL_NAMES}
    levels.refuse_others(
        [value for claimed in values.values() for value in claimed],
        "name the sets, as in `sets: {train: {values: [0]}, test: {values: [1]}}`, or ",
    )
    names = ["train", *([name for name in ("validation", "test") if values[name]] or ["test"])]
    return [Draft(name, levels.among(values[name]), ("split", "column")) for name in names]


def _each_fold_in_turn(levels: _Levels, split: Split) -> Folds:
    values = [value for value in levels.rows if value is not None]
    levels.refuse_others(values, "give each a fold, or ")
    if len(values) < 2:
        raise levels.refusal(f"cross-validation needs two folds or more, and `{levels.name}` has {len(values)}")
    key, folds = ("split", "fold_column"), []
    for index, value in enumerate(values):
        if others := values[:index] + ([] if split.strategy == "temporal" else values[index + 1 :]):
            name = str(value) if levels.may_show(value) else f"no. {index + 1}"
            train = Draft("train", levels.column.is_in(others), key, name)
            folds.append([train, Draft("test", levels.among([value]), key, name)])
    return folds


def named_sets(names: Sequence[str]) -> list[Draft]:
    """One set for each origin."""
    return [Draft(name, nw.col(ORIGIN) == names.index(name), ("split",)) for name in in_order(names)]


def splitter_folds(
    spec: Spec, request: Request, table: Table, adapter: Adapter, frame: Frame, within: Frame
) -> tuple[Frame, Folds]:
    """The folds that `request.cv` draws from the rows `within`, in their order."""
    if isinstance(request.cv, str | type) or not (hasattr(request.cv, "split") or isinstance(request.cv, Iterable)):
        raise CannotCheck(_FORMS)
    rows = adapter.collect(within.select(ROW)).sort(ROW)[ROW]
    flags: dict[str, Any] = {ROW: rows}
    folds: Folds = []
    for number, pair in enumerate(_pairs(spec, request, table, adapter, within), 1):
        if number > MOST_FOLDS:
            raise CannotCheck(f"`cv` draws more than the limit of {MOST_FOLDS} folds")
        if not hasattr(pair, "__len__") or len(pair) != len(_SETS):
            raise CannotCheck(_FORMS)
        train, test = (_mask(half, len(rows), number) for half in pair)
        if both := int((train & test).sum()):
            raise CannotCheck(f"fold {number} of `cv` trains on {prose.counted(both, 'row')} that it also holds out")
        flags |= {f"train{number}": train, f"test{number}": test}
        folds.append([Draft(name, nw.col(f"{name}{number}"), ("split",), str(number)) for name in _SETS])
    if not folds:
        raise CannotCheck("`cv` gives no fold; a generator can be read only once, so pass a list")
    return frame.join(adapter.lift(pl.DataFrame(flags)), on=ROW, how="left"), folds


def _pairs(spec: Spec, request: Request, table: Table, adapter: Adapter, within: Frame) -> list[Any]:
    """A splitter gets the model's columns as `X`, the label as `y` and the first entity as `groups`."""
    if not hasattr(request.cv, "split"):
        return list(islice(request.cv, MOST_FOLDS + 1))
    keys = spec.model.entities[0].keys if spec.model.entities else ()
    inputs = list(request.features or (name for name in table.fields if name != spec.label))
    if absent := [name for name in (spec.label, *keys, *inputs) if name not in table]:
        raise CannotCheck(f"`cv` needs {prose.named(absent)}, which the data lacks")
    # scikit-learn's splitters, and ours, only count the rows of `X`, which saves collecting a large table for them.
    is_counted = type(request.cv).__module__.startswith(("sklearn.", "datalint."))
    read = [spec.label, *keys, *([] if is_counted or is_at_hand(request.data) else inputs)]
    rows = adapter.collect(within.select(ROW, ORIGIN, *dict.fromkeys(table.fields[name] for name in read))).sort(ROW)
    groups = rows.select(pl.struct(table.fields[key] for key in keys).rank("dense"))[:, 0].to_numpy() if keys else None
    x: Any = np.zeros((rows.height, 1)) if is_counted else native_rows(request.data, table, rows, inputs)
    y: Any = rows[table.fields[spec.label]].to_numpy()
    if hasattr(x, "iloc"):
        y = sys.modules["pandas"].Series(y, index=x.index, name=spec.label)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The groups parameter is ignored")
            return list(islice(request.cv.split(x, y, groups), MOST_FOLDS + 1))
    except Exception as error:  # a user's splitter may quote cells, so its message comes only as the cause
        said = f": {error}" if is_counted else ""
        raise CannotCheck(f"`cv` could not split the rows ({type(error).__name__}){said}") from error


def _mask(half: Any, rows: int, fold: int) -> NDArray[np.bool_]:
    """From positions or from a mask, as NumPy indexes."""
    mask, chosen = np.zeros(rows, dtype=bool), np.asarray(half)
    try:
        mask[chosen if chosen.size else []] = True
    except IndexError:
        message = f"fold {fold} of `cv` is neither a mask of the {rows:,} rows nor positions among them"
        raise CannotCheck(message) from None
    return mask
