"""The experiments along time: what changes when the future is removed or replaced."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import cycle

import numpy as np

from datalint.replaying.cutoffs import Cutoffs
from datalint.replaying.experiments import Method
from datalint.replaying.outcomes import SELECTION, Outcome
from datalint.replaying.runner import Kind, Omission, Runner, Witness
from datalint.replaying.sources import Rows

EARLY = 0.15
"""How far through the table the earliest removal is that a pipeline must bear. Many cannot run on less."""
WARM_UP = 12
"""The moments that one still earlier removal leaves. Common windows span 14 or more, and some code treats an input
shorter than its window otherwise."""
RESAMPLED = 0.03
"""Dropping a few events costs a filter far less than this share of the other rows, and a random sample more."""
CUTS_PER_ROUND = 4
"""After so many cuts for all, each entity is cut at its own moment. That finds more suspects, but proves none."""
BUILDS_PER_ENTITY_CUT = 2
"""That experiment, and the one that confirms its suspects."""
SAME_ROWS = 0.4
"""A change is put down to the order of ties where swapping them changes this share of the same rows. An unstable
sort gives each tie an even chance."""


class TimeStudy:
    """`witnesses` holds what one cut for all entities has changed; only that is proof."""

    def __init__(self, runner: Runner) -> None:
        self.runner, self.base, self.design = runner, runner.base, runner.design
        self.cutoffs = Cutoffs(self.base, self.design.timed, self.design.rng)
        self.witnesses: defaultdict[str, list[Witness]] = defaultdict(list)
        self.resplit: set[object] = set()
        """The experiments in which the pipeline drew its split anew."""
        self.reads_past: set[str] = set()
        self.reads_plans: set[str] = set()
        """The features of columns that are known in advance, which lose those too when rows are removed."""
        self.has_met_mature_rows = False
        self._crossing: set[str] = set()
        self._done: set[tuple[int, Method]] = set()
        self._too_short = None if self.base.key else np.inf
        if not self.base.key and len(self.cutoffs.moments):
            runner.omissions.append(
                Omission(Kind.FUTURE, "replay removed no events, since rows cannot be matched without a `key`")
            )

    def essentials(self) -> None:
        """No feature is verified without these. Cuts among held-out rows come first: they hide no training event."""
        if len(self.cutoffs.moments):
            share, start = self.cutoffs.share, self.base.held_out_from
            self._cut(share(0.6) if start is None else share(0.5, start), "remove")
            self._cut(share(0.4) if start is None else share(0, start), "replace")
            self._cut(share(0), "replace")

    def further(self) -> Iterator[Callable[[], None]]:
        """The other experiments, the most telling first. Each is chosen once those before it have run."""
        cutoffs, start = self.cutoffs, self.base.held_out_from
        if not len(cutoffs.moments):
            return
        yield partial(self._cut, cutoffs.share(0.8) if start is None else cutoffs.share(0.25, start), "thin")
        yield partial(self._for_each_entity, "thin")
        yield partial(self._cut, cutoffs.maturity(0.5), "remove")
        yield partial(self._cut, cutoffs.aimed(), "replace")
        yield partial(self._for_each_entity, "remove")
        yield partial(self._cut, self._early(), "remove")
        yield self._cut_in_warm_up
        yield partial(self._cut, cutoffs.share(0), "thin")
        yield partial(self._cut, cutoffs.maturity(0.8), "thin")
        methods: Iterator[Method] = cycle(("thin", "replace", "remove"))
        per_entity: Iterator[Method] = cycle(("replace", "thin"))
        for step in range(1, self.runner.left + 1):
            cut, method = cutoffs.aimed(), next(methods)
            if step % CUTS_PER_ROUND == 0:
                yield partial(self._for_each_entity, next(per_entity))
            yield partial(self._cut, cut, "thin" if method == "remove" and cut < self._early() else method)

    def dismiss_ties(self) -> None:
        """Set aside what only removal has changed, where swapping simultaneous events changes the same rows."""
        for within_entities in (True, False):
            doubtful = [
                name
                for name, witnesses in self.witnesses.items()
                if all(any(edit.kept is not None for edit in one.experiment.edits.values()) for one in witnesses)
            ]
            outcome = (
                self.runner.run(self.design.reordering_ties(within_entities=within_entities)) if doubtful else None
            )
            for name in (name for name in doubtful if outcome and name in outcome.changed):
                assert outcome
                rows = np.concatenate([one.rows for one in self.witnesses[name]])
                if np.isin(rows, outcome.changed[name]).mean() >= SAME_ROWS:
                    del self.witnesses[name]
                    self.runner.cannot_judge(name, "it depends on the order of simultaneous events")

    def dismiss_sampling(self) -> None:
        outcome = self.runner.run(self.design.dropping_a_few()) if SELECTION in self.witnesses else None
        if outcome and len(outcome.changed.get(SELECTION, ())) > RESAMPLED * self.base.height:
            del self.witnesses[SELECTION]
            self.runner.cannot_judge(SELECTION, "they are sampled by position; sample by a hash of the key")

    def _early(self) -> int:
        """Late enough for some labels to be mature, since a pipeline may keep only such rows."""
        first = self.cutoffs.maturity(EARLY)
        return self.cutoffs.share(EARLY) if first is None else self.cutoffs.share(0, first)

    def _cut(self, cut: int | None, method: Method) -> None:
        if cut is None:
            return
        if method == "remove" and self._too_short is not None and cut <= self._too_short:
            method = "thin"
        if (cut, method) not in self._done:
            self._done.add((cut, method))
            self.cutoffs.used.append(cut)
            outcome = self.runner.attempt(partial(self.design.at, cut), method, Kind.FUTURE, self.reads_past)
            if outcome:
                self._record(outcome)
                self.runner.absent |= outcome.absent
            elif method == "remove" and self.runner.failure:
                self._too_short = cut

    def _cut_in_warm_up(self) -> None:
        """It judges features alone, and costs no proof if the pipeline fails or leaves out columns."""
        moments = self.cutoffs.moments
        if self._too_short is not None or len(moments) <= WARM_UP or moments[WARM_UP - 1] >= self._early():
            return
        if outcome := self.runner.run(self.design.at(int(moments[WARM_UP - 1]), "remove"), self.reads_past):
            features = self.runner.comparer.features
            outcome.changed = {name: rows for name, rows in outcome.changed.items() if name in features}
            self._record(outcome)

    def _changes(self, outcome: Outcome) -> dict[str, Rows]:
        removes = any(edit.kept is not None for edit in outcome.experiment.edits.values())
        return {name: rows for name, rows in outcome.changed.items() if not (removes and name in self.reads_plans)}

    def _record(self, outcome: Outcome) -> None:
        self.reads_past |= outcome.moved
        if outcome.experiment.is_truncation and (mature := outcome.experiment.mature) is not None:
            self.has_met_mature_rows |= bool((mature & outcome.matched).any())
        self.resplit.update([outcome.experiment] if outcome.is_resplit else [])
        for name, rows in self._changes(outcome).items():
            self.witnesses[name].append(Witness(outcome.experiment, rows))

    def _for_each_entity(self, method: Method) -> None:
        """Tests a row of every entity in one build, then holds each suspect to one cut for all."""
        base, runner = self.base, self.runner
        if (
            base.entity is None
            or len(base.entities[0]) <= 1
            or runner.left < BUILDS_PER_ENTITY_CUT
            or (method == "remove" and not base.key)
        ):
            return
        cuts = self.cutoffs.for_each_entity()
        outcome = runner.attempt(partial(self.design.for_each_entity, cuts), method, None, self.reads_past)
        if outcome is None:
            return
        self.reads_past |= outcome.moved
        suspects = {
            n: rows for n, rows in self._changes(outcome).items() if n not in self.witnesses.keys() | self._crossing
        }
        if self._too_short is None:
            # Rows also go where a feature is missing, so this counts only once a cut for all has left no table.
            suspects.pop(SELECTION, None)
        judged = set(suspects)
        while suspects:
            cut, shown = self._most_shown(suspects)
            confirmed = runner.run(self.design.confirming(outcome.experiment, cut), self.reads_past)
            if confirmed is None and runner.failure:
                why = f"it changed when each entity was cut, and confirming that was lost: {runner.failure}"
                for name in suspects:
                    runner.cannot_judge(name, why)
                return
            if confirmed:
                confirmed.changed = {
                    name: rows for name, rows in confirmed.changed.items() if name in judged or name != SELECTION
                }
                self._record(confirmed)
            self._crossing.update(shown)
            suspects = {name: rows for name, rows in suspects.items() if name not in (*shown, *self.witnesses)}

    def _most_shown(self, suspects: Mapping[str, Rows]) -> tuple[int, list[str]]:
        """The moment at which most suspects have a changed row, and those suspects."""
        base = self.base
        assert base.t0 is not None
        known = base.t0 if base.label_known is None else base.label_known
        moments = {
            name: np.unique((known if name in (base.spec.label, SELECTION) else base.t0)[rows])
            for name, rows in suspects.items()
        }
        values, counts = np.unique(np.concatenate(list(moments.values())), return_counts=True)
        cut = int(values[counts == counts.max()][-1])
        return cut, [name for name, own in moments.items() if cut in own]
