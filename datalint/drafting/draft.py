"""A spec in the making."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

UNKNOWN = "unknown"


class Guess(NamedTuple):
    """A value for a key of the spec, with the reason for it. It is written as a comment, so it is never in force."""

    value: Any
    why: str


@dataclass
class Entry:
    """One item under `columns`, and the comments above it."""

    keys: dict[str, Any] = field(default_factory=lambda: {"available_at": UNKNOWN})
    notes: list[str] = field(default_factory=list)
    evidence: list[str] = field(default_factory=list)
    """What the rules hold against the column."""


@dataclass
class Draft:
    """`settings` are the spec's keys apart from `columns`. `guesses` and `notes` go by those keys too."""

    settings: dict[str, Any]
    columns: dict[str, Entry] = field(default_factory=dict)
    guesses: dict[str, Guess] = field(default_factory=dict)
    notes: dict[str, list[str]] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    """Why the draft says less than it might."""

    def note(self, key: str, text: str) -> None:
        self.notes.setdefault(key, []).append(text)

    def mapping(self) -> dict[str, Any]:
        """All that is in force."""
        return self.settings | {"columns": {name: entry.keys for name, entry in self.columns.items()}}
