"""What `errors` finds: the metrics, whether they beat a constant's beyond chance, and the one thing to try next."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from datalint import prose
from datalint.analysis.scores import Estimate
from datalint.error_analysis.cases import Cases
from datalint.error_analysis.outcomes import Outcomes
from datalint.error_analysis.residuals import Band, Pattern
from datalint.error_analysis.slices import ALL_ROWS, RocAuc, Slice, Slices, resampled_scores
from datalint.error_analysis.traits import Cohort, standard_errors_needed
from datalint.error_analysis.worst import Worst, WorstRow
from datalint.findings import Finding
from datalint.models import metrics
from datalint.models.metrics import ratio
from datalint.models.target import CHANCE, Array
from datalint.prose import amount, percent
from datalint.reporters.wording import advice

LEAST_GAIN = 0.02
"""As a share of the baseline's error. A smaller gain is beyond chance on a large table, and still of no use."""
LEAST_BIAS = 0.2
"""As a share of the root mean square error. Removing a smaller bias would lower that error by under 2%."""


class Gain(NamedTuple):
    """By how much the model is better than the best constant in `metric`, and whether that is clear."""

    metric: str
    by: Estimate
    is_clear: bool

    def to_dict(self) -> dict[str, Any]:
        return {"metric": self.metric, **interval(self.by), "significant": self.is_clear}


def interval(estimate: Estimate) -> dict[str, float]:
    return {"estimate": estimate.value, "low": estimate.low, "high": estimate.high}


def gain_over_constant(cases: Cases, scores: dict[str, float]) -> Gain:
    """A model that ranks well gains, whatever its threshold. One that aims at the mean may gain in R² alone."""
    outcomes, actual = cases.outcomes, cases.outcomes.actual
    if np.isfinite(scores.get("roc_auc", np.nan)):
        chance = CHANCE["roc_auc"]
        return _gain("roc_auc", Estimate(scores["roc_auc"] - chance, _roc_auc_error(cases)), 1 - chance)
    if outcomes.target.classes:
        missed = actual != np.bincount(actual).argmax()
        return _gain("accuracy", _mean(cases, missed - (actual != outcomes.predicted) * 1.0), missed.mean())
    missed = np.abs(actual - np.median(actual))
    absolute = _gain("mae", _mean(cases, missed - outcomes.loss), missed.mean())
    if absolute.is_clear or not actual.var():
        return absolute
    squared = _gain("r2", _mean(cases, ((actual - actual.mean()) ** 2 - outcomes.loss**2) / actual.var()), 1)
    return squared if squared.is_clear else absolute


def bias_of(cases: Cases) -> Estimate | None:
    """For a number, how much too high the predictions are on average, if that matters and is beyond chance."""
    outcomes = cases.outcomes
    if outcomes.target.classes:
        return None
    excess = outcomes.predicted - outcomes.actual
    # A two-sided test counts as two.
    bias, size = _mean(cases, excess), np.sqrt(np.mean(excess**2))
    return bias if abs(bias.value) > max(standard_errors_needed(tried=2) * bias.error, LEAST_BIAS * size) else None


def _gain(metric: str, by: Estimate, baseline_error: float) -> Gain:
    return Gain(
        metric, by, bool(by.value > max(standard_errors_needed(tried=1) * by.error, LEAST_GAIN * baseline_error))
    )


def _mean(cases: Cases, values: Array) -> Estimate:
    """With the cluster-robust standard error."""
    sums = np.bincount(cases.clusters, values - values.mean())
    variance = ratio(np.asarray(sums @ sums * len(sums)), np.asarray(len(sums) - 1))
    return Estimate(float(values.mean()), float(np.sqrt(variance) / len(values)))


def _roc_auc_error(cases: Cases) -> float:
    """By the bootstrap, and at least Mann and Whitney's for random scores: few rows can be ranked well by luck."""
    outcomes = cases.outcomes
    assert outcomes.probabilities is not None
    if outcomes.scores is not None:
        scores = {outcomes.positive: outcomes.scores}
    else:
        scores = {index: outcomes.probabilities[:, index] for index in np.unique(outcomes.actual)}
    resampled, variances = [], []
    for index, ranked in scores.items():
        member = outcomes.actual == index
        resampled.append(resampled_scores(RocAuc(member, ranked), cases.blocks, ALL_ROWS))
        variances.append(metrics.chance_roc_auc_variance(member))
    return max(Estimate.of(metrics.defined_mean(resampled)).error, float(np.sqrt(sum(variances))) / len(scores))


