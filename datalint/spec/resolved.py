"""A spec with its includes read: what it names, and which columns are features."""

import re
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from datalint import prose
from datalint.credentials import without_credentials
from datalint.document import Document, Key
from datalint.findings import Span
from datalint.spec.aggregates import Aggregate
from datalint.spec.columns import Columns, Declaration, Patterns, is_pattern, matches
from datalint.spec.data import Data
from datalint.spec.durations import ZERO, Duration
from datalint.spec.models import Source, SpecFile, Timestamp, Waiver
from datalint.spec.options import option_for
from datalint.spec.values import Moment

Origin = Literal["file", "mapping", "options"]
_AGES = re.compile(r"(?<![a-z])(cycles?|age|tenure|visit|lap|elapsed|since)(?![a-z])")
_SHARED_CYCLES = re.compile("billing|election|forecast|epoch|1970")
_CALENDAR_STEPS = re.compile(r"(?<![a-z])(date|week|month|quarter|year|period|calendar)(?![a-z])")
"""A `day` is as often a day of a study or a stay."""
_NO_WAIVERS: tuple[list[int], Patterns] = [], Patterns(())
_UNDECLARED = {
    "prediction_point": "no prediction point is declared",
    "entities": "no entities are declared",
    "split": "no split is declared",
    "snapshots": "no earlier export is declared",
}


class DeclaredSource(NamedTuple):
    """An entry of `sources`. Its paths are relative to `folder`, that of the file which declares it."""

    name: str
    source: Source
    document: Document
    folder: Path

    def locate(self, *key: str) -> Span | None:
        return self.document.locate(("sources", self.name, *key), name=not key)


class Export(NamedTuple):
    """An entry of `snapshots` or, with no `taken_at`, the serving log."""

    data: Data
    key: Key
    taken_at: Moment | None

    @property
    def title(self) -> str:
        return f"{'the serving log ' * (self.taken_at is None)}{without_credentials(self.data.location or '')}"


class LabelPeriod(NamedTuple):
    """The stretch of time that a label describes, as offsets from the prediction point."""

    start: Duration
    end: Duration | None
    """None where the spec gives neither an end nor a maturation."""

    @property
    def begins_before_prediction(self) -> bool:
        return ZERO.may_exceed(self.start)


