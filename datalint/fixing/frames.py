"""`fix` from Python. Each set returns as it came: a pair, or a frame of its library with its types and index."""

import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from functools import reduce
from typing import Any
from warnings import warn

import numpy as np
import polars as pl

from datalint import prose
from datalint.analysis.arrays import Ints
from datalint.dataset.rows import Dataset, frames_of, is_at_hand, joined_in_pandas, native_rows, with_native_column
from datalint.engine.run import Run
from datalint.findings import CannotCheck
from datalint.fixing.result import Part, Repair, summary
from datalint.fixing.rounds import repair
from datalint.io.arrays import is_pair
from datalint.io.frames import is_spark
from datalint.io.table import ORIGIN, ROW, ROWS_PER_FILE
from datalint.reporters.notebook import CheckReport
from datalint.spec.request import Request
from datalint.spec.resolved import Spec


class Fixed(dict[str, Any]):
    """The frame of each set. `spec` describes them, `changes` say what was done, and `report` is that of `check`."""

    def __init__(self, frames: Mapping[str, Any], done: Repair) -> None:
        super().__init__(frames)
        self.spec, self.features, self.changes = done.spec, list(done.features), done.changes
        self.report = CheckReport.of(done.report)
        self._summary = "\n".join(summary(done))

    def __repr__(self) -> str:
        return self._summary


def fixed_frames(spec: Spec, request: Request, *, warnings: bool, progress: Callable[[str], None]) -> Fixed:
    """A caller cannot tell roles from a frame, so a dropped feature goes even where a check could still use it."""
    given = request.data
    if on_spark := list(filter(is_spark, frames_of(given))):
        from datalint.io.spark.transfer import fetched, returned

        if len(on_spark) < len(frames_of(given)):
            raise CannotCheck("fix returns the kind of frame that it gets, so pass every set as a Spark frame, or none")
        given = {name: fetched(one) for name, one in given.items()} if isinstance(given, Mapping) else fetched(given)
    # A query may give its rows in another order each time, and rows are known by their position.
    if is_lazy := all(isinstance(one, pl.LazyFrame) for one in frames_of(given)):
        given = {name: one.collect() for name, one in given.items()} if isinstance(given, Mapping) else given.collect()
    run = Run(spec, request._replace(data=given)).run()
    done, data = repair(run, warnings=warnings, progress=progress), run.dataset
    assert data
    if errors := done.report.errors:
        left = "; ".join(f"[{error.rule}] {error.message}" for error in errors)
        warn(prose.printable(f"fix left {prose.counted(len(errors), 'error')}: {left}"), stacklevel=4)
    gone = {name for name in data.features if name not in done.features and not spec.describes_problem(name)}
    if len(done.parts) > 1:
        gone |= done.rewritten - data.table.fields.keys() - set(done.features)  # a column that only names the set
    frames = {name: _as_given(data, given, part, done.rewritten, gone) for name, part in done.parts.items()}
    if on_spark:
        frames = {name: returned(one, on_spark[0].sparkSession) for name, one in frames.items()}
    return Fixed({name: one.lazy() if is_lazy else one for name, one in frames.items()}, done)


def _as_given(data: Dataset, given: Any, part: Part, rewritten: Collection[str], gone: Collection[str]) -> Any:
    """Files give Polars. So do arrays, whose columns would lose their names, and rows from frames of several kinds."""
    columns = {one.name: one for one in part.frame if one.name not in gone}
    sets = frames_of(given)
    if len(sets) != len(data.table.files):
        return pl.DataFrame(list(columns.values()))
    origins, origin = np.unique(part.rows // ROWS_PER_FILE, return_inverse=True)
    sets, positions = [sets[index] for index in origins], part.rows % ROWS_PER_FILE
    taken = [positions[origin == index] for index in range(len(sets))]
    if not all(map(is_pair, sets)):
        return _frame(data, sets, taken, columns, rewritten)
    label = columns.pop(data.label or "", None)
    x, y = zip(*sets, strict=True)
    return _frame(data, x, taken, columns, rewritten), None if label is None else _labels(y, taken, label)


def _frame(
    data: Dataset,
    sets: Sequence[Any],
    taken: Sequence[Ints],
    columns: Mapping[str, pl.Series],
    rewritten: Collection[str],
) -> Any:
    if (frame := _taken(data, sets, taken, list(columns))) is None:
        return pl.DataFrame(list(columns.values()))
    if hasattr(type(frame), "column_names"):
        # A RangeIndex from pandas is stored as its bounds, which no longer say which row is which.
        rewritten = {*rewritten, *(columns.keys() - set(frame.column_names))}
    changed = {name: one for name, one in columns.items() if name in rewritten}
    if hasattr(frame, "iloc"):
        levels = [one for one in frame.index.names if one is not None and str(one) in data.table]
        frame = _with_index(frame, changed, dropped=[one for one in levels if str(one) not in columns])
        only_levels = set(map(str, levels)) - set(map(str, frame.columns))
        changed = {name: one for name, one in changed.items() if name not in only_levels}
    return reduce(with_native_column, changed.values(), frame)


def _taken(data: Dataset, sets: Sequence[Any], taken: Sequence[Ints], names: Sequence[str]) -> Any:
    """None unless the sets are frames of one library, which has a common type for each of their columns."""
    arrow, named = sys.modules.get("pyarrow"), dict(enumerate(sets))
    if arrow and all(isinstance(one, arrow.Table | arrow.RecordBatch) for one in sets):
        tables = [arrow.table(one.take(at)) for one, at in zip(sets, taken, strict=True)]
        with suppress(arrow.ArrowTypeError, arrow.ArrowInvalid):
            frame = arrow.concat_tables(tables, promote_options="permissive")
            return frame.select([name for name in frame.column_names if name in names])
    elif is_at_hand(named):
        rows = {ROW: np.concatenate(taken), ORIGIN: np.repeat(list(named), list(map(len, taken)))}
        with suppress(pl.exceptions.SchemaError):
            return native_rows(named, data.table, pl.DataFrame(rows), names)
    return None


def _with_index(frame: Any, changed: Mapping[str, pl.Series], dropped: list[Any]) -> Any:
    """A named level of pandas' index is read as a column, so it is dropped or rewritten as one."""
    frame = frame.reset_index(dropped, drop=True) if dropped else frame
    levels = [frame.index.get_level_values(at) for at in range(frame.index.nlevels)]
    stale = [at for at, level in enumerate(levels) if level.name is not None and str(level.name) in changed]
    for at in stale:
        levels[at] = with_native_column(levels[at].to_frame(index=False), changed[str(levels[at].name)]).iloc[:, 0]
    return frame.set_index(levels) if stale else frame


def _labels(given: Sequence[Any], taken: Sequence[Ints], as_read: pl.Series) -> Any:
    pairs = list(zip(given, taken, strict=True))
    if all(hasattr(y, "iloc") for y in given):
        whole = joined_in_pandas([(y if y.ndim == 1 else y.iloc[:, 0]).iloc[at].to_frame(0) for y, at in pairs])
        return (
            whole.iloc[:, 0].rename(given[0].name) if given[0].ndim == 1 else whole.set_axis(given[0].columns, axis=1)
        )
    if all(isinstance(y, pl.Series) for y in given):
        return pl.concat([y[at].to_frame(as_read.name) for y, at in pairs], how="vertical_relaxed")[:, 0].alias(
            given[0].name
        )
    if all(isinstance(y, np.ndarray) and y.ndim == given[0].ndim for y in given):
        return np.concatenate([y[at] for y, at in pairs])
    return as_read.to_numpy()
