"""What can be scored with next to no model. Each baseline is a `Model`, and so is scored on the same folds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from datalint.analysis.arrays import spaced
from datalint.dataset.times import LABEL_KNOWN, T0
from datalint.models import metrics
from datalint.models.encoding import level_means, parts_of
from datalint.models.estimators import Model, Predict, constant
from datalint.models.sample import Sample
from datalint.models.target import Array, Target
from datalint.probing.trials import Evaluator, Trial

MOST_BINS = 64
"""Finer bins add next to nothing to a score."""
BIN_EXPONENT = 0.4
"""There are rows ** 0.4 bins, as for the chi-squared test by Mann and Wald's rule."""


class Baseline(NamedTuple):
    words: str
    trial: Trial
    column: str | None = None


def baselines_for(fixed: Trial, sample: Sample, clusters: Array, keys: Sequence[str]) -> dict[str, Baseline]:
    """Those that apply, on the trial's features and folds. `keys` name the entity whose last label counts."""

    def scored(model: Model) -> Trial:
        return Evaluator(model, fixed.target, fixed.weights).run(fixed.setup)

    found = {"constant": Baseline(Constant.words, scored(Constant()))}
    if fixed.setup.features:
        trial = scored(one := OneFeature(sample, clusters))
        column = max(one.chosen, key=one.chosen.count)
        found["one_feature"] = Baseline(f"`{column}` alone", trial, column)
    if keys and T0 in sample.data.times.present:
        last = LastValue(sample, keys)
        if (last.sources[fixed.held_out] >= 0).any():
            found["last_value"] = Baseline(last.words, scored(last))
    return found


class Constant:
    """The training mean; for classes, the same in every fold, since a ranking of one fold above another is no skill."""

    words = "a constant"

    def fit(self, features: Sequence[str], target: Target, train: Array) -> Predict:
        return constant(target, train if target.kind == "numeric" else np.zeros(1, np.int64))


class OneFeature:
    """The mean label in each level or bin of one feature, which is chosen within the training rows."""

    def __init__(self, sample: Sample, clusters: Array) -> None:
        self.sample, self.words = sample, "one feature"
        self.chosen: list[str] = []
        self._clusters = clusters

    def fit(self, features: Sequence[str], target: Target, train: Array) -> Predict:
        if not features:
            return constant(target, train)
        # Whole entities make each half, or the feature that best recognises them would win.
        _, clusters = np.unique(self._clusters[train], return_inverse=True)
        clusters = clusters if clusters.max() else np.arange(len(train))
        first = (np.random.default_rng(0).permutation(clusters.max() + 1) % 2 == 0)[clusters]
        halves = (train[first], train[~first]), (train[~first], train[first])

        def cross_validated(name: str) -> float:
            levels = self._levels(name, train)
            scores = [metrics.score(target, asked, _lookup(levels, target, seen)(asked)) for seen, asked in halves]
            return float(np.nan_to_num(metrics.defined_mean(scores)[0], nan=-np.inf))

        self.chosen.append(max(features, key=cross_validated))
        return _lookup(self._levels(self.chosen[-1], train), target, train)

    def _levels(self, name: str, train: Array) -> Array:
        """From 1; null is 0."""
        part = next(parts_of(self.sample.column(name)), None)
        if part is None or np.isnan(part.values[train]).all():
            return np.zeros(len(self.sample), np.int64)
        if part.is_text:
            return np.nan_to_num(part.values).astype(np.int64)
        known = np.sort(part.values[train][~np.isnan(part.values[train])])
        bins = min(round(len(known) ** BIN_EXPONENT), MOST_BINS)
        edges = np.unique(known)
        if len(edges) > bins:
            edges = np.unique(known[spaced(len(known), bins)[1:]])
        # A spike, such as zero, gets a bin of its own.
        spikes = edges[np.searchsorted(known, edges, "right") - np.searchsorted(known, edges) > len(known) / bins]
        edges = np.union1d(edges, np.nextafter(spikes, np.inf))
        return np.where(np.isnan(part.values), 0, np.searchsorted(edges, part.values, "right") + 1)


def _lookup(levels: Array, target: Target, train: Array) -> Predict:
    means = level_means(levels[train], target.perfect(train), levels.max() + 1)
    return lambda rows, swapped=None: means[levels[rows]]


class LastValue:
    """The entity's latest label that was known at the prediction point; for its first rows, the constant."""

    words = "the entity's last known label"

    def __init__(self, sample: Sample, keys: Sequence[str]) -> None:
        t0 = pl.col(T0)
        known = pl.col(LABEL_KNOWN) if LABEL_KNOWN in sample.data.times.present else t0
        rows = sample.rows.select(T0, entity=sample.entities(keys), known=pl.max_horizontal(known, t0 + 1))
        rows = rows.with_row_index("index").drop_nulls(T0)
        history = rows.sort("known", T0, "index").select("entity", "known", source="index")
        found = rows.sort(T0).join_asof(history, left_on=T0, right_on="known", by="entity", check_sortedness=False)
        self.sources = np.full(len(sample), -1)
        self.sources[found["index"].to_numpy()] = found["source"].cast(pl.Int64).fill_null(-1).to_numpy()

    def fit(self, features: Sequence[str], target: Target, train: Array) -> Predict:
        fallback = constant(target, train)
        return lambda rows, swapped=None: np.where(
            self.sources[rows, None] < 0, fallback(rows), target.perfect(self.sources[rows])
        )
