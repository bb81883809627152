"""Labels beside predictions: probabilities, scores, classes or numbers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl

from datalint import prose
from datalint.analysis.columns import is_number
from datalint.dataset.labels import label_kind
from datalint.dataset.splitting import spells
from datalint.error_analysis.class_names import class_named, class_of_single, class_order, refuse_other_count
from datalint.findings import CannotCheck
from datalint.models.metrics import chance_roc_auc_variance, roc_auc
from datalint.models.target import BINARY_CLASSES, CHANCE, Array, Target

THRESHOLD = 0.5
"""That of scikit-learn's `predict`."""
MOST_MATRIX_CLASSES = 500
"""The JSON report holds the whole confusion matrix, which grows with the square of this."""
CLEAR_RANKING = 3
"""In standard errors. Random scores then change the positive class about once in a thousand runs."""
LEAST_PROBABILITY = 1e-15
"""Keeps the log loss finite on a row whose actual class was given a probability of 0."""


class PredictionColumn(NamedTuple):
    """What a column of predictions was taken for. A probability or a score is `of` a class."""

    column: str
    holds: Literal["probability", "score", "class", "number"]
    of: Any = None

    @property
    def words(self) -> str:
        return f"the predicted {self.holds}" if self.of is None else f"the {self.holds} of class {self.of}"

    def to_dict(self) -> dict[str, Any]:
        return {"column": self.column, "holds": self.holds, "value": self.of}


@dataclass(frozen=True, eq=False)
class Outcomes:
    """`predicted` is in the form of `target.values`: numbers, or indices among the classes."""

    target: Target
    predicted: Array
    probabilities: Array | None = None
    """Each class's probability on each row, where the predictions are more than classes."""
    scores: Array | None = None
    """Of two classes, what ranks the rows: higher for `positive`."""
    positive: int = 1
    threshold: float | None = None
    columns_used: tuple[PredictionColumn, ...] = ()

    def __len__(self) -> int:
        return len(self.predicted)

    @property
    def actual(self) -> Array:
        return self.target.values

    @property
    def loss_name(self) -> str:
        return "absolute_error" if not self.target.classes else "zero_one" if self.probabilities is None else "log_loss"

    @cached_property
    def loss(self) -> Array:
        if not self.target.classes:
            return np.asarray(np.abs(self.actual - self.predicted))
        if self.probabilities is None:
            return np.asarray(self.actual != self.predicted, np.float64)
        return np.asarray(0 - np.log(self.probabilities[np.arange(len(self)), self.actual].clip(LEAST_PROBABILITY)))


def read_outcomes(
    labels: pl.Series, seen: pl.Series, columns: Sequence[pl.Series], threshold: float | None, positive: str | None
) -> Outcomes:
    """From labels and predictions without nulls. `seen` has the training labels too: a set may lack a class."""
    first = columns[0]
    if len(columns) > 1:
        return _from_probabilities(_classes(labels, seen), columns, threshold, positive)
    kind = label_kind(seen)
    named = None if kind == "numeric" else _as_classes(first, seen)
    if named is not None:
        outcomes = _from_classes(labels, seen, named, threshold, positive)
        return replace(outcomes, columns_used=(PredictionColumn(first.name, "class"),))
    if kind == "binary":
        return _from_scores(_classes(labels, seen), first, threshold, positive)
    are_probabilities = first.dtype.is_float() and first.is_between(0, 1).all()
    if kind == "multiclass" and (are_probabilities or not (labels.dtype.is_numeric() or labels.dtype.is_temporal())):
        raise CannotCheck(
            f"`{first.name}` does not hold the {seen.n_unique():,} classes of `{labels.name}`; "
            "name a column of classes, or one column of probabilities for each class"
        )
    if labels.dtype.is_temporal() and first.dtype.is_temporal():
        first = first.cast(labels.dtype, strict=False).to_physical()
    outcomes = from_estimates(Target.of(labels, "numeric"), _numbers(first)[:, None], threshold, positive)
    return replace(outcomes, columns_used=(PredictionColumn(first.name, "number"),))


def from_estimates(target: Target, estimates: Array, threshold: float | None, positive: str | None) -> Outcomes:
    """From predictions in the shape that `Target` describes."""
    if target.kind == "binary":
        index = _positive(target, positive)
        cut = THRESHOLD if threshold is None else threshold
        if not 0 <= cut <= 1:
            raise CannotCheck(f"`--threshold` is {cut:g}, but the predictions are probabilities, from 0 to 1")
        scores = estimates[:, index]
        return Outcomes(target, np.where(scores >= cut, index, 1 - index), estimates, scores, index, cut)
    _refuse_two_class_options(threshold, positive)
    if target.kind == "numeric":
        return Outcomes(target, estimates[:, 0])
    return Outcomes(target, estimates.argmax(axis=1), estimates)


def _refuse_two_class_options(threshold: float | None, positive: str | None) -> None:
    if threshold is not None or positive is not None:
        raise CannotCheck(f"`--{'positive' if threshold is None else 'threshold'}` needs a label with two classes")


def _from_probabilities(
    target: Target, columns: Sequence[pl.Series], threshold: float | None, positive: str | None
) -> Outcomes:
    names = [column.name for column in columns]
    refuse_other_count(names, target.classes)
    probabilities = np.column_stack([_probabilities(column) for column in columns])
    order = class_order(names, probabilities, target)
    used = tuple(
        PredictionColumn(names[index], "probability", one) for index, one in zip(order, target.classes, strict=True)
    )
    return replace(from_estimates(target, probabilities[:, order], threshold, positive), columns_used=used)


