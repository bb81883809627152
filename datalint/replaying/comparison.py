"""Which cells of a column differ between two builds, other than by float noise or by renumbered categories."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import polars as pl

from datalint.analysis.arrays import Flags, Floats
from datalint.analysis.columns import is_number
from datalint.analysis.rounding import step_of
from datalint.replaying.edits import Rows
from datalint.replaying.sources import like

NOISE = {np.float64: (1e-9, 1e-6), np.float32: (1e-5, 1e-4)}
"""As shares of a value and of its column's spread. Sums in another order lose a few digits, and a standard deviation
half of them; replaced values move a leak by whole percents."""
FINE_STEP = 0.02
"""Noise tips a rounded value by one step. A step above this share of the spread is a difference in its own right."""
ROWS_PER_CATEGORY = 3
"""Values that repeat less often than this, on average, are amounts or ids."""
EXACT_STEP = 1 / 64
"""Counts, halves and quarters are multiples of it. Float32 holds them exactly, so they say nothing of the type."""
SAMPLE_ROWS = 5_000
"""Enough to tell a column's spread, its grid and its kind."""


def _floats(column: pl.Series) -> Floats:
    return column.cast(pl.Float64, strict=False).to_numpy()


class Reference:
    """One column of the unchanged build."""

    def __init__(self, column: pl.Series) -> None:
        self.column = column

    def differing(self, other: pl.Series, rows: Rows, theirs: Rows) -> Rows:
        """Those of `rows` whose value is not that of `other` at `theirs`."""
        if not is_number(self.column.dtype):
            return rows[self._unequal(self.column.gather(rows), like(other, self.column).gather(theirs))]
        if self.column.dtype.is_integer() and other.dtype.is_integer():
            return rows.compress(self.column.gather(rows).ne_missing(other.gather(theirs)).to_numpy())
        return rows[self._apart(self._values[rows], _floats(other)[theirs])]

    def is_artefact(self, other: pl.Series, rows: Rows, theirs: Rows, is_category: Callable[[int], bool]) -> bool:
        """Whether `rows` differ only by rounding or recoding. `is_category` knows the sources' numbers of levels."""
        if not self.column.dtype.is_numeric():
            return False
        was, now = self._values[rows], _floats(other)[theirs]
        return self._is_rounding(was, now) or self._is_recoding(was, now, is_category)

    def is_blank(self, rows: Rows) -> bool:
        """Whether it is the indicator of a category that none of these rows has."""
        return is_number(self.column.dtype) and not np.nan_to_num(self._values[rows]).any()

    @cached_property
    def is_indicator(self) -> bool:
        return is_number(self.column.dtype) and bool(np.isin(self._sample, (0, 1)).all())

    @cached_property
    def _values(self) -> Floats:
        return _floats(self.column)

    @cached_property
    def _sample(self) -> Floats:
        column = self.column
        while column.dtype in (pl.List, pl.Array):
            column = column.head(SAMPLE_ROWS).explode(empty_as_null=False)
        values = _floats(column)
        finite = values[np.isfinite(values)]
        return finite[:: len(finite) // SAMPLE_ROWS + 1]

    @cached_property
    def _spread(self) -> float:
        """The median deviation among the values that deviate at all."""
        deviations = np.abs(self._sample - np.median(self._sample)) if len(self._sample) else self._sample
        return float(np.median(deviations[deviations > 0])) if deviations.any() else 0.0

    @cached_property
    def _noise(self) -> tuple[float, float]:
        with np.errstate(over="ignore"):
            is_single = (self._sample.astype(np.float32) == self._sample).all() and (self._sample % EXACT_STEP).any()
        relative, absolute = NOISE[np.float32 if is_single else np.float64]
        return relative, absolute * self._spread

    def _apart(self, was: Floats, now: Floats) -> Flags:
        apart: Flags = was != now
        if apart.any():
            apart[apart] = ~np.isclose(now[apart], was[apart], *self._noise, equal_nan=True)
        return apart

    def _unequal(self, was: pl.Series, now: pl.Series) -> Flags:
        unequal: Flags = was.ne_missing(now).to_numpy(writable=True)
        inner = getattr(was.dtype, "inner", None)
        if inner is not None and inner.is_float():
            for row in np.flatnonzero(unequal).tolist():
                a, b = was[row], now[row]
                unequal[row] = a is None or b is None or len(a) != len(b) or self._apart(_floats(a), _floats(b)).any()
        return unequal

    def _is_rounding(self, was: Floats, now: Floats) -> bool:
        with np.errstate(over="ignore"):
            step = step_of(self._sample) if len(self._sample) else 0
        apart = self._apart(was, now)
        is_fine = 0 < step < 1 and step <= FINE_STEP * self._spread
        return is_fine and bool((np.rint(np.abs(now[apart] - was[apart]) / step) <= 1).all())

    def _is_recoding(self, was: Floats, now: Floats, is_category: Callable[[int], bool]) -> bool:
        """Codes count the categories in sorted order or as first met, so one that is gone renumbers the others."""
        codes = self.column.drop_nulls().unique(maintain_order=True).cast(pl.Float64).to_numpy()
        if not len(codes) or codes.min() not in (-1, 0, 1) or len(codes) * ROWS_PER_CATEGORY > len(self.column):
            return False
        known = ~np.isnan(was)
        if (codes % 1).any() or np.ptp(codes) + 1 != len(codes) or (np.isnan(now) == known).any():
            return False
        before, after = np.unique(np.c_[was[known], now[known]], axis=0).T
        is_one_to_one = len(set(before)) == len(before) == len(set(after))
        if not is_one_to_one or (after % 1).any() or after.min() < codes.min() or after.max() > codes.max():
            return False
        if (np.diff(codes[codes >= 0]) == 1).all() and is_category(len(codes)):
            return True
        # A countdown to the end of the data also keeps its order, but moves every row alike.
        return bool((np.diff(after) > 0).all() and (after <= before).all()) and (
            is_category(len(codes)) or np.ptp(before - after) > 0
        )
