"""The steps of `probe`: the two scores, each leak's score inflation, baselines and controls, and the rules on them."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from datalint.analysis.folds import FEWEST_TRAINING_ROWS, Fold
from datalint.analysis.scores import Contest, Difference, Earlier, Scores
from datalint.dataset.rows import Dataset
from datalint.engine.run import Run
from datalint.findings import CannotCheck, Finding
from datalint.models.estimators import MEMORISING, REGULARISED, USUAL, Model, Trees
from datalint.models.folds import given_folds
from datalint.models.metrics import resampling
from datalint.models.own import OwnModel, kind_learned_by
from datalint.models.sample import MOST_CELLS, MOST_ROWS, Sample, draw_sample, labelled_dataset, leaks_in
from datalint.models.target import METRIC_WORDS
from datalint.probing import page, summary
from datalint.probing.baselines import baselines_for
from datalint.probing.fixing import (
    MEMORISATION_FIXES,
    AsFixed,
    Change,
    Fixer,
    Groups,
    changed,
    fixable,
    groups_of,
    run_fix,
)
from datalint.probing.permutation import permutation_importance, shuffled_control
from datalint.probing.result import Importance, Inflation, Probed
from datalint.probing.trials import Evaluator, Setup, Trial

MOST_REFITS = 5
"""Fits spent on dropping one feature at a time, the most important first: as many as the summary lists."""
MOST_FITS_ALONE = 16
"""Measuring each finding with all the others fixed is left out beyond this, where it would double the run."""
FEW_FOLDS = 2
"""With more, the fits of every step multiply, and each gets a smaller sample."""
SMALLER_SAMPLE = 0.5
"""The share of the cells that each fit then gets. It halves their time, and widens an interval by two fifths."""


class ProbeReport(Probed):
    """As Python gets it, able to display itself."""

    def __repr__(self) -> str:
        return f"<ProbeReport: {page.headline(self)}>"

    def __str__(self) -> str:
        return summary.render(self).rstrip("\n")

    def _repr_html_(self) -> str:
        return page.render_cell(self)


class _Models(NamedTuple):
    """The default trees, or the user's `estimator`, which expects frames like `given`."""

    estimator: Any
    given: Any

    @property
    def is_default(self) -> bool:
        return self.estimator is None

    def of(self, sample: Sample, rebuilt: Collection[str], *, memorises: bool) -> Model:
        if self.is_default:
            return Trees(sample, MEMORISING if memorises else USUAL)
        return OwnModel(self.estimator, sample, self.given, rebuilt)


class _Fixed(NamedTuple):
    """The trial with the findings fixed, and what it was run on. `dataset` is set where that is the one of `fix`."""

    trial: Trial
    evaluator: Evaluator
    sample: Sample
    memorises: bool
    dataset: AsFixed | None = None

    def against_model_without(self, feature: str) -> Difference:
        return self.trial.against(self.evaluator.run(self.trial.setup.without([feature])))


