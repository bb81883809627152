"""A model fitted and scored under one choice of features and folds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from datalint.analysis.folds import Fold
from datalint.analysis.scores import Difference, Estimate
from datalint.models import metrics
from datalint.models.estimators import Model, Predict
from datalint.models.target import Array, Target

ENOUGH_IN_COMMON = 1_000
"""So many held-out rows give a score to a few hundredths."""


class Setup(NamedTuple):
    features: tuple[str, ...]
    folds: Sequence[Fold]
    rebuilt: frozenset[str] = frozenset()
    """The features that are as of each prediction, and not as stored."""
    removed: Array | np.bool_ = np.False_
    """The rows that are at fault in themselves, which a plan is drawn without."""

    def without(self, names: Sequence[str]) -> "Setup":
        return self._replace(features=tuple(name for name in self.features if name not in names))


@dataclass(frozen=True, eq=False)
class Trial:
    """`predictors` has one entry for each fold. `weights` are those of `metrics.resampling`, over the sample."""

    setup: Setup
    target: Target
    predictors: Sequence[Predict]
    weights: Array

    @cached_property
    def held_out(self) -> Array:
        return np.asarray(np.any([fold.held_out for fold in self.setup.folds], axis=0))

    @cached_property
    def _predicted(self) -> list[Array]:
        pairs = zip(self.setup.folds, self.predictors, strict=True)
        return [predict(np.flatnonzero(fold.held_out)) for fold, predict in pairs]

    @cached_property
    def scores(self) -> Array:
        """One for each line of the weights."""
        return self.scores_on(self.held_out)

    @property
    def score(self) -> Estimate:
        return Estimate.of(self.scores)

    @property
    def value(self) -> float:
        """The score, without the resamples that its interval takes."""
        return float(self.scores_on(self.held_out, lines=1)[0])

    @property
    def is_scored(self) -> bool:
        """False without folds, and where the held-out labels do not vary."""
        return bool(self.setup.folds and np.isfinite(self.scores[0]))

    def scores_on(self, wanted: Array, lines: int | None = None) -> Array:
        """With only the held-out rows in the mask `wanted`, and only the first `lines` of the weights."""
        rounds: dict[int, list[tuple[Array, Array]]] = {}
        for fold, predicted in zip(self.setup.folds, self._predicted, strict=True):
            kept = wanted[fold.held_out]
            rounds.setdefault(fold.round, []).append((np.flatnonzero(fold.held_out)[kept], predicted[kept]))
        pooled = ([np.concatenate(arrays) for arrays in zip(*folds, strict=True)] for folds in rounds.values())
        return metrics.defined_mean(
            [metrics.score(self.target, rows, predicted, self.weights[:lines, rows]) for rows, predicted in pooled]
        )

    def against(self, other: "Trial", *, whole: bool = False) -> Difference:
        """On the other's held-out rows, where this trial held enough of them out too and `whole` is not asked for."""
        same = bool((self.held_out == other.held_out).all())
        narrowed = not (same or whole or (other.held_out & ~self.held_out).any())
        # A split that was drawn again in time holds out a later period, which may be easier or harder in itself.
        overlaps = not (same or whole) and (other.held_out & self.held_out).sum() >= ENOUGH_IN_COMMON
        own = self.scores_on(other.held_out) if narrowed or overlaps else self.scores
        return Difference(float(own[0]), float(other.scores[0]), Estimate.of(own - other.scores), same or narrowed)


class Evaluator:
    """Fits a model to one target, and never fits or scores the same features on the same rows twice."""

    def __init__(
        self, model: Model, target: Target, weights: Array, rebuilding: Callable[[frozenset[str]], Model] | None = None
    ) -> None:
        """`rebuilding` gives the model of a sample in which some features are rebuilt."""
        self.model, self.target, self.weights, self._rebuilding = model, target, weights, rebuilding
        self._trials: dict[object, Trial] = {}
        self._fitted: dict[tuple[tuple[str, ...], frozenset[str], bytes], Predict] = {}

    def run(self, setup: Setup) -> Trial:
        folds = [fold for fold in setup.folds if fold.is_usable]
        predictors = [self._fit(setup, fold.train) for fold in folds]
        key = setup.features, setup.rebuilt, *predictors, *((fold.held_out.tobytes(), fold.round) for fold in folds)
        return self._trials.setdefault(key, Trial(setup._replace(folds=folds), self.target, predictors, self.weights))

    def _fit(self, setup: Setup, train: Array) -> Predict:
        rebuilt = setup.rebuilt.intersection(setup.features)
        key = setup.features, rebuilt, train.tobytes()
        if key not in self._fitted:
            model = self._rebuilding(rebuilt) if rebuilt and self._rebuilding else self.model
            self._fitted[key] = model.fit(setup.features, self.target, np.flatnonzero(train))
        return self._fitted[key]
