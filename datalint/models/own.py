"""The user's own estimator or pipeline, as a model."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from numbers import Number
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import clone
from sklearn.impute import SimpleImputer

from datalint.analysis.folds import FEWEST_TRAINING_ROWS
from datalint.dataset.labels import LabelKind
from datalint.dataset.rows import Dataset, native_rows, with_native_column
from datalint.findings import CannotCheck
from datalint.models.estimators import Predict, Trees, constant, matrix_rows, predictions
from datalint.models.sample import Sample
from datalint.models.target import Array, Target


def kind_learned_by(estimator: Any, data: Dataset) -> LabelKind | None:
    """Whole numbers are classes to a classifier and amounts to a regressor."""
    if isinstance(estimator, type) or not all(hasattr(estimator, name) for name in ("fit", "predict", "get_params")):
        raise CannotCheck("`estimator` must be a scikit-learn estimator or pipeline, such as LogisticRegression()")
    role = estimator.__sklearn_tags__().estimator_type if hasattr(estimator, "__sklearn_tags__") else None
    if role not in ("classifier", "regressor", None):
        raise CannotCheck(f"`estimator` ({type(estimator).__name__}) must be a classifier or a regressor")
    if role == "regressor" and data.label is not None and not data.table.dtype(data.label).is_numeric():
        raise CannotCheck(f"`estimator` is a regressor, but the label `{data.label}` does not hold numbers")
    return "numeric" if role == "regressor" else "multiclass" if role == "classifier" else None


def _may_pick_columns(estimator: Any) -> bool:
    """Whether a list, a function or a step of the user's own could choose by position, and so get the wrong ones."""
    return not all(
        isinstance(value, str | Number | type | dict | None)
        or key.rpartition("__")[2] == "steps"
        or hasattr(value, "predict")
        or (hasattr(value, "fit") and type(value).__module__.startswith("sklearn."))
        for key, value in estimator.get_params().items()
    )


class OwnModel:
    """See `Model`. Each fit is of a seeded clone, on a frame with the features under their own names.

    A column that is left out is removed, as `fix` removes it; or held constant, for an estimator that may ask for it.
    An estimator that refuses text or nulls gets the default model's numbers, imputed from the training rows.
    """

    def __init__(self, estimator: Any, sample: Sample, given: Any, rebuilt: Collection[str] = ()) -> None:
        """`given` is the data that the user passed, whose kind of frame the estimator expects.

        The `rebuilt` columns are taken from the sample instead.
        """
        self.estimator, self.sample = clone(estimator), sample
        unseeded = [
            key for key, value in estimator.get_params().items() if key.endswith("random_state") and value is None
        ]
        self.estimator.set_params(**dict.fromkeys(unseeded, 0))
        self.words = type(estimator).__name__
        names = sample.data.features
        self._columns = native_rows(given, sample.data.table, sample.rows, names)
        for name in rebuilt:
            self._columns = with_native_column(self._columns, sample.column(name).alias(name))
        self._may_encode = any(not one.dtype.is_numeric() or one.has_nulls() for one in map(sample.column, names))
        self._encoder: Trees | None = None
        self._needs_every_column = _may_pick_columns(estimator)
        classes = sample.target.classes
        # The estimator may name classes, as in `class_weight`. Those that scikit-learn would refuse go by index.
        accepted = all(isinstance(one, str | int) or (isinstance(one, float) and one.is_integer()) for one in classes)
        self._labels = np.array(classes) if classes and accepted else None

    def fit(self, features: Sequence[str], target: Target, train: Array) -> Predict:
        if not features or np.ptp(target.values[train]) == 0:
            return constant(target, train)
        if not (self._needs_every_column or self._encoder) and len(features) < len(self.sample.data.features):
            with suppress(CannotCheck):
                predict = self._fit(features, target, train, holding=False)
                predict(train[:FEWEST_TRAINING_ROWS])  # it may ask for a column only then
                return predict
        may_encode, self._may_encode = self._may_encode, False
        try:
            return self._fit(features, target, train)
        except CannotCheck as refusal:
            if not may_encode:
                raise
            self._encoder = Trees(self.sample)
            self.words += ", on columns that were encoded and imputed for it"
            try:
                return self._fit(features, target, train)
            except CannotCheck:
                raise refusal from refusal.__cause__

    def _fit(self, features: Sequence[str], target: Target, train: Array, *, holding: bool = True) -> Predict:
        if self._encoder:
            inputs = self._numbers(self._encoder, features, target, train)
        else:
            inputs = self._frame(features, train, holding=holding)
        labels = target.values[train] if self._labels is None else self._labels[target.values[train]]
        estimator = clone(self.estimator)
        with self._reporting_errors():
            estimator.fit(inputs(train, None), labels)

        def predict(rows: Array, swapped: tuple[str, Array] | None = None) -> Array:
            with self._reporting_errors():
                return predictions(estimator, inputs(rows, swapped), target, self._labels)

        return predict

    def _frame(self, features: Sequence[str], train: Array, *, holding: bool) -> Any:
        frame, left_out = self._columns, [name for name in self.sample.data.features if name not in features]
        if not holding:
            kept, left_out = [at for at, label in enumerate(frame.columns) if str(label) not in left_out], []
            frame = frame[:, kept] if isinstance(frame, pl.DataFrame) else frame.iloc[:, kept]
        held = {name: train[self.sample.column(name).gather(train).arg_sort(nulls_last=True)[0]] for name in left_out}

        def inputs(rows: Array, swapped: tuple[str, Array] | None) -> Any:
            others = {name: np.full(len(rows), row) for name, row in held.items()} | dict([swapped] if swapped else [])
            if isinstance(frame, pl.DataFrame):
                return frame[rows].with_columns(frame.get_column(name).gather(at) for name, at in others.items())
            chosen = frame.iloc[rows].copy()
            for label in (label for label in frame.columns if str(label) in others):
                chosen[label] = frame[label].array.take(others[str(label)])
            return chosen

        return inputs

    @staticmethod
    def _numbers(encoder: Trees, features: Sequence[str], target: Target, train: Array) -> Any:
        matrix, spans = encoder.matrix(features, target, train)
        matrix = SimpleImputer(strategy="median").fit(matrix[train]).transform(matrix) if matrix.size else matrix
        return lambda rows, swapped: matrix_rows(matrix, spans, rows, swapped)

    @contextmanager
    def _reporting_errors(self) -> Iterator[None]:
        """The estimator's own message may quote cells, so it comes along only as the cause."""
        try:
            yield
        except Exception as error:
            name = type(self.estimator).__name__
            raise CannotCheck(f"`estimator` ({name}) raised {type(error).__name__} on the features") from error
