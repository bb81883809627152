"""Columns of any type as a matrix of numbers. Whatever is learned, is learned from the training rows alone."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from datalint.models.target import Array, Target

FEW_LEVELS = 32
"""Trees can single out any of this many levels from their order alone."""
PRIOR_ROWS = 5
"""A level's mean label is shrunk towards the overall mean as if by this many further rows."""
INNER_FOLDS = 5
"""For cross-fitting the target encoding, as scikit-learn's `TargetEncoder` does."""
MOST_WORDS = 12
"""A leak in text rests on a word or two, and each word is one more column to fit."""
MOST_OUTCOMES = 4
"""Of many classes, the commonest that levels and words are related to."""
HUGE = 1e30
"""Stands in for infinity, which scikit-learn refuses, and fits a 32-bit float."""


class Part(NamedTuple):
    """A component of a column, such as a date's weekday: numbers, or each text's alphabetical rank. NaN is null."""

    values: Array
    is_text: bool = False
    words: Any = None
    """For text of several words, a sparse matrix that tells which row has which word."""


def parts_of(column: pl.Series) -> Iterator[Part]:
    """Take a column apart, without a look at the label or the split."""
    dtype = column.dtype
    if isinstance(dtype, pl.Struct):
        for field in column.struct.unnest():
            yield from parts_of(field)
    elif isinstance(dtype, pl.List | pl.Array):
        items = column.cast(pl.List(dtype.inner)).list
        yield from parts_of(items.len())
        yield from parts_of(items.join(" ") if dtype.inner == pl.String else items.first())
        if dtype.inner.is_numeric():
            yield from parts_of(items.mean())
    elif dtype.is_numeric() or dtype.is_temporal() or dtype in (pl.Boolean, pl.Null):
        numbers = column.to_physical() if dtype.is_temporal() else column
        yield Part(numbers.cast(pl.Float64).to_numpy().clip(-HUGE, HUGE))
        if dtype in (pl.Date, pl.Datetime):
            yield from parts_of(column.dt.weekday())
        if dtype == pl.Datetime:
            yield from parts_of(column.dt.hour())
    else:
        text = column.bin.encode("hex") if dtype == pl.Binary else column.cast(pl.String)
        yield Part(text.rank("dense").cast(pl.Float64).to_numpy(), True, _words(text))


def _words(text: pl.Series) -> Any:
    if text.n_unique() <= FEW_LEVELS or not text.str.contains(r"\w\W+\w").any():
        return None
    words = text.str.to_lowercase().str.extract_all(r"\w+").list.unique().alias("word").to_frame()
    found = (
        words.with_row_index()
        .explode("word", empty_as_null=False)
        .drop_nulls()
        .with_columns(pl.col("word").rank("dense") - 1)
    )
    cells = found["index"].to_numpy(), found["word"].to_numpy()
    return csr_array((np.ones(found.height), cells), shape=(len(text), cells[1].max() + 1))


def encoded(parts: list[Part], target: Target, train: Array) -> Array:
    """A column's numbers on every row of the sample. Those that are the same on all `train` rows are left out."""
    columns: list[Array] = []
    for part in parts:
        columns.append(_ranks_among(part.values, train) if part.is_text else part.values)
        if part.is_text and len(np.unique(part.values[train])) > FEW_LEVELS:
            outcomes = _outcomes(target, train)
            columns += list(_target_encoded(np.nan_to_num(part.values).astype(np.int64), outcomes, train).T)
            if part.words is not None:
                columns += list(_predictive_words(part.words, outcomes, train).T)
    varying = [column for column in columns if _varies(column[train])]
    return np.column_stack(varying) if varying else np.empty((len(target.values), 0))


def _ranks_among(values: Array, train: Array) -> Array:
    """Among the training rows' levels, so that no other row moves them. A new level lies between its neighbours."""
    levels = np.unique(values[train])
    return np.where(np.isnan(values), np.nan, (levels.searchsorted(values) + levels.searchsorted(values, "right")) / 2)


def level_means(levels: Array, outcomes: Array, size: int) -> Array:
    """For each of `size` levels, the smoothed mean of each column of `outcomes`."""
    sums = np.column_stack([np.bincount(levels, column, size) for column in outcomes.T])
    means: Array = (sums + PRIOR_ROWS * outcomes.mean(axis=0)) / (np.bincount(levels, None, size) + PRIOR_ROWS)[:, None]
    return means


def _outcomes(target: Target, train: Array) -> Array:
    outcomes = target.perfect(train)
    commonest = np.argsort(-outcomes.sum(axis=0), kind="stable")
    return outcomes[:, commonest[: 1 if target.kind == "binary" else MOST_OUTCOMES]]


def _target_encoded(levels: Array, outcomes: Array, train: Array) -> Array:
    """Target encoding, cross-fitted on the training rows so that none of them sees its own label."""
    size = levels.max() + 1
    means: Array = (level_means(levels[train], outcomes, size) - outcomes.mean(axis=0))[levels]
    inner = np.random.default_rng(0).permutation(len(train)) % INNER_FOLDS
    for fold in range(INNER_FOLDS):
        rows, others = train[inner == fold], inner != fold
        learned = level_means(levels[train[others]], outcomes[others], size) - outcomes[others].mean(axis=0)
        means[rows] = learned[levels[rows]]
    return means


def _predictive_words(words: Any, outcomes: Array, train: Array) -> Array:
    """Indicators of the words that covary most with the label, scaled by the root of their smoothed counts."""
    seen = words[train]
    association = np.abs(seen.T @ (outcomes - outcomes.mean(axis=0))).max(axis=1) / np.sqrt(
        seen.sum(axis=0) + PRIOR_ROWS
    )
    present: Array = words[:, np.argsort(-association, kind="stable")[:MOST_WORDS]].toarray()
    return present


def _varies(values: Array) -> bool:
    known = values[~np.isnan(values)]
    return bool(len(known) and (len(known) < len(values) or known.min() < known.max()))
