"""What is known of each source: when its rows and cells became available, and which rows of the table it is about."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from datalint.analysis.arrays import Flags
from datalint.analysis.folds import Fold
from datalint.replaying.baseline import ALWAYS, NEVER, Baseline
from datalint.replaying.sources import ROWS_PER_CATEGORY, Instants, Rows, Source, like, positions
from datalint.spec.durations import ZERO, Duration
from datalint.spec.models import Timestamp

SAME_VALUES = 0.99
"""The share of rows on which a source's column must equal the label to be it. The rest allows for corrections."""
ROWWISE_SHARE = 0.5
"""A source that has one row for most of the table's is taken for what the table was made of, row by row."""
SAME_ENTITIES = 0.8
"""The overlap at which a column of another name is taken to hold the entity's key."""


@dataclass
class Input:
    """A source beside the baseline. `available` is None where it has no time, and ALWAYS on a row that lacks one."""

    source: Source
    base: Baseline
    time: Instants | None = None
    available: Instants | None = None
    late: dict[str, Instants] = field(default_factory=dict)
    """For each column that waits longer than its event, when each cell became available."""
    ends: set[str] = field(default_factory=set)
    """The late columns that hold their own moment, such as `valid_to`."""
    labels: set[str] = field(default_factory=set)
    planned: set[str] = field(default_factory=set)
    """The columns that are known in advance."""
    timing_unknown: set[str] = field(default_factory=set)
    """The late columns of which nobody has said how late."""

    @classmethod
    def of(cls, source: Source, base: Baseline) -> "Input":
        one, declared = cls(source, base), base.spec.sources[source.name].source
        if base.t0 is not None and declared.time is not None and not declared.known_in_advance:
            one.time = one._instants(declared.time)
            one.available = one._instants(declared.time, declared.delay) if declared.delay else one.time
            if arrival := declared.available_at:
                one.available = np.maximum(one.available, one._instants(arrival.column, arrival.offset))
            if declared.valid_to is not None:
                one._end(declared.valid_to, ZERO)
            one._find_late_columns(declared.time)
        if not declared.known_in_advance:
            one._find_labels(declared.time)
        return one

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def is_planned(self) -> bool:
        return self.base.spec.sources[self.name].source.known_in_advance

    @cached_property
    def time_columns(self) -> set[str]:
        """The columns that say when an event happened and arrived."""
        declared = self.base.spec.sources[self.name].source
        return {column for key, column in declared.time_columns.items() if key != "valid_to"}

    @cached_property
    def entity_keys(self) -> tuple[str, ...]:
        """The columns that hold the table's first entity, perhaps under another name."""
        keys, columns = self.base.entity_keys, self.source.columns
        if all(name in columns for name in keys):
            return keys
        if len(keys) > 1:
            return ()
        known = self.base.entities[0]

        def holds_entities(column: pl.Series) -> bool:
            if column.dtype != known.dtype:
                return False
            distinct = column.unique()
            return distinct.is_in(known.implode()).sum() >= SAME_ENTITIES * max(len(distinct), len(known))

        found = tuple(name for name, column in columns.items() if holds_entities(column))
        return found if len(found) == 1 else ()

    @cached_property
    def entity(self) -> Rows | None:
        """Each row's index among the table's entities, or -1."""
        keys = [self.source.columns[name] for name in self.entity_keys]
        return positions(keys, self.base.entities) if keys else None

    @cached_property
    def row(self) -> Rows | None:
        """The row of the table that has each row's key, or -1."""
        spec, columns = self.base.spec, self.source.columns
        aliases = dict(zip(self.base.entity_keys, self.entity_keys, strict=False))
        if (point := spec.model.prediction_point) and (time := spec.sources[self.name].source.time):
            aliases[point.column] = time
        names = [name if name in columns else aliases.get(name, name) for name in self.base.key]
        if not names or any(name not in columns for name in names):
            return None
        return positions([columns[name] for name in names], [self.base.built.columns[name] for name in self.base.key])

    @cached_property
    def is_rowwise(self) -> bool:
        """Whether the table's rows are rows of this source, rather than summaries of its events."""
        if self.row is None:
            return False
        found = self.row[self.row >= 0]
        return len(found) == len(np.unique(found)) and len(found) > ROWWISE_SHARE * self.base.height

    def partition(self, fold: Fold) -> Fold | None:
        """The source's rows that are behind a fold's training and held-out rows. None where they cannot be traced."""
        split, base = self.base.spec.model.split, self.base
        routes: list[tuple[Rows, Rows]] = []
        if self.entity is not None and base.entity is not None and self.entity_keys == base.entity_keys:
            routes.append((self.entity, base.entity))
        if self.row is not None and self.is_rowwise:
            routes.append((self.row, np.arange(base.height)))
        for name in (split.column, split.fold_column) if split else ():
            if name in self.source.columns and name in base.built.columns:
                levels = [base.built.columns[name].unique()]
                routes.append(
                    (positions([self.source.columns[name]], levels), positions([base.built.columns[name]], levels))
                )
        for mine, theirs in routes:
            # The last bin is empty, for the rows whose index is -1.
            train, held_out = (
                np.bincount(theirs[rows], minlength=theirs.max() + 2) > 0 for rows in (fold.train, fold.held_out)
            )
            if not (train & held_out).any() and held_out[mine].any():
                return Fold(train[mine], held_out[mine])
        return None

    def when(self, column: str | None) -> Instants:
        """When each cell of a column, or each row, became available."""
        found = self.late.get(column, self.available) if column is not None else self.available
        return np.full(self.source.height, ALWAYS) if found is None else found

    def _instants(self, column: str, *shifts: Duration) -> Instants:
        data, table = self.base.data, self.source.table
        found = data.collect(data.clock.with_instant(table.frame, "at", table, column, *shifts).select("at"))
        instants: Instants = found["at"].fill_null(ALWAYS).to_numpy()
        return instants if self.source.rows is None else instants[self.source.rows]

    def _wait(self, column: str, until: Instants) -> None:
        self.late[column] = np.maximum(self.when(column), until)

    def _end(self, column: str, offset: Duration) -> Instants:
        until = self._instants(column, offset)
        if column not in self.time_columns:
            self._wait(column, until)
            self.ends.add(column)
        return until

    def _find_late_columns(self, time: str) -> None:
        spec = self.base.spec
        for name in self.source.columns:
            if name in self.time_columns or name in spec.structural:
                continue
            when = spec.columns.declaration(name, patterns=False).column.available_at
            if spec.declaration(name).column.known_in_advance:
                self.planned.add(name)
            elif isinstance(when, Timestamp) and when.column in self.source.columns:
                self._wait(name, self._end(when.column, when.offset))
            elif isinstance(when, Duration) and when.longest > 0:
                point = spec.model.prediction_point
                self._wait(name, self._instants(time, *([point.offset] if point and self.is_rowwise else []), when))
            elif when == "after":
                self._wait(name, self.when(None) + 1)
                self.timing_unknown.add(name)

    def _find_labels(self, time: str | None) -> None:
        spec, base = self.base.spec, self.base
        self.labels = self._label_columns(time)
        if not self.labels or base.t0 is None:
            return
        label, point = spec.model.label, spec.model.prediction_point
        until = np.full(self.source.height, ALWAYS)
        if time is not None and point and label.takes is not None:
            until = self._instants(time, point.offset, label.takes)
        if label.available_at and label.available_at.column in self.source.columns:
            own = self._end(label.available_at.column, label.available_at.offset)
            until = np.where(own > ALWAYS, own, until)
        if self.row is not None and self.is_rowwise:
            known = (
                base.t0 + 1
                if base.label_known is None
                else np.where(base.label_known < NEVER, base.label_known, base.t0 + 1)
            )
            until = np.where(self.row >= 0, known[self.row], until if point and time == point.column else ALWAYS)
        for name in self.labels:
            self._wait(name, until)
        if base.label_known is None:
            self.timing_unknown |= self.labels

    def _label_columns(self, time: str | None) -> set[str]:
        """Those that hold the rows' own labels: by their values or, where rows cannot be traced, by their name."""
        spec, columns = self.base.spec, self.source.columns
        if self.row is None or not self.is_rowwise:
            point = spec.model.prediction_point
            return {spec.label} & columns.keys() if time is None or (point and time == point.column) else set()
        traced = np.flatnonzero(self.row >= 0)
        labels = self.base.built.columns[spec.label].gather(self.row[traced])
        known: Flags = labels.is_not_null().to_numpy()
        labels, traced = labels.filter(known), traced[known]
        levels = labels.n_unique()

        def is_label(name: str) -> bool:
            """The label may be a recoding of the column, as 1 is of yes; or its logarithm."""
            column = columns[name].gather(traced)
            if column.dtype.is_nested() or levels <= 1:
                return False
            if name == spec.label and (like(column, labels) == labels).sum() >= SAME_VALUES * len(labels):
                return True
            pairs = pl.DataFrame({"label": labels, "value": column})
            if column.n_unique() != levels or pairs.n_unique() != levels:
                return False
            is_amount = column.dtype.is_numeric() and not labels.is_sorted()
            return levels * ROWS_PER_CATEGORY <= len(labels) or (is_amount and pairs.sort("label")["value"].is_sorted())

        return {
            name
            for name in columns
            if name not in self.time_columns and (name == spec.label or name not in spec.structural) and is_label(name)
        }
