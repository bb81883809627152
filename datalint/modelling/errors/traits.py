"""What sets some rows apart from others."""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from datalint.modelling.errors.facets import Facet, Group
from datalint.modelling.target import Array

FALSE_ALARMS = 0.001
"""The chance that a search through pure noise names anything, however many things it tries."""
LEAST_DIFFERENCE = 0.1
"""On a large table, shares that differ by less are beyond chance and still of no use."""
MOST_TRAITS = 5


class Trait(NamedTuple):
    """A `share` of the rows are in the group, against `others` of the rows that they are compared with."""

    group: Group
    share: float
    others: float
    drives: bool
    """See `Facet.drives`. Such a trait says little but what the model leans on, so it comes after the others."""

    @property
    def words(self) -> str:
        return f"{self.group.words} on {self.share:.0%} against {self.others:.0%}"

    def to_dict(self) -> dict[str, Any]:
        return self.group.to_dict() | {"share": self.share, "others": self.others}


def standard_errors_needed(tried: int) -> float:
    """Bonferroni's allowance for having tried so many."""
    return -NormalDist().inv_cdf(FALSE_ALARMS / max(tried, 1))


def is_commoner(hits: int, rows: int, other_hits: int, others: int, tried: int) -> bool:
    """Whether `hits` in `rows` is more than among the others, by a useful amount and by a G-test."""
    if not (rows and others) or hits / rows - other_hits / others < LEAST_DIFFERENCE:
        return False
    rate = (hits + other_hits) / (rows + others)
    cells = [
        (seen, size * chance)
        for size, found in ((rows, hits), (others, other_hits))
        for seen, chance in ((found, rate), (size - found, 1 - rate))
    ]
    return 2 * sum(seen * math.log(seen / due) for seen, due in cells if seen) > standard_errors_needed(tried) ** 2


def traits(facets: Sequence[Facet], counts: Sequence[Array], among: Sequence[Array]) -> tuple[Trait, ...]:
    """The strongest trait of each column. For each facet, `counts` tallies some of the rows that `among` tallies."""
    tried = sum(len(facet.ranges) for facet in facets)
    found = []
    for facet, own, whole in zip(facets, counts, among, strict=True):
        inside, outside = ([0, *np.cumsum(tally).tolist()] for tally in (own, whole - own))
        for group in facet.ranges:
            hits, other_hits = (upto[group.stop] - upto[group.start] for upto in (inside, outside))
            if is_commoner(hits, inside[-1], other_hits, outside[-1], tried):
                found.append(Trait(group, hits / inside[-1], other_hits / outside[-1], facet.drives))
    strongest: dict[str, Trait] = {}
    for trait in sorted(found, key=lambda trait: (trait.drives, trait.others - trait.share)):
        strongest.setdefault(trait.group.column, trait)
    return tuple(strongest.values())[:MOST_TRAITS]


def traits_of(facets: Sequence[Facet], rows: Array) -> tuple[Trait, ...]:
    """Of the rows at these places, against all the others."""
    return traits(facets, [facet.counts(rows) for facet in facets], [facet.totals for facet in facets])
