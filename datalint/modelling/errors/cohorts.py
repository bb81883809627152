"""The confusion matrix, and each of its cells as a cohort."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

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
