"""The draft for one dbt model, from its lineage and from what dbt says of its columns."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from datalint import prose
from datalint.drafting.dbt import timing, values
from datalint.drafting.dbt.lineage import Lineage, Occurrence
from datalint.drafting.dbt.manifest import Node, Project
from datalint.drafting.dbt.timing import Inference
from datalint.drafting.dbt.values import Opaque, Statistic, Stored, Value
from datalint.drafting.draft import UNKNOWN, Draft, Entry, Guess, load, respelled, with_names, with_paths
from datalint.drafting.names import folded
from datalint.drafting.survey import examine
from datalint.engine.linting import refuse_absent
from datalint.findings import CannotCheck
from datalint.spec.availability import Timeline
from datalint.spec.durations import ZERO, Duration
from datalint.spec.resolved import Spec

_OF_OTHER_ROWS = ("aggregate", "window", "fitted_on")
_OF_AVAILABILITY = ("available_at", "derived_from", "expr", *_OF_OTHER_ROWS)
_OF_A_SOURCE = ("delay", "available_at", "valid_to", "known_in_advance")
_INHERITED = ("available_at", "window", "fitted_on")
"""The other keys name columns as an upstream model has them."""


def draft_model(manifest: Path, name: str, given: dict[str, Any]) -> Draft:
    """`given` is the spec that the command's options amount to. It wins over the model's `meta.datalint`."""
    project = Project(manifest)
    model, lineage = project.model(name), Lineage(project)
    draft = Draft(_settings(project, model, given))
    examination = examine(draft.settings)
    spec, data = examination.spec, examination.dataset
    if data:
        columns, where = list(data.table.fields), prose.listed(data.table.files, most=3)
    else:
        columns, where = _columns(lineage, model, list(spec.structural)), f"the model `{model.name}`"
    draft.settings = respelled(draft.settings, columns)
    spec = load(draft.settings)
    stated = {key: keys or {} for key, keys in (draft.settings.pop("columns", None) or {}).items()}
    refuse_absent(spec, columns, where)

    declarations = Declarations(lineage, model, columns, spec, stated)
    draft.columns = {
        name: entry
        for name, entry in declarations.entries.items()
        if entry.keys.keys() - {"owner"} or (entry.keys and name not in spec.structural)
    }
    if declarations.sources:
        draft.settings["sources"] = declarations.sources | (draft.settings.get("sources") or {})
    draft.columns |= {key: Entry(keys) for key, keys in stated.items() if key not in draft.columns}
    _withdraw_unproved(draft, declarations.counted)
    for unread, why in lineage.unread.items():
        draft.warnings.append(f"The model `{unread}` {why}. Its columns have no lineage.")
    if not data and lineage.relation(model).others:
        draft.warnings.append("Some columns may be missing: give DATA, or write catalog.json with `dbt docs generate`.")
    if not spec.model.prediction_point and (guess := declarations.likely_point()):
        draft.guesses["prediction_point"] = guess
    return draft


def _settings(project: Project, model: Node, given: dict[str, Any]) -> dict[str, Any]:
    about = {"name": model.name, "description": " ".join((model.description or "").split())}
    stated = {key: value for key, value in model.declared.items() if key not in ("time", *_OF_A_SOURCE)}
    # The manifest is in the project's `target` folder.
    stated = with_paths(stated, lambda path: path if "://" in path else (project.path.parent / ".." / path).as_posix())
    settings = {key: value for key, value in (about | {"owner": project.owner(model)}).items() if value} | stated
    label = _spelled_out(stated.get("label"), "column") | {k: v for k, v in given["label"].items() if v is not None}
    if "column" not in label:
        raise CannotCheck(f"give --label, or name the label under the meta.datalint of `{model.name}`")
    settings |= given | {"label": label}
    if "data" in stated and ("data" in given or "sets" in given.get("split", ())):
        options = _spelled_out(stated["data"], "path")
        if "sets" in given.get("split", ()):
            options.pop("path", None)
        settings["data"] = options | _spelled_out(given.get("data"), "path")
    return settings


def _spelled_out(value: Any, key: str) -> dict[str, Any]:
    return dict(value) if isinstance(value, dict) else {} if value is None else {key: value}


def _columns(lineage: Lineage, model: Node, named: list[str]) -> list[str]:
    relation, built = lineage.relation(model), lineage.project.types(model)
    found = (*map(folded, built), *relation.columns, *(map(folded, named) if relation.others else ()))
    return [lineage.spelled(model, name, named) for name in dict.fromkeys(found)]


def _withdraw_unproved(draft: Draft, counted: dict[str, dict[str, str]]) -> None:
    """Takes back what would blame a column without proof.

    A window in rows over a late input is no proven leak, since the earlier rows may be old enough. And a timestamp or
    an anchor needs no `available_at`.
    """
    spec = load(draft.mapping())
    timeline = Timeline(spec)
    for name in (name for name, window in counted.items() if draft.columns[name].keys.get("window") is window):
        if any(cause.kind == "window" and cause.origin == name and cause.is_late for cause in timeline.causes(name)):
            entry = draft.columns[name]
            kept = {key: value for key, value in entry.keys.items() if key not in ("aggregate", "window")}
            entry.keys = {"available_at": UNKNOWN} | kept
            entry.notes = ["SQL: It reads earlier rows of a column that is written late. Are they old enough?"]
    for name in (spec.timestamp_columns | spec.anchors) & draft.columns.keys():
        if draft.columns[name].is_unknown:
            del draft.columns[name].keys["available_at"]


class Declarations:
    """`columns` are spelled as in the data. `spec` is the model's meta.datalint, and `stated` its `columns`."""

    def __init__(
        self, lineage: Lineage, model: Node, columns: Sequence[str], spec: Spec, stated: dict[str, dict[str, Any]]
    ) -> None:
        self.lineage, self.model, self.spec, self.stated = lineage, model, spec, stated
        relation = lineage.relation(model)
        self.values = {name: relation.find(folded(name)) for name in columns}
        # Of two names for one value, the second is made from the first, and the label comes before all.
        firsts = sorted(columns, key=lambda name: (name != spec.label, name not in spec.structural))
        self.names = {value: name for name in reversed(firsts) if (value := self.values[name])}
        self._alike: dict[tuple[Value, Duration], list[str]] = {}
        for known, name in self.names.items():
            self._alike.setdefault(_underlying(known), []).append(name)
        self.entries = {name: Entry() for name in columns}
        self.sources: dict[str, dict[str, Any]] = {}
        self.counted: dict[str, dict[str, str]] = {}
        """The windows that the SQL gives in rows."""
        self._current = ""
        point, split = spec.model.prediction_point, spec.model.split
        entities = spec.entity_keys
        anchor = self.values[point.column if point else spec.label]
        self.table = timing.Table(
            relation=relation,
            label=self.values[spec.label],
            label_name=spec.label,
            point=self.values[point.column] if point else None,
            offset=point.offset if point else ZERO,
            split=self.values.get(split.column or split.fold_column or "") if split else None,
            entities=frozenset(values.unjoined(value) for key in entities if (value := self.values[key])),
            primary_keys=list(lineage.primary_keys(anchor, entities)) if anchor else [],
            column=self._column,
            part=self._part,
            is_timed=lambda table: bool(lineage.time_column(table)),
            source=self._source,
        )
        for name, value in self.values.items():
            self._current = name
            self.entries[name] = self._entry(name, value)

    def likely_point(self) -> Guess | None:
        """The time that most windows go by."""
        made = (values.core(leaf) for value in self.values.values() if value for leaf in values.leaves(value))
        anchors = (one.frame.anchor for one in made if isinstance(one, Statistic) and one.frame)
        for name, count in Counter(filter(None, map(self._column, filter(values.is_time, anchors)))).most_common(1):
            windows = prose.counted(count, "window")
            return Guess(name, f"The SQL has {windows} by `{name}`. With --time, the draft would declare them.")
        return None

    def _entry(self, name: str, value: Value | None) -> Entry:
        own = self.model.column(name) if name in self.values else None
        declared = self.stated.get(name, {}) | (respelled(own.declared, self.values) if own else {})
        if name in self.spec.structural and declared.get("role") != "feature":
            entry = Entry(declared)
        else:
            entry = self._with_availability(name, value, declared)
        upstream = self._upstream(value) if value else []
        described = [column for column in (own, *(occurrence.column for occurrence in upstream)) if column]
        # A value belongs to whoever is named for it nearest, or else to the first table that has it.
        owners = (*(one.owner for one in described), *(self.lineage.project.owner(one.node) for one in upstream[::-1]))
        owner = next(filter(None, owners), None)
        if owner not in (None, self.spec.model.owner) and not self.spec.declaration(name).owner:
            entry.keys.setdefault("owner", owner)
        description = next((one.description for one in described if one.description), None)
        if description and not self.spec.declaration(name).column.description:
            entry.keys.setdefault("description", " ".join(description.split()))
        return entry

    def _with_availability(self, name: str, value: Value | None, declared: dict[str, Any]) -> Entry:
        """An owner's declaration answers what the SQL leaves open, and gives way to what it proves."""
        read = self._infer(name, value) if value else Inference(note="The model does not have it.", is_open=True)
        declared = (self._inherited(value) if value else {}) | declared
        notes = [f"SQL: {read.note}"] if read.note else []
        if read.is_proof:
            if any(declared.get(key, proved) != proved for key, proved in read.keys.items()):
                notes.append("Its meta.datalint says otherwise, and the SQL overrules it.")
            if read.keys.keys() & _OF_OTHER_ROWS:
                declared.pop("expr", None)
            return Entry(declared | read.keys, notes)
        elsewhere = self.spec.declaration(name).column
        if declared.keys() & {*_OF_OTHER_ROWS, "expr"} or elsewhere.expr:
            return Entry(declared)
        if any(declared.get(key, getattr(elsewhere, key)) not in (None, (), UNKNOWN) for key in _OF_AVAILABILITY):
            return Entry(declared if "fitted_on" in read.keys else read.keys | declared)
        opened = {"available_at": UNKNOWN} if read.is_open else {}
        return Entry(opened | read.keys | declared, notes)

    def _upstream(self, value: Value) -> list[Occurrence]:
        return [occurrence for occurrence in self.lineage.occurrences(value) if occurrence.node is not self.model]

    def _inherited(self, value: Value) -> dict[str, Any]:
        """What upstream tables declare of a value, as far as it still holds for the model's row."""
        keys: dict[str, Any] = {}
        for node, column, moved in reversed(self._upstream(value)):
            declared = column.declared if column else {}
            when = declared.get("available_at")
            if isinstance(when, dict):
                timestamp = self.lineage.relation(node).find(folded(str(when.get("column"))))
                beside = [
                    name
                    for other, name in self.names.items()
                    if timestamp
                    and values.unjoined(other) is values.unjoined(timestamp)
                    and values.join_sides(other) == values.join_sides(value)
                ]
                keys["available_at"] = when | {"column": beside[0]} if beside else UNKNOWN
            elif not moved or when == "after":
                keys |= {key: declared[key] for key in _INHERITED if key in declared}
        return keys

    def _infer(self, name: str, value: Value) -> Inference:
        inputs = list(dict.fromkeys(self._inputs(value, name)))
        named = {one: found for one in inputs if (found := self._name(one)) and found != name}
        hidden = [one for one in inputs if one not in named]
        statistics = [one for one in hidden if isinstance(values.core(one), Statistic)]
        alone = (
            statistics[0]
            if len(statistics) == 1 and (statistics[0] is value or not self._inherited(statistics[0]))
            else None
        )
        read = timing.infer(alone, self.table) if alone else Inference()
        frame = getattr(values.core(alone), "frame", None) if alone else None
        if frame and frame.counted and "window" in read.keys:
            self.counted[name] = read.keys["window"]
        for one in hidden:
            if one is not alone and one is not value and (part := self._part(one)):
                named[one] = part
        made_from = list(dict.fromkeys((*read.keys.get("derived_from", ()), *named.values())))
        if (
            self.spec.label in named.values()
            and "derived_from" in read.keys
            and "sub" in map(values.shape, values.parts(value))
        ):
            return Inference(note="It may subtract the row's own label from a running total of labels.", is_open=True)
        if made_from:
            read.keys["derived_from"] = made_from
            read.is_proof |= self.spec.label in made_from
            read.note = read.note or ("It is computed from the label." if self.spec.label in made_from else "")
        rest = [values.core(one) for one in hidden if one is not alone and one not in named]
        read.is_open |= bool(rest) or not read.keys
        read.note = " ".join(filter(None, (read.note, *self._remarks(value, rest))))
        return read

    def _remarks(self, value: Value, rest: Sequence[Value]) -> Iterator[str]:
        origins = [f"{one.table}.{one.column}" for one in rest if isinstance(one, Stored)]
        if origins and not isinstance(values.core(value), Stored) and not values.is_cast(value):
            yield f"It is made from {prose.named(dict.fromkeys(origins))}."
        yield from dict.fromkeys(f"It {one.why}." for one in rest if isinstance(one, Opaque))
        if self.table.label and value in values.parts(self.table.label)[1:] and not values.is_time(value):
            yield "The label is computed from it."

    def _inputs(self, value: Value, name: str) -> Iterator[Value]:
        """What a value is computed from, down to the table's own columns and to what was declared upstream."""
        waiting, seen = [value], set[Value]()
        while waiting:
            if (one := waiting.pop()) in seen:
                continue
            seen.add(one)
            has_name = self._name(one) not in (None, name) or (one is not value and self._inherited(one))
            if has_name or (not values.inputs(one) and values.leaves(one)):
                yield one
            else:
                waiting += reversed(values.inputs(one))

    def _name(self, value: Value) -> str | None:
        """The entry for exactly this value. The label stays the label through a join of the rows to themselves."""
        joins = values.joins(value)
        if joins and all(join.alike for join in joins) and values.core(value) is self.table.label:
            return self.spec.label
        return self.names.get(value)

    def _column(self, value: Value) -> str | None:
        exact = (self.names.get(one) for one in (value, values.unjoined(value)))
        alike = self._alike.get(_underlying(value), [])
        return next((name for name in exact if name in self.values), alike[0] if len(alike) == 1 else None)

    def _part(self, value: Value) -> str | None:
        """An input that the table lacks gets an entry where there is more to say of it than `unknown`."""
        while value not in self.names and values.is_cast(value):
            (value,) = values.inputs(value)
        if value not in self.names:
            inner = values.core(value)
            if not (values.inputs(value) or isinstance(inner, Statistic) or self._inherited(value)):
                return None
            stem = (
                f"{inner.table}.{inner.column}"
                if isinstance(inner, Stored)
                else f"{self._current}.{getattr(inner, 'name', 'input').lower()}"
            )
            name = self.names[value] = prose.unused(stem.replace("*", "_"), self.entries, joiner="")
            self.entries[name] = Entry()
            self.entries[name] = self._entry(name, value)
            self.entries[name].keys["role"] = "ignore"
        return self.names[value]

    def _source(self, table: str | None, time: str | None) -> str | None:
        time = table and (time or self.lineage.time_column(table))
        if not (table and time):
            return None
        node = self.lineage.stored_nodes.get(table)
        source = {"time": time, "owner": node and self.lineage.project.owner(node)}
        if node:
            declared = {key: node.declared.get(key) for key in _OF_A_SOURCE}
            source |= with_names(declared, lambda name: self.lineage.spelled(node, name))
        name = table if folded(self.sources.get(table, source)["time"] or "") == folded(time) else f"{table}.{time}"
        self.sources.setdefault(name, {key: value for key, value in source.items() if value})
        return name


def _underlying(value: Value) -> tuple[Value, Duration]:
    """What a column has in common with its casts, and with itself on other rows."""
    return values.moment(values.unjoined(value))
