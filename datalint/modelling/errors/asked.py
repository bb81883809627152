"""The options of one analysis."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from datalint.findings import CannotCheck


class Asked(NamedTuple):
    """`predictions` are columns: of `predictions_file` if there is one."""

    predictions: Sequence[str] = ()
    predictions_file: Any = None
    key: Sequence[str] = ()
    set: str | None = None
    threshold: float | None = None
    positive: str | None = None
    estimator: Any = None

    @property
    def has_predictions(self) -> bool:
        return bool(self.predictions) or self.predictions_file is not None


def refuse_contradictions(asked: Asked) -> None:
    if asked.threshold is not None and not math.isfinite(asked.threshold):
        raise CannotCheck("`--threshold` must be a finite number")
    if asked.key and asked.predictions_file is None:
        raise CannotCheck("`--key` says how to join a `--predictions-file`, and none is named")
    if asked.estimator is not None and asked.has_predictions:
        raise CannotCheck("give predictions or an `estimator`, not both")
