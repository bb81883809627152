"""What is fitted: the shape of a model, and the seeded trees that are the default."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple, Protocol

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier, HistGradientBoostingRegressor
from threadpoolctl import ThreadpoolController

from datalint.models.encoding import Part, encoded, parts_of
from datalint.models.sample import Sample
from datalint.models.target import Array, Target

MOST_BOOSTED_CLASSES = 5
"""Boosting grows a tree for each class in every round. The trees of a forest each serve all classes."""
FOREST = {"n_estimators": 24, "max_features": 0.6}
"""Scores as boosting does, at the cost of boosting two or three classes."""
QUANTILES = 255
"""As many as boosting's own bins."""
ROWS_PER_LEAF = 375
"""Trees get a leaf for so many training rows, within LEAVES. Full trees on a small table lose to one feature."""
LEAVES = (7, 31)
"""From three levels of splits to scikit-learn's default."""
LEAF_ROWS = (2, 20)
"""The least rows in a leaf: at most scikit-learn's default, and never one, which would only repeat a row."""
LEAVES_PER_CLASS = 20
"""Within LEAF_ROWS, a leaf is so small that a table (in a forest, a mean class) could fill this many."""


class Capacity(NamedTuple):
    """How closely the default model follows its training rows."""

    boosting: Mapping[str, float]
    forest_leaf: float
    """The least rows in a forest's leaf, as a multiple of the default."""


USUAL = Capacity({"max_iter": 60, "learning_rate": 0.12}, 1)
"""Scores about as scikit-learn's default does, in fewer steps, and with trees that grow with the table."""
MEMORISING = Capacity({"max_iter": 60, "learning_rate": 0.15, "max_leaf_nodes": LEAVES[1]}, 0.5)
"""About as far as scikit-learn's default goes, in fewer steps. It recognises rows and entities, as users' models do."""
REGULARISED = Capacity({"max_iter": 30, "learning_rate": 0.1, "max_depth": 2}, 5)
"""Too plain to overfit."""


class Predict(Protocol):
    def __call__(self, rows: Array, swapped: tuple[str, Array] | None = None) -> Array:
        """Predictions for these rows of the sample. `swapped` names a feature, and the rows to read it from instead."""


class Model(Protocol):
    words: str

    def fit(self, features: Sequence[str], target: Target, train: Array) -> Predict:
        """Learn from the rows of the sample at the indices `train`."""


class Trees:
    """See `Model`. Histogram gradient boosting or, for many classes, a forest."""

    def __init__(self, sample: Sample, capacity: Capacity = USUAL) -> None:
        self.sample, self.is_forest = sample, len(sample.target.classes) > MOST_BOOSTED_CLASSES
        self.words = "extremely randomised trees" if self.is_forest else "histogram gradient boosting"
        self.capacity = capacity
        self._parts: dict[str, list[Part]] = {}

    def matrix(self, features: Sequence[str], target: Target, train: Array) -> tuple[Array, dict[str, slice]]:
        """Every row of the sample as numbers, and the columns that each feature became."""
        blocks, spans, width = [np.empty((len(self.sample), 0))], {}, 0
        for name in features:
            if name not in self._parts:
                self._parts[name] = list(parts_of(self.sample.column(name)))
            blocks.append(encoded(self._parts[name], target, train))
            spans[name] = slice(width, width := width + blocks[-1].shape[1])
        return np.hstack(blocks), spans

    def fit(self, features: Sequence[str], target: Target, train: Array) -> Predict:
        matrix, spans = self.matrix(features, target, train)
        if not matrix.shape[1] or np.ptp(target.values[train]) == 0:
            return constant(target, train)
        if self.is_forest:
            matrix = np.column_stack([_quantile_bins(column, train) for column in matrix.T])
            usual = np.clip(len(train) // (LEAVES_PER_CLASS * len(target.classes)), *LEAF_ROWS)
            leaf = usual * self.capacity.forest_leaf
            estimator = ExtraTreesClassifier(**FOREST, min_samples_leaf=round(leaf), random_state=0)
        else:
            booster = HistGradientBoostingRegressor if target.kind == "numeric" else HistGradientBoostingClassifier
            settings = {
                "min_samples_leaf": int(np.clip(len(train) // LEAVES_PER_CLASS, *LEAF_ROWS)),
                "max_leaf_nodes": int(np.clip(len(train) // ROWS_PER_LEAF, *LEAVES)),
                **self.capacity.boosting,
            }
            estimator = booster(**settings, early_stopping=False, random_state=0)
        with _one_thread():
            estimator.fit(matrix[train], target.values[train])

        def predict(rows: Array, swapped: tuple[str, Array] | None = None) -> Array:
            with _one_thread():
                return predictions(estimator, matrix_rows(matrix, spans, rows, swapped), target)

        return predict


def _quantile_bins(values: Array, train: Array) -> Array:
    """A forest draws thresholds evenly over a column's range, which outliers would stretch. Nulls lie well below it."""
    known = np.sort(values[train][~np.isnan(values[train])])
    if len(edges := np.unique(known)) > QUANTILES:
        edges = np.unique(known[np.linspace(0, len(known) - 1, QUANTILES).astype(np.int64)])
    return np.where(np.isnan(values), -len(edges), edges.searchsorted(values)).astype(np.float32)


def constant(target: Target, train: Array) -> Predict:
    """The mean label of the training rows, or each class's share of them."""
    mean = target.perfect(train).mean(axis=0)
    return lambda rows, swapped=None: np.tile(mean, (len(rows), 1))


def matrix_rows(matrix: Array, spans: Mapping[str, slice], rows: Array, swapped: tuple[str, Array] | None) -> Array:
    chosen: Array = matrix[rows]
    if swapped:
        name, donors = swapped
        chosen[:, spans[name]] = matrix[donors, spans[name]]
    return chosen


def predictions(estimator: Any, inputs: Any, target: Target, labels: Array | None = None) -> Array:
    """A fitted estimator's output in the target's shape. It knows the classes as `labels`, or else by index."""
    if target.kind == "numeric":
        return np.asarray(estimator.predict(inputs), dtype=np.float64).reshape(-1, 1)
    labels = np.arange(len(target.classes)) if labels is None else labels
    if hasattr(estimator, "predict_proba"):
        known = np.asarray(estimator.predict_proba(inputs))
    elif hasattr(estimator, "decision_function"):
        margins = np.asarray(estimator.decision_function(inputs))
        known = np.column_stack([-margins, margins]) if margins.ndim == 1 else margins
    else:
        return np.asarray(np.asarray(estimator.predict(inputs))[:, None] == labels, dtype=np.float64)
    spread = np.zeros((len(known), len(labels)))
    spread[:, np.searchsorted(labels, estimator.classes_)] = known
    return spread


def _one_thread() -> Any:
    """Fits this small gain little from more threads, and slow down many times over when the cores are busy."""
    return _thread_pools().limit(limits=1, user_api="openmp")


@cache
def _thread_pools() -> Any:
    return ThreadpoolController()
