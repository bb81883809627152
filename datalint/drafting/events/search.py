"""The search for each column's aggregate, its confirmation on all rows as `check` does it, and its declaration."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from datalint import prose
from datalint.dataset.disclosure import Disclosure
from datalint.dataset.rows import Dataset
from datalint.drafting.draft import Draft, load
from datalint.drafting.events.candidates import Candidate, families
from datalint.drafting.events.elimination import Eliminator, Grid, Survivors
from datalint.drafting.events.histories import Histories, SoughtColumn, sought_columns
from datalint.drafting.events.sources import DraftedSource, Keys, SourceOptions, add_source
from datalint.findings import CannotCheck
from datalint.io.table import ROWS_PER_FILE
from datalint.point_in_time.aggregates import Recipe
from datalint.point_in_time.comparison import Comparison, compare
from datalint.point_in_time.intervals import Edge
from datalint.point_in_time.sources import EventSource, KeyedEvents, NotRecomputable
from datalint.spec.availability import Timeline
from datalint.spec.columns import is_pattern
from datalint.spec.models import PredictionPoint
from datalint.spec.resolved import Spec
from datalint.spec.values import one_line

MOST_CONFIRMATIONS = 5
"""Of one column, on all rows. The rows on which one fails eliminate its like, so the second nearly always holds."""
NEAR_MISS = 0.02
"""The share of rows on which a candidate may fail and still be named in a comment."""


def declare_aggregates(draft: Draft, spec: Spec, data: Dataset | None, given: Sequence[SourceOptions]) -> None:
    """Add the sources to the draft, and declare each column of unknown availability that one of them reproduces."""
    point = spec.model.prediction_point
    if data is None or point is None:
        raise CannotCheck(
            "--source needs DATA, the table whose columns are sought"
            if data is None
            else "--source needs --time, the column with each row's moment of prediction, which windows count from"
        )
    for source in [add_source(draft, data, options) for options in given]:
        for keys in source.groupings:
            _Search(draft, data, point, source, keys).run()
        if not any(
            entry.keys["aggregate"]["source"] == source.name for entry in draft.columns.values() if entry.is_reproduced
        ):
            draft.warnings.append(f"No column was reproduced from `{source.name}`.")
    _omit_unknown_of_namesakes(draft)


def _omit_unknown_of_namesakes(draft: Draft) -> None:
    """An entry also applies to a source's column of its name, where `unknown` would put the aggregates in doubt."""
    aggregates = [entry.keys["aggregate"] for entry in draft.columns.values() if entry.is_reproduced]
    for name in {read for one in aggregates for read in (one.get("of"), *one.get("where", ()))} & draft.columns.keys():
        entry = draft.columns[name]
        if entry.is_unknown:
            del entry.keys["available_at"]
            entry.notes.append(
                "Its availability is unknown. What you write here also applies to a source's column of this name."
            )


@dataclass
class _Progress:
    """How far the search for one column has come."""

    sought: SoughtColumn
    rows: list[int]
    grids: Iterator[Grid]
    left: Survivors | None = None
    leak: Candidate | None = None
    """An honest candidate that would fit, but for the rows on which the column needs later events."""
    counterexamples: list[tuple[Eliminator, list[int]]] = field(default_factory=list)
    misses: list[tuple[int, Candidate]] = field(default_factory=list)


