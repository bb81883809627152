"""From what changed to findings: one for each rule, source and column that was read."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from datalint import prose, rulebook
from datalint.dataset.rows import MOST_EXAMPLES
from datalint.engine.run import Run
from datalint.findings import Finding
from datalint.replaying.baseline import NEVER
from datalint.replaying.code_lines import Code
from datalint.replaying.outcomes import SELECTION
from datalint.replaying.runner import Kind, Runner, Witness
from datalint.replaying.sources import Rows
from datalint.replaying.study import Leak
from datalint.spec.durations import SECOND, Duration

RULES = {
    Kind.FUTURE: "future-window",
    Kind.STATISTIC: "future-window",
    Kind.HELD_OUT_LABELS: "global-target-statistic",
    Kind.HELD_OUT_VALUES: "preprocessing-before-split",
    Kind.LATE_LABEL: "label-mismatch",
    Kind.SELECTION: "selection-on-outcome",
}
"""The rule under which each kind is reported."""
MOST_NAMED = 3
"""Where bisection leaves more columns than this, a finding names only their source."""


class Cause(NamedTuple):
    rule: str
    kind: Kind
    reads: str
    owner: str | None


class Writer:
    """`whole` is each compared row's id in the checked table, or -1: they differ where a sample was replayed."""

    def __init__(self, run: Run, runner: Runner, code: Code, whole: Rows) -> None:
        self.run, self.runner, self.base, self.code, self.whole = run, runner, runner.base, code, whole
        self.inputs = {one.name: one for one in runner.inputs}

    def findings(self, leaks: Sequence[Leak]) -> Iterator[Finding]:
        groups: dict[Cause, list[Leak]] = {}
        for leak in leaks:
            if cause := self._cause(leak):
                groups.setdefault(cause, []).append(leak)
        return (self._finding(cause, group) for cause, group in groups.items())

    def _cause(self, leak: Leak) -> Cause | None:
        """Under the best of the rules that fit and are on, so that leaving one out hides nothing from another."""
        spec, kind = self.base.spec, leak.kinds[0]
        if leak.name in (SELECTION, spec.label):
            kinds = [Kind.SELECTION if leak.name == SELECTION else Kind.LATE_LABEL]
        else:
            reads_labels = all(column in self.inputs[source].labels for source, column in leak.parts)
            is_of_later_labels = reads_labels and kind in (Kind.FUTURE, Kind.STATISTIC)
            kinds = [Kind.HELD_OUT_LABELS, *leak.kinds] if is_of_later_labels else leak.kinds
        rules = (RULES[one] for one in kinds)
        rule = next((rule for rule in rules if not self.run.resolver.why_off(rulebook.rules()[rule])), None)
        owner = spec.model.owner if leak.name == SELECTION else spec.owner(leak.name)
        return Cause(rule, kind, self._reads(leak), owner) if rule else None

    def _reads(self, leak: Leak) -> str:
        sources = list(dict.fromkeys(source for source, _ in leak.parts))
        columns = [column for _, column in leak.parts if column is not None]
        if len(sources) > 1 or len(columns) < len(leak.parts) or len(columns) > MOST_NAMED:
            return f"rows of {prose.named(sources, joiner='or')}"
        return f"{prose.named(columns, joiner='or')} of `{sources[0]}`"

    def _finding(self, cause: Cause, leaks: Sequence[Leak]) -> Finding:
        context = self.run.context(rulebook.rules()[cause.rule])
        shown = [(leak.name, witness) for leak in leaks for witness in leak.witnesses]
        lead, witness = max(shown, key=lambda pair: (self._reach(*pair)[0], len(pair[1].rows)))
        names = [leak.name for leak in leaks if leak.name != SELECTION]
        farthest = self._reach(lead, witness)[1]
        ids = self.whole[np.r_[farthest, witness.rows[witness.rows != farthest][: MOST_EXAMPLES - 1]]]
        every, is_sampled = self.whole[witness.rows], len(self.whole) < context.data.rows
        message, cost, help = self._words(cause, names, lead, witness)
        spec = self.base.spec
        own = (
            None
            if lead == SELECTION
            else spec.locate("label")
            if lead == spec.label
            else spec.declaration(lead).locate()
        )
        made = [(self.code.making(name), f"`{name}` is made here") for name in names[:MOST_EXAMPLES]]
        sources = dict.fromkeys(source for leak in leaks for source, _ in leak.parts)
        read = [(self.base.spec.sources[source].locate(), "the source that was changed") for source in sources]
        return context.finding(
            message,
            cost=cost,
            help=help,
            marks=[(own, "replay shows otherwise"), *read[:1], *made],
            columns=names,
            evidence="replay",
            severity="warning" if cause.kind is Kind.STATISTIC else "error",
            rows=context.data.listed(every[every >= 0], is_partial=is_sampled or bool((every < 0).any())),
            examples=context.data.examples(ids[ids >= 0].tolist(), [*self.base.key, *names]),
            owner=cause.owner,
        )

    def _reach(self, name: str, witness: Witness) -> tuple[int, int]:
        """How far at least the farthest row read ahead, and which that is."""
        base, cut = self.base, witness.experiment.cut
        since = base.label_known if name in (SELECTION, base.spec.label) else base.t0
        if cut is None or since is None:
            return 0, int(witness.rows[0])
        times = [self.inputs[source].when(column) for source, column in witness.experiment.parts]
        soonest = min(int(time.min(initial=NEVER, where=time > cut)) for time in {id(t): t for t in times}.values())
        row = int(witness.rows[since[witness.rows].argmin()])
        return soonest - int(since[row]), row

    def _words(self, cause: Cause, names: Sequence[str], lead: str, witness: Witness) -> tuple[str, str, str]:
        experiment, rows = witness.experiment, prose.counted(len(witness.rows), "row")
        subject, them = prose.named(names), prose.agreeing(names, "it", "them")
        reads = f"{subject} {prose.agreeing(names, 'reads', 'read')} {cause.reads}"
        changes = f"changes {'it' if len(names) == 1 else f'`{lead}`'} on {rows}"
        if experiment.cut is None:
            if cause.kind is Kind.HELD_OUT_LABELS:
                return (
                    f"{reads} on held-out rows: replacing their labels {changes}",
                    "the model is scored on labels that its features have seen",
                    f"compute {them} from the training labels alone and declare `fitted_on: train`; with folds, "
                    "from the other folds' labels, and declare `fitted_on: out_of_fold`",
                )
            return (
                f"{reads} on held-out rows: replacing those {changes} of the training set",
                "held-out rows shaped what the model trains on, so they no longer stand for unseen data",
                f"split first, fit {them} on the training rows alone, and declare `fitted_on: train`",
            )
        reach, cut = self._reach(lead, witness)[0], self.base.data.clock.words(experiment.cut)
        ahead = f"at least {Duration.elapsed(reach - reach % SECOND).words()} after" if reach >= SECOND else "after"
        verb = {"remove": "removing", "replace": "replacing", "thin": "removing and replacing"}[experiment.method]
        hiding = f"{verb} what became available after {cut}"
        rebuild = f"rebuild {them} from the events available at each prediction"
        if lead == SELECTION:
            return (
                f"which rows the table has depends on {cause.reads} from {ahead} their labels matured: "
                f"{hiding} adds or drops rows that were mature by then",
                "the rows were chosen by what came later, so production meets others than the model was scored on",
                "choose the rows of each prediction point from the events available at it",
            )
        if lead == self.base.spec.label:
            return (
                f"the label {reads} from {ahead} it is said to be final: {hiding} {changes} that were mature by then",
                "the split's gap and the most recent labels are checked against too short a wait",
                "end the label's period at its `maturation`; or raise that to cover the whole period and late arrivals",
            )
        if cause.kind is Kind.STATISTIC:
            return (
                f"{reads} from later training rows, and no held-out ones, as a statistic fitted on train does: "
                f"{hiding} {changes}",
                "early training rows have seen their future, which is harmless only if it is a fitted step",
                f"if so, declare `fitted_on: train`; if not, {rebuild}",
            )
        return (
            f"{reads} from {ahead} the prediction: {hiding} {changes} predicted by then",
            "in production that is still in the future, so the model gets other values than it trained on",
            f"{rebuild}, and fit any statistic on the training rows alone; "
            "or, if the values are fixed ahead, declare `known_in_advance: true`",
        )
