"""Calls of the pipeline: counted, kept away from the spec's own files, and read as tables."""

import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from datalint import prose
from datalint.dataset.origins import source_origin, table_origins, table_wanted
from datalint.findings import CannotCheck
from datalint.io import collect, files_of
from datalint.io.polars_adapter import PolarsAdapter
from datalint.io.table import ORIGIN, Table
from datalint.replaying.pipelines import BuildFailed, Pipeline
from datalint.replaying.sources import Edit, Source, columns_of
from datalint.spec import signoffs
from datalint.spec.request import Request
from datalint.spec.resolved import Spec


class Built(NamedTuple):
    """One build's table. `sets` is which of the returned frames each row is in."""

    columns: dict[str, pl.Series]
    sets: pl.Series

    @classmethod
    def of(cls, table: Table) -> "Built":
        return cls(columns_of(table), collect(table.frame.select(ORIGIN).to_native())[ORIGIN])

    @property
    def height(self) -> int:
        return len(self.sets)


class Builder:
    """Runs the pipeline at most `budget` times, of which the last is kept for the unchanged sources."""

    def __init__(
        self, spec: Spec, request: Request, pipeline: Pipeline, budget: int, progress: Callable[[str], None]
    ) -> None:
        self.spec, self.request, self.pipeline, self.budget, self.progress = spec, request, pipeline, budget, progress
        self.calls, self.has_written = 0, False
        self._files = dict(self._own_files())

    @property
    def left(self) -> int:
        return self.budget - self.calls - 1

    def unchanged(self, sources: Sequence[Source], what: str = "the real input") -> Any:
        """What the pipeline returns, as it returns it."""
        try:
            result = self._call(sources, {}, what)
        except BuildFailed as failure:
            first, *rest = failure.detail.splitlines() or [""]
            said = f"the pipeline failed on {what}: {failure.kind}{f': {first}' if first else ''}"
            raise CannotCheck(said, *filter(str.strip, rest)) from failure.__cause__
        if not isinstance(result, Mapping) and not len(result):
            raise CannotCheck(f"the pipeline's table has no rows on {what}")
        return result

    def changed(self, sources: Sequence[Source], edits: Mapping[str, Edit], title: str) -> Built:
        """Raises `BuildFailed`."""
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # they would be about rows that the user never had
            result = self._call(sources, edits, title)
        try:
            return self.read(result)
        except CannotCheck as error:
            raise BuildFailed("unreadable output", str(error)) from None

    def read(self, result: Any) -> Built:
        origins = table_origins(self.spec, self.request._replace(data=result))
        return Built.of(PolarsAdapter().read(origins, table_wanted(self.spec)))

    def _call(self, sources: Sequence[Source], edits: Mapping[str, Edit], title: str) -> Any:
        self.calls += 1
        self.progress(f"build {self.calls} of at most {self.budget}: {title}")
        try:
            return self.pipeline.build(sources, edits)
        finally:
            self._refuse_writes()

    def _refuse_writes(self) -> None:
        before, now = self._files, dict(self._own_files())
        if touched := [os.path.relpath(path) for path in before | now if before.get(path) != now.get(path)]:
            self.has_written = True
            raise CannotCheck(
                f"the pipeline wrote {prose.listed(touched, most=3)}, which the spec names, so replay stopped at "
                f"build {self.calls}; have it return the table, or write to {{output}} alone"
            )

    def _own_files(self) -> Iterator[tuple[Path, tuple[int, int, int]]]:
        spec, request = self.spec, self.request
        paths = [*spec.documents, signoffs.path_for(spec)] if spec.on_disk else list(spec.documents)[1:]
        for origin in (*table_origins(spec, request), *(source_origin(spec, name, request) for name in spec.sources)):
            with suppress(CannotCheck):  # the table may not have been built yet
                files = files_of(origin) if origin and origin.frame is None else ()
                paths += (Path(file.address) for file in files if not file.is_remote)
        for path in paths:
            for file in path.rglob("*") if path.is_dir() else [path]:
                with suppress(OSError):
                    found = file.stat()
                    yield file.absolute(), (found.st_mtime_ns, found.st_size, found.st_ino)
