"""The sequences in a table's rows, which are texts, lists and numbered columns, and the information in their tokens."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import polars as pl

from datalint import prose
from datalint.analysis.arrays import Floats, Ints, spaced
from datalint.analysis.keys import Codes, combined, runs_of
from datalint.analysis.sampling import sampled
from datalint.dataset.rows import Dataset
from datalint.io.shingles import Tokens

_UNSPACED = "\u0e00-\u0eff\u3040-\u9fff"
WORD = rf"[{_UNSPACED}]|[\p{{L}}\p{{M}}\p{{N}}&&[^{_UNSPACED}]]+"
"""In Thai, Chinese and Japanese, which have no spaces, each character stands for a word."""
NUMBER = r"-?[0-9][0-9.e+-]*"
NUMBERS = r"^[\[(]?(?:\s*-?[0-9][0-9.eE+-]*\s*[,;| ]){3,}[^\p{L}]*$"
"""A list as a CSV file holds it."""
LETTERS = r"^[A-Za-z]{30,}$"
"""DNA or a protein, whose tokens are letters."""
LEAST_WORDS, LEAST_ITEMS = 6, 4
"""A shorter text is a name or a phrase, and a shorter window leaves too little to share."""
LONG_SHARE = 0.05
"""The share of cells that must be as long. In a column of names, a few always are."""
PREVIEW_ROWS = 300
"""They tell what kind of cells a column has."""
MOST_TOKENS = 1_000_000
"""From the sample, to count n-grams in."""
CROWD = 12
"""A run of words in more different texts than this is boilerplate."""
ORDERS = (1, 2, 3, 4)
"""Of the n-grams that may predict a token."""
MOST_SHAPED = 64
"""Numbered columns whose shapes are compared, to bound the time on a wide table."""
LEAST_SHIFTED, SHIFTED_MARGIN = 5, 3
"""Numbered columns are windows if so many sampled rows begin inside another, and so many times more than backwards."""
LEAST_ENTROPY = 0.1
"""In nats. A token that hardly varies would ask for shingles without end."""
FILTER_BITS = 20
"""A sample's first runs then fill a few hundredths of the filter."""


class Tokenised(NamedTuple):
    """Some rows' tokens as hashes, end to end."""

    tokens: Codes
    lengths: Ints

    @classmethod
    def of(cls, lists: pl.Series) -> "Tokenised":
        lengths = lists.list.len().fill_null(0)
        return cls(
            lists.filter(lengths > 0).explode(empty_as_null=False).hash().to_numpy(), lengths.to_numpy().astype(np.intp)
        )

    @property
    def starts(self) -> Ints:
        return np.cumsum(self.lengths) - self.lengths

    def grams(self, order: int) -> Codes:
        """The n-gram that ends at each token. Before a row's start it is padded."""
        position = np.arange(len(self.tokens)) - np.repeat(self.starts, self.lengths)
        return combined(np.where(position >= lag, np.roll(self.tokens, lag), np.uint64(0)) for lag in range(order))


class LanguageModel:
    """An n-gram model that knows only the n-grams on more than `crowd` rows, so that it does not learn the copies."""

    def __init__(self, rows: Tokenised, crowd: int) -> None:
        self._size, self._tables = len(rows.tokens), []
        is_first = np.isin(np.arange(self._size), rows.starts)
        contexts = np.zeros(self._size, dtype=np.uint64)
        for order in ORDERS:
            # Most n-grams occur once, and sorting counts them several times as fast as a hash table.
            distinct, counts = np.unique(grams := rows.grams(order), return_counts=True)
            is_common = counts > (crowd if order > 1 else 0)
            seen = pl.DataFrame({"gram": grams, "context": contexts})
            common = seen.filter(pl.col("gram").is_in(pl.Series(distinct[is_common]).implode()))
            common = common.unique("gram", keep="first").sort("gram")
            starts, totals = np.unique(contexts, return_counts=True)
            chances = counts[is_common] / totals[starts.searchsorted(common["context"].to_numpy())]
            self._tables.append((common["gram"], pl.Series(chances)))
            contexts = np.where(is_first, np.uint64(0), np.roll(grams, 1))

    def information(self, rows: Tokenised) -> Floats:
        """In nats, of each token, by the order that predicts it best. Boilerplate has next to none."""
        chances = [
            pl.Series(rows.grams(order)).replace_strict(*table, default=1 / self._size, return_dtype=pl.Float64)
            for order, table in zip(ORDERS, self._tables, strict=True)
        ]
        return np.asarray(-np.log(np.max(chances, axis=0)))


class Source(NamedTuple):
    """Where each row has a sequence."""

    names: Sequence[str]
    tokens: Tokens
    width: int
    """Of a shingle: so many tokens that two rows hardly share them by chance."""
    length: int
    """The tokens of a typical row."""
    crowd: int
    model: LanguageModel

    @property
    def is_text(self) -> bool:
        """Otherwise it is a window of a series."""
        return _is_text(self.tokens)

    @property
    def title(self) -> str:
        return prose.named(self.names[:1]) + f" to `{self.names[-1]}`" * (len(self.names) > 1)


