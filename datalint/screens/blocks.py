"""Ways to sort rows into blocks, so that copies share a block and few other rows do."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from datalint.screens.arrays import Floats, Ints
from datalint.screens.groupings import Codes, combined
from datalint.screens.likeness import Trait

WIDTHS = (1.0, 0.25, 0.06, 0.015, 0.002, 0.0)
"""Of a bin, in spreads of its column. The wider, the more jitter a copy can have and stay in its bin."""
LEAST_GAIN = 0.2
LEAST_PAIRS = 30
"""With fewer equal pairs in the sample than this, further columns are taken to be independent."""


class Bins(NamedTuple):
    """A trait cut into bins. With no width, each value is a bin."""

    trait: int
    width: float
    shift: float

    def scaled(self, values: Any) -> Any:
        """For arrays and expressions alike. Rounding it down gives the bin."""
        return values / self.width + self.shift


class Planner:
    """Measures how well columns tell rows apart, as minus the log of the chance that two rows share a block."""

    def __init__(self, traits: Sequence[Trait]) -> None:
        self.traits, self.pairs = traits, len(traits[0].values) * (len(traits[0].values) - 1) / 2

    def _codes(self, bins: Bins) -> Codes:
        values = self.traits[bins.trait].values
        return np.asarray((np.floor(bins.scaled(values)) if bins.width else values + 0.0).view(np.uint64))

    def _information(self, codes: Codes) -> float:
        sizes = np.unique(codes, return_counts=True)[1]
        return math.log((self.pairs + 1) / ((sizes * (sizes - 1)).sum() / 2 + 1))

    def plan(
        self, order: Sequence[int], needed: float, widths: Sequence[float], shift: float
    ) -> tuple[list[Bins], float]:
        """The first traits of `order` in the widest bins that give the `needed` information, and what they give."""
        for width in widths:
            chosen: list[Bins] = []
            joint, information = np.zeros(len(self.traits[0].values), dtype=np.uint64), 0.0
            for place in order:
                bins = Bins(place, width * self.traits[place].spread, shift)
                codes = self._codes(bins)
                together = combined([joint, codes])
                measurable = math.log(self.pairs / LEAST_PAIRS + 1)
                total = self._information(together) if information < measurable else math.inf
                total = total if total < measurable else max(information + self._information(codes), information)
                if total - information >= LEAST_GAIN:
                    chosen.append(bins)
                    joint, information = together, total
                if information >= needed and chosen:
                    return chosen, information
        return chosen, information


def pairs_within(blocks: Floats) -> Ints:
    """Every two places with the same block."""
    order = np.argsort(blocks, kind="stable")
    ordered, found, starts = blocks[order], [np.empty((0, 2), dtype=np.intp)], np.arange(len(blocks))
    for lag in range(1, len(blocks)):
        starts = starts[starts + lag < len(blocks)]
        if not len(starts := starts[ordered[starts] == ordered[starts + lag]]):
            break
        found.append(np.stack([order[starts], order[starts + lag]], axis=1))
    return np.concatenate(found)
