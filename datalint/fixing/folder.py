"""`fix` from the command line: a folder with a spec, and Parquet files that keep the given files' categories."""

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import polars as pl

from datalint.dataset.origins import every_origin, table_origins
from datalint.findings import CannotCheck
from datalint.fixing.layout import UNUSED, file_names
from datalint.fixing.respecifying import NAME, as_text
from datalint.fixing.result import Repair
from datalint.io.formats import file_part
from datalint.io.locations import File, files_of, would_join
from datalint.io.parts import Scratch
from datalint.io.table import Origin
from datalint.spec.request import Request
from datalint.spec.resolved import Spec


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
    types = _category_types(table_origins(given, request), [part.frame for part in parts])
    try:
        draft.mkdir(parents=True)
        try:
            for file, part in zip(files, parts, strict=True):
                with (draft / file).open("xb") as stream:
                    _with_categories(part.frame, types).write_parquet(stream)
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


def _category_types(origins: Sequence[Origin], tables: Sequence[pl.DataFrame]) -> dict[str, pl.DataType]:
    """Categories are read as text. This is the type, the same in all `tables`, that each such column gets back."""
    stored: dict[str, list[pl.DataType]] = {}
    for name, dtype in _stored_categories(origins):
        stored.setdefault(name, []).append(dtype)
    found: dict[str, pl.DataType] = {}
    for name, dtypes in stored.items():
        columns = [table.get_column(name) for table in tables if name in table]
        if all(one.dtype == pl.String for one in columns):
            levels = list(
                dict.fromkeys(level for one in dtypes if isinstance(one, pl.Enum) for level in one.categories)
            )
            # Another file, or a cell that was rewritten, may have a value that is no level of the enum.
            is_enum = levels and all(one.drop_nulls().is_in(levels).all() for one in columns)
            found[name] = pl.Enum(levels) if is_enum else pl.Categorical()
    return found


def _with_categories(table: pl.DataFrame, types: Mapping[str, pl.DataType]) -> pl.DataFrame:
    return pl.DataFrame([one.cast(types.get(one.name, one.dtype)) for one in table])


def _stored_categories(origins: Sequence[Origin]) -> Iterator[tuple[str, pl.DataType]]:
    """The categories of each file whose format has them."""
    scratch = Scratch()
    try:
        for origin in origins:
            for file in (one for one in files_of(origin) if one.format in ("parquet", "arrow")):
                part = file_part(file, origin, (), scratch)
                schema = part.scan([part.address], ()).collect_schema()
                types = {name: dtype for name, dtype in schema.items() if dtype in (pl.Categorical, pl.Enum)}
                yield from (
                    types | _ordered_categories(file, [name for name in types if types[name] != pl.Enum])
                ).items()
    finally:
        scratch.remove()


def _ordered_categories(file: File, names: Sequence[str]) -> dict[str, pl.DataType]:
    """Polars reads pandas' ordered categories without their order. pandas reads an enum as ordered categories."""
    if names and not file.is_remote:
        # Without PyArrow, or in a file that only Polars can read, they stay plain categories.
        with suppress(ImportError, OSError, ValueError, KeyError):
            from pyarrow import dataset

            table = dataset.dataset(file.address, format=file.format)
            first = table.head(1, columns=[name for name in names if table.schema.field(name).type.ordered])
            return {name: pl.Enum(first[name].combine_chunks().dictionary.to_pylist()) for name in first.column_names}
    return {}
