"""Opening a file of any format. A workbook's cells are then typed as those of a text file are."""

import glob
import io
import math
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import IO

import polars as pl

from datalint import prose
from datalint.io import lakes
from datalint.io.delimited import HEAD_LINES, decimal_of, delimited_part, header_index
from datalint.io.failures import CUT_SHORT, NOT_UTF8, reading_of, refusal
from datalint.io.locations import File
from datalint.io.parquet import parquet_part
from datalint.io.parts import ADDRESS, Part, Scratch, loaded_part, refuse_repeats, unpadded
from datalint.io.table import Origin

USUAL_COMPRESSION = 8
"""About how many times larger text is once unpacked."""
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
_ARROW_STREAM = b"\xff\xff\xff\xff"
_PYTHON_UNPACKS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
_POLARS_UNPACKS = (None, ".gz", ".zst", ".zstd")


def file_part(file: File, origin: Origin, names: Collection[str], scratch: Scratch) -> Part:
    if file.format in lakes.LIBRARIES:
        return _lake_part(file, origin, scratch)
    with reading_of(file.name, origin.span):
        start = b"" if file.is_remote else _start(file, origin)
        if file.format == "excel":
            _refuse_remote(file, origin, "a workbook")
            part = workbook_part(file, origin, names)
        elif file.format == "arrow" and start.startswith(_ARROW_STREAM):
            rows = pl.read_ipc_stream(Path(file.address).read_bytes())
            part = loaded_part(file.name, rows.columns, rows.lazy())
        elif file.format == "arrow":
            part = _arrow_part(file, origin)
        elif file.format == "parquet":
            part = parquet_part(file, scratch, origin.span)
        else:
            part = _text_part(file, origin, names, scratch, start)
    return part._replace(partitions=tuple(pair for pair in file.partitions if pair[0] not in part.names))


def _start(file: File, origin: Origin) -> bytes:
    if not Path(file.address).is_file():
        raise refusal(f"{file.name} is not a regular file; save the data to one first", origin.span)
    with Path(file.address).open("rb") as stream:
        start = stream.read(2**16)
    if start.startswith(_LFS_POINTER):
        raise refusal(f"{file.name} is a Git LFS pointer, not the data; run `git lfs pull`", origin.span)
    if not start:
        raise refusal(f"{file.name} is empty", origin.span)
    return start


def _text_part(file: File, origin: Origin, names: Collection[str], scratch: Scratch, start: bytes) -> Part:
    encoding = origin.data.encoding or "utf-8"
    polars_reads = file.compression or not (
        (b"\r" in start and b"\n" not in start) or (file.format == "jsonl" and start.startswith(b"\xef\xbb\xbf"))
    )
    try:
        if not (polars_reads and encoding in ("utf-8", "utf-8-sig") and file.compression in _POLARS_UNPACKS):
            _refuse_remote(file, origin, "text in this encoding or compression")
            file = _as_utf8(file, origin, "utf-8-sig" if encoding == "utf-8" else encoding, scratch.path())
        part = _json_part(file) if file.format == "jsonl" else delimited_part(file, origin, names)
    except UnicodeError:
        cause = NOT_UTF8 if encoding == "utf-8" else f"it is not {encoding} text, which `encoding` says it is"
        raise refusal(f"cannot read {file.name}: {cause}", origin.span) from None
    size = math.inf if file.is_remote else Path(file.address).stat().st_size
    return part._replace(size=size * (USUAL_COMPRESSION if file.compression else 1))


def _arrow_part(file: File, origin: Origin) -> Part:
    def scan(addresses: list[str], _: Collection[int]) -> pl.LazyFrame:
        return pl.scan_ipc(addresses, glob=False, hive_partitioning=False, include_file_paths=ADDRESS)

    schema = scan([file.address], ()).collect_schema()
    if pl.Categorical in schema.dtypes() and not file.is_remote and find_spec("pyarrow"):
        from pyarrow import ArrowException, feather

        # pandas leaves the code -1 under a missing category, which Polars' own reader takes for damage.
        with reading_of(file.name, origin.span, ArrowException):
            coded = feather.read_table(file.address, [name for name in schema if schema[name] == pl.Categorical])
            if any(column.null_count for column in coded.columns):
                rows = pl.DataFrame(feather.read_table(file.address))
                return loaded_part(file.name, rows.columns, rows.lazy())
    return Part(file.name, tuple(schema)[:-1], schema.dtypes(), scan, file.address)


def _lake_part(file: File, origin: Origin, scratch: Scratch) -> Part:
    rows = lakes.read_lake(file.address, file.format, file.name, origin.span, scratch.kept)
    return loaded_part(file.name, rows.collect_schema().names(), rows)


def _json_part(file: File) -> Part:
    """Its strings are typed as cells are, since warehouses write times and large integers as strings."""

    def literally(address: str) -> str:
        """The JSON reader takes every path for a glob."""
        return address if address.startswith(("http://", "https://")) else glob.escape(address)

    def scan(addresses: list[str], _: Collection[int]) -> pl.LazyFrame:
        return unpadded(pl.scan_ndjson(list(map(literally, addresses)), schema=schema, include_file_paths=ADDRESS))

    schema = pl.scan_ndjson(literally(file.address), infer_schema_length=None).collect_schema()
    return Part(file.name, tuple(schema), schema.dtypes(), scan, file.address, is_cells=True)


