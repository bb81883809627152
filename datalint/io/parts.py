"""One file or frame, opened but not yet typed; and the temporary folder for rows that do not fit in memory."""

import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

import polars as pl

from datalint import prose
from datalint.findings import Span
from datalint.io.failures import refusal

ADDRESS = "\0address"
"""The column in which a scan says which file each row came from."""
Scan = Callable[[list[str], Collection[int]], pl.LazyFrame]
"""Reads these files at once, with ADDRESS last. Text at these indices may be read straight as floats, for speed."""
USUAL_CELL_BYTES = 16
"""What Polars takes for a short string, and twice what it takes for a number."""
MOST_BYTES_IN_MEMORY = 2**30
"""Text beyond this size is parsed into a temporary file instead."""
MOST_COLUMNS = 100_000
"""More than there are genes. The search among pairs of columns grows with the square, and takes minutes here."""


class Part(NamedTuple):
    file: str
    names: tuple[str | None, ...]
    """The user's name for each column; None where the header is blank."""
    layout: object
    """Equal for parts with equal names that one scan can read."""
    scan: Scan
    address: str = ""
    is_cells: bool = False
    """Whether a string may stand for a number, a time or a null. Such strings have no padding."""
    size: float = 0
    """About how many bytes it takes, if it is text that has yet to be parsed."""
    decimal: str | None = "."
    """None where the first lines do not tell."""
    head: Sequence[Sequence[str]] = ()
    """The first rows of a CSV file."""
    refuse_ragged: Callable[[bool], None] | None = None
    """Looks for a row with too few cells, or with too many if told that there may be one. It costs a pass."""
    partitions: tuple[tuple[str, str | None], ...] = ()


def loaded_part(file: str, names: Sequence[str | None], frame: pl.LazyFrame) -> Part:
    """Rows that are at hand already."""
    return Part(file, tuple(names), object(), lambda *_: frame.with_columns(pl.lit("").alias(ADDRESS)))


def refuse_repeats(names: Sequence[str | None], file: str, span: Span | None) -> None:
    if repeated := [name for name, times in Counter(names).items() if times > 1 and name is not None]:
        raise refusal(f"the header of {file} repeats {prose.named(repeated)}; give each column its own name", span)


def unpadded(frame: pl.LazyFrame) -> pl.LazyFrame:
    """Without the spaces around cells, and without blank rows."""
    schema = frame.collect_schema()
    texts = [
        pl.nth(index) for index, (name, dtype) in enumerate(schema.items()) if dtype == pl.String and name != ADDRESS
    ]
    others = [pl.nth(index) for index, dtype in enumerate(schema.dtypes()) if dtype != pl.String]
    filled = pl.any_horizontal(*(text != "" for text in texts), *(other.is_not_null() for other in others))
    return frame.with_columns(text.str.strip_chars() for text in texts).filter(filled)


class Scratch:
    """A private temporary folder, made on first use."""

    def __init__(self) -> None:
        self._folder: Path | None = None
        self._numbers = count()

    def path(self) -> Path:
        self._folder = self._folder or Path(tempfile.mkdtemp(prefix="datalint-"))
        return self._folder / str(next(self._numbers))

    def kept(self, query: pl.LazyFrame, size: float | None = None) -> pl.LazyFrame:
        """The rows of a query, computed once. `size` is about how many bytes they take; without it they are counted."""
        if size is None:
            size = query.select(pl.len()).collect().item() * len(query.collect_schema()) * USUAL_CELL_BYTES
        if size <= MOST_BYTES_IN_MEMORY:
            return query.collect().lazy()
        path = self.path()
        # It comes out about the size of the text. Compression would nearly double the time to write and to read it.
        query.sink_parquet(path, compression="uncompressed", statistics=False)
        return pl.scan_parquet(path, glob=False, hive_partitioning=False)

    def remove(self) -> None:
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)
