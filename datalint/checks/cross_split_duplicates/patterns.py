"""The values and records that many rows share by nature, such as defaults, and so are no evidence of copying."""

from functools import cached_property

import narwhals as nw
import numpy as np
import polars as pl

from datalint.analysis.arrays import on_sample
from datalint.analysis.columns import distinct_count, is_number
from datalint.io.adapter import Adapter
from datalint.io.table import ROW, Frame, all_of

CROWD = 5
"""More equal rows than this are a common pattern, whose many pairs would drown the rest."""
USUAL_SHARE = 0.02
"""A value that a crowd and this share of all rows hold is a default, which says nothing of who a row is."""
LEAST_CODED, MOST_CODED = 3, 100
"""One value in so many numeric columns of a row is a code. Further columns would add no evidence."""
PROSE_LENGTH = 30
"""Text that is this long on average, and mostly distinct, was written by someone and does not recur by chance."""
FIRST_COLUMNS = 8
"""They nearly always show that no row is blank, and a test of all of a wide table's columns is slow to plan."""


class Blanks:
    """Rows of defaults throughout, or with one code such as -999 in place of every number, where few are like that."""

    def __init__(self, sample: pl.DataFrame) -> None:
        self._sample, self._numbers = sample, [column.name for column in sample if column.dtype.is_numeric()]
        tests = {column.name: _is_default(column) for column in sample[:, :FIRST_COLUMNS]}
        for name in filter(tests.__contains__, self._numbers):
            tests[name] |= nw.col(name).cast(nw.Float64) == nw.col(self._numbers[0]).cast(nw.Float64)
        self._may_be_blank = all_of(tests.values())

    def dropped(self, adapter: Adapter, frame: Frame) -> Frame:
        """The other rows."""
        if adapter.collect(frame.filter(self._may_be_blank).select(ROW).head(1)).is_empty():
            return frame
        return frame.filter(~self._is_blank)

    @cached_property
    def _is_blank(self) -> nw.Expr:
        sample, numbers = self._sample, self._numbers
        if len(numbers) >= LEAST_CODED:
            first, *others = (nw.col(name).cast(nw.Float64) for name in numbers[:MOST_CODED])
            is_coded = all_of([first != 0, *(other == first for other in others)]).fill_null(False)
            if on_sample(sample, is_coded).sum() <= max(CROWD, USUAL_SHARE * len(sample)):
                rest = (_is_default(column) for column in sample if not column.dtype.is_numeric())
                return all_of([is_coded | all_of(_is_default(sample[name]) for name in numbers), *rest])
        return all_of(map(_is_default, sample))


def _is_default(values: pl.Series) -> nw.Expr:
    """Null, zero, or what many rows hold."""
    column, tests = nw.col(values.name), []
    if is_number(values.dtype):
        values, column = values.cast(pl.Float64), column.cast(nw.Float64)
        tests.append(column == 0)
    if values.dtype not in (pl.Float64, pl.String, pl.Date, pl.Datetime):
        # Engines share no way to write such a value, so a column that is mostly one is passed over.
        tests.append(nw.lit(2 * chance_of_agreeing(values) > 1 and len(values) > CROWD))
    elif len(values) - distinct_count(values) >= CROWD:
        value, rows = values.rename("value").value_counts().sort("count", "value").row(-1)
        if value is not None and rows > max(CROWD, USUAL_SHARE * len(values)):
            tests.append(column == value)
    return nw.any_horizontal(column.is_null(), *tests, ignore_nulls=True)


def chance_of_agreeing(values: pl.Series) -> float:
    """That two rows hold the same value. Half a pair is added, since seeing no repeat does not rule one out."""
    counts = np.unique(values.hash().to_numpy(), return_counts=True)[1]
    is_prose = values.dtype == pl.String and values.str.len_chars().sum() >= PROSE_LENGTH * len(values)
    if is_prose and 2 * len(counts) > len(values):
        return 0.0
    return (int((counts * (counts - 1)).sum()) + 1) / (len(values) * (len(values) - 1) + 1)
