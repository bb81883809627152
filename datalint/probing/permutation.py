"""Permutations: of one feature, for its importance; and of the labels, as a control that should score by chance."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from datalint.analysis.scores import Estimate, Shuffled
from datalint.models import metrics
from datalint.models.metrics import defined_mean
from datalint.models.sample import Sample
from datalint.models.target import Array
from datalint.probing.trials import Evaluator, Setup, Trial

PERMUTED_ROWS = 3_000
"""For each feature. A small held-out set is permuted several times over to come near it."""
MOST_REPEATS = 10
"""Beyond this, the standard error comes from having few rows, and not from the permutation."""
PERMUTATIONS = 5
"""Of the labels. Each is a fit, and by luck all five beat chance once in 32 times."""
FEWEST_SCORED = 2
"""Of those permutations. One score has no spread."""
MOST_ROWS = 10_000
"""To train the control on. Memorisation shows on a part of the rows as well as on all."""
LEAST_ENTITIES = 100
"""Where fewer would be left to train on, rows are left out rather than entities."""


def permutation_importance(trial: Trial) -> dict[str, float]:
    """What the score loses when one feature's held-out values are permuted, the largest loss first."""
    rng, target, folds = np.random.default_rng(0), trial.target, trial.setup.folds
    most, asked = PERMUTED_ROWS // len(folds), []
    for fold in folds:
        held_out = rng.permutation(np.flatnonzero(fold.held_out))
        rows = held_out
        if len(rows) > most:
            rows = rows[:most] if target.kind == "numeric" else rows[_balanced(target.values[rows])[:most]]
        repeats = min(most // len(rows), MOST_REPEATS)
        donors = np.concatenate([rng.permutation(held_out)[: len(rows)] for _ in range(repeats)])
        asked.append((np.tile(rows, repeats), donors))
    every = np.concatenate([rows for rows, _ in asked])
    # Rare classes were favoured, and ROC AUC against the rest depends on what the rest is made of.
    weights = np.ones((1, len(every)))
    if target.kind != "numeric":
        classes = target.values[every]
        weights[0] = np.bincount(target.values[trial.held_out])[classes] / np.bincount(classes)[classes]

    def score(name: str | None) -> float:
        predicted = [
            predict(rows, None if name is None else (name, donors))
            for predict, (rows, donors) in zip(trial.predictors, asked, strict=True)
        ]
        return float(metrics.score(target, every, np.concatenate(predicted), weights)[0])

    intact = score(None)
    drops = {name: float(np.nan_to_num(intact - score(name))) for name in trial.setup.features}
    return dict(sorted(drops.items(), key=lambda item: -item[1]))


def _balanced(classes: Array) -> Array:
    """An order of the rows in which the classes alternate."""
    order = np.argsort(classes, kind="stable")
    rank_in_class = np.arange(len(classes)) - np.searchsorted(classes[order], classes[order])
    return order[np.argsort(rank_in_class, kind="stable")]


def shuffled_control(evaluator: Evaluator, sample: Sample, setup: Setup, keys: Sequence[str]) -> Shuffled | None:
    """Labels move before the split, and each fit is scored on the moved labels. None where none could be scored."""
    rng, entities = np.random.default_rng(0), sample.entities(keys)
    size = entities.max() + 1
    units = entities if size * MOST_ROWS >= LEAST_ENTITIES * len(sample) else np.arange(len(sample))
    kept = (rng.random(units.max() + 1) < MOST_ROWS / len(sample))[units]
    folds = [replace(fold, train=fold.train & kept) for fold in setup.folds]
    rounds = sorted({fold.round for fold in folds})
    scores = []
    for number in range(PERMUTATIONS):
        target = sample.target.taken_from(donors(entities, rng))
        chosen = [fold for fold in folds if fold.round == rounds[number % len(rounds)]]
        trial = Evaluator(evaluator.model, target, evaluator.weights).run(Setup(setup.features, chosen))
        if trial.is_scored:
            scores.append(trial.scores)
    if len(scores) < FEWEST_SCORED:
        return None
    each, mean = [float(lines[0]) for lines in scores], Estimate.of(defined_mean(scores))
    between = float(np.std(each, ddof=1)) / len(each) ** 0.5
    return Shuffled(tuple(each), mean._replace(error=max(mean.error, between)), tuple(keys))


def donors(entities: Array, rng: np.random.Generator) -> Array:
    """For each row, the row whose label it takes. An entity takes another's labels in order, over again if it must."""
    order, sizes = np.argsort(entities, kind="stable"), np.bincount(entities)
    starts = np.cumsum(sizes) - sizes
    own = entities[order]
    other = rng.permutation(len(sizes))[own]
    taken = np.empty(len(entities), np.int64)
    taken[order] = order[starts[other] + (np.arange(len(entities)) - starts[own]) % sizes[other]]
    return taken
