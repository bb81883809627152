"""What a spec says of one column, once its names and patterns are merged."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from itertools import cycle
from typing import Any, NamedTuple

from pydantic import BaseModel

from datalint.document import Document
from datalint.findings import CannotCheck, Problem, Span
from datalint.spec.formulas import Formula
from datalint.spec.models import Column, Timestamp

_NAMING = ("available_at", "derived_from", "expr", "aggregate", "window")
"""The keys in whose names a `*` stands for what the pattern's matched."""
MOST_GROWTH = 500
"""A name so many characters longer than any that is written comes from patterns that feed each other."""


def is_pattern(name: str) -> bool:
    return "*" in name


def matches(pattern: str, name: str) -> bool:
    """Whether `name` fits `pattern`, in which only `*` is special."""
    return _matched(pattern, name) is not None


def fitting_both(one: str, other: str) -> str | None:
    """A pattern whose columns fit both, if any column can."""
    (start, *inner, end), (other_start, *other_inner, other_end) = one.split("*"), other.split("*")
    both = "*".join([max(start, other_start, key=len), *inner, *other_inner, "", max(end, other_end, key=len)])
    return both if matches(one, both) and matches(other, both) else None


def _matched(pattern: str, name: str) -> list[str] | None:
    """What each `*` stands for, the earlier ones taking as little as they can."""
    first, *rest = pattern.split("*")
    if not rest:
        return [] if name == pattern else None
    start, end = len(first), len(name) - len(rest[-1])
    if start > end or not (name.startswith(first) and name.endswith(rest[-1])):
        return None
    parts = []
    for piece in rest[:-1]:
        if (found := name.find(piece, start, end)) < 0:
            return None
        parts.append(name[start:found])
        start = found + len(piece)
    return [*parts, name[start:end]]


class Patterns:
    """An inverted index of names and patterns, so that thousands of them are not each tried on every column."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self._patterns = list(patterns)
        self._exact: dict[str, list[int]] = {}
        self._by_piece: dict[str, list[int]] = {}
        uses = Counter(piece for pattern in self._patterns for piece in pattern.split("*"))
        for index, pattern in enumerate(self._patterns):
            rarest = min(filter(None, pattern.split("*")), key=uses.__getitem__, default="")
            (self._by_piece if is_pattern(pattern) else self._exact).setdefault(rarest, []).append(index)
        self._lengths = set(map(len, self._by_piece))

    def matching(self, name: str) -> list[int]:
        """The indices of those that `name` fits, in order."""
        pieces = {name[at : at + length] for length in self._lengths for at in range(len(name) - length + 1)}
        likely = (index for piece in self._by_piece.keys() & pieces for index in self._by_piece[piece])
        return sorted((*self._exact.get(name, ()), *(one for one in likely if matches(self._patterns[one], name))))

    def __contains__(self, name: object) -> bool:
        return bool(self.matching(str(name)))

    def matched_by(self, pattern: str) -> list[int]:
        """The indices of those that fit `pattern` when taken as plain names."""
        piece = max(pattern.split("*"), key=len)
        return [index for index, name in enumerate(self._patterns) if piece in name and matches(pattern, name)]


def _renamed(value: Any, rename: Callable[[str], str]) -> Any:
    """Part of a declaration, with `rename` applied to all its text."""
    if isinstance(value, str):
        return rename(value)
    if isinstance(value, Formula):
        return value.renamed(rename)
    if isinstance(value, BaseModel):
        return value.model_copy(update={key: _renamed(getattr(value, key), rename) for key in value.model_fields_set})
    if isinstance(value, dict):
        return {_renamed(key, rename): _renamed(item, rename) for key, item in value.items()}
    return tuple(_renamed(item, rename) for item in value) if type(value) is tuple else value


def _texts(value: Any) -> list[str]:
    found: dict[str, str] = {}
    _renamed(value, lambda text: found.setdefault(text, text))
    return list(found)


class Entry(NamedTuple):
    """One item under `columns`, in the spec or in a file that it includes."""

    name: str
    column: Column
    document: Document
    file_owner: str | None

    def locate(self, *key: str | int) -> Span | None:
        return self.document.locate(("columns", self.name, *key), name=not key)

    def starred(self) -> dict[str, list[str]]:
        """For a pattern, the keys with a `*` in their values, and those values."""
        found: dict[str, list[str]] = {}
        for key in _NAMING if is_pattern(self.name) else ():
            if stars := list(filter(is_pattern, _texts(getattr(self.column, key)))):
                found[key] = stars
        return found

    def can_fill(self, value: str) -> bool:
        return self.name.count("*") in (1, value.count("*"))


class Declaration(NamedTuple):
    """A column's merged declaration. `entries` are those that match it, the most specific first."""

    name: str
    column: Column
    entries: tuple[Entry, ...]
    given_by: Mapping[str, Entry]
    """The entry that supplies each key."""

    @property
    def owner(self) -> str | None:
        """The stated owner, or else the owner of the included file that declares the column."""
        return self.column.owner or next((entry.file_owner for entry in self.entries if entry.file_owner), None)

    def locate(self, *key: str | int) -> Span | None:
        """Where a key of the declaration stands, or else its most specific entry."""
        if key and key[0] == "derived_from" and "derived_from" not in self.given_by:
            key = ("expr",)
        if key and (entry := self.given_by.get(str(key[0]))):
            return entry.locate(*key)
        return self.entries[0].locate() if self.entries else None