def _from_scores(target: Target, column: pl.Series, threshold: float | None, positive: str | None) -> Outcomes:
    """Of two classes. The column is for the positive one, unless its name and its values agree on the other."""
    scores, classes = _numbers(column), target.classes
    is_probability, is_text = scores.min() >= 0 and scores.max() <= 1, isinstance(classes[0], str)
    index, named = _positive(target, positive), class_of_single(column.name, classes)

    if positive is None and is_text and _yes_among(classes) is None:
        # Alphabetical order does not tell whether a score is for `fraud` or for `ok`.
        index = next(one for one in (named, _clearly_ranked(target, scores), index) if one is not None)
    is_for_other = named == 1 - index and not roc_auc(target.values == named, scores)[0] < CHANCE["roc_auc"]
    scored = 1 - index if is_for_other else index
    used = (PredictionColumn(column.name, "probability" if is_probability else "score", classes[scored]),)
    if is_probability:
        probabilities = np.column_stack([1 - scores, scores] if scored else [scores, 1 - scores])
        return replace(from_estimates(target, probabilities, threshold, str(classes[index])), columns_used=used)
    if threshold is None:
        raise CannotCheck(f"`{column.name}` has values outside 0 to 1; for scores or margins, pass `--threshold`")
    if scored != index:
        raise CannotCheck(f"`{column.name}` scores the class {classes[scored]}; pass `--positive {classes[scored]}`")
    # A logistic curve centred on the threshold gives each row a loss, and keeps the scores' order.
    probability = (1 + np.tanh((scores - threshold) / (2 * scores.std() or 1))) / 2
    probabilities = np.column_stack([1 - probability, probability] if index else [probability, 1 - probability])
    return Outcomes(
        target, np.where(scores >= threshold, index, 1 - index), probabilities, scores, index, threshold, used
    )


def _clearly_ranked(target: Target, scores: Array) -> int | None:
    """The class that the scores rise with beyond chance, by the Mann-Whitney U test."""
    member = target.values == 1
    gain = roc_auc(member, scores)[0] - CHANCE["roc_auc"]
    return int(gain > 0) if abs(gain) > CLEAR_RANKING * math.sqrt(chance_roc_auc_variance(member)) else None


def _from_classes(
    labels: pl.Series, seen: pl.Series, named: pl.Series, threshold: float | None, positive: str | None
) -> Outcomes:
    both = _classes(pl.concat([labels, named]), pl.concat([seen, named]))
    target, predicted = Target(both.kind, both.values[: len(labels)], both.classes), both.values[len(labels) :]
    if target.kind != "binary":
        _refuse_two_class_options(threshold, positive)
    return Outcomes(target, predicted, positive=_positive(target, positive))


def _classes(labels: pl.Series, seen: pl.Series) -> Target:
    classes = seen.unique().sort()
    if len(classes) < BINARY_CLASSES:
        raise CannotCheck(f"the label `{labels.name}` has a single value on these rows, so there is nothing to predict")
    if len(classes) > MOST_MATRIX_CLASSES:
        raise CannotCheck(
            f"`{labels.name}` has {len(classes):,} classes, and the limit for a matrix is {MOST_MATRIX_CLASSES}"
        )
    indices = classes.search_sorted(labels).to_numpy().astype(np.int64)
    return Target("binary" if len(classes) == BINARY_CLASSES else "multiclass", indices, tuple(classes))


def _as_classes(column: pl.Series, seen: pl.Series) -> pl.Series | None:
    """The predictions in the label's type, if they are classes. Text may name some that no row has."""
    distinct, classes = column.unique(), seen.unique()
    if column.dtype.is_nested() or len(distinct) > MOST_MATRIX_CLASSES:
        return None
    meant = {
        value: [one for one in classes if one == value] or [one for one in classes if spells(str(value), one)]
        for value in distinct
    }
    if column.dtype == seen.dtype == pl.String and any(meant.values()):
        return column.replace({value: found[0] for value, found in meant.items() if found})
    if all(meant.values()):
        indices = {value: classes.index_of(found[0]) for value, found in meant.items()}
        return classes.gather(column.replace_strict(indices, return_dtype=pl.UInt32))
    return None


def _positive(target: Target, typed: str | None) -> int:
    """The class that is named. By default the greater number, the word that means yes, or else the rarer class."""
    classes = target.classes
    if typed is not None:
        return class_named(typed, classes)
    if not isinstance(classes[0], str):
        return 1
    yes = _yes_among(classes[:2])
    return int(2 * np.count_nonzero(target.values) <= len(target.values)) if yes is None else yes


def _yes_among(classes: Sequence[str]) -> int | None:
    words = [name.casefold() for name in classes]
    if set(words) in ({"y", "n"}, {"t", "f"}):
        return words.index(max(words))
    return next((index for index, name in enumerate(classes) if spells(name, True)), None)


def _numbers(column: pl.Series) -> Array:
    if not is_number(column.dtype):
        raise CannotCheck(f"`{column.name}` holds neither numbers nor the label's classes, so it is no prediction")
    # By way of text, a 32-bit 0.7 stays 0.7, and so meets a threshold of 0.7.
    numbers = (column.cast(pl.String) if column.dtype == pl.Float32 else column).cast(pl.Float64)
    if infinite := numbers.is_in([math.inf, -math.inf]).sum():
        raise CannotCheck(f"`{column.name}` is infinite on {prose.counted(int(infinite), 'row')}")
    return numbers.to_numpy()


def _probabilities(column: pl.Series) -> Array:
    numbers = _numbers(column)
    if numbers.min() < 0 or numbers.max() > 1:
        raise CannotCheck(
            f"`{column.name}` has values outside 0 to 1, so it is not a class's probability; "
            "name the predictions with `--predictions`"
        )
    return numbers
