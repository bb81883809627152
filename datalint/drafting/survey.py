"""What the rows and the rules add to a draft."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import narwhals as nw

from datalint import prose, rulebook
from datalint.analysis.sampling import sampled
from datalint.drafting.draft import Draft, Entry, load
from datalint.drafting.events.search import declare_aggregates
from datalint.drafting.events.sources import SourceOptions
from datalint.drafting.guesses import column_of, guesses, moments_of, suggest_timestamps
from datalint.engine.linting import refuse_absent
from datalint.engine.run import Run
from datalint.findings import CannotCheck, Finding
from datalint.io.table import Table
from datalint.spec.request import Request
from datalint.spec.resolved import Spec

_BLIND_TO_TIME_AND_KEYS: tuple[rulebook.Topic, ...] = ("statistics", "preprocessing")
"""Of the guesses, only a split can show the rules on these topics anything new."""


def examine(mapping: dict[str, Any], table: Table | None = None, ignore: Iterable[str] = ()) -> Run:
    # In a draft nearly every availability is unknown, which is no evidence against any column.
    ignored = frozenset({rulebook.objecting_to("unknown").name, *ignore})
    return Run(load(mapping), Request(table=table, ignore=ignored))


def survey(draft: Draft, sources: Sequence[SourceOptions] = ()) -> None:
    """Give every feature an entry, declare those that `sources` reproduce, guess at missing keys, and mark suspects."""
    examination = examine(draft.mapping())
    spec, data = examination.spec, examination.dataset
    if data:
        refuse_absent(spec, data.table.fields, prose.listed(data.table.files, most=3))
        for name in data.features:
            if not spec.declaration(name).entries:
                draft.columns[name] = Entry()
    if sources:
        declare_aggregates(draft, spec, data, sources)
        # A key is read in its own way, so the table is read again for one that is no entity's.
        examination = examine(draft.mapping(), None if not data or any(one.keys for one in sources) else data.table)
        spec, data = examination.spec, examination.dataset
    if data:
        point = spec.model.prediction_point
        wanted = (spec.label, *data.features, *([point.column] if point else []))
        sample = {name: sampled(data).series(name) for name in wanted}
        features = {name: sample[name] for name in data.features}
        times = {
            name: moments for name in sample if name != spec.label and (moments := moments_of(sample[name])) is not None
        }
        draft.guesses = guesses(spec, features, times) | draft.guesses
        guessed = draft.guesses.get("prediction_point")
        anchor = point.column if point else guessed and column_of(guessed)
        suggest_timestamps(draft, sample, {name: times[name] for name in times if name != anchor}, spec.label)
    found = examination.run().report().findings
    for finding in found:
        _mark(draft, finding, spec)
    if data and draft.guesses:
        _try_guesses(draft, data.table, found)


def _try_guesses(draft: Draft, table: Table, known: Sequence[Finding]) -> None:
    """Many heuristics need a time, an entity or two partitions, so the guesses may bring more to light."""
    explained = {name for finding in known if finding.severity != "info" for name in finding.columns}
    seen = {(finding.rule, finding.columns) for finding in known}
    blind = {rule.name for rule in rulebook.rules().values() if rule.checklist in _BLIND_TO_TIME_AND_KEYS}
    cleared = () if "split" in draft.guesses else blind - {finding.rule for finding in known}
    point = draft.guesses.get("prediction_point")
    # Times that are stored as text are parsed only by a read that knows them for times.
    read_again = point and table.dtype(column_of(point)) == nw.String
    guessed = draft.mapping() | {key: guess.value for key, guess in draft.guesses.items()}
    # No guess bears on what was recomputed, and doing so again would take as long.
    guessed["columns"] |= {
        name: {"available_at": "before"} for name, entry in draft.columns.items() if entry.is_reproduced
    }
    with suppress(CannotCheck):
        trial = examine(guessed, None if read_again else table, cleared)
        for name, key in trial.spec.structural.items():
            if key[0] in draft.guesses and name in draft.columns:
                draft.columns[name].notes.append(f"Delete this entry if you confirm the guess at `{key[0]}`.")
        for finding in trial.run().report().findings:
            if (finding.rule, finding.columns) not in seen and explained.isdisjoint(finding.columns):
                _mark(draft, finding, trial.spec, ", if the guesses hold")


def _mark(draft: Draft, finding: Finding, spec: Spec, condition: str = "") -> None:
    """Write a finding beside the columns that it blames, or else beside the key that it is about."""
    is_fault = finding.severity != "info"
    text = f"{'SUSPECT' if is_fault else 'Note'} ({finding.rule}{condition}): {finding.message}."
    blamed = [draft.columns[name] for name in finding.columns if name in draft.columns and name not in spec.structural]
    for entry in blamed:
        (entry.evidence if is_fault else entry.notes).append(text)
    if not blamed:
        keys = (str(spec.structural[name][0]) for name in finding.columns if name in spec.structural)
        draft.note(next(keys, "split" if finding.boundaries or not finding.columns else "columns"), text)
