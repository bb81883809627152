"""The rows under analysis: those of one set that have both a label and a prediction."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
import polars as pl

from datalint import prose
from datalint.dataset.labels import label_kind
from datalint.dataset.rows import Dataset, count
from datalint.dataset.table import ROW
from datalint.findings import CannotCheck, Example
from datalint.modelling.entities import numbered
from datalint.modelling.errors.joining import joined
from datalint.modelling.errors.outcomes import Outcomes, from_estimates, read_outcomes
from datalint.modelling.errors.sets import Chosen
from datalint.modelling.metrics import FEWEST_CLUSTERS
from datalint.modelling.target import Array, labelled_rows
from datalint.spec.resolved import Spec


class Asked(NamedTuple):
    """The options of one analysis. `predictions` are columns: of `predictions_file` if there is one."""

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


@dataclass(frozen=True, eq=False)
class Cases:
    """`rows` has every field of `Dataset.frame`, in the table's order, as have all arrays over the cases."""

    spec: Spec
    data: Dataset
    chosen: Chosen
    rows: pl.DataFrame
    outcomes: Outcomes
    source: str
    """Where the predictions come from."""
    unlabelled: int
    unscored: int

    def __len__(self) -> int:
        return self.rows.height

    def column(self, name: str) -> pl.Series:
        """Under its field's name, since Polars takes a name such as `^a$` for a pattern."""
        return self.rows[self.data.table.fields[name]]

    def example(self, place: int) -> Example:
        return self.data.table.example(self.rows[ROW][int(place)])

    @cached_property
    def time(self) -> str | None:
        """The prediction point's column, or else the first feature that holds dates."""
        point, table = self.spec.model.prediction_point, self.data.table
        if point and point.column in table:
            return point.column
        return next((name for name in self.data.features if table.dtype(name) in (nw.Date, nw.Datetime)), None)

    @cached_property
    def described(self) -> list[str]:
        """The columns that may describe rows: time and the features, but never an entity's key."""
        hidden = {self.spec.label, *(key for entity in self.spec.model.entities for key in entity.keys)}
        names = [*([] if self.time is None else [self.time]), *self.data.features]
        return [name for name in dict.fromkeys(names) if name not in hidden]

    @cached_property
    def clusters(self) -> Array:
        """A number from 0 for each entity, whose rows err together; for each row where entities are few."""
        entities = numbered(self.rows, self.data.fields(self.data.keys[0] if self.data.keys else ()))
        return entities if entities.max() + 1 >= FEWEST_CLUSTERS else np.arange(len(self))


def gather(
    spec: Spec,
    data: Dataset,
    chosen: Chosen,
    asked: Asked,
    *,
    leaky: Sequence[str],
    given: Any,
    progress: Callable[[str], None],
) -> Cases:
    """Read the set, and its predictions. Without any, a model is fitted on the features that are not `leaky`."""
    frame, label = labelled_rows(data, spec.label), data.table.fields[spec.label]
    rows = data.collect(frame.filter(chosen.member))
    rows = rows if rows[ROW].is_sorted() else rows.sort(ROW)
    if not rows.height:
        raise CannotCheck(f"{chosen.words} has no finite label")
    seen = data.collect(frame.filter(chosen.open).select(label))[label] if chosen.folds else rows[label]
    if asked.has_predictions:
        columns, source = _given(spec, data, chosen, asked, rows)
        columns = [_titled(column, column.name) for column in columns]
        scored = np.logical_and.reduce([column.is_not_null().to_numpy() for column in columns])
        _refuse_doubtful(data, chosen, asked, source, any_scored=bool(scored.any()))
        labels, columns = _titled(rows[label].filter(scored), spec.label), [column.filter(scored) for column in columns]
        outcomes = read_outcomes(labels, seen, columns, asked.threshold, asked.positive)
    else:
        from datalint.modelling.errors.fitting import Learner, fitted

        learner = Learner(label_kind(seen), leaky, asked.estimator, given)
        target, estimates, scored, source = fitted(spec, data, chosen, rows, learner, progress)
        outcomes = from_estimates(target, estimates, asked.threshold, asked.positive)
    size = data.measure({0: count(chosen.member)})[0] if chosen.sides else data.rows
    kept = rows if scored.all() else rows.filter(scored)
    return Cases(spec, data, chosen, kept, outcomes, source, size - rows.height, rows.height - kept.height)


def _given(spec: Spec, data: Dataset, chosen: Chosen, asked: Asked, rows: pl.DataFrame) -> tuple[list[pl.Series], str]:
    if asked.predictions_file is None:
        columns = [rows[data.table.fields[name]].alias(name) for name in asked.predictions]
        return columns, prose.named(asked.predictions)
    try:
        columns = joined(spec, data, rows, asked.predictions_file, asked.predictions, asked.key)
    except CannotCheck as refusal:
        raise CannotCheck(*refusal.problems, *([_needs(chosen)] if chosen.closed else [])) from None
    return columns, f"{prose.named(column.name for column in columns)} of the predictions file"


def _refuse_doubtful(data: Dataset, chosen: Chosen, asked: Asked, source: str, *, any_scored: bool) -> None:
    """A column that scores train and test alike comes from one model, which has seen the training rows."""
    if chosen.closed and any_scored and asked.predictions_file is None:
        beyond = count(~chosen.member & ~data.col(asked.predictions[0]).is_null())
        if data.measure({0: beyond})[0]:
            raise CannotCheck(_needs(chosen))
    if not any_scored:
        advice = _needs(chosen) if chosen.closed else "`--set` names another"
        raise CannotCheck(f"{source} is null on every labelled row of {chosen.words}; {advice}")


def _needs(chosen: Chosen) -> str:
    return (
        f"there is no validation set, and `{chosen.closed}` stays closed: pass `--set {chosen.name}` if the "
        f"predictions there are out of fold, leave them out to have a model fitted out of fold, "
        f"or pass `--set {chosen.closed}` to open it"
    )


def _titled(column: pl.Series, name: str) -> pl.Series:
    """Named for messages. Polars takes `*` and `^a$` for patterns, even in a Series, so those are put in quotes."""
    return column.alias(f'"{name}"' if name == "*" or (name.startswith("^") and name.endswith("$")) else name)
