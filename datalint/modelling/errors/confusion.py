"""The confusion matrix, each of its cells as a cohort, and the metrics."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from datalint.modelling import metrics
from datalint.modelling.errors.facets import Facet
from datalint.modelling.errors.outcomes import Outcomes
from datalint.modelling.errors.traits import Trait, traits
from datalint.modelling.target import Array

MOST_DESCRIBED = 40
"""Of many cohorts, those that get traits: the wrong ones first, by size."""


class Cohort(NamedTuple):
    """One cell. Its traits set it apart from the other rows of its actual class, or if there are none, from all."""

    actual: Any
    predicted: Any
    rows: int
    traits: tuple[Trait, ...]

    @property
    def is_wrong(self) -> bool:
        return bool(self.actual != self.predicted)

    @property
    def words(self) -> str:
        return f"actual {self.actual}, predicted {self.predicted}"

    def to_dict(self) -> dict[str, Any]:
        return self._asdict() | {"traits": [trait.to_dict() for trait in self.traits]}


def matrix_of(outcomes: Outcomes) -> Array:
    """Rows are the truth."""
    size = len(outcomes.target.classes)
    return np.bincount(outcomes.actual * size + outcomes.predicted, minlength=size**2).reshape(size, size)


def cohorts_of(outcomes: Outcomes, matrix: Array, facets: Sequence[Facet]) -> tuple[Cohort, ...]:
    """The cells that have rows: the wrong ones first, by size."""
    classes, size = outcomes.target.classes, len(matrix)
    cells = sorted(map(tuple, np.argwhere(matrix)), key=lambda cell: (cell[0] == cell[1], -matrix[cell]))
    described = cells[:MOST_DESCRIBED]
    # Each row is tallied once: in its own cell where that is described, and else with the rest of its actual class.
    actuals = np.array([*(actual for actual, _ in described), *range(size)])
    lines = np.repeat(len(described) + np.arange(size), size).reshape(size, size)
    for line, cell in enumerate(described):
        lines[cell] = line
    of_rows = lines[outcomes.actual, outcomes.predicted]
    tallies = [
        np.bincount(of_rows * facet.size + facet.codes, minlength=len(actuals) * facet.size).reshape(-1, facet.size)
        for facet in facets
    ]

    def traits_at(line: int, cell: tuple[int, ...]) -> tuple[Trait, ...]:
        if line >= len(described):
            return ()
        peers = (actuals == cell[0]) | (matrix[cell] == matrix[cell[0]].sum())
        return traits(facets, [tally[line] for tally in tallies], [tally[peers].sum(axis=0) for tally in tallies])

    return tuple(
        Cohort(classes[cell[0]], classes[cell[1]], int(matrix[cell]), traits_at(line, cell))
        for line, cell in enumerate(cells)
    )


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
