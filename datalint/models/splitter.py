"""A scikit-learn splitter whose folds follow from a spec, and which the rules on splits have accepted."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from numbers import Integral
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl
from sklearn.model_selection import BaseCrossValidator

from datalint import fixes, prose, rulebook
from datalint.analysis.arrays import Ints
from datalint.analysis.clocks import own_clock
from datalint.analysis.duplicates import compared_for_copies, equal_rows
from datalint.analysis.entities import known_entities, new_entities, split_groups
from datalint.analysis.folds import MOST_LOST, Fold, Ties, dealt, matured, numbered, parted, periods, purged, strata_of
from datalint.dataset.partitions import either
from datalint.dataset.rows import Dataset
from datalint.dataset.splitting import MOST_FOLDS
from datalint.dataset.times import EMBARGO_END, LABEL_KNOWN, OUTCOME_BY, PERIOD_END, PERIOD_START, T0
from datalint.engine.registry import CHECKS
from datalint.engine.run import Run
from datalint.findings import CannotCheck, Finding
from datalint.io.table import ROW
from datalint.models.components import linked, merged
from datalint.models.row_order import MOST_COLUMNS, Digest, columns_of, digests, is_reordered
from datalint.models.sample import labelled_dataset
from datalint.spec.durations import ZERO
from datalint.spec.request import Request
from datalint.spec.resolved import Spec
from datalint.spec.splits import in_order

FEWEST_FOLDS = 2
"""As scikit-learn's k-fold splitters have it."""
MOST_DRAWS = 12
"""Each draw groups the duplicates that the rules found in the last. Near ones take a few draws, and exact ones two."""
READY = "ready"
"""From when a row may be trained on."""


class OtherRows(CannotCheck, ValueError):
    """scikit-learn's callers expect a ValueError of a splitter."""


class Splitter(BaseCrossValidator):  # type: ignore[misc]
    """The folds of one table, as positions of its rows. It holds none of their values."""

    def __init__(self, folds: Sequence[Fold], columns: Sequence[Digest], words: str) -> None:
        self.n_splits, self._rows, self._columns, self._words = len(folds), len(folds[0].train), columns, words
        self._masks = [np.packbits([fold.train, fold.held_out], axis=1) for fold in folds]

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits

    def split(self, X: Any = None, y: Any = None, groups: Any = None) -> Iterator[tuple[Ints, Ints]]:
        """The training and held-out positions of each fold. The spec's entities stand in for `groups`."""
        advice = "make it from the frame that X and y come from, and do not sort or filter them afterwards"
        for name, given in {"X": X, "y": y}.items():
            if given is not None and (rows := given.shape[0] if hasattr(given, "shape") else len(given)) != self._rows:
                raise OtherRows(f"the splitter was made for {self._rows:,} rows, but {name} has {rows:,}; {advice}")
        if is_reordered(self._columns, digests([*columns_of(X), *columns_of(y)])):
            raise OtherRows(f"the rows are in another order than the splitter was made for; {advice}")
        masks = (np.unpackbits(packed, axis=1, count=self._rows) for packed in self._masks)
        return ((np.flatnonzero(train), np.flatnonzero(held_out)) for train, held_out in masks)

    def __repr__(self) -> str:
        return prose.printable(f"<Splitter: {self._words}>")


def splitter(spec: Spec, request: Request, n_splits: int) -> Splitter:
    """Draws folds, has the rules judge them, and draws again, keeping together what they found across the split."""
    if not isinstance(n_splits, Integral) or not FEWEST_FOLDS <= n_splits <= MOST_FOLDS:
        raise CannotCheck(f"`n_splits` must be a whole number from {FEWEST_FOLDS} to {MOST_FOLDS}")
    if isinstance(request.data, Mapping) and request.data:  # as `check` has it, a splitter divides the first set
        sets = {str(name): frame for name, frame in request.data.items()}
        request = request._replace(data=sets[in_order(sets)[0]])
    if not request.has_rows(spec):
        raise CannotCheck("a splitter needs the rows to split: datalint.splitter(spec, frame)")
    run = Run(spec, request._replace(draws_folds=True, select=rulebook.judging("rows")))
    assert run.dataset
    table = run.dataset.table
    for name, key in spec.structural.items():
        if name not in table and (key[0] not in ("split", "key") or key[1] == "by"):
            raise CannotCheck(f"the folds depend on `{name}`, which the data lacks; pass the whole frame, not only X")
    drawer = _FoldDrawer(spec, labelled_dataset(run), int(n_splits), run.run().report().errors)
    # The heuristics only warn, unless the spec makes errors of their findings.
    judges = rulebook.judging("split")
    heuristic_rules = (check.rule for check in CHECKS if check.heuristic and check.rule in judges)
    heuristics = any(spec.model.severity(rule, "warning") == "error" for rule in heuristic_rules)
    request = request._replace(table=table, draws_folds=False, select=judges, heuristics=heuristics)
    for _ in range(MOST_DRAWS):
        folds = drawer.folds()
        report = Run(spec, request._replace(cv=[(fold.train, fold.held_out) for fold in folds])).run().report()
        faults = [*report.errors, *(one for one in report.warnings if isinstance(one.fix, fixes.RemoveCopies))]
        known = drawer.tie_state
        for fault in faults:
            drawer.keep_together(fault)
        if drawer.tie_state == known:
            break
    if not drawer.by_time and (
        lacking_gap := [one.rule for one in report.errors if isinstance(one.fix, fixes.LeaveGap)]
    ):
        raise CannotCheck(
            "cannot draw folds: every row has the same prediction point, so no label is final before a held-out "
            f"prediction; add earlier rows, or waive {lacking_gap[0]} to cross-validate this one moment"
        )
    if report.errors:
        raise CannotCheck(*(f"no folds were found that pass {one.rule}: {one.message}" for one in report.errors))
    return Splitter(folds, drawer.digests(), drawer.words(folds))


