"""Writing the answers from review pages into a spec and its includes."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from datalint import prose
from datalint.document import Document, Key
from datalint.engine.run import Run
from datalint.findings import CannotCheck
from datalint.review.answers.entries import (
    SETTINGS,
    Setting,
    Value,
    edits_for,
    home,
    in_use,
    overtaken,
    value_of,
    with_values,
    words,
    written,
)
from datalint.review.answers.file import AnswersFile
from datalint.review.answers.merging import Merged, merge
from datalint.spec import editing
from datalint.spec.availability import Timeline
from datalint.spec.columns import is_pattern
from datalint.spec.loading import load
from datalint.spec.resolved import Spec

MOST_NAMED = 20
"""Columns in one line of the account. They fill a few lines of a terminal."""
_COMMENTS: Mapping[Value, str] = {
    "never": "never changed afterwards",
    "kept": "changed afterwards; the old value is kept",
    "overwritten": "overwritten afterwards",
}
"""A spec has no key for whether a value is changed afterwards, so the answer is kept beside its entry."""

_Edits = dict[Setting, dict[str, Value]]
"""By key, the value to set on each entry."""


class Applied(NamedTuple):
    lines: list[str]
    is_complete: bool
    """No answer was held back."""


def apply(run: Run, files: Mapping[str, AnswersFile]) -> Applied:
    """Write what the answers ask for, and say what was done. Either every file is written, or none."""
    spec, data = run.spec, run.dataset
    named = (name for given in files.values() for name in sorted(given.names) if not is_pattern(name))
    names = dict.fromkeys((*spec.columns.names, *(data.table.fields if data else named)))
    merged = merge(run, files)
    edits = _edits(spec, merged, names, complete=data is not None)
    after = _reloaded(spec, _texts_with_values(spec, edits))
    for name, requested in merged.requested.items():
        if any(key in requested and words(value_of(after, name, key)) != words(requested[key]) for key in SETTINGS):
            raise CannotCheck(f"{spec.file}: the answer about `{name}` cannot be written safely, so nothing was")
    comments = _comments(after, merged, names)
    final = _reloaded(after, _texts_with_comments(after, comments))
    texts = {path: (document.text, final.documents[path].text) for path, document in spec.documents.items()}
    changed = {path: pair for path, pair in texts.items() if pair[0] != pair[1]}
    editing.save(changed)

    lines = list(_changes(spec, final, edits, comments, changed)) or ["Nothing was changed."]
    lines += _remarks(spec, final, merged, names, files)
    for title, reasons in (("conflict", merged.conflicts), ("no longer fits", merged.stale)):
        lines += (f"{title}: {prose.named(held, most=MOST_NAMED)}: {reason}" for reason, held in reasons.items())
    if is_partial := bool(merged.conflicts or merged.stale):
        lines.append("Those answers were not applied. Resolve them with the owners, and edit the spec or ask again.")
    elif changed:
        lines.append("Next: run `datalint check`, and then `datalint sign` for each owner.")
    return Applied(lines, not is_partial)


def _edits(spec: Spec, merged: Merged, names: Collection[str], *, complete: bool) -> _Edits:
    """A pattern that cannot take its answer is moved from `requested` to `stale`."""
    edits: _Edits = {}
    draft = spec
    for key in SETTINGS:
        wanted = {name: requested[key] for name, requested in merged.requested.items() if key in requested}
        edits[key], prevented = edits_for(draft, key, wanted, [*dict.fromkeys((*names, *wanted))], complete=complete)
        for pattern, reached in prevented.items():
            del merged.requested[pattern][key]
            if not complete:
                reason = f"its `{key}` would also change `{reached}`; apply it with the data, which names its columns"
                merged.stale.setdefault(reason, []).append(pattern)
        draft = with_values(draft, key, edits[key])
    return edits


def _documents(spec: Spec, name: str, key: Setting) -> list[Document]:
    """A name may stand in several files, which must not come to disagree."""
    entries = spec.declaration(name).entries
    stating = [entry.document for entry in entries if entry.name == name and getattr(entry.column, key) is not None]
    return stating or [home(spec, name)]


def _texts_with_values(spec: Spec, edits: _Edits) -> dict[Document, str]:
    values: dict[Document, dict[Key, Any]] = {}
    for key, by_name in edits.items():
        for name, value in by_name.items():
            for document in _documents(spec, name, key):
                values.setdefault(document, {})["columns", name, key] = written(value)
    return {document: editing.edited(document, inner) for document, inner in values.items()}


def _comments(spec: Spec, merged: Merged, names: Collection[str]) -> dict[str, str]:
    """By entry. One that several columns share gets a comment only if it holds for them all."""
    said = {
        name: _COMMENTS[requested["changed"]] for name, requested in merged.requested.items() if "changed" in requested
    }
    groups: dict[str, list[str]] = {}
    for name in dict.fromkeys((*said, *in_use(spec, [name for name in names if not is_pattern(name)]))):
        entries = spec.declaration(name).entries
        groups.setdefault(entries[0].name if entries else name, []).append(name)
    comments: dict[str, str] = {}
    for entry, members in groups.items():
        if members[0] in said and len(members) > 1 and len({said.get(name) for name in members}) == 1:
            comments[entry] = said[members[0]]
        else:
            comments |= {name: said[name] for name in members if name in said}
    return comments


def _texts_with_comments(spec: Spec, comments: Mapping[str, str]) -> dict[Document, str]:
    by_document: dict[Document, dict[Key, str]] = {}
    for name, comment in comments.items():
        by_document.setdefault(home(spec, name), {})["columns", name] = comment
    texts = {}
    for document, inner in by_document.items():
        absent: dict[Key, Any] = {key: {} for key in inner if key[1] not in (document.data.get("columns") or ())}
        text = editing.edited(document, absent) if absent else document.text
        texts[document] = editing.commented(text, inner, _COMMENTS.values())
    return texts


def _reloaded(spec: Spec, texts: Mapping[Document, str]) -> Spec:
    """The spec with these texts, read as `check` will read it."""

    def read(path: Path) -> Document:
        document = spec.documents[path]
        return Document(document.file, texts[document]) if document in texts else document

    try:
        return load(spec.path, read)
    except CannotCheck as error:
        reasons = "; ".join(problem.message for problem in error.problems)
        raise CannotCheck(f"nothing was written, since the answers would break {spec.file}: {reasons}") from None


def _changes(
    before: Spec, after: Spec, edits: _Edits, comments: Mapping[str, str], changed: Iterable[Path]
) -> Iterator[str]:
    by_file: dict[str, dict[str, list[str]]] = {before.documents[path].file: {} for path in changed}
    for key, by_name in edits.items():
        for name, value in by_name.items():
            old, new = words(value_of(before, name, key)), words(value)
            change = f"{key} stays {new}, apart from its pattern" if old == new else f"{key} {old or 'unset'} -> {new}"
            for document in _documents(before, name, key):
                by_file.setdefault(document.file, {}).setdefault(name, []).append(change)
    for name, comment in comments.items():
        if (file := home(after, name).file) in by_file:
            by_file[file].setdefault(name, []).append(comment)
    for file, entries in by_file.items():
        yield f"Changed {file}:"
        yield from (f"  `{name}`: {'; '.join(changes)}" for name, changes in entries.items())


def _remarks(
    before: Spec, after: Spec, merged: Merged, names: Collection[str], files: Mapping[str, AnswersFile]
) -> Iterator[str]:
    """What follows from the answers, and is easy to miss."""
    timeline = Timeline(after)
    dated = [name for name, requested in merged.requested.items() if "available_at" in requested]
    causes = {name: timeline.latest(name) for name in dated}
    former, features = set(before.features(names)), set(after.features(names))
    remarks: dict[str, Sequence[str]] = {
        "dated by what they are made from, which is later or unknown": [
            name
            for name, cause in causes.items()
            if cause != timeline.causes(name)[0] and (cause.is_late or cause.kind == "unknown")
        ],
        "no longer features, since they now date other columns": sorted((former - features) & after.timestamp_columns),
        "now features, since they no longer date another column": sorted(features - former),
        **{f"left unfinished in {file}": given.unfinished for file, given in files.items()},
    }
    yield from (f"note: {remark}: {prose.named(some, most=MOST_NAMED)}" for remark, some in remarks.items() if some)
    for pattern in filter(is_pattern, dated):
        if others := overtaken(before, "available_at", pattern, merged.requested[pattern]["available_at"]):
            overlapping = prose.named(others, joiner="or")
            yield f"note: check the date of any column that matches both `{pattern}` and {overlapping}"
