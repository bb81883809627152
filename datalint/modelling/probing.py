"""`probe`: baselines, the price of each leak, and the controls."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

from datalint import prose, rulebook
from datalint.checks.context import Outcomes
from datalint.dataset.rows import Dataset
from datalint.dataset.times import T0
from datalint.engine.examination import Examination
from datalint.findings import CannotCheck, Finding
from datalint.modelling import verdicts
from datalint.modelling.baselines import Constant, LastValue, OneFeature
from datalint.modelling.folds import FEWEST_TRAINING_ROWS, given_folds, new_entities
from datalint.modelling.importance import permutation_drops, refitted_without
from datalint.modelling.mends import (
    DUPLICATES,
    ENTITY_OVERLAP,
    LEAKS_OF_MEMORY,
    compared_for_copies,
    leaks_in,
    mend_for,
)
from datalint.modelling.metrics import resampling
from datalint.modelling.models import MEMORISING, RESTRAINED, Boosting, Model
from datalint.modelling.own_model import OwnModel, kind_learned_by
from datalint.modelling.pricing import priced
from datalint.modelling.result import Earlier, Importance, ProbeReport
from datalint.modelling.sample import MOST_ROWS, Sample, draw_sample
from datalint.modelling.shuffling import shuffled_control
from datalint.modelling.trials import Bench, Setup, Trial
from datalint.spec.resolved import Spec

MOST_REFITS = 5
"""Fits spent on dropping one feature at a time, the most important first."""


def probe(
    examination: Examination,
    *,
    estimator: Any = None,
    earlier: Earlier | None = None,
    progress: Callable[[str], None] = lambda step: None,
) -> ProbeReport:
    """Fit models to the rows of an examination that has run, and add the findings about their scores to it."""
    spec, data = examination.spec, examination.dataset
    if data is None:
        raise CannotCheck(f"{spec.file} names no data, and a model needs rows")
    if not data.features:
        raise CannotCheck(f"{spec.file} leaves no column as a feature, and a model needs one")
    leaks = leaks_in(examination.report())
    faults = {leak.rule for leak in leaks}

    progress("drawing a sample")
    keys, copies = _kept_whole(spec, data, leaks), compared_for_copies(data) if DUPLICATES in faults else []
    sample = draw_sample(
        data,
        keys=keys,
        copies=copies,
        kind=None if estimator is None else kind_learned_by(estimator, data),
        most_rows=MOST_ROWS if len(data.folds) < 3 else MOST_ROWS // 2,
        favour_rare=True,
    )
    target = sample.target
    if earlier and earlier.metric != target.metric:
        raise CannotCheck(f"{earlier.name} is scored by {earlier.metric} and this label by {target.metric}")
    folds, held_out = given_folds(spec, sample, faults)
    new = [leak.columns for leak in leaks if leak.rule == ENTITY_OVERLAP and leak.columns == keys]
    new += new_entities(spec, sample)
    recognisable = faults & LEAKS_OF_MEMORY or any(fold.crossed_by(sample.entities(k)) for k in new for fold in folds)
    model: Model = Boosting(sample, MEMORISING if recognisable else None)
    if estimator is not None:
        model = OwnModel(estimator, sample, examination.resolver.request.data)
    clusters = sample.entities(keys) if keys or not copies else sample.equals(copies)
    bench = Bench(model, target, resampling(clusters))

    progress("scoring as given")
    given = bench.run(Setup(data.features, folds))
    if not given.is_scored:
        raise CannotCheck(
            f"no model can be scored on {held_out}: it needs {FEWEST_TRAINING_ROWS} labelled rows to train on, "
            "and held-out rows whose labels differ"
        )
    honest, prices = priced(bench, given, [mend_for(leak, spec, sample, copies) for leak in leaks], progress)
    prices = [price._replace(note=price.note or _caveat(sample, keys, price.rule, price.columns)) for price in prices]

    progress("scoring the baselines")
    baselines = _baselines(sample, bench, honest, OneFeature(sample, clusters), _entity(spec, data))
    progress("permuting each feature")
    drops_of = cache(permutation_drops)
    drops = drops_of(given)
    progress("dropping one feature at a time")
    refits = refitted_without(bench, given, list(drops)[: max(MOST_REFITS // len(given.setup.folds), 1)])
    progress("shuffling the labels")
    control = shuffled_control(bench, sample, given.setup, new[0] if new else ())

    def restrained() -> Trial:
        return Bench(Boosting(sample, RESTRAINED), target, bench.weights).run(honest.setup)

    def judge(name: str, verdict: Callable[..., Outcomes], *evidence: Any) -> None:
        rule = rulebook.rules()[name]
        context, reason = examination.context(rule, screen=True), examination.resolver.why_off(rule)
        examination.resolver.add(rule, [context.skip(reason)] if reason else verdict(context, *evidence))

    # Production has no earlier label of an entity that it meets as new.
    rivals = {
        one.words: one.trial
        for name, one in baselines.items()
        if name != "last_value" or _entity(spec, data) not in new
    }
    judge("too-good-to-be-true", verdicts.too_good_to_be_true, given, honest, earlier)
    judge("dominant-feature", verdicts.dominant_feature, bench, honest, drops_of)
    judge("shuffled-label-signal", verdicts.shuffled_label_signal, target, control)
    cases = len(set(sample.entities(new[0] if new else ())[honest.held_out]))
    judge("below-baseline", verdicts.below_baseline, honest, rivals, restrained if estimator is None else None, cases)

    scores = {name: one.trial.score.value for name, one in baselines.items()}
    return ProbeReport(
        **vars(examination.report()),
        metric=target.metric,
        estimates={"as_given": given.score, "honest": honest.score},
        baselines={name: scores.get(name) for name in ("constant", "one_feature", "last_value")},
        one_feature=baselines["one_feature"].column if "one_feature" in baselines else None,
        prices=tuple(prices),
        importance=tuple(
            Importance(name, drop, refits[name].second if name in refits else None) for name, drop in drops.items()
        ),
        shuffled=control,
        model=model.words,
        sample=sample.words,
        sample_rows=len(sample),
        held_out=held_out,
    )


def _entity(spec: Spec, data: Dataset) -> tuple[str, ...]:
    """The keys of the entity with a history to go by: the first that is known, or else the first."""
    known = [one.keys for one in spec.model.entities if one.scoring == "known" and one.keys in data.keys]
    return next(iter([*known, *data.keys]), ())


def _kept_whole(spec: Spec, data: Dataset, leaks: Sequence[Finding]) -> tuple[str, ...]:
    """The keys of the entity that leaks, or else of a declared one, or else of the split's groups."""
    split = spec.model.split
    candidates = [
        *(leak.columns for leak in leaks if leak.rule == ENTITY_OVERLAP),
        _entity(spec, data),
        split.by if split else (),
    ]
    return next((keys for keys in candidates if keys and all(name in data.table for name in keys)), ())


