"""The fixes that change which rows are in which set.

`rows` are collected from `Dataset.frame` in the order of ROW: all of them for `fix`, and a sample for `probe`.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial, reduce
from itertools import combinations
from typing import NamedTuple

import numpy as np
import polars as pl

from datalint import fixes, prose
from datalint.analysis.arrays import Flags, Ints, holds
from datalint.analysis.entities import known_entities, new_entities, split_groups
from datalint.analysis.folds import (
    FEWEST_TRAINING_ROWS,
    Fold,
    Sets,
    Ties,
    cut,
    matured,
    numbered,
    parted,
    periods,
    purged,
    strata_of,
    with_declared_gap,
)
from datalint.dataset.rows import Dataset
from datalint.dataset.times import LABEL_KNOWN, T0
from datalint.findings import Finding
from datalint.io.table import ORIGIN, ROW
from datalint.models.components import components, merged
from datalint.spec.resolved import Spec

Folds = list[Sets]

MOST_LEAVING = 0.5
"""Where more of the training rows, or of one class of them, would have to leave, the split is drawn again instead."""
_ORDER = (
    fixes.DropRows | fixes.RemoveInterpolated,
    fixes.SplitByTime,
    fixes.LeaveGap | fixes.Purge,
    fixes.KeepEntitiesApart,
)
"""Rows that belong in no set go first. Then fixes that draw new sets come before those that only thin them."""


class RowFix(NamedTuple):
    words: str
    apply: Callable[[Folds], Folds]
    removed: Flags | None = None
    """The rows that are at fault in themselves, and so belong in no set."""


def fix_order(finding: Finding) -> int:
    """A sort key."""
    return next((index for index, kind in enumerate(_ORDER) if isinstance(finding.fix, kind)), len(_ORDER))


class Resplitter:
    """Turns findings into changes of the sets of these rows."""

    def __init__(self, spec: Spec, data: Dataset, rows: pl.DataFrame) -> None:
        self.spec, self.data, self.rows = spec, data, rows
        self.is_timed = T0 in data.times.present

    def fix_for(self, finding: Finding) -> RowFix | str | None:
        """Or why the rows at fault cannot be found. None where the fault is not in the rows."""
        data, rows = self.data, self.rows
        match finding.fix:
            case fixes.KeepEntitiesApart(keys) if all(name in data.table for name in keys):
                return RowFix(f"split by {prose.named(keys)}", partial(self._apart, Ties(self._entities(keys))))
            case fixes.RemoveCopies(columns):
                known = [data.fields(keys) for keys in known_entities(self.spec, data) if self.is_timed]
                copies = Ties(numbered(rows, data.fields(columns), nulls_match=True), known)
                return RowFix("copies kept in one set", partial(self._apart, copies))
            case fixes.RemovePairs(pairs):
                return RowFix("related rows kept in one set", partial(self._apart, Ties(self._families(pairs))))
            case fixes.SplitByTime() if self.is_timed:
                gap = " with the maturation gap" * (LABEL_KNOWN in data.times.present)
                return RowFix(f"split by time{gap}", self._by_time)
            case fixes.LeaveGap() | fixes.Purge() if self.is_timed:
                is_gap = isinstance(finding.fix, fixes.LeaveGap)
                words = "trained on mature labels only" if is_gap else "training rows purged"
                # A set that only tunes the model draws a warning, and so is left alone by an error's fix.
                among = self._trained_on if finding.severity == "error" and self._training_is_late(is_gap) else None
                return RowFix(words, partial(_thinned, partial(matured if is_gap else purged, rows), among=among))
            case fixes.DropRows(words, where):
                return _removing(words, holds(rows, where(data)))
            case fixes.RemoveInterpolated(find):
                if not isinstance(made := find(data), str):
                    return _removing(f"{len(made):,} interpolated rows", np.isin(rows[ROW].to_numpy(), made))
                if finding.evidence == "data":  # its columns only show the rows, and are not at fault
                    return made
        return None

    def given(self) -> Folds:
        """The sets as the spec has them. Until a split is made, all rows are one set."""
        made = [[self.rows[one.field].to_numpy() for one in partitions] for partitions in self.data.folds]
        return made or [[np.ones(self.rows.height, bool)]]

    @cached_property
    def _strata(self) -> Ints:
        label = self.data.label
        return strata_of(self.rows[self.data.table.fields[label]]) if label else np.zeros(self.rows.height, np.intp)

    @cached_property
    def _trained_on(self) -> int:
        """How many of a fold's sets the model is fitted on."""
        return len({b.earlier for b in self.data.boundaries if b.trained_on and b.earlier.fold is None}) or 1

    def _training_is_late(self, is_gap: bool) -> bool:
        """Whether training rows would have to go. If not, the finding is a warning that the spec has made an error."""
        given = self.given()
        thinned = _thinned(partial(matured if is_gap else purged, self.rows), given, among=self._trained_on)
        return sizes(thinned) != sizes(given)

    def _entities(self, keys: Sequence[str]) -> Ints:
        return numbered(self.rows, self.data.fields(keys))

    def _families(self, pairs: Ints) -> Ints:
        members, family = components(pairs)
        found = self.rows[ROW].replace_strict(members, family, default=None, return_dtype=pl.Int64)
        return numbered(found.to_frame(), [ROW])

    def _may_move(self, folds: Folds) -> bool:
        """Rows change sets only where all sets are of a kind: labelled, and with the same columns."""
        data, rows = self.data, self.rows
        labelled = rows[data.table.fields[data.label]].is_not_null().to_numpy() if data.label else np.bool_(True)
        columns = {data.table.absent[origin] for origin in rows[ORIGIN].unique()}
        return len(columns) == 1 and all((one & labelled).any() for sets in folds for one in sets)

    def _is_split_by_time(self, folds: Folds) -> bool:
        t0, split = self.rows[T0] if self.is_timed else None, self.spec.model.split
        if t0 is None or t0.min() == t0.max():
            return False
        in_order = sizes(_thinned(partial(matured, self.rows, known=T0), folds)) == sizes(folds)
        return in_order or bool(split and split.is_purged)

    def _by_time(self, folds: Folds) -> Folds:
        """A single split keeps its sets' shares. Folds become rolling origins, each trained on all that went before."""
        rows, used = self.rows, in_any(folds)
        declared = partial(with_declared_gap, self.spec, self.data, rows)
        with_gap = partial(_thinned, lambda fold: declared(matured(rows, fold)), among=self._trained_on)
        if not self._may_move(folds):
            folds = _thinned(partial(matured, rows, known=T0), folds)
        elif len(folds) == 1:
            folds = [cut(rows, used, sizes(folds)[0], lambda sets: with_gap([sets])[0])]
        else:
            later = len(folds[0]) - 1
            period = periods(rows, used, [1] * (len(folds) + later))
            folds = [
                [(period >= 0) & (period <= last), *(period == last + 1 + step for step in range(later))]
                for last in range(len(folds))
            ]
        return with_gap(folds)

    def _apart(self, ties: Ties, folds: Folds) -> Folds:
        """Tied rows leave the earlier sets. Where too many would, or in cross-validation, whole groups move to
        one set instead, unless the split is by time."""
        untied = _thinned(partial(ties.untied, self.rows), folds)
        is_costly = any(map(self._loses_much, folds, untied))
        if not (is_costly or len(folds) > 1) or not self._may_move(folds):
            return untied
        if not self._is_split_by_time(folds) and is_complete(moved := _regrouped(self._with_entities(ties), folds)):
            return moved
        return [self._parted(ties, sets, turn) for turn, sets in enumerate(folds)] if is_costly else untied

    def _loses_much(self, before: Sets, after: Sets) -> bool:
        had, has = (np.bincount(self._strata, sets[0]) for sets in (before, after))
        lost = had - has
        return not is_complete([after]) or bool(((lost > MOST_LEAVING * had) & (lost > FEWEST_TRAINING_ROWS)).any())

    def _with_entities(self, ties: Ties) -> Ints:
        """The groups of `ties`, widened to hold whole each entity that must stay in one set."""
        entities = (*new_entities(self.spec, self.data), *split_groups(self.spec, self.data))
        return reduce(merged, map(self._entities, entities), ties.groups)

    def _parted(self, ties: Ties, sets: Sets, turn: int) -> Sets:
        for index in reversed(range(1, len(sets))):
            fold = parted(self.rows, Fold(np.any(sets[:index], axis=0), sets[index], turn), ties, self._strata)
            sets = [*(one & fold.train for one in sets[:index]), fold.held_out, *sets[index + 1 :]]
        return sets


