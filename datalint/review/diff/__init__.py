"""Two specs compared by meaning, and the result as text, Markdown or JSON."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from datalint import prose
from datalint.reporters import markdown
from datalint.reporters.escaping import inert_lines, json_text
from datalint.review.diff.changes import DIRECTIONS, Change, other_changes
from datalint.review.diff.columns import column_changes
from datalint.review.diff.settings import setting_changes
from datalint.spec.resolved import Spec

FORMATS = ("text", "markdown", "json")
VERSION = 1


def compare(old: Spec, new: Spec) -> list[Change]:
    """Loosenings first, then by owner. What is no column's or source's belongs to the spec's owner."""
    general = (*setting_changes(old, new), *other_changes(old, new))
    changes = [*(c._replace(owner=c.owner or new.model.owner) for c in general), *column_changes(old, new)]
    return sorted(dict.fromkeys(changes), key=lambda change: (DIRECTIONS.index(change.direction), change.owner or ""))


def render(changes: Sequence[Change], old: Spec, new: Spec, format: str) -> str:
    counts = {direction: sum(change.direction == direction for change in changes) for direction in DIRECTIONS}
    if format == "json":
        listed = [change._asdict() for change in changes]
        return json_text({"version": VERSION, "old": old.file, "new": new.file, "changes": listed, "summary": counts})
    tally = prose.listed(f"{number:,} {direction}" for direction, number in counts.items() if number)
    summary = f"From `{old.file}` to `{new.file}`: {tally or 'no change in meaning'}."
    if format == "markdown":
        return markdown.comment(_markdown(changes, summary))
    return inert_lines(_text(changes, summary))


def _sections(changes: Sequence[Change]) -> Iterator[tuple[str, list[str]]]:
    for (direction, owner), group in groupby(changes, lambda change: (change.direction, change.owner)):
        yield direction.capitalize() + (f", for {owner}" if owner else ""), [change.message for change in group]


def _text(changes: Sequence[Change], summary: str) -> Iterator[str]:
    for title, messages in _sections(changes):
        yield from (f"{title}:", *(f"  - {message}" for message in messages), "")
    yield summary


def _markdown(changes: Sequence[Change], summary: str) -> Iterator[str]:
    yield from ("## What changed in meaning", "", markdown.text(summary))
    for title, messages in _sections(changes):
        yield from ("", f"### {markdown.text(title)}", "", *(f"- {markdown.text(message)}" for message in messages))
