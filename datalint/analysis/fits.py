"""The rows that a statistic may have been fitted on, and which of those fits the split forbids."""

from collections.abc import Sequence
from typing import NamedTuple

import narwhals as nw

from datalint import prose
from datalint.dataset.partitions import Partition, either
from datalint.dataset.rows import Dataset
from datalint.io.table import ROW


class Fit(NamedTuple):
    title: str
    member: nw.Expr

    def only(self, values: nw.Expr) -> nw.Expr:
        """The values on these rows, and null on the others."""
        return nw.when(self.member).then(values)


ALL_ROWS = Fit("all rows", nw.col(ROW) >= 0)


class Fits(NamedTuple):
    forbidden: tuple[Fit, ...]
    allowed: tuple[Fit, ...]
    """The training rows first; then those with each further set that comes before the scored one."""
    scored: Fit

    @property
    def every(self) -> tuple[Fit, ...]:
        """The forbidden ones first."""
        return (*self.forbidden, *self.allowed)


def fits(data: Dataset) -> Fits:
    """A stored column has one value for all folds, so it may only have been fitted before the first is scored."""
    if not data.folds:
        return Fits((ALL_ROWS,), (), ALL_ROWS)
    partitions, several = data.folds[0], len(data.folds) > 1
    index = _scored(partitions)
    unions = [_union(partitions[: end + 1]) for end in range(len(partitions))]
    # All sets together are all rows, unless some lie in a gap or in another fold.
    repeats_all = sum(partition.rows for partition in partitions) == data.rows
    forbidden = (ALL_ROWS, *unions[index : len(partitions) - repeats_all])
    scored = either(fold[_scored(fold)].member for fold in data.folds)
    return Fits(
        forbidden, tuple(unions[:index]), Fit("the held-out rows" if several else partitions[index].title, scored)
    )


def _scored(partitions: Sequence[Partition]) -> int:
    """The last held-out set that has labels; failing that, the last."""
    return max(
        (index for index, partition in enumerate(partitions) if index and partition.labelled),
        default=len(partitions) - 1,
    )


def _union(partitions: Sequence[Partition]) -> Fit:
    return Fit(
        prose.listed(partition.title for partition in partitions), either(partition.member for partition in partitions)
    )
