"""How alike two rows are, and how many such pairs chance would give."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from datalint.screens.arrays import Flags, Floats, Ints
from datalint.screens.chance import poisson_tail
from datalint.screens.precision import SLACK

JITTERS = (0.0, 0.002, 0.008, 0.03, 0.08, 0.2)
"""How far numbers may differ, in spreads of their column. Each is judged by itself."""
LEAST_SERIALS = 100
SHELL = 2.5
LOOSE_MARGIN = 5
"""How much surer it must be that rows are copies when they differ both by a wide jitter and in a field."""


@dataclass(frozen=True, eq=False)
class Trait:
    """A column of a sample, as numbers with NaN for null. Where these only name its values, `is_amount` is false."""

    values: Floats
    is_amount: bool

    @cached_property
    def _known(self) -> Floats:
        return np.sort(self.values[~np.isnan(self.values)])

    @cached_property
    def spread(self) -> float:
        """A deviation that outliers do not widen. Serial numbers have none: the next one names something else."""
        if not (self.is_amount and len(self._known)):
            return 0.0
        low, high = self._known[[len(self._known) // 4, 3 * len(self._known) // 4]]
        levels, extent = np.unique(self._known), self._known[-1] - self._known[0]
        is_dense = len(levels) > max(LEAST_SERIALS, extent / 3) and (levels % 1 == 0).all()
        if is_dense and abs(high - low - extent / 2) < extent / 10:
            return 0.0
        return float((high - low) / 1.35 or self._known.std())

    @cached_property
    def _slack(self) -> float:
        """None for times and serial numbers, whose last digits are all that tells them apart."""
        return SLACK if self.is_amount and self.spread > 1e-3 * np.abs(self._known).max(initial=0) else 0.0

    def reach(self, values: Floats, jitter: float) -> Floats:
        return np.abs(values) * self._slack + jitter * self.spread

    def agree(self, ones: Floats, others: Floats, jitter: float) -> Flags:
        return np.asarray((np.abs(ones - others) <= self.reach(ones, jitter)) | (np.isnan(ones) & np.isnan(others)))

    def chance(self, jitter: float) -> float:
        """That two rows agree. A tenth of a pair is added, since seeing none does not rule one out."""
        known, rows, reach = self._known, len(self.values), self.reach(self._known, jitter)
        near = np.searchsorted(known, known + reach, side="right") - np.searchsorted(known, known - reach)
        return float((near.sum() + (rows - len(known)) ** 2 - rows + 0.2) / (rows * (rows - 1) + 1))


class Copies(NamedTuple):
    pairs: Ints
    expected: float
    jitter: float
    changed: list[int]
    """The traits that differ beyond the jitter in some pairs, the commonest first."""


def copies(
    traits: Sequence[Trait], cells: Sequence[Floats], pairs: Ints, all_pairs: float, margin: float, level: float
) -> Copies | None:
    """The pairs of places in `cells` that agree in the last trait, the label, and in all others but at most one.

    Chance is judged from the pairs that differ in one trait more, scaled by that trait's odds of agreeing. So `pairs`
    must have been found without regard to several of the traits.
    """
    misses = np.zeros(len(pairs), dtype=np.intp)
    for trait, column in zip(traits, cells, strict=True):
        misses += ~trait.agree(column[pairs[:, 0]], column[pairs[:, 1]], SHELL * JITTERS[-1])
        pairs, misses = pairs[misses <= 2], misses[misses <= 2]

    def differences(jitter: float) -> Flags:
        both = zip(traits, cells, strict=True)
        return np.stack([~t.agree(c[pairs[:, 0]], c[pairs[:, 1]], jitter) for t, c in both], axis=1)

    found = []
    for jitter in JITTERS if len(pairs) else ():
        differ, wider = differences(jitter), differences(SHELL * jitter)
        expected = _by_chance(differ, np.array([trait.chance(jitter) for trait in traits]), all_pairs)
        # One kind of pair for each trait that may differ, and a last for none.
        near, kind = differ.sum(axis=1) <= 1, np.where(differ.any(axis=1), differ.argmax(axis=1), len(traits))
        held_out = np.unique(np.stack([kind, pairs[:, 0]])[:, near], axis=1)[0]
        seen = np.bincount(held_out, minlength=len(traits) + 1)
        seen[len(traits) - 1] = 0
        # Copies stand apart. Along a trend or a path, there are ever more pairs a little further out.
        further = wider[~near & (wider.sum(axis=1) <= 1)]
        shell = np.append(further.sum(axis=0), 0) + (~further.any(axis=1)).sum()
        allowed = margin * expected * np.append(np.full(len(traits), LOOSE_MARGIN if jitter > JITTERS[1] else 1), 1)
        beyond = (seen > allowed) & (seen > shell)
        if poisson_tail(seen[beyond].sum(), allowed[beyond].sum()) < level:
            changed = [int(place) for place in np.argsort(-seen[:-1], kind="stable") if beyond[place]]
            found.append(Copies(pairs[near & beyond[kind]], float(expected[beyond].sum()), jitter, changed))
    most = max((len(one.pairs) for one in found), default=0)
    nearly_all = [one for one in found if len(one.pairs) >= 0.9 * most]
    return min(nearly_all, key=lambda one: (len(one.changed), one.jitter), default=None)


def _by_chance(differ: Flags, chances: Floats, all_pairs: float) -> Floats:
    """How many pairs chance would make differ in each trait alone, and lastly in none."""
    odds, misses = chances / np.maximum(1 - chances, 1e-9), differ.sum(axis=1)
    once, twice = differ[misses == 1].sum(axis=0), differ[misses == 2].astype(np.float64)
    neighbours = np.vstack([(twice.T @ twice) * (1 - np.eye(len(chances))), once])
    if_independent = all_pairs * chances.prod() * np.append(1 / odds, 1)
    return np.asarray(np.maximum((neighbours * odds).max(axis=1), if_independent))
