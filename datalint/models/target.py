"""The label as a model learns it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from datalint.dataset.labels import LabelKind

Array = NDArray[Any]
MOST_CLASSES = 30
"""Each class has a score of its own under every resample, so rarer classes than these are pooled."""
POOLED = "(other)"
BINARY_CLASSES = 2
"""A label with fewer has nothing to predict."""
CHANCE = {"roc_auc": 0.5, "r2": 0.0}
"""What the best constant scores, by each metric."""
METRIC_WORDS = {"roc_auc": "ROC AUC", "r2": "R²"}


@dataclass(frozen=True, eq=False)
class Target:
    """`values` holds numbers or, for classes, indices into `classes`, which are in ascending order.

    Predictions have one row for each row predicted, and one column for each class, or a single one for a number.
    """

    kind: LabelKind
    values: Array
    classes: tuple[Any, ...] = ()

    @classmethod
    def of(cls, labels: pl.Series, kind: LabelKind, most: int = MOST_CLASSES) -> "Target":
        """From labels without nulls, in `most` classes at most."""
        if kind == "numeric":
            return cls(kind, labels.to_physical().cast(pl.Float64).to_numpy())
        if labels.n_unique() > most:
            labels = labels.cast(pl.String).alias("label")
            common = labels.value_counts().sort("count", "label", descending=True)["label"].head(most - 1)
            labels = labels.replace_strict(common, common, default=POOLED)
        classes = tuple(labels.unique().sort())
        codes = labels.rank("dense").to_numpy().astype(np.int64) - 1
        return cls("binary" if len(classes) <= BINARY_CLASSES else "multiclass", codes, classes)

    @property
    def metric(self) -> str:
        return "r2" if self.kind == "numeric" else "roc_auc"

    @property
    def chance(self) -> float:
        return CHANCE[self.metric]

    def perfect(self, rows: Array) -> Array:
        """The predictions that are exactly right on these rows."""
        values = self.values[rows]
        return values[:, None] if self.kind == "numeric" else np.eye(len(self.classes))[values]

    def taken_from(self, rows: Array) -> "Target":
        """With each row's label replaced by that of the row which `rows` names for it."""
        return replace(self, values=self.values[rows])
