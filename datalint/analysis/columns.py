"""A sampled column, in the forms that heuristics need: as numbers, as ranks, and by its distinct values."""

from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from datalint.analysis.arrays import Flags, Floats, Ints
from datalint.analysis.rounding import step_of, usual_step_of

DAY = 86_400e6
"""In microseconds."""
LARGEST_EXACT = 2**53
"""Larger whole numbers, such as ids, collide as floats."""
_INDEX: Any = np.int32
"""Of the indices that are kept for every column. It holds any sample's, in half the memory."""


def is_comparable(dtype: pl.DataType) -> bool:
    return dtype.is_numeric() or dtype.is_temporal() or dtype in (pl.String, pl.Boolean, pl.Null)


def is_number(dtype: pl.DataType) -> bool:
    """A flag counts as 0 or 1."""
    return dtype.is_numeric() or dtype == pl.Boolean


def is_integral(dtype: Any) -> bool:
    """Of a Polars or Narwhals type. Warehouses export their integers as decimals, and Spark holds UInt64 so."""
    return bool(dtype.is_integer() or (dtype.is_decimal() and dtype.scale == 0))


def as_numbers(series: pl.Series) -> Floats:
    """NaN for a null. Times and durations count days."""
    if series.dtype in (pl.Date, pl.Datetime):
        return np.asarray(series.dt.epoch("us").cast(pl.Float64).to_numpy() / DAY)
    if series.dtype == pl.Duration:
        return np.asarray(series.dt.total_microseconds().cast(pl.Float64).to_numpy() / DAY)
    return (series.to_physical() if series.dtype == pl.Time else series).cast(pl.Float64).to_numpy()


def distinct_count(cells: pl.Series) -> int:
    """As `n_unique`, which takes five times as long on a sample's floats."""
    if not cells.dtype.is_float() or cells.is_empty():
        return cells.n_unique()
    ordered = np.sort(cells.to_numpy())
    return int(np.count_nonzero((ordered[1:] != ordered[:-1]) & ~np.isnan(ordered[:-1]))) + 1


@lru_cache(maxsize=8)
def _ones(size: int, dtype: type) -> NDArray[Any]:
    """One array serves all of a wide table's columns."""
    ones: NDArray[Any] = np.ones(size, dtype)
    ones.flags.writeable = False
    return ones


