"""From files and frames to a `Table`."""

from collections.abc import Sequence
from pathlib import Path

import narwhals as nw
import polars as pl

from datalint.dataset.table import ORIGIN, ROW, ROWS_PER_FILE, Origin, Table, Wanted
from datalint.findings import CannotCheck, Problem


def collect(query: pl.LazyFrame) -> pl.DataFrame:
    try:
        return query.collect()
    except pl.exceptions.PolarsError as error:
        raise CannotCheck(f"cannot read the data: {error}") from error


def uses(origin: Origin, file: Path) -> bool:
    """Whether `file` is one that the origin reads."""
    return file.resolve() in [path.resolve() for path in _files(origin)]


def _files(origin: Origin) -> list[Path]:
    path = Path(origin.folder) / (origin.data.path or "")
    if path.is_dir():
        return sorted([*path.rglob("*.parquet"), *path.rglob("*.csv")])
    return [path] if path.exists() else sorted(Path(origin.folder).glob(origin.data.path or ""))


def read(origins: Sequence[Origin], wanted: Wanted) -> Table:
    fields: dict[str, str] = {}
    files: list[str] = []
    parts, present = [], []
    for index, origin in enumerate(origins):
        if origin.frame is not None:
            given = (
                origin.frame if isinstance(origin.frame, pl.DataFrame | pl.LazyFrame) else pl.from_pandas(origin.frame)
            )
            scans = {origin.name: given.lazy()}
        else:
            scans = {
                path.as_posix(): pl.read_csv(path, infer_schema_length=None, try_parse_dates=True).lazy()
                if path.suffix == ".csv"
                else pl.scan_parquet(path, glob=False)
                for path in _files(origin)
            }
        if not scans:
            raise CannotCheck(Problem(f"no file at {origin.data.path}", origin.span))
        for file, scan in scans.items():
            columns = []
            for place, (name, dtype) in enumerate(scan.collect_schema().items()):
                column = pl.nth(place).fill_nan(None) if dtype.is_float() else pl.nth(place)
                if name in wanted.times and dtype == pl.String:
                    column = column.str.to_datetime()
                columns.append(column.alias(fields.setdefault(name, f"c{len(fields)}")))
            parts.append(
                scan.select(columns)
                .with_row_index(ROW)
                .with_columns(pl.col(ROW).cast(pl.Int64) + len(files) * ROWS_PER_FILE, pl.lit(index).alias(ORIGIN))
            )
            files.append(file)
        present.append({name for scan in scans.values() for name in scan.collect_schema()})
    frame = nw.from_native(pl.concat(parts, how="diagonal_relaxed"))
    absent = tuple(frozenset(fields.keys() - names) for names in present)
    return Table(frame, fields, tuple(files), absent, origins[0].data.timezone)