def in_any(folds: Folds) -> Flags:
    return np.asarray(np.any([one for sets in folds for one in sets], axis=0))


def sizes(folds: Folds) -> list[list[int]]:
    return [[int(one.sum()) for one in sets] for sets in folds]


def is_complete(folds: Iterable[Sets]) -> bool:
    """Whether no set is empty."""
    return all(one.any() for sets in folds for one in sets)


def _removing(words: str, rows: Flags) -> RowFix:
    return RowFix(f"{words} removed", lambda folds: [[one & ~rows for one in sets] for sets in folds], rows)


def _thinned(thin: Callable[[Fold], Fold], folds: Folds, among: int | None = None) -> Folds:
    """Each set, or each of the first `among`, with only the rows that `thin` leaves it beside every later set."""
    thinned = [list(sets) for sets in folds]
    for sets in thinned:
        for earlier, later in reversed(list(combinations(range(len(sets)), 2))):
            if among is None or earlier < among:
                sets[earlier] = thin(Fold(sets[earlier], sets[later])).train
    return thinned


def _regrouped(groups: Ints, folds: Folds) -> Folds:
    """Each group joins one of its rows, picked at random, so that the sets keep about their shares."""
    used = in_any(folds)
    shuffled = np.random.default_rng(0).permutation(np.flatnonzero(used))
    present, first = np.unique(groups[shuffled], return_index=True)
    chosen_row = np.zeros(groups.max() + 1, np.intp)
    chosen_row[present] = shuffled[first]
    return [[one[chosen_row[groups]] & used for one in sets] for sets in folds]
