"""Scores, on the rows as they are and on many resamples of them at once."""

import math

import numpy as np

from datalint.analysis.rounding import FLOAT64_ERROR
from datalint.analysis.scores import FEWEST_CLUSTERS
from datalint.models.target import Array, Target

RESAMPLES = 200
"""Enough for a standard error to within 5%."""


def resampling(clusters: Array) -> Array:
    """Cluster bootstrap weights, one column for each row. The first line is all ones.

    Scores under the same weights are paired on the rows that they have in common. Where clusters are few,
    rows are resampled instead.
    """
    size = clusters.max() + 1
    if size < FEWEST_CLUSTERS:
        clusters, size = np.arange(len(clusters)), len(clusters)
    rng = np.random.default_rng(0)
    weights = np.ones((RESAMPLES + 1, size), np.uint8)
    for line in weights[1:]:
        line[:] = np.bincount(rng.integers(size, size=size), minlength=size)
    return weights[:, clusters]


def score(target: Target, rows: Array, predicted: Array, weights: Array | None = None) -> Array:
    """The target's metric for each line of `weights`, which has a column for each of `rows`; NaN where undefined.

    With several classes, it is the mean over those present of each one's ROC AUC against the rest.
    """
    truth = target.values[rows]
    if not len(truth):
        return np.full(1 if weights is None else len(weights), np.nan)
    if target.kind == "numeric":
        return r2(truth, predicted[:, 0], np.ones((1, len(truth))) if weights is None else weights)
    classes = [1] if target.kind == "binary" else np.unique(truth)
    return defined_mean([roc_auc(truth == code, predicted[:, code], weights) for code in classes])


def roc_auc(positive: Array, predicted: Array, weights: Array | None = None) -> Array:
    """The chance that a positive row outranks a negative one, a tie counting half: Mann and Whitney's U, scaled.

    It equals scikit-learn's, but sorts once for all the lines of `weights`, where that would sort for each resample.
    """
    negatives, positives = predicted[~positive], predicted[positive]

    def outranked(ordered: Array, scores: Array) -> tuple[Array, Array]:
        return np.searchsorted(ordered, scores, "left"), np.searchsorted(ordered, scores, "right")

    if weights is None:
        fewest, most = outranked(np.sort(negatives), np.sort(positives))
        return ratio(np.array([fewest.sum() + most.sum()]) / 2, np.array([len(negatives) * len(positives)]))
    order = np.argsort(negatives)
    below = np.zeros((len(weights), len(negatives) + 1))
    np.cumsum(weights[:, np.flatnonzero(~positive)[order]], axis=1, out=below[:, 1:])
    fewest, most = outranked(negatives[order], positives)
    wins = ((below[:, fewest] + below[:, most]) * weights[:, positive]).sum(axis=1) / 2
    return ratio(wins, weights[:, positive].sum(axis=1) * below[:, -1])


def chance_roc_auc_variance(positive: Array) -> float:
    """The variance of the ROC AUC of random scores, as in the Mann-Whitney U test."""
    pairs = float(positive.sum()) * float((~positive).sum())
    return (len(positive) + 1) / (12 * pairs) if pairs else math.inf


def r2(truth: Array, predicted: Array, weights: Array) -> Array:
    """The share of the variance that the predictions explain. It equals scikit-learn's, for all the lines at once."""
    centred = truth - np.median(truth)
    terms = np.column_stack([np.ones(len(truth)), centred, centred**2, (truth - predicted) ** 2])
    size, total, squares, missed = (weights @ terms).T
    spread = squares - ratio(total**2, size)
    return 1 - ratio(missed, np.where(spread > FLOAT64_ERROR * squares, spread, 0))


def defined_mean(scores: list[Array]) -> Array:
    """Line by line, the mean of the scores that are not NaN."""
    return ratio(np.nansum(scores, axis=0), np.isfinite(scores).sum(axis=0))


def ratio(above: Array, below: Array) -> Array:
    """NaN where there is nothing to divide by."""
    with np.errstate(all="ignore"):
        return np.where(below > 0, above / below, np.nan)
