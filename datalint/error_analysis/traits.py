"""What sets some rows apart from others beyond chance, such as those of one cell of the confusion matrix."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from datalint.analysis.dependence import g_statistic
from datalint.analysis.significance import z_limit
from datalint.error_analysis.binning import Binning, Group
from datalint.error_analysis.outcomes import Outcomes
from datalint.models.target import Array
from datalint.prose import percent

FALSE_ALARMS = 0.001
"""The chance that a search through random errors names anything, however many things it tries."""
LEAST_DIFFERENCE = 0.1
"""On a large table, shares that differ by less are beyond chance and still of no use."""
MOST_TRAITS = 5
"""Weaker ones mostly repeat these through correlated columns."""
MOST_DESCRIBED = 40
"""Of many cohorts, those that get traits: the wrong ones first, by size."""


def standard_errors_needed(tried: int) -> float:
    """With the Bonferroni correction for so many tests."""
    return z_limit(FALSE_ALARMS, tried)


def is_commoner(hits: int, rows: int, other_hits: int, others: int, tried: int) -> bool:
    """Whether `hits` in `rows` is more than among the others, by a useful amount and by a G-test."""
    if not (rows and others) or hits / rows - other_hits / others < LEAST_DIFFERENCE:
        return False
    counts = np.array([[hits, rows - hits], [other_hits, others - other_hits]])
    return g_statistic(counts) > standard_errors_needed(tried) ** 2


class Trait(NamedTuple):
    """A `share` of the rows are in the group, against `others` of the rows that they are compared with."""

    group: Group
    share: float
    others: float
    drives: bool
    """See `Binning.drives`. Such a trait says little but what the model leans on, so it comes after the others."""

    @property
    def words(self) -> str:
        return f"{self.group.words} on {percent(self.share)} against {percent(self.others)}"

    def to_dict(self) -> dict[str, Any]:
        return self.group.to_dict() | {"share": self.share, "others": self.others}


def traits(binnings: Sequence[Binning], counts: Sequence[Array], among: Sequence[Array]) -> tuple[Trait, ...]:
    """The strongest trait of each column. For each binning, `counts` tallies some of the rows that `among` tallies."""
    tried = sum(len(binning.ranges) for binning in binnings)
    found = []
    for binning, own, whole in zip(binnings, counts, among, strict=True):
        inside, outside = ([0, *np.cumsum(tally).tolist()] for tally in (own, whole - own))
        for group in binning.ranges:
            hits, other_hits = (upto[group.stop] - upto[group.start] for upto in (inside, outside))
            if is_commoner(hits, inside[-1], other_hits, outside[-1], tried):
                found.append(Trait(group, hits / inside[-1], other_hits / outside[-1], binning.drives))
    strongest: dict[str, Trait] = {}
    for trait in sorted(found, key=lambda trait: (trait.drives, trait.others - trait.share)):
        strongest.setdefault(trait.group.column, trait)
    return tuple(strongest.values())[:MOST_TRAITS]


def traits_of(binnings: Sequence[Binning], rows: Array) -> tuple[Trait, ...]:
    """Of the rows at these indices, against all the others."""
    return traits(binnings, [binning.counts(rows) for binning in binnings], [binning.totals for binning in binnings])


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


def cohorts_of(outcomes: Outcomes, matrix: Array, binnings: Sequence[Binning]) -> tuple[Cohort, ...]:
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
        np.bincount(of_rows * binning.size + binning.codes, minlength=len(actuals) * binning.size).reshape(
            -1, binning.size
        )
        for binning in binnings
    ]

    def traits_at(line: int, cell: tuple[int, ...]) -> tuple[Trait, ...]:
        if line >= len(described):
            return ()
        peers = (actuals == cell[0]) | (matrix[cell] == matrix[cell[0]].sum())
        return traits(binnings, [tally[line] for tally in tallies], [tally[peers].sum(axis=0) for tally in tallies])

    return tuple(
        Cohort(classes[cell[0]], classes[cell[1]], int(matrix[cell]), traits_at(line, cell))
        for line, cell in enumerate(cells)
    )
