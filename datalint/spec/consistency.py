"""Mistakes that lie between the keys of a spec."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from functools import partial
from graphlib import CycleError, TopologicalSorter
from itertools import combinations

from datalint import prose, rulebook
from datalint.document import Key
from datalint.findings import CannotCheck, Problem, Span
from datalint.spec.aggregates import AGES, Aggregate
from datalint.spec.columns import Declaration, is_pattern
from datalint.spec.durations import Duration
from datalint.spec.models import Timestamp
from datalint.spec.resolved import Spec
from datalint.spec.values import Moment, durations_in, unknown_key

Locate = Callable[..., Span | None]


def inconsistencies(spec: Spec, *, whole: bool) -> Iterator[Problem]:
    """`whole` is false where faulty keys were left out, so that an absence proves nothing."""
    yield from _unknown_rules(spec)
    yield from _unknown_sources(spec)
    yield from _windows_without_time(spec)
    yield from _label_with_formula(spec)
    yield from _tangled_columns(spec)
    if whole:
        yield from _faulty_sets(spec)
        yield from _faulty_times(spec)
        yield from _faulty_exports(spec)
        yield from _business_days_without_dates(spec)
        yield from _purged_without_periods(spec)
        yield from _label_later_than_maturation(spec)
        yield from _unusable_aggregates(spec)
        yield from _faulty_label_aggregate(spec)


def _unknown_rules(spec: Spec) -> Iterator[Problem]:
    rules = rulebook.rules()
    for name, setting in spec.model.rules.items():
        if name not in rules:
            yield Problem(rulebook.unknown_rule(name), spec.document.locate(("rules", name), name=True))
            continue
        valid = ["severity", *rules[name].thresholds]
        for key in (key for key in setting.model_extra or () if key not in valid):
            yield Problem(unknown_key(key, valid), spec.document.locate(("rules", name, key), name=True))
    for index, waiver in enumerate(spec.model.waivers):
        if waiver.rule not in rules:
            yield Problem(rulebook.unknown_rule(waiver.rule), spec.locate("waivers", index, "rule"))


def _unknown_sources(spec: Spec) -> Iterator[Problem]:
    sections = (document.data.get("sources") for document in spec.documents.values() if isinstance(document.data, dict))
    written = [name for section in sections if isinstance(section, dict) for name in section]
    named: list[tuple[Aggregate | None, Locate]] = [(spec.model.label.aggregate, partial(spec.locate, "label"))]
    named += ((entry.column.aggregate, entry.locate) for entry in spec.columns.entries)
    for aggregate, locate in named:
        if aggregate and (source := aggregate.source) is not None and source not in written:
            message = f"`sources` has no `{source}`{prose.suggestion(source, written)}"
            yield Problem(message, locate("aggregate", "source"))


def _declarations(spec: Spec) -> Iterator[Declaration]:
    """Of each name and pattern, unless its entries disagree, which `_tangled_columns` reports."""
    for name in spec.columns.names:
        with suppress(CannotCheck):
            yield spec.declaration(name)


def _windows_without_time(spec: Spec) -> Iterator[Problem]:
    for declaration in _declarations(spec):
        aggregate = declaration.column.aggregate
        declared = spec.sources.get(aggregate.source or "") if aggregate and declaration.column.window else None
        if declared and declared.source.time is None:
            yield Problem(f"a `window` needs the `time` of the source `{declared.name}`", declaration.locate("window"))


def _label_with_formula(spec: Spec) -> Iterator[Problem]:
    for entry in spec.columns.written:
        if entry.name == spec.label and entry.column.expr:
            yield Problem("the label takes no `expr`, which says how a feature is made", entry.locate("expr"))


def _unusable_aggregates(spec: Spec) -> Iterator[Problem]:
    """Keys that would have no effect. A pattern may leave the rest to the entries that it is merged with."""
    for declaration in _declarations(spec):
        name, aggregate, window = declaration.name, declaration.column.aggregate, declaration.column.window
        if name == spec.label:
            for key in (key for key in ("aggregate", "window") if key in declaration.given_by):
                yield Problem(f"the label's `{key}` has no effect here; move it under `label`", declaration.locate(key))
            continue
        if aggregate is None:
            if window and window.rows and not is_pattern(name):
                yield Problem("`rows` counts the events of an `aggregate`", declaration.locate("window", "rows"))
            continue
        yield from _unusable_input(spec, aggregate, declaration.locate)
        if not (window or is_pattern(name)) and (aggregate.half_life or aggregate.function in AGES):
            key = "half_life" if aggregate.half_life else "function"
            message = "the age of an event needs a `window`; for all earlier events write `window: {to: 0d}`"
            yield Problem(message, declaration.locate("aggregate", key))
        if window and aggregate.function and window.start == window.to and window.closed != "both":
            message = "this window can hold no event; for those of one instant add `closed: both`"
            yield Problem(message, declaration.locate("window"))


def _unusable_input(spec: Spec, aggregate: Aggregate, locate: Locate) -> Iterator[Problem]:
    declared, point = spec.sources.get(aggregate.source or ""), spec.model.prediction_point
    time = declared.source.time if declared else point and point.column
    if aggregate.function in AGES and aggregate.of not in (None, time):
        message = (
            f"`{aggregate.function}` goes by each event's own time, and cannot use `of`; choose events with `where`"
        )
        yield Problem(message, locate("aggregate", "of"))


def _faulty_label_aggregate(spec: Spec) -> Iterator[Problem]:
    label, locate = spec.model.label, partial(spec.locate, "label")
    if (aggregate := label.aggregate) is None:
        if label.window and label.window.closed:
            yield Problem("`closed` needs the label's `aggregate`", locate("window", "closed"))
        return
    yield from _unusable_input(spec, aggregate, locate)
    declared = spec.sources.get(aggregate.source or "")
    for is_lacking, what in (
        (aggregate.function is None, "a `function`"),
        (spec.label_period.end is None, "the end of its period: `window: {to: ...}` or `maturation`"),
        (declared and declared.source.time is None, f"the `time` of the source `{aggregate.source}`"),
        (aggregate.source is None and spec.label in aggregate.reads, "another column than the label to read"),
    ):
        if is_lacking:
            yield Problem(f"the label's `aggregate` needs {what}", locate("aggregate"))


def _tangled_columns(spec: Spec) -> Iterator[Problem]:
    """Entries that disagree, and columns that are made from each other."""
    inputs: dict[str, tuple[str, ...]] = {}
    waiting = spec.columns.names[::-1]
    while waiting:
        if (name := waiting.pop()) not in inputs:
            try:
                inputs[name] = spec.inputs(name) if name != spec.label else ()
            except CannotCheck as error:
                inputs[name] = ()
                yield from error.problems
            waiting += inputs[name]
    graph = {name: made_from for name, made_from in inputs.items() if made_from}
    while graph:
        try:
            TopologicalSorter(graph).prepare()
            return
        except CycleError as error:
            cycle: list[str] = error.args[1][::-1]
        declaration = spec.declaration(cycle[0])
        key = "derived_from" if cycle[1] in declaration.column.derived_from else "aggregate"
        yield Problem(
            f"these columns are made from each other in a cycle: {' -> '.join(cycle)}", declaration.locate(key)
        )
        for name in cycle[1:]:
            del graph[name]


def _label_later_than_maturation(spec: Spec) -> Iterator[Problem]:
    takes = spec.model.label.takes
    for entry in (entry for entry in spec.columns.entries if entry.name == spec.label):
        when = entry.column.available_at
        if isinstance(when, Duration) and takes is not None and takes.is_shorter_than(when):
            message = f"this is later than the label's `maturation` of {takes}; raise the maturation to {when}"
            yield Problem(message, entry.locate("available_at"))


def _faulty_sets(spec: Spec) -> Iterator[Problem]:
    for sets in spec.model.split.declared_sets() if spec.model.split else ():
        if any(one.selection.data for one in sets) and not (spec.model.data and spec.model.data.location):
            for one in (one for one in sets if one.selection.data is None):
                yield Problem(f"`{one.name}` needs `data`, as the other sets have", spec.locate(*one.key))
        for first, second in combinations(sets, 2):
            a, b = first.selection, second.selection
            if a.is_period or b.is_period or a.data != b.data:
                continue
            if not (a.values and b.values) or set(a.values) & set(b.values):
                yield Problem(f"`{first.name}` and `{second.name}` choose the same rows", spec.locate(*second.key))


def _business_days_without_dates(spec: Spec) -> Iterator[Problem]:
    """A numeric axis has no weekdays, unless its own steps are business days."""
    point = spec.model.prediction_point
    if point is None or point.unit is None:
        return
    if spec.model.calendar.holidays:
        yield Problem("the prediction point has a `unit`, so no row has a date", spec.locate("calendar", "holidays"))
    if point.unit.business_days:
        return
    parts = [
        (spec.model.model_copy(update={"columns": {}, "sources": {}}), spec.locate),
        *((entry.column, entry.locate) for entry in spec.columns.entries),
        *((declared.source, declared.locate) for declared in spec.sources.values()),
    ]
    for part, locate in parts:
        for key, length in durations_in(part):
            if length.business_days:
                message = f"`{length}` needs dates, or a prediction point that counts business days: `unit: 1bd`"
                yield Problem(message, locate(*map(str, key)))


def _purged_without_periods(spec: Spec) -> Iterator[Problem]:
    model = spec.model
    if model.split and model.split.is_purged:
        if model.prediction_point is None:
            yield Problem("a purged split needs a `prediction_point`", spec.locate("split", "strategy"))
        if model.label.takes is None and model.label.available_at is None:
            message = "a purged split needs the end of the label's period: its `maturation` or `available_at`"
            yield Problem(message, spec.locate("split", "strategy"))


def _faulty_exports(spec: Spec) -> Iterator[Problem]:
    for export in spec.exports:
        if not spec.row_key:
            needed = (
                "--key, or --entity and --time" if spec.from_options else "`key`, or entities and a prediction point"
            )
            yield Problem(f"matching the rows of {export.title} needs {needed}", spec.locate(*export.key))
        if any(export.data.location == data.location for data, _ in spec.tables if data.sheet == export.data.sheet):
            yield Problem(
                f"{export.title} is the table itself, so it can show nothing", spec.locate(*export.key, "data")
            )


def _faulty_times(spec: Spec) -> Iterator[Problem]:
    point, split, observed = spec.model.prediction_point, spec.model.split, spec.model.label.observed_until
    moments: list[tuple[Moment, Key]] = []
    for one in (one for sets in (split.declared_sets() if split else ()) for one in sets):
        bounds = {"from": one.selection.start, "until": one.selection.until}
        moments += ((moment, (*one.key, key)) for key, moment in bounds.items() if moment is not None)
    if moments and point is None:
        yield Problem("`from` and `until` need a `prediction_point` to compare with", spec.locate(*moments[0][1]))
        return
    if observed is not None and not isinstance(observed, Timestamp):
        moments.append((observed, ("label", "observed_until")))
    moments += ((one.taken_at, (*one.key, "taken_at")) for one in spec.exports if one.taken_at is not None)
    numeric = bool(point and point.unit)
    for moment, key in moments:
        if numeric and isinstance(moment, datetime):
            yield Problem("the prediction point has a `unit`, so this must be a number on its axis", spec.locate(*key))
        elif not numeric and not isinstance(moment, datetime):
            message = "write a date, such as 2026-04-01; a number needs a `unit` on the prediction point"
            yield Problem(message, spec.locate(*key))
