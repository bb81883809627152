"""The kinds of code that replay can run: a Python function, and SQL on DuckDB. `command` has the third."""

import importlib
import importlib.util
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, Literal, Protocol

import polars as pl

from datalint import prose
from datalint.findings import CannotCheck
from datalint.io.frames import is_a
from datalint.replaying.sources import Edit, Source, edited

Frames = Literal["pandas", "polars"]
TIMEOUT_SECONDS = 3_600
"""For one build. A pipeline that takes longer is better replayed on a sample."""
_SIGNALLED = 128
"""An exit status above this is a signal's, which ends replay itself."""


class BuildFailed(Exception):
    """`kind` holds no data. `detail` is the pipeline's own error, which may quote cells."""

    def __init__(self, kind: str, detail: str = "") -> None:
        super().__init__(kind, detail)
        self.kind, self.detail = kind, detail


class Pipeline(Protocol):
    @property
    def files(self) -> Sequence[Path]:
        """Where its code is, as far as that is known."""

    def takes(self, source: str) -> bool:
        """Whether it is given this source."""

    def load(self, source: Source) -> Any:
        """The frame that `edited` copies for each build."""

    def build(self, sources: Sequence[Source], edits: Mapping[str, Edit]) -> Any:
        """The table, or a mapping of sets. Raises `BuildFailed`."""


class Function:
    """Calls `function` with each source as a keyword argument. `frames` is the kind for sources that are files."""

    def __init__(self, function: Callable[..., Any], frames: Frames = "pandas", timeout: float | None = None) -> None:
        if not callable(function):
            raise CannotCheck(f"`build` must be a function of the sources, not `{type(function).__name__}`")
        if frames not in ("pandas", "polars"):
            raise CannotCheck(f"`frames` must be `pandas` or `polars`, not `{frames}`")
        self.function, self.frames, self.timeout = function, frames, timeout

    @classmethod
    def named(cls, address: str, frames: Frames, timeout: float | None) -> "Function":
        """From `features.py:build` or `package.module:build`."""
        location, _, name = address.rpartition(":")
        if not (location and name):
            raise CannotCheck(f"--function takes FILE:NAME or MODULE:NAME, such as features.py:build; not `{address}`")
        try:
            module = _guarded(lambda: _imported(location))
        except BuildFailed as failure:
            raise CannotCheck(f"cannot import {location}: {failure.kind}: {failure.detail}") from None
        if not callable(function := getattr(module, name, None)):
            raise CannotCheck(f"{location} has no function `{name}`{prose.suggestion(name, vars(module))}")
        return cls(function, frames, timeout)

    @property
    def files(self) -> Sequence[Path]:
        code = getattr(getattr(self.function, "func", self.function), "__code__", None)
        return [Path(code.co_filename)] if code else []

    def takes(self, source: str) -> bool:
        return True

    def load(self, source: Source) -> Any:
        given = source.origin.frame
        if given is not None:
            return given.collect() if isinstance(given, pl.LazyFrame) else given
        if self.frames == "polars":
            return source.as_stored()
        pandas = _library("pandas", "--frames pandas")
        _library("pyarrow", "--frames pandas")
        file = source.parquet_file
        return pandas.read_parquet(file) if file else source.typed.to_pandas()

    def build(self, sources: Sequence[Source], edits: Mapping[str, Edit]) -> Any:
        copies = {}
        for source in sources:
            copy = edited(source.frame, edits.get(source.name, Edit()))
            copies[source.name] = copy.lazy() if isinstance(source.origin.frame, pl.LazyFrame) else copy

        def call() -> Any:
            built = self.function(**copies)
            return {name: _table(one) for name, one in built.items()} if isinstance(built, Mapping) else _table(built)

        with _time_limit(self.timeout) if self.timeout else nullcontext():
            return _guarded(call)


