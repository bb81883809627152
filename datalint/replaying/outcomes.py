"""What one experiment changed in the table, other than by rounding errors or by renumbered categories."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from datalint.analysis.arrays import Flags, Floats
from datalint.analysis.columns import is_number
from datalint.analysis.rounding import step_of
from datalint.replaying.baseline import Baseline
from datalint.replaying.builds import Built
from datalint.replaying.experiments import Experiment
from datalint.replaying.replacing import Replacer
from datalint.replaying.sources import ROWS_PER_CATEGORY, SAMPLE_ROWS, Rows, like, positions

SELECTION = "\0rows"
"""Stands beside the columns' names for which rows the table has."""
FLOAT_ERRORS = {np.float64: (1e-9, 1e-6), np.float32: (1e-5, 1e-4)}
"""As shares of a value and of its column's spread. Sums in another order lose a few digits, and a standard deviation
half of them; replaced values move a leak by whole percents."""
FINE_STEP = 0.02
"""Such an error tips a rounded value by one step. A step above this share of the spread is a real difference."""
EXACT_STEP = 1 / 64
"""Counts, halves and quarters are multiples of it. Float32 holds them exactly, so they say nothing of the type."""


@dataclass
class Outcome:
    """`changed` holds the guarded rows that differ: for a feature, for the label, or for SELECTION."""

    experiment: Experiment
    matched: Flags
    changed: dict[str, Rows] = field(default_factory=dict)
    moved: set[str] = field(default_factory=set)
    """What differs on any row, guarded or not."""
    absent: set[str] = field(default_factory=set)
    """The features that the build lacks, though guarded rows had values in them."""
    is_resplit: bool = False
    """Whether a guarded row is now in another set, which changes all that is fitted on train."""