def class_metrics(outcomes: Outcomes, matrix: Array) -> dict[str, float]:
    """As scikit-learn has them: an undefined ratio is 0, and macro means cover the classes that occur.

    With given predictions, importing it would take longer than the analysis.
    """
    right, actual, predicted = np.diag(matrix), matrix.sum(axis=1), matrix.sum(axis=0)
    occurs = actual + predicted > 0
    by_class = {
        "precision": right / predicted.clip(1),
        "recall": right / actual.clip(1),
        "f1": 2 * right / (actual + predicted).clip(1),
    }
    binary, accuracy = outcomes.target.kind == "binary", right.sum() / len(outcomes)
    found = {
        "accuracy": accuracy,
        "majority_baseline": actual.max() / len(outcomes),
        **{name: each[outcomes.positive] if binary else each[occurs].mean() for name, each in by_class.items()},
        "macro_f1": by_class["f1"][occurs].mean(),
        "micro_f1": accuracy,
    }
    if outcomes.scores is not None:
        found["roc_auc"] = metrics.roc_auc(outcomes.actual == outcomes.positive, outcomes.scores)[0]
    elif outcomes.probabilities is not None:
        found["roc_auc"] = metrics.score(outcomes.target, np.arange(len(outcomes)), outcomes.probabilities)[0]
    return {name: float(value) for name, value in found.items()}


def number_metrics(outcomes: Outcomes) -> dict[str, float]:
    """The baseline is the best constant: the median."""
    actual, residuals = outcomes.actual, outcomes.actual - outcomes.predicted
    return {
        "r2": float(metrics.score(outcomes.target, np.arange(len(outcomes)), outcomes.predicted[:, None])[0]),
        "mae": float(outcomes.loss.mean()),
        "constant_baseline": float(np.abs(actual - np.median(actual)).mean()),
        "rmse": float(np.sqrt(np.mean(residuals**2))),
        "mean_residual": float(residuals.mean()),
    }


@dataclass(frozen=True, kw_only=True, eq=False)
class Diagnosis:
    """Where one model goes wrong on one set. A numeric label has no matrix or cohorts, and classes no residuals."""

    cases: Cases = field(repr=False)
    metrics: Mapping[str, float]
    gain: Gain
    bias: Estimate | None
    """How much too high a number's predictions are on average, where that is clear."""
    matrix: list[list[int]]
    """Rows are the truth, in the order of `labels`."""
    leaks: tuple[Finding, ...] = field(repr=False)
    ran_heuristics: bool
    """Whether windows were recomputed and undeclared leaks looked for too."""
    trust: str
    """How many features are verified."""
    cohorts: tuple[Cohort, ...] = field(repr=False)
    slicing: Slices = field(repr=False)
    residuals: tuple[Pattern, ...]
    bands: tuple[Band, ...] = field(repr=False)
    worst_rows: Worst = field(repr=False)
    notes: tuple[str, ...]
    sources: Mapping[str, str] = field(repr=False)

    @property
    def labels(self) -> list[Any]:
        return list(self.cases.outcomes.target.classes)

    @property
    def positive(self) -> Any:
        """Of two classes, the one that precision and recall speak of."""
        return self.labels[self.cases.outcomes.positive] if self.cases.outcomes.target.kind == "binary" else None

    @property
    def slices(self) -> tuple[Slice, ...]:
        return self.slicing.listed

    @property
    def worst(self) -> tuple[WorstRow, ...]:
        return self.worst_rows.rows

    @property
    def next_step(self) -> str:
        return next(_steps(self))


def bias_words(bias: Estimate) -> str:
    return f"predictions are {amount(abs(bias.value))} too {'high' if bias.value > 0 else 'low'} on average"


def _steps(report: Diagnosis) -> Iterator[str]:
    """Causes come before their symptoms: a broken feature or a missing term also makes slices score badly."""
    worst, metrics = report.worst_rows, report.metrics
    for leak in report.leaks:
        yield f"{advice(leak)}, since no figure here holds until then"
    for shift in worst.shifts:
        if shift.shared:
            yield f"find out what happened to `{shift.column}` at {shift.at}, and fix it at its source"
    # A step, a drift or a curve may be what leaves the mean off.
    if report.bias and all(one.pattern == "fan" for one in report.residuals):
        yield f"{bias_words(report.bias)}, so check the label's units and transform, or refit the intercept"
    if not (report.gain.is_clear or report.bias) and report.worst:
        yield (
            "the model does no better than a constant, as far as these rows can tell, "
            "so check that these predictions belong to these rows and label"
        )
    if worst.conflicts.shared:
        yield f"correct the labels of the {worst.conflicts.rows} worst rows that have a conflicting duplicate"
    for pattern in report.residuals:
        yield pattern.fix
    for one in report.slicing.significant:
        if one.traits and one.traits[0].group.kind == "null":
            yield f"find out why `{one.traits[0].group.column}` is so often null on the rows with {one.group.words}"
        yield f"read the errors on the rows with {one.group.words}, then add rows or a feature for them"
    for trait in worst.traits:
        if trait.group.kind == "null":
            yield f"find out why `{trait.group.column}` is null on {percent(trait.share)} of the worst rows"
    if report.cases.outcomes.threshold is not None and not metrics["recall"] and report.worst:
        yield f"lower `--threshold`, since at this one no row of class {report.positive} is found"
    for cohort in report.cohorts:
        if cohort.is_wrong and cohort.traits and not cohort.traits[0].drives:
            rows = prose.counted(cohort.rows, "row")
            yield f"read the {rows} with {cohort.words} (`--export`), first those with {cohort.traits[0].group.words}"
    if report.worst:
        yield "no group of rows stands out, so read the worst rows (`--show-values`) for wrong labels or missing facts"
    yield "no prediction is wrong, so make sure that the model never saw these rows or their labels"
