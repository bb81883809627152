"""The rows under analysis: those of the chosen set that have both a label and a prediction.

The final test set stays closed unless it is named.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache, cached_property
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
import polars as pl

from datalint import prose
from datalint.analysis.folds import numbered
from datalint.analysis.scores import FEWEST_CLUSTERS
from datalint.dataset.disclosure import WITHHELD, Disclosure
from datalint.dataset.partitions import Partition, either, trained_on
from datalint.dataset.rows import Dataset
from datalint.error_analysis.outcomes import Outcomes
from datalint.findings import CannotCheck, Example, Problem
from datalint.io.table import ROW
from datalint.models.metrics import resampling
from datalint.models.target import Array
from datalint.prose import number_words
from datalint.spec.resolved import Spec
from datalint.spec.splits import usual_name

SUBSAMPLE_ROWS = 20_000
"""Enough to estimate a quantile to within half a percent of the rows."""
BLOCKS = 200
"""The bootstrap draws blocks of whole entities, so that it costs the same on any number of rows."""
PERIODS = {"1h": "%Y-%m-%d %H:00", "1d": "%Y-%m-%d", "1w": "%Y-%m-%d", "1mo": "%Y-%m", "1q": "%Y-Q%q", "1y": "%Y"}
"""Units of the calendar as Polars names them, the shortest first, and how each period is written."""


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


class Chosen(NamedTuple):
    """`partitions` hold the rows to analyse; with none, every row is."""

    name: str
    words: str
    partitions: Sequence[Partition] = ()
    folds: tuple[tuple[Partition, ...], ...] = ()
    """For each partition that is held out, those that its model is trained on, and then itself."""
    closed: str | None = None
    """The final test set, where only the lack of a validation set made train the choice."""

    @property
    def member(self) -> nw.Expr:
        return members(self.partitions)

    @property
    def training(self) -> list[Partition]:
        """Those that the models of these rows are trained on."""
        return [partition for partitions in self.folds for partition in partitions[:-1]]

    @property
    def with_training(self) -> nw.Expr:
        """These rows and their training rows, which are all that the analysis may read."""
        return members([*self.partitions, *self.training])


def members(partitions: Sequence[Partition]) -> nw.Expr:
    return either(partition.member for partition in partitions) if partitions else nw.col(ROW) >= 0


def choose(spec: Spec, data: Dataset, name: str | None) -> Chosen:
    """The set of that name, or else validation, or else the held-out rows of each fold, or else train."""
    if not data.folds:
        return _every_row(spec, name)
    # A splitter may divide the first of some named sets. Only its partitions have a fold number.
    cross_validation = [partitions for partitions in data.folds if partitions[0].fold is not None]
    named_sets = [partitions for partitions in data.folds if partitions[0].fold is None]
    if name is not None:
        for folds in (named_sets, cross_validation):
            if named := [partition for partitions in folds for partition in partitions if _answers_to(partition, name)]:
                return _of(folds, named)
        names = dict.fromkeys(partition.name for partitions in data.folds for partition in partitions)
        raise CannotCheck(f"{spec.file} has no set `{name}`; choose {prose.named(names, joiner='or')}")
    for folds in (named_sets, cross_validation):
        if tuning := [partition for partitions in folds for partition in _for_tuning(partitions)]:
            return _of(folds, tuning)
    if cross_validation:
        return _of(cross_validation, [partitions[-1] for partitions in cross_validation])
    return _of(named_sets, trained_on(named_sets[0]))._replace(closed=named_sets[0][-1].name)


def _every_row(spec: Spec, name: str | None) -> Chosen:
    split = spec.model.split
    if split and split.is_made:
        message = "a column of the split is not in the data, so the test set cannot be told from the others"
        raise CannotCheck(Problem(message, spec.locate("split")))
    why = "the split is only planned" if split else "no split is declared"
    if name not in (None, "all"):
        raise CannotCheck(f"{spec.file} has no set `{name}`, since {why}; without `--set`, every row is used")
    return Chosen("all", f"the whole table ({why})")


def _answers_to(partition: Partition, name: str) -> bool:
    return partition.name == name or (usual_name(name) or "") == usual_name(partition.name)


def _for_tuning(partitions: Sequence[Partition]) -> list[Partition]:
    """The first validation set, or else the first that lies between training and the last, and is no test set."""
    held_out = [partition for partition in partitions if partition not in trained_on(partitions)]
    named = [partition for partition in held_out if usual_name(partition.name) == "validation"]
    return (named or [partition for partition in held_out[:-1] if usual_name(partition.name) != "test"])[:1]


def _of(folds: Sequence[Sequence[Partition]], chosen: Sequence[Partition]) -> Chosen:
    name = chosen[0].name
    held_out = tuple(
        (*trained_on(partitions), partition)
        for partitions in folds
        for partition in partitions
        if partition in chosen and partition not in trained_on(partitions)
    )
    words = f"the set `{name}`" + (f" of {len(folds)} folds" if len(folds) > 1 else "")
    if not any(partition.labelled for partition in chosen):
        raise CannotCheck(f"{words} has no labels, so its errors are unknown")
    return Chosen(name, words, chosen, held_out)


def subsample(size: int, most: int = SUBSAMPLE_ROWS) -> Array:
    """A seeded choice of indices, in order: one from each of `most` equal ranges, as in systematic sampling."""
    if size <= most:
        return np.arange(size)
    return ((np.arange(most) + np.random.default_rng(0).random(most)) * (size / most)).astype(np.int64)


def finite_subsample(numbers: Array) -> Array:
    some: Array = numbers[subsample(len(numbers))]
    return np.asarray(some[np.isfinite(some)])


@cache
def block_weights() -> Array:
    """How often each bootstrap resample draws each block."""
    return resampling(np.arange(BLOCKS)).astype(np.float64)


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

    def holds_dates(self, name: str | None) -> bool:
        return name is not None and self.data.table.dtype(name) in (nw.Date, nw.Datetime)

    def local_times(self, name: str) -> pl.Series:
        """A column of dates or times as its own clocks show them, without a zone."""
        column = self.column(name)
        return column.dt.replace_time_zone(None) if column.dtype == pl.Datetime else column

    def example(self, index: int) -> Example:
        return self.data.table.example(self.rows[ROW][int(index)])

    @cached_property
    def disclosure(self) -> Disclosure:
        return Disclosure(self.data.adapter, self.data.table, self.keys, show_values=self.data.show_values)

    def is_prediction_point(self, name: str) -> bool:
        """Its times may show, since they locate rows in time and describe nobody."""
        point = self.spec.model.prediction_point
        return point is not None and point.column == name

    def moment_words(self, name: str, index: int) -> str:
        """The time on one row. Unless it is a prediction point: its day, month or year, whichever may show."""
        moment = self.column(name)[int(index)]
        if self.is_prediction_point(name):
            return f"{moment:%Y-%m-%d}" if isinstance(moment, date) else number_words(float(moment))
        column = self.local_times(name)
        for unit in ("1d", "1mo", "1y"):
            periods = column.dt.truncate(unit)
            if self.disclosure.shared_groups(self.rows, (periods == periods[int(index)]).cast(pl.UInt8), [1]):
                return format(moment, PERIODS[unit])
        return WITHHELD

    @cached_property
    def time(self) -> str | None:
        """The prediction point's column, or else the first feature that holds dates."""
        point, table = self.spec.model.prediction_point, self.data.table
        if point and point.column in table:
            return point.column
        return next(filter(self.holds_dates, self.data.features), None)

    @cached_property
    def keys(self) -> list[str]:
        """The columns of the table that are part of any key."""
        return [key for key in self.spec.key_columns if key in self.data.table]

    @cached_property
    def described(self) -> list[str]:
        """The columns that may describe rows: time and the features, but never an entity's key."""
        hidden = {self.spec.label, *self.keys}
        names = [*([] if self.time is None else [self.time]), *self.data.features]
        return [name for name in dict.fromkeys(names) if name not in hidden]

    @cached_property
    def clusters(self) -> Array:
        """A number from 0 for each entity, whose rows err together; for each row where entities are few."""
        entities = numbered(self.rows, self.data.fields(self.data.keys[0] if self.data.keys else ()))
        return entities if entities.max() + 1 >= FEWEST_CLUSTERS else np.arange(len(self))

    @cached_property
    def row_blocks(self) -> Array:
        """A seeded block for each row."""
        return np.random.default_rng(0).permutation(max(len(self), BLOCKS)) % BLOCKS

    @cached_property
    def blocks(self) -> Array:
        """A seeded block for each row, which the other rows of its cluster share."""
        return np.asarray(self.row_blocks[self.clusters])
