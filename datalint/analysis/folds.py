"""Drawing sets that do not leak: cuts in time, the maturation gap, purging, and rows that belong in one set.

`rows` are collected from `Dataset.frame`, all of them or a sample, with whichever fields a function reads.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import narwhals as nw
import numpy as np
import polars as pl

from datalint import prose
from datalint.analysis.arrays import Flags, Ints, holds
from datalint.analysis.duplicates import Pairing
from datalint.analysis.labelled import has_label
from datalint.dataset.labels import label_kind
from datalint.dataset.rows import Dataset
from datalint.dataset.times import EMBARGO_END, LABEL_KNOWN, PERIOD_END, PERIOD_START, T0
from datalint.findings import CannotCheck, Problem
from datalint.io.table import ROW
from datalint.spec.resolved import Spec

FEWEST_TRAINING_ROWS = 10
"""On fewer, a tree can hardly make a split."""
MOST_LOST = 0.3
"""The share of the training rows, or of one class of them, that a fold may give up to stay in one piece."""
PIECES = 4
"""Each piece then gives up a quarter at most, which is within MOST_LOST."""
QUARTERS = 4
"""A split that is drawn holds out one, as scikit-learn's `train_test_split` does."""
LATER_CUTS = (1, 2, 4, 8)
"""Multiples of the training rows' share. Beyond the last, too few rows would be held out to score on."""

Sets = list[Flags]
"""One fold: the rows of each set, which is held out from all before it."""


@dataclass(frozen=True, eq=False)
class Fold:
    """Two masks over the rows. Folds of one `round` are scored as one set, and the rounds' scores are averaged."""

    train: Flags
    held_out: Flags
    round: int = 0

    @property
    def is_usable(self) -> bool:
        return bool(self.train.sum() >= FEWEST_TRAINING_ROWS and self.held_out.any())

    def crossed_by(self, groups: Ints) -> bool:
        return bool(np.isin(groups[self.held_out], groups[self.train]).any())


def periods(rows: pl.DataFrame, among: Flags, shares: Sequence[float]) -> Ints:
    """Numbers consecutive periods from 0, each with about its share of the rows `among`. No moment is parted.

    Other rows, and those with no time, get -1. No period is empty, but the last ones where moments are too few.
    """
    timed = among & rows[T0].is_not_null().to_numpy()
    _, moment, sizes = np.unique(rows[T0].filter(timed).to_numpy(), return_inverse=True, return_counts=True)
    before = np.cumsum(shares)[:-1] / np.sum(shares) * timed.sum()
    nearest, least = np.searchsorted(np.cumsum(sizes) - sizes / 2, before), np.arange(1, len(shares))
    starts = least + np.clip(np.maximum.accumulate(nearest - least), 0, max(len(sizes) - len(shares), 0))
    numbers = np.full(rows.height, -1)
    numbers[timed] = np.searchsorted(starts, moment, side="right")
    return numbers


def cut(rows: pl.DataFrame, among: Flags, shares: Sequence[int], with_gap: Callable[[Sets], Sets]) -> Sets:
    """Consecutive periods. Where the gap would take every training row, the later sets get less."""
    for growth in LATER_CUTS:
        period = periods(rows, among, [shares[0] * growth, *shares[1:]])
        sets = with_gap([period == index for index in range(len(shares))])
        if all(one.any() for one in sets):
            break
    return sets


def with_declared_gap(spec: Spec, data: Dataset, rows: pl.DataFrame, fold: Fold) -> Fold:
    """Without the training rows within the split's `gap` of the first held-out prediction."""
    split, t0 = spec.model.split, rows[T0]
    if not (split and split.gap and len(held_out := t0.filter(fold.held_out).drop_nulls())):
        return fold
    last = data.clock.shifted(int(held_out.to_numpy().min()), -split.gap)
    return replace(fold, train=fold.train & (t0 <= last).fill_null(False).to_numpy())


def matured(rows: pl.DataFrame, fold: Fold, known: str = LABEL_KNOWN) -> Fold:
    """Without the training rows whose labels were not `known` at the first held-out prediction."""
    if known not in rows.columns or (first := rows[T0].filter(fold.held_out).min()) is None:
        return fold
    return replace(fold, train=fold.train & ~(rows[known] > first).fill_null(False).to_numpy())


def purged(rows: pl.DataFrame, fold: Fold) -> Fold:
    """Without the training rows whose label's period meets a held-out label's, or the embargo after it."""
    # As floats, the instants of some years would lose the microsecond by which a period may last.
    start, end, embargo_end = (rows[f].fill_null(0).to_numpy() for f in (PERIOD_START, PERIOD_END, EMBARGO_END))
    timed = rows[PERIOD_START].is_not_null().to_numpy()
    held_out = fold.held_out & timed
    begun = np.searchsorted(np.sort(start[held_out]), end, side="left")
    over = np.searchsorted(np.sort(embargo_end[held_out]), start, side="right")
    return replace(fold, train=fold.train & ~(timed & (begun > over)))


class Ties(NamedTuple):
    """Rows of one of `groups` belong in one set, unless they are one of the `known` entities at different times."""

    groups: Ints
    known: Sequence[Sequence[str]] = ()

    def untied(self, rows: pl.DataFrame, fold: Fold) -> Fold:
        """Without the training rows that are tied to a held-out one."""
        train = fold.train & ~fold.held_out
        if not self.known:
            return replace(fold, train=train & ~np.isin(self.groups, self.groups[fold.held_out]))
        marked = rows.with_columns(tie=self.groups, asking=train, answering=fold.held_out)
        tied = Pairing(nw.col("asking"), nw.col("answering"), [ROW], self.known).matches(["tie"]) > 0
        return replace(fold, train=train & ~holds(marked, tied))


