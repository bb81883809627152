"""A numeric column's values, and how finely they were recorded."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from datalint.screens.arrays import Flags, Floats, Ints, spaced

STEPS = tuple(10.0**-places for places in range(7))
SLACK = 3e-7
"""The relative error of a result that passed through 32-bit floats."""
EXACT = 1e-12
USUAL_SHARE = 0.3
"""A grid is a column's own if this share of its values lies on it. A grid ten times too coarse holds a tenth."""
GLANCE = 200


def on_grid(values: Floats, step: float) -> Flags:
    """Where the values are multiples of `step`, or the 32-bit floats nearest to such."""
    nearest = np.round(values / step) * step
    return np.asarray((np.abs(values - nearest) <= EXACT * np.abs(values)) | (nearest.astype(np.float32) == values))


def step_of(values: Floats) -> float:
    """The coarsest decimal grid that holds all the values; 0 if they were not rounded."""
    return next((s for s in STEPS if on_grid(values[:GLANCE], s).all() and on_grid(values, s).all()), 0.0)


def tolerance(values: Floats, step: float) -> Floats:
    """How far each value may lie from the number that it was rounded from."""
    return step / 2 + SLACK * np.abs(values) + EXACT


@dataclass(frozen=True, eq=False)
class Numbers:
    """A column of a sample. `values` is NaN where a cell is null or infinite; `weights` undo uneven sampling."""

    values: Floats
    weights: Floats

    @cached_property
    def known(self) -> Flags:
        return np.asarray(~np.isnan(self.values))

    @cached_property
    def _tally(self) -> tuple[Floats, Ints]:
        return np.unique(self.values[self.known], return_counts=True)

    @property
    def levels(self) -> Floats:
        """The distinct values, in order."""
        return self._tally[0]

    @property
    def counts(self) -> Ints:
        return self._tally[1]

    @cached_property
    def _moments(self) -> tuple[float, float]:
        values, weights = self.values[self.known], self.weights[self.known]
        mean = (values * weights).sum() / weights.sum()
        return float(mean), float(np.sqrt(((values - mean) ** 2 * weights).sum() / weights.sum()))

    @property
    def mean(self) -> float:
        return self._moments[0]

    @property
    def deviation(self) -> float:
        return self._moments[1]

    @cached_property
    def noise(self) -> float:
        """The standard error of the mean, in deviations."""
        weights = self.weights[self.known]
        return float(np.sqrt((weights**2).sum()) / weights.sum())

    @cached_property
    def step(self) -> float:
        return step_of(self.levels)

    @cached_property
    def usual_step(self) -> float:
        """The grid of the recorded values, which computed ones among them need not be on; 0 if there is none."""
        seen = self.values[self.known & (self.values != 0)]
        seen = seen[spaced(len(seen), GLANCE)]
        step = next((step for step in STEPS if on_grid(seen, step).sum() >= USUAL_SHARE * len(seen)), 0.0)
        halves = seen[on_grid(seen, 0.5) & ~on_grid(seen, 1)]
        return 0.5 if step == 1 and len(set(halves)) > 2 and len(halves) > USUAL_SHARE * len(seen) / 2 else step

    def share_below(self, value: float) -> float:
        return float(self.weights[self.values < value].sum() / self.weights[self.known].sum())

    def share_above(self, value: float) -> float:
        return float(self.weights[self.values > value].sum() / self.weights[self.known].sum())