class Spec:
    """A valid spec. `model` holds the top file as written; `columns` and `sources` take in the includes."""

    def __init__(
        self,
        model: SpecFile,
        documents: Mapping[Path, Document],
        columns: Columns,
        sources: Mapping[str, DeclaredSource],
        *,
        include_lines: Mapping[str, int],
        origin: Origin,
    ) -> None:
        self.model: SpecFile = model
        self.documents, self.columns, self.sources = documents, columns, sources
        self.path, self.document = next(iter(documents.items()))
        self.on_disk, self.from_options = origin == "file", origin == "options"
        self._include_lines = include_lines
        self.file = self.document.file
        self.label = model.label.column
        self.bind(columns.table, columns.literal)

    def bind(self, table: Collection[str] | None, literal: Collection[tuple[str, str]] = ()) -> None:
        """Take the data's columns, which decide what a `*` in a value names, and the values that it holds as is."""
        if self.columns.has_stars:
            self.columns = Columns(self.columns.written, table, self.structural, literal)

    def as_written(self) -> "Spec":
        """With no `*` in a value filled in."""
        starred = ((entry.name, entry.starred().values()) for entry in self.columns.written)
        literal = {(name, value) for name, lists in starred for values in lists for value in values}
        columns = Columns(self.columns.written, self.columns.table, literal=literal)
        return Spec(self.model, self.documents, columns, self.sources, include_lines={}, origin="file")

    def locate(self, *key: str | int) -> Span | None:
        return self.document.locate(key)

    def undeclared(self, key: str) -> str:
        """Why a check that needs this key cannot run, in the terms that the user has to supply it in."""
        if self.from_options:
            return f"needs {'a held-out file or ' * (key == 'split')}{option_for([key]) or 'a spec'}"
        return _UNDECLARED.get(key, f"the label has no `{key}`")

    def line_leading_to(self, span: Span) -> int:
        """The span's own line or, for a span in an included file, the line of the spec that includes it."""
        return self._include_lines.get(span.file, span.line)

    def declaration(self, name: str) -> Declaration:
        return self.columns.declaration(name, patterns=name != self.label)

    def owner(self, name: str) -> str | None:
        return self.declaration(name).owner or self.model.owner

    def waivers_on(self, rule: str, name: str | None, *, within: bool = False) -> dict[int, Waiver]:
        """By index, those of a rule that name no column or fit `name`; `within` adds those that fit it as a pattern."""
        waivers, (indices, columns) = self.model.waivers, self._waivers.get(rule, _NO_WAIVERS)
        found = columns.matching(name or "") + (
            columns.matched_by(name) if within and name and is_pattern(name) else []
        )
        chosen = {indices[at]: waivers[indices[at]] for at in sorted(found)}
        return {index: waiver for index, waiver in chosen.items() if name is not None or waiver.column is None}

    @cached_property
    def _waivers(self) -> dict[str, tuple[list[int], Patterns]]:
        waivers, by_rule = self.model.waivers, dict[str, list[int]]()
        for index, waiver in enumerate(waivers):
            by_rule.setdefault(waiver.rule, []).append(index)
        columns = ["*" if waiver.column is None else waiver.column for waiver in waivers]
        return {rule: (some, Patterns(columns[index] for index in some)) for rule, some in by_rule.items()}

    @property
    def label_period(self) -> LabelPeriod:
        """The label's `window`; by default from the prediction point to the maturation."""
        label = self.model.label
        start, end = (label.window.start, label.window.to) if label.window else (None, None)
        return LabelPeriod(start or ZERO, label.takes if end is None else end)

    @property
    def texts(self) -> dict[str, str]:
        """The text of the spec and of each include, by the name that findings give it."""
        return {} if self.from_options else {one.file: one.text for one in self.documents.values()}

    @property
    def tables(self) -> list[tuple[Data, Key]]:
        """Each distinct location that rows are read from, with the key that names it."""
        shared, split = self.model.data, self.model.split
        sets = [one for fold in split.declared_sets() for one in fold] if split else []
        found: list[tuple[Data, Key]] = [
            (one.selection.data.with_defaults(shared), (*one.key, "data")) for one in sets if one.selection.data
        ]
        if shared and shared.location is not None and (not sets or len(found) < len(sets)):
            found.insert(0, (shared, ("data",)))
        return [(data, key) for index, (data, key) in enumerate(found) if all(data != d for d, _ in found[:index])]

    @property
    def exports(self) -> list[Export]:
        """The snapshots in their order, and then the serving log."""
        found = [Export(one.data, ("snapshots", index), one.taken_at) for index, one in enumerate(self.model.snapshots)]
        return found + ([Export(self.model.served.data, ("served",), None)] if self.model.served else [])

    @property
    def entity_keys(self) -> tuple[str, ...]:
        """The key columns of all entities."""
        return tuple(dict.fromkeys(key for entity in self.model.entities for key in entity.keys))

    @property
    def row_key(self) -> tuple[str, ...]:
        """The columns that name a row: `key`, or else the entity keys and the prediction point."""
        model, point = self.model, self.model.prediction_point
        return tuple(dict.fromkeys(model.key or (*self.entity_keys, *([point.column] if point else []))))

    @property
    def prediction_words(self) -> str:
        point = self.model.prediction_point
        if point is None:
            return _UNDECLARED["prediction_point"]
        steps = f", which counts steps of {point.unit.words()}" if point.unit else ""
        return f"each prediction is made {point.offset.relative_to(f'`{point.column}`')}{steps}"

    @property
    def counts_an_age(self) -> bool:
        """Whether the prediction point is a number whose name says that it counts from each entity's own start."""
        return self._axis_is_named(_AGES) and not self._axis_is_named(_SHARED_CYCLES)

    @property
    def counts_on_a_calendar(self) -> bool:
        """Whether it is a number whose name suggests an index that all entities share."""
        is_shared = self._axis_is_named(_CALENDAR_STEPS) or self._axis_is_named(_SHARED_CYCLES)
        return is_shared and not self.counts_an_age

    def _axis_is_named(self, words: re.Pattern[str]) -> bool:
        point = self.model.prediction_point
        if point is None or point.unit is None:
            return False
        return bool(words.search(prose.parted(point.column).lower()))

    @cached_property
    def structural(self) -> dict[str, Key]:
        """The columns that describe the problem rather than the rows: label, time, keys, split and label timestamps."""
        return dict(reversed(list(self._structural())))

    @property
    def key_columns(self) -> tuple[str, ...]:
        """The columns that may name someone: the entities' keys, and the groups that the split keeps together."""
        groups = self.model.split.by if self.model.split else ()
        return tuple(dict.fromkeys((*self.entity_keys, *groups)))

    def _structural(self) -> Iterator[tuple[str, Key]]:
        model = self.model
        yield self.label, ("label", "column")
        if model.prediction_point:
            yield model.prediction_point.column, ("prediction_point", "column")
        for index, entity in enumerate(model.entities):
            yield from ((key, ("entities", index, "keys", part)) for part, key in enumerate(entity.keys))
        if split := model.split:
            for key, column in (("column", split.column), ("fold_column", split.fold_column)):
                if column is not None:
                    yield column, ("split", key)
            yield from ((column, ("split", "by", part)) for part, column in enumerate(split.by))
        for key, timestamp in (
            ("available_at", model.label.available_at),
            ("observed_until", model.label.observed_until),
        ):
            if isinstance(timestamp, Timestamp):
                yield timestamp.column, ("label", key, "column")
        yield from ((column, ("key", index)) for index, column in enumerate(model.key))

    @cached_property
    def outcome_timestamps(self) -> frozenset[str]:
        """The columns that say when a label was known or extracted."""
        return frozenset(name for name, key in self.structural.items() if key[0] == "label" and name != self.label)

    @property
    def timestamps(self) -> tuple[Timestamp, ...]:
        """Every per-row timestamp under `columns`."""
        return self.columns.timestamps

    @property
    def timestamp_columns(self) -> frozenset[str]:
        return self.columns.timestamp_columns

    def is_timestamp(self, name: str) -> bool:
        """Whether it is another's timestamp. Without the table, any name is that fits a value such as `*_at`."""
        if name in self.timestamp_columns or not self.columns.has_stars or self.columns.table is not None:
            return name in self.timestamp_columns
        return any(is_pattern(column) and matches(column, name) for column in self.timestamp_columns)

    @property
    def anchors(self) -> frozenset[str]:
        """The columns that a window counts from."""
        return self.columns.anchors

    @property
    def aggregates(self) -> tuple[tuple[Aggregate, Span | None], ...]:
        """Every aggregate, the label's too, and where it stands."""
        label = self.model.label.aggregate
        return (
            *((one, entry.locate("aggregate")) for entry in self.columns.entries if (one := entry.column.aggregate)),
            *([(label, self.locate("label", "aggregate"))] if label else []),
        )

    def describes_problem(self, name: str) -> bool:
        """Whether a column is a key, a time or the label, and so no feature unless its `role` says so."""
        return name in self.structural or self.is_timestamp(name) or name in self.anchors

    def features(self, columns: Iterable[str] | None = None) -> tuple[str, ...]:
        """The features among a table's `columns`. With no table: among the spec's names, a pattern standing for all
        that it matches."""
        return tuple(filter(self._is_feature, self.columns.names if columns is None else columns))

    def _is_feature(self, name: str) -> bool:
        if self.describes_problem(name):
            return self.columns.declaration(name, patterns=False).column.role == "feature"
        return self.declaration(name).column.role != "ignore"

    def is_known_in_advance(self, name: str) -> bool:
        """Whether a column says so, or aggregates only what does."""
        column = self.declaration(name).column
        if (aggregate := column.aggregate) is None or column.known_in_advance:
            return column.known_in_advance
        if (declared := self.sources.get(aggregate.source or "")) and declared.source.known_in_advance:
            return True
        return bool(aggregate.reads) and all(self.declaration(read).column.known_in_advance for read in aggregate.reads)

    def inputs(self, name: str) -> tuple[str, ...]:
        """The table's columns that `name` is made from directly."""
        column = self.declaration(name).column
        aggregate, anchor = column.aggregate, column.window.anchor if column.window else None
        own = (*column.derived_from, *([] if anchor is None or anchor == name else [anchor]))
        if aggregate is None:
            return own
        return (*own, *aggregate.by, *(aggregate.reads if aggregate.source is None else ()))

    def lineage(self, *names: str) -> list[str]:
        """Each of `names`, followed by every column that it is made from through any depth."""
        return _reached(names, self.inputs)

    def made_from(self, sources: Container[str], names: Sequence[str]) -> list[str]:
        """Those of `names` that have any of `sources` in their lineage."""
        lineage = self.lineage(*names)
        outputs: dict[str, list[str]] = {name: [] for name in lineage}
        for name in lineage:
            for source in self.inputs(name):
                outputs[source].append(name)
        reached = set(_reached((name for name in lineage if name in sources), outputs.__getitem__))
        return [name for name in names if name in reached]


def _reached(starts: Iterable[str], onward: Callable[[str], Iterable[str]]) -> list[str]:
    """A breadth-first search from each start in turn."""
    found: dict[str, None] = {}
    for start in starts:
        waiting = [start]
        for name in waiting:
            if name not in found:
                found[name] = None
                waiting += onward(name)
    return list(found)
