"""A spec in the making, and the paths and column names in it."""

import os
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from datalint.credentials import without_credentials
from datalint.drafting.names import in_any_case
from datalint.spec.columns import is_pattern, matches
from datalint.spec.formulas import parse_formula
from datalint.spec.loading import load_mapping
from datalint.spec.resolved import Spec

UNKNOWN = "unknown"

_PATH_KEYS = frozenset({"data", "path", "include"})
_NAME_KEYS = frozenset(
    {"label", "prediction_point", "entities", "key", "keys", "column", "columns", "fold_column"}
    | {"by", "of", "derived_from", "available_at", "anchor", "valid_to"}
)
_KEYED_BY_NAME = ("columns", "by", "where", "date_format")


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
    is_reproduced: bool = False
    """Whether its keys are an aggregate that was found to give its values."""

    @property
    def is_unknown(self) -> bool:
        return self.keys.get("available_at") == UNKNOWN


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


def load(mapping: dict[str, Any]) -> Spec:
    return load_mapping(mapping, "<draft>")


def relocate(draft: Draft, folder: Path) -> None:
    """Make the draft fit to keep in `folder`. It is printed or committed, so URLs lose their logins and queries."""

    def moved(path: str) -> str:
        if "://" not in path:
            return _seen_from(folder, path)
        if (bare := without_credentials(path)) != path:
            draft.warnings.append(f"The login and query of {bare} were left out of the draft; `check` may need them.")
        return bare

    draft.settings = with_paths(draft.settings, moved)


def with_paths(settings: dict[str, Any], move: Callable[[str], str]) -> dict[str, Any]:
    """The settings with `move` applied to each path and URL."""
    return dict(_rewritten(settings, _PATH_KEYS, move))


def with_names(keys: dict[str, Any], rename: Callable[[str], str]) -> dict[str, Any]:
    """Part of a spec with `rename` applied to each name of a column. Sources have columns of their own."""
    return dict(_rewritten(keys, _NAME_KEYS, rename)) | {key: keys[key] for key in keys.keys() & {"sources"}}


def respelled(keys: dict[str, Any], columns: Collection[str]) -> dict[str, Any]:
    """Part of a spec, with names and patterns in the case that the table's `columns` have."""

    def spelled(name: str) -> str:
        if is_pattern(name):
            cases = (name, name.upper(), name.lower())
            return next((one for one in cases if any(matches(one, column) for column in columns)), name)
        return name if name in columns else next(iter(in_any_case(name, columns)), name)

    return with_names(keys, spelled)


def _rewritten(value: Any, keys: frozenset[str], change: Callable[[str], str], key: str = "") -> Any:
    if isinstance(value, list):
        return [_rewritten(item, keys, change, key) for item in value]
    if not isinstance(value, dict):
        if key == "expr" and keys is _NAME_KEYS:
            return _formula_rewritten(value, change)
        is_keyword = key == "available_at" and value in ("before", "after", UNKNOWN)
        return change(value) if isinstance(value, str) and key in keys and not is_keyword else value
    if key in _KEYED_BY_NAME:
        rename = change if keys is _NAME_KEYS else str
        return {rename(str(name)): _rewritten(item, keys, change) for name, item in value.items()}
    of_source = ("of", "where") if "source" in value else ()
    return {name: item if name in of_source else _rewritten(item, keys, change, name) for name, item in value.items()}


def _formula_rewritten(text: Any, rename: Callable[[str], str]) -> Any:
    """It keeps its own spelling unless a name changes. A mistake is left for the spec's loader to report."""
    try:
        formula = parse_formula(str(text))
    except ValueError:
        return text
    return text if formula.renamed(rename) == formula else str(formula.renamed(rename))


def _seen_from(folder: Path, path: str) -> str:
    """`path` relative to `folder`. An absolute one stays so, unless it lies under that folder or the current one."""
    typed, start = Path(path), folder.resolve()
    if typed.is_absolute() and not any(typed.is_relative_to(near) for near in (start, Path.cwd())):
        return typed.as_posix()
    # After a link, `..` leads out of the link's target.
    return Path(os.path.relpath(typed.resolve() if ".." in typed.parts else typed, start)).as_posix()
