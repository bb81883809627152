"""Predictions from the probe's model, for every row of the set, by fits that never saw that row."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from datalint import prose
from datalint.analysis.folds import FEWEST_TRAINING_ROWS
from datalint.dataset.labels import LabelKind
from datalint.dataset.rows import Dataset
from datalint.error_analysis.cases import Chosen, members
from datalint.findings import CannotCheck
from datalint.io.table import ROW
from datalint.models.estimators import Model, Trees
from datalint.models.folds import cross_validation_folds, given_folds
from datalint.models.own import OwnModel, kind_learned_by
from datalint.models.sample import Sample, draw_sample
from datalint.models.target import MOST_CLASSES, Array, Target
from datalint.spec.resolved import Spec

MOST_ESTIMATES = 12_000_000
"""Rows times classes. Within UNPOOLED_CLASSES, rare classes are pooled only to keep to this."""
UNPOOLED_CLASSES = (MOST_CLASSES, 200)
"""With more, the forest's leaves would take gigabytes."""


class Fitted(NamedTuple):
    """`target` and `estimates` are those of the rows in the mask `scored`."""

    target: Target
    estimates: Array
    scored: Array
    words: str


class Learner(NamedTuple):
    """What to fit: the user's `estimator`, which expects frames like `given`, or else the default model."""

    kind: LabelKind
    leaky: Sequence[str]
    estimator: Any = None
    given: Any = None


def fitted(
    spec: Spec, data: Dataset, chosen: Chosen, rows: pl.DataFrame, learner: Learner, progress: Callable[[str], None]
) -> Fitted:
    """Fit on a sample of the training rows, without the leaky features, and predict all of `rows`."""
    if not data.features:
        raise CannotCheck(f"{spec.file} leaves no column as a feature, and a model needs one; or pass `--predictions`")
    kind = (learner.estimator is not None and kind_learned_by(learner.estimator, data)) or learner.kind
    trainable = members(chosen.training) if chosen.folds else chosen.member
    pool = draw_sample(replace(data, frame=data.frame.filter(trainable)), kind=kind)
    table = pl.concat([rows, pool.rows.join(rows.select(ROW), on=ROW, how="anti", maintain_order="left")])
    most_classes = int(np.clip(MOST_ESTIMATES // table.height, *UNPOOLED_CLASSES))
    target = Target.of(table[data.table.fields[spec.label]], kind, most_classes)
    sample = Sample(replace(data, folds=chosen.folds), table, target, table.height, pool.words)
    folds, how = given_folds(spec, sample) if chosen.folds else cross_validation_folds(spec, sample)
    drawn = np.isin(table[ROW].to_numpy(), pool.rows[ROW].to_numpy())
    folds = [fold for fold in (replace(fold, train=fold.train & drawn) for fold in folds) if fold.is_usable]
    if not folds:
        raise CannotCheck(f"a model needs {FEWEST_TRAINING_ROWS} labelled rows to train on; or pass `--predictions`")

    model: Model = Trees(sample) if learner.estimator is None else OwnModel(learner.estimator, sample, learner.given)
    features = [name for name in data.features if name not in learner.leaky]
    estimates = np.full((len(sample), len(target.classes) or 1), np.nan)
    for number, fold in enumerate(folds, 1):
        progress(f"fitting model {number} of {len(folds)}")
        held_out = np.flatnonzero(fold.held_out)
        estimates[held_out] = model.fit(features, target, np.flatnonzero(fold.train))(held_out)
    scored = ~np.isnan(estimates[: rows.height, 0])
    indices = np.flatnonzero(scored)
    if target.classes and (estimates[indices].min() < 0 or estimates[indices].max() > 1):
        odds = np.exp(estimates - estimates.max(axis=1, keepdims=True))  # softmax, for an estimator of margins
        estimates = odds / odds.sum(axis=1, keepdims=True)
    dropped = [name for name in data.features if name in learner.leaky]
    words = [
        model.words + (f" without the leaky {prose.named(dropped, 3)}" if dropped else ""),
        f"trained on {pool.words}",
        *([how] if len(folds) > 1 else []),
    ]
    return Fitted(target.taken_from(indices), estimates[indices], scored, ", ".join(words))