class _FoldDrawer:
    """The rows, what is known to tie them together, and the folds that follow."""

    def __init__(self, spec: Spec, data: Dataset, n_splits: int, faults: Sequence[Finding]) -> None:
        self.spec, self.data, self.n_splits = spec, data, n_splits
        self.is_purged = bool(spec.model.split and spec.model.split.is_purged)
        entities = list(dict.fromkeys([*new_entities(spec, data), *split_groups(spec, data)]))
        timed = T0 in data.times.present
        own = own_clock(spec, data) if timed and not self.is_purged else None
        unusable = [data.col(spec.label).is_null(), *([nw.col(T0).is_null()] if timed else [])]
        unusable += [fault.fix.where(data) for fault in faults if isinstance(fault.fix, fixes.DropRows)]
        self.rows = self._collected(either(unusable))
        self.usable = ~self.rows["unusable"].to_numpy()
        # Nothing orders the rows of a single moment, or entities that each count time from their own start.
        self.by_time = timed and self.rows[T0].filter(self.usable).n_unique() > 1
        if own and own.is_named and own.keys in entities:
            self.by_time = False
            self.usable &= ~self._fetched(own.keys).select(pl.any_horizontal(pl.all().is_null()))[:, 0].to_numpy()
        if not self.usable.any():
            raise CannotCheck("no row can be in a fold: each lacks its prediction point, or a label that is final")
        self.strata = strata_of(self._fetched([spec.label])[:, 0])
        self.ties: dict[str, Ties] = {}
        """The groupings to keep together, by their names in messages."""
        self.pairs = np.empty((0, 2), np.int64)
        for keys in entities:
            self._tie_entities(keys)
        # Where equal rows are common, chance may explain them, and it is for the rule to say.
        if features := compared_for_copies(data):
            equal = equal_rows(data, data.fields(features))
            if equal is not None and data.size_of(equal) < MOST_LOST * data.rows:
                self._tie_copies(features)

    def _collected(self, unusable: nw.Expr) -> pl.DataFrame:
        data, point, split = self.data, self.spec.model.prediction_point, self.spec.model.split
        frame, present = data.frame, data.times.present
        times = [field for field in (T0, PERIOD_START, PERIOD_END, EMBARGO_END) if field in present]
        if point:
            gap = (split and split.gap) or ZERO
            frame = data.clock.with_instant(frame, READY, data.table, point.column, point.offset, gap)
            waits = [field for field in (LABEL_KNOWN, OUTCOME_BY) if field in present]
            frame = frame.with_columns(nw.max_horizontal(READY, nw.col(T0) + 1, *waits).alias(READY))
            times.append(READY)
        keys = dict.fromkeys(field for keys in data.keys for field in data.fields(keys))
        return data.collect(frame.select(ROW, *times, *keys, unusable=unusable)).sort(ROW)

    def _fetched(self, names: Sequence[str]) -> pl.DataFrame:
        fields = self.data.fields(dict.fromkeys(names))
        return self.data.collect(self.data.frame.select(ROW, *fields)).sort(ROW).drop(ROW)

    def _tie_entities(self, keys: Sequence[str]) -> None:
        rows = self._fetched(keys)
        self.ties[f"each {prose.named(keys)}"] = Ties(numbered(rows, rows.columns))

    def _tie_copies(self, features: Sequence[str]) -> None:
        """A known entity may repeat itself at another time, unless the rule has found fault with that too."""
        rows, but = self._fetched(features), [name for name in self.data.features if name not in features]
        words = "duplicates" + f" but for {prose.named(but)}" * bool(but)
        exempt = known_entities(self.spec, self.data) if self.by_time and words not in self.ties else []
        self.ties[words] = Ties(numbered(rows, rows.columns, nulls_match=True), list(map(self.data.fields, exempt)))

    @property
    def tie_state(self) -> object:
        """Changes whenever more rows are known to belong together."""
        return len(self.pairs), {words: ties.known for words, ties in self.ties.items()}

    def keep_together(self, fault: Finding) -> None:
        match fault.fix:
            case fixes.KeepEntitiesApart(keys) if all(name in self.data.table for name in keys):
                self._tie_entities(keys)
            case fixes.RemoveCopies(columns):
                self._tie_copies(columns)
            case fixes.RemovePairs(pairs):
                self.pairs = np.unique([*self.pairs, *np.searchsorted(self.rows[ROW].to_numpy(), pairs)], axis=0)
                self.ties["related rows"] = Ties(linked(self.pairs[:, 0], self.pairs[:, 1], self.data.rows))

    def folds(self) -> list[Fold]:
        folds = (
            self._purged() if self.by_time and self.is_purged else self._forward() if self.by_time else self._dealt()
        )
        for index, fold in enumerate(folds):
            if not fold.train.any():
                raise self._refusal(f"every other row's label period meets those of fold {index + 1}, or their embargo")
            for words, ties in self.ties.items():
                folds[index] = fold = parted(self.rows, replace(fold, round=index), ties, self.strata)
                if not (fold.train.any() and fold.held_out.any()):
                    raise self._refusal(
                        f"with {words} kept together, fold {index + 1} has an empty set",
                        "if production scores the same entities again, declare `scoring: known`",
                    )
        return folds

    def _forward(self) -> list[Fold]:
        """An expanding window. The first fold trains on about as many rows as each holds out, whatever the gap."""
        t0, ready = (np.sort(self.rows[field].filter(self.usable).to_numpy()) for field in (T0, READY))
        starts = np.unique(t0[t0 >= ready[0]])
        if len(starts) < self.n_splits:
            raise self._refusal(
                f"the labels of the earliest rows are ready for training on {self.data.clock.words(int(ready[0]))}, "
                f"and the rows have {prose.counted(len(starts), 'prediction point')} from then on"
            )
        starts = starts[: len(starts) - self.n_splits + 1]
        enough = self.n_splits * np.searchsorted(ready, starts, side="right") >= len(t0) - np.searchsorted(t0, starts)
        later = (self.rows[T0] >= starts[enough.argmax() if enough.any() else -1]).fill_null(False).to_numpy()
        period = periods(self.rows, self.usable & later, [1] * self.n_splits)
        return [matured(self.rows, Fold(self.usable, period == one), READY) for one in range(self.n_splits)]

    def _purged(self) -> list[Fold]:
        period = periods(self.rows, self.usable, [1] * self.n_splits)
        if (moments := int(period.max()) + 1) < self.n_splits:
            raise self._refusal(f"the rows have only {prose.counted(moments, 'prediction point')}")
        return [purged(self.rows, Fold(self.usable & (period != one), period == one)) for one in range(self.n_splits)]

    def _dealt(self) -> list[Fold]:
        """Stratified group k-fold. Ties that would chain most rows into one group, as users and items do, are left
        to `parted`."""
        groups, rows = np.arange(self.data.rows), self.data.rows
        for index, ties in enumerate(self.ties.values()):
            joined = merged(groups, ties.groups)
            sizes, before = (np.bincount(one[self.usable]) for one in (joined, groups))
            is_small = sizes.max() <= max(before.max(), self.usable.sum() / self.n_splits)
            if not index or (is_small and np.count_nonzero(sizes) >= self.n_splits):
                groups = joined
        if (number := len(np.unique(groups[self.usable]))) < self.n_splits:
            together = f"with {next(iter(self.ties))} kept together, " if self.ties else ""
            raise self._refusal(f"{together}the rows make only {prose.counted(number, 'group')}")
        fold_of = np.full(rows, -1)
        fold_of[self.usable] = dealt(groups[self.usable], self.strata[self.usable], self.n_splits)
        return [Fold(self.usable & (fold_of != one), fold_of == one) for one in range(self.n_splits)]

    def _refusal(self, why: str, advice: str = "ask for fewer with `n_splits`, or add rows") -> CannotCheck:
        return CannotCheck(f"cannot draw {self.n_splits} folds: {why}; {advice}")

    def digests(self) -> list[Digest]:
        return digests(self._fetched([self.spec.label, *self.data.features[: 2 * MOST_COLUMNS]]))

    def words(self, folds: Sequence[Fold]) -> str:
        how = "folds" if not self.by_time else "purged folds" if self.is_purged else "folds in time order"
        words = [f"{self.n_splits} {how} of {prose.counted(self.data.rows, 'row')}"]
        words += [f"{prose.listed(self.ties)} kept together"] * bool(self.ties)
        unused = int((~reduce(np.logical_or, (fold.train | fold.held_out for fold in folds))).sum())
        return "; ".join([*words, *[f"{prose.counted(unused, 'row')} in no fold"] * bool(unused)])