class Sql:
    """Runs a file's statements on DuckDB, with each source as a view. The last one gives the table."""

    def __init__(self, file: Path, dialect: str | None, timeout: float) -> None:
        self.files, self.timeout = [file], timeout
        self.duckdb = _library("duckdb", "--sql")
        _library("pyarrow", "--sql")
        try:
            self.text = file.read_text("utf-8-sig")
        except (OSError, UnicodeError) as error:
            raise CannotCheck(f"cannot read {file.as_posix()}: {getattr(error, 'strerror', 'not UTF-8')}") from None
        if dialect:
            sqlglot = _library("sqlglot", "--dialect")
            try:
                strictly = sqlglot.ErrorLevel.RAISE
                self.text = ";\n".join(sqlglot.transpile(self.text, dialect, "duckdb", unsupported_level=strictly))
            except (sqlglot.errors.SqlglotError, ValueError) as error:
                raise CannotCheck(f"cannot translate {file.as_posix()}: {str(error).splitlines()[0]}") from None

    def takes(self, source: str) -> bool:
        return True

    def load(self, source: Source) -> Any:
        return source.as_stored()

    def build(self, sources: Sequence[Source], edits: Mapping[str, Edit]) -> Any:
        # With several threads, ties and sums of floats come out in another order each time.
        with self.duckdb.connect(config={"threads": 1}) as database:
            for source in sources:
                database.register(source.name, edited(source.frame, edits.get(source.name, Edit())).to_arrow())
            alarm = threading.Timer(self.timeout, database.interrupt)
            alarm.daemon = True
            alarm.start()
            try:
                result = database.sql(self.text)
                if result is None:
                    raise BuildFailed("no result", "the last statement must be a SELECT that gives the table")
                return _fetched(result)
            except self.duckdb.InterruptException:
                raise timed_out(self.timeout) from None
            except (self.duckdb.Error, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
                raise BuildFailed(type(error).__name__, str(error)) from None
            finally:
                alarm.cancel()


def timed_out(seconds: float) -> BuildFailed:
    return BuildFailed(f"no result within {seconds:g} seconds", "raise --timeout, or replay a --sample")


class _Overdue(BaseException):
    """No `except Exception` of the pipeline's may swallow it."""


@contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    """Python handles the alarm in the main thread, once a call into a compiled library has returned."""

    def stop(*_: object) -> None:
        raise _Overdue

    former = signal.signal(signal.SIGALRM, stop)
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds)
        yield
    except _Overdue:
        raise timed_out(seconds) from None
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, former)


def _library(name: str, purpose: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        raise CannotCheck(f"{purpose} needs {name}: pip install {name}") from None


def _imported(location: str) -> Any:
    """With the import path that `python FILE` or `python -m MODULE` would have."""
    if not (location.endswith(".py") or Path(location).is_file()):
        sys.path.insert(0, str(Path.cwd()))
        return importlib.import_module(location)
    file = Path(location).resolve(strict=True)
    sys.path[:0] = [str(file.parent), str(Path.cwd())]
    name = file.stem if file.stem not in sys.modules else f"datalint_pipeline_{file.stem}"
    found = importlib.util.spec_from_file_location(name, file)
    if found is None or found.loader is None:
        raise ImportError("it is not a Python file")
    sys.modules[name] = module = importlib.util.module_from_spec(found)
    found.loader.exec_module(module)
    return module


def _table(built: Any) -> Any:
    """A query is run here, so that its errors count as the pipeline's."""
    if isinstance(built, pl.LazyFrame):
        return built.collect()
    if is_a(built, "duckdb", "DuckDBPyRelation"):
        return _fetched(built)
    if not (isinstance(built, pl.DataFrame) or is_a(built, "pandas") or is_a(built, "pyarrow", "Table")):
        raise TypeError(f"it must return a table or a mapping of set names to tables, not `{type(built).__name__}`")
    return built


def _fetched(relation: Any) -> pl.DataFrame:
    """Polars has no type for DuckDB's intervals, so they come as seconds."""
    quoted = ('"' + name.replace('"', '""') + '"' for name in relation.columns)
    spans = [
        f"epoch({name}) AS {name}" for name, kind in zip(quoted, relation.types, strict=True) if str(kind) == "INTERVAL"
    ]
    rows: pl.DataFrame = (relation.project(f"* REPLACE ({', '.join(spans)})") if spans else relation).pl()
    return rows


def _guarded(call: Callable[[], Any]) -> Any:
    try:
        return call()
    except (Exception, SystemExit, pl.exceptions.PanicException) as error:
        if isinstance(error, SystemExit) and isinstance(error.code, int) and error.code > _SIGNALLED:
            raise
        where = ""
        with suppress(StopIteration):
            frames = reversed(traceback.extract_tb(error.__traceback__))
            own = next(one for one in frames if _is_users(one.filename))
            where = f" ({Path(own.filename).name}, line {own.lineno})"
        raise BuildFailed(type(error).__name__, f"{error}{where}") from error


def _is_users(file: str) -> bool:
    return Path(file).is_file() and file != __file__ and not file.startswith((sys.prefix, sys.base_prefix + "/lib"))