def _caveat(sample: Sample, keys: tuple[str, ...], rule: str, columns: tuple[str, ...]) -> str | None:
    """Why a price may be lower or higher than the leak's."""
    if rule == ENTITY_OVERLAP and columns != keys and not sample.is_whole:
        return f"the sample keeps {prose.named(keys)} whole and not {prose.named(columns)}, so it may be worth more"
    if rule == "preprocessing-before-split":
        return "refitted on the training rows instead of dropped, the columns would keep their honest part of this"
    if rule == DUPLICATES and any(not side.labelled for sides in sample.data.folds for side in sides):
        return "copies in a set without labels cannot be scored, so it may be worth more"
    return None


class _Baseline(NamedTuple):
    words: str
    trial: Trial
    column: str | None = None


def _baselines(
    sample: Sample, bench: Bench, honest: Trial, one: OneFeature, keys: Sequence[str]
) -> dict[str, _Baseline]:
    def scored(model: Model) -> Trial:
        return Bench(model, bench.target, bench.weights).run(honest.setup)

    found = {"constant": _Baseline(Constant.words, scored(Constant()))}
    if honest.setup.features:
        trial, column = scored(one), max(one.chosen, key=one.chosen.count)
        found["one_feature"] = _Baseline(f"`{column}` alone", trial, column)
    if keys and T0 in sample.data.times.present:
        last = LastValue(sample, keys)
        if (last.sources[honest.held_out] >= 0).any():
            found["last_value"] = _Baseline(last.words, scored(last))
    return found