class Comparer:
    """Holds builds to the baseline."""

    def __init__(self, base: Baseline, replacers: Mapping[str, Replacer]) -> None:
        self.base, self.replacers, self.label = base, replacers, base.spec.label
        self.features = [name for name in base.data.features if name != self.label]
        self.references = {name: Reference(base.built.columns[name]) for name in (*self.features, self.label)}

    def outcome(self, experiment: Experiment, built: Built, known_to_move: Collection[str] = ()) -> Outcome | None:
        """None where no guarded row can be judged. Unguarded rows are not compared for columns in `known_to_move`."""
        at = self.base.matched(built)
        outcome = Outcome(experiment, at >= 0)
        guarded, others = (np.flatnonzero(outcome.matched & rows) for rows in (experiment.guarded, ~experiment.guarded))
        if built.height != self.base.height or not outcome.matched.all():
            outcome.moved.add(SELECTION)
            if self.base.key and experiment.is_truncation and len(rows := self._reselected(experiment, built, at)):
                outcome.changed[SELECTION] = rows
        if not len(guarded):
            return outcome if outcome.changed else None
        if not (self.base.key or self._is_aligned(built, guarded, experiment)):
            return None
        for name in self.features:
            if name in built.columns:
                self._compare(outcome, name, built, guarded, at)
                if name not in known_to_move and len(
                    self.references[name].differing(built.columns[name], others, at[others])
                ):
                    outcome.moved.add(name)
            elif not self.references[name].is_blank(guarded):
                outcome.absent.add(name)
        if self.label in built.columns:
            self._compare_labels(outcome, built, at)
        outcome.is_resplit = self._is_resplit(built, guarded, at[guarded])
        return outcome

    def _compare(self, outcome: Outcome, name: str, built: Built, rows: Rows, at: Rows) -> None:
        reference, other = self.references[name], built.columns[name]
        if len(changed := reference.differing(other, rows, at[rows])):
            outcome.moved.add(name)
            if not reference.is_artefact(other, rows, at[rows], self._is_category):
                outcome.changed[name] = changed

    def _compare_labels(self, outcome: Outcome, built: Built, at: Rows) -> None:
        base, mature, labels = self.base, outcome.experiment.mature, built.columns[self.label]
        matched = np.flatnonzero(outcome.matched)
        if len(self.references[self.label].differing(labels, matched, at[matched])):
            outcome.moved.add(self.label)
            if mature is not None and base.t0 is not None:
                rows = matched[mature[matched]]
                # A pipeline may withhold all labels of a t0 whose period seems to run past the end of its data.
                has_label = labels.is_not_null().to_numpy()[at[rows]]
                rows = rows[np.isin(base.t0[rows], base.t0[rows[has_label]])]
                self._compare(outcome, self.label, built, rows, at)

    def _reselected(self, experiment: Experiment, built: Built, at: Rows) -> Rows:
        """The mature rows that have gone, at a t0 that both builds have; and one row of each t0 that has gained any."""
        base, point = self.base, self.base.spec.model.prediction_point
        if experiment.mature is None or base.t0 is None or point is None or point.column not in built.columns:
            return np.empty(0, np.int64)
        times = base.built.columns[point.column]
        first = times.arg_unique().to_numpy().astype(np.int64)
        moments = [times.gather(first)]
        mine, theirs = positions([times], moments), positions([built.columns[point.column]], moments)
        is_shared = np.bincount(theirs[theirs >= 0], minlength=len(first)) > 0
        gone = (at < 0) & experiment.mature & is_shared[mine]
        if gone.any() and experiment.cut is not None:
            for one in (replacer.input for replacer in self.replacers.values()):
                if one.row is not None and one.is_rowwise:  # a row goes with its own event, however late that came
                    gone[one.row[(one.row >= 0) & (one.when(None) > experiment.cut)]] = False
        is_new = theirs >= 0
        is_new[at[at >= 0]] = False
        if self.label in built.columns:
            is_new &= built.columns[self.label].is_not_null().to_numpy()
        is_mature = np.bincount(mine[~experiment.mature], minlength=len(first)) == 0
        gained = np.unique(theirs[is_new])
        return np.union1d(np.flatnonzero(gone), first[gained[is_mature[gained]]])

    def _is_resplit(self, built: Built, rows: Rows, theirs: Rows) -> bool:
        split, mine = self.base.spec.model.split, self.base.built
        names = [name for name in ((split.column, split.fold_column) if split else ()) if name in mine.columns]
        pairs = [(mine.sets, built.sets), *((mine.columns[name], built.columns.get(name)) for name in names if name)]
        return any(now is None or not was.gather(rows).equals(like(now, was).gather(theirs)) for was, now in pairs)

    def _is_aligned(self, built: Built, rows: Rows, experiment: Experiment) -> bool:
        """Rows without a key may have been sorted by a replaced value, which then moves every column that they have."""
        mine = self.base.built.columns
        replaced = {column for _, column in experiment.parts}
        fixed = [name for name in self.base.spec.structural if name in mine and name != self.label]
        if self.label not in replaced and self.base.t0 is None:
            fixed.append(self.label)
        return not any(
            name not in built.columns or len(Reference(mine[name]).differing(built.columns[name], rows, rows))
            for name in fixed
        )

    def _is_category(self, levels: int) -> bool:
        return any(
            replacer.levels(name) - levels in (0, column.has_nulls())
            for replacer in self.replacers.values()
            for name, column in replacer.columns.items()
            if replacer.kinds[name] in ("category", "static") or name in replacer.input.entity_keys
        )


def _floats(column: pl.Series) -> Floats:
    return column.cast(pl.Float64, strict=False).to_numpy()


