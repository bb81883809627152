"""The sums on all rows from which both scales and moments are judged, so that one pass serves the two."""

from collections.abc import Sequence

import narwhals as nw
import numpy as np

from datalint.analysis.arrays import Floats
from datalint.analysis.fits import fits
from datalint.analysis.sampling import finite, sampled
from datalint.dataset.rows import Dataset, shared


def power_sums(data: Dataset, names: Sequence[str]) -> Floats:
    """By column, power and fit: the sums of the finite values to the powers 0, 1 and 2.

    Values count from the sample's mean, so that a large offset costs no precision.
    """
    known, view, every = _power_sums(data), sampled(data), fits(data).every
    new = [name for name in dict.fromkeys(names) if name not in known]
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
