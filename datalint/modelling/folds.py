"""The rows of a sample that each fit trains on and predicts: as the spec has them, or drawn where it has none."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from datalint import prose
from datalint.dataset.sides import Side
from datalint.dataset.times import LABEL_KNOWN, T0
from datalint.findings import CannotCheck, Problem
from datalint.modelling.entities import new_entities
from datalint.modelling.sample import Sample
from datalint.modelling.target import Array
from datalint.spec.resolved import Spec
from datalint.spec.splits import Split, is_trained_on

HELD_OUT_SHARE = 0.25
MOST_FOLDS = 5
FEWEST_TRAINING_ROWS = 10


@dataclass(frozen=True, eq=False)
class Fold:
    """Two masks over the sample. Folds of one `round` are scored as one set, and the rounds' scores are averaged."""

    train: Array
    held_out: Array
    round: int = 0

    @property
    def is_usable(self) -> bool:
        return bool(self.train.sum() >= FEWEST_TRAINING_ROWS and self.held_out.any())

    def crossed_by(self, groups: Array) -> bool:
        return bool(np.isin(groups[self.held_out], groups[self.train]).any())


class Folds(NamedTuple):
    """Folds, and how they came about."""

    folds: list[Fold]
    words: str


def given_folds(spec: Spec, sample: Sample, faults: Collection[str] = ()) -> Folds:
    """The split as the user has it. One that has to be drawn is sound, but for the rules named in `faults`."""
    data, split = sample.data, spec.model.split
    if scorable := [sides for sides in data.folds if any(side.labelled for side in _held_out(sides))]:
        return _made(sample, scorable)
    if split and not split.is_made and not data.folds:
        folds, words = _planned(spec, sample, split)
        return Folds(folds, f"{words}, as planned")
    apart = [] if "entity-overlap" in faults else new_entities(spec, data)
    why = "the held-out rows have no labels" if data.folds else "no split is made"
    if T0 in data.times.present and "split-not-in-time-order" not in faults:
        latest = matured(sample, _latest_quarter(sample))
        if latest.is_usable and not any(latest.crossed_by(sample.entities(keys)) for keys in apart):
            return Folds([latest], f"the latest quarter, since {why}")
    folds, words = _drawn_quarter(sample, apart[0] if apart else ())
    return Folds(folds, f"{words}, since {why}")


def matured(sample: Sample, fold: Fold) -> Fold:
    """Without the training rows whose labels were not known at the first held-out prediction."""
    t0 = sample.instants(T0)[fold.held_out]
    if LABEL_KNOWN not in sample.data.times.present or np.isnan(t0).all():
        return fold
    return replace(fold, train=fold.train & ~(sample.instants(LABEL_KNOWN) > np.nanmin(t0)))


def _held_out(sides: Sequence[Side]) -> list[Side]:
    return [side for side in sides[1:] if side is sides[-1] or not is_trained_on(side.name, first=False)]


def _made(sample: Sample, made: Sequence[Sequence[Side]]) -> Folds:
    def members(sides: Sequence[Side]) -> Array:
        return np.asarray(np.any([sample.rows[side.field].to_numpy() for side in sides], axis=0))

    folds = [
        Fold(members([side for side in sides if side not in _held_out(sides)]), members(_held_out(sides)), number)
        for number, sides in enumerate(made)
    ]
    if len(folds) == 1:
        return Folds(folds, prose.named(side.name for side in _held_out(made[0]) if side.labelled))
    if len(folds) <= MOST_FOLDS:
        return Folds(folds, f"each of {len(folds)} folds in turn")
    runs = [[folds[place] for place in run] for run in np.array_split(np.arange(len(folds)), MOST_FOLDS)]
    joined = [
        Fold(np.all([one.train for one in run], axis=0), np.any([one.held_out for one in run], axis=0), run[0].round)
        for run in runs
    ]
    # Joining suits folds that take turns; repeated or sliding ones have too few training rows in common.
    if all(one.train.sum() >= 0.7 * run[0].train.sum() for one, run in zip(joined, runs, strict=True)):
        return Folds(joined, f"{len(folds)} folds, joined into {MOST_FOLDS}")
    return Folds([run[-1] for run in runs], f"{MOST_FOLDS} of the {len(folds)} folds in turn")


def _planned(spec: Spec, sample: Sample, plan: Split) -> Folds:
    data = sample.data
    if plan.strategy != "temporal":
        if absent := [name for name in plan.by if name not in data.table]:
            message = f"the split is by {prose.named(absent)}, which the data lacks"
            raise CannotCheck(Problem(message, spec.locate("split", "by")))
        return _drawn_quarter(sample, plan.by)
    if T0 not in data.times.present:
        message = "a temporal split needs a `prediction_point` that is in the data"
        raise CannotCheck(Problem(message, spec.locate("split", "strategy")))
    fold, t0 = _latest_quarter(sample), sample.instants(T0)
    if plan.gap and fold.is_usable:
        fold = replace(fold, train=fold.train & (t0 <= data.clock.shifted(int(t0[fold.held_out].min()), -plan.gap)))
    return Folds([fold], "the latest quarter")


def _latest_quarter(sample: Sample) -> Fold:
    t0 = sample.instants(T0)
    start = moments_at(t0, [1 - HELD_OUT_SHARE])
    return Fold(t0 < start.min(initial=np.inf), t0 >= start.min(initial=np.inf))


def moments_at(t0: Array, shares: Sequence[float]) -> Array:
    """The distinct moments that these shares of the rows precede, or failing that some rows do."""
    timed = t0[~np.isnan(t0)]
    later = timed[timed > timed.min(initial=np.inf)]
    return np.unique(np.maximum(np.quantile(timed, shares, method="higher"), later.min())) if len(later) else later


def _drawn_quarter(sample: Sample, keys: Sequence[str]) -> Folds:
    """Every fourth entity or row, in an order that is random within each class."""
    groups, target = sample.entities(keys), sample.target
    strata = np.zeros(groups.max() + 1)
    if target.kind != "numeric":
        np.maximum.at(strata, groups, target.values)
    order = np.lexsort((np.random.default_rng(0).random(len(strata)), strata))
    held_out = np.isin(groups, order[1 :: round(1 / HELD_OUT_SHARE)])
    return Folds(
        [Fold(~held_out, held_out)], f"a seeded quarter of the {f'{prose.named(keys)} groups' if keys else 'rows'}"
    )