_UNDECLARED = Column.model_construct()


class Columns:
    """The entries under `columns`, asked by column name.

    `table` holds the data's columns, once they are known. No value with a `*` applies to the columns in `structural`.
    `literal` pairs a pattern with each value under it whose `*` is only a character.
    """

    def __init__(
        self,
        entries: Iterable[Entry],
        table: Collection[str] | None = None,
        structural: Collection[str] = (),
        literal: Collection[tuple[str, str]] = (),
    ) -> None:
        self.written, self.table, self._structural, self.literal = tuple(entries), table, structural, literal
        self._exact: dict[str, list[Entry]] = {}
        for entry in self.written:
            self._exact.setdefault(entry.name, []).append(entry)
        self._patterns = sorted((e for e in self.written if is_pattern(e.name)), key=lambda entry: -len(entry.name))
        self._index = Patterns(entry.name for entry in self._patterns)
        self._stars = {id(entry): stars for entry in self._patterns if (stars := self._to_fill(entry))}
        self._longest = max(map(len, self._exact), default=0) + MOST_GROWTH
        self._endless: Problem | None = None
        self._merged: dict[tuple[str, bool], Declaration] = {}

    def _to_fill(self, entry: Entry) -> dict[str, list[str]]:
        found = {
            key: [value for value in values if entry.can_fill(value) and (entry.name, value) not in self.literal]
            for key, values in entry.starred().items()
        }
        return {key: values for key, values in found.items() if values}

    @property
    def names(self) -> list[str]:
        """Every name and pattern, as written."""
        return list(self._exact)

    def names_fitting(self, name: str) -> list[str]:
        """Those of `names` that `name` fits."""
        return [name] * (name in self._exact) + [self._patterns[index].name for index in self._index.matching(name)]

    @cached_property
    def has_stars(self) -> bool:
        """Whether what the entries name depends on the data."""
        return any(entry.starred() for entry in self._patterns)

    @cached_property
    def entries(self) -> tuple[Entry, ...]:
        """As written, but a key with a `*` in its value comes once for each column that takes it, filled in."""
        return tuple(self._filled_entries()) if self._stars else self.written

    @cached_property
    def timestamps(self) -> tuple[Timestamp, ...]:
        given = (entry.column.available_at for entry in self.entries)
        return tuple(dict.fromkeys(timestamp for timestamp in given if isinstance(timestamp, Timestamp)))

    @cached_property
    def anchors(self) -> frozenset[str]:
        windows = (entry.column.window for entry in self.entries)
        return frozenset(window.anchor for window in windows if window and window.anchor is not None)

    @cached_property
    def timestamp_columns(self) -> frozenset[str]:
        return frozenset(timestamp.column for timestamp in self.timestamps)

    def _filled_entries(self) -> Iterator[Entry]:
        for entry in self.written:
            blanked = {key: Column.model_fields[key].default for key in self._stars.get(id(entry), ())}
            yield entry._replace(column=entry.column.model_copy(update=blanked))
        for name in self._exact if self.table is None else self.table:
            with suppress(CannotCheck):  # whoever asks for that column is told
                declaration = self.declaration(name)
                for key, entry in declaration.given_by.items():
                    if key in self._stars.get(id(entry), ()):
                        yield entry._replace(column=Column.model_construct(**{key: getattr(declaration.column, key)}))

    def declaration(self, name: str, *, patterns: bool = True) -> Declaration:
        """Raises CannotCheck where equally specific entries disagree."""
        if (name, patterns) not in self._merged:
            fitting = (self._patterns[index] for index in (self._index.matching(name) if patterns else ()))
            entries = (*self._exact.get(name, ()), *(entry for entry in fitting if entry.name != name))
            self._merged[name, patterns] = _merge(name, entries, [self._filled(entry, name) for entry in entries])
        return self._merged[name, patterns]

    def _filled(self, entry: Entry, name: str) -> Column:
        """What an entry says of one column."""
        if entry.name == name or id(entry) not in self._stars:
            return entry.column
        if len(name) > self._longest and name not in (self.table or ()):
            self._endless = self._endless or Problem("with each `*` filled in, the names never end", entry.locate())
        if self._endless:
            raise CannotCheck(self._endless)
        parts, stars = _matched(entry.name, name) or [], self._stars[id(entry)]

        def fill(text: str) -> str:
            if not any(text in values for values in stars.values()):
                return text
            first, *rest = text.split("*")
            return first + "".join(part + piece for part, piece in zip(cycle(parts), rest))

        filled = {}
        for key, values in stars.items():
            # Under `*`, `*_at` gives `score` the timestamp `score_at`, but does not give that one `score_at_at`.
            is_input = any(one != entry.name and matches(entry.name, one) and matches(one, name) for one in values)
            applies = not is_input and name not in self._structural
            filled[key] = _renamed(getattr(entry.column, key), fill) if applies else Column.model_fields[key].default
        return entry.column.model_copy(update=filled)


