"""What sets some rows apart from others."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from datalint.modelling.errors.facets import Facet, Group
from datalint.modelling.errors.significance import is_commoner
from datalint.modelling.target import Array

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