def sources(data: Dataset, names: Sequence[str], needed: float, *, windows: bool) -> Iterator[Source]:
    """Those whose rows can hold the `needed` information: texts, and if asked for, `windows` of a series."""
    sample = sampled(data).rows
    found = [one for one in _in_cells(data, sample, names) if windows or _is_text(one[1])]
    for columns, tokens in [*found, *_in_columns(data, sample, names, needed)] if windows else found:
        pattern = tokens.pattern
        distinct = sample.select(tokens.fields).unique(maintain_order=True)
        length = distinct[spaced(len(distinct), PREVIEW_ROWS)].select(tokens.on_polars.list.len().mean()).item() or 1
        some = distinct[spaced(len(distinct), math.ceil(MOST_TOKENS / length))]
        rows = Tokenised.of(some.select(tokens.on_polars).to_series())
        width = max(math.ceil(needed / _entropy(rows.tokens)), LEAST_WORDS - 1 if pattern == WORD else 2)
        # A window that slides by one step has each run on as many rows as it is long.
        crowd = CROWD if pattern == WORD else max(CROWD, 2 * math.ceil(length))
        if len(distinct) > CROWD and width < rows.lengths.max():
            model = LanguageModel(rows, crowd)
            totals = np.bincount(np.repeat(np.arange(len(some)), rows.lengths), model.information(rows))
            if totals.max() >= needed:
                yield Source(columns, tokens, width, math.ceil(length), crowd, model)


def _is_text(tokens: Tokens) -> bool:
    return tokens.pattern not in (None, NUMBER)


def _entropy(tokens: Codes) -> float:
    """The collision entropy of one token, in nats."""
    counts = np.unique(tokens, return_counts=True)[1].astype(np.float64)
    return max(-math.log((counts @ counts + 1) / (len(tokens) ** 2 + 1)), LEAST_ENTROPY)


def _in_cells(data: Dataset, sample: pl.DataFrame, names: Sequence[str]) -> Iterator[tuple[list[str], Tokens]]:
    for name, field in zip(names, data.fields(names), strict=True):
        dtype = sample[field].dtype
        if dtype == pl.String or (dtype == pl.List and not dtype.inner.is_nested()):  # type: ignore[attr-defined]
            filled = sample[field].drop_nulls()
            cells = filled.gather(spaced(len(filled), PREVIEW_ROWS))
            if dtype != pl.String:
                if (cells.list.len() >= LEAST_ITEMS).sum() > LONG_SHARE * len(cells):
                    yield [name], Tokens([field])
            elif 2 * cells.str.contains(NUMBERS).sum() > len(cells):
                yield [name], Tokens([field], NUMBER)
            elif 2 * cells.str.contains(LETTERS).sum() > len(cells):
                yield [name], Tokens([field], "[a-z]")
            elif _are_texts(cells):
                yield [name], Tokens([field], WORD)


def _in_columns(
    data: Dataset, sample: pl.DataFrame, names: Sequence[str], needed: float
) -> Iterator[tuple[list[str], Tokens]]:
    numbered = defaultdict(list)
    for name, field in zip(names, data.fields(names), strict=True):
        if sample[field].dtype.is_numeric() and (parts := re.fullmatch(r"(.*?)([0-9]{1,9})([^0-9]*)", name)):
            numbered[parts[1], parts[3]].append((int(parts[2]), name))
    for group in numbered.values():
        columns = [name for _, name in sorted(group)]
        fields = data.fields(columns)
        if len(fields) >= LEAST_ITEMS and _are_windows(sample, Tokens(fields), needed):
            yield columns, Tokens(fields)
        # Each window may have been normalised by itself.
        elif len(fields) >= 2 * LEAST_ITEMS and _are_windows(sample, Tokens(fields[:MOST_SHAPED], None, True), needed):
            yield columns, Tokens(fields, as_shape=True)


def _are_texts(cells: pl.Series) -> bool:
    """An id or a path has many parts too, but no spaces."""
    is_spaced = cells.str.contains(rf"[\s,;|{_UNSPACED}]")
    return (is_spaced & (cells.str.count_matches(WORD) >= LEAST_WORDS)).sum() > LONG_SHARE * len(cells)


def _are_windows(sample: pl.DataFrame, tokens: Tokens, needed: float) -> bool:
    """Runs that are flat or smooth recur backwards as often as forwards, and those of a sliding window do not."""

    def numbers(fields: Sequence[str]) -> list[pl.Series]:
        return sample[list(fields)].select(tokens._replace(fields=fields).numbers).get_columns()

    cells = numbers(tokens.fields)
    # Columns that are no window differ in entropy, and a run of the coarser ones would recur by chance.
    totals = accumulate(_entropy(column.hash().to_numpy()) for column in cells)
    enough = next((count for count, total in enumerate(totals, 1) if total >= needed), len(cells))
    width = min(max(enough, 2), len(cells) - 1)
    backward = next(runs_of(numbers(tokens.fields[: width + 2 * tokens.as_shape][::-1]), width))
    later = runs_of(cells, width)
    firsts = next(later), backward
    # A Bloom filter of the first runs spares holding all the others.
    is_first = np.zeros(2**FILTER_BITS, dtype=bool)
    is_first[np.concatenate(firsts).view(np.int64) >> (64 - FILTER_BITS)] = True
    met = np.concatenate([run[is_first.take(run.view(np.int64) >> (64 - FILTER_BITS))] for run in later])
    seen = pl.Series(met).unique()
    forwards, backwards = (np.isin(seen, first).sum() for first in firsts)
    return bool(forwards >= max(LEAST_SHIFTED, SHIFTED_MARGIN * backwards))
