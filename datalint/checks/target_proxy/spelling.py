"""Texts, lists and values spelled in one way, so that a cell can be searched for another cell of its row."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from datalint.analysis.arrays import Flags, Ints, batches
from datalint.analysis.keys import Codes
from datalint.analysis.lookups import LEAST_ENTITIES

PREVIEW_ROWS = 200
"""They tell whether a column's cells have several parts."""


def with_parts(columns: Mapping[str, pl.Series]) -> list[str]:
    """The lists of plain items, and the texts that are no categories and have cells of several words."""
    previews = {
        name: cells.drop_nulls().head(PREVIEW_ROWS)
        for name, cells in columns.items()
        if cells.dtype == pl.String and cells.n_unique() >= LEAST_ENTITIES
    }
    texts = set[str]()
    if previews:
        owners = pl.Series([name for name, cells in previews.items() for _ in range(len(cells))])
        texts.update(owners.filter(spelled(pl.concat(previews.values())).str.contains(r"\S \S")).unique())
    return [name for name, cells in columns.items() if name in texts or _is_plain_list(cells.dtype)]


def _is_plain_list(dtype: pl.DataType) -> bool:
    return isinstance(dtype, pl.List) and (dtype.inner == pl.String or dtype.inner.is_numeric())


def as_text(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.List:
        return cells.cast(pl.List(pl.String)).list.join(" ")
    return cells.dt.to_string() if cells.dtype == pl.Duration else cells.cast(pl.String)


def spelled(cells: pl.Series) -> pl.Series:
    """Words and numbers in lower case, each between spaces. `1,250.50` and `1250.5` come out alike."""
    if cells.dtype.is_integer():
        return " " + cells.cast(pl.String).str.strip_prefix("-") + " "
    text = as_text(cells)
    if 0 < 2 * len(distinct := text.unique()) < len(text):
        return text.replace_strict(distinct, _words(distinct, has_commas=cells.dtype == pl.String))
    return _words(text, has_commas=cells.dtype == pl.String)


def _words(text: pl.Series, *, has_commas: bool) -> pl.Series:
    cell = pl.first()
    if has_commas:
        grouped = r"(^|[^\d,])(\d{1,3}),(\d{3})(?:,(\d{3}))?($|[^\d,]|,\D)"
        cell = cell.str.replace_all(grouped, "${1}${2}${3}${4}${5}")
    cell = cell.str.to_lowercase().str.replace_all(r"(\d)\.0+\b|(\d\.\d*[1-9])0+\b", "${1}${2}")
    words = cell.str.extract_all(r"\d+\.\d+|[\p{L}\p{M}\p{N}]+").list.join(" ")
    return text.to_frame().select(" " + words + " ").to_series()


def contains(cells: pl.Series, values: pl.Series) -> Flags:
    """Both are spelled. A cell that is nothing but the value is a copy, which other shapes judge."""
    cell, value = pl.col("cell"), pl.col("value")
    test = cell.str.contains(value, literal=True) & (cell != value) & (value != "  ")
    return pl.DataFrame({"cell": cells, "value": values}).select(test.fill_null(False)).to_series().to_numpy()


def last_words(values: pl.Series) -> Codes:
    """Of spelled values, as hashes. The last word is what tells ids apart."""
    return values.str.split(" ").list.get(-2, null_on_oob=True).fill_null(" ").hash().to_numpy()


class Words:
    """The words of spelled cells without nulls, as hashes, end to end. Each cell begins and ends with an empty one."""

    def __init__(self, cells: pl.Series) -> None:
        lists = cells.str.split(" ")
        self._rows = np.repeat(np.arange(len(cells)), lists.list.len().to_numpy())
        self._hashes = lists.explode(empty_as_null=False).hash().to_numpy()

    def count_with(self, words: Codes) -> int:
        """No fewer than the cells that have the word of their row."""
        return int(np.count_nonzero(self._hashes == words[self._rows]))

    def are_in(self, rows: Ints, words: Codes) -> Flags:
        """For some cells, in ascending order, whether each has its word: `words` has lines of one for each."""
        kept = np.flatnonzero(np.isin(self._rows, rows, kind="table"))
        at, found = rows.searchsorted(self._rows[kept]), np.zeros(words.shape, dtype=bool)
        for part in batches(len(words), len(kept)):
            line, token = np.nonzero(words[part, at] == self._hashes[kept])
            found[part][line, at[token]] = True
        return found
