"""The score that slices are compared by, worked out from tallies that add up across groups of rows.

One pass tallies all groups of a column, and a resample is a weighted sum of tallies.
"""

from typing import Protocol

import numpy as np

from datalint.modelling.errors.glimpses import evenly
from datalint.modelling.errors.outcomes import Outcomes
from datalint.modelling.metrics import exact_auc, ratio
from datalint.modelling.target import Array

GRADES = 48
"""Rows are graded by their prediction, in so many steps."""
LEAST_GAP = 0.02
"""In ROC AUC or accuracy. Smaller gaps are beyond chance on a large table, and not worth a day's work."""
LEAST_ERROR_GAP = 0.1
"""As a share of the mean absolute error."""
FEWEST_OF_A_CLASS = 10

Rows = Array | slice


class Yardstick(Protocol):
    """A tally has two lines with a column for each grade, and any axes before them."""

    name: str
    sign: int
    """1 where a higher score is better, and else -1."""
    least_gap: float

    def tally(self, groups: Array, size: int, rows: Rows) -> Array:
        """One for each of `size` groups, given the group of each of `rows`."""

    def score(self, tally: Array) -> Array: ...

    def exact(self, rows: Rows) -> float: ...

    def error(self, tally: Array, reference: Array) -> Array:
        """The least standard error to assume, were the true score `reference`; infinite if it is unknowable."""


def yardstick_for(outcomes: Outcomes) -> Yardstick:
    if outcomes.scores is not None and 0 < np.count_nonzero(outcomes.actual) < len(outcomes):
        return RocAuc(outcomes.actual == outcomes.positive, outcomes.scores)
    if not outcomes.target.classes:
        return Mean("mae", -1, outcomes.loss, _graded(outcomes.predicted, outcomes.predicted))
    grades = outcomes.predicted % GRADES
    if outcomes.chances is not None:
        confidence = outcomes.chances.max(axis=1)
        grades = _graded(confidence, confidence)
    return Mean("accuracy", 1, (outcomes.actual == outcomes.predicted).astype(np.float64), grades)


def due(tallies: Array) -> Array:
    """What each group would tally if its rows fared as all rows of their grade do."""
    whole = tallies.sum(axis=0)
    return np.asarray(tallies.sum(axis=1, keepdims=True) * np.nan_to_num(ratio(whole, whole.sum(axis=0))))


class RocAuc:
    """The lines count negative and positive rows. A grade's rows tie, so only `exact` is exact."""

    name, sign, least_gap = "roc_auc", 1, LEAST_GAP

    def __init__(self, positive: Array, scores: Array) -> None:
        self.positive, self.scores = positive, scores
        self._cells = positive * GRADES + _graded(scores, scores[positive], scores[~positive])

    def tally(self, groups: Array, size: int, rows: Rows) -> Array:
        cells = groups.astype(np.int64) * (2 * GRADES) + self._cells[rows]
        return np.bincount(cells, minlength=size * 2 * GRADES).reshape(size, 2, GRADES).astype(np.float64)

    def score(self, tally: Array) -> Array:
        negatives, positives = tally[..., 0, :], tally[..., 1, :]
        wins = (positives * (negatives.cumsum(axis=-1) - negatives / 2)).sum(axis=-1)
        return ratio(wins, positives.sum(axis=-1) * negatives.sum(axis=-1))

    def exact(self, rows: Rows) -> float:
        return exact_auc(self.positive[rows], self.scores[rows])

    def error(self, tally: Array, reference: Array) -> Array:
        """Hanley and McNeil's, with the rarer class taken as the one that varies more."""
        auc, sizes = np.fmin(self.score(tally), reference).clip(0.5, 1), tally.sum(axis=-1)
        few, many = sizes.min(axis=-1), sizes.max(axis=-1)
        spread = auc * (1 - auc) + (few - 1) * (auc / (2 - auc) - auc**2)
        spread += (many - 1) * (2 * auc**2 / (1 + auc) - auc**2)
        return np.where(few < FEWEST_OF_A_CLASS, np.inf, np.sqrt(ratio(spread, few * many).clip(0)))


class Mean:
    """The mean of a value on each row. The lines hold its sum, and what that lacks of the number of rows."""

    def __init__(self, name: str, sign: int, values: Array, grades: Array) -> None:
        self.name, self.sign, self._grades = name, sign, grades
        # Sums in units of the mean error keep their digits beside the counts, however large or small errors are.
        self._unit = 1.0 if name == "accuracy" else float(values.mean()) or 1.0
        self._values, self._spread = values / self._unit, float(values.std())
        self.least_gap = LEAST_GAP if name == "accuracy" else LEAST_ERROR_GAP * self._unit

    def tally(self, groups: Array, size: int, rows: Rows) -> Array:
        cells = groups.astype(np.int64) * GRADES + self._grades[rows]
        counts, sums = (np.bincount(cells, by, size * GRADES).reshape(size, -1) for by in (None, self._values[rows]))
        return np.stack([counts - sums, sums], axis=1)

    def score(self, tally: Array) -> Array:
        return ratio(tally[..., 1, :].sum(axis=-1), tally.sum(axis=(-2, -1))) * self._unit

    def exact(self, rows: Rows) -> float:
        return float(self._values[rows].mean()) * self._unit

    def error(self, tally: Array, reference: Array) -> Array:
        score, spread = self.score(tally), np.array(self._spread)
        if self.name == "accuracy":
            widest = np.clip(0.5, np.fmin(score, reference), np.fmax(score, reference))
            spread = np.sqrt(widest * (1 - widest))
        return ratio(spread, np.sqrt(tally.sum(axis=(-2, -1)).round()))


def _graded(values: Array, *guides: Array) -> Array:
    """Steps that divide the guides evenly. With one for each class, a rare class is spread over many grades too."""
    shares = np.linspace(0, 1, GRADES // len(guides) + 1)[1:-1]
    edges = np.unique([np.quantile(guide[evenly(len(guide))], shares) for guide in guides])
    return np.searchsorted(edges, values)