def probe(
    run: Run,
    *,
    estimator: Any = None,
    earlier: Earlier | None = None,
    progress: Callable[[str], None] = lambda step: None,
) -> ProbeReport:
    """Fit models to the rows of a finished run, and add the findings about their scores to it."""
    spec, data = run.spec, labelled_dataset(run)
    if not data.features:
        raise CannotCheck(f"{spec.file} leaves no column as a feature, and a model needs one")
    report = run.report()
    leaks = leaks_in(report)
    # Some findings blame no column and yet have a fix, which `fix` would apply.
    leaks += [one for one in fixable(report) if one not in leaks and all(name in data.table for name in one.columns)]

    progress("drawing a sample")
    groups = groups_of(spec, data, leaks)
    sample = _sample(data, leaks, groups, estimator)
    target, new = sample.target, groups.new[0] if groups.new else ()
    if earlier and earlier.metric != target.metric:
        raise CannotCheck(f"{earlier.name} is scored by {earlier.metric} and this label by {target.metric}")
    folds, held_out = given_folds(spec, sample, leaks)
    fixer = Fixer(run, sample, leaks, groups)
    changes = list(map(fixer.change_for, leaks))

    clusters = sample.equals(groups.copies) if groups.copies and not groups.keys else sample.entities(groups.keys)
    weights, models = resampling(clusters), _Models(estimator, run.resolver.request.data)
    memorises = models.is_default and _needs_memory(sample, folds, changes, groups)
    model_with = cache(lambda rebuilt: models.of(fixer.sample_with(rebuilt), rebuilt, memorises=memorises))
    evaluator = Evaluator(model_with(frozenset()), target, weights, model_with)

    progress("scoring as given")
    given = evaluator.run(Setup(data.features, folds))
    if not given.is_scored:
        raise CannotCheck(
            f"no model can be scored on {held_out}: it needs {FEWEST_TRAINING_ROWS} labelled rows to train on, "
            "and held-out rows whose labels differ"
        )
    trial, inflations = _inflations(evaluator, given, changes, progress)
    fixed = _Fixed(trial, evaluator, fixer.sample_with(trial.setup.rebuilt), memorises)
    if sum(one.is_fixed for one in inflations) == sum(bool(change.apply) for change in changes):
        fixed = _scored_after_fix(fixed, run_fix(run, sample), models, sample, groups)
    as_fixed = fixed.dataset

    progress("scoring the baselines")
    baselines = baselines_for(fixed.trial, fixed.sample, clusters, groups.tracked)
    progress("permuting each feature")
    importance_in = cache(permutation_importance)
    drops = importance_in(given)
    progress("dropping one feature at a time")
    leading = list(drops)[: max(MOST_REFITS // len(given.setup.folds), 1)]
    refits = {name: evaluator.run(given.setup.without([name])).value for name in leading}
    progress("shuffling the labels")
    control = shuffled_control(evaluator, sample, given.setup, new)

    # Production has no earlier label of an entity that it meets as new.
    usable = {
        one.words: one.trial
        for name, one in baselines.items()
        if name != "last_value" or groups.tracked not in groups.new
    }

    def regularised() -> Contest:
        return _contest(Evaluator(Trees(fixed.sample, REGULARISED), target, weights).run(fixed.trial.setup), usable)

    scores = Scores(
        metric=METRIC_WORDS[target.metric],
        chance=target.chance,
        given=given.score,
        fixed=_contest(fixed.trial, usable),
        earlier=earlier,
        shuffled=control,
        features=fixed.trial.setup.features,
        clusters=len(set(sample.entities(new)[fixed.trial.held_out])),
        importance=lambda: importance_in(fixed.trial),
        without=fixed.against_model_without,
        regularised=regularised if models.is_default else None,
    )
    run.judge(scores)
    baseline_scores = {name: one.trial.score.value for name, one in baselines.items()}
    return ProbeReport(
        **vars(run.report()),
        metric=target.metric,
        estimates={"as_given": given.score, "honest": fixed.trial.score},
        baselines={name: baseline_scores.get(name) for name in ("constant", "one_feature", "last_value")},
        one_feature=baselines["one_feature"].column if "one_feature" in baselines else None,
        prices=tuple(inflations),
        uncovered=tuple(sorted(as_fixed.fixed - as_fixed.left - {one.rule for one in leaks})) if as_fixed else (),
        left=tuple(sorted(as_fixed.left - {one.rule for one in inflations if not one.is_fixed})) if as_fixed else (),
        is_estimate=not as_fixed and bool(fixable(report)),
        importance=tuple(Importance(name, drop, refits.get(name)) for name, drop in drops.items()),
        shuffled=control,
        model=evaluator.model.words
        + ", with larger trees while the leaks are measured" * (memorises > fixed.memorises),
        sample=sample.words,
        sample_rows=len(sample),
        held_out=held_out,
    )


def _sample(data: Dataset, leaks: Sequence[Finding], groups: Groups, estimator: Any) -> Sample:
    """Where folds or findings multiply the fits, each fit gets fewer cells."""
    resplit = any(isinstance(leak.fix, MEMORISATION_FIXES) for leak in leaks)
    many_fits = resplit or len(data.folds) > FEW_FOLDS or len(leaks) > MOST_REFITS
    fewer = int(max(MOST_CELLS // len(data.features), MOST_ROWS) * SMALLER_SAMPLE)
    return draw_sample(
        data,
        keys=groups.keys,
        copies=groups.copies,
        families=groups.families,
        kind=None if estimator is None else kind_learned_by(estimator, data),
        most_rows=min(MOST_ROWS, fewer) if many_fits else MOST_ROWS,
        favour_rare=True,
    )


def _needs_memory(sample: Sample, folds: Sequence[Fold], changes: Sequence[Change], groups: Groups) -> bool:
    crossed = any(fold.crossed_by(entities) for entities in map(sample.entities, groups.new) for fold in folds)
    return crossed or any(change.needs_memory for change in changes)


def _scored_after_fix(
    estimated: _Fixed, dataset: AsFixed | None, models: _Models, sample: Sample, groups: Groups
) -> _Fixed:
    """The dataset of `fix`, with the model that a probe of it alone would fit. Failing that, the `estimated` score."""
    if dataset is None:
        return estimated
    evaluator, setup = estimated.evaluator, dataset.setup
    memorises = models.is_default and _needs_memory(sample, setup.folds, (), groups)
    is_same_model = memorises == estimated.memorises if models.is_default else setup.features == sample.data.features
    if dataset.rebuilt or not is_same_model:
        model = models.of(dataset.sample, dataset.rebuilt, memorises=memorises)
        evaluator = Evaluator(model, evaluator.target, evaluator.weights)
    trial = evaluator.run(setup)
    return _Fixed(trial, evaluator, dataset.sample, memorises, dataset) if trial.is_scored else estimated


def _inflations(
    evaluator: Evaluator, given: Trial, changes: Sequence[Change], progress: Callable[[str], None]
) -> tuple[Trial, list[Inflation]]:
    """The trial with every finding fixed that can be; and what each adds to the score, the largest first."""

    def run(chosen: Sequence[Change]) -> Trial:
        return evaluator.run(changed(given.setup, chosen)) if chosen else given

    singly = {}
    for number, change in enumerate(changes, 1):
        progress(f"fixing finding {number} of {len(changes)}, {change.finding.rule}")
        if change.apply and (trial := run([change])).is_scored:
            singly[change] = trial
    progress("scoring with the findings fixed")
    applied = list(singly)
    while not (fixed := run(applied)).is_scored:
        # Each fix of the folds leaves enough rows, but not all of them together.
        applied.remove(next(one for one in reversed(applied) if singly[one].setup.folds != given.setup.folds))
    several = len(applied) > 1 and len(applied) * len(fixed.setup.folds) <= MOST_FITS_ALONE

    def inflation(change: Change) -> Inflation:
        found = change.finding
        unmeasured = Inflation(found.rule, found.columns, found.fingerprint, None, None)
        if change not in singly:
            too_few = "too few rows are left to train and score on once it is fixed"
            return unmeasured._replace(note=too_few if change.apply else change.words)
        others = run([other for other in applied if other is not change]) if several and change in applied else None
        return unmeasured._replace(
            fix=change.words,
            cost=given.against(singly[change], whole=change.removes_fault),
            alone=others.against(fixed, whole=change.removes_fault) if others and others.is_scored else None,
            is_fixed=change in applied,
            note=change.caveat if change in applied else "too few rows are left to fix it along with the others",
        )

    return fixed, sorted(map(inflation, changes), key=lambda one: -one.size)


def _contest(trial: Trial, baselines: Mapping[str, Trial]) -> Contest:
    return Contest(trial.score, {words: baseline.against(trial) for words, baseline in baselines.items()})
