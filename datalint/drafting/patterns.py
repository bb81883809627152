"""Columns that one question can cover."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from datalint import prose
from datalint.drafting import names
from datalint.drafting.draft import UNKNOWN, Entry
from datalint.spec.columns import is_pattern, matches

LEAST_MEMBERS = 3
"""A pattern for two columns saves one question, and hides two names."""
LEAST_PER_SUBFAMILY = 5
"""A family is asked about in parts where they are this large on average: `f_web_*` and `f_pay_*`, not `f_*`."""
MOST_MEMBERS_SHOWN = 20

# These say what kind of value a column holds, and nothing of who writes it or when.
_KINDS = names.TIME | names.KEY | names.QUANTITY
_BOUNDARY = re.compile(r"(?<=[\W_])(?=[^\W_])|(?<=[^\W\d_])(?=\d)|(?<=[a-z])(?=[A-Z])")


def grouped(columns: dict[str, Entry]) -> dict[str, Entry]:
    """The entries, with families of undated columns as patterns. No column comes under two patterns.

    A column with anything said of it keeps its own entry, so that an answer for its family does not date it.
    """
    starred = [name for name in columns if is_pattern(name)]
    free = [name for name, entry in columns.items() if _is_bare(entry) and not any(matches(s, name) for s in starred)]
    entries, family_of, covered = {}, {}, set[str]()
    for pattern, members in (*_by_start(free, 0), *_by_end(free)):
        reached = [name for name in columns if matches(pattern, name)]
        owners = {columns[name].keys.get("owner") for name in members}
        # Keys merge, so a pattern's owner would pass to every column that it reaches and that names none.
        adopts = owners != {None} and any("owner" not in columns[name].keys for name in reached)
        if len(owners) == 1 and not adopts and covered.isdisjoint(reached):
            covered.update(reached)
            family_of.update(dict.fromkeys(members, pattern))
            note = f"{prose.counted(len(members), 'column')}: {prose.listed(members, MOST_MEMBERS_SHOWN)}."
            entries[pattern] = replace(columns[members[0]], notes=[note])
    for name in starred:
        if others := [other for other in columns if other != name and matches(name, other)]:
            note = f"The * in this name makes it a pattern too, so keep the entries for {prose.named(others)}."
            entries[name] = replace(columns[name], notes=[*columns[name].notes, note])
    return {key: entries.get(key) or columns[key] for key in (family_of.get(name, name) for name in columns)}


def _is_bare(entry: Entry) -> bool:
    said = {key: value for key, value in entry.keys.items() if key != "owner"}
    return said == {"available_at": UNKNOWN} and not entry.notes and not entry.evidence


def _by_start(columns: Sequence[str], shared: int) -> Iterator[tuple[str, list[str]]]:
    """Families among names that agree in their first `shared` characters."""
    families: dict[str, list[str]] = {}
    for name in columns:
        if boundary := _BOUNDARY.search(name, shared + 1):
            families.setdefault(name[: boundary.start()], []).append(name)
    for start, members in families.items():
        if len(members) >= LEAST_MEMBERS:
            parts = list(_by_start(members, len(start)))
            questions = len(members) - sum(len(part) - 1 for _, part in parts)
            if questions <= max(len(members) / LEAST_PER_SUBFAMILY, 1) or names.words(start) <= _KINDS:
                yield from parts
            else:
                yield f"{start}*", members


def _by_end(columns: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    families: dict[str, list[str]] = {}
    for name in columns:
        if (end := re.search(r"[\W_][^\W_]+\Z", name)) and not names.words(end[0]) <= _KINDS:
            families.setdefault(end[0], []).append(name)
    yield from ((f"*{end}", members) for end, members in families.items() if len(members) >= LEAST_MEMBERS)