def parted(rows: pl.DataFrame, fold: Fold, ties: Ties, strata: Ints | None = None) -> Fold:
    """Untied. Where that would cost too many training rows, as in a panel, only some of the groups in both sets stay
    held out, and the others are trained on. Successive rounds hold out different ones."""
    untied = ties.untied(rows, fold)
    if not loses_much(np.zeros(rows.height, np.intp) if strata is None else strata, fold, untied):
        return untied
    shared = np.random.default_rng(0).permutation(np.unique(ties.groups[fold.train & ~untied.train]))
    scored = shared[fold.round % min(PIECES, len(shared)) :: PIECES]
    others = fold.held_out & ~np.isin(ties.groups, shared)
    turn = ties.untied(rows, replace(fold, held_out=others | fold.held_out & np.isin(ties.groups, scored)))
    return turn if turn.train.any() else replace(fold, held_out=others)


def dealt(groups: Ints, strata: Ints, hands: int) -> Ints:
    """For each row, one of so many hands. Whole groups are dealt in turn: by stratum, then by size, then at random."""
    sizes = np.bincount(groups)
    stratum = np.zeros(len(sizes), np.intp)
    np.maximum.at(stratum, groups, strata)
    order = np.lexsort((np.random.default_rng(0).random(len(sizes)), -sizes, stratum, sizes == 0))
    return np.asarray((np.argsort(order) % hands)[groups])


def loses_much(strata: Ints, before: Fold, after: Fold) -> bool:
    """Whether one of the `strata` gives up more than MOST_LOST of its training rows."""
    return bool((np.bincount(strata, after.train) < (1 - MOST_LOST) * np.bincount(strata, before.train)).any())


def numbered(rows: pl.DataFrame, fields: Sequence[str], *, nulls_match: bool = False) -> Ints:
    """A number from 0 for each group of rows that agree in `fields`, in the order of their first rows.

    A null key is no entity, so by default such a row stands alone, as all rows do without fields.
    """
    indices = np.arange(rows.height)
    if not fields:
        return indices
    first = pl.col("index").min().over(fields)
    if not nulls_match:
        first = pl.when(pl.any_horizontal(pl.col(fields).is_null())).then("index").otherwise(first)
    firsts = rows.select(fields).with_row_index("index").select(first).to_series().to_numpy()
    return np.asarray((np.cumsum(firsts == indices) - 1)[firsts])


def strata_of(labels: pl.Series) -> Ints:
    """A number for each class, or 0 for amounts. The rarest comes last, so it is that of any group that has it."""
    if labels.dtype.is_nested() or label_kind(labels) == "numeric":
        return np.zeros(len(labels), np.intp)
    classes = numbered(labels.to_frame(), [labels.name], nulls_match=True)
    return np.asarray(np.argsort(np.argsort(-np.bincount(classes), kind="stable"))[classes])


def planned(spec: Spec, data: Dataset, rows: pl.DataFrame, among: Flags) -> Fold:
    """The split that the spec plans, of the rows `among`.

    The labelled rows decide and the others follow, so that it is the same for `fix`, which has every row, and for
    `probe`, which has the labelled ones.
    """
    plan = spec.model.split
    assert plan
    if absent := [name for name in plan.by if name not in data.table]:
        message = f"the split is by {prose.named(absent)}, which the data lacks"
        raise CannotCheck(Problem(message, spec.locate("split", "by")))
    if not plan.is_by_time:
        held_out = dealt_quarter(data, rows, plan.by)
        return Fold(among & ~held_out, among & held_out)
    if T0 not in data.times.present:
        message = f"a {plan.strategy} split needs a `prediction_point` that is in the data"
        raise CannotCheck(Problem(message, spec.locate("split", "strategy")))

    def with_gap(sets: Sets) -> Sets:
        if (start := rows[T0].filter(sets[1]).min()) is None:
            return sets
        train, held_out = (among & one.fill_null(False).to_numpy() for one in (rows[T0] < start, rows[T0] >= start))
        fold = with_declared_gap(spec, data, rows, Fold(train, held_out))
        return [(purged(rows, fold) if plan.is_purged else fold).train, held_out]

    train, held_out = cut(rows, among & _deciding(data, rows), [QUARTERS - 1, 1], with_gap)
    return Fold(train, held_out)


def dealt_quarter(data: Dataset, rows: pl.DataFrame, keys: Sequence[str]) -> Flags:
    """Every fourth entity, or without `keys` every fourth row, of each class."""
    fields, deciding = data.fields(keys), _deciding(data, rows)
    groups, strata = numbered(rows, fields), np.zeros(rows.height, np.intp)
    if data.label:
        strata[deciding] = strata_of(rows[data.table.fields[data.label]].filter(deciding))
    hand = np.zeros(rows.height, np.intp)
    for some in (~deciding, deciding):
        own = numbered(rows.select(ROW, *fields).filter(some), fields)
        hand[groups[some]] = dealt(own, strata[some], QUARTERS)
    return np.asarray(hand[groups] == 1)  # not the first hand, which has a class's largest group, or its only one


def _deciding(data: Dataset, rows: pl.DataFrame) -> Flags:
    """The labelled rows, or all where there are none."""
    if data.label and (labelled := holds(rows, has_label(data))).any():
        return labelled
    return np.ones(rows.height, bool)
