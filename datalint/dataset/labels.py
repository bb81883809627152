"""Whether a label holds classes or numbers."""

from typing import Literal

import polars as pl

LabelKind = Literal["binary", "multiclass", "numeric"]
MOST_NUMBERED_CLASSES = 10
"""Whole numbers with more distinct values than this are amounts, not class codes."""
LEAST_ROWS_PER_CLASS = 3
"""On average. Ten prices on ten rows are not ten classes."""


def label_kind(labels: pl.Series) -> LabelKind:
    """Judged on the labels of a sample."""
    known = labels.drop_nulls()
    distinct = known.unique()
    if len(distinct) <= 2:
        return "binary"
    if not (known.dtype.is_numeric() or known.dtype.is_temporal()):
        return "multiclass"
    few = len(distinct) <= min(MOST_NUMBERED_CLASSES, len(known) / LEAST_ROWS_PER_CLASS)
    return "multiclass" if few and (distinct.to_physical().cast(pl.Float64) % 1 == 0).all() else "numeric"
