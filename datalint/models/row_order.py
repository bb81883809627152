"""Whether the arrays that a splitter is given hold the rows that it was made for, in the same order.

Columns are known by digests of their values, not by name, so that a bare array is recognised too. One that was
transformed matches nothing, and so says nothing.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from datalint.analysis.columns import is_number

MOST_COLUMNS = 24
"""A few would tell. More allow for those that the model does not get, or gets transformed."""


class Digest(NamedTuple):
    values: int
    """The same in any order."""
    order: int


def digests(columns: Iterable[pl.Series]) -> list[Digest]:
    """Of those that vary, and hold numbers or text."""
    found = []
    for column in columns:
        if is_number(column.dtype):
            column = column.cast(pl.Float32).fill_nan(None)  # the narrowest type that a model's input is cast to
        elif column.dtype not in (pl.String, pl.Categorical, pl.Enum):
            continue
        hashes = (column if column.dtype.is_numeric() else column.cast(pl.String)).hash().to_numpy()
        if (differs := hashes != hashes[:1]).any():
            # A flag and its opposite are in the same order.
            pattern = differs if (hashes[differs] == hashes[differs.argmax()]).all() else hashes
            weights = pl.int_range(len(hashes), eager=True).hash().to_numpy()
            found.append(Digest(int(hashes.sum()), int((pattern * weights).sum())))
    return found


def columns_of(data: Any) -> Iterator[pl.Series]:
    """The first columns of a frame, an array or a list. A sparse matrix gives none."""
    if isinstance(data, pl.DataFrame | pl.Series):
        yield from pl.DataFrame(data).get_columns()[:MOST_COLUMNS]
        return
    if hasattr(data, "iloc") and data.ndim > 1:
        arrays = [values.to_numpy() for _, values in data.iloc[:, :MOST_COLUMNS].items()]
    elif isinstance(data, np.ndarray) or hasattr(data, "iloc"):
        arrays = list(np.asarray(data).reshape(len(data), -1).T[:MOST_COLUMNS])
    else:
        arrays = [data] if isinstance(data, list) else []
    for values in arrays:
        with suppress(TypeError, ValueError, OverflowError):  # objects of mixed types
            yield pl.Series(values.tolist() if getattr(values, "dtype", None) == np.dtype("O") else values)


def is_reordered(own: Iterable[Digest], given: Iterable[Digest]) -> bool:
    """By a majority of the columns, since a permutation test shuffles one on purpose."""
    known = set(own)
    values = {digest.values for digest in known}
    votes = [digest not in known for digest in given if digest.values in values]
    return 2 * sum(votes) > len(votes)
