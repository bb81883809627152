"""The experiments across the split: what changes when held-out rows are replaced, and what is a statistic of train."""

from collections.abc import Collection, Mapping
from functools import partial

import numpy as np

from datalint.analysis.arrays import Flags
from datalint.analysis.folds import Fold
from datalint.replaying.baseline import NEVER
from datalint.replaying.experiments import Method
from datalint.replaying.in_time import TimeStudy
from datalint.replaying.outcomes import Outcome
from datalint.replaying.runner import Kind, Omission, Runner, Witness
from datalint.replaying.sources import Rows
from datalint.spec.availability import Timeline
from datalint.spec.columns import Patterns

KEPT_BUILDS = 2
"""Repeats of an experiment leave so many builds, to trace a change to its source and column."""
_ACROSS_THE_SPLIT = (Kind.HELD_OUT_LABELS, Kind.HELD_OUT_VALUES)


def _fitted_on(timeline: Timeline, name: str) -> set[str]:
    """All that the spec says a feature was fitted on."""
    spec = timeline.spec
    steps = [
        step.fitted_on for step in spec.model.preprocessing if spec.made_from(Patterns(step.columns or ["*"]), [name])
    ]
    return {*steps, *(cause.fitted_on for cause in timeline.causes(name) if cause.fitted_on)}


