"""Runs experiments within the budget, and keeps what they showed and what was lost."""

from collections.abc import Callable, Collection, Sequence
from enum import Enum, auto
from typing import NamedTuple

from datalint.replaying.baseline import Baseline
from datalint.replaying.builds import Builder, Built
from datalint.replaying.experiments import Designer, Experiment, Method
from datalint.replaying.inputs import Input
from datalint.replaying.outcomes import SELECTION, Comparer, Outcome
from datalint.replaying.pipelines import BuildFailed
from datalint.replaying.sources import Rows


class Kind(Enum):
    """What an experiment can show. `findings.RULES` has the rule that reports each."""

    FUTURE = auto()
    """A feature reads events from after its prediction."""
    STATISTIC = auto()
    """It reads later training rows and no held-out ones, as a statistic that was fitted on train does."""
    HELD_OUT_LABELS = auto()
    HELD_OUT_VALUES = auto()
    LATE_LABEL = auto()
    """The label reads events from after its maturation."""
    SELECTION = auto()
    """Which rows the table has depends on such events."""


class Witness(NamedTuple):
    """The guarded rows on which an experiment changed one column."""

    experiment: Experiment
    rows: Rows


class Omission(NamedTuple):
    """Something that was not tested. Without `columns` it bears on every feature."""

    kind: Kind
    reason: str
    columns: tuple[str, ...] = ()


class Runner:
    def __init__(self, builder: Builder, base: Baseline, inputs: Sequence[Input]) -> None:
        self.builder, self.base, self.inputs = builder, base, inputs
        self.design = Designer(base, inputs)
        self.comparer = Comparer(base, self.design.replacers)
        self.omissions: list[Omission] = []
        self.responsive: set[str] = set()
        """All that any experiment has moved."""
        self.absent: set[str] = set()
        """The features that a build along time did not have."""
        self.succeeded = 0
        self.failure = ""
        """Why the last experiment gave no outcome. It is empty where there was nothing to change."""
        self.can_thin = bool(base.key)

    @property
    def left(self) -> int:
        return self.builder.left

    def build(self, experiment: Experiment) -> Built | None:
        edits = {name: edit for name, edit in experiment.edits.items() if not edit.is_empty}
        self.failure = ""
        if not (edits and experiment.guarded.any()):
            return None
        if self.left < 1:
            self.failure = "no build was left for it; raise --builds"
            return None
        try:
            return self.builder.changed([one.source for one in self.inputs], edits, experiment.title)
        except BuildFailed as failure:
            detail = f": {failure.detail}" if failure.detail and self.builder.request.show_values else ""
            self.failure = f"the pipeline failed ({failure.kind}{detail})"
            return None

    def run(self, experiment: Experiment, known_to_move: Collection[str] = ()) -> Outcome | None:
        if (built := self.build(experiment)) is None:
            return None
        outcome = self.comparer.outcome(experiment, built, known_to_move)
        if outcome is None:
            self.failure = "no row could be matched" + ("" if self.base.key else "; declare a `key`")
            return None
        self.succeeded += 1
        self.responsive |= outcome.moved | outcome.absent
        return outcome

    def attempt(
        self,
        make: Callable[[Method], Experiment],
        method: Method,
        kind: Kind | None,
        known_to_move: Collection[str] = (),
    ) -> Outcome | None:
        """Run an experiment, more mildly if the pipeline refuses it. If it is lost, that `kind` goes untested."""
        while True:
            method = "replace" if method == "thin" and not self.can_thin else method
            experiment, calls = make(method), self.builder.calls
            outcome = self.run(experiment, known_to_move)
            if outcome or not self.failure:
                return outcome
            is_harsh = any(one.numbers is not None for edit in experiment.edits.values() for one in edit.cells.values())
            if self.builder.calls == calls or not self.left or method == "remove":
                break
            if method == "thin":
                self.can_thin = False
            elif is_harsh:
                self.design.gently, self.can_thin = True, bool(self.base.key)
            else:
                break
        if kind:
            self.omissions.append(Omission(kind, f"replay lost an experiment, {experiment.title}: {self.failure}"))
        return None

    def cannot_judge(self, name: str, why: str) -> None:
        """Of a feature, the label or SELECTION."""
        if name == SELECTION:
            self.omissions.append(Omission(Kind.SELECTION, f"replay cannot judge which rows the table has: {why}"))
        elif name == self.base.spec.label:
            self.omissions.append(Omission(Kind.LATE_LABEL, f"replay cannot judge the label: {why}", (name,)))
        else:
            self.omissions.append(Omission(Kind.FUTURE, f"replay cannot judge a column: {why}", (name,)))
