"""Shingling, for which Narwhals has no expression: the hash of each run of consecutive tokens in a row."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import narwhals as nw
import numpy as np
import polars as pl
from numpy.typing import NDArray

from datalint.io.table import ROW, Frame

SHINGLE = "shingle"
BYTES_AT_ONCE = 500_000
"""So that a batch's hashes stay in the cache. Polars sizes its own batches by rows, however long."""
HASH_BASE = np.uint64(0x9E3779B97F4A7C15)
"""Odd, so that no token's bits are lost."""
ANGLE_STEPS = 40
"""To a radian: coarse enough that rounding seldom moves an angle."""


class Tokens(NamedTuple):
    """The matches of `pattern` in a text field; without one, the items of a list field or the numbers in several."""

    fields: Sequence[str]
    pattern: str | None = None
    as_shape: bool = False
    """The angle of each two steps between the numbers, which is the same however a row was shifted and scaled."""

    @property
    def numbers(self) -> list[pl.Expr]:
        cells = [pl.col(field).cast(pl.Float64) for field in self.fields]
        if not self.as_shape:
            return cells
        return [(pl.arctan2(*steps) * ANGLE_STEPS).floor() for steps in pairwise(b - a for a, b in pairwise(cells))]

    @property
    def on_polars(self) -> pl.Expr:
        if len(self.fields) > 1:
            return pl.concat_list(self.numbers)
        cells = pl.col(self.fields[0])
        return cells.str.to_lowercase().str.extract_all(self.pattern) if self.pattern else cells


def shingles(frame: Frame, tokens: Tokens, width: int, one_in: int) -> Frame:
    """ROW and SHINGLE. One shingle in `one_in` is kept, by its hash, so that equal runs stay or go together."""
    native = frame.to_native()
    if isinstance(native, pl.LazyFrame):
        in_slices = partial(_of_rows, tokens=tokens, width=width, one_in=one_in)
        schema = pl.Schema({ROW: pl.Int64, SHINGLE: pl.UInt64})
        kept = native.select(ROW, *tokens.fields).map_batches(
            in_slices,
            schema=schema,
            streamable=True,
            predicate_pushdown=False,
            projection_pushdown=False,
            slice_pushdown=False,
        )
        return nw.from_native(kept)
    from pyspark.sql import functions as sf

    cells = sf.col(tokens.fields[0])
    if len(tokens.fields) > 1:
        numbers = [sf.col(field).cast("double") for field in tokens.fields]
        angles = (sf.floor(sf.atan2(*steps) * ANGLE_STEPS) for steps in pairwise(b - a for a, b in pairwise(numbers)))
        cells = sf.array(*(angles if tokens.as_shape else numbers))
    elif tokens.pattern:
        cells = sf.regexp_extract_all(sf.lower(cells), sf.lit(tokens.pattern), 0)
    lists = native.select(ROW, cells.alias("items")).filter(sf.size("items") >= width)
    starts = sf.sequence(sf.lit(1), sf.size("items") - width + 1)
    hashes = sf.explode(sf.transform(starts, lambda start: sf.xxhash64(sf.slice("items", start, width))))
    on_spark: Frame = nw.from_native(lists.select(ROW, hashes.alias(SHINGLE)).filter(sf.col(SHINGLE) % one_in == 0))
    return on_spark


def _of_rows(rows: pl.DataFrame, tokens: Tokens, width: int, one_in: int) -> pl.DataFrame:
    size, found = max(int(len(rows) * BYTES_AT_ONCE / max(rows.estimated_size(), 1)), 1), []
    for start in range(0, max(len(rows), 1), size):
        items = rows.slice(start, size).select(ROW, item=tokens.on_polars).explode("item", empty_as_null=False)
        of_row, runs = items[ROW].to_numpy(), _rolling_hashes(items["item"].hash().to_numpy(), width)
        kept = np.flatnonzero(
            (runs <= np.iinfo(np.uint64).max // one_in) & (of_row[: len(runs)] == of_row[width - 1 :])
        )
        found.append(pl.DataFrame({ROW: of_row[kept], SHINGLE: runs[kept]}))
    return pl.concat(found)


def _rolling_hashes(hashes: NDArray[np.uint64], width: int) -> NDArray[np.uint64]:
    """Of the run that begins at each token: a polynomial in its tokens' hashes (Rabin and Karp)."""
    runs = hashes[: max(len(hashes) - width + 1, 0)].copy()
    for lag in range(1, width):
        runs *= HASH_BASE
        runs += hashes[lag : lag + len(runs)]
    return runs
