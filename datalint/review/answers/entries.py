"""Which entries to edit, so that each answered column gets its value and every other column keeps its own.

A pattern takes the value that most of its columns were given. Whatever else it then reaches is pinned to its present
value, in an entry of its own. Where something cannot be pinned, the pattern is left alone.
"""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any, Literal

from datalint.document import Document
from datalint.findings import CannotCheck
from datalint.spec.columns import Columns, Entry, fitting_both, is_pattern, matches
from datalint.spec.durations import Duration
from datalint.spec.models import Column, Timestamp
from datalint.spec.resolved import Spec
from datalint.spec.values import one_line

Setting = Literal["available_at", "owner", "role"]
SETTINGS: tuple[Setting, ...] = ("available_at", "owner", "role")
"""Dates come first, since they decide which columns are timestamps."""
Value = Duration | Timestamp | str


def written(value: Value | None) -> Any:
    """A value as YAML data."""
    if isinstance(value, Timestamp):
        return {"column": value.column} | ({"offset": written(value.offset)} if value.offset else {})
    if isinstance(value, Duration):
        return "+" * (value.longest > 0) + str(value) if value else "before"
    return value


def words(value: Value | None) -> str | None:
    """One spelling for values that are the same."""
    return None if value is None else one_line(written(value))


def value_of(spec: Spec, name: str, key: Setting) -> Value | None:
    """What holds for a column, whether an entry states it or not. None is what no entry could state."""
    column = spec.declaration(name).column
    if key == "owner":
        return spec.owner(name)
    if key == "role":
        return column.role or "feature"
    if column.available_at is not None or column.says_how_made:
        return column.available_at
    return "before" if name in spec.structural else "unknown"


def home(spec: Spec, name: str) -> Document:
    """The file for a column's own entry. Any other could give the column that file's owner."""
    entries = spec.declaration(name).entries
    return entries[0].document if entries else spec.document


def with_values(spec: Spec, key: Setting, values: Mapping[str, Value]) -> Spec:
    """The spec as it would be with `key` set on the entries of these names."""
    entries = [
        entry._replace(column=entry.column.model_copy(update={key: values[entry.name]}))
        if entry.name in values
        else entry
        for entry in spec.columns.written
    ]
    present = set(spec.columns.names)
    for name in (name for name in values if name not in present):
        column = Column.model_construct().model_copy(update={key: values[name]})
        entries.append(Entry(name, column, home(spec, name), None))
    columns = Columns(entries, spec.columns.table, literal=spec.columns.literal)
    return Spec(spec.model, spec.documents, columns, spec.sources, include_lines={}, origin="file")


def nearest_patterns(spec: Spec, name: str) -> list[str]:
    """The most specific patterns that reach a column: one, unless they are equally long."""
    patterns = [entry.name for entry in spec.declaration(name).entries if is_pattern(entry.name)]
    return [pattern for pattern in patterns if len(pattern) == len(patterns[0])]


def in_use(spec: Spec, names: Collection[str]) -> list[str]:
    """`names`, less the keys, times and timestamps that are no feature and that no column is made from."""
    inputs = {source for name in spec.columns.names for source in spec.inputs(name)}
    idle = {
        name for name in (*spec.structural, *spec.timestamp_columns, *spec.anchors) if not spec.features([name])
    } - inputs
    return [name for name in names if name not in idle]


def edits_for(
    spec: Spec, key: Setting, wanted: Mapping[str, Value], names: Collection[str], *, complete: bool
) -> tuple[dict[str, Value], dict[str, str]]:
    """The value to set on each entry; and each wanted pattern that cannot be set, with the name that prevents it.

    `names` holds every known column and pattern. They are `complete` if the table's columns are among them.
    """
    on_patterns = _majorities(spec, key, wanted, names) if complete else {}
    on_patterns |= {name: value for name, value in wanted.items() if is_pattern(name)}
    on_columns = {name: value for name, value in wanted.items() if not is_pattern(name)}
    prevented: dict[str, str] = {}
    while True:
        edits, stuck = _pinned(spec, key, on_patterns, on_columns, names)
        if stuck is None:
            return edits, {name: reason for name, reason in prevented.items() if name in wanted}
        reaching = [pattern for pattern in on_patterns if matches(pattern, stuck)] or list(on_patterns)
        nearest = max(reaching, key=len)
        del on_patterns[nearest]
        prevented[nearest] = stuck


def _majorities(spec: Spec, key: Setting, wanted: Mapping[str, Value], names: Collection[str]) -> dict[str, Value]:
    """An answer about one column says nothing of its pattern, which will also date columns that are added later."""
    groups: dict[str, list[str]] = {}
    for name in in_use(spec, names):
        nearest = spec.declaration(name).entries[:1]
        if nearest and is_pattern(nearest[0].name) and not is_pattern(name):
            groups.setdefault(nearest[0].name, []).append(name)
    majorities = {}
    for pattern, members in groups.items():
        for value, count in Counter(wanted[name] for name in members if name in wanted).most_common(1):
            if count > max(1, len(members) / 2) and not overtaken(spec, key, pattern, value):
                majorities[pattern] = value
    return majorities


def overtaken(spec: Spec, key: Setting, pattern: str, value: Value) -> list[str]:
    """The patterns with another value that share only some columns with this one, and would stop deciding them."""
    is_stated = any(e.name == pattern and getattr(e.column, key) is not None for e in spec.columns.written)
    return [
        entry.name
        for entry in spec.columns.written
        if is_pattern(entry.name)
        and len(entry.name) <= len(pattern)
        and (not is_stated or len(entry.name) == len(pattern))
        and words(getattr(entry.column, key)) not in (None, words(value))
        and not matches(entry.name, pattern)
        and fitting_both(entry.name, pattern)
    ]


def _pinned(
    spec: Spec, key: Setting, on_patterns: Mapping[str, Value], on_columns: Mapping[str, Value], names: Collection[str]
) -> tuple[dict[str, Value], str | None]:
    """The edits, from the most general entry to the most specific; or else a name that they would wrongly reach."""
    wanted = {**on_patterns, **on_columns}
    goal = with_values(spec, key, wanted)
    try:
        kept = set(in_use(goal, names))
    except CannotCheck:  # equally specific patterns disagree on a name, which a pin will resolve
        kept = set(in_use(spec, names))
    # An entry of its own would change what these are: a timestamp, or a source's column of the same name.
    aggregates = (entry.column.aggregate for entry in spec.columns.entries)
    in_sources = {read for one in aggregates if one and one.source is not None for read in one.reads}
    fixed = goal.timestamp_columns | in_sources if key == "available_at" else set()
    if key == "role":
        kept -= {*spec.structural, *spec.timestamp_columns, *spec.anchors}
    edits: dict[str, Value] = {}
    draft = spec
    for name in sorted(kept | wanted.keys(), key=lambda name: (not is_pattern(name), len(name), name)):
        target = wanted[name] if name in wanted else value_of(spec, name, key)
        if _has(draft, name, key, target):
            continue
        is_pin = name not in wanted
        if target is None or (is_pin and (name in fixed or (is_pattern(name) and overtaken(goal, key, name, target)))):
            return {}, name
        edits[name] = target
        if is_pattern(name):
            draft = with_values(spec, key, edits)
    return {name: edits[name] for name in names if name in edits}, None


def _has(spec: Spec, name: str, key: Setting, value: Value | None) -> bool:
    try:
        return words(value_of(spec, name, key)) == words(value)
    except CannotCheck:
        return False
