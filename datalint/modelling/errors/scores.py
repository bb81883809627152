"""The metrics of the whole set."""

import numpy as np

from datalint.modelling import metrics
from datalint.modelling.errors.outcomes import Outcomes
from datalint.modelling.target import Array


def class_metrics(outcomes: Outcomes, matrix: Array) -> dict[str, float]:
    """As scikit-learn has them: an undefined ratio is 0, and macro means cover the classes that occur."""
    right, actual, predicted = np.diag(matrix), matrix.sum(axis=1), matrix.sum(axis=0)
    occurs = actual + predicted > 0
    by_class = {
        "precision": right / predicted.clip(1),
        "recall": right / actual.clip(1),
        "f1": 2 * right / (actual + predicted).clip(1),
    }
    binary, accuracy = outcomes.target.kind == "binary", right.sum() / len(outcomes)
    found = {
        "accuracy": accuracy,
        "majority_baseline": actual.max() / len(outcomes),
        **{name: each[outcomes.positive] if binary else each[occurs].mean() for name, each in by_class.items()},
        "macro_f1": by_class["f1"][occurs].mean(),
        "micro_f1": accuracy,
    }
    if outcomes.scores is not None:
        found["roc_auc"] = metrics.exact_auc(outcomes.actual == outcomes.positive, outcomes.scores)
    elif outcomes.chances is not None:
        found["roc_auc"] = metrics.score(outcomes.target, np.arange(len(outcomes)), outcomes.chances)[0]
    return {name: float(value) for name, value in found.items()}


def number_metrics(outcomes: Outcomes) -> dict[str, float]:
    """The baseline is the best constant: the median."""
    actual, residuals = outcomes.actual, outcomes.actual - outcomes.predicted
    return {
        "r2": float(metrics.score(outcomes.target, np.arange(len(outcomes)), outcomes.predicted[:, None])[0]),
        "mae": float(outcomes.loss.mean()),
        "constant_baseline": float(np.abs(actual - np.median(actual)).mean()),
        "rmse": float(np.sqrt(np.mean(residuals**2))),
        "mean_residual": float(residuals.mean()),
    }