def _merge(name: str, entries: tuple[Entry, ...], columns: list[Column]) -> Declaration:
    """`columns` are what the entries say of `name`."""

    def specificity(entry: Entry) -> float:
        return float("inf") if entry.name == name else len(entry.name)

    values: dict[str, Any] = {}
    given_by: dict[str, Entry] = {}
    said = list(zip(entries, columns, strict=True))
    made = max((specificity(entry) for entry, column in said if column.says_how_made), default=0)
    for entry, column in said:
        for key in sorted(column.model_fields_set):
            value = getattr(column, key)
            if value is None or (key == "available_at" and specificity(entry) < made):
                continue
            first = given_by.setdefault(key, entry)
            if values.setdefault(key, value) != value and specificity(first) == specificity(entry):
                other = first.locate(key)
                assert other, "options declare no columns"
                message = (
                    f"`{entry.name}` and `{first.name}` ({other.file}:{other.line}) are equally specific and disagree "
                    f"on `{key}` of `{name}`; make them agree, or set it in a more specific entry"
                )
                raise CannotCheck(Problem(message, entry.locate(key)))
    column = columns[0] if columns else _UNDECLARED
    if formula := values.get("expr"):
        if other_way := next((key for key in ("aggregate", "window", "fitted_on") if key in values), None):
            message = f"`{name}` has an `expr`, which reads its own row alone, so it cannot have `{other_way}` too"
            raise CannotCheck(Problem(message, given_by[other_way].locate(other_way)))
        values["derived_from"] = tuple(dict.fromkeys((*values.get("derived_from", ()), *formula.columns)))
    if formula or any(entry is not entries[0] for entry in given_by.values()):
        column = column.model_copy(update=values)
    return Declaration(name, column, entries, given_by)