class Column:
    """Each form is computed on first use. A level is a distinct value. `weights` undo uneven sampling.

    `reordering` has the same cells in another order, and so the same levels.
    """

    def __init__(
        self, cells: pl.Series | Floats, weights: Floats | None = None, reordering: "Column | None" = None
    ) -> None:
        self._cells, self._reordering = cells, reordering
        self.weights = _ones(len(cells), np.float64) if weights is None else weights
        self.is_text = isinstance(cells, pl.Series) and cells.dtype == pl.String

    @cached_property
    def series(self) -> pl.Series:
        return self._cells if isinstance(self._cells, pl.Series) else pl.Series(self._cells, nan_to_null=True)

    @cached_property
    def values(self) -> Floats:
        """NaN for a null. Text has none."""
        return as_numbers(self._cells) if isinstance(self._cells, pl.Series) else self._cells

    @property
    def field(self) -> str:
        return self.series.name

    @cached_property
    def known(self) -> Flags:
        if not self.has_nulls:
            return _ones(len(self._cells), np.bool_)
        return self.series.is_not_null().to_numpy() if self.is_text else np.asarray(~np.isnan(self.values))

    @cached_property
    def has_nulls(self) -> bool:
        return self.series.has_nulls() if self.is_text else bool(np.isnan(self.values).any())

    def only(self, rows: Flags) -> "Column":
        """The numbers of some rows."""
        return self if rows.all() else Column(self.values[rows], self.weights[rows])

    def _without_nulls(self, cells: NDArray[Any]) -> NDArray[Any]:
        return cells[self.known] if self.has_nulls else cells

    @cached_property
    def _sort_keys(self) -> NDArray[Any]:
        """Text is hashed, so its levels come in no meaningful order."""
        if self.is_text:
            return self.series.hash().to_numpy()
        is_integer = isinstance(self._cells, pl.Series) and is_integral(self._cells.dtype)
        collides = is_integer and (np.abs(self.values) > LARGEST_EXACT).any()
        return self.series.rank("dense").to_numpy() if collides else self.values

    @cached_property
    def _unique(self) -> tuple[Floats, Ints]:
        if self._reordering:
            return self._reordering._unique
        ordered = np.sort(self._without_nulls(self._sort_keys))
        changes = ordered[1:] != ordered[:-1]
        if changes.all():
            return ordered, _ones(len(ordered), np.intp)
        bounds = np.concatenate([[0], changes.nonzero()[0] + 1, [len(ordered)]])
        return ordered[bounds[:-1]], bounds[1:] - bounds[:-1]

    @cached_property
    def counts(self) -> Ints:
        """The rows of each level."""
        return self._unique[1]

    @cached_property
    def cardinality(self) -> int:
        return len(self.counts)

    @property
    def is_binary(self) -> bool:
        return self.cardinality == 2

    @cached_property
    def levels(self) -> Floats:
        """The distinct numbers, in ascending order."""
        return self._unique[0] if self._sort_keys is self.values else self.values[self.first]

    @cached_property
    def order(self) -> Ints:
        """The rows that have a value, by level."""
        order = np.argsort(self._without_nulls(self._sort_keys))
        return (np.flatnonzero(self.known)[order] if self.has_nulls else order).astype(_INDEX)

    @cached_property
    def first(self) -> Ints:
        """A row of each level."""
        return self.order.take(np.cumsum(self.counts) - self.counts)

    @cached_property
    def codes(self) -> Ints:
        """Each row's level, as a dense rank from 0. A null has the code `cardinality`."""
        codes, ranks = np.full(len(self._cells), self.cardinality, _INDEX), np.arange(self.cardinality, dtype=_INDEX)
        codes[self.order.astype(np.intp)] = ranks if len(ranks) == len(self.order) else ranks.repeat(self.counts)
        return codes

    def value(self, code: int | np.integer[Any]) -> Any:
        return self.series[int(self.order[self.counts[:code].sum()])]

    def against(self, classes: Ints, count: int) -> Ints:
        """The contingency table: rows by class and level. The last column is for nulls."""
        width = self.cardinality + 1
        return np.bincount(classes * width + self.codes, minlength=count * width).reshape(count, width)

    @cached_property
    def _total_weight(self) -> np.float64:
        return np.float64(self._without_nulls(self.weights).sum())

    def _average(self, cells: NDArray[Any]) -> float:
        return float(self._without_nulls(cells).dot(self._without_nulls(self.weights)) / self._total_weight)

    @cached_property
    def mean(self) -> float:
        return self._average(self.values)

    @property
    def total(self) -> float:
        return float(self.mean * self._total_weight)

    @cached_property
    def deviation(self) -> float:
        return float(np.sqrt(self._average((self.values - self.mean) ** 2)))

    @cached_property
    def standard_error(self) -> float:
        """Of the mean, in standard deviations, by Kish's effective sample size."""
        return float(np.sqrt(self._average(self.weights) / self._total_weight))

    def share_below(self, value: float) -> float:
        return self._average(self.values < value)

    def share_above(self, value: float) -> float:
        return self._average(self.values > value)

    def quantiles(self, shares: Floats) -> Floats:
        """Weighted, by the inverted distribution function, which NumPy offers only from version 2."""
        is_even = self.weights.min() == self.weights.max()
        cumulative = (self.counts if is_even else np.bincount(self.codes, self.weights)[: self.cardinality]).cumsum()
        return np.asarray(self.levels[cumulative.searchsorted(shares * cumulative[-1])])

    @cached_property
    def step(self) -> float:
        return step_of(self.levels)

    @cached_property
    def usual_step(self) -> float:
        return usual_step_of(self.values[self.known & (self.values != 0)])


def can_equal(first: Column, second: Column) -> bool:
    """Whether their types allow `==`."""
    one, other = first.series.dtype, second.series.dtype
    return one == other or (one.is_numeric() and other.is_numeric())
