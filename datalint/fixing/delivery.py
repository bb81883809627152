"""A fixed dataset as the caller gets it: frames of the kind that came in, or a folder of Parquet files with a spec."""

import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from warnings import warn

import polars as pl

from datalint import prose
from datalint.dataset.origins import every_origin, table_origins
from datalint.dataset.rows import frames_of
from datalint.engine.run import Run
from datalint.findings import CannotCheck
from datalint.fixing.categories import category_types, with_categories
from datalint.fixing.frames import as_given
from datalint.fixing.layout import UNUSED, file_names
from datalint.fixing.respecifying import NAME, as_text
from datalint.fixing.rounds import Repair, repair
from datalint.io.frames import is_spark
from datalint.io.locations import would_join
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


def summary(done: Repair) -> Iterator[str]:
    """Lines that give each change, each finding that is left, and the size of the result."""
    report = done.report
    lines = [f"fixed{change}" for change in done.changes] or ["nothing was changed"]
    for finding in (*report.errors, *report.warnings):
        lines += [f"{finding.severity}[{finding.rule}] not fixed: {finding.message}"]
        lines += [f"  {one.words}" for one in done.obstacles if one.rule == finding.rule]
        lines += [f"  help: {finding.help}"]
    sets = [f"{name}: {prose.counted(len(part.rows), 'row')}" for name, part in done.parts.items()]
    left = done.given_rows - sum(len(part.rows) for part in done.parts.values())
    sets += [f"in no set: {prose.counted(left, 'row')}"] * bool(left)
    lines += ["; ".join([*sets, report.checked[0].trust])]
    return map(prose.printable, lines)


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
    frames = {name: as_given(data, given, part, done.rewritten, gone) for name, part in done.parts.items()}
    if on_spark:
        frames = {name: returned(one, on_spark[0].sparkSession) for name, one in frames.items()}
    return Fixed({name: one.lazy() if is_lazy else one for name, one in frames.items()}, done)


def refuse_output(folder: Path, spec: Spec, request: Request) -> None:
    """The folder must be new or empty, so that it holds no input; and what is written to it must not become one."""
    try:
        is_taken = os.path.lexists(folder) and not (folder.is_dir() and not any(folder.iterdir()))
    except OSError as error:
        raise _unwritten(folder, error) from None
    if is_taken:
        raise CannotCheck(f"{folder.as_posix()} exists, and fix never overwrites a file; choose a new or empty folder")
    names = ("train", "validation", "test", UNUSED, *(spec.model.split.sets if spec.model.split else ()))
    files = [folder / file for file in file_names(names).values()]
    if any(would_join(origin, file) for origin in every_origin(spec, request) for file in files):
        raise CannotCheck(f"{spec.file} would read what is written to {folder.as_posix()}; choose another --output")


def write(done: Repair, folder: Path, given: Spec, request: Request) -> list[str]:
    """Write beside `folder`, then move it into place in one step. Returns the files' names."""
    target = Path(os.path.realpath(folder))
    draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    parts = [*done.parts.values(), *filter(None, [done.history])]
    files = list(file_names([*done.parts, *[f"_{UNUSED}"] * bool(done.history)]).values())
    types = category_types(table_origins(given, request), [part.frame for part in parts])
    try:
        draft.mkdir(parents=True)
        try:
            for file, part in zip(files, parts, strict=True):
                with (draft / file).open("xb") as stream:
                    with_categories(part.frame, types).write_parquet(stream)
                    stream.flush()
                    os.fsync(stream.fileno())
            (draft / NAME).write_text(as_text(done.spec, target, given), encoding="utf-8")
            with suppress(FileNotFoundError):
                target.rmdir()  # fails if it is no longer empty
            draft.rename(target)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    except (OSError, pl.exceptions.ComputeError) as error:
        raise _unwritten(folder, error) from None
    return [*files, NAME]


def _unwritten(folder: Path, error: Exception) -> CannotCheck:
    return CannotCheck(f"cannot write {folder.as_posix()}: {getattr(error, 'strerror', None) or type(error).__name__}")
