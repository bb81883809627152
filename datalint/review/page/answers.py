"""What the page's script needs to turn answers into YAML: the `columns` blocks as written, and where answers go."""

import re
from collections.abc import Collection, Sequence
from typing import Any

import yaml

from datalint.document import LINE_BREAK, LOADER, Document
from datalint.review.meeting import Meeting
from datalint.review.meeting.questions import Question, dates_columns
from datalint.spec.columns import is_pattern
from datalint.spec.resolved import Spec
from datalint.spec.spelling import one_line


def answer_sheet(meeting: Meeting) -> dict[str, Any]:
    spec, data, questions = meeting.examination.spec, meeting.examination.dataset, meeting.questions
    table = list(data.table.fields) if data else spec.columns.names
    reached: dict[str, list[str]] = {}
    for name in table:
        for entry in spec.declaration(name).entries:
            reached.setdefault(entry.name, []).append(name)
    asked = {name for question in questions for name in (*question.columns, question.title)}
    theirs = {name for name in spec.columns.names if meeting.owner in (None, spec.owner(name))}
    # Of several questions under one pattern, only the largest may edit it.
    speakers = {
        q.title: q for q in sorted(questions, key=lambda q: len(q.columns)) if len(q.columns) > 1 or q.stands_in
    }
    documents = list(spec.documents.values())
    return {
        "files": [_block(document, asked | theirs) for document in documents],
        "questions": [
            {
                "columns": () if question.stands_in else question.columns,
                "file": documents.index(question.entry.document) if question.entry else 0,
                "saysLast": question.meaning.is_late or bool(question.meaning.stamps),
                **(
                    _pattern_reach(spec, question, reached.get(question.title, ()), asked)
                    if speakers.get(question.title) is question
                    else {"pattern": None, "shared": [], "pins": []}
                ),
            }
            for question in questions
        ],
        "stamps": data and [name for name in table if _may_be_stamp(meeting, name)],
    }


def _may_be_stamp(meeting: Meeting, name: str) -> bool:
    data = meeting.examination.dataset
    assert data
    numeric_axis = data.times.clock and data.clock.unit
    dtype = data.table.dtype(name)
    return dtype.is_numeric() if numeric_axis else type(dtype).__name__ in ("Date", "Datetime")


def _pattern_reach(spec: Spec, question: Question, reached: Sequence[str], asked: Collection[str]) -> dict[str, Any]:
    """The keys that may be set on the question's pattern, because there they reach its columns and no others.

    A column that is asked about apart would take a new date from the pattern too, so it is pinned to its present one.
    """
    pattern, members = question.title, set(question.columns)
    keys, pins = {"available_at", "owner", "role"}, {}
    for name in (name for name in reached if name not in spec.structural and name not in spec.stamp_columns):
        declaration = spec.declaration(name)
        nearer = [
            entry
            for entry in declaration.entries
            if entry.name != pattern and (not is_pattern(entry.name) or len(entry.name) >= len(pattern))
        ]
        stated = {key for entry in nearer for key in keys if getattr(entry.column, key) is not None}
        if any(is_pattern(entry.name) and len(entry.name) == len(pattern) for entry in nearer):
            keys.clear()  # equally specific entries may not disagree
        if name in members:
            keys -= stated
            continue
        if any(map(dates_columns, nearer)) or _is_unused(spec, name):
            stated.add("available_at")
        elif name in asked and not declaration.column.says_how_made:
            dating = declaration.given_by.get("available_at")
            pins[name] = one_line(dating.document.data["columns"][dating.name]["available_at"] if dating else "unknown")
            stated.add("available_at")
        keys &= stated
    # Without the columns' names there is nowhere else to put a date.
    shared = keys | {"available_at"} if question.stands_in else keys
    return {"pattern": pattern, "shared": sorted(shared), "pins": list(pins.items())}


def _is_unused(spec: Spec, name: str) -> bool:
    inputs = (source for entry in spec.columns.entries for source in spec.inputs(entry.name))
    return not spec.features([name]) and name not in inputs


def _block(document: Document, shown: Collection[str]) -> dict[str, Any]:
    """A file's `columns`. It is `whole` unless it has entries that the page must not show."""
    top = document.data or {}
    if "columns" not in top:
        return {"name": document.file, "lines": None, "whole": True, "head": "columns:", "indent": "  ", "entries": []}
    lines, columns = LINE_BREAK.split(document.text), top["columns"] or {}
    starts = {key: document.locate((key,), name=True).line - 1 for key in top}
    first = starts["columns"]
    following = min((line for line in starts.values() if line > first), default=len(lines))
    everything: Any = yaml.scan(document.text, LOADER)
    tokens: list[Any] = [token for token in everything if first <= token.start_mark.line < following]
    end = _content_end(lines, first, following)
    comments = _comments(lines, tokens)
    places = [document.locate(("columns", name), name=True) for name in columns]
    # Aliases and braces tie entries to each other, so such a block is written out afresh.
    verbatim = bool(places) and all(not lines[place.line - 1][: place.column - 1].strip() for place in places)
    verbatim &= not any(isinstance(token, yaml.AnchorToken | yaml.AliasToken) for token in tokens)
    verbatim &= any(token.id == "<block mapping start>" and token.start_mark.column for token in tokens)
    entries, done = [], first + 1
    for index, (name, keys) in enumerate(columns.items()):
        start = places[index].line - 1
        stop = _content_end(lines, start, places[index + 1].line - 1 if index + 1 < len(places) else end)
        if name in shown:
            entries.append(
                {
                    "name": name,
                    "keys": {key: _respelled(key, value) for key, value in (keys or {}).items()},
                    "comments": [comments[line] for line in range(start, stop) if line in comments],
                    "above": [line for line in lines[done:start] if _is_remark(line)],
                    "text": lines[start:stop] if verbatim else None,
                }
            )
        done = stop
    whole = len(entries) == len(columns)
    return {
        "name": document.file,
        "lines": [first + 1, end],
        "whole": whole,
        "head": lines[first] if verbatim else "columns:",
        "indent": " " * (places[0].column - 1 if verbatim else 2),
        "entries": entries,
    }


def _respelled(key: str, value: Any) -> str:
    """Every scalar was read as text. The one flag that a column has goes back bare, as editors expect."""
    return re.sub(r'(?<=as_of: )"(\w+)"', r"\1", one_line(value)) if key == "window" else one_line(value)


def _is_remark(line: str) -> bool:
    return line.lstrip()[:1] in ("", "#")


def _content_end(lines: Sequence[str], start: int, stop: int) -> int:
    """`stop`, moved back over blank lines and comments."""
    while stop > start + 1 and _is_remark(lines[stop - 1]):
        stop -= 1
    return stop


def _comments(lines: Sequence[str], tokens: Sequence[Any]) -> dict[int, str]:
    """By line: what follows the last token, where that is a comment. A `#` inside a text is none."""
    taken: dict[int, int] = {}
    for token in tokens:
        taken |= {line: len(lines[line]) for line in range(token.start_mark.line, token.end_mark.line)}
        taken[token.end_mark.line] = max(token.end_mark.column, taken.get(token.end_mark.line, 0))
    rests = ((number, line[taken.get(number, 0) :].strip()) for number, line in enumerate(lines))
    return {number: rest for number, rest in rests if rest.startswith("#")}
