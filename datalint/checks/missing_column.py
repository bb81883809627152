"""A column that the spec names and the data lacks."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from datalint import prose
from datalint.checks.context import Context, Outcomes
from datalint.findings import Finding, Span
from datalint.fixes import RecomputeColumns
from datalint.spec.columns import is_pattern, matches
from datalint.spec.models import Timestamp
from datalint.spec.resolved import Spec

if TYPE_CHECKING:
    from datalint.io.table import Table

NEEDS = ("rows",)
Mention = tuple[str, Span | None]


def binding(context: Context) -> list[Finding]:
    """What is reported even where the rule is left out."""
    found = check(context, sources=False) if context.dataset else ()
    return [outcome for outcome in found if isinstance(outcome, Finding) and outcome.is_binding]


def check(context: Context, *, sources: bool = True) -> Outcomes:
    table, spec = context.data.table, context.spec
    # The last of several files may be unlabelled, and so lack all that comes with the outcome.
    last = table.absent[-1]
    unlabelled, structural = spec.label in last, spec.structural.keys() - spec.outcome_timestamps - {spec.label}
    for name, span in _first_of_each(_mentions(spec)):
        lacking = any(name in absent for absent in table.absent[:-1]) or (
            name in last and (name in structural or not unlabelled)
        )
        if name not in table and context.data.folds and spec.structural.get(name, ("",))[0] == "split":
            continue  # frames or a splitter stand in for the split that it describes
        if name not in table:
            yield _missing(context, name, span, table, "the data", f"`{name}`")
        elif lacking:
            yield _missing(context, name, span, table, "some of the data's files", f"`{name}`")
    for pattern in filter(is_pattern, spec.columns.names):
        if context.timeline.latest(pattern).is_late and not any(matches(pattern, name) for name in table.fields):
            yield context.skip("a pattern for late columns matches none", [pattern])
    for source in spec.sources if sources else ():
        events = context.data.source(source)
        if events is None:
            yield context.skip(f"the source `{source}` has no data")
            continue
        for name, span in _first_of_each(_source_mentions(spec, source)):
            if name not in events:
                yield _missing(context, name, span, events, f"the source `{source}`", f"{source}\0{name}")


def _missing(context: Context, name: str, span: Span | None, table: "Table", where: str, subject: str) -> Finding:
    others = [other for other in table.fields if other != name]
    meant = prose.nearest(name, others, cutoff=1 if name in table else 0.6)
    case = " Names are case-sensitive." if meant and meant.casefold() == name.casefold() else ""
    declared = table is context.data.table and name not in context.spec.structural
    otherwise = ", or give it `role: ignore` if it is only an input to other columns" if declared else ""
    made = context.spec.declaration(name).column
    finding = context.finding(
        f"`{name}` is missing from {where}",
        cost="what the spec says about it was not checked",
        help=f"correct the name or add the column{otherwise}" if meant is None else f"did you mean `{meant}`?{case}",
        marks=[(span, f"not in {'every one of ' * (name in table)}{prose.listed(table.files, most=3)}")],
        columns=[name],
        subject=subject,
        fix=RecomputeColumns() if declared and name not in table and (made.aggregate or made.expr) else None,
    )
    return replace(finding, is_binding=table is context.data.table and name in context.spec.structural)


def _first_of_each(mentions: Iterator[Mention]) -> Iterator[Mention]:
    seen = set()
    for name, span in mentions:
        if name not in seen:
            seen.add(name)
            yield name, span


def _mentions(spec: Spec) -> Iterator[Mention]:
    def expected(name: str) -> bool:
        return not is_pattern(name) and spec.declaration(name).column.role != "ignore"

    yield from ((name, spec.locate(*key)) for name, key in spec.structural.items())
    for entry in spec.columns.entries:
        if expected(entry.name):
            yield entry.name, entry.locate()
    for entry in spec.columns.entries:
        column = entry.column
        if isinstance(column.available_at, Timestamp):
            yield column.available_at.column, entry.locate("available_at", "column")
        for position, name in enumerate(column.derived_from):
            if expected(name):
                yield name, entry.locate("derived_from", position)
        for name in column.expr.columns if column.expr else ():
            if spec.declaration(name).column.role != "ignore":
                yield name, entry.locate("expr")
        if column.window and column.window.anchor is not None:
            yield column.window.anchor, entry.locate("window", "anchor")
    for aggregate, span in spec.aggregates:
        inputs = (*aggregate.by, *(aggregate.reads if aggregate.source is None else ()))
        yield from ((name, span) for name in inputs if expected(name))
    for index, step in enumerate(spec.model.preprocessing):
        for position, name in enumerate(step.columns):
            if expected(name):
                yield name, spec.locate("preprocessing", index, "columns", position)


def _source_mentions(spec: Spec, name: str) -> Iterator[Mention]:
    declared = spec.sources[name]
    yield from ((column, declared.locate(key)) for key, column in declared.source.time_columns.items())
    for aggregate, span in spec.aggregates:
        if aggregate.source == name:
            yield from ((column, span) for column in (*aggregate.reads, *aggregate.by.values()))
