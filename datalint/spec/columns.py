"""What a spec says of one column, once its names and patterns are merged."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from datalint.document import Document
from datalint.findings import CannotCheck, Problem, Span
from datalint.spec.models import Column


def is_pattern(name: str) -> bool:
    return "*" in name


def matches(pattern: str, name: str) -> bool:
    """Whether `name` fits `pattern`, in which only `*` is special."""
    first, *rest = pattern.split("*")
    if not rest:
        return name == pattern
    start, end = len(first), len(name) - len(rest[-1])
    if start > end or not (name.startswith(first) and name.endswith(rest[-1])):
        return False
    for piece in rest[:-1]:
        if (found := name.find(piece, start, end)) < 0:
            return False
        start = found + len(piece)
    return True


class Entry(NamedTuple):
    """One item under `columns`, in the spec or in a file that it includes."""

    name: str
    column: Column
    document: Document
    file_owner: str | None

    def locate(self, *key: str | int) -> Span:
        return self.document.locate(("columns", self.name, *key), name=not key)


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
        if key and (entry := self.given_by.get(str(key[0]))):
            return entry.locate(*key)
        return self.entries[0].locate() if self.entries else None


_UNDECLARED = Column.model_construct()


class Columns:
    """The entries under `columns`, asked by column name."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self.entries = tuple(entries)
        self._exact: dict[str, list[Entry]] = {}
        for entry in self.entries:
            self._exact.setdefault(entry.name, []).append(entry)
        self._patterns = sorted((e for e in self.entries if is_pattern(e.name)), key=lambda entry: -len(entry.name))
        self._merged: dict[tuple[str, bool], Declaration] = {}

    @property
    def names(self) -> list[str]:
        """Every name and pattern, as written."""
        return list(self._exact)

    def declaration(self, name: str, *, patterns: bool = True) -> Declaration:
        """Raises CannotCheck where equally specific entries disagree."""
        if (name, patterns) not in self._merged:
            fitting = [e for e in self._patterns if patterns and e.name != name and matches(e.name, name)]
            self._merged[name, patterns] = _merge(name, (*self._exact.get(name, ()), *fitting))
        return self._merged[name, patterns]


def _merge(name: str, entries: tuple[Entry, ...]) -> Declaration:
    def specificity(entry: Entry) -> float:
        return float("inf") if entry.name == name else len(entry.name)

    values: dict[str, Any] = {}
    given_by: dict[str, Entry] = {}
    made = max((specificity(entry) for entry in entries if entry.column.says_how_made), default=0)
    for entry in entries:
        for key in sorted(entry.column.model_fields_set):
            value = getattr(entry.column, key)
            if value is None or (key == "available_at" and specificity(entry) < made):
                continue
            first = given_by.setdefault(key, entry)
            if values.setdefault(key, value) != value and specificity(first) == specificity(entry):
                other = first.locate(key)
                message = (
                    f"`{entry.name}` and `{first.name}` ({other.file}:{other.line}) are equally specific and disagree "
                    f"on `{key}` of `{name}`; make them agree, or settle it in a more specific entry"
                )
                raise CannotCheck(Problem(message, entry.locate(key)))
    column = entries[0].column if entries else _UNDECLARED
    if any(entry is not entries[0] for entry in given_by.values()):
        column = column.model_copy(update=values)
    return Declaration(name, column, entries, given_by)
