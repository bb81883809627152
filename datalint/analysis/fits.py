"""The rows that a statistic may have been fitted on, and which of those fits the split forbids."""

from collections.abc import Sequence
from typing import NamedTuple

import narwhals as nw
import numpy as np

from datalint import prose
from datalint.analysis.arrays import Floats
from datalint.analysis.sampling import finite, sampled
from datalint.dataset.partitions import Partition, either
from datalint.dataset.rows import Dataset, shared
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


def power_sums(data: Dataset, names: Sequence[str]) -> Floats:
    """By column, power and fit: the sums of the finite values to the powers 0, 1 and 2. Forbidden fits come first.

    Values count from the sample's mean, so that a large offset costs no precision.
    """
    known, view, split = _power_sums(data), sampled(data), fits(data)
    every, new = (*split.forbidden, *split.allowed), [name for name in dict.fromkeys(names) if name not in known]
    if new and view.is_whole:
        members = np.array([view.where(fit.member) for fit in every], float).T
        for name in new:
            values = np.nan_to_num(view.numbers[name].values - view.numbers[name].mean)
            known[name] = np.array([view.numbers[name].known, values, values**2]) @ members
    elif new:
        # One expression stands for all the columns, since building one for each takes longer than the pass.
        masks = {f"in{f}": fit.only(nw.lit(1.0)) for f, fit in enumerate(every)}
        rows = data.frame.select(*(finite(data, name) - view.numbers[name].mean for name in new), **masks)
        totals = (
            total.cast(nw.Float64).name.suffix(f"_{power}_{mask}")
            for mask in masks
            for x in [nw.col(data.fields(new)) * nw.col(mask)]
            for power, total in enumerate((x.count(), x.sum(), (x**2).sum()))
        )
        sums = np.nan_to_num(np.array(data.collect(rows.select(*totals)).row(0), float))
        known |= zip(new, sums.reshape(len(every), -1, len(new)).T, strict=True)
    return np.array([known[name] for name in names])


@shared
def _power_sums(data: Dataset) -> dict[str, Floats]:
    """Of the columns that were asked about so far."""
    return {}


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