class Reference:
    """One column of the unchanged build."""

    def __init__(self, column: pl.Series) -> None:
        self.column = column

    def differing(self, other: pl.Series, rows: Rows, theirs: Rows) -> Rows:
        """Those of `rows` whose value is not that of `other` at `theirs`."""
        if not is_number(self.column.dtype):
            return rows[self._unequal(self.column.gather(rows), like(other, self.column).gather(theirs))]
        if self.column.dtype.is_integer() and other.dtype.is_integer():
            return rows.compress(self.column.gather(rows).ne_missing(other.gather(theirs)).to_numpy())
        return rows[self._apart(self._values[rows], _floats(other)[theirs])]

    def is_artefact(self, other: pl.Series, rows: Rows, theirs: Rows, is_category: Callable[[int], bool]) -> bool:
        """Whether `rows` differ only by rounding or recoding. `is_category` knows the sources' numbers of levels."""
        if not self.column.dtype.is_numeric():
            return False
        was, now = self._values[rows], _floats(other)[theirs]
        return self._is_rounding(was, now) or self._is_recoding(was, now, is_category)

    def is_blank(self, rows: Rows) -> bool:
        """Whether it is the indicator of a category that none of these rows has."""
        return is_number(self.column.dtype) and not np.nan_to_num(self._values[rows]).any()

    @cached_property
    def is_indicator(self) -> bool:
        return is_number(self.column.dtype) and bool(np.isin(self._sample, (0, 1)).all())

    @cached_property
    def _values(self) -> Floats:
        return _floats(self.column)

    @cached_property
    def _sample(self) -> Floats:
        column = self.column
        while column.dtype in (pl.List, pl.Array):
            column = column.head(SAMPLE_ROWS).explode(empty_as_null=False)
        values = _floats(column)
        finite = values[np.isfinite(values)]
        return finite[:: len(finite) // SAMPLE_ROWS + 1]

    @cached_property
    def _spread(self) -> float:
        """The median deviation among the values that deviate at all."""
        deviations = np.abs(self._sample - np.median(self._sample)) if len(self._sample) else self._sample
        return float(np.median(deviations[deviations > 0])) if deviations.any() else 0.0

    @cached_property
    def _tolerances(self) -> tuple[float, float]:
        with np.errstate(over="ignore"):
            is_single = (self._sample.astype(np.float32) == self._sample).all() and (self._sample % EXACT_STEP).any()
        relative, absolute = FLOAT_ERRORS[np.float32 if is_single else np.float64]
        return relative, absolute * self._spread

    def _apart(self, was: Floats, now: Floats) -> Flags:
        apart: Flags = was != now
        if apart.any():
            apart[apart] = ~np.isclose(now[apart], was[apart], *self._tolerances, equal_nan=True)
        return apart

    def _unequal(self, was: pl.Series, now: pl.Series) -> Flags:
        unequal: Flags = was.ne_missing(now).to_numpy(writable=True)
        inner = getattr(was.dtype, "inner", None)
        if inner is not None and inner.is_float():
            for row in np.flatnonzero(unequal).tolist():
                a, b = was[row], now[row]
                unequal[row] = a is None or b is None or len(a) != len(b) or self._apart(_floats(a), _floats(b)).any()
        return unequal

    def _is_rounding(self, was: Floats, now: Floats) -> bool:
        with np.errstate(over="ignore"):
            step = step_of(self._sample) if len(self._sample) else 0
        apart = self._apart(was, now)
        is_fine = 0 < step < 1 and step <= FINE_STEP * self._spread
        return is_fine and bool((np.rint(np.abs(now[apart] - was[apart]) / step) <= 1).all())

    def _is_recoding(self, was: Floats, now: Floats, is_category: Callable[[int], bool]) -> bool:
        """Codes count the categories in sorted order or as first met, so one that is gone renumbers the others."""
        codes = self.column.drop_nulls().unique(maintain_order=True).cast(pl.Float64).to_numpy()
        if not len(codes) or codes.min() not in (-1, 0, 1) or len(codes) * ROWS_PER_CATEGORY > len(self.column):
            return False
        known = ~np.isnan(was)
        if (codes % 1).any() or np.ptp(codes) + 1 != len(codes) or (np.isnan(now) == known).any():
            return False
        before, after = np.unique(np.c_[was[known], now[known]], axis=0).T
        is_one_to_one = len(set(before)) == len(before) == len(set(after))
        if not is_one_to_one or (after % 1).any() or after.min() < codes.min() or after.max() > codes.max():
            return False
        if (np.diff(codes[codes >= 0]) == 1).all() and is_category(len(codes)):
            return True
        # A countdown to the end of the data also keeps its order, but moves every row alike.
        return bool((np.diff(after) > 0).all() and (after <= before).all()) and (
            is_category(len(codes)) or np.ptp(before - after) > 0
        )
