"""The rows of a sample that each fit trains on and predicts: as the spec has them, or drawn where it has none."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from sklearn.base import is_classifier
from sklearn.model_selection import check_cv

from datalint import prose
from datalint.analysis.entities import new_entities, split_groups
from datalint.analysis.folds import QUARTERS, Fold, dealt_quarter, matured, periods, planned
from datalint.dataset.labels import label_kind
from datalint.dataset.partitions import Partition, trained_on
from datalint.dataset.rows import Dataset
from datalint.dataset.times import T0
from datalint.findings import Finding
from datalint.fixes import KeepEntitiesApart, SplitByTime
from datalint.models.sample import Sample
from datalint.models.target import Array
from datalint.spec.resolved import Spec

MOST_FOLDS = 5
"""scikit-learn's default. Each further fold costs a fit in every step."""
LEAST_IN_COMMON = 0.7
"""The share of its training rows that a joined fold must keep. Joined k-fold keeps 0.8; sliding folds keep far less."""


class Folds(NamedTuple):
    """Folds, and how they came about."""

    folds: list[Fold]
    words: str


def given_folds(spec: Spec, sample: Sample, leaks: Sequence[Finding] = ()) -> Folds:
    """The split as the user has it. One that has to be drawn is sound, but for the `leaks` that it must show."""
    data, split, every = sample.data, spec.model.split, np.ones(len(sample), bool)
    if scorable := [
        partitions for partitions in data.folds if any(partition.labelled for partition in _held_out(partitions))
    ]:
        return _made(sample, scorable)
    if split and is_planned(spec, data):
        words = "the latest quarter" + ", purged" * split.is_purged if split.is_by_time else _quarter_words(split.by)
        return Folds([planned(spec, data, sample.rows, every)], f"{words}, as planned")
    apart = [] if any(isinstance(leak.fix, KeepEntitiesApart) for leak in leaks) else new_entities(spec, data)
    why = "the held-out rows have no labels" if data.folds else "no split is made"
    if T0 in data.times.present and not any(isinstance(leak.fix, SplitByTime) for leak in leaks):
        period = periods(sample.rows, every, [QUARTERS - 1, 1])
        latest = matured(sample.rows, Fold(period == 0, period == 1))
        if latest.is_usable and not any(latest.crossed_by(sample.entities(keys)) for keys in apart):
            return Folds([latest], f"the latest quarter, since {why}")
    keys = apart[0] if apart else ()
    held_out = dealt_quarter(data, sample.rows, keys)
    return Folds([Fold(~held_out, held_out)], f"{_quarter_words(keys)}, since {why}")


def cross_validation_folds(spec: Spec, sample: Sample) -> Folds:
    """Folds of whole entities or groups, or else of whole periods, since near moments share their outcomes."""
    keys = next(iter([*split_groups(spec, sample.data), *new_entities(spec, sample.data)]), ())
    t0 = sample.rows[T0] if T0 in sample.data.times.present else None
    if not keys and t0 is not None and t0.n_unique() > MOST_FOLDS:
        moments = t0.rank("dense").fill_null(1).to_numpy().astype(np.int64) - 1
        fold_of, words = moments * MOST_FOLDS // (moments.max() + 1), "periods"
    else:
        groups = sample.entities(keys)
        fold_of = np.random.default_rng(0).permutation(groups.max() + 1)[groups] % MOST_FOLDS
        words = f"groups of {prose.named(keys) or 'rows'}"
    folds = [Fold(fold_of != number, fold_of == number) for number in range(MOST_FOLDS)]
    return Folds(folds, f"out of fold in {MOST_FOLDS} {words}")


def is_planned(spec: Spec, data: Dataset) -> bool:
    """Whether the spec only says how the sets are to be drawn."""
    return bool(spec.model.split and not spec.model.split.is_made and not data.folds)


def _quarter_words(keys: Sequence[str]) -> str:
    return f"a seeded quarter of the {f'{prose.named(keys)} groups' if keys else 'rows'}"


def _held_out(partitions: Sequence[Partition]) -> list[Partition]:
    return [partition for partition in partitions[1:] if partition not in trained_on(partitions)]


def _made(sample: Sample, made: Sequence[Sequence[Partition]]) -> Folds:
    def members(partitions: Sequence[Partition]) -> Array:
        return np.asarray(np.any([sample.rows[partition.field].to_numpy() for partition in partitions], axis=0))

    folds = [
        Fold(
            members([partition for partition in partitions if partition not in _held_out(partitions)]),
            members(_held_out(partitions)),
            number,
        )
        for number, partitions in enumerate(made)
    ]
    if len(folds) == 1:
        return Folds(folds, prose.named(partition.name for partition in _held_out(made[0]) if partition.labelled))
    if len(folds) <= MOST_FOLDS:
        return Folds(folds, f"each of {len(folds)} folds in turn")
    runs = [[folds[index] for index in run] for run in np.array_split(np.arange(len(folds)), MOST_FOLDS)]
    joined = [
        Fold(np.all([one.train for one in run], axis=0), np.any([one.held_out for one in run], axis=0), run[0].round)
        for run in runs
    ]
    # Joining suits folds that take turns; repeated or sliding ones have too few training rows in common.
    if all(one.train.sum() >= LEAST_IN_COMMON * run[0].train.sum() for one, run in zip(joined, runs, strict=True)):
        return Folds(joined, f"{len(folds)} folds, joined into {MOST_FOLDS}")
    return Folds([run[-1] for run in runs], f"{MOST_FOLDS} of the {len(folds)} folds in turn")


class DefaultFolds(NamedTuple):
    """Unshuffled folds, stratified for a classifier. Without an estimator, the label decides."""

    folds: int
    estimator: Any = None

    def split(self, x: Any, y: Any, groups: Any = None) -> Iterator[Any]:
        if self.estimator is None:
            classes = label_kind(pl.Series(np.asarray(y).tolist())) != "numeric"
        else:
            classes = is_classifier(self.estimator)
        yield from check_cv(self.folds, y, classifier=classes).split(x, y)
