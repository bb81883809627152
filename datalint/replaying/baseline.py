"""The table of the unchanged build, which every other build is held to: its keys, times and sets."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from datalint import prose
from datalint.analysis.arrays import Flags
from datalint.analysis.folds import Fold
from datalint.dataset.partitions import trained_on
from datalint.dataset.rows import Dataset
from datalint.dataset.times import LABEL_KNOWN, T0
from datalint.findings import CannotCheck, Problem
from datalint.io.table import ROW
from datalint.replaying.builds import Built
from datalint.replaying.sources import Instants, Rows, like, positions
from datalint.spec.resolved import Spec

ALWAYS, NEVER = -(2**62), 2**62
"""Instants before and after every other."""


@dataclass(frozen=True)
class Baseline:
    """An empty `key` means that rows are known by their position. A time that a row lacks is NEVER."""

    spec: Spec
    data: Dataset
    built: Built
    key: tuple[str, ...]
    row_ids: Rows
    t0: Instants | None
    label_known: Instants | None
    folds: tuple[Fold, ...]

    @classmethod
    def of(cls, spec: Spec, data: Dataset) -> "Baseline":
        built, present = Built.of(data.table), data.times.present
        members = [partition.field for fold in data.folds for partition in fold]
        rows = data.collect(data.frame.select(ROW, *(present & {T0, LABEL_KNOWN}), *members))
        t0, known = (rows[time].fill_null(NEVER).to_numpy() if time in present else None for time in (T0, LABEL_KNOWN))
        folds = []
        for fold in data.folds:
            trained = [one.field for one in trained_on(fold)]
            train, in_any = (
                rows.select(pl.any_horizontal(one)).to_series() for one in (trained, [p.field for p in fold])
            )
            folds.append(Fold(train.to_numpy(), (in_any & ~train).to_numpy()))
        return cls(spec, data, built, _key(spec, built), rows[ROW].to_numpy(), t0, known, tuple(folds))

    @property
    def height(self) -> int:
        return self.built.height

    def all_rows(self) -> Flags:
        return np.ones(self.height, bool)

    @cached_property
    def entity_keys(self) -> tuple[str, ...]:
        return self.data.keys[0] if self.data.keys else ()

    @cached_property
    def entities(self) -> list[pl.Series]:
        """The keys of each distinct entity."""
        keys = pl.DataFrame([self.built.columns[name] for name in self.entity_keys])
        return keys.unique(maintain_order=True).get_columns()

    @cached_property
    def entity(self) -> Rows | None:
        """Each row's index in `entities`."""
        keys = [self.built.columns[name] for name in self.entity_keys]
        return positions(keys, self.entities) if keys else None

    @cached_property
    def held_out_from(self) -> int | None:
        """The first held-out prediction, where the split is in time."""
        if self.t0 is None or not self.folds:
            return None
        spans = [(self.t0[fold.train & (self.t0 < NEVER)], self.t0[fold.held_out]) for fold in self.folds]
        if not all(len(a) and len(b) and a.min() < b.min() and a.max() <= b.min() for a, b in spans):
            return None
        return min(int(held_out.min()) for _, held_out in spans)

    def matched(self, other: Built) -> Rows:
        """For each row, its position in another build; or -1."""
        if not self.key:
            return np.arange(self.height) if other.height == self.height else np.full(self.height, -1)
        if not other.height or any(name not in other.columns for name in self.key):
            return np.full(self.height, -1)
        mine = [self.built.columns[name] for name in self.key]
        theirs = [like(other.columns[key.name], key) for key in mine]
        if all(a.equals(b) for a, b in zip(mine, theirs, strict=True)):
            return np.arange(self.height)
        return positions(mine, theirs)


def _key(spec: Spec, built: Built) -> tuple[str, ...]:
    model = spec.model
    key = spec.row_key
    if absent := [name for name in (*key, spec.label) if name not in built.columns]:
        message = f"the pipeline's table has no `{absent[0]}`{prose.suggestion(absent[0], built.columns)}"
        raise CannotCheck(Problem(message, spec.locate(*spec.structural[absent[0]])))
    repeats = built.height - pl.DataFrame([built.columns[name] for name in key]).n_unique() if key else 0
    if repeats and (model.key or (model.entities and model.prediction_point)):
        message = (
            f"the key {prose.named(key)} repeats on {prose.counted(repeats, 'row')}, so rows cannot be matched between "
            "builds; set `key` to columns that name one row"
        )
        raise CannotCheck(Problem(message, spec.locate("key" if model.key else "entities")))
    return () if repeats else key
