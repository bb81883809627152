"""How the builds are spent, and what they prove."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np

from datalint import prose
from datalint.replaying.experiments import Experiment, Method, Part
from datalint.replaying.held_out import SplitStudy
from datalint.replaying.in_time import TimeStudy
from datalint.replaying.inputs import Input
from datalint.replaying.renaming import looked_up_elsewhere
from datalint.replaying.runner import Kind, Omission, Runner, Witness
from datalint.spec.availability import Timeline

FOLLOW_UPS = 6
"""The builds that are kept, once something has changed, to rule out other causes and to find its source and column."""
FOLLOW_UP_SHARE = 0.25
"""Of a small budget they take no more, since most of it must look for changes."""
LEAST_MOMENTS = 3
"""With fewer prediction points, no row lies long before a cut."""


@dataclass(eq=False)
class Leak:
    """A feature, the label or SELECTION, with the experiments that changed it. `parts` hold what it responds to."""

    name: str
    kinds: list[Kind]
    """Each that the experiments support, the likeliest first."""
    witnesses: list[Witness]
    parts: list[Part] = field(default_factory=list)


class Study:
    """After `run`, `leaks` holds what changed, and `verified` what would be `replayed` if no omission bore on it."""

    def __init__(self, runner: Runner, timeline: Timeline) -> None:
        self.runner, self.base, self.design = runner, runner.base, runner.design
        self.time = TimeStudy(runner) if self.base.t0 is not None and self.design.timed else None
        self.split = SplitStudy(runner, timeline)
        self.leaks: dict[str, Leak] = {}
        self.verified: set[str] = set()
        spec = self.base.spec
        self.planned = {name for name in runner.comparer.features if spec.declaration(name).column.known_in_advance}

    @property
    def why_timeless(self) -> str | None:
        if self.base.t0 is None:
            return self.base.spec.undeclared("prediction_point")
        return None if any(one.time is not None for one in self.runner.inputs) else "no source has a `time`"

    def run(self) -> None:
        runner, time = self.runner, self.time
        trusted, elsewhere = self._on_trust(), set[str]()
        if time:
            time.essentials()
        has_times = self.base.t0 is not None or any(one.source.time for one in self.base.spec.sources.values())
        if has_times and self.why_timeless:
            runner.omissions.append(Omission(Kind.FUTURE, f"replay hid no later events: {self.why_timeless}"))
        self.split.run(trusted if time else None)
        if time:
            elsewhere = looked_up_elsewhere(runner)
            for experiment in time.further():
                if runner.left <= self._reserve(time):
                    break
                experiment()
            self.verified = self._reading_the_past(time) - trusted - self.planned
            for name in self.planned:
                time.witnesses.pop(name, None)
            time.dismiss_sampling()
            time.dismiss_ties()
            self._judge_time(time)
        elif not runner.responsive:
            self._respond(runner.inputs, "replacing every source", None)
        for kind, witnesses in self.split.witnesses.items():
            for name in witnesses.keys() - self.planned:
                self._judge_split(name, kind, witnesses[name])
        self.verified -= self.leaks.keys()
        why = "it depends on the entity's key itself, so it may read a file, global or cache that is no source"
        for name in runner.comparer.features:
            if name in self.verified and name in elsewhere:
                runner.cannot_judge(name, why)
        if absent := [name for name in runner.comparer.features if name in runner.absent and name not in self.leaks]:
            runner.omissions.append(
                Omission(Kind.FUTURE, "replay cannot judge a column that some builds lack", tuple(absent))
            )
        self._trace()

    def _reserve(self, time: TimeStudy) -> int:
        follow_ups = min(FOLLOW_UPS, int(FOLLOW_UP_SHARE * self.runner.builder.budget))
        has_suspects = time.witnesses or self.split.doubtful or any(self.split.witnesses.values())
        return follow_ups * bool(has_suspects) + (not time.reads_past.issuperset(self.runner.comparer.features))

    def _respond(
        self,
        inputs: Collection[Input],
        title: str,
        kind: Kind | None,
        only: Mapping[str, Collection[str]] | None = None,
    ) -> set[str]:
        """What moves when these sources are changed throughout, or `only` some of their columns."""
        rows = {one.name: np.ones(one.source.height, bool) for one in inputs}
        columns = only or {one.name: one.source.columns.keys() - one.planned for one in inputs}
        method: Method = "replace" if only else "thin"

        def make(how: Method) -> Experiment:
            experiment = self.design.on_rows(title, rows, columns, self.base.all_rows(), how)
            is_untimed = all(one.time is None for one in inputs)
            return self.design.with_ids_shuffled(experiment) if self.time and is_untimed else experiment

        outcome = self.runner.attempt(make, method, kind)
        self.runner.can_thin = bool(self.base.key)  # a pipeline may need every row of a lookup, yet not every event
        edits = outcome.experiment.edits if outcome else {}
        if kind and not only and (same := [name for name in rows if name not in edits or edits[name].is_empty]):
            self.runner.omissions.append(Omission(kind, f"replay found no way to change {prose.named(same)}"))
        return outcome.moved | outcome.absent if outcome else set()

    def _on_trust(self) -> set[str]:
        """The features that read something with no known time, so that no cut can clear them."""
        if not self.time:
            return set()
        timed = [one for one in self.runner.inputs if one.time is not None]
        untimed = [one for one in self.runner.inputs if one.time is None]
        self.time.reads_plans = self._respond(
            timed, "replacing what is known in advance", Kind.FUTURE, {one.name: one.planned for one in timed}
        )
        unstated = self._respond(
            timed,
            "replacing what comes at an unstated time",
            Kind.FUTURE,
            {one.name: one.timing_unknown for one in timed},
        )
        return (
            self.time.reads_plans
            | unstated
            | self._respond(untimed, "replacing the sources that have no time", Kind.FUTURE)
        )

    def _reading_the_past(self, time: TimeStudy) -> set[str]:
        """Cuts move most features on later rows. One that reads only the first events needs those changed too."""
        features = set(self.runner.comparer.features)
        if features - time.reads_past:
            time.reads_past |= self._respond(
                [one for one in self.runner.inputs if one.time is not None], "replacing the past", None
            )
        return features & time.reads_past

    def _judge_time(self, time: TimeStudy) -> None:
        split, features = self.split, self.runner.comparer.features
        if split.doubtful:
            split.resolve_doubtful(time)
        blamed = {name for witnesses in split.witnesses.values() for name in witnesses}
        suspects = [name for name in features if name in time.witnesses and name not in blamed]
        statistics = split.statistics(time, suspects) if suspects else set()
        for name, witnesses in time.witnesses.items():
            is_declared = name in suspects and split.is_declared(name)
            if statistics is None and is_declared and self._may_be_fitted(witnesses):
                why = "it is declared as fitted on train, and reads later events that could not be told from those"
                self.runner.cannot_judge(name, why)
            elif name not in (statistics or ()):
                self.leaks[name] = Leak(name, [Kind.FUTURE], witnesses)
            elif not is_declared:
                self.leaks[name] = Leak(name, [Kind.STATISTIC], witnesses)

    def _may_be_fitted(self, witnesses: Collection[Witness]) -> bool:
        """A statistic moves rows long before a cut, and no cut among the held-out rows moves it."""
        t0, start = self.base.t0, self.base.held_out_from
        assert t0 is not None
        if start is not None and any((one.experiment.cut or 0) >= start for one in witnesses):
            return False
        earlier = [(t0[one.rows].min(), t0[one.experiment.guarded]) for one in witnesses]
        return any(first < np.median(guarded) for first, guarded in earlier) or len(np.unique(t0)) < LEAST_MOMENTS

    def _judge_split(self, name: str, kind: Kind, witness: Witness) -> None:
        """Labels come first, since a statistic of them reads other held-out values too, and later ones."""
        leak = self.leaks.get(name)
        if leak is None:
            self.leaks[name] = Leak(name, [kind], [witness])
        elif leak.kinds == [Kind.FUTURE] and (kind is Kind.HELD_OUT_LABELS or self._may_be_fitted(leak.witnesses)):
            self.leaks[name] = Leak(name, [kind, Kind.FUTURE], [witness])
        else:
            leak.kinds.append(kind)

    def _trace(self) -> None:
        """Narrow each leak to a source and a column by bisection, sharing builds among those that one cut shows."""
        waiting: list[tuple[Experiment, list[Part], list[Leak]]] = []
        left = list(self.leaks.values())
        while left:
            shown = Counter(one.experiment for leak in left for one in leak.witnesses)
            best = max(shown, key=lambda one: (one.method == "replace", shown[one], -len(one.parts)))
            group = [leak for leak in left if any(one.experiment is best for one in leak.witnesses)]
            left = [leak for leak in left if leak not in group]
            waiting.append((best, best.parts, group))
        while waiting:
            waiting.sort(key=lambda task: (len({source for source, _ in task[1]}) > 1, len(task[2])))
            experiment, parts, leaks = waiting.pop()
            for leak in leaks:
                leak.parts = parts
            sources = list(dict.fromkeys(source for source, _ in parts))
            half = [part for part in parts if part[0] in sources[: len(sources) // 2]] or parts[: len(parts) // 2]
            if half and (outcome := self.runner.run(experiment.only(half), self.runner.comparer.features)):
                moved = outcome.changed.keys() | outcome.absent
                for some, responds in ((half, True), ([part for part in parts if part not in half], False)):
                    if group := [leak for leak in leaks if (leak.name in moved) == responds]:
                        waiting.append((experiment, some, group))
