"""Scales and imputed means that were exact over all rows until some rows or cells were lost.

A fitted step makes some terms sum to zero over its rows. Once a few of those are gone no sum is exact, but the training
rows' sum and the others' still nearly cancel. One column does that by chance; several do not.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from datalint.analysis.arrays import Floats, Ints
from datalint.analysis.columns import Column
from datalint.analysis.fits import fits
from datalint.analysis.sampling import Sample, at_hand, sampled
from datalint.analysis.significance import log_choose, log_p_limit
from datalint.checks.context import Context
from datalint.checks.preprocessing_before_split import Trace
from datalint.checks.preprocessing_before_split.imputed_values import Candidate
from datalint.checks.preprocessing_before_split.scaling import SCALING_Z, looks_standard
from datalint.checks.preprocessing_before_split.sums import power_sums
from datalint.dataset.rows import count

MOST_POOLED = 32
"""Columns are judged in batches of this size, so that the work grows only with their number."""
LEAST_OWN_VARIANCE = 0.15
"""A term that the others explain but for this share of its variance is left out: blanked cells would swamp the rest."""
MOST_SCATTER = 2
"""An allowed set's miss counts up to so many times the variance that the held-out rows would cause by chance. More is
drift, which has one direction in all columns, so that rows purged from training can cancel the held-out ones."""


class Moments(NamedTuple):
    """A step that a column may have had, and the terms that it makes sum to zero, as polynomials for `power_sums`."""

    name: str
    step: str
    terms: tuple[tuple[float, float, float], ...]


def _moments(name: str, numbers: Column, imputed: Sequence[Candidate]) -> Moments | None:
    centre = numbers.mean
    if looks_standard(numbers):
        return Moments(name, "standardised", ((centre, 1, 0), (centre**2 - 1, 2 * centre, 1)))
    value = next((one.value for one in imputed if not one.keys), None)
    return None if value is None else Moments(name, "imputed with the mean", ((centre - value, 1, 0),))


def nearly_exact(context: Context, columns: Mapping[str, Sequence[Candidate]]) -> Iterator[Trace]:
    """`columns` has the suspected imputations of each."""
    data = context.data
    view, split = sampled(data), fits(data)
    suspects = [one for name, imputed in columns.items() if (one := _moments(name, view.numbers[name], imputed))]
    if len(suspects) < 2:
        return
    batches, sums = math.ceil(len(suspects) / MOST_POOLED), power_sums(data, [one.name for one in suspects])
    limit = log_p_limit(context.threshold("significance") / SCALING_Z, batches * len(split.forbidden))
    sizes = list(at_hand(data).measure({f: count(fit.member) for f, fit in enumerate(split.every)}).values())
    for start in range(batches):
        batch = suspects[start::batches]
        totals = np.concatenate([one.terms @ own for one, own in zip(batch, sums[start::batches], strict=True)])
        owners = np.array([c for c, one in enumerate(batch) for _ in one.terms])
        covariance = np.cov(_terms(view, batch), aweights=view.weights)
        for f, fit in enumerate(split.forbidden):
            compared = totals[:, [f, *range(len(split.forbidden), len(sizes))]]
            log_p, ratio, nearest = min(_subsets(compared, covariance, owners, sizes[f] - sizes[-1]))
            if log_p < limit:
                words = (
                    f"rows or cells seem to be gone, but over {len(nearest)} such columns the moments still fit "
                    f"at least {ratio**-0.5:.1f} times as closely there as on {split.allowed[0].title}"
                )
                yield from (Trace(batch[c].name, f"{batch[c].step} over {fit.title}", words) for c in nearest)
                break


def _terms(view: Sample, batch: Sequence[Moments]) -> Floats:
    """A row for each term. A missing cell adds nothing to a sum."""
    centred = ((one, (x := view.numbers[one.name]).values - x.mean) for one in batch)
    return np.nan_to_num([np.polyval(term[::-1], values) for one, values in centred for term in one.terms])


def _subsets(
    totals: Floats, covariance: Floats, owners: Ints, held_out: float
) -> Iterator[tuple[float, float, list[int]]]:
    """For the nearest column, the nearest two and so on: the `log_p` of their ratio, that ratio, and the columns.

    `totals` has a row for each term, with its sum over the forbidden rows and then over each allowed set. The ratio is
    of their squared Mahalanobis lengths, by Gram-Schmidt. If the step was fitted on allowed rows, or on none, the other
    rows' sum has an unrelated direction, which must lie within a spherical cap for the two to cancel.
    """
    variances, columns = np.diag(covariance), owners.max() + 1
    order = np.argsort(np.bincount(owners, totals[:, 0] ** 2 / variances) / np.bincount(owners)).tolist()
    lengths, freedom = np.zeros(totals.shape[1]), 0
    for size, column in enumerate(order, 1):
        for t in np.flatnonzero(owners == column):
            if covariance[t, t] > LEAST_OWN_VARIANCE * variances[t]:
                lengths, freedom = lengths + totals[t] ** 2 / covariance[t, t], freedom + 1
                slopes = covariance[t] / covariance[t, t]
                totals, covariance = totals - np.outer(slopes, totals[t]), covariance - np.outer(slopes, covariance[t])
        # One row's worth is added to each, so that two sums of mere rounding error do not differ.
        allowed = min(lengths[1:].min(), MOST_SCATTER * held_out * freedom)
        ratio = min(float((lengths[0] + freedom) / (allowed + freedom)), 1)
        tries = log_choose(columns, size) + math.log(columns)
        yield ((freedom - 1) / 2 * math.log(ratio) - math.log(2) + tries if size > 1 else 0), ratio, order[:size]