class _Search:
    """Of one source, by one set of keys."""

    def __init__(self, draft: Draft, data: Dataset, point: PredictionPoint, source: DraftedSource, by: Keys) -> None:
        self.draft, self.data, self.point, self.name, self.by = draft, data, point, source.name, by
        declared = load(draft.mapping()).sources[source.name].source
        assert declared.time is not None
        self.source = EventSource(source.table, declared.time, declared.delay, declared.available_at)
        self.key_columns = {
            *by.values(),
            *data.key_columns,
            *(key for keys in source.groupings for key in keys.values()),
        }
        try:
            self.keyed = KeyedEvents(data, point, self.source, by.items())
        except NotRecomputable as obstacle:
            raise CannotCheck(f"cannot join `{source.name}` on `{obstacle.name}`, which holds nested values") from None

    def run(self) -> None:
        names = [
            name
            for name, entry in self.draft.columns.items()
            if name in self.data.features and name not in self.by and not is_pattern(name)
            if entry.is_unknown and not entry.keys.keys() & {"derived_from", "fitted_on"}
        ]
        columns, random = sought_columns(self.keyed, names)
        if not columns:
            return
        histories = Histories(self.keyed, {*random, *(row for sought in columns for row in sought.informative)})
        if histories.events.is_empty():
            pairs = prose.listed(f"`{mine}` to its `{theirs}`" for mine, theirs in self.by.items())
            self.draft.warnings.append(
                f"Joining {pairs}, no sampled row has an event in `{self.name}`; see --source-key."
            )
            return
        disclosure = Disclosure(self.data.adapter, self.source.table, sorted(self.key_columns))
        edges: dict[Edge, int] = {}
        kinds = families(self.source, histories.events, list(self.by.values()), disclosure, self.data.clock, names)
        grids = [Grid.of(family, edges) for family in kinds]
        eliminator = Eliminator(histories, list(edges))
        pending = [_Progress(sought, eliminator.rows_for(sought, random), iter(grids)) for sought in columns]
        while proposed := {one.sought.name: best for one in pending if (best := self._next(one, eliminator))}:
            found = self._compared(proposed)
            pending = [one for one in pending if one.sought.name in proposed]
            failing = {one.sought.name: self._judge(one, proposed[one.sought.name], found) for one in pending}
            pending = [one for one in pending if failing[one.sought.name] is not None]
            if rows := {row for some in failing.values() for row in some or ()}:
                counterexamples = Eliminator(Histories(self.keyed, rows), list(edges))
                for one in pending:
                    assert one.left
                    own = failing[one.sought.name] or []
                    one.counterexamples.append((counterexamples, own))
                    one.left = counterexamples.eliminate(one.left, one.sought, own)

    def _next(self, progress: _Progress, eliminator: Eliminator) -> Candidate | None:
        """The likeliest candidate that fits the sample. With none left, the draft gets the best that failed."""
        sought = progress.sought
        while len(progress.misses) < MOST_CONFIRMATIONS:
            while progress.left and progress.left.alive:
                best, progress.left = progress.left.split(sought.name)
                if eliminator.is_informative(best, sought, progress.rows):
                    return best.first
                alive = {method: mask for method, mask in progress.left.alive.items() if method not in best.alive}
                progress.left = progress.left.narrowed(alive)
            if (grid := next(progress.grids, None)) is None:
                break
            progress.left = eliminator.eliminate(Survivors.of(grid, sought, self.keyed), sought, progress.rows)
            for counterexamples, rows in progress.counterexamples:
                progress.left = counterexamples.eliminate(progress.left, sought, rows)
        if progress.leak:
            self._declare(sought.name, progress.leak, is_exact=False)
        elif progress.misses:
            wrong, nearest = min(progress.misses, key=lambda miss: miss[0])
            if wrong <= NEAR_MISS * self.data.rows:
                note = f"On all but {prose.counted(wrong, 'row')} it is {one_line(self._keys(nearest))}."
                self.draft.columns[sought.name].notes.append(note)
        return None

    def _compared(self, proposed: Mapping[str, Candidate]) -> Mapping[str, Comparison | NotRecomputable]:
        mapping = self.draft.mapping()
        mapping["columns"] = {name: self._keys(candidate) for name, candidate in proposed.items()}
        timeline = Timeline(load(mapping))
        causes = (next(cause for cause in timeline.causes(name) if cause.kind == "window") for name in proposed)
        recipes = (Recipe.declared(self.data, timeline, cause, self.source) for cause in causes)
        return compare(self.data, self.point, (recipe._replace(test_lateness=False) for recipe in recipes))

    def _judge(
        self, progress: _Progress, candidate: Candidate, results: Mapping[str, Comparison | NotRecomputable]
    ) -> list[int] | None:
        """Declares the candidate if it holds. Otherwise gives some rows on which it does not."""
        name = progress.sought.name
        found = results[name]
        if isinstance(found, NotRecomputable) or found.undecided:
            progress.misses.append((self.data.rows, candidate))
            return []
        difference = found.difference
        is_leak = (
            bool(difference and difference.looks_ahead and difference.match) and not candidate.selection.is_attribute
        )
        if difference is None or (is_leak and candidate.window.is_faulty):
            self._declare(name, candidate, is_exact=difference is None)
            return None
        progress.leak = progress.leak or (candidate if is_leak else None)
        progress.misses.append((difference.tally.rows, candidate))
        files = self.data.table.files
        return [files.index(one.file) * ROWS_PER_FILE + one.row - 1 for one in difference.tally.examples]

    def _keys(self, candidate: Candidate) -> dict[str, Any]:
        return candidate.keys(self.name, self.by)

    def _declare(self, name: str, candidate: Candidate, *, is_exact: bool) -> None:
        entry = self.draft.columns[name]
        kept = {key: value for key, value in entry.keys.items() if key != "available_at"}
        entry.keys, entry.is_reproduced = kept | self._keys(candidate), True
        if not is_exact:
            entry.notes.append("It takes in later events than this window does, so `check` fails until it is rebuilt.")