class SplitStudy:
    """On a split in time, the cuts already hide the held-out events of every source that has a time."""

    def __init__(self, runner: Runner, timeline: Timeline) -> None:
        self.runner, self.base, self.design, self.timeline = runner, runner.base, runner.design, timeline
        self.witnesses: dict[Kind, dict[str, Witness]] = {kind: {} for kind in _ACROSS_THE_SPLIT}
        self.in_time = self.base.held_out_from is not None
        self.inputs = [
            one for one in runner.inputs if not one.is_planned and not (self.in_time and one.time is not None)
        ]
        self.traces = [self._traced(fold) for fold in self.base.folds]
        self.doubtful: dict[str, Witness] = {}
        """The features that read held-out rows of a source with a time, which a lag or a daily rank may do."""
        self._on_trust: Collection[str] | None = None
        self._is_stratified = False
        """Whether the pipeline draws another split when labels are replaced."""
        self._ordered: set[str] = set()
        """The features that change when rows only move, so that shuffling labels shows nothing of them."""

    def run(self, on_trust: Collection[str] | None) -> None:
        """`on_trust` are the features that read a source with no time, where that is known."""
        base, runner, self._on_trust = self.base, self.runner, on_trust
        if not base.folds:
            why = "the split is only planned" if base.spec.model.split else base.spec.undeclared("split")
            if base.t0 is None:
                runner.omissions += (
                    Omission(kind, f"replay replaced no held-out rows: {why}") for kind in _ACROSS_THE_SPLIT
                )
            return
        for one in self.inputs:
            readers = self._readers([one.name])
            if any(one.name not in trace for trace in self.traces) and readers != [] and not (self.in_time and readers):
                why = f"they cannot be traced to `{one.name}` by the split's column, `key` or entity"
                reason = f"replay replaced no held-out rows: {why}"
                runner.omissions += (Omission(kind, reason, tuple(readers or ())) for kind in _ACROSS_THE_SPLIT)
        folds = list(zip(base.folds, self.traces, strict=True))
        for index, (fold, trace) in enumerate(folds):
            self._labels(fold, trace)
            if not index:
                self._values(fold, trace, "replace")
        for fold, trace in folds[1:]:
            self._values(fold, trace, "replace")
        if runner.left > KEPT_BUILDS:
            self._values(*folds[0], "replace")  # with other frequencies than the first time
        if base.key and runner.left > KEPT_BUILDS and not self._is_stratified:
            self._values(*folds[0], "thin")

    def resolve_doubtful(self, time: TimeStudy) -> None:
        """A held-out entity's events count as held out, unless a row reads only those of its own moment."""
        base, doubtful = self.base, self.doubtful
        assert base.t0 is not None
        moments = np.unique(base.t0[base.t0 < NEVER])
        proven = {name for name in doubtful if name in time.witnesses or len(moments) == 1}
        fold, trace, entity = base.folds[0], self.traces[0], base.entity
        if (
            doubtful.keys() - proven
            and entity is not None
            and not np.isin(entity[fold.train], entity[fold.held_out]).any()
        ):
            cut = moments[(len(moments) - 1) // 2]
            rows = {
                one.name: trace[one.name].held_out & (one.when(None) <= cut)
                for one in self.design.timed
                if one.name in trace
            }
            outcome = self._attempt(
                "replacing earlier held-out events", rows, fold.train & (base.t0 > cut), "thin", Kind.HELD_OUT_VALUES
            )
            proven.update(outcome.changed if outcome else ())
        self.witnesses[Kind.HELD_OUT_VALUES] |= {name: witness for name, witness in doubtful.items() if name in proven}

    def statistics(self, time: TimeStudy, suspects: Collection[str]) -> set[str] | None:
        """Those of the features that read the future which depend on training rows alone, and move held-out rows too.

        None where that cannot be told.
        """
        base, start = self.base, self.base.held_out_from
        assert base.t0 is not None
        if start is not None:
            suspects = [
                name
                for name in suspects
                if all(
                    (one.experiment.cut or 0) < start or one.experiment in time.resplit for one in time.witnesses[name]
                )
            ]
        elif not (self.traces and any(one.name in self.traces[0] for one in self.design.timed)):
            return None
        if not suspects:
            return set()
        train, held_out = base.folds[0].train, base.folds[0].held_out
        moments = np.unique(base.t0[train & (base.t0 < NEVER)])
        middle, far = int(moments[(len(moments) - 1) // 2]), int(moments[(len(moments) - 1) // 4])
        if start is None:
            trace = self.traces[0]
            own = self.runner.run(
                self.design.at(middle, "replace", {name: one.held_out for name, one in trace.items()})
            )
            suspects = [name for name in suspects if not (own and name in own.changed)]
            make = partial(self.design.at, middle, within={name: one.train for name, one in trace.items()})
            watched = held_out & (base.t0 <= middle)
        else:
            make = partial(self.design.between, middle, start)
            watched = held_out & (base.t0 >= np.median(base.t0[held_out]))
        method: Method = "thin" if start is not None else "replace"
        outcome = self.runner.attempt(lambda how: make(how).guarding(self.base.all_rows()), method, None)
        if outcome is None:
            return None if self.runner.failure else set()
        return {
            name
            for name in suspects
            if (rows := outcome.changed.get(name)) is not None
            and base.t0[rows].min() <= far
            and (watched[rows].any() or (start is not None and self.is_declared(name)))
        }

    def is_declared(self, name: str) -> bool:
        return not _fitted_on(self.timeline, name).isdisjoint(("train", "out_of_fold"))

    def _traced(self, fold: Fold) -> dict[str, Fold]:
        return {one.name: rows for one in self.inputs if (rows := one.partition(fold))}

    def _labels(self, fold: Fold, trace: Mapping[str, Fold]) -> None:
        rows = {one.name: trace[one.name].held_out for one in self.inputs if one.name in trace and one.labels}
        guarded = fold.train | fold.held_out
        title, outcome = "replacing held-out labels", None
        if not self._is_stratified:
            outcome = self._replace(title, rows, guarded, "replace", labels=True)
            self._is_stratified = bool(outcome and outcome.is_resplit)
        if self._is_stratified:
            outcome = self.runner.run(self.design.shuffling_labels(fold.held_out, guarded))
        if self.runner.failure or (self._is_stratified and (outcome is None or outcome.is_resplit)):
            self._lose(Kind.HELD_OUT_LABELS, title, rows)
            return
        suspects = {}
        for name, changed in self._features(outcome).items():
            assert outcome
            own = changed[fold.held_out[changed]] if self._is_out_of_fold(name) else changed
            if len(own) and name not in self.witnesses[Kind.HELD_OUT_LABELS].keys() | self._ordered:
                suspects[name] = Witness(outcome.experiment, own)
        if suspects and self._is_stratified:
            control = self.runner.run(self.design.shuffling_labels(fold.held_out, guarded, as_control=True))
            if ordered := tuple(name for name in suspects if control is None or name in self._features(control)):
                why = self.runner.failure or "it depends on the order of rows"
                self.runner.omissions.append(
                    Omission(
                        Kind.HELD_OUT_LABELS, f"replay cannot judge a column on a stratified split: {why}", ordered
                    )
                )
                self._ordered.update(ordered)
        self.witnesses[Kind.HELD_OUT_LABELS] |= {
            name: one for name, one in suspects.items() if name not in self._ordered
        }

    def _values(self, fold: Fold, trace: Mapping[str, Fold], method: Method) -> None:
        for timed in (False, True):
            rows = {
                one.name: trace[one.name].held_out
                for one in self.inputs
                if one.name in trace and timed == (one.time is not None)
            }
            outcome = self._attempt(
                "replacing held-out rows",
                rows,
                fold.train,
                method,
                Kind.HELD_OUT_VALUES if method == "replace" else None,
            )
            for name, changed in self._features(outcome).items():
                assert outcome
                if not self._is_out_of_fold(name):
                    (self.doubtful if timed else self.witnesses[Kind.HELD_OUT_VALUES]).setdefault(
                        name, Witness(outcome.experiment, changed)
                    )

    def _features(self, outcome: Outcome | None) -> dict[str, Rows]:
        """A column that goes when held-out rows are replaced was selected with them, unless it is a category's."""
        if outcome is None:
            return {}
        guarded, references = np.flatnonzero(outcome.experiment.guarded), self.runner.comparer.references
        return outcome.changed | {name: guarded for name in outcome.absent if not references[name].is_indicator}

    def _is_out_of_fold(self, name: str) -> bool:
        """With folds, the rows of one are fitted on all the others."""
        return len(self.base.folds) > 1 and "out_of_fold" in _fitted_on(self.timeline, name)

    def _attempt(
        self, title: str, rows: Mapping[str, Flags], guarded: Flags, method: Method, kind: Kind | None
    ) -> Outcome | None:
        outcome = self._replace(title, rows, guarded, method)
        if not (self.runner.failure or (outcome and outcome.is_resplit)):
            return outcome
        if kind:
            self._lose(kind, title, rows)
        return None

    def _replace(
        self, title: str, rows: Mapping[str, Flags], guarded: Flags, method: Method, *, labels: bool = False
    ) -> Outcome | None:
        chosen = {
            one.name: one.labels if labels else one.source.columns.keys() - one.labels - one.planned
            for one in self.inputs
        }
        return self.runner.attempt(partial(self.design.on_rows, title, rows, chosen, guarded), method, None)

    def _lose(self, kind: Kind, title: str, sources: Collection[str]) -> None:
        why = self.runner.failure or "the pipeline then drew another split; make the split before it, and pass it in"
        if (readers := self._readers(sources)) != []:
            self.runner.omissions.append(
                Omission(kind, f"replay lost an experiment, {title}: {why}", tuple(readers or ()))
            )

    def _readers(self, sources: Collection[str]) -> list[str] | None:
        """The features on which an experiment with these sources bears. None is all."""
        if self._on_trust is None or any(one.time is not None for one in self.inputs if one.name in sources):
            return None
        return [name for name in self.runner.comparer.features if name in self._on_trust]