def _as_utf8(file: File, origin: Origin, encoding: str, copy: Path) -> File:
    """An unpacked copy in UTF-8, with plain line ends."""
    with _unpacked(file, origin) as stream, copy.open("w", encoding="utf-8", newline="") as out:
        shutil.copyfileobj(io.TextIOWrapper(stream, encoding=encoding), out)
    return file._replace(address=str(copy))


@contextmanager
def _unpacked(file: File, origin: Origin) -> Iterator[IO[bytes]]:
    import lzma
    import zipfile
    import zlib

    try:
        if file.compression == ".zip":
            with zipfile.ZipFile(file.address) as archive:
                members = [name for name in archive.namelist() if not name.startswith("__MACOSX") and name[-1] != "/"]
                if len(members) != 1:
                    raise refusal(f"{file.name} must hold one file, and holds {len(members)}", origin.span)
                with archive.open(members[0]) as stream:
                    yield stream
        elif file.compression is None or file.compression in _PYTHON_UNPACKS:
            with import_module(_PYTHON_UNPACKS.get(file.compression or "", "io")).open(file.address, "rb") as stream:
                yield stream
        else:
            raise refusal(f"{file.name} must be UTF-8 to be read in this compression; unpack it first", origin.span)
    except (EOFError, lzma.LZMAError, zipfile.BadZipFile, zlib.error):
        raise refusal(f"cannot read {file.name}: {CUT_SHORT}", origin.span) from None


def _refuse_remote(file: File, origin: Origin, what: str) -> None:
    if file.is_remote:
        raise refusal(f"{what} is read from a local file only; download {file.name} first", origin.span)


def workbook_part(file: File, origin: Origin, names: Collection[str]) -> Part:
    try:
        import fastexcel
    except ImportError:
        raise refusal(f"reading {file.name} needs the `excel` extra: pip install fastexcel", origin.span) from None
    data = origin.data
    try:
        book = fastexcel.read_excel(file.address)
        if data.sheet is not None and data.sheet not in book.sheet_names:
            raise refusal(f"{file.name} has no sheet `{data.sheet}`, only {prose.named(book.sheet_names)}", origin.span)
        heads = {}
        for sheet in book.sheet_names if data.sheet is None else [data.sheet]:
            count = HEAD_LINES + (data.header_row or 0)
            head = book.load_sheet(sheet, header_row=None, skip_rows=0, n_rows=count, dtypes="string").to_polars()
            rows = [[(cell or "").strip() for cell in row] for row in head.rows()]
            index = data.header_row - 1 if data.header_row else header_index(rows, names)
            if index is not None and index < len(rows):
                heads[sheet] = index, rows[index]
        sheet = _only_sheet({sheet: header for sheet, (_, header) in heads.items()}, names, file, origin)
        index, header = heads[sheet]
        body = book.load_sheet(sheet, header_row=None, skip_rows=index + 1, schema_sample_rows=None).to_polars()
    except fastexcel.FastExcelError:
        raise refusal(f"cannot read {file.name}: it is no workbook, or is damaged or locked", origin.span) from None
    refuse_repeats([name or None for name in header], file.name, origin.span)
    cells = pl.DataFrame([_as_text(column).alias(f"cell{index}") for index, column in enumerate(body)])
    typed_in = body.select(pl.selectors.string()).head(HEAD_LINES).fill_null("").rows()
    # Numbers that Excel holds as such are spelled with a point here, whatever the cells typed as text use.
    decimal = data.decimal or decimal_of(typed_in, ",")
    if decimal == ",":
        cells = cells.with_columns(
            pl.nth(index).str.replace(".", ",", literal=True) for index, c in enumerate(body) if c.dtype.is_float()
        )
    part = loaded_part(file.name, [name or None for name in header], unpadded(cells.lazy()))
    return part._replace(is_cells=True, decimal=decimal)


def _only_sheet(headers: dict[str, list[str]], names: Collection[str], file: File, origin: Origin) -> str:
    """The one sheet with most of the spec's columns."""
    if not headers:
        raise refusal(f"{file.name} is empty", origin.span)
    named = {sheet: len(set(header).intersection(names)) for sheet, header in headers.items()}
    best = [sheet for sheet in named if named[sheet] == max(named.values())]
    if len(best) > 1:
        raise refusal(
            f"{file.name} has the sheets {prose.named(best)}; choose one with `sheet` under `data` (--sheet)",
            origin.span,
        )
    return best[0]


def _as_text(column: pl.Series) -> pl.Series:
    """Excel tells neither whole numbers from fractions, nor dates from midnights."""
    if column.dtype.is_float():
        return column.cast(pl.String).str.strip_suffix(".0")
    if column.dtype == pl.Datetime and (column == column.dt.truncate("1d")).all():
        return column.dt.date().cast(pl.String)
    return column.dt.to_string() if column.dtype == pl.Duration else column.cast(pl.String)
